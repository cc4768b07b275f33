//! Self-attention for one short text, in which the runtime's operator mostly moves data about.
//!
//! Each lane of a register is one query. The softmax over the keys then runs down the registers, and
//! nothing is ever summed across lanes. Keys and values are read where the linear layer left them.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::f32::consts::LOG2_E;

use bytemuck::cast;

use super::available;
use super::lanes::{LANES, Lanes, exp2, load};

/// The sums that are built at once: enough to hide the latency of a multiply-add.
const TILE: usize = 8;

/// Whether [`attend`] can take this shape on this CPU.
pub fn supports(width: usize, heads: usize) -> bool {
    available() && width > 0 && heads > 0 && width.is_multiple_of(heads.saturating_mul(LANES))
}

/// Each row of `input` holds a token's query, key and value, and its row of `output` gets what it
/// attends to. `None` if their sizes do not fit.
pub fn attend(input: &[f32], width: usize, heads: usize, output: &mut [f32]) -> Option<()> {
    let fits = supports(width, heads)
        && output.len().is_multiple_of(width)
        && input.len() == 3 * output.len();
    // SAFETY: `supports` found that the CPU has the feature.
    fits.then(|| unsafe { attend_all(input, width, width / heads, output) })
}

#[target_feature(enable = "avx512f")]
fn attend_all(input: &[f32], width: usize, size: usize, output: &mut [f32]) {
    let tokens = output.len() / width;
    let mut queries = vec![[0.0; LANES]; size];
    let mut shares = vec![[0.0; LANES]; tokens.next_multiple_of(TILE)];
    for start in (0..width).step_by(size) {
        let part = |part: usize| Rows {
            values: &input[part * width + start..],
            stride: 3 * width,
            tokens,
        };
        for (block, rows) in output.chunks_mut(LANES * width).enumerate() {
            for lane in 0..rows.len() / width {
                let query = &part(0).row(block * LANES + lane)[..size];
                queries.iter_mut().zip(query).for_each(|(lanes, &value)| lanes[lane] = value);
            }
            compare(&queries, part(1), &mut shares);
            softmax(&mut shares[..tokens], (size as f32).sqrt().recip());
            for (tile, rows) in rows.chunks_mut(TILE * width).enumerate() {
                for column in (0..size).step_by(LANES) {
                    let sums = mix(&shares[..tokens], tile, part(2), column);
                    for (row, sum) in rows.chunks_exact_mut(width).zip(sums) {
                        row[start + column..][..LANES].copy_from_slice(&cast::<_, Lanes>(sum));
                    }
                }
            }
        }
    }
}

/// One head's queries, keys or values.
#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f32],
    stride: usize,
    tokens: usize,
}

impl<'a> Rows<'a> {
    /// From a token's row on. The last stands in for those past it, which fill a tile.
    #[inline]
    fn row(&self, token: usize) -> &'a [f32] {
        &self.values[token.min(self.tokens - 1) * self.stride..]
    }
}

/// The product of each key with each query.
#[inline]
#[target_feature(enable = "avx512f")]
fn compare(queries: &[Lanes], keys: Rows<'_>, products: &mut [Lanes]) {
    for (tile, products) in products.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
        let mut rows = [&[][..]; TILE];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = &keys.row(tile * TILE + at)[..queries.len()];
        }
        let mut sums = [_mm512_setzero_ps(); TILE];
        for column in 0..queries.len() {
            for (sum, key) in sums.iter_mut().zip(rows) {
                *sum = _mm512_fmadd_ps(cast(queries[column]), _mm512_set1_ps(key[column]), *sum);
            }
        }
        *products = cast(sums);
    }
}

/// Turns each lane's products, times `scale`, into shares that add up to one.
#[inline]
#[target_feature(enable = "avx512f")]
fn softmax(products: &mut [Lanes], scale: f32) {
    let (mut most, mut total) = (_mm512_set1_ps(f32::MIN), _mm512_setzero_ps());
    for product in &*products {
        most = _mm512_max_ps(most, cast(*product));
    }
    for product in &mut *products {
        let below = _mm512_sub_ps(cast(*product), most);
        let share = exp2(_mm512_mul_ps(below, _mm512_set1_ps(scale * LOG2_E)));
        (*product, total) = (cast(share), _mm512_add_ps(total, share));
    }
    let shrink = _mm512_div_ps(_mm512_set1_ps(1.0), total);
    for share in products {
        *share = cast(_mm512_mul_ps(cast(*share), shrink));
    }
}

/// For each query of a tile of lanes, sixteen columns of the values, mixed by its shares.
#[inline]
#[target_feature(enable = "avx512f")]
fn mix(shares: &[Lanes], tile: usize, values: Rows<'_>, column: usize) -> [__m512; TILE] {
    let mut sums = [_mm512_setzero_ps(); TILE];
    for (token, shares) in shares.iter().enumerate() {
        let value = load(&values.row(token)[column..]);
        for (sum, &share) in sums.iter_mut().zip(&shares.as_chunks::<TILE>().0[tile]) {
            *sum = _mm512_fmadd_ps(value, _mm512_set1_ps(share), *sum);
        }
    }
    sums
}
