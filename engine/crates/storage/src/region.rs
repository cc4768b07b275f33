//! Stored bytes whose checksums are verified when they are first read.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use winze_base::{Error, Result};

/// The bytes that one checksum covers. Small enough that a query verifies little that it does not
/// read, which is what lets an index of any size open at once.
pub(crate) const PAGE: usize = 16 * 1024;

/// Which pages of a file have already passed their checksum.
pub(crate) struct Verified {
    pub file: PathBuf,
    pages: Box<[AtomicU64]>,
}

impl Verified {
    pub(crate) fn none(file: PathBuf, pages: usize) -> Self {
        Self { file, pages: (0..pages.div_ceil(64)).map(|_| AtomicU64::new(0)).collect() }
    }
}

/// A checksummed file body: one CRC-32 in `sums` for each [`PAGE`] of `body`.
#[derive(Clone, Copy)]
pub(crate) struct Pages<'a> {
    pub body: &'a [u8],
    pub sums: &'a [u32],
    pub verified: &'a Verified,
}

impl Pages<'_> {
    /// Most reads lie within a page or two that have been read before.
    #[inline(always)]
    fn verify(&self, bytes: Range<usize>) -> Result<()> {
        let is_verified = |byte: usize| {
            let word = self.verified.pages.get(byte / PAGE / 64);
            word.is_some_and(|word| word.load(Relaxed) >> (byte / PAGE % 64) & 1 == 1)
        };
        if bytes.len() <= PAGE && is_verified(bytes.start) & is_verified(bytes.end.wrapping_sub(1))
        {
            return Ok(());
        }
        self.verify_pages(bytes)
    }

    #[inline(never)]
    fn verify_pages(&self, bytes: Range<usize>) -> Result<()> {
        let (mut page, end) = (bytes.start / PAGE, bytes.end.div_ceil(PAGE));
        while page < end {
            let pending = !self.verified.pages[page / 64].load(Relaxed) >> (page % 64);
            if pending & 1 == 1 {
                self.verify_page(page)?;
                page += 1;
            } else {
                page += (pending.trailing_zeros() as usize).min(64 - page % 64);
            }
        }
        Ok(())
    }

    #[cold]
    fn verify_page(&self, page: usize) -> Result<()> {
        let bytes = &self.body[page * PAGE..self.body.len().min((page + 1) * PAGE)];
        if crc32fast::hash(bytes) != self.sums[page] {
            let what = format!("page {page} fails its checksum");
            return Err(Error::corrupt(what).in_file(&self.verified.file));
        }
        self.verified.pages[page / 64].fetch_or(1 << (page % 64), Relaxed);
        Ok(())
    }
}

/// A stretch of stored bytes. The only way to them checks bounds and checksums, so a reader that is
/// built on it cannot act on damaged data. Regions of a file start at a multiple of 64 bytes.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    bytes: &'a [u8],
    /// The file's checksums, and where in its body `bytes` starts.
    guard: Option<(Pages<'a>, usize)>,
}

impl<'a> Region<'a> {
    /// Bytes in memory, which have no checksums.
    pub fn plain(bytes: &'a [u8]) -> Self {
        Self { bytes, guard: None }
    }

    #[inline]
    pub(crate) fn guarded(pages: Pages<'a>) -> Self {
        Self { bytes: pages.body, guard: Some((pages, 0)) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// A part of this region, not yet verified.
    #[inline(always)]
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        let guard = self.guard.map(|(pages, start)| (pages, start.wrapping_add(range.start)));
        match self.bytes.get(range.clone()) {
            Some(bytes) => Ok(Self { bytes, guard }),
            None => Err(out_of_bounds(range, self.len())),
        }
    }

    /// All the bytes, verified.
    #[inline(always)]
    pub fn all(&self) -> Result<&'a [u8]> {
        self.get(0..self.len())
    }

    /// All the bytes, if earlier reads have left little of them to verify, and that is sound. Many small
    /// reads of them then need no check each.
    pub fn all_if_nearly_verified(&self) -> Option<&'a [u8]> {
        if let Some((pages, start)) = &self.guard {
            let words = start / PAGE / 64..(start + self.len()).div_ceil(PAGE * 64);
            let words = pages.verified.pages.get(words)?.iter();
            let verified: usize = words.map(|word| word.load(Relaxed).count_ones() as usize).sum();
            if verified < self.len() / PAGE * 7 / 8 {
                return None;
            }
        }
        self.all().ok()
    }

    /// Some of the bytes, verified.
    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Result<&'a [u8]> {
        let bytes = self.bytes.get(range.clone());
        let bytes = bytes.ok_or_else(|| out_of_bounds(range.clone(), self.len()))?;
        if let Some((pages, start)) = &self.guard {
            pages.verify(start + range.start..start + range.end)?;
        }
        Ok(bytes)
    }

    /// Starts loading the byte at `at`, if there is one, into the cache.
    #[inline(always)]
    pub fn prefetch(&self, at: usize) {
        self.prefetch_all(at, 1);
    }

    /// The same for `len` bytes, if they are all there.
    #[inline(always)]
    pub fn prefetch_all(&self, at: usize, len: usize) {
        if let Some(bytes) = self.bytes.get(at..).and_then(|rest| rest.get(..len)) {
            winze_base::cpu::prefetch(bytes);
        }
    }

    /// Some elements of the region, seen as an array of `T`.
    #[inline(always)]
    pub fn items<T: Pod>(&self, range: Range<usize>) -> Result<&'a [T]> {
        let size = size_of::<T>();
        cast(self.get(range.start.saturating_mul(size)..range.end.saturating_mul(size))?)
    }

    /// One element of the region, seen as an array of `T`.
    #[inline(always)]
    pub fn item<T: Pod>(&self, index: usize) -> Result<&'a T> {
        let items = self.items(index..index.saturating_add(1))?;
        items.first().ok_or_else(|| out_of_bounds(index..index, self.len()))
    }
}

#[cold]
fn out_of_bounds(range: Range<usize>, len: usize) -> Error {
    Error::corrupt(format!("bytes {range:?} lie outside a section of {len}"))
}

/// Sees bytes as an array in place. A wrong length or alignment is damage.
#[inline]
pub fn cast<T: Pod>(bytes: &[u8]) -> Result<&[T]> {
    if bytes.is_empty() {
        return Ok(&[]);
    }
    bytemuck::try_cast_slice(bytes).map_err(|why| {
        let name = std::any::type_name::<T>();
        Error::corrupt(format!("{} bytes are no array of {name}: {why}", bytes.len()))
    })
}
