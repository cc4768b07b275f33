//! Commits are searched only when asked for, and only by those who may read all that they touch.

use winze_engine::View;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Filter, Mode, Query};
use winze_engine::text::Kind;

use crate::fixture::*;

fn subjects(view: &View, mode: Mode, text: &str, paths: &[&str]) -> Vec<String> {
    let paths = paths.iter().map(|path| path.to_string()).collect();
    let query = Query {
        filter: Filter { paths, language: None, kind: Some(Kind::Commit) },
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

    let rules = [Rule { path: "pay/**".into(), readers: vec!["pay".into()] }];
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
    let path = &ask(&all, &query).hits[0].path;
    let lines = all.read(path, 1..=u32::MAX, usize::MAX).unwrap().lines;
    assert!(
        lines.iter().any(|line| line.text.starts_with("Author: Fixture"))
            && lines.iter().any(|line| line.text == "pay/c")
    );
    assert_eq!(all.read(&path[..14], 1..=u32::MAX, usize::MAX).unwrap().lines, lines);
    assert!([path, &path[..14]].iter().all(|path| restricted.read(path, 1..=1, 100).is_err()));

    assert_eq!(fixture.repo.forget(path).unwrap(), 1);
    fixture.repo.remember(path).unwrap();
    refresh(&fixture.repo);
    assert!(view(&fixture.repo).read(path, 1..=1, 100).is_ok());

    fixture.git(&["reset", "--hard", "HEAD~2"]);
    refresh(&fixture.repo);
    assert_eq!(subjects(&view(&fixture.repo), Mode::Exact, "timeout", &[]), ["Fix timeout one"]);
    assert!(fixture.repo.verify().unwrap().is_empty());
}
