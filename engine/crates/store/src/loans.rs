//! Takes in versions that are stored already, in place of analysing them: from the deleted files of
//! an index's own segments, and from the segments of other indexes.
//!
//! A borrowed segment is linked into the borrower's folder, with all but the wanted files marked
//! deleted. Each index thus stays whole by itself and needs no lock but its own, and the storage
//! frees a segment when the last index lets go of it.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use roaring::RoaringBitmap;
use winze_base::{Budget, Error, Result};

use crate::manifest::SEGMENT;
use crate::segment::{Collection, FileId, Tier};
use crate::{Folder, LiveSegment, Manifest, ModelStamp, SegmentEntry, Snapshot, Stored, Writer};

/// Other indexes of one tenant, the most promising first.
#[derive(Default)]
pub struct Lenders(Vec<(Folder, Manifest)>);

/// What a writer would like to borrow.
pub struct Wanted<'a> {
    pub collection: Collection,
    /// The paths of files, or the ids of commits.
    pub names: &'a [&'a str],
    /// Whether another index's segment holds nothing that must stay out of this one's folder.
    pub admits: &'a dyn Fn(&LiveSegment) -> Result<bool>,
    /// Whether a stored file will do for the name with this number.
    pub fits: &'a (dyn Fn(usize, &LiveSegment, FileId) -> Result<bool> + Sync),
}

/// What it got. The writer's next commit must [apply](Loans::apply) them.
pub struct Loans {
    /// For each name that was wanted.
    pub found: Vec<Option<Stored>>,
    /// In each, just the borrowed files are live.
    pub segments: Vec<Arc<LiveSegment>>,
    model: Option<ModelStamp>,
}

impl Lenders {
    /// Folders that hold no readable index of a repository are passed over.
    pub fn read(folders: impl IntoIterator<Item = Folder>) -> Self {
        let read = |folder: Folder| {
            let (manifest, _) = Manifest::read(&folder).ok()??;
            manifest.tenant.is_none().then_some((folder, manifest))
        };
        Self(folders.into_iter().filter_map(read).collect())
    }

    /// Whether any has vectors for a segment of `snapshot` that lacks them.
    pub fn have_vectors_for(&self, snapshot: &Snapshot) -> bool {
        let Manifest { segments, model, .. } = &snapshot.manifest;
        let is_offered = |entry, tier| self.vectors_for(entry, tier, model).next().is_some();
        segments.iter().any(|entry| Tier::ALL.into_iter().any(|tier| is_offered(entry, tier)))
    }

    /// Each as the lender's folder and model, and the entry with just those vectors.
    fn vectors_for<'a>(
        &'a self,
        entry: &'a SegmentEntry,
        tier: Tier,
        model: &'a Option<ModelStamp>,
    ) -> impl Iterator<Item = (&'a Folder, &'a Option<ModelStamp>, SegmentEntry)> {
        let lenders = self.0.iter().filter(move |(_, manifest)| {
            entry.vectors[tier as usize].is_none() && agree(model, &manifest.model)
        });
        lenders.filter_map(move |(folder, manifest)| {
            let theirs = manifest.segments.iter().find(|theirs| theirs.file == entry.file)?;
            let mut vectors = [None; 2];
            vectors[tier as usize] = Some(theirs.vectors[tier as usize]?);
            Some((folder, &manifest.model, SegmentEntry { vectors, ..entry.clone() }))
        })
    }
}

/// Whether an index with the model `ours` can take vectors of `theirs`.
fn agree(ours: &Option<ModelStamp>, theirs: &Option<ModelStamp>) -> bool {
    theirs.as_ref().is_some_and(|it| ours.as_ref().is_none_or(|ours| ours.identity == it.identity))
}

/// A lender may change or be damaged at any time, and that is no fault of the borrower's.
fn unless_lost<T>(result: Result<Option<T>>) -> Result<Option<T>> {
    match result {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        other => Ok(other.unwrap_or(None)),
    }
}

impl Loans {
    /// Makes the borrowed files live.
    pub fn apply(&self, manifest: &mut Manifest) {
        manifest.model.clone_from(&self.model);
        for LiveSegment { entry, .. } in self.segments.iter().map(Arc::as_ref) {
            match manifest.entry_mut(entry.file) {
                Some(own) => own.deleted &= &entry.deleted,
                None => manifest.segments.push(entry.clone()),
            }
        }
    }

    fn take(&mut self, from: &LiveSegment, files: &[(usize, FileId)]) {
        let mut deleted = RoaringBitmap::new();
        deleted.insert_range(0..from.entry.files);
        for &(name, id) in files {
            deleted.remove(id.0);
            self.found[name] = Some(from.stored(id));
        }
        let entry = SegmentEntry { deleted, ..from.entry.clone() };
        let live = LiveSegment::new(entry, from.segment.clone(), from.vectors.clone());
        self.segments.push(Arc::new(live));
    }
}

