//! Laying out a source file's units around its definitions.

use std::ops::Range;

use super::comments::Comments;
use super::cut::Size;
use super::{Label, MAX_NAME_BYTES, Writer, count_newlines, has_word};
use crate::{Role, Unit};

/// What a parser or a guess found in a file.
#[derive(Debug, Default)]
pub struct Outline {
    /// In any order. One may lie inside another.
    pub definitions: Vec<Definition>,
    /// The places of names that are never units, such as the members of an enum.
    pub names: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Definition {
    pub bytes: Range<usize>,
    /// The offset of the name.
    pub heading: usize,
    pub name: String,
    pub scope: String,
    pub role: Role,
    pub weight: Weight,
}

/// What it takes for a definition to be a unit, rather than a name in the unit around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    Always,
    /// At least so many lines, its comments included.
    Lines(u32),
    /// A namespace or an `impl`: it gives a scope to what lies inside, and defines no name.
    Scope,
}

impl Definition {
    /// The scope of what lies inside.
    pub fn inner_scope(&self) -> String {
        match self.scope.as_str() {
            "" => self.name.clone(),
            scope => format!("{scope}.{}", self.name),
        }
    }
}

pub fn from_outline(text: &str, language: &str, outline: Outline) -> Vec<Unit> {
    let Outline { mut definitions, names } = outline;
    definitions.retain(|d| text.get(d.bytes.clone()).is_some() && text.is_char_boundary(d.heading));
    definitions.sort_by_key(|d| (d.bytes.start, std::cmp::Reverse(d.bytes.end)));
    let mut names: Vec<_> =
        names.into_iter().filter_map(|name| Some((name.start, text.get(name)?))).collect();

    let comments = Comments::of(language);
    let mut layout = Layout { text, done: 0, open: Vec::new(), spans: Vec::new() };
    // Comments are sought no further up than this, which keeps the search linear.
    let mut floor = 0;
    for definition in &definitions {
        layout.close_before(definition.bytes.start);
        floor = layout.done.max(floor);
        let Range { start, end } = definition.bytes;
        if start < floor {
            names.push((definition.heading, &definition.name));
            continue;
        }
        let begins_line = floor == 0 || text.as_bytes()[floor - 1] == b'\n';
        let start = floor + comments.start(&text[floor..start], begins_line);
        let has_lines = |least: u32| {
            let mut newlines =
                memchr::memchr_iter(b'\n', text[start..end].trim_ascii_end().as_bytes());
            newlines.nth(least.saturating_sub(2) as usize).is_some()
        };
        match definition.weight {
            Weight::Scope if !text[definition.heading.min(end)..end].contains('\n') => {
                floor = definition.bytes.start
            }
            Weight::Lines(least) if !has_lines(least) => {
                names.push((definition.heading, &definition.name));
                floor = definition.bytes.start;
            }
            _ => {
                layout.fill(start);
                layout.open.push((definition, false));
                floor = definition.heading.clamp(definition.bytes.start, end);
            }
        }
    }
    layout.close_before(usize::MAX);
    layout.fill(text.len());

    names.retain(|(_, name)| (1..=MAX_NAME_BYTES).contains(&name.len()));
    names.sort_unstable();
    let mut out = Writer::new(text);
    for span in join_scraps(text, layout.spans, &names) {
        match span.of {
            None => out.push_words(span.bytes, Label::unnamed(Role::Block, "")),
            Some(of) if span.is_head => {
                let label =
                    Label { role: of.role, name: &of.name, scope: &of.scope, heading: of.heading };
                out.push(span.bytes, Size::WHOLE, label);
            }
            Some(of) if of.role == Role::Function => {
                let label =
                    Label { name: &of.name, ..Label::unnamed(Role::Continuation, &of.scope) };
                out.push_words(span.bytes, label);
            }
            Some(of) => out.push_words(span.bytes, Label::unnamed(Role::Block, &of.inner_scope())),
        }
    }
    attach(&mut out.units, &names);
    out.units
}

