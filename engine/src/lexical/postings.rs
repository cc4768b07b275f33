//! One term's documents and frequencies, as roaring containers that are read in place.
//!
//! ```text
//! │ containers: u16, big-endian │ Header × containers │ ids, frequencies │ ids, frequencies │ …
//! │ 1kkknnnn │ ids, frequencies │       the short form: one container, high half k, count n + 1
//!
//! Header       high half of the ids: u16, count - 1: u16, largest frequency: u8, least norm: u8
//! ids          up to 4,096: their low halves, u16 each, ascending; more: a bitmap of 8 KiB
//! frequencies  u8 for each id, in order
//! ```
//!
//! Most terms occur in one or two documents, so most lists have the short form.

use std::ops::Range;

use crate::storage::{Mask, Region};
use crate::{Error, Result};

const HEADER: usize = 6;
const SHORT_FORM: u8 = 0x80;
const MAX_ARRAY: usize = 4096;
const BITMAP_WORDS: usize = 1024;

fn ids_size(count: usize) -> usize {
    if count <= MAX_ARRAY { 2 * count } else { 8 * BITMAP_WORDS }
}

fn count_in(header: &[u8; HEADER]) -> usize {
    usize::from(u16::from_le_bytes([header[2], header[3]])) + 1
}

/// Appends the list of `docs`, which ascend. `norms` is indexed by document.
pub(super) fn write(out: &mut Vec<u8>, docs: &[u32], frequencies: &[u8], norms: &[u8]) {
    let containers = || {
        let mut rest = frequencies;
        docs.chunk_by(|a, b| a >> 16 == b >> 16).map(move |docs| {
            let (head, tail) = rest.split_at(docs.len());
            rest = tail;
            (docs, head)
        })
    };
    match (containers().count(), docs.len(), docs.first().map(|doc| doc >> 16)) {
        (1, count @ ..=16, Some(high @ ..8)) => {
            out.push(SHORT_FORM | (high as u8) << 4 | (count - 1) as u8)
        }
        (count, ..) => {
            out.extend((count as u16).to_be_bytes());
            for (docs, frequencies) in containers() {
                out.extend(((docs[0] >> 16) as u16).to_le_bytes());
                out.extend(((docs.len() - 1) as u16).to_le_bytes());
                out.extend(frequencies.iter().max());
                out.extend(docs.iter().map(|&doc| norms[doc as usize]).min());
            }
        }
    }
    for (docs, frequencies) in containers() {
        if docs.len() <= MAX_ARRAY {
            out.extend(docs.iter().flat_map(|&doc| (doc as u16).to_le_bytes()));
        } else {
            let start = out.len();
            out.resize(start + 8 * BITMAP_WORDS, 0);
            for &doc in docs {
                out[start + usize::from(doc as u16 / 8)] |= 1 << (doc % 8);
            }
        }
        out.extend_from_slice(frequencies);
    }
}

/// A postings list. The default is the empty one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Postings<'a> {
    /// The header that the short form stands for.
    short: Option<[u8; HEADER]>,
    headers: &'a [[u8; HEADER]],
    /// Exactly as long as the headers say.
    body: &'a [u8],
}

#[derive(Clone, Copy)]
enum Ids<'a> {
    Array(&'a [[u8; 2]]),
    Bitmap(&'a [[u8; 8]]),
}

#[derive(Clone, Copy)]
struct Container<'a> {
    base: u32,
    ids: Ids<'a>,
    frequencies: &'a [u8],
}

impl<'a> Postings<'a> {
    /// Reads the list at `*at`, and moves that past it.
    pub(super) fn read(region: &Region<'a>, at: &mut usize) -> Result<Self> {
        let mut take = |len: usize| {
            let range = *at..at.saturating_add(len);
            *at = range.end;
            region.get(range)
        };
        let first = take(1)?[0];
        if first & SHORT_FORM != 0 {
            let count = usize::from(first & 15) + 1;
            let body = take(ids_size(count) + count)?;
            let most = body[ids_size(count)..].iter().copied().max().unwrap_or(0);
            return Ok(Self {
                short: Some([first >> 4 & 7, 0, first & 15, 0, most, 0]),
                headers: &[],
                body,
            });
        }
        let count = u16::from_be_bytes([first, take(1)?[0]]);
        let headers = take(HEADER * usize::from(count))?.as_chunks().0;
        let body = take(headers.iter().map(count_in).map(|count| ids_size(count) + count).sum())?;
        Ok(Self { short: None, headers, body })
    }

    /// How many documents hold the term.
    pub fn len(&self) -> u32 {
        self.short.iter().chain(self.headers).map(count_in).sum::<usize>() as u32
    }

    pub fn is_empty(&self) -> bool {
        self.body.is_empty()
    }

    /// How many documents of `mask` hold the term.
    pub fn len_within(&self, mask: &Mask) -> u32 {
        if mask.is_full() {
            return self.len();
        }
        let (mut rest, mut count) = (*self, 0);
        while let Some(container) = rest.pop() {
            let words = mask.words().get(container.base as usize / 64..).unwrap_or_default();
            count += match container.ids {
                Ids::Array(ids) => {
                    let held = |id: &&[u8; 2]| {
                        let id = usize::from(u16::from_le_bytes(**id));
                        words.get(id / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
                    };
                    ids.iter().filter(held).count() as u32
                }
                Ids::Bitmap(bits) => {
                    let both = bits.iter().zip(words).map(|(a, b)| u64::from_le_bytes(*a) & b);
                    both.map(u64::count_ones).sum()
                }
            };
        }
        count
    }

    /// For each container, a frequency and a norm that together bound its scores.
    pub(super) fn impacts(&self) -> impl Iterator<Item = (u8, u8)> {
        self.short.iter().chain(self.headers).map(|header| (header[4], header[5]))
    }

    pub fn cursor(&self) -> Cursor<'a> {
        let mut rest = *self;
        Cursor { current: rest.pop(), rest, rank: 0, word: 0 }
    }

