//! The default embedder: the code model and the query layer read queries, and the word table stands
//! in for the code model on cards.

use std::sync::Arc;

use winze_base::Result;
use winze_fetch::DEFAULT_EMBEDDER;

use super::embedder::OnnxEmbedder;
use super::query_layer::QUERY_LAYER;
use super::table::{DIMENSION, TABLE};
use crate::{CardForm, Embedder};

/// How much of a unit's source the code model reads, as it did when it taught the table.
const SOURCE_TOKENS: usize = 128;

pub(super) struct Distilled(Deep);

/// The code model on cards too.
struct Deep(Arc<OnnxEmbedder>);

impl Distilled {
    pub fn new(model: Arc<OnnxEmbedder>) -> Self {
        Self(Deep(model))
    }
}

fn less(vector: &[f32], mean: &[f32]) -> Vec<f32> {
    vector.iter().zip(mean).map(|(own, mean)| own - mean).collect()
}

impl Embedder for Distilled {
    fn name(&self) -> &str {
        DEFAULT_EMBEDDER
    }

    fn identity(&self) -> u64 {
        self.0.identity()
    }

    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn form(&self) -> CardForm {
        CardForm::Lists
    }

    fn embed_card(&self, card: &str) -> Result<Vec<f32>> {
        Ok(TABLE.embed(card))
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        self.0.embed_query(query)
    }

    fn cards_a_second(&self) -> f32 {
        2000.0
    }

    /// Training took the mean out of both sides.
    fn floor(&self) -> Option<f32> {
        Some(0.0)
    }

    fn deeper(&self) -> Option<&dyn Embedder> {
        Some(&self.0)
    }

    fn stresses(&self, query: &[f32], words: &[&str]) -> Option<Vec<f32>> {
        Some(TABLE.stresses(query, words))
    }
}

impl Embedder for Deep {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn identity(&self) -> u64 {
        TABLE.identity()
    }

    fn dimension(&self) -> usize {
        DIMENSION
    }

    fn form(&self) -> CardForm {
        CardForm::Source
    }

    fn embed_card(&self, card: &str) -> Result<Vec<f32>> {
        Ok(less(&self.0.embed_cut(card, SOURCE_TOKENS)?, &TABLE.mean_source))
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        Ok(QUERY_LAYER.apply(query, &less(&self.0.embed_query(query)?, &TABLE.mean_query)))
    }

    fn cards_a_second(&self) -> f32 {
        self.0.cards_a_second() / 10.0
    }
}
