//! Searching and reading from the shell.

use std::io::Read;
use std::process::Stdio;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{Ran, Site, files_under, paths};

#[test]
fn the_first_search_indexes_and_is_hybrid() {
    let site = Site::app();
    let before = files_under(&site.path("app"));
    let reply = site.run(&["search", "try again later when something fails", "--json"]).ok().json();
    assert_eq!((&reply["mode"], &reply["repos"][0]["embedded"]), (&json!("hybrid"), &json!(1.0)));
    let hit = &reply["results"][0];
    assert_eq!(
        (&hit["path"], &hit["symbol"]),
        (&json!("src/retry.py"), &json!("retry_with_backoff"))
    );
    assert!(hit["snippet"].as_str().unwrap().starts_with("4: def retry_with_backoff"));
    assert!(hit["scores"]["semantic"].is_f64());
    assert_eq!(files_under(&site.path("app")), before);

    let reranked =
        site.run(&["search", "try again later when something fails", "--rerank", "--json"]).json();
    assert!(reranked["results"][0]["scores"]["rerank"].is_f64(), "{reranked}");
}

#[test]
fn text_searches_touch_no_model() {
    let site = Site::app();
    for mode in ["exact", "regex", "keyword"] {
        let mut search = site.command(&["search", "hex_to_rgb", "--mode", mode, "--json"]);
        let reply = Ran::of(search.env("WINZE_MODEL_CACHE", site.path("models"))).ok().json();
        assert_eq!(
            (paths(&reply), &reply["repos"][0]["embedded"]),
            (vec!["src/colour.py"], &json!(0.0))
        );
    }
    assert!(!site.path("models").exists());
}

#[test]
fn piped_matches_look_like_grep_and_the_status_tells_what_was_found() {
    let site = Site::app();
    let every = site.run(&["search", "ATTEMPTS", "--mode", "exact", "-i", "-k", "0"]).ok();
    assert_eq!(
        every.out,
        "src/retry.py:4:def retry_with_backoff(action, attempts):\n\
         src/retry.py:6:    for attempt in range(attempts):\n"
    );
    assert_eq!(site.run(&["search", "attempts", "--mode", "exact"]).ok().out, every.out);
    let json = site.run(&["search", r"^def \w+", "--mode", "regex", "-k", "0", "--json"]).json();
    assert_eq!(
        (paths(&json), &json["total"]),
        (vec!["src/colour.py", "src/retry.py"], &json!({"files": 2, "lines": 2}))
    );
    for limit in ["0", "8"] {
        let none = site.run(&["search", "absent", "--mode", "exact", "-k", limit]);
        assert_eq!((none.code, &*none.out), (1, ""));
    }
}

#[test]
fn a_pipe_gets_every_match() {
    let site = Site::new(&[]);
    (0..60).for_each(|file| site.write(&format!("app/{file}.txt"), &"needle\n".repeat(30)));
    assert_eq!(site.run(&["search", "-m", "exact", "needle"]).ok().out.lines().count(), 1800);
    let page = site.run(&["search", "-m", "exact", "needle", "-k", "2"]).ok();
    assert!(page.out.lines().count() == 60 && page.err.contains("--cursor"), "{}", page.err);
}

#[test]
fn in_a_subfolder_typed_and_printed_paths_start_there() {
    let site = Site::app();
    site.commit("app", "Start");
    let out = |arguments: &[&str]| site.run_in("app/src", arguments).ok().out;
    assert_eq!(out(&["read", "retry.py:1"]), "1: import time\n");
    assert_eq!(out(&["read", "../README.md", "--lines", ":1"]), "1: # App\n");
    assert_eq!(out(&["read", "src/retry.py:1"]), "1: import time\n", "as JSON names it");
    assert_eq!(out(&["read", "colour.py", "--outline"]), "1-2 def hex_to_rgb(code)\n");
    assert!(out(&["read", "."]).contains("\nretry.py (9 lines)"));
    assert!(out(&["status", "retry.py"]).starts_with("indexed"));

    let definition = "retry.py:4:def retry_with_backoff(action, attempts):\n";
    let use_in_readme = "../README.md:3:Call retry_with_backoff when the network is flaky.\n";
    assert_eq!(out(&["search", "-m", "exact", "retry_"]), format!("{use_in_readme}{definition}"));
    assert_eq!(out(&["search", "-m", "exact", "retry_", "."]), definition);
    assert_eq!(out(&["search", "-m", "files", "readme"]), "../README.md\n");
    let ranked = out(&["search", "-m", "keyword", "hex_to_rgb", "--vimgrep"]);
    assert_eq!(ranked, "colour.py:1:5:def hex_to_rgb(code):\n");
    let json = site.run_in("app/src", &["search", "-m", "exact", "fromhex", "--json"]).json();
    assert_eq!(paths(&json), ["src/colour.py"]);
}

