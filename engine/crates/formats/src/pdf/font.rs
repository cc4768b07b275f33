//! What each of a font's codes says, and how far it moves the pen. hayro-font knows both.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use hayro_cmap::BfString;
use hayro_font::hayro_syntax::Pdf;
use hayro_font::{
    CMapResolverFn, CharCode, FontCache, FontGlyph, FontQuery, FontResolverFn, GlyphId,
    StandardFont, UNITS_PER_EM,
};
use lopdf::{Dictionary, Document, Object};
use typed_arena::Arena;
use winze_document::Skip;
use xxhash_rust::xxh3::xxh3_128;

use super::writer::UNREAD;
use super::{Budget, excerpt, items};

/// About what one of the predefined character maps takes in memory.
const NAMED_MAP_BYTES: usize = 1 << 20;
/// A font needs three or four. A map of its own could name them without end.
const MAX_NAMED_MAPS: usize = 8;
/// hayro's tables for a font's 256 codes, and ours.
const FONT_BYTES: usize = 16 << 10;

/// The fonts of one file, each read when it is first used.
pub struct Fonts<'a> {
    document: &'a Document,
    excerpts: &'a Arena<Pdf>,
    /// By the address of the font's dictionary, since not every font has an object number.
    digests: HashMap<*const Dictionary, u128>,
    /// By content, since some programs write the same font again for each page.
    fonts: HashMap<u128, Option<Font<'a>>>,
}

impl<'a> Fonts<'a> {
    pub fn new(document: &'a Document, excerpts: &'a Arena<Pdf>) -> Self {
        Self { document, excerpts, digests: HashMap::default(), fonts: HashMap::default() }
    }

    /// `None` if the font is damaged.
    pub fn get(
        &mut self,
        dictionary: &'a Dictionary,
        budget: &mut Budget,
    ) -> Result<Option<&mut Font<'a>>, Skip> {
        let address = std::ptr::from_ref(dictionary);
        if !self.digests.contains_key(&address) {
            let excerpt = excerpt::of_font(self.document, dictionary, budget)?;
            let digest = xxh3_128(&excerpt);
            if !self.fonts.contains_key(&digest) {
                let font = self.parse(excerpt, budget)?.map(|parsed| Font {
                    parsed,
                    numbered: numbered_codes(self.document, dictionary),
                    glyphs: HashMap::default(),
                });
                self.fonts.insert(digest, font);
            }
            self.digests.insert(address, digest);
        }
        Ok(self.fonts.get_mut(&self.digests[&address]).and_then(Option::as_mut))
    }

    fn parse(
        &self,
        excerpt: Vec<u8>,
        budget: &mut Budget,
    ) -> Result<Option<hayro_font::Font<'a>>, Skip> {
        let Ok(excerpt) = Pdf::new(excerpt) else { return Ok(None) };
        let Some(dictionary) = excerpt::font(self.excerpts.alloc(excerpt)) else { return Ok(None) };
        // Nothing is drawn, so any outlines will do for a font that brings none.
        let outlines: FontResolverFn = Arc::new(|query| match query {
            FontQuery::Standard(font) => Some(font.get_font_data()),
            FontQuery::Fallback(_) => Some(StandardFont::Helvetica.get_font_data()),
        });
        let named = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&named);
        let maps: CMapResolverFn = Arc::new(move |name| {
            hayro_cmap::load_embedded(name).filter(|_| count.fetch_add(1, Relaxed) < MAX_NAMED_MAPS)
        });
        let font = FontCache::new().font(&dictionary, &outlines, &maps);
        budget.spend(FONT_BYTES + named.load(Relaxed).min(MAX_NAMED_MAPS) * NAMED_MAP_BYTES)?;
        Ok(font)
    }
}

pub struct Font<'a> {
    parsed: hayro_font::Font<'a>,
    numbered: Vec<u8>,
    glyphs: HashMap<CharCode, Glyph>,
}

pub struct Glyph {
    pub text: String,
    /// In ems, to the right or, in a vertical font, upwards.
    pub advance: f32,
    pub code_bytes: usize,
}

impl Font<'_> {
    pub fn is_vertical(&self) -> bool {
        !self.parsed.is_horizontal()
    }

    /// The glyph whose code begins `codes`, which is not empty.
    pub fn glyph(&mut self, codes: &[u8]) -> &Glyph {
        let code = self.parsed.read_code(codes, 0);
        self.glyphs.entry(code).or_insert_with(|| {
            let unicode = match self.parsed.glyph(GlyphId::NOTDEF, code) {
                FontGlyph::Outline(glyph) => glyph.as_unicode(),
                FontGlyph::Type3(glyph) => glyph.as_unicode(),
            };
            let text = match unicode {
                Some(BfString::Char(c)) => c.into(),
                Some(BfString::String(text)) => text.chars().take(32).collect(),
                None if self.numbered.contains(&codes[0]) => in_tex(codes[0]),
                None => UNREAD.into(),
            };
            let advance = self.parsed.code_advance(code);
            let advance = (advance.x + advance.y) as f32 / UNITS_PER_EM;
            Glyph { text, advance, code_bytes: code.len.into() }
        })
    }
}

/// TeX's bitmap fonts name each glyph after its code, as in `/a65`, and say no more of it.
fn numbered_codes(document: &Document, font: &Dictionary) -> Vec<u8> {
    let encoding = font.get_deref(b"Encoding", document).and_then(Object::as_dict);
    let differences = encoding.iter().flat_map(|found| items(document, found, b"Differences"));
    let names = differences.filter_map(|item| item.as_name().ok()).take(256);
    names.filter_map(|name| str::from_utf8(name.strip_prefix(b"a")?).ok()?.parse().ok()).collect()
}

/// What TeX's two encodings of text agree on, and the ligatures of both.
fn in_tex(code: u8) -> String {
    match code {
        11..=15 | 27..=31 => ["ff", "fi", "fl", "ffi", "ffl"][usize::from(code % 16 - 11)].into(),
        b'!'..=b'z' => char::from(code).into(),
        _ => UNREAD.into(),
    }
}
