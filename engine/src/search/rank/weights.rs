//! Every number that ranking is tuned by.

use super::Shape;
use super::plan::Plan;
use super::signals::Signal;
use crate::lexical::FIELDS;
use crate::text::Kind;

/// `k1` and `b` for each field: unit, name, defines, file, path.
pub(super) const BM25: [(f32, f32); FIELDS] =
    [(1.2, 0.6), (0.8, 0.5), (1.5, 0.0), (1.5, 0.6), (0.8, 0.5)];

/// What a signal is worth for a query of this shape.
pub(super) fn weight(signal: Signal, _shape: Shape) -> f32 {
    use Signal::*;
    match signal {
        Unit | Card | UnitBody | Defines => 1.0,
        File | FileCard | FileBody => 0.6,
        Path | FileName | Mention | Verbatim => 0.25,
        _ => 0.0,
    }
}

/// What a file's score is multiplied by for its kind. It is never above 1.
pub(super) fn prior(plan: &Plan<'_>, kind: Kind) -> f32 {
    match kind {
        _ if plan.wants(kind) => 1.0,
        Kind::Code | Kind::Commit => 1.0,
        Kind::Test | Kind::Document | Kind::Config => 0.6,
        Kind::Generated => 0.4,
    }
}

/// What a logit of the cross-encoder is worth.
pub(super) const RERANK: f32 = 0.005;
