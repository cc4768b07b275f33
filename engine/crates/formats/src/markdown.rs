//! Markdown, by heading.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::Division;
use super::outline::Outline;
use super::parts::lines;

pub fn divide(text: &str) -> Option<Division> {
    let mut outline = Outline::default();
    let (body, title) = front_matter(text).unwrap_or_default();
    if let Some((at, title)) = title {
        // As the first level, so that a heading which repeats it does not double the trail.
        outline.heading(0, at, 1, title);
    }
    scan(&text[body..], |at, block| match block {
        Block::Heading { level, title } => outline.heading(body + at, body + at, level, &title),
        Block::Other { inner } => outline.seam(body + at, inner),
    });
    outline.parts(text).divide(text)
}

#[derive(Debug, PartialEq)]
pub enum Block {
    Heading { level: usize, title: String },
    Other { inner: bool },
}

/// Reports each block that starts a line, with that line's offset.
pub fn scan(text: &str, visit: impl FnMut(usize, Block)) {
    // The parser's tree can be fifty times the size of its input.
    scan_in_windows(text, 1 << 20, visit);
}

pub fn scan_in_windows(text: &str, window: usize, mut visit: impl FnMut(usize, Block)) {
    let mut start = 0;
    while start < text.len() {
        let mut end = text.floor_char_boundary(start + window);
        let mut blocks = Vec::new();
        scan_whole(&text[start..end], |at, block| blocks.push((start + at, block)));
        // The last block may be cut short, and may then look like two. Both are read again.
        let outer = blocks.iter().rev().filter(|(_, b)| !matches!(b, Block::Other { inner: true }));
        if end < text.len() {
            end = outer
                .take(2)
                .map(|(at, _)| *at)
                .filter(|at| *at > start + window / 4)
                .last()
                .unwrap_or(end);
        }
        blocks.into_iter().filter(|(at, _)| *at < end).for_each(|(at, block)| visit(at, block));
        start = end;
    }
}

fn scan_whole(text: &str, mut visit: impl FnMut(usize, Block)) {
    // The parser does not end every kind of block at a lone CR.
    let text = if text.contains('\n') { text } else { &text.replace('\r', "\n") };
    let line_start = |at: usize| text[..at].trim_end_matches([' ', '\t']).len();
    let mut depth = 0;
    let mut heading = None;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                match tag {
                    Tag::Heading { level, .. } if depth == 0 => {
                        heading = Some((line_start(range.start), level as usize, String::new()));
                    }
                    _ if depth == 0 => {
                        visit(line_start(range.start), Block::Other { inner: false })
                    }
                    Tag::Item | Tag::TableRow if depth == 1 => {
                        visit(line_start(range.start), Block::Other { inner: true });
                    }
                    _ => {}
                }
                depth += 1;
            }
            Event::End(_) => {
                depth -= 1;
                if let Some((at, level, title)) = heading.take_if(|_| depth == 0) {
                    visit(at, Block::Heading { level, title: without_anchor(&title).to_owned() });
                }
            }
            Event::Text(words) | Event::Code(words) => {
                heading.iter_mut().for_each(|(.., title)| title.push_str(&words));
            }
            Event::SoftBreak | Event::HardBreak => {
                heading.iter_mut().for_each(|(.., title)| title.push(' '));
            }
            _ => {}
        }
    }
}

/// Drops a closing `{#anchor}`. The parser's own option would also drop the `{id}` of a route.
fn without_anchor(title: &str) -> &str {
    match title.strip_suffix('}').and_then(|rest| rest.rsplit_once('{')) {
        Some((title, anchor)) if anchor.trim_start().starts_with('#') => title,
        _ => title,
    }
}

/// Where YAML or TOML front matter ends, and the offset and text of its title.
fn front_matter(text: &str) -> Option<(usize, Option<(usize, &str)>)> {
    let mut lines = lines(text).skip_while(|(_, line)| line.is_empty()).peekable();
    let (_, fence) = lines.next().filter(|(_, line)| matches!(*line, "---" | "+++"))?;
    // A blank line makes the dashes a rule.
    lines.peek().filter(|(_, line)| !line.is_empty())?;
    let mut title = None;
    for (at, line) in lines {
        if line == fence {
            return Some((at + line.len(), title));
        }
        if let Some((key, value)) = line.split_once([':', '='])
            && key.trim_end().eq_ignore_ascii_case("title")
        {
            title = Some((at, value.trim().trim_matches(['"', '\''])));
        }
    }
    None
}
