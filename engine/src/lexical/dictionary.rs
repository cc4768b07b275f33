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

use crate::storage::Region;
use crate::{Error, Result};

const COMMON_INPUTS: &[u8; 63] = b"te/oasripcnw.hlm-du012g=:bf3y5&_4v9678k%?xCDASFIBEjPTzRNM+LOqHG";
/// A node with more edges than this has a table from input to edge.
const MAX_UNINDEXED: usize = 32;
/// The address of the node that ends a key and has nothing else.
const END: usize = 0;

/// The value of `key`.
pub(super) fn get(fst: &Region<'_>, key: &[u8]) -> Result<Option<u64>> {
    let mut trailer = Backwards { fst, end: fst.len() };
    trailer.take(4)?;
    let mut address = trailer.number(8)? as usize;
    let mut value = 0u64;
    for input in key.iter().copied().map(Some).chain([None]) {
        if address == END {
            return Ok(input.is_none().then_some(value));
        }
        let node = Backwards { fst, end: address.saturating_add(1) };
        let Some((output, target)) = follow(node, input)? else { return Ok(None) };
        (value, address) = (value.wrapping_add(output), target);
    }
    Ok(Some(value))
}

/// The output and target of the edge for `input`; for `None`, the output of a key that ends here.
fn follow(mut node: Backwards<'_, '_>, input: Option<u8>) -> Result<Option<(u64, usize)>> {
    let state = node.byte()?;
    let low = usize::from(state & 0x3f);
    if state & 0x80 != 0 {
        let label = if low == 0 { node.byte()? } else { COMMON_INPUTS[low - 1] };
        if input != Some(label) {
            return Ok(None);
        }
        if state & 0x40 != 0 {
            return Ok(Some((0, node.below(1)?)));
        }
        let (target_width, output_width) = node.widths()?;
        let (distance, output) = (node.number(target_width)?, node.number(output_width)?);
        return Ok(Some((output, node.below(distance)?)));
    }

    let edges = match low {
        0 => Some(usize::from(node.byte()?)).filter(|&count| count != 1).unwrap_or(256),
        count => count,
    };
    let (target_width, output_width) = node.widths()?;
    let index = node.take(if edges > MAX_UNINDEXED { 256 } else { 0 })?;
    let inputs = node.take(edges)?;
    let targets = node.take(edges * target_width)?;
    let outputs = node.take(edges * output_width)?;
    let is_final = state & 0x40 != 0;
    let final_output = node.number(if is_final { output_width } else { 0 })?;
    let Some(input) = input else { return Ok(is_final.then_some((final_output, END))) };
    // The arrays hold the last edge first.
    let slot = match index.get(usize::from(input)) {
        Some(&edge) => edges.checked_sub(usize::from(edge) + 1),
        None => memchr::memchr(input, inputs),
    };
    let Some(slot) = slot else { return Ok(None) };
    let distance = number(&targets[slot * target_width..][..target_width]);
    Ok(Some((number(&outputs[slot * output_width..][..output_width]), node.below(distance)?)))
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub(super) fn malformed() -> Error {
    Error::corrupt("its dictionary is malformed")
}

struct Backwards<'r, 'a> {
    fst: &'r Region<'a>,
    end: usize,
}

impl<'a> Backwards<'_, 'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let start = self.end.checked_sub(len).ok_or_else(malformed)?;
        self.fst.get(start..std::mem::replace(&mut self.end, start))
    }

    fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    fn number(&mut self, width: usize) -> Result<u64> {
        self.take(width).map(number)
    }

    fn widths(&mut self) -> Result<(usize, usize)> {
        self.byte().map(|widths| (usize::from(widths >> 4), usize::from(widths & 15)))
    }

    fn below(&self, distance: u64) -> Result<usize> {
        match distance {
            0 => Ok(END),
            _ => self.end.checked_sub(distance as usize).ok_or_else(malformed),
        }
    }
}
