//! Opens a segment that an earlier release wrote, for what can be carried over from it.

use std::path::Path;

use super::SegmentEntry;
use super::manifest::{SEGMENT, VECTORS};
use super::snapshot::open_pinned;
use crate::Result;
use crate::segment::{EarlierSegment, SEGMENT_LAYOUT, VECTORS_LAYOUT, VectorFile};

/// An entry of [`Manifest::outdated`](super::Manifest::outdated) in the index at `folder`.
pub struct Outdated<'a> {
    pub folder: &'a Path,
    pub entry: &'a SegmentEntry,
}

impl Outdated<'_> {
    pub fn segment(&self) -> Result<EarlierSegment> {
        let file = self.entry.file;
        EarlierSegment::open(open_pinned(&file.path(self.folder, SEGMENT), file, SEGMENT_LAYOUT)?)
    }

    /// The vector files that can still be opened. The others only cost embedding again.
    pub fn vectors(&self) -> impl Iterator<Item = VectorFile> {
        self.entry.vectors.iter().flatten().filter_map(|&file| {
            let path = file.path(self.folder, VECTORS);
            open_pinned(&path, file, VECTORS_LAYOUT).ok().map(VectorFile::open)
        })
    }
}
