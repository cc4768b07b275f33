//! Writes a readable view of a source, keeping every word on the line that it came from.

use super::parts::line_feeds;

pub struct View<'a> {
    source: &'a str,
    /// The source's LFs before this offset have been written.
    reached: usize,
    text: String,
}

impl<'a> View<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, reached: 0, text: String::new() }
    }

    /// Moves down to the line on which the source's `offset` lies.
    pub fn advance_to(&mut self, offset: usize) {
        let offset = self.source.floor_char_boundary(offset).max(self.reached);
        self.text.extend(std::iter::repeat_n('\n', line_feeds(&self.source[self.reached..offset])));
        self.reached = offset;
    }

    /// Moves down one line, unless the source has no LF left before `limit`.
    pub fn next_line(&mut self, limit: usize) {
        let ahead = self.source.as_bytes().get(self.reached..limit).unwrap_or_default();
        match memchr::memchr(b'\n', ahead) {
            Some(at) => self.advance_to(self.reached + at + 1),
            None => {
                self.advance_to(limit);
                self.separate();
            }
        }
    }

    /// Writes on the current line, whatever line ends `text` holds.
    pub fn write(&mut self, text: &str) {
        self.text.extend(text.chars().map(|c| if matches!(c, '\n' | '\r') { ' ' } else { c }));
    }

    /// Keeps the next word apart from the last.
    pub fn separate(&mut self) {
        if self.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text.push(' ');
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn finish(mut self) -> String {
        self.advance_to(self.source.len());
        self.text
    }
}
