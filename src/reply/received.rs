//! Reads the replies of another server. Their text is trusted no more than a file's.

use std::ops::Range;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use winze_engine::Kind;

use super::Numbered;
use crate::visible::{Shown, ShownLine};

/// One of the fixed words of a reply: a strength, a mode or a kind.
pub type Word = &'static str;

const WORDS: [Word; 11] = [
    "strong",
    "weak",
    "none",
    "hybrid",
    "keyword",
    "semantic",
    "exact",
    "regex",
    "files",
    "references",
    "folder",
];

pub fn known_word<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Word, D::Error> {
    let given = String::deserialize(deserializer)?;
    let known = WORDS.into_iter().chain(Kind::ALL.map(Kind::name)).find(|word| *word == given);
    known.ok_or_else(|| D::Error::custom("an unknown strength, mode or kind"))
}

/// Text that winze itself makes, such as a time or a cursor.
pub fn plain<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(deserializer)? {
        Some(text) if text.len() > 400 || !text.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(D::Error::custom("a malformed time or cursor"))
        }
        text => Ok(text),
    }
}

impl<'de> Deserialize<'de> for Numbered {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Ok(Self((1..).zip(text.split_terminator('\n')).map(|(at, text)| line(at, text)).collect()))
    }
}

fn line(at: u32, text: &str) -> ShownLine {
    let numbered = || {
        let (head, text) = text.split_once(' ')?;
        let mark = head.chars().next_back().filter(|mark| ":?-=".contains(*mark))?;
        let digits =
            head.strip_suffix(mark).filter(|it| it.starts_with(|c| matches!(c, '1'..='9')))?;
        let (number, text) = (digits.parse().ok()?, Shown::line(text));
        Some(ShownLine { number, mark: Some(mark), text, matches: Vec::new() })
    };
    numbered().unwrap_or_else(|| ShownLine::bare(at, text))
}

/// For each line of a reply, the bytes that matched. Its JSON leaves them out.
pub type Highlights = Vec<Vec<(usize, usize)>>;

pub fn highlights<'a>(texts: impl Iterator<Item = &'a Numbered>) -> Highlights {
    let ends = |found: &Range<usize>| (found.start, found.end);
    texts.flat_map(|text| &text.0).map(|line| line.matches.iter().map(ends).collect()).collect()
}

/// Puts back those that lie within their line, in order.
pub fn highlight<'a>(texts: impl Iterator<Item = &'a mut Numbered>, highlights: Highlights) {
    for (line, found) in texts.flat_map(|text| &mut text.0).zip(highlights) {
        for (start, end) in found {
            if line.text.get(start..end).is_some()
                && line.matches.last().is_none_or(|last| last.end <= start)
            {
                line.matches.push(start..end);
            }
        }
    }
}
