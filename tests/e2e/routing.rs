//! Servers that ask other servers, and the shell that asks one.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use serde_json::{Value, json};

use crate::support::{NO_MODEL, Ran, Server, Site, paths, token, user};

/// Each folder of `files` is a repository. The users `router` and `eng` read all but `secret/`.
fn site(files: &[(&str, &str)], more: &str) -> Site {
    let site = Site::new(files);
    let names: BTreeSet<_> =
        files.iter().map(|(path, _)| path.split('/').next().unwrap()).collect();
    let rule = "[[repo.rule]]\npath = 'secret/**'\nreaders = []\noptional = true\n";
    let repo = |name: &&str| {
        format!(
            "[[repo]]\nname = '{name}'\npath = '{name}'\ntenant = 'acme'\nreaders = ['eng']\n{rule}"
        )
    };
    let repos: String = names.iter().map(repo).collect();
    let users = user("router", "acme", "eng")
        + &user("eng", "acme", "eng")
        + &user("guest", "acme", "guests")
        + &user("rival", "globex", "eng");
    site.write("winze.toml", &format!("audit_log = 'audit.jsonl'\n{NO_MODEL}{repos}{users}{more}"));
    site
}

fn upstream(name: &str, url: &str) -> String {
    format!(
        "[[upstream]]\nname = '{name}'\nurl = '{url}'\ntoken_env = 'UP'\ntenant = 'acme'\nreaders = ['eng']\n"
    )
}

fn serve(site: &Site) -> Server {
    let mut command = site.command(&[]);
    command.env("UP", token("router"));
    Server::start_with(site, command).ready("eng")
}

fn start(files: &[(&str, &str)], more: &str) -> (Site, Server) {
    let site = site(files, more);
    let server = serve(&site);
    (site, server)
}

fn search(server: &Server, arguments: Value) -> Value {
    server.post("/search", &token("eng"), &arguments).json
}

/// Each result as `repo/path`.
#[track_caller]
fn places(reply: &Value) -> Vec<String> {
    let repo = |at: usize| reply["results"][at]["repo"].as_str().unwrap();
    paths(reply).iter().enumerate().map(|(at, path)| format!("{}/{path}", repo(at))).collect()
}

fn ask(site: &Site, server: &Server, arguments: &[&str]) -> Ran {
    let mut command = site.bare_command();
    Ran::of(
        command.env("WINZE_TOKEN", token("eng")).args(["--server", &server.url]).args(arguments),
    )
}

const RETRY: &str = "def retry_with_backoff(action):\n    \"\"\"Retry a payment after a failure.\"\"\"\n\treturn action()\n\n";

