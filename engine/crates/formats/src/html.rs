//! HTML: the text that a reader sees, by heading.

use std::convert::Infallible;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Token, Tokenizer};

use super::Division;
use super::outline::Outline;
use super::parts::line_feeds;
use super::view::View;

pub fn divide(text: &str) -> Option<Division> {
    let mut page = Page {
        source: text,
        view: View::new(text),
        outline: Outline::default(),
        heading: None,
        hidden: None,
        blocks: 0,
        preformatted: false,
    };
    let mut tag = (Vec::new(), 0);
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| {
        match event {
            CallbackEvent::OpenStartTag { name } => tag = (name.to_vec(), span.start),
            CallbackEvent::CloseStartTag { self_closing } => page.open(&tag.0, tag.1, self_closing),
            CallbackEvent::EndTag { name } => page.close(name),
            CallbackEvent::String { value } => page.text(&String::from_utf8_lossy(value), span),
            _ => {}
        }
        None::<Infallible>
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(text, emitter).finish();
    page.end_heading();
    let view = page.view.finish();
    page.outline.parts(&view).divide_view(view)
}

/// What an element means for the text.
#[derive(Clone, Copy, PartialEq)]
enum Element {
    Hidden,
    Heading(usize),
    /// A list, table or listing, which is cut only as a last resort.
    Whole,
    Paragraph,
    /// A seam inside a whole or a paragraph.
    Row,
    /// Keeps words apart, and no more.
    Cell,
    Inline,
}

fn element(name: &[u8]) -> Element {
    match name {
        b"script" | b"style" | b"template" | b"svg" | b"noscript" | b"iframe" | b"noembed" => {
            Element::Hidden
        }
        // As the first level, so that an `h1` which repeats it does not double the trail.
        b"title" => Element::Heading(1),
        [b'h', level @ b'1'..=b'6'] => Element::Heading(usize::from(level - b'0')),
        b"ol" | b"ul" | b"table" | b"pre" => Element::Whole,
        b"p" | b"div" | b"section" | b"article" | b"main" | b"aside" | b"nav" | b"header"
        | b"footer" | b"blockquote" | b"figure" | b"details" | b"form" | b"dl" | b"dt" | b"hr"
        | b"address" | b"center" | b"body" => Element::Paragraph,
        b"li" | b"tr" | b"dd" | b"br" => Element::Row,
        b"td" | b"th" | b"caption" | b"figcaption" | b"summary" | b"option" | b"button"
        | b"label" | b"legend" | b"textarea" | b"img" | b"input" => Element::Cell,
        _ => Element::Inline,
    }
}

struct Page<'a> {
    source: &'a str,
    view: View<'a>,
    outline: Outline,
    /// The level of the open heading, and where it starts in the view.
    heading: Option<(usize, usize)>,
    /// The element whose content is being dropped, and how many of its name are open.
    hidden: Option<(Vec<u8>, usize)>,
    /// How many [`Element::Whole`] are open.
    blocks: usize,
    preformatted: bool,
}

impl Page<'_> {
    fn open(&mut self, name: &[u8], at: usize, self_closing: bool) {
        if let Some((hidden, depth)) = &mut self.hidden {
            *depth += usize::from(hidden == name && !self_closing);
            return;
        }
        let element = element(name);
        if element == Element::Inline {
            return;
        }
        self.view.advance_to(at);
        self.view.separate();
        let here = self.view.text().len();
        match element {
            Element::Hidden if self_closing && name == b"svg" => {}
            Element::Hidden => self.hidden = Some((name.to_vec(), 1)),
            Element::Heading(level) => {
                self.end_heading();
                // A table that holds headings is the page's layout.
                (self.heading, self.blocks) = (Some((level, here)), 0);
            }
            Element::Whole | Element::Paragraph => {
                self.outline.seam(here, self.blocks > 0);
                self.blocks += usize::from(element == Element::Whole);
                self.preformatted |= name == b"pre";
            }
            Element::Row => self.outline.seam(here, true),
            Element::Cell | Element::Inline => {}
        }
    }

    fn close(&mut self, name: &[u8]) {
        if let Some((hidden, depth)) = &mut self.hidden {
            *depth -= usize::from(hidden == name);
            self.hidden.take_if(|(_, depth)| *depth == 0);
            return;
        }
        match element(name) {
            Element::Inline => return,
            Element::Heading(_) => self.end_heading(),
            Element::Whole => self.blocks = self.blocks.saturating_sub(1),
            _ => {}
        }
        self.preformatted &= name != b"pre";
        self.view.separate();
    }

    fn end_heading(&mut self) {
        if let Some((level, start)) = self.heading.take() {
            let title = self.view.text()[start..].trim_start();
            let title_at = self.view.text().len() - title.len();
            // Generators end a heading with a sign that links to it.
            let title = title.trim_end().trim_end_matches(['¶', '§', '🔗']).trim_end_matches(" #");
            if !title.is_empty() {
                self.outline.heading(start, title_at, level, title);
            }
        }
    }

    fn text(&mut self, decoded: &str, span: Span<usize>) {
        if self.hidden.is_some() {
            return;
        }
        self.view.advance_to(span.start);
        let raw = self.source.get(span.start..span.end).unwrap_or(decoded);
        if line_feeds(raw) == line_feeds(decoded) {
            self.write_lines(decoded.split('\n'), span.end);
        } else {
            // `&#10;` and a lone CR decode to LFs that the source does not have.
            self.write_lines(raw.split('\n').map(decode), span.end);
        }
    }

    fn write_lines(&mut self, lines: impl Iterator<Item = impl AsRef<str>>, end: usize) {
        for (index, line) in lines.enumerate() {
            if index > 0 {
                self.view.next_line(end);
            }
            if self.preformatted {
                self.view.write(line.as_ref());
                continue;
            }
            for (index, word) in line.as_ref().split(char::is_whitespace).enumerate() {
                if index > 0 {
                    self.view.separate();
                }
                self.view.write(word);
            }
        }
    }
}

/// Resolves the character references in text that has no tags.
fn decode(raw: &str) -> String {
    let strings = Tokenizer::new(raw).flatten().filter_map(|token| match token {
        Token::String(text) => Some(String::from_utf8_lossy(&text).into_owned()),
        _ => None,
    });
    strings.collect()
}
