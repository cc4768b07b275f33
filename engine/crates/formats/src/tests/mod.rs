//! What holds for every format, and the helpers that each format's tests share.

mod prose;
mod records;

use winze_document::Unit;

use super::parts::line_feeds;
use super::{Division, divide};

const SAMPLES: [(&str, &str); 13] = [
    ("markdown", "runbook.md"),
    ("restructuredtext", "django-shortcuts.txt"),
    ("text", "django-shortcuts.txt"),
    ("asciidoc", "asciidoctor-syntax.adoc"),
    ("html", "libffi-introduction.html"),
    ("pdf", "runbook.md"),
    ("json", "advisories.json"),
    ("jsonl", "issues.jsonl"),
    ("csv", "tickets.csv"),
    ("tsv", "debian-releases.csv"),
    ("yaml", "rules.yaml"),
    ("notebook", "nbdime-outputs.ipynb"),
    ("log", "service.log"),
];

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn sample(name: &str) -> String {
    String::from_utf8(fixture(name)).unwrap()
}

/// A unit and its text.
#[derive(Debug)]
pub struct Piece {
    pub unit: Unit,
    pub text: String,
}

/// Divides `text`, and checks everything that callers rely on.
fn try_pieces(language: &str, text: &str) -> Option<Vec<Piece>> {
    let Division { view, units } = divide(&format!("file.{language}"), language, text)?;
    let readable = view.as_deref().unwrap_or(text);
    assert_eq!(line_feeds(readable), line_feeds(text), "{language} {text:?}");
    let mut end = 0;
    let mut pieces = Vec::new();
    for unit in units {
        let range = unit.bytes.start as usize..unit.bytes.end as usize;
        assert!(end <= range.start && !range.is_empty(), "{unit:?} in {text:?}");
        assert!(!readable[end..range.start].contains(char::is_alphanumeric), "{text:?}");
        assert_eq!(unit.start_line as usize, 1 + line_feeds(&readable[..range.start]));
        assert_eq!(unit.end_line as usize, 1 + line_feeds(&readable[..range.end]));
        assert!((unit.start_line..=unit.end_line).contains(&unit.heading_line));
        assert!(!unit.name.contains('\n') && !unit.scope.contains('\n'));
        end = range.end;
        pieces.push(Piece { text: readable[range].to_owned(), unit });
    }
    assert!(!readable[end..].contains(char::is_alphanumeric), "{text:?}");
    Some(pieces)
}

pub fn pieces(language: &str, text: &str) -> Vec<Piece> {
    try_pieces(language, text).expect("it parses")
}

/// Each unit as `lines scope > name`.
pub fn outline(pieces: &[Piece]) -> Vec<String> {
    let entry = |Piece { unit, .. }: &Piece| {
        let trail = [&*unit.scope, &*unit.name].into_iter().filter(|part| !part.is_empty());
        let trail = trail.collect::<Vec<_>>().join(" > ");
        format!("{}-{} {trail}", unit.start_line, unit.end_line).trim_end().to_owned()
    };
    pieces.iter().map(entry).collect()
}

#[rustfmt::skip]
const SYNTAX: [&str; 44] = [
    "\n", "\r\n", "\r", "\n\n", " ", "\t", "é", "日本", "\u{feff}", "\u{c}", "\0", "\"", "\\", ",", ";",
    "{", "}", "[", "]", ": ", "- ", "? ", "&a ", "*a", "# ", "\n---\n", "\n====\n", "```", "1. ",
    "<h1>", "</h1>", "<pre>", "<script>", "<!--", "<", "&#10;", "&amp", "\\u00e9", "\\n", "id", "7",
    "sep=", "10:00:00 ", "\u{1b}[0m",
];

#[test]
fn damaged_and_arbitrary_text_keeps_the_invariants() {
    let mut random = fastrand::Rng::with_seed(7);
    for (language, name) in SAMPLES {
        let original = sample(name);
        let mut divided = 0;
        for round in 0..600 {
            let (mut text, edits) = match round % 2 {
                0 => (original.clone(), random.usize(1..5)),
                _ => (String::new(), random.usize(1..40)),
            };
            for _ in 0..edits {
                let start = text.floor_char_boundary(random.usize(..=text.len()));
                let end = text.floor_char_boundary(start + random.usize(..3) * random.usize(..3));
                text.replace_range(start..end, SYNTAX[random.usize(..SYNTAX.len())]);
            }
            divided += usize::from(try_pieces(language, &text).is_some());
        }
        assert!(divided > 20, "only {divided} {language} texts got past the parser");
    }
}

#[test]
fn line_ends_do_not_change_the_units() {
    for (language, name) in SAMPLES {
        let words = |text: &str| -> Vec<_> {
            let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
            let units = pieces(language, text).into_iter();
            units.map(|p| (p.unit.role, p.unit.name, p.unit.scope, words(&p.text))).collect()
        };
        let text = sample(name);
        assert_eq!(words(&text.replace('\n', "\r\n")), words(&text), "{name} with CRLF");
        if matches!(language, "markdown" | "text" | "asciidoc" | "jsonl" | "csv" | "log") {
            assert_eq!(words(&text.replace('\n', "\r")), words(&text), "{name} with CR");
        }
    }
}

#[test]
fn deep_nesting_is_harmless() {
    let nested = |open: &str, close: &str| open.repeat(50_000) + "\"word\"" + &close.repeat(50_000);
    assert_eq!(pieces("json", &nested("[", "]")).len(), 1);
    assert!(pieces("json", &nested("{\"a\":", "}")).len() < 10);
    assert_eq!(pieces("html", &nested("<div>", "</div>"))[0].text, "\"word\"");
    assert_eq!(pieces("markdown", &nested("> ", "")).len(), 1);
    assert!(try_pieces("yaml", &nested("[", "]")).is_none());
    assert!(try_pieces("yaml", &nested("- ", "")).is_none());
}

#[test]
fn text_that_is_not_its_format_is_left_to_the_caller() {
    for (language, text) in [
        ("json", "{\"id\": 1,,}"),
        ("jsonl", "not\nrecords\n"),
        ("yaml", "a: [1\nb: 2\n"),
        ("notebook", "{\"name\": \"no cells\"}"),
        ("csv", "one column\nof words\n"),
        ("log", "no line\nhas a time\n"),
        ("text", "Dear all,\n\n----------\n\nregards\n"),
        ("rust", "# Title\n"),
    ] {
        assert!(try_pieces(language, text).is_none(), "{language}");
    }
}
