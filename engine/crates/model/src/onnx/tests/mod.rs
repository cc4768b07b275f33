//! Tests of loading and running models. They fetch the runtime and the default models on first use.

mod published;
mod tiny;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use winze_base::Error;
use winze_fetch::cache::{Cache, FILES};
use winze_fetch::{Hub, ModelFiles};
use winze_kernels::Isa;

use self::tiny::Tiny;
use super::embedder::{CARD_TOKENS, QUERY_TOKENS};
use super::environment::environment;
use super::network::find_graph;
use super::session::{GraphSource, Head, SharedSession};
use super::tokens::{Run, Tokenizer, Tokens};
use crate::*;

pub(super) fn cosine(left: &[f32], right: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    assert_eq!(left.len(), right.len());
    dot(left, right) / (dot(left, left) * dot(right, right)).sqrt()
}

fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(7);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn failure<T: ?Sized>(outcome: Result<Arc<T>>) -> String {
    match outcome {
        Err(Error::Model(why)) => why,
        Err(other) => panic!("not a model error: {other:?}"),
        Ok(_) => panic!("it loaded"),
    }
}

#[test]
fn the_quantized_graph_agrees_with_plain_arithmetic() {
    // Where winze's own operators run, they take every step at a width of 64, and none at 40.
    for (kind, width) in [("bert", 64), ("bert", 40), ("roberta", 32), ("mpnet", 64)] {
        let tiny = Tiny::of_width(width, kind, 1);
        let embedder = tiny.embedder();
        proptest!(seeded(24), |(text in "([a-z] ){0,60}")| {
            let found = embedder.embed_query(&text).unwrap();
            let agreement = cosine(&found, &tiny::sum(&tiny.states(&text)));
            prop_assert!(agreement > 0.9995, "{kind}, {width}: {agreement}");
            prop_assert!((found.iter().map(|v| v * v).sum::<f32>() - 1.0).abs() < 1e-5);
        });
    }
}

/// Compares a converted graph as a [`Program`] with the same in the runtime, whose ids are below `words`.
fn check_program(graph: &Path, words: i64, longest: usize) {
    let weights = FILES.open(&graph.with_file_name("weights.bin")).unwrap().0;
    let program = Program::new(&fs::read(graph).unwrap(), weights);
    assert_eq!(program.is_some(), Isa::detect().is_some());
    let Some(program) = program else { return };
    let runtime = environment(&Cache::new(default_cache().unwrap(), |_| {})).unwrap();
    let session =
        SharedSession::open(&runtime, graph, GraphSource::Converted, Head::States).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for count in [1, 2, 7, 13, longest] {
        let mut random = |below| Vec::from_iter((0..count).map(|_| rng.i64(0..below)));
        let tokens = Tokens { ids: random(words), types: random(2) };
        let slow = session.run(&tokens).unwrap();
        for (first_only, threads) in [(false, 1), (false, 3), (true, 2)] {
            let fast = program.run(&tokens, Run { first_only, threads }).unwrap();
            let rows = if first_only { 1 } else { count };
            assert!(fast.width == slow.width && fast.values == slow.values[..rows * slow.width]);
        }
    }
    let unknown = Tokens { ids: vec![1 << 20], types: vec![0] };
    assert!(program.run(&unknown, Run { first_only: false, threads: 1 }).is_err());
}

#[test]
fn a_program_gives_what_the_runtime_does() {
    let tiny = Tiny::of_width(64, "bert", 1);
    tiny.embedder();
    check_program(&tiny.graph().join("model.onnx"), 56, 128);

    let cache = Cache::new(default_cache().unwrap(), |_| {});
    let files = ModelFiles::open(DEFAULT_RERANKER, &cache, Hub::from_env()).unwrap();
    let config = ModelFiles::parse(&files.require("config.json").unwrap()).unwrap();
    check_program(&find_graph(&files, &config, Head::States).unwrap().path, 50_000, 80);
}

#[test]
fn cutting_the_text_first_changes_no_token() {
    let tiny = Tiny::new("bert", 1);
    let tokenizer = Tokenizer::open(&tiny.folder().join("tokenizer.json"), None).unwrap();
    proptest!(seeded(200), |(text in "[a-dA-Cé中.( \t\r\n]{0,300}", limit in 3..60_usize)| {
        let whole = tokenizer.encode(format!("q: {text}").into(), limit).unwrap();
        prop_assert!(whole.ids.len() <= limit);
        prop_assert_eq!(tokenizer.single("q: ", &text, limit).unwrap(), whole);
    });
    let after_blanks = format!("{}a", " ".repeat(64 * 1024));
    assert_eq!(tokenizer.single("", &after_blanks, 9).unwrap().ids, tiny::ids("a"));
    assert_eq!(tokenizer.single("", &"é".repeat(64 * 1024), 9).unwrap().ids.len(), 3);
}

#[test]
fn a_marker_in_the_text_stays_text() {
    let tiny = Tiny::new("bert", 1);
    let tokenizer = Tokenizer::open(&tiny.folder().join("tokenizer.json"), None).unwrap();
    let tokens = tokenizer.pair("a [SEP] b", "c", 20).unwrap();
    assert_eq!(tokens.ids.iter().filter(|&&id| id == tiny::SEP).count(), 2);
    assert_eq!(tokens.types.iter().sum::<i64>(), 2);
}

