//! What is forgotten follows its source, and no other.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};

use crate::support::{Mcp, NO_MODEL, Ran, Server, Site, eventually, files_under, paths};

const WORD: &str = "zyzzyvaq";
const SEARCH: [&str; 4] = ["search", WORD, "--mode", "exact"];

/// A tree with a file to forget. Trees with different `topic`s share nothing else.
fn plant(site: &Site, folder: &str, topic: &str) {
    site.write(&format!("{folder}/bad.txt"), &format!("{WORD}\n"));
    for name in ["one.txt", "two.txt"] {
        site.write(&format!("{folder}/{name}"), &format!("{topic} in {name}\n"));
    }
}

fn planted() -> Site {
    let site = Site::new(&[]);
    plant(&site, "app", "gardens");
    site
}

fn configure(site: &Site, repos: &[(&str, &str)]) {
    let tables = repos.iter().map(|(name, rest)| format!("[[repo]]\nname = '{name}'\n{rest}\n"));
    site.write("winze.toml", &(tables.collect::<String>() + NO_MODEL));
}

fn forget(site: &Site, repo: &str) -> Ran {
    site.run(&["forget", "--repo", repo, "--path", "bad.txt"]).ok()
}

fn search_in(site: &Site, folder: &str) -> Ran {
    Ran::of(site.bare_command().args(["-C", folder]).args(SEARCH))
}

fn rename(site: &Site, from: &str, to: &str) {
    fs::rename(site.path(from), site.path(to)).unwrap();
}

/// As a move to another file system does it.
fn move_by_copying(site: &Site, from: &str, to: &str) {
    Ran::of(Command::new("cp").arg("-R").args([site.path(from), site.path(to)])).ok();
    fs::remove_dir_all(site.path(from)).unwrap();
}

/// Whether any index under `cache` has the word, which is too short to be compressed.
fn is_stored(site: &Site, cache: &str) -> bool {
    let files = files_under(&site.path(cache).join("indexes"));
    let read = files.iter().filter_map(|file| fs::read(file).ok());
    read.into_iter().any(|bytes| bytes.windows(WORD.len()).any(|at| at == WORD.as_bytes()))
}

/// The name that version 0.1 gave to a source's files in the state folder.
fn released_key(source: &Path) -> String {
    let source = source.to_str().unwrap();
    let hash = Sha256::new().chain_update(source.len().to_le_bytes()).chain_update(source);
    hex::encode(&hash.finalize()[..12])
}

#[test]
fn a_list_holds_for_every_spelling_of_its_url() {
    let site = Site::new(&[]);
    configure(&site, &[("first", "url = 'https://git.example/team/app.git'")]);
    forget(&site, "first");
    configure(
        &site,
        &[
            ("ssh", "url = 'ssh://git@GIT.example:22/team/app/'"),
            ("scp", "url = 'me@git.example:team/app.git'\nbranch = 'next'"),
            ("sibling", "url = 'https://git.example/team/app2'"),
            ("port", "url = 'https://git.example:8443/team/app'"),
        ],
    );
    assert_eq!(site.run(&["forget", "--list"]).ok().out, "ssh\tbad.txt\nscp\tbad.txt\n");
    site.run(&["forget", "--repo", "port", "--path", "bad.txt", "--undo"]).fails_with("--list");
    site.run(&["forget", "--repo", "scp", "--path", "bad.txt", "--undo"]).ok();
    assert_eq!(site.run(&["forget", "--list"]).ok().out, "");
    assert!(files_under(&site.path("state")).iter().all(|file| file.ends_with("lists.lock")));
}

#[test]
fn a_list_follows_a_folder_through_moves_and_warns_another_that_takes_its_place() {
    let site = planted();
    forget(&site, "app");
    rename(&site, "app", "second");
    let ran = search_in(&site, "second");
    assert!(ran.code == 1 && !ran.err.contains("kept out"), "{}", ran.err);

    move_by_copying(&site, "second", "third");
    let ran = search_in(&site, "third");
    assert!(ran.code == 1 && ran.err.contains("kept out"), "{}", ran.err);
    plant(&site, "third", "rewritten");
    assert_eq!(search_in(&site, "third").code, 1);

    plant(&site, "elsewhere/app", "engines");
    search_in(&site, "elsewhere/app").ok();
    plant(&site, "app", "harbours");
    assert!(search_in(&site, "app").err.contains("an earlier folder"));
}

