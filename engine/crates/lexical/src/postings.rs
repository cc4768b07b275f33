//! One term's documents and frequencies in one field, read in place.
//!
//! A long list is made of [containers](super::container). Most terms occur in a few documents, and
//! their lists have the short form, which is one varint for each:
//!
//! ```text
//! step << 2 | frequency - 1        for a frequency up to 3
//! step << 10 | frequency << 2 | 3  for any other
//! ```
//!
//! A step is the distance from the document before, or from 0.

use std::iter::Peekable;
use std::ops::Range;

use winze_base::{Error, Result};
use winze_storage::{Mask, varint};

use super::container::{self, BLOCK, Bits, Containers};

/// The most documents in the short form.
const MAX_SHORT: usize = 48;

/// A postings list. The default is the empty one. Malformed bytes give wrong documents, never a panic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postings<'a> {
    Short(&'a [u8]),
    Long(&'a [u8]),
}

impl Default for Postings<'_> {
    fn default() -> Self {
        Self::Short(&[])
    }
}

impl<'a> Postings<'a> {
    /// Appends the list of `docs`, which ascend, and returns it. `norms` is indexed by document.
    pub(crate) fn write(
        out: &'a mut Vec<u8>,
        docs: &[u32],
        frequencies: &[u8],
        norms: &[u8],
    ) -> Self {
        let start = out.len();
        if docs.len() > MAX_SHORT {
            container::write(out, docs, frequencies, norms, container::suits_dense(docs));
            return Self::Long(&out[start..]);
        }
        let mut previous = 0;
        for (&doc, &frequency) in docs.iter().zip(frequencies) {
            let step = u64::from(doc - std::mem::replace(&mut previous, doc));
            let code = match u64::from(frequency) {
                frequency @ 1..=3 => step << 2 | (frequency - 1),
                frequency => step << 10 | frequency << 2 | 3,
            };
            varint::write(out, code);
        }
        Self::Short(&out[start..])
    }

    /// The list as it is stored.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        let (Self::Short(bytes) | Self::Long(bytes)) = *self;
        bytes
    }

    /// How many documents hold the term.
    #[inline]
    pub fn len(&self) -> u32 {
        match *self {
            Self::Short(bytes) => varint::count(bytes) as u32,
            Self::Long(bytes) => container::documents(bytes),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.bytes().is_empty()
    }

    /// How many documents of `mask` hold the term.
    pub fn len_within(&self, mask: &Mask) -> u32 {
        match *self {
            _ if mask.is_full() => self.len(),
            Self::Short(bytes) => {
                Steps::of(bytes).filter(|&(doc, _)| mask.contains(doc)).count() as u32
            }
            Self::Long(bytes) => Containers::of(bytes)
                .map(|(block, container)| match mask.chunk(block) {
                    [0, 0, 0, 0] => 0,
                    [u64::MAX, u64::MAX, u64::MAX, u64::MAX] => container.header.count() as u32,
                    some => {
                        some.iter().zip(container.bits()).map(|(a, b)| (a & b).count_ones()).sum()
                    }
                })
                .sum(),
        }
    }

    pub fn cursor(&self) -> Cursor<'a> {
        Cursor(match *self {
            Self::Short(bytes) => Position::Short(Steps::of(bytes).peekable()),
            Self::Long(bytes) => Position::Long(Containers::of(bytes)),
        })
    }

    /// Calls `visit` with every document and its frequency.
    pub fn for_each(&self, visit: impl FnMut(u32, u8)) {
        self.cursor().visit(0..u32::MAX, visit);
    }

    /// Puts the documents and their frequencies in `into`, if they ascend and each has a norm.
    pub(crate) fn decode(&self, norms: &[u8], into: &mut Decoded) -> Result<()> {
        let Decoded { docs, frequencies } = into;
        docs.clear();
        frequencies.clear();
        self.for_each(|doc, frequency| {
            docs.push(doc);
            frequencies.push(frequency);
        });
        let is_known = docs.last().is_none_or(|&last| (last as usize) < norms.len());
        match is_known && docs.is_sorted_by(|a, b| a < b) {
            true => Ok(()),
            false => Err(Error::corrupt("a postings list is out of order")),
        }
    }

    /// Checks what searching relies on but does not look at: order, counts and score bounds.
    pub(crate) fn check(&self, norms: &[u8]) -> Result<()> {
        let mut decoded = Decoded::default();
        self.decode(norms, &mut decoded)?;
        let Decoded { docs, frequencies } = decoded;
        let mut buffer = Vec::new();
        let again = match *self {
            Self::Short(_) => Postings::write(&mut buffer, &docs, &frequencies, norms),
            Self::Long(bytes) => {
                let is_dense = Containers::of(bytes).is_dense();
                container::write(&mut buffer, &docs, &frequencies, norms, is_dense);
                Postings::Long(&buffer)
            }
        };
        match again == *self {
            true => Ok(()),
            false => Err(Error::corrupt("a postings list has wrong counts or bounds")),
        }
    }
}

#[derive(Default)]
pub(crate) struct Decoded {
    pub docs: Vec<u32>,
    pub frequencies: Vec<u8>,
}

/// The documents and frequencies of a short list.
struct Steps<'a> {
    rest: &'a [u8],
    doc: u32,
}

impl<'a> Steps<'a> {
    fn of(list: &'a [u8]) -> Self {
        Self { rest: list, doc: 0 }
    }
}

impl Iterator for Steps<'_> {
    type Item = (u32, u8);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let code = varint::take(&mut self.rest)?;
        let (step, frequency) = match code & 3 {
            3 => (code >> 10, ((code >> 2) as u8).max(1)),
            low => (code >> 2, low as u8 + 1),
        };
        self.doc = self.doc.checked_add(step as u32)?;
        Some((self.doc, frequency))
    }
}

/// Moves forwards through a postings list.
pub struct Cursor<'a>(Position<'a>);

enum Position<'a> {
    Short(Peekable<Steps<'a>>),
    Long(Containers<'a>),
}

impl Cursor<'_> {
    /// Calls `visit` with each document of `docs` and its frequency. A range must not start before
    /// the end of the one before it.
    #[inline]
    pub fn visit(&mut self, docs: Range<u32>, mut visit: impl FnMut(u32, u8)) {
        match &mut self.0 {
            Position::Short(steps) => {
                while let Some((doc, frequency)) = steps.next_if(|&(doc, _)| doc < docs.end) {
                    if doc >= docs.start {
                        visit(doc, frequency);
                    }
                }
            }
            Position::Long(containers) => {
                let (start, end) = (docs.start as usize, docs.end as usize);
                containers.skip_before(start / BLOCK);
                let mut ahead = containers.clone();
                while let Some((block, container)) = ahead.next() {
                    let first = block * BLOCK;
                    if first < end && start < first + BLOCK {
                        let wanted = between(start.saturating_sub(first), end - first);
                        container
                            .visit(&wanted, |id, own| visit(first as u32 + u32::from(id), own));
                    }
                    if end < first + BLOCK {
                        return;
                    }
                    containers.clone_from(&ahead);
                }
            }
        }
    }
}

/// The ids of a block from `start` up to `end`.
#[inline]
fn between(start: usize, end: usize) -> Bits {
    std::array::from_fn(|word| {
        let from = |id: usize| u64::MAX.unbounded_shl(id.saturating_sub(64 * word).min(64) as u32);
        from(start) & !from(end)
    })
}