    /// Calls `visit` with every document and its frequency.
    pub fn for_each(&self, visit: impl FnMut(u32, u8)) {
        self.cursor().visit(0..u32::MAX, visit);
    }

    /// Checks what searching relies on but does not look at: order, counts and score bounds.
    pub(super) fn check(&self, norms: &[u8]) -> Result<()> {
        let (mut docs, mut frequencies) = (Vec::new(), Vec::new());
        self.for_each(|doc, frequency| {
            docs.push(doc);
            frequencies.push(frequency);
        });
        let mut expected = Vec::new();
        if docs.is_sorted_by(|a, b| a < b) && docs.iter().all(|&doc| (doc as usize) < norms.len()) {
            write(&mut expected, &docs, &frequencies, norms);
        }
        match Postings::read(&Region::plain(&expected), &mut 0)
            .is_ok_and(|rewritten| rewritten == *self)
        {
            true => Ok(()),
            false => Err(Error::corrupt("a postings list is out of order or miscounted")),
        }
    }

    fn pop(&mut self) -> Option<Container<'a>> {
        let header = self.short.take().or_else(|| self.headers.split_off_first().copied())?;
        let count = count_in(&header);
        let ids = self.body.split_off(..ids_size(count))?;
        Some(Container {
            base: u32::from(u16::from_le_bytes([header[0], header[1]])) << 16,
            ids: match count <= MAX_ARRAY {
                true => Ids::Array(ids.as_chunks().0),
                false => Ids::Bitmap(ids.as_chunks().0),
            },
            frequencies: self.body.split_off(..count)?,
        })
    }
}

/// Moves forwards through a postings list.
pub struct Cursor<'a> {
    current: Option<Container<'a>>,
    rest: Postings<'a>,
    /// How many ids of the current container lie before the position.
    rank: usize,
    /// In a bitmap, the position: the first word that `rank` does not count.
    word: usize,
}

impl Cursor<'_> {
    /// Calls `visit` with each document of `docs` and its frequency. A range must not start before
    /// the end of the one before it.
    #[inline]
    pub fn visit(&mut self, docs: Range<u32>, mut visit: impl FnMut(u32, u8)) {
        while let Some(container) = self.current.filter(|container| container.base < docs.end) {
            let low = docs.start.saturating_sub(container.base);
            let high = docs.end - container.base;
            if low < 1 << 16 {
                self.visit_container(&container, low..high.min(1 << 16), &mut visit);
            }
            if high < 1 << 16 {
                return;
            }
            (self.current, self.rank, self.word) = (self.rest.pop(), 0, 0);
        }
    }

    #[inline]
    fn visit_container(
        &mut self,
        container: &Container<'_>,
        Range { start, end }: Range<u32>,
        visit: &mut impl FnMut(u32, u8),
    ) {
        let Container { base, ids, frequencies } = *container;
        match ids {
            Ids::Array(ids) => {
                let mut rank = self.rank + gallop(&ids[self.rank..], start);
                for (id, &frequency) in ids[rank..].iter().zip(&frequencies[rank..]) {
                    let id = u32::from(u16::from_le_bytes(*id));
                    if id >= end {
                        break;
                    }
                    visit(base + id, frequency);
                    rank += 1;
                }
                self.rank = rank;
            }
            Ids::Bitmap(words) => {
                let word_at = |index: usize| u64::from_le_bytes(words[index]);
                for index in start as usize / 64..end.div_ceil(64) as usize {
                    let first = index as u32 * 64;
                    let before = !(u64::MAX << start.saturating_sub(first));
                    let upto = u64::MAX >> (first + 64).saturating_sub(end);
                    let mut bits = word_at(index) & upto & !before;
                    if bits == 0 {
                        continue;
                    }
                    let skipped = (self.word..index).map(|at| word_at(at).count_ones() as usize);
                    (self.rank, self.word) = (self.rank + skipped.sum::<usize>(), index);
                    let rank = self.rank + (word_at(index) & before).count_ones() as usize;
                    for &frequency in frequencies.get(rank..).unwrap_or_default() {
                        visit(base + first + bits.trailing_zeros(), frequency);
                        bits &= bits - 1;
                        if bits == 0 {
                            break;
                        }
                    }
                }
            }
        }
    }
}

/// How many of `ids` are below `target`, in time that grows with the answer's logarithm.
#[inline]
fn gallop(ids: &[[u8; 2]], target: u32) -> usize {
    let below = |id: &[u8; 2]| u32::from(u16::from_le_bytes(*id)) < target;
    let (mut from, mut step) = (0, 1);
    while ids.get(from + step - 1).is_some_and(below) {
        from += step;
        step *= 2;
    }
    from + ids[from..ids.len().min(from + step - 1)].partition_point(below)
}
