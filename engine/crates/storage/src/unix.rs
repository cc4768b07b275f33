//! All that this crate, and those that keep files through it, ask of Unix in particular.

use std::ffi::OsStr;
use std::fs::{DirBuilder, Metadata, OpenOptions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// Creates a folder and its parents, open to their owner alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Has a file that `options` create be open to its owner alone.
pub(crate) fn private(options: &mut OpenOptions) -> &mut OpenOptions {
    options.mode(0o600)
}

/// What tells a file from the others on its device.
pub fn inode(file: &Metadata) -> u64 {
    file.ino()
}

pub(crate) fn has_other_names(file: &Metadata) -> bool {
    file.nlink() > 1
}

/// When anything about a file last changed, in seconds and nanoseconds. No program can set it.
pub fn change_time(file: &Metadata) -> (i64, i64) {
    (file.ctime(), file.ctime_nsec())
}

/// The inverse of [`OsStr::as_encoded_bytes`], for any bytes.
pub fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
