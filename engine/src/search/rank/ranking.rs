//! Runs the channels, and puts the files that they name in order.

use winze_base::{Budget, Result};
use winze_model::Models;

use super::evidence::{self, Evidence};
use super::meaning::Meaning;
use super::measure::{Signals, measure};
use super::parse::{ParsedQuery, Shape};
use super::pool::Channels;
use super::qualified::Fit;
use super::signal::Signal;
use super::terms::Terms;
use super::verbatim::Verbatim;
use super::weights;
use crate::Note;
use crate::search::corpus::Corpus;
use crate::search::{Mode, Query};

/// A file's place in a ranking.
pub(super) struct Scored {
    /// Its index in the pool.
    pub at: usize,
    /// The unit that defines a qualified name, which puts it before all others.
    pub definition: Option<(Fit, usize)>,
    /// It holds that, or a literal query verbatim, which puts it before all that do not.
    pub leads: bool,
    pub score: f32,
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
    pub order: Vec<Scored>,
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
        let Channels { terms, meaning, mut pool, notes } =
            Channels::run(corpus, parsed, query, models)?;
        let verbatim = match terms.as_ref().filter(|_| query.mode == Mode::Auto) {
            Some(terms) => Verbatim::find(corpus, parsed, terms, &mut pool, budget)?,
            None => None,
        };
        let mut pool = evidence::weigh(corpus, &pool, terms.as_ref(), meaning.as_ref())?;
        if parsed.shape == Shape::Symbol {
            evidence::mind_case(&mut pool, parsed.text)?;
        }
        let (signals, best) = measure(&pool, parsed, meaning.as_ref());

        let literal = verbatim.as_ref().filter(|verbatim| verbatim.is_literal);
        let scored = pool.iter().zip(&signals).enumerate().map(|(at, (evidence, signals))| {
            let prior = weights::prior(parsed, evidence.file.record.kind());
            let cosine = evidence.best_cosine();
            let score = match (query.vector.is_some() && meaning.is_some(), terms.is_some()) {
                // Whoever brings a vector and nothing else expects the nearest first.
                (true, false) => cosine.map_or(0.0, |cosine| cosine.midpoint(1.0)),
                // The weights were fitted for cards. Of the caller's vectors nothing is known, so they
                // count as much as the words do.
                (true, true) => {
                    let words = mean(signals, parsed.shape, |signal| !signal.is_semantic());
                    prior * words.midpoint(cosine.unwrap_or(0.0).max(0.0))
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
            Ok(Scored { at, definition, leads, score, rerank: None })
        });
        let order = scored.collect::<Result<_>>()?;
        let mut ranking =
            Self { corpus, parsed, terms, meaning, verbatim, pool, best, signals, order, notes };
        ranking.sort(usize::MAX);
        Ok(ranking)
    }

    /// Puts the first `count` in order.
    pub fn sort(&mut self, count: usize) {
        let pool = &self.pool;
        let tie = |scored: &Scored| pool[scored.at].file.tie();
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
fn mean(signals: &Signals, shape: Shape, counts: impl Fn(Signal) -> bool) -> f32 {
    let (mut sum, mut total) = (0.0, 0.0);
    for &signal in Signal::ALL.iter().filter(|&&signal| counts(signal)) {
        if let Some(value) = signals[signal as usize] {
            let weight = weights::weight(signal, shape);
            (sum, total) = (sum + weight * value, total + weight);
        }
    }
    sum / f32::max(total, f32::MIN_POSITIVE)
}
