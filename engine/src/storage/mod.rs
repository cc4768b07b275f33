//! Mapped files, checksums and durable writes. Nothing here knows what the bytes mean.

mod container;
mod disk;
mod lock;
mod map;
mod mask;
mod region;
pub(crate) mod varint;

pub use container::{Container, ContainerWriter, FORMAT_VERSION, Layout};
pub use disk::{Disk, RealDisk, create_private_folder, replace, unique_id};
pub use lock::Lock;
pub use map::FileState;
pub use mask::Mask;
pub use region::{Region, cast};
