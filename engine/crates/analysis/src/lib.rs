//! From bytes to a [`Document`](winze_document::Document). This is the one place where secrets are
//! withheld and masked.
//!
//! [`analyze`] takes a file, [`analyze_commit`] a commit, and [`analyze_prose`] the text that a
//! program adds by itself. [`lines_of_change`] takes one file of a diff. A [`card`] is what gets embedded of the result.

mod analyze;
mod bytes;
pub mod card;
mod commit;
mod diff;
mod generated;
mod kind;
mod name;
mod prose;
mod purpose;
#[cfg(test)]
mod tests;

pub use analyze::{ANALYSIS_VERSION, analyze, analyze_again};
pub use bytes::decode;
pub use commit::analyze_commit;
pub use diff::{Edit, lines_of_change};
pub use name::{guess_by_name, is_named_as_binary, is_named_as_media, is_source_code};
pub use prose::analyze_prose;
pub use purpose::purpose;
