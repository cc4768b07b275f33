//! Ranked search. Each channel names its best files; every signal is then measured exactly for all
//! of those, so that a file is never marked down for having been missed by one channel. A learned
//! ranker then orders their best units, and the reranker reads the first of those.

mod arrange;
mod candidates;
mod clues;
mod company;
mod confidence;
#[allow(missing_docs, reason = "it is for the script that fits the weights")]
mod diagnosis;
mod evidence;
mod learned;
mod meaning;
mod measure;
mod parse;
mod paths;
mod pool;
mod present;
mod qualified;
mod ranking;
mod report;
mod rerank;
mod scale;
mod shortlist;
mod signal;
mod terms;
mod verbatim;
mod weights;
mod wording;

use confidence::Case;
pub(super) use diagnosis::diagnose;
pub use diagnosis::{Diagnosed, Diagnosis};
use parse::ParsedQuery;
pub use parse::Shape;
use ranking::Ranking;
pub use scale::Scale;
pub use signal::{clue_names, signal_names};
use winze_base::{Budget, Result, threads};
use winze_model::Models;

use super::corpus::Corpus;
use super::{Query, Ran, Response, Strength};
use crate::Note;

pub(super) fn search(
    corpus: &Corpus<'_>,
    query: &Query,
    models: &Models,
    budget: &Budget,
) -> Result<Response> {
    let helpers = threads::hold();
    let parsed = ParsedQuery::new(&query.text);
    let mut ranking = Ranking::new(corpus, &parsed, query, models, budget)?;
    // A unit's chance means nothing beside another search's, so the nth hit stands where the nth file would.
    let scale =
        query.is_part.then(|| Scale::of(&ranking, query.offset.saturating_add(query.limit)));
    ranking.rank_units(query)?;
    ranking.rerank(query, models, budget)?;
    let (strength, advice) = match corpus.emptiness() {
        Some(why) => (Strength::None, Some(why)),
        None => Case::of(&ranking, budget)?.verdict(&ranking),
    };
    ranking.arrange()?;
    let (page, next_offset) = query.page(&ranking.order);
    let hits = present::hits(&ranking, page, query.offset)?;
    drop(helpers);
    let ran = match (&ranking.terms, &ranking.meaning) {
        (Some(_), Some(_)) => Ran::Hybrid,
        (None, Some(_)) => Ran::Semantic,
        (_, None) => Ran::Keyword,
    };
    let absent = confidence::absent_words(&ranking, advice.as_ref());
    let mut notes = ranking.notes;
    notes.extend(absent);
    notes.extend(advice);
    if budget.is_spent() {
        notes.push(Note::RankingCutShort);
    }
    Ok(Response { hits, next_offset, notes, scale, ..Response::new(strength, ran) })
}
