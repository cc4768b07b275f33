//! An index that follows a source: everything that keeps the one true to the other.

mod annex;
mod branches;
mod claim;
mod compare;
mod diff_text;
mod diffs;
mod explain;
mod family;
mod forget;
mod forgotten;
mod freshness;
mod history;
mod indexer;
mod lineage;
mod refresh;
mod remote;
mod revision;
mod rules;
mod screens;
mod settings;
mod upgrade;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

pub use annex::prune_revisions;
pub use claim::indexed_root;
pub use forgotten::{List, Lists};
pub(crate) use freshness::{Agenda, Freshness, Noticing, Passed, QUIET};
pub use refresh::Summary;
pub(crate) use refresh::{Outcome, Pass};
pub use remote::{Bucket, Draft, Object, Published, Replica, Sealed};
pub use revision::Revision;
pub use settings::{DEFAULT_HISTORY, Settings};
use winze_base::{Budget, Error, Result};
use winze_model::Models;
use winze_source::{Change, Source, WorkTree};
use winze_storage::{FileSystem, Storage};
use winze_store::access::Grant;
use winze_store::{Folder, OnDamage, Store, trim_vector_cache};

use crate::index::{Embedding, Index, Progress, Reach};
use crate::view::{Credit, View};

/// How long a request waits for a keeper or another process to repair an index.
const REPAIR: Duration = Duration::from_secs(5);

/// An indexed tree. Any number of threads and processes may have the same one open.
pub struct Repository {
    settings: Settings,
    pub(crate) index: Index,
    pub(crate) source: Arc<dyn Source>,
    pub(crate) freshness: Arc<Freshness>,
    credit: Arc<Credit>,
    forgetting: forget::Forgetting,
    claim: claim::Claim,
    /// The only revisions on offer, unless any is.
    branches: Option<branches::Branches>,
    /// The indexes of revisions that this process has open, by commit.
    revisions: Mutex<foldhash::HashMap<String, Arc<Self>>>,
    /// If this is the index of a revision, the folder of the one that it is a revision of.
    base: Option<Folder>,
    /// It has no source, and its commits come from a store.
    is_replica: bool,
}

impl Repository {
    /// Opens the index of the folder `settings.root`, or prepares for a new one. Nothing is indexed
    /// until it is refreshed.
    pub fn open(settings: Settings, models: Arc<Models>) -> Result<Self> {
        Self::open_at(None, settings, models)
    }

    /// Like [`Repository::open`], but with a `branch` or tag its files take the place of those on disk.
    pub fn open_at(branch: Option<&str>, settings: Settings, models: Arc<Models>) -> Result<Self> {
        let Settings { root, index, vector_cache, forgotten, .. } = &settings;
        let tree = WorkTree::new(root, &[index, vector_cache, forgotten]);
        let source = Arc::new(branch.into_iter().fold(tree, WorkTree::at_branch));
        let claim = claim::Claim::new(std::path::absolute(root).map_err(Error::io(root))?, true);
        Self::assemble(Arc::new(FileSystem), source, claim, settings, models)
    }

    /// Like [`Repository::open`], for any storage and source. `settings.root` is then only the name by
    /// which the index knows its source.
    pub fn open_on(
        storage: Arc<dyn Storage>,
        source: Arc<dyn Source>,
        settings: Settings,
        models: Arc<Models>,
    ) -> Result<Self> {
        let claim = claim::Claim::new(settings.root.clone(), false);
        Self::assemble(storage, source, claim, settings, models)
    }

    fn assemble(
        storage: Arc<dyn Storage>,
        source: Arc<dyn Source>,
        claim: claim::Claim,
        settings: Settings,
        models: Arc<Models>,
    ) -> Result<Self> {
        let absolute = |path: &Path| std::path::absolute(path).map_err(Error::io(path));
        let folder = Folder { storage, path: absolute(&settings.index)? };
        let index = Index {
            name: settings.name.clone(),
            tenant: String::new(),
            vector_cache: folder.at(absolute(&settings.vector_cache)?),
            store: Arc::new(Store::new(folder, OnDamage::Drop)),
            models,
        };
        let repository = Self::of_parts(settings, index, source, claim);
        // Refuses a newer format or another's index before anything is written. Damage can wait.
        repository.owns(&repository.store().salvage()?.0)?;
        Ok(repository)
    }

    fn of_parts(
        settings: Settings,
        index: Index,
        source: Arc<dyn Source>,
        claim: claim::Claim,
    ) -> Self {
        let credit = Arc::new(Credit::new(source.clone()));
        let (freshness, forgetting, branches, revisions, base, is_replica) = Default::default();
        Self {
            settings,
            index,
            source,
            freshness,
            credit,
            forgetting,
            claim,
            branches,
            revisions,
            base,
            is_replica,
        }
    }

