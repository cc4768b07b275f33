//! The innermost loop of the sketch, chosen for the processor at run time.

#![allow(unsafe_code)]

/// The rows that [`sum_tables`] handles at once.
pub(crate) const BLOCK: usize = 64;
/// The dimensions that one [`Strip`] covers.
pub(crate) const STRIP_DIMENSIONS: usize = 16;
/// The largest entry of a table: four of them must add up within a byte.
pub(crate) const MAX_ENTRY: u8 = 63;

/// Sixteen bits of each row of a block, as two bytes at the row's [`lane`].
pub(crate) type Strip = [[u8; BLOCK]; 2];
/// What each value of a strip's nibbles is worth: for both bytes, the low nibble and then the high.
pub(crate) type Tables = [[[u8; 16]; 2]; 2];

/// Where a row's bytes stand in a strip. The kernels widen even and odd bytes apart, and this order
/// makes their sums come out by row with no shuffle.
pub(crate) fn lane(row: usize) -> usize {
    row % 32 * 2 + row / 32
}

/// For each row of a block, the sum of the table entries that its nibbles pick.
#[inline(always)]
pub(crate) fn sum_tables(strips: &[Strip], tables: &[Tables]) -> [u16; BLOCK] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") {
        // SAFETY: the feature was just detected.
        return unsafe { x86::sum_avx512(strips, tables) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: the feature was just detected.
        return unsafe { x86::sum_avx2(strips, tables) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the feature was just detected.
        return unsafe { arm::sum_neon(strips, tables) };
    }
    sum_portable(strips, tables)
}

fn sum_portable(strips: &[Strip], tables: &[Tables]) -> [u16; BLOCK] {
    std::array::from_fn(|row| {
        let bytes = strips.as_flattened().iter().map(|bytes| usize::from(bytes[lane(row)]));
        bytes.zip(tables.as_flattened()).fold(0u16, |sum, (byte, [low, high])| {
            sum.wrapping_add(u16::from(low[byte & 15]) + u16::from(high[byte >> 4]))
        })
    })
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{BLOCK, Strip, Tables};
    use winze_base::cpu::prefetch_next_page;

    /// Adds pairs of bytes as 16-bit words, and the odd bytes again by themselves. Taking the
    /// second sum out of the first leaves the even bytes' sum, which saves a mask in the loop.
    #[inline]
    #[target_feature(enable = "avx512bw")]
    pub fn sum_avx512(strips: &[Strip], tables: &[Tables]) -> [u16; BLOCK] {
        let pick = |table: [u8; 16], bytes| {
            let nibbles = _mm512_and_si512(bytes, _mm512_set1_epi8(15));
            _mm512_shuffle_epi8(_mm512_broadcast_i32x4(cast(table)), nibbles)
        };
        let worth = |bytes: [u8; BLOCK], [low, high]: [[u8; 16]; 2]| {
            let bytes = cast(bytes);
            _mm512_add_epi8(pick(low, bytes), pick(high, _mm512_srli_epi16::<4>(bytes)))
        };
        let [mut pairs, mut odd] = [_mm512_setzero_si512(); 2];
        for (strip, tables) in strips.iter().zip(tables) {
            prefetch_next_page(strip);
            let sum = _mm512_add_epi8(worth(strip[0], tables[0]), worth(strip[1], tables[1]));
            pairs = _mm512_add_epi16(pairs, sum);
            odd = _mm512_add_epi16(odd, _mm512_srli_epi16::<8>(sum));
        }
        cast([_mm512_sub_epi16(pairs, _mm512_slli_epi16::<8>(odd)), odd])
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn sum_avx2(strips: &[Strip], tables: &[Tables]) -> [u16; BLOCK] {
        let pick = |table: [u8; 16], bytes| {
            let nibbles = _mm256_and_si256(bytes, _mm256_set1_epi8(15));
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(cast(table)), nibbles)
        };
        let worth = |bytes, [low, high]: [[u8; 16]; 2]| {
            _mm256_add_epi8(pick(low, bytes), pick(high, _mm256_srli_epi16::<4>(bytes)))
        };
        let [mut pairs, mut odd] = [[_mm256_setzero_si256(); 2]; 2];
        for (strip, tables) in strips.iter().zip(tables) {
            prefetch_next_page(strip);
            let [first, second]: [[__m256i; 2]; 2] = cast(*strip);
            for i in 0..2 {
                let sum = _mm256_add_epi8(worth(first[i], tables[0]), worth(second[i], tables[1]));
                pairs[i] = _mm256_add_epi16(pairs[i], sum);
                odd[i] = _mm256_add_epi16(odd[i], _mm256_srli_epi16::<8>(sum));
            }
        }
        let even = |i: usize| _mm256_sub_epi16(pairs[i], _mm256_slli_epi16::<8>(odd[i]));
        cast([[even(0), even(1)], odd])
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use bytemuck::cast;

    use super::{BLOCK, Strip, Tables};
    use winze_base::cpu::prefetch_next_page;

    #[inline]
    #[target_feature(enable = "neon")]
    pub fn sum_neon(strips: &[Strip], tables: &[Tables]) -> [u16; BLOCK] {
        let worth = |bytes, [low, high]: [[u8; 16]; 2]| {
            let low = vqtbl1q_u8(cast(low), vandq_u8(bytes, vdupq_n_u8(15)));
            vaddq_u8(low, vqtbl1q_u8(cast(high), vshrq_n_u8::<4>(bytes)))
        };
        let [mut even, mut odd] = [[vdupq_n_u16(0); 4]; 2];
        for (strip, tables) in strips.iter().zip(tables) {
            prefetch_next_page(strip);
            let [first, second]: [[uint8x16_t; 4]; 2] = cast(*strip);
            for i in 0..4 {
                let sum = vaddq_u8(worth(first[i], tables[0]), worth(second[i], tables[1]));
                let sum = vreinterpretq_u16_u8(sum);
                even[i] = vaddw_u8(even[i], vmovn_u16(sum));
                odd[i] = vsraq_n_u16::<8>(odd[i], sum);
            }
        }
        cast([even, odd])
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::cases;

    fn random_strips(seed: u64, len: usize, least: u8) -> (Vec<Strip>, Vec<Tables>) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut strips: Vec<Strip> = vec![[[0; BLOCK]; 2]; len];
        let mut tables = vec![Tables::default(); len];
        rng.fill(bytemuck::cast_slice_mut(&mut strips));
        bytemuck::cast_slice_mut(&mut tables).fill_with(|| rng.u8(least..=MAX_ENTRY));
        (strips, tables)
    }

    proptest! {
        #![proptest_config(cases(200))]

        #[test]
        #[cfg_attr(not(avx512), ignore = "this processor has no AVX-512 VNNI")]
        fn avx512_table_sums_equal_scalar(seed: u64, len in 0..260usize, least in 0..=MAX_ENTRY) {
            let (strips, tables) = random_strips(seed, len, least);
            prop_assert_eq!(sum_tables(&strips, &tables), sum_portable(&strips, &tables));
        }

        #[test]
        fn table_sums_equal_scalar(seed: u64, len in 0..260usize, least in 0..=MAX_ENTRY) {
            let (strips, tables) = random_strips(seed, len, least);
            let scalar = sum_portable(&strips, &tables);
            prop_assert_eq!(sum_tables(&strips, &tables), scalar);
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx2") {
                // SAFETY: the feature was just detected.
                let sums = unsafe { x86::sum_avx2(&strips, &tables) };
                prop_assert_eq!(sums, scalar);
            }
        }
    }
}
