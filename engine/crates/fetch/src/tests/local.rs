//! Working offline, and from the cache of Hugging Face's own tools.

use super::*;

const OFFLINE: (&str, &str) = ("HF_HUB_OFFLINE", "1");

/// A home folder with these files in Hugging Face's cache.
fn home(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let cache = folder.path().join(".cache/huggingface/hub");
    files.iter().for_each(|(path, text)| write(&cache.join(path), text));
    folder
}

fn variable(home: &TempDir) -> (&str, &str) {
    ("HOME", home.path().to_str().unwrap())
}

#[test]
fn offline_only_the_cache_answers() {
    let (hub, (_folder, cache)) = (Server::replying(&[whole()]), cache());
    for name in [PINNED.name, "a/b"] {
        let why = config(&hub.open(name, &cache, &[OFFLINE])).unwrap_err();
        assert!(why.contains("HF_HUB_OFFLINE"), "{why}");
        config(&hub.open(name, &cache, &[("HF_HUB_OFFLINE", "0")])).unwrap();
        assert_eq!(config(&hub.open(name, &cache, &[OFFLINE])).unwrap(), TEXT);
    }
    assert_eq!(hub.requests().len(), 2);
}

#[test]
fn a_pinned_file_is_taken_from_any_commit_but_only_with_the_right_bytes() {
    let hub = Server::replying(&[whole()]);
    let damaged = ("models--pinned--model/snapshots/c0ffee/config.json", "damaged");
    let later = home(&[damaged, ("models--pinned--model/snapshots/beef/config.json", TEXT)]);
    for place in [
        ("HF_TOKEN", ""),
        ("XDG_CACHE_HOME", "~/.cache"),
        ("HF_HOME", "~/.cache/huggingface"),
        ("HF_HUB_CACHE", "~/.cache/huggingface/hub"),
    ] {
        assert_eq!(hub.config(PINNED.name, &[variable(&later), place]).unwrap(), TEXT);
        if place.0 != "HF_TOKEN" {
            hub.config(PINNED.name, &[variable(&later), (place.0, "~/none"), OFFLINE]).unwrap_err();
        }
    }
    let only_damaged = home(&[damaged, ("models--pinned--model/refs/main", "c0ffee")]);
    hub.config(PINNED.name, &[variable(&only_damaged), OFFLINE]).unwrap_err();
    assert_eq!(hub.requests().len(), 0);
    assert_eq!(hub.config(PINNED.name, &[variable(&only_damaged)]).unwrap(), TEXT);
}

#[test]
fn another_model_is_taken_and_completed_at_the_commit_that_main_was_at() {
    let home = home(&[
        ("models--a--b/refs/main", "beef"),
        ("models--a--b/snapshots/beef/config.json", "at main"),
        ("models--a--b/snapshots/abba/tokenizer.json", "earlier"),
        ("models--a--b/.no_exist/beef/modules.json", ""),
    ]);
    let (hub, (_folder, cache)) = (Server::replying(&[whole()]), cache());
    let offline = hub.open("a/b", &cache, &[variable(&home), OFFLINE]);
    assert_eq!(config(&offline).unwrap(), "at main");
    assert_eq!(offline.find("tokenizer.json").unwrap(), None);
    assert!(offline.require("tokenizer.json").unwrap_err().to_string().contains("HF_HUB_OFFLINE"));
    offline.remember_absent().unwrap();

    let online = hub.open("a/b", &cache, &[variable(&home)]);
    assert_eq!(online.find("modules.json").unwrap(), None);
    assert_eq!(online.text("tokenizer.json").unwrap().unwrap(), TEXT);
    assert!(matches!(&hub.requests()[..], [only] if only.contains("/resolve/beef/tokenizer.json")));
}
