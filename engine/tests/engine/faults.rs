//! Whichever step of a commit fails, and whatever unsynced data is lost with it, a whole commit is left.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use winze_engine::storage::{Disk, RealDisk};
use winze_engine::{Budget, Repository, Settings};

use crate::fixture::*;

/// What a power cut would leave of a folder, tracked beside the real one.
#[derive(Default)]
struct Model {
    /// Each file's content as of its last sync.
    synced: Vec<Vec<u8>>,
    names: BTreeMap<PathBuf, usize>,
    /// The names as of the folder's last sync, and each change to them since.
    durable_names: BTreeMap<PathBuf, usize>,
    pending: Vec<Vec<(PathBuf, Option<usize>)>>,
    steps: Vec<&'static str>,
}

/// Fails its `fail_at`th step and, if `dies`, every step after it.
struct FaultyDisk {
    model: Mutex<Model>,
    fail_at: usize,
    dies: bool,
}

impl FaultyDisk {
    fn new(folder: &Path, fail_at: usize, dies: bool) -> Self {
        let mut model = Model::default();
        for path in files_under(folder) {
            model.synced.push(fs::read(&path).unwrap());
            model.names.insert(path, model.synced.len() - 1);
        }
        model.durable_names = model.names.clone();
        Self { model: Mutex::new(model), fail_at, dies }
    }

    fn step(
        &self,
        name: &'static str,
        work: impl FnOnce(&mut Model) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut model = self.model.lock().unwrap();
        let step = model.steps.len();
        model.steps.push(name);
        if step == self.fail_at || self.dies && step > self.fail_at {
            return Err(io::ErrorKind::StorageFull.into());
        }
        work(&mut model)
    }

    /// Writes to `into` what survives if only those pending changes of name that `kept` picks do.
    fn power_cut(&self, into: &Path, kept: impl Fn(usize) -> bool) {
        let model = self.model.lock().unwrap();
        let mut names = model.durable_names.clone();
        for (_, change) in model.pending.iter().enumerate().filter(|(number, _)| kept(*number)) {
            for (path, file) in change {
                names.remove(path);
                names.extend(file.map(|file| (path.clone(), file)));
            }
        }
        for (path, file) in names {
            fs::write(into.join(path.file_name().unwrap()), &model.synced[file]).unwrap();
        }
    }
}

impl Disk for FaultyDisk {
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // Even a write that fails leaves part of its bytes.
        RealDisk.write(path, &bytes[..bytes.len() / 2])?;
        self.step("write", |model| {
            model.synced.push(bytes[..bytes.len() / 2].to_vec());
            let file = model.synced.len() - 1;
            model.names.insert(path.into(), file);
            model.pending.push(vec![(path.into(), Some(file))]);
            fs::write(path, bytes)
        })
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.step("sync", |model| {
            match model.names.get(path) {
                Some(&file) => model.synced[file] = fs::read(path)?,
                None => (model.durable_names, model.pending) = (model.names.clone(), Vec::new()),
            }
            Ok(())
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.step("rename", |model| {
            let file = model.names.remove(from);
            model.names.extend(file.map(|file| (to.into(), file)));
            model.pending.push(vec![(from.into(), None), (to.into(), file)]);
            fs::rename(from, to)
        })
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.step("remove", |model| {
            model.names.remove(path);
            model.pending.push(vec![(path.into(), None)]);
            fs::remove_file(path)
        })
    }
}

/// Whether the index shows the edit. It must show all of it or none.
fn is_updated(repo: &Repository) -> bool {
    assert!(repo.verify().unwrap().is_empty());
    match ["kept", "old", "doomed", "new"].map(|word| count(repo, word)) {
        [1, 1, 1, 0] => false,
        [1, 0, 0, 2] => true,
        torn => panic!("a torn commit: {torn:?}"),
    }
}

#[test]
fn a_failure_at_any_step_of_updating_embedding_or_merging_leaves_a_whole_commit() {
    let fixture = Fixture::indexed([("a.txt", "kept"), ("b.txt", "old"), ("c.txt", "doomed")]);
    embed(&fixture.repo);
    fixture.write("b.txt", "new");
    fixture.write("d.txt", "new");
    fs::remove_file(fixture.path("c.txt")).unwrap();
    let settings =
        |index: &Path| Settings { index: index.into(), ..fixture.repo.settings().clone() };
    let original = FaultyDisk::new(&fixture.repo.settings().index, 0, false);

    let run = |fail_at: usize, dies: bool| {
        let folder = tempfile::tempdir().unwrap();
        original.power_cut(folder.path(), |_| true);
        let disk = Arc::new(FaultyDisk::new(folder.path(), fail_at, dies));
        let repo =
            Repository::open_on(disk.clone(), settings(folder.path()), MODELS.clone()).unwrap();
        let budget = Budget::unlimited();
        let refreshed = repo.refresh(&budget, &|_| {}).is_ok();
        drop(repo.embed(&budget, &|_| {}).and_then(|_| repo.compact(&budget)));

        let pending = disk.model.lock().unwrap().pending.len();
        let survivors = (0..=pending).map(|only| {
            let folder = tempfile::tempdir().unwrap();
            disk.power_cut(folder.path(), |change| change == only);
            folder
        });
        for folder in survivors.chain([folder]) {
            let repo = open(settings(folder.path()));
            assert!(is_updated(&repo) || !refreshed, "step {fail_at}: a reported commit was lost");
            refresh(&repo);
            embed(&repo);
            assert!(is_updated(&repo) && view(&repo).status().unwrap().embedded == 1.0);
        }
        disk.model.lock().unwrap().steps.clone()
    };
    let steps = run(usize::MAX, false);
    assert!(["write", "sync", "rename", "remove"].iter().all(|step| steps.contains(step)));
    for fail_at in 0..steps.len() {
        run(fail_at, true);
        run(fail_at, false);
    }
}
