//! Ranked search. Each channel names its best files; every signal is then measured exactly for all
//! of those, so that a file is never marked down for having been missed by one channel.

mod confidence;
mod diagnosis;
mod evidence;
mod meaning;
mod paths;
mod plan;
mod pool;
mod present;
mod signals;
mod terms;
mod verbatim;
mod weights;

use std::time::Duration;

use confidence::Case;
pub(super) use diagnosis::diagnose;
pub use diagnosis::{DiagnosedFile, Diagnosis};
use evidence::Evidence;
use meaning::Meaning;
use plan::Plan;
pub use plan::Shape;
use pool::Channels;
pub use signals::Signal;
use signals::Signals;
use terms::Terms;
use verbatim::Verbatim;

use super::corpus::Corpus;
use super::{Budget, Mode, Query, Ran, Response, Strength};
use crate::Result;
use crate::model::Models;

/// A file's place in a ranking.
struct Scored {
    /// Its index in the pool.
    at: usize,
    /// It holds a literal query verbatim, which puts it before all that do not.
    leads: bool,
    score: f32,
    rerank: Option<f32>,
}

struct Ranking<'a, 'c> {
    corpus: &'a Corpus<'c>,
    plan: &'a Plan<'a>,
    terms: Option<Terms<'a>>,
    meaning: Option<Meaning>,
    verbatim: Option<Verbatim>,
    pool: Vec<Evidence<'c>>,
    signals: Vec<Signals>,
    order: Vec<Scored>,
    notes: Vec<String>,
}

pub(super) fn search(
    corpus: &Corpus<'_>,
    query: &Query,
    models: &Models,
    budget: &Budget,
) -> Result<Response> {
    let plan = Plan::new(&query.text);
    let mut ranking = Ranking::new(corpus, &plan, query.mode, models, budget)?;
    let (strength, advice) = match corpus.emptiness() {
        Some(why) => (Strength::None, Some(why)),
        None => Case::of(&ranking, budget)?.verdict(&ranking),
    };
    ranking.rerank(query.rerank_depth, models, budget)?;
    let (page, next_offset) = query.page(&ranking.order);
    let hits = present::hits(&ranking, page, query.offset)?;
    let ran = match (&ranking.terms, &ranking.meaning) {
        (Some(_), Some(_)) => Ran::Hybrid,
        (None, Some(_)) => Ran::Semantic,
        (_, None) => Ran::Keyword,
    };
    let mut notes = ranking.notes;
    notes.extend(advice);
    if budget.is_spent() {
        notes.push("The deadline passed, so some steps of ranking were cut short.".into());
    }
    Ok(Response { strength, ran, hits, total: None, next_offset, notes, gaps: Vec::new() })
}

impl<'a, 'c: 'a> Ranking<'a, 'c> {
    fn new(
        corpus: &'a Corpus<'c>,
        plan: &'a Plan<'a>,
        mode: Mode,
        models: &Models,
        budget: &Budget,
    ) -> Result<Self> {
        let Channels { terms, meaning, mut pool, notes } =
            Channels::run(corpus, plan, mode, models)?;
        let verbatim = match terms.as_ref().filter(|_| mode == Mode::Auto) {
            Some(terms) => Verbatim::find(corpus, plan, terms, &mut pool, budget)?,
            None => None,
        };
        let mut pool = evidence::weigh(corpus, &pool, terms.as_ref(), meaning.as_ref())?;
        if plan.shape == Shape::Symbol {
            evidence::mind_case(&mut pool, plan.text)?;
        }
        let signals = signals::measure(&pool, plan, meaning.as_ref());

        let literal = verbatim.as_ref().filter(|verbatim| verbatim.is_literal);
        let scored = pool.iter().zip(&signals).enumerate().map(|(at, (evidence, signals))| {
            let score = weights::prior(plan, evidence.file.record.kind())
                * mean(signals, plan.shape, terms.is_some());
            let leads =
                literal.is_some_and(|literal| !literal.in_file(evidence.file.key).is_empty());
            Scored { at, leads, score, rerank: None }
        });
        let order = scored.collect();
        let mut ranking =
            Self { corpus, plan, terms, meaning, verbatim, pool, signals, order, notes };
        ranking.sort(usize::MAX);
        Ok(ranking)
    }

    /// Puts the first `count` in order.
    fn sort(&mut self, count: usize) {
        let (pool, is_history) = (&self.pool, self.corpus.is_history);
        let tie = |scored: &Scored| {
            let file = &pool[scored.at].file;
            (if is_history { file.record.order } else { 0 }, file.repo, file.path)
        };
        let count = count.min(self.order.len());
        self.order[..count].sort_unstable_by(|a, b| {
            b.leads
                .cmp(&a.leads)
                .then(b.score.total_cmp(&a.score))
                .then_with(|| tie(a).cmp(&tie(b)))
        });
    }

    /// Lets the cross-encoder adjust the scores of the best `depth` files.
    fn rerank(&mut self, depth: usize, models: &Models, budget: &Budget) -> Result<()> {
        if depth == 0 {
            return Ok(());
        }
        if self.plan.shape == Shape::Report {
            self.notes.push(
                "Not reranked: the cross-encoder helps only with a query of one line.".into(),
            );
            return Ok(());
        }
        // A download may outlast the request, whose results must still be shown in time.
        let patience = budget.remaining().map_or(Duration::MAX, |time| time / 2);
        let reranker = match models.reranker_within(&budget.waiting_at_most(patience)) {
            Ok(reranker) => reranker,
            Err(error) => {
                self.notes.push(format!("Not reranked: {error}."));
                return Ok(());
            }
        };
        let mut logits = Vec::new();
        for scored in self.order.iter().take(depth).take_while(|_| !budget.is_spent()) {
            logits.push(
                reranker.score(self.plan.title, &present::passage(self, &self.pool[scored.at])?)?,
            );
        }
        // Counted up from the lowest, so that none falls below a file that was not reranked.
        let lowest = logits.iter().copied().fold(f32::INFINITY, f32::min);
        for (scored, &logit) in self.order.iter_mut().zip(&logits) {
            scored.score += weights::RERANK * (logit - lowest);
            scored.rerank = Some(logit);
        }
        self.sort(logits.len());
        Ok(())
    }
}

/// A weighted mean rather than a sum, so that a file whose vectors are still to come can compete.
fn mean(signals: &Signals, shape: Shape, has_terms: bool) -> f32 {
    let (mut sum, mut total) = (0.0, 0.0);
    for &signal in Signal::ALL.iter().filter(|signal| has_terms || signal.is_semantic()) {
        if let Some(value) = signals[signal as usize] {
            let weight = weights::weight(signal, shape);
            (sum, total) = (sum + weight * value, total + weight);
        }
    }
    sum / f32::max(total, f32::MIN_POSITIVE)
}
