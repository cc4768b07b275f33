//! What a scan is asked for, and what it gives.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::text::Skip;

/// What to list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    /// What `All` would list at or under these files or folders, which need not exist.
    Paths(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Sorted by the bytes of their paths.
    pub entries: Vec<Entry>,
    /// The folders in which a listed file is or could appear, sorted. The root is `""`.
    pub folders: Vec<String>,
    pub warnings: Vec<String>,
}

/// A regular file, or something that is left out though its text might be expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// That of a folder, which stands for all below it, ends with `/`. The root is `./`.
    pub path: String,
    pub size: u64,
    /// A hash of size, mtime, ctime, inode and `generated`.
    pub stamp: u64,
    /// The ctime. A file changed in the clock tick of a scan can change again under the same stamp.
    pub changed: SystemTime,
    /// What `.gitattributes` says by `linguist-generated` or `linguist-vendored`.
    pub generated: Option<bool>,
    /// Why it is not to be read.
    pub left_out: Option<Skip>,
}

impl Entry {
    pub(super) fn left_out(path: &str, why: Skip) -> Self {
        Self {
            path: if path.is_empty() { "./" } else { path }.into(),
            size: 0,
            stamp: why as u64,
            changed: SystemTime::UNIX_EPOCH,
            generated: None,
            left_out: Some(why),
        }
    }
}

/// The part of a folder that a scope covers.
pub(super) enum Wanted<'a> {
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
