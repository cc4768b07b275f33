//! Models behind two traits: an [`Embedder`] turns text into vectors, and a [`Reranker`] scores a
//! passage against a query. [`Models`] holds one of each, and loads them on first use.
//!
//! The feature `onnx` adds implementations that run Hugging Face models as ONNX graphs.
#![deny(missing_docs)]

mod models;
#[cfg(feature = "onnx")]
mod onnx;
mod slot;

pub use models::Models;
#[cfg(feature = "onnx")]
#[doc(hidden)]
pub use onnx::{Merges, Program, Run, Tokens};
#[cfg(feature = "onnx")]
pub use onnx::{ModelSettings, guard_runtime};
use winze_base::Result;
#[cfg(feature = "onnx")]
pub use winze_fetch::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, Download, default_cache};

/// How an embedder wants the cards of files and units written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardForm {
    /// A few dozen plain words, in short sentences.
    Brief,
    /// Four lines of lower-case words: those of the scope, the name, the comments and the code.
    Lists,
    /// Three lines: the qualified name, the comments, and the start of the source.
    Source,
}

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

    /// The form of its cards. Its identity must change with this.
    fn form(&self) -> CardForm {
        CardForm::Brief
    }

    /// A cautious guess of one thread's pace, by which work is fitted to a deadline.
    fn cards_a_second(&self) -> f32 {
        200.0
    }

    /// The cosine that it gives to unrelated texts. If that is not known, it is measured.
    fn floor(&self) -> Option<f32> {
        None
    }

    /// A slower and better one with the same identity, whose vectors can stand beside this one's.
    fn deeper(&self) -> Option<&dyn Embedder> {
        None
    }

    /// How much of the meaning of `query`, one of its vectors, each of the query's lower-case `words`
    /// carries: 0 for none, and 1 for as much as a word that matters usually does.
    fn stresses(&self, _query: &[f32], _words: &[&str]) -> Option<Vec<f32>> {
        None
    }
}

/// Scores a passage against a query. Many threads call it at once.
pub trait Reranker: Send + Sync {
    /// A name for people.
    fn name(&self) -> &str;

    /// How well `passage` answers `query`: log-odds, or any other figure that grows with that.
    fn score(&self, query: &str, passage: &str) -> Result<f32>;

    /// If the score is the cosine of two vectors, what makes them. Those of passages are then cached.
    fn embedder(&self) -> Option<&dyn Embedder> {
        None
    }
}
