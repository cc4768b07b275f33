//! Removes documents for good, and keeps them out.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::Repository;
use super::forgotten::{self, Forgotten, List, Lists};
use super::refresh::delete;
use crate::access::PathPattern;
use crate::index::{Merged, Part, Snapshot, trim_vector_cache};
use crate::segment::FileId;
use crate::{Budget, Result};

/// Where a repository's lists come from, and what was last made of them.
#[derive(Default)]
pub(super) struct Forgetting {
    lists: Option<Box<dyn Lists>>,
    compiled: Mutex<Option<Arc<Forgotten>>>,
    screened: Mutex<Screened>,
    /// Forgotten files were seen in the index, so their vectors may be in the cache.
    has_traces: AtomicBool,
}

/// The last commit that was held against the lists, and what is left of it if they matched.
#[derive(Default)]
struct Screened {
    snapshot: Weak<Snapshot>,
    forgotten: Weak<Forgotten>,
    rest: Option<Arc<Snapshot>>,
}

impl Repository {
    /// Has `lists` say what is kept out. They must name the list of the settings once it exists,
    /// since that is where [`Repository::forget`] writes.
    pub fn with_lists(mut self, lists: impl Lists + 'static) -> Self {
        self.forgetting.lists = Some(Box::new(lists));
        self
    }

    /// Removes what matches `glob` at once, rewrites the segments and caches that held its text or
    /// vectors, and keeps it out from now on. Returns how many files were removed.
    pub fn forget(&self, glob: &str) -> Result<usize> {
        PathPattern::new(glob)?;
        // Readers obey the list from here on, however long another writer makes the rest wait.
        forgotten::edit(&self.settings.forgotten, |globs| {
            if !globs.iter().any(|held| held == glob) {
                globs.push(glob.to_owned());
            }
        })?;
        self.purge()
    }

    /// Does the rest of [`Repository::forget`] for all that is on the lists, whoever put it there.
    /// It does not need the tree.
    pub fn purge(&self) -> Result<usize> {
        let budget = Budget::unlimited();
        self.upgrade_in_place(&budget)?;
        let mut writer = self.store.writer(&budget)?;
        let (forgotten, before) = (self.forgotten_list()?, writer.snapshot());
        let mut live = Vec::new();
        for (number, part) in before.parts.iter().enumerate() {
            live.extend(forgotten.live_in(part)?.into_iter().map(|id| (number, FileId(id))));
        }
        writer.commit(|manifest| {
            delete(manifest, &before, live.iter().copied());
            manifest.history = None;
        })?;
        drop(writer);
        self.rewrite_forgotten(&budget)?;
        self.store.writer(&budget)?.remove_unnamed()?;
        trim_vector_cache(&self.settings.vector_cache, false)?;
        Ok(live.len())
    }

    /// Rewrites the segments in which forgotten files, or earlier versions of them, lie deleted.
    /// Returns whether the vector cache may hold any of theirs.
    pub(super) fn rewrite_forgotten(&self, budget: &Budget) -> Result<bool> {
        let (forgotten, mut any) = (self.read_lists(false)?, false);
        while let Some(part) = self.part_holding(&forgotten)? {
            Merged::build(vec![part], budget)?.commit(self.store.writer(budget)?)?;
            any = true;
        }
        // A segment that held nothing else is dropped whole, and leaves no deleted file to find.
        let (traces, snapshot) = (&self.forgetting.has_traces, self.store.snapshot()?);
        let are_gone = traces.load(Relaxed) && screen(&snapshot, &forgotten)?.is_none();
        Ok(are_gone && traces.swap(false, Relaxed) || any)
    }

    /// Undoes [`Repository::forget`], in every list that holds for this repository; the next refresh
    /// brings the files back. Returns whether `glob` was on any.
    pub fn remember(&self, glob: &str) -> Result<bool> {
        let lists = self.lists_holding(glob)?;
        for list in &lists {
            forgotten::edit(list, |globs| globs.retain(|held| held != glob))?;
        }
        if !lists.is_empty() {
            self.mark_incomplete()?;
        }
        Ok(!lists.is_empty())
    }

    /// Records that files may be missing, which answers then say and a running keeper notices.
    pub fn mark_incomplete(&self) -> Result<()> {
        self.store.writer(&Budget::unlimited())?.commit(|manifest| manifest.complete = false)
    }

