//! Random commits, branches, worktrees and merges. Every state answers like a fresh index of its
//! checkout, its diffs find what `git log -G` does, and none shows what is forbidden, forgotten, ignored or masked.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use winze_engine::access::Grant;
use winze_engine::search::{Filter, Mode, Query};
use winze_engine::{Budget, Kind, Repository, Settings, View};

use crate::fixture::*;
use crate::git::{run as run_git, *};

/// Folders, whose files all hold their `marker`, as no others do.
const FORBIDDEN: &str = "vault";
const FORGOTTEN: &str = "leaks";
const IGNORED: &str = "dumps";
/// Part of each line of a private key, of each token, and of each environment file.
const MASKED: &str = "Zq8Xv3Lp";

fn marker(folder: &str) -> String {
    folder.to_uppercase()
}

struct Model {
    project: Project,
    rng: Rng,
    /// With the index of each. The first is `main`.
    trees: Vec<(String, Repository)>,
    /// Branches, tags and the ids of commits.
    revisions: Vec<String>,
    has_forgotten: bool,
    checkouts: usize,
}

impl Model {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let files: Vec<_> =
            (0..25).map(|_| (random_path(&mut rng), random_text(&mut rng))).collect();
        let project = Project::new(files);
        project.write("main", ".winzeignore", format!("{IGNORED}/\n"));
        project.write("main", ".gitattributes", "core/** linguist-generated\n");
        project.write("main", &format!("{FORBIDDEN}/always.py"), marker(FORBIDDEN));
        std::os::unix::fs::symlink(".winzeignore", project.path("main/link")).unwrap();
        let revisions = vec![project.commit("main", "rules"), "main".into()];
        let trees = vec![("main".into(), project.indexed("main"))];
        Self { project, rng, trees, revisions, has_forgotten: false, checkouts: 0 }
    }

    fn edit(&mut self, tree: &str) {
        let Self { project, rng, .. } = self;
        let tracked = project.git(tree, "ls-files api core pay payments tests");
        let old = rng.choice(tracked.lines().collect::<Vec<_>>()).unwrap();
        let old_text = fs::read_to_string(project.path(tree).join(old)).unwrap_or_default();
        let mut noise = |length| (0..length).map(|_| rng.alphanumeric()).collect::<String>();
        let (token, key_line) = (noise(28), noise(56));
        let (path, text) = match rng.u8(..12) {
            0 => return drop(fs::remove_file(project.path(tree).join(old))),
            1 => {
                drop(fs::remove_file(project.path(tree).join(old)));
                (random_path(rng), old_text)
            }
            2 => (random_path(rng), random_text(rng)),
            3 => (old.into(), "\0binary".into()),
            4 | 5 => {
                let folder = [FORBIDDEN, FORGOTTEN, IGNORED][rng.usize(..3)];
                (
                    // A namesake in another folder would count as the same file.
                    format!("{folder}/{folder}{}.py", rng.u8(..2)),
                    format!("{}\n", marker(folder)).repeat(rng.usize(1..9)),
                )
            }
            6 => {
                // The line that changes is far from all that shows it to be a key.
                let same = format!("{MASKED}{}\n", "Ab1".repeat(18)).repeat(6);
                let [begin, end] =
                    ["BEGIN", "END"].map(|it| format!("-----{it} RSA PRIVATE KEY-----\n"));
                let key = format!("{begin}{same}{MASKED}{key_line}\n{same}{end}");
                let token = format!("token = \"ghp_{MASKED}{token}\"\n");
                ("conf/keys.py".into(), format!("import os\n{token}KEY = \"\"\"{key}\"\"\"\n"))
            }
            7 => ("conf/.env".into(), format!("PLAIN={MASKED}{}\n", rng.u8(..))),
            _ => {
                let mut lines: Vec<_> = old_text.split_inclusive('\n').map(str::to_owned).collect();
                let at = rng.usize(..=lines.len());
                let end = rng.usize(at..=lines.len().min(at + 3));
                lines.splice(at..end, [random_text(rng)]);
                (old.into(), lines.concat())
            }
        };
        project.write(tree, &path, text);
    }

    fn step(&mut self, step: usize) {
        let at = self.rng.usize(..self.trees.len());
        let (tree, other) =
            (&self.trees[at].0.clone(), self.rng.choice(&self.revisions).unwrap().clone());
        (0..self.rng.usize(1..5)).for_each(|_| self.edit(tree));
        let action = self.rng.u8(..10);
        if action > 0 {
            self.revisions
                .push(self.project.commit(tree, &format!("{}-{step}", word(&mut self.rng))));
        }
        let (project, name) = (&self.project, format!("name{step}"));
        match action {
            1 | 2 => drop(project.git(tree, &format!("checkout -b {name} {other}"))),
            3 => {
                drop(project.git(tree, &format!("tag -a -m tag {name}; checkout --detach {other}")))
            }
            4 if self.trees.len() < 4 => {
                project.git(tree, &format!("worktree add -b {name} ../{name} {other}"));
                self.trees.push((name.clone(), project.open(&name)));
            }
            5 | 6 => {
                project.git(tree, &format!("merge --no-ff --no-commit -s ours {other}"));
                project.git(tree, &format!("checkout {other} -- api core"));
                self.revisions.push(project.commit(tree, "merge"));
                return;
            }
            7 if at > 0 => {
                // It may not have been indexed yet.
                drop(fs::remove_dir_all(project.settings(tree).index));
                self.trees.remove(at);
                return;
            }
            _ => return,
        }
        self.revisions.push(name);
    }

    /// An index of a new clone at `commit`, with the files of `tree` if there is one. It shares nothing.
    fn fresh(&mut self, commit: &str, tree: Option<&str>) -> Repository {
        self.checkouts += 1;
        let (project, name) = (&self.project, format!("checkout{}", self.checkouts));
        let root = project.path(tree.unwrap_or(&name));
        if tree.is_none() {
            project.git("", &format!("clone --shared --no-checkout main {name}"));
            project.git(&name, &format!("checkout --detach {commit}"));
        }
        let forgotten = project.settings("main").forgotten;
        let folder = project.path(&format!("{name}-index"));
        let settings =
            Settings { name: "app".into(), forgotten, ..Settings::within(&folder, &root) };
        let repo = Repository::open(settings, word_models()).unwrap();
        refresh(&repo);
        index_diffs(&repo);
        repo
    }

    fn compare(&mut self, [ours, fresh]: [&View; 2], context: &str) {
        let rng = &mut self.rng;
        let filter = Filter { kind: Some(Kind::Commit), ..Filter::default() };
        let of_commits = random_queries(rng).map(|query| Query { filter: filter.clone(), ..query });
        let name = format!("{}_{}", word(rng), word(rng));
        let others = [
            query(Mode::References, &name),
            query(Mode::Files, word(rng)),
            query(Mode::Exact, &marker(FORBIDDEN)),
        ];
        for query in random_queries(rng).iter().chain(&of_commits).chain(&others) {
            assert_eq!(ask(ours, query), ask(fresh, query), "{context}, {query:?}");
        }
        assert_eq!(ours.map("").unwrap(), fresh.map("").unwrap(), "{context}");
        assert_eq!(ours.left_out().unwrap(), fresh.left_out().unwrap(), "{context}");
    }

    /// Reads every file and commit that `view` has.
    fn assert_clean(&self, view: &View, is_owner: bool, context: &str) {
        let mut hidden = vec![MASKED.into(), marker(IGNORED)];
        hidden.extend(self.has_forgotten.then(|| marker(FORGOTTEN)));
        hidden.extend((!is_owner).then(|| marker(FORBIDDEN)));
        for kind in [None, Some(Kind::Commit)] {
            let filter = Filter { kind, ..Filter::default() };
            let every = Query { filter, limit: 999, room: usize::MAX, ..query(Mode::Regex, "^") };
            for name in paths(&ask(view, &every)) {
                let read = if kind.is_some() { View::read_commit } else { View::read };
                for line in read(view, name, 1..=u32::MAX, usize::MAX).unwrap().lines {
                    assert!(
                        !hidden.iter().any(|it| line.text.contains(it)),
                        "{context}: {name}: {line:?}"
                    );
                }
            }
        }
    }

    fn check(&mut self, context: &str) {
        let (budget, policy) = (Budget::unlimited(), restricting(FORBIDDEN));
        let (at, name) =
            (self.rng.usize(..self.trees.len()), self.rng.choice(&self.revisions).unwrap().clone());
        let tree = self.trees[at].0.clone();
        if self.rng.u8(..4) == 0 {
            self.trees[at].1 = self.project.open(&tree);
        }
        let commit = self.project.git("main", &format!("rev-parse {name}^{{commit}}"));
        let fresh = [self.fresh("", Some(&tree)), self.fresh(&commit, None)];
        let repo = &self.trees[at].1;
        refresh(repo);
        refresh_at(repo, &name);
        let revision = repo.revision(&name).unwrap();
        assert!(revision.index_diffs(&budget, &|_| {}).unwrap());
        if self.rng.bool() {
            repo.compact(&budget).unwrap();
            revision.compact(&budget).unwrap();
        }
        assert!(repo.verify().unwrap().is_empty(), "{context}");
        let pattern = format!("^def {}_{}", word(&mut self.rng), word(&mut self.rng));
        let filter = Filter { kind: Some(Kind::Commit), ..Filter::default() };
        let changing =
            Query { filter, limit: 999, room: usize::MAX, ..query(Mode::Regex, &pattern) };
        let found = ask(&revision.view(&Grant::everything()).unwrap(), &changing);
        let logged =
            run_git(&self.project.path("main"), &["log", "--format=%H", "-G", &pattern, &commit]);
        let found = BTreeSet::from_iter(paths(&found));
        assert_eq!(found, logged.lines().collect(), "{context}, {pattern}");

        let grants = [Grant::everything(), engineer(&policy)];
        let views = grants
            .each_ref()
            .map(|grant| [repo.view(grant).unwrap(), revision.view(grant).unwrap()]);
        for (views, (grant, is_owner)) in views.iter().zip(grants.iter().zip([true, false])) {
            for (view, (fresh, what)) in views.iter().zip(fresh.iter().zip([&tree, &name])) {
                let context = &format!("{context}, {what} from {tree}, owner: {is_owner}");
                self.compare([view, &fresh.view(grant).unwrap()], context);
                self.assert_clean(view, is_owner, context);
            }
        }
    }

    /// Through one index. The others obey at once, and are purged as the program would.
    fn forget(&mut self, context: &str) {
        let last = &self.trees[self.trees.len() - 1].1;
        let name = self.rng.choice(&self.revisions).unwrap();
        refresh_at(last, name);
        self.trees[0].1.forget(FORGOTTEN).unwrap();
        self.has_forgotten = true;
        let revision = last.revision(name).unwrap().view(&Grant::everything());
        revision
            .into_iter()
            .chain([view(last)])
            .for_each(|view| self.assert_clean(&view, true, context));
        self.trees.iter().for_each(|(_, repo)| _ = repo.purge().unwrap());
    }
}

fn run(seed: u64, steps: usize) {
    let mut model = Model::new(seed);
    for step in 0..steps {
        let context = &format!("seed {seed}, step {step}");
        model.step(step);
        if step == steps * 2 / 3 {
            model.forget(context);
        }
        model.check(context);
        assert!(!model.has_forgotten || !model.project.stores(&marker(FORGOTTEN)), "{context}");
    }
    assert!(!model.project.stores(MASKED) && !model.project.stores(&marker(IGNORED)));
    assert!(model.project.stores(&marker(FORBIDDEN)), "stored text can be seen");
}

#[test]
fn every_worktree_and_revision_answers_like_a_fresh_index_and_shows_nothing_hidden() {
    run(1, 30);
}

#[test]
#[ignore = "takes minutes"]
fn so_it_does_for_more_seeds_and_steps() {
    (2..8).for_each(|seed| run(seed, 40));
}
