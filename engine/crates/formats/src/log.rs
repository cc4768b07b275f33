//! Logs, by entry. An entry starts at a line with a time or a level, and takes in what follows.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;
use winze_document::Role;
use xxhash_rust::xxh3::xxh3_64;

use super::Division;
use super::parts::{Part, Parts, lines};

/// How far into a line its time may stand. A web server puts the client's address first.
const PREFIX_BYTES: usize = 120;

/// A time or a date, a structured line, or the first line of a crash.
static STAMPED: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r#"^(?:\S.*)? \d:\d\d:\d\d
        | ^\[? (?: \d{4}[-/.]\d\d[-/.]\d\d | \d\d?[-/.]\d\d?[-/.]\d{4} | \d{10} )
        | ^\[ \x20* \d+\.\d{3,} \]
        | ^(?: \{" | level= | ts= | panic:\x20 | Exception\x20in\x20thread\x20 )"#,
    )
});

static LEVELLED: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"^\[? (?i: trace|debug|info|notice|warn|warning|error|severe|fatal|critical ) [\]:\s]")
});

/// Lines of a stack trace that may hold a time: in an exception's message, or because a
/// collector such as Docker or journald stamps every frame.
static TRACE: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"^(?: [[:word:].$]* (?:Exception|Error) | Caused\x20by ) :
        | (?:\t|\x20\x20|\#011) (?: at\x20[[:word:].$/<>]+\x20?\( | \.\.\.\x20\d+\x20more$ )",
    )
});

static COLOUR: LazyLock<Regex> = LazyLock::new(|| compile(r"\x1b \[ [0-9;]* [mK]"));

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?x){}", pattern.replace(r"\d", "[0-9]")))
        .expect("the pattern is a tested constant")
}

pub fn without_colour(text: &str) -> Cow<'_, str> {
    COLOUR.replace_all(text, "")
}

pub fn divide(text: &str) -> Option<Division> {
    // A colour code would hide the time or level that starts an entry.
    match without_colour(text) {
        Cow::Borrowed(_) => entries(text)?.divide(text),
        Cow::Owned(view) => entries(&view)?.divide_view(view),
    }
}

fn entries(text: &str) -> Option<Parts> {
    // Where entries begin with times, a line with only a level is part of a message.
    let mut has_times = false;
    let starts = lines(text).filter(|(_, line)| {
        let prefix = &line[..line.floor_char_boundary(PREFIX_BYTES)];
        let is_marked = STAMPED.is_match(prefix) || (!has_times && LEVELLED.is_match(prefix));
        let starts = is_marked && !TRACE.is_match(prefix);
        has_times |= starts && prefix.bytes().take(2).any(|b| b.is_ascii_digit());
        starts
    });
    let mut starts = starts.map(|(at, _)| at).peekable();
    starts.peek()?;
    let mut parts = Parts::new();
    let mut seen = HashSet::default();
    let mut wording = Vec::new();
    while let Some(start) = starts.next() {
        let entry = &text.as_bytes()[start..starts.peek().copied().unwrap_or(text.len())];
        // An entry that repeats another but for its numbers and ids would repeat its card too.
        let words = entry.split(|b| b.is_ascii() && !b.is_ascii_alphanumeric());
        wording.clear();
        wording.extend(words.filter(|word| !word.iter().any(u8::is_ascii_digit)).flatten());
        let role = if seen.insert(xxh3_64(&wording)) { Role::Record } else { Role::Data };
        parts.push(Part::new(start, role));
    }
    Some(parts)
}
