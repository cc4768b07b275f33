//! What the containers' headers say of each block of one segment, and the scoring of a block.

use winze_base::cpu::{matching, ones, prefetch, widest};
use winze_base::{Error, Result};
use winze_storage::Mask;

use super::Clause;
use super::container::{self, BLOCK, Bits, Container, Containers};
use super::postings::{Decoded, Postings};

/// The end of a chain of [`Link`]s.
const NONE: u32 = u32::MAX;

/// How many headers are read at once.
const BATCH: usize = 64;

/// One container in the chain of its block, which runs from the weightiest clause down.
#[derive(Clone, Copy)]
struct Link {
    header: u32,
    /// Where it lies in its list's body.
    start: u32,
    list: u32,
    bound: u32,
    next: u32,
}

struct List<'a> {
    clause: &'a Clause<'a>,
    containers: Containers<'a>,
}

pub(crate) struct Survey<'a> {
    lists: Vec<List<'a>>,
    allowed: &'a Mask,
    /// By block: no allowed document scores more. Padded to whole vector scans.
    bounds: Vec<u32>,
    /// By block: the start of its chain.
    heads: Vec<u32>,
    links: Vec<Link>,
}

impl<'a> Survey<'a> {
    /// Short lists are written out to `buffer` as containers, so that there is one form to score.
    #[inline(always)]
    pub fn new(
        clauses: &'a [Clause<'_>],
        allowed: &'a Mask,
        buffer: &'a mut Vec<u8>,
        scratch: &mut Decoded,
    ) -> Result<Self> {
        let lists = lists_of(clauses, buffer, scratch)?;
        let blocks = allowed.words().len().div_ceil(BLOCK / 64);
        let is_allowed = |&block: &usize| allowed.chunk(block) != Bits::default();
        let first = (0..blocks).find(is_allowed).unwrap_or(0);
        let end = (first..blocks).rfind(is_allowed).map_or(0, |last| last + 1);
        // The place after the last block takes whatever lies beyond it.
        let (mut bounds, mut heads) =
            (vec![0; (end + 1).next_multiple_of(64)], vec![NONE; end + 1]);
        let mut links =
            Vec::with_capacity(lists.iter().map(|it| it.containers.headers.len()).sum());
        for (number, list) in (0..).zip(&lists) {
            widest(
                #[inline(always)]
                || list.link(number, first, &mut bounds[..=end], &mut heads, &mut links),
            )?;
        }
        bounds[end] = 0;
        if !allowed.is_full() {
            (0..end).filter(|block| !is_allowed(block)).for_each(|block| bounds[block] = 0);
        }
        Ok(Self { lists, allowed, bounds, heads, links })
    }

    /// Calls `visit` with each block whose bound is within `low..=high`.
    #[inline(always)]
    pub fn select(&self, low: u32, high: u32, mut visit: impl FnMut(usize)) {
        for (scan, bounds) in self.bounds.as_chunks().0.iter().enumerate() {
            for bit in ones(matching(bounds, |bound| (low <= bound) & (bound <= high))) {
                visit(64 * scan + bit as usize);
            }
        }
    }

    /// Starts loading what scoring `block` will read.
    #[inline(always)]
    pub fn prefetch(&self, block: usize) {
        for link in self.chain(block) {
            prefetch(&self.container(link).bytes[..1]);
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
            if link.bound > slack && !keep(&mut hopeful, self.container(link).bits()) {
                return Ok(());
            }
        }
        // The clauses are mostly of one field, and so share their norms.
        if let Some(link) = self.chain(block).next() {
            let norms = self.lists[link.list as usize].clause.norms;
            prefetch(norms.get(block * BLOCK..(block + 1) * BLOCK).unwrap_or_default());
        }
        let mut sums = [0u32; BLOCK];
        for link in self.chain(block) {
            let clause = self.lists[link.list as usize].clause;
            self.container(link).visit(&hopeful, |id, frequency| {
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
    fn container(&self, link: &Link) -> Container<'a> {
        let body = self.lists[link.list as usize].containers.body;
        Container { header: bytemuck::cast(link.header), bytes: &body[link.start as usize..] }
    }

    #[inline(always)]
    fn chain(&self, block: usize) -> impl Iterator<Item = &Link> {
        let link = |at: u32| self.links.get(at as usize);
        std::iter::successors(link(self.heads[block]), move |before| link(before.next))
    }
}

impl List<'_> {
    /// Adds each container to the bound and the chain of its block, but perhaps none before `first`.
    #[inline(always)]
    fn link(
        &self,
        list: u32,
        first: usize,
        sums: &mut [u32],
        heads: &mut [u32],
        links: &mut Vec<Link>,
    ) -> Result<()> {
        let (bound_of, Containers { headers, body, .. }) = (self.clause.bound(), &self.containers);
        let (Some(beyond), heads) = (sums.len().checked_sub(1), &mut heads[..sums.len()]) else {
            return Ok(());
        };
        let (mut bounds, mut sizes, mut block, mut start) = ([0; BATCH], [0; BATCH], 0, 0);
        for headers in headers.chunks(BATCH) {
            let (mut steps, mut bytes) = (0, 0);
            for ((header, bound), size) in headers.iter().zip(&mut bounds).zip(&mut sizes) {
                let header = header.by_shifts();
                (*bound, *size) = (bound_of(header.peak), header.size());
                (steps, bytes) = (steps + u32::from(header.step), bytes + *size);
            }
            let (mut at, mut own, mut number) = (block, start as u32, links.len() as u32);
            (block, start) = (block + steps as usize, start + bytes as usize);
            if start > body.len() {
                return Err(Error::corrupt("a postings list is cut short"));
            } else if at >= beyond {
                break;
            } else if block < first {
                continue;
            }
            let (sums, heads) = (&mut *sums, &mut *heads);
            links.extend(headers.iter().zip(&bounds).zip(&sizes).map(
                move |((&header, &bound), &size)| {
                    at += usize::from(header.step);
                    let place = if size == 0 { beyond } else { at.min(beyond) };
                    sums[place] = sums[place].saturating_add(bound);
                    let next = std::mem::replace(&mut heads[place], number);
                    let link =
                        Link { header: bytemuck::cast(header), start: own, list, bound, next };
                    (own, number) = (own + size, number + 1);
                    link
                },
            ));
        }
        Ok(())
    }
}

/// The lists that are not empty, from the lightest clause up.
fn lists_of<'a>(
    clauses: &'a [Clause<'_>],
    buffer: &'a mut Vec<u8>,
    scratch: &mut Decoded,
) -> Result<Vec<List<'a>>> {
    let mut starts = Vec::with_capacity(clauses.len());
    for clause in clauses.iter().filter(|clause| !clause.postings.is_empty()) {
        starts.push((clause, buffer.len()));
        match clause.postings {
            Postings::Short(bytes) => {
                clause.postings.decode(clause.norms, scratch)?;
                buffer.reserve(8 * bytes.len() + 256);
                container::write(buffer, &scratch.docs, &scratch.frequencies, clause.norms);
            }
            Postings::Long(bytes) => prefetch(&bytes[..bytes.len().min(512)]),
        }
    }
    starts.sort_unstable_by(|a, b| a.0.ceiling.total_cmp(&b.0.ceiling));
    let buffer = &buffer[..];
    let lists = starts.into_iter().map(|(clause, start)| match clause.postings {
        Postings::Short(_) => List { clause, containers: Containers::of(&buffer[start..]) },
        Postings::Long(bytes) => List { clause, containers: Containers::of(bytes) },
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
