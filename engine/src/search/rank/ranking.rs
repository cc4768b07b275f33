//! Runs the channels, and puts the files that they name in order, and then their units.

use winze_base::{Budget, Result};
use winze_document::Kind;
use winze_model::Models;

use super::candidates::Candidate;
use super::clues::doubt;
use super::evidence::{self, Evidence};
use super::learned::{self, Way};
use super::meaning::Meaning;
use super::measure::{Measured, Measures, Signals, measure, related};
use super::parse::{ParsedQuery, Shape};
use super::pool::Channels;
use super::qualified::Fit;
use super::signal::Signal;
use super::terms::Terms;
use super::verbatim::Verbatim;
use super::weights;
use crate::Note;
use crate::search::Query;
use crate::search::corpus::Corpus;

/// A file's or a unit's place in a ranking.
#[derive(Clone, Copy, Default)]
pub(super) struct Scored {
    /// Its file's index in the pool.
    pub at: usize,
    /// Without one, the file's best is shown.
    pub unit: Option<usize>,
    /// The unit that defines a qualified name, which puts it before all others.
    pub definition: Option<(Fit, usize)>,
    /// It holds that, or a literal query verbatim, which puts it before all that do not.
    pub leads: bool,
    pub score: f32,
    /// What a unit's score is made of: its log-odds, and its file's score.
    pub odds: f32,
    pub of_file: f32,
    pub rerank: Option<f32>,
}

pub(super) struct Ranking<'a, 'c> {
    pub corpus: &'a Corpus<'c>,
    pub parsed: &'a ParsedQuery<'a>,
    pub terms: Option<Terms<'a>>,
    pub meaning: Option<Meaning>,
    pub verbatim: Option<Verbatim>,
    pub pool: Vec<Evidence<'c>>,
    /// By signal, the value that counts as 1.
    pub best: [f32; Signal::ALL.len()],
    pub signals: Vec<Signals>,
    /// By file, the highest measures of its units.
    pub highest: Vec<Measures>,
    pub order: Vec<Scored>,
    /// While `order` is of units, the files that have none among those.
    pub other_files: Option<Vec<Scored>>,
    /// How evenly the learned ranker spread its odds, if it took part.
    pub doubt: Option<f32>,
    /// The reranker's best cosine, from 0 for unrelated texts to 1.
    pub reranked_likeness: Option<f32>,
    pub notes: Vec<Note>,
}

