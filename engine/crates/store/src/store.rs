//! The folder of one index, as one process knows it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use winze_base::{Error, Result, lock};

use crate::{Folder, RecentVectors, Snapshot};

/// Left by whoever finds damage, so that the next writer in any process looks for it.
pub(crate) const DAMAGE_MARK: &str = "damaged";
/// Its time of modification is when the index was last seen to match its source. That is kept out
/// of the manifest, so that checking an unchanged tree needs no commit, lock or free space.
const CHECKED_MARK: &str = "checked";

type Alarm = Box<dyn Fn() + Send + Sync>;

/// What a writer does about a damaged file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnDamage {
    /// It drops the file, since a source can give its content again.
    Drop,
    /// It fails, since the index may hold the only copy.
    Refuse,
}

/// Hands out snapshots and the writer.
pub struct Store {
    folder: Folder,
    pub(crate) on_damage: OnDamage,
    newest: Mutex<Arc<Snapshot>>,
    alarm: Mutex<Option<Alarm>>,
    pub recent_vectors: RecentVectors,
}

impl Store {
    pub fn new(folder: Folder, on_damage: OnDamage) -> Self {
        let (newest, alarm, recent_vectors) = Default::default();
        Self { folder, on_damage, newest, alarm, recent_vectors }
    }

    pub fn folder(&self) -> &Folder {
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
        let (mut newest, mut damage) = (lock(&self.newest), Vec::new());
        while !newest.is_current(&self.folder) {
            let loaded = Snapshot::load(&self.folder, &newest, &mut damage)?;
            if damage.is_empty() {
                *newest = Arc::new(loaded);
                break;
            }
            if loaded.file.as_ref().is_none_or(|file| file.is_unchanged(&*self.folder.storage)) {
                return Ok((Arc::new(loaded), damage));
            }
            // A writer committed meanwhile, and removed files that we were about to open.
            damage.clear();
        }
        Ok((newest.clone(), damage))
    }

    /// The newest commit, unless a writer has to look for damage first.
    pub fn sound_snapshot(&self) -> Result<Option<Arc<Snapshot>>> {
        let (snapshot, damage) = self.salvage()?;
        let is_suspect = !damage.is_empty()
            || self.folder.has(DAMAGE_MARK)
            || snapshot.segments.iter().any(|live| snapshot.was_touched(live));
        Ok((!is_suspect).then_some(snapshot))
    }

    /// Whether some process is writing.
    pub fn has_writer(&self) -> bool {
        self.folder.storage.is_locked(&self.lock_path("write"))
    }

    /// Where the lock for the work called `name` is taken.
    pub fn lock_path(&self, name: &str) -> PathBuf {
        self.folder.path.join(format!("{name}.lock"))
    }

    /// When any process last saw the index match its source.
    pub fn checked_at(&self) -> Option<SystemTime> {
        Some(self.folder.storage.state(&self.folder.path.join(CHECKED_MARK)).ok()?.modified)
    }

    /// Records that, if it can. Otherwise other processes take the index for older than it is.
    pub fn mark_checked(&self, at: SystemTime) {
        drop(self.folder.storage.touch(&self.folder.path.join(CHECKED_MARK), at));
    }

    /// Passes an error on. If it may tell of damage to this index, a repair is asked for first.
    /// Damage in no known file stays so, since it may be to another index of the same search.
    pub fn noting(&self, error: Error) -> Error {
        let is_here =
            |file: &Path| file.as_os_str().is_empty() || file.starts_with(&self.folder.path);
        if error.damaged_file().is_some_and(is_here) {
            // If the mark cannot be made, the error itself still tells.
            drop(self.folder.storage.touch(&self.folder.path.join(DAMAGE_MARK), SystemTime::now()));
            self.sound_alarm();
        }
        error
    }

    /// Sets what is called when the index needs a writer's attention.
    pub fn on_alarm(&self, alarm: impl Fn() + Send + Sync + 'static) {
        *lock(&self.alarm) = Some(Box::new(alarm));
    }

    pub fn sound_alarm(&self) {
        lock(&self.alarm).iter().for_each(|alarm| alarm());
    }
}
