//! Ranking does not regress, on model-labelled questions about the engine's own source.

use std::fs;
use std::path::Path;

use crate::support::{Site, files_under};

#[test]
fn questions_about_the_engine_find_their_files_and_others_are_flagged() {
    let (site, project) = (Site::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")));
    let source = project.join("engine/src");
    for file in files_under(&source) {
        let path = Path::new("app").join(file.strip_prefix(&source).unwrap());
        site.write(path.to_str().unwrap(), &fs::read_to_string(&file).unwrap());
    }
    let set = project.join("tests/e2e/relevance.jsonl");
    let figures = site.run(&["eval", "--json", set.to_str().unwrap()]).json();
    let figure = |name: &str| figures[name].as_f64().unwrap();
    assert!(figure("ndcg@10") >= 0.86, "{figures:#}");
    assert!(figure("flagged_rightly") >= 0.8 && figure("flagged_wrongly") <= 0.25, "{figures:#}");
}
