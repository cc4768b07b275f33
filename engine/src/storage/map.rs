//! The one place where files are mapped.
#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use memmap2::{Mmap, MmapMut};

/// Enough of a file's metadata to notice that it was replaced or written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileState {
    inode: u64,
    pub len: u64,
    pub modified: SystemTime,
}

impl FileState {
    pub fn at(path: &Path) -> io::Result<Self> {
        Self::of(&path.metadata()?)
    }

    fn of(metadata: &Metadata) -> io::Result<Self> {
        Ok(Self { inode: metadata.ino(), len: metadata.len(), modified: metadata.modified()? })
    }
}

/// Maps a published index file, and says what state it was in.
pub(super) fn map(path: &Path) -> io::Result<(Mmap, FileState)> {
    let file = File::open(path)?;
    let state = FileState::of(&file.metadata()?)?;
    // SAFETY: a map is sound while nobody changes the file. winze writes each file once, under a
    // name never used before, in a folder that only its owner can enter, and afterwards only
    // unlinks it, which leaves a map intact. Against other programs, the file's state is compared
    // with this one before each request, and a changed file is not read through this map again.
    Ok((unsafe { Mmap::map(&file) }?, state))
}

/// A copy of `bytes` with the alignment of a mapped file.
pub(super) fn copy(bytes: &[u8]) -> io::Result<Mmap> {
    let mut map = MmapMut::map_anon(bytes.len())?;
    map.copy_from_slice(bytes);
    map.make_read_only()
}
