//! The long form of a postings list: roaring containers, each for one *block* of 256 documents.
//!
//! Roaring's own containers span 65,536 ids, which is too coarse to bound scores by. A block is a
//! few files' worth of units, and related files are neighbours, so most blocks lack most terms.
//!
//! ```text
//! │ documents: varint │ headers: varint │ Header × headers │ ids, frequencies │ …
//!
//! ids          under 32: a byte each, ascending; otherwise a bitmap of 32 bytes
//! frequencies  each less one, in the 0, 1, 2, 4 or 8 bits that the largest needs, lowest bit first
//! ```
//!
//! A list that has a container in enough of its blocks is *dense*: it has a header for every block up
//! to its last, so that a search finds a block's by its number.

use bytemuck::{Pod, Zeroable, cast};
use winze_base::cpu::ones;
use winze_storage::varint;

use super::bm25::Peak;

/// The documents in a block.
pub(crate) const BLOCK: usize = 256;
/// A list is dense if one in so many of its blocks has a container.
const DENSE_FROM: usize = 6;
/// How many headers are passed over at once.
const LEAP: usize = 16;
const BITMAP_BYTES: usize = BLOCK / 8;

/// Some documents of one block.
pub(crate) type Bits = [u64; BLOCK / 64];

/// Each id alone.
static SINGLES: [Bits; BLOCK] = {
    let (mut singles, mut id) = ([[0; BLOCK / 64]; BLOCK], 0);
    while id < BLOCK {
        singles[id][id / 64] = 1 << (id % 64);
        id += 1;
    }
    singles
};

#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(crate) struct Header {
    /// How many blocks on from the header before, or from block 0.
    pub step: u8,
    /// The number of documents, less one.
    last: u8,
    /// A frequency of 0 marks a header with no container, which only makes a step.
    pub peak: Peak,
}

impl Header {
    /// The same, taken apart by shifts, which a loop over headers can do for many at once.
    #[inline(always)]
    pub fn by_shifts(&self) -> Self {
        let word = u32::from_le_bytes(bytemuck::cast(*self));
        let peak = Peak { frequency: (word >> 16) as u8, spacing: (word >> 24) as u8 };
        Self { step: word as u8, last: (word >> 8) as u8, peak }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        usize::from(self.last) + 1
    }

    /// The bits of a stored frequency.
    #[inline(always)]
    fn width(self) -> u32 {
        let over = |most| u32::from(self.peak.frequency > most);
        over(1) + over(2) + 2 * over(4) + 4 * over(16)
    }

    #[inline(always)]
    fn ids_size(self) -> usize {
        self.count().min(BITMAP_BYTES)
    }

    /// The bytes of its container.
    #[inline(always)]
    pub fn size(self) -> u32 {
        let count = if self.peak.frequency == 0 { 0 } else { u32::from(self.last) + 1 };
        count.min(BITMAP_BYTES as u32) + (count * self.width()).div_ceil(8)
    }
}

fn by_block(docs: &[u32]) -> impl Iterator<Item = &[u32]> {
    docs.chunk_by(|a, b| a / BLOCK as u32 == b / BLOCK as u32)
}

/// How many blocks there are up to that of the last of `docs`.
fn span(docs: &[u32]) -> usize {
    docs.last().map_or(0, |&last| last as usize / BLOCK + 1)
}

/// Whether a list of `docs` is better dense. Either form is valid for any list.
pub(crate) fn suits_dense(docs: &[u32]) -> bool {
    span(docs) >= LEAP && DENSE_FROM * by_block(docs).count() >= span(docs)
}

/// Appends the list of `docs`, which ascend. `norms` is indexed by document.
pub(crate) fn write(
    out: &mut Vec<u8>,
    docs: &[u32],
    mut frequencies: &[u8],
    norms: &[u8],
    is_dense: bool,
) {
    let blocks = || {
        let mut block = 0;
        by_block(docs).map(move |docs| {
            let before = std::mem::replace(&mut block, docs[0] / BLOCK as u32);
            (block - before, docs)
        })
    };
    let (headers, longest_step) = match is_dense {
        true => (span(docs), 1),
        false => (blocks().map(|(step, _)| 1 + step as usize / 255).sum(), 255),
    };
    varint::write(out, docs.len() as u64);
    varint::write(out, headers as u64);
    let mut next = out.len();
    out.resize(next + headers * size_of::<Header>(), 0);
    let first = next;
    for (mut step, docs) in blocks() {
        let own;
        (own, frequencies) = frequencies.split_at(docs.len());
        // The first header of a dense list is that of block 0.
        next += size_of::<Header>() * usize::from(is_dense && next == first && step > 0);
        while step >= longest_step + u32::from(is_dense) {
            out[next] = longest_step as u8;
            (step, next) = (step - longest_step, next + size_of::<Header>());
        }
        let peak = Peak::of(own.iter().zip(docs).map(|(&own, &doc)| (own, norms[doc as usize])));
        let header = Header { step: step as u8, last: (docs.len() - 1) as u8, peak };
        out[next..][..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        next += size_of::<Header>();

        let start = out.len();
        out.resize(start + header.size() as usize, 0);
        let (ids, packed) = out[start..].split_at_mut(header.ids_size());
        for (rank, (&doc, &frequency)) in docs.iter().zip(own).enumerate() {
            match docs.len() < BITMAP_BYTES {
                true => ids[rank] = doc as u8,
                false => ids[usize::from(doc as u8 / 8)] |= 1 << (doc % 8),
            }
            if frequency > 1 {
                let bit = rank * header.width() as usize;
                packed[bit / 8] |= (frequency - 1) << (bit % 8);
            }
        }
    }
}

/// How many documents a list holds.
#[inline]
pub(crate) fn documents(mut list: &[u8]) -> u32 {
    varint::take(&mut list).unwrap_or(0) as u32
}

/// The containers of a list, each with its block. A malformed list gives wrong ones, or none.
#[derive(Clone, Default)]
pub(crate) struct Containers<'a> {
    pub headers: &'a [Header],
    pub body: &'a [u8],
    /// That of the header before the first.
    pub block: usize,
}

