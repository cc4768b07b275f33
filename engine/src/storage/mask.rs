//! A dense set of ids, for the loops that test one id at a time.

use std::ops::Range;

use roaring::RoaringBitmap;

/// A set of ids below a fixed bound, one bit each. Sets are combined as roaring bitmaps and then
/// flattened to this, because a membership test here is one load.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    words: Vec<u64>,
    bound: u32,
    count: u32,
}

impl Mask {
    /// The union of `ranges`, less any ids at or past `bound`.
    pub fn from_ranges(bound: u32, ranges: impl IntoIterator<Item = Range<u32>>) -> Self {
        let mut words = vec![0u64; bound.div_ceil(64) as usize];
        for range in ranges {
            let (mut id, end) = (range.start, range.end.min(bound));
            while id < end {
                let width = (64 - id % 64).min(end - id);
                words[id as usize / 64] |= (u64::MAX >> (64 - width)) << (id % 64);
                id += width;
            }
        }
        let count = words.iter().map(|word| word.count_ones()).sum();
        Self { words, bound, count }
    }

    /// The ids of `bitmap` that lie below `bound`.
    pub fn from_bitmap(bound: u32, bitmap: &RoaringBitmap) -> Self {
        let mut ids = bitmap.iter();
        let runs = std::iter::from_fn(|| ids.next_range());
        Self::from_ranges(bound, runs.map(|run| *run.start()..run.end().saturating_add(1)))
    }

    /// Every id below `bound`.
    pub fn full(bound: u32) -> Self {
        Self::from_ranges(bound, std::iter::once(0..bound))
    }

    #[inline]
    pub fn contains(&self, id: u32) -> bool {
        self.words.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    /// How many ids the set holds.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// One more than the largest id that the set could hold.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    pub fn is_full(&self) -> bool {
        self.count == self.bound
    }

    /// The bits: id `n` is bit `n % 64` of word `n / 64`.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The ids, ascending.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words.iter().zip(0..).flat_map(|(&word, index): (&u64, u32)| {
            let rest = |word: &u64| Some(word & (word - 1)).filter(|&word| word != 0);
            std::iter::successors(Some(word).filter(|&word| word != 0), rest)
                .map(move |word| index * 64 + word.trailing_zeros())
        })
    }
}
