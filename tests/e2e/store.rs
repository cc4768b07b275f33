//! Pushing, pulling and replicas. The store is a folder, unless `WINZE_TEST_STORE` names a bucket.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::support::{Ran, Server, Site, eventually, files_under, paths};

fn folder_store(site: &Site) -> String {
    format!("file://{}", site.path("store").display())
}

fn any_store(site: &Site) -> String {
    let own = |bucket| format!("{bucket}/test{}", site.root.file_name().unwrap().display());
    std::env::var("WINZE_TEST_STORE").map_or_else(|_| folder_store(site), own)
}

fn company(store: fn(&Site) -> String, settings: &str) -> Site {
    let site = Site::company("");
    let config =
        format!("{}[store]\nurl = '{}'\n{settings}", site.read("winze.toml"), store(&site));
    site.write("winze.toml", &config);
    site
}

/// Runs winze as on another machine, in its folder `tree`.
fn on(site: &Site, tree: &str, arguments: &[&str]) -> Ran {
    let (mut command, own) = (site.bare_command(), site.path(&format!("{tree}.home")));
    Ran::of(
        command
            .current_dir(site.path(tree))
            .env("WINZE_CACHE", &own)
            .env("WINZE_STATE", &own)
            .args(arguments),
    )
}

fn shows(server: &Server, user: &str, text: &str) -> Vec<String> {
    paths(&server.exact(user, text).json).into_iter().map(Into::into).collect()
}

fn stored(site: &Site, part: &str) -> Vec<PathBuf> {
    files_under(&site.path("store"))
        .into_iter()
        .filter(|path| path.to_str().unwrap().contains(part))
        .collect()
}

/// Whether any file below `folder` has `text`, which is too unlike other text to be compressed.
fn holds(site: &Site, folder: &str, text: &str) -> bool {
    let has = |path: &PathBuf| {
        fs::read(path).is_ok_and(|bytes| bytes.windows(text.len()).any(|it| it == text.as_bytes()))
    };
    files_under(&site.path(folder)).iter().any(has)
}

fn project() -> Site {
    let site = Site::new(&[("ci/private.py", "def qzxjkv(): ...\n")]);
    (0..8)
        .for_each(|it| site.write(&format!("ci/part{it}.py"), &format!("def part_{it}(): ...\n")));
    site.commit("ci", "First");
    site.git("", &["clone", "-q", "ci", "laptop"]);
    site
}

#[test]
fn a_pull_takes_the_nearest_revision_and_only_what_the_tree_has() {
    let site = project();
    let store = any_store(&site);
    on(&site, "laptop", &["pull", &store]).fails_with("nothing is published");
    on(&site, "ci", &["push", "--text-only", &store]).ok();
    assert!(on(&site, "ci", &["push", "--text-only", &store]).ok().err.contains("up to date"));
    (0..8).for_each(|it| site.write(&format!("ci/part{it}.py"), "def later(): ...\n"));
    site.commit("ci", "Second");
    assert!(on(&site, "ci", &["push", "--text-only", &store]).ok().err.contains("edition 2"));

    fs::remove_file(site.path("laptop/private.py")).unwrap();
    site.write("laptop/part0.py", "def mine(): ...\n");
    let pulled = on(&site, "laptop", &["pull", "--text-only", &store]).ok().err;
    assert!(pulled.contains("took 7 files") && pulled.contains("indexed 1 "), "{pulled}");
    let found = on(
        &site,
        "laptop",
        &["search", "--no-refresh", "-m", "regex", "def (mine|later|qzx|part_[01])"],
    );
    assert_eq!(found.ok().out, "part0.py:1:def mine(): ...\npart1.py:1:def part_1(): ...\n");
    on(&site, "laptop", &["verify"]).ok();

    (0..3).for_each(|it| site.write(&format!("stranger/other{it}.py"), "pass\n"));
    on(&site, "stranger", &["pull", "--text-only", &store]).fails_with("the index of another tree");
}

#[test]
fn vectors_come_with_a_pull() {
    let site = project();
    let store = any_store(&site);
    on(&site, "ci", &["push", &store]).ok();
    on(&site, "laptop", &["index", "--text-only"]).ok();
    on(&site, "laptop", &["pull", "--text-only", &store]).ok();
    assert_eq!(on(&site, "laptop", &["status", "--json"]).json()["repos"][0]["embedded"], 1.0);
}

