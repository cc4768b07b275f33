//! Lets the reranker read the best units, and adjust their scores.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use winze_analysis::card::{Form, unit_card};
use winze_base::{Budget, Error, Result, threads};
use winze_model::{Models, Reranker};
use winze_store::segment::CardKey;
use winze_vector::Quantized;

use super::meaning::relatedness;
use super::parse::Shape;
use super::ranking::{Ranking, Scored};
use super::{present, weights};
use crate::Note;
use crate::search::Query;

/// A best unit with this chance is seldom overturned.
const SURE: f32 = 0.85;
/// How long a search that did not ask for the reranker waits for it to load.
const PATIENCE: Duration = Duration::from_secs(2);
const THREADS: usize = 4;

/// How many searches of this process are reranking.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// One of those counted by a counter.
struct Turn<'a>(&'a AtomicUsize);

impl<'a> Turn<'a> {
    fn take(running: &'a AtomicUsize, most: usize) -> Option<Self> {
        let turn = Self(running);
        (running.fetch_add(1, Relaxed) < most).then_some(turn)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Ranking<'_, '_> {
    pub fn rerank(&mut self, query: &Query, models: &Models, budget: &Budget) -> Result<()> {
        let (depth, is_asked) = (query.rerank_depth.min(self.order.len()), query.always_rerank);
        if depth == 0 || !(is_asked || models.has_reranker() && self.gains_by_reranking()) {
            return Ok(());
        }
        // A download may outlast the request, whose results must still be shown in time.
        let patience = budget.remaining().map_or(Duration::MAX, |time| time / 2);
        let patience = if is_asked { patience } else { patience.min(PATIENCE) };
        let reranker = match models.reranker_within(&budget.waiting_at_most(patience)) {
            Ok(reranker) => reranker,
            Err(error) => {
                self.notes.push(Note::RerankerFailed(error.to_string()));
                return Ok(());
            }
        };
        let weight = match (reranker.embedder(), self.parsed.shape) {
            (Some(_), Shape::Question) => weights::RERANK,
            (None, _) if !is_asked => return Ok(()),
            (None, Shape::Report) => {
                self.notes.push(Note::ReportNotReranked);
                return Ok(());
            }
            _ => weights::DOUBTFUL_RERANK,
        };
        let most = if is_asked { usize::MAX } else { threads::cores() };
        let Some(_turn) = Turn::take(&RUNNING, most) else {
            self.notes.push(Note::TooBusyToRerank);
            return Ok(());
        };
        let scores = match self.read(&*reranker, depth, budget) {
            Ok(scores) => scores,
            Err(Error::Cancelled) => return Ok(()),
            Err(Error::Model(why)) => {
                self.notes.push(Note::RerankerFailed(why));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        let floor = reranker.embedder().and_then(|embedder| embedder.floor());
        self.reranked_likeness = floor.map(|floor| relatedness(best, floor));
        // Models differ in scale, so each score counts by how it stands among the others. It is
        // counted up from the lowest, so that none loses by having been read.
        let mean = scores.iter().sum::<f32>() / depth as f32;
        let spread =
            (scores.iter().map(|it| (it - mean).powi(2)).sum::<f32>() / depth as f32).sqrt();
        let lowest = scores.iter().copied().fold(f32::INFINITY, f32::min);
        for (scored, &score) in self.order.iter_mut().zip(&scores) {
            let gain = weight * (score - lowest) / spread.max(1e-6);
            scored.odds += gain;
            scored.score += gain / weights::SHARPNESS;
            scored.rerank = Some(score);
        }
        match self.other_files {
            Some(_) => self.score_units(),
            None => self.sort(depth),
        }
        Ok(())
    }

    fn gains_by_reranking(&self) -> bool {
        self.other_files.is_some()
            && self.meaning.is_some()
            && self.parsed.shape == Shape::Question
            && self.order[0].score < SURE
    }

    /// The reranker's scores for the first `depth`: all of them, or none if time runs out.
    fn read(&self, reranker: &dyn Reranker, depth: usize, budget: &Budget) -> Result<Vec<f32>> {
        let gist = &self.parsed.gist;
        let asked = match reranker.embedder() {
            Some(embedder) => Some((embedder, Quantized::new(&embedder.embed_query(gist)?))),
            None => None,
        };
        let score = |scored: &Scored| {
            budget.check()?;
            let passage = self.passage(scored)?;
            let Some((embedder, query)) = &asked else { return reranker.score(gist, &passage) };
            let view = self.corpus.targets[self.pool[scored.at].file.key.target].view;
            let key = (embedder.identity(), CardKey::of(&passage));
            let make = || Ok(Quantized::new(&embedder.embed_card(&passage)?));
            let own = view.recent_vectors().get_or_make(key, make)?;
            Ok(query.vector().cosine(own.vector()))
        };
        threads::map(&self.order[..depth], THREADS, score).into_iter().collect()
    }

    /// What the reranker reads of a unit: the end of its path, its name, its comments and its source.
    fn passage(&self, scored: &Scored) -> Result<String> {
        let evidence = &self.pool[scored.at];
        let file = &evidence.file;
        let start = file.path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
        let best = || present::best_units(self, evidence).first().map(|&(at, _)| at);
        let Some(at) = scored.unit.or_else(best) else { return Ok(file.path[start..].into()) };
        let unit = &file.segment.units_of(file.record)?[at];
        let (text, unit) = (file.segment.unit_text(unit)?, file.segment.restore(unit)?);
        let card = unit_card(Form::Source, file.record.kind(), &unit, &text);
        Ok(format!("{} {card}", &file.path[start..]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_refused_while_the_most_are_running_and_a_refusal_takes_none() {
        let running = AtomicUsize::new(0);
        let [first, second, third] = [(); 3].map(|()| Turn::take(&running, 2));
        assert!(first.is_some() && second.is_some() && third.is_none());
        drop(first);
        assert!(Turn::take(&running, 2).is_some());
    }
}
