//! Sections from headings: what Markdown, reStructuredText, AsciiDoc and HTML have in common.

use winze_document::Role;

use super::parts::{Part, Parts, Size, label};

/// A place between two blocks, where a long section may be split.
#[derive(Clone, Copy)]
struct Seam {
    at: usize,
    /// It lies inside something that belongs together, so it is a last resort.
    inner: bool,
}

struct Heading {
    /// Includes the labels and overline above the title.
    start: usize,
    title_at: usize,
    level: usize,
    title: String,
}

/// The headings that enclose a place in a document.
#[derive(Default)]
pub struct Trail(Vec<(usize, String)>);

impl Trail {
    /// Enters a section, and returns the trail that leads to it.
    pub fn enter(&mut self, level: usize, title: &str) -> String {
        self.0.retain(|(outer, _)| *outer < level);
        let scope = self.joined();
        if !title.is_empty() {
            self.0.push((level, label(title)));
        }
        scope
    }

    pub fn joined(&self) -> String {
        let innermost = &self.0[self.0.len().saturating_sub(6)..];
        innermost.iter().map(|(_, title)| title.as_str()).collect::<Vec<_>>().join(" > ")
    }
}

/// A document's headings and seams, each given in order.
#[derive(Default)]
pub struct Outline {
    headings: Vec<Heading>,
    seams: Vec<Seam>,
}

impl Outline {
    pub fn heading(&mut self, start: usize, title_at: usize, level: usize, title: &str) {
        if self.headings.last().is_none_or(|last| last.start <= start) {
            self.headings.push(Heading { start, title_at, level, title: label(title) });
        }
    }

    /// Marks the start of a block. An `inner` one is part of a list, table or listing.
    pub fn seam(&mut self, at: usize, inner: bool) {
        if self.seams.last().is_none_or(|last| last.at < at) {
            self.seams.push(Seam { at, inner });
        }
    }

    pub fn parts(mut self, text: &str) -> Parts {
        let mut parts = Parts::new();
        let mut trail = Trail::default();
        let preamble = Heading { start: 0, title_at: 0, level: 0, title: String::new() };
        let mut headings = std::iter::once(preamble).chain(self.headings).peekable();
        while let Some(Heading { start, title_at, level, title }) = headings.next() {
            let end = headings.peek().map_or(text.len(), |next| next.start);
            let scope = trail.enter(level, &title);
            let part = |start, role| Part::new(start, role).named(&title).within(&scope);
            parts.push(Part { heading: title_at, ..part(start, Role::Section) });
            if !Size::of(text[start..end].trim()).fits(Size::LIMIT) {
                let first = self.seams.partition_point(|seam| seam.at <= title_at);
                let last = self.seams.partition_point(|seam| seam.at < end).max(first);
                let seams = &mut self.seams[first..last];
                bind(text, !title.is_empty(), seams);
                for at in splits(text, start, end, seams) {
                    parts.push(part(at, Role::Continuation));
                }
            }
        }
        parts
    }
}

/// Binds a heading to its first block, a lead-in or listing to its neighbour, and steps to each
/// other, even where unindented listings stand between them.
fn bind(text: &str, titled: bool, seams: &mut [Seam]) {
    let (mut last_step, mut previous) = (None, seams.first().map_or(0, |seam| seam.at));
    for index in 0..seams.len() {
        let at = seams[index].at;
        seams[index].inner |=
            (titled && index == 0) || text[previous..at].trim_end().ends_with(':');
        seams[index].inner |= text[at..].starts_with("```") || text[at..].starts_with("~~~");
        previous = at;
        if let Some(number) = step_number(&text[at..]) {
            if let Some(last) = last_step.filter(|_| number > 1) {
                seams[last + 1..=index].iter_mut().for_each(|seam| seam.inner = true);
            }
            last_step = Some(index);
        }
    }
}

/// The 2 of `2. Restart it` or `2) Restart it`.
pub fn step_number(line: &str) -> Option<u32> {
    let (digits, rest) = line.split_at(line.bytes().take(4).take_while(u8::is_ascii_digit).count());
    digits.parse().ok().filter(|_| rest.starts_with(". ") || rest.starts_with(") "))
}

/// Where to split the section from `start` to `end` into comfortable pieces.
fn splits(text: &str, start: usize, end: usize, seams: &[Seam]) -> Vec<usize> {
    let mut stops = Vec::new();
    let mut from = start;
    let closed = [seams, &[Seam { at: end, inner: false }]].concat();
    for block in closed.split_inclusive(|seam| !seam.inner) {
        let to = block[block.len() - 1].at;
        if Size::of(text[from..to].trim_end()).fits(Size::LIMIT) {
            stops.push(to);
        } else {
            stops.extend(block.iter().map(|seam| seam.at));
        }
        from = to;
    }

    let mut splits = Vec::new();
    let (mut from, mut piece) = (start, Size::default());
    for to in stops {
        let block = Size::of(&text[from..to]);
        if from > start && !piece.plus(block).fits(Size::COMFORTABLE) {
            splits.push(from);
            piece = Size::default();
        }
        (from, piece) = (to, piece.plus(block));
    }
    splits
}
