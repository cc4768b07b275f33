//! Branches, tags and commits are searched with no checkout, under the repository's own restrictions.

use winze_engine::access::Grant;
use winze_engine::search::{Filter, Mode, Query};
use winze_engine::{Budget, Error, Kind, Repository, Skip, View};

use crate::fixture::*;
use crate::git::*;

fn holding(view: &View, text: &str) -> Vec<String> {
    paths(&ask(view, &query(Mode::Exact, text))).into_iter().map(Into::into).collect()
}

fn annexed(project: &Project) -> usize {
    project.settings("main").index.join("revisions").read_dir().map_or(0, Iterator::count)
}

#[test]
fn a_revision_is_indexed_as_a_difference_and_any_text_is_a_safe_name() {
    let project = Project::new([("a.txt", "old text"), ("b.txt", "same text")]);
    let first = project
        .git("main", "tag -a v1 -m v1; update-ref refs/remotes/origin/far HEAD; rev-parse HEAD");
    project.write("main", "a.txt", "new text");
    project.commit("main", "second");
    let repo = project.open("main");
    assert!(repo.revision("v1").unwrap().view(&Grant::everything()).is_err());
    let summary = refresh_at(&repo, "v1");
    assert_eq!((summary.indexed, summary.reused), (1, 1));
    for name in ["v1", "far", "HEAD~1", &first[..8]] {
        assert!(repo.revision(name).unwrap().is_current().unwrap());
        let view = view_at(&repo, name, &Grant::everything());
        assert_eq!(holding(&view, "old text"), ["a.txt"]);
        assert_eq!(view.read("a.txt", 1..=1, 99).unwrap().revision.as_ref(), Some(&first));
    }
    for name in ["", "nope", "--all", "^v1", "v1..main", "v1:a.txt", ":/start", "v1\nmain", "a\0b"]
    {
        assert!(matches!(repo.revision(name), Err(Error::NoRevision(_))), "{name:?}");
    }
}

#[test]
fn only_the_revisions_that_were_used_last_are_kept() {
    let project = Project::new([("a.txt", "text")]);
    let commits: Vec<_> = (0..34).map(|_| project.commit("main", "empty")).collect();
    let repo = project.indexed("main");
    for commit in &commits {
        view_at(&repo, &commits[0], &Grant::everything());
        view_at(&repo, commit, &Grant::everything());
    }
    assert_eq!(annexed(&project), 32);
    let is_kept = |at: usize| repo.revision(&commits[at]).unwrap().is_current().unwrap();
    assert_eq!([0, 1, 33].map(is_kept), [true, false, true]);
    winze_engine::prune_revisions(&repo.settings().index).unwrap();
    assert_eq!(annexed(&project), 0);
    assert_eq!(holding(&view_at(&repo, &commits[1], &Grant::everything()), "text"), ["a.txt"]);
}

#[test]
fn only_the_listed_branches_are_offered_and_they_follow_their_commits() {
    let project = Project::new([("a.txt", "first")]);
    project.git("main", "branch release/1; branch release/1x/deep; branch private; tag release/0");
    let repo = project.open("main").with_branches(&["main".into(), "release/*".into()]).unwrap();
    let refresh = || repo.refresh_branches(&Budget::unlimited(), &|_| {}).unwrap();
    assert!(repo.revision("main").is_err(), "nothing is offered before it is indexed");
    assert_eq!([refresh(), refresh()], [true, false]);
    assert!(repo.branches().unwrap().keys().eq(["main", "release/0", "release/1"]));

    project.git("main", "checkout private");
    project.write("main", "a.txt", "second");
    let private = project.commit("main", "second");
    for name in ["private", &private, "HEAD", "main~0", "release/1x/deep"] {
        assert!(matches!(repo.revision(name), Err(Error::NoRevision(_))), "{name}");
    }
    project.git("main", "branch -f release/1; tag -d release/0; branch -D main");
    refresh();
    assert_eq!(holding(&view_at(&repo, &private[..7], &Grant::everything()), "second"), ["a.txt"]);
    assert_eq!((repo.branches().unwrap().len(), annexed(&project)), (1, 1));
}

