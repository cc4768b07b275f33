//! Who may read what, and the audit log, through each front end.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Mcp, Server, Site, eventually, paths, token, user};

#[test]
fn each_user_sees_their_own_part() {
    let site = Site::company("");
    for (user, expected) in [
        ("eng", "src/open.py:2:    return 'shared ledger'\n"),
        (
            "pay",
            "payments/vault.py:2:    return 'classified ledger'\nsrc/open.py:2:    return 'shared ledger'\n",
        ),
        ("rival", "plan.md:3:The ledger of another tenant.\n"),
    ] {
        assert_eq!(
            site.run(&["--as", user, "search", " ledger", "--mode", "exact", "-k", "0"]).ok().out,
            expected
        );
    }
    assert_eq!(site.audit()[1]["paths"], json!(["payments/vault.py", "src/open.py"]));
    let listed = site.run(&["--as", "eng", "status", "--json"]).json();
    assert_eq!(
        (listed["repos"].as_array().unwrap().len(), &listed["repos"][0]["files"]),
        (1, &json!(1))
    );
    assert!(listed["repos"][0]["index_bytes"].is_null());
    site.run(&["--as", "nobody", "status"]).fails_with("no [[user]]");
}

#[test]
fn the_owners_commands_refuse_as() {
    let site = Site::company("");
    let commands: [&[&str]; 7] = [
        &["index"],
        &["status", "a"],
        &["verify"],
        &["forget", "--repo", "mono"],
        &["prune"],
        &["token"],
        &["serve"],
    ];
    for command in commands {
        site.run(&[&["--as", "pay"], command].concat()).fails_with("without --as");
    }
}

