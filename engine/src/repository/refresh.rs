//! Brings the text index up to date. The source is the truth: a pass lists it, finds what differs
//! from the index, and indexes that.

use std::sync::Arc;
use std::time::SystemTime;

use winze_base::{Budget, Error, Result};
use winze_document::Skip;
use winze_source::{ListedFile, ScanScope};
use winze_store::{Lenders, Snapshot, Writer};

use super::Repository;
use super::compare::Difference;
use super::history::Head;
use super::indexer::Indexer;
use super::screens::Screens;
use crate::index::Progress;

/// What one pass over the tree did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many files were analysed and have text.
    pub indexed: usize,
    /// How many were not, since that version was stored already: here, or for another worktree or
    /// revision.
    pub reused: usize,
    /// How many have gone.
    pub removed: usize,
    /// Those that are new or have changed, and have no text.
    pub skipped: Vec<(String, Skip)>,
    /// They may name hidden files, so they are for the owner.
    pub warnings: Vec<String>,
}

/// What a pass is to cover.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    pub scope: &'a ScanScope,
    /// Whether a changed file is to keep its stored version for now.
    pub postpones: &'a dyn Fn(&ListedFile) -> bool,
    pub budget: &'a Budget,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// What a pass did, and what it left for a later one.
#[derive(Default)]
pub(crate) struct Outcome {
    pub summary: Summary,
    /// Whether it covered the whole tree.
    pub is_whole: bool,
    /// The folders that it covered.
    pub folders: Vec<String>,
    /// The path and size of each file that replaced a stored version.
    pub replaced: Vec<(String, u64)>,
    pub postponed: Vec<String>,
    /// Files that could not be read, for a reason that may pass.
    pub unread: Vec<String>,
}

