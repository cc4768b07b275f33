//! Repositories given by URL.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::support::{Server, Site, eventually, files_under, paths, token};

fn with_remote(site: &Site, url: &str, more: &str) {
    let repo = format!(
        "[[repo]]\nname = 'far'\nurl = '{url}'\ntenant = 'acme'\nreaders = ['eng']\n{more}\n"
    );
    site.write("winze.toml", &(site.read("winze.toml") + &repo));
}

fn push(site: &Site, text: &str) {
    site.write("origin/notes.txt", text);
    site.commit("origin", text);
}

#[test]
fn a_signed_webhook_brings_a_push_in() {
    let (site, secret) = (Site::company(""), token("hook"));
    push(&site, "first draft");
    let url = format!("file://{}", site.path("origin").display());
    with_remote(
        &site,
        &url,
        &format!("branch = 'main'\npoll_seconds = 3600\nwebhook_secret = '{secret}'"),
    );
    let server = Server::start(&site).ready("eng");
    assert_eq!(paths(&server.exact("eng", "first draft").json), ["notes.txt"]);

    push(&site, "second draft");
    let hook = |repo: &str, secret: &str| {
        let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update("{}");
        let signature = format!("sha256={}", hex::encode(mac.finalize().into_bytes()));
        let reply = server.send(
            "POST",
            &format!("/webhook/{repo}"),
            &[("x-hub-signature-256", &signature)],
            "{}",
        );
        (reply.status, reply.text)
    };
    assert_eq!(hook("far", "wrong").0, 401);
    assert_eq!([hook("mono", ""), hook("missing", "")], [hook("far", "wrong"), hook("far", "")]);
    assert_eq!(server.exact("eng", "second draft").json["total"]["files"], 0);
    assert_eq!(hook("far", &secret).0, 202);
    eventually(|| paths(&server.exact("eng", "second draft").json) == ["notes.txt"]);

    push(&site, "third draft");
    let gitlab = |repo: &str, secret: &str| {
        server.send("POST", &format!("/webhook/{repo}"), &[("x-gitlab-token", secret)], "{}").status
    };
    assert_eq!([gitlab("far", "wrong"), gitlab("far", ""), gitlab("mono", "")], [401; 3]);
    assert_eq!(gitlab("far", &secret), 202);
    eventually(|| paths(&server.exact("eng", "third draft").json) == ["notes.txt"]);
}

#[test]
fn a_remote_that_fails_keeps_its_index_and_recovers() {
    let site = Site::company("");
    push(&site, "first draft");
    with_remote(&site, "origin", "poll_seconds = 1\nhistory = 0");
    let server = Server::start(&site).ready("eng");
    let states =
        || server.repos("eng").iter().map(|repo| repo["state"].clone()).collect::<Vec<_>>();
    fs::rename(site.path("origin"), site.path("away")).unwrap();
    eventually(|| states() == ["ready", "failed"]);
    let health = server.health();
    let degraded =
        json!({ "status": "degraded", "configuration": "current", "failed_repositories": 1 });
    assert_eq!((health.status, health.json), (200, degraded));
    assert_eq!(paths(&server.exact("eng", "first draft").json), ["notes.txt"]);

    fs::rename(site.path("away"), site.path("origin")).unwrap();
    push(&site, "second draft");
    eventually(|| {
        states() == ["ready", "ready"]
            && paths(&server.exact("eng", "second draft").json) == ["notes.txt"]
    });
    assert_eq!(server.health().json["status"], "ok");
    let commits = ["search", "draft", "--kind", "commit", "--mode", "exact", "--repo", "far"];
    assert_eq!(site.run(&commits).code, 1);
}

#[test]
fn a_missing_folder_does_not_stop_the_others() {
    let site = Site::company("");
    fs::remove_dir_all(site.path("mono")).unwrap();
    site.run(&["index", "--text-only"]).fails_with("mono");
    let server = Server::start(&site).ready("rival");
    eventually(|| server.repos("eng")[0]["state"] == "failed");
    site.write("mono/payments/vault.py", "");
    site.write("mono/back.txt", "it is back");
    eventually(|| paths(&server.exact("eng", "it is back").json) == ["back.txt"]);
}

#[test]
fn credentials_in_a_url_reach_no_reply_log_or_file() {
    let (site, password) = (Site::company(""), token("password"));
    // A git host that quotes the password back in its error.
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    with_remote(
        &site,
        &format!("http://bot:{password}@{}/far.git", host.local_addr().unwrap()),
        "",
    );
    let body = format!("{password} is not allowed");
    std::thread::spawn(move || {
        for mut stream in host.incoming().flatten() {
            let _ = stream.read(&mut [0; 8192]);
            let head = "HTTP/1.1 403 Forbidden\r\nconnection: close\r\ncontent-type: text/plain";
            let _ = write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        }
    });

    let index = site.run(&["index", "--text-only"]);
    assert!(index.code == 2 && index.err.contains("*** is not allowed"), "{}", index.err);
    let server = Server::start(&site);
    eventually(|| server.repos("eng")[1]["state"] == "failed");
    let status = site.run(&["status"]);
    let said = [index.err, status.out, status.err, server.exact("eng", "ledger").text];
    drop(server);
    let files = files_under(&site.root).into_iter().filter(|file| !file.ends_with("winze.toml"));
    let written =
        files.map(|file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned());
    for text in written.chain(said) {
        assert!(!text.contains(&password), "{text}");
    }
}

