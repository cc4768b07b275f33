//! Nobody is shown what they may not read, or anything that depends on it.

use std::collections::BTreeMap;

use fastrand::Rng;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Mode, Query};
use winze_engine::{Budget, Error};

use crate::fixture::*;

const GROUPS: [&str; 4] = ["eng", "ops", "pay", "sec"];

fn groups(rng: &mut Rng) -> Vec<String> {
    GROUPS.iter().filter(|_| rng.bool()).map(|group| group.to_string()).collect()
}

type Matcher = Box<dyn Fn(&str) -> bool>;

/// A rule, and the same rule as code that owes nothing to the engine.
struct Stated {
    rule: Rule,
    alternatives: Vec<Matcher>,
    /// Is given paths in lower case.
    near: Matcher,
}

fn random_rule(rng: &mut Rng) -> Stated {
    let mut folder = random_folder(rng);
    match rng.u8(..12) {
        0 => folder = folder.to_uppercase(),
        1 => folder.push('x'),
        _ => {}
    }
    let at_root = |folder: &str| -> Matcher {
        let start = format!("{folder}/");
        Box::new(move |path| path.starts_with(&start))
    };
    let anywhere = |folder: &str| -> Matcher {
        let part = format!("/{folder}/");
        Box::new(move |path| format!("/{path}").contains(&part))
    };
    let markdown = || -> Matcher { Box::new(|path| path.ends_with(".md")) };
    let lower = folder.to_lowercase();
    let (path, alternatives, near) = match rng.usize(..7) {
        0 => ("*.md".into(), vec![markdown()], markdown()),
        1 => (format!("**/{folder}/**"), vec![anywhere(&folder)], anywhere(&lower)),
        2 => (format!("/{folder}"), vec![at_root(&folder)], at_root(&lower)),
        3 => {
            let name = folder.split('/').next_back().unwrap();
            let (one, other) = (anywhere("core"), anywhere(&name.to_lowercase()));
            let near: Matcher = Box::new(move |path| one(path) || other(path));
            (format!("{{core,{name}}}/**"), vec![at_root("core"), at_root(name)], near)
        }
        form => (
            format!("{folder}{}", ["", "/", "/**"][form - 4]),
            vec![at_root(&folder)],
            anywhere(&lower),
        ),
    };
    Stated { rule: Rule { path, readers: groups(rng), optional: rng.bool() }, alternatives, near }
}

/// A random policy, and its slow twin.
struct Twins {
    policy: Policy,
    readers: Vec<String>,
    stated: Vec<Stated>,
}

impl Twins {
    fn new(rng: &mut Rng) -> Self {
        let (readers, stated): (_, Vec<_>) =
            (groups(rng), (0..rng.u8(..6)).map(|_| random_rule(rng)).collect());
        let rules: Vec<_> = stated.iter().map(|it| it.rule.clone()).collect();
        Self { policy: Policy::new("acme", &readers, &rules).unwrap(), readers, stated }
    }

    fn unmatched<T>(&self, files: &BTreeMap<String, T>) -> Vec<u32> {
        let is_idle = |matches: &Matcher| !files.keys().any(|path| matches(path));
        let rules = (1..).zip(&self.stated).filter(|(_, it)| !it.rule.optional);
        rules.filter(|(_, it)| it.alternatives.iter().any(is_idle)).map(|(at, _)| at).collect()
    }

    /// The caller must be a reader however each doubtful rule is read.
    fn may_read(&self, caller: &Principal, path: &str, unmatched: &[u32]) -> bool {
        let is_among = |readers: &[String]| readers.iter().any(|it| caller.groups.contains(it));
        let under = |loose: Option<usize>| {
            let last = self.stated.iter().enumerate().rfind(|(at, it)| {
                it.alternatives.iter().any(|matches| matches(path))
                    || loose == Some(*at) && (it.near)(&path.to_lowercase())
            });
            is_among(last.map_or(&self.readers, |(_, it)| &it.rule.readers))
        };
        (0..self.stated.len()).map(Some).chain([None]).all(under)
            && unmatched.iter().all(|&at| is_among(&self.stated[at as usize - 1].rule.readers))
    }
}

#[test]
fn verdicts_follow_the_files_as_folders_come_and_go() {
    let (mut suspended, mut read) = (0, 0);
    for seed in 0..3 {
        let rng = &mut Rng::with_seed(seed);
        let (fixture, mut files) = (Fixture::new([("top.txt", "text")]), BTreeMap::new());
        files.insert("top.txt".to_owned(), ());
        let policies: Vec<_> = (0..30).map(|_| Twins::new(rng)).collect();
        for _ in 0..8 {
            let gone = format!("{}/", random_folder(rng));
            drop(std::fs::remove_dir_all(fixture.path(&gone)));
            files.retain(|path, ()| !path.starts_with(&gone));
            for _ in 0..6 {
                let path = random_path(rng);
                fixture.write(&path, "text");
                files.insert(path, ());
            }
            refresh(&fixture.repo);
            if rng.bool() {
                fixture.repo.compact(&Budget::unlimited()).unwrap();
            }
            for twins in &policies {
                let unmatched = twins.unmatched(&files);
                let verdict = fixture.repo.verdict(&twins.policy).unwrap().unwrap();
                assert!(verdict.unmatched.iter().map(|it| &it.rule).eq(&unmatched));
                let caller = Principal { tenant: "acme".into(), groups: groups(rng) };
                let Some(grant) = twins.policy.grant(&caller) else { continue };
                let view = fixture.repo.view(&grant).unwrap();
                suspended += usize::from(grant.is_suspended_by(&verdict));
                for path in files.keys() {
                    let is_read = view.read(path, 1..=1, 100).is_ok();
                    assert_eq!(is_read, twins.may_read(&caller, path, &unmatched), "{path}");
                    read += usize::from(is_read);
                }
            }
        }
    }
    assert!(suspended > 20 && read > 1000, "the cases were too tame");
}

