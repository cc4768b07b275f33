//! One commit, opened.

use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use roaring::RoaringBitmap;
use winze_base::{Error, Result};
use winze_storage::Container;

use crate::access::{Coverage, Files, Policy, Verdict};
use crate::aliases::Aliases;
use crate::manifest::{MANIFEST, SEGMENT, VECTORS};
use crate::segment::{Collection, FileId, SEGMENT_LAYOUT, Segment, VECTORS_LAYOUT, VectorFile};
use crate::{Folder, LiveSegment, Manifest, SegmentEntry};

/// A manifest and the files that it names.
#[derive(Default)]
pub struct Snapshot {
    pub manifest: Manifest,
    pub segments: Vec<Arc<LiveSegment>>,
    /// Kept mapped, so that no later manifest can be given the same inode.
    pub(crate) file: Option<Container>,
    pub(crate) aliases: Mutex<Option<Aliases>>,
}

impl Snapshot {
    /// Opens the commit in `folder`, reusing what `previous` has open. Damaged files are left out,
    /// as if they had yet to be built, and are added to `damage`.
    pub fn load(folder: &Folder, previous: &Self, damage: &mut Vec<Error>) -> Result<Self> {
        let Some((mut manifest, file)) = unless_damaged(Manifest::read(folder), damage)?.flatten()
        else {
            return Ok(Self::default());
        };
        let mut segments = Vec::new();
        for entry in std::mem::take(&mut manifest.segments) {
            let known = previous.segments.iter().find(|live| live.entry.file == entry.file);
            let known = known
                .filter(|live| live.containers().all(|file| file.is_unchanged(&*folder.storage)));
            match known {
                Some(live) if live.entry == entry => segments.push(live.clone()),
                _ => match open(folder, entry, known.map(Arc::as_ref), damage)? {
                    Some(live) => segments.push(Arc::new(live)),
                    None => (manifest.complete, manifest.history) = (false, None),
                },
            }
        }
        manifest.segments = segments.iter().map(|live| live.entry.clone()).collect();
        Ok(Self { manifest, segments, file: Some(file), ..Self::default() })
    }

    /// The same commit with other segments, for a reader that cannot commit.
    pub fn with_segments(&self, segments: Vec<Arc<LiveSegment>>) -> Self {
        Self { manifest: self.manifest.clone(), segments, ..Self::default() }
    }

    /// The same less `files`, which has some for each segment. `None` if there are none at all.
    pub fn without(&self, files: Vec<RoaringBitmap>) -> Option<Arc<Self>> {
        let less = |(live, files): (&Arc<LiveSegment>, RoaringBitmap)| match files.is_empty() {
            true => live.clone(),
            false => Arc::new(live.without(files)),
        };
        let any = files.iter().any(|files| !files.is_empty());
        any.then(|| {
            Arc::new(self.with_segments(self.segments.iter().zip(files).map(less).collect()))
        })
    }

    /// Whether anything has ever been committed.
    pub fn exists(&self) -> bool {
        self.file.is_some()
    }

    pub fn segments_of(&self, collection: Collection) -> impl Iterator<Item = &Arc<LiveSegment>> {
        self.segments.iter().filter(move |live| live.collection() == collection)
    }

    /// The live file or commit with this name, skipped or not.
    pub fn find(
        &self,
        collection: Collection,
        path: &str,
    ) -> Result<Option<(&LiveSegment, FileId)>> {
        for live in self.segments_of(collection) {
            if let Some(id) = live.find(path)? {
                return Ok(Some((live, id)));
            }
        }
        Ok(None)
    }

    /// The rules of `policy` that match no file. `forgotten` lists the files that exist but are kept
    /// out of the index, and is called only if some rule matches nothing else.
    pub fn verdict(
        self: &Arc<Self>,
        policy: &Policy,
        forgotten: impl FnOnce() -> Vec<String>,
    ) -> Result<Arc<Verdict>> {
        policy.verdict(self, forgotten)
    }

    /// What a repository's own readers cover, and then each rule.
    pub fn coverage(&self, policy: &Policy) -> Result<Vec<Coverage>> {
        policy.coverage(self)
    }

    /// The faults that a check of every checksum and invariant finds.
    pub fn check(&self) -> Result<Vec<Error>> {
        let mut faults: Vec<_> =
            self.segments.par_iter().flat_map_iter(|live| live.check()).collect();
        let mut seen = foldhash::HashSet::default();
        for live in if faults.is_empty() { &self.segments[..] } else { &[] } {
            for (_, file) in live.live_files()? {
                let path = live.path(file)?;
                if !seen.insert((live.collection() as u8, path)) {
                    let what = format!("{path:?} is live in another segment too");
                    faults.push(Error::corrupt(what).in_file(live.segment.container().path()));
                }
            }
        }
        Ok(faults)
    }

    /// Whether a file of `live` was written to after the manifest was.
    pub(crate) fn was_touched(&self, live: &LiveSegment) -> bool {
        let modified = |file: &Container| file.state().map(|state| state.modified);
        live.containers().any(|file| modified(file) > self.file.as_ref().and_then(modified))
    }

    /// Whether this is the newest commit in `folder`, and nothing has touched its files.
    pub(crate) fn is_current(&self, folder: &Folder) -> bool {
        let mut files =
            self.file.iter().chain(self.segments.iter().flat_map(|live| live.containers()));
        files.all(|file| file.is_unchanged(&*folder.storage))
            && (self.exists() || !folder.has(MANIFEST))
    }
}

impl Files for Snapshot {
    fn file_segments(&self) -> impl Iterator<Item = (&Arc<Segment>, &RoaringBitmap)> {
        self.segments_of(Collection::Files).map(|live| (&live.segment, &live.entry.deleted))
    }
}

pub(crate) fn open(
    folder: &Folder,
    mut entry: SegmentEntry,
    known: Option<&LiveSegment>,
    damage: &mut Vec<Error>,
) -> Result<Option<LiveSegment>> {
    let open_segment = || {
        let segment = Segment::open(entry.file.open(folder, SEGMENT, SEGMENT_LAYOUT)?);
        segment
            .map(Arc::new)
            .map_err(|error| error.in_file(&entry.file.path(&folder.path, SEGMENT)))
    };
    let segment = known.map_or_else(open_segment, |live| Ok(live.segment.clone()));
    let Some(segment) = unless_damaged(segment, damage)? else { return Ok(None) };
    let mut vectors = [None, None];
    for (tier, slot) in entry.vectors.iter_mut().enumerate() {
        let Some(file) = *slot else { continue };
        vectors[tier] = match known.filter(|live| live.entry.vectors[tier] == Some(file)) {
            Some(live) => live.vectors[tier].clone(),
            None => unless_damaged(file.open(folder, VECTORS, VECTORS_LAYOUT), damage)?
                .map(|file| Arc::new(VectorFile::open(file))),
        };
        *slot = slot.filter(|_| vectors[tier].is_some());
    }
    Ok(Some(LiveSegment::new(entry, segment, vectors)))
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