#[test]
fn a_router_searches_lists_and_reads_for_the_readers_of_its_upstreams() {
    let (far_site, far) = start(
        &[
            ("pay/retry.py", RETRY),
            ("pay/secret/key.py", "retry_key = 1\n"),
            ("app/far.py", "retry = 'far'\n"),
        ],
        "",
    );
    let (site, near) = start(
        &[("app/near.py", "# There is no retry here.\nsize = 1\n")],
        &upstream("payments", &far.url),
    );
    let names = |user| Vec::from_iter(near.repos(user).iter().map(|repo| repo["name"].clone()));
    assert_eq!(names("eng"), ["app", "payments:app", "pay"]);

    // The only file of `app` is the best of its own search, and still comes after a better one.
    let found =
        search(&near, json!({ "query": "retry a payment after a failure", "mode": "keyword" }));
    assert_eq!((&*places(&found)[0], places(&found).len()), ("pay/retry.py", 3), "{found}");
    assert!(found["match"] == "strong" && found["notes"].is_null(), "{found}");
    let page = |offset| {
        places(&search(
            &near,
            json!({ "query": "retry a payment after a failure", "mode": "keyword", "limit": 1, "offset": offset }),
        ))
    };
    assert_eq!((0..4).flat_map(page).collect::<Vec<_>>(), places(&found));
    let files = search(&near, json!({ "query": "ar.py", "mode": "files", "limit": 1 }));
    assert_eq!(
        (places(&files), &files["next_offset"]),
        (vec!["payments:app/far.py".into()], &json!(1))
    );

    let read = |user, repo: &str, path: &str| {
        near.tool(user, "read_code", json!({ "repo": repo, "path": path }))
    };
    let direct = far.tool("eng", "read_code", json!({ "repo": "pay", "path": "retry.py" }));
    assert_eq!(read("eng", "pay", "retry.py"), direct);
    assert_eq!(
        read("eng", "payments:app", "far.py")["structuredContent"]["text"],
        "1: retry = 'far'"
    );
    assert_eq!(site.audit().last().unwrap()["repos"], json!(["payments:app"]));
    assert_eq!(far_site.audit().last().unwrap()["user"], "router");
    assert_eq!(read("eng", "pay", "secret/key.py")["isError"], true);

    let asked = far_site.audit().len();
    for user in ["guest", "rival"] {
        assert!(names(user).is_empty() && paths(&near.exact(user, "retry").json).is_empty());
        for repo in ["pay", "payments:pay"] {
            assert!(read(user, repo, "retry.py").to_string().contains("you may read none"));
        }
    }
    assert_eq!(far_site.audit().len(), asked);

    far_site.commit("pay", "Add a retry");
    far_site.edit("winze.toml", "path = 'pay'\n", "path = 'pay'\nbranches = ['main']\n");
    let at_main =
        || search(&near, json!({ "query": "retry_with", "mode": "exact", "revision": "main" }));
    crate::support::eventually(|| at_main()["results"][0]["path"] == "retry.py");
    assert!(
        at_main()["notes"].to_string().contains("Not searched on this server"),
        "{}",
        at_main()
    );
    assert_eq!(search(&near, json!({ "query": "a", "revision": "nowhere" }))["error"], "not_found");
    assert_eq!(search(&near, json!({ "query": "(", "mode": "regex" }))["error"], "invalid");
}

#[test]
fn cursors_and_offsets_give_each_match_once_through_two_levels() {
    let text = |lines: usize| format!("needle(x) # {}\n", "wide ".repeat(12)).repeat(lines);
    let (one, few, many) = (text(1), text(30), text(250));
    let (_c, c) = start(&[("c/1.py", &few), ("c/2.py", &many), ("c/3.py", &one)], "");
    let (_b, b) =
        start(&[("b/1.py", &few), ("b/2.py", &few), ("b/3.py", &few)], &upstream("c", &c.url));
    let (_e, empty) = start(&[("e/1.py", "x = 1\n")], "");
    let (site, a) = start(
        &[("a/1.py", &few), ("a/2.py", &one)],
        &(upstream("e", &empty.url) + &upstream("b", &b.url)),
    );
    let total = json!({ "files": 8, "lines": 402 });

    for limit in [Value::Null, json!(2), json!(50)] {
        let (mut lines, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let page = search(
                &a,
                json!({ "query": "needle", "mode": "exact", "limit": limit, "cursor": cursor }),
            );
            assert_eq!(page["total"], total, "{page}");
            assert!(page.to_string().len() <= if limit.is_null() { 9_000 } else { 30_000 });
            for (place, hit) in places(&page).iter().zip(page["results"].as_array().unwrap()) {
                lines.extend(
                    hit["snippet"].as_str().unwrap().lines().map(|line| format!("{place} {line}")),
                );
            }
            cursor = page["next_cursor"].clone();
            if cursor.is_null() {
                break;
            }
            let left = format!("Not shown yet: {} line", 402 - lines.len());
            assert!(page["notes"].to_string().contains(&left), "{left}: {}", page["notes"]);
            let other = search(&a, json!({ "query": "wide", "mode": "exact", "cursor": cursor }));
            assert!(other["message"].as_str().unwrap().contains("another search"));
        }
        assert_eq!((lines.len(), BTreeSet::from_iter(&lines).len()), (402, 402));
    }
    let mut files = BTreeSet::new();
    for offset in 0..9 {
        let page =
            search(&a, json!({ "query": "needle", "mode": "exact", "limit": 1, "offset": offset }));
        assert_eq!(page["next_offset"], json!((offset < 7).then_some(offset + 1)), "{offset}");
        files.extend(places(&page));
    }
    assert_eq!(files.len(), 8);
    assert_eq!(places(&search(&a, json!({ "query": "needle wide", "mode": "keyword" }))).len(), 8);

    let every = ask(&site, &a, &["search", "-m", "exact", "needle"]).ok().out;
    assert_eq!(BTreeSet::from_iter(every.lines()).len(), 402);
    assert_eq!(
        ask(&site, &a, &["grep", "--repo", "c", "-c", "needle"]).ok().out,
        "1.py:30\n2.py:250\n3.py:1\n"
    );
}

