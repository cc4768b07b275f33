//! An embedded, synchronous engine for hybrid search, with tenants and access control.
//!
//! An [`Index`] holds documents that you add by id:
//!
//! ```
//! use winze_engine::access::Grant;
//! use winze_engine::search::Query;
//! use winze_engine::{Document, Index};
//!
//! let index = Index::in_memory();
//! let mut writer = index.writer()?;
//! writer.add(Document::new("refunds", "Refunds reach the card within five days."))?;
//! writer.commit()?;
//!
//! let found = index.searcher(&Grant::everything())?.search(&Query::new("refund"))?;
//! assert_eq!(found.hits[0].path, "refunds");
//! # Ok::<(), winze_engine::Error>(())
//! ```
//!
//! A [`Repository`] is an index that follows a tree of files and its history:
//!
//! ```
//! # #[cfg(all(feature = "onnx", feature = "python"))] {
//! use std::sync::Arc;
//!
//! use winze_engine::access::Grant;
//! use winze_engine::model::{ModelSettings, Models};
//! use winze_engine::search::{Query, search};
//! use winze_engine::{Budget, Repository, Settings};
//!
//! let (tree, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! std::fs::write(tree.path().join("net.py"), "def retry_with_backoff(call):\n    return call()\n")?;
//!
//! let models = Arc::new(Models::new(ModelSettings::new(store.path().into()), |_| {}));
//! let repo = Repository::open(Settings::within(store.path(), tree.path()), models.clone())?;
//! repo.refresh(&Budget::unlimited(), &|_| {})?;
//! // Text is searchable now. `repo.embed(..)` fetches the model, and adds search by meaning.
//!
//! let views = [repo.view(&Grant::everything())?];
//! let found = search(&views, &Query::new("retry backoff"), &models, &Budget::unlimited())?;
//! assert_eq!(found.hits[0].symbol.as_deref(), Some("retry_with_backoff"));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Keeper`] does the refreshing and embedding in the background, and an [`access::Policy`] gives
//! each caller a narrower [`access::Grant`].
//!
//! Stored text is reached only through a [`View`], and nothing makes one without a grant:
//!
//! ```compile_fail,E0624
//! fn leak(view: &winze_engine::View) {
//!     view.segments();
//! }
//! ```
//!
//! ```compile_fail,E0616
//! fn leak(index: &winze_engine::Index) {
//!     index.store.snapshot();
//! }
//! ```
#![deny(missing_docs)]

// Each module imports only from those above it.
mod unix;

mod note;

mod view;

pub mod search;

mod index;

mod repository;

mod keeper;

pub use index::{Document, Index, IndexOptions, IndexWriter, Progress, Searcher, Stage};
pub use keeper::Keeper;
pub use note::Note;
pub use repository::{
    DEFAULT_HISTORY, List, Lists, Repository, Revision, Settings, Summary, indexed_root,
    prune_revisions, prune_vectors,
};
pub use view::{Definition, FileSummary, FolderSummary, Map, State, Status, View};
pub use winze_base::{Budget, Error, Result};
pub use winze_document::{Kind, Skip};

/// Who may read what.
pub mod access {
    pub use winze_store::access::{Coverage, Grant, Policy, Principal, Rule, Unmatched, Verdict};
}

/// Embedders and rerankers: the built-in ones, and the traits for your own.
///
/// ```no_run
/// # #[cfg(feature = "onnx")] {
/// use winze_engine::model::{ModelSettings, Models, default_cache};
///
/// let models = Models::new(ModelSettings::new(default_cache()?), |_| {});
/// let vector = models.embedder()?.embed_query("retry a failed upload")?;
/// assert_eq!(vector.len(), 384);
/// # }
/// # Ok::<(), winze_engine::Error>(())
/// ```
pub mod model {
    pub use winze_model::*;
}

/// Where a repository's files come from: a work tree, or a source of your own.
pub mod source {
    pub use winze_source::{
        Base, Change, Commit, Diffs, FileChange, History, Hunk, IgnoreFiles, Ignored, Link,
        ListedFile, Listing, Move, OnChange, Revisions, ScanScope, Side, Source, Watch, WorkTree,
    };
}

/// Indexes in an object store: [`Repository::publish`], [`Repository::pull`] and replicas.
pub mod remote {
    pub use crate::repository::{Bucket, Draft, Object, Published, Replica, Sealed};
}

/// Where an index is kept: on disk, in memory, or in a storage of your own.
pub mod storage {
    pub use winze_storage::{Blob, FileState, FileSystem, Lock, MemoryStorage, Storage};
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
struct Guide;
