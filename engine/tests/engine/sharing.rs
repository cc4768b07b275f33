//! Worktrees and branches of one repository analyse and store each version of a file once.

use std::fs;

use winze_engine::search::Mode;
use winze_engine::{Budget, Repository, Settings};

use crate::fixture::*;
use crate::git::Project;

fn project() -> Project {
    let rng = &mut fastrand::Rng::with_seed(1);
    Project::new((0..40).map(|number| (format!("src/{number}.py"), random_text(rng))))
}

fn work(repo: &Repository) -> (usize, usize) {
    let summary = refresh(repo);
    repo.compact(&Budget::unlimited()).unwrap();
    (summary.indexed, summary.reused)
}

#[test]
fn a_worktree_costs_what_differs_and_space_is_freed_with_its_last_user() {
    let project = project();
    let first = project.indexed("main");
    embed(&first);
    let (segments, vectors) = (project.stored("segment"), project.stored("vectors"));

    project.git("main", "worktree add ../second");
    let second = project.open("second");
    assert_eq!(work(&second), (0, 40));
    assert_eq!((project.stored("segment"), project.stored("vectors")), (segments.clone(), vectors));
    assert_eq!(view(&second).status().unwrap().embedded, 1.0);

    project.write("second", "src/0.py", "only_in_second = 1");
    assert_eq!(work(&second), (1, 0));
    assert_eq!(project.stored("segment").len(), segments.len() + 1);
    assert_eq!((count(&first, "only_in_second"), count(&second, "only_in_second")), (0, 1));

    drop(first);
    fs::remove_dir_all(project.settings("main").index).unwrap();
    assert!(second.verify().unwrap().is_empty());
    (0..40).for_each(|number| project.write("second", &format!("src/{number}.py"), "new"));
    work(&second);
    assert!(!project.stored("segment").contains(segments.iter().max().unwrap()));
}

#[test]
fn vectors_that_are_built_later_are_shared_too() {
    let project = project();
    project.git("main", "worktree add ../second");
    let [first, second] = ["main", "second"].map(|tree| project.indexed(tree));
    embed(&first);
    let vectors = project.stored("vectors");
    embed(&second);
    assert_eq!(project.stored("vectors"), vectors);
    assert_eq!(view(&second).status().unwrap().embedded, 1.0);
}

#[test]
fn switching_back_and_forth_analyses_nothing_twice() {
    // A few files stay in their segment as deleted ones. With all of them, it would be dropped.
    for changed in [2, 40] {
        let project = project();
        let repo = project.indexed("main");
        project.git("main", "checkout -b other");
        (0..changed).for_each(|at| project.write("main", &format!("src/{at}.py"), "on_other"));
        project.commit("main", "other");
        assert_eq!(work(&repo), (changed, 0));
        for (branch, lines) in [("main", 0), ("other", changed), ("main", 0)] {
            project.git("main", &format!("checkout {branch}"));
            assert_eq!(work(&repo), (0, changed));
            assert_eq!(count(&repo, "on_other"), lines as u64);
        }
        assert!(repo.verify().unwrap().is_empty());
    }
}

#[test]
fn a_version_that_was_deleted_when_vectors_were_made_comes_back_with_some() {
    let project = project();
    project.write("main", "src/0.py", "def zebra_stripes():\n    return 'zebra stripes'\n");
    project.commit("main", "zebra");
    let repo = project.indexed("main");
    project.write("main", "src/0.py", "gone");
    refresh(&repo);
    embed(&repo);
    project.git("main", "checkout .");
    refresh(&repo);
    embed(&repo);
    let (views, query) = ([view(&repo)], query(Mode::Semantic, "zebra stripes"));
    let found = winze_engine::search::search(&views, &query, &word_models(), &Budget::unlimited());
    assert_eq!(paths(&found.unwrap())[0], "src/0.py");
}

#[test]
fn a_damaged_segment_is_not_lent_and_another_tenant_borrows_nothing() {
    let project = project();
    project.indexed("main");
    project.git("main", "worktree add ../second; worktree add ../third");
    let elsewhere = Settings { vector_cache: project.path("rival"), ..project.settings("second") };
    assert_eq!(work(&open(elsewhere)), (40, 0));

    let files = files_under(&project.settings("main").index).into_iter();
    let largest = files.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let mut bytes = fs::read(&largest).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(largest, bytes).unwrap();
    let third = project.open("third");
    assert_eq!(work(&third), (40, 0));
    assert!(third.verify().unwrap().is_empty());
}

#[test]
fn worktrees_that_switch_merge_and_drop_at_once_lose_nothing() {
    let project = project();
    for branch in 0..3 {
        project.git("main", &format!("checkout -B b{branch} main"));
        (0..15).for_each(|at| {
            project.write("main", &format!("src/{}.py", 10 * branch + at), format!("on_b{branch}"))
        });
        project.commit("main", "change");
        project.git("main", &format!("worktree add --detach ../t{branch}"));
    }
    std::thread::scope(|scope| {
        for number in 0..3 {
            let project = &project;
            scope.spawn(move || {
                let tree = &format!("t{number}");
                for branch in (number..number + 8).map(|step| step % 3) {
                    project.git(tree, &format!("checkout --detach b{branch}"));
                    let repo = project.open(tree);
                    work(&repo);
                    assert_eq!(
                        (count(&repo, &format!("on_b{branch}")), count(&repo, "on_b")),
                        (15, 15)
                    );
                    assert!(repo.verify().unwrap().is_empty());
                    winze_engine::prune_revisions(&repo.settings().index).unwrap();
                }
            });
        }
    });
}
