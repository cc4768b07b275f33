//! A small model with random weights, and the slow twin of the graph: the same model in plain `f32`.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use tempfile::TempDir;
use winze_fetch::cache::Cache;
use winze_fetch::default_cache;

use crate::{Embedder, ModelSettings, Models};

const HEADS: usize = 4;
const LAYERS: usize = 2;
const POSITIONS: usize = 140;
const MARKERS: [&str; 4] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"];
const CLS: i64 = 2;
pub const SEP: i64 = 3;

type Matrix = Vec<Vec<f32>>;

pub struct Tiny {
    root: TempDir,
    kind: &'static str,
    width: usize,
    tensors: HashMap<String, Matrix>,
}

/// The tokens of a text of single letters.
pub fn ids(text: &str) -> Vec<i64> {
    let letters = text.bytes().filter(u8::is_ascii_lowercase).map(|c| i64::from(c - b'a') + 4);
    [CLS].into_iter().chain(letters).chain([SEP]).collect()
}

pub fn sum(rows: &Matrix) -> Vec<f32> {
    (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column]).sum()).collect()
}

/// Like published tokenizers, it asks for padding and for a cut of its own.
pub fn tokenizer(lowercase: bool) -> Value {
    let letters = ["", "##"].map(|mark| ('a'..='z').map(move |letter| format!("{mark}{letter}")));
    let tokens = MARKERS.map(String::from).into_iter().chain(letters.into_iter().flatten());
    let marker = |(id, content)| {
        json!({ "id": id, "content": content, "special": true, "normalized": false,
                "single_word": false, "lstrip": false, "rstrip": false })
    };
    json!({
        "version": "1.0",
        "truncation": { "direction": "Right", "max_length": 8, "strategy": "LongestFirst", "stride": 0 },
        "padding": { "strategy": { "Fixed": 8 }, "direction": "Right", "pad_id": 0,
                     "pad_type_id": 0, "pad_token": "[PAD]", "pad_to_multiple_of": null },
        "added_tokens": MARKERS.iter().enumerate().map(marker).collect::<Vec<_>>(),
        "normalizer": { "type": "BertNormalizer", "clean_text": true, "lowercase": lowercase,
                        "handle_chinese_chars": true, "strip_accents": null },
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "post_processor": { "type": "BertProcessing", "sep": ["[SEP]", SEP], "cls": ["[CLS]", CLS] },
        "decoder": null,
        "model": { "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                   "max_input_chars_per_word": 100,
                   "vocab": tokens.zip(0..).collect::<std::collections::BTreeMap<_, u32>>() },
    })
}

impl Tiny {
    pub fn new(kind: &'static str, seed: u64) -> Self {
        Self::of_width(32, kind, seed)
    }

