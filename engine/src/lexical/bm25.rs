//! BM25 in fixed point.
//!
//! Integers add up the same in any order. So a score does not depend on how pruning ordered the
//! terms or on which segment holds the document, and an updated index scores exactly like a fresh one.

use super::Postings;

/// The fixed-point value of a score of 1.
pub const SCALE: f32 = 4096.0;

/// A document's length in one byte: exact below 32, and within a sixteenth above.
pub(super) fn norm_of(length: u32) -> u8 {
    match length.checked_ilog2() {
        Some(bits @ 5..) => (32 + (bits - 5) * 8 + (length >> (bits - 3) & 7)) as u8,
        _ => length as u8,
    }
}

fn length_of(norm: u8) -> f32 {
    match norm.checked_sub(32) {
        Some(step) => (8.5 + f32::from(step % 8)) * (1u64 << (step / 8 + 2)) as f32,
        None => f32::from(norm),
    }
}

/// How rare a term is that `holding` of `total` documents hold.
pub fn idf(holding: u64, total: u64) -> f32 {
    let (holding, total) = (holding as f32, total.max(holding) as f32);
    ((total - holding + 0.5) / (holding + 0.5)).ln_1p()
}

/// For each norm, the frequency at which a term earns half of its weight.
pub struct Saturation {
    half: [f32; 256],
    k1: f32,
}

impl Saturation {
    pub fn new(k1: f32, b: f32, mean_length: f32) -> Self {
        let relative = |norm: usize| length_of(norm as u8) / mean_length.max(1.0);
        Self { half: std::array::from_fn(|norm| k1 * (1.0 - b + b * relative(norm))), k1 }
    }
}

/// One term in one field of one segment.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub postings: Postings<'a>,
    norms: &'a [u8],
    half: &'a [f32; 256],
    ceiling: f32,
}

impl<'a> Clause<'a> {
    /// `weight` is the term's IDF times its weight in the query.
    pub fn new(
        postings: Postings<'a>,
        norms: &'a [u8],
        saturation: &'a Saturation,
        weight: f32,
    ) -> Self {
        let ceiling = weight * (saturation.k1 + 1.0) * SCALE;
        Self { postings, norms, half: &saturation.half, ceiling }
    }

    /// What the term adds to the score of `doc`. Never 0, so that a score tells of a match.
    #[inline]
    pub fn score(&self, doc: u32, frequency: u8) -> u32 {
        self.impact(frequency, self.norms.get(doc as usize).copied().unwrap_or(u8::MAX))
    }

    /// No document gains more from this term.
    pub(super) fn bound(&self) -> u32 {
        let impacts = self.postings.impacts().map(|(frequency, norm)| self.impact(frequency, norm));
        impacts.max().unwrap_or(0)
    }

    /// Each step rounds monotonically, so this never falls as the frequency rises or the norm falls.
    #[inline]
    fn impact(&self, frequency: u8, norm: u8) -> u32 {
        let share = f32::from(frequency) / (f32::from(frequency) + self.half[usize::from(norm)]);
        (self.ceiling * share) as u32 + 1
    }
}
