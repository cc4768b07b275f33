//! The query as a vector, and the vectors that it can be compared with.

use std::sync::Arc;

use winze_base::{Error, Result};
use winze_model::{Embedder, Models};
use winze_store::ModelStamp;
use winze_store::segment::Tier;
use winze_vector::{Probe, Scope};

use super::parse::ParsedQuery;
use crate::Note;
use crate::search::corpus::{Corpus, Target};

pub(super) struct Meaning {
    pub probe: Probe,
    model: u64,
    /// The embedder and its vector, unless the caller brought one.
    embedded: Option<(Arc<dyn Embedder>, Vec<f32>)>,
    /// The cosine of unrelated texts.
    pub floor: f32,
    /// The share of the caller's cards that have a vector.
    pub coverage: f32,
}

impl Meaning {
    /// Embeds the query. If vectors are missing, `notes` is told why.
    pub fn of(
        corpus: &Corpus<'_>,
        parsed: &ParsedQuery<'_>,
        vector: Option<&[f32]>,
        models: &Models,
        notes: &mut Vec<Note>,
    ) -> Option<Self> {
        let meaning = Self::new(corpus, parsed, vector, models);
        match &meaning {
            Ok(Self { coverage: 1.0, .. }) => {}
            Ok(Self { coverage, .. }) => notes.push(Note::SomeVectors(*coverage)),
            Err(why) => notes.push(why.clone()),
        }
        meaning.ok()
    }

    fn new(
        corpus: &Corpus<'_>,
        parsed: &ParsedQuery<'_>,
        vector: Option<&[f32]>,
        models: &Models,
    ) -> Result<Self, Note> {
        let failed = |error: Error| Note::EmbedderFailed(error.to_string());
        let embedder =
            || models.embedder_if_loaded().ok_or(Note::EmbedderNotLoaded)?.map_err(failed);
        let model = match vector {
            Some(_) => {
                corpus
                    .targets
                    .iter()
                    .find_map(|it| it.view.model())
                    .ok_or(Note::NoVectors)?
                    .identity
            }
            None => ModelStamp::identity_of(embedder()?.identity()),
        };
        let (mut cards, mut embedded, mut floor) = (0, 0, None);
        for target in &corpus.targets {
            let stamp = target.view.model().filter(|stamp| stamp.identity == model);
            for tier in Tier::ALL {
                cards += target.visible.totals.cards[tier as usize];
                if let Some(stamp) = stamp.filter(|_| target.visible.vectors(tier).is_some()) {
                    embedded += target.visible.totals.cards[tier as usize];
                    floor = Some(stamp.floor);
                }
            }
        }
        let has_any = match model {
            ModelStamp::CALLERS => has_readable_vector(corpus).map_err(failed)?,
            _ => embedded > 0,
        };
        let floor = floor.filter(|_| has_any).ok_or(Note::NoVectors)?;
        let (probe, own) = match vector {
            Some(vector) => (Probe::new(vector), None),
            None => {
                let embedder = embedder()?;
                let vector = embedder.embed_query(&parsed.gist).map_err(failed)?;
                (Probe::new(&vector), Some((embedder, vector)))
            }
        };
        Ok(Self {
            probe,
            embedded: own,
            model,
            floor,
            // Nothing will add to the vectors that a caller brought.
            coverage: if model == ModelStamp::CALLERS {
                1.0
            } else {
                embedded as f32 / cards as f32
            },
        })
    }

    /// How much of the query's meaning each of `words` carries, if the embedder can tell.
    pub fn stresses(&self, words: &[&str]) -> Option<Vec<f32>> {
        let (embedder, query) = self.embedded.as_ref().filter(|_| !words.is_empty())?;
        embedder.stresses(query, words)
    }

    /// A target's vectors, if it has them from the same model.
    pub fn scope<'a>(&self, target: &'a Target<'_>, tier: Tier) -> Result<Option<Scope<'a>>> {
        let is_ours = target.view.model().is_some_and(|stamp| stamp.identity == self.model);
        let vectors = target.visible.vectors(tier).filter(|_| is_ours);
        vectors.map(|vectors| target.allowed.scope(vectors, tier)).transpose()
    }

    pub fn relatedness(&self, cosine: f32) -> f32 {
        relatedness(cosine, self.floor)
    }
}

/// A cosine on a scale that means the same for every model: 0 for unrelated, 1 for equal.
pub(super) fn relatedness(cosine: f32, floor: f32) -> f32 {
    ((cosine - floor) / (1.0 - floor)).max(0.0)
}

/// Only some documents may have been given vectors, and those may all be hidden.
fn has_readable_vector(corpus: &Corpus<'_>) -> Result<bool> {
    for Target { visible, .. } in &corpus.targets {
        for (tier, allowed) in
            [(Tier::Files, visible.allowed.files()), (Tier::Units, visible.allowed.units())]
        {
            if let Some(file) = visible.vectors(tier)
                && file.index()?.ids()?.iter().any(|&id| allowed.contains(id))
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
