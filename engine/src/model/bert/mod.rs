//! Converts BERT-family safetensors to a quantized ONNX graph, once.
//!
//! The result is kept in the cache, with its weights in a file that the runtime maps, so that a
//! later start neither converts, optimizes nor copies anything.

mod builder;
mod config;
mod encoder;
mod weights;

use std::fs;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

pub(super) use self::config::{Architecture, Config};
use self::weights::Weights;
use super::cache::{self, Cache, Workshop};
use super::fetch;
use super::session::{self, Origin};
use crate::{Error, Result};

/// Raise this with any change to what the graph computes. It is part of an embedder's identity, so
/// every index then rebuilds its vectors.
const GRAPH_VERSION: u32 = 1;

const GRAPH: &str = "model.onnx";
const WEIGHTS: &str = "weights.bin";
/// The digests of the two others, written last.
const SEAL: &str = "sha256";

/// What a graph ends in.
#[derive(Clone, Copy)]
pub(super) enum Head {
    /// The last layer's state of each token.
    States,
    /// A classifier over the first token.
    Logits,
}

impl Head {
    /// What exporters call this output, the best first.
    pub fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::States => &["sentence_embedding", "last_hidden_state", "token_embeddings"],
            Self::Logits => &["logits"],
        }
    }
}

/// The path of the converted graph, and a fingerprint of all that went into it.
pub(super) fn convert(
    cache: &Cache,
    safetensors: &Path,
    architecture: &Architecture,
    head: Head,
) -> Result<(PathBuf, String)> {
    let (digest, shape) = (cache.digest(safetensors)?, architecture.fingerprint());
    let fingerprint = format!("{GRAPH_VERSION} {} {shape} {digest}", head as u8);
    let folder = cache.path(&format!("graphs/{:032x}", xxh3_128(fingerprint.as_bytes())));
    let seal = || Ok(cache.digest(&folder.join(GRAPH))? + &cache.digest(&folder.join(WEIGHTS))?);
    let is_whole = || {
        let sealed = fs::read_to_string(folder.join(SEAL));
        sealed.is_ok_and(|sealed| seal().is_ok_and(|found| found == sealed))
    };
    if !is_whole() {
        let workshop = Workshop::enter(&folder)?;
        if !is_whole() {
            write(cache, &Weights::open(safetensors)?, architecture, head, workshop.scratch())?;
            for file in [WEIGHTS, GRAPH] {
                workshop.publish(file, &folder.join(file))?;
            }
            let seal: Result<String> = seal();
            cache::replace(&folder.join(SEAL), seal?.as_bytes()).map_err(Error::io(&folder))?;
        }
    }
    Ok((folder.join(GRAPH), fingerprint))
}

fn write(
    cache: &Cache,
    weights: &Weights,
    architecture: &Architecture,
    head: Head,
    folder: &Path,
) -> Result<()> {
    // The runtime saves a graph only as a step of making a session.
    let options = session::options(&fetch::environment(cache)?, Origin::Converted)?
        .with_prepacking(false)?
        .with_optimized_model_path(folder.join(GRAPH))?
        .with_config_entry("session.optimized_model_external_initializers_file_name", WEIGHTS)?;
    encoder::build(weights, architecture, head)?.into_session(&options)?;
    Ok(())
}