/// A site whose repository `far` has two files and two commits, and is indexed. Also its clone.
fn cloned(more: &str) -> (Site, PathBuf) {
    let site = Site::new(&[("winze.toml", crate::support::NO_MODEL)]);
    site.write(
        "winze.toml",
        &(site.read("winze.toml") + &crate::support::user("eng", "acme", "eng")),
    );
    site.write("origin/deep/plan.txt", "a draft of the plan");
    push(&site, "first draft");
    push(&site, "second draft");
    with_remote(&site, "origin", more);
    site.run(&["index", "--text-only"]).ok();
    let clones = fs::read_dir(site.path("cache/clones")).unwrap();
    let clone = clones.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
    (site, clone)
}

fn drafts(site: &Site) -> Value {
    site.run(&["search", "draft", "--mode", "exact", "--json"]).json()
}

#[track_caller]
fn assert_whole(reply: &Value, state: &str) {
    let mut found = paths(reply);
    found.sort_unstable();
    assert_eq!(found, ["deep/plan.txt", "notes.txt"], "{reply}");
    assert_eq!(reply["repos"][0]["state"], state, "{reply}");
}

fn spoil_objects(clone: &Path) {
    for object in files_under(&clone.join(".git/objects")) {
        fs::remove_file(&object).unwrap();
        fs::write(object, "rubbish").unwrap();
    }
}

/// The clone's own objects are enough to undo these.
const TREE_DAMAGE: [fn(&Path); 4] = [
    |clone| fs::remove_dir_all(clone.join("deep")).unwrap(),
    |clone| fs::write(clone.join("notes.txt"), "altered").unwrap(),
    |clone| fs::write(clone.join("stray.txt"), "a stray draft").unwrap(),
    |clone| fs::write(clone.join(".git/index"), "rubbish").unwrap(),
];

#[test]
fn a_damaged_clone_is_mended_by_the_next_fetch() {
    let (site, clone) = cloned("");
    let worse: [fn(&Path); 7] = [
        |clone| fs::write(clone.join(".git/HEAD.lock"), "").unwrap(),
        |clone| fs::write(clone.join(".git/refs/remotes/origin/followed"), "rubbish").unwrap(),
        |clone| fs::write(clone.join(".git/config"), "[rubbish").unwrap(),
        spoil_objects,
        |clone| fs::remove_dir_all(clone.join(".git")).unwrap(),
        |clone| fs::remove_file(clone.with_extension("fetched")).unwrap(),
        |clone| fs::remove_dir_all(clone.parent().unwrap()).unwrap(),
    ];
    for (number, damage) in TREE_DAMAGE.iter().chain(&worse).enumerate() {
        damage(&clone);
        // Mending must not depend on a new commit, nor stand in its way.
        if number >= TREE_DAMAGE.len() && number % 2 == 0 {
            push(&site, &format!("draft {number}"));
        }
        site.run(&["index", "--text-only"]).ok();
        assert_eq!(
            fs::read_to_string(clone.join("notes.txt")).unwrap(),
            site.read("origin/notes.txt")
        );
        assert_whole(&drafts(&site), "ready");
        site.git(clone.to_str().unwrap(), &["fsck"]);
    }
}

#[test]
fn a_lost_object_of_an_old_commit_is_fetched_again() {
    let (site, clone) = cloned("");
    let mut git = std::process::Command::new("git");
    let id =
        crate::support::Ran::of(git.current_dir(&clone).args(["rev-parse", "HEAD~^{tree}"])).out;
    fs::remove_file(clone.join(".git/objects").join(&id[..2]).join(id[2..].trim())).unwrap();
    site.run(&["index", "--text-only"]).ok();
    site.git(clone.to_str().unwrap(), &["fsck"]);
}

#[test]
fn without_its_remote_a_clone_is_restored_or_else_kept_and_called_failed() {
    let (site, clone) = cloned("");
    fs::rename(site.path("origin"), site.path("away")).unwrap();
    for damage in TREE_DAMAGE {
        damage(&clone);
        assert_whole(&drafts(&site), "ready");
    }
    spoil_objects(&clone);
    fs::remove_file(clone.join("notes.txt")).unwrap();
    let before = files_under(&clone);
    site.run(&["index", "--text-only"]).fails_with("cannot fetch");
    assert_whole(&drafts(&site), "failed");
    let server = Server::start(&site);
    eventually(|| server.repos("eng")[0]["state"] == "failed");
    assert_whole(&server.exact("eng", "draft").json, "failed");
    assert_eq!(files_under(&clone), before);
}

