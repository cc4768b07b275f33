//! The folder of one index, as one process knows it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::{Snapshot, Writer};
use crate::storage::{Container, Disk, Lock, create_private_folder};
use crate::{Budget, Error, Result};

/// Left by whoever finds damage, so that the next writer in any process looks for it.
pub(super) const DAMAGE_MARK: &str = "damaged";

/// Its time of modification is when the index was last seen to match its source. That is kept out
/// of the manifest, so that checking an unchanged tree needs no commit, lock or free space.
const CHECKED_MARK: &str = "checked";

type Alarm = Box<dyn Fn() + Send + Sync>;

/// Hands out snapshots and the writer.
pub struct Store {
    folder: PathBuf,
    /// The tree that this index is for. Commits made for another count as none.
    pub(super) root: String,
    /// Where that led when it was opened, if it has a link in it. Format 1 recorded this.
    resolved_root: Option<PathBuf>,
    pub(super) disk: Arc<dyn Disk>,
    newest: Mutex<Arc<Snapshot>>,
    alarm: Mutex<Option<Alarm>>,
}

impl Store {
    pub fn new(folder: PathBuf, root: &Path, disk: Arc<dyn Disk>) -> Self {
        let resolved_root = root.canonicalize().ok();
        let root = root.to_string_lossy().into_owned();
        Self {
            folder,
            root,
            resolved_root,
            disk,
            newest: Mutex::default(),
            alarm: Mutex::default(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The newest commit. It takes no lock that a writer holds for long, and fails if a file is
    /// missing or damaged, so that part of an index never passes for the whole.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let (snapshot, damage) = self.salvage()?;
        damage.into_iter().next().map_or(Ok(snapshot), |error| Err(self.noting(error)))
    }

    /// The newest commit less the files that cannot be opened, and what is wrong with those.
    pub fn salvage(&self) -> Result<(Arc<Snapshot>, Vec<Error>)> {
        let mut newest = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        let mut damage = Vec::new();
        while !newest.is_current(&self.folder) {
            let mut loaded = Snapshot::load(&self.folder, &newest, &mut damage)?;
            if loaded.file.is_some() && !self.is_for(&loaded.manifest.root) {
                loaded = Snapshot { file: loaded.file, ..Snapshot::default() };
                damage.clear();
            }
            if damage.is_empty() {
                *newest = Arc::new(loaded);
                break;
            }
            if loaded.file.as_ref().is_none_or(Container::is_unchanged) {
                return Ok((Arc::new(loaded), damage));
            }
            // A writer committed meanwhile, and removed files that we were about to open.
            damage.clear();
        }
        Ok((newest.clone(), damage))
    }

    fn is_for(&self, root: &str) -> bool {
        root == self.root
            || self.resolved_root.as_ref().is_some_and(|ours| {
                Path::new(root).canonicalize().is_ok_and(|theirs| theirs == *ours)
            })
    }

    /// The newest commit, unless a writer has to look for damage first.
    pub fn sound_snapshot(&self) -> Result<Option<Arc<Snapshot>>> {
        let (snapshot, damage) = self.salvage()?;
        let is_suspect = !damage.is_empty()
            || self.folder.join(DAMAGE_MARK).exists()
            || snapshot.parts.iter().any(|part| snapshot.was_touched(part));
        Ok((!is_suspect).then_some(snapshot))
    }

    /// Waits for the writer's lock.
    pub fn writer(&self, budget: &Budget) -> Result<Writer<'_>> {
        Writer::new(self, Lock::wait(&self.lock_path("write")?, budget)?)
    }

    /// Whether some process is writing.
    pub fn has_writer(&self) -> bool {
        Lock::is_held(&self.folder.join("write.lock"))
    }

    /// Where the lock for the work called `name` can be taken.
    pub fn lock_path(&self, name: &str) -> Result<PathBuf> {
        create_private_folder(&self.folder)?;
        Ok(self.folder.join(format!("{name}.lock")))
    }

    /// When any process last saw the index match its source.
    pub fn checked_at(&self) -> Option<SystemTime> {
        self.folder.join(CHECKED_MARK).metadata().ok()?.modified().ok()
    }

    /// Records that, if it can. Otherwise other processes take the index for older than it is.
    pub fn mark_checked(&self, at: SystemTime) {
        let mut options = std::fs::File::options();
        let file = options.append(true).create(true).open(self.folder.join(CHECKED_MARK));
        drop(file.and_then(|file| file.set_modified(at)));
    }

    /// Passes an error on. If it tells of damage, a repair is asked for first.
    pub fn noting(&self, error: Error) -> Error {
        if matches!(error, Error::Corrupt { .. }) {
            // If the mark is there already or cannot be made, the error itself still tells.
            drop(self.disk.write(&self.folder.join(DAMAGE_MARK), &[]));
            self.sound_alarm();
        }
        error.in_file(&self.folder)
    }

    /// Sets what is called when the index needs a writer's attention.
    pub fn on_alarm(&self, alarm: impl Fn() + Send + Sync + 'static) {
        *self.alarm.lock().unwrap_or_else(PoisonError::into_inner) = Some(Box::new(alarm));
    }

    pub fn sound_alarm(&self) {
        self.alarm.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|alarm| alarm());
    }
}
