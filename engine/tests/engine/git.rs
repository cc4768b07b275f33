//! A git repository with worktrees, whose indexes have one tenant's caches in common.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use winze_engine::access::{Grant, Policy, Principal, Rule};
use winze_engine::{Budget, Repository, Settings, Summary, View};

use crate::fixture::*;

/// What git printed.
pub fn run(folder: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.args(["-c", "user.name=Fixture", "-c", "user.email=fixture@example.invalid"]);
    let output = git.args(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub struct Project(TempDir);

impl Project {
    /// Its first worktree is `main`, on the branch of that name, where `files` are committed.
    pub fn new<P: AsRef<str>, T: AsRef<[u8]>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.git("", "init -b main main");
        files.into_iter().for_each(|(path, text)| project.write("main", path.as_ref(), text));
        project.commit("main", "start");
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Runs each of `commands`, and returns what the last one printed.
    pub fn git(&self, tree: &str, commands: &str) -> String {
        let run = |args: &str| run(&self.path(tree), &args.split(' ').collect::<Vec<_>>());
        commands.split("; ").fold(String::new(), |_, args| run(args))
    }

    pub fn write(&self, tree: &str, path: &str, text: impl AsRef<[u8]>) {
        let path = self.path(tree).join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Commits all that has changed, and returns the commit's id.
    pub fn commit(&self, tree: &str, subject: &str) -> String {
        self.git(tree, &format!("add -Af; commit --allow-empty -m {subject}; rev-parse HEAD"))
    }

    pub fn settings(&self, tree: &str) -> Settings {
        let index = self.path("store/indexes").join(tree);
        Settings {
            name: "app".into(),
            index,
            ..Settings::within(&self.path("store"), &self.path(tree))
        }
    }

    pub fn open(&self, tree: &str) -> Repository {
        Repository::open(self.settings(tree), word_models()).unwrap()
    }

    pub fn indexed(&self, tree: &str) -> Repository {
        let repo = self.open(tree);
        refresh(&repo);
        repo
    }

    /// The size of each segment or vector file in the store, however many names it has.
    pub fn stored(&self, extension: &str) -> Vec<u64> {
        let files = files_under(&self.path("store")).into_iter();
        let files = files.filter(|path| path.extension().is_some_and(|it| it == extension));
        let sizes = files.map(|path| path.metadata().unwrap()).map(|file| (file.ino(), file.len()));
        sizes.collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// Whether any file in the store has these bytes. Short, unique text survives compression.
    pub fn stores(&self, text: &str) -> bool {
        let has = |path: &PathBuf| {
            memchr::memmem::find(&fs::read(path).unwrap(), text.as_bytes()).is_some()
        };
        files_under(&self.path("store")).iter().any(has)
    }
}

pub fn index_diffs(repo: &Repository) {
    assert!(repo.index_diffs(&Budget::unlimited(), &|_| {}).unwrap());
}

pub fn refresh_at(repo: &Repository, name: &str) -> Summary {
    repo.revision(name).unwrap().refresh(&Budget::unlimited(), &|_| {}).unwrap()
}

pub fn view_at(repo: &Repository, name: &str, grant: &Grant<'_>) -> View {
    refresh_at(repo, name);
    repo.revision(name).unwrap().view(grant).unwrap()
}

/// `eng` reads all but `path`, which is for `pay`.
pub fn restricting(path: &str) -> Policy {
    let rules = [Rule { path: path.into(), readers: vec!["pay".into()], optional: false }];
    Policy::new("acme", &["eng".into()], &rules).unwrap()
}

pub fn engineer(policy: &Policy) -> Grant<'_> {
    policy.grant(&Principal { tenant: "acme".into(), groups: vec!["eng".into()] }).unwrap()
}
