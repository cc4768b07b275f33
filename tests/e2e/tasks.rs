//! An agent's everyday tasks over MCP, and the forms in which clients ask for them.

use serde_json::{Value, json};

use crate::support::{Mcp, Site, eventually, paths};

fn serve(site: &Site) -> Mcp {
    site.serve_text_only();
    Mcp::start(&mut site.command(&[])).ready()
}

#[test]
fn every_match_comes_once_in_short_pages_that_say_what_is_left() {
    let site = Site::new(&[]);
    // Spelled out, these characters make a line far longer than it is.
    let lines = [format!("needle {}\n", "\u{202E}".repeat(40)), "needle\nhay\n".into()];
    (0..6)
        .for_each(|file| site.write(&format!("app/part/{file}.txt"), &lines[file % 2].repeat(300)));
    let mut mcp = serve(&site);
    for more in [json!({}), json!({ "context": 2, "limit": 50 })] {
        let (mut arguments, mut found) = (more, Vec::new());
        (arguments["query"], arguments["mode"]) = ("needle".into(), "exact".into());
        loop {
            let page = mcp.call("search_code", arguments.clone());
            assert!(page.to_string().len() <= 30_000);
            for hit in page["results"].as_array().unwrap() {
                let matches =
                    hit["snippet"].as_str().unwrap().lines().filter(|it| it.contains(": needle"));
                found.extend(matches.map(|line| format!("{} {line}", hit["path"])));
            }
            arguments["cursor"] = page["next_cursor"].clone();
            if arguments["cursor"].is_null() {
                break;
            }
            let left = 1800 - found.len();
            assert!(
                page["notes"][0].as_str().unwrap().contains(&format!("(part/ {left})")),
                "{page}"
            );
        }
        let count = found.len();
        found.sort();
        found.dedup();
        assert_eq!((count, found.len()), (1800, 1800));
    }
    let bad = json!({ "query": "needle", "mode": "exact", "cursor": "next" });
    assert!(mcp.error("search_code", bad).contains("next_cursor"));
}

#[test]
fn one_finds_the_way_by_map_name_outline_symbol_and_range() {
    let site = Site::app();
    let mut mcp = serve(&site);
    let mut read =
        |arguments| mcp.call("read_code", arguments)["text"].as_str().unwrap().to_owned();
    let root = read(json!({ "path": "." }));
    assert!(root.contains("\nsrc/ (2 files, 11 lines) [retry.py, colour.py]\n"), "{root}");
    assert!(read(json!({ "path": "src/" })).contains("retry.py (9 lines) [retry_with_backoff]"));
    let outline = read(json!({ "path": "src/retry.py", "outline": true }));
    assert_eq!(outline, "4-9 def retry_with_backoff(action, attempts)");
    let symbol = read(json!({ "path": "src/retry.py", "symbol": "retry_with_backoff" }));
    assert_eq!(symbol, read(json!({ "path": "src/retry.py:4-9" })));
    assert_eq!(read(json!({ "path": "src/retry.py:1" })), "1: import time");
    let unknown = mcp.error("read_code", json!({ "path": "src/retry.py", "symbol": "backoff" }));
    assert!(unknown.contains("it has retry_with_backoff"), "{unknown}");

    let mut search = |arguments| mcp.call("search_code", arguments);
    assert_eq!(paths(&search(json!({ "query": "olou", "mode": "files" }))), ["src/colour.py"]);
    for (query, words) in [
        ("what are the main parts of this repository", "read_code"),
        ("zeppelin backoff attempts", "nowhere: zeppelin"),
    ] {
        let notes = search(json!({ "query": query }))["notes"].to_string();
        assert!(notes.contains(words), "{notes}");
    }
}

#[test]
fn the_routes_that_lack_a_middleware_are_found_in_one_call() {
    let routes = "app.get('/a', auth, a);\napp.get('/b', b);\napp.put('/c', auth, c);\n";
    let site = Site::new(&[("app/routes.js", routes)]);
    let mut mcp = serve(&site);
    let ask = |query, without| json!({ "query": query, "mode": "regex", "without": without });
    assert!(mcp.error("search_code", ask(r"app\.(?!.*auth)", "")).contains("`without`"));
    assert!(mcp.error("search_code", ask("app", "(")).contains("in `without`"));
    let found = mcp.call("search_code", ask(r"app\.(get|put)", r"\bauth\b"));
    assert_eq!(found["results"][0]["snippet"], "2: app.get('/b', b);");
    assert_eq!(found["total"], json!({ "files": 1, "lines": 1 }));
}

