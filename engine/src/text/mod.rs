//! From a file's bytes to searchable text: decoding, secrets, kinds, units, tokens and cards.

mod document;

pub use document::{Document, Kind, MAX_UNIT_LINES, Role, Skip, Unit};
