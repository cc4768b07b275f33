//! Follows a page's drawing operators, and infers spaces and lines from where the glyphs land.

use foldhash::HashMap;
use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object, ObjectId};

use super::font::{Font, number};
use super::{Budget, MAX_STREAM_BYTES, MAX_TEXT_BYTES};
use crate::text::Skip;

const MAX_FORM_DEPTH: usize = 16;
const MAX_TREE_DEPTH: usize = 64;
const MAX_SAVED_STATES: usize = 1024;

/// An affine map, as the `a b c d e f` of the specification.
#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Matrix {
    const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);

    fn of(operands: &[Object]) -> Self {
        <&[Object; 6]>::try_from(operands)
            .map_or(Self::IDENTITY, |m| Self(m.each_ref().map(number)))
    }

    fn then(self, outer: Self) -> Self {
        let ([a, b, c, d, e, f], [g, h, i, j, k, l]) = (self.0, outer.0);
        let (x, y) = (e * g + f * i + k, e * h + f * j + l);
        Self([a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, x, y])
    }

    fn moved(self, x: f32, y: f32) -> Self {
        Self([1.0, 0.0, 0.0, 1.0, x, y]).then(self)
    }
}

/// The part of the graphics state that places text.
#[derive(Clone, Copy)]
struct State<'a> {
    transform: Matrix,
    font: Option<&'a Dictionary>,
    size: f32,
    char_spacing: f32,
    word_spacing: f32,
    stretch: f32,
    leading: f32,
}

