//! The one file that changes: which segments make up the index, and what is known about them.
//!
//! ```text
//! json     the Manifest
//! deleted  each segment's deleted files, as portable roaring bitmaps one after the other
//! ```

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use winze_analysis::ANALYSIS_VERSION;
use winze_base::{Error, Result};
use winze_storage::{Container, ContainerWriter, Layout};

use crate::Folder;
use crate::segment::FileId;

pub const MANIFEST_LAYOUT: Layout = Layout { name: "winzeman", sections: &["json", "deleted"] };
pub(crate) const MANIFEST: &str = "manifest";
pub(crate) const SEGMENT: &str = "segment";
pub(crate) const STAMPS: &str = "stamps";
pub(crate) const VECTORS: &str = "vectors";

/// One commit. It holds no path, inode or time, so an index can be copied to another machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The tenant of an index of documents. That of a repository has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The tree that a manifest of format 1 was written for. It is never written.
    #[serde(default, rename = "root", skip_serializing)]
    pub format_1_root: Option<PathBuf>,
    /// Whether a pass over the whole tree has finished.
    pub complete: bool,
    pub revision: Option<String>,
    /// A hash of all that decides which commits belong in the index, once they are there.
    pub history: Option<u64>,
    /// The model that made the vectors.
    pub model: Option<ModelStamp>,
    /// Deep vectors are being built, so the cache must keep those that are not attached yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_deepening: bool,
    pub segments: Vec<SegmentEntry>,
    /// Segments that an earlier release analysed. They may hold what today's rules withhold, so
    /// nothing is served from them. They are kept until what they hold has been indexed again.
    #[serde(default)]
    pub outdated: Vec<SegmentEntry>,
    /// The source's ignore files at the last whole pass, which hold for its past too.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub ignore_files: serde_json::Value,
    /// In the index of a revision, files with another name that they have in the default one. Only
    /// those who may read both see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<(String, String)>,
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

impl ModelStamp {
    /// The identity of the vectors that a program brings by itself.
    pub const CALLERS: u64 = 0;

    /// What is stored for an embedder that claims this identity, which must not be that one.
    pub fn identity_of(claimed: u64) -> u64 {
        if claimed == Self::CALLERS { u64::MAX } else { claimed }
    }
}

/// Names a file of the index, and pins its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileRef {
    pub id: u64,
    pub checksum: u32,
}

impl FileRef {
    /// Opens the file, and checks that it is the one that is meant.
    pub(crate) fn open(
        self,
        folder: &Folder,
        extension: &str,
        layout: Layout,
    ) -> Result<Container> {
        let path = self.path(&folder.path, extension);
        let container = folder.open(&path, layout)?;
        match container.checksum() == self.checksum {
            true => Ok(container),
            false => {
                Err(Error::corrupt("it is not the file that the manifest names").in_file(&path))
            }
        }
    }

    pub(crate) fn path(self, folder: &Path, extension: &str) -> PathBuf {
        folder.join(format!("{:016x}.{extension}", self.id))
    }
}

/// Where a file is stored: its segment, and its id there.
pub type Stored = (FileRef, FileId);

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
    pub fn read(folder: &Folder) -> Result<Option<(Self, Container)>> {
        let path = folder.path.join(MANIFEST);
        if folder.storage.state(&path).is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
            return Ok(None);
        }
        let file = folder.open(&path, MANIFEST_LAYOUT)?;
        Ok(Some((Self::decode(&file)?, file)))
    }

    /// Replaces the manifest in `folder`. Outside a commit, that is only for a folder with no writer.
    pub fn write(&self, folder: &Folder) -> Result<()> {
        folder.storage.replace(&folder.path.join(MANIFEST), &self.encode())
    }

    /// Whether it has no segment, and is not known to be of a tree with no files either.
    pub fn is_empty(&self) -> bool {
        self.segments.is_empty() && self.outdated.is_empty() && !self.complete
    }

    /// Whether every file that the last pass over the whole tree found is searchable.
    pub fn is_whole(&self) -> bool {
        self.complete && self.outdated.is_empty()
    }

    /// Marks `files` as deleted, unless their segments have gone.
    pub fn delete(&mut self, files: impl IntoIterator<Item = Stored>) {
        for (segment, id) in files {
            self.entry_mut(segment).into_iter().for_each(|entry| _ = entry.deleted.insert(id.0));
        }
    }

    pub fn entry_mut(&mut self, segment: FileRef) -> Option<&mut SegmentEntry> {
        self.segments.iter_mut().find(|entry| entry.file == segment)
    }

    /// Every file that belongs to this commit, besides the manifest.
    pub(crate) fn files(&self, folder: &Path) -> impl Iterator<Item = PathBuf> {
        self.segments.iter().chain(&self.outdated).flat_map(move |entry| {
            let vectors = entry.vectors.iter().flatten().map(|file| file.path(folder, VECTORS));
            vectors.chain([SEGMENT, STAMPS].map(|kind| entry.file.path(folder, kind)))
        })
    }
}
