//! A search says what it could not see, and a read credits no commit that lacks its text.

use std::fs;

use winze_document::MAX_FILE_BYTES;
use winze_engine::View;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Cause, Mode, Query, Strength};
use winze_engine::{Kind, Skip};

use crate::fixture::*;

fn token() -> String {
    format!("ghp_{}", "k3Vw9".repeat(8))
}

/// The paths that a search names as unseen.
fn unseen(view: &View, query: &Query) -> Vec<String> {
    let paths = ask(view, query).gaps.into_iter().flat_map(|gap| gap.paths);
    let mut paths: Vec<_> = paths.map(|(_, path)| path).collect();
    paths.sort();
    paths
}

fn commit(fixture: &Fixture, message: &str) {
    fixture.git(&["init", "-q"]);
    fixture.git(&["add", "-A"]);
    fixture.git(&["commit", "-q", "-m", message]);
}

#[test]
fn a_token_that_is_masked_or_withheld_is_never_reported_absent() {
    let token = token();
    let fixture = Fixture::new([
        ("a.py", format!("login('{token}')\n")),
        ("b.py", "print('****')\n".into()),
        ("cache.db", format!("\0\0\0\x01{token}")),
        ("logo.png", "\0\0".into()),
        ("ops/.env", format!("T={token}\n")),
    ]);
    commit(&fixture, &format!("Use {token}"));
    refresh(&fixture.repo);
    let view = view(&fixture.repo);
    for mode in [Mode::Auto, Mode::Keyword, Mode::Exact, Mode::Regex] {
        let mut query = query(mode, &token);
        assert_eq!(unseen(&view, &query), ["a.py", "cache.db", "ops/.env"], "{mode:?}");
        assert_ne!(ask(&view, &query).strength, Strength::None);
        query.filter.kind = Some(Kind::Commit);
        assert!(
            matches!(&ask(&view, &query).gaps[..], [only] if only.of_commits && only.count == 1)
        );
        assert_ne!(ask(&view, &query).strength, Strength::None);
    }
    assert_eq!(unseen(&view, &query(Mode::Exact, "login")), ["ops/.env"]);
    assert!(unseen(&view, &query(Mode::Keyword, "login")).is_empty());
}

#[test]
fn undecoded_text_is_named_only_where_the_query_could_lie_in_it() {
    let fixture = Fixture::indexed([("old.txt", &b"Gr\xf6\xdfe 12\n"[..]), ("new.txt", b"size\n")]);
    let view = view(&fixture.repo);
    for (mode, text, is_affected) in [
        (Mode::Exact, "Größe", true),
        (Mode::Keyword, "Größe", true),
        (Mode::Regex, r"Gr\xf6", true),
        (Mode::Regex, r"Gr\w+e", true),
        (Mode::Regex, r"\p{Han}", true),
        (Mode::Exact, r"Gr\w", false),
        (Mode::Regex, r"(?i)size.*\s\d+[^,]\bk", false),
    ] {
        assert_eq!(!unseen(&view, &query(mode, text)).is_empty(), is_affected, "{text}");
    }
    assert_eq!(ask(&view, &query(Mode::Exact, "absent")).strength, Strength::None);
}

