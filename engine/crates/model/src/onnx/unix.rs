//! All that this crate asks of Unix in particular: reading and writing at an offset.

pub(super) use std::os::unix::fs::FileExt;
