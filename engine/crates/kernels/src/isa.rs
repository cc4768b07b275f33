//! The instruction sets, and the few integer steps in which they differ. Floats need no such help:
//! the compiler vectorizes them.
#![allow(unsafe_code)]

use bytemuck::{Pod, cast};

/// Instructions that this processor is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(arm::Neon),
}

/// Work that is compiled once for each instruction set. Only what is inlined into `run` gains.
pub trait Kernel {
    type Output;

    /// `REGISTERS` is how many registers of outputs a tile of a product has.
    fn run<B: Bytes, const REGISTERS: usize>(self, bytes: B) -> Self::Output;
}

/// Sums of products of bytes, four to each 32-bit lane.
pub trait Bytes: Copy {
    type Register: Pod;
    /// The same size, with no alignment.
    type Stored: Pod;
    /// Whether a lane is two sums of 16 bits, which wrap, until it is [widened](Bytes::widen).
    const IS_NARROW: bool = false;

    /// Adds the products of `weights`, from 0 to 127, with the signed `inputs`.
    fn multiply(
        self,
        sums: Self::Register,
        weights: Self::Register,
        inputs: Self::Register,
    ) -> Self::Register;

    fn splat(self, lane: i32) -> Self::Register;

    /// Each lane of `sums` as one number.
    #[inline(always)]
    fn widen(self, sums: Self::Register) -> Self::Register {
        sums
    }

    /// Adds the products of bytes within ±127 to `sums`, which are wide.
    fn multiply_signed(
        self,
        sums: Self::Register,
        a: Self::Register,
        b: Self::Register,
    ) -> Self::Register;

    /// Each lane, shifted down by `FROM`, within `mask`, which keeps none of the bits shifted in.
    fn bits<const FROM: i32>(self, lanes: Self::Register, mask: i32) -> Self::Register;

    /// Adds lane to lane.
    fn add(self, a: Self::Register, b: Self::Register) -> Self::Register;

    /// The entry of `table` for each of `nibbles`, which are bytes below 16.
    fn look_up(self, table: [u8; 16], nibbles: Self::Register) -> Self::Register;

    /// Adds `sums`, which are wide, times `scales` to `totals`. The last two hold floats.
    fn add_scaled(
        self,
        sums: Self::Register,
        scales: Self::Register,
        totals: Self::Register,
    ) -> Self::Register;
}

