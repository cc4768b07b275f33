//! Alphabets, and a cursor that knows quotes and escapes.

use std::ops::Range;

/// The places of secrets, in any order. They may overlap.
pub(crate) type Found = Vec<Range<usize>>;

pub(crate) type Alphabet = fn(u8) -> bool;
pub(crate) const ALNUM: Alphabet = |b| b.is_ascii_alphanumeric();
pub(crate) const HEX: Alphabet = |b| b.is_ascii_hexdigit();
pub(crate) const URL_SAFE: Alphabet = |b| ALNUM(b) || matches!(b, b'-' | b'_');
pub(crate) const DOTTED: Alphabet = |b| URL_SAFE(b) || b == b'.';
pub(crate) const BASE64: Alphabet = |b| ALNUM(b) || matches!(b, b'+' | b'/' | b'=');
pub(crate) const ENCODED: Alphabet = |b| DOTTED(b) || BASE64(b);

/// A candidate is judged by at most this many bytes. Only a secret is read to its end, and the scan
/// resumes there, which keeps it linear.
pub(crate) const PROBE: usize = 128;

/// The text, cut where a probe from `start` ends.
pub(crate) fn probe(text: &[u8], start: usize) -> &[u8] {
    &text[..text.len().min(start + PROBE)]
}

pub(crate) fn run_end(text: &[u8], start: usize, alphabet: impl Fn(u8) -> bool) -> usize {
    start + text[start..].iter().take_while(|&&b| alphabet(b)).count()
}

/// Where the run that ends at `end` starts, at most a probe's length before it.
pub(crate) fn run_start(text: &[u8], end: usize, alphabet: impl Fn(u8) -> bool) -> usize {
    end - text[..end].iter().rev().take(PROBE).take_while(|&&b| alphabet(b)).count()
}

/// The length of the escape at the start of `rest`, if JSON writers spell a character of base64 so.
pub(crate) fn base64_escape(rest: &[u8]) -> Option<usize> {
    let slashes = rest.iter().take(8).take_while(|&&b| b == b'\\').count();
    let escape = Cursor::new(rest, slashes).any(&["/", "u002b", "u003d", "u002f"])?;
    (slashes > 0).then_some(slashes + escape.len())
}

/// As [`run_end`], through escapes if the alphabet has `/`.
pub(crate) fn encoded_end(text: &[u8], start: usize, alphabet: Alphabet) -> usize {
    let mut end = run_end(text, start, alphabet);
    while let Some(length) = base64_escape(&text[end..]).filter(|_| alphabet(b'/')) {
        end = run_end(text, end + length, alphabet);
    }
    end
}

/// An escape such as `\n`, `%20`, `\u0022` or a terminal's `[32m` parts words too.
pub(crate) fn begins_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'u', _, _, _, _] | [] => true,
        [.., b'[' | b'0'..=b'9', b'm' | b'K'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

/// Whether the word is in a list that spaces divide. Case is ignored.
pub(crate) fn is_among(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&b| b == b' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub(crate) fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window.eq_ignore_ascii_case(part.as_bytes()))
}

/// A quotation mark, and the backslashes before it where the text is itself inside a string.
#[derive(Clone, Copy)]
pub(crate) struct Quote {
    pub mark: &'static str,
    pub escapes: usize,
}

/// Each step reads a bounded number of bytes, and moves only if it matches.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], at: usize) -> Self {
        Self { text, at }
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    /// Case is ignored.
    #[inline]
    pub fn eat(&mut self, literal: &str) -> bool {
        let here = self.text.get(self.at..self.at + literal.len());
        let matches = here.is_some_and(|here| here.eq_ignore_ascii_case(literal.as_bytes()));
        self.at += if matches { literal.len() } else { 0 };
        matches
    }

    #[inline]
    pub fn any(&mut self, literals: &[&'static str]) -> Option<&'static str> {
        literals.iter().copied().find(|literal| self.eat(literal))
    }

    pub fn run(&mut self, alphabet: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.at;
        self.at = run_end(probe(self.text, start), start, alphabet);
        &self.text[start..self.at]
    }

    pub fn blanks(&mut self) -> bool {
        !self.run(|b| b == b' ' || b == b'\t').is_empty()
    }

    /// Blanks and up to a few line ends, escaped or not. Says whether there was a line end.
    pub fn space(&mut self) -> bool {
        self.blanks();
        let start = self.at;
        for _ in 0..4 {
            let mut next = *self;
            let escaped = !next.run(|b| b == b'\\').is_empty();
            if next.any(&["\n", "\r"]).is_none()
                && !(escaped
                    && matches!(next.peek(), Some(b'n' | b'r' | b't'))
                    && next.any(&["n", "r", "t"]).is_some())
            {
                break;
            }
            *self = next;
            self.blanks();
        }
        self.at > start
    }

    pub fn quote(&mut self) -> Option<Quote> {
        if !matches!(self.peek()?, b'\\' | b'"' | b'\'' | b'`' | b'&') {
            return None;
        }
        let mut next = *self;
        let escapes = next.run(|b| b == b'\\').len();
        let mark = match next.any(&["\"", "'", "`", "&quot;", "&#34;", "&#39;"]) {
            None if escapes > 0 => next.any(&["u0022"])?,
            mark => mark?,
        };
        *self = next;
        Some(Quote { mark, escapes })
    }

    /// Runs the steps, and goes back unless they succeed.
    pub fn attempt(&mut self, steps: impl FnOnce(&mut Self) -> bool) -> bool {
        let mut next = *self;
        let succeeded = steps(&mut next);
        if succeeded {
            *self = next;
        }
        succeeded
    }
}
