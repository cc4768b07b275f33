//! Repositories given by URL.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;

use hmac::{Hmac, KeyInit, Mac};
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
    assert_eq!(paths(&server.exact("eng", "first draft").json), ["notes.txt"]);

    fs::rename(site.path("away"), site.path("origin")).unwrap();
    push(&site, "second draft");
    eventually(|| {
        states() == ["ready", "ready"]
            && paths(&server.exact("eng", "second draft").json) == ["notes.txt"]
    });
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