#[test]
fn the_map_of_a_large_folder_is_short_and_says_what_it_leaves_out() {
    let site = Site::new(&[]);
    (0..700).for_each(|file| site.write(&format!("app/a_long_name_{file}.py"), "def f(): pass\n"));
    let map = serve(&site).call("read_code", json!({ "path": "." }));
    assert!(
        map.to_string().len() <= 8000 && map["notes"].to_string().contains("leaves out"),
        "{map}"
    );
}

#[test]
fn arguments_are_read_generously() {
    let site = Site::app();
    let mut mcp = serve(&site);
    let absolute = site.path("app/src");
    for paths_given in
        [json!(absolute), json!([absolute]), json!("[\"src\"]"), json!(["src\\retry.py"])]
    {
        let arguments = json!({
            "query": "retry_with", "mode": "exact", "paths": paths_given,
            "limit": "5", "context": 0.0, "language": "", "wait_for_previous": true,
        });
        assert_eq!(paths(&mcp.call("search_code", arguments)), ["src/retry.py"]);
    }
    for path in [json!(absolute.join("retry.py")), json!("src\\retry.py"), json!("./src/retry.py")]
    {
        let read = mcp.call("read_code", json!({ "path": path, "end_line": "1", "symbol": "" }));
        assert_eq!(read["text"], "1: import time");
    }
    assert!(
        mcp.error("read_code", json!({ "path": site.path("winze.toml") }))
            .contains("no indexed file")
    );
    mcp.call("list_repos", json!({ "wait_for_previous": false }));
}

#[test]
fn a_request_that_is_not_quite_json_gets_a_reply() {
    let site = Site::app();
    let mut mcp = serve(&site);
    let mut ask = |arguments: &str| {
        let params = format!(r#"{{"name":"search_code","arguments":{arguments}}}"#);
        mcp.send_line(&format!(
            r#"{{"jsonrpc":"2.0","id":"odd","method":"tools/call","params":{params}}}"#
        ));
        mcp.receive(|message| message["id"] == "odd")
    };
    let found = ask(r#"{"query":"hex_to_rgb \ud83d","mode":"keyword"}"#);
    assert_eq!(paths(&found["result"]["structuredContent"]), ["src/colour.py"]);
    let refused = ask(r#"{"query":"a","limit":1e999}"#);
    assert!(refused["error"].to_string().contains("out of range"), "{refused}");
}

#[test]
fn started_outside_any_project_it_serves_the_clients_roots() {
    let site = Site::app();
    site.write("second/late.py", "def hex_to_hsl(): pass\n");
    site.write("home/private.txt", "hex_to_nothing\n");
    let mut command = site.bare_command();
    let mut mcp =
        Mcp::start_offering(command.current_dir("/"), json!({ "roots": { "listChanged": true } }));
    for (folder, path) in [("app", "src/colour.py"), ("second", "late.py")] {
        let asked = mcp.receive(|message| message["method"] == "roots/list");
        let root = |folder| json!({ "uri": format!("file://{}", site.path(folder).display()) });
        let roots: Value = [folder, "home", "gone"].into_iter().map(root).collect();
        mcp.send(json!({ "id": asked["id"], "result": { "roots": roots } }));
        eventually(|| paths(&mcp.exact("hex_to_")) == [path]);
        mcp.send(json!({ "method": "notifications/roots/list_changed" }));
    }
}

#[test]
fn references_name_their_definition_and_mark_what_is_only_possible() {
    let site = Site::new(&[
        ("app/pay.py", "class Card:\n    def charge(self): ...\n"),
        (
            "app/cart.py",
            "from .pay import Card\ndef buy(any):\n    any.charge()\n    Card().charge()\n",
        ),
    ]);
    let mut mcp = serve(&site);
    let reply = mcp
        .call("search_code", json!({ "query": "Card.charge", "mode": "references", "depth": "2" }));
    let defined = &reply["definitions"][0];
    assert_eq!(
        json!([defined["path"], defined["start_line"], defined["symbol"]]),
        json!(["pay.py", 2, "Card.charge"])
    );
    let snippets: Vec<_> =
        reply["results"].as_array().unwrap().iter().map(|it| &it["snippet"]).collect();
    assert_eq!(
        snippets,
        ["2= def buy(any):\n4:     Card().charge()", "2= def buy(any):\n3?     any.charge()"]
    );
    assert_eq!(reply["results"][0]["depth"], 1);

    let outside = ["read", "pay.py", "--symbol", "charge", "--lines", "1-1"];
    assert!(site.run_in("app", &outside).err.contains("starts at line 2, outside the lines"));
    for place in ["pay.py:2".into(), format!("{}/app/pay.py:2", site.root.display())] {
        let printed = site.run_in("app", &["search", "-m", "references", &place]).ok().out;
        assert_eq!(printed, "cart.py:4:    Card().charge()\ncart.py?3?    any.charge()\n");
    }
}
