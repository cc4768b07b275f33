//! The vectors that one tier of one segment lacks, and the making of them.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;
use winze_analysis::card::Form;
use winze_base::{Budget, Error, Result};
use winze_model::{CardForm, Embedder};
use winze_store::access::Grant;
use winze_store::segment::{CardKey, Collection, FileId, Tier};
use winze_store::{LiveSegment, VectorCache};
use winze_vector::Quantized;

use super::background;

/// The seconds of work between looks at the clock and at the index.
const BATCH: f32 = 0.32;
/// A job this small is an edit, and goes ahead of the first build.
pub(super) const SMALL_JOB: u64 = 500;
/// A cautious guess of the cards that one thread gets through in a second, if their vectors are cached.
const CACHED_A_SECOND: f32 = 2000.0;

/// One tier of one segment that has no vectors yet, or no deep ones.
pub(super) struct Wanted {
    pub live: Arc<LiveSegment>,
    pub tier: Tier,
    pub cards: u64,
    pub is_deep: bool,
}

impl Wanted {
    pub fn id(&self) -> (u64, Tier, bool) {
        (self.live.entry.file.id, self.tier, self.is_deep)
    }

    /// Which of `embedder` and its deeper one is to do it.
    pub fn done_by<'e>(&self, embedder: &'e dyn Embedder) -> &'e dyn Embedder {
        embedder.deeper().filter(|_| self.is_deep).unwrap_or(embedder)
    }

    /// Code comes before history, and both before bulk, which may take minutes.
    pub fn stage(&self) -> (bool, Collection, Tier) {
        (self.live.entry.is_bulk, self.live.collection(), self.tier)
    }
}

pub(super) struct Job {
    /// Every card, by file or unit id.
    pub cards: Vec<(u32, CardKey)>,
    /// Those that the cache lacks.
    pub missing: Vec<(CardKey, String)>,
    /// The files that it has no cards for. They may come back before it is done.
    pub deleted: roaring::RoaringBitmap,
}

impl Job {
    fn plan(
        wanted: &Wanted,
        embedder: &dyn Embedder,
        cache: &VectorCache,
        budget: &Budget,
    ) -> Result<Self> {
        let form = match embedder.form() {
            CardForm::Brief => Form::Brief,
            CardForm::Lists => Form::Lists,
            CardForm::Source => Form::Source,
        };
        let files: Vec<FileId> = wanted.live.live_files()?.map(|(id, _)| id).collect();
        let all = wanted.live.view(&Grant::everything())?;
        let cards = files.par_iter().map(|&id| all.segment().cards(id, wanted.tier, form));
        let cards: Vec<_> = background::run(budget, || cards.collect::<Result<_>>())?;
        let deleted = wanted.live.entry.deleted.clone();
        let (mut job, mut seen) =
            (Self { cards: Vec::new(), missing: Vec::new(), deleted }, HashSet::default());
        for (id, card) in cards.into_iter().flatten() {
            let key = CardKey::of(&card);
            job.cards.push((id, key));
            if seen.insert(key) && cache.get(key).is_none() {
                job.missing.push((key, card));
            }
        }
        Ok(job)
    }

    pub fn embed_some(
        &mut self,
        embedder: &dyn Embedder,
        budget: &Budget,
    ) -> Result<Vec<(CardKey, Quantized)>> {
        let each = ((BATCH * embedder.cards_a_second()) as usize).max(1);
        let rest =
            self.missing.len().saturating_sub(each.saturating_mul(rayon::current_num_threads()));
        let cards = self.missing.split_off(rest);
        let vectors = cards
            .par_iter()
            .with_max_len(1)
            .map(|(key, card)| Ok((*key, vector_of(card, embedder)?)));
        background::run(budget, || vectors.collect())
    }
}

/// A card with no word is near to nothing. A caller's embedder may give anything.
fn vector_of(card: &str, embedder: &dyn Embedder) -> Result<Quantized> {
    let (name, dimension) = (embedder.name(), embedder.dimension());
    let vector =
        if card.trim().is_empty() { vec![0.0; dimension] } else { embedder.embed_card(card)? };
    if vector.len() == dimension && vector.iter().all(|&value| value == 0.0) {
        return Ok(Quantized::new(&vector));
    }
    let why = match winze_vector::check(&vector) {
        Err(why) => why.to_string(),
        Ok(()) if vector.len() == dimension => return Ok(Quantized::new(&vector)),
        Ok(()) => format!("it has {} dimensions, not {dimension}", vector.len()),
    };
    Err(Error::Model(format!("the embedder {name:?} gave a bad vector: {why}")))
}

/// Plans the first job of `backlog`, unless its stage cannot be finished before the deadline: a
/// search in a large tree should not spend its seconds on a fraction of the work.
pub(super) fn plan_if_it_fits(
    backlog: &[Wanted],
    embedder: &dyn Embedder,
    cache: &VectorCache,
    budget: &Budget,
) -> Result<Job> {
    let next = &backlog[0];
    let threads = rayon::current_num_threads() as f32;
    let seconds = budget.remaining().map_or(f32::INFINITY, |time| time.as_secs_f32() * threads);
    let capacity = seconds * embedder.cards_a_second();
    let stage = backlog.iter().filter(|wanted| wanted.stage() == next.stage());
    let cards =
        if next.cards > SMALL_JOB { stage.map(|wanted| wanted.cards).sum() } else { next.cards };
    if cards as f32 > capacity.max(seconds * CACHED_A_SECOND) {
        return Err(Error::Cancelled);
    }
    let job = Job::plan(next, embedder, cache, budget)?;
    let share_missing = job.missing.len() as f32 / job.cards.len().max(1) as f32;
    if share_missing * cards as f32 > capacity { Err(Error::Cancelled) } else { Ok(job) }
}
