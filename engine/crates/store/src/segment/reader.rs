//! Reads a segment's files, units and indexes.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use roaring::RoaringBitmap;
use winze_base::{Error, Result};
use winze_document::{Kind, Unit};
use winze_lexical::LexicalIndex;
use winze_storage::{Container, cast};
use winze_trigram::TrigramIndex;

use super::layout::*;
use super::{Collection, Metadata, Names};

/// After so many look-ups, a process is taken to go on searching. Large pages then pay for the longer
/// reads from disk.
const LOOK_UPS_OF_A_SERVER: usize = 32;

/// An open segment.
pub struct Segment {
    pub(super) file: Container,
    files: u32,
    units: u32,
    collection: Collection,
    look_ups: AtomicUsize,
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
        let collection =
            match !files.is_empty() && files.item::<FileRecord>(0)?.kind() == Kind::Commit {
                true => Collection::Commits,
                false => Collection::Files,
            };
        let files = (files.len() / size_of::<FileRecord>()) as u32;
        let units = (units.len() / size_of::<UnitRecord>()) as u32;
        Ok(Self { file, files, units, collection, look_ups: AtomicUsize::new(0) })
    }

    pub fn container(&self) -> &Container {
        &self.file
    }

    #[inline]
    pub fn collection(&self) -> Collection {
        self.collection
    }

    #[inline]
    pub fn file_count(&self) -> u32 {
        self.files
    }

    #[inline]
    pub fn unit_count(&self) -> u32 {
        self.units
    }

    #[inline]
    pub fn files(&self) -> Result<&[FileRecord]> {
        cast(self.file.section(FILES)?.all()?)
    }

    #[inline]
    pub fn file(&self, id: FileId) -> Result<&FileRecord> {
        self.file.section(FILES)?.item(id.0 as usize)
    }

    #[inline]
    pub fn unit(&self, id: UnitId) -> Result<&UnitRecord> {
        self.file.section(UNITS)?.item(id.0 as usize)
    }

    #[inline]
    pub fn units_of(&self, file: &FileRecord) -> Result<&[UnitRecord]> {
        self.file.section(UNITS)?.items(file.units.range())
    }

    #[inline]
    pub fn path(&self, file: &FileRecord) -> Result<&str> {
        utf8(self.file.section(PATHS)?.get(file.path.range())?)
    }

    /// Calls `visit` with each of `files` and its path, more quickly than asking for each.
    #[inline]
    pub fn for_each_path<'s>(
        &'s self,
        files: impl Iterator<Item = u32>,
        mut visit: impl FnMut(&'s FileRecord, &'s [u8]),
    ) -> Result<()> {
        let (records, paths) = (self.files()?, self.file.section(PATHS)?.all()?);
        for file in files.filter_map(|id| records.get(id as usize)) {
            let path = paths.get(file.path.range());
            visit(file, path.ok_or_else(|| Error::corrupt("a path lies outside its section"))?);
        }
        Ok(())
    }

    pub fn language(&self, file: &FileRecord) -> Result<&str> {
        self.string(file.language)
    }

    /// Those of `files` that are in a language and of a kind, where either is given.
    pub(crate) fn files_of(
        &self,
        files: &RoaringBitmap,
        language: Option<&str>,
        kind: Option<Kind>,
    ) -> Result<RoaringBitmap> {
        let (records, mut kept) = (self.files()?, Vec::new());
        // Files of one language share its name, and are mostly neighbours.
        let mut last = None;
        for (id, file) in files.iter().filter_map(|id| Some((id, records.get(id as usize)?))) {
            let is_in_language = match (language, last) {
                (None, _) => true,
                (_, Some((span, is_in))) if span == file.language => is_in,
                (Some(language), _) => self.language(file)? == language,
            };
            last = Some((file.language, is_in_language));
            kept.extend((is_in_language && kind.is_none_or(|it| it == file.kind())).then_some(id));
        }
        Ok(RoaringBitmap::from_iter(kept))
    }

    pub fn metadata(&self, file: &FileRecord) -> Result<Metadata> {
        let list = |span| -> Result<_> {
            Ok(self.string(span)?.split_terminator(SEPARATOR).map(Into::into).collect())
        };
        Ok(Metadata {
            path: self.path(file)?.to_owned(),
            version: file.version(),
            order: file.order,
            indexed_at: file.indexed_at,
            places: list(file.places)?,
            labels: list(file.labels)?,
        })
    }

    pub fn labels(&self, file: &FileRecord) -> Result<impl Iterator<Item = &str> + use<'_>> {
        Ok(self.string(file.labels)?.split_terminator(SEPARATOR))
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
        match self.collection {
            Collection::Files => Ok(self.files),
            Collection::Commits => self.listed_count(PLACES),
        }
    }

    /// A place's path, and the entry that it belongs to.
    pub fn place(&self, number: u32) -> Result<(&str, FileId)> {
        match self.collection {
            Collection::Files => Ok((self.path(self.file(FileId(number))?)?, FileId(number))),
            Collection::Commits => self.listed(PLACES, number),
        }
    }

    /// The places whose paths start with `prefix`.
    pub fn places_starting_with(&self, prefix: &str) -> Result<Range<u32>> {
        let (count, prefix) = (self.place_count()?, prefix.as_bytes());
        let (files, paths) = (self.file.section(FILES)?, self.file.section(PATHS)?);
        // Only as much of each as decides the order.
        let start_of = |number: u32| -> Result<&[u8]> {
            let place = match self.collection {
                Collection::Files => {
                    paths.get(files.item::<FileRecord>(number as usize)?.path.range())?
                }
                Collection::Commits => self.listed(PLACES, number)?.0.as_bytes(),
            };
            Ok(&place[..place.len().min(prefix.len())])
        };
        // Segments are filled in path order, so most lie wholly to one side.
        if count == 0 || start_of(count - 1)? < prefix {
            return Ok(count..count);
        } else if start_of(0)? > prefix {
            return Ok(0..0);
        }
        let start = partition_point(count, |number| Ok(start_of(number)? < prefix))?;
        let within = |number| Ok(start_of(start + number)? == prefix);
        Ok(start..start + partition_point(count - start, within)?)
    }

    /// The files that have one of `places`.
    pub fn owners(&self, places: RoaringBitmap) -> Result<RoaringBitmap> {
        match self.collection {
            Collection::Files => Ok(places),
            Collection::Commits => places.iter().map(|at| Ok(self.place(at)?.1.0)).collect(),
        }
    }

    /// The files that have `label`.
    pub fn labelled(&self, label: &str) -> Result<RoaringBitmap> {
        let (count, name) =
            (self.listed_count(LABELS)?, |at| Ok::<_, Error>(self.listed(LABELS, at)?.0));
        let start = partition_point(count, |at| Ok(name(at)? < label))?;
        let end = partition_point(count, |at| Ok(name(at)? <= label))?;
        (start..end).map(|at| Ok(self.listed(LABELS, at)?.1.0)).collect()
    }

    pub(super) fn listed_count(&self, section: usize) -> Result<u32> {
        Ok((self.file.section(section)?.len() / size_of::<Listed>()) as u32)
    }

    pub(super) fn listed(&self, section: usize, number: u32) -> Result<(&str, FileId)> {
        let listed: &Listed = self.file.section(section)?.item(number as usize)?;
        Ok((self.string(listed.name)?, FileId(listed.file)))
    }

    pub fn lexical(&self) -> Result<LexicalIndex<'_>> {
        if self.look_ups.fetch_add(1, Relaxed) == LOOK_UPS_OF_A_SERVER {
            self.file.prefer_large_pages();
        }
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
