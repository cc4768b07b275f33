//! Follows the drawing operators of a page and of its annotations to the glyphs that they show.

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object, ObjectId, decode_text_string};
use winze_document::Skip;

use super::font::Fonts;
use super::load::is_image;
use super::writer::{UNREAD, Writer};
use super::{Budget, MAX_STREAM_BYTES, MAX_TEXT_BYTES, items};

const MAX_FORM_DEPTH: usize = 16;
const MAX_TREE_DEPTH: usize = 64;
const MAX_SAVED_STATES: usize = 1024;
/// lopdf stops in silence at what it cannot parse. It got to the end if it got to this operator.
const END: &str = "EndOfContent";
/// Among the flags of a text field.
const PASSWORD: i64 = 1 << 13;

/// An affine map, as the `a b c d e f` of the specification.
#[derive(Clone, Copy)]
struct Matrix([f32; 6]);

impl Matrix {
    const IDENTITY: Self = Self([1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    /// Turns the x axis to point down a column.
    const DOWNWARDS: Self = Self([0.0, -1.0, 1.0, 0.0, 0.0, 0.0]);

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

impl State<'_> {
    const INITIAL: Self = Self {
        transform: Matrix::IDENTITY,
        font: None,
        size: 1.0,
        char_spacing: 0.0,
        word_spacing: 0.0,
        stretch: 1.0,
        leading: 0.0,
    };
}

pub struct Reader<'a> {
    document: &'a Document,
    budget: Budget,
    fonts: Fonts<'a>,
    /// The forms that are being drawn, outermost first.
    forms: Vec<ObjectId>,
    /// What the glyphs now being shown stand for, where the page says so. The first takes it all.
    actual_text: Option<String>,
    writer: Writer,
    page_has_image: bool,
    damaged: bool,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document, fonts: Fonts<'a>, budget: Budget) -> Self {
        let (forms, actual_text, writer, page_has_image, damaged) = Default::default();
        Self { document, budget, fonts, forms, actual_text, writer, page_has_image, damaged }
    }

    /// Fails when the file has reached a limit.
    pub fn read_page(&mut self, id: ObjectId, separator: &str) -> Result<(), Skip> {
        self.writer.begin(separator);
        let Ok(page) = self.document.get_dictionary(id) else {
            self.note_damage();
            return Ok(());
        };
        let resources = self.inherited(page, b"Resources").and_then(|found| found.as_dict().ok());
        // An operator and its operands may lie in different streams.
        let mut content = Vec::new();
        for id in self.document.get_page_contents(id) {
            self.budget.spend(64)?;
            let stream = self.document.get_object(id).and_then(Object::as_stream).ok();
            let bytes = stream.map(|stream| self.budget.inflate(stream)).transpose()?.flatten();
            match bytes.filter(|bytes| content.len() + bytes.len() <= MAX_STREAM_BYTES) {
                Some(bytes) => content.extend(bytes.into_iter().chain([b'\n'])),
                None => self.note_damage(),
            }
        }
        let start = self.writer.text.len();
        self.page_has_image = false;
        self.draw(content, resources, State::INITIAL)?;
        // A scan among pages of text, perhaps with a page number stamped on it.
        if self.page_has_image && !self.writer.text[start..].contains(char::is_alphabetic) {
            self.writer.unread();
        }
        for annotation in items(self.document, page, b"Annots").filter_map(|a| a.as_dict().ok()) {
            self.read_annotation(annotation, resources)?;
        }
        Ok(())
    }

    pub fn note_damage(&mut self) {
        self.damaged = true;
        self.writer.unread();
    }

    pub fn finish(self) -> Result<String, Skip> {
        match self.writer.text {
            text if text.contains(char::is_alphanumeric) => Ok(text + "\n"),
            _ if self.damaged => Err(Skip::BrokenPdf),
            _ => Err(Skip::ScannedPdf),
        }
    }

