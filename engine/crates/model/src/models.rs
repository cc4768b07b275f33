//! The models of one process.

use std::sync::Arc;

use winze_base::{Budget, Error, Result};

use crate::slot::Slot;
use crate::{Embedder, Reranker};

/// What loads models from elsewhere. Dropping it stops its downloads.
pub(crate) trait Fetcher: Send + Sync {
    fn bytes_fetched(&self) -> u64;
}

/// An embedder and a reranker, each loaded on first use and then shared. Dropping them stops any
/// download, and waits for the threads that load them.
pub struct Models {
    // It is dropped first, so that the slots have little to wait for.
    pub(crate) fetcher: Option<Box<dyn Fetcher>>,
    pub(crate) embedder: Option<Slot<dyn Embedder>>,
    pub(crate) reranker: Option<Slot<dyn Reranker>>,
}

impl Models {
    /// No models. Search is then by keywords, exact text, regex and the caller's own vectors.
    pub fn none() -> Self {
        Self { fetcher: None, embedder: None, reranker: None }
    }

    /// The same with an embedder of the caller's.
    pub fn with_embedder(self, embedder: impl Embedder + 'static) -> Self {
        Self { embedder: Some(Slot::filled(Arc::new(embedder))), ..self }
    }

    /// The same with a reranker of the caller's.
    pub fn with_reranker(self, reranker: impl Reranker + 'static) -> Self {
        Self { reranker: Some(Slot::filled(Arc::new(reranker))), ..self }
    }

    /// Whether there is an embedder to load.
    pub fn has_embedder(&self) -> bool {
        self.embedder.is_some()
    }

    /// Whether there is a reranker to load.
    pub fn has_reranker(&self) -> bool {
        self.reranker.is_some()
    }

    /// Blocks on first use, to fetch and load. Every failure is an [`Error::Model`]; it is
    /// remembered for half a minute, and a call after that tries again.
    pub fn embedder(&self) -> Result<Arc<dyn Embedder>> {
        self.embedder_within(&Budget::unlimited())
    }

    /// Like [`Models::embedder`], but it waits only as long as `budget` allows.
    pub fn embedder_within(&self, budget: &Budget) -> Result<Arc<dyn Embedder>> {
        get(&self.embedder, "embedder", budget)
    }

    /// Has the embedder fetched and loaded in the background.
    pub fn start_loading_embedder(&self) {
        self.embedder.iter().for_each(Slot::start);
    }

    /// The outcome of the last attempt to load, or `None` if none has ended. Never blocks.
    pub fn embedder_if_loaded(&self) -> Option<Result<Arc<dyn Embedder>>> {
        self.embedder.as_ref().map_or_else(|| Some(Err(absent("embedder"))), Slot::peek)
    }

    /// Like [`Models::embedder`].
    pub fn reranker(&self) -> Result<Arc<dyn Reranker>> {
        self.reranker_within(&Budget::unlimited())
    }

    /// Like [`Models::embedder_within`].
    pub fn reranker_within(&self, budget: &Budget) -> Result<Arc<dyn Reranker>> {
        get(&self.reranker, "reranker", budget)
    }

    /// How many bytes have been downloaded, which tells a slow load from one that is stuck.
    pub fn bytes_fetched(&self) -> u64 {
        self.fetcher.as_ref().map_or(0, |fetcher| fetcher.bytes_fetched())
    }
}

fn get<T>(slot: &Option<Slot<T>>, role: &str, budget: &Budget) -> Result<Arc<T>>
where
    T: ?Sized + Send + Sync + 'static,
{
    match slot.as_ref().ok_or_else(|| absent(role))?.get(budget) {
        Some(outcome) => outcome,
        None if budget.is_cancelled() => Err(Error::Cancelled),
        None => Err(Error::Model(format!("the {role} is still being fetched or loaded"))),
    }
}

fn absent(role: &str) -> Error {
    Error::Model(format!("there is no {role}"))
}
