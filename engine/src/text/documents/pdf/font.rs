//! What each of a font's codes says, and how far it moves the pen.

use foldhash::HashMap;
use lopdf::{Dictionary, Document, Encoding, Object};
use unicode_normalization::UnicodeNormalization;

use super::Budget;
use crate::text::Skip;

const MAX_CMAP_BYTES: usize = 2 << 20;
/// Reading a character map costs more than its size: lopdf expands its ranges.
const CMAP_COST: usize = 128 << 10;
/// The standard fonts come without widths. Their letters are about this wide, in ems.
const USUAL_WIDTH: f32 = 0.5;

pub struct Font<'a> {
    encoding: Option<Encoding<'a>>,
    /// One for a simple font, two for a composite one.
    pub code_bytes: usize,
    /// Sorted runs of codes: the first, the last, and their width in ems.
    widths: Vec<(u32, u32, f32)>,
    default_width: f32,
    decoded: HashMap<u32, Box<str>>,
}

impl<'a> Font<'a> {
    pub fn new(
        document: &'a Document,
        font: &'a Dictionary,
        budget: &mut Budget,
    ) -> Result<Self, Skip> {
        let get = |dictionary: &'a Dictionary, key: &[u8]| dictionary.get_deref(key, document).ok();
        let array = |dictionary, key| {
            let items = get(dictionary, key).and_then(|object| object.as_array().ok());
            items.into_iter().flatten().filter_map(|item| Some(document.dereference(item).ok()?.1))
        };
        if let Some(Object::Stream(map)) = get(font, b"ToUnicode") {
            budget.inflate(map)?;
            budget.spend(CMAP_COST)?;
        }
        let mut encoding = font.get_font_encoding_with_limit(document, MAX_CMAP_BYTES).ok();
        let mut widths = Vec::new();
        let mut default_width = USUAL_WIDTH;
        let descendant = array(font, b"DescendantFonts").find_map(|font| font.as_dict().ok());
        if let Some(descendant) = descendant {
            // Without a map its codes are glyph numbers, which the fallback would read as letters.
            encoding.take_if(|encoding| matches!(encoding, Encoding::OneByteEncoding(_)));
            default_width = get(descendant, b"DW").map_or(1000.0, number) / 1000.0;
            let mut entries = array(descendant, b"W");
            while let (Some(first), Some(second)) = (entries.next(), entries.next()) {
                let first = number(first) as u32;
                if let Object::Array(each) = second {
                    budget.spend(each.len() * size_of::<(u32, u32, f32)>())?;
                    widths
                        .extend((first..u32::MAX).zip(each).map(|(c, w)| (c, c, number(w) / 1e3)));
                } else if let Some(width) = entries.next() {
                    widths.push((first, number(second) as u32, number(width) / 1000.0));
                }
            }
            widths.sort_by_key(|run| run.0);
        } else {
            let scale = array(font, b"FontMatrix").next().map_or(0.001, number);
            let first = get(font, b"FirstChar").map_or(0.0, number) as u32;
            let each = (first..256).zip(array(font, b"Widths"));
            widths.extend(each.map(|(code, width)| (code, code, number(width) * scale)));
        }
        budget.spend(4096 + widths.len() * size_of::<(u32, u32, f32)>())?;
        let code_bytes = if descendant.is_some() { 2 } else { 1 };
        Ok(Self { encoding, code_bytes, widths, default_width, decoded: HashMap::default() })
    }

    /// The text and width of the glyph whose code is `bytes`.
    pub fn glyph(&mut self, bytes: &[u8]) -> (&str, f32) {
        let code = bytes.iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
        let run = self.widths[..self.widths.partition_point(|run| run.0 <= code)].last();
        let width = run.filter(|run| code <= run.1).map_or(self.default_width, |run| run.2);
        let text = self.decoded.entry(code).or_insert_with(|| {
            let text = self.encoding.as_ref().and_then(|e| e.bytes_to_string(bytes).ok());
            readable(&text.unwrap_or_default(), bytes).into()
        });
        (text, width)
    }
}

/// Spells out ligatures, so that "ﬁle" is found as "file", and drops what is not text.
fn readable(text: &str, code: &[u8]) -> String {
    let mut readable = String::new();
    for c in text.chars().take(32) {
        match c {
            '\u{fb00}'..='\u{fb06}' => readable.extend(std::iter::once(c).nfkc()),
            '\u{ad}' => readable.push('-'),
            _ if c.is_whitespace() => readable.push(' '),
            _ if c.is_control() || c == char::REPLACEMENT_CHARACTER => {}
            _ => readable.push(c),
        }
    }
    match code {
        // TeX's fonts keep their ligatures here, and say so only inside the font program.
        [code @ 11..=15] if readable.is_empty() => {
            ["ff", "fi", "fl", "ffi", "ffl"][usize::from(code - 11)].to_owned()
        }
        _ => readable,
    }
}

pub fn number(object: &Object) -> f32 {
    object.as_float().unwrap_or(0.0)
}
