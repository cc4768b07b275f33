//! Gives the stored commits their diffs, the newest first.
//!
//! Each is stored again with its diff, which is made without the writer's lock. It takes the place
//! of the first record only if nothing that decides what it may show has changed meanwhile.

use std::sync::Arc;

use rayon::prelude::*;
use winze_base::{Budget, Error, Result};
use winze_source::Diffs;
use winze_store::access::{Grant, labels};
use winze_store::segment::{Collection, FileId, Metadata, Prepared, SegmentWriter};
use winze_store::{LiveSegment, SEGMENT_BYTES, Snapshot, Wanted, weight};

use super::Repository;
use super::diff_text::Differ;
use super::history::have_one_lineage;
use super::screens::KeptOut;
use crate::index::{Progress, Stage, in_background};

/// The fewest and the most commits that git is asked about at once. It starts small, so that a short
/// budget gets the newest.
const BATCH: [usize; 2] = [16, 2048];
/// How many commits are worked on at once.
const SIDE_BY_SIDE: usize = 4;

type Pending = (Arc<LiveSegment>, FileId);

/// The commits of `snapshot` that have no diff, the newest first.
fn pending(snapshot: &Snapshot) -> Result<Vec<Pending>> {
    let mut all = Vec::new();
    for live in snapshot.segments_of(Collection::Commits) {
        for id in live.without_label(labels::DIFFED)?.into_iter().map(FileId) {
            all.push((live.record(id)?.order, (live.clone(), id)));
        }
    }
    all.sort_unstable_by_key(|(order, _)| *order);
    Ok(all.into_iter().map(|(_, commit)| commit).collect())
}

fn id_of((live, id): &Pending) -> Result<&str> {
    live.path(live.record(*id)?)
}

