//! Where a repository and its files lie.

use std::path::{Path, PathBuf};

/// How many of the newest commits are searchable, unless the settings say otherwise.
pub const DEFAULT_HISTORY: usize = 10_000;

/// Where a repository and the things that are kept about it lie.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// What results call it.
    pub name: String,
    /// If this is a symbolic link, the tree is wherever it leads at the time.
    pub root: PathBuf,
    /// A folder for this repository alone.
    pub index: PathBuf,
    /// A folder that all the indexes of one tenant share, and no other tenant.
    pub vector_cache: PathBuf,
    /// The file that lists forgotten paths. It should outlive the index.
    pub forgotten: PathBuf,
    /// How many commits to index.
    pub history: usize,
}

impl Settings {
    /// Keeps everything about the tree at `root` under `folder`.
    pub fn within(folder: &Path, root: &Path) -> Self {
        Self {
            name: root.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            root: root.to_owned(),
            index: folder.join("index"),
            vector_cache: folder.join("vectors"),
            forgotten: folder.join("forgotten"),
            history: DEFAULT_HISTORY,
        }
    }
}
