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
        //                  Symbol, question, line, report
        Unit =>             [1.45, 1.86, 2.41, 1.12],
        Units =>            [0.56, 1.13, 1.59, 0.49],
        Name =>             [1.00, 0.93, 0.74, 0.15],
        Defines =>          [1.35, 0.21, 0.89, 0.43],
        Definitions =>      [1.43, 0.25, 0.23, 0.00],
        File =>             [1.25, 1.41, 2.15, 0.85],
        Path =>             [0.62, 1.30, 1.56, 0.98],
        Coverage =>         [0.68, 1.18, 1.19, 1.06],
        FileCoverage =>     [0.71, 1.05, 1.27, 1.27],
        FileName =>         [1.11, 0.39, 0.20, 0.00],
        Folder =>           [0.71, 0.84, 0.41, 0.10],
        Mention =>          [0.00, 0.00, 0.45, 1.46],
        Size =>             [0.18, 0.75, 0.37, 0.53],
        Shallowness =>      [0.44, 0.64, 0.13, 0.37],
        UnitBody =>         [0.00, 0.00, 0.00, 1.85],
        NameBody =>         [0.00, 0.00, 0.00, 0.86],
        DefinitionsBody =>  [0.00, 0.00, 0.00, 0.18],
        FileBody =>         [0.00, 0.00, 0.00, 1.61],
        PathBody =>         [0.00, 0.00, 0.00, 1.13],
        Card =>             [0.65, 1.33, 1.12, 1.23],
        Cards =>            [0.91, 1.35, 0.97, 1.22],
        FileCard =>         [1.45, 1.40, 1.39, 1.15],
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
        //                Card, file card, coverage, score, path, defined, size, constant
        (true, true) =>  [ 6.05, 4.87, 1.81, 11.89, 0.79, 1.61, -0.32, -11.98],
        (true, false) => [ 0.00, 0.00, 5.41,  0.00, 1.86, 1.34, -0.46,  -1.51],
        (false, _) =>    [11.87, 5.84, 0.00,  0.00, 0.00, 0.00, -0.15,  -5.89],
    }
}

/// What a logit of the cross-encoder adds to a score.
pub(super) const RERANK: f32 = 0.003;
