//! An index of documents, which is also the core of a repository.

mod background;
mod document;
mod embed;
mod job;
mod options;
mod progress;
mod searcher;
mod writer;

use std::path::Path;
use std::sync::Arc;

pub(crate) use background::run as in_background;
pub use document::Document;
pub(crate) use embed::{Embedding, Reach};
pub use options::IndexOptions;
pub use progress::{Progress, Stage};
pub use searcher::Searcher;
use winze_base::{Budget, Error, Result};
use winze_model::Models;
use winze_storage::MemoryStorage;
use winze_store::{Folder, Merged, Store, next_merge};
pub use writer::IndexWriter;

/// A cautious guess of the weight that a merge gets through in a second.
const MERGED_A_SECOND: f32 = 12e6;

/// The documents of one tenant, searchable by keywords, exact text, regex and vectors.
///
/// Any number of threads and processes may have the same one open. They search without a lock, and
/// one at a time writes. The threads that help with a call end by themselves once it returns.
pub struct Index {
    pub(crate) name: String,
    pub(crate) tenant: String,
    pub(crate) store: Arc<Store>,
    pub(crate) models: Arc<Models>,
    pub(crate) vector_cache: Folder,
}

impl Index {
    /// Opens the index in `folder`, or prepares for a new one there. It has the tenant `default`,
    /// and no embedder. [`Index::options`] changes those.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::options().open(folder)
    }

    /// A new index that lasts as long as this value.
    pub fn in_memory() -> Self {
        let options = Self::options().storage(Arc::new(MemoryStorage::default()));
        options.open("/memory").expect("an empty storage holds nothing to refuse")
    }

    /// The options for opening an index.
    pub fn options() -> IndexOptions {
        IndexOptions::default()
    }

    /// Merges segments for as long as any need it, unless another process is doing so. Under a
    /// deadline it takes on only the merges that can be finished in time.
    pub fn compact(&self, budget: &Budget) -> Result<()> {
        let next = || {
            let seconds = budget.remaining().map_or(f32::INFINITY, |time| time.as_secs_f32());
            next_merge(&self.store, (seconds * MERGED_A_SECOND) as u64)
        };
        let compact = || {
            if next()?.is_some()
                && let Some(_lock) =
                    self.store.folder().storage.lock_if_free(&self.store.lock_path("merge"))?
            {
                while let Some(inputs) = next()? {
                    // The lock is taken at ordinary priority, so that an edit never waits on an idle thread.
                    let merged = background::run(budget, || Merged::build(inputs, budget))?;
                    merged.commit(self.store.writer(budget)?)?;
                }
            }
            Ok(())
        };
        self.unless_out_of_time(compact(), budget).map(drop)
    }

    /// Checks every checksum and invariant, and returns the faults.
    pub fn verify(&self) -> Result<Vec<Error>> {
        let (snapshot, mut faults) = self.store.salvage()?;
        faults.extend(snapshot.check()?);
        Ok(faults.into_iter().map(|fault| self.store.noting(fault)).collect())
    }

    /// Drops the files that [`Index::verify`] finds damaged, and returns their faults. The documents
    /// in them are lost, and must be added again. Until then a damaged index takes no writes.
    pub fn repair(&self) -> Result<Vec<Error>> {
        self.check_tenant(&self.store.salvage()?.0)?;
        self.verify()?;
        self.store.drop_damaged(&Budget::unlimited())
    }

    /// The bytes of the newest commit.
    pub fn size_on_disk(&self) -> Result<u64> {
        Ok(self.store.salvage()?.0.segments.iter().map(|live| live.size()).sum())
    }

    /// For upkeep, which can as well be finished another time.
    pub(crate) fn unless_out_of_time<T>(
        &self,
        done: Result<T>,
        budget: &Budget,
    ) -> Result<Option<T>> {
        match done {
            Err(Error::Cancelled | Error::Busy { .. }) if !budget.is_cancelled() => Ok(None),
            done => done.map(Some).map_err(|error| self.store.noting(error)),
        }
    }
}
