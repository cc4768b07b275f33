//! The text of a document that a program adds by itself.

use std::ops::Range;

use winze_document::units::{from_passages, into_passages};
use winze_document::{Document, Flaws, Kind, MAX_FILE_BYTES, Skip, language};

use crate::analyze::{analyze_text, stars};
use crate::is_source_code;

/// Masks and divides `text`. The extension of `id`, if it has one, says what format that is in.
///
/// The units are `passages` if the caller has chosen any. Otherwise code is divided into its
/// definitions, and anything else into passages that a card holds whole.
pub fn analyze_prose(id: &str, text: String, passages: &[Range<usize>]) -> Result<Document, Skip> {
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(Skip::TooLarge);
    }
    // The text of a PDF is not a PDF.
    let language = Some(language::detect(id, &text)).filter(|&it| it != "pdf").unwrap_or("text");
    if !passages.is_empty() {
        let before = stars(&text);
        let text = winze_secrets::mask_secrets(text);
        let flaws = Flaws { masked: stars(&text) != before, garbled: false };
        let (units, language) = (from_passages(&text, passages), language.to_owned());
        return Ok(Document {
            text,
            view: None,
            language,
            kind: Kind::Document,
            units,
            flaws,
            facts: Vec::new(),
        });
    }
    let document = analyze_text(id, text, language, Some(false), Flaws::default())?;
    Ok(match is_source_code(id) {
        true => document,
        false => Document {
            units: into_passages(document.readable(), &document.units),
            kind: Kind::Document,
            ..document
        },
    })
}
