//! Dropping a handle joins its threads. It is a binary of its own, so that no other test starts any.
#![cfg(target_os = "linux")]

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use winze_engine::model::Models;
use winze_engine::{Keeper, Repository, Settings};

fn threads() -> Vec<String> {
    let tasks = fs::read_dir("/proc/self/task").unwrap().map(|task| task.unwrap().path());
    let mut names: Vec<_> = tasks.flat_map(|task| fs::read_to_string(task.join("comm"))).collect();
    names.sort();
    names
}

#[test]
fn a_keeper_leaves_no_thread_behind() {
    let (tree, store) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(tree.path().join("a.txt"), "text").unwrap();
    // Rayon's global pool is the program's.
    rayon::broadcast(|_| {});
    let before = threads();
    let settings = Settings::within(store.path(), tree.path());
    let repo = Arc::new(Repository::open(settings, Arc::new(Models::none())).unwrap());
    let keeper = Keeper::start(repo, |_| {});
    assert!(keeper.wait_until_current(Duration::from_secs(60)));
    assert!(threads().len() > before.len());
    // On a busy machine, threads of the lowest priority would hold up the end of the process.
    assert!(!threads().iter().any(|name| name.starts_with("winze-idle")));
    drop(keeper);
    // The kernel lists a thread for an instant after it has been joined.
    std::thread::sleep(Duration::from_millis(100));
    assert_eq!(threads(), before);
}
