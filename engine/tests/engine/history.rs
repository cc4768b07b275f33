//! Commits are searched only when asked for, and only by those who may read all that they touch.

use winze_engine::Kind;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Filter, Mode, Query};
use winze_engine::{Budget, View};

use crate::fixture::*;

fn subjects(view: &View, mode: Mode, text: &str, paths: &[&str]) -> Vec<String> {
    let paths = paths.iter().map(|path| path.to_string()).collect();
    let query = Query {
        filter: Filter { paths, kind: Some(Kind::Commit), ..Filter::default() },
        ..query(mode, text)
    };
    ask(view, &query).hits.into_iter().map(|hit| hit.symbol.unwrap()).collect()
}

#[test]
fn commits_are_found_filtered_ordered_read_and_hidden() {
    let fixture = Fixture::new([("README", "hello")]);
    fixture.git(&["init"]);
    for (subject, paths) in [
        ("Fix timeout one", &["api/a"][..]),
        ("Fix timeout two", &["api/b"]),
        ("Fix timeout both", &["api/c", "pay/c"]),
    ] {
        // Times are in whole seconds.
        std::thread::sleep(std::time::Duration::from_millis(1001));
        for path in paths {
            fixture.write(path, subject.len().to_string());
            fixture.git(&["add", path]);
        }
        fixture.git(&["commit", "-m", subject]);
        refresh(&fixture.repo);
    }
    let all = view(&fixture.repo);
    assert_eq!((count(&fixture.repo, "timeout"), all.status().unwrap().files), (0, 5));
    assert_eq!(
        subjects(&all, Mode::Exact, "timeout", &[]),
        ["Fix timeout both", "Fix timeout two", "Fix timeout one"]
    );
    assert_eq!(subjects(&all, Mode::Keyword, "timeout", &["pay"]), ["Fix timeout both"]);

    let rules = [Rule { path: "pay/**".into(), readers: vec!["pay".into()], optional: false }];
    let policy = Policy::new("acme", &["eng".into()], &rules).unwrap();
    let grant =
        policy.grant(&Principal { tenant: "acme".into(), groups: vec!["eng".into()] }).unwrap();
    let restricted = fixture.repo.view(&grant).unwrap();
    assert_eq!(
        subjects(&restricted, Mode::Exact, "timeout", &["api"]),
        ["Fix timeout two", "Fix timeout one"]
    );

    let query = Query {
        filter: Filter { kind: Some(Kind::Commit), ..Filter::default() },
        ..query(Mode::Keyword, "both")
    };
    let id = &ask(&all, &query).hits[0].path;
    assert!(all.read(id, 1..=1, 100).is_err(), "a commit is no file");
    let lines = all.read_commit(id, 1..=u32::MAX, usize::MAX).unwrap().lines;
    assert!(
        lines.iter().any(|line| line.text.starts_with("Author: Fixture"))
            && lines.iter().any(|line| line.text == "pay/c")
    );
    assert_eq!(all.read_commit(&id[..7], 1..=u32::MAX, usize::MAX).unwrap().lines, lines);
    assert!([id, &id[..7]].iter().all(|id| restricted.read_commit(id, 1..=1, 100).is_err()));

    let path = &format!("commit:{id}");
    assert_eq!(fixture.repo.forget(path).unwrap(), 1);
    fixture.repo.remember(path).unwrap();
    refresh(&fixture.repo);
    assert!(view(&fixture.repo).read_commit(id, 1..=1, 100).is_ok());

    fixture.git(&["reset", "--hard", "HEAD~2"]);
    refresh(&fixture.repo);
    assert_eq!(subjects(&view(&fixture.repo), Mode::Exact, "timeout", &[]), ["Fix timeout one"]);
    assert!(fixture.repo.verify().unwrap().is_empty());
}

fn git(fixture: &Fixture, commands: &str) {
    commands.split("; ").for_each(|args| fixture.git(&args.split(' ').collect::<Vec<_>>()));
}

/// Adds a line to each of `paths`, and commits all that has changed.
fn commit(fixture: &Fixture, subject: &str, paths: &str) {
    for path in paths.split_terminator(' ') {
        let old = std::fs::read_to_string(fixture.path(path));
        let old = old.unwrap_or_else(|_| format!("{path} in {subject}\n").repeat(20));
        fixture.write(path, format!("{old}{subject}\n"));
    }
    git(fixture, &format!("add -A; commit -m {subject}"));
    refresh(&fixture.repo);
}

fn repository() -> Fixture {
    let fixture = Fixture::new([("README", "hello")]);
    git(&fixture, "init -b main");
    commit(&fixture, "start", "");
    fixture
}

