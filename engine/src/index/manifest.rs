//! The one file that changes: which segments make up the index, and what is known about them.
//!
//! ```text
//! json     the Manifest
//! deleted  each segment's deleted files, as portable roaring bitmaps one after the other
//! ```

use std::path::{Path, PathBuf};

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::storage::{Container, ContainerWriter, Layout};
use crate::text::ANALYSIS_VERSION;
use crate::{Error, Result};

pub const MANIFEST_LAYOUT: Layout = Layout { name: "winzeman", sections: &["json", "deleted"] };
pub(super) const MANIFEST: &str = "manifest";
pub(super) const SEGMENT: &str = "segment";
pub(super) const VECTORS: &str = "vectors";

/// One commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The tree that was indexed.
    pub root: String,
    /// Whether a pass over the whole tree has finished.
    pub complete: bool,
    pub revision: Option<String>,
    /// A hash of all that decides which commits belong in the index, once they are there.
    pub history: Option<u64>,
    /// The model that made the vectors.
    pub model: Option<ModelStamp>,
    pub segments: Vec<SegmentEntry>,
    /// Segments that an earlier release analysed. They may hold what today's rules withhold, so
    /// nothing is served from them. They are kept until what they hold has been indexed again.
    #[serde(default)]
    pub outdated: Vec<SegmentEntry>,
}

/// What is recorded of an embedder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelStamp {
    pub name: String,
    pub identity: u64,
    pub dimension: usize,
    /// The cosine that it gives to unrelated texts. Models differ widely in this.
    pub floor: f32,
}

/// Names a file of the index, and pins its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    pub id: u64,
    pub checksum: u32,
}

impl FileRef {
    pub(super) fn path(self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(format!("{:016x}.{extension}", self.id))
    }
}

/// A segment, and what has happened to it since it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SegmentEntry {
    pub file: FileRef,
    /// By tier.
    pub vectors: [Option<FileRef>; 2],
    /// How many files it holds, deleted ones included.
    pub files: u32,
    /// The [`ANALYSIS_VERSION`] of its text. Format 1 has none, which counts as 0.
    #[serde(default)]
    pub analysis: u32,
    /// It holds data or prose that was set apart from the code, which is embedded first.
    #[serde(default)]
    pub is_bulk: bool,
    #[serde(skip)]
    pub deleted: RoaringBitmap,
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        let mut file = ContainerWriter::new(MANIFEST_LAYOUT);
        file.section(&serde_json::to_vec(self).expect("a manifest is plain data"));
        let mut deleted = Vec::new();
        for entry in self.segments.iter().chain(&self.outdated) {
            entry.deleted.serialize_into(&mut deleted).expect("writing to memory cannot fail");
        }
        file.section(&deleted);
        file.finish()
    }

    pub fn decode(file: &Container) -> Result<Self> {
        let malformed =
            |why: &dyn std::error::Error| Error::corrupt(why.to_string()).in_file(file.path());
        file.verify()?;
        let mut manifest: Self =
            serde_json::from_slice(file.section(0)?.all()?).map_err(|why| malformed(&why))?;
        let mut bytes: &[u8] = &[];
        for (entry, section) in manifest.segments.iter_mut().chain(&mut manifest.outdated).zip(1..)
        {
            // Format 1 has a section for each bitmap.
            if section == 1 || file.version() == 1 {
                bytes = file.section(section)?.all()?;
            }
            entry.deleted =
                RoaringBitmap::deserialize_from(&mut bytes).map_err(|why| malformed(&why))?;
        }
        let newest = manifest.segments.iter().map(|entry| entry.analysis).max();
        if let Some(found) = newest.filter(|&version| version > ANALYSIS_VERSION) {
            let (file, supported) = (file.path().to_owned(), ANALYSIS_VERSION);
            return Err(Error::NewerFormat { file, found, supported });
        }
        let is_outdated = |entry: &mut SegmentEntry| entry.analysis < ANALYSIS_VERSION;
        for entry in manifest.segments.extract_if(.., is_outdated) {
            manifest.outdated.push(entry);
            manifest.history = None;
        }
        Ok(manifest)
    }

    /// The manifest in `folder`, with the file that holds it. `None` before the first commit.
    pub fn read(folder: &Path) -> Result<Option<(Self, Container)>> {
        let path = folder.join(MANIFEST);
        if !path.try_exists().map_err(Error::io(&path))? {
            return Ok(None);
        }
        let file = Container::open(&path, MANIFEST_LAYOUT)?;
        Ok(Some((Self::decode(&file)?, file)))
    }

    /// Whether every file that the last pass over the whole tree found is searchable.
    pub fn is_whole(&self) -> bool {
        self.complete && self.outdated.is_empty()
    }

    pub fn entry_mut(&mut self, segment: FileRef) -> Option<&mut SegmentEntry> {
        self.segments.iter_mut().find(|entry| entry.file == segment)
    }

    /// Every file that this commit needs, besides the manifest.
    pub(super) fn files(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        self.segments.iter().chain(&self.outdated).flat_map(move |entry| {
            let vectors = entry.vectors.iter().flatten().map(|file| file.path(folder, VECTORS));
            vectors.chain([entry.file.path(folder, SEGMENT)])
        })
    }
}
