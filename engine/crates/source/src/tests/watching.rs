//! FSEvents merges and replays events, so only inotify's can be compared exactly.
#![cfg(target_os = "linux")]

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::*;
use crate::watch::Watcher;

struct Watched {
    tree: Tree,
    watcher: Watcher,
    changes: Receiver<Change>,
}

impl Watched {
    fn new(tree: Tree) -> Self {
        let (sender, changes) = channel();
        let watcher = Watcher::new(&tree, move |change| drop(sender.send(change))).unwrap();
        let watched = Self { tree, watcher, changes };
        assert!(watched.rewatch() > 0);
        assert_eq!(watched.rewatch(), 0);
        watched
    }

    fn rewatch(&self) -> usize {
        self.watcher.follow(&self.tree.scan(&ScanScope::All).unwrap().folders, true).unwrap()
    }

    /// The distinct changes so far, with `*` for everything. Events keep their order, so one more
    /// marks the end without any waiting.
    fn seen(&self) -> Vec<String> {
        fs::create_dir(self.tree.root().join("end")).unwrap();
        fs::remove_dir(self.tree.root().join("end")).unwrap();
        let (mut seen, mut ends) = (Vec::new(), 0);
        while ends < 2 {
            match self.changes.recv_timeout(Duration::from_secs(60)).unwrap() {
                Change::Path(path) if path == "end" => ends += 1,
                Change::Path(path) => seen.push(path),
                Change::Everything => seen.push("*".into()),
            }
        }
        seen.sort_unstable();
        seen.dedup();
        seen
    }
}

#[test]
fn edits_are_reported_and_reads_are_not() {
    let sandbox = Sandbox::repository();
    sandbox.write(".gitignore", "target");
    sandbox.files("src/a src/b target/x");
    sandbox.commit("first");
    let mut tree = sandbox.tree("");
    tree.exclude(&sandbox.at("index"));
    let watched = Watched::new(tree);
    watched.tree.read("src/a").unwrap();
    history::commits(&watched.tree);
    watched.rewatch();
    sandbox.files("target/y index/segment");
    assert_eq!(watched.seen(), [""; 0]);

    sandbox.files("src/a ../saved");
    fs::rename(sandbox.at("../saved"), sandbox.at("src/b")).unwrap();
    assert_eq!(watched.seen(), ["src/a", "src/b"]);

    watched.watcher.follow(&[String::new()], true).unwrap();
    sandbox.files("src/a");
    assert_eq!(watched.seen(), [""; 0]);
}

#[test]
fn folders_are_followed_through_moves_and_deletions() {
    let sandbox = Sandbox::plain();
    sandbox.files("old/deep/a");
    let watched = Watched::new(sandbox.tree(""));
    let folders = ["new".to_owned(), "new/deep".into(), "never".into()];
    fs::rename(sandbox.at("old"), sandbox.at("new")).unwrap();
    assert_eq!(watched.seen(), ["new", "old"]);
    assert_eq!(watched.watcher.follow(&folders, false).unwrap(), 2);
    sandbox.files("new/deep/a");
    assert_eq!(watched.seen(), ["new/deep/a"]);

    fs::remove_dir_all(sandbox.at("new")).unwrap();
    sandbox.files("new/deep/b");
    assert!(watched.seen().contains(&"new".into()));
    assert_eq!(watched.watcher.follow(&folders, false).unwrap(), 2);
    sandbox.files("new/deep/b");
    assert_eq!(watched.seen(), ["new/deep/b"]);
}

#[test]
fn rules_and_gits_state_change_everything() {
    let sandbox = Sandbox::repository();
    sandbox.files("sub/a ../ignore");
    sandbox.git("config core.excludesFile ../ignore");
    sandbox.commit("first");
    sandbox.git("worktree add -b topic/x ../linked");
    let watched = Watched::new(sandbox.tree("sub"));
    for file in
        ["sub/.gitignore", "sub/.winzeignore", ".gitattributes", ".git/info/exclude", "../ignore"]
    {
        sandbox.write(file, "x");
        assert_eq!(watched.seen(), ["*"], "{file}");
    }
    sandbox.files("beside");
    assert_eq!(watched.seen(), [""; 0]);
    for command in ["add beside", "commit -m second", "reset --soft HEAD~", "checkout -b other"] {
        sandbox.git(command);
        assert_eq!(watched.seen(), ["*"], "{command}");
    }
    let linked = Watched::new(sandbox.tree("../linked"));
    sandbox.git("update-ref refs/heads/topic/x HEAD@{2}");
    assert_eq!(linked.seen(), ["*"]);
}
