//! The invariants of a [`Document`], stated plainly for tests and fuzzers.

use super::{MAX_UNIT_BYTES, count_newlines, has_word};
use crate::{Document, MAX_UNIT_LINES};

impl Document {
    /// Names the first invariant that does not hold.
    pub fn check(&self) -> Result<(), String> {
        let text = self.readable();
        if count_newlines(text) != count_newlines(&self.text) {
            return Err("the view and the text differ in their number of lines".into());
        }
        let (mut done, mut line) = (0, 1);
        for unit in &self.units {
            let fail = |fault: &str| Err(format!("{fault}: {unit:?}"));
            let (start, end) = (unit.bytes.start as usize, unit.bytes.end as usize);
            let (Some(gap), Some(body)) = (text.get(done..start), text.get(start..end)) else {
                return fail("out of order, out of bounds or inside a character");
            };
            let start_line = line + count_newlines(gap);
            line = start_line + count_newlines(body);
            done = end;
            if has_word(gap) {
                return fail("words are left out before");
            } else if body.is_empty() || body.len() > MAX_UNIT_BYTES {
                return fail("empty or too many bytes");
            } else if (unit.start_line, unit.end_line) != (start_line, line) {
                return fail("its lines are not those of its bytes");
            } else if line - start_line >= MAX_UNIT_LINES {
                return fail("too many lines");
            } else if !(start_line..=line).contains(&unit.heading_line) {
                return fail("its heading lies outside it");
            }
        }
        if has_word(&text[done..]) { Err("words are left out at the end".into()) } else { Ok(()) }
    }
}