#[test]
fn rules_ignore_files_and_forget_hold_for_a_file_under_its_old_name() {
    let text = |name: &str| format!("{name} text\n").repeat(9);
    let names = ["pay/rates", "misc/fees", "misc/open", "notes/plan", "dump/rows"];
    let project = Project::new(names.map(|name| (name, text(name))));
    project.git("main", "checkout -b old");
    project.write("main", "pay/extra", text("extra"));
    project.commit("main", "extra");
    project.git(
        "main",
        "checkout main; mv pay billing; mv misc/fees billing; mv notes/plan notes/gone",
    );
    project.write("main", ".winzeignore", "dump/");
    project.commit("main", "moves");
    let (repo, policy) = (project.indexed("main"), restricting("billing/**"));
    assert_eq!(holding(&view_at(&repo, "old", &Grant::everything()), "text").len(), 5);

    let seen = view_at(&repo, "old", &engineer(&policy));
    assert_eq!(holding(&seen, "text"), ["misc/open", "notes/plan"]);
    let filter = Filter { kind: Some(Kind::Commit), ..Filter::default() };
    assert_eq!(ask(&seen, &Query { filter, ..query(Mode::Exact, "Author") }).hits, []);

    let other = project.open("main");
    let early = other.revision("old").unwrap();
    early.view(&Grant::everything()).unwrap();
    std::fs::write(&repo.settings().forgotten, "\"notes/gone\"\n").unwrap();
    assert_eq!(holding(&early.view(&Grant::everything()).unwrap(), "plan"), [""; 0]);
    assert!(project.stores("plan text"));
    repo.compact(&Budget::unlimited()).unwrap();
    assert_eq!(annexed(&project), 0);
    repo.purge().unwrap();
    assert_eq!(holding(&view_at(&repo, "old", &engineer(&policy)), "text"), ["misc/open"]);
    assert!(!project.stores("plan text"));
}

#[test]
fn a_bare_repository_and_a_followed_branch_are_searched_at_their_tips() {
    let project = Project::new([("a.txt", "first")]);
    project.git("", "init --bare -b main hub");
    let bare = project.indexed("hub");
    let followed =
        Repository::open_at(Some("main"), project.settings("main"), word_models()).unwrap();
    for text in ["second", "third"] {
        project.write("main", "a.txt", text);
        project.commit("main", text);
        project.git("main", "push ../hub main");
        project.write("main", "a.txt", "uncommitted");
        for repo in [&bare, &followed] {
            refresh(repo);
            assert_eq!(view(repo).text("a.txt").unwrap().unwrap(), text);
        }
    }
    assert_eq!(holding(&view_at(&bare, "main~2", &Grant::everything()), "first"), ["a.txt"]);
}

#[test]
fn a_partial_clone_is_never_fetched_from_and_says_what_it_lacks() {
    let project = Project::new([("a.txt", "old text"), ("b.txt", "same text")]);
    project.write("main", "a.txt", "new text");
    project.commit("main", "second");
    project.git("main", "config uploadpack.allowFilter true");
    project.git(
        "",
        &format!("clone --filter=blob:none file://{} part", project.path("main").display()),
    );
    let objects = || files_under(&project.path("part/.git/objects"));
    let (before, repo) = (objects(), project.indexed("part"));
    let view = view_at(&repo, "HEAD~1", &Grant::everything());
    let found = ask(&view, &query(Mode::Exact, "text"));
    assert_eq!(paths(&found), ["b.txt"]);
    assert_eq!(found.gaps[0].cause, winze_engine::search::Cause::Skipped(Skip::Unreadable));
    assert_eq!(objects(), before);
}
