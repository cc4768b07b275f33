//! Prints the signals behind the ranking of each query of a labelled set, for `benches/fit.py`.
//!
//! Usage: `signals TREE INDEX RERANK_DEPTH < SET.jsonl`. The index is brought up to date first.

use std::error::Error;
use std::io::{Write, stdin, stdout};
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use winze_engine::access::Grant;
use winze_engine::model::{ModelSettings, Models, default_cache};
use winze_engine::search::{Query, Signal, diagnose};
use winze_engine::{Budget, Repository, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [tree, index, rerank_depth] = &arguments[..] else {
        return Err("usage: signals TREE INDEX RERANK_DEPTH < SET.jsonl".into());
    };
    let cache = default_cache()?;
    let models = Arc::new(Models::new(ModelSettings::new(cache.clone()), |_| {}));
    let settings = Settings {
        index: index.into(),
        vector_cache: cache.join("vectors/local"),
        ..Settings::within(Path::new(index), &Path::new(tree).canonicalize()?)
    };
    let repo = Repository::open(settings, models.clone())?;
    repo.refresh(&Budget::unlimited(), &|_| {})?;
    repo.embed(&Budget::unlimited(), &|_| {})?;
    let views = [repo.view(&Grant::everything())?];

    let mut out = stdout().lock();
    writeln!(
        out,
        "{}",
        json!(Signal::ALL.iter().map(|signal| format!("{signal:?}")).collect::<Vec<_>>())
    )?;
    for line in stdin().lines() {
        let mut case: Value = serde_json::from_str(&line?)?;
        let text = case["query"].as_str().ok_or("a line has no query")?;
        let found = diagnose(
            &views,
            &Query { rerank_depth: rerank_depth.parse()?, ..Query::new(text) },
            &models,
        )?;
        case["found"] = json!(found);
        writeln!(out, "{case}")?;
    }
    Ok(())
}
