//! Reads a segment's files, units and indexes.

use std::ops::Range;

use super::layout::*;
use super::{Names, Origin};
use crate::lexical::LexicalIndex;
use crate::storage::{Container, cast};
use crate::text::{Kind, Unit};
use crate::trigram::TrigramIndex;
use crate::{Error, Result};

/// An open segment.
pub struct Segment {
    pub(super) file: Container,
    files: u32,
    units: u32,
    is_history: bool,
}

pub(super) fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::corrupt("it holds text that is not UTF-8"))
}

/// The first of `0..len` for which `is_before` is false.
fn partition_point(len: u32, is_before: impl Fn(u32) -> Result<bool>) -> Result<u32> {
    // A segment is a short stretch of a tree's paths, so the answer is mostly one of its ends.
    if len == 0 || !is_before(0)? {
        return Ok(0);
    }
    if is_before(len - 1)? {
        return Ok(len);
    }
    let (mut low, mut high) = (1, len - 1);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_before(middle)? { (middle + 1, high) } else { (low, middle) };
    }
    Ok(low)
}

impl Segment {
    pub fn open(file: Container) -> Result<Self> {
        let (files, units) = (file.section(FILES)?, file.section(UNITS)?);
        let is_history = !files.is_empty() && files.item::<FileRecord>(0)?.kind() == Kind::Commit;
        let files = (files.len() / size_of::<FileRecord>()) as u32;
        let units = (units.len() / size_of::<UnitRecord>()) as u32;
        Ok(Self { file, files, units, is_history })
    }

    pub fn container(&self) -> &Container {
        &self.file
    }

    /// Whether it holds commits. No segment holds both commits and files.
    pub fn is_history(&self) -> bool {
        self.is_history
    }

    pub fn file_count(&self) -> u32 {
        self.files
    }

    pub fn unit_count(&self) -> u32 {
        self.units
    }

    pub fn files(&self) -> Result<&[FileRecord]> {
        cast(self.file.section(FILES)?.all()?)
    }

    pub fn file(&self, id: FileId) -> Result<&FileRecord> {
        self.file.section(FILES)?.item(id.0 as usize)
    }

    pub fn unit(&self, id: UnitId) -> Result<&UnitRecord> {
        self.file.section(UNITS)?.item(id.0 as usize)
    }

    pub fn units_of(&self, file: &FileRecord) -> Result<&[UnitRecord]> {
        self.file.section(UNITS)?.items(file.units.range())
    }

    pub fn path(&self, file: &FileRecord) -> Result<&str> {
        utf8(self.file.section(PATHS)?.get(file.path.range())?)
    }

    pub fn language(&self, file: &FileRecord) -> Result<&str> {
        self.string(file.language)
    }

    pub fn revision(&self, file: &FileRecord) -> Result<&str> {
        self.string(file.revision)
    }

    pub fn origin(&self, file: &FileRecord) -> Result<Origin> {
        Ok(Origin {
            path: self.path(file)?.to_owned(),
            stamp: file.stamp,
            order: file.order,
            indexed_at: file.indexed_at,
            revision: self.revision(file)?.to_owned(),
            touched: self
                .string(file.touched)?
                .split_terminator(SEPARATOR)
                .map(Into::into)
                .collect(),
        })
    }

    pub fn names(&self, unit: &UnitRecord) -> Result<Names<'_>> {
        self.string(unit.names).map(Names::read)
    }

    /// A unit as it was before it was stored.
    pub fn restore(&self, unit: &UnitRecord) -> Result<Unit> {
        let names = self.names(unit)?;
        Ok(Unit {
            bytes: unit.bytes.start..unit.bytes.end,
            start_line: unit.start_line,
            end_line: unit.end_line,
            heading_line: unit.heading_line,
            role: unit.role(),
            name: names.name.to_owned(),
            scope: names.scope.to_owned(),
            defines: names.defines().collect(),
        })
    }

    pub fn find(&self, path: &str) -> Result<Option<FileId>> {
        let first = self.first_from(path)?;
        Ok((first < self.files && self.path(self.file(FileId(first))?)? == path)
            .then_some(FileId(first)))
    }

    /// The id of the first file whose path is not before `path`.
    pub fn first_from(&self, path: &str) -> Result<u32> {
        partition_point(self.files, |id| Ok(self.path(self.file(FileId(id))?)? < path))
    }

    /// How many *places* it has. A place is a path that decides who sees an entry: a file's own, or
    /// each that a commit touches. They are numbered in path order.
    pub fn place_count(&self) -> Result<u32> {
        match self.is_history {
            true => Ok((self.file.section(TOUCHES)?.len() / size_of::<Touch>()) as u32),
            false => Ok(self.files),
        }
    }

    /// A place's path, and the entry that it belongs to.
    pub fn place(&self, number: u32) -> Result<(&str, FileId)> {
        if self.is_history {
            let touch: &Touch = self.file.section(TOUCHES)?.item(number as usize)?;
            return Ok((self.string(touch.path)?, FileId(touch.commit)));
        }
        Ok((self.path(self.file(FileId(number))?)?, FileId(number)))
    }

    /// The places whose paths start with `prefix`.
    pub fn places_starting_with(&self, prefix: &str) -> Result<Range<u32>> {
        let count = self.place_count()?;
        let start = partition_point(count, |number| Ok(self.place(number)?.0 < prefix))?;
        let within = |number| Ok(self.place(start + number)?.0.starts_with(prefix));
        Ok(start..start + partition_point(count - start, within)?)
    }

    pub fn lexical(&self) -> Result<LexicalIndex<'_>> {
        LexicalIndex::open(|number| self.file.section(LEXICAL + number))
    }

    pub fn trigrams(&self) -> Result<TrigramIndex<'_>> {
        let index = TrigramIndex::open(self.file.section(TRIGRAMS)?)?;
        match index.blocks() as usize == self.file.section(BLOCKS)?.len() / size_of::<BlockRecord>()
        {
            true => Ok(index),
            false => Err(Error::corrupt("its trigrams are of other blocks")),
        }
    }

    pub(super) fn string(&self, span: Span) -> Result<&str> {
        utf8(self.file.section(STRINGS)?.get(span.range())?)
    }
}
