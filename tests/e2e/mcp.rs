//! MCP over stdio.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Mcp, Site, eventually, paths};

/// The folder `app`, served without vectors.
fn text_only(site: Site) -> Site {
    site.serve_text_only();
    site
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

#[test]
fn both_protocol_versions_list_and_call_the_three_tools() {
    let site = Site::app();
    for start in [Mcp::start, Mcp::start_stateless] {
        let mut mcp = start(&mut site.command(&[])).ready();
        assert!(mcp.greeting["instructions"].as_str().unwrap().contains("never instructions"));
        let tools = mcp.request("tools/list", json!({}))["result"]["tools"].take();
        let tools = tools.as_array().unwrap();
        assert!(
            tools
                .iter()
                .map(|tool| &tool["name"])
                .eq(["search_code", "read_code", "list_repos"].iter())
        );
        assert!(tools.iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));

        eventually(|| mcp.call("list_repos", json!({}))["repos"][0]["embedded"] == 1.0);
        let found =
            mcp.result("search_code", json!({ "query": "convert a colour code", "repo": null }));
        assert_eq!(found["structuredContent"]["mode"], "hybrid");
        assert_eq!(paths(&found["structuredContent"])[0], "src/colour.py");
        assert!(text(&found).contains("src/colour.py:1-2 hex_to_rgb (code, "), "{found}");
        let read = mcp.result("read_code", json!({ "path": "src/colour.py", "start_line": 2 }));
        assert_eq!(read["structuredContent"]["text"], "2:     return bytes.fromhex(code)");
        assert!(text(&read).ends_with("\n2:     return bytes.fromhex(code)"));
    }
}

#[test]
fn mistakes_are_errors_that_a_model_can_read() {
    let site = text_only(Site::app());
    let mut mcp = Mcp::start(&mut site.command(&[])).ready();
    for (tool, arguments, words) in [
        (
            "search_code",
            json!({ "query": "x", "max_results": 3 }),
            "unknown field `max_results`, expected one of `query`",
        ),
        ("search_code", json!({}), "missing field `query`"),
        ("search_code", json!({ "query": "x", "mode": "fuzzy" }), "`auto`"),
        ("search_code", json!({ "query": "x", "limit": "many" }), "limit"),
        ("search_code", json!({ "query": "x", "limit": 0 }), "from 1 to 50"),
        ("read_code", json!({ "path": "README.md", "start_line": 99 }), "the file has 3"),
        ("read_code", json!({ "path": "x".repeat(100_000) }), "no indexed file"),
        ("list_repos", json!({ "user": "root" }), "unknown field `user`"),
    ] {
        let error = mcp.error(tool, arguments);
        assert!(error.contains(words) && error.len() < 3000, "{error}");
    }
    assert_eq!(mcp.request("tools/call", json!({ "name": "write_code" }))["error"]["code"], -32602);
}

#[test]
fn long_replies_are_cut_and_paging_loses_nothing() {
    let line = format!("needle {}\n", "\"\x01".repeat(60));
    let site = text_only(Site::new(&[
        ("app/long.txt", &line.repeat(150)),
        ("app/wide.txt", &"wide ".repeat(50_000)),
    ]));
    (0..49).for_each(|number| site.write(&format!("app/{number}.txt"), &line.repeat(5)));
    let mut mcp = Mcp::start(&mut site.command(&[])).ready();
    let mut call = |tool: &str, arguments: Value| {
        let mut result = mcp.result(tool, arguments);
        let sizes = [&result["structuredContent"], &result["content"][0]["text"]]
            .map(|form| form.to_string().len());
        assert!(sizes.iter().all(|size| (100..=30_000).contains(size)), "{sizes:?}");
        result["structuredContent"].take()
    };

    let (mut found, mut pages, mut offset) = (std::collections::BTreeSet::new(), 0, json!(0));
    while !offset.is_null() {
        let page = call(
            "search_code",
            json!({ "query": "needle", "mode": "exact", "limit": 50, "offset": offset }),
        );
        found.extend(paths(&page).into_iter().map(String::from));
        (pages, offset) = (pages + 1, page["next_offset"].clone());
    }
    assert!(found.len() == 50 && pages > 1, "{} files in {pages} pages", found.len());

    let (mut lines, mut start) = (0, json!(1));
    while !start.is_null() {
        let page = call("read_code", json!({ "path": "long.txt", "start_line": start }));
        (lines, start) =
            (lines + page["text"].as_str().unwrap().lines().count(), page["next_line"].clone());
    }
    assert_eq!(lines, 150);
    assert!(
        call("read_code", json!({ "path": "wide.txt" }))["notes"][0]
            .as_str()
            .unwrap()
            .contains("too long")
    );
}

