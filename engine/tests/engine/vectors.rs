//! Vectors are computed once, survive merges, and follow the model.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use winze_analysis::analyze;
use winze_analysis::card::{Form, unit_card};
use winze_engine::model::{CardForm, Embedder, ModelSettings, Models, default_cache};
use winze_engine::search::{Mode, Query, Ran, search};
use winze_engine::{Budget, Note, Repository, Settings};
use winze_storage::{Mask, Region};
use winze_vector::{Probe, Quantized, Strategy, VectorIndex, VectorWriter};

use crate::fixture::*;

/// The size of the vector cache, which grows with each card that is embedded.
fn cached(fixture: &Fixture) -> u64 {
    let files = files_under(&fixture.repo.settings().vector_cache);
    let packs = files.iter().filter(|path| path.extension() == Some("pack".as_ref()));
    packs.map(|path| path.metadata().unwrap().len()).sum()
}

fn update(repo: &Repository) {
    refresh(repo);
    embed(repo);
    repo.compact(&Budget::unlimited()).unwrap();
}

#[test]
fn an_old_branch_a_second_worktree_and_a_moved_files_units_are_not_embedded_again() {
    let rng = &mut Rng::with_seed(5);
    let text: String = (0..10).map(|_| random_text(rng)).collect();
    let fixture = Fixture::new([("a.py", &text)]);
    update(&fixture.repo);
    fixture.write("a.py", random_text(rng));
    update(&fixture.repo);
    let before = cached(&fixture);

    fixture.write("a.py", &text);
    update(&fixture.repo);
    let worktree = Fixture::new([("a.py", &text)]);
    let vector_cache = fixture.repo.settings().vector_cache.clone();
    update(&open(Settings { vector_cache, ..worktree.repo.settings().clone() }));
    assert_eq!(cached(&fixture), before);

    fs::rename(fixture.path("a.py"), fixture.path("b.py")).unwrap();
    update(&fixture.repo);
    assert!(cached(&fixture) - before < 2 * 384, "only the card of the new name is embedded");
}

#[test]
fn merges_keep_vectors_with_their_units_and_the_index_near_a_fresh_ones_size() {
    let rng = &mut Rng::with_seed(6);
    let fixture = Fixture::new((0..100).map(|number| (format!("f{number}.py"), random_text(rng))));
    update(&fixture.repo);
    for _ in 0..20 {
        (0..3).for_each(|_| fixture.write(&format!("f{}.py", rng.u8(..100)), random_text(rng)));
        update(&fixture.repo);
        assert_eq!(view(&fixture.repo).status().unwrap().embedded, 1.0);
    }
    let (fresh, _folder) = fixture.fresh_index();
    embed(&fresh);
    let question = query(Mode::Semantic, "the digest of a packet");
    assert_eq!(
        ask(&view(&fixture.repo), &question).hits[..10],
        ask(&view(&fresh), &question).hits[..10]
    );
    assert!(fixture.repo.size_on_disk().unwrap() * 10 < fresh.size_on_disk().unwrap() * 13);
    assert!(fixture.repo.verify().unwrap().is_empty());
}

#[test]
fn text_answers_and_says_why_until_there_are_vectors() {
    let fixture = Fixture::indexed([("a.py", "def charge_card(): pass\n")]);
    assert!(!fixture.repo.embed(&Budget::within(Duration::ZERO), &|_| {}).unwrap());
    let reply = ask(&view(&fixture.repo), &query(Mode::Semantic, "charge"));
    assert!(
        reply.ran == Ran::Keyword
            && reply.hits.len() == 1
            && matches!(reply.notes[0], Note::NoVectors | Note::EmbedderNotLoaded)
    );
    embed(&fixture.repo);
    assert_eq!(ask(&view(&fixture.repo), &query(Mode::Auto, "charge")).ran, Ran::Hybrid);

    let embedder = fixture.path("").to_str().unwrap().to_owned();
    let broken = Models::new(
        ModelSettings { embedder, ..ModelSettings::new(default_cache().unwrap()) },
        |_| {},
    );
    let why = broken.embedder().err().unwrap().to_string();
    let reply =
        search(&[view(&fixture.repo)], &query(Mode::Auto, "charge"), &broken, &Budget::unlimited())
            .unwrap();
    assert!(
        reply.ran == Ran::Keyword
            && reply.hits.len() == 1
            && reply.notes[0] == Note::EmbedderFailed(why)
    );
}

#[test]
#[ignore = "downloads two more models"]
fn another_model_of_the_same_dimension_rebuilds_the_vectors_while_text_answers() {
    let fixture = Fixture::indexed([
        ("mail.py", "def send_email(to):\n    \"\"\"Deliver a message to a recipient.\"\"\"\n"),
        ("auth.py", "def reset_password(user):\n    \"\"\"Give the user a new password.\"\"\"\n"),
        ("image.py", "def resize(picture):\n    \"\"\"Make a picture smaller.\"\"\"\n"),
    ]);
    embed(&fixture.repo);
    for (embedder, question) in [
        ("intfloat/e5-small-v2", "forgot my login credentials"),
        (
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "kullanıcının şifresi nerede sıfırlanıyor",
        ),
    ] {
        let settings = ModelSettings {
            embedder: embedder.into(),
            ..ModelSettings::new(default_cache().unwrap())
        };
        let models = Arc::new(Models::new(settings, |_| {}));
        assert_eq!(models.embedder().unwrap().dimension(), 384);
        let repo = Repository::open(fixture.repo.settings().clone(), models.clone()).unwrap();
        let ask = |text| {
            search(&[view(&repo)], &query(Mode::Auto, text), &models, &Budget::unlimited()).unwrap()
        };
        assert_eq!((ask("resize").ran, paths(&ask("resize"))), (Ran::Keyword, vec!["image.py"]));
        embed(&repo);
        assert_eq!((ask(question).ran, paths(&ask(question))[0]), (Ran::Hybrid, "auth.py"));
    }
}

