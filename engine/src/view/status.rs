//! How an index stands towards its source, and its figures.

use std::time::Duration;

/// Whether a repository's text can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// All of it is searchable.
    Ready,
    /// It is being indexed, so files may be missing or out of date.
    Building,
    /// Some or all of it has not been indexed, and nothing is doing so.
    Unindexed,
    /// Its source cannot be read. The last good commit still answers.
    Failed,
}

/// How an index stands towards its source.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub state: State,
    pub failure: Option<String>,
    pub age: Duration,
    /// The tree could not be watched, so changes show only after a delay.
    pub is_polled: bool,
    /// Large files that change faster than they are worth indexing, whose last changes are missing.
    pub lagging: Vec<String>,
}

impl Condition {
    /// That of an index which has no source to fall behind.
    pub const READY: Self = Self {
        state: State::Ready,
        failure: None,
        age: Duration::ZERO,
        is_polled: false,
        lagging: Vec::new(),
    };
}

/// An index in figures, each counted over what the caller may read.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Status {
    /// The repository's.
    pub name: String,
    /// Whether its text can be relied on.
    pub state: State,
    /// Why it failed. This may name hidden paths, so it is for the owner and the log.
    pub failure: Option<String>,
    /// The commit that was checked out at the last pass.
    pub revision: Option<String>,
    /// The files or documents that have text.
    pub files: u64,
    /// The functions, sections and passages in those.
    pub units: u64,
    /// With their numbers of files, most first.
    pub languages: Vec<(String, u64)>,
    /// Since it was last known to match its source.
    pub age: Duration,
    /// The share of cards that have a vector.
    pub embedded: f32,
}
