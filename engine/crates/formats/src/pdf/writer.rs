//! Joins glyphs into text, and infers spaces and lines from where they land.

use unicode_normalization::UnicodeNormalization;

/// Stands where text could not be read, so that a search can say that it did not see it all.
pub const UNREAD: char = char::REPLACEMENT_CHARACTER;

#[derive(Default)]
pub struct Writer {
    pub text: String,
    /// Where on the page the last glyph ended.
    end: Option<(f32, f32)>,
    /// A hyphenated word is being finished on the line where it began.
    owes_line: bool,
    /// Where the right-to-left letters begin that the text ends with.
    leftward: Option<usize>,
}

impl Writer {
    /// In ems. Kerning and letter-spacing stay under the first, and superscripts under the second.
    const WORD_GAP: f32 = 0.15;
    const LINE_GAP: f32 = 0.6;
    const PARAGRAPH_GAP: f32 = 1.7;
    /// Chinese and Japanese are justified by spreading their characters.
    const IDEOGRAPH_GAP: f32 = 0.8;
    /// More than a line holds. It bounds the cost of inserting.
    const MAX_LEFTWARD_BYTES: usize = 1024;

    /// Starts somewhere else, such as on a new page.
    pub fn begin(&mut self, separator: &str) {
        self.text.push_str(separator);
        (self.end, self.owes_line, self.leftward) = (None, false, None);
    }

    pub fn begin_line(&mut self) {
        self.new_line("", false);
        self.begin("");
    }

    /// Adds text that has no place on the page.
    pub fn lines(&mut self, text: &str) {
        for line in text.split(['\r', '\n']) {
            self.begin_line();
            self.push(line);
        }
    }

    pub fn unread(&mut self) {
        if !self.text.trim_end_matches(' ').ends_with(UNREAD) {
            self.text.push(UNREAD);
        }
        self.leftward = None;
    }

    /// `at` maps the glyph's space, in which it advances along x, to the page.
    pub fn glyph(&mut self, text: &str, at: [f32; 6], size: f32, width: f32) {
        let [a, b, c, d, x, y] = at;
        let mut is_left_of_last = false;
        if let Some((last_x, last_y)) = self.end {
            // Along and across the direction of writing, so that rotated pages read the same.
            let (dx, dy, scale) = (x - last_x, y - last_y, a.hypot(b));
            let along = (dx * a + dy * b) / (scale * scale * size);
            let across = ((dy * a - dx * b) / (scale * c.hypot(d) * size)).abs();
            let is_spread = text.starts_with(is_ideograph) && self.text.ends_with(is_ideograph);
            let gap = if is_spread { Self::IDEOGRAPH_GAP } else { Self::WORD_GAP };
            if across > Self::LINE_GAP {
                self.new_line(text, across > Self::PARAGRAPH_GAP);
            } else if !(-1.5..=gap).contains(&along) {
                self.space();
            }
            is_left_of_last = along * size < -width.abs().max(Self::WORD_GAP * size);
        }
        if text.starts_with(is_right_to_left) && !is_left_of_last {
            self.push_leftward(text);
        } else {
            self.leftward.take_if(|_| !text.trim().is_empty());
            self.push(text);
        }
        self.end = Some((x + width * a, y + width * b));
    }

    /// Writes characters as people type them, so that "ﬁle" is found as "file".
    fn push(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                // Radicals that stand for ideographs, ligatures, and the shapes of Arabic letters.
                '\u{2e80}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}' => {
                    self.text.extend(std::iter::once(c).nfkc());
                }
                // Selectors of a glyph's variant.
                '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' | '\u{feff}' => {}
                '\u{ad}' => self.text.push('-'),
                _ if c.is_whitespace() => self.space(),
                _ if c.is_control() || c == UNREAD => self.unread(),
                _ => self.text.push(c),
            }
        }
    }

    /// Hebrew and Arabic are drawn from the left like all else, so from their last letter.
    fn push_leftward(&mut self, text: &str) {
        let length = self.text.len();
        let start = self.leftward.filter(|start| length - start < Self::MAX_LEFTWARD_BYTES);
        let start = start.unwrap_or(length);
        let later = self.text.split_off(start);
        self.push(text);
        if later.ends_with(' ') {
            self.space();
        }
        self.text.push_str(later.trim_end_matches(' '));
        self.leftward = Some(start);
    }

    fn space(&mut self) {
        if self.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text.push(if std::mem::take(&mut self.owes_line) { '\n' } else { ' ' });
        }
    }

    fn new_line(&mut self, next: &str, is_paragraph: bool) {
        self.leftward = None;
        if self.text.ends_with(' ') {
            self.text.pop();
        }
        let stem = self.text.strip_suffix(['-', '\u{2010}']).filter(|stem| {
            !is_paragraph
                && stem.ends_with(char::is_lowercase)
                && next.starts_with(char::is_lowercase)
        });
        self.owes_line = stem.is_some();
        if let Some(stem) = stem {
            self.text.truncate(stem.len());
        } else if self.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text.push_str(if is_paragraph { "\n\n" } else { "\n" });
        }
    }
}

fn is_ideograph(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff9f}')
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
        && !c.is_numeric()
}
