//! What a caller gets back. Text here is as it was indexed: front ends make it safe to show.

use std::ops::RangeInclusive;

use crate::excerpt::Line;
use crate::index::Gap;
use crate::text::Kind;

/// One page of results.
#[derive(Clone, Debug, PartialEq)]
pub struct Response {
    pub strength: Strength,
    pub ran: Ran,
    /// One for each file, best first.
    pub hits: Vec<Hit>,
    /// In exact and regex search, every match that the caller may read.
    pub total: Option<Total>,
    pub next_offset: Option<usize>,
    /// Sentences on what was cut, is missing or could be tried next.
    pub notes: Vec<String>,
    /// What the caller may read and asked for, and the search could not see, where that bears on
    /// the query. With any, the strength is never [`Strength::None`].
    pub gaps: Vec<Gap>,
}

/// How likely it is that the results answer the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Strong,
    Weak,
    None,
}

/// The channels that took part, which are fewer than those asked for while vectors are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ran {
    Hybrid,
    Keyword,
    Semantic,
    Exact,
    Regex,
}

/// The matches of an exact or regex search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    pub files: u64,
    pub lines: u64,
    /// The deadline passed, so these are lower bounds.
    pub cut_short: bool,
}

/// A file, and its best unit.
#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub repo: String,
    pub path: String,
    pub lines: RangeInclusive<u32>,
    pub kind: Kind,
    pub symbol: Option<String>,
    /// The unit's heading and the lines that matched, ascending.
    pub snippet: Vec<Line>,
    /// From 0 to 1; comparable only within one query.
    pub score: f32,
    pub scores: Scores,
    /// Other matching ranges in the file.
    pub also: Vec<RangeInclusive<u32>>,
}

/// The score of each channel that took part.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scores {
    /// BM25.
    pub keyword: Option<f32>,
    /// Cosine.
    pub semantic: Option<f32>,
    /// The cross-encoder's logit.
    pub rerank: Option<f32>,
}
