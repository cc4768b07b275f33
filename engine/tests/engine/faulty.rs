//! A storage that fails where it is told to, and knows what a power cut would leave.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use winze_engine::storage::{Blob, FileState, Lock, MemoryStorage, Storage};

/// A change of names: each path, with the number of the file that it then names.
type Renaming = Vec<(PathBuf, Option<usize>)>;

#[derive(Clone, Default)]
struct Durable {
    /// Each file's content as of its last sync.
    synced: Vec<Vec<u8>>,
    names: BTreeMap<PathBuf, usize>,
    /// The names as of each folder's last sync, and each change to them since.
    durable_names: BTreeMap<PathBuf, usize>,
    pending: Vec<Renaming>,
}

#[derive(Default)]
pub struct Faulty {
    files: MemoryStorage,
    durable: Mutex<Durable>,
    steps: Mutex<Vec<(&'static str, PathBuf)>>,
    fault: Option<Fault>,
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This step fails.
    Once(usize),
    /// This step fails, and every one after it.
    From(usize),
    /// This step panics.
    Panic(usize),
}

fn apply(names: &mut BTreeMap<PathBuf, usize>, change: &Renaming) {
    for (path, file) in change {
        names.remove(path);
        names.extend(file.map(|file| (path.clone(), file)));
    }
}

impl Faulty {
    pub fn new(fault: Fault) -> Arc<Self> {
        Arc::new(Self { fault: Some(fault), ..Self::default() })
    }

    /// A copy of all that it holds.
    pub fn copy(&self, fault: Option<Fault>) -> Arc<Self> {
        let paths: Vec<_> = self.durable.lock().unwrap().names.keys().cloned().collect();
        let files = paths.into_iter().map(|path| (self.read(&path).unwrap(), path));
        Self::holding(files, fault)
    }

    /// What a power cut may leave: none of the changes of name that are not synced, or any one.
    pub fn survivors(&self) -> Vec<Arc<Self>> {
        let Durable { synced, durable_names, pending, .. } = self.durable.lock().unwrap().clone();
        let survivor = |change| {
            let mut names = durable_names.clone();
            apply(&mut names, change);
            Self::holding(names.into_iter().map(|(path, file)| (synced[file].clone(), path)), None)
        };
        pending.iter().chain([&Vec::new()]).map(survivor).chain([self.copy(None)]).collect()
    }

    /// Each write, sync, rename and removal so far.
    pub fn steps(&self) -> Vec<(&'static str, PathBuf)> {
        self.steps.lock().unwrap().clone()
    }

    fn holding(files: impl Iterator<Item = (Vec<u8>, PathBuf)>, fault: Option<Fault>) -> Arc<Self> {
        let (storage, mut durable) = (MemoryStorage::default(), Durable::default());
        for (bytes, path) in files {
            storage.write(&path, &bytes).unwrap();
            durable.names.insert(path, durable.synced.len());
            durable.synced.push(bytes);
        }
        durable.durable_names = durable.names.clone();
        Arc::new(Self { files: storage, durable: durable.into(), fault, ..Self::default() })
    }

    fn step(&self, name: &'static str, path: &Path) -> io::Result<()> {
        let mut steps = self.steps.lock().unwrap();
        let step = steps.len();
        steps.push((name, path.into()));
        drop(steps);
        match self.fault {
            Some(Fault::Once(at)) if step == at => Err(io::ErrorKind::StorageFull.into()),
            Some(Fault::From(at)) if step >= at => Err(io::ErrorKind::StorageFull.into()),
            Some(Fault::Panic(at)) if step == at => panic!("a planned panic"),
            _ => Ok(()),
        }
    }

    fn change_names(&self, change: impl FnOnce(&mut Durable) -> Renaming) {
        let durable = &mut *self.durable.lock().unwrap();
        let change = change(durable);
        apply(&mut durable.names, &change);
        durable.pending.push(change);
    }
}

impl Storage for Faulty {
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // Even a write that fails leaves part of its bytes.
        let (written, half) = (self.step("write", path), &bytes[..bytes.len() / 2]);
        self.files.write(path, if written.is_ok() { bytes } else { half })?;
        self.change_names(|durable| {
            durable.synced.push(half.to_vec());
            vec![(path.into(), Some(durable.synced.len() - 1))]
        });
        written
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.step("sync", path)?;
        let Durable { synced, names, durable_names, pending } = &mut *self.durable.lock().unwrap();
        match names.get(path) {
            Some(&file) => synced[file] = self.files.read(path)?,
            None => pending
                .extract_if(.., |change| change[0].0.parent() == Some(path))
                .for_each(|change| apply(durable_names, &change)),
        }
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step("rename", to).and_then(|()| self.files.rename(from, to))?;
        self.change_names(|it| vec![(from.into(), None), (to.into(), it.names.get(from).copied())]);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step("remove", path).and_then(|()| self.files.remove(path))?;
        self.change_names(|_| vec![(path.into(), None)]);
        Ok(())
    }

    fn open(&self, path: &Path) -> io::Result<(Blob, FileState)> {
        self.files.open(path)
    }

    fn state(&self, path: &Path) -> io::Result<FileState> {
        self.files.state(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.files.list(folder)
    }

    fn touch(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        self.files.touch(path, time)
    }

    fn try_lock(&self, path: &Path) -> io::Result<Option<Lock>> {
        self.files.try_lock(path)
    }

    fn is_locked(&self, path: &Path) -> bool {
        self.files.is_locked(path)
    }
}
