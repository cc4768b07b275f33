//! A tree and its index: everything that keeps the one true to the other.

mod background;
mod embed;
mod forget;
mod forgotten;
mod freshness;
mod history;
mod keeper;
mod lane;
mod lineage;
mod pace;
mod refresh;
mod rules;
mod start;
mod updater;
mod upgrade;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub use forgotten::{List, Lists};
use freshness::Freshness;
pub use keeper::Keeper;

use crate::access::Grant;
use crate::index::{Manifest, Merged, Store, View, next_merge, trim_vector_cache};
use crate::model::Models;
use crate::source::{FolderId, Tree};
use crate::storage::{Disk, Lock, RealDisk};
use crate::text::Skip;
use crate::{Budget, Error, Result};

/// How many of the newest commits are searchable, unless the settings say otherwise.
pub const DEFAULT_HISTORY: usize = 10_000;

/// A cautious guess of the weight that a merge gets through in a second.
const MERGED_A_SECOND: f32 = 12e6;

/// Where a repository and the things that are kept about it lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub name: String,
    /// If this is a symbolic link, the tree is wherever it leads at the time.
    pub root: PathBuf,
    /// A folder for this repository alone.
    pub index: PathBuf,
    /// A folder that all the indexes of one tenant share, and no other tenant.
    pub vector_cache: PathBuf,
    /// The file that lists forgotten paths. It should outlive the index.
    pub forgotten: PathBuf,
    /// How many commits to index.
    pub history: usize,
}

impl Settings {
    /// Keeps everything about the tree at `root` under `folder`.
    pub fn within(folder: &Path, root: &Path) -> Self {
        Self {
            name: root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            root: root.to_owned(),
            index: folder.join("index"),
            vector_cache: folder.join("vectors"),
            forgotten: folder.join("forgotten"),
            history: DEFAULT_HISTORY,
        }
    }
}

/// The steps of indexing, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Text,
    FileCards,
    UnitCards,
}

/// How far a stage has come: in bytes for text, and otherwise in cards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub stage: Stage,
    pub done: u64,
    pub total: u64,
}

/// What one pass over the tree did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub indexed: usize,
    pub removed: usize,
    pub skipped: Vec<(String, Skip)>,
    pub warnings: Vec<String>,
}

/// An indexed tree. Any number of threads and processes may have the same one open.
pub struct Repository {
    settings: Settings,
    models: Arc<Models>,
    store: Arc<Store>,
    freshness: Arc<Freshness>,
    forgetting: forget::Forgetting,
    /// Opened on first use, since a remote's clone may not exist yet, and again when the root has
    /// become another folder.
    tree: Mutex<Option<(FolderId, Tree)>>,
}

impl Repository {
    /// Opens the index, or prepares for a new one. Nothing is indexed until it is refreshed.
    pub fn open(settings: Settings, models: Arc<Models>) -> Result<Self> {
        Self::open_on(Arc::new(RealDisk), settings, models)
    }