impl Repository {
    /// Indexes the diffs of the commits that have none yet, and then those of its
    /// [branches](Repository::with_branches). Returns whether it got to the end. What is done when the
    /// budget is spent is kept.
    pub fn index_diffs(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<bool> {
        let done = self.index.unless_out_of_time(self.index_own_diffs(budget, progress), budget)?;
        self.then_each_branch(done.is_some(), |branch| branch.index_diffs(budget, progress))
    }

    fn index_own_diffs(&self, budget: &Budget, progress: &(dyn Fn(Progress) + Sync)) -> Result<()> {
        let (store, snapshot) = (self.store(), self.store().snapshot()?);
        // Until a pass has got that far, nobody knows what the commits may show.
        let is_settled = snapshot.manifest.history.is_some();
        if !is_settled || pending(&snapshot)?.is_empty() || !self.owns(&snapshot)? {
            return Ok(());
        }
        let Some(diffs) = self.source.history().and_then(|history| history.diffs()) else {
            return Ok(());
        };
        let _lock = store.folder().storage.lock(&store.lock_path("diffs"), budget)?;
        self.borrow_diffs(budget)?;
        let (mut batch, mut done) = (BATCH[0], 0);
        loop {
            let snapshot = store.snapshot()?;
            let pending = pending(&snapshot)?;
            progress(Progress { stage: Stage::Diffs, done, total: done + pending.len() as u64 });
            if pending.is_empty() {
                return Ok(());
            }
            budget.check()?;
            done +=
                self.add_diffs(&*diffs, &snapshot, &pending[..batch.min(pending.len())], budget)?;
            batch = BATCH[1].min(4 * batch);
        }
    }

    /// Takes those that another worktree or revision has made.
    fn borrow_diffs(&self, budget: &Budget) -> Result<()> {
        let mut writer = self.store().writer(budget)?;
        let (snapshot, forgotten) = (writer.snapshot(), self.forgotten_list()?);
        let (pending, kept_out) =
            (pending(&snapshot)?, KeptOut::new(&forgotten, &snapshot.manifest)?);
        let wanted = Wanted {
            collection: Collection::Commits,
            names: &pending.iter().map(id_of).collect::<Result<Vec<_>>>()?,
            admits: &|live| Ok(forgotten.within(live)?.is_empty()),
            fits: &|at, live: &LiveSegment, id| {
                let is_same = |theirs: Metadata| {
                    let ours = pending[at].0.metadata(pending[at].1)?;
                    Ok::<_, Error>(
                        ours.version == theirs.version && have_one_lineage(&ours, &theirs),
                    )
                };
                Ok(live.labels(id)?.any(|label| label == labels::DIFFED)
                    && kept_out.is_obeyed_by(live, id)?
                    && is_same(live.metadata(id)?)?)
            },
        };
        let loans = writer.borrow(&wanted, || self.lenders(), budget)?;
        if loans.segments.is_empty() {
            return Ok(());
        }
        let replaced = pending.iter().zip(&loans.found).filter(|(_, found)| found.is_some());
        writer.commit(|manifest| {
            loans.apply(manifest);
            manifest.delete(replaced.map(|((live, id), _)| live.stored(*id)));
        })
    }

    /// Commits one segment with as many of `commits` as fit it and the budget, and returns how many.
    fn add_diffs(
        &self,
        diffs: &dyn Diffs,
        snapshot: &Snapshot,
        commits: &[Pending],
        budget: &Budget,
    ) -> Result<u64> {
        // A commit that is begun is finished, or one that takes longer than any budget never would be.
        let patient = &budget.without_deadline();
        let forgotten = self.forgotten_list()?;
        let kept_out = &KeptOut::new(&forgotten, &snapshot.manifest)?;
        let differ = Differ { diffs, kept_out, budget: patient };
        let ids = commits.iter().map(|it| id_of(it).map(Into::into)).collect::<Result<Vec<_>>>()?;
        let build = || {
            let work: Vec<_> = commits.iter().zip(diffs.changes(&ids)?).collect();
            let (mut made, mut total) = (Vec::new(), 0);
            for some in work.chunks(SIDE_BY_SIDE) {
                let prepare = |((live, id), changes): &(&Pending, Vec<_>)| {
                    let (before, all) = (live.metadata(*id)?, live.view(&Grant::everything())?);
                    let mut document = all.segment().document(live.record(*id)?)?;
                    let mut metadata = before.clone();
                    differ.append(&mut metadata, &mut document, changes)?;
                    Ok((
                        weight(document.text.len() as u64),
                        before,
                        Prepared::new(metadata, Ok(document)),
                    ))
                };
                for (weight, before, prepared) in
                    some.par_iter().map(prepare).collect::<Result<Vec<_>>>()?
                {
                    total += weight;
                    made.push((before, prepared));
                }
                if budget.is_spent() || total > SEGMENT_BYTES / 2 {
                    break;
                }
            }
            made.sort_unstable_by(|a, b| a.0.path.cmp(&b.0.path));
            let mut segment = SegmentWriter::default();
            let befores = made.into_iter().map(|(before, prepared)| {
                segment.add(prepared);
                before
            });
            let befores: Vec<_> = befores.collect();
            Ok::<_, Error>((segment.finish(), befores))
        };
        let (bytes, befores) = in_background(budget, build)?;

        let mut writer = self.store().writer(&patient.waiting_at_most(super::REPAIR))?;
        let now = writer.snapshot();
        if !Arc::ptr_eq(&forgotten, &self.forgotten_list()?)
            || now.manifest.ignore_files != snapshot.manifest.ignore_files
        {
            return Ok(0);
        }
        let (mut entry, mut replaced) = (writer.add_segment(&bytes, befores.len())?, Vec::new());
        for (number, before) in (0..).zip(&befores) {
            match now.find(Collection::Commits, &before.path)? {
                Some((live, id)) if live.metadata(id)? == *before => replaced.push(live.stored(id)),
                _ => drop(entry.deleted.insert(number)),
            }
        }
        let count = replaced.len() as u64;
        writer.commit(|manifest| {
            manifest.delete(replaced);
            manifest.segments.push(entry);
        })?;
        Ok(count)
    }
}
