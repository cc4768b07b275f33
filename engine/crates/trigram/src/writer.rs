//! Builds the bytes that [`TrigramIndex`](super::TrigramIndex) reads.

use foldhash::HashMap;
use winze_base::cpu::{ones, prefetch};
use winze_storage::varint;

use super::Trigrams;
use super::index::{GROUP, OFFSET_BITS, for_each_gap_coded};

const BATCH: u32 = u64::BITS;
/// How many lists are being fetched from memory while an earlier one is written.
const AHEAD: usize = 8;

/// Collects the trigrams of blocks, whose ids count up from zero.
#[derive(Default)]
pub struct TrigramWriter {
    /// The place of each trigram's list.
    places: HashMap<u32, u32>,
    lists: Vec<List>,
    /// For each trigram of the latest blocks, a bit for each of those. Unlike the lists, it fits the
    /// processor's cache.
    batch: HashMap<u32, u64>,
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
            *self.batch.entry(trigram).or_default() |= 1 << (self.blocks % BATCH);
        }
        self.blocks += 1;
        if self.blocks.is_multiple_of(BATCH) {
            self.end_batch();
        }
    }

    fn end_batch(&mut self) {
        let first = self.blocks.saturating_sub(1) / BATCH * BATCH;
        let placed = self.batch.drain().map(|(trigram, blocks)| {
            let next = self.places.len() as u32;
            (*self.places.entry(trigram).or_insert(next) as usize, blocks)
        });
        let placed = Vec::from_iter(placed);
        self.lists.resize_with(self.places.len(), List::default);
        for (at, &(place, blocks)) in placed.iter().enumerate() {
            let later = |by: usize| &self.lists[placed[(at + by).min(placed.len() - 1)].0];
            prefetch(std::slice::from_ref(later(2 * AHEAD)));
            later(AHEAD).gaps.last_chunk::<1>().inspect(|&end| prefetch(end));
            let list = &mut self.lists[place];
            for block in ones(blocks).map(|bit| first + bit) {
                varint::write(&mut list.gaps, (block - list.next).into());
                list.next = block + 1;
            }
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_batch();
        let gaps = |(trigram, place)| (trigram, &self.lists[place as usize].gaps);
        let mut lists: Vec<_> = self.places.into_iter().map(gaps).collect();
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
                for_each_gap_coded(gaps, self.blocks, set).expect("`add` wrote these gaps");
            }
        }
        out
    }
}
