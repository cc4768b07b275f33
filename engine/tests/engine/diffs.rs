//! A commit's diff is read and searched, less whatever its files may not show.

use std::time::Duration;

use winze_engine::search::{Filter, Mark, Mode, Query, Response, Strength, search};
use winze_engine::{Budget, Error, Kind, Note, Repository, View};

use crate::fixture::*;
use crate::git::*;

fn of_commits(mode: Mode, text: &str, paths: &[&str]) -> Query {
    let paths = paths.iter().map(|path| path.to_string()).collect();
    Query {
        filter: Filter { kind: Some(Kind::Commit), paths, ..Filter::default() },
        ..query(mode, text)
    }
}

/// Sorted, since commits of one second have no order.
fn subjects(response: &Response) -> String {
    let mut subjects: Vec<_> =
        response.hits.iter().map(|hit| hit.symbol.clone().unwrap()).collect();
    subjects.sort();
    subjects.join(" ")
}

fn text_of(view: &View, id: &str) -> String {
    let lines = view.read_commit(id, 1..=u32::MAX, usize::MAX).unwrap().lines;
    lines.into_iter().map(|line| line.text + "\n").collect()
}

fn complete(repo: &Repository) -> View {
    refresh(repo);
    index_diffs(repo);
    view(repo)
}

fn numbered(changed: &[(usize, &str)]) -> String {
    let line =
        |at| changed.iter().find(|it| it.0 == at).map_or(format!("line {at}"), |it| it.1.into());
    (1..=30).map(|at| line(at) + "\n").collect()
}

/// And the id of the commit `raise`.
fn project() -> (Project, String) {
    let project =
        Project::new([("pay.py", numbered(&[(5, "limit = 1")])), ("other.py", "".into())]);
    project.write("main", "pay.py", numbered(&[(5, "limit = 2")]));
    let raise = project.commit("main", "raise");
    project.git("main", "mv pay.py billing.py");
    project.write(
        "main",
        "billing.py",
        numbered(&[(5, "limit = 2"), (7, "near"), (25, "-far away")]),
    );
    project.write("main", "other.py", "limit = 9\n");
    project.commit("main", "move");
    (project, raise)
}

