//! The default embedder: the code model reads queries, and the word table stands in for it on cards.

use std::sync::Arc;

use winze_base::Result;
use winze_fetch::DEFAULT_EMBEDDER;

use super::embedder::OnnxEmbedder;
use super::table::{DIMENSION, TABLE};
use crate::{CardForm, Embedder};

pub(super) struct Distilled(pub Arc<OnnxEmbedder>);

impl Embedder for Distilled {
    fn name(&self) -> &str {
        DEFAULT_EMBEDDER
    }

    fn identity(&self) -> u64 {
        TABLE.identity()
    }

    fn dimension(&self) -> usize {
        DIMENSION
    }

    fn form(&self) -> CardForm {
        CardForm::Lists
    }

    fn embed_card(&self, card: &str) -> Result<Vec<f32>> {
        Ok(TABLE.embed(card))
    }

    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        let vector = self.0.embed_query(query)?;
        Ok(vector.iter().zip(&TABLE.mean_query).map(|(own, mean)| own - mean).collect())
    }

    fn cards_a_second(&self) -> f32 {
        2000.0
    }

    /// Training took the mean out of both sides.
    fn floor(&self) -> Option<f32> {
        Some(0.0)
    }
}
