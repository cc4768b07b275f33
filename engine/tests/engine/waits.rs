//! Nobody waits without end, for another process or behind a large file.

use std::time::Duration;

use winze_engine::search::Mode;
use winze_engine::{Budget, Error, Stage, State};

use crate::fixture::*;

#[test]
fn an_unchanged_tree_needs_no_lock_and_a_changed_one_waits_only_so_long() {
    let fixture = Fixture::indexed([("a.txt", "before")]);
    let manifest = || std::fs::read(&fixture.index_files("manifest")[0]).unwrap();
    let (before, _lock) = (manifest(), fixture.hold_lock());
    let impatient = Budget::unlimited().waiting_at_most(Duration::from_millis(20));
    assert_eq!(fixture.repo.refresh(&impatient, &|_| {}).unwrap().indexed, 0);

    fixture.write("a.txt", "after");
    let refreshed = fixture.repo.refresh(&impatient, &|_| {});
    assert!(matches!(refreshed, Err(Error::Busy { lock }) if lock.ends_with("write.lock")));
    assert_eq!((count(&fixture.repo, "before"), manifest()), (1, before));
}

#[test]
fn a_tree_is_building_only_while_something_builds_it() {
    let fixture = Fixture::new([("a.txt", "text")]);
    let state = || view(&fixture.repo).status().unwrap().state;
    assert_eq!(state(), State::Unindexed);
    std::fs::create_dir(&fixture.repo.settings().index).unwrap();
    let lock = fixture.hold_lock();
    assert_eq!(state(), State::Building);
    drop(lock);
    refresh(&fixture.repo);
    assert_eq!(state(), State::Ready);
}

#[test]
fn a_merge_that_cannot_finish_in_time_is_not_begun() {
    let fixture = Fixture::indexed([("a.txt", "a".repeat(50_000)), ("b.txt", "b".repeat(50_000))]);
    std::fs::remove_file(fixture.path("a.txt")).unwrap();
    refresh(&fixture.repo);
    let before = fixture.index_files(".segment");
    fixture.repo.compact(&Budget::within(Duration::from_millis(1))).unwrap();
    assert_eq!(fixture.index_files(".segment"), before);
    fixture.repo.compact(&Budget::unlimited()).unwrap();
    assert_ne!(fixture.index_files(".segment"), before);
}

#[test]
fn code_gets_its_vectors_before_the_data_beside_it() {
    let rows = (0..30_000).map(|row| format!("REC-{row},a title that is number {row} of many\n"));
    let code = "def sign_cookie(session):\n    return hmac(session)\n\n\ndef other():\n    pass\n";
    let data = "id,title\n".to_owned() + &rows.collect::<String>();
    let fixture = Fixture::indexed([("a.csv", &*data), ("b.py", code)]);
    let budget = Budget::unlimited();
    let stop_at_the_rows = |progress: winze_engine::Progress| {
        if progress.stage == Stage::UnitCards && progress.done > 100 {
            budget.cancel();
        }
    };
    assert!(matches!(fixture.repo.embed(&budget, &stop_at_the_rows), Err(Error::Cancelled)));
    let found = ask(&view(&fixture.repo), &query(Mode::Semantic, "sign the session cookie"));
    assert_eq!(found.hits[0].symbol.as_deref(), Some("sign_cookie"));
}
