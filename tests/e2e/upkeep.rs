//! The owner's commands, and where the index may lie.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{NO_MODEL, Ran, Site, files_under, paths};

#[test]
fn index_sums_up_what_it_skipped_and_status_says_why() {
    let site = Site::app();
    site.write("app/.env", "MODE=test\n");
    site.write("app/logo.bin", "\0\0\0\x01");
    let said = site.run(&["index", "--text-only"]).ok().err;
    assert!(
        said.contains("3 files")
            && said.contains("Skipped 2 files (binary: 1; an environment file"),
        "{said}"
    );
    assert!(site.run(&["status", ".env"]).ok().out.contains("secret"));

    let repo = site.run(&["status", "--json"]).json()["repos"][0].take();
    assert_eq!(
        (&repo["state"], &repo["languages"]),
        (&json!("ready"), &json!({"markdown": 1, "python": 2}))
    );
    assert!(repo["index_bytes"].as_u64().unwrap() > 0);
    let files = files_under(repo["index"].as_str().unwrap().as_ref());
    assert!(!files.is_empty());
    assert!(files.iter().all(|file| fs::metadata(file).unwrap().permissions().mode() & 0o077 == 0));
}

#[test]
fn an_empty_index_explains_itself() {
    let site = Site::new(&[("app/logo.bin", "\0\0\0\x01")]);
    let ran = site.run(&["search", "logo", "--mode", "keyword"]);
    assert!(
        ran.code == 1 && ran.err.contains("is empty") && ran.err.contains("binary: 1"),
        "{}",
        ran.err
    );
}

#[test]
fn without_a_model_text_is_committed_and_the_reason_is_given() {
    let site = Site::app();
    site.write("winze.toml", &format!("[[repo]]\nname = 'app'\npath = 'app'\n{NO_MODEL}"));
    site.run(&["index"]).fails_with("no-model");
    let reply = site.run(&["search", "backoff", "--no-refresh", "--json"]).ok().json();
    assert_eq!(reply["mode"], "keyword");
    assert!(reply["notes"].to_string().contains("no-model"), "{reply}");
}

#[test]
fn damage_is_named_and_repaired() {
    let site = Site::app();
    let run = |arguments: &[&str]| Ran::of(site.command(arguments).env("WINZE_INDEX", "index"));
    run(&["index", "--text-only"]).ok();
    run(&["verify"]).ok();
    let largest = files_under(&site.path("index"))
        .into_iter()
        .max_by_key(|file| file.metadata().unwrap().len())
        .unwrap();
    let mut bytes = fs::read(&largest).unwrap();
    bytes.iter_mut().skip(100).step_by(50).for_each(|byte| *byte ^= 0x55);
    fs::write(&largest, bytes).unwrap();

    let name = largest.file_name().unwrap().to_str().unwrap();
    run(&["verify"]).fails_with(name);
    let repaired = run(&["search", "fromhex", "--mode", "exact", "--no-refresh"]).ok();
    assert!(
        repaired.out.starts_with("src/colour.py:2:") && repaired.err.contains(name),
        "{}",
        repaired.err
    );
    run(&["verify"]).ok();
}

#[test]
fn what_is_forgotten_stays_out_of_a_rebuilt_index_until_undone() {
    let site = Site::app();
    let found = || site.run(&["search", "fromhex", "--mode", "exact"]).code == 0;
    assert!(found());
    assert!(
        site.run(&["forget", "--repo", "app", "--path", "src/col*"])
            .ok()
            .out
            .contains("removed 1 file;")
    );
    assert!(!found());
    fs::remove_dir_all(site.path("cache")).unwrap();
    assert!(!found());
    assert_eq!(site.run(&["forget", "--list"]).ok().out, "app\tsrc/col*\n");
    site.run(&["forget", "--repo", "app", "--path", "other", "--undo"]).fails_with("--list");
    site.run(&["forget", "--repo", "app", "--path", "src/col*", "--undo"]).ok();
    assert!(found());
}

#[test]
fn prune_removes_only_the_indexes_of_trees_that_are_gone() {
    let site = Site::app();
    site.write("gone/a.txt", "a");
    site.run(&["index", "--text-only"]).ok();
    Ran::of(site.bare_command().args(["-C", "gone", "index", "--text-only"])).ok();
    fs::remove_dir_all(site.path("gone")).unwrap();
    let indexes = || fs::read_dir(site.path("cache/indexes")).unwrap().count();
    assert_eq!((site.run(&["prune", "--dry-run"]).ok().out.lines().count(), indexes()), (1, 2));
    assert_eq!((site.run(&["prune"]).ok().out.lines().count(), indexes()), (1, 1));
    site.run(&["search", "fromhex", "--mode", "exact", "--no-refresh"]).ok();
}

#[test]
fn an_index_is_never_served_for_another_root_or_tenant() {
    let site = Site::app();
    site.write("second/a.txt", "a");
    site.run(&["--index", "index", "index", "--text-only"]).ok();
    let mut other = site.bare_command();
    other.args([
        "-C",
        "second",
        "--index",
        "index",
        "search",
        "fromhex",
        "--mode",
        "exact",
        "--no-refresh",
    ]);
    Ran::of(&mut other).fails_with("belongs to");

    let site = Site::company("");
    site.run(&["--index", "index", "index", "--text-only"]).ok();
    site.edit("winze.toml", "tenant = 'acme'", "tenant = 'globex'");
    let search = [
        "--index",
        "index",
        "--as",
        "rival",
        "search",
        "ledger",
        "--mode",
        "exact",
        "--no-refresh",
        "--json",
    ];
    assert_eq!(paths(&site.run(&search).json()), ["plan.md"]);
}

#[test]
fn nothing_of_its_own_may_lie_in_a_searched_tree() {
    let site = Site::app();
    std::os::unix::fs::symlink("app/src", site.path("link")).unwrap();
    let before = files_under(&site.path("app"));
    site.run(&["--index", "link/index", "index"]).fails_with("inside the searched tree");
    Ran::of(site.command(&["index"]).env("WINZE_CACHE", "app/.cache"))
        .fails_with("inside the searched tree");
    site.write(
        "winze.toml",
        "audit_log = 'app/audit.jsonl'\n[[repo]]\nname = 'app'\npath = 'app'\n",
    );
    site.run(&["status"]).fails_with("the audit log");
    assert_eq!(files_under(&site.path("app")), before);
}
