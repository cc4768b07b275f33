//! A folder as a source.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use winze_base::{Error, Result, lock};

use crate::events::FolderId;
use crate::watch::Watcher;
use crate::{History, Listing, OnChange, ScanScope, Source, Tree, Watch};

/// The files of a plain folder or a git work tree. It is whichever folder its path leads to at the
/// time, and need not exist yet.
pub struct WorkTree {
    root: PathBuf,
    excluded: Vec<PathBuf>,
    opened: Mutex<Option<(FolderId, Tree)>>,
}

impl WorkTree {
    /// `excluded` are left out if they lie inside `root`, as an index may.
    pub fn new(root: &Path, excluded: &[&Path]) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let excluded = excluded.iter().copied().map(absolute).collect();
        Self { root: absolute(root), excluded, opened: Mutex::default() }
    }

    fn tree(&self) -> Result<Tree> {
        let folder = FolderId::of(&self.root).map_err(Error::io(&self.root))?;
        let mut opened = lock(&self.opened);
        let is_current = |(id, tree): &&(FolderId, Tree)| {
            *id == folder && self.root.canonicalize().is_ok_and(|root| root == tree.root())
        };
        if let Some((_, tree)) = opened.as_ref().filter(is_current) {
            return Ok(tree.clone());
        }
        let mut tree = Tree::open(&self.root)?;
        self.excluded.iter().for_each(|path| tree.exclude(path));
        Ok(opened.insert((folder, tree)).1.clone())
    }
}

impl Source for WorkTree {
    fn scan(&self, scope: &ScanScope) -> Result<Listing> {
        self.tree()?.scan(scope)
    }

    /// It reads from the folder that was last listed.
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let listed = lock(&self.opened).as_ref().map(|(_, tree)| tree.clone());
        listed.map_or_else(|| self.tree(), Ok).map_err(io::Error::other)?.read(path)
    }

    fn explain(&self, path: &str) -> String {
        self.tree().map_or_else(
            |why| format!("the tree cannot be listed: {why}"),
            |tree| tree.explain(path),
        )
    }

    fn why_empty(&self, folder: &str) -> Result<Option<String>> {
        self.tree()?.why_empty(folder)
    }

    fn history(&self) -> Option<Box<dyn History>> {
        Some(Box::new(self.tree().ok()?))
    }

    fn generation(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(FolderId::of(&self.root).ok())
    }

    fn watch(&self, on_change: OnChange) -> Result<Box<dyn Watch>> {
        Ok(Box::new(Watcher::new(&self.tree()?, on_change)?))
    }
}
