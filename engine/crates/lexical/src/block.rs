//! Scores the documents of one block.

use winze_base::Result;
use winze_base::cpu::{matching, ones, prefetch};

use super::Clause;
use super::container::{BLOCK, Bits, Container};

/// One clause's documents in a block.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub clause: &'a Clause<'a>,
    pub container: Container<'a>,
    /// No document gains more by it.
    pub bound: u32,
}

/// A block, and what is known of it before any container is opened.
#[derive(Default)]
pub(crate) struct Block<'a> {
    pub number: usize,
    pub allowed: Bits,
    /// The sum of its parts' bounds.
    pub bound: u32,
    /// Those that are likely to rule out most come first.
    pub parts: Vec<Part<'a>>,
}

impl Block<'_> {
    /// Calls `visit` with each allowed document whose score reaches `least`, which is not 0. Scores
    /// are added up clause by clause, for the documents that can still make it.
    #[inline(always)]
    pub fn score(&self, least: u32, mut visit: impl FnMut(u32, u32) -> Result<()>) -> Result<()> {
        let Some(slack) = self.bound.checked_sub(least) else { return Ok(()) };
        let (first, mut hopeful) = (self.number * BLOCK, self.allowed);

        // A document cannot do without a clause that is worth more than the block has to spare.
        for part in &self.parts {
            if part.bound > slack && !keep(&mut hopeful, part.container.bits()) {
                return Ok(());
            }
        }
        // The clauses are mostly of one field, and so share their norms.
        if let Some(part) = self.parts.first() {
            prefetch(part.clause.norms.get(first..first + BLOCK).unwrap_or_default());
        }
        let (mut sums, mut rest) = ([0u32; BLOCK], self.bound);
        for Part { clause, container, bound } in &self.parts {
            container.visit(&hopeful, |id, frequency| {
                let sum = &mut sums[usize::from(id)];
                *sum = sum.saturating_add(clause.score(first as u32 + u32::from(id), frequency));
            });
            rest = rest.saturating_sub(*bound);
            if rest < least && !keep_reaching(&mut hopeful, &sums, least - rest) {
                return Ok(());
            }
        }
        for (word, bits) in (0..).zip(hopeful) {
            for id in ones(bits).map(|bit| 64 * word + bit) {
                visit(first as u32 + id, sums[id as usize])?;
            }
        }
        Ok(())
    }
}

/// Takes what is not in `others` out of `bits`, and says whether anything is left.
#[inline(always)]
fn keep(bits: &mut Bits, others: Bits) -> bool {
    bits.iter_mut().zip(others).for_each(|(bits, others)| *bits &= others);
    bits.iter().fold(0, |any, bits| any | bits) != 0
}

/// The same for those whose sums fall short of `least`.
#[inline(always)]
fn keep_reaching(bits: &mut Bits, sums: &[u32; BLOCK], least: u32) -> bool {
    let mut any = 0;
    for (bits, sums) in bits.iter_mut().zip(sums.as_chunks().0) {
        *bits &= matching(sums, |sum| sum >= least);
        any |= *bits;
    }
    any != 0
}
