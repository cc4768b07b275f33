//! The steps between an encoder's products: the activation and the layer norm.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::f32::consts::{FRAC_1_SQRT_2, LOG2_E};

use bytemuck::cast;

use super::available;
use super::lanes::{LANES, exp2, load, polynomial};

/// Replaces each value by its GELU. `None` if the values do not fill whole registers.
pub fn gelu(values: &mut [f32]) -> Option<()> {
    let fits = available() && values.len().is_multiple_of(LANES);
    // SAFETY: `available` found that the CPU has the feature.
    fits.then(|| unsafe { gelu_in_place(values) })
}

/// `x Φ(x)`, with the normal distribution's tail by Abramowitz and Stegun's formula 7.1.26.
#[target_feature(enable = "avx512f")]
fn gelu_in_place(values: &mut [f32]) {
    const STEP: f32 = 0.327_591_1 * FRAC_1_SQRT_2;
    const FACTORS: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    for values in values.as_chunks_mut::<LANES>().0 {
        let (x, one) = (load(values), _mm512_set1_ps(1.0));
        let size = _mm512_abs_ps(x);
        let t = _mm512_div_ps(one, _mm512_fmadd_ps(size, _mm512_set1_ps(STEP), one));
        // The -1 halves it, which makes one tail of `erfc`'s two.
        let bell = _mm512_fmsub_ps(_mm512_mul_ps(x, x), _mm512_set1_ps(-0.5 * LOG2_E), one);
        let tail = _mm512_mul_ps(_mm512_mul_ps(polynomial(FACTORS, t), t), exp2(bell));
        *values = cast(_mm512_fnmadd_ps(size, tail, _mm512_max_ps(_mm512_setzero_ps(), x)));
    }
}

/// Whether [`add_and_norm`] can take rows of this width on this CPU.
pub fn supports(width: usize) -> bool {
    available() && width > 0 && width.is_multiple_of(LANES)
}

/// The layer norm of each row of `left + right`. `factors` holds the gains, the biases and epsilon.
pub fn add_and_norm(
    left: &[f32],
    right: &[f32],
    factors: &[f32],
    output: &mut [f32],
) -> Option<()> {
    let (&epsilon, factors) = factors.split_last()?;
    let (gain, bias) = factors.split_at(factors.len() / 2);
    let fits = supports(gain.len())
        && left.len().is_multiple_of(gain.len())
        && [right.len(), output.len()] == [left.len(); 2];
    // SAFETY: `supports` found that the CPU has the feature.
    fits.then(|| unsafe { norm_rows([left, right], [gain, bias], epsilon, output) })
}

#[target_feature(enable = "avx512f")]
fn norm_rows(
    [left, right]: [&[f32]; 2],
    [gain, bias]: [&[f32]; 2],
    epsilon: f32,
    output: &mut [f32],
) {
    let width = gain.len();
    let rows = left.chunks_exact(width).zip(right.chunks_exact(width));
    for ((left, right), row) in rows.zip(output.chunks_exact_mut(width)) {
        let row = row.as_chunks_mut::<LANES>().0;
        let (mut total, mut squares) = (_mm512_setzero_ps(), _mm512_setzero_ps());
        for (at, values) in row.iter_mut().enumerate() {
            let sum = _mm512_add_ps(load(&left[at * LANES..]), load(&right[at * LANES..]));
            (*values, total) = (cast(sum), _mm512_add_ps(total, sum));
        }
        let mean = _mm512_set1_ps(_mm512_reduce_add_ps(total) / width as f32);
        for values in &*row {
            let centred = _mm512_sub_ps(load(values), mean);
            squares = _mm512_fmadd_ps(centred, centred, squares);
        }
        let variance = _mm512_reduce_add_ps(squares) / width as f32;
        let shrink = _mm512_set1_ps((variance + epsilon).sqrt().recip());
        for (at, values) in row.iter_mut().enumerate() {
            let normed = _mm512_mul_ps(_mm512_sub_ps(load(values), mean), shrink);
            *values =
                cast(_mm512_fmadd_ps(normed, load(&gain[at * LANES..]), load(&bias[at * LANES..])));
        }
    }
}
