//! Tests of real models.

use std::sync::Arc;

use winze_fetch::cache::Cache;
use winze_fetch::{DEFAULT_EMBEDDER, DEFAULT_RERANKER, Hub, ModelFiles, default_cache};

use super::cosine;
use crate::onnx::bert::{Config, convert};
use crate::onnx::embedder::QUERY_TOKENS;
use crate::onnx::environment::environment;
use crate::onnx::merges::Merges;
use crate::onnx::session::{GraphSource, Head, SharedSession};
use crate::onnx::tokens::Tokenizer;
use crate::{CardForm, Embedder, ModelSettings, Models};

const MINI_LM: &str = "sentence-transformers/all-MiniLM-L6-v2";
const CARDS: [&str; 4] = [
    "auth login check password. Verifies the user's password against the stored hash",
    "db pool open connection. Opens a connection to the database and adds it to the pool",
    "mail sender send message. Sends an email with attachments to the recipients",
    "image thumbnail resize. Scales a picture down to the given width and height",
];

fn embedder(name: &str) -> Arc<dyn Embedder> {
    let settings = ModelSettings::new(default_cache().unwrap());
    Models::new(ModelSettings { embedder: name.into(), ..settings }, |_| {}).embedder().unwrap()
}

/// Asks a question about each card in turn.
fn assert_finds_cards(embedder: &dyn Embedder, questions: [&str; 4]) {
    let cards = CARDS.map(|card| match embedder.form() {
        CardForm::Brief | CardForm::Source => card.to_owned(),
        CardForm::Lists => format!("\n{}\n", card.to_lowercase().replace(". ", "\n")),
    });
    let cards = cards.map(|card| embedder.embed_card(&card).unwrap());
    for (expected, question) in questions.into_iter().enumerate() {
        let query = embedder.embed_query(question).unwrap();
        let scores = cards.each_ref().map(|card| cosine(card, &query));
        assert!(scores.iter().all(|&score| score <= scores[expected]), "{question}: {scores:?}");
    }
}

fn assert_answers_english(embedder: &dyn Embedder) {
    let questions = [
        "where are credentials validated",
        "how do we reach the sql server",
        "outgoing smtp notifications",
        "make photos smaller",
    ];
    assert_finds_cards(embedder, questions);
}

#[test]
fn the_default_embedder_finds_cards_by_meaning() {
    assert_answers_english(&*embedder(DEFAULT_EMBEDDER));
}

/// The texts are those of its model card, and one that is longer than its window of attention. The
/// vectors are what the published weights give in `f32`, at every eighth place.
#[test]
fn the_code_model_agrees_with_its_published_weights() {
    let reference: Vec<(String, Vec<f32>)> =
        serde_json::from_str(include_str!("granite.json")).unwrap();
    let models = Models::new(ModelSettings::new(default_cache().unwrap()), |_| {});
    let reranker = models.reranker().unwrap();
    assert_eq!(reranker.name(), DEFAULT_RERANKER);
    for (text, expected) in &reference {
        let vector = reranker.embedder().unwrap().embed_query(text).unwrap();
        let agreement = cosine(&vector.into_iter().step_by(8).collect::<Vec<_>>(), expected);
        assert!(agreement > 0.99, "{agreement}: {text}");
    }
    let score = |query: usize, passage: usize| {
        reranker.score(&reference[query].0, &reference[passage].0).unwrap()
    };
    assert!(score(0, 2) > score(0, 3) + 0.1 && score(1, 3) > score(1, 2) + 0.1);
}

#[test]
fn the_graph_for_other_processors_agrees_with_the_published_weights() {
    let reference: Vec<(String, Vec<f32>)> =
        serde_json::from_str(include_str!("granite.json")).unwrap();
    let cache = Cache::new(default_cache().unwrap(), |_| {});
    let files = ModelFiles::open(DEFAULT_RERANKER, &cache, Hub::from_env()).unwrap();
    let [config, tokenizer, weights] = ["config.json", "tokenizer.json", "model.safetensors"]
        .map(|name| files.require(name).unwrap());
    let architecture =
        ModelFiles::parse::<Config>(&config).unwrap().architecture(Head::States).unwrap();
    let (tokenizer, runtime) =
        (Tokenizer::open(&tokenizer, None).unwrap(), environment(&cache).unwrap());
    let elsewhere = tempfile::tempdir().unwrap();
    let graphs = Cache::new(elsewhere.path().into(), |_| {});
    let (graph, _) = convert(&graphs, &weights, &architecture, Head::States, None).unwrap();
    let session = SharedSession::open(&runtime, &graph, GraphSource::Converted, Head::States);
    let session = session.unwrap();
    for (text, expected) in &reference {
        let rows = session.run(&tokenizer.single("", text, QUERY_TOKENS).unwrap()).unwrap();
        let first = Vec::from_iter(rows.values[..rows.width].iter().step_by(8).copied());
        let agreement = cosine(&first, expected);
        assert!(agreement > 0.99, "{agreement}: {text}");
    }
}

