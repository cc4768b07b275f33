//! Models behind two traits: an [`Embedder`] turns text into vectors, and a [`Reranker`] scores a
//! passage against a query. [`Models`] holds one of each, and loads them on first use.
//!
//! The feature `onnx` adds implementations that run Hugging Face models on ONNX Runtime.
#![deny(missing_docs)]

mod models;
#[cfg(feature = "onnx")]
mod onnx;
mod slot;

pub use models::Models;
#[cfg(feature = "onnx")]
pub use onnx::{CARD_TOKENS, ModelSettings, PAIR_TOKENS, QUERY_TOKENS};
use winze_base::Result;
#[cfg(feature = "onnx")]
pub use winze_fetch::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, Download, default_cache};

/// Turns text into vectors. Many threads call it at once.
///
/// Vectors are compared by their cosine, so their length does not matter.
pub trait Embedder: Send + Sync {
    /// A name for people.
    fn name(&self) -> &str;

    /// A number that changes with anything that changes the vectors. Vectors of different identities
    /// are never compared: an index that meets a new one embeds everything again.
    fn identity(&self) -> u64;

    /// How many numbers a vector has.
    fn dimension(&self) -> usize;

    /// The vector of a card: a passage of a few dozen words, or a description of a function or a file.
    fn embed_card(&self, card: &str) -> Result<Vec<f32>>;

    /// The vector of a query, for a model that treats those otherwise.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        self.embed_card(query)
    }
}

/// Scores a passage against a query by reading both together. Many threads call it at once.
pub trait Reranker: Send + Sync {
    /// A name for people.
    fn name(&self) -> &str;

    /// The log-odds that `passage` answers `query`.
    fn score(&self, query: &str, passage: &str) -> Result<f32>;
}
