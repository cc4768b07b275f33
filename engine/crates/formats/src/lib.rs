//! Divides what surrounds the code into whole units: sections, pages, records, cells and entries.
//!
//! Each reader only says where its [`parts`] begin. A part runs to the start of the next, so no
//! reader can lose a word or make units overlap.
//!
//! A format that needs a library is a Cargo feature. Without it, its files are divided as plain text.
#![cfg_attr(
    not(all(
        feature = "csv",
        feature = "html",
        feature = "notebook",
        feature = "pdf",
        feature = "yaml"
    )),
    allow(dead_code, unused_variables, reason = "the readers share their helpers")
)]

mod asciidoc;
#[cfg(feature = "html")]
mod html;
mod json;
mod log;
#[cfg(feature = "markdown")]
mod markdown;
#[cfg(feature = "notebook")]
mod notebook;
mod outline;
mod parts;
#[cfg(feature = "pdf")]
mod pdf;
mod record;
mod rst;
#[cfg(feature = "csv")]
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod view;
#[cfg(feature = "yaml")]
mod yaml;

#[cfg(feature = "pdf")]
pub use pdf::{is_pdf, pdf_pages};

use winze_document::Unit;

/// A document's units, and the text that they divide where that is not the file's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Division {
    /// Has as many LFs as the file, with everything on the line that it came from.
    pub view: Option<String>,
    /// In order and without overlap. A block that cannot be cut may exceed a unit's limits.
    pub units: Vec<Unit>,
}

/// Divides `text` as the format that `language` names.
///
/// Returns `None` if that is no document format, or the text does not parse as it.
pub fn divide(path: &str, language: &str, text: &str) -> Option<Division> {
    match language {
        #[cfg(feature = "markdown")]
        "markdown" => markdown::divide(text),
        "restructuredtext" => rst::divide(text),
        "text" => rst::divide_if_underlined(text),
        "asciidoc" => asciidoc::divide(text),
        #[cfg(feature = "html")]
        "html" => html::divide(text),
        #[cfg(feature = "pdf")]
        "pdf" => pdf::divide(text),
        "json" => json::divide(text).or_else(|| json::divide_lines(text)),
        "jsonl" => json::divide_lines(text).or_else(|| json::divide(text)),
        #[cfg(feature = "csv")]
        "csv" | "tsv" => table::divide(text, has_extension(path, "tsv")),
        #[cfg(feature = "yaml")]
        "yaml" => yaml::divide(text),
        #[cfg(feature = "notebook")]
        "notebook" => notebook::divide(text),
        "log" => log::divide(text),
        _ => None,
    }
}

fn has_extension(path: &str, extension: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, found)| found.eq_ignore_ascii_case(extension))
}