#[test]
fn a_list_follows_a_configured_repository_when_its_name_and_place_change() {
    let site = planted();
    configure(&site, &[("old", "path = 'app'")]);
    forget(&site, "old");
    move_by_copying(&site, "app", "moved");
    configure(&site, &[("new", "path = 'moved'")]);
    assert_eq!(site.run(&SEARCH).code, 1);

    fs::remove_dir_all(site.path("moved")).unwrap();
    plant(&site, "exported", "all new");
    configure(&site, &[("new", "path = 'exported'")]);
    assert_eq!(site.run(&SEARCH).code, 1);
    site.run(&["forget", "--repo", "new", "--path", "bad.txt", "--undo"]).ok();
    site.run(&SEARCH).ok();
}

#[test]
fn clones_and_worktrees_share_a_list_but_strangers_and_other_tenants_do_not() {
    let site = planted();
    site.commit("app", "Start");
    plant(&site, "stranger", "engines");
    site.commit("stranger", "Start");
    site.git("app", &["worktree", "add", "-q", "../linked"]);
    site.git(".", &["clone", "-q", "--bare", "app", "hub.git"]);
    site.git(".", &["clone", "-q", "hub.git", "clone"]);
    site.git(".", &["clone", "-q", "hub.git", "theirs"]);
    let repos = [
        ("app", "path = 'app'"),
        ("linked", "path = 'linked'"),
        ("clone", "path = 'clone'"),
        ("far", "url = 'hub.git'"),
        ("stranger", "path = 'stranger'"),
        ("theirs", "path = 'theirs'\ntenant = 'globex'"),
    ];
    configure(&site, &repos);
    site.run(&["index", "--text-only"]).ok();
    let holders = || site.run(&[&SEARCH[..], &["--no-refresh"]].concat()).ok().out;
    let trees = || repos[..3].iter().map(|(name, _)| files_under(&site.path(name))).collect();
    let before: Vec<_> = trees();

    assert_eq!(forget(&site, "app").out.matches("removed 1 file").count(), 4);
    let left = holders();
    assert!(left.lines().count() == 2 && left.contains("stranger") && left.contains("theirs"));
    assert_eq!(site.run(&["forget", "--list"]).ok().out.lines().count(), 4);
    assert!(search_in(&site, "clone").err.contains("kept out"));
    let ran = search_in(&site, "linked");
    assert!(ran.code == 1 && !ran.err.contains("kept out"), "{}", ran.err);

    let undone = site.run(&["forget", "--repo", "far", "--path", "bad.txt", "--undo"]).ok();
    assert!(undone.err.contains("undone there too"), "{}", undone.err);
    assert_eq!((holders().lines().count(), trees()), (6, before));
}

#[test]
fn forget_reaches_the_indexes_of_earlier_names_and_places() {
    let site = planted();
    for (name, source) in [("first", "path = 'app'"), ("second", "path = 'app'")] {
        configure(&site, &[(name, source)]);
        site.run(&["index", "--text-only"]).ok();
    }
    rename(&site, "app", "moved");
    configure(&site, &[("third", "path = 'moved'")]);
    let mut in_home = site.command(&["index", "--text-only"]);
    Ran::of(in_home.env_remove("WINZE_CACHE")).ok();
    let home =
        if cfg!(target_os = "macos") { "home/Library/Caches/winze" } else { "home/.cache/winze" };
    assert!(is_stored(&site, "cache") && is_stored(&site, home));
    assert_eq!(forget(&site, "third").out.matches("removed 1 file").count(), 3);
    assert!(!is_stored(&site, "cache") && !is_stored(&site, home));
}

