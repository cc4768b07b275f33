//! The query as a vector, and the vectors that it can be compared with.

use super::plan::Plan;
use crate::Result;
use crate::model::Models;
use crate::search::corpus::{Corpus, Target};
use crate::segment::Tier;
use crate::vector::{Probe, VectorIndex};

pub(super) struct Meaning {
    pub probe: Probe,
    model: u64,
    /// The cosine of unrelated texts.
    pub floor: f32,
    /// The share of the caller's cards that have a vector.
    pub coverage: f32,
}

impl Meaning {
    /// Embeds the query. If vectors are missing, `notes` is told why.
    pub fn of(
        corpus: &Corpus<'_>,
        plan: &Plan<'_>,
        models: &Models,
        notes: &mut Vec<String>,
    ) -> Option<Self> {
        let meaning = Self::new(corpus, plan, models);
        match &meaning {
            Ok(Self { coverage: 1.0, .. }) => {}
            Ok(Self { coverage, .. }) => notes.push(format!(
                "{:.0}% of the vectors are built, so search by meaning is partial; `winze index` or a running server builds the rest.",
                (coverage * 100.0).floor()
            )),
            Err(why) => notes.push(format!("Searched by keywords alone: {why}.")),
        }
        meaning.ok()
    }

    fn new(corpus: &Corpus<'_>, plan: &Plan<'_>, models: &Models) -> Result<Self, String> {
        let embedder =
            models.embedder_if_loaded().ok_or("the embedding model is not loaded yet")?;
        let embedder = embedder.map_err(|error| error.to_string())?;
        let model = embedder.identity();
        let (mut cards, mut embedded, mut floor) = (0, 0, None);
        for target in &corpus.targets {
            let stamp = target.view.model().filter(|stamp| stamp.identity == model);
            for tier in Tier::ALL {
                cards += target.sight.totals.cards[tier as usize];
                if let Some(stamp) = stamp.filter(|_| target.part.vectors(tier).is_some()) {
                    embedded += target.sight.totals.cards[tier as usize];
                    floor = Some(stamp.floor);
                }
            }
        }
        let floor = floor
            .filter(|_| embedded > 0)
            .ok_or("no vectors are built yet; `winze index` or a running server builds them")?;
        let vector = embedder.embed_query(plan.title).map_err(|error| error.to_string())?;
        Ok(Self {
            probe: Probe::new(&vector),
            model,
            floor,
            coverage: embedded as f32 / cards as f32,
        })
    }

    /// A target's vectors, if it has them from the same model.
    pub fn index<'a>(&self, target: &Target<'a>, tier: Tier) -> Result<Option<VectorIndex<'a>>> {
        let is_ours = target.view.model().is_some_and(|stamp| stamp.identity == self.model);
        target.part.vectors(tier).filter(|_| is_ours).map(|file| file.index()).transpose()
    }

    /// A cosine on a scale that means the same for every model: 0 for unrelated, 1 for equal.
    pub fn relatedness(&self, cosine: f32) -> f32 {
        ((cosine - self.floor) / (1.0 - self.floor)).max(0.0)
    }
}