#[test]
fn a_search_sees_the_disk_unless_told_not_to() {
    let site = Site::app();
    site.run(&["index", "--text-only"]).ok();
    site.edit("app/src/colour.py", "hex_to_rgb", "hex_to_hsl");
    assert_eq!(site.run(&["search", "hex_to_hsl", "--mode", "exact", "--no-refresh"]).code, 1);
    assert_eq!(site.run(&["search", "hex_to_hsl", "--mode", "exact"]).code, 0);
}

#[test]
fn bad_input_names_its_cause() {
    let site = Site::app();
    let long = "x".repeat(70_000);
    let cases: [(&[&str], &str); 10] = [
        (&["search", " "], "the query is empty"),
        (&["search", &long], "64 KB"),
        (&["search", "(", "--mode", "regex"], "unclosed group"),
        (&["search", "x", "--repo", "nope", "--mode", "exact"], "choose from: app"),
        (&["search", "x", "-k", "0"], "--mode exact"),
        (&["search", "x", "-k", "51"], "at most 50"),
        (&["read", "../../etc/hostname"], "no indexed file"),
        (&["read", "README.md", "--lines", "3:2"], "line"),
        (&["read", "README.md", "--lines", "a:b"], "10:40"),
        (&["--as", "eng", "status"], "--config"),
    ];
    for (arguments, words) in cases {
        site.run(arguments).fails_with(words);
    }
    Ran::of(site.bare_command().args(["-C", "missing", "status"])).fails_with("not a folder");
}

#[test]
fn read_prints_numbered_lines_with_their_provenance() {
    let site = Site::app();
    site.commit("app", "Add backoff to the client");
    assert_eq!(
        site.run(&["read", "src/retry.py", "--lines", "8:"]).ok().out,
        "8:             return\n9:         time.sleep(2**attempt)\n"
    );
    let reply = site.run(&["read", "src/retry.py", "--lines", "1:1", "--json"]).json();
    assert_eq!((&reply["text"], &reply["total_lines"]), (&json!("1: import time"), &json!(9)));
    assert_eq!(reply["provenance"]["revision"], site.read("app/.git/refs/heads/main").trim());

    let commits =
        site.run(&["search", "backoff", "--kind", "commit", "--mode", "keyword", "--json"]).json();
    assert!(site.run(&["read", paths(&commits)[0]]).ok().out.contains("Add backoff to the client"));
}

#[test]
fn a_search_for_a_leaked_token_gives_no_all_clear() {
    let token = format!("ghp_{}", "q7Zr2".repeat(8));
    let site = Site::app();
    site.write("app/deploy.sh", &format!("login {token}\n"));
    site.write("app/.env", "MODE=test\n");
    for limit in ["0", "8"] {
        let reply = site.run(&["search", &token, "-m", "exact", "-k", limit, "--json"]).json();
        let note = "Not searched, and may hold a match: masked secrets in 1 file (\"deploy.sh\"); \
                    1 withheld environment file (\".env\").";
        assert_eq!((&reply["match"], &reply["notes"]), (&json!("weak"), &json!([note])));
    }
}

#[test]
fn index_status_and_an_empty_search_name_what_is_left_out() {
    let site = Site::app();
    site.write("app/.gitignore", "/ledger\n/scratch\n");
    site.write("app/ledger/post.py", "def post_entry(): pass\n");
    site.write("app/scratch/toy/main.py", "def post_entry(): pass\n");
    site.commit("app/ledger", "Start");
    site.commit("app", "Start");
    let commands: [&[&str]; 4] = [
        &["index", "--text-only"],
        &["status"],
        &["search", "post_entry", "-m", "exact"],
        &["search", "post_entry", "-m", "keyword"],
    ];
    for arguments in commands {
        let said_in =
            |folder| Ran::of(site.bare_command().args(["-C", folder]).args(arguments)).err;
        let (usual, ignored) = (said_in("app/src"), said_in("app/scratch/toy"));
        assert!(usual.contains("1 clone that git ignores (\"ledger/\")"), "{usual}");
        assert!(!usual.contains("was started"), "{usual}");
        assert!(ignored.contains("was started") && ignored.contains("/scratch\" in"), "{ignored}");
    }
    assert_eq!(site.run(&["search", "hex_to_rgb", "-m", "exact"]).ok().err, "");
}

