//! Commits: sync the new files, sync the folder, rename a synced manifest, sync the folder.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::manifest::{FileRef, MANIFEST, SEGMENT, VECTORS};
use super::store::DAMAGE_MARK;
use super::{Manifest, SegmentEntry, Snapshot, Store};
use crate::storage::{Container, Lock, replace, unique_id};
use crate::text::ANALYSIS_VERSION;
use crate::{Error, Result};

/// The right to change an index. There is one at a time among all processes.
pub struct Writer<'s> {
    store: &'s Store,
    snapshot: Arc<Snapshot>,
    has_new_files: bool,
    /// What was wrong with the files that had to be dropped before anything else could be done.
    pub repaired: Vec<Error>,
    _lock: Lock,
}

impl<'s> Writer<'s> {
    pub(super) fn new(store: &'s Store, lock: Lock) -> Result<Self> {
        let (snapshot, repaired) = store.salvage()?;
        let mut writer = Self { store, snapshot, has_new_files: false, repaired, _lock: lock };
        writer.repair()?;
        writer.sweep();
        Ok(writer)
    }

    /// The newest commit, which stays so while this writer lives.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.clone()
    }

    /// Writes a segment of `files` files, which a commit must then name.
    pub fn add_segment(&mut self, bytes: &[u8], files: usize) -> Result<SegmentEntry> {
        let file = self.add(bytes, SEGMENT)?;
        Ok(SegmentEntry {
            file,
            vectors: [None; 2],
            files: files as u32,
            analysis: ANALYSIS_VERSION,
            is_bulk: false,
            deleted: Default::default(),
        })
    }

    /// Writes a vector file, which a commit must then name.
    pub fn add_vectors(&mut self, bytes: &[u8]) -> Result<FileRef> {
        self.add(bytes, VECTORS)
    }

    fn add(&mut self, bytes: &[u8], extension: &str) -> Result<FileRef> {
        let file = FileRef { id: unique_id(), checksum: Container::checksum_of(bytes) };
        let (disk, path) = (&self.store.disk, file.path(self.store.folder(), extension));
        self.has_new_files = true;
        let written = disk.write(&path, bytes).and_then(|()| disk.sync(&path));
        // A full disk is not left fuller.
        written.inspect_err(|_| drop(disk.remove(&path))).map_err(Error::io(&path))?;
        Ok(file)
    }

    /// Publishes the manifest that `edit` makes of the current one.
    pub fn commit(&mut self, edit: impl FnOnce(&mut Manifest)) -> Result<()> {
        let (disk, folder) = (self.store.disk.as_ref(), self.store.folder());
        let mut manifest = self.snapshot.manifest.clone();
        manifest.root.clone_from(&self.store.root);
        edit(&mut manifest);
        manifest.segments.retain(|entry| entry.deleted.len() < entry.files.into());
        if std::mem::take(&mut self.has_new_files) {
            disk.sync(folder).map_err(Error::io(folder))?;
        }
        replace(disk, &folder.join(MANIFEST), &manifest.encode())?;
        self.snapshot = self.store.snapshot()?;
        self.sweep();
        Ok(())
    }

    /// Drops the files that are damaged. What they held then counts as not yet indexed.
    fn repair(&mut self) -> Result<()> {
        let mark = self.store.folder().join(DAMAGE_MARK);
        let is_marked = mark.exists();
        let mut was_touched = false;
        for part in &self.snapshot.parts {
            let touched = self.snapshot.was_touched(part);
            if touched || is_marked {
                self.repaired.extend(part.containers().filter_map(|file| file.verify().err()));
            }
            was_touched |= touched;
        }
        if is_marked && self.repaired.is_empty() {
            self.repaired.extend(self.snapshot.parts.iter().flat_map(|part| part.check()));
        }
        if was_touched || !self.repaired.is_empty() {
            let damaged: HashSet<_> =
                self.repaired.iter().filter_map(Error::damaged_file).map(Path::to_owned).collect();
            let folder = self.store.folder();
            self.commit(|manifest| {
                let before = manifest.segments.len();
                manifest
                    .segments
                    .retain(|entry| !damaged.contains(&entry.file.path(folder, SEGMENT)));
                if manifest.segments.len() < before {
                    (manifest.complete, manifest.history) = (false, None);
                }
                for slot in manifest.segments.iter_mut().flat_map(|entry| &mut entry.vectors) {
                    slot.take_if(|file| damaged.contains(&file.path(folder, VECTORS)));
                }
            })?;
        }
        if is_marked {
            self.store.disk.remove(&mark).map_err(Error::io(&mark))?;
        }
        Ok(())
    }

    /// Removes what the newest commit does not name. What resists is tried again next time.
    fn sweep(&self) {
        drop(self.remove_unnamed());
    }

    /// Removes the files of earlier commits, and those of commits that were never finished.
    pub fn remove_unnamed(&self) -> Result<()> {
        let (disk, folder) = (&self.store.disk, self.store.folder());
        let named: HashSet<_> = self.snapshot.manifest.files(folder).collect();
        let listing = folder.read_dir().map_err(Error::io(folder))?;
        let paths = listing.flatten().map(|entry| entry.path());
        let unnamed: Vec<_> = paths.filter(|path| is_ours(path) && !named.contains(path)).collect();
        if !unnamed.is_empty() {
            // An earlier writer may have died between its rename and its sync. Were the removals
            // to outlast that rename, the old manifest would come back without its files.
            disk.sync(folder).map_err(Error::io(folder))?;
        }
        unnamed.iter().try_for_each(|path| disk.remove(path).map_err(Error::io(path)))
    }
}

/// The folder may be one that the user keeps other things in.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.split_once('.'));
    name.is_some_and(|(id, extension)| {
        id.len() == 16
            && u64::from_str_radix(id, 16).is_ok()
            && [SEGMENT, VECTORS, "draft"].contains(&extension)
    })
}
