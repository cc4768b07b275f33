//! What the hot loops ask of the processor beyond its baseline, chosen at run time.

#![allow(unsafe_code)]

/// Starts loading `items` into the cache.
#[inline]
pub fn prefetch<T>(items: &[T]) {
    prefetch_after::<_, true>(items, 0);
}

/// The same for items that are read once, and should not push others out of the outer caches.
#[inline]
pub fn prefetch_once<T>(items: &[T]) {
    prefetch_after::<_, false>(items, 0);
}

/// In a scan that has come to `items`, starts loading the bytes one page further on. The processor
/// does not cross a page's end by itself.
#[inline(always)]
pub fn prefetch_next_page<T>(items: &[T]) {
    prefetch_after::<_, true>(items, 4096);
}

#[inline(always)]
fn prefetch_after<T, const IS_KEPT: bool>(items: &[T], distance: usize) {
    let start = items.as_ptr().cast::<i8>().wrapping_add(distance);
    for offset in (0..size_of_val(items)).step_by(64) {
        let line = start.wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64, and a prefetch cannot fault.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_NTA, _MM_HINT_T0, _mm_prefetch};
            match IS_KEPT {
                true => _mm_prefetch::<_MM_HINT_T0>(line),
                false => _mm_prefetch::<_MM_HINT_NTA>(line),
            }
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: a prefetch cannot fault, and changes no register or memory.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
    }
}

/// Runs `work`, compiled for the widest vectors and the bit instructions that the processor has.
/// Only code that is inlined into it gains.
#[inline]
pub fn widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("popcnt")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
    {
        if is_x86_feature_detected!("avx512bw") {
            // SAFETY: the features were just detected.
            return unsafe { x86::with_avx512(work) };
        } else if is_x86_feature_detected!("avx2") {
            // SAFETY: the features were just detected.
            return unsafe { x86::with_avx2(work) };
        }
    }
    work()
}

/// A bit for each of `items` that passes `test`, which should be simple enough to vectorize.
#[inline(always)]
pub fn matching<T: Copy>(items: &[T; 64], test: impl Fn(T) -> bool) -> u64 {
    // With the choice after them, the flags would go through memory.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the feature was just detected.
        return unsafe { x86::pack_avx2(flags(items, test)) };
    }
    pack(flags(items, test))
}

#[inline(always)]
fn flags<T: Copy>(items: &[T; 64], test: impl Fn(T) -> bool) -> [i32; 64] {
    let mut flags = [0; 64];
    for (flag, &item) in flags.iter_mut().zip(items) {
        *flag = -i32::from(test(item));
    }
    flags
}

/// The positions of the set bits, ascending.
#[inline(always)]
pub fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let position = (bits != 0).then(|| bits.trailing_zeros());
        bits &= bits.wrapping_sub(1);
        position
    })
}

/// Flags of 0 or -1, as bits.
#[inline(always)]
fn pack(flags: [i32; 64]) -> u64 {
    gather_bits(&flags.map(|flag| flag as u8 & 1))
}

/// Flags of 0 or 1, as bits.
#[inline(always)]
pub fn gather_bits(flags: &[u8; 64]) -> u64 {
    // The product gathers the low bit of each byte in the top byte.
    let eight = |flags| u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, &flags| bits << 8 | eight(flags))
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    #[target_feature(enable = "avx512bw,popcnt,bmi1,bmi2")]
    pub fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[target_feature(enable = "avx2,popcnt,bmi1,bmi2")]
    pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn pack_avx2(flags: [i32; 64]) -> u64 {
        let [low, high]: [[__m256i; 4]; 2] = cast(flags);
        let bits = |[a, b, c, d]: [__m256i; 4]| {
            let bytes = _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            // Packing keeps to each half of a register.
            _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, cast([0, 4, 1, 5, 2, 6, 3, 7])))
        };
        cast([bits(low), bits(high)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flag_keeps_its_place() {
        let mut rng = fastrand::Rng::with_seed(1);
        for bits in (0..200).map(|_| rng.u64(..)) {
            let flags = std::array::from_fn(|i| -((bits >> i & 1) as i32));
            assert_eq!([widest(|| matching(&flags, |flag| flag == -1)), pack(flags)], [bits; 2]);
            assert!(ones(bits).eq((0..64).filter(|&i| flags[i as usize] == -1)));
        }
    }
}
