//! The weights of ranking, besides the [learned](super::learned) ones. `benches/train/` fits those of a
//! file's signals. The others are set by hand.

use winze_document::Kind;
use winze_lexical::FIELDS;

use super::parse::{ParsedQuery, Shape};
use super::signal::Signal;

/// `k1` and `b` for each field: unit, name, defines, file, path.
pub(super) const BM25: [(f32, f32); FIELDS] =
    [(1.0, 0.4), (0.8, 0.5), (1.5, 0.0), (2.0, 0.5), (0.8, 0.5)];

/// What a signal is worth for a query of this shape.
pub(super) fn weight(signal: Signal, shape: Shape) -> f32 {
    use Signal::*;
    #[rustfmt::skip]
    let row = match signal {
        //                  Symbol, question, line, report
        Unit =>             [1.72, 1.88, 2.43, 1.14],
        Units =>            [0.73, 1.10, 1.55, 0.45],
        Name =>             [1.48, 0.95, 0.77, 0.18],
        Defines =>          [1.95, 0.22, 0.89, 0.44],
        Definitions =>      [1.62, 0.28, 0.25, 0.02],
        File =>             [1.08, 1.38, 2.12, 0.81],
        Path =>             [0.67, 1.28, 1.54, 0.95],
        Coverage =>         [0.87, 1.21, 1.21, 1.09],
        FileCoverage =>     [0.83, 1.05, 1.27, 1.27],
        FileName =>         [0.63, 0.39, 0.21, 0.00],
        Folder =>           [0.42, 0.84, 0.42, 0.10],
        Mention =>          [0.00, 0.00, 0.41, 1.45],
        Size =>             [0.23, 0.73, 0.35, 0.51],
        Shallowness =>      [0.27, 0.63, 0.11, 0.35],
        UnitBody =>         [0.00, 0.00, 0.00, 1.83],
        NameBody =>         [0.00, 0.00, 0.00, 0.84],
        DefinitionsBody =>  [0.00, 0.00, 0.00, 0.17],
        FileBody =>         [0.00, 0.00, 0.00, 1.62],
        PathBody =>         [0.00, 0.00, 0.00, 1.16],
        Card =>             [0.84, 1.35, 1.14, 1.25],
        Cards =>            [0.83, 1.34, 0.96, 1.21],
        FileCard =>         [0.97, 1.38, 1.36, 1.13],
    };
    row[shape as usize]
}

/// What a definition is worth if the query spells its name in another case.
pub(super) const OTHER_CASE: f32 = 0.3;

/// What a file's score is multiplied by for its kind. It is never above 1.
pub(super) fn prior(parsed: &ParsedQuery<'_>, kind: Kind) -> f32 {
    match kind {
        _ if parsed.wants(kind) => 1.0,
        Kind::Code | Kind::Commit => 1.0,
        // A question in prose is often one that a document answers.
        Kind::Document | Kind::Config if parsed.shape == Shape::Question => 0.75,
        Kind::Test | Kind::Document | Kind::Config => 0.65,
        Kind::Generated => 0.4,
    }
}

/// What each measure of a unit counts for in choosing the one to show: its text, that for all of a
/// report, its name, what it defines, and its card. `coverage` is its file's.
pub(super) fn of_units(parsed: &ParsedQuery<'_>, coverage: f32) -> [f32; 5] {
    // Words that are in the file by chance must not outvote a match by meaning.
    [1.0, 0.7, 0.3, if parsed.asks_for_a_name() { 8.0 } else { 0.6 }, 2.0 - coverage]
}

/// What the log of a file's prior counts for in a unit's log-odds.
pub(super) const KIND: f32 = 11.0;

/// The prior of a bundle's other units, where its best is another file's.
pub(super) const BUNDLE: f32 = 0.55;

/// How a file's chance comes of its units', and what it is worth.
pub(super) struct OfFiles {
    /// What the log of its units' summed odds counts for.
    pub units: f32,
    /// What its own score counts for.
    pub signals: f32,
    /// What finding the file is worth, beside finding the very unit.
    pub worth: f32,
}

/// A few words often name a topic, which a file answers better than any one function. A question does
/// so the more often, the higher the `coverage` of its words by some unit.
pub(super) fn of_files(shape: Shape, coverage: f32) -> OfFiles {
    match shape {
        Shape::Report => OfFiles { units: 1.0, signals: 0.0, worth: 1.0 },
        Shape::Question => OfFiles { units: 1.0 - 0.8 * coverage, signals: 4.0, worth: 3.5 },
        _ => OfFiles { units: 0.5, signals: 8.0, worth: 4.0 },
    }
}

/// The log-odds that a file's score of 1 stands for.
pub(super) const SHARPNESS: f32 = 12.0;

/// What one standard deviation of the reranker's cosines adds to a unit's log-odds.
pub(super) const RERANK: f32 = 0.3;
/// The same where it is seldom right: for a cross-encoder, and for any query but a question.
pub(super) const DOUBTFUL_RERANK: f32 = 0.2;