/// Every answer that `eng` gets about things that they may not read, less what tells the time or place.
fn what_eng_learns(site: &Site) -> String {
    let server = Server::start(site).ready("eng");
    let mut answers = vec![json!(server.repos("eng"))];
    for (tool, arguments) in [
        ("search_code", json!({ "query": "ledger", "mode": "keyword" })),
        ("search_code", json!({ "query": "classified" })),
        ("search_code", json!({ "query": "l.dger", "mode": "regex" })),
        ("search_code", json!({ "query": "ledger", "mode": "exact", "paths": ["payments"] })),
        ("search_code", json!({ "query": "ledger", "mode": "exact", "repo": "other" })),
        ("read_code", json!({ "path": "payments/vault.py", "start_line": 99 })),
        ("read_code", json!({ "path": "plan.md", "repo": "other" })),
    ] {
        answers.push(server.tool("eng", tool, arguments));
    }
    for uri in ["winze://mono/payments/vault.py", "winze://other/plan.md"] {
        answers.push(server.rpc("eng", "resources/read", json!({ "uri": uri })));
    }
    let ages = regex::Regex::new(r#""age_seconds":\d+|\d+ s old"#).unwrap();
    ages.replace_all(&json!(answers).to_string(), "").replace(site.root.to_str().unwrap(), "")
}

#[test]
fn forbidden_looks_like_missing() {
    let without = Site::company("");
    fs::remove_dir_all(without.path("mono/payments")).unwrap();
    without.edit("winze.toml", "'payments/**'", "'payments/**'\noptional = true");
    without.edit("winze.toml", "name = 'other'", "name = 'renamed'");
    let learned = what_eng_learns(&Site::company(""));
    assert!(learned.contains("shared ledger") && learned.contains("no repository is named"));
    assert_eq!(learned, what_eng_learns(&without));
}

#[test]
fn a_moved_folder_closes_the_repository_until_its_rule_is_mended() {
    let site = Site::company("");
    site.commit("mono", "first");
    let server = Server::start(&site).ready("eng");
    assert_eq!(paths(&server.exact("eng", "ledger").json), ["src/open.py"]);

    site.git("mono", &["mv", "payments", "billing"]);
    eventually(|| {
        let reply = server.exact("eng", "ledger");
        assert!(!reply.text.contains("billing") && !reply.text.contains("payments"), "{reply:?}");
        paths(&reply.json).is_empty() && reply.text.contains("owner's attention")
    });
    eventually(|| paths(&server.exact("pay", "ledger").json).len() == 2);
    let warning = r#"no file matches "payments/**" in rule 1"#;
    assert_eq!(server.log().matches(warning).count(), 1, "{}", server.log());
    for command in [&["status"][..], &["index", "--text-only"], &["search", "-m", "exact", "def"]] {
        assert!(site.run(command).ok().err.contains(warning), "{command:?}");
    }

    site.edit("winze.toml", "payments/**", "billing/**");
    assert_eq!(paths(&server.exact("eng", "ledger").json), ["src/open.py"]);
}

#[test]
fn status_shows_the_owner_what_each_rule_covers() {
    let site = Site::company("");
    site.write("mono/src/Payments/notes.md", "another ledger");
    let more = "[[repo.rule]]\npath = 'hr'\nreaders = ['pepole']\noptional = true\n";
    site.edit("winze.toml", "[[repo]]\nname = 'other'", &format!("{more}[[repo]]\nname = 'other'"));
    site.run(&["index", "--text-only"]).ok();
    let status = site.run(&["status"]).ok().out;
    for line in [
        "readers    ** for eng, payments: 2 files, and 1 left to later rules\n",
        "rule 1     payments/** for payments: 1 file; narrows 1 file that it may be meant for, such \
         as src/Payments/notes.md\n",
        "rule 2     hr for pepole: 0 files; optional\n",
        "groups     no [[user]] has pepole\n",
    ] {
        assert!(status.contains(line), "{status}");
    }
    let theirs = site.run(&["--as", "eng", "status", "--json"]).json();
    assert!(theirs["repos"][0]["files"] == 1 && theirs["repos"][0]["rules"].is_null());
}

#[test]
fn a_changed_configuration_applies_to_the_next_request() {
    let site = Site::company("");
    let server = Server::start(&site).ready("eng");
    let sees_vault = |user| server.exact(user, "classified").json["total"]["files"] == 1;
    assert!(sees_vault("pay") && !sees_vault("eng"));

    // The size and the time stay the same.
    let modified = site.path("winze.toml").metadata().unwrap().modified().unwrap();
    site.edit("winze.toml", "readers = ['payments']", "readers = ['eng']     ");
    fs::File::open(site.path("winze.toml")).unwrap().set_modified(modified).unwrap();
    assert!(sees_vault("eng") && !sees_vault("pay"));

    site.edit("winze.toml", &user("pay", "acme", "payments"), &user("new", "acme", "eng"));
    assert_eq!(server.exact("pay", "ledger").status, 401);
    assert!(sees_vault("new"));

    let good = site.read("winze.toml");
    site.edit("winze.toml", "readers = ['eng']     ", "raeders = []");
    assert!(sees_vault("eng"));
    assert!(server.log().contains("line 9: unknown field `raeders`"), "{}", server.log());
    assert_eq!(server.send("GET", "/health", &[], "").json["configuration"], "refused");
    site.run(&["serve", "--listen", "127.0.0.1:0"]).fails_with("line 9");

    site.write("extra/a.txt", "an extra ledger");
    site.write(
        "winze.toml",
        &good.replace("name = 'mono'\npath = 'mono'", "name = 'extra'\npath = 'extra'"),
    );
    assert!(server.repos("eng").iter().map(|repo| &repo["name"]).eq(["extra"].iter()));
    eventually(|| paths(&server.exact("eng", "ledger").json) == ["a.txt"]);
}

#[test]
fn every_call_is_audited_without_tokens_or_text() {
    let site = Site::company("");
    site.run(&["index", "--text-only"]).ok();
    let server = Server::start(&site).ready("eng");
    let mut mcp = Mcp::start(&mut site.command(&["--as", "pay"])).ready();
    let earlier = site.audit().len();

    server.exact("eng", "open_");
    server.exact("stranger", "x\n{\"user\":\"forged\"}");
    server.tool("eng", "read_code", json!({ "path": "payments/vault.py" }));
    server.rpc("pay", "resources/read", json!({ "uri": "winze://mono/payments/vault.py" }));
    server.post(
        "/mcp",
        &token("eng"),
        &json!({ "method": "tools/call", "params": { "name": "list_repos" } }),
    );
    mcp.error("search_code", json!({ "q": 1 }));
    site.run(&["--as", "rival", "read", "plan.md"]).ok();

    let lines = &site.audit()[earlier..];
    let brief = |line: &Value| {
        json!([line["user"], line["tenant"], line["tool"], line["outcome"], line["paths"]])
    };
    assert_eq!(
        lines.iter().map(brief).collect::<Value>(),
        json!([
            ["eng", "acme", "search_code", "ok", ["src/open.py"]],
            [null, null, "search_code", "unauthenticated", []],
            ["eng", "acme", "read_code", "not_found", []],
            ["pay", "acme", "resources/read", "ok", ["payments/vault.py"]],
            ["eng", "acme", "list_repos", "invalid", []],
            ["pay", "acme", "search_code", "invalid", []],
            ["rival", "globex", "read_code", "ok", ["plan.md"]],
        ])
    );
    assert_eq!(lines[0]["arguments"], json!({ "query": "open_", "mode": "exact" }));
    assert!(lines[0]["time"].as_str().unwrap().parse::<jiff::Timestamp>().is_ok());
    let log = site.read("audit.jsonl");
    assert!(
        [token("eng"), token("stranger"), "ledger".into()]
            .iter()
            .all(|secret| !log.contains(secret))
    );
}

#[test]
fn a_call_that_cannot_be_audited_fails() {
    let site = Site::company("");
    let server = Server::start(&site).ready("eng");
    fs::remove_file(site.path("audit.jsonl")).unwrap();
    fs::create_dir(site.path("audit.jsonl")).unwrap();
    let refused = server.exact("eng", "ledger");
    assert!(refused.status == 503 && !refused.text.contains("open.py"), "{refused:?}");
    assert_eq!(server.tool("eng", "read_code", json!({ "path": "src/open.py" }))["isError"], true);
    site.run(&["search", "ledger", "--mode", "exact", "-k", "0"]).fails_with("audit log");
    fs::remove_dir(site.path("audit.jsonl")).unwrap();
    assert_eq!(server.exact("eng", "ledger").status, 200);
}
