//! Hiding parts of a text from a parser, while every offset and line stays where it was.

use std::ops::Range;

pub(crate) struct Blanked(Vec<u8>);

impl Blanked {
    pub fn new(text: &str) -> Self {
        Self(text.as_bytes().to_vec())
    }

    /// Turns all but the newlines into spaces.
    pub fn blank(&mut self, bytes: Range<usize>) {
        let hidden = self.0.get_mut(bytes).unwrap_or_default();
        hidden.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }

    /// Writes `marks` over blanks, if there is room for them.
    pub fn write(&mut self, at: usize, marks: &str) -> bool {
        let room = self.0.get_mut(at..at + marks.len());
        let room = room.filter(|room| room.iter().all(|&byte| byte == b' '));
        room.map(|room| room.copy_from_slice(marks.as_bytes())).is_some()
    }

    /// `None` if only part of a character was blanked.
    pub fn into_text(self) -> Option<String> {
        String::from_utf8(self.0).ok()
    }
}
