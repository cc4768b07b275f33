//! An index of a program's own documents.

use std::collections::BTreeMap;

use fastrand::Rng;
use winze_engine::access::{Grant, Principal};
use winze_engine::search::{Mode, Query, Ran};
use winze_engine::{Budget, Document, Error, Index, Searcher};

use crate::fixture::*;

fn add(index: &Index, documents: impl IntoIterator<Item = Document>) {
    let mut writer = index.writer().unwrap();
    documents.into_iter().for_each(|document| writer.add(document).unwrap());
    writer.commit().unwrap();
}

fn as_owner(index: &Index) -> Searcher {
    index.searcher(&Grant::everything()).unwrap()
}

fn ids(searcher: &Searcher, query: &Query) -> Vec<String> {
    searcher.search(query).unwrap().hits.into_iter().map(|hit| hit.path).collect()
}

#[test]
fn any_run_of_changes_leaves_what_a_map_would_hold() {
    let (rng, folder) = (&mut Rng::with_seed(1), tempfile::tempdir().unwrap());
    let mut held = BTreeMap::<String, String>::new();
    for _ in 0..30 {
        let (index, mut next) = (Index::open(folder.path()).unwrap(), held.clone());
        let mut writer = index.writer().unwrap();
        for _ in 0..rng.usize(1..12) {
            let (id, text) = (format!("doc {}", rng.u8(..25)), random_text(rng));
            if rng.u8(..3) == 0 {
                assert_eq!(writer.delete(&id).unwrap(), next.remove(&id).is_some());
            } else {
                writer.add(Document::new(&id, &text)).unwrap();
                next.insert(id, text);
            }
        }
        if rng.u8(..5) > 0 {
            writer.commit().unwrap();
            held = next;
        }
        let (searcher, word) = (as_owner(&index), word(rng));
        for id in (0..25).map(|number| format!("doc {number}")) {
            assert_eq!(searcher.text(&id).unwrap().as_ref(), held.get(&id));
        }
        let mut found = ids(&searcher, &query(Mode::Exact, word));
        found.sort();
        assert!(found.iter().eq(held.iter().filter(|it| it.1.contains(word)).map(|it| it.0)));
        assert!(index.verify().unwrap().is_empty());
    }
}

#[test]
fn hidden_documents_change_nothing_that_a_caller_sees() {
    let (rng, mixed, alone) = (&mut Rng::with_seed(2), Index::in_memory(), Index::in_memory());
    let vector = |rng: &mut Rng| [(); 16].map(|()| rng.f32() - 0.5);
    for batch in 0..4 {
        let (mut all, mut readable) = (Vec::new(), Vec::new());
        for number in 0..15 {
            let document = Document::new(format!("{batch}-{number}"), random_text(rng));
            let document = document.vector(vector(rng)).tag(["odd", "even"][number % 2]);
            let groups: &[&str] = [&["eng"][..], &["hr", "eng"], &["hr"], &[]][rng.usize(..4)];
            let document = groups.iter().fold(document, |document, group| document.reader(*group));
            readable.extend(groups.contains(&"eng").then(|| document.clone()));
            all.push(document);
        }
        add(&mixed, all);
        add(&alone, readable);
    }
    let grant = Grant::to(Principal::new("default", ["eng"]));
    let (mixed, alone) = (mixed.searcher(&grant).unwrap(), as_owner(&alone));
    assert_eq!(mixed.view().status().unwrap(), alone.view().status().unwrap());
    for mode in [Mode::Auto, Mode::Keyword, Mode::Semantic, Mode::Exact, Mode::Regex].repeat(6) {
        let query = query(mode, word(rng)).vector(vector(rng));
        let query = if rng.bool() { query.tag("odd") } else { query };
        let found = mixed.search(&query).unwrap();
        assert!(!found.hits.is_empty() || mode != Mode::Semantic);
        assert_eq!(found, alone.search(&query).unwrap(), "{query:?}");
    }
}

#[test]
fn tags_narrow_and_tenants_are_kept_apart() {
    let folder = tempfile::tempdir().unwrap();
    let open = |tenant: &str| Index::options().tenant(tenant).open(folder.path());
    let index = open("acme").unwrap();
    let refund = |id: &str| Document::new(id, "A refund.").reader("staff").tag("billing");
    add(&index, [refund("en").tag("english"), refund("de").tag("Deutsch")]);

    let staff_of = |tenant| index.searcher(&Grant::to(Principal::new(tenant, ["staff"])));
    let (acme, query) = (staff_of("acme").unwrap(), Query::new("refund").tag("billing"));
    assert_eq!(ids(&acme, &query).len(), 2);
    assert_eq!(ids(&acme, &query.clone().tag("Deutsch")), ["de"]);
    assert!(ids(&acme, &query.clone().tag("deutsch")).is_empty());
    assert!(ids(&acme, &Query::new("billing")).is_empty(), "a tag is no text");
    let other = staff_of("other").unwrap();
    assert!(ids(&other, &query).is_empty() && other.text("en").unwrap().is_none());
    assert!(matches!(open("other"), Err(Error::ForeignIndex { .. })));
}

