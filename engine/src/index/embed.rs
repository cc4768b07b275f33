//! Gives segments their vectors: file cards first, then unit cards.
//!
//! New vectors go to the tenant's cache every few seconds, which is where an interrupted build
//! resumes. When the cache holds all of a segment's tier, its graph is built and attached.

use std::collections::hash_map::Entry;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use winze_base::{Budget, Error, Result};
use winze_model::Embedder;
use winze_store::segment::{Tier, VectorFile};
use winze_store::{ModelStamp, Snapshot, VectorCache, trim_vector_cache};
use winze_vector::VectorWriter;

use super::job::{Job, SMALL_JOB, Wanted, plan_if_it_fits};
use super::{Index, Progress, Stage, background};

/// The most work that a crash can lose.
const SAVE_EVERY: Duration = Duration::from_secs(5);

/// One call to build vectors.
#[derive(Clone, Copy)]
pub(crate) struct Embedding<'a> {
    pub reach: Reach,
    /// Whether any text must leave no vector in the cache once it has left the index.
    pub must_scrub: &'a dyn Fn() -> Result<bool>,
    pub budget: &'a Budget,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// Which of the missing vectors to build.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    All,
    /// All, and then the units again with a deeper embedder, if there is one.
    Deep,
    /// Those of small segments.
    Edits,
    /// Those of segments for which the cache holds nearly all.
    Cached,
}

impl Index {
    /// Builds the vectors that are missing, and returns whether all exist now. Under a deadline it
    /// takes on only what can be finished in time, and does not wait for another process.
    pub fn embed(&self, budget: &Budget, progress: &(dyn Fn(Progress) + Sync)) -> Result<bool> {
        self.check_tenant(&*self.store.snapshot()?)?;
        self.embed_some(Embedding {
            reach: Reach::All,
            must_scrub: &|| Ok(false),
            budget,
            progress,
        })
    }

    pub(crate) fn embed_some(&self, call: Embedding<'_>) -> Result<bool> {
        if has_callers_vectors(&*self.store.snapshot()?) {
            // No model can make these again, so none may take their place.
            return Ok(true);
        }
        let done =
            self.models.embedder_within(call.budget).and_then(|it| self.embed_with(&*it, call));
        Ok(self.unless_out_of_time(done, call.budget)?.unwrap_or(false))
    }

    fn embed_with(&self, embedder: &dyn Embedder, call: Embedding<'_>) -> Result<bool> {
        let Embedding { reach, must_scrub, budget, progress } = call;
        if self.backlog(embedder, reach)?.is_empty() {
            return Ok(true);
        }
        let is_patient = budget.remaining().is_none() && !budget.is_background();
        let hurried = budget.waiting_at_most(Duration::ZERO);
        let (folder, lock) = (self.store.folder(), self.store.lock_path("embed"));
        let _lock = folder.storage.lock(&lock, if is_patient { budget } else { &hurried })?;
        self.adopt(embedder, budget)?;
        self.note_deepening(embedder, reach, budget)?;

        let mut cache = VectorCache::open(
            &self.vector_cache,
            ModelStamp::identity_of(embedder.identity()),
            &folder.path,
        )?;
        let (mut jobs, mut left_out) = (HashMap::default(), HashSet::default());
        loop {
            let is_in_reach = |wanted: &Wanted| {
                !left_out.contains(&wanted.id())
                    && (reach != Reach::Edits || wanted.cards <= SMALL_JOB)
            };
            let mut backlog = self.backlog(embedder, reach)?;
            backlog.retain(is_in_reach);
            jobs.retain(|id, _| backlog.iter().any(|wanted| wanted.id() == *id));
            let Some(next) = backlog.first() else { break };
            let job = match jobs.entry(next.id()) {
                Entry::Occupied(job) => job.into_mut(),
                Entry::Vacant(slot) => {
                    slot.insert(plan_if_it_fits(&backlog, next.done_by(embedder), &cache, budget)?)
                }
            };
            if reach == Reach::Cached && job.missing.len() as u64 > SMALL_JOB.max(next.cards / 10) {
                left_out.insert(next.id());
                continue;
            }
            let (mut fresh, started) = (Vec::new(), Instant::now());
            let mut is_next = true;
            while is_next
                && !job.missing.is_empty()
                && started.elapsed() < SAVE_EVERY
                && !budget.is_spent()
            {
                fresh.extend(job.embed_some(next.done_by(embedder), budget)?);
                let mut backlog = self.backlog(embedder, reach)?;
                backlog.retain(is_in_reach);
                is_next = backlog.first().is_some_and(|wanted| wanted.id() == next.id());
                self.report(
                    &backlog,
                    next.cards.saturating_sub(job.missing.len() as u64),
                    progress,
                );
            }
            cache.add(&fresh)?;
            let is_live =
                self.backlog(embedder, reach)?.iter().any(|wanted| wanted.id() == next.id());
            if !is_live && must_scrub()? {
                // The segment was rewritten meanwhile, so these may have been of forgotten text.
                trim_vector_cache(&self.vector_cache, false, budget)?;
            }
            budget.check()?;
            if is_live && job.missing.is_empty() {
                self.attach(next, job, &cache, embedder, budget)?;
                jobs.remove(&next.id());
            }
        }
        self.note_deepening(embedder, reach, budget)?;
        // The index is whole whether or not the cache can be tidied now.
        drop(trim_vector_cache(&self.vector_cache, true, &hurried));
        Ok(self.backlog(embedder, reach)?.is_empty())
    }

