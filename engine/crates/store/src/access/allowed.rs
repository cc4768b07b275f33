//! The allowed set: live ∧ granted ∧ the query's filters.

use std::sync::{Arc, Mutex};

use roaring::RoaringBitmap;
use winze_base::{Result, lock};
use winze_lexical::Field;
use winze_storage::Mask;
use winze_vector::{AllowedRows, Scope};

use super::narrowing::NarrowingKey;
use super::{Grant, Narrowing};
use crate::segment::{FileId, Segment, Tier, VectorFile};

/// How many filters a set remembers the outcome of. An agent keeps to a few for a whole task.
const NARROWINGS: usize = 8;

/// A filter, and what it leaves of a set. `None` stands for all of it.
type Narrowed = (Arc<NarrowingKey>, Option<Arc<Allowed>>);

/// The files of one segment that a request may touch, and their units.
#[derive(Debug)]
pub struct Allowed {
    set: RoaringBitmap,
    files: Mask,
    units: Mask,
    skipped: RoaringBitmap,
    /// By tier.
    rows: [AllowedRows; 2],
    /// The most recently used comes last.
    narrowed: Mutex<Vec<Narrowed>>,
}

impl Allowed {
    /// The files of `segment` that have text, are not `deleted`, and that `grant` covers.
    pub(crate) fn new(
        segment: &Arc<Segment>,
        deleted: &RoaringBitmap,
        grant: &Grant<'_>,
    ) -> Result<Self> {
        let mut set = grant.readable(segment)? - deleted;
        let skipped = segment.skipped()?.iter().copied().filter(|&id| set.remove(id)).collect();
        Ok(Self { skipped, ..Self::flatten(segment, set)? })
    }

    /// Those of these files that pass a query's filters. Filters can only take away.
    pub fn narrow(self: &Arc<Self>, segment: &Segment, by: &Narrowing) -> Result<Arc<Self>> {
        if by.is_empty() {
            return Ok(self.clone());
        }
        let narrow = || {
            let set = by.apply(segment, &self.set)?;
            (set.len() < self.set.len())
                .then(|| Self::flatten(segment, set).map(Arc::new))
                .transpose()
        };
        let known = lock(&self.narrowed).iter().find(|it| it.0 == by.key).map(|it| it.1.clone());
        let narrowed = known.map_or_else(narrow, Ok)?;
        let mut recent = lock(&self.narrowed);
        recent.retain(|(held, _)| *held != by.key);
        if recent.len() == NARROWINGS {
            recent.remove(0);
        }
        recent.push((by.key.clone(), narrowed.clone()));
        Ok(narrowed.unwrap_or_else(|| self.clone()))
    }

    /// Those of these files that have one of `names`.
    pub fn among(&self, segment: &Segment, names: &[String]) -> Result<Arc<Self>> {
        let found = names.iter().filter_map(|name| segment.find(name).transpose());
        let found = found.map(|id| Ok(id?.0)).collect::<Result<RoaringBitmap>>()?;
        Self::flatten(segment, found & &self.set).map(Arc::new)
    }

    fn flatten(segment: &Segment, set: RoaringBitmap) -> Result<Self> {
        let (mut ids, mut runs) = (set.iter(), Vec::new());
        while let Some(run) = ids.next_range() {
            let (first, last) =
                (segment.file(FileId(*run.start()))?, segment.file(FileId(*run.end()))?);
            runs.push(first.units().start..last.units().end);
        }
        let files = Mask::from_bitmap(segment.file_count(), &set);
        let units = Mask::from_ranges(segment.unit_count(), runs);
        let (skipped, rows, narrowed) = Default::default();
        Ok(Self { files, units, set, skipped, rows, narrowed })
    }

    /// The entries that would be allowed if they had text. A narrowed set has none.
    pub fn skipped(&self) -> impl Iterator<Item = FileId> {
        self.skipped.iter().map(FileId)
    }

    #[inline]
    pub fn contains(&self, file: FileId) -> bool {
        self.files.contains(file.0)
    }

    #[inline]
    pub fn files(&self) -> &Mask {
        &self.files
    }

    #[inline]
    pub fn units(&self) -> &Mask {
        &self.units
    }

    /// What may be found in `vectors`, which are those of `tier` in the view that this set is from.
    pub fn scope<'a>(&'a self, vectors: &'a VectorFile, tier: Tier) -> Result<Scope<'a>> {
        let allowed = if tier == Tier::Files { &self.files } else { &self.units };
        Ok(Scope { index: vectors.index_to_search()?, allowed, rows: &self.rows[tier as usize] })
    }

    /// The allowed documents of `field`.
    #[inline]
    pub fn documents(&self, field: Field) -> &Mask {
        if field.lists_files() { &self.files } else { &self.units }
    }
}
