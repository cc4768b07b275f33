//! The one trait through which an index reads, writes and locks, and what is built on it.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use winze_base::{Budget, Error, Result};

use crate::Blob;

/// A wait for a lock that lasts longer than this is logged.
const LONG_WAIT: Duration = Duration::from_secs(1);

/// Enough of a file's metadata to notice that it was replaced or written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileState {
    /// Differs between two files that exist at the same time, as an inode does.
    pub id: u64,
    /// In bytes.
    pub len: u64,
    /// When it was last written to.
    pub modified: SystemTime,
}

/// A lock that is held until this is dropped.
pub type Lock = Box<dyn Send + Sync>;

/// A place for files. A file is written once, whole, and afterwards only renamed or removed.
///
/// Folders need no making: they come with their first file. A missing file is
/// [`ErrorKind::NotFound`].
pub trait Storage: Send + Sync {
    /// A file's bytes, which must stay as they are even if the file is removed.
    fn open(&self, path: &Path) -> io::Result<(Blob, FileState)>;
    /// The state that [`Storage::open`] would give. Every request asks, so it must be quick.
    fn state(&self, path: &Path) -> io::Result<FileState>;
    /// The files and folders in `folder`.
    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;

    /// Creates a file that does not exist yet. It need not be durable until it is synced.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Makes a file's content, or a folder's names, durable.
    fn sync(&self, path: &Path) -> io::Result<()>;
    /// Replaces `to` in one step.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Removes a file.
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Sets the time of an empty file, which it creates if need be.
    fn touch(&self, path: &Path, time: SystemTime) -> io::Result<()>;

    /// Takes the lock at `path` if it is free. It excludes other threads as well as other
    /// processes, and must be released if its holder dies.
    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>>;
    /// Whether anyone holds the lock at `path`. It needs no right to write.
    fn is_locked(&self, path: &Path) -> bool;

    /// A copy of a small file, which its user may edit in place at any time.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(self.open(path)?.0.to_vec())
    }

    /// Like `write`, with the content of `from`. Where it can, it stores that only once, for as long
    /// as either name is left.
    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.write(to, &self.open(from)?.0)
    }

    /// Whether a file's content has another name too, so that removing this one frees nothing.
    fn is_linked(&self, _path: &Path) -> bool {
        false
    }

    /// Removes a folder that is empty, if such a thing lasts here.
    fn remove_folder(&self, _path: &Path) -> io::Result<()> {
        Ok(())
    }
}

impl dyn Storage + '_ {
    /// A small file's bytes, or `None` if there is no such file.
    pub fn read_if_there(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.read(path) {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            bytes => bytes.map(Some).map_err(Error::io(path)),
        }
    }

    /// Removes a file that another process may have removed first.
    pub fn remove_if_there(&self, path: &Path) -> Result<()> {
        match self.remove(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::io(path)),
        }
    }

    /// Gives `path` new content, so that a reader or a crash finds either the old or the new.
    pub fn replace(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.swap_in(path, bytes, |path| self.sync(path))
    }

    /// Like `replace`, for a file that can be made again: after a crash it may be anything.
    pub fn replace_without_sync(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.swap_in(path, bytes, |_| Ok(()))
    }

    fn swap_in(
        &self,
        path: &Path,
        bytes: &[u8],
        sync: impl Fn(&Path) -> io::Result<()>,
    ) -> Result<()> {
        let draft = path.with_file_name(format!("{:016x}.draft", unique_id()));
        self.write(&draft, bytes)
            .and_then(|()| sync(&draft))
            .and_then(|()| self.rename(&draft, path))
            .inspect_err(|_| drop(self.remove(&draft)))
            .and_then(|()| sync(path.parent().unwrap_or(Path::new("."))))
            .map_err(Error::io(path))
    }

    /// Takes the lock at `path` if it is free.
    pub fn lock_if_free(&self, path: &Path) -> Result<Option<Lock>> {
        self.try_lock(path).map_err(Error::io(path))
    }

    /// Waits for the lock at `path`, for as long as `budget` allows.
    pub fn lock(&self, path: &Path, budget: &Budget) -> Result<Lock> {
        let (mut since, mut pause) = (Some(Instant::now()), Duration::from_millis(1));
        loop {
            match self.lock_if_free(path)? {
                Some(lock) => return Ok(lock),
                None if budget.is_cancelled() => return Err(Error::Cancelled),
                None if !budget.may_wait() => return Err(Error::Busy { lock: path.to_owned() }),
                None => std::thread::sleep(pause),
            }
            if since.take_if(|at| at.elapsed() > LONG_WAIT && !budget.is_background()).is_some() {
                tracing::info!("waiting for another winze process, which holds {}", path.display());
            }
            pause = pause.mul_f32(1.2).min(Duration::from_millis(250));
        }
    }
}

/// A number for naming a file, which no process has used before.
pub fn unique_id() -> u64 {
    RandomState::new().hash_one((SystemTime::now(), std::process::id()))
}