    /// Like [`Repository::open`], with every commit going through `disk`.
    pub fn open_on(disk: Arc<dyn Disk>, settings: Settings, models: Arc<Models>) -> Result<Self> {
        let root = std::path::absolute(&settings.root).map_err(Error::io(&settings.root))?;
        let store = Arc::new(Store::new(settings.index.clone(), &root, disk));
        // Refuses a newer format before anything is written. Damage can wait for a writer.
        store.salvage()?;
        let (freshness, forgetting, tree) = Default::default();
        Ok(Self { settings, models, store, freshness, forgetting, tree })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The newest commit, as the holder of `grant` may see it. Take one for each request.
    ///
    /// An index of an earlier release is upgraded first, unless a keeper or another process is at it.
    pub fn view(&self, grant: &Grant<'_>) -> Result<View> {
        // Read before the snapshot, so that they never vouch for a later commit than the one shown.
        let (mut known, checked_at) = (self.freshness.now(), self.store.checked_at());
        let mut snapshot = self.store.snapshot()?;
        if !snapshot.manifest.outdated.is_empty() && !known.is_kept() {
            let budget = Budget::unlimited().waiting_at_most(Duration::ZERO);
            match self.upgrade_in_place(&budget) {
                Ok(()) => self.reattach_vectors(&budget, &|_| {}),
                Err(Error::Busy { .. }) => {}
                Err(error) => known.fail(format!("its index cannot be upgraded: {error}")),
            }
            snapshot = self.store.snapshot()?;
        }
        let snapshot = self.without_forgotten(snapshot)?;
        if self.freshness.claim_check(&snapshot.manifest, checked_at) {
            self.store.sound_alarm();
        }
        let condition = known.condition(&snapshot.manifest, checked_at, || self.store.has_writer());
        let grant = &self.in_force(grant, &snapshot)?;
        View::new(&self.settings.name, self.store.clone(), snapshot, grant, condition)
    }

    /// Merges segments for as long as any need it, unless another process is doing so. Under a
    /// deadline it takes on only the merges that can be finished in time.
    pub fn compact(&self, budget: &Budget) -> Result<()> {
        let compact = || {
            // This finishes a `forget` that was interrupted, or was run on another index of the tree.
            if self.rewrite_forgotten(budget)? {
                trim_vector_cache(&self.settings.vector_cache, false)?;
            }
            let next = || {
                let seconds = budget.remaining().map_or(f32::INFINITY, |time| time.as_secs_f32());
                next_merge(&*self.store.snapshot()?, (seconds * MERGED_A_SECOND) as u64)
            };
            if next()?.is_some()
                && let Some(_lock) = Lock::if_free(&self.store.lock_path("merge")?)?
            {
                while let Some(inputs) = next()? {
                    // The lock is taken at ordinary priority, so that an edit never waits on an idle thread.
                    let merged = background::run(budget, || Merged::build(inputs, budget))?;
                    merged.commit(self.store.writer(budget)?)?;
                }
            }
            Ok(())
        };
        match compact() {
            Err(Error::Cancelled | Error::Busy { .. }) if !budget.is_cancelled() => Ok(()),
            other => other.map_err(|error| self.store.noting(error)),
        }
    }

    /// Checks every checksum and invariant. The next refresh rebuilds what is found damaged.
    pub fn verify(&self) -> Result<Vec<Error>> {
        use rayon::prelude::*;
        let (snapshot, mut faults) = self.store.salvage()?;
        faults.par_extend(snapshot.parts.par_iter().flat_map_iter(|part| part.check()));
        if faults.is_empty() {
            let mut seen = foldhash::HashSet::default();
            for part in &snapshot.parts {
                for (_, file) in part.live_files()? {
                    let path = part.segment.path(file)?;
                    if !seen.insert((part.segment.is_history(), path)) {
                        let what = format!("{path:?} is live in another segment too");
                        faults.push(Error::corrupt(what).in_file(part.segment.container().path()));
                    }
                }
            }
        }
        Ok(faults.into_iter().map(|fault| self.store.noting(fault)).collect())
    }

    /// A sentence on why `path` is or is not indexed. It ignores access rules: for the owner only.
    pub fn explain(&self, path: &str) -> Result<String> {
        let path = path.strip_prefix("./").unwrap_or(path);
        if let Some(glob) = self.forgotten_list()?.matching(path) {
            return Ok(format!("not indexed: it was forgotten, by {glob:?}"));
        }
        if let Some((part, id)) = self.store.snapshot()?.find(path)? {
            let file = part.segment.file(id)?;
            let (language, kind) = (part.segment.language(file)?, file.kind().name());
            return Ok(match file.skip() {
                Some(skip) => format!("not indexed: it is {skip}"),
                None => format!(
                    "indexed: language {language}, kind {kind}, {} lines in {} chunks",
                    file.lines,
                    file.units().len()
                ),
            });
        }
        Ok(format!("not indexed: {}", self.tree()?.explain(path)))
    }

    /// How many files were skipped, by reason. It ignores access rules: for the owner only.
    pub fn skipped(&self) -> Result<Vec<(Skip, usize)>> {
        let mut counts = BTreeMap::new();
        for part in &self.store.snapshot()?.parts {
            for skip in part.live_files()?.filter_map(|(_, file)| file.skip()) {
                *counts.entry(skip).or_default() += 1;
            }
        }
        Ok(counts.into_iter().collect())
    }

    /// The bytes of the newest commit.
    pub fn size_on_disk(&self) -> Result<u64> {
        let (snapshot, _) = self.store.salvage()?;
        let files = snapshot.parts.iter().flat_map(|part| part.containers());
        Ok(files.filter_map(|file| file.state()).map(|state| state.len).sum())
    }

    /// Records that the tree could not be brought up to date from its remote, or that it can again.
    pub fn report_failure(&self, why: Option<String>) {
        self.freshness.remote_failed(why);
    }

    /// Whether the last attempt to bring the index up to date failed. It reads nothing from disk.
    pub fn has_failed(&self) -> bool {
        self.freshness.has_failed()
    }

    fn tree(&self) -> Result<Tree> {
        let Settings { root, index, vector_cache, forgotten, .. } = &self.settings;
        let folder = FolderId::of(root).map_err(Error::io(root))?;
        let mut opened = self.tree.lock().unwrap_or_else(PoisonError::into_inner);
        let is_current = |(id, tree): &&(FolderId, Tree)| {
            *id == folder && root.canonicalize().is_ok_and(|root| root == tree.root())
        };
        if let Some((_, tree)) = opened.as_ref().filter(is_current) {
            return Ok(tree.clone());
        }
        let mut tree = Tree::open(root)?;
        [index, vector_cache, forgotten].into_iter().for_each(|ours| tree.exclude(ours));
        Ok(opened.insert((folder, tree)).1.clone())
    }
}

/// The root of the tree whose index lies in `folder`, or `None` if no index does.
pub fn indexed_root(folder: &Path) -> Result<Option<PathBuf>> {
    Ok(Manifest::read(folder)?.map(|(manifest, _)| manifest.root.into()))
}