/// Runs `kernel` with the fastest instructions, or with the baseline's.
#[inline]
pub fn run_anywhere<K: Kernel>(kernel: K) -> K::Output {
    match Isa::detect() {
        Some(isa) => isa.run(kernel),
        None => kernel.run::<_, 1>(Baseline),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Baseline;

impl Bytes for Baseline {
    type Register = [i32; 4];
    type Stored = [i8; 16];

    fn multiply(self, sums: [i32; 4], weights: [i32; 4], inputs: [i32; 4]) -> [i32; 4] {
        self.multiply_signed(sums, weights, inputs)
    }

    fn splat(self, lane: i32) -> [i32; 4] {
        [lane; 4]
    }

    #[inline(always)]
    fn multiply_signed(self, mut sums: [i32; 4], a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
        let [a, b]: [[i8; 16]; 2] = cast([a, b]);
        (0..16).for_each(|at| sums[at / 4] += i32::from(a[at]) * i32::from(b[at]));
        sums
    }

    #[inline(always)]
    fn bits<const FROM: i32>(self, lanes: [i32; 4], mask: i32) -> [i32; 4] {
        lanes.map(|lane| lane >> FROM & mask)
    }

    #[inline(always)]
    fn add(self, a: [i32; 4], b: [i32; 4]) -> [i32; 4] {
        std::array::from_fn(|at| a[at].wrapping_add(b[at]))
    }

    #[inline(always)]
    fn look_up(self, table: [u8; 16], nibbles: [i32; 4]) -> [i32; 4] {
        #[cfg(target_arch = "aarch64")]
        // SAFETY: NEON is part of every such processor.
        return cast(unsafe { std::arch::aarch64::vqtbl1q_u8(cast(table), cast(nibbles)) });
        #[cfg(not(target_arch = "aarch64"))]
        cast(cast::<_, [u8; 16]>(nibbles).map(|nibble| table[usize::from(nibble % 16)]))
    }

    fn add_scaled(self, sums: [i32; 4], scales: [i32; 4], totals: [i32; 4]) -> [i32; 4] {
        let [scales, totals]: [[f32; 4]; 2] = cast([scales, totals]);
        std::array::from_fn(|at| cast((sums[at] as f32).mul_add(scales[at], totals[at])))
    }
}

impl Isa {
    /// The fastest that there is.
    #[inline]
    pub fn detect() -> Option<Self> {
        Self::all().next()
    }

    /// From the fastest.
    #[inline]
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let kinds: [Option<Kind>; _] = [
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Kind::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Kind::Avx2),
            #[cfg(target_arch = "aarch64")]
            arm::Neon::detect().map(Kind::Neon),
        ];
        kinds.into_iter().flatten().map(Self)
    }

    /// How many outputs of a linear layer are summed at once. The order of its weights depends on it.
    pub fn panel(self) -> usize {
        struct Panel;
        impl Kernel for Panel {
            type Output = usize;

            fn run<B: Bytes, const REGISTERS: usize>(self, _: B) -> usize {
                REGISTERS * size_of::<B::Register>() / size_of::<i32>()
            }
        }
        self.run(Panel)
    }

    #[inline]
    pub(crate) fn run<K: Kernel>(self, kernel: K) -> K::Output {
        // SAFETY: each of these values is made only once its features have been detected.
        unsafe {
            match self.0 {
                #[cfg(target_arch = "x86_64")]
                Kind::Avx512(isa) => isa.run(kernel),
                #[cfg(target_arch = "x86_64")]
                Kind::Avx2(isa) => isa.run(kernel),
                #[cfg(target_arch = "aarch64")]
                Kind::Neon(isa) => isa.run(kernel),
            }
        }
    }

    /// Runs `work` on floats, which must be marked `#[inline(always)]`.
    pub(crate) fn vectorized(self, work: impl FnOnce()) {
        struct Floats<F>(F);
        impl<F: FnOnce()> Kernel for Floats<F> {
            type Output = ();

            #[inline(always)]
            fn run<B: Bytes, const REGISTERS: usize>(self, _: B) {
                self.0();
            }
        }
        self.run(Floats(work));
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Bytes, Kernel};

    #[derive(Clone, Copy, Debug)]
    pub struct Avx512(());

    impl Avx512 {
        #[inline]
        pub fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vnni"))
                .then_some(Self(()))
        }

        #[target_feature(enable = "avx512bw,avx512vnni")]
        pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
            kernel.run::<_, 4>(self)
        }
    }

    impl Bytes for Avx512 {
        type Register = __m512i;
        type Stored = [i8; 64];

        #[inline(always)]
        fn multiply(self, sums: __m512i, weights: __m512i, inputs: __m512i) -> __m512i {
            // SAFETY: `self` shows that the processor has the instruction.
            unsafe { _mm512_dpbusd_epi32(sums, weights, inputs) }
        }

        #[inline(always)]
        fn splat(self, lane: i32) -> __m512i {
            // SAFETY: as above.
            unsafe { _mm512_set1_epi32(lane) }
        }

        #[inline(always)]
        fn multiply_signed(self, sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
            // SAFETY: as above.
            unsafe {
                let b = _mm512_mask_sub_epi8(b, _mm512_movepi8_mask(a), _mm512_setzero_si512(), b);
                _mm512_dpbusd_epi32(sums, _mm512_abs_epi8(a), b)
            }
        }

        #[inline(always)]
        fn bits<const FROM: i32>(self, lanes: __m512i, mask: i32) -> __m512i {
            // SAFETY: as above.
            unsafe {
                _mm512_and_si512(_mm512_srl_epi32(lanes, _mm_cvtsi32_si128(FROM)), self.splat(mask))
            }
        }

        #[inline(always)]
        fn add(self, a: __m512i, b: __m512i) -> __m512i {
            // SAFETY: as above.
            unsafe { _mm512_add_epi32(a, b) }
        }

        #[inline(always)]
        fn look_up(self, table: [u8; 16], nibbles: __m512i) -> __m512i {
            // SAFETY: as above.
            unsafe { _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(table)), nibbles) }
        }

        #[inline(always)]
        fn add_scaled(self, sums: __m512i, scales: __m512i, totals: __m512i) -> __m512i {
            // SAFETY: as above.
            cast(unsafe { _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums), cast(scales), cast(totals)) })
        }
    }

    #[derive(Clone, Copy, Debug)]
    pub struct Avx2(());

    impl Avx2 {
        #[inline]
        pub fn detect() -> Option<Self> {
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"))
                .then_some(Self(()))
        }

        #[target_feature(enable = "avx2,fma")]
        pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
            kernel.run::<_, 2>(self)
        }
    }

    /// Widening each product at once, as is usual, would take a second multiplication for it.
    impl Bytes for Avx2 {
        type Register = __m256i;
        type Stored = [i8; 32];
        const IS_NARROW: bool = true;

        #[inline(always)]
        fn multiply(self, sums: __m256i, weights: __m256i, inputs: __m256i) -> __m256i {
            // SAFETY: `self` shows that the processor has the instructions.
            unsafe { _mm256_add_epi16(sums, _mm256_maddubs_epi16(weights, inputs)) }
        }

        #[inline(always)]
        fn splat(self, lane: i32) -> __m256i {
            // SAFETY: as above.
            unsafe { _mm256_set1_epi32(lane) }
        }

        #[inline(always)]
        fn widen(self, sums: __m256i) -> __m256i {
            // SAFETY: as above.
            unsafe { _mm256_madd_epi16(sums, _mm256_set1_epi16(1)) }
        }

        #[inline(always)]
        fn multiply_signed(self, sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
            // SAFETY: as above.
            unsafe {
                let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a));
                _mm256_add_epi32(sums, self.widen(pairs))
            }
        }

        #[inline(always)]
        fn bits<const FROM: i32>(self, lanes: __m256i, mask: i32) -> __m256i {
            // SAFETY: as above.
            unsafe { _mm256_and_si256(_mm256_srli_epi32::<FROM>(lanes), self.splat(mask)) }
        }

        #[inline(always)]
        fn add(self, a: __m256i, b: __m256i) -> __m256i {
            // SAFETY: as above.
            unsafe { _mm256_add_epi32(a, b) }
        }

        #[inline(always)]
        fn look_up(self, table: [u8; 16], nibbles: __m256i) -> __m256i {
            // SAFETY: as above.
            unsafe { _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(table)), nibbles) }
        }

        #[inline(always)]
        fn add_scaled(self, sums: __m256i, scales: __m256i, totals: __m256i) -> __m256i {
            // SAFETY: as above.
            cast(unsafe { _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums), cast(scales), cast(totals)) })
        }
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{Bytes, Kernel};

    #[derive(Clone, Copy, Debug)]
    pub struct Neon(());

    impl Neon {
        #[inline]
        pub fn detect() -> Option<Self> {
            std::arch::is_aarch64_feature_detected!("dotprod").then_some(Self(()))
        }

        #[target_feature(enable = "dotprod")]
        pub(super) fn run<K: Kernel>(self, kernel: K) -> K::Output {
            kernel.run::<_, 4>(self)
        }
    }

    /// Its intrinsic is not stable yet.
    #[inline]
    #[target_feature(enable = "dotprod")]
    fn sdot(mut sums: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
        // SAFETY: it touches only these registers.
        unsafe {
            std::arch::asm!(
                "sdot {:v}.4s, {:v}.16b, {:v}.16b",
                inout(vreg) sums, in(vreg) a, in(vreg) b,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }

    impl Bytes for Neon {
        type Register = int32x4_t;
        type Stored = [i8; 16];

        #[inline(always)]
        fn multiply(self, sums: int32x4_t, weights: int32x4_t, inputs: int32x4_t) -> int32x4_t {
            // SAFETY: `self` shows that the processor has the instruction.
            unsafe { sdot(sums, weights, inputs) }
        }

        #[inline(always)]
        fn splat(self, lane: i32) -> int32x4_t {
            cast([lane; 4])
        }

        #[inline(always)]
        fn multiply_signed(self, sums: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
            self.multiply(sums, a, b)
        }

        #[inline(always)]
        fn bits<const FROM: i32>(self, lanes: int32x4_t, mask: i32) -> int32x4_t {
            cast(super::Baseline.bits::<FROM>(cast(lanes), mask))
        }

        #[inline(always)]
        fn add(self, a: int32x4_t, b: int32x4_t) -> int32x4_t {
            // SAFETY: NEON is part of every such processor.
            unsafe { vaddq_s32(a, b) }
        }

        #[inline(always)]
        fn look_up(self, table: [u8; 16], nibbles: int32x4_t) -> int32x4_t {
            cast(super::Baseline.look_up(table, cast(nibbles)))
        }

        #[inline(always)]
        fn add_scaled(self, sums: int32x4_t, scales: int32x4_t, totals: int32x4_t) -> int32x4_t {
            // SAFETY: as above.
            cast(unsafe { vfmaq_f32(cast(totals), vcvtq_f32_s32(sums), cast(scales)) })
        }
    }
}
