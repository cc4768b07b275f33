//! A folder as a source.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use winze_base::{Error, Result, lock};

use crate::events::FolderId;
use crate::git::Git;
use crate::revision::Revision;
use crate::watch::Watcher;
use crate::{Base, History, Listing, OnChange, Revisions, ScanScope, Source, Tree, Watch};

/// The files of a plain folder or a git work tree. It is whichever folder its path leads to at the
/// time, and need not exist yet. Those of a bare repository are the ones at its `HEAD`.
pub struct WorkTree {
    root: PathBuf,
    excluded: Vec<PathBuf>,
    opened: Mutex<Option<(FolderId, Tree)>>,
    branch: Option<String>,
    /// The commit that was last listed, where the files are not those on disk.
    listed: Mutex<Option<Revision>>,
}

/// Nothing happens to a commit. That a branch has moved on shows in the source's generation.
struct Unchanging;

impl Watch for Unchanging {
    fn follow(&self, _: &[String], _: bool) -> Result<usize> {
        Ok(0)
    }
}

impl WorkTree {
    /// `excluded` are left out if they lie inside `root`, as an index may.
    pub fn new(root: &Path, excluded: &[&Path]) -> Self {
        let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.into());
        let excluded = excluded.iter().copied().map(absolute).collect();
        let (opened, branch, listed) = Default::default();
        Self { root: absolute(root), excluded, opened, branch, listed }
    }

    /// Has the files of this branch or tag take the place of those on disk.
    pub fn at_branch(self, name: &str) -> Self {
        Self { branch: Some(name.into()), ..self }
    }

    /// The name whose commit has its files, unless they are those on disk.
    fn followed(&self, tree: &Tree) -> Option<&str> {
        self.branch.as_deref().or_else(|| Git::bare(tree.root()).map(|_| "HEAD"))
    }

    /// `None` for a bare repository with no commit yet.
    fn tip(&self, tree: &Tree, name: &str) -> Result<Option<Revision>> {
        let known = lock(&self.listed).clone();
        match tree.tip(name)? {
            Some(id) if known.as_ref().is_some_and(|known| known.id == id) => Ok(known),
            Some(id) => tree.revision(&id, Base::default()).map(Some),
            None if self.branch.is_none() && tree.named()?.is_empty() => Ok(None),
            None => Err(Error::Source(format!("{:?} has no commit at {name:?}", tree.root()))),
        }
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
        let tree = self.tree()?;
        let Some(name) = self.followed(&tree) else {
            *lock(&self.listed) = None;
            return tree.scan(scope);
        };
        let tip = self.tip(&tree, name)?;
        lock(&self.listed).clone_from(&tip);
        tip.map_or(Ok(Listing::default()), |tip| tip.scan(scope))
    }

    /// It reads from the folder that was last listed.
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let commit = lock(&self.listed).clone();
        if let Some(commit) = commit {
            return commit.read(path);
        }
        let listed = lock(&self.opened).as_ref().map(|(_, tree)| tree.clone());
        listed.map_or_else(|| self.tree(), Ok).map_err(io::Error::other)?.read(path)
    }

    fn explain(&self, path: &str) -> String {
        if let Some(commit) = &*lock(&self.listed) {
            return commit.explain(path);
        }
        self.tree().map_or_else(
            |why| format!("the tree cannot be listed: {why}"),
            |tree| tree.explain(path),
        )
    }

    fn why_empty(&self, folder: &str) -> Result<Option<String>> {
        let tree = self.tree()?;
        self.followed(&tree).map_or_else(|| tree.why_empty(folder), |_| Ok(None))
    }

    fn history(&self) -> Option<Box<dyn History>> {
        let tree = self.tree().ok()?;
        Some(match self.followed(&tree) {
            Some(name) => Box::new(self.tip(&tree, name).ok()??),
            None => Box::new(tree),
        })
    }

    fn generation(&self) -> u64 {
        let may_follow = self.branch.is_some() || self.root.join("HEAD").is_file();
        let tree = may_follow.then(|| self.tree().ok()).flatten();
        let tip = tree.and_then(|tree| Some(tree.tip_stamp(self.followed(&tree)?)));
        BuildHasherDefault::<DefaultHasher>::new().hash_one((FolderId::of(&self.root).ok(), tip))
    }

    fn watch(&self, on_change: OnChange) -> Result<Box<dyn Watch>> {
        let tree = self.tree()?;
        Ok(match self.followed(&tree) {
            Some(_) => Box::new(Unchanging),
            None => Box::new(Watcher::new(&tree, on_change)?),
        })
    }

    fn content_id(&self, path: &str) -> Option<[u8; 20]> {
        let commit = lock(&self.listed).clone();
        commit?.content_id(path)
    }

    fn rest(&self) {
        lock(&self.listed).iter().for_each(Revision::rest);
    }

    fn family(&self) -> Option<u64> {
        self.tree().ok()?.family()
    }

    fn revisions(&self) -> Option<Box<dyn Revisions>> {
        Some(Box::new(self.tree().ok().filter(|tree| tree.git().is_some())?))
    }
}
