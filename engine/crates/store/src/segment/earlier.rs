//! Reads the paths and text of a segment in any released format, so that they can be analysed again.

use bytemuck::{Pod, Zeroable};
use winze_base::Result;
use winze_document::{Kind, Skip};
use winze_storage::Container;

use super::layout::{SEPARATOR, Span};
use super::reader::utf8;
use super::text::decompress;
use super::{Collection, FileId, Metadata, Segment};

/// A segment whose units and terms are no longer to be trusted.
pub enum EarlierSegment {
    Format1(Container),
    Current(Segment),
}

/// What such a segment still knows of a file or commit.
pub struct EarlierFile {
    pub metadata: Metadata,
    pub language: String,
    pub text: Result<String, Skip>,
}

impl EarlierSegment {
    pub fn open(file: Container) -> Result<Self> {
        match file.version() {
            1 => Ok(Self::Format1(file)),
            _ => Segment::open(file).map(Self::Current),
        }
    }

    pub fn collection(&self) -> Result<Collection> {
        match self {
            Self::Format1(file) if format1::record(file, FileId(0))?.is_commit() => {
                Ok(Collection::Commits)
            }
            Self::Format1(_) => Ok(Collection::Files),
            Self::Current(segment) => Ok(segment.collection()),
        }
    }

    /// A file's path and the size of its text.
    pub fn peek(&self, id: FileId) -> Result<(&str, u32)> {
        match self {
            Self::Format1(file) => {
                let record = format1::record(file, id)?;
                Ok((format1::path(file, record)?, record.bytes))
            }
            Self::Current(segment) => {
                let record = segment.file(id)?;
                Ok((segment.path(record)?, record.bytes))
            }
        }
    }

    pub fn file(&self, id: FileId) -> Result<EarlierFile> {
        match self {
            Self::Format1(file) => format1::read(file, id),
            Self::Current(segment) => {
                let record = segment.file(id)?;
                Ok(EarlierFile {
                    metadata: segment.metadata(record)?,
                    language: segment.language(record)?.to_owned(),
                    text: record.skip().map_or(Ok(segment.text(record)?), Err),
                })
            }
        }
    }
}

/// The layout of format 1, which must never change.
mod format1 {
    use super::*;

    const FILES: usize = 0;
    const PATHS: usize = 1;
    const STRINGS: usize = 3;
    const BLOCKS: usize = 4;
    const TEXT: usize = 5;

    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    pub(super) struct FileRecord {
        stamp: u64,
        order: u64,
        indexed_at: u64,
        path: Span,
        language: Span,
        revision: Span,
        touched: Span,
        units: Span,
        text: Span,
        view: Span,
        lengths: [u32; 5],
        pub bytes: u32,
        lines: u32,
        cards: u32,
        kind: u32,
        skip: u32,
    }

    impl FileRecord {
        pub fn is_commit(&self) -> bool {
            self.kind == Kind::Commit as u32
        }
    }

    #[repr(C)]
    #[derive(Clone, Copy, Pod, Zeroable)]
    struct BlockRecord {
        file: u32,
        first_line: u32,
        bytes: Span,
        compressed: Span,
    }

    pub(super) fn record(file: &Container, id: FileId) -> Result<&FileRecord> {
        file.section(FILES)?.item(id.0 as usize)
    }

    pub(super) fn path<'a>(file: &'a Container, record: &FileRecord) -> Result<&'a str> {
        let path = utf8(file.section(PATHS)?.get(record.path.range())?)?;
        Ok(if record.is_commit() { path.trim_start_matches("commit:") } else { path })
    }

    pub(super) fn read(file: &Container, id: FileId) -> Result<EarlierFile> {
        let record = record(file, id)?;
        let string = |span: Span| utf8(file.section(STRINGS)?.get(span.range())?);
        let (mut text, mut buffer) = (String::new(), Vec::new());
        for block in file.section(BLOCKS)?.items::<BlockRecord>(record.text.range())? {
            let compressed = file.section(TEXT)?.get(block.compressed.range())?;
            text.push_str(utf8(decompress(compressed, block.bytes.range().len(), &mut buffer)?)?);
        }
        // The numbers of kinds and of reasons to skip are the same in every format.
        let skip = record.skip.checked_sub(1).and_then(|skip| Skip::ALL.get(skip as usize));
        Ok(EarlierFile {
            metadata: Metadata {
                path: path(file, record)?.to_owned(),
                order: record.order,
                indexed_at: record.indexed_at,
                places: string(record.touched)?
                    .split_terminator(SEPARATOR)
                    .map(Into::into)
                    .collect(),
                ..Metadata::default()
            },
            language: string(record.language)?.to_owned(),
            text: skip.map_or(Ok(text), |&skip| Err(skip)),
        })
    }
}
