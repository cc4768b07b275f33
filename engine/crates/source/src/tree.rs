//! The folder that a repository's index is built from.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use winze_base::{Error, Result};

use super::git::{Git, TrackedCache};
use super::listing::{Listing, ScanScope};
use super::walk::{Findings, Walk};
use crate::unix::disk::{self, CWD};

/// The top of the git work tree around `dir`, the bare repository around it, or else `dir` itself.
/// The path is canonical.
pub fn find_root(dir: &Path) -> Result<PathBuf> {
    let dir = Tree::open(dir)?.root;
    let git = Git::around(&dir).or_else(|| dir.ancestors().find_map(Git::bare));
    Ok(git.map_or(dir, |git| git.top))
}

/// A plain folder, a git work tree, or a subfolder of one. Which of them is decided anew for each
/// call, so `git init` needs no restart. Paths are relative to the root, with `/` between names.
#[derive(Clone)]
pub struct Tree {
    root: PathBuf,
    excluded: Vec<String>,
    tracked: Arc<TrackedCache>,
}

impl Tree {
    pub fn open(root: &Path) -> Result<Self> {
        let root = root.canonicalize().map_err(Error::io(root))?;
        if !root.is_dir() {
            return Err(Error::Source(format!(
                "{root:?} is not a folder; name the one that holds it"
            )));
        }
        Ok(Self { root, excluded: Vec::new(), tracked: Arc::default() })
    }

    /// The canonical path of the root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Leaves out a folder, such as an index, if it lies inside the root. It need not exist yet.
    /// Unlike the tree's own paths, a relative `path` starts at the current folder.
    pub fn exclude(&mut self, path: &Path) {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let resolved = path.ancestors().find_map(|existing| {
            let rest = path.strip_prefix(existing).ok()?;
            Some(existing.canonicalize().ok()?.join(rest))
        });
        let inside =
            resolved.as_ref().and_then(|path| path.strip_prefix(&self.root).ok()?.to_str());
        self.excluded.extend(inside.filter(|path| !path.is_empty()).map(str::to_owned));
    }

    /// Lists the files to index.
    pub fn scan(&self, scope: &ScanScope) -> Result<Listing> {
        Ok(self.walk(scope)?.listing)
    }

    /// The bytes of a regular file that no link leads to: at most one more than
    /// [`MAX_FILE_BYTES`](winze_document::MAX_FILE_BYTES).
    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        disk::read_beneath(&self.root, path)
    }

    /// Why no file is listed in `folder`, unless one is or it has none.
    pub fn why_empty(&self, folder: &str) -> Result<Option<String>> {
        let Findings { listing, omitted, any_ignored } =
            self.walk(&ScanScope::Paths(vec![folder.into()]))?;
        let each_ignored = || any_ignored.then(|| format!("the files in {folder:?} are ignored"));
        let why = omitted.into_iter().next().or_else(each_ignored);
        Ok(why.filter(|_| listing.entries.iter().all(|entry| entry.left_out.is_some())))
    }

    /// Why `path` is not listed, as a clause such as "it does not exist".
    pub fn explain(&self, path: &str) -> String {
        if path.starts_with('/') || path.split('/').any(|name| name == "..") {
            return "it is not a path that starts at the repository's root and stays inside".into();
        }
        let Findings { listing, omitted, .. } =
            match self.walk(&ScanScope::Paths(vec![path.into()])) {
                Ok(findings) => findings,
                Err(error) => return format!("the tree cannot be listed: {error}"),
            };
        let files = listing.entries.iter().filter(|entry| entry.left_out.is_none()).count();
        let left_out = listing.entries.iter().find_map(|entry| entry.left_out);
        if !listing.folders.is_empty() {
            format!("it is a folder; files listed under it: {files}")
        } else if files > 0 {
            "it is among the files to index".into()
        } else {
            let left_out = left_out.map(|why| format!("it is {why}"));
            let reason = omitted.into_iter().chain(listing.warnings).chain(left_out).next();
            reason.unwrap_or_else(|| "it does not exist".into())
        }
    }

    /// The bare repository that it is, or the work tree that it lies in.
    pub(crate) fn git(&self) -> Option<Git> {
        Git::bare(&self.root).or_else(|| Git::around(&self.root))
    }

    pub(crate) fn excluded(&self) -> &[String] {
        &self.excluded
    }

    /// The root's path within the work tree at `top`: empty, or with a last slash.
    pub(crate) fn prefix_within(&self, top: &Path) -> Result<String> {
        match self.root.strip_prefix(top).ok().and_then(Path::to_str) {
            Some("") => Ok(String::new()),
            Some(path) => Ok(format!("{path}/")),
            None => Err(Error::Source(format!("the name {:?} is not UTF-8; rename it", self.root))),
        }
    }

    fn walk(&self, scope: &ScanScope) -> Result<Findings> {
        // A root that is gone must not pass for an empty subfolder of its work tree.
        disk::open_folder(CWD, &self.root).map_err(Error::io(&self.root))?;
        let git = Git::around(&self.root);
        let top = git.as_ref().map_or(&self.root, |git| &git.top);
        let prefix = self.prefix_within(top)?;
        Walk::new(top, &prefix, &self.excluded, &self.tracked).run(scope)
    }
}
