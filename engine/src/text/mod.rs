//! From a file's bytes to searchable text: decoding, secrets, kinds, units, tokens and cards.

mod document;
pub mod documents;

pub use document::{Document, Kind, MAX_UNIT_LINES, Role, Skip, Unit};
