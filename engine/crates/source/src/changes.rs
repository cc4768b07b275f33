//! What commits did to the lines of their files.

use std::io;
use std::ops::{Range, RangeInclusive};

use winze_base::{Budget, Result};

/// The diffs behind a [`History`](crate::History).
pub trait Diffs: Send + Sync {
    /// For each of the commits with these ids, the files that differ from its parent's. A merge has none.
    fn changes(&self, ids: &[String]) -> Result<Vec<Vec<FileChange>>>;

    /// The bytes of a [`Side`].
    fn read(&self, side: &Side) -> io::Result<Vec<u8>>;

    /// The ids of the commits up to `head` that changed what are now these `lines` of a file.
    fn changing(
        &self,
        head: &str,
        path: &str,
        lines: RangeInclusive<u32>,
        budget: &Budget,
    ) -> Result<Vec<String>>;
}

/// One file of a commit's diff. It has one side at least.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// `None` for a new file.
    pub before: Option<Side>,
    /// `None` for a deleted one.
    pub after: Option<Side>,
    /// For a file with both sides, in order. `None` if they could not be compared.
    pub hunks: Option<Vec<Hunk>>,
}

/// A file before or after a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// From the source's root.
    pub path: String,
    /// That of its content.
    pub id: String,
    /// In bytes. `None` if the content is not at hand, as in a partial clone.
    pub size: Option<u64>,
}

/// Lines that took the place of others. They count from 0, and either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// In the file before.
    pub removed: Range<usize>,
    /// In the file after.
    pub added: Range<usize>,
}
