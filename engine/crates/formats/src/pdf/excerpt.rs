//! Copies one font into a small PDF of its own, for hayro to read.
//!
//! hayro inflates streams and follows references without a limit, so it never sees the file itself.
//! An excerpt has no filters and no cycles, and all of it has been paid for.

use hayro_font::hayro_syntax::Pdf;
use hayro_font::hayro_syntax::object::Dict;
use lopdf::{Dictionary, Document, Object, Stream, dictionary};
use winze_document::Skip;

use super::Budget;

/// The deepest value is a width: in a list, in `W`, in a descendant, in a list, in the font.
const MAX_DEPTH: usize = 6;
/// A parsed character map is up to this many times the size of its text.
const MAP_GROWTH: usize = 16;

pub fn of_font(source: &Document, font: &Dictionary, budget: &mut Budget) -> Result<Vec<u8>, Skip> {
    let is = |subtype: &[u8]| {
        font.get_deref(b"Subtype", source).and_then(Object::as_name).is_ok_and(|s| s == subtype)
    };
    // A program is most of a font's bytes, and adds only the encoding that is built into it.
    let names_encoding = matches!(font.get_deref(b"Encoding", source), Ok(Object::Name(_)));
    let needs_program =
        !(is(b"Type0") || names_encoding || is(b"TrueType") && font.has(b"ToUnicode"));
    let mut copier = Copier { source, copy: Document::new(), budget, needs_program };
    let mut font = copier.dictionary(font, 0)?;
    // hayro allocates a width for each code below the first, and reads none without a last.
    let first = font.get(b"FirstChar").and_then(Object::as_float).unwrap_or(0.0);
    font.set("FirstChar", i64::from(first as u8));
    font.set("LastChar", 255);

    let mut copy = copier.copy;
    let page = copy.add_object(dictionary! { "Type" => "Page" });
    let pages = copy.add_object(dictionary! { "Type" => "Pages", "Kids" => vec![page.into()] });
    let root = copy.add_object(dictionary! { "Pages" => pages, "Font" => font });
    copy.trailer.set("Root", root);
    let mut bytes = Vec::new();
    copy.save_to(&mut bytes).map_err(|_| Skip::BrokenPdf)?;
    Ok(bytes)
}

/// The font in what [`of_font`] made.
pub fn font(excerpt: &Pdf) -> Option<Dict<'_>> {
    let objects = excerpt.xref();
    objects.get::<Dict<'_>>(objects.root_id())?.get(b"Font".as_slice())
}

struct Copier<'a> {
    source: &'a Document,
    copy: Document,
    budget: &'a mut Budget,
    needs_program: bool,
}

impl Copier<'_> {
    /// Copies the entries that bear on text and widths.
    fn dictionary(&mut self, from: &Dictionary, depth: usize) -> Result<Dictionary, Skip> {
        self.budget.spend(from.len())?;
        let mut to = Dictionary::new();
        for (key, value) in from {
            let growth = match &key[..] {
                b"FontFile" | b"FontFile2" | b"FontFile3" if self.needs_program => 1,
                b"Subtype" | b"BaseFont" | b"FontDescriptor" | b"FontName" | b"Flags"
                | b"Encoding" | b"BaseEncoding" | b"Differences" | b"ToUnicode" | b"UseCMap"
                | b"DescendantFonts" | b"CIDSystemInfo" | b"Registry" | b"Ordering"
                | b"FirstChar" | b"Widths" | b"MissingWidth" | b"FontMatrix" | b"DW" | b"W"
                | b"DW2" | b"W2" => MAP_GROWTH,
                _ => continue,
            };
            to.set(key.clone(), self.value(value, growth, depth + 1)?);
        }
        Ok(to)
    }

    fn value(&mut self, from: &Object, growth: usize, depth: usize) -> Result<Object, Skip> {
        self.budget.spend(size_of::<Object>())?;
        let from = self.source.dereference(from).ok().filter(|_| depth <= MAX_DEPTH);
        Ok(match from.map_or(&Object::Null, |(_, from)| from) {
            Object::Dictionary(entries) => self.dictionary(entries, depth)?.into(),
            Object::Array(items) => {
                let items = items.iter().map(|item| self.value(item, growth, depth + 1));
                Object::Array(items.collect::<Result<_, _>>()?)
            }
            Object::Stream(stream) => {
                let Some(content) = self.budget.inflate(stream)? else { return Ok(Object::Null) };
                self.budget.spend(content.len() * growth)?;
                let entries = self.dictionary(&stream.dict, depth)?;
                self.copy.add_object(Stream::new(entries, content)).into()
            }
            text @ (Object::Name(bytes) | Object::String(bytes, _)) => {
                self.budget.spend(bytes.len())?;
                text.clone()
            }
            other => other.clone(),
        })
    }
}
