//! Keeps the forgotten paths of all the writers to one store in agreement.

use std::collections::BTreeSet;
use std::path::PathBuf;

use winze_base::Result;
use winze_store::Edition;
use xxhash_rust::xxh3::xxh3_64;

use super::Bucket;
use crate::repository::{Repository, forgotten};

impl Repository {
    /// Beside the list of forgotten paths: those that this machine and `bucket` last agreed on. By it, a
    /// pattern that was undone here is told from one that another writer added.
    fn agreed_path(&self, bucket: &dyn Bucket) -> PathBuf {
        self.settings
            .forgotten
            .with_extension(format!("{:016x}.agreed", xxh3_64(bucket.url().as_bytes())))
    }

    pub(super) fn note_agreed(&self, bucket: &dyn Bucket, globs: &BTreeSet<String>) -> Result<()> {
        let storage = &*self.store().folder().storage;
        match globs.is_empty() {
            true => storage.remove_if_there(&self.agreed_path(bucket)),
            false => forgotten::edit(storage, &self.agreed_path(bucket), |held| {
                *held = Vec::from_iter(globs.clone())
            }),
        }
    }

    /// Forgets here what other writers have, and returns the patterns that the next edition keeps out.
    pub(super) fn agree_on_forgotten(
        &self,
        bucket: &dyn Bucket,
        last: Option<&Edition>,
    ) -> Result<BTreeSet<String>> {
        let ours = BTreeSet::from_iter(self.forgotten()?);
        let Some(Edition { forgotten: theirs, .. }) = last else { return Ok(ours) };
        let (storage, path) = (&*self.store().folder().storage, self.agreed_path(bucket));
        let agreed = BTreeSet::from_iter(forgotten::globs_in(storage, &path)?);
        for glob in theirs.iter().filter(|glob| !agreed.contains(*glob) && !ours.contains(*glob)) {
            tracing::info!(
                "{}: {glob:?} is forgotten in {}, and so here too",
                self.settings.name,
                bucket.url()
            );
            self.forget(glob)?;
        }
        self.note_agreed(bucket, &(&agreed | theirs))?;
        Ok(&(theirs - &(&agreed - &ours)) | &(&ours - &agreed))
    }
}
