//! Sixteen floats at a time.

use std::arch::x86_64::*;

pub const LANES: usize = 16;

/// What a register is loaded from, and stored to.
pub type Lanes = [f32; LANES];

/// The first sixteen of `values`.
#[inline]
pub fn load(values: &[f32]) -> __m512 {
    bytemuck::cast(values[..LANES].as_chunks::<LANES>().0[0])
}

/// Two to the power of `x`, to six digits.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn exp2(x: __m512) -> __m512 {
    // Anything lower is as good as zero, and would make slow subnormal numbers further on.
    let x = _mm512_max_ps(x, _mm512_set1_ps(-64.0));
    let whole = _mm512_roundscale_ps::<_MM_FROUND_NO_EXC>(x);
    let rest = _mm512_mul_ps(_mm512_sub_ps(x, whole), _mm512_set1_ps(std::f32::consts::LN_2));
    let taylor = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    _mm512_scalef_ps(polynomial(taylor, rest), whole)
}

/// The highest power's factor comes first.
#[inline]
#[target_feature(enable = "avx512f")]
pub fn polynomial<const N: usize>(factors: [f32; N], x: __m512) -> __m512 {
    let mut sum = _mm512_set1_ps(factors[0]);
    for &factor in &factors[1..] {
        sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(factor));
    }
    sum
}