impl<'a> Containers<'a> {
    #[inline]
    pub fn of(mut list: &'a [u8]) -> Self {
        let mut parse = || {
            varint::take(&mut list)?;
            let size = (varint::take(&mut list)? as usize).checked_mul(size_of::<Header>())?;
            let (headers, body) = list.split_at_checked(size)?;
            Some(Self { headers: bytemuck::cast_slice(headers), body, block: 0 })
        };
        parse().unwrap_or_default()
    }

    /// Whether there is a header for each block, from the first.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        let Some((first, rest)) = self.headers.split_first() else { return false };
        let odd =
            |headers: &[Header]| headers.iter().fold(0, |odd, it| odd | cast::<_, u32>(*it) ^ 1);
        first.step == 0 && rest.chunks(64).all(|headers| odd(headers) as u8 == 0)
    }

    /// Passes quickly over most of the containers before `block`.
    #[inline(always)]
    pub fn skip_before(&mut self, block: usize) {
        while let Some((leap, rest)) = self.headers.split_first_chunk::<LEAP>() {
            let sum = |of: fn(Header) -> u32| leap.iter().map(|it| of(it.by_shifts())).sum::<u32>();
            let after = self.block + sum(|header| header.step.into()) as usize;
            if after >= block {
                return;
            }
            self.body = self.body.get(sum(Header::size) as usize..).unwrap_or_default();
            (self.headers, self.block) = (rest, after);
        }
    }
}

impl<'a> Iterator for Containers<'a> {
    type Item = (usize, Container<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let header = *self.headers.split_off_first()?;
            self.block += usize::from(header.step);
            if header.peak.frequency != 0 {
                let bytes = self.body.split_off(..header.size() as usize)?;
                return Some((self.block, Container { header, bytes }));
            }
        }
    }
}

/// A term's documents in one block. Their ids count from the block's first.
#[derive(Clone, Copy)]
pub(crate) struct Container<'a> {
    pub header: Header,
    /// At least as many as the header says.
    pub bytes: &'a [u8],
}

impl Container<'_> {
    #[inline(always)]
    pub fn bits(&self) -> Bits {
        match self.bytes.first_chunk::<BITMAP_BYTES>() {
            Some(&bitmap) if self.header.count() >= BITMAP_BYTES => bytemuck::cast(bitmap),
            // Every word is visited, so that they stay in one register.
            _ => self.bytes[..self.header.ids_size()].iter().fold(Bits::default(), |bits, &id| {
                std::array::from_fn(|word| bits[word] | SINGLES[usize::from(id)][word])
            }),
        }
    }

    /// Calls `visit` with each of its ids that is `wanted`, and its frequency, in ascending order.
    #[inline(always)]
    pub fn visit(&self, wanted: &Bits, mut visit: impl FnMut(u8, u8)) {
        let (ids, packed) = self.bytes.split_at(self.header.ids_size());
        let width = self.header.width() as usize;
        let frequency = |rank: usize| {
            let byte = packed.get(rank * width / 8).map_or(0, |&byte| u32::from(byte));
            ((byte >> (rank * width % 8) & !(u32::MAX << width)) as u8).saturating_add(1)
        };
        if ids.len() < BITMAP_BYTES {
            for (rank, &id) in ids.iter().enumerate() {
                if wanted[usize::from(id / 64)] >> (id % 64) & 1 == 1 {
                    visit(id, frequency(rank));
                }
            }
            return;
        }
        let mut before = 0;
        for ((&word, wanted), first) in ids.as_chunks().0.iter().zip(wanted).zip([0, 64, 128, 192])
        {
            let word = u64::from_le_bytes(word);
            for bit in ones(word & wanted) {
                let rank = before + (word & !(u64::MAX << bit)).count_ones();
                visit(first + bit as u8, frequency(rank as usize));
            }
            before += word.count_ones();
        }
    }
}