impl Repository {
    /// Takes in all changes of the source, and rebuilds what was found damaged or was written by an
    /// earlier release. Each segment is committed as it is finished, so an interrupted pass resumes.
    ///
    /// A file whose content is the stored one is never analysed again, so a copy of an index is
    /// adopted by a copy of its tree. If there are changes, it waits for any other writer. If there
    /// are none, it needs no lock and no free space.
    pub fn refresh(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Summary> {
        self.refresh_within(&ScanScope::All, budget, progress)
    }

    /// Like [`Repository::refresh`] for one file, by its path from the root. An index that is not
    /// complete takes in everything.
    pub fn refresh_file(
        &self,
        path: &str,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Summary> {
        self.refresh_within(&ScanScope::Paths([path.to_owned()].into()), budget, progress)
    }

    fn refresh_within(
        &self,
        scope: &ScanScope,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Summary> {
        let is_outdated = !self.store().salvage()?.0.manifest.outdated.is_empty();
        let outcome = self.update(Pass { scope, postpones: &|_| false, budget, progress });
        if is_outdated && !budget.is_spent() {
            self.reattach_vectors(budget, progress);
        }
        Ok(outcome?.summary)
    }

    pub(crate) fn update(&self, pass: Pass<'_>) -> Result<Outcome> {
        let outcome = match self.pass(pass).map_err(|error| self.store().noting(error)) {
            // The damage is marked now, so the next writer drops it first.
            Err(Error::Corrupt { .. }) => self.pass(Pass { scope: &ScanScope::All, ..pass }),
            Err(error @ (Error::Io { .. } | Error::Source(_))) => {
                // Without its tree, an outdated index still has its own text.
                drop(self.upgrade_in_place(pass.budget));
                Err(error)
            }
            other => other,
        };
        self.source.rest();
        outcome
    }

    /// Compares first without the lock. The result stands if nobody has committed by the time
    /// that the lock is needed.
    fn pass(&self, pass: Pass<'_>) -> Result<Outcome> {
        let mut writer = None;
        if let Some(before) = self.store().sound_snapshot()?
            && let Some(outcome) = self.pass_from(&before, &mut writer, pass)?
        {
            return Ok(outcome);
        }
        let before = self.locked(&mut writer, pass.budget)?.snapshot();
        let outcome = self.pass_from(&before, &mut writer, pass)?;
        Ok(outcome.expect("nobody else commits while the lock is held"))
    }

    fn locked<'w, 's>(
        &'s self,
        writer: &'w mut Option<Writer<'s>>,
        budget: &Budget,
    ) -> Result<&'w mut Writer<'s>> {
        match writer {
            Some(writer) => Ok(writer),
            none => Ok(none.insert(self.store().writer(budget)?)),
        }
    }

    /// `None` if there is work to do, and `before` has turned out not to be the newest commit.
    fn pass_from<'s>(
        &'s self,
        before: &Arc<Snapshot>,
        writer: &mut Option<Writer<'s>>,
        pass: Pass<'_>,
    ) -> Result<Option<Outcome>> {
        let (started, folder, is_ours) =
            (SystemTime::now(), self.store().folder(), self.owns(before)?);
        let scope =
            if before.manifest.is_whole() && is_ours { pass.scope } else { &ScanScope::All };
        let is_whole = matches!(scope, ScanScope::All);
        let head = Head::new(self.source.history(), self.settings.history, self.forgotten_list()?);
        let mut listing = self.source.scan(scope)?;
        // A source of the caller's may list in any order.
        listing.entries.sort_by(|a, b| a.path.cmp(&b.path));
        listing.entries.dedup_by(|a, b| a.path == b.path);
        head.forgotten.keep_out(&mut listing);
        let screens = Screens::take_from(&mut listing, &head.forgotten);
        let screens = Some(screens).filter(|new| is_whole && !new.are_in(&before.manifest));

        let mut difference =
            Difference::by_stamps(is_ours.then_some(folder), before, scope, &listing.entries)?;
        let postponed = difference
            .candidates
            .extract_if(.., |it| is_ours && it.old.is_some() && (pass.postpones)(it.file));
        let postponed = postponed.map(|it| it.file.path.clone()).collect();
        let unread = difference.confirm(&*self.source, folder, before, pass.budget)?;
        if !is_ours {
            let changed = difference.candidates.iter().filter(|it| it.old.is_some()).count();
            self.check_likeness(
                before,
                difference.kept - changed,
                difference.gone.len() + changed,
            )?;
        } else if is_whole && !before.manifest.is_empty() {
            // Its folder may have moved, and would then pass for a copy.
            drop(self.claim_index(before));
        }
        let summary = Summary { warnings: listing.warnings, ..Summary::default() };
        let mut outcome = Outcome { summary, is_whole, postponed, unread, ..Outcome::default() };

        let is_behind = is_whole && !(before.manifest.is_whole() && head.is_in(&before.manifest));
        if !difference.candidates.is_empty()
            || !difference.gone.is_empty()
            || is_behind
            || screens.is_some()
            || writer.is_some()
        {
            let writer = self.locked(writer, pass.budget)?;
            if !Arc::ptr_eq(before, &writer.snapshot()) {
                return Ok(None);
            }
            if is_ours {
                self.claim_index(before)?;
            }
            if let Some(screens) = screens {
                writer.commit(|manifest| screens.put_in(manifest))?;
            }
            self.apply(writer, &difference, &head, pass, &mut outcome)?;
        }
        if !is_ours {
            let now = writer.as_ref().map_or_else(|| before.clone(), Writer::snapshot);
            tracing::info!(
                "{}: adopted the index in {}",
                self.settings.name,
                folder.path.display()
            );
            // If that cannot be written down, the next process compares the files again.
            drop(self.claim_index(&now));
        }
        if is_whole && outcome.postponed.is_empty() {
            self.join_family();
            self.store().mark_checked(started);
            self.freshness.checked(started);
        }
        Ok(Some(Outcome { folders: listing.folders, ..outcome }))
    }

    fn apply(
        &self,
        writer: &mut Writer<'_>,
        Difference { candidates, gone, .. }: &Difference<'_>,
        head: &Head,
        Pass { budget, progress, .. }: Pass<'_>,
        Outcome { summary, is_whole, replaced, unread, .. }: &mut Outcome,
    ) -> Result<()> {
        let repaired = writer.repaired.iter();
        summary
            .warnings
            .extend(repaired.map(|damage| format!("{damage}; what it held is rebuilt")));
        self.start_upgrade(writer)?;
        let before = writer.snapshot();
        if before.manifest.revision != head.id && !(candidates.is_empty() && gone.is_empty()) {
            self.keep_for_return(&before, &head.forgotten);
        }
        if !gone.is_empty() {
            // Old commits get the rules of a new name before any file is seen to have it.
            head.update_commits(writer, true, &|| self.lenders(), budget)?;
        }
        // What an edit makes is seldom in another index, and a change of branch has a whole pass.
        let lenders = || if *is_whole { self.lenders() } else { Lenders::default() };
        let new = self.reuse(writer, (candidates, gone), lenders, &head.forgotten, budget)?;
        summary.reused = candidates.len() - new.len();
        let indexed =
            Indexer { source: &*self.source, budget, progress }.index(writer, &new, gone)?;
        (summary.indexed, summary.removed, summary.skipped) =
            (indexed.files, gone.len(), indexed.skipped);
        unread.extend(indexed.unread);
        let renewed = candidates.iter().filter(|it| it.old.is_some());
        replaced.extend(renewed.map(|it| (it.file.path.clone(), it.file.size)));

        let manifest = &writer.snapshot().manifest;
        let completes = *is_whole && !(manifest.is_whole() && manifest.revision == head.id);
        if completes || candidates.is_empty() && !gone.is_empty() {
            writer.commit(|manifest| {
                manifest.delete(gone.iter().copied());
                if completes {
                    (manifest.complete, manifest.revision) = (true, head.id.clone());
                    manifest.outdated.clear();
                }
            })?;
        }
        if *is_whole {
            summary.warnings.extend(head.update_commits(
                writer,
                false,
                &|| self.lenders(),
                budget,
            )?);
        }
        Ok(())
    }
}
