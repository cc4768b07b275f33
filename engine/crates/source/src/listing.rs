//! What a scan is asked for, and what it gives.

use std::collections::BTreeMap;
use std::time::SystemTime;

use winze_document::Skip;

use crate::{IgnoreFiles, Move};

/// What to list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScanScope {
    /// Every file.
    All,
    /// What `All` would list at or under these files or folders, which need not exist.
    Paths(Vec<String>),
}

/// What a scan found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Sorted by the bytes of their paths.
    pub entries: Vec<ListedFile>,
    /// The folders in which a listed file is or could appear, sorted. The root is `""`.
    pub folders: Vec<String>,
    /// For the owner.
    pub warnings: Vec<String>,
    /// Those that were met on the way.
    pub ignore_files: IgnoreFiles,
    /// For a revision, what its files and folders are called in its [`Base`](crate::Base).
    pub moves: Vec<Move>,
}

/// A regular file, or something that is left out though its text might be expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedFile {
    /// That of a folder, which stands for all below it, ends with `/`. The root is `./`.
    pub path: String,
    /// In bytes.
    pub size: u64,
    /// A number that changes whenever the file does, so that an unchanged file need not be read. On
    /// disk it is a hash of size, mtime, ctime, inode and `generated`.
    pub stamp: u64,
    /// The ctime. A file changed in the clock tick of a scan can change again under the same stamp.
    pub changed: SystemTime,
    /// What `.gitattributes` says by `linguist-generated` or `linguist-vendored`.
    pub generated: Option<bool>,
    /// Why it is not to be read.
    pub left_out: Option<Skip>,
}

impl ListedFile {
    /// A file of a source that has no clock and no attributes.
    pub fn new(path: String, size: u64, stamp: u64) -> Self {
        Self { path, size, stamp, changed: SystemTime::UNIX_EPOCH, generated: None, left_out: None }
    }

    pub(crate) fn left_out(path: &str, why: Skip) -> Self {
        let path = if path.is_empty() { "./" } else { path };
        Self { left_out: Some(why), ..Self::new(path.into(), 0, why as u64) }
    }
}

/// The part of a folder that a scope covers.
pub(crate) enum Wanted<'a> {
    All,
    /// For each name, the rests of the paths that lead through it.
    Only(BTreeMap<&'a str, Vec<&'a str>>),
}

impl<'a> Wanted<'a> {
    pub fn of(paths: &[&'a str]) -> Self {
        let mut names = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            if path.is_empty() {
                return Self::All;
            }
            let (name, rest) = path.split_once('/').unwrap_or((path, ""));
            names.entry(name).or_default().push(rest);
        }
        Self::Only(names)
    }

    pub fn within(&self, name: &str) -> Option<Self> {
        match self {
            Self::All => Some(Self::All),
            Self::Only(names) => names.get(name).map(|rests| Self::of(rests)),
        }
    }
}
