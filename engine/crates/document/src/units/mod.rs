//! From what is known of a text's structure to units that keep the invariants of a [`Document`].
//!
//! [`Document`]: super::Document

mod check;
mod comments;
mod cut;
mod outline;
mod passages;

pub use comments::Comments;
use std::ops::Range;

use super::{Role, Unit};
use cut::Size;
pub use outline::{Definition, Outline, Weight, from_outline};
pub use passages::{from_passages, into_passages};

/// No unit is longer than this.
pub const MAX_UNIT_BYTES: usize = 16 << 10;

/// Anything longer is a stray expression or string, and no name.
const MAX_NAME_BYTES: usize = 200;

/// Units for a text with nothing in it to name.
pub fn from_data(text: &str) -> Vec<Unit> {
    let mut out = Writer::new(text);
    out.push(0..text.len(), Size::DATA, Label::unnamed(Role::Data, ""));
    out.units
}

/// Splits the units that are too large, and makes blocks of any words that they leave out.
pub fn within_limits(text: &str, units: Vec<Unit>) -> Vec<Unit> {
    let mut out = Writer::new(text);
    let mut done = 0;
    for unit in units {
        let start = text.floor_char_boundary(unit.bytes.start as usize).max(done);
        let end = text.floor_char_boundary(unit.bytes.end as usize).max(start);
        out.push_words(done..start, Label::unnamed(Role::Block, ""));
        let first = out.units.len();
        let label = Label { role: unit.role, name: &unit.name, scope: &unit.scope, heading: start };
        out.push(start..end, Size::WHOLE, label);
        if let Some(head) = out.units.get_mut(first) {
            head.heading_line = unit.heading_line.clamp(head.start_line, head.end_line);
            head.defines = unit.defines;
        }
        done = end;
    }
    out.push_words(done..text.len(), Label::unnamed(Role::Block, ""));
    out.units
}

/// Whether nearly every word is a number.
pub fn is_numeric(text: &str) -> bool {
    let (mut numbers, mut others) = (0, 0);
    let words = text.as_bytes().split(|&b| !b.is_ascii_alphanumeric() && b != b'_' && b < 0x80);
    for first in words.filter_map(<[u8]>::first) {
        *(if first.is_ascii_digit() { &mut numbers } else { &mut others }) += 1;
        if others > 24 + numbers {
            return false;
        }
    }
    numbers > others * 4
}

fn has_word(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

fn count_newlines(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}

/// What a stretch of text is, before it is cut to size.
#[derive(Clone, Copy)]
struct Label<'a> {
    role: Role,
    name: &'a str,
    scope: &'a str,
    /// The offset of the name.
    heading: usize,
}

impl<'a> Label<'a> {
    fn unnamed(role: Role, scope: &'a str) -> Self {
        Self { role, name: "", scope, heading: 0 }
    }
}

/// Makes every unit. Ranges must come in order, so that lines are counted once.
struct Writer<'a> {
    text: &'a str,
    units: Vec<Unit>,
    /// An offset, and the line that it is on.
    counted: (usize, u32),
}

impl<'a> Writer<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, units: Vec::new(), counted: (0, 1) }
    }

    fn line_at(&mut self, offset: usize) -> u32 {
        let (from, line) = self.counted;
        self.counted = (offset, line + count_newlines(&self.text[from..offset]));
        self.counted.1
    }

    fn push_words(&mut self, range: Range<usize>, label: Label) {
        if has_word(&self.text[range.clone()]) {
            self.push(range, Size::BLOCK, label);
        }
    }

    fn push(&mut self, range: Range<usize>, size: Size, label: Label) {
        let mut named = false;
        for piece in cut::pieces(self.text, range, size) {
            let start_line = self.line_at(piece.start);
            let has_heading = piece.contains(&label.heading);
            let heading_line = if has_heading { self.line_at(label.heading) } else { start_line };
            let end_line = self.line_at(piece.end);
            let role = match label.role {
                Role::Block if piece.len() > 200 && is_numeric(&self.text[piece.clone()]) => {
                    Role::Data
                }
                Role::Block | Role::Data => label.role,
                // A comment too long to share a unit with what it describes comes before the name.
                _ if named || piece.end <= label.heading => Role::Continuation,
                role => role,
            };
            named |= piece.end > label.heading;
            self.units.push(Unit {
                bytes: piece.start as u32..piece.end as u32,
                start_line,
                end_line,
                heading_line,
                role,
                name: clip(label.name, MAX_NAME_BYTES),
                scope: clip(label.scope, 2 * MAX_NAME_BYTES),
                defines: Vec::new(),
            });
        }
    }
}

fn clip(text: &str, bytes: usize) -> String {
    text[..text.floor_char_boundary(bytes)].to_owned()
}
