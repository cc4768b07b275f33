//! What a caller asks for.

use crate::text::Kind;
use crate::{Error, Result};

/// The longest query, which leaves room for a whole bug report.
pub const MAX_QUERY_BYTES: usize = 64 * 1024;

/// How a query is matched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Keywords and meaning together, with verbatim matches first where the query is a literal.
    #[default]
    Auto,
    Keyword,
    Semantic,
    /// A substring.
    Exact,
    /// Rust's regex syntax, within a line.
    Regex,
}

/// Narrows a search within what the caller may read.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Folders, files or globs; a leading `!` excludes.
    pub paths: Vec<String>,
    pub language: Option<String>,
    /// `None` is every kind but [`Kind::Commit`].
    pub kind: Option<Kind>,
}

/// One search.
#[derive(Clone, Debug)]
pub struct Query {
    pub text: String,
    pub mode: Mode,
    pub filter: Filter,
    pub limit: usize,
    pub offset: usize,
    /// For exact and regex search; ranked search always ignores case.
    pub ignore_case: bool,
    /// How many of the best results the cross-encoder weighs in on; 0 for none.
    pub rerank_depth: usize,
}

impl Query {
    /// The first eight results for `text`, in [`Mode::Auto`].
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            mode: Mode::Auto,
            filter: Filter::default(),
            limit: 8,
            offset: 0,
            ignore_case: false,
            rerank_depth: 0,
        }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_literal = matches!(self.mode, Mode::Exact | Mode::Regex);
        if self.text.is_empty() || !is_literal && self.text.trim().is_empty() {
            let why = "the query is empty; give a name, a question or a piece of text to look for";
            return Err(Error::Invalid(why.into()));
        }
        if self.text.len() > MAX_QUERY_BYTES {
            return Err(Error::Invalid(format!(
                "the query has {} bytes, over the limit of {} KB; keep the part that matters",
                self.text.len(),
                MAX_QUERY_BYTES / 1024
            )));
        }
        Ok(())
    }

    /// The page of `results` that is asked for, and where the next one starts.
    pub(super) fn page<'a, T>(&self, results: &'a [T]) -> (&'a [T], Option<usize>) {
        let end = self.offset.saturating_add(self.limit).min(results.len());
        (&results[self.offset.min(end)..end], (end < results.len()).then_some(end))
    }
}
