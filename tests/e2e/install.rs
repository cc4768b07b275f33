//! What a new machine may have: no network, a proxy, a broken runtime.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Command;

use crate::support::{Ran, Server, Site, eventually, paths, token};

#[test]
fn a_runtime_that_crashes_leaves_text_search_working() {
    let site = Site::app();
    // Only the runtime can run an exported graph, and it is tried before that is read.
    site.write(
        "winze.toml",
        "[[repo]]\nname = 'app'\npath = 'app'\n[models]\nembedder = './own'\n",
    );
    for file in ["config.json", "tokenizer.json", "model.onnx"] {
        site.write(&format!("own/{file}"), "{}");
    }
    let at_load = "__attribute__((constructor)) static void start(void) { __builtin_trap(); }";
    for (name, code, cause) in [
        ("at-load", at_load, "crashed"),
        ("at-use", "void abort(void); void OrtGetApiBase(void) { abort(); }", "crashed"),
        ("other", "int other;", "OrtGetApiBase"),
    ] {
        site.write("library.c", code);
        let mut cc = Command::new("cc");
        Ran::of(cc.current_dir(&site.root).args(["-shared", "-fPIC", "library.c", "-o", name]))
            .ok();
        let run =
            |arguments| Ran::of(site.command(arguments).env("ORT_DYLIB_PATH", site.path(name)));
        let reply = run(&["search", "--json", "wait longer after a failure"]).ok().json();
        assert_eq!(paths(&reply)[0], "src/retry.py");
        let notes = reply["notes"].to_string();
        assert!(notes.contains(cause) && notes.contains("ORT_DYLIB_PATH"), "{reply}");
        run(&["index"]).fails_with(cause);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_default_models_need_the_runtime_only_where_the_kernels_cannot_run() {
    let site = Site::app();
    let mut search = site.command(&["search", "--json", "convert a colour string"]);
    let reply = Ran::of(search.env("ORT_DYLIB_PATH", site.path("none"))).ok().json();
    assert_eq!(reply["mode"] == "hybrid", is_x86_feature_detected!("avx2"), "{reply}");
}

#[test]
fn offline_with_no_model_text_search_answers_and_says_why() {
    let site = Site::app();
    let mut search = site.command(&["search", "--json", "wait longer after a failure"]);
    search.env("WINZE_MODEL_CACHE", site.path("models")).env("HF_HUB_CACHE", site.path("none"));
    let reply = Ran::of(search.env("HF_HUB_OFFLINE", "1")).ok().json();
    assert_eq!(paths(&reply)[0], "src/retry.py");
    assert!(reply["notes"].to_string().contains("HF_HUB_OFFLINE"), "{reply}");
}

#[test]
fn a_server_is_asked_through_the_proxy_unless_that_would_show_the_token() {
    let site = Site::company("");
    site.run(&["index", "--text-only"]).ok();
    let (server, proxy) = (Server::start(&site), TcpListener::bind("127.0.0.1:0").unwrap());
    let ask = |url: &str| {
        let mut status = site.bare_command();
        for name in ["NO_PROXY", "no_proxy", "HTTPS_PROXY", "https_proxy"] {
            status.env_remove(name);
        }
        status.env("ALL_PROXY", proxy.local_addr().unwrap().to_string());
        Ran::of(status.env("WINZE_TOKEN", token("eng")).args(["--server", url, "status"]))
    };
    assert!(ask(&server.url).ok().out.contains("mono"));
    let listener = proxy.try_clone().unwrap();
    let asked = std::thread::spawn(move || {
        BufReader::new(listener.accept().unwrap().0).lines().next().unwrap().unwrap()
    });
    assert_eq!(ask(&server.url.replace("http:", "https:")).code, 2);
    eventually(|| asked.is_finished());
    assert!(asked.join().unwrap().starts_with("CONNECT 127.0.0.1:"));
}

#[test]
fn each_command_has_a_man_page() {
    let site = Site::new(&[]);
    site.run(&["man", "man1"]).ok();
    assert!(site.read("man1/winze.1").contains(r"winze\-search(1)"));
    assert!(site.read("man1/winze-search.1").contains(r"\-\-no\-refresh"));
    assert!(site.read("man1/winze-grep.1").contains(r"\-\-fixed\-strings"));
    site.run(&["man", "man1/winze.1"]).fails_with("cannot write man pages");
}
