//! Kubernetes Secrets, where every value under `data` and `stringData` is a secret.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

use super::assigned::{Link, Value};
use super::bytes::{Cursor, DOTTED, Found, contains, is_among, run_start};
use super::values::{is_public, stands_in};

/// How far lines and blocks have been read, so that none is read twice.
#[derive(Default)]
pub(crate) struct Manifests {
    line_end: usize,
    block_end: usize,
}

impl Manifests {
    pub fn read(&mut self, text: &[u8], word: Range<usize>, found: &mut Found) {
        let gap = run_start(text, word.start, |b| b" :\"'\\".contains(&b));
        let is_kind = text[..gap].ends_with(b"kind") && text[gap..word.start].contains(&b':');
        if !is_kind || text.get(word.end).is_some_and(|&b| DOTTED(b)) || word.start < self.line_end
        {
            return;
        }
        let start = memrchr(b'\n', &text[..word.start]).map_or(0, |at| at + 1);
        self.line_end = line_end(text, word.end);
        // A manifest on one line, such as the copy that `kubectl apply` keeps in an annotation.
        let mut read = start;
        for at in memmem::find_iter(&text[start..self.line_end], b"ata") {
            if let Some(map) =
                data(text, run_start(text, start + at, DOTTED)).filter(|map| map.at > read)
            {
                read = inline(Cursor::new(&text[..self.line_end], map.at), found);
            }
        }
        if start >= self.block_end {
            let depth = indent(&text[start..self.line_end]);
            let first = block_start(text, start, self.block_end, depth);
            self.block_end = block(text, first, depth, found).max(self.line_end);
        }
    }
}

fn line_end(text: &[u8], at: usize) -> usize {
    memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The dash of a list's item counts as indentation.
fn indent(line: &[u8]) -> usize {
    let blanks = line.iter().take_while(|b| b" \t".contains(b)).count();
    blanks + if line[blanks..].starts_with(b"- ") { 2 } else { 0 }
}

fn is_empty(line: &[u8]) -> bool {
    matches!(line.trim_ascii(), [] | [b'#', ..] | [b'{', b'{', ..])
}

fn is_outside(line: &[u8], depth: usize) -> bool {
    let is_divider =
        ["---", "```", "EOF"].iter().any(|mark| line.trim_ascii().starts_with(mark.as_bytes()));
    !is_empty(line) && (indent(line) < depth || indent(line) == depth && is_divider)
}

fn begins_item(line: &[u8], depth: usize) -> bool {
    indent(line) == depth && line.trim_ascii().starts_with(b"- ")
}

/// The first line of the mapping, since `data` may come before `kind`.
fn block_start(text: &[u8], mut start: usize, floor: usize, depth: usize) -> usize {
    while start > floor && !begins_item(&text[start..line_end(text, start)], depth) {
        let above = memrchr(b'\n', &text[..start - 1]).map_or(0, |at| at + 1);
        if is_outside(&text[above..start], depth) {
            break;
        }
        start = above;
    }
    start
}

/// What follows `data:` or `stringData:`, if one of them is at `at`.
fn data(text: &[u8], at: usize) -> Option<Cursor<'_>> {
    let (name, cursor) = entry(Cursor::new(text, at))?;
    is_among(name, "data stringData").then_some(cursor)
}

/// The name of a mapping's entry, and the place of its value.
fn entry(mut cursor: Cursor<'_>) -> Option<(&[u8], Cursor<'_>)> {
    cursor.blanks();
    cursor.quote();
    let name = cursor.run(DOTTED);
    cursor.quote();
    cursor.blanks();
    cursor.eat(":").then(|| {
        cursor.blanks();
        (name, cursor)
    })
}

/// Reads a mapping with an entry on each line, and returns its end.
fn block(text: &[u8], first: usize, depth: usize, found: &mut Found) -> usize {
    let mut in_data = false;
    let mut entry_depth = None;
    let mut start = first;
    while start < text.len() {
        let end = line_end(text, start);
        let line = &text[start..end];
        if is_outside(line, depth) || start > first && begins_item(line, depth) {
            break;
        }
        let (here, text) = (indent(line), &text[..end]);
        let at = start + here;
        start = end + 1;
        if is_empty(line) {
            continue;
        }
        if here == depth {
            let map = data(text, at);
            (in_data, entry_depth) = (map.is_some(), None);
            if let Some(map) = map {
                inline(map, found);
            }
        } else if in_data && here > *entry_depth.get_or_insert(here) {
            scalar(text, at, found);
        } else if in_data && let Some((_, value)) = entry(Cursor::new(text, at)) {
            scalar(text, value.at, found);
        }
    }
    start.min(text.len())
}

/// The rest of the line, without its quotes and comment.
fn scalar(line: &[u8], start: usize, found: &mut Found) {
    let mut cursor = Cursor::new(line, start);
    let quote = cursor.quote().filter(|quote| quote.escapes == 0 && quote.mark.len() == 1);
    let rest = &line[cursor.at..];
    let end = match quote {
        Some(quote) => memmem::rfind(rest, quote.mark.as_bytes()),
        None => memmem::find(rest, b" #"),
    };
    let value = rest[..end.unwrap_or(rest.len())].trim_ascii_end();
    if !matches!(value, [] | [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']) {
        note(line, cursor.at..cursor.at + value.len(), found);
    }
}

/// Reads `{name: value, …}`, and returns its end.
fn inline(mut cursor: Cursor, found: &mut Found) -> usize {
    while cursor.any(&["{", ","]).is_some()
        && let Some((_, start)) = entry(cursor)
    {
        let value = Value::at(start, Link::Operator);
        cursor.at = value.end(cursor.text);
        note(cursor.text, value.start..cursor.at, found);
        cursor.quote();
    }
    cursor.at
}

fn note(text: &[u8], value: Range<usize>, found: &mut Found) {
    let bytes = &text[value.clone()];
    let is_url = contains(bytes, "://");
    if !stands_in(bytes) && (is_url || !is_public(bytes)) {
        found.push(value);
    }
}
