//! What the containers' headers say of each block of one segment: its bound, and where its parts lie.

use std::ops::Range;

use bytemuck::cast;
use winze_base::cpu::{matching, ones, prefetch, widest};
use winze_base::{Error, Result};
use winze_storage::Mask;

use super::Clause;
use super::block::{Block, Part};
use super::container::{self, BLOCK, Bits, Container, Containers, Header};
use super::postings::{Decoded, Postings};

/// The end of a chain of [`Link`]s.
const NONE: u32 = u32::MAX;

/// How many headers are read at once.
const BATCH: usize = 64;

struct List<'a> {
    clause: &'a Clause<'a>,
    containers: Containers<'a>,
}

/// One container of a sparse list, in the chain of its block, which runs from the weightiest clause down.
#[derive(Clone, Copy)]
struct Link {
    header: Header,
    /// Where it lies in its list's body.
    start: u32,
    list: u32,
    bound: u32,
    next: u32,
}

/// Where the containers of one batch of a dense list lie in its body.
struct Starts {
    first: u32,
    after_first: [u16; BATCH],
}

pub(crate) struct Survey<'a> {
    allowed: &'a Mask,
    /// By block: no allowed document scores more.
    bounds: Vec<[u32; BATCH]>,
    highest: u32,
    sparse: Vec<List<'a>>,
    /// By block: the start of its chain.
    heads: Vec<u32>,
    links: Vec<Link>,
    /// From the lightest clause up, each with the place of its first batch in `starts`.
    dense: Vec<(List<'a>, usize)>,
    starts: Vec<Starts>,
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
        let batches = end.div_ceil(BATCH);
        let mut survey = Self {
            allowed,
            bounds: vec![[0; BATCH]; batches],
            highest: 0,
            sparse: Vec::with_capacity(lists.len()),
            heads: vec![NONE; end],
            links: Vec::with_capacity(end),
            dense: Vec::with_capacity(lists.len()),
            starts: Vec::with_capacity(lists.len().min(8) * batches),
        };
        for list in lists {
            widest(
                #[inline(always)]
                || match list.containers.is_dense() {
                    true => survey.add_dense(list, first),
                    false => survey.add_sparse(list, first..end),
                },
            )?;
        }
        let bounds = survey.bounds.as_flattened_mut();
        bounds[..first].fill(0);
        bounds[end..].fill(0);
        if !allowed.is_full() {
            (first..end).filter(|block| !is_allowed(block)).for_each(|block| bounds[block] = 0);
        }
        survey.highest = bounds.iter().fold(0, |highest, &bound| bound.max(highest));
        Ok(survey)
    }

    /// A header's place is its block, so no step of this is taken for one header alone.
    #[inline(always)]
    fn add_dense(&mut self, list: List<'a>, first: usize) -> Result<()> {
        let (bound_of, from, mut start) = (list.clause.bound(), self.starts.len(), 0);
        let batches = list.containers.headers.chunks(BATCH).zip(&mut self.bounds);
        for (number, (headers, sums)) in batches.enumerate() {
            let (headers, mut sizes) = (padded(headers), [0u16; BATCH]);
            for (size, header) in sizes.iter_mut().zip(&headers) {
                *size = header.by_shifts().size() as u16;
            }
            if number >= first / BATCH {
                for (sum, header) in sums.iter_mut().zip(&headers) {
                    *sum = sum.saturating_add(bound_of(header.by_shifts().peak));
                }
            }
            let (after_first, size) = running_sums(sizes);
            self.starts.push(Starts { first: start as u32, after_first });
            start += size;
        }
        if start > list.containers.body.len() {
            return Err(cut_short());
        }
        self.dense.push((list, from));
        Ok(())
    }

    /// Adds each container to the bound and the chain of its block, but perhaps none outside `blocks`.
    #[inline(always)]
    fn add_sparse(&mut self, list: List<'a>, blocks: Range<usize>) -> Result<()> {
        let (bound_of, number) = (list.clause.bound(), self.sparse.len() as u32);
        let (sums, mut rest) = (self.bounds.as_flattened_mut(), list.containers.clone());
        rest.skip_before(blocks.start);
        let (mut block, mut start) = (rest.block, list.containers.body.len() - rest.body.len());
        for &header in rest.headers {
            block += usize::from(header.step);
            if block >= blocks.end {
                break;
            }
            let (size, bound) = (header.size(), bound_of(header.peak));
            if size == 0 {
                continue;
            }
            sums[block] = sums[block].saturating_add(bound);
            let next = std::mem::replace(&mut self.heads[block], self.links.len() as u32);
            self.links.push(Link { header, start: start as u32, list: number, bound, next });
            start += size as usize;
        }
        if start > list.containers.body.len() {
            return Err(cut_short());
        }
        self.sparse.push(list);
        Ok(())
    }

    /// Calls `visit` with each block whose bound is within `low..=high`.
    #[inline(always)]
    pub fn select(&self, low: u32, high: u32, mut visit: impl FnMut(usize)) {
        if low > self.highest {
            return;
        }
        for (batch, bounds) in self.bounds.iter().enumerate() {
            for bit in ones(matching(bounds, |bound| bound.wrapping_sub(low) <= high - low)) {
                visit(BATCH * batch + bit as usize);
            }
        }
    }

    /// Fills `block` in for one that was selected, and starts loading what scoring it will read.
    #[inline(always)]
    pub fn gather(&self, number: usize, block: &mut Block<'a>) {
        block.number = number;
        block.allowed =
            match self.allowed.is_full() && (number + 1) * BLOCK <= self.allowed.bound() as usize {
                true => [u64::MAX; _],
                false => self.allowed.chunk(number),
            };
        block.bound = self.bounds.as_flattened()[number];
        block.parts.clear();
        let mut add = |list: &List<'a>, header, start: u32, bound| {
            let container = Container { header, bytes: &list.containers.body[start as usize..] };
            prefetch(&container.bytes[..1]);
            block.parts.push(Part { clause: list.clause, container, bound });
        };
        let mut next = self.heads[number];
        while let Some(link) = self.links.get(next as usize) {
            add(&self.sparse[link.list as usize], link.header, link.start, link.bound);
            next = link.next;
        }
        for (list, from) in self.dense.iter().rev() {
            if let Some(&header) = list.containers.headers.get(number)
                && header.peak.frequency != 0
            {
                let Starts { first, after_first } = &self.starts[from + number / BATCH];
                let start = first + u32::from(after_first[number % BATCH]);
                add(list, header, start, list.clause.bound()(header.peak));
            }
        }
    }
}

/// With headers that have no container, since a loop of a fixed length has no slow end.
#[inline(always)]
fn padded(headers: &[Header]) -> [Header; BATCH] {
    headers.try_into().unwrap_or_else(|_| {
        let mut batch = [Header::default(); BATCH];
        batch[..headers.len()].copy_from_slice(headers);
        batch
    })
}

/// The sum of those before each of `sizes`, and that of all, which must fit 16 bits.
#[inline(always)]
fn running_sums(sizes: [u16; BATCH]) -> ([u16; BATCH], usize) {
    // A product with this gives each of four numbers in a word the sum of those up to it.
    const EACH: u64 = 0x0001_0001_0001_0001;
    let (mut fours, mut total): ([u64; BATCH / 4], u64) = (cast(sizes), 0);
    for four in &mut fours {
        let sums = four.wrapping_mul(EACH);
        *four = (sums << 16) + total * EACH;
        total += sums >> 48;
    }
    (cast(fours), total as usize)
}

fn cut_short() -> Error {
    Error::corrupt("a postings list is cut short")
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
                container::write(buffer, &scratch.docs, &scratch.frequencies, clause.norms, false);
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