#[test]
fn the_callers_vectors_find_a_document_and_its_passage() {
    let index = Index::in_memory();
    let long = Document::new("long", "").passage("Of the sea.", [1.0, 0.0, 0.0]);
    add(&index, [long.passage("Of the sky.", [0.0, 1.0, 0.0])]);
    add(&index, [Document::new("short", "Of the land.").vector([0.0, 0.0, 1.0])]);
    let searcher = as_owner(&index);
    let best = |query| searcher.search(&query).unwrap().hits.remove(0);
    let sky = best(Query::nearest([0.1, 0.9, 0.0]));
    assert_eq!((&*sky.path, sky.lines), ("long", 3..=3));
    assert_eq!(best(Query::nearest([0.1, 0.0, 0.9])).path, "short");
    let hybrid = searcher.search(&Query::new("of the soil").vector([0.0, 0.1, 0.9])).unwrap();
    assert_eq!((hybrid.ran, paths(&hybrid)[0]), (Ran::Hybrid, "short"));
    assert!(matches!(searcher.search(&Query::nearest([1.0, 0.0])), Err(Error::Invalid(_))));
}

#[test]
fn a_long_document_is_found_by_its_last_words() {
    let (rng, index) = (&mut Rng::with_seed(3), tempfile::tempdir().unwrap());
    let index = Index::options().models(MODELS.clone()).open(index.path()).unwrap();
    let mut filler = || (0..600).map(|_| word(rng)).collect::<Vec<_>>().join(" ");
    let ending = "Dogs and cats must be vaccinated by a vet before they may board the ferry.";
    let mut documents: Vec<_> = (0..5).map(|id| Document::new(id.to_string(), filler())).collect();
    documents.push(Document::new("pets", format!("{}. {ending}", filler())));
    add(&index, documents);
    let query = Query::new("taking an animal on a ship").mode(Mode::Semantic);
    assert_eq!(ids(&as_owner(&index), &query)[0], "pets");
}

#[test]
fn a_refused_document_changes_nothing() {
    let index = Index::in_memory();
    add(&index, [Document::new("a", "good").vector([1.0, 0.0])]);
    let mut writer = index.writer().unwrap();
    let bad = || Document::new("a", "bad");
    for document in [
        bad().vector([1.0, 0.0, 0.0]),
        bad().vector([f32::NAN, 1.0]),
        bad().vector([0.0, 0.0]),
        bad().passage("", [1.0, 0.0]),
        bad().tag(""),
        Document::new("", "bad"),
    ] {
        assert!(matches!(writer.add(document.clone()), Err(Error::Invalid(_))), "{document:?}");
    }
    let waiting = Budget::unlimited().waiting_at_most(std::time::Duration::ZERO);
    assert!(matches!(index.writer_within(&waiting), Err(Error::Busy { .. })));
    writer.commit().unwrap();
    assert_eq!(as_owner(&index).text("a").unwrap().as_deref(), Some("good"));
}

#[test]
fn damage_is_never_dropped_unasked() {
    let folder = tempfile::tempdir().unwrap();
    add(&Index::open(folder.path()).unwrap(), [Document::new("lost", "only here")]);
    let mut files = files_under(folder.path()).into_iter();
    let segment = files.find(|path| path.extension() == Some("segment".as_ref())).unwrap();
    std::fs::write(&segment, "garbage").unwrap();

    let index = Index::open(folder.path()).unwrap();
    assert!(index.searcher(&Grant::everything()).is_err() && index.writer().is_err());
    assert!(segment.exists());
    assert_eq!(index.repair().unwrap().len(), 1);
    add(&index, [Document::new("new", "only here")]);
    assert_eq!(ids(&as_owner(&index), &Query::new("only here")), ["new"]);
}

#[test]
fn one_long_document_does_not_crowd_out_the_others() {
    let index = Index::in_memory();
    let book =
        (0..300).fold(Document::new("book", ""), |book, _| book.passage("A page.", [1.0, 0.0]));
    let notes = (0..9).map(|id| Document::new(id.to_string(), "").passage("A note.", [1.0, 1.0]));
    add(&index, notes.chain([book]));
    assert_eq!(ids(&as_owner(&index), &Query::nearest([1.0, 0.0])).len(), 8);
}

#[test]
fn a_hidden_vector_does_not_show_in_how_a_search_ran() {
    let (mixed, alone) = (Index::in_memory(), Index::in_memory());
    let open = Document::new("open", "A refund.").reader("eng");
    add(&mixed, [open.clone(), Document::new("hidden", "Pay.").vector([1.0, 0.0])]);
    add(&alone, [open]);
    let (grant, query) =
        (Grant::to(Principal::new("default", ["eng"])), Query::new("refund").vector([1.0, 0.0]));
    let [mixed, alone] =
        [mixed, alone].map(|it| it.searcher(&grant).unwrap().search(&query).unwrap());
    assert_eq!(mixed, alone);
}

#[test]
fn an_embedder_that_waited_for_the_lock_spares_the_callers_vectors() {
    let folder = tempfile::tempdir().unwrap();
    let index = Index::open(folder.path()).unwrap();
    add(&index, [Document::new("42", "2024 1999")]);
    let other = Index::options().models(word_models()).open(folder.path()).unwrap();
    let mut writer = index.writer().unwrap();
    writer.add(Document::new("mine", "text").vector([1.0, 0.0])).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| other.embed(&Budget::unlimited(), &|_| {}).unwrap());
        std::thread::sleep(std::time::Duration::from_millis(100));
        writer.commit().unwrap();
    });
    assert_eq!(ids(&as_owner(&index), &Query::nearest([1.0, 0.0])), ["mine"]);

    // Once it is empty, it takes any vectors again, and a text with no word stops nothing.
    let mut writer = index.writer().unwrap();
    assert!(writer.delete("42").unwrap() && writer.delete("mine").unwrap());
    writer.commit().unwrap();
    add(&other, [Document::new("42", "2024 1999"), Document::new("word", "a harbour")]);
    assert_eq!(ids(&as_owner(&other), &Query::new("harbour").mode(Mode::Semantic))[0], "word");
}
