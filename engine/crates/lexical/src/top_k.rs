//! The best documents for a sum of clauses, over all segments at once.
//!
//! Blocks are scored from the highest bound down, until the bounds fall short of the collector's
//! threshold. The best documents thus come first wherever they lie, and few containers are opened.
//! A segment's blocks get their bounds only when the search comes down to what the segment can reach.

use winze_base::{Result, cpu};
use winze_storage::Mask;

use super::Clause;
use super::block::Block;
use super::postings::Decoded;
use super::survey::Survey;

/// Blocks are not sorted but taken in this many bands of bounds, each found by a vector scan.
const BANDS: u32 = 16;
/// How many blocks are being fetched from memory while an earlier one is scored.
const AHEAD: usize = 4;

/// What is asked of one segment.
pub struct SegmentQuery<'a> {
    pub clauses: Vec<Clause<'a>>,
    pub allowed: &'a Mask,
}

impl SegmentQuery<'_> {
    /// No document scores more. It takes no look at the postings.
    fn reach(&self) -> u32 {
        let matched =
            |clause: &&Clause<'_>| self.allowed.count() > 0 && !clause.postings.is_empty();
        self.clauses.iter().filter(matched).map(Clause::reach).fold(0, u32::saturating_add)
    }
}

/// Takes the documents that might be among the best.
pub trait Collector {
    /// Documents that score less than this are of no interest. It never falls.
    fn threshold(&self) -> u32;
    /// `scope` is the place of the document's segment among those that are searched.
    fn offer(&mut self, scope: usize, doc: u32, score: u32) -> Result<()>;
}

/// Offers every allowed document whose score reaches the threshold, in no particular order.
pub fn collect(scopes: &[SegmentQuery<'_>], collector: &mut impl Collector) -> Result<()> {
    cpu::widest(
        #[inline(always)]
        || collect_by_bands(scopes, collector),
    )
}

#[inline(always)]
fn collect_by_bands(scopes: &[SegmentQuery<'_>], collector: &mut impl Collector) -> Result<()> {
    let mut buffers = vec![Vec::new(); scopes.len()];
    let mut waiting: Vec<_> =
        scopes.iter().map(SegmentQuery::reach).zip(0..).zip(&mut buffers).collect();
    waiting.sort_unstable_by_key(|&(key, _)| key);
    let mut high = waiting.last().map_or(0, |&((reach, _), _)| reach);
    let (width, mut surveys, mut band) = (high / BANDS, Vec::new(), Vec::new());
    let (mut scratch, mut ahead) = (Decoded::default(), <[Block<'_>; AHEAD]>::default());
    while high >= collector.threshold().max(1) {
        let low = high.saturating_sub(width).max(collector.threshold()).max(1);
        while let Some(((_, number), buffer)) = waiting.pop_if(|((reach, _), _)| *reach >= low) {
            let SegmentQuery { clauses, allowed }: &SegmentQuery<'_> = &scopes[number];
            surveys.push((number, Survey::new(clauses, allowed, buffer, &mut scratch)?));
        }
        band.clear();
        for (at, (_, survey)) in surveys.iter().enumerate() {
            survey.select(low, high, |block| band.push((at, block)));
        }
        for step in 0..band.len() + AHEAD {
            let block = &mut ahead[step % AHEAD];
            if let Some(due) = step.checked_sub(AHEAD) {
                let (number, least) = (surveys[band[due].0].0, collector.threshold().max(1));
                block.score(least, |doc, score| match score >= collector.threshold() {
                    true => collector.offer(number, doc, score),
                    false => Ok(()),
                })?;
            }
            if let Some(&(at, number)) = band.get(step) {
                surveys[at].1.gather(number, block);
            }
        }
        high = low - 1;
    }
    Ok(())
}
