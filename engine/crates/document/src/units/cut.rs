//! Cutting text to size by blank lines and indentation.

use std::ops::Range;

use super::MAX_UNIT_BYTES;
use crate::MAX_UNIT_LINES;

/// How large pieces may be.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// A cut leaves at least this many lines before it, if the bytes allow.
    least_lines: usize,
    most_lines: usize,
    most_bytes: usize,
}

impl Size {
    /// For what belongs together, and is cut only because it must be.
    pub(super) const WHOLE: Self =
        Self { least_lines: 60, most_lines: MAX_UNIT_LINES as usize, most_bytes: MAX_UNIT_BYTES };
    pub(super) const BLOCK: Self = Self { least_lines: 12, most_lines: 48, most_bytes: 4 << 10 };
    pub(super) const DATA: Self = Self { least_lines: 180, ..Self::WHOLE };
}

/// Pieces of `range` that neither begin with a blank line nor end in white space.
pub(super) fn pieces(
    text: &str,
    range: Range<usize>,
    size: Size,
) -> impl Iterator<Item = Range<usize>> {
    let text = &text[..range.start + text[range.clone()].trim_ascii_end().len()];
    let mut at = range.start;
    std::iter::from_fn(move || {
        let first = text.len() - text[at..].trim_ascii_start().len();
        if first == text.len() {
            return None;
        }
        let line = text[at..first].rfind('\n').map_or(at, |newline| at + newline + 1);
        let start = if first - line < size.most_bytes / 2 { line } else { first };
        at = start + first_piece(&text[start..], size);
        Some(start..start + text[start..at].trim_ascii_end().len())
    })
}

/// The length of the first piece.
fn first_piece(text: &str, size: Size) -> usize {
    let window = &text[..text.floor_char_boundary(size.most_bytes)];
    let newlines = || memchr::memchr_iter(b'\n', window.as_bytes());
    if window.len() == text.len() && newlines().count() < size.most_lines {
        return text.len();
    }
    let (mut best, mut previous) = (None, 0);
    for (index, newline) in newlines().take(size.most_lines).enumerate() {
        let next = &text.as_bytes()[newline + 1..];
        let cost = if index + 1 < size.least_lines {
            usize::MAX
        } else {
            cost_of_cut(&text.as_bytes()[previous..newline], &next[..next.len().min(128)])
        };
        if best.is_none_or(|(least, _)| cost <= least) {
            best = Some((cost, newline + 1));
        }
        previous = newline + 1;
    }
    best.map_or_else(|| between_words(window), |(_, end)| end)
}

/// Lowest after a blank line and before a line that is little indented.
fn cost_of_cut(before: &[u8], after: &[u8]) -> usize {
    let blanks = after.iter().take_while(|b| matches!(b, b' ' | b'\t'));
    let (length, indent) =
        blanks.fold((0, 0), |(n, width), &b| (n + 1, width + if b == b'\t' { 4 } else { 1 }));
    let parts = match (before.trim_ascii_end(), after.get(length)) {
        (_, Some(b'\n' | b'\r' | b'}' | b')' | b']' | b'{') | None) => 1000,
        ([], _) => 0,
        ([.., b'}'] | [.., b'}', b';' | b','], _) => 6,
        _ => 18,
    };
    indent + parts
}

fn between_words(window: &str) -> usize {
    let half = window.ceil_char_boundary(window.len() / 2);
    let tail = &window[half..];
    let found = tail
        .rmatch_indices([' ', ';', ','])
        .next()
        .or_else(|| tail.rmatch_indices(|c: char| !c.is_alphanumeric() && c != '_').next());
    found.map_or(window.len(), |(at, separator)| half + at + separator.len())
}
