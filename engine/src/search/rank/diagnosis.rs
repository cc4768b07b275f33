//! Lays a ranking open, so that its weights can be fitted to labelled queries.

use winze_base::{Budget, Result};
use winze_model::Models;

use super::confidence::Case;
use super::parse::{ParsedQuery, Shape};
use super::ranking::{Ranking, Scored};
use super::weights::{self, Measures};
use crate::search::corpus::Corpus;
use crate::search::{Query, Strength};

/// What a ranking was made from.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Diagnosis {
    pub shape: Shape,
    pub is_strong: bool,
    /// What that was judged by, unless a rule settled it.
    pub measures: Option<Measures>,
    /// Best first.
    pub files: Vec<DiagnosedFile>,
}

/// One file of the pool.
#[derive(Clone, Debug, serde::Serialize)]
pub struct DiagnosedFile {
    pub path: String,
    /// What its score is multiplied by for its kind.
    pub prior: f32,
    /// It holds a literal query verbatim.
    pub leads: bool,
    /// In the order of [`super::Signal::ALL`].
    pub signals: Vec<Option<f32>>,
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
    let case = Case::of(&ranking, budget)?;
    let is_strong = case.verdict(&ranking).0 == Strength::Strong;
    ranking.rerank(query.rerank_depth, models, budget)?;
    let files = ranking.order.iter().map(|&Scored { at, leads, rerank, .. }| {
        let file = &ranking.pool[at].file;
        let (prior, signals) =
            (weights::prior(&parsed, file.record.kind()), ranking.signals[at].to_vec());
        DiagnosedFile { path: file.path.to_owned(), prior, leads, signals, rerank }
    });
    let measures = if let Case::Open(measures) = case { Some(measures) } else { None };
    Ok(Diagnosis { shape: parsed.shape, is_strong, measures, files: files.collect() })
}
