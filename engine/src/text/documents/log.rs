//! Logs, by entry. An entry starts at a line with a time or a level, and takes in what follows.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

use super::Division;
use super::parts::{Part, Parts, lines};
use crate::text::Role;

/// How far into a line its time may stand. A web server puts the client's address first.
const PREFIX_BYTES: usize = 120;

static STARTS_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x-u)
        ^(?:[^\s].*?)?? \d:\d\d:\d\d
        | ^\[? (?: \d{4}[-/.]\d\d[-/.]\d\d | \d\d?[-/.]\d\d?[-/.]\d{4} | \d{10} | \x20*\d+\.\d{3,}\] )
        | ^\[? (?i: trace|debug|info|notice|warn|warning|error|severe|fatal|critical ) [\]:\s]
        | ^(?: \{" | level= | ts= | panic:\x20 | Exception\x20in\x20thread\x20 )"#,
    )
    .expect("valid")
});

/// Lines of a stack trace that may hold a time: in an exception's message, or because a
/// collector such as Docker or journald stamps every line.
static CONTINUES_TRACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x-u)
        ^[\w.$]+ (?:Exception|Error) :
        | (?:^|\s) (?: Caused\x20by:\x20 | Traceback\x20\(most | \.\.\.\x20\d+\x20more$ )
        | (?:\t|\x20\x20|\#011) (?: at\x20[\w.$/<>]+\x20?\( | File\x20" | /\S+\.go:\d )"#,
    )
    .expect("valid")
});

pub fn divide(text: &str) -> Option<Division> {
    let starts = lines(text).filter(|(_, line)| {
        let prefix = &line.as_bytes()[..line.len().min(PREFIX_BYTES)];
        STARTS_ENTRY.is_match(prefix) && !CONTINUES_TRACE.is_match(prefix)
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
    parts.divide(text)
}