#[test]
fn of_racing_writers_one_wins_each_edition() {
    let site = project();
    let store = any_store(&site);
    let trees = ["a", "b", "c", "d"];
    let mut editions = Vec::new();
    for round in 0..4 {
        let push = |tree: &str| {
            site.write(&format!("{tree}/part0.py"), &format!("def by_{tree}_{round}(): ...\n"));
            on(&site, tree, &["push", "--text-only", "--repo", "app", &store])
        };
        let runs = std::thread::scope(|scope| {
            trees.map(|tree| scope.spawn(move || push(tree))).map(|it| it.join().unwrap())
        });
        for Ran { code, err, .. } in runs {
            assert!(code == 0 || code == 2 && err.contains("another writer published"), "{err}");
            editions.extend(
                err.split("as edition ")
                    .skip(1)
                    .map(|rest| rest.split(' ').next().unwrap().parse::<usize>().unwrap()),
            );
        }
    }
    editions.sort_unstable();
    assert!(editions.len() >= 4 && editions.iter().copied().eq(1..=editions.len()), "{editions:?}");
    on(&site, "laptop", &["pull", "--text-only", &store]).ok();
}

#[test]
fn a_damaged_or_foreign_object_is_refused_by_name_and_a_cut_download_goes_on() {
    let site = project();
    let store = folder_store(&site);
    on(&site, "ci", &["push", "--text-only", &store]).ok();
    let pull = || on(&site, "laptop", &["pull", "--text-only", "--repo", "ci", &store]);
    for object in [".segment", "editions/0"].map(|part| stored(&site, part).remove(0)) {
        let good = fs::read(&object).unwrap();
        let mut bad = good.clone();
        bad[70] ^= 1;
        fs::write(&object, bad).unwrap();
        pull().fails_with(&format!("{}: it is refused", object.file_name().unwrap().display()));
        fs::write(&object, good).unwrap();
    }
    // With the first half here, only the second half of the object is read.
    let segment = stored(&site, ".segment").remove(0);
    let good = fs::read(&segment).unwrap();
    let index = on(&site, "laptop", &["status", "--json"]).json()["repos"][0]["index"]
        .as_str()
        .unwrap()
        .to_owned();
    let half = good.len() / 2;
    fs::write(
        PathBuf::from(index).join("fetched").join(segment.file_name().unwrap()),
        &good[..half],
    )
    .unwrap();
    fs::write(&segment, [&vec![0; half], &good[half..]].concat()).unwrap();
    pull().ok();

    fs::rename(site.path("store/default/ci"), site.path("store/default/moved")).unwrap();
    on(&site, "laptop", &["pull", &store]).fails_with("it is edition 1 of \"default/ci\"");
    on(&site, "ci", &["push", "https://example.invalid"]).fails_with("a store is s3://");
}

#[test]
fn a_replica_follows_the_writer_under_the_same_rules() {
    let site = company(any_store, "");
    let (_writer, replica) =
        (Server::start(&site), Server::replica(&site, "replica").ready("eng").ready("rival"));
    assert_eq!(shows(&replica, "eng", "ledger"), ["src/open.py"]);
    assert_eq!(shows(&replica, "pay", "classified"), ["payments/vault.py"]);
    assert_eq!(shows(&replica, "rival", "ledger"), ["plan.md"]);
    site.write("mono/src/new.py", "def fresh_ledger(): ...\n");
    eventually(|| shows(&replica, "eng", "fresh_ledger") == ["src/new.py"]);

    // Its cache is all that it has, and can be lost.
    for segment in files_under(&site.path("replica"))
        .iter()
        .filter(|it| it.extension().is_some_and(|it| it == "segment"))
    {
        drop(fs::remove_file(segment));
    }
    eventually(|| shows(&replica, "pay", "classified") == ["payments/vault.py"]);
}

#[test]
fn a_replica_serves_the_published_branches() {
    let site = company(any_store, "");
    site.edit("winze.toml", "path = 'mono'", "path = 'mono'\nbranches = ['main', 'release/*']");
    site.commit("mono", "First");
    site.git("mono", &["branch", "release/1"]);
    site.write("mono/src/open.py", "def reopened(): ...\n");
    site.commit("mono", "Second");
    site.run(&["index", "--text-only"]).ok();
    fs::remove_dir_all(site.path("mono")).unwrap();

    let replica = Server::replica(&site, "replica").ready("eng");
    let at_release = json!({ "query": "ledger", "mode": "exact", "revision": "release/1" });
    eventually(|| replica.tool("eng", "search_code", at_release.clone())["isError"] != true);
    assert_eq!(
        paths(&replica.tool("eng", "search_code", at_release)["structuredContent"]),
        ["src/open.py"]
    );
    assert!(shows(&replica, "eng", "ledger").is_empty());
}

