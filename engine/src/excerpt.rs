//! Numbered lines, as reads and searches return them.

use std::ops::Range;
use std::time::SystemTime;

use crate::text::Kind;

/// A line without its line end. In a snippet, a long one is clipped around its match with `…`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub number: u32,
    pub text: String,
    /// The bytes of `text` that matched, ascending and without overlap.
    pub matches: Vec<Range<usize>>,
}

/// Consecutive lines of one file, and where they came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub kind: Kind,
    /// Whole lines. They stop short of the range asked for once they pass the byte limit.
    pub lines: Vec<Line>,
    pub total_lines: u32,
    /// The commit that is checked out, if it holds this very text at this path.
    pub revision: Option<String>,
    pub indexed_at: SystemTime,
}
