//! The innermost loop of a scan over one bit a dimension: a byte shuffle looks up what four bits are
//! worth, for many rows at once.

use bytemuck::{cast, cast_slice};
use winze_base::cpu::prefetch_next_page;

use super::Bytes;

/// The rows that [`sum_tables`] handles at once.
pub const BLOCK: usize = 64;
/// The dimensions that one [`Strip`] covers.
pub const STRIP_DIMENSIONS: usize = 16;
/// The largest entry of a table: four of them must add up within a byte.
pub const MAX_ENTRY: u8 = 63;
/// The most registers that a byte of each row takes.
const REGISTERS: usize = BLOCK / 16;

/// Sixteen bits of each row of a block, as two bytes at the row's [`lane`].
pub type Strip = [[u8; BLOCK]; 2];
/// What each value of a strip's nibbles is worth: for both bytes, the low nibble and then the high.
pub type Tables = [[[u8; 16]; 2]; 2];

/// Where a row's bytes stand in a strip. Even and odd bytes are widened apart, and this order makes
/// their sums come out by row with no shuffle.
pub fn lane(row: usize) -> usize {
    row % 32 * 2 + row / 32
}

/// For each row of a block, the sum of the table entries that its nibbles pick, which must fit 16 bits.
#[inline(always)]
pub fn sum_tables<B: Bytes>(isa: B, strips: &[Strip], tables: &[Tables]) -> [u16; BLOCK] {
    const NIBBLES: i32 = 0x0f0f_0f0f;
    const EVEN_BYTES: i32 = 0x00ff_00ff;
    let count = BLOCK / size_of::<B::Stored>();
    let mut sums = [isa.splat(0); 2 * REGISTERS];
    for (strip, tables) in strips.iter().zip(tables) {
        prefetch_next_page(strip);
        let registers: &[B::Stored] = cast_slice(strip);
        for at in 0..count {
            let mut sum = isa.splat(0);
            for (half, &[low, high]) in tables.iter().enumerate() {
                let bytes = cast(registers[half * count + at]);
                sum = isa.add(sum, isa.look_up(low, isa.bits::<0>(bytes, NIBBLES)));
                sum = isa.add(sum, isa.look_up(high, isa.bits::<4>(bytes, NIBBLES)));
            }
            sums[at] = isa.add(sums[at], isa.bits::<0>(sum, EVEN_BYTES));
            sums[count + at] = isa.add(sums[count + at], isa.bits::<8>(sum, EVEN_BYTES));
        }
    }
    let mut rows = [0; BLOCK];
    rows.copy_from_slice(cast_slice(&sums[..2 * count]));
    rows
}
