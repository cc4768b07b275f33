//! An updated index answers like a fresh one.

use std::collections::BTreeSet;
use std::fs;

use fastrand::Rng;
use winze_engine::Budget;

use crate::fixture::*;

#[test]
fn after_any_edits_merges_and_reopenings_answers_equal_a_fresh_index() {
    // More files than any channel names, so that the pool's edge is compared too.
    for (seed, start) in [(1, 12), (2, 260)] {
        let rng = &mut Rng::with_seed(seed);
        let files: Vec<_> = (0..start).map(|_| (random_path(rng), random_text(rng))).collect();
        let mut live: BTreeSet<_> = files.iter().map(|(path, _)| path.clone()).collect();
        let mut fixture = Fixture::indexed(files);
        let mut most_segments = 0;
        for step in 0..40 {
            for _ in 0..rng.usize(1..5) {
                let (old, new) = (rng.choice(&live).unwrap().clone(), random_path(rng));
                match rng.u8(..6) {
                    0 | 1 => fixture.write(&old, random_text(rng)),
                    2 => fixture.write(&old, b"\0binary"),
                    3 if live.len() > 5 => {
                        fs::remove_file(fixture.path(&live.take(&old).unwrap())).unwrap()
                    }
                    4 if old != new => {
                        fixture.write(&new, "");
                        fs::rename(fixture.path(&live.take(&old).unwrap()), fixture.path(&new))
                            .unwrap();
                        live.insert(new);
                    }
                    _ => {
                        fixture.write(&new, random_text(rng));
                        live.insert(new);
                    }
                }
            }
            if rng.u8(..4) == 0 {
                fixture.repo = fixture.reopen();
            }
            refresh(&fixture.repo);
            most_segments = most_segments.max(fixture.index_files(".segment").len());
            if rng.u8(..3) == 0 {
                fixture.repo.compact(&Budget::unlimited()).unwrap();
                assert!(fixture.index_files(".segment").len() <= 6);
            }

            let (fresh, _folder) = fixture.fresh_index();
            let (updated, fresh) = (view(&fixture.repo), view(&fresh));
            for query in random_queries(rng) {
                assert_eq!(
                    ask(&updated, &query),
                    ask(&fresh, &query),
                    "seed {seed}, step {step}, {query:?}"
                );
            }
            assert_eq!(updated.status().unwrap().languages, fresh.status().unwrap().languages);
        }
        assert!(most_segments > 3, "the index was never in pieces");
        assert!(fixture.repo.verify().unwrap().is_empty());
    }
}

#[test]
fn an_edit_that_keeps_size_and_mtime_is_seen_and_an_unchanged_tree_costs_nothing() {
    let fixture = Fixture::indexed([("a.txt", "before"), ("b.txt", "other")]);
    assert_eq!(refresh(&fixture.repo).indexed, 0);
    let modified = fixture.path("a.txt").metadata().unwrap().modified().unwrap();
    fixture.write("a.txt", "behind");
    fs::File::options()
        .write(true)
        .open(fixture.path("a.txt"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!(refresh(&fixture.repo).indexed, 1);
    assert_eq!((count(&fixture.repo, "before"), count(&fixture.repo, "behind")), (0, 1));
}