    /// What has no vectors from this embedder, most useful first.
    fn backlog(&self, embedder: &dyn Embedder, reach: Reach) -> Result<Vec<Wanted>> {
        let snapshot = self.store.snapshot()?;
        let is_ours = is_model_of(&snapshot, embedder);
        let mut backlog = Vec::new();
        for live in &snapshot.segments {
            for tier in Tier::ALL.into_iter().filter(|&tier| !is_ours || !live.has_vectors(tier)) {
                let (live, cards) = (live.clone(), live.cards(tier)?);
                backlog.push(Wanted { live, tier, cards, is_deep: false });
            }
            if reach == Reach::Deep && embedder.deeper().is_some() && !(is_ours && live.is_deep()) {
                let (live, cards) = (live.clone(), live.cards(Tier::Units)?);
                backlog.push(Wanted { live, tier: Tier::Units, cards, is_deep: true });
            }
        }
        backlog.sort_by_key(|it| (it.is_deep, it.cards > SMALL_JOB, it.stage(), it.cards));
        Ok(backlog)
    }

    /// Keeps the manifest's word on whether deep vectors are under way true.
    fn note_deepening(&self, embedder: &dyn Embedder, reach: Reach, budget: &Budget) -> Result<()> {
        if reach != Reach::Deep {
            return Ok(());
        }
        let is_deepening = self.backlog(embedder, reach)?.iter().any(|wanted| wanted.is_deep);
        if is_deepening == self.store.snapshot()?.manifest.is_deepening {
            return Ok(());
        }
        self.store.writer(budget)?.commit(|manifest| manifest.is_deepening = is_deepening)
    }

    /// Tells how far the tier at the head of `backlog` has come, with `ahead` cards of its first job done.
    fn report(&self, backlog: &[Wanted], ahead: u64, progress: &dyn Fn(Progress)) {
        let Some(&Wanted { tier, is_deep, .. }) = backlog.first() else { return };
        let left = backlog.iter().filter(|it| (it.tier, it.is_deep) == (tier, is_deep));
        let left: u64 = left.map(|wanted| wanted.cards).sum();
        let snapshot = self.store.snapshot();
        let total = snapshot.and_then(|now| now.segments.iter().map(|live| live.cards(tier)).sum());
        let total: u64 = total.unwrap_or(0);
        let stage = match (is_deep, tier) {
            (true, _) => Stage::DeepCards,
            (false, Tier::Files) => Stage::FileCards,
            (false, Tier::Units) => Stage::UnitCards,
        };
        progress(Progress { stage, done: total.saturating_sub(left) + ahead, total });
    }

