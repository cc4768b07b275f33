//! Exact and regex search: an index of which blocks of text hold which runs of three bytes, a
//! planner that turns a pattern into a question for it, and the matcher that has the last word.
//!
//! ```
//! use winze_storage::Region;
//! use winze_trigram::{Pattern, TrigramIndex, TrigramWriter, Trigrams};
//!
//! let blocks = ["fn open() {}\n", "fn close() {}\n"];
//! let mut writer = TrigramWriter::default();
//! blocks.iter().for_each(|block| writer.add(&Trigrams::of(block.as_bytes())));
//! let bytes = writer.finish();
//!
//! let pattern = Pattern::regex(r"(close|shut)\w*", false)?;
//! assert_eq!(TrigramIndex::open(Region::plain(&bytes))?.candidates(&pattern)?, [1]);
//! assert_eq!(pattern.count_lines(blocks[1].as_bytes()), 1);
//! # Ok::<(), winze_base::Error>(())
//! ```

mod counter;
mod extract;
mod index;
mod line;
mod line_regex;
mod long_literal;
mod pattern;
mod plan;
mod syntax;
#[cfg(test)]
mod tests;
mod writer;

pub use extract::Trigrams;
pub use index::TrigramIndex;
pub use pattern::{MAX_HIGHLIGHTS, MAX_PATTERN_BYTES, Pattern};
pub use writer::TrigramWriter;
