//! Gets ONNX Runtime and the models' files into a [`Cache`](cache::Cache), once.
//!
//! [`ModelFiles`] are those of one model, from a folder or from the [`Hub`]. The program's
//! other requests start from [`http`] too, so that all obey the same proxy variables.

pub mod cache;
mod files;
pub mod http;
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

/// Looks up a variable of the environment. Tests have their own.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

fn environment(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// The first of `names` that is set and not blank, with its value.
fn first_set<'n>(variables: Variables<'_>, names: &[&'n str]) -> Option<(&'n str, String)> {
    let mut set = names.iter().filter_map(|&name| Some((name, variables(name)?.trim().to_owned())));
    set.find(|(_, value)| !value.is_empty())
}

/// The error for a model whose files are there but cannot be made to work.
pub fn unusable(cause: impl Display) -> Error {
    Error::Model(format!(
        "{cause}; replace the model's files, or name another model under [models], in ONNX or as \
         BERT-family safetensors"
    ))
}
