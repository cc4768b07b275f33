//! Storage that lasts as long as the process.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use winze_base::lock;

use crate::{Blob, FileState, Lock, Storage, unique_id};

/// Files in memory, for tests and for small indexes that need not last.
#[derive(Default)]
pub struct MemoryStorage {
    files: Mutex<BTreeMap<PathBuf, (Vec<u8>, FileState)>>,
    locks: Mutex<BTreeMap<PathBuf, Weak<()>>>,
}

fn file(bytes: &[u8], modified: SystemTime) -> (Vec<u8>, FileState) {
    (bytes.to_vec(), FileState { id: unique_id(), len: bytes.len() as u64, modified })
}

impl Storage for MemoryStorage {
    fn open(&self, path: &Path) -> io::Result<(Blob, FileState)> {
        let files = lock(&self.files);
        let (bytes, state) = files.get(path).ok_or(ErrorKind::NotFound)?;
        Ok((Blob::copy(bytes)?, *state))
    }

    fn state(&self, path: &Path) -> io::Result<FileState> {
        Ok(lock(&self.files).get(path).ok_or(ErrorKind::NotFound)?.1)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let child =
            |path: &PathBuf| Some(folder.join(path.strip_prefix(folder).ok()?.iter().next()?));
        Ok(lock(&self.files)
            .keys()
            .filter_map(child)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect())
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut files = lock(&self.files);
        if files.contains_key(path) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        files.insert(path.into(), file(bytes, SystemTime::now()));
        Ok(())
    }

    fn sync(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut files = lock(&self.files);
        let file = files.remove(from).ok_or(ErrorKind::NotFound)?;
        files.insert(to.into(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        lock(&self.files).remove(path).map(drop).ok_or(ErrorKind::NotFound.into())
    }

    fn touch(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        lock(&self.files).insert(path.into(), file(&[], time));
        Ok(())
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        let mut locks = lock(&self.locks);
        let (holder, ours) = (locks.entry(path.into()).or_default(), Arc::new(()));
        Ok((holder.strong_count() == 0).then(|| {
            *holder = Arc::downgrade(&ours);
            Box::new(ours) as Lock
        }))
    }

    fn is_locked(&self, path: &Path) -> bool {
        lock(&self.locks).get(path).is_some_and(|holder| holder.strong_count() > 0)
    }
}