    /// The patterns that are kept out.
    pub fn forgotten(&self) -> Result<Vec<String>> {
        Ok(self.forgotten_list()?.globs())
    }

    /// The lists that keep `glob` out of this repository.
    pub fn lists_holding(&self, glob: &str) -> Result<Vec<PathBuf>> {
        Ok(self.forgotten_list()?.lists_holding(glob))
    }

    /// The paths of about `count` indexed files, from all over the tree. It ignores access rules:
    /// for the owner only.
    pub fn some_paths(&self, count: usize) -> Result<Vec<String>> {
        self.upgrade_in_place(&Budget::unlimited())?;
        let (snapshot, mut paths) = (self.store.salvage()?.0, Vec::new());
        for part in snapshot.parts.iter().filter(|part| !part.segment.is_history()) {
            for (_, file) in part.live_files()? {
                paths.push(part.segment.path(file)?);
            }
        }
        let step = (paths.len() / count.max(1)).max(1);
        Ok(paths.into_iter().step_by(step).map(str::to_owned).collect())
    }

    pub(super) fn forgotten_list(&self) -> Result<Arc<Forgotten>> {
        let forgotten = self.read_lists(true)?;
        if !forgotten.is_empty() {
            // This notes traces before a pass removes them. Damage is for the pass to find.
            drop(self.store.salvage().and_then(|(snapshot, _)| self.without_forgotten(snapshot)));
        }
        Ok(forgotten)
    }

    /// `snapshot` less what was forgotten since it was committed, through another index of the source
    /// or by a process that has yet to remove it.
    pub(super) fn without_forgotten(&self, snapshot: Arc<Snapshot>) -> Result<Arc<Snapshot>> {
        let forgotten = self.read_lists(false)?;
        let mut last = self.forgetting.screened.lock().unwrap_or_else(PoisonError::into_inner);
        let (of, by) = (Arc::downgrade(&snapshot), Arc::downgrade(&forgotten));
        if !last.snapshot.ptr_eq(&of) || !last.forgotten.ptr_eq(&by) {
            let rest = screen(&snapshot, &forgotten).map_err(|error| self.store.noting(error))?;
            if rest.is_some() {
                self.forgetting.has_traces.store(true, Relaxed);
                self.store.sound_alarm();
            }
            *last = Screened { snapshot: of, forgotten: by, rest };
        }
        Ok(last.rest.clone().unwrap_or(snapshot))
    }

    /// The texts are compared, since a list can change with no change of size or time.
    fn read_lists(&self, anew: bool) -> Result<Arc<Forgotten>> {
        let lists = match &self.forgetting.lists {
            Some(lists) => lists.find(anew)?,
            None => vec![List { path: self.settings.forgotten.clone(), borrowed_from: None }],
        };
        let texts =
            lists.into_iter().map(|list| forgotten::read(&list.path).map(|text| (list, text)));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let mut compiled = self.forgetting.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = compiled.as_ref().filter(|known| known.texts == texts) {
            return Ok(known.clone());
        }
        let forgotten = Arc::new(Forgotten::new(texts)?);
        if compiled.replace(forgotten.clone()).is_some() {
            // No event tells a keeper that files are to go or to come back.
            self.store.sound_alarm();
        }
        Ok(forgotten)
    }

    fn part_holding(&self, forgotten: &Forgotten) -> Result<Option<Arc<Part>>> {
        for part in &self.store.snapshot()?.parts {
            for id in &part.entry.deleted {
                if forgotten.matching(part.segment.path(part.segment.file(FileId(id))?)?).is_some()
                {
                    return Ok(Some(part.clone()));
                }
            }
        }
        Ok(None)
    }
}

/// What `forgotten` leaves of `snapshot`, or `None` if that is all of it.
fn screen(snapshot: &Snapshot, forgotten: &Forgotten) -> Result<Option<Arc<Snapshot>>> {
    let mut rest = None;
    for (number, part) in snapshot.parts.iter().enumerate().filter(|_| !forgotten.is_empty()) {
        let files = forgotten.live_in(part)?;
        if !files.is_empty() {
            let rest = rest.get_or_insert_with(|| {
                let mut copy = Snapshot::default();
                (copy.manifest, copy.parts) = (snapshot.manifest.clone(), snapshot.parts.clone());
                copy
            });
            rest.parts[number] = Arc::new(part.without(files));
        }
    }
    Ok(rest.map(Arc::new))
}