#[test]
fn gaps_follow_the_filters_the_rules_and_the_disk() {
    let fixture = Fixture::new([
        (".gitignore", "/svc/pay\n"),
        ("src/a.py", "found = 1\n"),
        ("src/logo.png", "\0\0"),
        ("svc/pay/b.go", "package pay\n"),
    ]);
    for huge in ["src/trace.log", "src/film.mp4"] {
        fs::File::create(fixture.path(huge)).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    }
    fixture.git(&["init", "-q"]);
    fixture.git(&["init", "-q", "svc/pay"]);
    refresh(&fixture.repo);
    let (log, clone) = ("src/trace.log", "svc/pay/");
    let cases: [(&[&str], _, &[&str]); 8] = [
        (&[], None, &[log, clone]),
        (&["src"], None, &[log]),
        (&["!svc"], None, &[log]),
        (&["svc/payroll"], None, &[]),
        (&["svc/pay/b.go"], None, &[clone]),
        (&["*.go"], None, &[clone]),
        (&[], Some("go"), &[clone]),
        (&["!**/pay/**"], Some("log"), &[log]),
    ];
    for (paths, language, expected) in cases {
        let mut query = query(Mode::Exact, "absent");
        query.filter.paths = paths.iter().map(|&path| path.into()).collect();
        query.filter.language = language.map(Into::into);
        assert_eq!(unseen(&view(&fixture.repo), &query), expected, "{paths:?}");
    }
    assert_eq!(unseen(&view(&fixture.repo), &query(Mode::Exact, "found")), [log]);

    let rules = ["**/pay/**", "*.log"].map(|path| Rule {
        path: path.into(),
        readers: vec![],
        optional: true,
    });
    let policy = Policy::new("acme", &["eng".into()], &rules).unwrap();
    let grant = policy.grant(&Principal { tenant: "acme".into(), groups: vec!["eng".into()] });
    let restricted = fixture.repo.view(&grant.unwrap()).unwrap();
    let reply = ask(&restricted, &query(Mode::Exact, "absent"));
    assert_eq!((reply.strength, reply.gaps), (Strength::None, vec![]));
    assert_eq!((restricted.status().unwrap().files, restricted.left_out().unwrap()), (2, vec![]));

    fixture.write(".gitignore", "");
    fixture.write(log, "short\n");
    refresh(&fixture.repo);
    assert_eq!(view(&fixture.repo).left_out().unwrap(), []);
}

#[test]
fn gaps_are_counted_across_segments_and_outlast_a_merge() {
    let fixture = Fixture::new([("a.txt", "text")]);
    for number in (0..5).rev() {
        fixture.write(&format!("{number}.py"), format!("t = '{}'", token()));
        fixture.write(&format!("{number}.env"), "A=1");
        refresh(&fixture.repo);
    }
    let gaps = || ask(&view(&fixture.repo), &query(Mode::Exact, &token())).gaps;
    let before = gaps();
    let counts: Vec<_> = before.iter().map(|gap| (gap.cause, gap.count, gap.paths.len())).collect();
    assert_eq!(counts, [(Cause::Masked, 5, 3), (Cause::Skipped(Skip::EnvFile), 5, 3)]);
    fixture.repo.compact(&winze_engine::Budget::unlimited()).unwrap();
    assert_eq!((fixture.index_files("segment").len(), gaps()), (1, before));
    assert!(fixture.repo.verify().unwrap().is_empty());
}

#[test]
fn only_a_commit_that_holds_the_text_is_credited() {
    let secret = format!("t = '{}'\n", token());
    let fixture = Fixture::new([
        ("same", "one\n"),
        ("edited", "one\n"),
        ("staged", "one\n"),
        ("crlf", "one\n"),
        ("masked.py", &secret),
        ("module/inner", "one\n"),
    ]);
    fixture.git(&["init", "-q", "module"]);
    fixture.git(&["-C", "module", "add", "-A"]);
    fixture.git(&["-C", "module", "commit", "-qm", "inner"]);
    commit(&fixture, "first");
    ["edited", "staged", "untracked"].iter().for_each(|path| fixture.write(path, "two\n"));
    fixture.write("crlf", "one\r\n");
    fixture.git(&["add", "staged"]);
    let credited = || {
        refresh(&fixture.repo);
        let view = view(&fixture.repo);
        let head = view.status().unwrap().revision;
        let mut paths =
            vec!["same", "crlf", "masked.py", "edited", "staged", "untracked", "module/inner"];
        paths.retain(|path| {
            let revision = view.read(path, 1..=1, 100).unwrap().revision;
            assert!(revision.is_none() || revision == head, "{path}");
            revision.is_some()
        });
        paths
    };
    for _ in 0..2 {
        assert_eq!(credited(), ["same", "crlf", "masked.py"]);
    }
    commit(&fixture, "second");
    assert_eq!(credited(), ["same", "crlf", "masked.py", "edited", "staged", "untracked"]);
    fixture.git(&["reset", "-q", "--soft", "HEAD~"]);
    assert_eq!(credited(), ["same", "crlf", "masked.py"]);
}
