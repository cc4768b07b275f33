//! The embedder and the reranker, and the runtime that they run on.
//!
//! Nothing is fetched or loaded until first use, and what is in the cache needs no network.
//!
//! ONNX Runtime sends telemetry by default. This module turns off all that its API can, but the
//! event at start-up obeys only the environment, which a library cannot safely change. A program
//! should therefore set `ORT_DISABLE_TELEMETRY=1` before it starts any thread.
//!
//! ```no_run
//! use winze_engine::model::{ModelSettings, Models, default_cache};
//!
//! let models = Models::new(ModelSettings::new(default_cache()?), |_| {});
//! let vector = models.embedder()?.embed_query("retry a failed upload")?;
//! assert_eq!(vector.len(), 384);
//! # Ok::<(), winze_engine::Error>(())
//! ```

#[cfg(target_arch = "x86_64")]
mod avx512;
mod bert;
mod cache;
mod embedder;
mod fetch;
mod network;
mod recipe;
mod reranker;
mod session;
mod slot;
#[cfg(test)]
mod tests;
mod tokens;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use cache::default_cache;
pub use embedder::{CARD_TOKENS, Embedder, QUERY_TOKENS};
pub use reranker::{PAIR_TOKENS, Reranker};

use self::cache::Cache;
use self::fetch::{Hub, ModelFiles};
use self::slot::Slot;
use crate::{Budget, Error, Result};

pub const DEFAULT_EMBEDDER: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const DEFAULT_RERANKER: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

/// How long a failure to load is given as the answer, so that a machine with no network does not
/// wait for a timeout on every search.
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// Which models to use, and where to keep them.
///
/// A model is a folder if it starts with `/` or `.`, and a Hugging Face name otherwise. What the
/// current folder holds never decides that, since it may be anybody's repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelSettings {
    pub cache: PathBuf,
    pub embedder: String,
    pub reranker: String,
}

impl ModelSettings {
    /// The default models.
    pub fn new(cache: PathBuf) -> Self {
        Self { cache, embedder: DEFAULT_EMBEDDER.into(), reranker: DEFAULT_RERANKER.into() }
    }
}

/// The progress of one download, in bytes. The last report has `finished` set, even on failure.
#[derive(Clone, Copy, Debug)]
pub struct Download<'a> {
    pub name: &'a str,
    pub done: u64,
    pub total: Option<u64>,
    pub finished: bool,
}

/// The models of one process, each loaded on first use and then shared. Dropping them stops any
/// download, and waits for the threads that load them.
pub struct Models {
    settings: ModelSettings,
    cache: Arc<Cache>,
    embedder: Slot<Embedder>,
    reranker: Slot<Reranker>,
}

impl Models {
    pub fn new(
        settings: ModelSettings,
        on_download: impl Fn(Download<'_>) + Send + Sync + 'static,
    ) -> Self {
        let cache = Arc::new(Cache::new(settings.cache.clone(), on_download));
        Self {
            embedder: slot(&cache, "embedder", &settings.embedder, Embedder::load),
            reranker: slot(&cache, "reranker", &settings.reranker, Reranker::load),
            cache,
            settings,
        }
    }

    pub fn settings(&self) -> &ModelSettings {
        &self.settings
    }

    /// Blocks on first use, to fetch and load. Every failure is an [`Error::Model`]; it is
    /// remembered for half a minute, and a call after that tries again.
    pub fn embedder(&self) -> Result<Arc<Embedder>> {
        self.embedder_within(&Budget::unlimited())
    }

    /// Like [`Models::embedder`], but it waits only as long as `budget` allows.
    pub fn embedder_within(&self, budget: &Budget) -> Result<Arc<Embedder>> {
        self.embedder.get(budget).unwrap_or_else(|| Err(not_yet("embedder", budget)))
    }

    /// How many bytes have been downloaded, which tells a slow load from one that is stuck.
    pub fn bytes_fetched(&self) -> u64 {
        self.cache.received.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Has the embedder fetched and loaded in the background.
    pub fn start_loading_embedder(&self) {
        self.embedder.start();
    }

    /// The outcome of the last attempt to load, or `None` if none has ended. Never blocks.
    pub fn embedder_if_loaded(&self) -> Option<Result<Arc<Embedder>>> {
        self.embedder.peek()
    }

    /// Like [`Models::embedder`].
    pub fn reranker(&self) -> Result<Arc<Reranker>> {
        self.reranker_within(&Budget::unlimited())
    }

    /// Like [`Models::embedder_within`].
    pub fn reranker_within(&self, budget: &Budget) -> Result<Arc<Reranker>> {
        self.reranker.get(budget).unwrap_or_else(|| Err(not_yet("reranker", budget)))
    }
}

impl Drop for Models {
    fn drop(&mut self) {
        self.cache.downloads.cancel();
    }
}

fn slot<T: Send + Sync + 'static>(
    cache: &Arc<Cache>,
    role: &'static str,
    name: &str,
    load: fn(&ModelFiles<'_>) -> Result<T>,
) -> Slot<T> {
    let (cache, name) = (cache.clone(), name.to_owned());
    Slot::new(RETRY_AFTER, move || {
        let model = ModelFiles::open(&name, &cache, Hub::from_env()).and_then(|files| {
            let model = load(&files)?;
            files.remember_absent()?;
            Ok(model)
        });
        model.map_err(|error| {
            let mend = match error {
                Error::Io { .. } => "; check access and free space there, or set WINZE_CACHE",
                _ => "",
            };
            format!("cannot load the {role} {name:?}: {error}{mend}")
        })
    })
}

fn not_yet(role: &str, budget: &Budget) -> Error {
    match budget.is_cancelled() {
        true => Error::Cancelled,
        false => Error::Model(format!("the {role} is still being fetched or loaded")),
    }
}

/// The error for a model whose files are there but cannot be made to work.
fn unusable(cause: impl Display) -> Error {
    Error::Model(format!(
        "{cause}; replace the model's files, or name another model under [models], in ONNX or as \
         BERT-family safetensors"
    ))
}

impl<R> From<ort::Error<R>> for Error {
    fn from(error: ort::Error<R>) -> Self {
        unusable(format_args!("ONNX Runtime refuses it: {}", error.to_string().trim_end()))
    }
}
