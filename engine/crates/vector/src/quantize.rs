//! Vectors as int8 codes with one scale each.

use winze_base::cpu::widest;
use winze_base::{Error, Result};

/// A direction, stored so that `codes` times `scale` has unit length.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantized {
    pub codes: Vec<i8>,
    pub scale: f32,
}

impl Quantized {
    /// Components that are not finite count as zero. A vector of zeros has no direction: its scale
    /// is zero, and so is its cosine with anything.
    pub fn new(vector: &[f32]) -> Self {
        widest(
            #[inline(always)]
            || {
                // Floats of this size are whole numbers, so adding it rounds into the lowest bits.
                const ROUND: f64 = (3u64 << 51) as f64;
                let finite = |&x: &f32| if x.is_finite() { x } else { 0.0 };
                let largest = vector.iter().fold(0, |most, x| finite(x).abs().to_bits().max(most));
                let mut codes = vec![0; vector.len()];
                if largest == 0 {
                    return Self { codes, scale: 0.0 };
                }
                let stretch = 127.0 / f64::from(f32::from_bits(largest));
                for (code, x) in codes.iter_mut().zip(vector) {
                    *code = (f64::from(finite(x)) * stretch + ROUND).to_bits() as i8;
                }
                let square: i64 = codes.iter().map(|&code| i64::from(code).pow(2)).sum();
                Self { codes, scale: (square as f64).sqrt().recip() as f32 }
            },
        )
    }

    pub fn vector(&self) -> Vector<'_> {
        Vector { codes: &self.codes, scale: self.scale }
    }
}

/// A query, prepared once for any number of indexes.
#[derive(Clone, Debug)]
pub struct Probe(Quantized);

impl Probe {
    pub fn new(vector: &[f32]) -> Self {
        Self(Quantized::new(vector))
    }

    pub(crate) fn vector(&self) -> Vector<'_> {
        self.0.vector()
    }
}

/// A borrowed [`Quantized`].
#[derive(Clone, Copy, PartialEq)]
pub struct Vector<'a> {
    pub codes: &'a [i8],
    pub scale: f32,
}

impl Vector<'_> {
    #[inline]
    pub fn cosine(self, other: Vector<'_>) -> f32 {
        super::dot(self.codes, other.codes) as f32 * (self.scale * other.scale)
    }

    #[inline]
    pub fn values(self) -> impl Iterator<Item = f32> {
        self.codes.iter().map(move |&code| f32::from(code) * self.scale)
    }
}

/// Refuses a vector that has no direction, or too many dimensions.
pub fn check(vector: &[f32]) -> Result<()> {
    let why = if !(2..=MAX_DIMENSION).contains(&vector.len()) {
        format!(
            "a vector has from 2 to {MAX_DIMENSION} dimensions, and this one has {}",
            vector.len()
        )
    } else if !vector.iter().all(|value| value.is_finite())
        || vector.iter().all(|&value| value == 0.0)
    {
        "a vector must be finite, and not all zeros".into()
    } else {
        return Ok(());
    };
    Err(Error::Invalid(why))
}

/// The most dimensions that a vector may have, so that sums fit the kernels' integers.
pub const MAX_DIMENSION: usize = 1 << 16;