#[test]
fn forgetting_reaches_the_store_its_replicas_and_other_writers() {
    let site = company(folder_store, "");
    site.write("mono/payments/vault.py", "def qzxjkv(): ...\n");
    site.run(&["index", "--text-only"]).ok();
    let replica = Server::replica(&site, "replica").ready("pay");
    assert!(holds(&site, "store", "qzxjkv") && holds(&site, "replica", "qzxjkv"));

    site.run(&["forget", "--repo", "mono", "--path", "payments/**"]).ok();
    assert!(!holds(&site, "store", "qzxjkv"));
    eventually(|| !holds(&site, "replica", "qzxjkv"));
    // The rule for the forgotten folder is not taken for a mistake.
    assert_eq!(
        (shows(&replica, "pay", "qzxjkv").len(), shows(&replica, "eng", "ledger").len()),
        (0, 1)
    );
    let elsewhere = || {
        let mut command = site.command(&["index", "--text-only"]);
        Ran::of(
            command.env("WINZE_CACHE", site.path("second")).env("WINZE_STATE", site.path("second")),
        )
        .ok()
    };
    elsewhere();
    assert!(!holds(&site, "store", "qzxjkv"));

    site.run(&["forget", "--repo", "mono", "--path", "payments/**", "--undo"]).ok();
    eventually(|| shows(&replica, "pay", "qzxjkv").len() == 1);
}

#[test]
fn only_new_files_are_sent_and_old_ones_go_after_the_grace() {
    let site = company(folder_store, "grace_seconds = 1\n");
    site.run(&["index", "--text-only"]).ok();
    let [kept, replaced] =
        ["acme/mono/files", "globex/other/files"].map(|part| stored(&site, part).remove(0));
    let written = || kept.metadata().unwrap().modified().unwrap();
    let before = written();
    site.write("other/plan.md", "# Another plan\n");
    site.run(&["index", "--text-only"]).ok();
    assert!(replaced.exists());
    eventually(|| site.run(&["index", "--text-only"]).code == 0 && !replaced.exists());
    assert_eq!(written(), before);
}

#[test]
fn without_its_store_a_replica_serves_what_it_has_and_says_so() {
    let site = company(folder_store, "");
    site.run(&["index", "--text-only"]).ok();
    drop(Server::replica(&site, "replica").ready("eng"));
    fs::rename(site.path("store"), site.path("away")).unwrap();
    let replica = Server::replica(&site, "replica");
    eventually(|| {
        let repo = replica.repos("eng").remove(0);
        repo["state"] == "failed" && repo["age_seconds"].as_u64() > Some(0)
    });
    assert_eq!(shows(&replica, "eng", "ledger"), ["src/open.py"]);
    fs::rename(site.path("away"), site.path("store")).unwrap();
    replica.ready("eng");
}

#[test]
fn a_full_cache_drops_the_repository_that_is_not_in_use() {
    let site = company(folder_store, "cache_megabytes = 1\n");
    let rng = &mut fastrand::Rng::with_seed(18);
    for tree in ["mono", "other"] {
        let words = (0..20_000)
            .map(|_| format!("{}\n", String::from_iter((0..7).map(|_| rng.lowercase()))));
        site.write(&format!("{tree}/words.txt"), &String::from_iter(words));
    }
    site.run(&["index", "--text-only"]).ok();
    let bytes = |files: Vec<PathBuf>| {
        files.iter().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum::<u64>()
    };
    assert!(
        (1_000_001..2_000_000).contains(&bytes(stored(&site, "/files/"))),
        "{}",
        bytes(stored(&site, "/files/"))
    );
    let replica = Server::replica(&site, "replica");
    for user in ["eng", "rival"] {
        eventually(|| shows(&replica, user, "ledger").len() == 1);
        let fetched = files_under(&site.path("replica"))
            .into_iter()
            .filter(|it| it.parent().unwrap().ends_with("fetched"));
        assert!(bytes(fetched.collect()) <= 1_000_000);
    }
}
