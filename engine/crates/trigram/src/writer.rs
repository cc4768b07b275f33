//! Builds the bytes that [`TrigramIndex`](super::TrigramIndex) reads.

use foldhash::HashMap;
use winze_storage::varint;

use super::Trigrams;
use super::index::{GROUP, OFFSET_BITS, for_each_gap_coded};

/// Collects the trigrams of blocks, whose ids count up from zero.
#[derive(Default)]
pub struct TrigramWriter {
    lists: HashMap<u32, List>,
    blocks: u32,
}

/// A list is gap-coded as it grows, which holds the writer to about a byte for each entry.
#[derive(Default)]
struct List {
    gaps: Vec<u8>,
    /// One more than the last block in the list.
    next: u32,
}

impl TrigramWriter {
    /// Adds the next block.
    pub fn add(&mut self, trigrams: &Trigrams) {
        for &trigram in &trigrams.0 {
            let list = self.lists.entry(trigram).or_default();
            varint::write(&mut list.gaps, (self.blocks - list.next).into());
            list.next = self.blocks + 1;
        }
        self.blocks += 1;
    }

    pub fn finish(self) -> Vec<u8> {
        let mut lists: Vec<_> =
            self.lists.into_iter().map(|(key, list)| (key, list.gaps)).collect();
        lists.sort_unstable_by_key(|&(trigram, _)| trigram);
        let bitmap_len = self.blocks.div_ceil(8) as usize;

        let mut out = Vec::new();
        out.extend(self.blocks.to_le_bytes());
        out.extend((lists.len() as u32).to_le_bytes());
        out.extend(lists.iter().step_by(GROUP).flat_map(|(trigram, _)| trigram.to_le_bytes()));
        let mut offset = 0;
        for (trigram, gaps) in &lists {
            out.extend((u64::from(*trigram) << OFFSET_BITS | offset).to_le_bytes());
            offset += gaps.len().min(bitmap_len) as u64;
        }
        out.extend(offset.to_le_bytes());

        out.reserve_exact(offset as usize);
        for (_, gaps) in lists {
            if gaps.len() < bitmap_len {
                out.extend(gaps);
            } else {
                let start = out.len();
                out.resize(start + bitmap_len, 0);
                let set = |block: u32| out[start + block as usize / 8] |= 1 << (block % 8);
                for_each_gap_coded(&gaps, self.blocks, set).expect("`add` wrote these gaps");
            }
        }
        out
    }
}
