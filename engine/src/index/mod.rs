//! A folder of segments behind a manifest: snapshots for readers, commits for one writer, merges.

mod build;
mod credit;
mod gaps;
mod manifest;
mod merge;
mod outdated;
mod snapshot;
mod store;
mod vector_cache;
mod view;
mod writer;

pub use build::{SEGMENT_BYTES, build_segment, weight};
pub(crate) use gaps::gaps;
pub use gaps::{Cause, Gap};
pub use manifest::{MANIFEST_LAYOUT, Manifest, ModelStamp, SegmentEntry};
pub use merge::{Merged, next_merge};
pub use outdated::Outdated;
pub use snapshot::{Part, Snapshot};
pub use store::Store;
pub use vector_cache::{PACK_LAYOUT, Pack, VectorCache, trim_vector_cache};
pub use view::{Condition, Sight, State, Status, View};
pub use writer::Writer;
