//! Turns cards and queries into vectors.

use std::borrow::Cow;

use winze_base::{Result, threads};
use winze_fetch::{ModelFiles, unusable};
use xxhash_rust::xxh3::xxh3_64;

use super::network::Network;
use super::recipe::{Pooling, Recipe};
use super::session::Head;
use super::tokens::Run;
use crate::Embedder;

/// A card is cut at this many tokens, the model's markers and prefix included.
pub(super) const CARD_TOKENS: usize = 48;
/// A query is cut at this many.
pub(super) const QUERY_TOKENS: usize = 128;
/// Somebody is waiting for a query, so it is shared among so many cores. Its steps are too short for more.
const QUERY_THREADS: usize = 3;

/// A loaded embedding model.
///
/// A card is embedded on the calling thread alone, which waits for no other, so use as many threads as
/// there are cores to spare. There is no batch call: a batch is quantized as a whole, which would
/// make a card's vector depend on its neighbours.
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
    pub(super) fn load(files: &ModelFiles<'_>, card_tokens: usize) -> Result<Self> {
        let mut embedder = Self::untried(files, card_tokens, 0)?;
        // A graph need not declare its width, and one that cannot run should fail here.
        embedder.dimension = embedder.embed_card("a")?.len();
        if embedder.dimension < 2 {
            return Err(unusable("it gives a score where an embedder gives a vector"));
        }
        Ok(embedder)
    }

    /// For a pinned model, which is known to run and to give so many dimensions.
    pub(super) fn untried(
        files: &ModelFiles<'_>,
        card_tokens: usize,
        dimension: usize,
    ) -> Result<Self> {
        let network = Network::load(files, Head::States)?;
        let recipe = Recipe::read(files, network.config.origin())?;
        let Recipe { pooling, query_prefix, card_prefix, lower_case } = &recipe;
        let identity = format!(
            "{}\0{}\0{query_prefix}\0{card_prefix}\0{lower_case}\0{card_tokens}",
            network.fingerprint, *pooling as u8
        );
        let identity = xxh3_64(identity.as_bytes());
        let name = files.name.into();
        Ok(Self { card_tokens, name, identity, dimension, network, recipe, floor: None })
    }

    /// The unit vector of the first `limit` tokens of `card`.
    pub(super) fn embed_cut(&self, card: &str, limit: usize) -> Result<Vec<f32>> {
        self.embed(&self.recipe.card_prefix, card, limit, 1)
    }

    fn embed(&self, prefix: &str, text: &str, limit: usize, threads: usize) -> Result<Vec<f32>> {
        let Network { tokenizer, runner, config, .. } = &self.network;
        let text =
            if self.recipe.lower_case { text.to_lowercase().into() } else { Cow::from(text) };
        let tokens = tokenizer.single(prefix, &text, limit.min(config.max_tokens()))?;
        let pooling = self.recipe.pooling;
        let run = Run { first_only: pooling == Pooling::First, threads };
        let mut vector = pooling.pool(&runner.run(&tokens, run)?);
        let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
        if !length.is_normal() {
            return Err(unusable("it gives a vector with no direction"));
        }
        vector.iter_mut().for_each(|value| *value /= length);
        Ok(vector)
    }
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
        self.embed(
            &self.recipe.query_prefix,
            query,
            QUERY_TOKENS,
            QUERY_THREADS.min(threads::fair_share()),
        )
    }

    /// The unit vector of a card's first tokens.
    fn embed_card(&self, card: &str) -> Result<Vec<f32>> {
        self.embed_cut(card, self.card_tokens)
    }

    fn floor(&self) -> Option<f32> {
        self.floor
    }
}
