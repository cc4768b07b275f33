//! YAML, by document. Aliases are never expanded, so they cost nothing.

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle};
use winze_document::Role;

use super::Division;
use super::parts::{Parts, Size};
use super::record::Tally;
use super::tree::{self, Child, MAX_DEPTH, Node, Shape};

/// A file with more values than this is left to the plain chunker.
const MAX_VALUES: usize = 2_000_000;
/// The parser holds every token of a `[...]` that might yet be a key, at some 70 times its size.
const MAX_LOOKAHEAD_CHARS: usize = 2 << 20;
/// A lone document this short is one unit, unless it lists records.
const SHORT: Size = Size { lines: 60, bytes: 4_000 };

pub fn divide(text: &str) -> Option<Division> {
    let (stream, has_escapes) = parse(text)?;
    let documents: Vec<_> = stream.children(0..text.len()).collect();
    let mut parts = Parts::new();
    match &documents[..] {
        _ if documents.iter().all(|document| document.node.shape == Shape::Scalar) => return None,
        [only] => {
            tree::divide(text, only, &mut parts);
            if Size::of(text.trim()).fits(SHORT) && !parts.has(Role::Record) {
                parts = Parts::new();
                parts.push(tree::record(only));
            }
        }
        _ => documents.iter().for_each(|document| parts.push(tree::record(document))),
    }
    if has_escapes { parts.divide_rewritten(text, unescape) } else { parts.divide(text) }
}

/// Spells out the letters that emitters such as PyYAML write as `\xE9` or `\u65E5`.
fn unescape(raw: &str, view: &mut String) {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\(?:x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|\\)").expect("valid")
    });
    view.push_str(&ESCAPE.replace_all(raw, |escape: &Captures<'_>| {
        let decoded = u32::from_str_radix(&escape[0][2..], 16).ok().and_then(char::from_u32);
        decoded.filter(|c| *c >= '\u{a0}').map_or_else(|| escape[0].to_owned(), String::from)
    }));
}

struct Value {
    shape: Shape,
    key: Box<str>,
    /// The start of a scalar, which is all that a name needs.
    scalar: Box<str>,
    start: usize,
    heading: usize,
    tally: Tally,
    children: Vec<Value>,
}

impl Value {
    fn new(shape: Shape, (start, heading): (usize, usize)) -> Self {
        let (key, scalar, tally, children) = Default::default();
        Self { shape, key, scalar, start, heading, tally, children }
    }
}

/// The stream as a list of its documents, and whether any string may hold escaped letters.
fn parse(text: &str) -> Option<(Value, bool)> {
    let mut cursor = Cursor { text, offset: 0, line: 1, column: 0, entry: 0 };
    // Each open collection, with the key that awaits its value.
    let mut open = vec![(Value::new(Shape::List, (0, 0)), None::<Value>)];
    let (mut document_start, mut values, mut has_escapes) = (0, 0, false);
    let ahead = Cell::new(0);
    let input = text.chars().take_while(|_| ahead.replace(ahead.get() + 1) < MAX_LOOKAHEAD_CHARS);
    for event in Parser::new_from_iter(input) {
        if ahead.take() > MAX_LOOKAHEAD_CHARS {
            return None;
        }
        let (event, span) = event.ok()?;
        let mut begin = |shape| Value::new(shape, cursor.entry_at(span.start));
        let mut value = match event {
            Event::DocumentStart(_) if !open[0].0.children.is_empty() => {
                document_start = begin(Shape::Map).heading;
                continue;
            }
            Event::SequenceStart(..) => {
                open.push((begin(Shape::List), None));
                continue;
            }
            Event::MappingStart(..) => {
                open.push((begin(Shape::Map), None));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => open.pop()?.0,
            Event::Alias(_) => begin(Shape::Scalar),
            Event::Scalar(scalar, style, ..) => {
                has_escapes |= style == ScalarStyle::DoubleQuoted && !scalar.is_ascii();
                let mut value = begin(Shape::Scalar);
                if style != ScalarStyle::Plain || !matches!(&*scalar, "~" | "null") {
                    value.tally.add(&scalar);
                    value.scalar = scalar[..scalar.floor_char_boundary(200)].into();
                }
                value
            }
            _ => continue,
        };
        let depth = open.len();
        let (parent, key) = open.last_mut()?;
        if depth == 1 {
            if value.shape == Shape::Scalar && value.scalar.is_empty() {
                continue;
            }
            value.start = document_start;
        } else if parent.shape == Shape::Map {
            let Some(key) = key.take() else {
                *key = Some(value);
                continue;
            };
            (value.key, value.start, value.heading) = (key.scalar, key.start, key.heading);
        }
        parent.tally.merge(value.tally);
        // Below the deepest record lie the fields that name it.
        if depth <= MAX_DEPTH + 3 {
            value.children.shrink_to_fit();
            parent.children.push(value);
            values += 1;
        }
        if values > MAX_VALUES {
            return None;
        }
    }
    Some((open.pop()?.0, has_escapes))
}

/// Turns the parser's lines and columns, which count characters, into offsets. It only advances.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
    column: usize,
    /// Where the latest entry starts.
    entry: usize,
}

impl Cursor<'_> {
    /// Where the entry at `marker` starts with its dash and comments, and where it does without.
    fn entry_at(&mut self, marker: Marker) -> (usize, usize) {
        let previous = self.offset;
        let mut ahead = self.text[previous..].chars();
        while (self.line, self.column) < (marker.line(), marker.col())
            && let Some(c) = ahead.next()
        {
            self.offset += c.len_utf8();
            self.column += 1;
            if c == '\n' || (c == '\r' && !ahead.as_str().starts_with('\n')) {
                (self.line, self.column) = (self.line + 1, 0);
            }
        }
        let passed = self.text[previous..self.offset].trim_end_matches([' ', '-']);
        if passed.ends_with('\n') {
            let belongs = |line: &&str| {
                let indent = line.len() - line.trim_start().len();
                indent <= self.column && (line[indent..].starts_with('#') || line.trim() == "-")
            };
            let above = passed.split_inclusive('\n').rev().take_while(belongs);
            self.entry = previous + passed.len() - above.map(str::len).sum::<usize>();
        } else if !passed.is_empty() {
            self.entry = self.offset;
        }
        (self.entry, self.offset)
    }
}

impl<'a> Node<'a> for &'a Value {
    fn shape(self) -> Shape {
        self.shape
    }

    fn scalar(self) -> Cow<'a, str> {
        Cow::Borrowed(&self.scalar)
    }

    fn children(self, span: Range<usize>) -> impl Iterator<Item = Child<'a, Self>> {
        let start = move |value: &Value| value.start.clamp(span.start, span.end);
        self.children.iter().enumerate().map(move |(index, node)| {
            let from = start(node);
            let to = self.children.get(index + 1).map_or(span.end, &start).max(from);
            Child { key: Cow::Borrowed(&node.key), span: from..to, heading: node.heading, node }
        })
    }

    fn tally(self) -> Tally {
        self.tally
    }
}