/// A stretch of text that lies directly in one definition, or in none.
struct Span<'a> {
    bytes: Range<usize>,
    of: Option<&'a Definition>,
    /// Whether it is the stretch that names the definition.
    is_head: bool,
}

/// Flattens nested definitions into spans.
struct Layout<'a> {
    text: &'a str,
    done: usize,
    /// The definitions around `done`, and whether each has had its head.
    open: Vec<(&'a Definition, bool)>,
    spans: Vec<Span<'a>>,
}

impl Layout<'_> {
    fn fill(&mut self, end: usize) {
        if end > self.done {
            let (of, is_head) = match self.open.last_mut() {
                Some((of, had)) => {
                    (Some(*of), !std::mem::replace(had, true) && of.weight != Weight::Scope)
                }
                None => (None, false),
            };
            self.spans.push(Span { bytes: self.done..end, of, is_head });
            self.done = end;
        }
    }

    fn close_before(&mut self, next: usize) {
        while let Some(&(definition, _)) = self.open.last()
            && definition.bytes.end <= next
        {
            // The rest of the last line, a `;` or a comment, goes along.
            let end = definition.bytes.end;
            let rest = &self.text.as_bytes()[end..self.text.len().min(next).min(end + 120)];
            let at_line_start = self.text[..end].ends_with('\n');
            let tail = memchr::memchr(b'\n', rest).filter(|_| !at_line_start);
            self.fill(tail.map_or(end, |newline| end + newline + 1));
            self.open.pop();
        }
    }
}

/// Gives a line or two that define nothing (`#endif`, `private:`, `impl Trait for Type {`, an
/// export of the function above) to a neighbouring definition: alone they would be noise.
fn join_scraps<'a>(text: &str, spans: Vec<Span<'a>>, names: &[(usize, &str)]) -> Vec<Span<'a>> {
    let mut joined: Vec<Span> = Vec::with_capacity(spans.len());
    let mut spans = spans.into_iter().peekable();
    while let Some(mut span) = spans.next() {
        let body = &text[span.bytes.clone()];
        let next_name = names.get(names.partition_point(|(at, _)| *at < span.bytes.start));
        let is_scrap = !span.is_head
            && span.bytes.start > 0
            && body.len() < 160
            && count_newlines(body.trim_ascii()) < 3
            && next_name.is_none_or(|(at, _)| *at >= span.bytes.end);
        if !is_scrap {
            joined.push(span);
            continue;
        }
        if !has_word(body) {
            continue;
        }
        // What touches the definition above is its tail, up to a line that opens something new.
        let is_tail = |line: &&str| {
            let line = line.trim_ascii();
            !line.is_empty() && !line.ends_with(['{', ':']) && !line.starts_with("#if")
        };
        let follows = span.of.is_none_or(|of| of.bytes.start < span.bytes.start);
        let next = spans.peek_mut().filter(|next| next.is_head);
        if let Some(previous) = joined.last_mut().filter(|previous| previous.is_head && follows) {
            span.bytes.start += if next.is_none() && body.len() < 40 {
                body.len()
            } else {
                body.split_inclusive('\n').take_while(is_tail).map(str::len).sum()
            };
            previous.bytes.end = span.bytes.start;
        }
        match next {
            _ if !has_word(&text[span.bytes.clone()]) => {}
            Some(next) => next.bytes.start = span.bytes.start,
            None => joined.push(span),
        }
    }
    joined
}

fn attach(units: &mut [Unit], names: &[(usize, &str)]) {
    let mut names = names.iter().peekable();
    let mut seen = foldhash::HashSet::default();
    for unit in units {
        seen.clear();
        while let Some(&(at, name)) = names.next_if(|(at, _)| *at < unit.bytes.end as usize) {
            if at >= unit.bytes.start as usize && name != unit.name && seen.insert(name) {
                unit.defines.push(name.to_owned());
            }
        }
    }
}
