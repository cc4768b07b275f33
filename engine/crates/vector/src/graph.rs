//! Walking the HNSW graph, as both queries and the builder do.
//!
//! The ground layer links rows. Of equal vectors only the first is linked, and the others hang on
//! it in a chain of *twins*: as nodes they would fill each other's links and trap a walk.
//!
//! The upper layers link places in the *sample*, a random sixteenth of the ground's nodes. Each
//! holds the first sixteenth of the one below, so a node has one number in all of them, and needs
//! no stored level.

use std::cell::Cell;

use winze_base::Result;
use winze_base::cpu::prefetch;
use winze_storage::Region;

use super::beam::Beam;
use super::best::Scored;
use super::coarse::{Coarse, Estimator};
use super::quantize::Vector;
use super::rows::{Rows, no_such_row};

/// The most neighbours of a node: two cache lines.
pub(crate) const DEGREE: usize = 32;
/// How many times smaller each layer is than the one below.
pub(crate) const THINNING: usize = 16;
/// No node.
pub(crate) const NONE: u32 = u32::MAX;
/// The beam in the upper layers. Queries lie off the data, where a purely greedy descent strays.
const DESCENT_BEAM: usize = 2;
/// How many nodes a walk goes on from at once, so that their cache misses overlap.
const STRIDE: usize = 2;

/// A node's neighbours, padded with [`NONE`].
pub(crate) type Links = [u32; DEGREE];

pub(crate) fn neighbours(links: &Links) -> &[u32] {
    &links[..links.iter().position(|&node| node == NONE).unwrap_or(DEGREE)]
}

/// The node count of each upper layer, lowest first.
pub(crate) fn upper_sizes(sampled: usize) -> impl Iterator<Item = usize> {
    let above = |&size: &usize| (size > THINNING).then(|| size.div_ceil(THINNING));
    std::iter::successors((sampled > 0).then_some(sampled), above)
}

/// A row and the later rows with an equal vector. It ends on damaged data too, as it only ascends.
pub(crate) fn with_twins(twins: &[u32], row: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(row), |&row| {
        twins.get(row as usize).copied().filter(|&next| next > row && (next as usize) < twins.len())
    })
}

/// What turns a layer's nodes into vectors.
#[derive(Clone, Copy)]
pub(crate) struct Nodes<'a> {
    pub rows: Rows<'a>,
    pub coarse: Option<Coarse<'a>>,
    /// `None` on the ground, where nodes are rows.
    pub sample: Option<&'a [u32]>,
}

impl<'a> Nodes<'a> {
    #[inline]
    pub fn row(&self, node: u32) -> u32 {
        self.sample.map_or(node, |sample| sample.get(node as usize).copied().unwrap_or(NONE))
    }

    #[inline]
    pub fn vector(&self, node: u32) -> Result<Vector<'a>> {
        self.rows.get(self.row(node))
    }

    /// The quickest there is.
    pub fn guide(&self, query: Vector<'a>) -> Guide<'a> {
        self.coarse.map_or(Guide::Exact(query), |coarse| Guide::Coarse(coarse.estimator(query)))
    }

    #[inline]
    pub fn score(&self, query: Vector<'_>, nodes: &[u32], visit: impl FnMut(Scored)) -> Result<()> {
        self.rows.score(query, nodes, |node| self.row(node), visit)
    }
}

/// A query, and what a walk compares it with.
pub(crate) enum Guide<'a> {
    Exact(Vector<'a>),
    Coarse(Estimator<'a>),
}

#[derive(Clone, Copy)]
pub(crate) struct Layer<'a> {
    pub nodes: Nodes<'a>,
    pub links: Region<'a>,
}

impl<'a> Layer<'a> {
    pub fn len(&self) -> usize {
        self.links.len() / size_of::<Links>()
    }

