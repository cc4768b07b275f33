//! What a caller asks for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::text::Kind;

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
}

/// When a piece of work must stop. Clones share one cancellation.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    deadline: Option<Instant>,
    cancelled: Arc<AtomicBool>,
}

impl Budget {
    /// No deadline; it can still be cancelled.
    pub fn unlimited() -> Self {
        Self::default()
    }

    /// A deadline `time` from now.
    pub fn within(time: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(time), ..Self::default() }
    }

    /// Stops the work, from any thread.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Whether the work was cancelled or its deadline has passed.
    pub fn is_spent(&self) -> bool {
        self.is_cancelled() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}
