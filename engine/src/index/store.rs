//! The folder of one index, as one process knows it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Snapshot, Writer};
use crate::storage::{Container, Disk, Lock, create_private_folder};
use crate::{Budget, Error, Result};

/// Left by whoever finds damage, so that the next writer in any process looks for it.
pub(super) const DAMAGE_MARK: &str = "damaged";

type Alarm = Box<dyn Fn() + Send + Sync>;

/// Hands out snapshots and the writer.
pub struct Store {
    folder: PathBuf,
    /// The tree that this index is for. Commits made for another count as none.
    pub(super) root: String,
    pub(super) disk: Arc<dyn Disk>,
    newest: Mutex<Arc<Snapshot>>,
    alarm: Mutex<Option<Alarm>>,
}

impl Store {
    pub fn new(folder: PathBuf, root: &Path, disk: Arc<dyn Disk>) -> Self {
        let root = root.to_string_lossy().into_owned();
        Self { folder, root, disk, newest: Mutex::default(), alarm: Mutex::default() }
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
            if loaded.file.is_some() && loaded.manifest.root != self.root {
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

    /// Waits for the writer's lock.
    pub fn writer(&self, budget: &Budget) -> Result<Writer<'_>> {
        let lock = self.lock("write", || budget.is_spent())?.ok_or(Error::Cancelled)?;
        Writer::new(self, lock)
    }

    /// Waits for the lock called `name`, or until `give_up`.
    pub fn lock(&self, name: &str, give_up: impl Fn() -> bool) -> Result<Option<Lock>> {
        create_private_folder(&self.folder)?;
        Lock::acquire(&self.folder.join(format!("{name}.lock")), give_up)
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
