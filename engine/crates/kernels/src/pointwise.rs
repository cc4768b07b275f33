//! The steps between an encoder's products: the activation, the layer norm, and rotary positions.

use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use super::Isa;
use super::lanes::{LANES, exp2, fold_lanes, greater, polynomial};

/// `x Φ(x)`, with the normal distribution's tail by Abramowitz and Stegun's formula 7.1.26.
#[inline(always)]
pub(crate) fn gelu(x: f32) -> f32 {
    const STEP: f32 = 0.327_591_1 * FRAC_1_SQRT_2;
    const FACTORS: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let t = x.abs().mul_add(STEP, 1.0).recip();
    // The -1 halves it, which makes one tail of `erfc`'s two.
    let bell = exp2((x * x).mul_add(-0.5 * LOG2_E, -1.0));
    (-x.abs()).mul_add(polynomial(FACTORS, t) * t * bell, greater(x, 0.0))
}

/// Whether [`norm`] can take rows of this width.
pub fn supports(width: usize) -> bool {
    width > 0 && width.is_multiple_of(LANES)
}

/// The layer norm of each row of `input`. `factors` holds the gains, the biases and epsilon. `None` if
/// their sizes do not fit.
pub fn norm(isa: Isa, input: &[f32], factors: &[f32], output: &mut [f32]) -> Option<()> {
    let (&epsilon, factors) = factors.split_last()?;
    let (gain, bias) = factors.split_at(factors.len() / 2);
    let width = gain.len();
    let fits = supports(width) && input.len().is_multiple_of(width) && output.len() == input.len();
    fits.then(|| {
        isa.vectorized(
            #[inline(always)]
            || {
                for (row, output) in input.chunks_exact(width).zip(output.chunks_exact_mut(width)) {
                    let mean = fold_lanes(row, |sum, x| sum + x).iter().sum::<f32>() / width as f32;
                    let squares = fold_lanes(row, |sum, x| sum + (x - mean) * (x - mean));
                    let variance = squares.iter().sum::<f32>() / width as f32;
                    let shrink = (variance + epsilon).sqrt().recip();
                    for (((output, x), gain), bias) in
                        output.iter_mut().zip(row).zip(gain).zip(bias)
                    {
                        *output = ((x - mean) * shrink).mul_add(*gain, *bias);
                    }
                }
            },
        );
    })
}

/// Turns the channels `i` and `i + size / 2` of each head of `row` together. `angles` holds a cosine
/// for each `i`, and then a sine.
#[inline(always)]
pub(crate) fn rotate(row: &mut [f32], angles: &[f32]) {
    const HALF: usize = LANES / 2;
    let (cos, sin) = angles.split_at(angles.len() / 2);
    for head in row.chunks_exact_mut(angles.len()) {
        let (first, second) = head.split_at_mut(cos.len());
        let pairs =
            first.as_chunks_mut::<HALF>().0.iter_mut().zip(second.as_chunks_mut::<HALF>().0);
        let angles = cos.as_chunks::<HALF>().0.iter().zip(sin.as_chunks::<HALF>().0);
        for ((first, second), (&cos, &sin)) in pairs.zip(angles) {
            let (x, y) = (*first, *second);
            for at in 0..HALF {
                first[at] = x[at] * cos[at] - y[at] * sin[at];
            }
            for at in 0..HALF {
                second[at] = y[at] * cos[at] + x[at] * sin[at];
            }
        }
    }
}