    pub fn of_width(width: usize, kind: &'static str, seed: u64) -> Self {
        // The runtime is shared by the process. Take it from the lasting cache, not the one below.
        crate::onnx::environment::environment(&Cache::new(default_cache().unwrap(), |_| {}))
            .unwrap();
        let mut tiny = Self { root: TempDir::new().unwrap(), kind, width, tensors: HashMap::new() };
        tiny.tensors = tiny.random_tensors(seed);
        tiny.write("tokenizer.json", &tokenizer(true));
        let config = json!({ "model_type": kind, "num_hidden_layers": LAYERS,
            "num_attention_heads": HEADS, "max_position_embeddings": POSITIONS });
        tiny.write("config.json", &config);
        let flat: Vec<_> = tiny.tensors.iter().map(|(name, rows)| (name, rows.concat())).collect();
        let views = flat.iter().map(|(name, values)| {
            let rows = tiny.tensors[*name].len();
            let shape =
                if rows == 1 { vec![values.len()] } else { vec![rows, values.len() / rows] };
            (name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values)).unwrap())
        });
        let bytes = safetensors::serialize(views, None).unwrap();
        fs::write(tiny.folder().join("model.safetensors"), bytes).unwrap();
        tiny
    }

    pub fn folder(&self) -> PathBuf {
        self.root.path().join("model")
    }

    /// The folder of the converted graph.
    pub fn graph(&self) -> PathBuf {
        fs::read_dir(self.root.path().join("cache/graphs")).unwrap().next().unwrap().unwrap().path()
    }

    pub fn write(&self, file: &str, value: &Value) {
        let path = self.folder().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, value.to_string()).unwrap();
    }

    pub fn models(&self) -> Models {
        let (cache, name) = (self.root.path().join("cache"), self.folder().display().to_string());
        let settings = ModelSettings { cache, embedder: name.clone(), reranker: name };
        Models::new(settings, |download| panic!("{download:?}"))
    }

    pub fn embedder(&self) -> Arc<dyn Embedder> {
        self.models().embedder().unwrap()
    }

    /// Query, key, value, attended and its norm; up, down and its norm.
    fn layer_names(&self, layer: usize) -> [String; 8] {
        let attention = match self.kind {
            "mpnet" => ["attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"],
            _ => ["self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"],
        };
        std::array::from_fn(|index| match attention.get(index) {
            Some(name) => format!("encoder.layer.{layer}.attention.{name}"),
            None => {
                let name = ["intermediate.dense", "output.dense", "output.LayerNorm"][index - 5];
                format!("encoder.layer.{layer}.{name}")
            }
        })
    }

    fn random_tensors(&self, seed: u64) -> HashMap<String, Matrix> {
        let (mut rng, mut tensors) = (fastrand::Rng::with_seed(seed), HashMap::new());
        let mut add = |name: String, rows, columns, centre: f32, size: f32| {
            let row = |_| (0..columns).map(|_| centre + size * (2.0 * rng.f32() - 1.0)).collect();
            tensors.insert(name, (0..rows).map(row).collect());
        };
        for (table, rows) in [("word", 56), ("position", POSITIONS), ("token_type", 2)] {
            add(format!("embeddings.{table}_embeddings.weight"), rows, self.width, 0.0, 1.0);
        }
        add("encoder.relative_attention_bias.weight".into(), 32, HEADS, 0.0, 3.0);
        let layers = (0..LAYERS).flat_map(|layer| self.layer_names(layer));
        for name in layers.chain(["embeddings.LayerNorm".into()]) {
            let outputs = if name.contains("intermediate") { 2 * self.width } else { self.width };
            let is_down = name.ends_with("output.dense") && !name.contains("attention");
            let inputs = if is_down { 2 * self.width } else { self.width };
            if name.ends_with("LayerNorm") {
                add(format!("{name}.weight"), 1, self.width, 1.0, 0.5);
            } else {
                add(
                    format!("{name}.weight"),
                    outputs,
                    inputs,
                    0.0,
                    (2.0 / self.width as f32).sqrt(),
                );
            }
            add(format!("{name}.bias"), 1, outputs, 0.0, 0.2);
        }
        tensors
    }

    /// The last layer's state of each token.
    pub fn states(&self, text: &str) -> Matrix {
        let table = |name: &str| &self.tensors[&format!("embeddings.{name}_embeddings.weight")];
        let first = if self.kind == "bert" { 0 } else { 2 };
        let words = ids(text).iter().map(|&id| table("word")[id as usize].clone()).collect();
        let rest = table("position")[first..].iter().map(|row| add(row, &table("token_type")[0]));
        let mut states = self.norm("embeddings.LayerNorm", &words, &rest.collect());
        for layer in 0..LAYERS {
            let [query, key, value, out, out_norm, up, down, down_norm] = self.layer_names(layer);
            let [query, key, value] = [query, key, value].map(|name| self.linear(&name, &states));
            let attended = self.linear(&out, &self.attend(&query, &key, &value));
            states = self.norm(&out_norm, &attended, &states);
            let mut wide = self.linear(&up, &states);
            wide.iter_mut().flatten().for_each(|value| *value = gelu(*value));
            states = self.norm(&down_norm, &self.linear(&down, &wide), &states);
        }
        states
    }

    fn attend(&self, queries: &Matrix, keys: &Matrix, values: &Matrix) -> Matrix {
        let size = self.width / HEADS;
        let mut attended = vec![vec![0.0; self.width]; queries.len()];
        for (from, head) in (0..queries.len()).flat_map(|from| (0..HEADS).map(move |h| (from, h))) {
            let part = head * size..(head + 1) * size;
            let weight = |(to, key): (usize, &Vec<f32>)| {
                let score = dot(&queries[from][part.clone()], &key[part.clone()]);
                (score / (size as f32).sqrt() + self.distance_bias(head, from, to)).exp()
            };
            let weights: Vec<_> = keys.iter().enumerate().map(weight).collect();
            for column in part {
                let values: Vec<_> = values.iter().map(|value| value[column]).collect();
                attended[from][column] = dot(&weights, &values) / weights.iter().sum::<f32>();
            }
        }
        attended
    }

    fn distance_bias(&self, head: usize, from: usize, to: usize) -> f32 {
        if self.kind != "mpnet" {
            return 0.0;
        }
        let distance = from.abs_diff(to);
        let far = || 8 + ((distance as f64 / 8.0).log2() / 16_f64.log2() * 8.0) as usize;
        let bucket = if distance < 8 { distance } else { far().min(15) };
        self.tensors["encoder.relative_attention_bias.weight"][bucket + 16 * usize::from(to > from)]
            [head]
    }

    fn parts(&self, name: &str) -> (&Matrix, &[f32]) {
        (&self.tensors[&format!("{name}.weight")], &self.tensors[&format!("{name}.bias")][0])
    }

    fn linear(&self, name: &str, input: &Matrix) -> Matrix {
        let (weights, bias) = self.parts(name);
        let row = |x: &Vec<f32>| weights.iter().zip(bias).map(|(w, b)| dot(w, x) + b).collect();
        input.iter().map(row).collect()
    }

    fn norm(&self, name: &str, left: &Matrix, right: &Matrix) -> Matrix {
        let (gain, bias) = self.parts(name);
        let row = |row: Vec<f32>| {
            let mean = row.iter().sum::<f32>() / self.width as f32;
            let deviation = (dot(&row, &row) / self.width as f32 - mean * mean).sqrt();
            (0..self.width).map(|i| (row[i] - mean) / deviation * gain[0][i] + bias[i]).collect()
        };
        left.iter().zip(right).map(|(left, right)| row(add(left, right))).collect()
    }
}

fn add(left: &[f32], right: &[f32]) -> Vec<f32> {
    left.iter().zip(right).map(|(left, right)| left + right).collect()
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The usual approximation, which is within 0.001.
fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh())
}
