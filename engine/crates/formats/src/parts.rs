//! From the places where a reader cuts a text to its units.

use winze_document::{Role, Unit};

use super::Division;

/// A file with more parts than this is left to the plain chunker, whose units are larger.
const MAX_PARTS: usize = 1_000_000;
const MAX_NAME_BYTES: usize = 160;

/// How much text there is, or may be.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub lines: usize,
    pub bytes: usize,
}

impl Size {
    /// What reads well as one result, and so the size of the pieces of a long text.
    pub const COMFORTABLE: Self = Self { lines: 120, bytes: 8_000 };
    /// Text beyond this will be cut somewhere, so even a poor seam is worth taking.
    pub const LIMIT: Self =
        Self { lines: winze_document::MAX_UNIT_LINES as usize - 1, bytes: 16_000 };

    pub fn of(text: &str) -> Self {
        Self { lines: line_feeds(text), bytes: text.len() }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { lines: self.lines + other.lines, bytes: self.bytes + other.bytes }
    }

    pub fn fits(self, limit: Self) -> bool {
        self.lines <= limit.lines && self.bytes <= limit.bytes
    }
}

/// A unit that so far knows only where it starts.
pub struct Part {
    pub start: usize,
    /// An offset in the line that names it.
    pub heading: usize,
    pub role: Role,
    pub name: String,
    pub scope: String,
    pub defines: Vec<String>,
}

impl Part {
    pub fn new(start: usize, role: Role) -> Self {
        let (name, scope, defines) = Default::default();
        Self { start, heading: start, role, name, scope, defines }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: label(name), ..self }
    }

    pub fn within(self, scope: &str) -> Self {
        Self { scope: scope.to_owned(), ..self }
    }
}

/// The parts of one text, in order. What precedes the first is a nameless block.
pub struct Parts(Vec<Part>);

impl Parts {
    pub fn new() -> Self {
        Self(vec![Part::new(0, Role::Block)])
    }

    /// Ends the current part and begins `part`. It replaces one that starts at the same place.
    pub fn push(&mut self, part: Part) {
        let full = self.0.len() > MAX_PARTS;
        match self.0.last_mut() {
            Some(last) if part.start == last.start => *last = part,
            Some(last) if part.start < last.start || full => {}
            _ => self.0.push(part),
        }
    }

    /// Adds something too slight to stand alone to the current run of its like, or begins a run.
    pub fn push_to_run(&mut self, text: &str, start: usize, role: Role, scope: &str) {
        const RUN: Size = Size { lines: 50, bytes: 4_000 };
        let joins = self.0.last().is_some_and(|last| {
            let run = text.get(last.start..start).unwrap_or_default();
            last.role == role
                && last.scope == scope
                && run.len() <= RUN.bytes
                && Size::of(run).fits(RUN)
        });
        if !joins {
            self.push(Part::new(start, role).within(scope));
        }
    }

    pub fn has(&self, role: Role) -> bool {
        self.0.iter().any(|part| part.role == role)
    }

    /// The units of `text` itself.
    pub fn divide(self, text: &str) -> Option<Division> {
        Some(Division { units: self.units(text)?, view: None })
    }

    /// The units of a view, in which the parts' offsets lie.
    pub fn divide_view(self, view: String) -> Option<Division> {
        Some(Division { units: self.units(&view)?, view: Some(view) })
    }

    /// The units of the view that `rewrite` makes of each part of `text`, keeping its LFs.
    pub fn divide_rewritten(
        mut self,
        text: &str,
        rewrite: impl Fn(&str, &mut String),
    ) -> Option<Division> {
        let mut view = String::with_capacity(text.len());
        for index in 0..self.0.len() {
            let end = self.0.get(index + 1).map_or(text.len(), |next| next.start);
            let part = &mut self.0[index];
            let heading = part.heading.clamp(part.start, end);
            let (above, rest) = (text.get(part.start..heading)?, text.get(heading..end)?);
            part.start = view.len();
            rewrite(above, &mut view);
            part.heading = view.len();
            rewrite(rest, &mut view);
        }
        if view == text { self.divide(text) } else { self.divide_view(view) }
    }

    fn units(self, text: &str) -> Option<Vec<Unit>> {
        if self.0.len() > MAX_PARTS || u32::try_from(text.len()).is_err() {
            return None;
        }
        let (mut counted, mut line) = (0, 1);
        let mut line_at = |offset: usize| {
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..offset]).count() as u32;
            counted = offset;
            line
        };
        let mut units = Vec::with_capacity(self.0.len());
        let mut parts = self.0.into_iter().peekable();
        while let Some(part) = parts.next() {
            let body = text.get(part.start..parts.peek().map_or(text.len(), |next| next.start))?;
            if !body.contains(char::is_alphanumeric) {
                continue;
            }
            let blank = &body[..body.len() - body.trim_start().len()];
            let start = part.start + blank.rfind('\n').map_or(0, |at| at + 1);
            let end = part.start + body.trim_end().len();
            units.push(Unit {
                bytes: start as u32..end as u32,
                start_line: line_at(start),
                heading_line: line_at(part.heading.clamp(start, end)),
                end_line: line_at(end),
                role: part.role,
                name: part.name,
                scope: part.scope,
                defines: part.defines,
            });
        }
        Some(units)
    }
}

/// `text` as a name: on one line, and short.
pub fn label(text: &str) -> String {
    let text = text.trim_start();
    let words = text[..text.floor_char_boundary(MAX_NAME_BYTES)]
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

pub fn line_feeds(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// Each line's offset, and the line without the white space that ends it.
///
/// A lone CR ends a line here, as it does for a format's structure, though it numbers none.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (at, text.get(at..).filter(|rest| !rest.is_empty())?);
        let length = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        at += length + if rest[length..].starts_with("\r\n") { 2 } else { 1 };
        Some((start, rest[..length].trim_end()))
    })
}
