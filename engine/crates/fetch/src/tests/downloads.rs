//! Asking the hub: what is kept, retries, resumption and tokens.

use super::*;

#[test]
fn each_file_is_asked_for_once_whether_or_not_it_exists() {
    let hub = Server::start(|head| match head.contains("/a/b/resolve/main/config.json ") {
        true => reply("200 OK", "{}"),
        false => reply("404 Not Found", ""),
    });
    let (folder, reports) = (TempDir::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let seen = reports.clone();
    let cache = Cache::new(folder.path().into(), move |download| {
        seen.lock().unwrap().push((download.done, download.total, download.finished));
    });
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| hub.open("a/b", &cache, &[]).require("config.json").unwrap());
        }
    });
    for _ in 0..2 {
        let files = hub.open("a/b", &cache, &[]);
        assert_eq!(files.text("config.json").unwrap().as_deref(), Some("{}"));
        assert_eq!(files.find("modules.json").unwrap(), None);
        files.remember_absent().unwrap();
    }
    assert_eq!(hub.requests().len(), 2);
    assert_eq!(reports.lock().unwrap().last(), Some(&(2, Some(2), true)));
}

#[test]
fn a_name_cannot_leave_the_cache_or_change_the_url() {
    let (_folder, cache) = cache();
    for name in
        ["", "a/..", "a/b/c", "a//b", "a/b?c", "a b", "a/b\n", "~/model", "./no-such-folder"]
    {
        assert!(ModelFiles::open(name, &cache, Hub::new(&|_| None)).is_err(), "{name:?}");
    }
}

#[test]
fn a_bad_download_is_refused_and_not_kept() {
    for (name, answer, cause, requests) in [
        (PINNED.name, reply("200 OK", "{}"), "SHA-256", 1),
        (PINNED.name, reply("404 Not Found", ""), "HF_ENDPOINT", 1),
        ("a/b", cut("200 OK", TEXT, 9), "cannot download", 6),
        (
            "a/b",
            reply("200 OK\r\nContent-Type: text/html; charset=utf-8", "Sign in"),
            "web page",
            1,
        ),
        ("a/b", reply("401 Unauthorized", ""), "HF_TOKEN", 1),
        ("a/b", reply("400 Bad Request", ""), "400", 1),
        ("a/b", reply("503 Unavailable", ""), "503", 6),
        ("a/b", reply("429 Slow\r\nRetry-After: 3600", ""), "a wait of 3600s", 1),
        ("a/b", reply("429 Slow\r\nRateLimit: \"resolvers\";r=0;t=900", ""), "a wait of 901s", 1),
    ] {
        let (hub, (_folder, cache)) = (Server::replying(&[answer]), cache());
        let why = config(&hub.open(name, &cache, &[])).unwrap_err();
        assert!(why.contains(cause), "{why}");
        assert_eq!(hub.requests().len(), requests, "{why}");
        assert!(!cache.path(&format!("models/{name}/config.json")).exists());
    }
}

#[test]
fn a_busy_hub_is_asked_again() {
    let within_limit = "502 Bad Gateway\r\nRateLimit: \"resolvers\";r=7;t=900";
    let busy = ["429 Slow\r\nRetry-After: 0", "429 Slow", within_limit, "not a status"];
    let hub = Server::replying(&[&busy.map(|status| reply(status, ""))[..], &[whole()]].concat());
    assert_eq!(hub.config("a/b", &[]).unwrap(), TEXT);
    assert_eq!(hub.requests().len(), 5);
}

#[test]
fn a_wait_ends_when_the_download_is_no_longer_wanted() {
    let (_folder, cache) = cache();
    let downloads = cache.downloads.clone();
    let hub = Server::start(move |_| {
        downloads.cancel();
        reply("429 Slow\r\nRetry-After: 300", "")
    });
    config(&hub.open("a/b", &cache, &[])).unwrap_err();
    assert_eq!(hub.requests().len(), 1);
}

/// A reply that ends after `sent` bytes of its body.
fn cut(status_and_headers: &str, body: &str, sent: usize) -> String {
    let whole = reply(status_and_headers, body);
    whole[..whole.len() - body.len() + sent].into()
}

fn partial(start: usize, tag: &str) -> String {
    format!("206 Partial Content\r\nETag: {tag}\r\nContent-Range: bytes {start}-9/10")
}

