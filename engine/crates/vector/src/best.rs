//! Keeping the best few of many scored rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A cosine and a row in one integer. Greater is better, and of equal cosines the lower row is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Scored(pub i64);

impl Scored {
    #[inline]
    pub fn new(cosine: f32, row: u32) -> Self {
        Self(i64::from(ordered(cosine.to_bits() as i32)) << 32 | i64::from(!row))
    }

    #[inline]
    pub fn cosine(self) -> f32 {
        f32::from_bits(ordered((self.0 >> 32) as i32) as u32)
    }

    #[inline]
    pub fn row(self) -> u32 {
        !(self.0 as u32)
    }
}

/// Makes a float's bits compare as the float does. It is its own inverse.
#[inline]
fn ordered(bits: i32) -> i32 {
    bits ^ (bits >> 31 & i32::MAX)
}

pub(crate) fn sort_best_first(scored: &mut [Scored]) {
    scored.sort_unstable_by_key(|&scored| Reverse(scored));
}

/// The best `limit` of all that were offered.
pub(crate) struct Best {
    heap: BinaryHeap<Reverse<Scored>>,
    limit: usize,
}

impl Best {
    pub fn new(limit: usize) -> Self {
        Self { heap: BinaryHeap::with_capacity(limit), limit }
    }

    /// What a newcomer has to beat, once there is no free place.
    #[inline]
    pub fn bar(&self) -> Option<Scored> {
        self.heap.peek().filter(|_| self.heap.len() == self.limit).map(|worst| worst.0)
    }

    /// The least estimate that might get in, if estimates can be too low by `doubt`.
    pub fn floor(&self, doubt: f32) -> f32 {
        self.bar().map_or(f32::MIN, |bar| bar.cosine() - doubt)
    }

    /// How many places are free.
    pub fn room(&self) -> usize {
        self.limit - self.heap.len()
    }

    #[inline]
    pub fn offer(&mut self, scored: Scored) {
        if self.heap.len() < self.limit {
            self.heap.push(Reverse(scored));
        } else if let Some(mut worst) = self.heap.peek_mut()
            && scored > worst.0
        {
            worst.0 = scored;
        }
    }

    /// Best first.
    pub fn into_sorted(self) -> Vec<Scored> {
        let mut all: Vec<Scored> = self.heap.into_iter().map(|entry| entry.0).collect();
        sort_best_first(&mut all);
        all
    }
}