#[test]
fn files_cannot_drive_the_terminal_or_hide_text() {
    let name = "odd\x1b[31m\u{202E}\n.txt";
    let site = Site::new(&[(
        &format!("app/{name}"),
        "needle \x1b]0;title\x07 \u{E0041}\u{9b} 👩\u{200D}💻\n",
    )]);
    let shown = "odd<U+001B>[31m<U+202E><U+000A>.txt";
    let commands: [&[&str]; 7] = [
        &["search", "needle", "--mode", "keyword"],
        &["search", "needle", "--mode", "exact", "-k", "0"],
        &["search", "needle", "--mode", "exact", "--json"],
        &["read", name],
        &["read", shown],
        &["read", "missing\x1b[2J"],
        &["status", name],
    ];
    for (at, arguments) in commands.iter().enumerate() {
        let ran = site.run(arguments);
        let all = ran.out + &ran.err;
        assert!(!all.contains(['\x1b', '\x07', '\u{9b}', '\u{202E}', '\u{E0041}']), "{all:?}");
        assert!(
            at > 4 || all.contains("<U+001B>]0;title<U+0007> <U+E0041><U+009B> 👩\u{200D}💻"),
            "{all:?}"
        );
    }
}

#[test]
fn colour_marks_the_match() {
    let site = Site::app();
    let mut search = site.command(&["search", "fromhex", "--mode", "keyword"]);
    let out = Ran::of(search.env("CLICOLOR_FORCE", "1")).ok().out;
    assert!(out.contains("bytes.\x1b[1m\x1b[31mfromhex\x1b[0m(code)"), "{out:?}");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let site = Site::new(&[("app/big.txt", &"a line that matches\n".repeat(20_000))]);
    let mut search = site.command(&["search", "line", "--mode", "exact", "-k", "0"]);
    let mut process = search.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    process.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = process.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn the_home_folder_is_indexed_only_when_named() {
    let site = Site::app();
    let run = |arguments: &[&str]| {
        Ran::of(
            site.bare_command()
                .current_dir(site.path("app"))
                .env("HOME", site.path("app"))
                .args(arguments),
        )
    };
    run(&["search", "import", "--mode", "exact"]).fails_with("-C DIR");
    assert!(!site.path("cache").exists());
    run(&["-C", ".", "search", "import", "--mode", "exact"]).ok();
}

#[test]
fn eval_scores_a_set_however_it_was_saved() {
    let site = Site::app();
    let set = "\u{FEFF}{\"query\": \"hex_to_rgb\", \"relevant\": [\"./src/colour.py\"], \"note\": 1}\r\n\r\n\
        {\"query\": \"fromhex\", \"relevant\": [\"README.md\"]}\r\n\
        {\"query\": \"QuuxFrobnicator\", \"relevant\": []}";
    site.write("set.jsonl", set);
    let report = site.run(&["eval", "set.jsonl", "--mode", "keyword", "--json"]).json();
    assert_eq!([&report["ndcg@10"], &report["hit@1"], &report["flagged_rightly"]], [0.5, 0.5, 1.0]);
    assert_eq!(report["worst"][0]["line"], 3);
    site.write("set.jsonl", "\n{\"query\": \"x\"}");
    site.run(&["eval", "set.jsonl"]).fails_with("line 2");
}

#[test]
fn token_and_completions_need_no_repository() {
    let site = Site::new(&[]);
    let out = site.run(&["token"]).ok().out;
    let (token, line) = out.split_once('\n').unwrap();
    assert_eq!(line, format!("token_sha256 = \"{}\"\n", hex::encode(Sha256::digest(token))));
    assert_ne!(site.run(&["token"]).out, out);
    assert!(site.run(&["completions", "bash"]).ok().out.contains("--no-refresh"));
}
