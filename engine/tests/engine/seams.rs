//! An index is known by its content, and takes its files from any source.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use winze_engine::search::{Mode, Strength};
use winze_engine::storage::MemoryStorage;
use winze_engine::{Budget, Error, Index, Repository, Settings};

use crate::fixture::*;

const FILES: [(&str, &str); 3] =
    [("a.py", "def first(): pass\n"), ("b/c.md", "# Second\n"), ("d.txt", "third\n")];

fn copy_index(from: &Fixture, to: &Fixture) {
    let folder = &to.repo.settings().index;
    fs::create_dir_all(folder).unwrap();
    for file in from.index_files("") {
        fs::copy(&file, folder.join(file.file_name().unwrap())).unwrap();
    }
}

#[test]
fn a_copy_of_a_tree_adopts_a_copy_of_its_index_and_analyses_only_what_differs() {
    let (first, copy) = (Fixture::indexed(FILES), Fixture::new(FILES));
    embed(&first.repo);
    copy.write("d.txt", "fourth\n");
    copy_index(&first, &copy);
    assert_eq!(count(&copy.repo, "third"), 0, "it shows nothing until it has been compared");
    assert_eq!(refresh(&copy.repo).indexed, 1);
    assert_eq!(["first", "third", "fourth"].map(|word| count(&copy.repo, word)), [1, 0, 1]);
    assert!(view(&copy.repo).status().unwrap().embedded > 0.5, "the vectors came along");
    assert_eq!(count(&first.repo, "third"), 1);
}

#[test]
fn the_index_of_another_tree_is_neither_served_nor_erased() {
    let (first, other) =
        (Fixture::indexed(FILES), Fixture::new([("a.py", "other"), ("d.txt", "other")]));
    let index = first.repo.settings().index.clone();
    let shared = Settings { index: index.clone(), ..other.repo.settings().clone() };
    assert!(matches!(Repository::open(shared, no_models()), Err(Error::ForeignIndex { .. })));
    assert!(matches!(Index::open(index), Err(Error::ForeignIndex { .. })));

    copy_index(&first, &other);
    let refreshed = other.repo.refresh(&Budget::unlimited(), &|_| {});
    assert!(matches!(refreshed, Err(Error::ForeignIndex { .. })));
    assert_eq!(other.repo.forget("*.md").unwrap(), 0);
    assert_eq!(other.index_files(".segment").len(), first.index_files(".segment").len());
    assert_eq!((count(&first.repo, "first"), count(&other.repo, "first")), (1, 0));
}

#[test]
fn a_file_that_could_not_be_read_is_a_gap_until_it_can() {
    let (files, storage) = (Files::new(FILES), Arc::new(MemoryStorage::default()));
    let settings = Settings::within(Path::new("/store"), Path::new("/tree"));
    let repo =
        Repository::open_on(storage.clone(), files.clone(), settings.clone(), no_models()).unwrap();
    files.is_down.store(true, Relaxed);
    refresh(&repo);
    let unseen = ask(&view(&repo), &query(Mode::Exact, "third"));
    assert_eq!((unseen.strength, unseen.gaps[0].count), (Strength::Weak, 3));

    files.is_down.store(false, Relaxed);
    assert_eq!(refresh(&repo).indexed, 3);
    let found = ask(&view(&repo), &query(Mode::Exact, "third"));
    assert!(paths(&found) == ["d.txt"] && found.gaps.is_empty());

    let other = Repository::open_on(
        storage,
        files,
        Settings { root: "other".into(), ..settings },
        no_models(),
    );
    assert!(matches!(other, Err(Error::ForeignIndex { .. })));
}
