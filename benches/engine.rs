//! Criterion benchmarks of the hot paths, on this repository's own source and its real cards.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use criterion::{Criterion, criterion_group, criterion_main};
use winze_engine::access::Grant;
use winze_engine::model::{ModelSettings, Models, default_cache};
use winze_engine::search::{Mode, Query, search};
use winze_engine::{Budget, Repository, Settings};
use winze_storage::{Mask, Region};
use winze_store::segment::Tier;
use winze_store::{Folder, Snapshot};
use winze_vector::{Probe, Quantized, Strategy, VectorIndex, VectorWriter, dot};

const QUESTION: &str = "which files may a caller read";

fn benchmarks(criterion: &mut Criterion) {
    let (folder, budget) = (tempfile::tempdir().unwrap(), Budget::unlimited());
    let models = Arc::new(Models::new(ModelSettings::new(default_cache().unwrap()), |_| {}));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("engine");
    let repo = Repository::open(Settings::within(folder.path(), &root), models.clone()).unwrap();
    repo.refresh(&budget, &|_| {}).unwrap();
    repo.embed(&budget, &|_| {}).unwrap();

    let embedder = models.embedder().unwrap();
    let question = embedder.embed_query(QUESTION).unwrap();
    let [a, b] = [&question, &embedder.embed_card("allowed set").unwrap()]
        .map(|vector| Quantized::new(vector).codes);
    criterion.bench_function("distance", |bench| bench.iter(|| dot(black_box(&a), black_box(&b))));

    let index = Folder::on_disk(&repo.settings().index);
    let snapshot = Snapshot::load(&index, &Snapshot::default(), &mut Vec::new()).unwrap();
    let visible = snapshot.segments[0].view(&Grant::everything()).unwrap();
    let stored = visible.vectors(Tier::Units).unwrap().index().unwrap();
    let build = || {
        let mut writer = VectorWriter::new(stored.dimension()).graph_from(1);
        for row in 0..stored.len() {
            let (codes, scale) = stored.row(row).unwrap();
            writer.push(row as u32, codes, scale);
        }
        writer.finish(None, &|| false).unwrap()
    };
    let (bytes, probe, all) = (build(), Probe::new(&question), Mask::full(stored.len() as u32));
    let index = VectorIndex::open(Region::plain(&bytes)).unwrap();
    let mut hnsw = criterion.benchmark_group("hnsw");
    for (name, strategy) in [
        ("graph", Strategy::graph(10, index.len())),
        ("sketch", Strategy::SKETCH),
        ("exact", Strategy::Exact),
    ] {
        hnsw.bench_function(name, |bench| {
            bench.iter(|| index.search_with(strategy, &probe, 10, &all).unwrap())
        });
    }
    hnsw.sample_size(10).bench_function("build", |bench| bench.iter(build));
    hnsw.finish();

    let views = [repo.view(&Grant::everything()).unwrap()];
    for (name, mode, text) in [
        ("bm25", Mode::Keyword, QUESTION),
        ("hybrid", Mode::Auto, QUESTION),
        ("regex", Mode::Regex, r"fn \w+_card\("),
    ] {
        let query = Query { mode, ..Query::new(text) };
        criterion.bench_function(name, |bench| {
            bench.iter(|| search(&views, &query, &models, &budget).unwrap())
        });
    }
}

criterion_group!(benches, benchmarks);
criterion_main!(benches);
