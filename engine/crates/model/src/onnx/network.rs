//! What the embedder and the reranker have in common: a tokenizer, and a graph that is ready to run.

use std::path::PathBuf;

use winze_base::{Error, Result};
use winze_fetch::cache::FILES;
use winze_fetch::{DEFAULT_RERANKER, ModelFiles, unusable};
use winze_kernels::Isa;

use super::bert::{self, Config};
use super::environment::environment;
use super::merges::Merges;
use super::program::Program;
use super::session::{GraphSource, Head, SharedSession};
use super::tokens::{Rows, Run, Tokenizer, Tokens};

/// Where exporters put their graphs, the fastest first.
const ONNX_FILES: [&str; 4] =
    ["onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx"];

pub(super) struct Network {
    pub tokenizer: Tokenizer,
    pub runner: Runner,
    pub config: Config,
    /// Names the bytes of the tokenizer and the weights, and the way the graph is built from them.
    pub fingerprint: String,
}

/// What runs a graph.
pub(super) enum Runner {
    Own(Program),
    Runtime(SharedSession),
}

impl Runner {
    pub fn run(&self, tokens: &Tokens, run: Run) -> Result<Rows> {
        match self {
            Self::Own(program) => program.run(tokens, run),
            Self::Runtime(session) => session.run(tokens),
        }
    }
}

pub(super) struct Graph {
    pub path: PathBuf,
    origin: GraphSource,
    fingerprint: String,
}

impl Network {
    pub fn load(files: &ModelFiles<'_>, head: Head) -> Result<Self> {
        let config: Config = ModelFiles::parse(&files.require("config.json")?)?;
        let tokenizer_path = files.require("tokenizer.json")?;
        let (cache, is_known) = (files.cache, files.name == DEFAULT_RERANKER);
        // Every one-shot search waits for this, so the two halves load side by side.
        std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| {
                let merges = is_known.then(|| Merges::open(cache, &tokenizer_path));
                Tokenizer::open(&tokenizer_path, merges.transpose()?)
            });
            let runner = open_runner(files, &config, head);
            let tokenizer = tokenizer.join().map_err(|_| unusable("its tokenizer is malformed"));
            let (runner, weights) = runner?;
            let fingerprint = format!("{weights} {}", files.cache.digest(&tokenizer_path)?);
            Ok(Self { tokenizer: tokenizer??, runner, config, fingerprint })
        })
    }
}

fn open_runner(files: &ModelFiles<'_>, config: &Config, head: Head) -> Result<(Runner, String)> {
    if Isa::detect().is_none() || matches!(head, Head::Logits) {
        // The runtime is sure to be needed. Without it, the far larger weights would be fetched for nothing.
        environment(files.cache)?;
    }
    let Graph { path, origin, fingerprint } = find_graph(files, config, head)?;
    if let GraphSource::Converted = origin {
        let weights = path.with_file_name(bert::WEIGHTS_FILE);
        let graph = FILES.read(&path).map_err(Error::io(&path))?;
        let (weights, _) = FILES.open(&weights).map_err(Error::io(&weights))?;
        weights.prefer_large_pages();
        if let Some(program) = Program::new(&graph, weights) {
            return Ok((Runner::Own(program), fingerprint));
        }
    }
    let session = SharedSession::open(&environment(files.cache)?, &path, origin, head)?;
    Ok((Runner::Runtime(session), fingerprint))
}

pub(super) fn find_graph(files: &ModelFiles<'_>, config: &Config, head: Head) -> Result<Graph> {
    let architecture = config.architecture(head);
    if let Ok(architecture) = &architecture
        && let Some(weights) = files.find("model.safetensors")?
    {
        let (path, fingerprint) =
            bert::convert(files.cache, &weights, architecture, head, Isa::detect())?;
        return Ok(Graph { path, origin: GraphSource::Converted, fingerprint });
    }
    for name in ONNX_FILES {
        if let Some(path) = files.find(name)? {
            let mut fingerprint = files.cache.digest(&path)?;
            // Exporters put the weights of a large graph beside it.
            for suffix in ["_data", ".data"] {
                if let Some(data) = files.find(&format!("{name}{suffix}"))? {
                    fingerprint += &files.cache.digest(&data)?;
                }
            }
            return Ok(Graph { path, origin: GraphSource::Exported, fingerprint });
        }
    }
    Err(unusable(match architecture {
        Ok(_) => "it has neither model.safetensors nor model.onnx".to_owned(),
        Err(why) => format!("it has no model.onnx, and {why}"),
    }))
}
