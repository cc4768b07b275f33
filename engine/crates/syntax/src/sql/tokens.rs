//! The tokens of SQL, with each dialect's ways to quote and to end a statement.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    /// A name in quotes, backticks or square brackets.
    Quoted,
    String,
    /// It ends a statement whatever is open: `GO`, `/`, or what `DELIMITER` has set.
    Separator,
    Mark(u8),
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub shape: Shape,
    pub start: usize,
    pub text: &'a str,
}

impl Token<'_> {
    pub fn is_any(&self, keywords: &[&str]) -> bool {
        self.shape == Shape::Word && keywords.iter().any(|one| one.eq_ignore_ascii_case(self.text))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Passes over comments, a client's own commands, and the rows after `COPY`.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    at: usize,
    previous: &'a str,
    /// What ends statements besides `;`. The closing quote of a `DO` block does, too.
    delimiter: Option<&'a str>,
    in_do_block: bool,
    /// Only MySQL has backticks, and only there does a backslash escape in any string.
    is_mysql: bool,
    /// Where the last `\.` is. A `COPY` after that has its rows elsewhere.
    last_rows_end: usize,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'#' | b'@' | 0x80..)
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        let last_rows_end = memchr::memmem::rfind(text.as_bytes(), b"\n\\.").unwrap_or(0);
        Self {
            text,
            at,
            previous: "",
            delimiter: None,
            in_do_block: false,
            is_mysql: false,
            last_rows_end,
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
    }

    fn skip_past(&mut self, end: &str) {
        let found = memchr::memmem::find(self.rest(), end.as_bytes());
        self.at = found.map_or(self.text.len(), |found| self.at + found + end.len());
    }

    fn skip_string(&mut self, has_escapes: bool) {
        let escape = if has_escapes { b'\\' } else { b'\'' };
        while let Some(found) = memchr::memchr2(b'\'', escape, self.rest()) {
            let is_end = self.rest()[found] == b'\'';
            self.at = self.text.len().min(self.at + found + if is_end { 1 } else { 2 });
            if is_end {
                return;
            }
        }
        self.at = self.text.len();
    }

    fn begins_line(&self, start: usize) -> bool {
        let before = self.text.as_bytes()[..start].iter().rfind(|b| !matches!(b, b' ' | b'\t'));
        before.is_none_or(|&byte| byte == b'\n')
    }

    fn ends_line(&self) -> bool {
        let after = self.rest().iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r' | b';'));
        after.is_none_or(|&byte| byte == b'\n')
    }

    /// After a `$`: the length of the rest of `$tag$`.
    fn dollar_tag(&self) -> Option<usize> {
        let length = self.rest().iter().take(64).position(|&byte| !is_word(byte))?;
        (self.rest()[length] == b'$').then_some(length + 1)
    }

    /// After a `[`: the length of the rest of a name, as against a subscript.
    fn bracketed(&self) -> Option<usize> {
        let length = self.rest().iter().take(256).position(|byte| b"]'[\n".contains(byte))?;
        (self.rest()[length] == b']').then_some(length + 1)
    }

    fn word(&mut self, start: usize) -> Shape {
        self.skip_while(is_word);
        // A name may have a `$` in it, but `END$$` is a word and a delimiter.
        while matches!(*self.rest(), [b'$', next, ..] if is_word(next)) && self.delimiter.is_none()
        {
            self.at += 1;
            self.skip_while(is_word);
        }
        let is = |keyword: &str| self.text[start..self.at].eq_ignore_ascii_case(keyword);
        if is("go") && self.begins_line(start) && self.ends_line() {
            return Shape::Separator;
        } else if is("delimiter") && self.begins_line(start) {
            self.skip_while(|byte| byte == b' ' || byte == b'\t');
            let from = self.at;
            self.skip_while(|byte| !byte.is_ascii_whitespace());
            let delimiter = &self.text[from..self.at];
            // `COPY` has an option of that name, and a table may have such a column.
            if (1..=8).contains(&delimiter.len())
                && !delimiter.contains(|c: char| c.is_alphanumeric() || c == '\'')
            {
                self.delimiter = Some(delimiter).filter(|&delimiter| delimiter != ";");
                self.is_mysql = true;
                return Shape::Separator;
            }
            self.at = start + "delimiter".len();
        } else if is("stdin")
            && self.previous.eq_ignore_ascii_case("from")
            && start < self.last_rows_end
        {
            self.skip_past("\n\\.");
            return Shape::Separator;
        }
        Shape::Word
    }

    /// Reads what starts here. `None` if that is no token.
    fn shape(&mut self) -> Option<Shape> {
        let (start, rest) = (self.at, self.rest());
        if let Some(delimiter) = self.delimiter.filter(|one| rest.starts_with(one.as_bytes())) {
            self.at += delimiter.len();
            self.delimiter.take_if(|_| std::mem::take(&mut self.in_do_block));
            return Some(Shape::Separator);
        }
        self.at += 1;
        match *rest {
            [0..=b' ', ..] => {}
            [b'-', b'-', ..] => self.skip_past("\n"),
            [b'#', b' ' | b'#' | b'-', ..] | [b'\\', ..] if self.begins_line(start) => {
                self.skip_past("\n")
            }
            // MySQL runs what is in `/*!50001 ... */`.
            [b'/', b'*', b'!', ..] => {
                self.at += 2;
                self.skip_while(|byte| byte.is_ascii_digit());
            }
            [b'*', b'/', ..] => self.at += 1,
            [b'/', b'*', ..] => {
                self.at += 1;
                self.skip_past("*/");
            }
            [b'/', ..] if self.begins_line(start) && self.ends_line() => {
                return Some(Shape::Separator);
            }
            [b'\'', ..] => {
                self.skip_string(self.is_mysql || self.previous.eq_ignore_ascii_case("e"));
                return Some(Shape::String);
            }
            [quote @ (b'"' | b'`'), ..] => {
                self.is_mysql |= quote == b'`';
                self.skip_past(&self.text[start..self.at]);
                return Some(Shape::Quoted);
            }
            [b'[', ..] if let Some(length) = self.bracketed() => {
                self.at += length;
                return Some(Shape::Quoted);
            }
            [b'$', ..] if let Some(length) = self.dollar_tag() => {
                self.at += length;
                let quote = &self.text[start..self.at];
                // Migrations wrap their definitions in `DO $$ ... $$`.
                if self.previous.eq_ignore_ascii_case("do") {
                    (self.delimiter, self.in_do_block) = (Some(quote), true);
                    return None;
                }
                self.skip_past(quote);
                return Some(Shape::String);
            }
            [byte, ..] if is_word(byte) => return Some(self.word(start)),
            [byte, ..] => return Some(Shape::Mark(byte)),
            [] => {}
        }
        None
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        while self.at < self.text.len() {
            let start = self.at;
            if let Some(shape) = self.shape() {
                self.previous = &self.text[start..self.at];
                return Some(Token { shape, start, text: self.previous });
            }
        }
        None
    }
}
