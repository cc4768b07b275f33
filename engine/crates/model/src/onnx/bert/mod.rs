//! Converts BERT-family safetensors to a quantized ONNX graph, once.
//!
//! The result is kept in the cache, with its weights in a file that is mapped, so that a
//! later start neither converts, optimizes nor copies anything.

mod builder;
mod config;
mod encoder;
mod modern;
mod products;
mod weights;

use std::fs;
use std::path::{Path, PathBuf};

use winze_kernels::Isa;
use xxhash_rust::xxh3::xxh3_128;

pub(super) use self::builder::WEIGHTS_FILE;
use self::builder::{Builder, GRAPH_FILE};
pub(super) use self::config::{Architecture, Config};
use self::weights::Weights;
use super::proto::Attribute;
use super::session::Head;
use winze_base::Result;
use winze_fetch::cache::{self, Cache, Staging};

/// Raise this with any change to what the graph computes, other than in rounding, which differs
/// between CPUs anyway. It is part of an embedder's identity, so every index then rebuilds its vectors.
const GRAPH_VERSION: u32 = 1;

/// The digests of the graph's two files, written last.
const SEAL: &str = "sha256";

/// The path of the converted graph, and a fingerprint of all that went into it.
pub(super) fn convert(
    cache: &Cache,
    safetensors: &Path,
    architecture: &Architecture,
    head: Head,
    isa: Option<Isa>,
) -> Result<(PathBuf, String)> {
    let (digest, shape) = (cache.digest(safetensors)?, architecture.fingerprint());
    let fingerprint = format!("{GRAPH_VERSION} {} {shape} {digest}", head as u8);
    // Our operators and the runtime's differ only in rounding, so they share an identity but no graph.
    let key = xxh3_128(format!("{fingerprint} panels of {}", isa.map_or(0, Isa::panel)).as_bytes());
    let folder = cache.path(&format!("graphs/{key:032x}"));
    let seal =
        || Ok(cache.digest(&folder.join(GRAPH_FILE))? + &cache.digest(&folder.join(WEIGHTS_FILE))?);
    let is_whole = || {
        let sealed = fs::read_to_string(folder.join(SEAL));
        sealed.is_ok_and(|sealed| seal().is_ok_and(|found| found == sealed))
    };
    if !is_whole() {
        let staging = Staging::enter(cache, &folder)?;
        if !is_whole() {
            encoder::write(
                &Weights::open(safetensors)?,
                architecture,
                head,
                isa,
                staging.scratch(),
            )?;
            for file in [WEIGHTS_FILE, GRAPH_FILE] {
                staging.publish(file, &folder.join(file))?;
            }
            let seal: Result<String> = seal();
            cache::FILES.replace_without_sync(&folder.join(SEAL), seal?.as_bytes())?;
        }
    }
    Ok((folder.join(GRAPH_FILE), fingerprint))
}

/// Writes a graph that only turns its tokens into floats, and returns its path.
pub(super) fn write_trivial_graph(folder: &Path) -> Result<PathBuf> {
    let mut graph = Builder::new(folder, &["input_ids"])?;
    let output = graph.op("Cast", &["input_ids"], &[Attribute::to_floats()]);
    graph.finish(&output, &[Some(1), None])?;
    Ok(folder.join(GRAPH_FILE))
}
