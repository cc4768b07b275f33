//! Removes documents for good, and keeps them out.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use winze_base::{Budget, Result, lock};
use winze_store::access::PathPattern;
use winze_store::segment::FileId;
use winze_store::{LiveSegment, Merged, Snapshot, trim_vector_cache};

use super::Repository;
use super::forgotten::{self, Forgotten, List, Lists};

/// Where a repository's lists come from, and what was last made of them.
#[derive(Default)]
pub(super) struct Forgetting {
    lists: Option<Arc<dyn Lists>>,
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

impl Forgetting {
    pub(super) fn with_the_same_lists(&self) -> Self {
        Self { lists: self.lists.clone(), ..Self::default() }
    }
}

impl Repository {
    /// Has `lists` say what is kept out. They must name the list of the settings once it exists,
    /// since that is where [`Repository::forget`] writes.
    pub fn with_lists(mut self, lists: impl Lists + 'static) -> Self {
        self.forgetting.lists = Some(Arc::new(lists));
        self
    }

    /// Refuses a pattern that [`Repository::forget`] would refuse.
    pub fn check_pattern(glob: &str) -> Result<()> {
        PathPattern::new(glob).map(drop)
    }

    /// Removes what matches `glob` at once, rewrites the segments and caches that held its text or
    /// vectors, and keeps it out from now on. Returns how many files were removed.
    pub fn forget(&self, glob: &str) -> Result<usize> {
        Self::check_pattern(glob)?;
        // Readers obey the list from here on, however long another writer makes the rest wait.
        forgotten::edit(&*self.store().folder().storage, &self.settings.forgotten, |globs| {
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
        self.read_lists(true)?;
        self.drop_tainted(&budget)?;
        let mut writer = self.store().writer(&budget)?;
        let (forgotten, before) = (self.forgotten_list()?, writer.snapshot());
        if !self.owns(&before)? {
            // It shows nothing until a refresh has adopted it, and that obeys the lists.
            return Ok(0);
        }
        let (mut live, mut removed) = (Vec::new(), 0);
        for segment in &before.segments {
            for id in forgotten.live_in(&before, segment)?.into_iter().map(FileId) {
                // A commit that only has forgotten lines comes back without them.
                let name = segment.path(segment.record(id)?)?;
                removed += usize::from(forgotten.hides(segment.collection(), name));
                live.push(segment.stored(id));
            }
        }
        writer.commit(|manifest| {
            manifest.delete(live.iter().copied());
            manifest.history = None;
        })?;
        drop(writer);
        self.rewrite_forgotten(&budget)?;
        self.store().writer(&budget)?.remove_unnamed()?;
        // A pass may have kept the old segments meanwhile.
        self.drop_tainted(&budget)?;
        trim_vector_cache(&self.index.vector_cache, false, &budget)?;
        Ok(removed)
    }

    /// Rewrites the segments in which forgotten files, or earlier versions of them, lie deleted.
    /// Returns whether the vector cache may hold any of theirs.
    pub(super) fn rewrite_forgotten(&self, budget: &Budget) -> Result<bool> {
        let (forgotten, mut any) = (self.read_lists(false)?, false);
        while let Some(segment) = self.segment_holding(&forgotten)? {
            Merged::build(vec![segment], budget)?.commit(self.store().writer(budget)?)?;
            any = true;
        }
        // A segment that held nothing else is dropped whole, and leaves no deleted file to find.
        let (traces, snapshot) = (&self.forgetting.has_traces, self.store().snapshot()?);
        let are_gone = traces.load(Relaxed) && screen(&snapshot, &forgotten)?.is_none();
        Ok(are_gone && traces.swap(false, Relaxed) || any)
    }

    /// Undoes [`Repository::forget`], in every list that holds for this repository; the next refresh
    /// brings the files back. Returns whether `glob` was on any.
    pub fn remember(&self, glob: &str) -> Result<bool> {
        let lists = self.lists_holding(glob)?;
        for list in &lists {
            forgotten::edit(&*self.store().folder().storage, list, |globs| {
                globs.retain(|held| held != glob)
            })?;
        }
        if !lists.is_empty() {
            self.mark_incomplete()?;
        }
        Ok(!lists.is_empty())
    }

    /// Records that files may be missing, which answers then say and a running keeper notices.
    pub fn mark_incomplete(&self) -> Result<()> {
        self.store().writer(&Budget::unlimited())?.commit(|manifest| manifest.complete = false)
    }

    /// The patterns that are kept out.
    pub fn forgotten(&self) -> Result<Vec<String>> {
        Ok(self.forgotten_list()?.globs())
    }

    /// The lists that keep `glob` out of this repository.
    pub fn lists_holding(&self, glob: &str) -> Result<Vec<PathBuf>> {
        Ok(self.forgotten_list()?.lists_holding(glob))
    }

    pub(super) fn forgotten_list(&self) -> Result<Arc<Forgotten>> {
        let forgotten = self.read_lists(true)?;
        if !forgotten.is_empty() {
            // This notes traces before a pass removes them. Damage is for the pass to find.
            drop(self.store().salvage().and_then(|(snapshot, _)| self.without_forgotten(snapshot)));
        }
        Ok(forgotten)
    }

    /// `snapshot` less what was forgotten since it was committed, through another index of the source
    /// or by a process that has yet to remove it.
    pub(super) fn without_forgotten(&self, snapshot: Arc<Snapshot>) -> Result<Arc<Snapshot>> {
        let forgotten = self.read_lists(false)?;
        let mut last = lock(&self.forgetting.screened);
        let (of, by) = (Arc::downgrade(&snapshot), Arc::downgrade(&forgotten));
        if !last.snapshot.ptr_eq(&of) || !last.forgotten.ptr_eq(&by) {
            let rest = screen(&snapshot, &forgotten).map_err(|error| self.store().noting(error))?;
            if rest.is_some() {
                self.forgetting.has_traces.store(true, Relaxed);
                self.store().sound_alarm();
            }
            *last = Screened { snapshot: of, forgotten: by, rest };
        }
        Ok(last.rest.clone().unwrap_or(snapshot))
    }

    /// The texts are compared, since a list can change with no change of size or time.
    pub(super) fn read_lists(&self, anew: bool) -> Result<Arc<Forgotten>> {
        let lists = match &self.forgetting.lists {
            Some(lists) => lists.find(anew)?,
            None => vec![List { path: self.settings.forgotten.clone(), borrowed_from: None }],
        };
        let texts = lists.into_iter().map(|list| {
            forgotten::read(&*self.store().folder().storage, &list.path).map(|text| (list, text))
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let mut compiled = lock(&self.forgetting.compiled);
        if let Some(known) = compiled.as_ref().filter(|known| known.texts == texts) {
            return Ok(known.clone());
        }
        let forgotten = Arc::new(Forgotten::new(texts)?);
        if compiled.replace(forgotten.clone()).is_some() {
            // No event tells a keeper that files are to go or to come back.
            self.store().sound_alarm();
        }
        Ok(forgotten)
    }

    fn segment_holding(&self, forgotten: &Forgotten) -> Result<Option<Arc<LiveSegment>>> {
        for segment in &self.store().snapshot()?.segments {
            let deleted = &segment.entry.deleted;
            if !deleted.is_empty() && !forgotten.within(segment)?.is_disjoint(deleted) {
                return Ok(Some(segment.clone()));
            }
        }
        Ok(None)
    }
}

/// What `forgotten` leaves of `snapshot`, or `None` if that is all of it.
fn screen(snapshot: &Snapshot, forgotten: &Forgotten) -> Result<Option<Arc<Snapshot>>> {
    let segments = snapshot.segments.iter().filter(|_| !forgotten.is_empty());
    let files = segments.map(|segment| forgotten.live_in(snapshot, segment));
    Ok(snapshot.without(files.collect::<Result<_>>()?))
}
