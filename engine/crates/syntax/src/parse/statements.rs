//! A quick scan of C and C++ that sees brackets, and nothing inside them.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    /// A string, a character or a number.
    Literal,
    /// `(...)`, whole.
    Parens,
    /// `{...}`, whole.
    Braces,
    Mark(u8),
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub shape: Shape,
    pub bytes: Range<usize>,
}

/// A `#define`.
pub(super) struct Macro {
    pub bytes: Range<usize>,
    pub name: Range<usize>,
    /// Whether it lies outside all brackets.
    pub stands_alone: bool,
}

/// Yields tokens, passing over comments and preprocessor lines.
pub(super) struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    pub macros: Vec<Macro>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: text.as_bytes(), at: 0, macros: Vec::new() }
    }

    /// Braces come as marks, so that the caller can choose to enter them or [`Self::close`] them.
    pub fn next(&mut self) -> Option<Token> {
        loop {
            let start = self.at;
            let byte = *self.text.get(start)?;
            self.at += 1;
            let shape = match byte {
                0..=b' ' | b'\\' => continue,
                b'/' if self.skip_comment() => continue,
                b'#' => {
                    self.directive(false);
                    continue;
                }
                b'"' | b'\'' => {
                    self.skip_quoted(byte);
                    Shape::Literal
                }
                b'(' => {
                    self.close(b'(', b')');
                    Shape::Parens
                }
                _ if is_word(byte) => {
                    self.at = self.word_end(start);
                    if byte.is_ascii_digit() { Shape::Literal } else { Shape::Word }
                }
                _ => Shape::Mark(byte),
            };
            return Some(Token { shape, bytes: start..self.at });
        }
    }

    /// Moves past the bracket that matches the one just read, and returns that place.
    pub fn close(&mut self, open: u8, close: u8) -> usize {
        const NOTABLE: [bool; 256] = {
            let (mut table, bytes, mut i) = ([false; 256], b"(){}/#\"'", 0);
            while i < bytes.len() {
                table[bytes[i] as usize] = true;
                i += 1;
            }
            table
        };
        let mut depth = 1;
        while depth > 0 {
            let Some(skip) = self.text[self.at..].iter().position(|&b| NOTABLE[b as usize]) else {
                self.at = self.text.len();
                break;
            };
            let byte = self.text[self.at + skip];
            self.at += skip + 1;
            match byte {
                b'/' => _ = self.skip_comment(),
                b'#' => self.directive(true),
                b'"' | b'\'' => self.skip_quoted(byte),
                _ if byte == open => depth += 1,
                _ if byte == close => depth -= 1,
                _ => {}
            }
        }
        self.at
    }

    fn word_end(&self, start: usize) -> usize {
        start + self.text[start..].iter().take_while(|&&b| is_word(b)).count()
    }

    fn word_after(&self, at: usize) -> Range<usize> {
        let start = at + self.text[at..].iter().take_while(|b| matches!(b, b' ' | b'\t')).count();
        start..self.word_end(start)
    }

    fn skip_past(&mut self, end: &[u8]) {
        let rest = &self.text[self.at..];
        let last = end.len() - 1;
        let found = memchr::memchr_iter(end[last], rest).find(|&at| rest[..=at].ends_with(end));
        self.at += found.map_or(rest.len(), |at| at + 1);
    }

    /// After a `/`. A line comment's newline is left unread.
    fn skip_comment(&mut self) -> bool {
        let rest = &self.text[self.at..];
        match rest.first() {
            Some(b'/') => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            Some(b'*') => {
                self.at += 1;
                self.skip_past(b"*/");
            }
            _ => return false,
        }
        true
    }

    /// After a quote. One that is not closed ends with its line.
    fn skip_quoted(&mut self, quote: u8) {
        let (before, rest) = (&self.text[..self.at - 1], &self.text[self.at..]);
        let separates_digits = quote == b'\''
            && before.last().is_some_and(u8::is_ascii_hexdigit)
            && rest.first().is_some_and(u8::is_ascii_hexdigit)
            && rest.get(1) != Some(&b'\'');
        if separates_digits {
            return;
        }
        if quote == b'"'
            && matches!(before, [.., first, b'R'] if !is_word(*first) || b"8LuU".contains(first))
            && let Some(length) = rest.iter().take(17).position(|&b| b == b'(')
            && rest[..length].iter().all(|&b| is_word(b))
        {
            return self.skip_past(&[b")", &rest[..length], b"\""].concat());
        }
        while let Some(&byte) = self.text.get(self.at).filter(|&&byte| byte != b'\n') {
            let escaped = if self.text[self.at..].starts_with(b"\\\r\n") {
                2
            } else {
                usize::from(byte == b'\\')
            };
            self.at = self.text.len().min(self.at + 1 + escaped);
            if byte == quote {
                break;
            }
        }
    }

    /// After a `#`. Inside brackets only a conditional's first branch is read, because each branch
    /// may open or close the same bracket.
    fn directive(&mut self, in_brackets: bool) {
        let start = self.at - 1;
        let keyword = self.word_after(self.at);
        let argument = self.word_after(keyword.end);
        self.skip_line();
        match &self.text[keyword] {
            b"define" => {
                self.macros.push(Macro {
                    bytes: start..self.at,
                    name: argument,
                    stands_alone: !in_brackets,
                });
            }
            b"if" if &self.text[argument] == b"0" => self.skip_branch(true),
            b"else" | b"elif" if in_brackets => self.skip_branch(false),
            _ => {}
        }
    }

    /// Moves to the end of a directive, which backslashes and comments can carry over lines.
    fn skip_line(&mut self) {
        while let Some(skip) = memchr::memchr3(b'\n', b'/', b'"', &self.text[self.at..]) {
            let at = self.at + skip;
            self.at = at + 1;
            match self.text[..=at] {
                [.., b'/'] => _ = self.skip_comment(),
                [.., b'"'] => self.skip_quoted(b'"'),
                [.., b'\\', b'\n'] | [.., b'\\', b'\r', b'\n'] => {}
                _ => return self.at = at,
            }
        }
        self.at = self.text.len();
    }

    fn skip_branch(&mut self, until_else: bool) {
        let mut depth = 1;
        while depth > 0 && self.at < self.text.len() {
            self.skip_past(b"\n");
            let first = self.word_after(self.at).start;
            if self.text.get(first) == Some(&b'#') {
                match &self.text[self.word_after(first + 1)] {
                    b"if" | b"ifdef" | b"ifndef" => depth += 1,
                    b"endif" => depth -= 1,
                    b"else" | b"elif" if until_else && depth == 1 => depth = 0,
                    _ => {}
                }
            }
        }
        self.skip_line();
    }
}
