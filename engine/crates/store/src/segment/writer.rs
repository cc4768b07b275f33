//! Builds a segment from documents.

use std::ops::Range;

use bytemuck::Zeroable;
use foldhash::HashMap;
use winze_analysis::card;
use winze_document::{Document, Kind, Role, Skip, Unit};
use winze_lexical::{Field, LexicalWriter};
use winze_storage::ContainerWriter;
use winze_tokens as tokens;
use winze_trigram::{TrigramWriter, Trigrams};

use super::layout::{
    BlockRecord, FileRecord, Listed, Offer, SEGMENT_LAYOUT, SEPARATOR, Span, UnitRecord,
};
use super::{Metadata, facts, names, totals};

/// A block ends at the first line end past this size. It is what one trigram hit makes us
/// decompress and scan.
const BLOCK_BYTES: usize = 24 * 1024;
/// How many more times the words of a unit's name count in its text.
const NAME_REPEATS: u8 = 2;

struct PreparedBlock {
    bytes: Range<usize>,
    first_line: u32,
    compressed: Vec<u8>,
    trigrams: Trigrams,
}

/// A document with the work done that needs no other document, and so can be done in parallel.
pub struct Prepared {
    metadata: Metadata,
    content: Result<Document, Skip>,
    text: Vec<PreparedBlock>,
    view: Vec<PreparedBlock>,
    offered: Vec<u32>,
}

impl Prepared {
    pub fn new(metadata: Metadata, content: Result<Document, Skip>) -> Self {
        let document = content.as_ref().ok();
        let text = blocks(document.map_or("", |document| &document.text), true);
        let view =
            blocks(document.and_then(|document| document.view.as_deref()).unwrap_or(""), false);
        let offered = document.map(|document| facts::offered(&document.facts)).unwrap_or_default();
        Self { metadata, content, text, view, offered }
    }

    pub fn skip(&self) -> Option<Skip> {
        self.content.as_ref().err().copied()
    }
}

fn line_ends(text: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', text).count() as u32
}

fn blocks(text: &str, is_searched: bool) -> Vec<PreparedBlock> {
    let (text, mut start, mut first_line) = (text.as_bytes(), 0, 1);
    let mut blocks = Vec::new();
    while start < text.len() {
        let least = text.len().min(start + BLOCK_BYTES);
        let end = memchr::memchr(b'\n', &text[least..]).map_or(text.len(), |at| least + at + 1);
        let block = &text[start..end];
        blocks.push(PreparedBlock {
            bytes: start..end,
            first_line,
            compressed: lz4_flex::block::compress(block),
            trigrams: Trigrams::of(if is_searched { block } else { &[] }),
        });
        (start, first_line) = (end, first_line + line_ends(block));
    }
    blocks
}

/// Builds one segment in memory.
#[derive(Default)]
pub struct SegmentWriter {
    files: Vec<FileRecord>,
    paths: String,
    units: Vec<UnitRecord>,
    strings: String,
    shared_strings: HashMap<String, Span>,
    blocks: Vec<BlockRecord>,
    text: Vec<u8>,
    places: Vec<Listed>,
    labels: Vec<Listed>,
    facts: Vec<u8>,
    offers: Vec<Offer>,
    trigrams: TrigramWriter,
    lexical: LexicalWriter,
}

fn append(pool: &mut String, text: &str) -> Span {
    pool.push_str(text);
    Span::new(pool.len() - text.len()..pool.len())
}

fn list(listed: &mut Vec<Listed>, pool: &mut String, file: u32, names: &[String]) -> Span {
    let start = pool.len();
    for name in names {
        listed.push(Listed { name: append(pool, name), file });
        pool.push(SEPARATOR);
    }
    Span::new(start..pool.len())
}

impl SegmentWriter {
    /// Adds the next file.
    ///
    /// # Panics
    /// If paths do not ascend.
    pub fn add(&mut self, Prepared { metadata, content, text, view, offered }: Prepared) {
        let previous = self.files.last().map(|file| &self.paths[file.path.range()]);
        assert!(previous < Some(&metadata.path), "files are added in path order");
        let id = self.files.len() as u32;
        let mut file = FileRecord {
            content: metadata.version.content,
            generated: metadata.version.generated.map_or(0, |it| 1 + u32::from(it)),
            order: metadata.order,
            indexed_at: metadata.indexed_at,
            path: append(&mut self.paths, &metadata.path),
            places: list(&mut self.places, &mut self.strings, id, &metadata.places),
            labels: list(&mut self.labels, &mut self.strings, id, &metadata.labels),
            text: self.add_blocks(text),
            view: self.add_blocks(view),
            ..FileRecord::zeroed()
        };
        self.offers.extend(offered.into_iter().map(|hash| Offer { hash, file: id }));
        let first_unit = self.units.len();
        match &content {
            Ok(document) => self.add_document(&mut file, &metadata.path, document),
            Err(skip) => file.skip = *skip as u32 + 1,
        }
        file.units = Span::new(first_unit..self.units.len());
        for field in [Field::File, Field::Path] {
            file.lengths[field as usize] = self.lexical.end_document(field);
        }
        self.files.push(file);
    }

