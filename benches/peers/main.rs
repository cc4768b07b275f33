//! `cargo bench --bench peers`: winze beside the best peers, on Linux's source.
//!
//! This starts `run`, which gets the corpus and the peers, and starts this program again as winze's
//! worker: a JSON request on each line of stdin, and a JSON reply to each on stdout.

mod keywords;
mod library;
mod limits;
mod vectors;

use std::io::stdin;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde_json::{Value, from_value, json};
use winze_engine::model::{ModelSettings, Models, default_cache};
use winze_store::access::Grant;
use winze_store::segment::FileId;
use winze_store::{Folder, Snapshot};
use winze_tokens::terms_of;

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [verb, index, scratch] = &arguments[..]
        && verb == "worker"
    {
        return work(Path::new(index), Path::new(scratch)).map(|()| ExitCode::SUCCESS);
    }
    let mut run = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/run"));
    let status = run
        .arg(env!("CARGO_BIN_EXE_winze"))
        .arg(std::env::current_exe()?)
        .args(arguments)
        .status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn timed(work: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let started = Instant::now();
    let found = work()?;
    Ok(json!({"seconds": started.elapsed().as_secs_f64(), "found": found}))
}

fn work(index: &Path, scratch: &Path) -> Result<()> {
    let index = Folder::on_disk(index);
    let snapshot = Snapshot::load(&index, &Snapshot::default(), &mut Vec::new())?;
    let mut live = snapshot.segments.clone();
    // In this order, the code of a top folder is one range of units.
    live.sort_by_cached_key(|it| {
        (
            it.entry.is_bulk,
            it.record(FileId(0)).and_then(|file| it.path(file)).map(str::to_owned).ok(),
        )
    });
    let segments = live
        .iter()
        .map(|segment| segment.view(&Grant::everything()))
        .collect::<Result<Vec<_>, _>>()?;
    let models = Arc::new(Models::new(ModelSettings::new(default_cache()?), |_| {}));
    let embedder = models.embedder()?;
    let mut library = library::Library { index: &index.path, models, repository: None };
    let mut bench = vectors::Bench::default();
    for line in stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let texts = || from_value::<Vec<String>>(request["texts"].clone());
        let reply = match request["do"].as_str().context("a request needs a verb")? {
            "export_vectors" => bench.export(
                &segments,
                &*embedder,
                &texts()?,
                from_value(request["count"].clone())?,
                scratch,
            )?,
            "build" => timed(|| bench.build(scratch))?,
            "nearest" => bench.nearest(&request)?,
            "recall" => bench.recall_in_index(&segments, from_value(request["share"].clone())?)?,
            "export_units" => keywords::export(&segments, scratch)?,
            "terms" => texts()?.iter().map(|text| Value::from(terms_of(text))).collect(),
            "postings" => keywords::postings(&segments, &request)?,
            "limits" => {
                let query =
                    embedder.embed_query(&from_value::<String>(request["query"].clone())?)?;
                limits::measure(&segments, &query, &texts()?)?
            }
            "bm25" => keywords::search(&segments, &request)?,
            "search_code" | "read_code" => library.call(&request)?,
            "cards" => vectors::cards(&segments)?,
            "embed" => {
                // The peer runs this model too.
                let embedder = from_value(request["model"].clone())?;
                let settings = ModelSettings { embedder, ..ModelSettings::new(default_cache()?) };
                let (embedder, cards) = (Models::new(settings, |_| {}).embedder()?, texts()?);
                timed(|| {
                    let vectors = cards.iter().map(|card| embedder.embed_card(card));
                    Ok(vectors.collect::<Result<Vec<_>, _>>()?.swap_remove(0).into())
                })?
            }
            other => bail!("unknown verb {other}"),
        };
        println!("{reply}");
    }
    Ok(())
}
