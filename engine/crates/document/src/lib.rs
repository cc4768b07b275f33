//! A file as the index sees it: a [`Document`] is its text, divided into [`Unit`]s.
//!
//! [`language`] and [`path`] say what a name implies. [`units`] makes units that keep a document's
//! invariants, from whatever a parser found.

#[deny(missing_docs)]
mod document;
pub mod language;
pub mod path;
pub mod units;

pub use document::{Document, Flaws, Kind, MAX_FILE_BYTES, MAX_UNIT_LINES, Role, Skip, Unit};
pub use language::language_named;
pub use units::MAX_UNIT_BYTES;
