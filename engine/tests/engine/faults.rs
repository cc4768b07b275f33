//! Whichever step of a commit fails, and whatever unsynced data is lost with it, a whole commit is left.

use std::path::Path;
use std::sync::Arc;

use winze_engine::access::Grant;
use winze_engine::search::Query;
use winze_engine::{Budget, Document, Index, Repository, Settings};

use crate::faulty::{Fault, Faulty};
use crate::fixture::*;

/// Runs `change` on copies of `before`: once whole, and then with each of its steps failing. `check` is
/// given each state that may be left, and what `change` reported. Returns the whole run's storage.
fn with_each_fault<T: Copy>(
    before: &Faulty,
    change: impl Fn(Arc<Faulty>) -> T,
    check: impl Fn(Arc<Faulty>, T, Option<Fault>),
) -> Arc<Faulty> {
    let run = |fault| {
        let storage = before.copy(fault);
        let reported = change(storage.clone());
        storage.survivors().into_iter().for_each(|left| check(left, reported, fault));
        storage
    };
    let whole = run(None);
    for step in 0..whole.steps().len() {
        run(Some(Fault::Once(step)));
        run(Some(Fault::From(step)));
    }
    whole
}

fn open_on(storage: Arc<Faulty>, files: &Arc<Files>) -> Repository {
    let settings = Settings::within(Path::new("/store"), Path::new("/tree"));
    Repository::open_on(storage, files.clone(), settings, word_models()).unwrap()
}

fn indexed(files: &Arc<Files>) -> Arc<Faulty> {
    let storage = Arc::<Faulty>::default();
    let repo = open_on(storage.clone(), files);
    refresh(&repo);
    embed(&repo);
    storage
}

/// Whether the index shows the edit. It must show all of it or none.
fn is_updated(repo: &Repository) -> bool {
    assert!(repo.verify().unwrap().is_empty());
    match ["kept", "old", "doomed", "new"].map(|word| count(repo, word)) {
        [1, 1, 1, 0] => false,
        [1, 0, 0, 2] => true,
        torn => panic!("a torn commit: {torn:?}"),
    }
}

#[test]
fn a_failure_at_any_step_of_updating_embedding_or_merging_leaves_a_whole_commit() {
    let before = indexed(&Files::new([("a.txt", "kept"), ("b.txt", "old"), ("c.txt", "doomed")]));
    let files = Files::new([("a.txt", "kept"), ("b.txt", "new"), ("d.txt", "new")]);
    let update = |storage| {
        let (repo, budget) = (open_on(storage, &files), Budget::unlimited());
        let refreshed = repo.refresh(&budget, &|_| {}).is_ok();
        drop(repo.embed(&budget, &|_| {}).and_then(|_| repo.compact(&budget)));
        refreshed
    };
    let whole = with_each_fault(&before, update, |left, refreshed, fault| {
        let repo = open_on(left, &files);
        assert!(is_updated(&repo) || !refreshed, "{fault:?}: a reported commit was lost");
        refresh(&repo);
        embed(&repo);
        assert!(is_updated(&repo) && view(&repo).status().unwrap().embedded == 1.0);
    });
    let steps = whole.steps();
    assert!(
        ["write", "sync", "rename", "remove"]
            .iter()
            .all(|name| steps.iter().any(|it| it.0 == *name))
    );
    assert!(steps.iter().any(|(_, path)| path.starts_with("/store/vectors")));
}

#[test]
fn a_failure_at_any_step_of_forgetting_loses_no_pattern_and_no_other_file() {
    let files = Files::new([("a.txt", "kept"), ("b.txt", "earlier"), ("c.txt", "later")]);
    let before = indexed(&files);
    open_on(before.clone(), &files).forget("b.txt").unwrap();
    let forget = |storage| open_on(storage, &files).forget("c.txt").is_ok();
    let whole = with_each_fault(&before, forget, |left, forgot, fault| {
        let repo = open_on(left, &files);
        let is_listed = repo.forgotten().unwrap().contains(&"c.txt".to_owned());
        assert!(is_listed || !forgot, "{fault:?}: a forgotten file is back");
        for _ in ["as it was left", "after a refresh"] {
            let counts = ["kept", "earlier", "later"].map(|word| count(&repo, word));
            assert_eq!(counts, [1, 0, u64::from(!is_listed)], "{fault:?}");
            refresh(&repo);
        }
    });
    assert!(whole.steps().contains(&("rename", "/store/forgotten".into())));
}

#[test]
fn a_failure_at_any_step_of_a_commit_of_documents_keeps_all_of_it_or_none() {
    let open = |storage: Arc<Faulty>| Index::options().storage(storage).open("/docs").unwrap();
    let write = |storage, ids: [&str; 2], gone: &str| {
        let index = open(storage);
        let mut writer = index.writer()?;
        ids.iter().try_for_each(|id| writer.add(Document::new(*id, "text").vector([1.0, 0.5])))?;
        writer.delete(gone)?;
        writer.commit()
    };
    let before = Arc::<Faulty>::default();
    write(before.clone(), ["a", "b"], "none").unwrap();
    let change = |storage| write(storage, ["c", "d"], "a").is_ok();
    with_each_fault(&before, change, |left, committed, fault| {
        let index = open(left);
        assert!(index.verify().unwrap().is_empty());
        let searcher = index.searcher(&Grant::everything()).unwrap();
        let found = searcher.search(&Query::nearest([1.0, 0.5])).unwrap();
        let mut ids = paths(&found);
        ids.sort_unstable();
        assert!(ids == ["b", "c", "d"] || ids == ["a", "b"] && !committed, "{fault:?}: {ids:?}");
    });
}