    fn add_document(&mut self, file: &mut FileRecord, path: &str, document: &Document) {
        let text = document.text.as_bytes();
        file.language = self.shared_string(&document.language);
        self.facts.extend_from_slice(&document.facts);
        file.facts = Span::new(self.facts.len() - document.facts.len()..self.facts.len());
        file.kind = document.kind as u16;
        (file.masked, file.garbled) = (document.flaws.masked.into(), document.flaws.garbled.into());
        file.bytes = text.len() as u32;
        file.lines = line_ends(text) + u32::from(text.last().is_some_and(|&last| last != b'\n'));
        if document.kind != Kind::Commit {
            self.lexical.add_text([Field::Path], path, 1);
        }
        for unit in &document.units {
            let bytes = unit.bytes.start as usize..unit.bytes.end as usize;
            self.index_unit(unit, document.readable().get(bytes.clone()).unwrap_or_default());
            for field in [Field::Unit, Field::Name, Field::Defines] {
                file.lengths[field as usize] += self.lexical.end_document(field);
            }
            let has_card = card::has_card(document, unit);
            file.cards += u32::from(has_card);
            let first_name = self.strings.len();
            names::write(&mut self.strings, unit);
            self.units.push(UnitRecord {
                file: self.files.len() as u32,
                bytes: Span::new(bytes),
                start_line: unit.start_line,
                end_line: unit.end_line,
                heading_line: unit.heading_line,
                names: Span::new(first_name..self.strings.len()),
                role: unit.role as u16,
                has_card: has_card.into(),
            });
        }
    }

    fn index_unit(&mut self, unit: &Unit, text: &str) {
        let lexical = &mut self.lexical;
        lexical.add_text([Field::Unit, Field::File], text, 1);
        lexical.add_text([Field::Unit, Field::Name], &unit.scope, 1);
        if unit.role == Role::Continuation {
            return lexical.add_text([Field::Unit], &unit.name, 1);
        }
        lexical.add_text([Field::Unit, Field::Name], &unit.name, NAME_REPEATS);
        // The frequency here says how much of a definition it is. A heading defines nothing.
        let own = match unit.role {
            Role::Type => Some((&unit.name, 3)),
            Role::Section => None,
            _ => Some((&unit.name, 2)),
        };
        for (name, strength) in own.into_iter().chain(unit.defines.iter().map(|name| (name, 1))) {
            if !name.is_empty() {
                lexical.add_term(Field::Defines, &tokens::name_term(name), strength);
            }
        }
    }

    fn add_blocks(&mut self, blocks: Vec<PreparedBlock>) -> Span {
        let first = self.blocks.len();
        for PreparedBlock { bytes, first_line, compressed, trigrams } in blocks {
            self.blocks.push(BlockRecord {
                file: self.files.len() as u32,
                first_line,
                bytes: Span::new(bytes),
                compressed: Span::new(self.text.len()..self.text.len() + compressed.len()),
            });
            self.text.extend_from_slice(&compressed);
            self.trigrams.add(&trigrams);
        }
        Span::new(first..self.blocks.len())
    }

    fn shared_string(&mut self, text: &str) -> Span {
        let known = self.shared_strings.entry(text.to_owned());
        *known.or_insert_with(|| append(&mut self.strings, text))
    }

    /// The bytes of the segment file.
    pub fn finish(mut self) -> Vec<u8> {
        for listed in [&mut self.places, &mut self.labels] {
            listed.sort_by_key(|listed| &self.strings[listed.name.range()]);
        }
        let (trigrams, lexical) = (self.trigrams.finish(), self.lexical.finish());
        let mut file = ContainerWriter::new(SEGMENT_LAYOUT);
        file.section(&self.files);
        file.section(self.paths.as_bytes());
        file.section(&self.units);
        file.section(self.strings.as_bytes());
        file.section(&self.blocks);
        file.section(&{ self.text });
        file.section(&self.places);
        let (tallies, skipped) = totals::summarize(&self.files);
        file.section(&tallies);
        file.section(&skipped);
        file.section(&totals::flawed(&self.files));
        file.section(&self.labels);
        file.section(&self.facts);
        self.offers.sort_unstable();
        file.section(&self.offers);
        std::iter::once(trigrams).chain(lexical).for_each(|section| file.section(&section));
        file.finish()
    }
}
