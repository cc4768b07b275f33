//! Lays a ranking open, so that its weights can be fitted to labelled queries.

use winze_base::{Budget, Result};
use winze_model::Models;

use super::confidence::Case;
use super::parse::{ParsedQuery, Shape};
use super::ranking::{Ranking, Scored};
use crate::search::corpus::Corpus;
use crate::search::{Query, Strength};

/// What a ranking was made from.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Diagnosis {
    pub shape: Shape,
    pub is_strong: bool,
    /// What that was judged by, unless a rule settled it.
    pub clues: Option<Vec<f32>>,
    /// By their own signals, best first.
    pub files: Vec<Diagnosed>,
    /// Those that the learned ranker looked at, if it took part.
    pub units: Vec<Diagnosed>,
}

/// A file of the pool, or a unit.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Diagnosed {
    pub path: String,
    /// What a file's score is multiplied by for its kind.
    pub prior: f32,
    /// It holds a literal query verbatim.
    pub leads: bool,
    /// In the order of [`super::signal_names`]. A file has only the first of those.
    pub signals: Vec<f32>,
    pub lines: (u32, u32),
    pub name: String,
    pub rerank: Option<f32>,
}

pub fn diagnose(
    corpus: &Corpus<'_>,
    query: &Query,
    models: &Models,
    budget: &Budget,
) -> Result<Diagnosis> {
    let parsed = ParsedQuery::new(&query.text);
    let mut ranking = Ranking::new(corpus, &parsed, query, models, budget)?;
    let of_file = |ranking: &Ranking<'_, '_>, at: usize| Diagnosed {
        path: ranking.pool[at].file.path.to_owned(),
        prior: ranking.prior(at),
        ..Diagnosed::default()
    };
    let files = ranking.order.iter().map(|&Scored { at, leads, .. }| {
        let signals = ranking.signals[at].map(|signal| signal.unwrap_or(0.0)).to_vec();
        Diagnosed { leads, signals, ..of_file(&ranking, at) }
    });
    let (files, mut units) = (files.collect(), Vec::new());
    let candidates = ranking.rank_units(query)?;
    ranking.rerank(query, models, budget)?;
    for candidate in candidates {
        let file = &ranking.pool[candidate.at].file;
        let unit = &file.segment.units_of(file.record)?[candidate.unit];
        let is_it = |it: &&Scored| (it.at, it.unit) == (candidate.at, Some(candidate.unit));
        units.push(Diagnosed {
            signals: candidate.row.to_vec(),
            lines: (unit.start_line, unit.end_line),
            name: file.segment.names(unit)?.name.to_owned(),
            rerank: ranking.order.iter().find(is_it).and_then(|it| it.rerank),
            ..of_file(&ranking, candidate.at)
        });
    }
    let case = Case::of(&ranking, budget)?;
    let is_strong = case.verdict(&ranking).0 == Strength::Strong;
    let clues = if let Case::Open(clues) = case { Some(clues.to_vec()) } else { None };
    Ok(Diagnosis { shape: parsed.shape, is_strong, clues, files, units })
}
