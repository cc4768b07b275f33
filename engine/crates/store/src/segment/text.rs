//! Reads a segment's stored text.

use std::ops::{Range, RangeInclusive};

use winze_base::{Error, Result};
use winze_document::{Document, MAX_FILE_BYTES};

use super::layout::{BLOCKS, BlockRecord, Span, TEXT};
use super::reader::utf8;
use super::{FileId, FileRecord, Segment, UnitRecord};

/// LZ4 cannot expand its input by more than this.
const MAX_EXPANSION: usize = 255;

/// Some whole lines of a file, decompressed.
pub struct Block<'a> {
    pub first_line: u32,
    pub text: &'a [u8],
}

pub(super) fn decompress<'b>(
    block: &[u8],
    len: usize,
    buffer: &'b mut Vec<u8>,
) -> Result<&'b [u8]> {
    if buffer.len() < len && len <= block.len() * MAX_EXPANSION {
        buffer.resize(len, 0);
    }
    match buffer.get_mut(..len).map(|out| lz4_flex::block::decompress_into(block, out)) {
        Some(Ok(written)) if written == len => Ok(&buffer[..len]),
        _ => Err(Error::corrupt("a block of text does not decompress")),
    }
}

/// Reads the text of units, and keeps the last block for the next of them.
pub struct TextReader<'a> {
    segment: &'a Segment,
    /// The number and length of the block in `buffer`.
    held: Option<(u32, usize)>,
    buffer: Vec<u8>,
}

impl<'a> TextReader<'a> {
    pub fn new(segment: &'a Segment) -> Self {
        Self { segment, held: None, buffer: Vec::new() }
    }

    pub fn unit_text(&mut self, unit: &UnitRecord) -> Result<String> {
        self.readable(self.segment.file(unit.file())?, unit.bytes)
    }

    fn readable(&mut self, file: &FileRecord, bytes: Span) -> Result<String> {
        let blocks = if file.has_view() { file.view } else { file.text };
        let records = self.segment.block_records(blocks)?;
        let first = records.partition_point(|block| block.bytes.end <= bytes.start);
        let records = records.iter().zip(blocks.start..blocks.end).skip(first);
        let mut text = String::new();
        for (record, number) in records.take_while(|(record, _)| record.bytes.start < bytes.end) {
            let length = match self.held.take().filter(|&(held, _)| held == number) {
                Some((_, length)) => length,
                None => self.segment.block(number, &mut self.buffer)?.text.len(),
            };
            self.held = Some((number, length));
            let within = |at: u32| length.min(at.saturating_sub(record.bytes.start) as usize);
            let own = self.buffer.get(within(bytes.start)..within(bytes.end));
            text.push_str(utf8(own.unwrap_or_default())?);
        }
        Ok(text)
    }
}

impl Segment {
    /// The file whose text a block holds, or `None` for a block of a readable view.
    #[inline]
    pub fn block_owner(&self, number: u32) -> Result<Option<FileId>> {
        let owner = FileId(self.block_record(number)?.file);
        Ok(self.file(owner)?.blocks().contains(&number).then_some(owner))
    }

    /// The lines of its file that a block of text holds.
    pub fn block_lines(&self, number: u32) -> Result<Range<u32>> {
        let block = self.block_record(number)?;
        let is_last = number + 1 >= self.file(FileId(block.file))?.text.end;
        Ok(block.first_line..if is_last {
            u32::MAX
        } else {
            self.block_record(number + 1)?.first_line
        })
    }

    /// Decompresses a block into `buffer`, which is worth reusing.
    pub fn block<'b>(&self, number: u32, buffer: &'b mut Vec<u8>) -> Result<Block<'b>> {
        let record = self.block_record(number)?;
        let compressed = self.file.section(TEXT)?.get(record.compressed.range())?;
        let text = decompress(compressed, record.bytes.range().len(), buffer)?;
        Ok(Block { first_line: record.first_line, text })
    }

    /// The whole text of a file.
    pub fn text(&self, file: &FileRecord) -> Result<String> {
        self.join(file.text)
    }

    /// A file as it was before it was stored.
    pub fn document(&self, file: &FileRecord) -> Result<Document> {
        Ok(Document {
            text: self.text(file)?,
            view: file.has_view().then(|| self.join(file.view)).transpose()?,
            language: self.language(file)?.to_owned(),
            kind: file.kind(),
            flaws: file.flaws(),
            facts: self.encoded_facts(file)?.to_vec(),
            units: self
                .units_of(file)?
                .iter()
                .map(|unit| self.restore(unit))
                .collect::<Result<_>>()?,
        })
    }

    /// The readable text of one unit.
    pub fn unit_text(&self, unit: &UnitRecord) -> Result<String> {
        self.readable(self.file(unit.file())?, unit.bytes)
    }

    /// The first of `units`, which follow each other in one file, whose readable text passes `test`.
    /// They may all lie in one huge block, so the text is read once.
    pub fn find_unit(
        &self,
        units: &[UnitRecord],
        test: impl Fn(&str) -> bool,
    ) -> Result<Option<usize>> {
        let (Some(first), Some(last)) = (units.first(), units.last()) else { return Ok(None) };
        let start = first.bytes.start;
        let text = self.readable(self.file(first.file())?, Span { start, end: last.bytes.end })?;
        let within = |at: u32| at.wrapping_sub(start) as usize;
        Ok(units.iter().position(|unit| {
            text.get(within(unit.bytes.start)..within(unit.bytes.end)).is_some_and(&test)
        }))
    }

    fn readable(&self, file: &FileRecord, bytes: Span) -> Result<String> {
        TextReader::new(self).readable(file, bytes)
    }

    /// Calls `visit` with the number and text of each of `lines`, until it returns false.
    pub fn for_each_line(
        &self,
        file: &FileRecord,
        lines: RangeInclusive<u32>,
        mut visit: impl FnMut(u32, &str) -> bool,
    ) -> Result<()> {
        let records = self.block_records(file.text)?;
        let first = records.partition_point(|block| block.first_line <= *lines.start());
        let mut buffer = Vec::new();
        for number in file.blocks().skip(first.saturating_sub(1)) {
            let block = self.block(number, &mut buffer)?;
            for (number, line) in (block.first_line..=u32::MAX).zip(utf8(block.text)?.lines()) {
                if number > *lines.end() || number >= *lines.start() && !visit(number, line) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn join(&self, blocks: Span) -> Result<String> {
        let length = self.block_records(blocks)?.last().map_or(0, |last| last.bytes.end);
        let mut text = String::with_capacity(u64::from(length).min(MAX_FILE_BYTES) as usize);
        let mut buffer = Vec::new();
        for number in blocks.start..blocks.end {
            text.push_str(utf8(self.block(number, &mut buffer)?.text)?);
        }
        Ok(text)
    }

    fn block_record(&self, number: u32) -> Result<&BlockRecord> {
        self.file.section(BLOCKS)?.item(number as usize)
    }

    pub(super) fn block_records(&self, blocks: Span) -> Result<&[BlockRecord]> {
        self.file.section(BLOCKS)?.items(blocks.range())
    }
}
