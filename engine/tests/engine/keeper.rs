//! A keeper keeps an index true to its tree, and says so only when it is.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::Mode;
use winze_engine::source::WorkTree;
use winze_engine::{Keeper, Note, Repository, Settings, State};

use crate::faulty::{Fault, Faulty};
use crate::fixture::*;

/// It only ends a test that has failed.
const LONG: Duration = Duration::from_secs(60);

fn keep(settings: Settings) -> (Arc<Repository>, Keeper) {
    let repo = Arc::new(Repository::open(settings, no_models()).unwrap());
    let keeper = Keeper::start(repo.clone(), |_| {});
    assert!(keeper.wait_until_current(LONG));
    (repo, keeper)
}

fn eventually(repo: &Repository, what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < LONG, "{what}: {:?}", view(repo).status());
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_keeper_follows_saves_moves_ignore_files_branches_and_a_lost_root() {
    let fixture = Fixture::new([("src/a.txt", "alpha")]);
    for args in [&["init", "-b", "main"][..], &["add", "."], &["commit", "-m", "Start"]] {
        fixture.git(args);
    }
    let repo = Arc::new(fixture.reopen());
    let _keeper = Keeper::start(repo.clone(), |_| {});
    let shows = |text: &str, expected: &[&str]| {
        let query = query(Mode::Exact, text);
        eventually(&repo, text, || paths(&ask(&view(&repo), &query)) == expected);
    };
    let state_is =
        |state| eventually(&repo, "state", || view(&repo).status().unwrap().state == state);
    shows("alpha", &["src/a.txt"]);

    fixture.write("src/.a.swp", "beta");
    fs::rename(fixture.path("src/.a.swp"), fixture.path("src/a.txt")).unwrap();
    shows("beta", &["src/a.txt"]);
    fixture.write("new/deep/b.txt", "gamma");
    shows("gamma", &["new/deep/b.txt"]);
    fs::rename(fixture.path("new"), fixture.path("moved")).unwrap();
    shows("gamma", &["moved/deep/b.txt"]);
    fixture.write("moved/deep/b.txt", "delta");
    shows("delta", &["moved/deep/b.txt"]);
    fixture.write(".gitignore", "moved/\n");
    shows("delta", &[]);

    fixture.git(&["checkout", "-b", "side"]);
    fixture.git(&["commit", "-am", "Change"]);
    fixture.git(&["checkout", "main"]);
    shows("alpha", &["src/a.txt"]);
    (0..700).for_each(|number| fixture.write(&format!("src/many{number}.txt"), "epsilon"));
    eventually(&repo, "a flood of events", || count(&repo, "epsilon") == 700);

    let (root, away) = (fixture.folder.path().join("tree"), fixture.folder.path().join("away"));
    fs::rename(&root, &away).unwrap();
    state_is(State::Failed);
    assert_eq!(count(&repo, "alpha"), 1, "the last good index still answers");
    fs::rename(&away, &root).unwrap();
    state_is(State::Ready);
}

#[test]
fn a_request_sees_a_write_made_just_before_it() {
    let fixture = Fixture::new([("a.txt", "start")]);
    let (repo, keeper) = keep(fixture.repo.settings().clone());
    for word in (0..60).map(|number| format!("word_{number}_x")) {
        fixture.write("a.txt", &word);
        assert!(keeper.wait_until_current(LONG));
        assert_eq!(count(&repo, &word), 1);
    }
}

#[test]
fn a_root_that_becomes_another_folder_is_followed_and_watched() {
    let fixture = Fixture::new([("1/app/a.txt", "first"), ("2/app/a.txt", "second")]);
    symlink("1", fixture.path("current")).unwrap();
    let root = fixture.path("current/app");
    let (repo, keeper) = keep(Settings { root, ..fixture.repo.settings().clone() });
    let shows_only = |word: &str| {
        assert!(keeper.wait_until_current(LONG));
        let words = ["first", "second", "third", "fourth"].into_iter();
        assert_eq!(words.filter(|word| count(&repo, word) > 0).collect::<Vec<_>>(), [word]);
    };
    symlink("2", fixture.path("next")).unwrap();
    fs::rename(fixture.path("next"), fixture.path("current")).unwrap();
    shows_only("second");
    fs::rename(fixture.path("2"), fixture.path("old")).unwrap();
    fixture.write("2/app/a.txt", "third");
    shows_only("third");
    fixture.write("2/app/a.txt", "fourth");
    shows_only("fourth");
}

