//! Immutable files that hold a run of documents: their text, units, postings and trigrams.
//!
//! A segment numbers its files from 0 in path order, so a folder is a range of ids, and numbers its
//! units in file order, so a file is a range of units.

mod check;
mod earlier;
mod facts;
mod layout;
mod metadata;
mod names;
mod reader;
mod text;
mod totals;
mod vectors;
mod writer;

pub(crate) use earlier::{EarlierFile, EarlierSegment};
pub use layout::{FileId, FileRecord, SEGMENT_LAYOUT, UnitId, UnitRecord};
pub use metadata::{Collection, ContentId, Metadata, Version};
pub use names::Names;
pub use reader::Segment;
pub use text::{Block, TextReader};
pub use totals::Totals;
pub use vectors::{CardKey, Tier, VECTORS_LAYOUT, VectorFile};
pub use writer::{Prepared, SegmentWriter};
