//! The tokens of C and C++, from every branch of the preprocessor's conditions.

use std::ops::Range;

#[derive(Clone, Copy)]
pub(super) struct Token {
    start: u32,
    end: u32,
    /// For an opening bracket, the index of the token that closes it. Otherwise 0.
    pub close: u32,
    pub is_word: bool,
}

impl Token {
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'t> {
    text: &'t [u8],
    at: usize,
    /// How many braces are open.
    depth: u32,
    /// For each open `#if`: the depth there, and whether an earlier branch has changed it. Later
    /// branches then open or close the same braces, and theirs are dropped.
    conditions: Vec<(u32, bool)>,
    is_in_directive: bool,
    /// The preprocessor lines that have been passed, less their `#`.
    pub directives: Vec<Range<usize>>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        let (conditions, directives) = Default::default();
        Self {
            text: text.as_bytes(),
            at: 0,
            depth: 0,
            conditions,
            is_in_directive: false,
            directives,
        }
    }

    /// For the inside of the directive that starts at `at`.
    pub fn inside(text: &'t str, at: usize) -> Self {
        Self { at, is_in_directive: true, ..Self::new(text) }
    }

    /// Adds the tokens up to `end`.
    pub fn tokens(&mut self, end: usize, out: &mut Vec<Token>) {
        while self.at < end {
            let (start, byte) = (self.at, self.text[self.at]);
            self.at += 1;
            let is_token = match (byte, self.text.get(self.at)) {
                (..=b' ' | b'\\', _) => false,
                (b'-', Some(b'>'))
                | (b':', Some(b':'))
                | (b'=', Some(b'='))
                | (b'#', Some(b'#')) => {
                    self.at += 1;
                    true
                }
                _ if is_word(byte) => {
                    let continues = |&&next: &&u8| {
                        is_word(next) || byte.is_ascii_digit() && matches!(next, b'.' | b'\'')
                    };
                    self.at += self.text[self.at..].iter().take_while(continues).count();
                    !matches!(self.text.get(self.at), Some(b'"'))
                }
                _ => self.mark(byte),
            };
            if is_token {
                out.push(Token {
                    start: start as u32,
                    end: self.at as u32,
                    close: 0,
                    is_word: is_word(byte) && !byte.is_ascii_digit(),
                });
            }
        }
    }

    /// Adds the tokens of only those statements of the file's own level that hold one of `spots`.
    pub fn statements_at(&mut self, mut spots: &[usize], out: &mut Vec<Token>) {
        while let Some(&spot) = spots.first() {
            let (start, depth, conditions, seen) =
                (self.at, self.depth, self.conditions.clone(), self.directives.len());
            self.skip_statement();
            if spot < self.at {
                let end = self.at;
                (self.at, self.depth, self.conditions) = (start, depth, conditions);
                self.directives.truncate(seen);
                self.tokens(end, out);
                spots = &spots[spots.partition_point(|&at| at < end)..];
            }
        }
        // A header may be included after the last use, for a definition.
        let rest = self.at;
        for at in memchr::memmem::find_iter(&self.text[rest..], b"#include") {
            self.at = rest + at + 1;
            self.directive();
        }
    }

    /// Moves past the next `;` outside all braces, or the next function body.
    fn skip_statement(&mut self) {
        const NOTABLE: [bool; 256] = {
            let (mut table, bytes, mut i) = ([false; 256], b"{};/#\"'", 0);
            while i < bytes.len() {
                table[bytes[i] as usize] = true;
                i += 1;
            }
            table
        };
        let mut is_body = false;
        while let Some(skip) = self.text[self.at..].iter().position(|&byte| NOTABLE[byte as usize])
        {
            let (at, byte) = (self.at + skip, self.text[self.at + skip]);
            self.at = at + 1;
            if byte == b'{' && self.depth == 0 {
                is_body = self.text[..at].trim_ascii_end().ends_with(b")");
            }
            self.mark(byte);
            if self.depth == 0 && (byte == b';' || byte == b'}' && is_body) {
                return;
            }
        }
        self.at = self.text.len();
    }

    /// Takes what starts with the mark that was just read, and says whether that is a token.
    fn mark(&mut self, byte: u8) -> bool {
        match byte {
            b'/' => return !self.skip_comment(),
            b'#' if !self.is_in_directive => {
                self.directive();
                return false;
            }
            b'"' | b'\'' => self.skip_quoted(byte),
            b'{' | b'}' if self.conditions.last().is_some_and(|&(_, is_muted)| is_muted) => {
                return false;
            }
            b'{' => self.depth += 1,
            b'}' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        true
    }

    fn skip_past(&mut self, end: &[u8]) {
        let (rest, last) = (&self.text[self.at..], end[end.len() - 1]);
        self.at += memchr::memchr_iter(last, rest)
            .find(|&at| rest[..=at].ends_with(end))
            .map_or(rest.len(), |at| at + 1);
    }

    fn skip_comment(&mut self) -> bool {
        match &self.text[self.at..] {
            rest @ [b'/', ..] => self.at += memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'*', ..] => {
                self.at += 1;
                self.skip_past(b"*/");
            }
            _ => return false,
        }
        true
    }

    /// One that is not closed ends with its line.
    fn skip_quoted(&mut self, quote: u8) {
        let rest = &self.text[self.at..];
        if quote == b'"'
            && self.text[..self.at - 1].ends_with(b"R")
            && let Some(length) =
                rest.iter().take(17).position(|&byte| !is_word(byte)).filter(|&at| rest[at] == b'(')
        {
            return self.skip_past(&[b")", &rest[..length], b"\""].concat());
        }
        let mut is_escaped = false;
        let length = rest.iter().position(|&byte| {
            let ends = !is_escaped && (byte == quote || byte == b'\n');
            is_escaped = if is_escaped { byte == b'\r' } else { byte == b'\\' };
            ends
        });
        self.at += length.map_or(rest.len(), |length| length + usize::from(rest[length] == quote));
    }

    fn directive(&mut self) {
        let start = self.at;
        while let Some(skip) = memchr::memchr3(b'\n', b'/', b'"', &self.text[self.at..]) {
            self.at += skip + 1;
            match self.text[..self.at] {
                [.., b'\\', b'\n'] | [.., b'\\', b'\r', b'\n'] => {}
                [.., b'\n'] => break,
                [.., byte] => _ = self.mark(byte),
                [] => {}
            }
        }
        if self.text[self.at - 1] != b'\n' {
            self.at = self.text.len();
        }
        match self.text[start..self.at].trim_ascii_start() {
            [b'i', b'f', ..] if self.conditions.len() < 64 => {
                self.conditions.push((self.depth, false))
            }
            [b'e', b'l', ..] => {
                if let Some((depth, is_muted)) = self.conditions.last_mut() {
                    *is_muted = *depth != self.depth;
                }
            }
            [b'e', b'n', ..] => _ = self.conditions.pop(),
            _ => {}
        }
        self.directives.push(start..self.at);
    }
}

/// Tells each opening bracket where it closes. A parenthesis does not outlast the braces around it.
pub(super) fn pair_brackets(tokens: &mut [Token], text: &str) {
    let (mut open, mut braces) = (Vec::new(), 0usize);
    for at in 0..tokens.len() {
        match text.as_bytes()[tokens[at].start as usize] {
            byte @ (b'(' | b'[' | b'{') => {
                braces += usize::from(byte == b'{');
                open.push((at, byte));
            }
            b')' | b']' => {
                if let Some((start, _)) = open.pop_if(|(_, byte)| *byte != b'{') {
                    tokens[start].close = at as u32;
                }
            }
            b'}' if braces > 0 => {
                braces -= 1;
                let start = std::iter::from_fn(|| open.pop()).find(|&(_, byte)| byte == b'{');
                if let Some((start, _)) = start {
                    tokens[start].close = at as u32;
                }
            }
            _ => {}
        }
    }
}