#[test]
fn the_graph_recalls_the_nearest_real_cards() {
    let embedder = MODELS.embedder().unwrap();
    let (mut writer, mut rows, mut questions) =
        (VectorWriter::new(embedder.dimension()).graph_from(1), 0, Vec::new());
    for path in files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("crates"))
        .into_iter()
        .filter(|path| path.extension() == Some("rs".as_ref()))
    {
        let document =
            analyze(path.file_name().unwrap().to_str().unwrap(), &fs::read(&path).unwrap(), None)
                .unwrap();
        questions.extend(
            document.text.lines().next().filter(|line| line.starts_with("//!")).map(str::to_owned),
        );
        for unit in &document.units {
            let card = unit_card(
                Form::Lists,
                document.kind,
                unit,
                &document.text[unit.bytes.start as usize..unit.bytes.end as usize],
            );
            let Quantized { codes, scale } = Quantized::new(&embedder.embed_card(&card).unwrap());
            writer.push(rows, &codes, scale);
            rows += 1;
        }
    }
    let bytes = writer.finish(None, &|| false).unwrap();
    let (index, all) = (VectorIndex::open(Region::plain(&bytes)).unwrap(), Mask::full(rows));
    assert!(index.has_graph() && rows > 1000 && questions.len() > 50);
    let recalled = questions.iter().map(|question| {
        let probe = Probe::new(&embedder.embed_query(question).unwrap());
        let tenth = index.exact(&probe, 10, &all).unwrap()[9].1;
        let found = index.search_with(Strategy::graph(10, index.len()), &probe, 10, &all).unwrap();
        found.iter().filter(|&&(_, cosine)| cosine >= tenth).count()
    });
    assert!(recalled.sum::<usize>() as f32 >= 9.5 * questions.len() as f32);
}

/// Its deeper self counts what it reads, and fails when `left` has run out.
struct Tiered {
    left: Arc<AtomicIsize>,
    deeper: Option<Box<Tiered>>,
}

impl Embedder for Tiered {
    fn name(&self) -> &str {
        "tiered"
    }

    fn identity(&self) -> u64 {
        7
    }

    fn dimension(&self) -> usize {
        2
    }

    fn embed_card(&self, _: &str) -> winze_engine::Result<Vec<f32>> {
        if self.deeper.is_some() {
            return Ok(vec![1.0, 1.0]);
        }
        match self.left.fetch_sub(1, Relaxed) > 0 {
            true => Ok(vec![1.0, 0.0]),
            false => Err(winze_engine::Error::Cancelled),
        }
    }

    fn embed_query(&self, _: &str) -> winze_engine::Result<Vec<f32>> {
        Ok(vec![1.0, 0.0])
    }

    fn form(&self) -> CardForm {
        if self.deeper.is_some() { CardForm::Brief } else { CardForm::Source }
    }

    fn deeper(&self) -> Option<&dyn Embedder> {
        Some(self.deeper.as_deref()?)
    }
}

#[test]
fn deep_vectors_replace_the_others_survive_merges_and_are_made_once() {
    let function = |name: &str| format!("def {name}(card):\n    return card.charge()\n\n\n");
    let fixture =
        Fixture::new((0..20).map(|it| (format!("f{it}.py"), function(&format!("f{it}")))));
    let left = Arc::new(AtomicIsize::new(0));
    let deeper = Some(Box::new(Tiered { left: left.clone(), deeper: None }));
    let models = Arc::new(Models::none().with_embedder(Tiered { left: left.clone(), deeper }));
    let repo = Repository::open(fixture.repo.settings().clone(), models.clone()).unwrap();
    let shallow_files = || {
        let question = Query { limit: 50, ..query(Mode::Semantic, "charge") };
        let hits = search(&[view(&repo)], &question, &models, &Budget::unlimited()).unwrap().hits;
        assert_eq!(hits.len(), 20);
        hits.iter().filter(|hit| hit.scores.semantic.unwrap() < 0.9).count()
    };
    let deepen = |most| {
        left.store(most, Relaxed);
        let is_done = repo.embed_deeply(&Budget::unlimited(), &|_| {}).unwrap_or(false);
        (is_done, most - left.load(Relaxed))
    };
    refresh(&repo);
    assert!(!deepen(0).0);
    assert_eq!(shallow_files(), 20, "the usual vectors answer meanwhile");
    assert_eq!((deepen(100), shallow_files(), deepen(100)), ((true, 20), 0, (true, 0)));

    for number in 0..6 {
        let old = function(&format!("f{number}"));
        fixture.write(&format!("f{number}.py"), old + &function(&format!("g{number}")));
        update(&repo);
        assert_eq!(shallow_files(), number + 1);
    }
    assert_eq!((deepen(100), shallow_files()), ((true, 6), 0));
    assert!(repo.verify().unwrap().is_empty());
}