#[test]
fn a_dead_a_silent_and_a_looping_upstream_give_a_partial_answer() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (far_site, far) = start(&[("pay/retry.py", RETRY)], "");
    let (site, near) = start(&[("app/retry.py", RETRY)], &upstream("payments", &far.url));
    let partial = |words: &str, results: usize| {
        for mode in ["exact", "keyword"] {
            let reply = search(&near, json!({ "query": "retry_with_backoff", "mode": mode }));
            let note = reply["notes"][0].as_str().unwrap_or_default();
            assert!(note.contains("This answer is partial") && note.contains(words), "{reply}");
            assert_eq!(places(&reply).len(), results);
            assert_eq!(reply["total"]["cut_short"] == true, mode == "exact");
        }
        assert_eq!(near.exact("eng", "absent").json["match"], "weak");
    };
    far_site.write("winze.toml", &(far_site.read("winze.toml") + &upstream("back", &near.url)));
    partial("the upstreams form a loop", 2);
    far_site.edit("winze.toml", &user("router", "acme", "eng"), "");
    partial("the upstream payments refused the token", 1);
    assert_eq!(
        near.post("/search", &token("eng"), &json!({ "query": "a", "repo": "pay" })).status,
        503
    );

    let url = format!("url = 'http://{}'\ntimeout_ms = 100", silent.local_addr().unwrap());
    site.edit("winze.toml", &format!("url = '{}'", far.url), &url);
    partial("did not answer in time", 1);
    drop(silent);
    partial("cannot be reached", 1);
    assert!(
        near.tool("eng", "list_repos", json!({})).to_string().contains("This answer is partial")
    );
    assert!(
        ask(&site, &near, &["search", "-m", "exact", "retry"])
            .ok()
            .err
            .contains("This answer is partial")
    );
}

