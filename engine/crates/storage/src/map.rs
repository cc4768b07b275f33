//! The one place where files are mapped.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::{Mmap, MmapMut};

/// The bytes of a stored file, which start at the boundary of a page.
pub struct Blob(Mmap);

impl Blob {
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: a map is sound while nobody changes the file. winze writes each file once, under a
        // name never used before and open to its owner alone, and afterwards only renames, links or
        // unlinks it, which leaves a map intact. Against other programs, the file's state is compared
        // with the first one before each request, and a changed file is not read through this map again.
        unsafe { Mmap::map(file) }.map(Self)
    }

    /// Asks for large pages where the system has them. They save time for reads all over the bytes,
    /// and cost megabytes for each read that has to wait for the disk.
    pub fn prefer_large_pages(&self) {
        #[cfg(target_os = "linux")]
        drop(self.0.advise(memmap2::Advice::HugePage));
    }

    /// A copy of `bytes`.
    pub fn copy(bytes: &[u8]) -> io::Result<Self> {
        let mut map = MmapMut::map_anon(bytes.len())?;
        map.copy_from_slice(bytes);
        map.make_read_only().map(Self)
    }
}

impl Deref for Blob {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
