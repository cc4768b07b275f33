use std::os::unix::fs::PermissionsExt;

use fastrand::Rng;
use winze_document::MAX_FILE_BYTES;

use super::*;

#[test]
fn listings_equal_gits_and_narrow_scans_equal_full_ones() {
    const NAMES: [&str; 8] = ["a", "a.o", "a-b", "b", ".c", "d1", "{a,b}", "é"];
    const RULES: [&str; 18] = [
        "a",
        "/a",
        "a/",
        "*.o",
        "!*.o",
        "!a",
        "b/*",
        "!b/a",
        "**/b/a",
        "a/**",
        ".*",
        "*",
        "!*/",
        "{a,b}",
        "d[[:digit:]]",
        "[!a]",
        "b ",
        "[a",
    ];
    let mut rng = Rng::with_seed(1);
    let path = |rng: &mut Rng| {
        let names = (0..rng.usize(1..4)).map(|_| NAMES[rng.usize(..NAMES.len())]);
        names.collect::<Vec<_>>().join("/")
    };
    for _ in 0..20 {
        let sandbox = Sandbox::repository();
        sandbox.git("config core.excludesFile ../ignore");
        sandbox.git("config core.precomposeUnicode true");
        let try_write = |path: &str, text: &str| {
            let _ = fs::create_dir_all(sandbox.at(path).parent().unwrap());
            let _ = fs::write(sandbox.at(path), text);
        };
        (0..10).for_each(|_| try_write(&path(&mut rng), ""));
        sandbox.git("add -A");
        (0..60).for_each(|_| try_write(&path(&mut rng), ""));
        for file in ["../ignore", ".git/info/exclude", ".gitignore", "a/.gitignore", "b/.gitignore"]
        {
            let rules: Vec<_> =
                (0..rng.usize(..4)).map(|_| RULES[rng.usize(..RULES.len())]).collect();
            try_write(file, &rules.join(if rng.bool() { "\n" } else { "\r\n" }));
        }
        let gits = sandbox.git("ls-files -z --cached --others --exclude-standard");
        let mut gits: Vec<_> = gits.split_terminator('\0').collect();
        gits.sort_unstable();
        let tree = sandbox.tree("");
        assert_eq!(listed(&tree), gits);

        let all = tree.scan(&ScanScope::All).unwrap();
        for _ in 0..4 {
            let paths: Vec<_> = (0..rng.usize(..6)).map(|_| path(&mut rng)).collect();
            let covered = |path: &str| paths.iter().any(|scope| Path::new(path).starts_with(scope));
            let mut expected = all.clone();
            expected.entries.retain(|entry| covered(&entry.path));
            expected.folders.retain(|folder| covered(folder));
            assert_eq!(tree.scan(&ScanScope::Paths(paths)).unwrap(), expected);
        }
        if sandbox.at("a").is_dir() {
            let inside: Vec<_> = gits.iter().filter_map(|path| path.strip_prefix("a/")).collect();
            assert_eq!(listed(&sandbox.tree("a")), inside);
        }
    }
}

#[test]
fn outside_git_only_winzeignore_applies() {
    let sandbox = Sandbox::plain();
    sandbox.files("a.log node_modules/x sub/keep.log sub/y cache/index/z");
    sandbox.write(".gitignore", "/*");
    sandbox.write(".winzeignore", "\u{feff}*.log\r\n.*\r\n");
    sandbox.write("sub/.winzeignore", "!keep.log\n/y");
    fs::create_dir(sandbox.at("empty")).unwrap();
    let mut tree = sandbox.tree("");
    tree.exclude(&sandbox.at("cache/index"));
    tree.exclude(&sandbox.at("later"));
    sandbox.files("later/z");
    assert_eq!(listed(&tree), ["node_modules/x", "sub/keep.log"]);
    let folders = tree.scan(&ScanScope::All).unwrap().folders;
    assert_eq!(folders, ["", "cache", "empty", "node_modules", "sub"]);
    assert_eq!(find_root(&sandbox.at("sub")).unwrap(), sandbox.at("sub"));
    assert_eq!((tree.head(), tree.links(5).unwrap()), (None, vec![]));
}