    #[inline(always)]
    pub fn links(&self, node: u32) -> Result<&'a Links> {
        self.links.item(node as usize)
    }

    /// The nearest `beam` nodes that a walk from `entries` finds, best first.
    pub fn nearest(&self, guide: &Guide<'_>, entries: &[u32], beam: usize) -> Result<Vec<Scored>> {
        Ok(self.walk(guide, entries, beam, usize::MAX, |_| true)?.unwrap_or_default())
    }

    /// As [`Self::nearest`], but nodes that are not `wanted` only serve as stepping stones. Gives
    /// `None` once it has scored more than `budget` nodes, or is lost among those.
    pub fn walk(
        &self,
        guide: &Guide<'_>,
        entries: &[u32],
        beam: usize,
        budget: usize,
        wanted: impl Fn(u32) -> bool,
    ) -> Result<Option<Vec<Scored>>> {
        // Three steps overlap, so that memory is always busy: the links of the latest nodes are being
        // fetched, so are any coarse codes that earlier links led to, and those before them are scored.
        let (mut visits, stride) = (Visits::new(self.len()), STRIDE.min(beam.div_ceil(16)));
        let (mut beam, mut found) = (Beam::new(beam), Vec::with_capacity(STRIDE * DEGREE));
        let (mut taken, mut steps, mut scored) = ([entries; STRIDE], 1, 0);
        while visits.count() <= budget && !beam.is_swamped() {
            let fetched = visits.count();
            visits.meet(&taken[..steps])?;
            let (due, coming) = visits.met[scored..].split_at(fetched - scored);
            match guide {
                Guide::Exact(query) => self.nodes.score(*query, due, |it| found.push(it))?,
                Guide::Coarse(estimator) => {
                    let row_of = |node| self.nodes.row(node);
                    estimator.score([due, coming], row_of, beam.floor(), &mut found)?
                }
            }
            found.drain(..).for_each(|scored| beam.offer(scored, &wanted));
            (steps, scored) = (0, fetched);
            while steps < stride
                && let Some(nearest) = beam.take_next()
            {
                taken[steps] = self.links(nearest)?;
                prefetch(taken[steps]);
                steps += 1;
            }
            for node in beam.upcoming().take(2 * stride) {
                self.links.prefetch_all(node as usize * size_of::<Links>(), size_of::<Links>());
            }
            if steps == 0 && coming.is_empty() {
                return Ok(Some(beam.into_wanted()));
            }
        }
        Ok(None)
    }
}

/// Walks down `layers`, given highest first, to the places in the sample that are nearest.
pub(crate) fn descend(layers: &[Layer<'_>], guide: &Guide<'_>) -> Result<Vec<u32>> {
    layers.iter().try_fold(vec![0], |entries, layer| {
        Ok(layer.nearest(guide, &entries, DESCENT_BEAM)?.iter().map(|near| near.row()).collect())
    })
}

thread_local! {
    /// The buffers of this thread's last [`Visits`], with all marks clear.
    static SPARE: Cell<(Vec<u64>, Vec<u32>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// The nodes that a walk has met: a bit each, which keeps them in the first-level cache, and a list
/// by which to clear the bits again.
struct Visits {
    marks: Vec<u64>,
    met: Vec<u32>,
}

impl Visits {
    fn new(nodes: usize) -> Self {
        let (mut marks, met) = SPARE.take();
        marks.resize(marks.len().max(nodes.div_ceil(64)), 0);
        Self { marks, met }
    }

    fn count(&self) -> usize {
        self.met.len()
    }

    /// Marks the nodes of `lists`, up to any padding, and lists those that had no mark.
    #[inline]
    fn meet(&mut self, lists: &[&[u32]]) -> Result<()> {
        let start = self.met.len();
        self.met.resize(start + lists.iter().map(|nodes| nodes.len()).sum::<usize>(), 0);
        let (marks, met, mut end) = (&mut self.marks[..], &mut self.met[..], start);
        for nodes in lists {
            for &node in nodes.iter().take_while(|&&node| node != NONE) {
                let word = marks.get_mut(node as usize / 64).ok_or_else(|| no_such_row(node))?;
                // No branch: whether a node is new cannot be predicted.
                met[end] = node;
                end += (!*word >> (node % 64) & 1) as usize;
                *word |= 1 << (node % 64);
            }
        }
        self.met.truncate(end);
        Ok(())
    }
}

impl Drop for Visits {
    fn drop(&mut self) {
        for node in self.met.drain(..) {
            if let Some(word) = self.marks.get_mut(node as usize / 64) {
                *word = 0;
            }
        }
        SPARE.set((std::mem::take(&mut self.marks), std::mem::take(&mut self.met)));
    }
}
