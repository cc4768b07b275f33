//! Finds a literal that is long or spans lines. An automaton for it could take the product of the two
//! lengths; spelling both sides one way and searching for a substring takes their sum.

use std::ops::Range;

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::syntax::cases_of;

pub(crate) struct LongLiteral {
    finder: Finder<'static>,
    spelling: Spelling,
}

/// Writes CRLF as LF and, if case is ignored, each of the literal's letters in one of its cases.
struct Spelling {
    cases: Option<HashMap<char, char>>,
}

impl LongLiteral {
    pub fn new(literal: &str, ignore_case: bool) -> Self {
        let cases = ignore_case.then(|| {
            let mut cases = HashMap::default();
            for c in literal.chars() {
                if !cases.contains_key(&c) {
                    let class = cases_of(c);
                    let chosen = class.ranges()[0].start().to_ascii_lowercase();
                    let members = class.iter().flat_map(|range| range.start()..=range.end());
                    cases.extend(members.map(|member| (member, chosen)));
                }
            }
            cases
        });
        let spelling = Spelling { cases };
        let finder = Finder::new(&spelling.apply(literal.as_bytes()).bytes).into_owned();
        Self { finder, spelling }
    }

    /// Visits the matches, which do not overlap, until `visit` returns false.
    pub fn for_each(&self, text: &[u8], mut visit: impl FnMut(Range<usize>) -> bool) {
        let len = self.finder.needle().len();
        if self.spelling.cases.is_none() && memchr::memchr(b'\r', text).is_none() {
            self.finder.find_iter(text).all(|at| visit(at..at + len));
        } else {
            let text = self.spelling.apply(text);
            let mut starts = self.finder.find_iter(&text.bytes);
            starts.all(|at| visit(text.original(at)..text.original(at + len)));
        }
    }
}

struct Respelled {
    bytes: Vec<u8>,
    /// After each change of length: the offset in `bytes`, and the same place in the original.
    shifts: Vec<(usize, usize)>,
}

impl Respelled {
    fn original(&self, at: usize) -> usize {
        let before = &self.shifts[..self.shifts.partition_point(|&(here, _)| here <= at)];
        before.last().map_or(at, |(here, there)| there + (at - here))
    }
}

impl Spelling {
    fn apply(&self, text: &[u8]) -> Respelled {
        let mut out = Respelled { bytes: Vec::with_capacity(text.len()), shifts: Vec::new() };
        let (mut copied, mut at) = (0, 0);
        let may_change = |&byte: &u8| byte == b'\r' || (byte >= 0xC0 && self.cases.is_some());
        while let Some(skipped) = text[at..].iter().position(may_change) {
            let start = at + skipped;
            at = start + 1;
            let Some((len, chosen)) = self.replacement(&text[start..]) else { continue };
            out.bytes.extend_from_slice(&text[copied..start]);
            out.bytes.extend_from_slice(chosen.encode_utf8(&mut [0; 4]).as_bytes());
            (copied, at) = (start + len, start + len);
            if len != chosen.len_utf8() {
                out.shifts.push((out.bytes.len(), copied));
            }
        }
        out.bytes.extend_from_slice(&text[copied..]);
        if self.cases.is_some() {
            out.bytes.make_ascii_lowercase();
        }
        out
    }

    /// How many bytes at the start of `text` are written otherwise, and as what.
    fn replacement(&self, text: &[u8]) -> Option<(usize, char)> {
        if text.starts_with(b"\r\n") {
            return Some((2, '\n'));
        }
        let len = text[0].leading_ones() as usize;
        let c = str::from_utf8(text.get(..len)?).ok()?.chars().next()?;
        Some((len, *self.cases.as_ref()?.get(&c)?))
    }
}
