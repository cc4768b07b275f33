//! A segment as one caller may see it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use roaring::RoaringBitmap;
use winze_base::Result;
use winze_document::Skip;

use crate::access::{Allowed, Grant};
use crate::segment::{FileId, Segment, Tier, Totals, VectorFile};

/// Why text is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Cause {
    /// Secrets in the file were overwritten.
    Masked,
    /// None of it is in the index.
    Skipped(Skip),
    /// Some of its bytes are not UTF-8.
    Garbled,
}

/// What one grant shows of one segment. Whatever is read from the segment must be in `allowed`.
pub struct SegmentView {
    segment: Arc<Segment>,
    vectors: [Option<Arc<VectorFile>>; 2],
    pub allowed: Arc<Allowed>,
    /// Over the allowed files.
    pub totals: Totals,
    lacking: OnceLock<BTreeMap<Cause, Vec<FileId>>>,
}

impl SegmentView {
    pub(crate) fn new(
        segment: Arc<Segment>,
        vectors: [Option<Arc<VectorFile>>; 2],
        deleted: &RoaringBitmap,
        grant: &Grant<'_>,
    ) -> Result<Self> {
        let allowed = Arc::new(Allowed::new(&segment, deleted, grant)?);
        let totals = segment.totals(allowed.files())?;
        Ok(Self { segment, vectors, allowed, totals, lacking: OnceLock::new() })
    }

    #[inline]
    pub fn segment(&self) -> &Segment {
        &self.segment
    }

    #[inline]
    pub fn vectors(&self, tier: Tier) -> Option<&VectorFile> {
        self.vectors[tier as usize].as_deref()
    }

    /// The caller's files whose text is missing in whole or in part, by cause and in path order.
    pub fn lacking(&self) -> Result<&BTreeMap<Cause, Vec<FileId>>> {
        if let Some(known) = self.lacking.get() {
            return Ok(known);
        }
        let mut lacking = BTreeMap::<_, Vec<_>>::new();
        let flawed = self.segment.flawed()?.iter().map(|&id| FileId(id));
        for id in self.allowed.skipped().chain(flawed.filter(|&id| self.allowed.contains(id))) {
            let file = self.segment.file(id)?;
            let causes = [
                file.skip().map(Cause::Skipped),
                file.flaws().masked.then_some(Cause::Masked),
                file.flaws().garbled.then_some(Cause::Garbled),
            ];
            causes
                .into_iter()
                .flatten()
                .for_each(|cause| lacking.entry(cause).or_default().push(id));
        }
        Ok(self.lacking.get_or_init(|| lacking))
    }
}