#[test]
fn submodules_and_nested_repositories_count_and_linked_worktrees_do_not() {
    let library = Sandbox::repository();
    library.files("lib.c kept.o");
    library.commit("first");
    let sandbox = Sandbox::repository();
    sandbox.git(&format!("submodule add {} deps/lib", library.root.display()));
    sandbox.commit("first");
    sandbox.git("worktree add trees/other");
    sandbox.git("init nested");
    sandbox.write(".gitignore", "deps/\n*.c\n");
    sandbox.write("nested/.gitignore", "*.o");
    sandbox.write(".winzeignore", ".*\nkept.o");
    sandbox.files("nested/own.c nested/own.o deps/stray deps/lib/new.c");
    let tree = sandbox.tree("");
    assert_eq!(listed(&tree), ["deps/lib/lib.c", "deps/lib/new.c", "nested/own.c"]);
    assert!(tree.explain("trees/other/.gitmodules").contains("linked worktree"));
    assert_eq!(listed(&sandbox.tree("trees/other")), [".gitmodules"]);
    assert_eq!(find_root(&sandbox.at("trees/other/deps")).unwrap(), sandbox.at("trees/other"));
    assert_eq!(sandbox.tree("trees/other").head(), tree.head());
}

#[test]
fn links_and_pipes_are_neither_listed_nor_read() {
    let sandbox = Sandbox::repository();
    sandbox.files("real swapped/file ../outside/file");
    sandbox.commit("first");
    fs::remove_dir_all(sandbox.at("swapped")).unwrap();
    sandbox.link("swapped", "../outside");
    sandbox.link("link", "real");
    for pipe in ["pipe", ".gitignore", ".winzeignore"] {
        assert!(Command::new("mkfifo").arg(sandbox.at(pipe)).status().unwrap().success());
    }
    let tree = sandbox.tree("");
    assert_eq!(listed(&tree), ["real"]);
    assert_eq!(tree.read("real").unwrap(), b"real");
    let absolute = sandbox.at("real").display().to_string();
    for path in ["swapped/file", "link", "pipe", "../outside/file", ".git/HEAD", "", &absolute] {
        assert!(tree.read(path).is_err(), "{path}");
        let entries = tree.scan(&ScanScope::Paths(vec![path.into()])).unwrap().entries;
        assert_eq!(entries.iter().any(|entry| entry.left_out.is_none()), path.is_empty(), "{path}");
    }
    assert!(tree.explain("swapped/file").starts_with("\"swapped\" is a symbolic link"));
    assert!(tree.explain("pipe").contains("a pipe"));
}

#[test]
fn a_read_stops_just_past_the_limit() {
    let sandbox = Sandbox::plain();
    fs::File::create(sandbox.at("huge")).unwrap().set_len(4 * MAX_FILE_BYTES).unwrap();
    assert_eq!(sandbox.tree("").read("huge").unwrap().len() as u64, MAX_FILE_BYTES + 1);
}

#[test]
fn explanations_name_the_rule_and_follow_the_index() {
    let sandbox = Sandbox::repository();
    sandbox.files("src/out/x src/y");
    sandbox.write("src/.gitignore", "out/");
    sandbox.commit("first");
    let tree = sandbox.tree("");
    assert_eq!(
        tree.explain("src/out/x"),
        r#""src/out" is ignored by the rule "out/" in "src/.gitignore", and git does not track it"#
    );
    assert_eq!(tree.explain("src/z"), "it does not exist");
    assert_eq!(tree.scan(&ScanScope::All).unwrap().folders, ["", "src"]);
    sandbox.git("add -f src/out/x");
    assert_eq!(tree.explain("./src/out/x"), "it is among the files to index");
    assert_eq!(tree.scan(&ScanScope::All).unwrap().folders, ["", "src", "src/out"]);
}

#[test]
fn attributes_mark_files_and_change_their_stamps() {
    let sandbox = Sandbox::repository();
    sandbox.files("a.pb b.pb c.pb plain vendor/lib/x vendor/ours");
    let tree = sandbox.tree("");
    let entry =
        |path: &str| tree.scan(&ScanScope::Paths(vec![path.into()])).unwrap().entries.remove(0);
    let before = entry("a.pb");
    sandbox.write(
        ".gitattributes",
        "*.pb text linguist-generated=true\r\nb.pb -linguist-generated\n\"c.pb\" !linguist-generated\n\
         vendor/**\tlinguist-vendored\n# plain linguist-generated\n",
    );
    sandbox.write("vendor/.gitattributes", "ours linguist-vendored=false");
    let paths = ["a.pb", "b.pb", "c.pb", "plain", "vendor/lib/x", "vendor/ours"];
    let marks = [Some(true), Some(false), None, None, Some(true), Some(false)];
    assert_eq!(paths.map(|path| entry(path).generated), marks);
    assert_ne!(entry("a.pb").stamp, before.stamp);
}