    /// Reads a form field, a comment or a stamp: what it shows, and then its value if that differs.
    fn read_annotation(
        &mut self,
        annotation: &'a Dictionary,
        resources: Option<&'a Dictionary>,
    ) -> Result<(), Skip> {
        self.budget.spend(256)?;
        let flags = self.inherited(annotation, b"Ff").and_then(|flags| flags.as_i64().ok());
        let value = match annotation.get(b"Subtype").and_then(Object::as_name) {
            Ok(b"Link" | b"Popup") => return Ok(()),
            Ok(b"Widget") if flags.unwrap_or(0) & PASSWORD != 0 => return Ok(()),
            Ok(b"Widget") => self.inherited(annotation, b"V"),
            _ => annotation.get_deref(b"Contents", self.document).ok(),
        };
        self.writer.begin_line();
        let start = self.writer.text.len();
        if let Some(look) = self.dictionary(annotation, b"AP").and_then(|all| all.get(b"N").ok()) {
            self.draw_form(look, resources, State::INITIAL)?;
        }
        let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let shown = words(&self.writer.text[start..]);
        let values = match value {
            Some(Object::Array(chosen)) => chosen,
            one => one.map(std::slice::from_ref).unwrap_or_default(),
        };
        for value in values {
            self.budget.spend(64 + shown.len())?;
            let text = self.text(value)?;
            if !shown.contains(&words(&text)) {
                self.writer.lines(&text);
            }
            self.check_length()?;
        }
        Ok(())
    }

    /// The characters of a string or a stream. Other values, such as a ticked box, have none.
    fn text(&mut self, value: &Object) -> Result<String, Skip> {
        let bytes = match self.document.dereference(value) {
            Ok((_, Object::String(bytes, _))) => Some(bytes.clone()),
            Ok((_, Object::Stream(stream))) => self.budget.inflate(stream)?,
            _ => return Ok(String::new()),
        };
        self.budget.spend(bytes.as_ref().map_or(0, Vec::len))?;
        let text = bytes.and_then(|bytes| decode_text_string(&Object::string_literal(bytes)).ok());
        Ok(text.unwrap_or_else(|| UNREAD.into()))
    }

    fn inherited(&self, node: &'a Dictionary, key: &[u8]) -> Option<&'a Object> {
        std::iter::successors(Some(node), |node| self.dictionary(node, b"Parent"))
            .take(MAX_TREE_DEPTH)
            .find_map(|node| node.get_deref(key, self.document).ok())
    }

    fn resource(
        &self,
        resources: Option<&'a Dictionary>,
        kind: &[u8],
        name: &[u8],
    ) -> Option<&'a Object> {
        self.dictionary(resources?, kind)?.get(name).ok()
    }