#[test]
fn an_upstream_gets_only_the_routers_token_and_its_answer_is_only_text() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(Mutex::new((StatusCode::OK, String::new())));
    let heard = Arc::new(Mutex::new(String::new()));
    let (said, noted) = (answer.clone(), heard.clone());
    let reply = move |headers: HeaderMap, body: String| {
        *noted.lock().unwrap() +=
            &format!("{:?} {headers:?} {body}", headers["authorization"].to_str());
        let (status, body) = said.lock().unwrap().clone();
        std::future::ready((status, [("location", "/call")], body))
    };
    runtime.spawn(
        axum::serve(listener, axum::Router::new().route("/call", post(reply))).into_future(),
    );
    let (site, near) = start(&[("app/retry.py", RETRY)], &upstream("odd", &url));
    let say = |status, body: String| *answer.lock().unwrap() = (status, body);
    let found = |snippet: &str| {
        let hit = json!({ "repo": "app", "path": "a\u{1b}[2J", "start_line": 1, "end_line": 1, "kind": "code", "snippet": snippet, "score": 1, "scores": {} });
        let repo = json!({ "name": "app", "state": "ready", "age_seconds": 0, "embedded": 0 });
        let total = json!({ "files": u64::MAX, "lines": u64::MAX });
        let reply = json!({ "match": "strong", "mode": "exact", "results": [hit], "total": total, "notes": ["one\nrepo two"], "repos": [repo] });
        json!({ "reply": reply, "highlights": [[[1, 2], [9, 900]]], "advice": [], "listed": 1, "left": 0 }).to_string()
    };

    say(StatusCode::OK, found("1: é\u{202E}\u{1b}[2J"));
    let reply = near.exact("eng", "retry_with").json;
    assert_eq!(places(&reply), ["app/retry.py", "odd:app/a\u{1b}[2J"]);
    assert_eq!(reply["results"][1]["snippet"], "1: é<U+202E><U+001B>[2J");
    assert_eq!(reply["notes"], json!(["On the upstream odd: one<U+000A>repo two"]));
    let printed = ask(&site, &near, &["search", "-m", "exact", "-k", "5", "retry_with"]).ok().out;
    assert!(printed.contains("odd:app/a<U+001B>") && !printed.contains('\u{1b}'), "{printed}");

    for (status, body, words) in [
        (StatusCode::OK, "<html>".into(), "cannot be read"),
        (
            StatusCode::OK,
            found("1: a").replace(r#""name":"app""#, r#""name":"b""#),
            "does not list",
        ),
        (StatusCode::OK, found(&"x".repeat(40_000)), "too long"),
        (StatusCode::OK, " ".repeat(9 << 20), "too long"),
        (StatusCode::TEMPORARY_REDIRECT, String::new(), "redirects"),
    ] {
        say(status, body);
        let reply = near.exact("eng", "retry_with").json;
        assert!(
            places(&reply) == ["app/retry.py"] && reply["notes"].to_string().contains(words),
            "{reply}"
        );
    }
    let heard = heard.lock().unwrap();
    assert!(heard.contains(&token("router")) && !heard.contains(&token("eng")));
}

#[test]
fn the_shell_prints_the_same_from_a_server() {
    // More than one piece of an answer.
    let long = format!("{}\n", "many ".repeat(200)).repeat(5000);
    let site = site(
        &[
            ("app/src/retry.py", RETRY),
            (
                "app/src/use.py",
                "from retry import retry_with_backoff\n\nretry_with_backoff(print)\n",
            ),
            ("app/secret/key.py", "retry_key = 1\n"),
            ("app/README.md", "# App\n\nRetry when the network is flaky.\n"),
            ("app/logs/a.log", &long),
            ("app/logs/b.log", "many more\n"),
        ],
        "[limits]\ndeadline_ms = 100000\n",
    );
    let server = serve(&site);
    for line in [
        "search retry -m keyword",
        "search retry -m exact",
        "search retry -m exact --vimgrep",
        "search retry -m exact -k 1 --context 1",
        "search retry -m exact -k 0 --json",
        "search many -m exact",
        "search ( -m regex",
        "search absent -m regex",
        "search retry_with_backoff -m references",
        "search use -m files",
        "read src/retry.py",
        "read src/retry.py --outline",
        "read src/retry.py --json",
        "read secret/key.py",
        "read .",
        "grep -in -C1 retry",
        "grep -c many",
        "grep retry src/use.py",
        "grep -g *.rs retry",
        "grep retry secret",
        "grep --files",
    ] {
        let words: Vec<_> = line.split(' ').collect();
        let mut local = site.command(&["--as", "eng"]);
        let (local, served) = (Ran::of(local.args(&words)), ask(&site, &server, &words));
        assert_eq!((served.code, &served.err), (local.code, &local.err), "{line}");
        assert!(served.out == local.out, "{line}: {:.500}\n{:.500}", served.out, local.out);
    }
    assert!(ask(&site, &server, &["status"]).ok().out.contains("5 files"));
    ask(&site, &server, &["index"]).fails_with("without --server");
    let bare = |url: &str| {
        Ran::of(site.bare_command().env_remove("WINZE_TOKEN").args(["--server", url, "status"]))
    };
    bare(&server.url).fails_with("WINZE_TOKEN");
    bare("ftp://127.0.0.1").fails_with("must be an https URL");
}
