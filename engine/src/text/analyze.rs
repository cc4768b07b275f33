//! The one place where a file's bytes become a [`Document`].

use super::bytes::{decode, not_text};
use super::generated::{self, Origin};
use super::units::{self, Outline};
use super::{Document, Flaws, Kind, Skip, Unit, documents, guess, kind, language, secrets, syntax};

/// The version of all that decides what is stored for a file: masking, kinds, units, tokens and
/// cards. A release that changes any of them raises it, and every index is then analysed again.
pub const ANALYSIS_VERSION: u32 = 2;

/// Larger files are not indexed.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// Decodes, masks, classifies and divides one file. The result depends on the arguments alone.
///
/// `marked_generated` is what `.gitattributes` says of the path, and overrules detection either way.
pub fn analyze(path: &str, bytes: &[u8], marked_generated: Option<bool>) -> Result<Document, Skip> {
    if let Some(reason) = secrets::withheld_by_name(path) {
        return Err(reason);
    }
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Skip::TooLarge);
    }
    let (text, language, garbled) = if documents::is_pdf(path, bytes) {
        let text = documents::pdf_pages(bytes)?;
        let garbled = text.contains(char::REPLACEMENT_CHARACTER);
        (text, "pdf", garbled)
    } else if let Some(reason) = not_text(path, bytes) {
        return Err(reason);
    } else {
        let (text, garbled) = decode(bytes);
        let language = language::detect(path, &text);
        (text.into_owned(), language, garbled)
    };
    analyze_text(path, text, language, marked_generated, Flaws { masked: false, garbled })
}

/// Analyses the text that an earlier version stored for a file, whose own bytes are not at hand.
pub fn analyze_again(path: &str, text: String, language: &str) -> Result<Document, Skip> {
    if let Some(reason) = secrets::withheld_by_name(path) {
        return Err(reason);
    }
    let language = if language == "pdf" { "pdf" } else { language::detect(path, &text) };
    let flaws = Flaws::left_in(&text);
    analyze_text(path, text, language, None, flaws)
}

/// Whether the name of a file says that it is code or a build file, rather than data or prose.
pub fn is_source_code(path: &str) -> bool {
    language::has_definitions(language::detect(path, ""))
}

fn analyze_text(
    path: &str,
    text: String,
    language: &'static str,
    marked_generated: Option<bool>,
    mut flaws: Flaws,
) -> Result<Document, Skip> {
    if secrets::is_key_file(path, &text) {
        return Err(Skip::PrivateKey);
    }
    let stars_before = stars(&text);
    let mut text = secrets::mask_secrets(text);

    let origin = match marked_generated {
        Some(false) => Origin::Written,
        Some(true) => generated::origin(path, language, &text).max(Origin::Generated),
        None => generated::origin(path, language, &text),
    };
    let kind = match origin {
        Origin::Written => kind::of(path, language, &text),
        Origin::Generated | Origin::Data => Kind::Generated,
    };
    let (view, units) = divide(path, language, origin, &mut text);
    flaws.masked |= stars(&text) != stars_before;
    Ok(Document { text, view, language: language.to_owned(), kind, units, flaws })
}

/// Masking writes nothing else, so it shows in this count.
fn stars(text: &str) -> usize {
    memchr::memchr_iter(b'*', text.as_bytes()).count()
}

fn divide(
    path: &str,
    language: &str,
    origin: Origin,
    text: &mut String,
) -> (Option<String>, Vec<Unit>) {
    if origin == Origin::Data {
        return (None, units::from_data(text));
    }
    if origin == Origin::Written
        && let Some(division) = documents::divide(path, language, text)
    {
        let view = division.view.map(|view| secrets::mask_view(view, text));
        let units = units::within_limits(view.as_deref().unwrap_or(text), division.units);
        return (view, units);
    }
    let outline = match origin {
        _ if !language::has_definitions(language) => Outline::default(),
        Origin::Written => {
            syntax::outline(path, language, text).unwrap_or_else(|| guess::outline(language, text))
        }
        Origin::Generated | Origin::Data => guess::outline(language, text),
    };
    (None, units::from_outline(text, language, outline))
}
