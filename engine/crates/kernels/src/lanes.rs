//! Arithmetic in forms that the compiler vectorizes.

pub const LANES: usize = 16;

/// One register of floats, or a few.
pub type Lanes = [f32; LANES];

/// Floats of this size are whole numbers, so adding it rounds into the lowest bits.
pub const ROUND: f32 = (3 << 22) as f32;

/// Unlike `f32::max`, it is one instruction.
#[inline(always)]
pub fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Two to the power of `x`, which is at most 0, to six digits.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    // Anything lower is as good as zero, and would make slow subnormal numbers further on.
    let x = greater(x, -64.0);
    let whole = x + ROUND;
    let rest = (x - (whole - ROUND)) * std::f32::consts::LN_2;
    let taylor = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    f32::from_bits(polynomial(taylor, rest).to_bits().wrapping_add(whole.to_bits() << 23))
}

/// The highest power's factor comes first.
#[inline(always)]
pub fn polynomial<const N: usize>(factors: [f32; N], x: f32) -> f32 {
    let mut sum = factors[0];
    for &factor in &factors[1..] {
        sum = sum.mul_add(x, factor);
    }
    sum
}

/// Folds `values`, which fill whole lanes, in each lane by itself.
#[inline(always)]
pub fn fold_lanes(values: &[f32], step: impl Fn(f32, f32) -> f32) -> Lanes {
    let mut lanes = [0.0; LANES];
    for values in values.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            lanes[lane] = step(lanes[lane], values[lane]);
        }
    }
    lanes
}
