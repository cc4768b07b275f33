//! From a file's bytes to searchable text: decoding, secrets, kinds, units, tokens and cards.

mod analyze;
mod bytes;
pub mod card;
mod document;
pub mod documents;
mod generated;
mod guess;
mod kind;
mod language;
mod name;
mod path;
mod secrets;
mod syntax;
#[cfg(test)]
mod tests;
pub mod tokens;
mod units;

pub use analyze::{ANALYSIS_VERSION, MAX_FILE_BYTES, analyze, analyze_again, is_source_code};
pub use bytes::decode;
pub use document::{Document, Flaws, Kind, MAX_UNIT_LINES, Role, Skip, Unit};
pub use language::language_named;
pub use name::{guess_by_name, is_named_as_binary, is_named_as_media};
pub use secrets::{mask_secrets, resembles_secret, withheld_by_name};
pub use units::MAX_UNIT_BYTES;
