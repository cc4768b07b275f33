//! Answers queries over the views of one or more repositories.

mod candidates;
mod commits;
mod corpus;
mod cursor;
mod excerpts;
mod files;
mod grep;
mod line_ends;
mod page;
mod rank;
mod references;
mod request;
mod response;
mod scan;
mod snippet;
mod unseen;

pub use candidates::Sieve;
use corpus::Corpus;
pub use cursor::Cursor;
pub use rank::Scale;
#[doc(hidden)]
pub use rank::{Diagnosed, Diagnosis, Shape, clue_names, signal_names};
pub use references::place;
pub use request::{Filter, MAX_DEPTH, MAX_QUERY_BYTES, Mode, Query};
pub use response::{Defined, Hit, Ran, Response, Scores, Strength, Total};
use unseen::with_gaps;
use winze_base::{Budget, Error, Result};
use winze_model::Models;
pub use winze_store::Cause;

use crate::view::View;
pub use crate::view::{Excerpt, Gap, Line, Mark};

/// Searches `views` as one corpus.
///
/// It never waits for the embedder to load: until that has happened, ranked search is by keywords
/// alone and says so. After [`Error::Corrupt`], a refresh repairs the index.
pub fn search(views: &[View], query: &Query, models: &Models, budget: &Budget) -> Result<Response> {
    answer(views, query, budget, |corpus| match query.mode {
        Mode::Exact | Mode::Regex => grep::search(corpus, query, budget),
        Mode::References => references::search(views, corpus, query, budget),
        Mode::Files => files::search(corpus, query),
        Mode::Auto | Mode::Keyword | Mode::Semantic => rank::search(corpus, query, models, budget),
    })
}

/// Calls `visit` with the repository, path and line of every match of an exact or regex query, in
/// path order, or of every reference, and with its context, until it returns false. The response has the total, notes and
/// gaps, and no hits.
pub fn each_match(
    views: &[View],
    query: &Query,
    budget: &Budget,
    visit: &mut dyn FnMut(&str, &str, &Line) -> bool,
) -> Result<Response> {
    answer(views, query, budget, |corpus| match query.mode {
        Mode::References => references::each_match(views, corpus, query, budget, visit),
        _ => grep::each_match(corpus, query, budget, visit),
    })
}

/// The repository and path of each file that passes the filters and `sieve`, for a program that
/// matches their [text](View::text) by itself. The response has only notes, and the gaps that bear
/// on `query`.
pub fn candidates(
    views: &[View],
    query: &Query,
    sieve: Sieve<'_>,
) -> Result<(Vec<(String, String)>, Response)> {
    let mut files = Vec::new();
    let response = answer(views, query, &Budget::unlimited(), |corpus| {
        files = candidates::list(corpus, sieve)?;
        Ok(Response::new(
            if files.is_empty() { Strength::None } else { Strength::Strong },
            Ran::Regex,
        ))
    })?;
    Ok((files, response))
}

/// Every file that a ranked search considers, with the value of each signal: for fitting weights.
#[doc(hidden)]
pub fn diagnose(views: &[View], query: &Query, models: &Models) -> Result<Diagnosis> {
    let budget = Budget::unlimited();
    with_corpus(views, query, &budget, |corpus| rank::diagnose(corpus, query, models, &budget))
}

fn with_corpus<T>(
    views: &[View],
    query: &Query,
    budget: &Budget,
    work: impl FnOnce(&Corpus<'_>) -> Result<T>,
) -> Result<T> {
    query.check()?;
    let result = Corpus::new(views, &query.filter).and_then(|mut corpus| {
        commits::narrow(&mut corpus, views, query, budget)?;
        work(&corpus)
    });
    if budget.is_cancelled() {
        return Err(Error::Cancelled);
    }
    result.map_err(|error| views.iter().fold(error, |error, view| view.noting(error)))
}

/// What `work` finds, with all that stands in the way of trusting it.
fn answer(
    views: &[View],
    query: &Query,
    budget: &Budget,
    work: impl FnOnce(&Corpus<'_>) -> Result<Response>,
) -> Result<Response> {
    let mut response = with_corpus(views, query, budget, |corpus| {
        with_gaps(commits::complete(work(corpus)?, views, corpus)?, views, corpus, query)
    })?;
    response.notes.extend(views.iter().flat_map(View::notes));
    Ok(response)
}
