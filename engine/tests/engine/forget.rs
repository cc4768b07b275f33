//! What is forgotten is gone from every file, and stays out.

use std::fs;

use winze_analysis::card::Form;
use winze_storage::{Container, FileSystem};
use winze_store::segment::{CardKey, FileId, SEGMENT_LAYOUT, Segment, Tier};
use winze_store::{PACK_LAYOUT, Pack};

use crate::fixture::*;

fn segments(fixture: &Fixture) -> Vec<Segment> {
    let open = |path: &std::path::PathBuf| {
        Segment::open(Container::open(&FileSystem, path, SEGMENT_LAYOUT).unwrap()).unwrap()
    };
    fixture.index_files(".segment").iter().map(open).collect()
}

/// Where `word` is stored: as plain bytes, as compressed text or as a term, deleted files included.
fn traces(fixture: &Fixture, word: &str) -> usize {
    let settings = fixture.repo.settings();
    let files = [&settings.index, &settings.vector_cache]
        .into_iter()
        .flat_map(|folder| files_under(folder));
    let plain = files
        .filter(|path| memchr::memmem::find(&fs::read(path).unwrap(), word.as_bytes()).is_some());
    let stored = segments(fixture).into_iter().filter(|segment| {
        let term =
            segment.lexical().unwrap().entry(word).unwrap().postings(winze_lexical::Field::File);
        !term.is_empty()
            || segment
                .files()
                .unwrap()
                .iter()
                .any(|file| segment.text(file).unwrap().contains(word))
    });
    plain.count() + stored.count()
}

fn is_cached(fixture: &Fixture, key: CardKey) -> bool {
    let files = files_under(&fixture.repo.settings().vector_cache);
    let mut packs = files.iter().filter(|path| path.extension() == Some("pack".as_ref()));
    packs.any(|path| {
        Pack(Container::open(&FileSystem, path, PACK_LAYOUT).unwrap()).get(key).unwrap().is_some()
    })
}

#[test]
fn forgetting_removes_every_version_of_the_text_and_its_vectors_until_it_is_undone() {
    let filler = "an ordinary line of the handbook\n".repeat(400);
    let fixture = Fixture::indexed([
        ("docs/leak.md", "# Zyzzyvaq\nThe first secret plan.\n"),
        ("docs/fine.md", &filler),
    ]);
    embed(&fixture.repo);
    fixture.write("docs/leak.md", "# Quokkazq\nThe second secret plan.\n");
    refresh(&fixture.repo);
    embed(&fixture.repo);
    let mut keys = Vec::new();
    for segment in segments(&fixture) {
        let id: FileId = segment.find("docs/leak.md").unwrap().unwrap();
        keys.extend(
            Tier::ALL
                .iter()
                .flat_map(|&tier| segment.cards(id, tier, Form::Lists).unwrap())
                .map(|(_, card)| CardKey::of(&card)),
        );
    }
    let words = ["zyzzyvaq", "Zyzzyvaq", "quokkazq", "Quokkazq", "secret plan"];
    assert!(words.iter().all(|word| traces(&fixture, word) > 0));
    assert!(keys.len() == 4 && keys.iter().all(|&key| is_cached(&fixture, key)));

    assert_eq!(fixture.repo.forget("docs/leak.*").unwrap(), 1);
    assert_eq!(words.map(|word| traces(&fixture, word)), [0; 5]);
    assert!(!keys.iter().any(|&key| is_cached(&fixture, key)));
    assert_eq!(
        (count(&fixture.repo, "handbook"), view(&fixture.repo).status().unwrap().embedded),
        (400, 1.0)
    );

    fs::remove_dir_all(&fixture.repo.settings().index).unwrap();
    let rebuilt = fixture.reopen();
    refresh(&rebuilt);
    assert_eq!(count(&rebuilt, "secret plan"), 0);
    assert!(rebuilt.explain("docs/leak.md").unwrap().contains("forgotten"));
    assert!(rebuilt.remember("docs/leak.*").unwrap());
    refresh(&rebuilt);
    assert_eq!(count(&rebuilt, "secret plan"), 1);
}

#[test]
fn an_unreadable_list_stops_indexing_rather_than_letting_documents_back() {
    let fixture = Fixture::new([("leak.md", "secret")]);
    fs::write(&fixture.repo.settings().forgotten, "\"leak.md").unwrap();
    let error = fixture.repo.refresh(&winze_engine::Budget::unlimited(), &|_| {}).unwrap_err();
    assert!(error.to_string().contains("double quotes"), "{error}");
}

#[test]
fn the_next_update_finishes_a_forget_that_only_got_as_far_as_the_list() {
    let fixture =
        Fixture::indexed([("leak.md", "zyzzyvaq"), ("fine.md", &"an ordinary line\n".repeat(900))]);
    fs::write(&fixture.repo.settings().forgotten, "\"leak.md\"").unwrap();
    refresh(&fixture.repo);
    assert!(traces(&fixture, "zyzzyvaq") > 0);
    fixture.repo.compact(&winze_engine::Budget::unlimited()).unwrap();
    assert_eq!(traces(&fixture, "zyzzyvaq"), 0);
}

#[test]
fn a_view_obeys_what_another_index_of_the_tree_forgot_and_purge_then_removes_it() {
    let fixture = Fixture::indexed([("a/leak.md", "zyzzyvaq"), ("fine.md", "ordinary")]);
    let other = open(winze_engine::Settings {
        index: fixture.folder.path().join("other"),
        ..fixture.repo.settings().clone()
    });
    assert_eq!(count(&fixture.repo, "zyzzyvaq"), 1);
    other.forget("leak.*").unwrap();
    assert_eq!((count(&fixture.repo, "zyzzyvaq"), count(&fixture.repo, "ordinary")), (0, 1));
    assert_eq!(view(&fixture.repo).status().unwrap().files, 1);
    assert!(view(&fixture.repo).read("a/leak.md", 1..=1, 100).is_err());

    assert!(other.remember("leak.*").unwrap());
    assert_eq!(count(&fixture.repo, "zyzzyvaq"), 1);
    other.forget("a").unwrap();
    assert_eq!((fixture.repo.purge().unwrap(), traces(&fixture, "zyzzyvaq")), (1, 0));
}

#[test]
fn patterns_that_are_forgotten_at_once_through_different_indexes_all_reach_the_list() {
    let fixture = Fixture::new([("fine.md", "ordinary")]);
    let settings = fixture.repo.settings();
    std::thread::scope(|scope| {
        for number in 0..8 {
            let index = fixture.folder.path().join(format!("index{number}"));
            let repo = open(winze_engine::Settings { index, ..settings.clone() });
            scope.spawn(move || repo.forget(&format!("leak{number}")).unwrap());
        }
    });
    assert_eq!(fixture.repo.forgotten().unwrap().len(), 8);
}

#[test]
fn the_next_update_drops_the_vectors_of_a_forgotten_file_that_had_a_segment_to_itself() {
    let fixture = Fixture::indexed([("leak.md", "# Zyzzyvaq\nThe secret plan.\n")]);
    embed(&fixture.repo);
    let key = CardKey::of(
        &segments(&fixture)[0].cards(FileId(0), Tier::ALL[0], Form::Lists).unwrap()[0].1,
    );
    assert!(is_cached(&fixture, key));
    fs::write(&fixture.repo.settings().forgotten, "\"leak.md\"").unwrap();
    refresh(&fixture.repo);
    fixture.repo.compact(&winze_engine::Budget::unlimited()).unwrap();
    assert!(!is_cached(&fixture, key));
}
