//! One commit, opened.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use roaring::RoaringBitmap;

use super::manifest::{FileRef, MANIFEST, SEGMENT, VECTORS};
use super::{Manifest, SegmentEntry, Sight};
use crate::access::{Grant, GrantKey};
use crate::segment::{
    FileId, FileRecord, SEGMENT_LAYOUT, Segment, Tier, VECTORS_LAYOUT, VectorFile,
};
use crate::storage::{Container, Layout};
use crate::{Error, Result};

/// How many different grants a segment remembers the allowed set of.
const SIGHTS: usize = 256;

/// A segment with its deletions and vectors. Snapshots share those that have not changed.
pub struct Part {
    pub entry: SegmentEntry,
    pub segment: Arc<Segment>,
    vectors: [Option<Arc<VectorFile>>; 2],
    /// The most recently used comes last.
    sights: Mutex<Vec<(GrantKey, Arc<Sight>)>>,
}

impl Part {
    pub fn vectors(&self, tier: Tier) -> Option<&VectorFile> {
        self.vectors[tier as usize].as_deref()
    }

    /// The files that are not deleted, skipped ones included.
    pub fn live_files(&self) -> Result<impl Iterator<Item = (FileId, &FileRecord)>> {
        let files = (0..).map(FileId).zip(self.segment.files()?);
        Ok(files.filter(|(id, _)| !self.entry.deleted.contains(id.0)))
    }

    /// What the holder of `grant` sees of it.
    pub fn sight(&self, grant: &Grant<'_>) -> Result<Arc<Sight>> {
        let key = grant.key();
        let mut sights = self.sights.lock().unwrap_or_else(PoisonError::into_inner);
        let sight = match sights.iter().rposition(|(held, _)| *held == key) {
            Some(at) => sights.remove(at).1,
            None => {
                sights.retain(|(held, _)| !held.is_obsolete());
                Arc::new(Sight::new(&self.segment, &self.entry.deleted, grant)?)
            }
        };
        if sights.len() == SIGHTS {
            sights.remove(0);
        }
        sights.push((key, sight.clone()));
        Ok(sight)
    }

    /// The same files with more of them deleted, for a reader that cannot commit.
    pub(crate) fn without(&self, files: RoaringBitmap) -> Self {
        let entry = SegmentEntry { deleted: files | &self.entry.deleted, ..self.entry.clone() };
        let (segment, vectors) = (self.segment.clone(), self.vectors.clone());
        Self { entry, segment, vectors, sights: Mutex::default() }
    }

    /// How many cards of one tier its live files have.
    pub fn cards(&self, tier: Tier) -> Result<u64> {
        Ok(self.sight(&Grant::everything())?.totals.cards[tier as usize])
    }

    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        let vectors = self.vectors.iter().flatten().map(|file| file.container());
        std::iter::once(self.segment.container()).chain(vectors)
    }

    /// The faults that a check of every checksum and invariant finds.
    pub fn check(&self) -> Vec<Error> {
        let documents = [self.segment.file_count(), self.segment.unit_count()];
        let vectors = self.vectors.iter().zip(documents);
        let vectors = vectors.filter_map(|(file, documents)| Some(file.as_ref()?.check(documents)));
        std::iter::once(self.segment.check()).chain(vectors).filter_map(Result::err).collect()
    }
}

/// A manifest and the files that it names.
#[derive(Default)]
pub struct Snapshot {
    pub manifest: Manifest,
    pub parts: Vec<Arc<Part>>,
    /// Kept mapped, so that no later manifest can be given the same inode.
    pub(super) file: Option<Container>,
}

impl Snapshot {
    /// Opens the commit in `folder`, reusing what `previous` has open. Damaged files are left out,
    /// as if they had yet to be built, and are added to `damage`.
    pub fn load(folder: &Path, previous: &Self, damage: &mut Vec<Error>) -> Result<Self> {
        let Some((mut manifest, file)) = unless_damaged(Manifest::read(folder), damage)?.flatten()
        else {
            return Ok(Self::default());
        };
        let mut parts = Vec::new();
        for entry in std::mem::take(&mut manifest.segments) {
            let known = previous.parts.iter().find(|part| part.entry.file == entry.file);
            let known = known.filter(|part| part.containers().all(Container::is_unchanged));
            match known {
                Some(part) if part.entry == entry => parts.push(part.clone()),
                _ => match open_part(folder, entry, known.map(Arc::as_ref), damage)? {
                    Some(part) => parts.push(Arc::new(part)),
                    None => (manifest.complete, manifest.history) = (false, None),
                },
            }
        }
        manifest.segments = parts.iter().map(|part| part.entry.clone()).collect();
        Ok(Self { manifest, parts, file: Some(file) })
    }

    /// The live file or commit at `path`, skipped or not.
    pub fn find(&self, path: &str) -> Result<Option<(&Part, FileId)>> {
        for part in &self.parts {
            if let Some(id) =
                part.segment.find(path)?.filter(|id| !part.entry.deleted.contains(id.0))
            {
                return Ok(Some((part, id)));
            }
        }
        Ok(None)
    }

    /// Whether a file of `part` was written to after the manifest was.
    pub(super) fn was_touched(&self, part: &Part) -> bool {
        let modified = |file: &Container| file.state().map(|state| state.modified);
        part.containers().any(|file| modified(file) > self.file.as_ref().and_then(modified))
    }

    /// Whether this is the newest commit in `folder`, and nothing has touched its files.
    pub(super) fn is_current(&self, folder: &Path) -> bool {
        let mut files =
            self.file.iter().chain(self.parts.iter().flat_map(|part| part.containers()));
        files.all(Container::is_unchanged)
            && (self.file.is_some() || !folder.join(MANIFEST).exists())
    }
}

fn open_part(
    folder: &Path,
    mut entry: SegmentEntry,
    known: Option<&Part>,
    damage: &mut Vec<Error>,
) -> Result<Option<Part>> {
    let open_segment = || {
        let path = entry.file.path(folder, SEGMENT);
        let segment = Segment::open(open_pinned(&path, entry.file, SEGMENT_LAYOUT)?);
        segment.map(Arc::new).map_err(|error| error.in_file(&path))
    };
    let segment = known.map_or_else(open_segment, |part| Ok(part.segment.clone()));
    let Some(segment) = unless_damaged(segment, damage)? else { return Ok(None) };
    let mut vectors = [None, None];
    for (tier, slot) in entry.vectors.iter_mut().enumerate() {
        let Some(file) = *slot else { continue };
        vectors[tier] = match known.filter(|part| part.entry.vectors[tier] == Some(file)) {
            Some(part) => part.vectors[tier].clone(),
            None => unless_damaged(
                open_pinned(&file.path(folder, VECTORS), file, VECTORS_LAYOUT),
                damage,
            )?
            .map(|file| Arc::new(VectorFile::open(file))),
        };
        *slot = slot.filter(|_| vectors[tier].is_some());
    }
    Ok(Some(Part { entry, segment, vectors, sights: Mutex::default() }))
}

pub(super) fn open_pinned(path: &Path, file: FileRef, layout: Layout) -> Result<Container> {
    let container = Container::open(path, layout)?;
    match container.checksum() == file.checksum {
        true => Ok(container),
        false => Err(Error::corrupt("it is not the file that the manifest names").in_file(path)),
    }
}

fn unless_damaged<T>(result: Result<T>, damage: &mut Vec<Error>) -> Result<Option<T>> {
    match result {
        Err(error @ Error::Corrupt { .. }) => {
            damage.push(error);
            Ok(None)
        }
        other => other.map(Some),
    }
}