/// The commits that `group` sees when `eng` reads all but `path`, which is for `readers`. A fresh
/// index must show the same.
fn seen(fixture: &Fixture, path: &str, readers: &str, group: &str) -> String {
    let readers = readers.split(' ').map(str::to_owned).collect();
    let rules = [Rule { path: path.into(), readers, optional: false }];
    let policy = Policy::new("acme", &["eng".into()], &rules).unwrap();
    let caller = Principal { tenant: "acme".into(), groups: vec![group.into()] };
    let grant = policy.grant(&caller).unwrap();
    let [updated, fresh] = [&fixture.repo, &fixture.fresh_index().0].map(|repo| {
        let mut subjects = subjects(&repo.view(&grant).unwrap(), Mode::Exact, "Author", &[]);
        subjects.sort();
        subjects.join(" ")
    });
    assert_eq!(updated, fresh);
    assert!(fixture.repo.verify().unwrap().is_empty());
    updated
}

#[test]
fn an_old_folder_keeps_the_rules_of_what_it_became() {
    let fixture = repository();
    commit(&fixture, "kept", "pay/rates");
    commit(&fixture, "lost", "pay/old/fees");
    git(&fixture, "rm pay/old/fees");
    commit(&fixture, "removal", "");
    git(&fixture, "checkout -b side");
    commit(&fixture, "aside", "pay/extra");
    git(&fixture, "checkout main; mv pay billing");
    commit(&fixture, "first", "billing/rates");
    assert_eq!(seen(&fixture, "billing", "pay", "eng"), "start");
    assert_eq!(seen(&fixture, "billing", "pay", "pay"), "first kept");

    git(&fixture, "-c merge.directoryRenames=true merge side -m merge; mv billing money");
    commit(&fixture, "second", "");
    commit(&fixture, "reused", "pay/rates");
    assert_eq!(seen(&fixture, "money/**", "pay", "eng"), "reused start");
    let all = view(&fixture.repo);
    assert_eq!(subjects(&all, Mode::Exact, "kept", &["pay/rates"]), ["kept"]);
    assert!(subjects(&all, Mode::Exact, "kept", &["!pay", "!billing", "!money"]).is_empty());

    fixture.repo.compact(&Budget::unlimited()).unwrap();
    for subject in ["first", "second"] {
        let filter = Filter { kind: Some(Kind::Commit), ..Filter::default() };
        let found = ask(&all, &Query { filter, ..query(Mode::Exact, subject) });
        assert_eq!(fixture.repo.forget(&format!("commit:{}", found.hits[0].path)).unwrap(), 1);
    }
    commit(&fixture, "later", "README");
    assert_eq!(seen(&fixture, "money/**", "pay", "eng"), "later reused start");
}

#[test]
fn one_file_is_followed_through_a_merge_and_its_past_is_not_published() {
    let fixture = repository();
    commit(&fixture, "secret", "docs/plan");
    commit(&fixture, "neighbour", "docs/guide");
    git(&fixture, "checkout -b side; mv docs/plan roadmap");
    commit(&fixture, "renamed", "roadmap");
    git(&fixture, "checkout main");
    commit(&fixture, "meanwhile", "README");
    git(&fixture, "merge side -m merge");
    refresh(&fixture.repo);
    assert_eq!(seen(&fixture, "roadmap", "board", "eng"), "meanwhile neighbour start");
    commit(&fixture, "public", "roadmap");
    assert_eq!(seen(&fixture, "roadmap", "eng guest", "guest"), "public");
}

#[test]
fn a_rename_counts_before_it_is_committed() {
    let fixture = repository();
    commit(&fixture, "secret", "pay/rates");
    git(&fixture, "mv pay staged");
    refresh(&fixture.repo);
    assert_eq!(seen(&fixture, "staged", "pay", "eng"), "start");
    std::fs::rename(fixture.path("staged"), fixture.path("loose")).unwrap();
    refresh(&fixture.repo);
    assert_eq!(seen(&fixture, "loose", "pay", "eng"), "start");
}

#[test]
fn commits_wait_for_git_to_say_where_files_went() {
    let fixture = repository();
    commit(&fixture, "secret", "pay/rates");
    git(&fixture, "mv pay billing");
    let (objects, aside) = (fixture.path(".git/objects"), fixture.path(".git/aside"));
    std::fs::rename(&objects, &aside).unwrap();
    std::fs::create_dir(&objects).unwrap();
    assert!(refresh(&fixture.repo).warnings[0].starts_with("history is not up to date"));
    assert_eq!(seen(&fixture, "billing", "pay", "eng"), "");
    std::fs::rename(&aside, &objects).unwrap();
    refresh(&fixture.repo);
    assert_eq!(seen(&fixture, "billing", "pay", "eng"), "start");
}

#[test]
fn a_deepened_clone_is_indexed_to_its_new_end() {
    let origin = repository();
    commit(&origin, "secret", "pay/rates");
    commit(&origin, "open", "README");
    let clone = Fixture::new::<&str, &str>([]);
    git(&clone, &format!("clone --depth 1 file://{} .", origin.path("").display()));
    refresh(&clone.repo);
    assert_eq!(seen(&clone, "pay", "pay", "eng"), "", "the oldest commit holds every file");
    for (fetch, expected) in [("fetch --deepen 1", "open"), ("fetch --unshallow", "open start")] {
        git(&clone, fetch);
        refresh(&clone.repo);
        assert_eq!(seen(&clone, "pay", "pay", "eng"), expected);
    }
}
