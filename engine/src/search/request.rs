//! What a caller asks for.

use std::ops::RangeInclusive;

use winze_base::{Error, Result};
use winze_document::Kind;
use winze_vector::check as check_vector;

use super::cursor::Cursor;

/// The longest query, which leaves room for a whole bug report.
pub const MAX_QUERY_BYTES: usize = 64 * 1024;

/// How far the users of users can be followed.
pub const MAX_DEPTH: u8 = 3;

/// How a query is matched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Keywords and meaning together, with verbatim matches first where the query is a literal.
    #[default]
    Auto,
    /// Words and identifiers, by BM25.
    Keyword,
    /// The nearest vectors alone.
    Semantic,
    /// A substring.
    Exact,
    /// Rust's regex syntax, within a line.
    Regex,
    /// Paths: a part of one, a glob, or its letters in order.
    Files,
    /// The uses of a definition, which is given by its name or as `path:line`.
    References,
}

/// Narrows a search within what the caller may read.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Folders, files or globs; a leading `!` excludes.
    pub paths: Vec<String>,
    /// A name such as `rust`, or an extension.
    pub language: Option<String>,
    /// `None` is every kind but [`Kind::Commit`].
    pub kind: Option<Kind>,
    /// A document must have all of these.
    pub tags: Vec<String>,
    /// With [`Kind::Commit`], files with a range of their lines. A commit must have changed one of those.
    pub lines: Vec<(String, RangeInclusive<u32>)>,
}

/// One search.
#[derive(Clone, Debug)]
pub struct Query {
    /// Words, a name, a question, a piece of text or a pattern, as the mode has it.
    pub text: String,
    /// The caller's own vector for it, which takes the place of the embedder's.
    pub vector: Option<Vec<f32>>,
    /// How it is matched.
    pub mode: Mode,
    /// Where to look.
    pub filter: Filter,
    /// How many results to give.
    pub limit: usize,
    /// Whether the results will be merged with those of other searches. Those of a ranked or file search
    /// then start at the first, whatever the offset, and a ranked one has its [`Scale`](super::Scale).
    pub is_part: bool,
    /// How many to pass over first.
    pub offset: usize,
    /// Where an exact or regex search goes on, in place of `offset`: the last page's `next_cursor`.
    pub cursor: Option<Cursor>,
    /// About how many bytes a page of an exact or regex search may take.
    pub room: usize,
    /// How many lines it shows before and after each match.
    pub context: u32,
    /// A regex for lines that an exact or regex search leaves out, although they match.
    pub without: Option<String>,
    /// For references: 1 for the uses alone, and more for the users of those users too.
    pub depth: u8,
    /// For exact and regex search; ranked search always ignores case.
    pub ignore_case: bool,
    /// How many of the best results the reranker weighs in on; 0 for none.
    pub rerank_depth: usize,
    /// Whether it then does so even where that seldom pays, and however many searches are reranking.
    pub always_rerank: bool,
}

impl Query {
    /// The first eight results for `text`, in [`Mode::Auto`].
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            vector: None,
            mode: Mode::Auto,
            filter: Filter::default(),
            limit: 8,
            offset: 0,
            cursor: None,
            room: 32_000,
            context: 0,
            depth: 1,
            is_part: false,
            without: None,
            ignore_case: false,
            rerank_depth: 0,
            always_rerank: false,
        }
    }

    /// The eight documents whose vectors are nearest to `vector`.
    pub fn nearest(vector: impl Into<Vec<f32>>) -> Self {
        Self::new("").mode(Mode::Semantic).vector(vector)
    }

    /// The same in another mode.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// The same with the caller's own vector.
    pub fn vector(self, vector: impl Into<Vec<f32>>) -> Self {
        Self { vector: Some(vector.into()), ..self }
    }

    /// The same among the documents that have `tag` too.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.filter.tags.push(tag.into());
        self
    }

    /// The same for up to `limit` results.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Finds the mistakes that need no index. A search does this first.
    pub fn check(&self) -> Result<()> {
        let is_empty = match self.mode {
            Mode::Exact | Mode::Regex => self.text.is_empty(),
            Mode::Semantic if self.vector.is_some() => false,
            _ => self.text.trim().is_empty(),
        };
        if is_empty {
            let why = "the query is empty; give a name, a question or a piece of text to look for";
            return Err(Error::Invalid(why.into()));
        }
        if self.cursor.is_some()
            && !matches!(self.mode, Mode::Exact | Mode::Regex | Mode::References)
        {
            return Err(Error::Invalid(
                "a cursor is for exact, regex and references search; use offset".into(),
            ));
        }
        if self.without.is_some() && !matches!(self.mode, Mode::Exact | Mode::Regex) {
            return Err(Error::Invalid("`without` is for exact and regex search".into()));
        }
        if !(1..=if self.mode == Mode::References { MAX_DEPTH } else { 1 }).contains(&self.depth) {
            return Err(Error::Invalid(format!(
                "depth is for references, and is from 1 to {MAX_DEPTH}"
            )));
        }
        self.vector.as_deref().map_or(Ok(()), check_vector)?;
        if self.text.len() > MAX_QUERY_BYTES {
            return Err(Error::Invalid(format!(
                "the query has {} bytes, and the limit is {} KB; keep its most telling part",
                self.text.len(),
                MAX_QUERY_BYTES / 1024
            )));
        }
        Ok(())
    }

    /// The page of `results` that is asked for, and where the next one starts.
    pub(super) fn page<'a, T>(&self, results: &'a [T]) -> (&'a [T], Option<usize>) {
        let end = self.offset.saturating_add(self.limit).min(results.len());
        let start = if self.is_part { 0 } else { self.offset.min(end) };
        (&results[start..end], (end < results.len()).then_some(end))
    }
}
