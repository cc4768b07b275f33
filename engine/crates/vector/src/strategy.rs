//! Choosing how to search.

use winze_kernels::scan::BLOCK;

use super::selection::Selection;

/// The fewest vectors that get a graph. Below this a scan is as quick, and misses less.
pub(crate) const GRAPH_FROM: usize = 65_536;

/// Standard errors of doubt that the sketch gives a row.
const MARGIN: f32 = 1.75;
/// The same for coarse codes.
pub(crate) const COARSE_MARGIN: f32 = 2.25;
/// The narrowest beam that is chosen.
const MIN_BEAM: usize = 64;
/// The fewest indexes that are [scouted](super::joint).
pub(crate) const SCOUT_FROM: usize = 4;
/// The beam of a scout, and how many vectors it reports.
pub(crate) const SCOUT_BEAM: usize = 32;
pub(crate) const SCOUT_FINDS: usize = 10;
/// The beam of the walk after it, and what each of its finds that is among the best adds to that.
const SECOND_BEAM: usize = 76;
const BEAM_PER_FIND: usize = 10;
/// The nodes that a walk may score for each place in its beam: several times the usual count.
const BUDGET_PER_BEAM: usize = 64;

// Costs in nanoseconds at 384 dimensions, out of cache. Only their ratios matter.
const EXACT_ROW: f32 = 25.0;
const SKETCH_START: f32 = 3000.0;
const SKETCH_ROW: f32 = 2.0;
const COARSE_ROW: f32 = 8.0;
const SKETCH_RESULT: f32 = 400.0;
const GRAPH_BEAM: f32 = 800.0;

/// A way to find the nearest allowed vectors. All give full results and exact cosines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strategy {
    /// Computes every allowed cosine.
    Exact,
    /// Estimates every allowed cosine from one bit a dimension, and computes those that come
    /// within `margin` standard errors of winning.
    Sketch { margin: f32 },
    /// The same from two bits a dimension, which are read row by row where the sketch is read in
    /// blocks. It is for rows that lie far apart, and turns into the sketch if there are no such codes.
    Coarse,
    /// Walks the graph, keeping the nearest `beam` allowed nodes. It turns into a scan if there is
    /// no graph, or if the walk meets too few allowed nodes within its budget.
    Graph { beam: usize },
}

impl Strategy {
    /// The sketch at its default effort.
    pub const SKETCH: Self = Self::Sketch { margin: MARGIN };

    /// The graph at its default effort for the best `k` of `rows` vectors.
    pub fn graph(k: usize, rows: usize) -> Self {
        Self::Graph { beam: beam(k, rows) }
    }

    /// What follows a scout of this strategy with so many `finds` among the best `k` of all, and how
    /// many vectors it is to give.
    pub(crate) fn after_scout(self, finds: usize, k: usize) -> Option<(Self, usize)> {
        let has_more = finds == SCOUT_FINDS;
        match self {
            Self::Graph { beam } if finds > 0 => {
                let beam = beam.min(SECOND_BEAM + BEAM_PER_FIND * finds);
                Some((Self::Graph { beam }, if has_more { k } else { k.min(2 * finds + 8) }))
            }
            _ => (has_more && k > SCOUT_FINDS).then_some((self, k)),
        }
    }

    /// Whether a walk beats a scan when `allowed` of `rows` are allowed. Under half, a walk spends
    /// its time on hidden nodes, all the more as folders are clusters.
    pub(crate) fn walks(k: usize, allowed: usize, rows: usize) -> bool {
        let walk = || beam(k, rows) as f32 * GRAPH_BEAM * (rows as f32 / allowed as f32).powi(2);
        2 * allowed > rows && walk() < sketch_cost(k, allowed)
    }

    /// The cheapest of the scans.
    pub(crate) fn scan(k: usize, selection: &Selection, has_coarse: bool) -> Self {
        let (rows, sketch) =
            (selection.count as f32, sketch_cost(k, selection.blocks.len() * BLOCK));
        let coarse = if has_coarse { sketch_cost(k, 0) + rows * COARSE_ROW } else { f32::INFINITY };
        match sketch.min(coarse) {
            least if least >= rows * EXACT_ROW => Self::Exact,
            least if least == sketch => Self::SKETCH,
            _ => Self::Coarse,
        }
    }
}

/// Equal recall takes a wider beam in a larger graph: about 200 at 100,000 rows.
fn beam(k: usize, rows: usize) -> usize {
    ((2.0 * (rows as f32).powf(0.4)) as usize).max(MIN_BEAM).max(k.saturating_mul(2))
}

fn sketch_cost(k: usize, rows: usize) -> f32 {
    SKETCH_START + rows as f32 * SKETCH_ROW + k as f32 * SKETCH_RESULT
}

pub(crate) fn budget(beam: usize) -> usize {
    beam.max(MIN_BEAM) * BUDGET_PER_BEAM
}
