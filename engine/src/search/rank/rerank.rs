//! Lets the reranker adjust the scores of the best files.

use std::time::Duration;

use winze_base::{Budget, Result};
use winze_model::Models;

use super::parse::Shape;
use super::ranking::Ranking;
use super::{present, weights};
use crate::Note;

impl Ranking<'_, '_> {
    pub fn rerank(&mut self, depth: usize, models: &Models, budget: &Budget) -> Result<()> {
        if depth == 0 {
            return Ok(());
        }
        if self.parsed.shape == Shape::Report {
            self.notes.push(Note::ReportNotReranked);
            return Ok(());
        }
        // A download may outlast the request, whose results must still be shown in time.
        let patience = budget.remaining().map_or(Duration::MAX, |time| time / 2);
        let reranker = match models.reranker_within(&budget.waiting_at_most(patience)) {
            Ok(reranker) => reranker,
            Err(error) => {
                self.notes.push(Note::RerankerFailed(error.to_string()));
                return Ok(());
            }
        };
        let mut logits = Vec::new();
        for scored in self.order.iter().take(depth).take_while(|_| !budget.is_spent()) {
            logits.push(
                reranker
                    .score(self.parsed.title, &present::passage(self, &self.pool[scored.at])?)?,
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
