//! JSON and JSON Lines, read in place: no tree is built, so depth and size cost no memory.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;
use winze_document::Role;

use super::Division;
use super::parts::{Part, Parts, lines};
use super::record::Tally;
use super::tree::{self, Child, Node, Shape};

pub fn divide(written: &str) -> Option<Division> {
    let text = &*without_non_numbers(written);
    let root = Json::parse(text, text)?;
    if root.node.shape() == Shape::Scalar {
        return None;
    }
    let mut parts = Parts::new();
    tree::divide(text, &root, &mut parts);
    finish(parts, written)
}

/// A line that does not parse, such as the last of a file that is being written, is plain text.
pub fn divide_lines(written: &str) -> Option<Division> {
    let text = &*without_non_numbers(written);
    let mut parts = Parts::new();
    let (mut records, mut others) = (0, 0);
    for (at, line) in lines(text).filter(|(_, line)| !line.is_empty()) {
        let record = line.trim_start().starts_with(['{', '[']).then(|| Json::parse(text, line));
        if let Some(record) = record.flatten() {
            records += 1;
            tree::push_element(text, &record, "", &mut parts);
        } else {
            others += 1;
            parts.push(Part::new(at, Role::Block));
        }
    }
    (records > 0 && records >= others).then(|| finish(parts, written))?
}

/// Python writes `NaN` and `Infinity`, which are not JSON. Empty values take their exact places.
fn without_non_numbers(text: &str) -> Cow<'_, str> {
    const STAND_INS: [(&str, &str); 3] =
        [("NaN", "[ ]"), ("-Infinity", "null     "), ("Infinity", "null    ")];
    if !text.contains("NaN") && !text.contains("Infinity") {
        return Cow::Borrowed(text);
    }
    let mut json = String::with_capacity(text.len());
    // By line, so that one which was cut inside a string does not spoil the next.
    for mut rest in text.split_inclusive('\n') {
        while !rest.is_empty() {
            let (bare, string, after) = next_string(rest).unwrap_or((rest, "", ""));
            let start = json.len();
            json.push_str(bare);
            for (word, stand_in) in STAND_INS {
                for (at, _) in bare.match_indices(word) {
                    if json[start + at..].starts_with(word) {
                        json.replace_range(start + at..start + at + word.len(), stand_in);
                    }
                }
            }
            json.push_str(string);
            rest = after;
        }
    }
    Cow::Owned(json)
}

fn finish(parts: Parts, text: &str) -> Option<Division> {
    if !text.contains('\\') {
        return parts.divide(text);
    }
    parts.divide_rewritten(text, |mut rest, view| {
        while let Some((before, string, after)) = next_string(rest) {
            view.push_str(before);
            match unquote(string) {
                Some(Cow::Owned(decoded)) => {
                    view.push('"');
                    let plain = super::log::without_colour(&decoded);
                    view.extend(plain.chars().map(|c| if c.is_control() { ' ' } else { c }));
                    view.push('"');
                }
                _ => view.push_str(string),
            }
            rest = after;
        }
        view.push_str(rest);
    })
}

/// Splits `text` around its first string, which keeps its quotes.
fn next_string(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.find('"')?;
    let mut end = start + 1;
    loop {
        end += memchr::memchr2(b'"', b'\\', text.as_bytes().get(end..)?)? + 1;
        if text.as_bytes()[end - 1] == b'"' {
            return Some((&text[..start], &text[start..end], &text[end..]));
        }
        end += 1;
    }
}

fn unquote(string: &str) -> Option<Cow<'_, str>> {
    if !string.contains('\\') {
        return string.get(1..string.len() - 1).map(Cow::Borrowed);
    }
    // As bytes, because text that was cut to length often ends in half a surrogate pair.
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        }
    }
    let mut json = serde_json::Deserializer::from_str(string);
    let decoded = serde::Deserializer::deserialize_bytes(&mut json, Lossy).ok()?;
    (!string.contains('\n')).then_some(Cow::Owned(decoded))
}

/// A well-formed value, as it is written in `source`.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    source: &'a str,
    raw: &'a str,
}

impl<'a> Json<'a> {
    /// Parses `slice`, a part of `source`.
    pub fn parse(source: &'a str, slice: &'a str) -> Option<Child<'a, Self>> {
        let node = Self { source, raw: serde_json::from_str::<&RawValue>(slice).ok()?.get() };
        Some(Child { key: Cow::Borrowed(""), span: node.span(), heading: node.span().start, node })
    }

    pub fn span(self) -> Range<usize> {
        let start = self.raw.as_ptr().addr() - self.source.as_ptr().addr();
        start..start + self.raw.len()
    }

    pub fn items(self) -> impl Iterator<Item = Child<'a, Self>> {
        let mut rest = if self.shape() == Shape::Scalar { "" } else { &self.raw[1..] };
        let mut next = move || {
            rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
            if rest.len() <= 1 {
                return None;
            }
            let raw = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_str(rest));
            let raw = raw.ok()?.get();
            rest = &rest[raw.len()..];
            Some(Self { source: self.source, raw })
        };
        std::iter::from_fn(move || {
            let first = next()?;
            let is_map = self.shape() == Shape::Map;
            let (key, node) = if is_map { (first.scalar(), next()?) } else { ("".into(), first) };
            let start = first.span().start;
            Some(Child { key, span: start..node.span().end, heading: start, node })
        })
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.items().find(|member| member.key == key).map(|member| member.node)
    }
}

impl<'a> Node<'a> for Json<'a> {
    fn shape(self) -> Shape {
        match self.raw.as_bytes().first() {
            Some(b'{') => Shape::Map,
            Some(b'[') => Shape::List,
            _ => Shape::Scalar,
        }
    }

    fn scalar(self) -> Cow<'a, str> {
        match self.raw.as_bytes().first() {
            Some(b'"') => unquote(self.raw).unwrap_or_default(),
            Some(b'{' | b'[' | b'n') => Cow::Borrowed(""),
            _ => Cow::Borrowed(self.raw),
        }
    }

    fn children(self, _: Range<usize>) -> impl Iterator<Item = Child<'a, Self>> {
        self.items()
    }

    fn tally(self) -> Tally {
        let mut tally = Tally::default();
        let mut rest = self.raw;
        while !rest.is_empty() {
            let (bare, string, after) = next_string(rest).unwrap_or((rest, "\"\"", ""));
            bare.split(['{', '}', '[', ']', ',', ':']).for_each(|value| tally.add(value));
            if !after.trim_start().starts_with(':') {
                tally.add(&unquote(string).unwrap_or_default());
            }
            rest = after;
        }
        tally
    }
}