pub struct Reader<'a> {
    document: &'a Document,
    budget: Budget,
    /// By the address of the font's dictionary, since not every font has an object number.
    fonts: HashMap<*const Dictionary, Font<'a>>,
    /// The forms that are being drawn, outermost first.
    forms: Vec<ObjectId>,
    writer: Writer,
    pages: usize,
    damaged: bool,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document, budget: Budget) -> Self {
        let (fonts, forms, writer) = Default::default();
        Self { document, budget, fonts, forms, writer, pages: 0, damaged: false }
    }

    pub fn read_page(&mut self, id: ObjectId, separator: &str) -> Result<(), Skip> {
        self.writer.begin_page(separator);
        self.pages += 1;
        let page = self.document.get_dictionary(id).ok();
        self.damaged |= page.is_none();
        let resources = std::iter::successors(page, |node| self.dictionary(node, b"Parent"))
            .take(MAX_TREE_DEPTH)
            .find_map(|node| self.dictionary(node, b"Resources"));
        // An operator and its operands may lie in different streams.
        let mut content = Vec::new();
        for id in self.document.get_page_contents(id) {
            self.budget.spend(64)?;
            let stream = self.document.get_object(id).and_then(Object::as_stream).ok();
            match stream.map(|stream| self.budget.inflate(stream)).transpose()?.flatten() {
                Some(bytes) => content.extend(bytes.into_iter().chain([b'\n'])),
                None => self.damaged = true,
            }
            if content.len() > MAX_STREAM_BYTES {
                return Err(Skip::BrokenPdf);
            }
        }
        let state = State {
            transform: Matrix::IDENTITY,
            font: None,
            size: 1.0,
            char_spacing: 0.0,
            word_spacing: 0.0,
            stretch: 1.0,
            leading: 0.0,
        };
        self.draw(&content, resources, state)
    }

    pub fn finish(self) -> Result<String, Skip> {
        match self.writer.text {
            text if text.contains(char::is_alphanumeric) => Ok(text + "\n"),
            _ if self.damaged || self.pages == 0 => Err(Skip::BrokenPdf),
            _ => Err(Skip::ScannedPdf),
        }
    }

    fn dictionary(&self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
        parent.get_deref(key, self.document).and_then(Object::as_dict).ok()
    }

    fn draw(
        &mut self,
        content: &[u8],
        resources: Option<&'a Dictionary>,
        mut state: State<'a>,
    ) -> Result<(), Skip> {
        let fonts = resources.and_then(|resources| self.dictionary(resources, b"Font"));
        let mut saved = Vec::new();
        let (mut line, mut pen) = (Matrix::IDENTITY, Matrix::IDENTITY);
        for operation in Content::decode_iter(content).map_while(Result::ok) {
            let operator = operation.operator.as_str();
            match (operator, &operation.operands[..]) {
                ("q", _) if saved.len() < MAX_SAVED_STATES => saved.push(state),
                ("Q", _) => state = saved.pop().unwrap_or(state),
                ("cm", matrix) => state.transform = Matrix::of(matrix).then(state.transform),
                ("Tc", [spacing]) => state.char_spacing = number(spacing),
                ("Tw", [spacing]) => state.word_spacing = number(spacing),
                ("Tz", [percent]) => state.stretch = number(percent) / 100.0,
                ("TL", [leading]) => state.leading = number(leading),
                ("TD", [_, y]) => state.leading = -number(y),
                ("\"", [word, char, _]) => {
                    (state.word_spacing, state.char_spacing) = (number(word), number(char));
                }
                ("Tf", [Object::Name(name), size]) => {
                    state.font = fonts.and_then(|fonts| self.dictionary(fonts, name));
                    state.size = number(size);
                }
                ("Do", [Object::Name(name)]) => self.draw_form(name, resources, state)?,
                // The parser has inflated an inline image to find its end.
                ("BI", _) => self.budget.spend(0)?,
                _ => {}
            }
            let new_line = match (operator, &operation.operands[..]) {
                ("BT", _) => Some(Matrix::IDENTITY),
                ("Tm", matrix) => Some(Matrix::of(matrix)),
                ("Td" | "TD", [x, y]) => Some(line.moved(number(x), number(y))),
                ("T*" | "'" | "\"", _) => Some(line.moved(0.0, -state.leading)),
                _ => None,
            };
            if let Some(start) = new_line {
                (line, pen) = (start, start);
            }
            match (operator, &operation.operands[..]) {
                ("TJ", [Object::Array(items)]) => self.show(items, &state, &mut pen)?,
                ("Tj" | "'" | "\"", [.., string]) => {
                    self.show(std::slice::from_ref(string), &state, &mut pen)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn draw_form(
        &mut self,
        name: &[u8],
        resources: Option<&'a Dictionary>,
        mut state: State<'a>,
    ) -> Result<(), Skip> {
        let objects = resources.and_then(|resources| self.dictionary(resources, b"XObject"));
        let found = objects.and_then(|all| self.document.dereference(all.get(name).ok()?).ok());
        let Some((Some(id), Object::Stream(form))) = found else { return Ok(()) };
        if self.forms.contains(&id) || self.forms.len() == MAX_FORM_DEPTH {
            return Ok(());
        }
        let content = self.budget.inflate(form)?.unwrap_or_default();
        if let Ok(matrix) = form.dict.get(b"Matrix").and_then(Object::as_array) {
            state.transform = Matrix::of(matrix).then(state.transform);
        }
        self.forms.push(id);
        self.draw(&content, self.dictionary(&form.dict, b"Resources").or(resources), state)?;
        self.forms.pop();
        Ok(())
    }

    /// Shows strings, and moves back by the thousandths of an em that stand between them.
    fn show(&mut self, items: &[Object], state: &State<'a>, pen: &mut Matrix) -> Result<(), Skip> {
        use std::collections::hash_map::Entry;
        let Some(dictionary) = state.font else { return Ok(()) };
        let font = match self.fonts.entry(dictionary) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(Font::new(self.document, dictionary, &mut self.budget)?)
            }
        };
        for item in items {
            let Object::String(codes, _) = item else {
                *pen = pen.moved(-number(item) / 1000.0 * state.size * state.stretch, 0.0);
                continue;
            };
            for code in codes.chunks(font.code_bytes) {
                let (text, width) = font.glyph(code);
                let width = width * state.size * state.stretch;
                self.writer.glyph(text, pen.then(state.transform), state.size.abs(), width);
                let spacing =
                    state.char_spacing + if code == b" " { state.word_spacing } else { 0.0 };
                *pen = pen.moved(width + spacing * state.stretch, 0.0);
                if self.writer.text.len() > MAX_TEXT_BYTES {
                    return Err(Skip::TooLarge);
                }
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    /// Where on the page the last glyph ended.
    end: Option<(f32, f32)>,
    /// A hyphenated word is being finished on the line where it began.
    owes_line: bool,
}

impl Writer {
    /// In ems. Kerning and letter-spacing stay under the first, and superscripts under the second.
    const WORD_GAP: f32 = 0.15;
    const LINE_GAP: f32 = 0.6;
    const PARAGRAPH_GAP: f32 = 1.7;

    fn begin_page(&mut self, separator: &str) {
        self.text.push_str(separator);
        (self.end, self.owes_line) = (None, false);
    }

    fn glyph(&mut self, text: &str, at: Matrix, size: f32, width: f32) {
        let [a, b, c, d, x, y] = at.0;
        if let Some((last_x, last_y)) = self.end {
            // Along and across the direction of writing, so that rotated pages read the same.
            let (dx, dy, scale) = (x - last_x, y - last_y, a.hypot(b));
            let along = (dx * a + dy * b) / (scale * scale * size);
            let across = ((dy * a - dx * b) / (scale * c.hypot(d) * size)).abs();
            if across > Self::LINE_GAP {
                self.new_line(text, across > Self::PARAGRAPH_GAP);
            } else if !(-1.5..=Self::WORD_GAP).contains(&along) {
                self.space();
            }
        }
        if text == " " {
            self.space();
        } else {
            self.text.push_str(text);
        }
        self.end = Some((x + width * a, y + width * b));
    }

    fn space(&mut self) {
        if self.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text.push(if std::mem::take(&mut self.owes_line) { '\n' } else { ' ' });
        }
    }

    fn new_line(&mut self, next: &str, is_paragraph: bool) {
        if self.text.ends_with(' ') {
            self.text.pop();
        }
        let stem = self.text.strip_suffix(['-', '\u{2010}']).filter(|stem| {
            !is_paragraph
                && stem.ends_with(char::is_lowercase)
                && next.starts_with(char::is_lowercase)
        });
        self.owes_line = stem.is_some();
        if let Some(stem) = stem {
            self.text.truncate(stem.len());
        } else if self.text.ends_with(|c: char| !c.is_whitespace()) {
            self.text.push_str(if is_paragraph { "\n\n" } else { "\n" });
        }
    }
}
