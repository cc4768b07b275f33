//! What the containers' headers say of each block of one segment, and the scoring of a block.

use winze_base::Result;
use winze_base::cpu::{matching, ones, prefetch};
use winze_storage::Mask;

use super::Clause;
use super::container::{self, BLOCK, Bits, Container, Containers};
use super::postings::Postings;

/// The end of a chain of [`Link`]s.
const NONE: u32 = u32::MAX;
/// In place of a chain, for a block with no allowed document.
const HIDDEN: u32 = u32::MAX - 1;

/// One container in the chain of its block, which runs from the weightiest clause down.
#[derive(Clone, Copy)]
struct Link<'a> {
    container: Container<'a>,
    clause: u32,
    bound: u32,
    next: u32,
}

pub(crate) struct Survey<'a> {
    clauses: Vec<&'a Clause<'a>>,
    allowed: &'a Mask,
    /// By block: no allowed document scores more. Padded to whole vector scans.
    bounds: Vec<u32>,
    /// By block: the start of its chain.
    heads: Vec<u32>,
    links: Vec<Link<'a>>,
}

impl<'a> Survey<'a> {
    /// Short lists are written out to `buffer` as containers, so that there is one form to score.
    #[inline(always)]
    pub fn new(
        clauses: &'a [Clause<'_>],
        allowed: &'a Mask,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Self> {
        let mut clauses: Vec<_> =
            clauses.iter().filter(|clause| !clause.postings.is_empty()).collect();
        clauses.sort_unstable_by(|a, b| a.ceiling.total_cmp(&b.ceiling));
        let lists = containers_of(&clauses, buffer)?;

        let blocks = allowed.words().len().div_ceil(BLOCK / 64);
        let (mut bounds, mut heads) = (vec![0u32; blocks.next_multiple_of(64)], vec![NONE; blocks]);
        if !allowed.is_full() {
            for (block, head) in heads.iter_mut().enumerate() {
                *head = if allowed.chunk(block) == Bits::default() { HIDDEN } else { NONE };
            }
        }
        let most = |list: &Containers<'_>| list.most().min(allowed.count() as usize);
        let mut links = Vec::with_capacity(lists.iter().map(most).sum());
        for ((number, clause), containers) in (0..).zip(&clauses).zip(lists) {
            for (block, container) in containers {
                let (Some(sum), Some(head)) = (bounds.get_mut(block), heads.get_mut(block)) else {
                    break;
                };
                if *head == HIDDEN {
                    continue;
                }
                let bound = clause.bound(container.header.peak);
                *sum = sum.saturating_add(bound);
                let next = std::mem::replace(head, links.len() as u32);
                links.push(Link { container, clause: number, bound, next });
            }
        }
        Ok(Self { clauses, allowed, bounds, heads, links })
    }

    /// Adds the blocks whose bounds are within `low..=high` to `blocks`.
    #[inline(always)]
    pub fn select(&self, low: u32, high: u32, blocks: &mut Vec<usize>) {
        for (scan, bounds) in self.bounds.as_chunks().0.iter().enumerate() {
            for bit in ones(matching(bounds, |bound| (low <= bound) & (bound <= high))) {
                blocks.push(64 * scan + bit as usize);
            }
        }
    }

    /// Starts loading what scoring `block` will read.
    #[inline(always)]
    pub fn prefetch(&self, block: usize) {
        for link in self.chain(block) {
            prefetch(&link.container.bytes[..1]);
        }
    }

    /// Calls `visit` with each allowed document of `block` whose score reaches `least`, which is
    /// not 0. Scores are added up clause by clause, for the documents that can still make it.
    #[inline(always)]
    pub fn score(
        &self,
        block: usize,
        least: u32,
        mut visit: impl FnMut(u32, u32) -> Result<()>,
    ) -> Result<()> {
        let mut rest = self.bounds[block];
        let Some(slack) = rest.checked_sub(least) else { return Ok(()) };
        let (first, mut hopeful) = ((block * BLOCK) as u32, self.allowed.chunk(block));

        // A document cannot do without a clause that is worth more than the block has to spare.
        for link in self.chain(block) {
            if link.bound > slack && !keep(&mut hopeful, link.container.bits()) {
                return Ok(());
            }
        }
        let mut sums = [0u32; BLOCK];
        for link in self.chain(block) {
            let clause = self.clauses[link.clause as usize];
            link.container.visit(&hopeful, |id, frequency| {
                let sum = &mut sums[usize::from(id)];
                *sum = sum.saturating_add(clause.score(first + u32::from(id), frequency));
            });
            rest = rest.saturating_sub(link.bound);
            if rest < least && !keep(&mut hopeful, reaching(&sums, least - rest)) {
                return Ok(());
            }
        }
        for (word, bits) in (0..).zip(hopeful) {
            for id in ones(bits).map(|bit| 64 * word + bit) {
                visit(first + id, sums[id as usize])?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn chain(&self, block: usize) -> impl Iterator<Item = &Link<'a>> {
        let link = |at: u32| self.links.get(at as usize);
        std::iter::successors(link(self.heads[block]), move |before| link(before.next))
    }
}

fn containers_of<'a>(
    clauses: &[&Clause<'a>],
    buffer: &'a mut Vec<u8>,
) -> Result<Vec<Containers<'a>>> {
    let mut starts = Vec::with_capacity(clauses.len());
    for clause in clauses {
        starts.push(buffer.len());
        match clause.postings {
            Postings::Short(_) => {
                let (docs, frequencies) = clause.postings.decode(clause.norms)?;
                container::write(buffer, &docs, &frequencies, clause.norms);
            }
            Postings::Long(bytes) => prefetch(&bytes[..bytes.len().min(512)]),
        }
    }
    let buffer = &buffer[..];
    let lists = clauses.iter().zip(starts).map(|(clause, start)| match clause.postings {
        Postings::Short(_) => Containers::of(&buffer[start..]),
        Postings::Long(bytes) => Containers::of(bytes),
    });
    Ok(lists.collect())
}

/// Takes what is not in `others` out of `bits`, and says whether anything is left.
#[inline(always)]
fn keep(bits: &mut Bits, others: Bits) -> bool {
    bits.iter_mut().zip(others).for_each(|(bits, others)| *bits &= others);
    *bits != Bits::default()
}

#[inline(always)]
fn reaching(sums: &[u32; BLOCK], least: u32) -> Bits {
    let mut bits = Bits::default();
    for (bits, sums) in bits.iter_mut().zip(sums.as_chunks().0) {
        *bits = matching(sums, |sum| sum >= least);
    }
    bits
}