impl Wanted<'_> {
    /// The files of `live` that are `on_offer`, and will do for one of the `open` names.
    fn in_segment(
        &self,
        live: &LiveSegment,
        open: &HashMap<&str, usize>,
        on_offer: impl Fn(FileId) -> bool + Sync,
        budget: &Budget,
    ) -> Result<Vec<(usize, FileId)>> {
        let mut named = Vec::new();
        if open.len() < live.entry.files as usize / 8 {
            for (path, &name) in open {
                named.extend(live.segment.find(path)?.map(|id| (name, id)));
            }
        } else {
            for (id, file) in (0..).map(FileId).zip(live.segment.files()?) {
                named.extend(open.get(live.path(file)?).map(|&name| (name, id)));
            }
        }
        named.retain(|&(_, id)| on_offer(id));
        let fitting = |&(name, id): &(usize, FileId)| {
            let fits = || {
                budget.check()?;
                Ok(live.has_vectors_of(id)? && (self.fits)(name, live, id)?)
            };
            fits().map(|fits| fits.then_some((name, id))).transpose()
        };
        match named.len() {
            // Most passes are about one file, for which the pool's threads need not be started.
            0 | 1 => named.iter().filter_map(fitting).collect(),
            _ => named.par_iter().filter_map(fitting).collect(),
        }
    }
}

impl Writer<'_> {
    /// Finds what it can of `wanted`. `lenders` is called only if its own segments leave some open.
    pub fn borrow(
        &mut self,
        wanted: &Wanted<'_>,
        lenders: impl FnOnce() -> Lenders,
        budget: &Budget,
    ) -> Result<Loans> {
        let own = self.snapshot();
        let (found, model) = (vec![None; wanted.names.len()], own.manifest.model.clone());
        let mut loans = Loans { found, segments: Vec::new(), model };
        let mut open: HashMap<_, _> = wanted.names.iter().copied().zip(0..).collect();
        for live in own.segments_of(wanted.collection).filter(|it| !it.entry.deleted.is_empty()) {
            let files = wanted.in_segment(live, &open, |id| !live.is_live(id), budget)?;
            if !files.is_empty() {
                files.iter().for_each(|&(name, _)| _ = open.remove(wanted.names[name]));
                loans.take(live, &files);
            }
        }

        let lenders = if open.is_empty() { Lenders::default() } else { lenders() };
        let entries = own.manifest.segments.iter().chain(&own.manifest.outdated);
        let mut seen: HashSet<_> = entries.map(|entry| entry.file).collect();
        for (folder, manifest) in &lenders.0 {
            for entry in &manifest.segments {
                let here = entry.file.path(&self.folder().path, SEGMENT);
                let was_damaged = self.repaired.iter().any(|it| it.damaged_file() == Some(&here));
                if open.is_empty() || was_damaged || !seen.insert(entry.file) {
                    continue;
                }
                let takes_vectors = agree(&loans.model, &manifest.model);
                let vectors = if takes_vectors { entry.vectors } else { [None; 2] };
                let mut lend = || {
                    let entry = SegmentEntry { vectors, ..entry.clone() };
                    let live = crate::snapshot::open(folder, entry, None, &mut Vec::new())?;
                    let Some(live) = live.filter(|it| it.collection() == wanted.collection) else {
                        return Ok(None);
                    };
                    let files = wanted.in_segment(&live, &open, |_| true, budget)?;
                    if files.is_empty() || !(wanted.admits)(&live)? {
                        return Ok(None);
                    }
                    // Indexes that share a damaged file would otherwise hand it back and forth.
                    live.containers().try_for_each(|file| file.verify())?;
                    live.containers().try_for_each(|file| self.link(file))?;
                    Ok(Some((live, files)))
                };
                if let Some((live, files)) = unless_lost(lend())? {
                    files.iter().for_each(|&(name, _)| _ = open.remove(wanted.names[name]));
                    loans.take(&live, &files);
                    if takes_vectors {
                        loans.model.clone_from(&manifest.model);
                    }
                }
            }
        }
        Ok(loans)
    }

    /// Commits the vectors that `lenders` have built for segments which they share with this index.
    pub fn borrow_vectors(&mut self, lenders: &Lenders) -> Result<()> {
        let own = self.snapshot();
        for (live, tier) in own.segments.iter().flat_map(|it| Tier::ALL.map(|tier| (it, tier))) {
            let ours = self.snapshot().manifest.model.clone();
            for (folder, model, entry) in lenders.vectors_for(&live.entry, tier, &ours) {
                let lend = || {
                    let theirs = crate::snapshot::open(folder, entry, Some(live), &mut Vec::new())?;
                    let Some(theirs) = theirs else { return Ok(None) };
                    let Some(vectors) = &theirs.vectors[tier as usize] else { return Ok(None) };
                    for (id, _) in theirs.live_files()? {
                        if !theirs.has_vectors_of(id)? {
                            return Ok(None);
                        }
                    }
                    vectors.container().verify()?;
                    self.link(vectors.container())?;
                    Ok(theirs.entry.vectors[tier as usize])
                };
                if let Some(file) = unless_lost(lend())? {
                    self.commit(|manifest| {
                        manifest.model.clone_from(model);
                        if let Some(entry) = manifest.entry_mut(live.entry.file) {
                            entry.vectors[tier as usize] = Some(file);
                        }
                    })?;
                    break;
                }
            }
        }
        Ok(())
    }

    /// Commits the segments of another index's `snapshot`, only so that they can be lent on later.
    pub fn keep(&mut self, snapshot: &Snapshot) -> Result<()> {
        let held: Vec<_> = self.snapshot().manifest.files(Path::new("")).collect();
        for file in snapshot.segments.iter().flat_map(|live| live.containers()) {
            if !held.iter().any(|name| file.path().ends_with(name)) {
                self.link(file)?;
            }
        }
        let Manifest { segments, model, .. } = snapshot.manifest.clone();
        self.commit(|manifest| *manifest = Manifest { segments, model, ..Manifest::default() })
    }
}