    /// Makes `embedder` the index's model, dropping the vectors of any other.
    fn adopt(&self, embedder: &dyn Embedder, budget: &Budget) -> Result<()> {
        if is_model_of(&*self.store.snapshot()?, embedder) {
            return Ok(());
        }
        let model = ModelStamp {
            name: embedder.name().to_owned(),
            identity: ModelStamp::identity_of(embedder.identity()),
            dimension: embedder.dimension(),
            floor: embedder.floor().map_or_else(|| floor(embedder), Ok)?,
        };
        let mut writer = self.store.writer(budget)?;
        if has_callers_vectors(&writer.snapshot()) {
            // They were committed while this waited for the lock.
            return Err(Error::Cancelled);
        }
        writer.commit(|manifest| {
            manifest.model = Some(model);
            manifest.segments.iter_mut().for_each(|entry| entry.vectors = [None; 2]);
        })
    }

    /// Builds the job's graph and commits it. If the segment or some of its cached vectors have gone
    /// meanwhile, nothing is committed, and the backlog shows what is left to do.
    fn attach(
        &self,
        wanted: &Wanted,
        job: &Job,
        cache: &VectorCache,
        embedder: &dyn Embedder,
        budget: &Budget,
    ) -> Result<()> {
        let mut index = VectorWriter::new(embedder.dimension());
        for &(id, key) in &job.cards {
            let Some((codes, scale)) = cache.get(key) else { return Ok(()) };
            index.push(id, codes, scale);
        }
        let index = background::run(budget, || index.finish(None, &|| budget.is_spent()))?;
        let keys: Vec<_> = job.cards.iter().map(|&(_, key)| key).collect();
        let mut writer = self.store.writer(budget)?;
        let (segment, snapshot) = (wanted.live.entry.file, writer.snapshot());
        if !is_model_of(&snapshot, embedder) {
            drop(writer);
            return self.adopt(embedder, budget);
        }
        let mut entries = snapshot.manifest.segments.iter();
        if !entries.any(|entry| entry.file == segment && job.deleted.is_subset(&entry.deleted)) {
            return Ok(());
        }
        let file = writer.add_vectors(&VectorFile::write(&index, &keys, wanted.is_deep))?;
        writer.commit(|manifest| {
            if let Some(entry) = manifest.entry_mut(segment) {
                entry.vectors[wanted.tier as usize] = Some(file);
            }
        })
    }
}

pub(super) fn has_callers_vectors(snapshot: &Snapshot) -> bool {
    let model = snapshot.manifest.model.as_ref();
    !snapshot.segments.is_empty() && model.is_some_and(|it| it.identity == ModelStamp::CALLERS)
}

fn is_model_of(snapshot: &Snapshot, embedder: &dyn Embedder) -> bool {
    snapshot
        .manifest
        .model
        .as_ref()
        .is_some_and(|model| model.identity == ModelStamp::identity_of(embedder.identity()))
}

/// The mean cosine between questions and cards that have nothing to do with each other.
fn floor(embedder: &dyn Embedder) -> Result<f32> {
    const QUESTIONS: [&str; 3] =
        ["how are invoices rounded", "where is the camera calibrated", "retry a failed upload"];
    const CARDS: [&str; 3] = [
        "tree rotate left. restores the balance of a node. parent child height",
        "menu draw border. paints the frame of a window. colour width",
        "date is leap year. whether february has an extra day. calendar",
    ];
    let cards =
        CARDS.map(|card| embedder.embed_card(card)).into_iter().collect::<Result<Vec<_>>>()?;
    let mut sum = 0.0;
    for question in QUESTIONS {
        let question = embedder.embed_query(question)?;
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let length = |vector: &[f32]| dot(vector, vector).sqrt().max(f32::MIN_POSITIVE);
        sum += cards
            .iter()
            .map(|card| dot(card, &question) / length(card) / length(&question))
            .sum::<f32>();
    }
    // A model that finds everything alike must still leave room above its floor.
    Ok((sum / (QUESTIONS.len() * CARDS.len()) as f32).min(0.99))
}