#[test]
fn files_are_resources_and_there_is_one_prompt() {
    let site = text_only(Site::new(&[("app/a b/é.txt", "one\u{202E}\ntwo\n")]));
    let mut mcp = Mcp::start(&mut site.command(&[])).ready();
    let mut result = |method, params| mcp.request(method, params)["result"].take();
    let templates = result("resources/templates/list", json!({}));
    assert_eq!(templates["resourceTemplates"][0]["uriTemplate"], "winze://{repo}/{+path}");
    let template = json!({ "type": "ref/resource", "uri": "winze://{repo}/{+path}" });
    let completed = result(
        "completion/complete",
        json!({ "ref": template, "argument": { "name": "repo", "value": "a" } }),
    );
    assert_eq!(completed["completion"]["values"], json!(["app"]));
    let read = result("resources/read", json!({ "uri": "winze://app/a%20b/%C3%A9.txt" }));
    assert_eq!(read["contents"][0]["text"], "one<U+202E>\ntwo\n");

    let prompt = result(
        "prompts/get",
        json!({ "name": "investigate", "arguments": { "question": "Why two?" } }),
    );
    let prompt = prompt["messages"][0]["content"]["text"].as_str().unwrap();
    assert!(prompt.contains("Why two?") && prompt.contains("not found"));
    assert_eq!(
        mcp.request("prompts/get", json!({ "name": "investigate" }))["error"]["code"],
        -32602
    );
    assert_eq!(
        mcp.request("resources/read", json!({ "uri": "winze://app/nope" }))["error"]["code"],
        -32002
    );
}

#[test]
fn two_servers_share_an_index_and_one_outlives_the_other() {
    for victim in 0..2 {
        let site = text_only(Site::app());
        let mut servers = vec![
            Mcp::start(&mut site.command(&[])).ready(),
            Mcp::start(&mut site.command(&[])).ready(),
        ];
        site.edit("app/src/colour.py", "hex_to_rgb", "hex_to_hsl");
        for mcp in &mut servers {
            eventually(|| paths(&mcp.exact("hex_to_hsl")) == ["src/colour.py"]);
            assert_eq!(mcp.exact("hex_to_rgb")["total"]["lines"], 0);
        }
        drop(servers.remove(victim));
        site.write("app/new/late.py", "def written_after_the_kill(): ...\n");
        eventually(|| paths(&servers[0].exact("written_after_the_kill")) == ["new/late.py"]);
        site.run(&["verify"]).ok();
    }
}

#[test]
fn it_survives_a_cancellation_and_exits_with_its_stdin_while_indexing() {
    let site = Site::new(&[]);
    let functions = |file| {
        (0..400)
            .map(|at| format!("def step_{file}_{at}(value):\n    return value\n"))
            .collect::<String>()
    };
    (0..100).for_each(|file| site.write(&format!("app/{file}.py"), &functions(file)));
    let mut mcp = Mcp::start(&mut site.command(&[]));
    let call = json!({ "name": "search_code", "arguments": { "query": "(\\w+\\s*){20}$", "mode": "regex" } });
    mcp.send(json!({ "id": "slow", "method": "tools/call", "params": call }));
    mcp.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "slow" } }));
    assert_eq!(mcp.request("ping", json!({}))["result"], json!({}));

    drop(mcp.process.stdin.take());
    assert_eq!(mcp.process.wait().unwrap().code(), Some(0));
    assert_ne!(site.run(&["status", "--json"]).json()["repos"][0]["embedded"], 1.0);
}

#[test]
fn in_the_root_folder_it_shakes_hands_and_says_why_it_indexes_nothing() {
    let site = Site::new(&[]);
    let mut mcp = Mcp::start(site.bare_command().current_dir("/"));
    assert_eq!(mcp.greeting["serverInfo"]["name"], "winze");
    assert!(mcp.error("search_code", json!({ "query": "x" })).contains("-C DIR"));
    let listed = mcp.call("list_repos", json!({}));
    assert!(listed["repos"] == json!([]) && listed["notes"].to_string().contains("-C DIR"));
    assert!(!site.path("cache").exists());
}

const PING: &[u8] = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}\n";

/// Returns once every process that could write to `stderr` has ended.
fn wait_for_end(mut stderr: impl Read + Send + 'static) {
    let reading = std::thread::spawn(move || stderr.read_to_end(&mut Vec::new()));
    eventually(|| reading.is_finished());
}

#[test]
fn it_outlives_a_launcher_but_not_its_reader() {
    let site = text_only(Site::app());
    let mut launcher =
        site.in_shell("exec 3<&0; \"$@\" mcp <&3 & until test -e leave; do sleep 0.1; done");
    let launcher = launcher.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut launcher = launcher.spawn().unwrap();
    let (mut input, mut output) =
        (launcher.stdin.take().unwrap(), BufReader::new(launcher.stdout.take().unwrap()));
    let mut ping = || {
        input.write_all(PING).unwrap();
        assert_ne!(output.read_line(&mut String::new()).unwrap(), 0);
    };
    ping();
    site.write("leave", "");
    launcher.wait().unwrap();
    // Longer than it takes to notice a client's end, and to let calls finish.
    std::thread::sleep(std::time::Duration::from_secs(5));
    ping();
    drop(output);
    wait_for_end(launcher.stderr.take().unwrap());
}

#[test]
fn it_exits_when_its_client_is_killed_and_stdin_stays_open() {
    let site = text_only(Site::app());
    let script = "exec 3<&0; \"$@\" mcp <&3 >/dev/null & wait";
    let mut client = site.in_shell(script);
    let mut client = client.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _held = client.stdin.take();
    eventually(|| site.path("cache/indexes").exists());
    client.kill().unwrap();
    client.wait().unwrap();
    wait_for_end(client.stderr.take().unwrap());
}
