//! One index on storage: immutable segments behind a manifest, and who may read them.
//!
//! A [`Store`] gives readers a [`Snapshot`] of the newest commit, and gives one [`Writer`] at a time the
//! right to make the next. A snapshot's [`LiveSegment`]s tell only what they hold. Their text, terms
//! and vectors are reached through a [`SegmentView`], which takes a [`Grant`](access::Grant):
//!
//! ```
//! # use winze_store::{LiveSegment, access::Grant, segment::FileRecord};
//! fn text(live: &LiveSegment, file: &FileRecord, grant: &Grant<'_>) -> winze_base::Result<String> {
//!     live.view(grant)?.segment().text(file)
//! }
//! ```
//!
//! There is no way round it:
//!
//! ```compile_fail,E0616
//! # use winze_store::{LiveSegment, segment::FileRecord};
//! fn text(live: &LiveSegment, file: &FileRecord) -> winze_base::Result<String> {
//!     live.segment.text(file)
//! }
//! ```

pub mod access;
mod aliases;
mod build;
mod edition;
mod folder;
mod live;
mod loans;
mod manifest;
mod merge;
mod outdated;
mod recent_vectors;
pub mod segment;
mod segment_view;
mod snapshot;
mod stamps;
mod store;
mod vector_cache;
mod writer;

pub use build::{SEGMENT_BYTES, build_segment, weight};
pub use edition::{EDITION_LAYOUT, Edition, Part};
pub use folder::Folder;
pub use live::LiveSegment;
pub use loans::{Lenders, Loans, Wanted};
pub use manifest::{FileRef, MANIFEST_LAYOUT, Manifest, ModelStamp, SegmentEntry, Stored};
pub use merge::{Merged, next_merge};
pub use recent_vectors::RecentVectors;
pub use segment_view::{Cause, SegmentView};
pub use snapshot::Snapshot;
pub use stamps::Stamps;
pub use store::{OnDamage, Store};
pub use vector_cache::{PACK_LAYOUT, Pack, VectorCache, trim_vector_cache};
pub use writer::Writer;
