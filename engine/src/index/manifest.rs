//! The one file that changes: which segments make up the index, and what is known about them.
//!
//! ```text
//! 0   the Manifest, as JSON
//! 1…  each segment's deleted files, as a portable roaring bitmap
//! ```

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::storage::{Container, ContainerWriter, Tag};
use crate::{Error, Result};

pub const MANIFEST_TAG: Tag = *b"winzeman";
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
    /// When the last such pass began, in milliseconds since 1970.
    pub checked_at: u64,
    pub revision: Option<String>,
    /// A hash of all that decides which commits belong in the index, once they are there.
    pub history: Option<u64>,
    /// The model that made the vectors.
    pub model: Option<ModelStamp>,
    pub segments: Vec<SegmentEntry>,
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
    #[serde(skip)]
    pub deleted: RoaringBitmap,
}

impl Manifest {
    pub fn encode(&self) -> Vec<u8> {
        let mut file = ContainerWriter::new(MANIFEST_TAG);
        file.section(&serde_json::to_vec(self).expect("a manifest is plain data"));
        for entry in &self.segments {
            let mut bytes = Vec::new();
            entry.deleted.serialize_into(&mut bytes).expect("writing to memory cannot fail");
            file.section(&bytes);
        }
        file.finish()
    }

    pub fn decode(file: &Container) -> Result<Self> {
        let malformed =
            |why: &dyn std::error::Error| Error::corrupt(why.to_string()).in_file(file.path());
        file.verify()?;
        let mut manifest: Self =
            serde_json::from_slice(file.section(0)?.all()?).map_err(|why| malformed(&why))?;
        for (entry, section) in manifest.segments.iter_mut().zip(1..) {
            let bytes = file.section(section)?.all()?;
            entry.deleted =
                RoaringBitmap::deserialize_from(bytes).map_err(|why| malformed(&why))?;
        }
        Ok(manifest)
    }

    /// The manifest in `folder`, with the file that holds it. `None` before the first commit.
    pub fn read(folder: &Path) -> Result<Option<(Self, Container)>> {
        let path = folder.join(MANIFEST);
        if !path.try_exists().map_err(Error::io(&path))? {
            return Ok(None);
        }
        let file = Container::open(&path, MANIFEST_TAG)?;
        Ok(Some((Self::decode(&file)?, file)))
    }

    pub fn checked_at(&self) -> Option<SystemTime> {
        SystemTime::UNIX_EPOCH
            .checked_add(Duration::from_millis(self.checked_at))
            .filter(|_| self.checked_at > 0)
    }

    pub fn entry_mut(&mut self, segment: FileRef) -> Option<&mut SegmentEntry> {
        self.segments.iter_mut().find(|entry| entry.file == segment)
    }

    /// Every file that this commit needs, besides the manifest.
    pub(super) fn files(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        self.segments.iter().flat_map(move |entry| {
            let vectors = entry.vectors.iter().flatten().map(|file| file.path(folder, VECTORS));
            vectors.chain([entry.file.path(folder, SEGMENT)])
        })
    }
}
