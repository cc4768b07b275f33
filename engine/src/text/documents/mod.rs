//! Divides what surrounds the code into whole units: sections, pages, records, cells and entries.
//!
//! Each reader only says where its [`parts`] begin. A part runs to the start of the next, so no
//! reader can lose a word or make units overlap.

mod asciidoc;
mod html;
mod json;
mod log;
mod markdown;
mod notebook;
mod outline;
mod parts;
mod pdf;
mod record;
mod rst;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod view;
mod yaml;

pub use pdf::{is_pdf, pdf_pages};

use super::Unit;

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
        "markdown" => markdown::divide(text),
        "restructuredtext" => rst::divide(text),
        "text" => rst::divide_if_underlined(text),
        "asciidoc" => asciidoc::divide(text),
        "html" => html::divide(text),
        "pdf" => pdf::divide(text),
        "json" => json::divide(text).or_else(|| json::divide_lines(text)),
        "jsonl" => json::divide_lines(text).or_else(|| json::divide(text)),
        "csv" | "tsv" => table::divide(text, has_extension(path, "tsv")),
        "yaml" => yaml::divide(text),
        "notebook" => notebook::divide(text),
        "log" => log::divide(text),
        _ => None,
    }
}

fn has_extension(path: &str, extension: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, found)| found.eq_ignore_ascii_case(extension))
}