#[test]
fn cards_and_queries_are_cut_at_their_limits() {
    let tiny = Tiny::new("bert", 1);
    let embedder = tiny.embedder();
    let card = |words: usize| embedder.embed_card(&"a ".repeat(words)).unwrap();
    assert_eq!(card(CARD_TOKENS - 2), card(32_000));
    assert_ne!(card(CARD_TOKENS - 3), card(32_000));
    let query = |words: usize| embedder.embed_query(&"a ".repeat(words)).unwrap();
    assert_eq!(query(QUERY_TOKENS - 2), query(32_000));
    assert_ne!(query(QUERY_TOKENS - 3), query(32_000));
}

#[test]
fn pooling_and_prompts_are_the_models_own() {
    let tiny = Tiny::new("bert", 1);
    tiny.write("1_Pooling/config.json", &json!({ "pooling_mode_cls_token": true }));
    let prompts = json!({ "prompts": { "query": "q ", "document": "d " } });
    tiny.write("config_sentence_transformers.json", &prompts);
    let embedder = tiny.embedder();
    assert_eq!(embedder.embed_query("a b").unwrap().len(), embedder.dimension());
    assert!(cosine(&embedder.embed_query("a b").unwrap(), &tiny.states("q a b")[0]) > 0.9995);
    assert!(cosine(&embedder.embed_card("a b").unwrap(), &tiny.states("d a b")[0]) > 0.9995);
    assert_ne!(embedder.embed_query("a b").unwrap(), embedder.embed_card("a b").unwrap());
}

#[test]
fn identity_follows_what_decides_a_vector_and_not_the_folder() {
    let tiny = Tiny::new("bert", 1);
    let mut seen = vec![tiny.embedder().identity()];
    assert_eq!(Tiny::new("bert", 1).embedder().identity(), seen[0]);
    let mut expect_new = || {
        let identity = tiny.embedder().identity();
        assert!(!seen.contains(&identity));
        seen.push(identity);
    };
    let other = Tiny::new("bert", 2);
    fs::copy(other.folder().join("model.safetensors"), tiny.folder().join("model.safetensors"))
        .unwrap();
    expect_new();
    tiny.write("1_Pooling/config.json", &json!({ "pooling_mode": "max" }));
    expect_new();
    tiny.write("config_sentence_transformers.json", &json!({ "prompts": { "passage": "p " } }));
    expect_new();
    tiny.write("tokenizer.json", &tiny::tokenizer(false));
    expect_new();
}

#[test]
fn a_damaged_graph_is_converted_again_into_private_folders() {
    let tiny = Tiny::new("bert", 1);
    let before = tiny.embedder().embed_card("a b c").unwrap();
    let weights = tiny.graph().join("weights.bin");
    fs::write(&weights, vec![1; fs::read(&weights).unwrap().len()]).unwrap();
    assert_eq!(tiny.embedder().embed_card("a b c").unwrap(), before);
    for folder in tiny.graph().ancestors().take(3) {
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}

#[test]
fn a_folder_may_hold_onnx() {
    let tiny = Tiny::new("bert", 1);
    let converted = tiny.embedder().embed_card("a b c").unwrap();
    fs::remove_file(tiny.folder().join("model.safetensors")).unwrap();
    for file in ["model.onnx", "weights.bin"] {
        fs::copy(tiny.graph().join(file), tiny.folder().join(file)).unwrap();
    }
    assert!(cosine(&tiny.embedder().embed_card("a b c").unwrap(), &converted) > 0.999);
    assert!(failure(tiny.models().reranker()).contains("where a reranker gives a score"));
}

#[test]
fn an_unusable_model_names_the_cause_and_the_mend() {
    let config = |layers, heads| {
        json!({ "num_hidden_layers": layers, "num_attention_heads": heads, "max_position_embeddings": 99 })
            .to_string()
    };
    for (file, bytes, cause) in [
        ("config.json", "{", "config.json"),
        ("config.json", r#"{"model_type": "t5"}"#, "not of the BERT family"),
        ("config.json", &config(3, 4), "no encoder.layer.2."),
        ("config.json", &config(2, 5), "ONNX Runtime refuses"),
        ("tokenizer.json", "{}", "tokenizer.json"),
        ("model.safetensors", "version 1 of a pointer to a large file", "not a safetensors file"),
        ("model.safetensors", "", "model.safetensors"),
        ("modules.json", r#"[{"path": "2", "type": "models.Dense"}]"#, "Dense"),
        ("modules.json", r#"[{"path": "../x", "type": "Pooling"}]"#, "outside itself"),
    ] {
        let tiny = Tiny::new("bert", 1);
        fs::write(tiny.folder().join(file), bytes).unwrap();
        let models = tiny.models();
        assert!(models.embedder_if_loaded().is_none());
        let why = failure(models.embedder());
        assert!(why.contains(cause) && why.contains("[models]"), "{why}");
        assert_eq!(failure(models.embedder_if_loaded().unwrap()), why);
    }
    assert!(failure(Tiny::new("bert", 1).models().reranker()).contains("no classifier"));
}
