//! Reads a trigram index in place, and answers plans from it.
//!
//! ```text
//! u32              blocks
//! u32              n, the number of trigrams
//! u32 × ⌈n / 128⌉  fences: every 128th trigram, so that a look-up reads two short stretches
//! u64 × n          trigram << 40 | where its list starts; ascending
//! u64              where the last list ends
//! bytes            lists of blocks. One of exactly ⌈blocks / 8⌉ bytes is a bitmap, lowest bit first.
//!                  A shorter one gives, in LEB128, how many blocks are skipped before each entry.
//! ```

use winze_base::{Error, Result};
use winze_storage::Region;

use super::Pattern;
use super::plan::Plan;

pub(crate) const GROUP: usize = 128;
pub(crate) const OFFSET_BITS: u32 = 40;
const HEADER: usize = 8;
/// About how many lists can be found and read in the time that it takes to search one block.
const LISTS_PER_BLOCK: usize = 4;

/// Which blocks of a segment hold which trigrams.
#[derive(Clone, Copy)]
pub struct TrigramIndex<'a> {
    blocks: u32,
    trigrams: usize,
    fences: Region<'a>,
    entries: Region<'a>,
    lists: Region<'a>,
}

impl<'a> TrigramIndex<'a> {
    /// Reads the header and nothing else.
    pub fn open(region: Region<'a>) -> Result<Self> {
        let (header, _) = region.get(0..HEADER)?.as_chunks();
        let (blocks, trigrams) = (u32::from_le_bytes(header[0]), u32::from_le_bytes(header[1]));
        let trigrams = trigrams as usize;
        let entries = HEADER + trigrams.div_ceil(GROUP) * 4;
        let lists = entries + (trigrams + 1) * 8;
        Ok(Self {
            blocks,
            trigrams,
            fences: region.slice(HEADER..entries)?,
            entries: region.slice(entries..lists)?,
            lists: region.slice(lists..region.len())?,
        })
    }

    /// How many blocks were indexed. Blocks with no trigram take no space, so only the caller can
    /// tell whether this is true: compare it with the stored text before asking for candidates.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// The blocks that may hold a match, ascending. No block that holds one is left out.
    pub fn candidates(&self, pattern: &Pattern) -> Result<Vec<u32>> {
        Ok(self.narrow(pattern.plan(), None)?.unwrap_or_else(|| (0..self.blocks).collect()))
    }

    /// Reads everything, and reports the first break of the format.
    pub fn check(&self) -> Result<()> {
        let (fences, _) = self.fences.all()?.as_chunks();
        let (entries, _) = self.entries.all()?.as_chunks();
        let (start, end) = (split(entries[0]).1, u64::from_le_bytes(entries[self.trigrams]));
        if start != 0 || end != self.lists.len() as u64 {
            return Err(Error::corrupt("the trigram lists do not fill their section"));
        }
        let mut previous = None;
        for (place, pair) in entries.windows(2).enumerate() {
            let (trigram, start) = split(pair[0]);
            let fenced = place % GROUP != 0 || u32::from_le_bytes(fences[place / GROUP]) == trigram;
            if !fenced || previous.replace(trigram) >= Some(trigram) {
                return Err(Error::corrupt(format!("trigram {place} is out of order")));
            }
            let mut empty = true;
            self.for_each(self.lists.get(start..split(pair[1]).1)?, |_| empty = false)?;
            if empty {
                return Err(Error::corrupt(format!("trigram {place} has no blocks")));
            }
        }
        Ok(())
    }

    /// Those of `found` that may satisfy `plan`. `None` stands for every block.
    fn narrow(&self, plan: &Plan, mut found: Option<Vec<u32>>) -> Result<Option<Vec<u32>>> {
        let mut lists = Vec::with_capacity(plan.trigrams.len());
        for &trigram in &plan.trigrams {
            match self.list(trigram)? {
                Some(list) => lists.push(list),
                None => return Ok(Some(Vec::new())),
            }
        }
        lists.sort_by_key(Region::len);
        // Once the lists that ruled nothing out have cost as much as searching what is left, the
        // rest are likely to be true matches.
        let mut in_vain = 0;
        for list in lists {
            let before = found.as_ref().map(Vec::len);
            if before.is_some_and(|left| in_vain >= left * LISTS_PER_BLOCK) {
                break;
            }
            let kept = self.intersect(list.all()?, found)?;
            in_vain = if before == Some(kept.len()) { in_vain + 1 } else { 0 };
            found = Some(kept);
        }
        for choice in &plan.choices {
            let cost: usize = choice.iter().map(Plan::size).sum();
            if found.as_ref().is_none_or(|left| cost <= left.len() * LISTS_PER_BLOCK) {
                found = self.narrow_to_any(choice, found)?;
            }
        }
        Ok(found)
    }

