//! Nobody is shown what they may not read, or anything that depends on it.

use std::collections::BTreeMap;

use fastrand::Rng;
use winze_engine::Error;
use winze_engine::access::{Policy, Principal, Rule};
use winze_engine::search::{Mode, Query};

use crate::fixture::*;

const GROUPS: [&str; 4] = ["eng", "ops", "pay", "sec"];

fn groups(rng: &mut Rng) -> Vec<String> {
    GROUPS.iter().filter(|_| rng.bool()).map(|group| group.to_string()).collect()
}

/// A rule, and the same rule as code that owes nothing to the engine.
type Stated = (Rule, Matcher);
type Matcher = Box<dyn Fn(&str) -> bool>;

fn random_rule(rng: &mut Rng) -> Stated {
    let folder = random_folder(rng);
    let (path, matches): (_, Matcher) = match rng.u8(..5) {
        0 => ("*.md".into(), Box::new(|path| path.ends_with(".md"))),
        1 => (
            format!("**/{folder}/**"),
            Box::new(move |path| format!("/{path}").contains(&format!("/{folder}/"))),
        ),
        form => (
            format!("{folder}{}", ["", "/", "/**"][usize::from(form) - 2]),
            Box::new(move |path| path.starts_with(&format!("{folder}/"))),
        ),
    };
    (Rule { path, readers: groups(rng) }, matches)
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
            let (readers, stated): (_, Vec<_>) =
                (groups(rng), (0..rng.u8(..8)).map(|_| random_rule(rng)).collect());
            let rules: Vec<_> = stated.iter().map(|(rule, _)| rule.clone()).collect();
            let policy = Policy::new("acme", &readers, &rules).unwrap();
            let caller = Principal { tenant: "acme".into(), groups: groups(rng) };
            assert!(
                policy.grant(&Principal { tenant: "other".into(), ..caller.clone() }).is_none()
            );
            let may_read = |path: &str| {
                let last = stated.iter().rev().find(|(_, matches)| matches(path));
                last.map_or(&readers, |(rule, _)| &rule.readers)
                    .iter()
                    .any(|group| caller.groups.contains(group))
            };
            let Some(grant) = policy.grant(&caller) else {
                assert!(!files.keys().any(|path| may_read(path)));
                continue;
            };
            let only = Fixture::indexed(files.iter().filter(|(path, _)| may_read(path)));
            let (restricted, alone) =
                (all.repo.view(&grant).unwrap(), only.repo.view(&grant).unwrap());
            let figures = |view: &winze_engine::View| {
                view.status().map(|it| (it.files, it.chunks, it.languages)).unwrap()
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