#[test]
fn files_with_no_text_vouch_for_a_rule_while_they_are_there() {
    let fixture = Fixture::new([("open", "a"), ("keys/.env", "A=b"), ("pay/leak", "c")]);
    let rule = |path: &str| Rule { path: path.into(), readers: Vec::new(), optional: false };
    let policy = Policy::new("acme", &["eng".into()], &[rule("keys"), rule("pay/**")]).unwrap();
    let caller = Principal { tenant: "acme".into(), groups: vec!["eng".into()] };
    let grant = policy.grant(&caller).unwrap();
    let files = || fixture.repo.view(&grant).unwrap().status().unwrap().files;
    assert!(fixture.repo.verdict(&policy).unwrap().is_none(), "nothing is known to be wrong yet");
    refresh(&fixture.repo);
    fixture.repo.forget("pay/leak").unwrap();
    assert_eq!(files(), 1);
    std::fs::rename(fixture.path("pay"), fixture.path("billing")).unwrap();
    refresh(&fixture.repo);
    assert_eq!(files(), 0);
}

#[test]
fn forbidden_files_are_never_returned_and_change_no_reply() {
    let (mut hidden_seen, mut hits_seen) = (0, 0);
    for seed in 0..4 {
        let rng = &mut Rng::with_seed(seed);
        let mut files: BTreeMap<_, _> =
            (0..150).map(|_| (random_path(rng), random_text(rng))).collect();
        files
            .iter_mut()
            .zip(0..)
            .for_each(|((_, text), mark)| text.push_str(&format!("mark{mark}x = 1\n")));
        // In two segments, with deletions.
        let all = Fixture::indexed(files.keys().step_by(2).map(|path| (path, "stale")));
        files.iter().skip(20).for_each(|(path, text)| all.write(path, text));
        refresh(&all.repo);
        files.iter().take(20).for_each(|(path, text)| all.write(path, text));
        refresh(&all.repo);
        embed(&all.repo);

        for _ in 0..6 {
            let twins = Twins::new(rng);
            let (policy, unmatched) = (&twins.policy, twins.unmatched(&files));
            let caller = Principal { tenant: "acme".into(), groups: groups(rng) };
            assert!(
                policy.grant(&Principal { tenant: "other".into(), ..caller.clone() }).is_none()
            );
            let may_read = |path: &str| twins.may_read(&caller, path, &unmatched);
            let Some(grant) = policy.grant(&caller) else {
                assert!(!files.keys().any(|path| may_read(path)));
                continue;
            };
            let only = Fixture::indexed(files.iter().filter(|(path, _)| may_read(path)));
            let (restricted, alone) = (all.repo.view(&grant).unwrap(), view(&only.repo));
            let figures = |view: &winze_engine::View| {
                view.status().map(|it| (it.files, it.units, it.languages)).unwrap()
            };
            assert_eq!(figures(&restricted), figures(&alone));

            let mut queries: Vec<_> = (0..4).flat_map(|_| random_queries(rng)).collect();
            for (mark, path) in files.keys().enumerate() {
                let read = restricted.read(path, 1..=u32::MAX, usize::MAX);
                assert_eq!(read.is_ok(), may_read(path), "{path}");
                if !may_read(path) {
                    assert!(matches!(read, Err(Error::NotFound(_))));
                    assert!(matches!(
                        restricted.read(path, 900..=901, 10),
                        Err(Error::NotFound(_))
                    ));
                    queries.extend(
                        (mark % 10 == 0).then(|| query(Mode::Keyword, &format!("mark{mark}x"))),
                    );
                    hidden_seen += 1;
                }
            }
            for query in queries {
                assert_eq!(ask(&restricted, &query), ask(&alone, &query), "seed {seed}, {query:?}");
                for mode in [query.mode, Mode::Auto, Mode::Semantic] {
                    for hit in ask(&restricted, &Query { mode, ..query.clone() }).hits {
                        assert!(may_read(&hit.path), "{}", hit.path);
                        let own: Vec<_> = files[&hit.path].lines().collect();
                        assert!(
                            hit.snippet
                                .iter()
                                .all(|line| own[line.number as usize - 1] == line.text)
                        );
                        hits_seen += 1;
                    }
                }
            }
            let page = ask(&restricted, &query(Mode::Semantic, "sum up an invoice"));
            assert_eq!(page.hits.len(), files.keys().filter(|path| may_read(path)).count().min(50));
        }
    }
    assert!(hidden_seen > 100 && hits_seen > 1000, "the cases were too tame");
}
