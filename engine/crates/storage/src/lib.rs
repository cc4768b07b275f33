//! Where bytes are kept. Nothing here knows what they mean.
//!
//! A [`Storage`] reads, writes and locks files. A [`Container`] is the envelope of every stored file,
//! and hands out its sections as [`Region`]s, which check bounds and checksums.

#[deny(missing_docs)]
mod backend;
mod container;
#[deny(missing_docs)]
mod files;
#[deny(missing_docs)]
mod map;
mod mask;
#[deny(missing_docs)]
mod memory;
mod region;
pub mod unix;
pub mod varint;

pub use backend::{FileState, Lock, Storage, unique_id};
pub use container::{Container, ContainerWriter, Layout};
pub use files::{FileSystem, clock_tick};
pub use map::Blob;
pub use mask::Mask;
pub use memory::MemoryStorage;
pub use region::{Region, cast};
pub use unix::create_private_folder;
