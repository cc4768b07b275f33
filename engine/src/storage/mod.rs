//! Mapped files, checksums and durable writes. Nothing here knows what the bytes mean.

mod mask;
mod region;

pub use mask::Mask;
pub use region::{Region, cast};