#[test]
fn a_list_holds_whichever_variables_winze_is_started_with() {
    for variable in ["XDG_STATE_HOME", "WINZE_STATE"] {
        for is_set_first in [true, false] {
            let site = planted();
            let run = |is_set: bool, arguments: &[&str]| {
                let mut command = site.command(arguments);
                command.env_remove("WINZE_STATE");
                match is_set {
                    true => command.env(variable, site.path("chosen")),
                    false => command.env_remove("WINZE_CACHE"),
                };
                Ran::of(&mut command)
            };
            let forget = ["forget", "--repo", "app", "--path", "bad.txt"];
            run(!is_set_first, &SEARCH).ok();
            run(is_set_first, &forget).ok();
            assert_eq!(run(!is_set_first, &[&SEARCH[..], &["--no-refresh"]].concat()).code, 1);
            assert_eq!(run(!is_set_first, &SEARCH).code, 1);
            assert_eq!(run(!is_set_first, &["forget", "--list"]).ok().out, "app\tbad.txt\n");
            run(!is_set_first, &[&forget[..], &["--undo"]].concat()).ok();
            run(is_set_first, &SEARCH).ok();
        }
    }
}

#[test]
fn a_running_server_obeys_what_is_forgotten_through_an_index_that_is_not_its_own() {
    let site = planted();
    configure(&site, &[("app", "path = 'app'")]);
    let mut server = site.command(&[]);
    server.env_remove("WINZE_STATE").env("WINZE_CACHE", site.path("apart"));
    let mut mcp = Mcp::start(&mut server).ready();
    assert_eq!(paths(&mcp.exact(WORD)), ["bad.txt"]);
    forget(&site, "app");
    assert!(paths(&mcp.exact(WORD)).is_empty());
    eventually(|| !is_stored(&site, "apart"));
    site.run(&["forget", "--repo", "app", "--path", "bad.txt", "--undo"]).ok();
    eventually(|| paths(&mcp.exact(WORD)) == ["bad.txt"]);
}

#[test]
fn lists_and_tokens_of_the_first_release_carry_over() {
    let site = planted();
    let (key, token) = (released_key(&site.path("app")), crate::support::token("owner"));
    site.write(&format!("state/forgotten/{key}"), "\"bad.txt\"\n");
    site.write(&format!("state/tokens/{key}"), &token);
    // As that release wrote it for https://git.example/team/app.git.
    site.write("state/forgotten/85ab25e3d162d7907420f73f", "\"notes/*.md\"\n");

    let server = Server::start(&site).ready("owner");
    assert!(paths(&server.exact("owner", WORD).json).is_empty());
    assert_eq!(paths(&server.exact("owner", "gardens in one").json), ["one.txt"]);
    drop(server);
    rename(&site, "app", "moved");
    assert_eq!(search_in(&site, "moved").code, 1);
    configure(&site, &[("far", "url = 'git@git.example:team/app'")]);
    assert_eq!(site.run(&["forget", "--list"]).ok().out, "far\tnotes/*.md\n");
}

#[test]
fn a_list_of_the_first_release_is_found_for_a_tree_that_moved_before_the_upgrade() {
    let site = planted();
    configure(&site, &[("app", "path = 'app'")]);
    site.run(&SEARCH).ok();
    site.write(&format!("state/forgotten/{}", released_key(&site.path("app"))), "\"bad.txt\"\n");
    rename(&site, "app", "moved");
    configure(&site, &[("app", "path = 'moved'")]);
    assert_eq!(site.run(&SEARCH).code, 1);
}

#[test]
fn a_search_needs_no_state_folder_that_it_can_write() {
    let site = planted();
    forget(&site, "app");
    rename(&site, "app", "moved");
    let allow = |mode| {
        fs::set_permissions(site.path("state/forgotten"), fs::Permissions::from_mode(mode)).unwrap()
    };
    allow(0o500);
    let code = search_in(&site, "moved").code;
    allow(0o700);
    assert_eq!(code, 1);

    // Nobody, not even root, can make a folder below a file.
    site.write("file", "");
    let mut search = site.bare_command();
    search.env("WINZE_STATE", site.path("file/state")).env("HOME", site.path("file/home"));
    Ran::of(search.args(["-C", "moved"]).args(SEARCH)).ok();
}

#[test]
fn no_pointer_is_left_in_a_home_folder_that_is_searched() {
    let site = planted();
    let before = files_under(&site.path("app"));
    let mut command = site.command(&["forget", "--repo", "app", "--path", "bad.txt"]);
    let ran = Ran::of(command.env("HOME", site.path("app"))).ok();
    assert!(ran.err.contains("inside a searched tree"), "{}", ran.err);
    assert_eq!(files_under(&site.path("app")), before);
}