#[test]
fn the_table_of_merges_gives_the_librarys_tokens() {
    let cache = Cache::new(default_cache().unwrap(), |_| {});
    let files = ModelFiles::open(DEFAULT_RERANKER, &cache, Hub::from_env()).unwrap();
    let (path, elsewhere) =
        (files.require("tokenizer.json").unwrap(), tempfile::tempdir().unwrap());
    let library = Tokenizer::open(&path, None).unwrap();
    let cache = Cache::new(elsewhere.path().into(), |_| {});
    // The second is read from the cache.
    let [_, merges] = [(); 2].map(|()| Merges::open(&cache, &path).unwrap());
    let code = include_str!("published.rs").split_whitespace();
    let odd =
        ["it's", "'re", "''ll", "[SEP]", "|||IP_ADDRESS|||", "[unused3]", "é", "aaaaaaa", "\0"];
    let (words, mut rng) = (Vec::from_iter(code.chain(odd.repeat(8))), fastrand::Rng::with_seed(1));
    let mut taken = 0;
    for _ in 0..3000 {
        let mut text = String::new();
        for _ in 0..rng.usize(..12) {
            text += [" ", " ", ""][rng.usize(..3)];
            text += words[rng.usize(..words.len())];
            text.extend(rng.bool().then(|| rng.char(' '..='~')));
        }
        let limit = rng.usize(3..80);
        if let Some(ids) = merges.encode(&text, limit) {
            assert_eq!(ids, library.encode(text.clone().into(), limit).unwrap().ids, "{text:?}");
            taken += 1;
        }
    }
    assert!(taken > 2000, "{taken}");
}

#[test]
fn deep_vectors_answer_the_same_queries_as_the_tables() {
    let table = embedder(DEFAULT_EMBEDDER);
    let deep = table.deeper().unwrap();
    assert_eq!(
        (deep.identity(), deep.embed_query("a").unwrap()),
        (table.identity(), table.embed_query("a").unwrap())
    );
    assert_answers_english(deep);
    let source = "open_connection\nOpens a connection to the database.\ndef open_connection(pool): return pool.connect()";
    let lists =
        "\nopen connection\nopens a connection to the database\nopen connection pool connect";
    let agreement = cosine(&deep.embed_card(source).unwrap(), &table.embed_card(lists).unwrap());
    assert!(agreement > 0.7, "{agreement}");
}

#[test]
fn mini_lm_finds_cards_by_meaning() {
    let embedder = embedder(MINI_LM);
    assert_eq!((embedder.name(), embedder.dimension()), (MINI_LM, 384));
    // A new identity makes every index rebuild its vectors, so it must not change by accident.
    assert_eq!(embedder.identity(), 0xce93_14ab_1f2b_7205);
    assert_answers_english(&*embedder);
}

#[test]
fn a_vector_is_the_same_whatever_runs_beside_it() {
    let embedder = embedder(MINI_LM);
    let alone = CARDS.map(|card| embedder.embed_card(card).unwrap());
    std::thread::scope(|scope| {
        for thread in 0..16 {
            let (embedder, alone) = (&*embedder, &alone);
            scope.spawn(move || {
                for index in (thread..thread + 12).map(|turn| turn % CARDS.len()) {
                    assert_eq!(embedder.embed_card(CARDS[index]).unwrap(), alone[index]);
                }
            });
        }
    });
}

#[test]
fn the_cross_encoder_gives_its_model_cards_logits() {
    /// The price of 8-bit products, on a scale that runs from about -11 to 11.
    const TOLERANCE: f32 = 0.4;
    let reranker = "cross-encoder/ms-marco-MiniLM-L6-v2".into();
    let settings = ModelSettings { reranker, ..ModelSettings::new(default_cache().unwrap()) };
    let models = Models::new(settings, |_| {});
    let reranker = models.reranker().unwrap();
    let population = "Berlin had a population of 3,520,031 registered inhabitants in an area of \
                      891.82 square kilometers.";
    let museums = "Berlin is well known for its museums.";
    for (passage, logit) in [(population, 8.607_138), (museums, -4.320_078)] {
        let score = reranker.score("How many people live in Berlin?", passage).unwrap();
        assert!((score - logit).abs() < TOLERANCE, "{score} is not {logit}");
    }
    let long = museums.repeat(2000);
    for (query, passage) in [(&*long, &*long), ("", &*long), (&*long, ""), ("", "")] {
        assert!(reranker.score(query, passage).unwrap().abs() < 15.0);
    }
}

#[test]
#[ignore = "downloads 23 MB"]
fn the_published_onnx_export_agrees_with_the_converted_graph() {
    let (exported, converted) = (embedder("Xenova/all-MiniLM-L6-v2"), embedder(MINI_LM));
    assert_ne!(exported.identity(), converted.identity());
    for card in CARDS {
        let [exported, converted] = [&exported, &converted].map(|e| e.embed_card(card).unwrap());
        assert!(cosine(&exported, &converted) > 0.97);
    }
}

#[test]
#[ignore = "downloads 133 MB"]
fn e5_is_given_its_prefixes() {
    let e5 = embedder("intfloat/e5-small-v2");
    assert_answers_english(&*e5);
    assert_ne!(e5.embed_query(CARDS[0]).unwrap(), e5.embed_card(CARDS[0]).unwrap());
}

#[test]
#[ignore = "downloads 438 MB"]
fn a_wide_model_finds_cards_by_meaning() {
    assert_answers_english(&*embedder("sentence-transformers/all-mpnet-base-v2"));
}

#[test]
#[ignore = "downloads 471 MB"]
fn a_multilingual_model_answers_turkish_and_arabic_from_english_cards() {
    let embedder = embedder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2");
    let turkish = [
        "kullanıcının şifresi nerede doğrulanıyor",
        "veritabanı bağlantısı nasıl açılıyor",
        "e-posta nasıl gönderiliyor",
        "resimler nerede küçültülüyor",
    ];
    assert_finds_cards(&*embedder, turkish);
    let arabic = [
        "أين يتم التحقق من كلمة مرور المستخدم",
        "كيف يتم فتح الاتصال بقاعدة البيانات",
        "كيف يتم إرسال البريد الإلكتروني",
        "أين يتم تصغير حجم الصورة",
    ];
    assert_finds_cards(&*embedder, arabic);
}