    fn narrow_to_any(&self, plans: &[Plan], found: Option<Vec<u32>>) -> Result<Option<Vec<u32>>> {
        let mut union = Vec::new();
        for plan in plans {
            let Some(blocks) = self.narrow(plan, found.clone())? else { return Ok(None) };
            union.extend(blocks);
            // The stable sort merges two ascending runs in linear time.
            union.sort();
            union.dedup();
        }
        Ok(Some(union))
    }

    fn list(&self, trigram: u32) -> Result<Option<Region<'a>>> {
        let (fences, _) = self.fences.all()?.as_chunks();
        let after = fences.partition_point(|&fence| u32::from_le_bytes(fence) <= trigram);
        let Some(group) = after.checked_sub(1) else { return Ok(None) };
        let (first, end) = (group * GROUP, self.trigrams.min(after * GROUP));
        let (entries, _) = self.entries.get(first * 8..(end + 1) * 8)?.as_chunks();
        match entries[..end - first].binary_search_by_key(&trigram, |&entry| split(entry).0) {
            Ok(at) => self.lists.slice(split(entries[at]).1..split(entries[at + 1]).1).map(Some),
            Err(_) => Ok(None),
        }
    }

    fn intersect(&self, list: &[u8], found: Option<Vec<u32>>) -> Result<Vec<u32>> {
        let mut kept = Vec::new();
        match found {
            None => self.for_each(list, |block| kept.push(block))?,
            Some(found) if self.is_bitmap(list) => {
                kept = found;
                kept.retain(|&block| list[block as usize / 8] >> (block % 8) & 1 == 1);
            }
            Some(found) => {
                let mut rest = found.into_iter().peekable();
                self.for_each(list, |block| {
                    while rest.next_if(|&other| other < block).is_some() {}
                    kept.extend(rest.next_if_eq(&block));
                })?;
            }
        }
        Ok(kept)
    }

    fn is_bitmap(&self, list: &[u8]) -> bool {
        list.len() == self.blocks.div_ceil(8) as usize
    }

    fn for_each(&self, list: &[u8], mut visit: impl FnMut(u32)) -> Result<()> {
        if !self.is_bitmap(list) {
            return for_each_gap_coded(list, self.blocks, visit);
        }
        for (place, mut bits) in list.iter().copied().enumerate() {
            while bits != 0 {
                let block = place as u32 * 8 + bits.trailing_zeros();
                if block >= self.blocks {
                    return Err(bad_list());
                }
                visit(block);
                bits &= bits - 1;
            }
        }
        Ok(())
    }
}

pub(crate) fn for_each_gap_coded(
    list: &[u8],
    blocks: u32,
    mut visit: impl FnMut(u32),
) -> Result<()> {
    let (mut block, mut shift) = (0u64, 0);
    for &byte in list {
        block += u64::from(byte & 0x7f) << shift;
        if block >= u64::from(blocks) || shift > 28 {
            return Err(bad_list());
        }
        if byte < 0x80 {
            visit(block as u32);
            (block, shift) = (block + 1, 0);
        } else {
            shift += 7;
        }
    }
    if shift == 0 { Ok(()) } else { Err(bad_list()) }
}

/// An entry's trigram, and where its list starts.
fn split(entry: [u8; 8]) -> (u32, usize) {
    let entry = u64::from_le_bytes(entry);
    ((entry >> OFFSET_BITS) as u32, (entry & ((1 << OFFSET_BITS) - 1)) as usize)
}

#[cold]
fn bad_list() -> Error {
    Error::corrupt("a trigram's list is cut short or names a block that does not exist")
}
