//! All that this crate asks of Unix in particular.

pub(crate) mod child;
pub(crate) mod disk;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// A path as git prints it, or as a link holds it.
pub(crate) fn os_str(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
