//! Storage in the local file system.

use std::fs::{self, File, Metadata, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{Blob, FileState, Lock, Storage, create_private_folder, unix};

/// The local file system. Its files and folders are open to their owner alone.
pub struct FileSystem;

/// Holds an `flock`.
struct Flock(File);

impl Drop for Flock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the file.
        drop(self.0.unlock());
    }
}

impl Storage for FileSystem {
    fn open(&self, path: &Path) -> io::Result<(Blob, FileState)> {
        let file = File::open(path)?;
        let state = state_of(&file.metadata()?)?;
        Ok((Blob::map(&file)?, state))
    }

    fn state(&self, path: &Path) -> io::Result<FileState> {
        state_of(&path.metadata()?)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        create(path, File::options().create_new(true))?.write_all(bytes)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn touch(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        create(path, File::options().create(true))?.set_modified(time)
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        let file = create(path, File::options().create(true))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(Flock(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    fn is_locked(&self, path: &Path) -> bool {
        File::open(path)
            .map(Flock)
            .is_ok_and(|file| matches!(file.0.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        // Some file systems have no hard links, and none has them to another.
        fs::hard_link(from, to).or_else(|_| self.write(to, &self.open(from)?.0))
    }

    fn is_linked(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| unix::has_other_names(&file))
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(path)
    }
}

/// The longest that the clock of a file system may stand at `time`, which it gave to a file.
pub fn clock_tick(time: SystemTime) -> Duration {
    let is_coarse = time.duration_since(UNIX_EPOCH).is_ok_and(|it| it.subsec_nanos() == 0);
    Duration::from_millis(if is_coarse { 2000 } else { 12 })
}

fn state_of(file: &Metadata) -> io::Result<FileState> {
    Ok(FileState { id: unix::inode(file), len: file.len(), modified: file.modified()? })
}

fn create(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    match (unix::private(options).write(true).open(path), path.parent()) {
        (Err(cause), Some(folder)) if cause.kind() == ErrorKind::NotFound => {
            create_private_folder(folder).and_then(|()| options.open(path))
        }
        (opened, _) => opened,
    }
}
