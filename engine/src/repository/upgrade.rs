//! Carries an index of an earlier release over to this one.
//!
//! A refresh simply indexes the tree again, and drops the outdated segments when it has finished.
//! Without the tree, their stored text is analysed again instead. Either way their vectors go
//! through the cache, so that only the cards that have changed are embedded.

use winze_base::{Budget, Result};
use winze_store::Writer;

use super::Repository;
use crate::index::{Progress, Reach};

impl Repository {
    /// Makes an index of an earlier release searchable, from its own text. It does nothing to any
    /// other index.
    pub(super) fn upgrade_in_place(&self, budget: &Budget) -> Result<()> {
        let (snapshot, _) = self.store().salvage()?;
        if snapshot.manifest.outdated.is_empty() || !self.owns(&snapshot)? {
            return Ok(());
        }
        let (mut writer, forgotten) = (self.store().writer(budget)?, self.forgotten_list()?);
        self.claim_index(&writer.snapshot())?;
        self.start_upgrade(&writer)?;
        writer.restore_outdated(|collection, path| !forgotten.hides(collection, path), budget)
    }

    /// Saves what is worth keeping of any outdated segments.
    pub(super) fn start_upgrade(&self, writer: &Writer<'_>) -> Result<()> {
        if !writer.snapshot().manifest.outdated.is_empty() {
            tracing::info!("{}: upgrading the index (only once)", self.settings.name);
        }
        writer.keep_outdated_vectors(&self.index.vector_cache)
    }

    /// Gives an upgraded index the vectors that it had. If that fails they stay in the cache.
    pub(super) fn reattach_vectors(&self, budget: &Budget, progress: &(dyn Fn(Progress) + Sync)) {
        let had_vectors = self.store().snapshot().is_ok_and(|now| now.manifest.model.is_some());
        if had_vectors && let Err(error) = self.embed_within(Reach::Cached, budget, progress) {
            tracing::warn!("{}: vectors are not attached yet: {error}", self.settings.name);
        }
    }
}
