//! A dense set of ids, for the loops that test one id at a time.

use std::ops::Range;

use roaring::RoaringBitmap;
use winze_base::cpu::{ones, widest};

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
        let mut words = Vec::new();
        for range in ranges {
            let (start, end) = (range.start as usize, range.end.min(bound) as usize);
            if start >= end {
                continue;
            }
            words.resize(words.len().max(end.div_ceil(64)), 0);
            let (first, last) = (start / 64, (end - 1) / 64);
            let (from, to) = (u64::MAX << (start % 64), u64::MAX >> (63 - (end - 1) % 64));
            match &mut words[first..=last] {
                [head, middle @ .., tail] => {
                    (*head, *tail) = (*head | from, *tail | to);
                    middle.fill(u64::MAX);
                }
                only => only[0] |= from & to,
            }
        }
        let count = widest(
            #[inline(always)]
            || words.iter().map(|word| word.count_ones()).sum(),
        );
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
    #[inline]
    pub fn count(&self) -> u32 {
        self.count
    }

    /// One more than the largest id that the set could hold.
    #[inline]
    pub fn bound(&self) -> u32 {
        self.bound
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.count == self.bound
    }

    /// The bits: id `n` is bit `n % 64` of word `n / 64`. They end with the last word that has any.
    #[inline]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The `N` words from word `N * index` on.
    #[inline(always)]
    pub fn chunk<const N: usize>(&self, index: usize) -> [u64; N] {
        match self.words.as_chunks().0.get(index) {
            Some(&chunk) => chunk,
            None => {
                std::array::from_fn(|word| self.words.get(N * index + word).copied().unwrap_or(0))
            }
        }
    }

    /// The ids, ascending.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        let words = self.words.iter().zip(0u32..);
        words.flat_map(|(&word, index)| ones(word).map(move |bit| index * 64 + bit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_is_the_union_of_its_ranges() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let ranges: Vec<_> =
                (0..rng.u32(..5)).map(|_| rng.u32(..700)..rng.u32(..700)).collect();
            let mask = Mask::from_ranges(600, ranges.clone());
            let held = |id: &u32| *id < 600 && ranges.iter().any(|range| range.contains(id));
            assert!(mask.iter().eq((0..600).filter(held)));
            assert_eq!(mask.count() as usize, (0..600).filter(held).count());
            for id in 0..800 {
                let in_chunk =
                    mask.chunk::<4>(id as usize / 256)[id as usize / 64 % 4] >> (id % 64) & 1;
                assert_eq!([mask.contains(id), in_chunk == 1], [held(&id); 2]);
            }
        }
    }
}
