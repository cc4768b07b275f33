//! The traits through which a repository sees its files and their history.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use winze_base::{Error, Result};

use crate::{Diffs, IgnoreFiles, Listing, ScanScope};

/// Files to index. Paths are relative to its root, with `/` between names.
pub trait Source: Send + Sync {
    /// Lists the files in `scope`. If it cannot, that is an error and never an empty list.
    fn scan(&self, scope: &ScanScope) -> Result<Listing>;

    /// The bytes of a file that was listed.
    fn read(&self, path: &str) -> io::Result<Vec<u8>>;

    /// Why `path` is not listed, as a clause such as "it does not exist".
    fn explain(&self, _path: &str) -> String {
        "the source does not list it".into()
    }

    /// Why no file is listed in `folder` although it has some.
    fn why_empty(&self, _folder: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Its commits as they are now, if it has any.
    fn history(&self) -> Option<Box<dyn History>> {
        None
    }

    /// A number that changes when the whole source is swapped for another, which no event tells.
    /// Every request asks, so it must be quick.
    fn generation(&self) -> u64 {
        0
    }

    /// Starts to report changes. A source that cannot is scanned instead.
    fn watch(&self, _on_change: OnChange) -> Result<Box<dyn Watch>> {
        Err(Error::Source("the source does not report changes".into()))
    }

    /// The SHA-1 id that git gives to the bytes of a listed file, if that is known without reading it.
    fn content_id(&self, _path: &str) -> Option<[u8; 20]> {
        None
    }

    /// Lets go of what it needed to read files, since a pass is over.
    fn rest(&self) {}

    /// A number that it has in common with the sources that hold mostly the same files, as the
    /// worktrees of one repository do. Within a tenant, their indexes share segments.
    fn family(&self) -> Option<u64> {
        None
    }

    /// Its branches, tags and commits, if those can be listed and read too.
    fn revisions(&self) -> Option<Box<dyn Revisions>> {
        None
    }
}

/// The other states of a source.
pub trait Revisions: Send + Sync {
    /// The full id of the commit that `name` stands for. Any text may be given.
    fn resolve(&self, name: &str) -> Result<Option<String>>;

    /// Its branches and tags, each with the id of its commit. Of two with one name, the branch counts.
    fn named(&self) -> Result<BTreeMap<String, String>>;

    /// The files and history of the commit with this full id. Making it must be quick.
    fn at(&self, id: &str, base: Base) -> Result<Arc<dyn Source>>;
}

/// A source's default state, whose restrictions hold for its revisions too.
#[derive(Clone, Debug, Default, Hash)]
pub struct Base {
    /// Its commit.
    pub head: Option<String>,
    /// What these ignore is listed in no revision.
    pub ignore_files: IgnoreFiles,
}

/// Hears of a change, on any thread.
pub type OnChange = Box<dyn Fn(Change) + Send + Sync>;

/// A hint at where to scan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Something happened to this file or folder.
    Path(String),
    /// Events were lost, or rules or git's state changed.
    Everything,
}

/// Reports changes until it is dropped.
pub trait Watch: Send {
    /// Watches these folders of a listing. If the listing is `complete`, stops watching all others.
    /// Returns how many were not watched before, in which case they are scanned again.
    fn follow(&self, folders: &[String], complete: bool) -> Result<usize>;
}

/// The commits behind a source.
pub trait History: Send + Sync {
    /// The id of the commit that is checked out.
    fn head(&self) -> Option<String>;

    /// Bytes that change when older commits arrive, as they do when a shallow clone is deepened.
    fn extent(&self) -> Vec<u8>;

    /// The latest commits, newest first.
    fn links(&self, limit: usize) -> Result<Vec<Link>>;

    /// The commits with these ids, in the same order.
    fn commits(&self, ids: &[String]) -> Result<Vec<Commit>>;

    /// The moves since the head: those that are staged, and then those that are not.
    fn uncommitted_moves(&self) -> Result<[Vec<Move>; 2]>;

    /// The bytes that the commit `id` has for `path`, if it has such a file within the limit on size.
    fn read_at(&self, id: &str, path: &str) -> Result<Option<Vec<u8>>>;

    /// What its commits did to their files, if it can tell.
    fn diffs(&self) -> Option<Box<dyn Diffs>> {
        None
    }
}

/// One commit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Commit {
    /// In full.
    pub id: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// `Name <address>`.
    pub author: String,
    /// With its subject on the first line.
    pub message: String,
    /// What differs from the first parent, with both sides of a rename. The first commit, and the
    /// oldest of a shallow clone, touch every file that they hold.
    pub paths: Vec<String>,
    /// Its renames.
    pub moves: Vec<Move>,
    /// False if the root is a subfolder of its work tree, and the commit touches something else, or
    /// nothing. It then has no `paths`, and is not to be shown: a message can describe all of it.
    pub is_within: bool,
}

/// A commit's place in history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// The commit's.
    pub id: String,
    /// The oldest commits of a shallow clone have none until it is deepened.
    pub parents: Vec<String>,
}

/// A file's change of name; or a folder's, whose `from` and `to` end with `/` unless `to` is the root.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Move {
    /// The old path.
    pub from: String,
    /// The new path.
    pub to: String,
    /// Whether git found the same content at both ends.
    pub is_sure: bool,
}
