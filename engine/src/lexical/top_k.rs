//! The best documents for a sum of clauses, by MaxScore over windows of ids.
//!
//! Clauses whose bounds together cannot reach the collector's threshold are *optional*: they cannot
//! bring a document in, so they are only looked up for documents that the others have found.

use super::Clause;
use crate::Result;
use crate::storage::Mask;

/// Small enough that the sums stay in the first-level cache and the threshold rises early.
const WINDOW: u32 = 4096;

/// Takes the documents that might be among the best.
pub trait Collector {
    /// Documents that score less than this are of no interest. It never falls.
    fn threshold(&self) -> u32;
    fn offer(&mut self, doc: u32, score: u32) -> Result<()>;
}

/// Offers every document of `allowed` whose score reaches the threshold, in ascending order.
pub fn collect(
    clauses: &[Clause<'_>],
    allowed: &Mask,
    collector: &mut impl Collector,
) -> Result<()> {
    let mut clauses: Vec<_> =
        clauses.iter().map(|clause| (clause.bound(), clause, clause.postings.cursor())).collect();
    clauses.sort_unstable_by_key(|&(bound, ..)| bound);
    // `reach[n]` is the most that the first n clauses can add up to.
    let mut reach = vec![0u32];
    clauses
        .iter()
        .for_each(|(bound, ..)| reach.push(reach[reach.len() - 1].saturating_add(*bound)));

    let mut sums = [0u32; WINDOW as usize];
    let mut found: Vec<(u32, u32)> = Vec::new();
    for (mask, start) in
        allowed.words().chunks(WINDOW as usize / 64).zip((0..).step_by(WINDOW as usize))
    {
        let threshold = collector.threshold().max(1);
        let optional = reach.partition_point(|&reach| reach < threshold) - 1;
        if optional == clauses.len() {
            break;
        }
        let Some(first) = mask.iter().position(|&word| word != 0) else { continue };
        let last = mask.iter().rposition(|&word| word != 0).unwrap_or(first);
        let window = start + 64 * first as u32..start + 64 * (last as u32 + 1);

        let mut touched = [0u64; WINDOW as usize / 64];
        for (_, clause, cursor) in &mut clauses[optional..] {
            cursor.visit(window.clone(), |doc, frequency| {
                let slot = (doc % WINDOW) as usize;
                let bit = mask.get(slot / 64).map_or(0, |word| word & 1 << (slot % 64));
                if bit != 0 {
                    sums[slot] = sums[slot].wrapping_add(clause.score(doc, frequency));
                    touched[slot / 64] |= bit;
                }
            });
        }

        let needed = threshold - reach[optional];
        for (index, mut word) in touched.into_iter().enumerate() {
            while word != 0 {
                let slot = index * 64 + word.trailing_zeros() as usize;
                let sum = std::mem::take(&mut sums[slot]);
                if sum >= needed {
                    found.push((start + slot as u32, sum));
                }
                word &= word - 1;
            }
        }
        for (index, (_, clause, cursor)) in clauses[..optional].iter_mut().enumerate().rev() {
            let needed = threshold - reach[index];
            found.retain_mut(|(doc, sum)| {
                cursor.visit(*doc..*doc + 1, |doc, frequency| {
                    *sum = sum.wrapping_add(clause.score(doc, frequency));
                });
                *sum >= needed
            });
        }
        for (doc, score) in found.drain(..) {
            if score >= collector.threshold() {
                collector.offer(doc, score)?;
            }
        }
    }
    Ok(())
}

/// The slow twin of [`collect`]: scores every document, and offers each one that matches.
pub fn collect_exhaustively(
    clauses: &[Clause<'_>],
    allowed: &Mask,
    collector: &mut impl Collector,
) -> Result<()> {
    let mut sums = vec![0u32; allowed.bound() as usize];
    for clause in clauses {
        clause.postings.for_each(|doc, frequency| {
            if allowed.contains(doc) {
                sums[doc as usize] += clause.score(doc, frequency);
            }
        });
    }
    (0..).zip(sums).filter(|&(_, sum)| sum > 0).try_for_each(|(doc, sum)| collector.offer(doc, sum))
}