#[test]
fn only_changed_lines_are_searched_and_without_their_signs() {
    let (project, raise) = project();
    let repo = project.indexed("main");
    let early = ask(&view(&repo), &of_commits(Mode::Exact, "limit", &[]));
    assert_eq!((early.strength, early.notes), (Strength::Weak, vec![Note::DiffsPending(3)]));
    assert!(!repo.index_diffs(&Budget::within(Duration::ZERO), &|_| {}).unwrap());

    let all = complete(&repo);
    let diff = "diff --git a/pay.py b/pay.py\n@@ -2,7 +2,7 @@\n line 2\n line 3\n line 4\n-limit = 1\n+limit = 2\n line 6\n";
    assert!(text_of(&all, &raise).contains(diff));
    for (mode, text, paths, expected) in [
        (Mode::Regex, "^limit = 2$", &[][..], "raise"),
        (Mode::Exact, "limit", &[], "move raise start"),
        (Mode::Exact, "limit", &["billing.py"], "raise start"),
        (Mode::Exact, "limit", &["!billing.py", "!pay.py"], "move"),
        (Mode::Exact, "+limit", &[], ""),
        (Mode::Regex, "^-far", &[], "move"),
        (Mode::Exact, "line 12", &[], "start"),
        (Mode::Exact, "line 4\nlimit = 1", &[], "start"),
        (Mode::Exact, "limit = 1\nlimit = 2", &[], ""),
        (Mode::Regex, "diff --git|@@", &[], ""),
        (Mode::Keyword, "near", &[], ""),
    ] {
        assert_eq!(
            subjects(&ask(&all, &of_commits(mode, text, paths))),
            expected,
            "{text} in {paths:?}"
        );
    }

    let found = ask(&all, &of_commits(Mode::Exact, "= 2", &[]));
    let [heading, line] = &found.hits[0].snippet[..] else { panic!("{found:?}") };
    assert_eq!((heading.mark, &*heading.text), (Mark::Heading, "diff --git a/pay.py b/pay.py"));
    assert_eq!((&*line.text, &line.text[line.matches[0].clone()]), ("+limit = 2", "= 2"));
    assert_eq!(
        all.read_commit(&raise, line.number..=line.number, 99).unwrap().lines[0].text,
        line.text
    );
    let date = found.hits[0].date.unwrap().duration_since(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(
        date.as_secs().to_string(),
        project.git("main", &format!("log -1 --format=%ct {raise}"))
    );
    assert!(found.notes.is_empty() && repo.verify().unwrap().is_empty());
}

#[test]
fn a_range_keeps_the_commits_that_changed_those_lines() {
    let (project, _) = project();
    let repo = project.open("main");
    let changing = |view: &View, path: &str, lines| {
        let mut query = of_commits(Mode::Exact, "Author:", &[]);
        query.filter.lines.push((path.into(), lines));
        search(std::slice::from_ref(view), &query, &MODELS, &Budget::unlimited())
    };
    let all = complete(&repo);
    for (lines, expected) in [(4..=5, "raise start"), (20..=99, "move start"), (12..=12, "start")] {
        assert_eq!(subjects(&changing(&all, "billing.py", lines).unwrap()), expected);
    }
    assert!(matches!(changing(&all, "billing.py", 31..=40), Err(Error::Invalid(_))));
    let policy = restricting("billing.py");
    for path in ["billing.py", "missing.py"] {
        let seen = repo.view(&engineer(&policy)).unwrap();
        assert!(matches!(changing(&seen, path, 31..=40), Err(Error::NotFound(_))));
    }
    project.write("main", "billing.py", numbered(&[]));
    let notes = changing(&complete(&repo), "billing.py", 5..=5).unwrap().notes;
    assert_eq!(notes, [Note::LinesAsCommitted("billing.py".into())]);
}

#[test]
fn what_is_forgotten_or_ignored_under_a_later_name_leaves_every_diff_and_comes_back() {
    let (project, raise) = project();
    let repo = project.open("main");
    let limits = || subjects(&ask(&complete(&repo), &of_commits(Mode::Exact, "limit", &[])));
    assert_eq!(limits(), "move raise start");
    std::fs::write(&repo.settings().forgotten, "\"billing.py\"\n").unwrap();
    assert!(
        view(&repo).read_commit(&raise, 1..=1, 99).is_err(),
        "it is hidden until it is rewritten"
    );
    assert!(project.stores("-far awa"));
    assert_eq!(repo.purge().unwrap(), 1);
    assert_eq!(limits(), "move");
    assert!(!project.stores("-far awa"));
    assert!(text_of(&view(&repo), &raise).contains("Not shown: it is forgotten or ignored."));
    repo.remember("billing.py").unwrap();
    assert_eq!(limits(), "move raise start");

    project.write("main", ".winzeignore", "billing.py");
    assert_eq!(limits(), "move");
    project.write("main", ".winzeignore", "other.py");
    assert_eq!(limits(), "raise start");
}

#[test]
fn worktrees_share_diffs_even_if_they_are_made_later() {
    let (project, raise) = project();
    project.git("main", "worktree add ../second");
    let [first, second] = ["main", "second"].map(|tree| project.indexed(tree));
    let [ours, theirs] = [&first, &second].map(|repo| text_of(&complete(repo), &raise));
    assert!(ours == theirs && ours.contains("+limit = 2"));
    assert_eq!(project.stored("segment").len(), 2, "one of files, and one of commits");
}

#[test]
fn a_partial_clone_fetches_nothing_and_a_diff_says_what_it_lacks() {
    let (project, raise) = project();
    project.git("main", "config uploadpack.allowFilter true");
    project.git(
        "",
        &format!("clone --filter=blob:none file://{} part", project.path("main").display()),
    );
    let objects = || files_under(&project.path("part/.git/objects"));
    let (before, all) = (objects(), complete(&project.open("part")));
    let found = ask(&all, &of_commits(Mode::Exact, "limit = 1", &[]));
    assert!(matches!(found.notes[..], [Note::DiffsCut(3, _)]), "{found:?}");
    assert_eq!(found.strength, Strength::Weak);
    assert!(text_of(&all, &raise).contains("Not shown: this clone does not have its content."));
    let mut query = of_commits(Mode::Exact, "Author:", &[]);
    query.filter.lines.push(("billing.py".into(), 5..=5));
    assert!(search(&[all], &query, &MODELS, &Budget::unlimited()).is_err());
    assert_eq!(objects(), before);
}

#[test]
fn an_import_over_the_limit_keeps_only_its_edits() {
    let project = Project::new([("a.txt", "before\n")]);
    let rows = "a row of the imported data\n".repeat(1 << 19);
    (0..5).for_each(|number| project.write("main", &format!("data/{number}.txt"), &rows));
    project.write("main", "a.txt", "after\n");
    let import = project.commit("main", "import");
    project.write("main", ".winzeignore", "data/");
    let all = complete(&project.open("main"));
    assert!(text_of(&all, &import).ends_with(
        "-before\n+after\n\nNot shown: 5 more files, since a diff has at most 64 MB.\n"
    ));
    assert_eq!(
        ask(&all, &of_commits(Mode::Exact, "after", &[])).notes,
        [Note::DiffsCut(1, import)]
    );
}