    fn dictionary(&self, parent: &'a Dictionary, key: &[u8]) -> Option<&'a Dictionary> {
        parent.get_deref(key, self.document).and_then(Object::as_dict).ok()
    }

    fn draw(
        &mut self,
        mut content: Vec<u8>,
        resources: Option<&'a Dictionary>,
        mut state: State<'a>,
    ) -> Result<(), Skip> {
        let fonts = resources.and_then(|resources| self.dictionary(resources, b"Font"));
        let mut saved = Vec::new();
        let (mut line, mut pen) = (Matrix::IDENTITY, Matrix::IDENTITY);
        // How many marked sequences are open, from the one that gave its actual text inwards.
        let mut replaced = 0;
        let mut is_whole = false;
        content.extend([b"\n", END.as_bytes(), b"\n"].concat());
        for operation in Content::decode_iter(&content).map_while(Result::ok) {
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
                ("Do", [Object::Name(name)]) => match self.resource(resources, b"XObject", name) {
                    Some(object) => self.draw_form(object, resources, state)?,
                    None => self.page_has_image = true,
                },
                ("BI", _) => {
                    self.page_has_image = true;
                    // The parser has inflated the image to find its end.
                    self.budget.spend(0)?;
                }
                ("BMC" | "BDC", _) if replaced > 0 => replaced += 1,
                ("BDC", [_, Object::Dictionary(properties)]) => {
                    if let Ok(text) = properties.get(b"ActualText") {
                        self.actual_text = Some(self.text(text)?).filter(|text| !text.is_empty());
                        replaced = 1;
                    }
                }
                ("EMC", _) if replaced > 1 => replaced -= 1,
                ("EMC" | END, _) if replaced > 0 => (self.actual_text, replaced) = (None, 0),
                _ => {}
            }
            is_whole = operator == END;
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
        if !is_whole {
            self.actual_text = None;
            self.note_damage();
        }
        Ok(())
    }

    fn draw_form(
        &mut self,
        object: &'a Object,
        resources: Option<&'a Dictionary>,
        mut state: State<'a>,
    ) -> Result<(), Skip> {
        let (id, form) = match self.document.dereference(object) {
            Ok((Some(id), Object::Stream(form))) if !is_image(form) => (id, form),
            // A box to tick has a look for each of its states, and no text in any.
            Ok((_, Object::Dictionary(_))) => return Ok(()),
            // Images are dropped when the file is loaded.
            _ => {
                self.page_has_image = true;
                return Ok(());
            }
        };
        if self.forms.contains(&id) {
            return Ok(());
        }
        let content = self.budget.inflate(form)?.filter(|_| self.forms.len() < MAX_FORM_DEPTH);
        let Some(content) = content else {
            self.note_damage();
            return Ok(());
        };
        if let Ok(matrix) = form.dict.get(b"Matrix").and_then(Object::as_array) {
            state.transform = Matrix::of(matrix).then(state.transform);
        }
        self.forms.push(id);
        self.draw(content, self.dictionary(&form.dict, b"Resources").or(resources), state)?;
        self.forms.pop();
        Ok(())
    }

    /// Shows strings, and moves back by the thousandths of an em that stand between them.
    fn show(&mut self, items: &[Object], state: &State<'a>, pen: &mut Matrix) -> Result<(), Skip> {
        let font = state.font.map(|font| self.fonts.get(font, &mut self.budget)).transpose()?;
        let Some(font) = font.flatten() else {
            self.note_damage();
            return Ok(());
        };
        // From here on, x is the direction of writing.
        let (turn, (right, up), stretch) = match font.is_vertical() {
            true => (Matrix::DOWNWARDS, (0.0, -1.0), -1.0),
            false => (Matrix::IDENTITY, (1.0, 0.0), state.stretch),
        };
        let moved = |pen: Matrix, by: f32| pen.moved(by * stretch * right, by * stretch * up);
        for item in items {
            let Ok(mut codes) = item.as_str() else {
                *pen = moved(*pen, -number(item) / 1000.0 * state.size);
                continue;
            };
            while !codes.is_empty() && self.writer.text.len() <= MAX_TEXT_BYTES {
                let glyph = font.glyph(codes);
                let (code, rest) = codes.split_at(glyph.code_bytes);
                let actual_text = self.actual_text.as_mut().map(std::mem::take);
                let text = actual_text.as_ref().unwrap_or(&glyph.text);
                let (at, width) =
                    (turn.then(*pen).then(state.transform), glyph.advance * state.size);
                self.writer.glyph(text, at.0, state.size.abs(), width * stretch);
                let spacing =
                    state.char_spacing + if code == b" " { state.word_spacing } else { 0.0 };
                (*pen, codes) = (moved(*pen, width + spacing), rest);
            }
        }
        self.check_length()
    }

    fn check_length(&self) -> Result<(), Skip> {
        if self.writer.text.len() > MAX_TEXT_BYTES { Err(Skip::TooLarge) } else { Ok(()) }
    }
}

fn number(object: &Object) -> f32 {
    object.as_float().unwrap_or(0.0)
}
