//! Turns a linear layer's input into bytes, with a scale for each *run* of 64 of a token's values.
//!
//! AVX2 is nearly twice as fast if it may sum the products of a run in 16 bits. Of each four inputs, the
//! first two go to one such sum and the last two to another. By Cauchy and Schwarz neither overflows
//! if the lengths of its weights and its inputs multiply to less than 2¹⁵, and the scale is chosen
//! so that they do. That seldom makes it coarser, and every processor gets the same result.

use super::lanes::{ROUND, greater};

/// The inputs that one instruction sums in each lane.
pub(crate) const DEPTH: usize = 4;
/// The inputs of a run, and the instructions that it takes.
pub(crate) const RUN: usize = 64;
pub(crate) const STEPS: usize = RUN / DEPTH;
/// What weights are raised by, since x86-64 multiplies unsigned bytes by signed ones.
pub(crate) const RAISE: i8 = 64;

/// The sums of `term` over the two halves of a run.
#[inline(always)]
fn halves(run: &[f32; RUN], term: impl Fn(f32) -> f32) -> [f32; 2] {
    let mut sums = [0.0; 2 * DEPTH];
    for values in run.as_chunks::<{ 2 * DEPTH }>().0 {
        for at in 0..2 * DEPTH {
            sums[at] += term(values[at]);
        }
    }
    [(sums[0] + sums[4]) + (sums[1] + sums[5]), (sums[2] + sums[6]) + (sums[3] + sums[7])]
}

#[inline(always)]
fn longest_half(run: &[f32; RUN]) -> f32 {
    let [first, second] = halves(run, |x| x * x);
    greater(first, second).sqrt()
}

/// The greatest length that half a run of inputs may have before it is rounded, with these weights.
pub(crate) fn limit(weights: &[i8]) -> f32 {
    let of_run = |run: &[i8; RUN]| longest_half(&run.map(f32::from));
    let longest = weights.as_chunks().0.iter().map(of_run).fold(1.0, f32::max);
    let rounding = 0.5 * (RUN as f32 / 2.0).sqrt();
    f32::from(i16::MAX) / longest - rounding - 1.0
}

/// What a run is divided by, so that it rounds to whole numbers within ±127 and within `limit`.
#[inline(always)]
pub(crate) fn scale(run: &[f32; RUN], limit: f32) -> f32 {
    let largest = run.iter().fold(0, |most, x| x.abs().to_bits().max(most));
    greater(f32::from_bits(largest) / 127.0, longest_half(run) / limit)
}

#[inline(always)]
pub(crate) fn round(run: &mut [f32; RUN], scale: f32) {
    let stretch = greater(scale, f32::MIN_POSITIVE).recip();
    run.iter_mut().for_each(|x| *x = *x * stretch + ROUND - ROUND);
}

/// A rounded run as bytes, and for each of its halves what takes the weights' [`RAISE`] back out.
#[inline(always)]
pub(crate) fn encode(run: &[f32; RUN]) -> ([i32; STEPS], [i32; 2]) {
    let mut bytes = [0u8; RUN];
    for at in 0..RUN {
        bytes[at] = (run[at] + ROUND).to_bits() as u8;
    }
    let [first, second] = halves(run, |x| x);
    (bytemuck::cast(bytes), [first as i32 * -i32::from(RAISE), second as i32 * -i32::from(RAISE)])
}
