//! Dot products of vectors of bytes, and of vectors of two bits a dimension.

use bytemuck::{cast, cast_slice};

use super::{Bytes, Kernel, run_anywhere};

/// The whole registers of `bytes`.
#[inline(always)]
fn registers<B: Bytes>(bytes: &[i8]) -> &[B::Stored] {
    cast_slice(&bytes[..bytes.len() - bytes.len() % size_of::<B::Stored>()])
}

#[inline(always)]
fn total<B: Bytes>(sums: B::Register) -> i32 {
    cast_slice::<_, i32>(&[sums]).iter().fold(0, |total, &lane| total.wrapping_add(lane))
}

/// The dot product of two equally long vectors of values within ±127.
#[inline]
pub fn dot(a: &[i8], b: &[i8]) -> i32 {
    struct Dot<'a>(&'a [i8], &'a [i8]);
    impl Kernel for Dot<'_> {
        type Output = i32;

        #[inline(always)]
        fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> i32 {
            dot_with(isa, self.0, self.1)
        }
    }
    run_anywhere(Dot(a, b))
}

/// The same within a [`Kernel`].
#[inline(always)]
pub fn dot_with<B: Bytes>(isa: B, a: &[i8], b: &[i8]) -> i32 {
    let (whole, mut sums) = (registers::<B>(a), isa.splat(0));
    for (&a, &b) in whole.iter().zip(registers::<B>(b)) {
        sums = isa.multiply_signed(sums, cast(a), cast(b));
    }
    let mut sum = total::<B>(sums);
    for at in size_of_val(whole)..a.len().min(b.len()) {
        sum += i32::from(a[at]) * i32::from(b[at]);
    }
    sum
}

/// A query, laid out for vectors that have four values from 0 to 3 in each byte, the first lowest.
pub struct TwoBitQuery {
    /// For each register of a vector, four: of its first value for each byte, its second, and so on.
    planes: Vec<i8>,
}

impl TwoBitQuery {
    /// The largest value that a query may have, so that AVX2 can sum all its products in 16 bits.
    pub fn range(dimension: usize) -> i8 {
        let products = 8 * dimension.div_ceil(128).max(1);
        (i16::MAX as usize / (3 * products)).min(127) as i8
    }

    /// It serves only kernels that run with the same `isa`.
    #[inline(always)]
    pub fn new<B: Bytes>(_isa: B, values: &[i8]) -> Self {
        let size = size_of::<B::Stored>();
        let mut planes = vec![0; values.len().next_multiple_of(4 * size)];
        for (planes, values) in planes.chunks_exact_mut(4 * size).zip(values.chunks(4 * size)) {
            for (at, &value) in values.iter().enumerate() {
                planes[at % 4 * size + at / 4] = value;
            }
        }
        Self { planes }
    }

    /// `dimension` is its own. Where that is a constant, a product has no loop.
    #[inline(always)]
    pub fn view<B: Bytes>(&self, isa: B, dimension: usize) -> TwoBitView<'_, B> {
        let planes = &self.planes[..dimension.next_multiple_of(4 * size_of::<B::Stored>())];
        TwoBitView { isa, planes: registers::<B>(planes).as_chunks().0 }
    }
}

/// A [`TwoBitQuery`] within a [`Kernel`].
pub struct TwoBitView<'a, B: Bytes> {
    isa: B,
    planes: &'a [[B::Stored; 4]],
}

impl<B: Bytes> TwoBitView<'_, B> {
    /// `vector` fills whole cache lines. What follows its values makes no difference.
    #[inline(always)]
    pub fn dot(&self, vector: &[i8]) -> i32 {
        const TWO_BITS: i32 = 0x0303_0303;
        let (isa, mut sums) = (self.isa, self.isa.splat(0));
        for (&bytes, &[a, b, c, d]) in registers::<B>(vector).iter().zip(self.planes) {
            sums = isa.multiply(sums, isa.bits::<0>(cast(bytes), TWO_BITS), cast(a));
            sums = isa.multiply(sums, isa.bits::<2>(cast(bytes), TWO_BITS), cast(b));
            sums = isa.multiply(sums, isa.bits::<4>(cast(bytes), TWO_BITS), cast(c));
            sums = isa.multiply(sums, isa.bits::<6>(cast(bytes), TWO_BITS), cast(d));
        }
        total::<B>(isa.widen(sums))
    }
}
