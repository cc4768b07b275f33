//! Tests of fetching, against a local hub and a stand-in for pip.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use super::pins::{WHEELS, Wheel};
use super::{Hub, ModelFiles, runtime};
use crate::DEFAULT_RERANKER;
use crate::cache::{Cache, copy_hashing};

struct LocalHub {
    endpoint: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl LocalHub {
    /// `reply` maps the head of a request to all that follows `HTTP/1.1 `.
    fn start(reply: impl Fn(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}/", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(Result::unwrap) {
                let lines = BufReader::new(&stream).lines().map(Result::unwrap);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                seen.lock().unwrap().push(head.clone());
                write!(stream, "HTTP/1.1 {}", reply(&head)).unwrap();
            }
        });
        Self { endpoint, requests }
    }

    fn open<'a>(&self, name: &'a str, cache: &'a Cache) -> ModelFiles<'a> {
        ModelFiles::open(name, cache, Hub::new(&self.endpoint, Some("x".repeat(8)))).unwrap()
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn reply(status_and_headers: &str, body: &str) -> String {
    format!(
        "{status_and_headers}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn cache() -> (TempDir, Cache) {
    let folder = TempDir::new().unwrap();
    let cache = Cache::new(folder.path().join("cache"), |_| {});
    (folder, cache)
}

#[test]
fn each_file_is_asked_for_once_whether_or_not_it_exists() {
    let hub = LocalHub::start(|head| match head.contains("/a/b/resolve/main/config.json ") {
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
            scope.spawn(|| hub.open("a/b", &cache).require("config.json").unwrap());
        }
    });
    for _ in 0..2 {
        let files = hub.open("a/b", &cache);
        assert_eq!(files.text("config.json").unwrap().as_deref(), Some("{}"));
        assert_eq!(files.find("modules.json").unwrap(), None);
        files.remember_absent().unwrap();
    }
    assert_eq!(hub.requests().len(), 2);
    assert!(hub.requests()[0].contains("Bearer xxxxxxxx"));
    assert_eq!(reports.lock().unwrap().last(), Some(&(2, Some(2), true)));
}

#[test]
fn a_bad_download_is_refused_and_not_kept() {
    for (name, answer, cause) in [
        (DEFAULT_RERANKER, reply("200 OK", "{}"), "SHA-256"),
        (DEFAULT_RERANKER, reply("404 Not Found", ""), "HF_ENDPOINT"),
        ("a/b", "200 OK\r\nContent-Length: 9\r\n\r\n{}".into(), "cannot download"),
        ("a/b", reply("200 OK\r\nContent-Type: text/html", "Sign in"), "web page"),
        ("a/b", reply("401 Unauthorized", ""), "HF_TOKEN"),
        ("a/b", reply("503 Unavailable", ""), "503"),
    ] {
        let (hub, (_folder, cache)) = (LocalHub::start(move |_| answer.clone()), cache());
        let why = hub.open(name, &cache).require("config.json").unwrap_err().to_string();
        assert!(why.contains(cause), "{why}");
        assert!(!cache.path(&format!("models/{name}/config.json")).exists());
    }
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_host() {
    let storage = LocalHub::start(|_| reply("200 OK", "{}"));
    let elsewhere = storage.endpoint.replace("127.0.0.1", "localhost");
    let hub = LocalHub::start(move |_| reply(&format!("302 Found\r\nLocation: {elsewhere}"), ""));
    let (_folder, cache) = cache();
    hub.open("a/b", &cache).require("config.json").unwrap();
    assert!(!storage.requests()[0].contains("Bearer"));
}

#[test]
fn a_name_cannot_leave_the_cache_or_change_the_url() {
    let (_folder, cache) = cache();
    for name in
        ["", "a/..", "a/b/c", "a//b", "a/b?c", "a b", "a/b\n", "~/model", "./no-such-folder"]
    {
        assert!(ModelFiles::open(name, &cache, Hub::new("", None)).is_err(), "{name:?}");
    }
}

/// Writes a wheel, and returns its pin and a script that delivers it and counts its own runs.
fn fake_wheel(folder: &Path) -> (Wheel, String) {
    let sha256 =
        |mut bytes: &[u8]| &*copy_hashing(&mut bytes, &mut io::sink(), |_| Ok(())).unwrap().leak();
    let mut zip = zip::ZipWriter::new(io::Cursor::new(Vec::new()));
    zip.start_file("onnxruntime/capi/library", SimpleFileOptions::default()).unwrap();
    zip.write_all(b"code").unwrap();
    let bytes = zip.finish().unwrap().into_inner();
    fs::write(folder.join("a.whl"), &bytes).unwrap();
    let wheel = Wheel {
        sha256: sha256(&bytes),
        library: "library",
        library_sha256: sha256(b"code"),
        ..WHEELS[0]
    };
    (wheel, format!("ls >> '{0}/runs'; cp '{0}/a.whl' .", folder.display()))
}

#[test]
fn the_runtime_is_fetched_once_from_an_empty_folder_and_again_if_damaged() {
    let (folder, cache) = cache();
    let (wheel, script) = fake_wheel(folder.path());
    let without_pip = ["sh", "-c", "echo No module named pip >&2; exit 1"];
    let pips: [&[&str]; 3] = [&["/no/such/python"], &without_pip, &["sh", "-c", &script]];
    let fetch = || runtime::library(&cache, &wheel, &pips).unwrap();
    let runs = || fs::read_to_string(folder.path().join("runs")).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(fetch);
        }
    });
    assert_eq!(runs(), "pip.log\n");
    assert_eq!(fs::read_dir(cache.path("runtime")).unwrap().count(), 2, "the library and the lock");
    fs::write(fetch(), "cod").unwrap();
    assert_eq!(fs::read(fetch()).unwrap(), b"code");
    assert_eq!(runs().lines().count(), 2);
}

#[test]
fn a_runtime_that_cannot_be_had_names_the_cause_and_the_mend() {
    let (folder, cache) = cache();
    let (_, wrong_wheel) = fake_wheel(folder.path());
    for (pip, cause) in [
        (["sh", "-c", &wrong_wheel], "SHA-256"),
        (["sh", "-c", "echo ERROR: no index >&2; exit 1"], "no index"),
        (["/no/such/python", "-m", "pip"], "install Python"),
    ] {
        let why = runtime::library(&cache, &WHEELS[0], &[&pip]).unwrap_err().to_string();
        assert!(why.contains(cause) && why.contains("ORT_DYLIB_PATH"), "{why}");
    }
}
