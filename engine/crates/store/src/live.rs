//! A segment as one commit has it.

use std::sync::{Arc, Mutex};

use roaring::RoaringBitmap;
use winze_base::{Error, Result, lock};
use winze_storage::Container;

use crate::access::{Grant, GrantKey, PathPattern};
use crate::segment::{Collection, FileId, FileRecord, Metadata, Segment, Tier, VectorFile};
use crate::{SegmentEntry, SegmentView, Stored};

/// How many different grants a segment remembers the view of.
const VIEWS: usize = 256;

/// A segment with its deletions and vectors. Snapshots share those that have not changed.
///
/// It tells a writer what it holds, by name. What is in the files takes a grant.
pub struct LiveSegment {
    pub entry: SegmentEntry,
    pub(crate) segment: Arc<Segment>,
    pub(crate) vectors: [Option<Arc<VectorFile>>; 2],
    /// The most recently used comes last.
    views: Mutex<Vec<(GrantKey, Arc<SegmentView>)>>,
}

impl LiveSegment {
    pub(crate) fn new(
        entry: SegmentEntry,
        segment: Arc<Segment>,
        vectors: [Option<Arc<VectorFile>>; 2],
    ) -> Self {
        Self { entry, segment, vectors, views: Mutex::default() }
    }

    /// What the holder of `grant` sees of it.
    pub fn view(&self, grant: &Grant<'_>) -> Result<Arc<SegmentView>> {
        let (key, mut views) = (grant.key(), lock(&self.views));
        let view = match views.iter().rposition(|(held, _)| *held == key) {
            Some(at) => views.remove(at).1,
            None => {
                views.retain(|(held, _)| !held.is_obsolete());
                let (segment, vectors) = (self.segment.clone(), self.vectors.clone());
                Arc::new(SegmentView::new(segment, vectors, &self.entry.deleted, grant)?)
            }
        };
        if views.len() == VIEWS {
            views.remove(0);
        }
        views.push((key, view.clone()));
        Ok(view)
    }

    /// The same with more of its files deleted, for a reader that cannot commit.
    pub fn without(&self, files: RoaringBitmap) -> Self {
        let entry = SegmentEntry { deleted: files | &self.entry.deleted, ..self.entry.clone() };
        Self::new(entry, self.segment.clone(), self.vectors.clone())
    }

    pub fn collection(&self) -> Collection {
        self.segment.collection()
    }

    pub fn stored(&self, id: FileId) -> Stored {
        (self.entry.file, id)
    }

    pub fn is_live(&self, id: FileId) -> bool {
        !self.entry.deleted.contains(id.0)
    }

    /// The files that are not deleted, skipped ones included.
    pub fn live_files(&self) -> Result<impl Iterator<Item = (FileId, &FileRecord)>> {
        Ok((0..).map(FileId).zip(self.segment.files()?).filter(|&(id, _)| self.is_live(id)))
    }

    #[inline]
    pub fn record(&self, id: FileId) -> Result<&FileRecord> {
        self.segment.file(id)
    }

    #[inline]
    pub fn path(&self, file: &FileRecord) -> Result<&str> {
        self.segment.path(file)
    }

    pub fn language(&self, file: &FileRecord) -> Result<&str> {
        self.segment.language(file)
    }

    pub fn metadata(&self, id: FileId) -> Result<Metadata> {
        self.segment.metadata(self.record(id)?)
    }

    pub fn labels(&self, id: FileId) -> Result<impl Iterator<Item = &str>> {
        self.segment.labels(self.record(id)?)
    }

    /// The live files that lack `label`.
    pub fn without_label(&self, label: &str) -> Result<RoaringBitmap> {
        let mut files = RoaringBitmap::new();
        files.insert_range(0..self.entry.files);
        Ok(files - self.segment.labelled(label)? - &self.entry.deleted)
    }

    /// The live file at `path`, skipped or not.
    pub fn find(&self, path: &str) -> Result<Option<FileId>> {
        Ok(self.segment.find(path)?.filter(|&id| self.is_live(id)))
    }

    /// The places of live files that start with `prefix`, each with its file.
    pub fn places_under(&self, prefix: &str) -> Result<Vec<(&str, FileId)>> {
        let places = self.segment.places_starting_with(prefix)?.map(|at| self.segment.place(at));
        places.filter(|place| !matches!(place, Ok((_, id)) if !self.is_live(*id))).collect()
    }

    /// The files, deleted ones too, with a place that matches.
    pub fn matching(&self, pattern: &PathPattern) -> Result<RoaringBitmap> {
        self.segment.owners(pattern.select(&self.segment)?)
    }

    pub fn has_vectors(&self, tier: Tier) -> bool {
        self.vectors[tier as usize].is_some()
    }

    /// Whether a deeper embedder made its units' vectors.
    pub fn is_deep(&self) -> bool {
        self.vectors[Tier::Units as usize].as_ref().is_some_and(|file| file.is_deep())
    }

    /// Whether the vectors that it has include those of a file. One that was deleted when they were
    /// made has none.
    pub(crate) fn has_vectors_of(&self, id: FileId) -> Result<bool> {
        let file = self.record(id)?;
        for tier in Tier::ALL {
            let (has_cards, range) = match tier {
                Tier::Files => (file.has_card(), id.0..id.0 + 1),
                Tier::Units => (file.cards > 0, file.units()),
            };
            if let Some(vectors) = self.vectors[tier as usize].as_ref().filter(|_| has_cards) {
                let index = vectors.index()?;
                let ids = index.ids()?;
                let first = ids.get(ids.partition_point(|&id| id < range.start));
                if first.is_none_or(|id| !range.contains(id)) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// How many cards of one tier its live files have.
    pub fn cards(&self, tier: Tier) -> Result<u64> {
        Ok(self.view(&Grant::everything())?.totals.cards[tier as usize])
    }

    /// The bytes of its files.
    pub fn size(&self) -> u64 {
        self.containers().filter_map(Container::state).map(|state| state.len).sum()
    }

    pub(crate) fn containers(&self) -> impl Iterator<Item = &Container> {
        let vectors = self.vectors.iter().flatten().map(|file| file.container());
        std::iter::once(self.segment.container()).chain(vectors)
    }

    /// The faults that a check of every checksum and invariant finds.
    pub(crate) fn check(&self) -> Vec<Error> {
        let documents = [self.segment.file_count(), self.segment.unit_count()];
        let vectors = self.vectors.iter().zip(documents);
        let vectors = vectors.filter_map(|(file, documents)| Some(file.as_ref()?.check(documents)));
        std::iter::once(self.segment.check()).chain(vectors).filter_map(Result::err).collect()
    }
}
