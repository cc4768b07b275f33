//! Hugging Face models as ONNX graphs, run by winze's kernels and by ONNX Runtime.

mod bert;
mod distilled;
mod embedder;
mod environment;
mod merges;
mod network;
mod operators;
mod program;
mod proto;
mod query_layer;
mod recipe;
mod reranker;
mod session;
mod steps;
mod table;
#[cfg(test)]
mod tests;
mod tokens;
mod trained;
mod trial;
mod unix;

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use distilled::Distilled;
use embedder::{CARD_TOKENS, OnnxEmbedder};
pub use merges::Merges;
pub use program::Program;
use reranker::{ByCosine, OnnxReranker, PASSAGE_TOKENS};
pub use tokens::{Run, Tokens};
pub use trial::guard_runtime;
use winze_base::{Error, Result, lock};
use winze_fetch::cache::Cache;
use winze_fetch::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, Download, Hub, ModelFiles};

use crate::models::Fetcher;
use crate::slot::Slot;
use crate::{Embedder, Models, Reranker};

/// How long a failure to load is given as the answer, so that a machine with no network does not
/// wait for a timeout on every search.
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// Which models to use, and where to keep them.
///
/// A model is a folder if it starts with `/` or `.`, and a Hugging Face name otherwise. What the
/// current folder holds never decides that, since it may be anybody's repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelSettings {
    /// The folder for the runtime and the models.
    pub cache: PathBuf,
    /// A folder, a name, or [`DEFAULT_EMBEDDER`].
    pub embedder: String,
    /// A folder or a name.
    pub reranker: String,
}

impl ModelSettings {
    /// The default models.
    pub fn new(cache: PathBuf) -> Self {
        Self { cache, embedder: DEFAULT_EMBEDDER.into(), reranker: DEFAULT_RERANKER.into() }
    }
}

struct Downloads(Arc<Cache>);

impl Fetcher for Downloads {
    fn bytes_fetched(&self) -> u64 {
        self.0.received.load(Relaxed)
    }
}

impl Drop for Downloads {
    fn drop(&mut self) {
        self.0.downloads.cancel();
    }
}

impl Models {
    /// The models that `settings` name. Nothing is fetched or loaded until first use, and what is in
    /// the cache needs no network.
    ///
    /// ONNX Runtime sends telemetry by default. winze turns off all that its API can, but the event
    /// at start-up obeys only the environment, which a library cannot safely change. A program should
    /// therefore set `ORT_DISABLE_TELEMETRY=1` before it starts any thread, and call [`guard_runtime`].
    pub fn new(
        settings: ModelSettings,
        on_download: impl Fn(Download<'_>) + Send + Sync + 'static,
    ) -> Self {
        let ModelSettings { cache, embedder, reranker } = settings;
        let cache = Arc::new(Cache::new(cache, on_download));
        let code_model = Arc::new(CodeModel::default());
        let embedder = if embedder == DEFAULT_EMBEDDER {
            let code_model = code_model.clone();
            slot(&cache, "embedder", DEFAULT_RERANKER.into(), move |files| {
                Ok(Arc::new(Distilled::new(code_model.load(files)?)) as Arc<dyn Embedder>)
            })
        } else {
            slot(&cache, "embedder", embedder, |files| {
                Ok(Arc::new(OnnxEmbedder::load(files, CARD_TOKENS)?) as _)
            })
        };
        let reranker = slot(&cache, "reranker", reranker, move |files| {
            let config: bert::Config = ModelFiles::parse(&files.require("config.json")?)?;
            Ok(match files.name {
                DEFAULT_RERANKER => {
                    Arc::new(ByCosine(code_model.load(files)?)) as Arc<dyn Reranker>
                }
                _ if config.classifies() => Arc::new(OnnxReranker::load(files)?),
                _ => Arc::new(ByCosine(Arc::new(OnnxEmbedder::load(files, PASSAGE_TOKENS)?))),
            })
        });
        Self {
            embedder: Some(embedder),
            reranker: Some(reranker),
            fetcher: Some(Box::new(Downloads(cache))),
        }
    }
}

/// The one copy of the model that the default embedder and reranker share.
#[derive(Default)]
struct CodeModel(Mutex<Option<Arc<OnnxEmbedder>>>);

impl CodeModel {
    /// The cosine that it gives to a question and a passage that have nothing to do with each other.
    const FLOOR: f32 = 0.7;

    fn load(&self, files: &ModelFiles<'_>) -> Result<Arc<OnnxEmbedder>> {
        let mut loaded = lock(&self.0);
        if let Some(model) = &*loaded {
            return Ok(model.clone());
        }
        let mut model = OnnxEmbedder::untried(files, PASSAGE_TOKENS, table::DIMENSION)?;
        model.floor = Some(Self::FLOOR);
        Ok(loaded.insert(Arc::new(model)).clone())
    }
}

fn slot<T: ?Sized + Send + Sync + 'static>(
    cache: &Arc<Cache>,
    role: &'static str,
    name: String,
    load: impl Fn(&ModelFiles<'_>) -> Result<Arc<T>> + Send + Sync + 'static,
) -> Slot<T> {
    let cache = cache.clone();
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
