//! What an earlier release stored opens whole, and is analysed by today's rules.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use winze_engine::Kind;
use winze_engine::model::{ModelSettings, Models, default_cache};
use winze_engine::search::{Mode, Query, Ran, search};
use winze_engine::{Budget, Repository, State};

use crate::fixture::*;

const SECRET: &str = "q7Zk2VtR9xLw4NcB8mYd3HsF6pJg1UeA5oTi0KrX";

/// The stored files of `fixtures/format-1`, beside a copy of their tree.
fn format_1() -> Fixture {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let fixture = Fixture::new::<&str, &str>([]);
    for file in files_under(&stored) {
        let copy = fixture.folder.path().join(file.strip_prefix(&stored).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    let path = fixture.repo.settings().index.join("manifest");
    let mut bytes = fs::read(&path).unwrap();
    let start = 64 + r#"{"root":"#.len();
    let end = start + bytes[start..].iter().position(|&byte| byte == b',').unwrap();
    let root = format!("{:?}", fixture.repo.settings().root);
    bytes[start..end].copy_from_slice(format!("{root:0$}", end - start).as_bytes());
    // It has one page, whose checksum comes just before the footer.
    let footer = bytes.len() - 16;
    let body = u64::from_le_bytes(bytes[footer..][..8].try_into().unwrap()) as usize;
    for (covered, at) in [(0..body, footer - 4), (body..footer + 12, footer + 12)] {
        let checksum = crc32fast::hash(&bytes[covered]);
        bytes[at..at + 4].copy_from_slice(&checksum.to_le_bytes());
    }
    fs::write(path, bytes).unwrap();
    fixture
}

fn assert_is_upgraded(fixture: &Fixture, repo: &Repository) {
    let words = ["refund_order", "SECRET_KEY", SECRET, "forgotten_word", "earlier_version"];
    assert_eq!(words.map(|word| count(repo, word)), [1, 1, 0, 0, 0]);
    let status = view(repo).status().unwrap();
    assert_eq!((status.state, status.embedded), (State::Ready, 1.0));
    let found = ask(&view(repo), &query(Mode::Semantic, "pay somebody back"));
    assert_eq!((found.ran, paths(&found)[0]), (Ran::Semantic, "payments/refund.py"));
    assert_eq!(repo.forgotten().unwrap(), ["leak.txt"]);
    assert!(repo.verify().unwrap().is_empty());
    for file in [".segment", ".vectors"].map(|end| fixture.index_files(end)).concat() {
        assert_eq!(fs::read(&file).unwrap()[8], 2, "{file:?} is of format 1");
    }
}

#[test]
fn a_refresh_upgrades_from_the_tree() {
    let fixture = format_1();
    let repo = fixture.reopen();
    refresh(&repo);
    assert_is_upgraded(&fixture, &repo);
    assert_eq!(count(&repo, "pairKey"), 1, "format 1 took this file for binary");
    assert_eq!(refresh(&repo).indexed, 0);
}

#[test]
fn without_its_tree_or_vector_cache_an_index_upgrades_from_what_it_holds() {
    for tries_to_refresh in [false, true] {
        let fixture = format_1();
        let (root, away) = (&fixture.repo.settings().root, fixture.folder.path().join("away"));
        fs::rename(root, &away).unwrap();
        fs::remove_dir_all(&fixture.repo.settings().vector_cache).unwrap();
        let repo = fixture.reopen();
        if tries_to_refresh {
            assert!(repo.refresh(&Budget::unlimited(), &|_| {}).is_err());
        }
        assert_is_upgraded(&fixture, &repo);
        let mut commits = Query { mode: Mode::Exact, ..Query::new("Open the shop") };
        commits.filter.kind = Some(Kind::Commit);
        assert_eq!(ask(&view(&repo), &commits).hits.len(), 1);

        fs::rename(away, root).unwrap();
        refresh(&repo);
        assert_eq!(count(&repo, "pairKey"), 1, "the tree is read again once it is back");
    }
}

#[test]
fn old_vectors_are_carried_over_without_the_model() {
    let fixture = format_1();
    let settings = fixture.repo.settings().clone();
    let cached =
        || files_under(&settings.vector_cache).into_iter().map(|pack| fs::read(pack).unwrap());
    let old_packs: Vec<_> = cached().collect();
    fs::remove_dir_all(&settings.vector_cache).unwrap();
    refresh(&Repository::open(settings.clone(), no_models()).unwrap());
    let carried = cached().collect::<Vec<_>>().concat();
    for pack in old_packs {
        // In format 1 the table's second row says where a pack's codes lie.
        let number = |at: usize| u64::from_le_bytes(pack[at..][..8].try_into().unwrap()) as usize;
        let table = number(pack.len() - 16);
        for vector in pack[number(table + 16)..number(table + 24)].chunks(384) {
            assert!(carried.windows(384).any(|window| window == vector));
        }
    }
}

#[test]
fn nothing_outdated_is_served_or_lost_while_another_process_holds_the_lock() {
    let fixture = format_1();
    let before = fixture.index_files(".segment");
    let lock = fixture.hold_lock();
    let repo = fixture.reopen();
    assert_eq!((count(&repo, SECRET), view(&repo).status().unwrap().state), (0, State::Building));
    assert_eq!(fixture.index_files(".segment"), before);
    drop(lock);
    assert_is_upgraded(&fixture, &repo);
}

#[test]
fn a_configuration_that_names_the_earlier_embedder_keeps_its_vectors() {
    let fixture = format_1();
    let embedder = "sentence-transformers/all-MiniLM-L6-v2".into();
    let settings = ModelSettings { embedder, ..ModelSettings::new(default_cache().unwrap()) };
    let models = Arc::new(Models::new(settings, |_| {}));
    let repo = Repository::open(fixture.repo.settings().clone(), models.clone()).unwrap();
    refresh(&repo);
    assert_eq!(view(&repo).status().unwrap().embedded, 1.0);
    let question = query(Mode::Auto, "pay somebody back");
    let found = search(&[view(&repo)], &question, &models, &Budget::unlimited()).unwrap();
    assert_eq!((found.ran, paths(&found)[0]), (Ran::Hybrid, "payments/refund.py"));
}