#[test]
fn a_failure_is_never_an_empty_listing() {
    let sandbox = Sandbox::repository();
    sandbox.files("sub/file");
    sandbox.commit("first");
    let (whole, sub) = (sandbox.tree(""), sandbox.tree("sub"));
    fs::remove_dir_all(sandbox.at("sub")).unwrap();
    assert!(sub.scan(&ScanScope::All).is_err());
    sandbox.write(".git/index", "damaged");
    assert!(whole.scan(&ScanScope::All).unwrap_err().to_string().contains("git ls-files failed"));
    sandbox.write(".git/HEAD", "damaged");
    assert!(whole.links(1).is_err());
}

#[test]
fn nothing_that_the_repository_configures_is_run() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitattributes", "* filter=x diff=x");
    sandbox.commit("first");
    let (script, witness) = (sandbox.at("../script"), sandbox.at("../ran"));
    fs::write(&script, format!("#!/bin/sh\ntouch '{}'\n", witness.display())).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let settings = "core.fsmonitor core.pager filter.x.clean diff.x.textconv diff.external \
                    gpg.program remote.origin.uploadpack";
    for setting in settings.split(' ') {
        sandbox.git(&format!("config {setting} {}", script.display()));
    }
    sandbox.git(&format!("config remote.origin.url {}", sandbox.root.display()));
    sandbox.git("config remote.origin.promisor true");
    sandbox.git("config log.showSignature true");
    let index = fs::read(sandbox.at(".git/index")).unwrap();

    let tree = sandbox.tree("");
    assert_eq!(listed(&tree), [".gitattributes"]);
    assert_eq!(history::commits(&tree).len(), 1);
    tree.uncommitted_moves().unwrap();
    assert!(tree.commits(&["1".repeat(40)]).unwrap_or_default().is_empty());
    assert!(!witness.exists());
    assert_eq!(fs::read(sandbox.at(".git/index")).unwrap(), index);
    sandbox.git("ls-files");
    assert!(witness.exists(), "plain git would have run the script");
}

#[test]
fn inherited_git_variables_are_ignored() {
    let test = "tests::listing::explanations_name_the_rule_and_follow_the_index";
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", test])
        .envs(["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"].map(|name| (name, "missing")))
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
}

#[test]
fn a_broken_nested_repository_does_not_hide_the_rest() {
    let sandbox = Sandbox::repository();
    sandbox.git("init nested");
    sandbox.write("nested/.gitignore", ".*\n*.o");
    sandbox.write("copied/.git", "gitdir: ../.git/modules/gone");
    sandbox.files("nested/.git/index nested/a nested/a.o fixture/.git/HEAD fixture/b copied/c");
    let tree = sandbox.tree("");
    assert_eq!(listed(&tree), ["copied/c", "fixture/b", "nested/a"]);
    let warnings = tree.scan(&ScanScope::All).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.contains("git ls-files failed")));
}

#[test]
fn a_forbidden_folder_is_a_warning_and_a_forbidden_root_an_error() {
    if rustix::process::geteuid().is_root() {
        return eprintln!("skipped: nothing is forbidden to root");
    }
    let sandbox = Sandbox::plain();
    sandbox.files("open shut/file");
    let mode = |bits| fs::set_permissions(sandbox.at("shut"), fs::Permissions::from_mode(bits));
    mode(0).unwrap();
    let [whole, shut] = ["", "shut"].map(|root| sandbox.tree(root).scan(&ScanScope::All));
    mode(0o700).unwrap();
    let whole = whole.unwrap();
    assert_eq!((whole.entries.len(), whole.warnings.len()), (2, 1));
    assert_eq!(whole.entries[1], ListedFile::left_out("shut/", winze_document::Skip::Unreadable));
    assert!(shut.is_err());
}
