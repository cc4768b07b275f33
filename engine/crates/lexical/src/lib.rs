//! Keyword search: an FST dictionary over roaring postings, scored by BM25.

mod block;
mod bm25;
mod container;
mod dictionary;
mod entry;
mod postings;
mod reader;
mod recent;
mod survey;
#[cfg(test)]
mod tests;
mod top_k;
mod vocabulary;
mod writer;

pub use bm25::{Clause, SCALE, Saturation, idf};
pub use entry::TermEntry;
pub use postings::{Cursor, Postings};
pub use reader::LexicalIndex;
pub use top_k::{Collector, SegmentQuery, collect};
pub use writer::LexicalWriter;

/// The postings lists that a term can have. Some list units and some list files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Units, by their text.
    Unit = 0,
    /// Units, by the words of their names.
    Name = 1,
    /// Units, by the exact names that they define.
    Defines = 2,
    /// Files, by their text.
    File = 3,
    /// Files, by their path.
    Path = 4,
}

/// How many fields there are.
pub const FIELDS: usize = 5;

impl Field {
    pub const ALL: [Self; FIELDS] = [Self::Unit, Self::Name, Self::Defines, Self::File, Self::Path];

    /// Whether this field's documents are files rather than units.
    #[inline]
    pub fn lists_files(self) -> bool {
        matches!(self, Self::File | Self::Path)
    }
}
