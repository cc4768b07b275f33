//! The one place where a file's bytes become a [`Document`].

use winze_document::units::{self, Outline};
use winze_document::{Document, Flaws, Kind, MAX_FILE_BYTES, Skip, Unit, language};
use winze_formats as formats;
use winze_secrets as secrets;

use super::bytes::{decode, not_text};
use super::generated::{self, Authorship};
use super::kind;

/// The version of all that decides what is stored for a file: masking, kinds, units, facts, tokens and
/// cards. A release that changes any of them raises it, and every index is then analysed again.
pub const ANALYSIS_VERSION: u32 = 2;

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
    #[cfg(feature = "pdf")]
    if formats::is_pdf(path, bytes) {
        let text = formats::pdf_pages(bytes)?;
        let flaws = Flaws { masked: false, garbled: text.contains(char::REPLACEMENT_CHARACTER) };
        return analyze_text(path, text, "pdf", marked_generated, flaws);
    }
    if let Some(reason) = not_text(path, bytes) {
        return Err(reason);
    }
    let (text, garbled) = decode(bytes);
    let language = language::detect(path, &text);
    analyze_text(
        path,
        text.into_owned(),
        language,
        marked_generated,
        Flaws { masked: false, garbled },
    )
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

pub(crate) fn analyze_text(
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

    let authorship = match marked_generated {
        Some(false) => Authorship::Written,
        Some(true) => generated::authorship(path, language, &text).max(Authorship::Generated),
        None => generated::authorship(path, language, &text),
    };
    let kind = match authorship {
        Authorship::Written => kind::of(path, language, &text),
        Authorship::Generated | Authorship::Data => Kind::Generated,
    };
    let (view, units, facts) = divide(path, language, authorship, &mut text);
    flaws.masked |= stars(&text) != stars_before;
    Ok(Document { text, view, language: language.to_owned(), kind, units, flaws, facts })
}

/// Masking writes nothing else, so it shows in this count.
pub(crate) fn stars(text: &str) -> usize {
    memchr::memchr_iter(b'*', text.as_bytes()).count()
}

fn divide(
    path: &str,
    language: &str,
    authorship: Authorship,
    text: &mut String,
) -> (Option<String>, Vec<Unit>, Vec<u8>) {
    if authorship == Authorship::Data {
        return (None, units::from_data(text), Vec::new());
    }
    if authorship == Authorship::Written
        && let Some(division) = formats::divide(path, language, text)
    {
        let view = division.view.map(|view| secrets::mask_view(view, text));
        let units = units::within_limits(view.as_deref().unwrap_or(text), division.units);
        return (view, units, Vec::new());
    }
    let (outline, facts) = match authorship {
        _ if !language::has_definitions(language) => (Outline::default(), None),
        Authorship::Written => winze_syntax::read(path, language, text),
        Authorship::Generated | Authorship::Data => (winze_syntax::guess(language, text), None),
    };
    (
        None,
        units::from_outline(text, language, outline),
        facts.map(|facts| facts.encode()).unwrap_or_default(),
    )
}
