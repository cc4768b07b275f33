//! Gets ONNX Runtime and the models' files into a [`Cache`](cache::Cache), once.
//!
//! [`ModelFiles`] are those of one model, from a folder or from the [`Hub`].

pub mod cache;
mod files;
mod hub;
mod pins;
pub mod runtime;
#[cfg(test)]
mod tests;

use std::fmt::Display;

pub use cache::{Download, default_cache};
pub use files::ModelFiles;
pub use hub::Hub;
pub use pins::{DEFAULT_EMBEDDER, DEFAULT_RERANKER};
use winze_base::Error;

/// The error for a model whose files are there but cannot be made to work.
pub fn unusable(cause: impl Display) -> Error {
    Error::Model(format!(
        "{cause}; replace the model's files, or name another model under [models], in ONNX or as \
         BERT-family safetensors"
    ))
}
