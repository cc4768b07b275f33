//! Prints the signals behind the ranking of each query of a labelled set, for `benches/train/`.
//!
//! Usage: `signals TREE INDEX [OPTION...] < SET.jsonl`. The index is brought up to date first. The
//! option `keyword` leaves the vectors out, `rerank` reranks questions, and `files` prints the files'
//! signals in place of the units'.

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use winze_engine::access::Grant;
use winze_engine::model::{ModelSettings, Models, default_cache};
use winze_engine::search::{Mode, Query, clue_names, diagnose, signal_names};
use winze_engine::{Budget, Repository, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [tree, index, options @ ..] = &arguments[..] else {
        return Err("usage: signals TREE INDEX [keyword] [rerank] [files] < SET.jsonl".into());
    };
    let has = |option: &str| options.iter().any(|given| given == option);
    let cache = default_cache()?;
    let models = Arc::new(Models::new(ModelSettings::new(cache.clone()), |_| {}));
    let settings = Settings {
        index: index.into(),
        vector_cache: cache.join("vectors/local"),
        ..Settings::within(Path::new(index), &Path::new(tree).canonicalize()?)
    };
    let repo = Repository::open(settings, models.clone())?;
    repo.refresh(&Budget::unlimited(), &|_| {})?;
    if !has("keyword") {
        repo.embed(&Budget::unlimited(), &|_| {})?;
    }
    let views = [repo.view(&Grant::everything())?];

    let mut out = stdout().lock();
    writeln!(out, "{}", json!({ "signals": signal_names(), "clues": clue_names() }))?;
    for line in stdin().lines() {
        let case: Value = serde_json::from_str(&line?)?;
        let query = Query {
            mode: if has("keyword") { Mode::Keyword } else { Mode::Auto },
            rerank_depth: if has("rerank") { 16 } else { 0 },
            ..Query::new(case["query"].as_str().ok_or("a line has no query")?)
        };
        let mut found = diagnose(&views, &query, &models)?;
        match has("files") {
            true => found.units.clear(),
            false => found.files.truncate(if found.units.is_empty() { 10 } else { 0 }),
        }
        writeln!(out, "[{case},{}]", serde_json::to_string(&found)?)?;
    }
    Ok(())
}
