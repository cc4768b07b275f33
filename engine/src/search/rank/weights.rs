//! Every number that ranking is tuned by. `benches/fit.py` fits the two tables.

use super::Shape;
use super::confidence::Measures;
use super::plan::Plan;
use super::signals::Signal;
use crate::lexical::FIELDS;
use crate::text::Kind;

/// `k1` and `b` for each field: unit, name, defines, file, path.
pub(super) const BM25: [(f32, f32); FIELDS] =
    [(1.0, 0.4), (0.8, 0.5), (1.5, 0.0), (2.0, 0.5), (0.8, 0.5)];

/// What a signal is worth for a query of this shape.
pub(super) fn weight(signal: Signal, shape: Shape) -> f32 {
    use Signal::*;
    #[rustfmt::skip]
    let row = match signal {
        //                  Symbol Question Line  Report
        Unit | Units | File | Card | Cards | FileCard | FileName | Path | Coverage => [1.0; 4],
        UnitBody | FileBody | PathBody | Mention => [0.0, 0.0, 0.0, 1.5],
        _ => [0.3; 4],
    };
    row[shape as usize]
}

/// What a file's score is multiplied by for its kind. It is never above 1.
pub(super) fn prior(plan: &Plan<'_>, kind: Kind) -> f32 {
    match kind {
        _ if plan.wants(kind) => 1.0,
        Kind::Code | Kind::Commit => 1.0,
        // A question in prose is often one that a document answers.
        Kind::Document | Kind::Config if plan.shape == Shape::Question => 0.75,
        Kind::Test | Kind::Document | Kind::Config => 0.65,
        Kind::Generated => 0.4,
    }
}

/// The log-odds that a query has an answer, for each measure, by the channels that took part.
#[rustfmt::skip]
pub(super) fn confidence(has_terms: bool, has_cards: bool) -> Measures {
    match (has_terms, has_cards) {
        //                card  file card  coverage  score  path  defined  size  constant
        (true, true) =>  [8.3, 5.8, 5.6, 6.2, 0.8, 1.9, -0.7, -7.1],
        (true, false) => [8.3, 5.8, 5.6, 6.2, 0.8, 1.9, -0.7, -7.1],
        (false, _) =>    [8.3, 5.8, 5.6, 6.2, 0.8, 1.9, -0.7, -7.1],
    }
}

/// What a logit of the cross-encoder adds to a score.
pub(super) const RERANK: f32 = 0.005;
