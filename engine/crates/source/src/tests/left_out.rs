use winze_document::Skip;

use super::*;

/// Also checks that a narrow scan finds each of them, and none that lies outside its scope.
#[track_caller]
fn assert_left_out(tree: &Tree, expected: &[(&str, Skip)]) {
    let all = tree.scan(&ScanScope::All).unwrap().entries;
    let found = all.iter().filter_map(|entry| Some((&*entry.path, entry.left_out?)));
    assert_eq!(found.collect::<Vec<_>>(), expected);
    for (path, _) in expected.iter().filter(|(path, _)| *path != "./") {
        let below = Path::new(path).join("below");
        for scope in below.ancestors() {
            let mut within = all.clone();
            within.retain(|entry| Path::new(&entry.path).starts_with(scope));
            let scope = ScanScope::Paths(vec![scope.to_str().unwrap().into()]);
            assert_eq!(tree.scan(&scope).unwrap().entries, within, "{scope:?}");
        }
    }
}

#[test]
fn links_are_named_unless_they_are_ignored() {
    let sandbox = Sandbox::repository();
    sandbox.files("lib/real");
    sandbox.write(".gitignore", "result");
    for (link, target) in [("lib/up", "../lib/real"), ("lib/out", "../../x"), ("result", "../x")] {
        sandbox.link(link, target);
    }
    sandbox.link("whole", sandbox.at("lib"));
    let expected =
        [("lib/out", Skip::Link), ("lib/up", Skip::InnerLink), ("whole", Skip::InnerLink)];
    assert_left_out(&sandbox.tree(""), &expected);
}

#[test]
fn clones_and_worktrees_in_ignored_folders_are_named() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitignore", "/one\n/many/\n/build\n");
    sandbox.write(".winzeignore", "unwanted");
    sandbox.files("build/a.o");
    sandbox.commit("first");
    for clone in ["one", "many/two", "many/unwanted"] {
        sandbox.git(&format!("init {clone}"));
    }
    sandbox.git("worktree add many/side");
    let expected = [
        ("many/side/", Skip::Worktree),
        ("many/two/", Skip::IgnoredClone),
        ("one/", Skip::IgnoredClone),
    ];
    assert_left_out(&sandbox.tree(""), &expected);
}

#[test]
fn what_git_has_not_checked_out_is_named() {
    let sandbox = Sandbox::repository();
    sandbox.files("in/a in/deep/b out/c out/deep/d out/gen/e out-2/f top");
    sandbox.write(".winzeignore", "gen/");
    sandbox.commit("first");
    let id = sandbox.git("rev-parse HEAD");
    sandbox.git(&format!("update-index --add --cacheinfo 160000,{},in/module", id.trim()));
    sandbox.git("commit -m second");
    sandbox.git("sparse-checkout set in");
    fs::create_dir_all(sandbox.at("in/module")).unwrap();
    fs::remove_file(sandbox.at("in/a")).unwrap();
    let tree = sandbox.tree("");
    let sparse = ["out-2/f", "out/c", "out/deep/d"].map(|path| (path, Skip::Sparse));
    assert_left_out(&tree, &[&[("in/module/", Skip::Submodule)], &sparse[..]].concat());
    assert_eq!(tree.explain("out/deep"), "it is outside the sparse checkout");
}

#[test]
fn the_files_of_a_bare_repository_are_never_listed() {
    let sandbox = Sandbox::plain();
    sandbox.git("init --bare hosted/shop.git");
    sandbox.files("like/HEAD like/objects/a like/refs/b");
    assert_eq!(listed(&sandbox.tree("")), ["like/HEAD", "like/objects/a", "like/refs/b"]);
    assert_left_out(&sandbox.tree(""), &[("hosted/shop.git/", Skip::Bare)]);
    let bare = sandbox.tree("hosted/shop.git");
    assert_left_out(&bare, &[("./", Skip::Bare)]);
    assert!(listed(&bare).is_empty());
    assert_eq!(find_root(&sandbox.at("hosted/shop.git/refs")).unwrap(), bare.root());
}

#[test]
fn a_folder_whose_files_are_all_ignored_says_so() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitignore", "/play\n*.lua");
    sandbox.files("play/toy/a mods/b.lua src/c src/d.lua");
    fs::create_dir(sandbox.at("empty")).unwrap();
    assert_left_out(&sandbox.tree("play/toy"), &[("./", Skip::IgnoredRoot)]);
    let why = |folder| sandbox.tree("").why_empty(folder).unwrap().map(|w| w.contains("ignored"));
    assert_eq!(["play/toy", "mods", "src", "empty"].map(why), [Some(true), Some(true), None, None]);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_are_not_utf8_are_named() {
    use std::os::unix::ffi::OsStrExt;
    let sandbox = Sandbox::plain();
    let at = |name| sandbox.root.join(std::ffi::OsStr::from_bytes(name));
    fs::write(at(b"na\xefve.c"), "").unwrap();
    fs::create_dir(at(b"\xfcber")).unwrap();
    let expected = [("na\u{fffd}ve.c", Skip::BadName), ("\u{fffd}ber/", Skip::BadName)];
    assert_left_out(&sandbox.tree(""), &expected);
}
