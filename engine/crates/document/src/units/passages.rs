//! Units that are short enough to be embedded whole.

use std::ops::Range;

use super::cut::Size;
use super::{Label, Writer, has_word};
use crate::{Role, Unit};

/// With its heading, this is about as much as a card holds.
const WORDS: usize = 28;
/// The end of a sentence or a paragraph ends a passage that has this many words.
const LEAST_WORDS: usize = 12;
/// A shorter end would get no card, so it stays with the passage before it.
const SHORTEST_BYTES: usize = 32;
/// Text without spaces counts a word for each this many bytes.
const WORD_BYTES: usize = 8;

/// Cuts each unit of prose into passages, which keep its name and scope.
pub fn into_passages(text: &str, units: &[Unit]) -> Vec<Unit> {
    let mut out = Writer::new(text);
    // Plain text is taken as one run, since a short block by itself would get no card.
    let is_plain = |unit: &Unit| unit.name.is_empty() && unit.role != Role::Data;
    for run in units.chunk_by(|a, b| is_plain(a) && is_plain(b) && a.scope == b.scope) {
        let (unit, last) = (&run[0], &run[run.len() - 1]);
        let (mut start, end) = (unit.bytes.start as usize, last.bytes.end as usize);
        let mut role = if unit.role == Role::Block { Role::Section } else { unit.role };
        let first = out.units.len();
        while start < end {
            let rest = &text[start..end];
            let mut length = if role == Role::Data { rest.len() } else { first_passage(rest) };
            if rest.len() - length < SHORTEST_BYTES {
                length = rest.len();
            }
            let label = Label { role, name: &unit.name, scope: &unit.scope, heading: start };
            if has_word(&text[start..start + length]) {
                out.push(start..start + length, Size::WHOLE, label);
                role = Role::Continuation;
            }
            start += length;
        }
        if let Some(head) = out.units.get_mut(first) {
            head.defines.clone_from(&unit.defines);
        }
    }
    out.units
}

/// A unit for each of `passages`, which are in order, or several for one that is too long.
pub fn from_passages(text: &str, passages: &[Range<usize>]) -> Vec<Unit> {
    let mut out = Writer::new(text);
    for passage in passages {
        out.push(passage.clone(), Size::WHOLE, Label::unnamed(Role::Section, ""));
    }
    out.units
}

/// The length of the first passage.
fn first_passage(text: &str) -> usize {
    let (mut words, mut length, mut best) = (0, 0, None);
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let counts = if word.is_empty() { 0 } else { (word.len() / WORD_BYTES).max(1) };
        if words + counts > WORDS {
            let cut = || length + piece.floor_char_boundary((WORDS - words) * WORD_BYTES);
            return best.unwrap_or_else(|| if words < LEAST_WORDS { cut() } else { length });
        }
        (words, length) = (words + counts, length + piece.len());
        if words >= LEAST_WORDS && (word.ends_with(['.', '!', '?']) || piece == "\n") {
            best = Some(length);
        }
    }
    length
}
