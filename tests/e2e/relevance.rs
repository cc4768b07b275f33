//! Ranking does not regress, on model-labelled questions about a release of urllib3. No weight was
//! fitted on it.

use std::path::Path;
use std::process::Command;

use crate::support::Site;

const RELEASE: &str = "urllib3==2.2.2";

#[test]
fn questions_find_their_functions_and_near_misses_are_flagged() {
    let site = Site::new(&[]);
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", RELEASE, "--target"]);
    let installed = pip.arg(site.path("app")).output().unwrap();
    assert!(installed.status.success(), "{}", String::from_utf8_lossy(&installed.stderr));

    let set = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/relevance.jsonl");
    let figures = site.run(&["eval", "--json", set.to_str().unwrap()]).json();
    let figure = |name: &str| figures[name].as_f64().unwrap();
    println!("{figures:#}");
    assert!(figure("ndcg@10") >= 0.8 && figure("unit_mrr@10") >= 0.6, "{figures:#}");
    assert!(figure("flagged_rightly") >= 0.6 && figure("flagged_wrongly") <= 0.35, "{figures:#}");
}
