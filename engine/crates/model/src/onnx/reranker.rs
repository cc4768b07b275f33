//! Scores a passage against a query: by reading both together, or by the cosine of their vectors.

use std::sync::Arc;

use crossbeam::channel::{Receiver, Sender, bounded};
use winze_base::Result;
use winze_fetch::{ModelFiles, unusable};

use super::embedder::OnnxEmbedder;
use super::network::Network;
use super::session::Head;
use super::tokens::Run;
use crate::{Embedder, Reranker};

/// A query and a passage are cut to this many tokens together, the longer of the two first.
pub(super) const PAIR_TOKENS: usize = 256;
/// A passage that is embedded by itself is cut at this many.
pub(super) const PASSAGE_TOKENS: usize = 64;

/// A run needs several megabytes, and the runtime keeps the most that it ever needed at once.
const RUNS_AT_ONCE: usize = 8;

/// A loaded cross-encoder. Each call runs on the calling thread alone, up to eight at once.
pub(super) struct OnnxReranker {
    name: String,
    network: Network,
    /// Holds an item for each run in progress.
    running: (Sender<()>, Receiver<()>),
}

impl OnnxReranker {
    pub(super) fn load(files: &ModelFiles<'_>) -> Result<Self> {
        let reranker = Self {
            name: files.name.into(),
            network: Network::load(files, Head::Logits)?,
            running: bounded(RUNS_AT_ONCE),
        };
        // A model that cannot score should fail here, not in the middle of a search.
        reranker.score("a", "a")?;
        Ok(reranker)
    }
}

impl Reranker for OnnxReranker {
    fn name(&self) -> &str {
        &self.name
    }

    fn score(&self, query: &str, passage: &str) -> Result<f32> {
        let Network { tokenizer, runner, config, .. } = &self.network;
        let tokens = tokenizer.pair(query, passage, PAIR_TOKENS.min(config.max_tokens()))?;
        // Neither call can fail, since `self` holds both ends.
        let _ = self.running.0.send(());
        let logits = runner.run(&tokens, Run { first_only: false, threads: 1 });
        let _ = self.running.1.recv();
        let logit = match logits?.values[..] {
            [logit] => logit,
            [no, yes] => yes - no,
            _ => return Err(unusable("it gives many numbers where a reranker gives a score")),
        };
        if logit.is_finite() { Ok(logit) } else { Err(unusable("it gives no finite score")) }
    }
}

/// An embedding model as a reranker.
pub(super) struct ByCosine(pub Arc<OnnxEmbedder>);

impl Reranker for ByCosine {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn score(&self, query: &str, passage: &str) -> Result<f32> {
        let (query, passage) = (self.0.embed_query(query)?, self.0.embed_card(passage)?);
        Ok(query.iter().zip(passage).map(|(a, b)| a * b).sum())
    }

    fn embedder(&self) -> Option<&dyn Embedder> {
        Some(&*self.0)
    }
}
