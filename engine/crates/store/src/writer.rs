//! Commits: sync the new files, sync the folder, rename a synced manifest, sync the folder.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use winze_analysis::ANALYSIS_VERSION;
use winze_base::{Budget, Error, Result};
use winze_storage::{Container, Lock, unique_id};

use super::manifest::{FileRef, MANIFEST, SEGMENT, STAMPS, VECTORS};
use super::store::DAMAGE_MARK;
use super::{Folder, Manifest, OnDamage, SegmentEntry, Snapshot, Store};
use crate::ModelStamp;

/// The right to change an index. There is one at a time among all processes.
pub struct Writer<'s> {
    store: &'s Store,
    snapshot: Arc<Snapshot>,
    has_new_files: bool,
    /// What was wrong with the files that had to be dropped before anything else could be done.
    pub repaired: Vec<Error>,
    _lock: Lock,
}

impl Store {
    /// Waits for the writer's lock.
    pub fn writer(&self, budget: &Budget) -> Result<Writer<'_>> {
        Writer::new(self, self.on_damage, budget)
    }

    /// Drops the damaged files, with all that they hold, and returns what was wrong with them.
    pub fn drop_damaged(&self, budget: &Budget) -> Result<Vec<Error>> {
        Ok(Writer::new(self, OnDamage::Drop, budget)?.repaired)
    }
}

impl<'s> Writer<'s> {
    fn new(store: &'s Store, on_damage: OnDamage, budget: &Budget) -> Result<Self> {
        let lock = store.folder().storage.lock(&store.lock_path("write"), budget)?;
        let (snapshot, repaired) = store.salvage()?;
        let mut writer = Self { store, snapshot, has_new_files: false, repaired, _lock: lock };
        writer.repair(on_damage)?;
        writer.sweep();
        Ok(writer)
    }

    pub fn folder(&self) -> &'s Folder {
        self.store.folder()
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
        let (storage, path) = (&self.folder().storage, file.path(&self.folder().path, extension));
        self.has_new_files = true;
        let written = storage.write(&path, bytes).and_then(|()| storage.sync(&path));
        // A full disk is not left fuller.
        written.inspect_err(|_| drop(storage.remove(&path))).map_err(Error::io(&path))?;
        Ok(file)
    }

    /// Gives this index a file of another, under the same name. A commit must then name it.
    pub(crate) fn link(&mut self, file: &Container) -> Result<()> {
        let Folder { storage, path: folder } = self.folder();
        let path = folder.join(file.path().file_name().unwrap_or_default());
        self.has_new_files = true;
        let linked = storage.link(file.path(), &path).and_then(|()| storage.sync(&path));
        linked.map_err(Error::io(&path))
    }

    /// Removes the index and its folder, which must hold nothing else. Readers keep what they have open.
    pub fn remove_index(store: &Store, budget: &Budget) -> Result<()> {
        let Folder { storage, path: folder } = store.folder();
        let lock = store.lock_path("write");
        let _lock = storage.lock(&lock, budget)?;
        // Without its manifest it is an empty index, whatever else a crash leaves.
        storage.remove_if_there(&folder.join(MANIFEST))?;
        storage.sync(folder).map_err(Error::io(folder))?;
        let files = storage.list(folder).map_err(Error::io(folder))?;
        for file in files.iter().filter(|file| **file != lock).chain([&lock]) {
            storage.remove_if_there(file)?;
        }
        // Another process may have begun to fill it again.
        drop(storage.remove_folder(folder));
        Ok(())
    }

    /// Publishes the manifest that `edit` makes of the current one.
    pub fn commit(&mut self, edit: impl FnOnce(&mut Manifest)) -> Result<()> {
        let Folder { storage, path: folder } = self.folder();
        let mut manifest = self.snapshot.manifest.clone();
        edit(&mut manifest);
        manifest.segments.retain(|entry| entry.deleted.len() < entry.files.into());
        if std::mem::take(&mut self.has_new_files) {
            storage.sync(folder).map_err(Error::io(folder))?;
        }
        manifest.write(self.folder())?;
        self.snapshot = self.store.snapshot()?;
        self.sweep();
        Ok(())
    }

    /// Drops the files that are damaged. What they held then counts as not yet indexed.
    fn repair(&mut self, on_damage: OnDamage) -> Result<()> {
        let mark = self.folder().path.join(DAMAGE_MARK);
        let is_marked = self.folder().has(DAMAGE_MARK);
        let mut was_touched = false;
        for live in &self.snapshot.segments {
            let touched = self.snapshot.was_touched(live);
            if touched || is_marked {
                self.repaired.extend(live.containers().filter_map(|file| file.verify().err()));
            }
            was_touched |= touched;
        }
        if is_marked && self.repaired.is_empty() {
            self.repaired.extend(self.snapshot.segments.iter().flat_map(|live| live.check()));
        }
        if on_damage == OnDamage::Refuse && !self.repaired.is_empty() {
            return Err(self.repaired.remove(0));
        }
        if was_touched || !self.repaired.is_empty() {
            let damaged: HashSet<_> =
                self.repaired.iter().filter_map(Error::damaged_file).map(Path::to_owned).collect();
            let folder = &self.folder().path;
            self.commit(|manifest| {
                let before = manifest.segments.len();
                // Nothing can make a caller's vectors again, so their documents go with them.
                let is_callers =
                    manifest.model.as_ref().is_some_and(|it| it.identity == ModelStamp::CALLERS);
                manifest.segments.retain(|entry| {
                    let mut vectors = entry.vectors.iter().flatten().filter(|_| is_callers);
                    !damaged.contains(&entry.file.path(folder, SEGMENT))
                        && vectors.all(|file| !damaged.contains(&file.path(folder, VECTORS)))
                });
                if manifest.segments.len() < before {
                    (manifest.complete, manifest.history) = (false, None);
                }
                for slot in manifest.segments.iter_mut().flat_map(|entry| &mut entry.vectors) {
                    slot.take_if(|file| damaged.contains(&file.path(folder, VECTORS)));
                }
            })?;
        }
        if is_marked {
            self.folder().storage.remove_if_there(&mark)?;
        }
        Ok(())
    }

    /// Removes what the newest commit does not name. What resists is tried again next time.
    fn sweep(&self) {
        drop(self.remove_unnamed());
    }

    /// Removes the files of earlier commits, and those of commits that were never finished.
    pub fn remove_unnamed(&self) -> Result<()> {
        let Folder { storage, path: folder } = self.folder();
        let named: HashSet<_> = self.snapshot.manifest.files(folder).collect();
        let paths = storage.list(folder).map_err(Error::io(folder))?.into_iter();
        let unnamed: Vec<_> = paths.filter(|path| is_ours(path) && !named.contains(path)).collect();
        if !unnamed.is_empty() {
            // An earlier writer may have died between its rename and its sync. Were the removals
            // to outlast that rename, the old manifest would come back without its files.
            storage.sync(folder).map_err(Error::io(folder))?;
        }
        unnamed.iter().try_for_each(|path| storage.remove_if_there(path))
    }
}

/// The folder may be one that the user keeps other things in.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()?.split_once('.'));
    name.is_some_and(|(id, extension)| {
        id.len() == 16
            && u64::from_str_radix(id, 16).is_ok()
            && [SEGMENT, VECTORS, STAMPS, "draft"].contains(&extension)
    })
}
