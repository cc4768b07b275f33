//! What a caller gets back. Text here is as it was indexed: front ends make it safe to show.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use winze_document::Kind;

use super::cursor::Cursor;
use crate::Note;
use crate::view::{Gap, Line};

/// One page of results.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Response {
    /// Whether the hits are likely to answer the query.
    pub strength: Strength,
    /// How it was searched.
    pub ran: Ran,
    /// Best first. In ranked search, a file of code may have several.
    pub hits: Vec<Hit>,
    /// In a search for references, what the query named.
    pub definitions: Vec<Defined>,
    /// In exact, regex and references search, every match that the caller may read.
    pub total: Option<Total>,
    /// The offset of the next page, if there is one.
    pub next_offset: Option<usize>,
    /// Where an exact or regex search goes on. Unlike an offset, it can point within a file.
    pub next_cursor: Option<Cursor>,
    /// What was cut, is missing or could be tried next.
    pub notes: Vec<Note>,
    /// What the caller may read and asked for, and the search could not see, where that bears on
    /// the query. With any, the strength is never [`Strength::None`].
    pub gaps: Vec<Gap>,
    /// In exact, regex and references search, the hits on all pages. A file's possible references are a hit of their own.
    pub listed: usize,
    /// What the scores were measured against, if the query [is a part](super::Query::is_part).
    pub scale: Option<super::Scale>,
}

/// How likely it is that the results answer the query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// They very likely do.
    Strong,
    /// They only resemble it, or something could not be searched.
    Weak,
    /// Everything was searched, and nothing matches.
    None,
}

/// The channels that took part, which are fewer than those asked for while vectors are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ran {
    /// Keywords and vectors.
    Hybrid,
    /// Keywords alone.
    Keyword,
    /// Vectors alone.
    Semantic,
    /// A scan for a substring.
    Exact,
    /// A scan for a pattern.
    Regex,
    /// A scan of the paths.
    Files,
    /// Names were resolved.
    References,
}

/// A definition whose references were asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Defined {
    /// The name of the view that it is in.
    pub repo: String,
    /// The path of its file.
    pub path: String,
    /// From the line of its name to its end.
    pub lines: RangeInclusive<u32>,
    /// Its name, with what encloses it.
    pub symbol: String,
}

/// The matches of an exact or regex search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Total {
    /// The files that match.
    pub files: u64,
    /// The lines that match.
    pub lines: u64,
    /// The deadline passed, so these are lower bounds.
    pub cut_short: bool,
}

/// A unit of a file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The name of the view that it is from.
    pub repo: String,
    /// The path of a file, or the id of a document or a commit.
    pub path: String,
    /// Those of the unit.
    pub lines: RangeInclusive<u32>,
    /// What the file is for.
    pub kind: Kind,
    /// The unit's name, with what encloses it.
    pub symbol: Option<String>,
    /// The unit's heading and the lines that matched, ascending. In exact and regex search, all of
    /// the file's that are on this page.
    pub snippet: Vec<Line>,
    /// From 0 to 1; comparable only within one query.
    pub score: f32,
    /// What each channel made of it.
    pub scores: Scores,
    /// Other matching ranges in the file.
    pub also: Vec<RangeInclusive<u32>>,
    /// The symbol of each of those.
    pub also_symbols: Vec<Option<String>>,
    /// For references: 1 if its lines use the definition, 2 if they use such a user, and so on.
    pub depth: Option<u8>,
    /// When a commit was made.
    pub date: Option<SystemTime>,
}

impl Response {
    /// One with no hits, and nothing to say.
    pub(super) fn new(strength: Strength, ran: Ran) -> Self {
        let (hits, definitions, total, next_offset, next_cursor, notes, gaps) = Default::default();
        let (listed, scale) = (0, None);
        Self {
            strength,
            ran,
            hits,
            definitions,
            total,
            next_offset,
            next_cursor,
            notes,
            gaps,
            listed,
            scale,
        }
    }
}

impl Hit {
    /// One that shows nothing of its file.
    pub(super) fn new(repo: &str, path: &str, kind: Kind) -> Self {
        let (symbol, snippet, score, scores, also, also_symbols, depth, date) = Default::default();
        let (repo, path) = (repo.to_owned(), path.to_owned());
        Self {
            repo,
            path,
            lines: 1..=1,
            kind,
            symbol,
            snippet,
            score,
            scores,
            also,
            also_symbols,
            depth,
            date,
        }
    }
}

/// The score of each channel that took part.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scores {
    /// BM25.
    pub keyword: Option<f32>,
    /// Cosine.
    pub semantic: Option<f32>,
    /// The reranker's cosine, or a cross-encoder's logit.
    pub rerank: Option<f32>,
}
