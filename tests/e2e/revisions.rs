//! Worktrees, branches and commits, from the shell and through a server.

use serde_json::json;

use crate::support::{Mcp, Ran, Server, Site, eventually, files_under, paths, token};

#[test]
fn any_revision_is_searched_read_and_mapped_locally() {
    let site = Site::app();
    site.commit("app", "first");
    site.git("app", &["tag", "1.0"]);
    site.git("app", &["mv", "src/colour.py", "src/paint.py"]);
    site.edit("app/src/paint.py", "hex_to_rgb", "parse_colour");
    site.commit("app", "second");

    let found = site.run(&["search", "-m", "exact", "hex_to_rgb", "--revision", "1.0"]).ok();
    assert_eq!(found.out, "src/colour.py:1:def hex_to_rgb(code):\n");
    assert!(site.run(&["read", "src", "--revision", "HEAD~"]).ok().out.contains("colour.py"));
    site.run(&["read", "README.md", "--revision=--all"]).fails_with("no branch, tag or commit");
    site.run(&["prune"]).ok();
    assert!(
        files_under(&site.path("cache"))
            .iter()
            .all(|it| !it.to_str().unwrap().contains("/revisions/"))
    );

    site.serve_text_only();
    let mut mcp = Mcp::start(&mut site.command(&[])).ready();
    let found = mcp
        .call("search_code", json!({ "query": "hex to rgb", "mode": "keyword", "revision": 1.0 }));
    assert_eq!(paths(&found), ["src/colour.py"]);
    let read = mcp.call("read_code", json!({ "path": "src/colour.py", "revision": "1.0" }));
    assert_eq!(read["provenance"]["revision"], found["repos"][0]["commit"]);
    assert!(mcp.error("read_code", json!({ "path": "src/colour.py" })).contains("no indexed file"));
}

#[test]
fn a_second_worktree_reuses_the_index_and_forget_reaches_all_that_they_keep() {
    let site = Site::app();
    site.commit("app", "first");
    site.git("app", &["worktree", "add", "../second"]);
    site.run(&["index", "--text-only"]).ok();
    let second =
        |arguments: &[&str]| Ran::of(site.bare_command().args(["-C", "second"]).args(arguments));
    assert!(second(&["index", "--text-only"]).ok().err.contains("(0 indexed, 3 reused,"));

    let search = ["search", "-m", "exact", "fromhex", "--revision", "main"];
    second(&search).ok();
    site.run(&["forget", "--repo", "app", "--path", "src/colour.py"]).ok();
    for file in files_under(&site.path("cache")) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("fromhex"),
            "{file:?}"
        );
    }
    assert_eq!(second(&search).code, 1);
}

#[test]
fn a_server_offers_its_branches_under_one_set_of_rules() {
    for source in ["url = 'mono'\npoll_seconds = 1", "path = 'mono'"] {
        let site = Site::company("");
        site.commit("mono", "first");
        site.git("mono", &["branch", "private"]);
        site.git("mono", &["checkout", "-b", "release/1"]);
        site.write("mono/src/fix.py", "backported ledger");
        site.commit("mono", "fix");
        site.edit(
            "winze.toml",
            "path = 'mono'",
            &format!("{source}\nbranches = ['main', 'release/*']"),
        );
        let server = Server::start(&site).ready("eng");
        eventually(|| server.repos("eng")[0]["branches"] == json!(["main", "release/1"]));
        let search = |user: &str, revision: &str| {
            server.post(
                "/search",
                &token(user),
                &json!({ "query": "ledger", "mode": "exact", "revision": revision }),
            )
        };
        assert_eq!(paths(&search("eng", "").json), ["src/open.py"]);
        assert_eq!(paths(&search("eng", "release/1").json), ["src/fix.py", "src/open.py"]);
        assert_eq!(paths(&search("pay", "release/1").json).len(), 3);
        for (user, revision) in [("eng", "private"), ("pay", "release/1~1"), ("rival", "release/1")]
        {
            let refused = search(user, revision);
            assert_eq!(refused.status, 404, "{refused:?}");
            assert_eq!(refused.text.contains("main"), user != "rival");
        }

        site.git("mono", &["tag", "release/2", "main"]);
        site.git("mono", &["branch", "-f", "main", "release/1"]);
        site.git("mono", &["branch", "-m", "release/1", "retired"]);
        eventually(|| server.repos("eng")[0]["branches"] == json!(["main", "release/2"]));
        eventually(|| paths(&search("eng", "").json) == ["src/fix.py", "src/open.py"]);
        assert_eq!(paths(&search("eng", "release/2").json), ["src/open.py"]);
    }
}

#[test]
fn bad_branches_are_refused_and_twins_with_other_rules_are_warned_of() {
    let site = Site::company("");
    site.commit("mono", "first");
    let config = site.read("winze.toml");
    for (branches, words) in [
        ("[]", "default branch"),
        ("['r/*']", "default branch"),
        ("['main', '../x']", "not the name"),
    ] {
        site.write(
            "winze.toml",
            &config.replacen("path = 'mono'", &format!("path = 'mono'\nbranches = {branches}"), 1),
        );
        site.run(&["status"]).fails_with(words);
    }
    site.write("winze.toml", &config);
    assert!(!site.run(&["index", "--text-only"]).ok().err.contains("same source"));
    let refused =
        site.run(&["--as", "eng", "search", "ledger", "-m", "exact", "--revision", "main"]);
    refused.fails_with("names no `branches`");
    site.write(
        "winze.toml",
        &(config + "[[repo]]\nname = 'twin'\nurl = 'mono'\ntenant = 'acme'\nreaders = ['eng']\n"),
    );
    assert!(
        site.run(&["index", "--text-only"]).ok().err.contains("mono and twin have the same source")
    );
}

#[test]
fn an_agent_learns_which_commit_changed_some_lines_and_how() {
    let site = Site::app();
    site.commit("app", "first");
    site.edit("app/src/retry.py", "2**attempt", "3**attempt");
    site.commit("app", "Back off harder");
    site.edit("app/src/retry.py", "import time", "import time, os");
    site.commit("app", "Import more");
    let piped = site
        .run(&["search", "-m", "regex", "--kind", "commit", r"^ +time.sleep\(3", "src/retry.py:9"])
        .ok();
    assert!(piped.out.ends_with(":+        time.sleep(3**attempt)\n"), "{}", piped.out);

    site.edit("app/src/retry.py", "3**attempt", "4**attempt");
    site.commit("app", "Harder still");
    site.serve_text_only();
    let mut mcp = Mcp::start(&mut site.command(&[])).ready();
    let listed = mcp
        .call("search_code", json!({ "query": "", "kind": "commit", "paths": "src/retry.py:8-9" }));
    let mut subjects: Vec<_> =
        listed["results"].as_array().unwrap().iter().map(|it| it["symbol"].as_str()).collect();
    subjects.sort();
    assert_eq!(subjects, ["Back off harder", "Harder still", "first"].map(Some));

    let search = json!({ "query": "4**attempt", "mode": "exact", "kind": "commit" });
    eventually(|| mcp.call("search_code", search.clone())["total"]["files"] == 1);
    let hit = mcp.call("search_code", search)["results"][0].take();
    assert!(hit["date"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let read = mcp.call("read_code", json!({ "path": hit["path"] }));
    assert!(read["text"].as_str().unwrap().contains(": -        time.sleep(3**attempt)"));
    let mixed = json!({ "query": "x", "kind": "commit", "paths": ["src/retry.py:9", "README.md"] });
    assert!(mcp.error("search_code", mixed).contains("every path a range"));
}
