//! Ranking does not regress, on model-labelled questions about the engine's own source.

use std::fs;
use std::path::Path;

use crate::support::{Site, files_under};

#[test]
fn questions_about_the_engine_find_their_files_and_others_are_flagged() {
    let (site, project) = (Site::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")));
    let engine = project.join("engine");
    let files = ["src", "crates"].into_iter().flat_map(|folder| files_under(&engine.join(folder)));
    for file in files.filter(|file| file.extension() == Some("rs".as_ref())) {
        let path = file.strip_prefix(&engine).unwrap().to_str().unwrap();
        let path = path.replace("crates/", "").replace("src/", "");
        site.write(&format!("app/{path}"), &fs::read_to_string(&file).unwrap());
    }
    let set = project.join("tests/e2e/relevance.jsonl");
    let figures = site.run(&["eval", "--json", set.to_str().unwrap()]).json();
    let figure = |name: &str| figures[name].as_f64().unwrap();
    assert!(figure("ndcg@10") >= 0.77, "{figures:#}");
    assert!(figure("flagged_rightly") >= 0.8 && figure("flagged_wrongly") <= 0.35, "{figures:#}");
}
