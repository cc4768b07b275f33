//! The sections of a segment file, and the records in them.
//!
//! ```text
//! files     FileRecord, in path order
//! paths     the paths that those point into
//! units     UnitRecord, in file order
//! strings   names, languages, places and labels
//! blocks    BlockRecord, in file order
//! text      each block, compressed with LZ4
//! places    Listed, by name: the paths that decide who sees a commit
//! tallies   a Tally for each language
//! skipped   the id of each file that has no text: u32
//! flawed    the id of each file whose text is masked or garbled: u32
//! labels    Listed, by name: the tags and readers of documents
//! facts     what each file says of its names, for references
//! offered   Offer, sorted: the names by which other files find each
//! trigrams  over the blocks
//! terms, postings, norms0 to norms4: the lexical index
//! ```

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use winze_document::{Flaws, Kind, Role, Skip};
use winze_lexical::FIELDS;
use winze_storage::Layout;

use super::metadata::{ContentId, Version};

pub const SEGMENT_LAYOUT: Layout = Layout {
    name: "winzetxt",
    sections: &[
        "files", "paths", "units", "strings", "blocks", "text", "places", "tallies", "skipped",
        "flawed", "labels", "facts", "offered", "trigrams", "terms", "postings", "norms0",
        "norms1", "norms2", "norms3", "norms4",
    ],
};

pub(super) const FILES: usize = 0;
pub(super) const PATHS: usize = 1;
pub(super) const UNITS: usize = 2;
pub(super) const STRINGS: usize = 3;
pub(super) const BLOCKS: usize = 4;
pub(super) const TEXT: usize = 5;
pub(super) const PLACES: usize = 6;
pub(super) const TALLIES: usize = 7;
pub(super) const SKIPPED: usize = 8;
pub(super) const FLAWED: usize = 9;
pub(super) const LABELS: usize = 10;
pub(super) const FACTS: usize = 11;
pub(super) const OFFERED: usize = 12;
pub(super) const TRIGRAMS: usize = 13;
pub(super) const LEXICAL: usize = 14;

/// Parts a unit's names, and a file's places or labels.
pub(super) const SEPARATOR: char = '\0';

/// A file's number within its segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A unit's number within its segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnitId(pub u32);

/// A range of bytes or records in another section.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        let narrow = |at| u32::try_from(at).expect("a segment holds far less than 4 GiB of text");
        Self { start: narrow(range.start), end: narrow(range.end) }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A file or commit. A skipped file has a record too, so that it is not read again until it changes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct FileRecord {
    /// Breaks ties, lowest first, the same way in whichever segment the file lies.
    pub order: u64,
    /// Seconds since 1970.
    pub indexed_at: u64,
    pub(super) path: Span,
    pub(super) language: Span,
    pub(super) places: Span,
    pub(super) labels: Span,
    pub(super) units: Span,
    pub(super) text: Span,
    /// The blocks of the readable view. They follow those of the text.
    pub(super) view: Span,
    pub(super) facts: Span,
    pub(super) content: ContentId,
    /// What `.gitattributes` said: 0 for nothing, 1 for written, 2 for generated.
    pub(super) generated: u32,
    /// The length of the file in each lexical field, summed over its units.
    pub lengths: [u32; FIELDS],
    /// The size of its text.
    pub bytes: u32,
    pub lines: u32,
    /// How many of its units have a card.
    pub cards: u32,
    pub(super) kind: u16,
    /// Its [`Flaws`], each 0 or 1.
    pub(super) masked: u8,
    pub(super) garbled: u8,
    /// 0, or one more than the number of a [`Skip`].
    pub(super) skip: u32,
}

impl FileRecord {
    pub fn version(&self) -> Version {
        Version {
            content: self.content,
            generated: self.generated.checked_sub(1).map(|it| it != 0),
        }
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::ALL.get(self.kind as usize).copied().unwrap_or(Kind::Generated)
    }

    pub fn flaws(&self) -> Flaws {
        Flaws { masked: self.masked != 0, garbled: self.garbled != 0 }
    }

    /// Why the file has no text here.
    pub fn skip(&self) -> Option<Skip> {
        Skip::ALL.get(self.skip.checked_sub(1)? as usize).copied()
    }

    #[inline]
    pub fn units(&self) -> Range<u32> {
        self.units.start..self.units.end
    }

    /// The numbers of the blocks that hold its text.
    #[inline]
    pub fn blocks(&self) -> Range<u32> {
        self.text.start..self.text.end
    }

    /// Whether ranked search sees something other than its text.
    pub fn has_view(&self) -> bool {
        self.view.start < self.view.end
    }

    pub fn has_facts(&self) -> bool {
        self.facts.start < self.facts.end
    }

    /// Whether it gets a file card. An empty file has nothing to be found by.
    pub fn has_card(&self) -> bool {
        !self.units().is_empty()
    }
}

/// A unit, less its names.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct UnitRecord {
    pub(super) file: u32,
    pub(super) bytes: Span,
    pub start_line: u32,
    pub end_line: u32,
    pub heading_line: u32,
    pub(super) names: Span,
    pub(super) role: u16,
    pub(super) has_card: u16,
}

impl UnitRecord {
    #[inline]
    pub fn file(&self) -> FileId {
        FileId(self.file)
    }

    #[inline]
    pub fn role(&self) -> Role {
        Role::ALL.get(usize::from(self.role)).copied().unwrap_or(Role::Data)
    }

    pub fn has_card(&self) -> bool {
        self.has_card != 0
    }
}

/// Some whole lines of a file.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct BlockRecord {
    pub file: u32,
    pub first_line: u32,
    /// Where in the file's text or view it lies.
    pub bytes: Span,
    pub compressed: Span,
}

/// One place or label of one file.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub(super) struct Listed {
    pub name: Span,
    pub file: u32,
}

/// A name that a file's facts offer.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub(super) struct Offer {
    pub hash: u32,
    pub file: u32,
}