#[test]
fn a_download_that_is_cut_goes_on_for_as_long_as_it_gets_further() {
    let mut replies = vec![cut("200 OK\r\nETag: \"a\"", TEXT, 1)];
    replies.extend((1..10).map(|start| cut(&partial(start, "\"a\""), &TEXT[start..], 1)));
    let storage = Server::replying(&replies);
    let hub = Server::replying(&[reply(&format!("302 Found\r\nLocation: {}", storage.url), "")]);
    assert_eq!(hub.config("a/b", &[]).unwrap(), TEXT);
    let ranges: Vec<_> = (1..10).map(|start| format!("bytes={start}-")).collect();
    assert_eq!(storage.headers("range")[1..], ranges);
    assert_eq!(storage.headers("if-range")[1], "\"a\"");
}

#[test]
fn a_later_start_goes_on_with_a_download() {
    for (name, ok) in [(PINNED.name, "200 OK"), ("a/b", "200 OK\r\nETag: \"a\"")] {
        let rest = reply(&partial(9, "\"a\""), "9");
        let hub = Server::replying(&[cut(ok, TEXT, 9), reply("400 Bad Request", ""), rest]);
        let (_folder, cache) = cache();
        config(&hub.open(name, &cache, &[])).unwrap_err();
        assert_eq!(config(&hub.open(name, &cache, &[])).unwrap(), TEXT);
        assert_eq!(hub.headers("range"), ["", "bytes=9-", "bytes=9-"]);
        let left = fs::read_dir(cache.path(&format!("models/{name}"))).unwrap();
        assert_eq!(left.count(), 2, "the file and the lock");
    }
}

#[test]
fn parts_of_two_files_are_never_joined() {
    let other = |tag: &str| cut(&format!("200 OK{tag}"), "abcdefghij", 4);
    let tagged = || other("\r\nETag: \"a\"");
    let rest = |start: usize, tag| reply(&partial(start, tag), &TEXT[start..]);
    for (name, replies, ranges) in [
        ("a/b", vec![other("")], &["", ""][..]),
        ("a/b", vec![other("\r\nETag: W/\"a\"")], &["", ""]),
        ("a/b", vec![tagged()], &["", "bytes=4-"]),
        ("a/b", vec![tagged(), rest(4, "\"b\"")], &["", "bytes=4-", ""]),
        ("a/b", vec![tagged(), rest(2, "\"a\"")], &["", "bytes=4-", ""]),
        ("a/b", vec![tagged(), reply("416 Too Far", "")], &["", "bytes=4-", ""]),
        (PINNED.name, vec![tagged(), rest(4, "\"a\"")], &["", "bytes=4-", ""]),
    ] {
        let hub = Server::replying(&[replies, vec![whole()]].concat());
        assert_eq!(hub.config(name, &[]).unwrap(), TEXT);
        assert_eq!(hub.headers("range"), ranges);
    }
}

#[test]
fn the_token_follows_a_redirect_only_within_the_hub() {
    let to = |url: &str| reply(&format!("302 Found\r\nLocation: {url}"), "");
    let storage = Server::replying(&[to("/further"), whole()]);
    let hub = Server::replying(&[to("/renamed"), to(&storage.url)]);
    hub.config("a/b", &[("HF_TOKEN", "given")]).unwrap();
    assert_eq!(hub.headers("authorization"), ["bearer given"; 2]);
    assert_eq!(storage.headers("authorization"), [""; 2]);
}

#[test]
fn the_saved_token_is_sent_once_the_hub_asks_for_one() {
    let folder = TempDir::new().unwrap();
    write(&folder.path().join(".cache/huggingface/token"), "saved\n");
    write(&folder.path().join("hf/token"), "moved");
    let home = ("HOME", folder.path().to_str().unwrap());
    for (variable, sent) in [
        (("HF_TOKEN", ""), &["", "bearer saved"][..]),
        (("HF_HOME", "~/hf"), &["", "bearer moved"]),
        (("HF_TOKEN_PATH", "~/hf/token"), &["", "bearer moved"]),
        (("HF_TOKEN", "given"), &["bearer given"]),
        (("HF_HUB_DISABLE_IMPLICIT_TOKEN", "true"), &[""]),
    ] {
        let hub = Server::replying(&[reply("401 Unauthorized", "")]);
        hub.config("a/b", &[home, variable]).unwrap_err();
        assert_eq!(hub.headers("authorization"), sent, "{variable:?}");
    }
}