impl<'a, 'c: 'a> Ranking<'a, 'c> {
    pub fn new(
        corpus: &'a Corpus<'c>,
        parsed: &'a ParsedQuery<'a>,
        query: &Query,
        models: &Models,
        budget: &Budget,
    ) -> Result<Self> {
        let Channels { terms, verbatim, meaning, mut pool, notes } =
            Channels::run(corpus, parsed, query, models, budget)?;
        if parsed.shape == Shape::Symbol {
            evidence::mind_case(&mut pool, parsed.text)?;
        }
        let Measured { signals, highest, best } = measure(&pool, meaning.as_ref());

        let literal = verbatim.as_ref().filter(|verbatim| verbatim.is_literal);
        let scored = pool.iter().zip(&signals).enumerate().map(|(at, (evidence, signals))| {
            let prior = weights::prior(parsed, evidence.file.record.kind());
            let cosine = || evidence.best_cosine();
            let score = match (query.vector.is_some() && meaning.is_some(), terms.is_some()) {
                // Whoever brings a vector and nothing else expects the nearest first.
                (true, false) => cosine().map_or(0.0, |cosine| cosine.midpoint(1.0)),
                // The weights were fitted for cards. Of the caller's vectors nothing is known, so they
                // count as much as the words do.
                (true, true) => {
                    let words = mean(signals, parsed.shape, |signal| !signal.is_semantic());
                    prior * words.midpoint(cosine().unwrap_or(0.0).max(0.0))
                }
                (false, has_terms) => {
                    prior * mean(signals, parsed.shape, |signal| has_terms || signal.is_semantic())
                }
            };
            let definition = match &parsed.qualified {
                Some(qualified) => qualified.defined_in(evidence)?,
                None => None,
            };
            let leads = definition.is_some()
                || literal.is_some_and(|literal| !literal.in_file(evidence.file.key).is_empty());
            Ok(Scored { at, definition, leads, score, ..Scored::default() })
        });
        let order = scored.collect::<Result<_>>()?;
        let mut ranking = Self {
            corpus,
            parsed,
            terms,
            meaning,
            verbatim,
            pool,
            best,
            signals,
            highest,
            order,
            notes,
            other_files: None,
            doubt: None,
            reranked_likeness: None,
        };
        ranking.sort(usize::MAX);
        Ok(ranking)
    }

    /// Where the learned ranker applies, it replaces the order of files by one of their best units.
    /// It was fitted for words that describe code. A name, a literal and a caller's vector leave
    /// little to learn, and documents are found by their file's signals.
    pub fn rank_units(&mut self, query: &Query) -> Result<Vec<Candidate>> {
        let is_code =
            |it: &Scored| matches!(self.pool[it.at].file.record.kind(), Kind::Code | Kind::Test);
        let applies = self.parsed.shape != Shape::Symbol
            && self.terms.is_some()
            && query.vector.is_none()
            && self.order.first().is_some_and(|best| !best.leads)
            && self.order.iter().any(is_code);
        let candidates = if applies { self.candidates()? } else { Vec::new() };
        if !candidates.is_empty() {
            let way = self.way();
            let of_file = |at| self.order.iter().find(|it| it.at == at).map_or(0.0, |it| it.score);
            let units = candidates.iter().map(|&Candidate { at, unit, ref row, is_of_bundle }| {
                let prior = self.prior(at) * if is_of_bundle { weights::BUNDLE } else { 1.0 };
                let odds = learned::odds(row, way, self.parsed.shape) + weights::KIND * prior.ln();
                Scored { at, unit: Some(unit), odds, of_file: of_file(at), ..Scored::default() }
            });
            let units = units.collect();
            let mut files = std::mem::replace(&mut self.order, units);
            files.retain(|file| candidates.iter().all(|unit| unit.at != file.at));
            self.other_files = Some(files);
            self.score_units();
            self.doubt = doubt(&self.order);
        }
        Ok(candidates)
    }

    pub fn way(&self) -> Way {
        match (self.terms.is_some(), self.pool.iter().any(|file| file.has_unit_vectors)) {
            (true, true) => Way::Hybrid,
            (true, false) => Way::Keyword,
            (false, _) => Way::Semantic,
        }
    }

    /// What a file's score is multiplied by for its kind.
    pub fn prior(&self, at: usize) -> f32 {
        weights::prior(self.parsed, self.pool[at].file.record.kind())
    }

    /// A cosine, from 0 for unrelated texts to 1.
    pub fn related(&self, cosine: Option<f32>) -> Option<f32> {
        related(self.meaning.as_ref(), cosine)
    }

    /// Puts the first `count` in order.
    pub fn sort(&mut self, count: usize) {
        let pool = &self.pool;
        let tie = |scored: &Scored| (pool[scored.at].file.tie(), scored.unit);
        let tier = |scored: &Scored| (scored.definition.map(|(fit, _)| fit), scored.leads);
        let count = count.min(self.order.len());
        self.order[..count].sort_unstable_by(|a, b| {
            tier(b)
                .cmp(&tier(a))
                .then(b.score.total_cmp(&a.score))
                .then_with(|| tie(a).cmp(&tie(b)))
        });
    }
}

/// A weighted mean rather than a sum, so that a file whose vectors are still to come can compete.
pub(super) fn mean(signals: &Signals, shape: Shape, counts: impl Fn(Signal) -> bool) -> f32 {
    let (mut sum, mut total) = (0.0, 0.0);
    for &signal in Signal::ALL.iter().filter(|&&signal| counts(signal)) {
        if let Some(value) = signals[signal as usize] {
            let weight = weights::weight(signal, shape);
            (sum, total) = (sum + weight * value, total + weight);
        }
    }
    sum / f32::max(total, f32::MIN_POSITIVE)
}
