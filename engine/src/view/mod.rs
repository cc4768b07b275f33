//! A snapshot as one caller may see it. Every figure here is counted over what they may read, so
//! files that are hidden from them change nothing.

mod commits;
mod credit;
mod gaps;
mod map;
mod outline;
mod read;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use credit::Credit;
pub use gaps::Gap;
pub(crate) use gaps::gaps;
pub use map::{FileSummary, FolderSummary, Map};
pub use outline::Definition;
pub(crate) use outline::symbol;
pub use read::{Excerpt, Line, Mark};
pub(crate) use status::Condition;
pub use status::{State, Status};
use winze_base::{Error, Result};
use winze_store::access::Grant;
use winze_store::segment::{Collection, FileId, Tier};
use winze_store::{ModelStamp, RecentVectors, SegmentView, Snapshot, Store};

use crate::Note;

/// One index at one commit, for one caller. It stays as it is while the index moves on.
#[derive(Clone)]
pub struct View {
    name: Arc<str>,
    store: Arc<Store>,
    snapshot: Arc<Snapshot>,
    segments: Vec<Arc<SegmentView>>,
    condition: Condition,
    credit: Option<Arc<Credit>>,
}

impl View {
    pub(crate) fn new(
        name: &str,
        store: Arc<Store>,
        snapshot: Arc<Snapshot>,
        grant: &Grant<'_>,
        condition: Condition,
    ) -> Result<Self> {
        let segments = snapshot.segments.iter().map(|live| live.view(grant)).collect::<Result<_>>();
        let segments = segments.map_err(|error| store.noting(error))?;
        Ok(Self { name: name.into(), store, snapshot, segments, condition, credit: None })
    }

    pub(crate) fn crediting(self, credit: Arc<Credit>) -> Self {
        Self { credit: Some(credit), ..self }
    }

    /// The name of the repository, or of the index's folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its state and its figures.
    pub fn status(&self) -> Result<Status> {
        let (mut cards, mut embedded) = (0, 0);
        for (visible, tier) in self.segments.iter().flat_map(|it| Tier::ALL.map(|tier| (it, tier)))
        {
            cards += visible.totals.cards[tier as usize];
            embedded += visible.vectors(tier).map_or(0, |_| visible.totals.cards[tier as usize]);
        }
        let (mut files, mut units, mut languages) = (0, 0, BTreeMap::<&str, u64>::new());
        for visible in self.segments(Collection::Files) {
            files += u64::from(visible.allowed.files().count());
            units += u64::from(visible.allowed.units().count());
            visible
                .totals
                .languages
                .iter()
                .for_each(|(name, count)| *languages.entry(name).or_default() += count);
        }
        let mut languages: Vec<_> =
            languages.into_iter().map(|(name, count)| (name.to_owned(), count)).collect();
        languages.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let Condition { state, failure, age, .. } = self.condition.clone();
        Ok(Status {
            name: self.name.to_string(),
            state,
            failure,
            revision: self.snapshot.manifest.revision.clone(),
            files,
            units,
            languages,
            age,
            embedded: match cards {
                0 => f32::from(state == State::Ready),
                _ => embedded as f32 / cards as f32,
            },
        })
    }

    /// The ways in which it may be behind its source. A search adds these to its own notes.
    pub fn notes(&self) -> Vec<Note> {
        let Condition { state, is_polled, lagging, .. } = &self.condition;
        let name = || self.name.to_string();
        let state = match state {
            State::Ready => None,
            State::Building => Some(Note::Building(name())),
            State::Unindexed => Some(Note::Unindexed(name())),
            State::Failed => Some(Note::Failed(name())),
        };
        let is_readable = |path: &&String| self.find(path).is_ok_and(|found| found.is_some());
        let lagging: Vec<_> = lagging.iter().filter(is_readable).cloned().collect();
        let lagging = (!lagging.is_empty()).then_some(Note::Lagging(lagging));
        state.into_iter().chain(is_polled.then(|| Note::Polled(name()))).chain(lagging).collect()
    }

    /// Brings in what a search by meaning will read, until `stop` is true. It is for the time in which
    /// the embedder loads.
    pub fn warm(&self, stop: &dyn Fn() -> bool) -> Result<()> {
        let files = Tier::ALL.into_iter().flat_map(|tier| {
            self.segments(Collection::Files).filter_map(move |visible| visible.vectors(tier))
        });
        let mut files = files.take_while(|_| !stop());
        files
            .try_for_each(|file| file.index_to_search()?.warm(stop))
            .map_err(|error| self.noting(error))
    }

    /// The readable file at `path`.
    pub(crate) fn find(&self, path: &str) -> Result<Option<(&SegmentView, FileId)>> {
        for visible in self.segments(Collection::Files) {
            if let Some(id) =
                visible.segment().find(path)?.filter(|&id| visible.allowed.contains(id))
            {
                return Ok(Some((visible, id)));
            }
        }
        Ok(None)
    }

    pub(crate) fn segments(&self, collection: Collection) -> impl Iterator<Item = &SegmentView> {
        let segments = self.segments.iter().map(Arc::as_ref);
        segments.filter(move |visible| visible.segment().collection() == collection)
    }

    pub(crate) fn recent_vectors(&self) -> &RecentVectors {
        &self.store.recent_vectors
    }

    pub(crate) fn model(&self) -> Option<&ModelStamp> {
        self.snapshot.manifest.model.as_ref()
    }

    /// Passes an error on, asking for a repair if it may tell of damage to this index.
    pub(crate) fn noting(&self, error: Error) -> Error {
        self.store.noting(error)
    }
}
