//! Looks keys up in an FST that the `fst` crate built (its format version 3).
//!
//! The crate's own reader needs all the bytes at once, so every process would have to checksum the
//! whole dictionary before its first query, and it panics on malformed ones. This one touches only
//! the nodes on a key's path. A node is addressed by its last byte, and is read backwards:
//!
//! ```text
//! 11iiiiii  one edge, to the node just below    [input]
//! 10iiiiii  one edge                            [input] widths target output
//! 0fnnnnnn  n edges; f if a key ends here       [count] widths [index] inputs targets outputs [final]
//! ```
//!
//! `i` names a common input, or is 0 where the input follows; `n` likewise. `widths` holds the sizes
//! of a target and an output, four bits each. A target is a distance down from the node's first byte.

use winze_base::{Error, Result};
use winze_storage::Region;

const COMMON_INPUTS: &[u8; 63] = b"te/oasripcnw.hlm-du012g=:bf3y5&_4v9678k%?xCDASFIBEjPTzRNM+LOqHG";
/// A node with more edges than this has a table from input to edge.
const MAX_UNINDEXED: usize = 32;
/// The address of the node that ends a key and has nothing else.
const END: usize = 0;

/// The most bytes in a node.
const MAX_NODE: usize = 3 + 256 + 256 * (1 + 8 + 8) + 8;

/// The value of each key in its FST. All take one step in turn, each fetching its next node ahead.
pub(crate) fn get_all<'r, 'a: 'r>(
    keys: impl ExactSizeIterator<Item = (&'r Region<'a>, &'r [u8])>,
) -> Result<Vec<Option<u64>>> {
    let mut walks = Vec::with_capacity(keys.len());
    for (number, (fst, key)) in keys.enumerate() {
        let mut trailer = Backwards::before(fst, fst.len(), 12)?;
        let address = trailer.take(4).and_then(|_| trailer.number(8)).ok_or_else(malformed)?;
        walks.push(Walk { number, fst, key, address: address as usize, value: 0 });
    }
    let mut values = vec![None; walks.len()];
    while !walks.is_empty() {
        let mut going = 0;
        for at in 0..walks.len() {
            let mut walk = walks[at];
            let input = walk.key.split_off_first().copied();
            let edge = match walk.address {
                END => input.is_none().then_some((0, END)),
                address => {
                    let node = Backwards::before(walk.fst, address.saturating_add(1), MAX_NODE)?;
                    follow(node, input).ok_or_else(malformed)?
                }
            };
            let Some((output, address)) = edge else { continue };
            let value = walk.value.wrapping_add(output);
            if input.is_none() {
                values[walk.number] = Some(value);
                continue;
            }
            walk.fst.prefetch(address);
            walk.fst.prefetch(address.saturating_sub(64));
            walks[going] = Walk { address, value, ..walk };
            going += 1;
        }
        walks.truncate(going);
    }
    Ok(values)
}

/// A look-up under way.
#[derive(Clone, Copy)]
struct Walk<'r, 'a> {
    number: usize,
    fst: &'r Region<'a>,
    /// What is left of it.
    key: &'r [u8],
    address: usize,
    value: u64,
}

/// The output and target of the edge for `input`; for `None`, the output of a key that ends here.
/// The outer `None` is a malformed node.
#[inline(always)]
fn follow(mut node: Backwards<'_>, input: Option<u8>) -> Option<Option<(u64, usize)>> {
    let state = node.byte()?;
    let low = usize::from(state & 0x3f);
    if state & 0x80 != 0 {
        let label = if low == 0 { node.byte()? } else { COMMON_INPUTS[low - 1] };
        if input != Some(label) {
            return Some(None);
        }
        if state & 0x40 != 0 {
            return Some(Some((0, node.below(1)?)));
        }
        let (target_width, output_width) = node.widths()?;
        let (distance, output) = (node.number(target_width)?, node.number(output_width)?);
        return Some(Some((output, node.below(distance)?)));
    }

    let edges = match low {
        0 => Some(usize::from(node.byte()?)).filter(|&count| count != 1).unwrap_or(256),
        count => count,
    };
    let (target_width, output_width) = node.widths()?;
    let index = node.take(if edges > MAX_UNINDEXED { 256 } else { 0 })?;
    let inputs = node.take(edges)?;
    let mut targets = node;
    node.take(edges * target_width)?;
    let mut outputs = node;
    node.take(edges * output_width)?;
    let is_final = state & 0x40 != 0;
    let final_output = node.number(if is_final { output_width } else { 0 })?;
    let Some(input) = input else { return Some(is_final.then_some((final_output, END))) };
    // The arrays end with the first edge.
    let edge = match index.get(usize::from(input)) {
        Some(&edge) => Some(usize::from(edge)).filter(|&edge| edge < edges),
        None => memchr::memchr(input, inputs).map(|slot| edges - 1 - slot),
    };
    let Some(edge) = edge else { return Some(None) };
    targets.take(edge * target_width)?;
    outputs.take(edge * output_width)?;
    Some(Some((outputs.number(output_width)?, node.below(targets.number(target_width)?)?)))
}

pub(crate) fn malformed() -> Error {
    Error::corrupt("its dictionary is malformed")
}

/// Reads some of an FST from its end.
#[derive(Clone, Copy)]
struct Backwards<'a> {
    /// The address of the first byte.
    start: usize,
    bytes: &'a [u8],
}

impl<'a> Backwards<'a> {
    /// The `len` bytes before `end`, or as many as there are.
    #[inline(always)]
    fn before(fst: &Region<'a>, end: usize, len: usize) -> Result<Self> {
        let start = end.saturating_sub(len);
        Ok(Self { start, bytes: fst.get(start..end)? })
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.bytes.split_off(self.bytes.len().checked_sub(len)?..)
    }

    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.bytes.split_off_last().copied()
    }

    #[inline(always)]
    fn number(&mut self, width: usize) -> Option<u64> {
        let last = self.bytes.last_chunk().copied().map(u64::from_le_bytes);
        let bytes = self.take(width)?;
        Some(match last {
            // One load and a shift, where a loop would mispredict its end.
            Some(last) => last.unbounded_shr(64u32.wrapping_sub(8 * width as u32)),
            None => bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)),
        })
    }

    #[inline(always)]
    fn widths(&mut self) -> Option<(usize, usize)> {
        self.byte().map(|widths| (usize::from(widths >> 4), usize::from(widths & 15)))
    }

    #[inline(always)]
    fn below(&self, distance: u64) -> Option<usize> {
        match distance {
            0 => Some(END),
            _ => (self.start + self.bytes.len()).checked_sub(distance as usize),
        }
    }
}