#[test]
fn keepers_of_one_tree_share_watches_and_outlive_each_other() {
    let fixture = Fixture::new([("src/a.txt", "start")]);
    let settings = |number| {
        Settings::within(&fixture.folder.path().join(format!("{number}")), &fixture.path(""))
    };
    let mut kept: Vec<_> = (0..20).map(settings).map(keep).collect();
    for word in ["alpha", "beta"] {
        fs::remove_dir_all(fixture.path("src")).unwrap();
        fixture.write("src/a.txt", word);
        let keepers: Vec<_> = kept.iter().map(|(_, keeper)| keeper).collect();
        assert!(Keeper::wait_until_all_current(&keepers, LONG));
        assert!(kept.iter().all(|(repo, _)| count(repo, word) == 1));
        kept.truncate(1);
    }
    let (repo, keeper) = kept.remove(0);
    drop(keeper);
    assert_eq!(Arc::strong_count(&repo), 1, "no thread still holds it");
}

#[test]
fn a_tree_that_changes_without_events_is_checked_for_each_request() {
    let fixture = Fixture::new([("a.txt", "start")]);
    // A write through a link outside the tree sends no event to the tree's folder.
    let outside = fixture.folder.path().join("outside");
    fs::hard_link(fixture.path("a.txt"), &outside).unwrap();
    let (repo, keeper) = keep(fixture.repo.settings().clone());
    // New watches bring one more pass, which would find the write without being surprised by it.
    assert!(keeper.wait_until_current(LONG));
    fs::write(&outside, "silent").unwrap();
    keeper.recheck();
    eventually(&repo, "the routine check", || count(&repo, "silent") == 1);
    fs::write(&outside, "again").unwrap();
    eventually(&repo, "polling", || keeper.wait_until_current(LONG) && count(&repo, "again") == 1);
}

#[test]
fn a_growing_log_rests_and_only_its_readers_hear_that_it_lags() {
    let log = "2026-01-01 10:00:00 INFO all is well, and this line is long\n".repeat(100_000);
    let fixture = Fixture::new([("logs/app.log", &*log), ("a.txt", "start")]);
    let (repo, keeper) = keep(fixture.repo.settings().clone());
    let search = |view: &_| ask(view, &query(Mode::Exact, "appended"));
    let lags = || {
        search(&view(&repo))
            .notes
            .iter()
            .any(|note| *note == Note::Lagging(vec!["logs/app.log".into()]))
    };
    let mut file = fs::File::options().append(true).open(fixture.path("logs/app.log")).unwrap();
    for appended in 1..100 {
        writeln!(file, "appended").unwrap();
        assert!(keeper.wait_until_current(LONG));
        if lags() {
            break;
        }
        assert_eq!(count(&repo, "appended"), appended);
    }
    assert!(lags());
    let hidden = Rule { path: "logs".into(), readers: Vec::new(), optional: false };
    let policy = Policy::new("t", &["g".into()], &[hidden]).unwrap();
    let grant = policy.grant(&Principal { tenant: "t".into(), groups: vec!["g".into()] }).unwrap();
    assert!(search(&repo.view(&grant).unwrap()).notes.is_empty());

    fixture.write("a.txt", "edited");
    assert!(keeper.wait_until_current(LONG) && count(&repo, "edited") == 1);
}

#[test]
fn a_panic_is_reported_and_the_keeper_goes_on() {
    let fixture = Fixture::new([("a.txt", "start")]);
    let settings = fixture.repo.settings().clone();
    let (storage, tree) =
        (Faulty::new(Fault::Panic(0)), Arc::new(WorkTree::new(&settings.root, &[])));
    let repo = Arc::new(Repository::open_on(storage, tree, settings, no_models()).unwrap());
    let (log, logged) = mpsc::channel();
    let keeper = Keeper::start(repo.clone(), move |line| drop(log.send(line.to_owned())));
    assert!(logged.recv_timeout(LONG).unwrap().contains("a planned panic"));
    keeper.wake();
    eventually(&repo, "the next pass", || count(&repo, "start") == 1);
}
