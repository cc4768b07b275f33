//! From a mask over ids to the rows that it allows, at a cost that follows the blocks selected.

use std::sync::OnceLock;

use winze_base::cpu::ones;
use winze_kernels::scan::BLOCK;
use winze_storage::Mask;

/// Remembers which rows of one index one mask allows, from the first search that has to know.
#[derive(Debug, Default)]
pub struct AllowedRows(OnceLock<Selection>);

impl AllowedRows {
    pub(crate) fn of(&self, ids: &[u32], allowed: &Mask) -> &Selection {
        self.0.get_or_init(|| Selection::new(ids, allowed))
    }
}

/// The allowed rows.
#[derive(Debug)]
pub(crate) struct Selection {
    /// Each block with an allowed row, ascending, and one bit for each of its rows.
    pub blocks: Vec<(u32, u64)>,
    pub count: usize,
}

impl Selection {
    pub fn new(ids: &[u32], allowed: &Mask) -> Self {
        if fewest_allowed(ids, allowed) == ids.len() {
            let blocks = (0..).zip(ids.chunks(BLOCK).map(all_bits)).collect();
            return Self { blocks, count: ids.len() };
        }
        let mut blocks = Vec::new();
        let mut block = 0;
        while let Some(members) = ids.chunks(BLOCK).nth(block) {
            let (first, last) = (members[0], members[members.len() - 1]);
            let Some(next) = next_allowed(allowed, first) else { break };
            if next > last {
                // Ids ascend, so it is no more rows away than ids.
                let within = &ids[block * BLOCK..];
                let within = &within[..within.len().min((next - first) as usize)];
                let skipped = within.partition_point(|&id| id < next);
                block += (skipped / BLOCK).max(1);
                continue;
            }
            let bits = if allows_all(allowed, first, last) {
                all_bits(members)
            } else {
                members.iter().rfold(0, |bits, &id| bits << 1 | u64::from(allowed.contains(id)))
            };
            if bits != 0 {
                blocks.push((block as u32, bits));
            }
            block += 1;
        }
        let count = blocks.iter().map(|(_, bits)| bits.count_ones() as usize).sum();
        Self { blocks, count }
    }

    pub fn rows(&self) -> Vec<u32> {
        let mut rows = Vec::with_capacity(self.count);
        for &(block, bits) in &self.blocks {
            rows.extend(ones(bits).map(|bit| block * BLOCK as u32 + bit));
        }
        rows
    }
}

/// How many of `ids` are allowed at the least, in constant time.
pub(crate) fn fewest_allowed(ids: &[u32], allowed: &Mask) -> usize {
    let past_bound =
        ids.last().map_or(0, |&id| (id as usize + 1).saturating_sub(allowed.bound() as usize));
    ids.len().saturating_sub((allowed.bound() - allowed.count()) as usize + past_bound)
}

fn all_bits(block: &[u32]) -> u64 {
    u64::MAX >> (BLOCK - block.len())
}

fn next_allowed(allowed: &Mask, from: u32) -> Option<u32> {
    let (word, later) = allowed.words().get(from as usize / 64..)?.split_first()?;
    if word >> (from % 64) != 0 {
        return Some(from + (word >> (from % 64)).trailing_zeros());
    }
    let skipped = later.iter().position(|&word| word != 0)?;
    Some((from / 64 + 1 + skipped as u32) * 64 + later[skipped].trailing_zeros())
}

/// Whether every word of the mask that holds an id of `first..=last` is full.
fn allows_all(allowed: &Mask, first: u32, last: u32) -> bool {
    let words = allowed.words().get(first as usize / 64..=last as usize / 64);
    words.is_some_and(|words| words.iter().all(|&word| word == u64::MAX))
}
