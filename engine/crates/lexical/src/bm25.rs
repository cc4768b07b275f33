//! BM25 in fixed point.
//!
//! Integers add up the same in any order. So a score does not depend on how pruning ordered the
//! terms or on which segment holds the document, and an updated index scores exactly like a fresh one.

use bytemuck::{Pod, Zeroable};

use super::Postings;

/// The fixed-point value of a score of 1.
pub const SCALE: f32 = 4096.0;
/// The most that one term can earn: a score of 1,024, where a very rare one earns 40.
const MAX_CEILING: f32 = (1 << 22) as f32;

/// Keeps a bound above its scores, though the two round differently.
const LEEWAY: f32 = 1.0001;

/// A document's length in one byte: exact below 32, and within a sixteenth above.
pub(crate) fn norm_of(length: u32) -> u8 {
    match length.checked_ilog2() {
        Some(bits @ 5..) => (32 + (bits - 5) * 8 + (length >> (bits - 3) & 7)) as u8,
        _ => length as u8,
    }
}

/// The length that each norm stands for.
const LENGTHS: [f32; 256] = {
    let (mut lengths, mut norm) = ([0.0; 256], 0usize);
    while norm < 256 {
        lengths[norm] = match norm.checked_sub(32) {
            Some(step) => (8.5 + (step % 8) as f32) * (1u64 << (step / 8 + 2)) as f32,
            None => norm as f32,
        };
        norm += 1;
    }
    lengths
};

/// What bounds a term's scores in some documents, whatever `k1`, `b` and the mean length are.
///
/// A term earns `1 / (1 + x)` of its weight, where `x` is `k1 (1 - b) / frequency` plus
/// `k1 b / mean` times its *spacing*, `length / frequency`. Each part is bounded by itself. That is
/// far tighter than pairing the largest frequency with the least length, which no document has.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub(crate) struct Peak {
    /// The largest.
    pub frequency: u8,
    /// The least, rounded down to a float with four bits of exponent and four of mantissa.
    pub spacing: u8,
}

impl Peak {
    /// The bits of an `f32` below those that a spacing keeps.
    const DROPPED: u32 = 19;
    /// The kept bits of 1/16, whose code stands for a spacing of 0.
    const ZERO: u32 = 0.0625f32.to_bits() >> Self::DROPPED;

    /// Of documents with these frequencies and norms.
    pub fn of(documents: impl Iterator<Item = (u8, u8)>) -> Self {
        let (frequency, spacing) = documents.fold((0, u32::MAX), |(most, least), (own, norm)| {
            let spacing = LENGTHS[usize::from(norm)] / f32::from(own);
            (own.max(most), spacing.to_bits().min(least))
        });
        let spacing = (spacing >> Self::DROPPED).saturating_sub(Self::ZERO).min(255) as u8;
        Self { frequency, spacing }
    }

    #[inline(always)]
    fn spacing(self) -> f32 {
        let bits = (u32::from(self.spacing) + Self::ZERO) << Self::DROPPED;
        f32::from_bits(if self.spacing == 0 { 0 } else { bits })
    }
}

/// How rare a term is that `holding` of `total` documents hold.
pub fn idf(holding: u64, total: u64) -> f32 {
    let (holding, total) = (holding as f32, total.max(holding) as f32);
    ((total - holding + 0.5) / (holding + 0.5)).ln_1p()
}

/// BM25's parameters for one field.
pub struct Saturation {
    k1: f32,
    /// By norm: the frequency at which a term earns half of its weight.
    half: [f32; 256],
    /// The two factors of a [`Peak`]'s `x`.
    fixed: f32,
    by_length: f32,
}

impl Saturation {
    pub fn new(k1: f32, b: f32, mean_length: f32) -> Self {
        let (fixed, by_length) = (k1 * (1.0 - b), k1 * b / mean_length.max(1.0));
        Self { k1, half: LENGTHS.map(|length| fixed + by_length * length), fixed, by_length }
    }
}

/// One term in one field of one segment.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub postings: Postings<'a>,
    pub(crate) norms: &'a [u8],
    saturation: &'a Saturation,
    /// What the term would earn at an endless frequency.
    pub(crate) ceiling: f32,
}

impl<'a> Clause<'a> {
    /// `weight` is the term's IDF times its weight in the query.
    #[inline]
    pub fn new(
        postings: Postings<'a>,
        norms: &'a [u8],
        saturation: &'a Saturation,
        weight: f32,
    ) -> Self {
        let ceiling = (weight * (saturation.k1 + 1.0) * SCALE).clamp(0.0, MAX_CEILING);
        Self { postings, norms, saturation, ceiling }
    }

    /// What the term adds to the score of `doc`. Never 0, so that a score tells of a match.
    #[inline(always)]
    pub fn score(&self, doc: u32, frequency: u8) -> u32 {
        let norm = self.norms.get(doc as usize).copied().unwrap_or(u8::MAX);
        let frequency = f32::from(frequency);
        whole(self.ceiling * (frequency / (frequency + self.saturation.half[usize::from(norm)])))
    }

    /// No bound of this term is higher.
    pub(crate) fn reach(&self) -> u32 {
        whole(self.ceiling * LEEWAY)
    }

    /// Gives what no document under a peak gains more than. It has no branch or table, so that a loop
    /// over peaks is vectorized.
    #[inline(always)]
    pub(crate) fn bound(&self) -> impl Fn(Peak) -> u32 + use<> {
        let (&Saturation { fixed, by_length, .. }, top) = (self.saturation, self.ceiling * LEEWAY);
        move |peak| {
            let frequency = f32::from(peak.frequency.max(1));
            let share = frequency / (fixed + frequency * (1.0 + by_length * peak.spacing()));
            // Of a choice here, the compiler would make masked stores, which are slow on AMD's processors.
            whole(top * share).min(u32::from(peak.frequency) << 23)
        }
    }
}

/// A score below [`MAX_CEILING`], rounded and raised by one. A cast would check its range, which
/// costs more than the division before it.
#[inline(always)]
fn whole(score: f32) -> u32 {
    // Floats of this size are whole numbers, so adding it rounds into the lowest bits.
    const ROUND: f32 = (1 << 23) as f32;
    (score + ROUND).to_bits().wrapping_sub(ROUND.to_bits() - 1)
}
