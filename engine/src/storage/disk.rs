//! The operations that a commit is made of, behind a trait so that tests can make each one fail.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use crate::{Error, Result};

/// Everything that changes stored data.
pub trait Disk: Send + Sync {
    /// Creates a file that only its owner can read. It is not durable until it is synced.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()>;
    /// Makes a file's content, or a folder's names, durable.
    fn sync(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
}

/// The file system.
pub struct RealDisk;

impl Disk for RealDisk {
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(bytes)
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
}

/// Gives `path` new content, so that a reader or a crash finds either the old or the new.
pub fn replace(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = path.with_file_name(format!("{:016x}.draft", unique_id()));
    let folder = path.parent().unwrap_or(Path::new("."));
    disk.write(&draft, bytes)
        .and_then(|()| disk.sync(&draft))
        .and_then(|()| disk.rename(&draft, path))
        .inspect_err(|_| drop(disk.remove(&draft)))
        .and_then(|()| disk.sync(folder))
        .map_err(Error::io(path))
}

/// Creates a folder and its parents, open to their owner alone.
pub fn create_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::io(path))
}

/// A number for naming a file, which no process has used before.
pub fn unique_id() -> u64 {
    RandomState::new().hash_one((SystemTime::now(), std::process::id()))
}
