//! Turns cards and queries into vectors.

use std::borrow::Cow;

use winze_base::Result;
use winze_fetch::{ModelFiles, unusable};
use xxhash_rust::xxh3::xxh3_64;

use super::network::Network;
use super::recipe::Recipe;
use super::session::{Device, Head};
use crate::Embedder;

/// A card is cut at this many tokens, the model's markers and prefix included.
pub const CARD_TOKENS: usize = 48;
/// A query is cut at this many.
pub const QUERY_TOKENS: usize = 128;

/// How many cards a GPU is given, and how many tokens it takes in one run.
const GPU_BATCH: usize = 1024;
const GPU_TOKENS: usize = 16_384;

/// A loaded embedding model.
///
/// Each call runs on the calling thread alone and waits for no other, so use as many threads as
/// there are cores to spare. Only a GPU is given several texts at once.
pub(super) struct OnnxEmbedder {
    card_tokens: usize,
    name: String,
    identity: u64,
    dimension: usize,
    network: Network,
    recipe: Recipe,
    /// The cosine of unrelated texts, where that is known.
    pub floor: Option<f32>,
}

impl OnnxEmbedder {
    pub(super) fn load(files: &ModelFiles<'_>, card_tokens: usize, device: Device) -> Result<Self> {
        let network = Network::load(files, Head::States, device)?;
        let recipe = Recipe::read(files, network.config.origin())?;
        let Recipe { pooling, query_prefix, card_prefix, lower_case } = &recipe;
        let identity = format!(
            "{}\0{}\0{query_prefix}\0{card_prefix}\0{lower_case}\0{card_tokens}",
            network.fingerprint, *pooling as u8
        );
        let identity = xxh3_64(identity.as_bytes());
        let name = files.name.into();
        let mut embedder =
            Self { card_tokens, name, identity, dimension: 0, network, recipe, floor: None };
        // A graph need not declare its width, and one that cannot run should fail here.
        embedder.dimension = embedder.embed_card("a")?.len();
        if embedder.dimension < 2 {
            return Err(unusable("it gives a score where an embedder gives a vector"));
        }
        Ok(embedder)
    }

    /// The unit vectors of the first `limit` tokens of `cards`.
    pub(super) fn embed_cut(&self, cards: &[&str], limit: usize) -> Result<Vec<Vec<f32>>> {
        self.embed(&self.recipe.card_prefix, cards, limit)
    }

    /// Texts that are run together have the same length, so nothing is padded.
    fn embed(&self, prefix: &str, texts: &[&str], limit: usize) -> Result<Vec<Vec<f32>>> {
        let Network { tokenizer, session, config, .. } = &self.network;
        let tokenize = |(at, &text): (usize, &&str)| {
            let text =
                if self.recipe.lower_case { text.to_lowercase().into() } else { Cow::from(text) };
            Ok((at, tokenizer.single(prefix, &text, limit.min(config.max_tokens()))?))
        };
        let mut texts = texts.iter().enumerate().map(tokenize).collect::<Result<Vec<_>>>()?;
        texts.sort_by_key(|(_, tokens)| tokens.ids.len());
        let mut vectors = vec![Vec::new(); texts.len()];
        for alike in texts.chunk_by(|a, b| a.1.ids.len() == b.1.ids.len()) {
            for run in alike.chunks(self.batch().min(GPU_TOKENS / alike[0].1.ids.len().max(1))) {
                let tokens: Vec<_> = run.iter().map(|(_, tokens)| tokens).collect();
                let pooled = session.run(&tokens, |rows| self.recipe.pooling.pool(&rows))?;
                for ((at, _), vector) in run.iter().zip(pooled) {
                    vectors[*at] = unit(vector)?;
                }
            }
        }
        Ok(vectors)
    }
}

fn unit(mut vector: Vec<f32>) -> Result<Vec<f32>> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    if !length.is_normal() {
        return Err(unusable("it gives a vector with no direction"));
    }
    vector.iter_mut().for_each(|value| *value /= length);
    Ok(vector)
}

impl Embedder for OnnxEmbedder {
    fn name(&self) -> &str {
        &self.name
    }

    fn identity(&self) -> u64 {
        self.identity
    }

    fn dimension(&self) -> usize {
        self.dimension
    }

    /// The unit vector of a query's first [`QUERY_TOKENS`] tokens.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(self.embed(&self.recipe.query_prefix, &[query], QUERY_TOKENS)?.concat())
    }

    /// The unit vector of a card's first tokens.
    fn embed_card(&self, card: &str) -> Result<Vec<f32>> {
        Ok(self.embed_cards(&[card])?.concat())
    }

    fn embed_cards(&self, cards: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.embed_cut(cards, self.card_tokens)
    }

    fn batch(&self) -> usize {
        if self.network.device == Device::Cpu { 1 } else { GPU_BATCH }
    }

    fn cards_a_second(&self) -> f32 {
        if self.network.device == Device::Cpu { 200.0 } else { 10_000.0 }
    }

    fn floor(&self) -> Option<f32> {
        self.floor
    }
}
