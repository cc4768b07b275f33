//! What can go wrong, sorted by who can mend it.

use std::io;
use std::path::{Path, PathBuf};

/// The result of any fallible engine call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An engine error. Each message names the cause and, where there is one, the mend.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller's input is wrong or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// The path is not indexed, or the caller may not read it. The two are never told apart.
    #[error("no indexed file or folder at {0:?}; a search in mode files finds a path by its name")]
    NotFound(String),
    /// There is no such branch, tag or commit, or it is not on offer.
    #[error("{0}")]
    NoRevision(String),
    /// Stored bytes fail a checksum or break the format. `file` is empty until a caller that knows
    /// it calls [`Error::in_file`].
    #[error("index file {} is damaged: {what}", file.display())]
    Corrupt {
        /// The damaged file.
        file: PathBuf,
        /// What is wrong with it.
        what: String,
    },
    /// The index was written by a later release, and is left alone.
    #[error(
        "{} has format version {found}, and this winze reads up to {supported}; \
         upgrade winze, or choose another index folder",
        file.display()
    )]
    NewerFormat {
        /// The file that says so.
        file: PathBuf,
        /// Its version.
        found: u32,
        /// The newest version that this release reads.
        supported: u32,
    },
    /// The folder holds the index of another tree or tenant, and is left alone.
    #[error("the index in {} belongs to {owner}; choose another folder, or delete that one", folder.display())]
    ForeignIndex {
        /// The index's folder.
        folder: PathBuf,
        /// Whose it is.
        owner: String,
    },
    /// The runtime or a model cannot be had or used. Text search is unaffected.
    #[error("{0}")]
    Model(String),
    /// The work tree or its git repository cannot be listed.
    #[error("{0}")]
    Source(String),
    /// The time for waiting ran out while another process held this lock.
    #[error("another winze process holds {}, and is busy or was stopped", lock.display())]
    Busy {
        /// The file that is locked.
        lock: PathBuf,
    },
    /// A thread of winze's own panicked.
    #[error("winze met a fault in its own code: {0}")]
    Panicked(String),
    /// The caller withdrew the request.
    #[error("cancelled")]
    Cancelled,
    /// The operating system refused.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What it said.
        cause: io::Error,
    },
}

impl Error {
    /// Damage found by a reader that sees bytes and no file.
    pub fn corrupt(what: impl Into<String>) -> Self {
        Self::Corrupt { file: PathBuf::new(), what: what.into() }
    }

    /// The error for what `catch_unwind` caught.
    pub fn from_panic(panic: &(dyn std::any::Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        Self::Panicked(text.or(panic.downcast_ref().copied()).unwrap_or("a panic").to_owned())
    }

    /// Names the file that a reader found damaged. Other errors pass unchanged.
    pub fn in_file(mut self, path: &Path) -> Self {
        if let Self::Corrupt { file, .. } | Self::NewerFormat { file, .. } = &mut self
            && file.as_os_str().is_empty()
        {
            path.clone_into(file);
        }
        self
    }

    /// The file that this error finds damaged.
    pub fn damaged_file(&self) -> Option<&Path> {
        if let Self::Corrupt { file, .. } = self { Some(file) } else { None }
    }

    /// For `map_err`: an I/O error on `path`.
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}
