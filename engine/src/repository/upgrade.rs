//! Carries an index of an earlier release over to this one.
//!
//! A refresh simply indexes the tree again, and drops the outdated segments when it has finished.
//! Without the tree, their stored text is analysed again instead. Either way their vectors go
//! through the cache, so that only the cards that have changed are embedded.

use super::embed::Reach;
use super::{Progress, Repository, history};
use crate::access::places::UNKNOWN;
use crate::index::{Outdated, SegmentEntry, Snapshot, VectorCache, Writer, build_segment, weight};
use crate::segment::{EarlierFile, FileId, Origin, Prepared};
use crate::{Budget, Error, Result, text};

impl Repository {
    /// Makes an index of an earlier release searchable, from its own text. It does nothing to any
    /// other index. A refresh or a view does this by itself where it is needed.
    pub(super) fn upgrade_in_place(&self, budget: &Budget) -> Result<()> {
        if self.store.salvage()?.0.manifest.outdated.is_empty() {
            return Ok(());
        }
        tracing::info!("{}: upgrading the index (only once)", self.settings.name);
        let mut writer = self.store.writer(budget)?;
        self.keep_outdated_vectors(&writer.snapshot())?;
        // The newest comes first, since a path that is already there is passed over.
        while let Some(outdated) = writer.snapshot().manifest.outdated.last().cloned() {
            let restored = match self.restore(&outdated, &mut writer, budget) {
                Err(Error::Corrupt { .. }) => None,
                restored => Some(restored?),
            };
            writer.commit(|manifest| {
                manifest.outdated.pop();
                manifest.complete &= restored.is_some();
                manifest.segments.extend(restored);
            })?;
        }
        Ok(())
    }

    fn restore(
        &self,
        entry: &SegmentEntry,
        writer: &mut Writer<'_>,
        budget: &Budget,
    ) -> Result<SegmentEntry> {
        let segment = Outdated { folder: self.store.folder(), entry }.segment()?;
        let (snapshot, forgotten) = (writer.snapshot(), self.forgotten_list()?);
        let mut files = Vec::new();
        for id in (0..entry.files).filter(|&id| !entry.deleted.contains(id)).map(FileId) {
            let (path, bytes) = segment.peek(id)?;
            if forgotten.matching(path).is_none() && snapshot.find(path)?.is_none() {
                files.push((id, weight(bytes.into())));
            }
        }
        let prepare = |&(id, _): &(FileId, u64)| {
            let EarlierFile { mut origin, language, is_commit, text } = segment.file(id)?;
            // Only git knows of later renames, so until a refresh only the owner sees a commit.
            origin.touched.extend(is_commit.then(|| UNKNOWN.into()));
            let content = text.and_then(|stored| match is_commit {
                true => Ok(history::document_of(stored.clone(), text::Flaws::left_in(&stored))),
                false => text::analyze_again(&origin.path, stored, &language),
            });
            // What was masked or skipped by mistake is only in the tree, so no stamp is to match.
            Ok(Some(Prepared::new(Origin { stamp: 0, ..origin }, content)))
        };
        let (bytes, count) = build_segment(&files, |&(_, weight)| weight, prepare, budget)?;
        writer.add_segment(&bytes, count)
    }

    /// Copies the vectors of outdated segments to the cache, which may have been deleted.
    pub(super) fn keep_outdated_vectors(&self, snapshot: &Snapshot) -> Result<()> {
        let (manifest, folder) = (&snapshot.manifest, self.store.folder());
        let Some(model) = manifest.model.as_ref().filter(|_| !manifest.outdated.is_empty()) else {
            return Ok(());
        };
        let mut cache = VectorCache::open(&self.settings.vector_cache, model.identity, folder)?;
        for entry in &manifest.outdated {
            for file in (Outdated { folder, entry }).vectors() {
                match cache.take_in(&file) {
                    Err(Error::Corrupt { .. }) => {}
                    other => other?,
                }
            }
        }
        Ok(())
    }

    /// Gives an upgraded index the vectors that it had. If that fails they stay in the cache.
    pub(super) fn reattach_vectors(&self, budget: &Budget, progress: &(dyn Fn(Progress) + Sync)) {
        let had_vectors = self.store.snapshot().is_ok_and(|now| now.manifest.model.is_some());
        if had_vectors && let Err(error) = self.embed_within(Reach::Cached, budget, progress) {
            tracing::warn!("{}: vectors are not attached yet: {error}", self.settings.name);
        }
    }
}