#[test]
fn a_server_mends_its_clone_and_follows_a_change_of_object_format() {
    let (site, clone) = cloned("poll_seconds = 1");
    let server = Server::start(&site).ready("eng");
    for (format, digits) in [("sha256", 64), ("sha1", 40)] {
        fs::remove_dir_all(site.path("origin/.git")).unwrap();
        site.git("origin", &["init", "-q", "-b", "main", "--object-format", format]);
        push(&site, &format!("{format} draft"));
        eventually(|| paths(&server.exact("eng", format).json) == ["notes.txt"]);
        let head = fs::read_to_string(clone.join(".git/HEAD")).unwrap();
        assert_eq!(head.trim().len(), digits);
    }
    fs::remove_dir_all(&clone).unwrap();
    eventually(|| {
        let reply = server.exact("eng", "draft").json;
        clone.join("notes.txt").exists()
            && paths(&reply).len() == 2
            && reply["repos"][0]["state"] == "ready"
    });
}

#[test]
fn a_server_undoes_damage_between_polls() {
    let (site, clone) = cloned("poll_seconds = 3600");
    let stamp = || clone.with_extension("fetched").metadata().unwrap().modified().unwrap();
    let before = stamp();
    let server = Server::start(&site);
    eventually(|| stamp() != before);
    let server = server.ready("eng");
    fs::remove_file(clone.join("notes.txt")).unwrap();
    eventually(|| {
        let reply = server.exact("eng", "draft").json;
        clone.join("notes.txt").exists() && paths(&reply).len() == 2
    });
}

#[test]
fn a_reply_from_an_old_clone_says_so() {
    let (site, clone) = cloned("");
    assert!(drafts(&site)["notes"].is_null());
    let stamp = File::open(clone.with_extension("fetched")).unwrap();
    stamp.set_modified(SystemTime::now() - Duration::from_secs(9 * 86_400 + 60)).unwrap();
    // Mending it is no fetch.
    fs::remove_file(clone.join("notes.txt")).unwrap();
    let said = site.run(&["search", "absent", "--mode", "exact"]).err;
    assert!(said.contains("far was last fetched 9 days ago"), "{said}");
    site.run(&["index", "--text-only"]).ok();
    assert!(drafts(&site)["notes"].is_null());
}

#[test]
fn a_search_gives_up_on_a_held_clone_or_a_silent_remote_and_says_which() {
    let (site, clone) = cloned("[limits]\ndeadline_ms = 1500");
    let lock = File::open(clone.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    assert_whole(&drafts(&site), "ready");
    fs::remove_file(clone.join("notes.txt")).unwrap();
    let reply = drafts(&site);
    assert_whole(&reply, "failed");
    assert!(reply["notes"].to_string().contains("waiting for another winze"), "{reply}");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    site.edit("winze.toml", "'origin'", &format!("'git://{}/a'", silent.local_addr().unwrap()));
    let said = site.run(&["search", "draft", "--mode", "exact"]).err;
    assert!(said.contains("waiting for git") && said.contains("`winze index`"), "{said}");
}

#[test]
#[cfg(target_os = "linux")]
fn credentials_in_a_url_reach_the_host_but_not_the_process_list() {
    use std::io::{BufRead, BufReader};

    use base64::Engine;

    let secret = token("listed");
    for (given, sent) in [
        (format!("bot:{secret}%2F%20%24"), format!("bot:{secret}/ $")),
        (secret.clone(), format!("{secret}:")),
    ] {
        let (site, host) = (Site::company(""), TcpListener::bind("127.0.0.1:0").unwrap());
        with_remote(&site, &format!("http://{given}@{}/far.git", host.local_addr().unwrap()), "");
        let _server = Server::start(&site);
        let (_waiting, header) = host
            .incoming()
            .flatten()
            .find_map(|mut stream| {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let header =
                    head.iter().find_map(|line| line.strip_prefix("Authorization: Basic "));
                if header.is_none() {
                    let refusal = "HTTP/1.1 401 No\r\nwww-authenticate: Basic realm=\"git\"\r\n";
                    write!(stream, "{refusal}connection: close\r\ncontent-length: 0\r\n\r\n")
                        .unwrap();
                }
                Some((stream, header?.to_owned()))
            })
            .unwrap();
        assert_eq!(header, base64::prelude::BASE64_STANDARD.encode(sent));
        let processes = fs::read_dir("/proc").unwrap().flatten();
        let lines =
            processes.filter_map(|entry| fs::read_to_string(entry.path().join("cmdline")).ok());
        let address = host.local_addr().unwrap().to_string();
        let ours: Vec<_> = lines.filter(|line| line.contains(&address)).collect();
        assert!(!ours.is_empty() && ours.iter().all(|line| !line.contains(&secret)), "{ours:?}");
    }
}