    /// What it was opened with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The newest commit, as the holder of `grant` may see it. Take one for each request.
    ///
    /// An index of an earlier release is upgraded first, unless a keeper or another process is at it.
    pub fn view(&self, grant: &Grant<'_>) -> Result<View> {
        let store = self.store();
        // Read before the snapshot, so that they never vouch for a later commit than the one shown.
        let (mut known, checked_at) = (self.freshness.now(), store.checked_at());
        let mut snapshot = store.snapshot()?;
        if !self.owns(&snapshot)? {
            // Until a refresh has compared a copy with this tree, it may hold anything.
            snapshot = Arc::default();
        } else if !snapshot.manifest.outdated.is_empty() && !known.is_kept() {
            let budget = Budget::unlimited().waiting_at_most(Duration::ZERO);
            match self.upgrade_in_place(&budget) {
                Ok(()) => {
                    self.reattach_vectors(&Budget::unlimited().waiting_at_most(REPAIR), &|_| {})
                }
                Err(Error::Busy { .. }) => {}
                Err(error) => known.fail(format!("its index cannot be upgraded: {error}")),
            }
            snapshot = store.snapshot()?;
        }
        let snapshot = self.without_forgotten(snapshot)?;
        if self.freshness.claim_check(&snapshot.manifest, checked_at) {
            store.sound_alarm();
        }
        let condition = known.condition(&snapshot.manifest, checked_at, || store.has_writer());
        let grant = &self.in_force(grant, &snapshot)?;
        let view = View::new(&self.settings.name, store.clone(), snapshot, grant, condition)?;
        Ok(view.crediting(self.credit.clone()))
    }

    /// Builds the vectors that are missing, and returns whether all exist now. Under a deadline it
    /// takes on only what can be finished in time, and does not wait for another process. Those of
    /// its [branches](Repository::with_branches) come last.
    pub fn embed(&self, budget: &Budget, progress: &(dyn Fn(Progress) + Sync)) -> Result<bool> {
        self.embed_within(Reach::All, budget, progress)
    }

    /// Like [`Repository::embed`], and then it has the embedder's [deeper](winze_model::Embedder::deeper)
    /// one read every unit. It goes on from wherever an earlier call stopped. A file that changes
    /// afterwards has the usual vectors until the next call.
    pub fn embed_deeply(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<bool> {
        self.embed_within(Reach::Deep, budget, progress)
    }

    pub(crate) fn embed_within(
        &self,
        reach: Reach,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<bool> {
        if !self.owns(&self.store().snapshot()?)? {
            return Ok(false);
        }
        self.index.unless_out_of_time(self.borrow_vectors(budget), budget)?;
        let must_scrub = &|| Ok(!self.forgotten_list()?.is_empty());
        let is_done = self.index.embed_some(Embedding { reach, must_scrub, budget, progress })?;
        self.then_each_branch(is_done, |branch| branch.embed_within(reach, budget, progress))
    }

    /// Like [`Index::compact`]. It also finishes a `forget` that was interrupted, or was run on
    /// another index of the tree, and drops the indexes of revisions that are no longer used.
    pub fn compact(&self, budget: &Budget) -> Result<()> {
        let scrub = || match self.rewrite_forgotten(budget)? | self.drop_newly_tainted(budget)? {
            true => trim_vector_cache(&self.index.vector_cache, false, budget),
            false => Ok(()),
        };
        self.index.unless_out_of_time(scrub(), budget)?;
        self.drop_unused();
        self.index.compact(budget)
    }

    /// Checks every checksum and invariant. The next refresh rebuilds what is found damaged.
    pub fn verify(&self) -> Result<Vec<Error>> {
        let mut faults = self.index.verify()?;
        self.then_each_branch(true, |branch| {
            branch.verify().map(|more| faults.extend(more)).map(|()| true)
        })?;
        Ok(faults)
    }

    /// Runs `work`. If it meets damage in one of `repositories`, that is rebuilt from its source, and
    /// `work` runs again. `work` is told whether this is its last try.
    pub fn repairing<T>(
        repositories: &[&Self],
        mut work: impl FnMut(bool) -> Result<T>,
    ) -> Result<T> {
        for _ in 0..2 {
            match work(false) {
                Err(error @ Error::Corrupt { .. }) => {
                    tracing::warn!("{error}; rebuilding what it held");
                    repositories.iter().try_for_each(|repository| repository.repair())?;
                }
                done => return done,
            }
        }
        work(true)
    }

    fn repair(&self) -> Result<()> {
        if self.store().sound_snapshot()?.is_some_and(|now| now.manifest.is_whole()) {
            return Ok(());
        }
        if self.freshness.now().is_kept() {
            self.freshness.notice(Change::Everything);
            self.store().sound_alarm();
            self.freshness.wait(SystemTime::now(), REPAIR);
        } else if let Err(error) =
            self.refresh(&Budget::unlimited().waiting_at_most(REPAIR), &|_| {})
        {
            tracing::error!("{}: {error}", self.settings.name);
        }
        Ok(())
    }

    /// The bytes of the newest commit.
    pub fn size_on_disk(&self) -> Result<u64> {
        self.index.size_on_disk()
    }

    /// Records that the tree could not be brought up to date from its remote, or that it can again.
    pub fn report_failure(&self, why: Option<String>) {
        self.freshness.remote_failed(why);
    }

    /// Whether the last attempt to bring the index up to date failed. It reads nothing from disk.
    pub fn has_failed(&self) -> bool {
        self.freshness.has_failed()
    }

    /// The time since the index was last known to match its source. Asking sets off no check.
    pub fn age(&self) -> Result<Duration> {
        let (known, checked_at) = (self.freshness.now(), self.store().checked_at());
        Ok(known.condition(&self.store().snapshot()?.manifest, checked_at, || false).age)
    }

    pub(crate) fn store(&self) -> &Arc<Store> {
        &self.index.store
    }
}

/// Drops the vectors that no index uses from the cache that [`Settings::vector_cache`] names.
pub fn prune_vectors(cache: &Path) -> Result<()> {
    let cache = Folder::on_disk(cache);
    trim_vector_cache(&cache, false, &Budget::unlimited())
}
