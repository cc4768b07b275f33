//! Starts a work tree's index from a published one.
//!
//! What is downloaded only lends to a refresh, as another worktree's index would. So a file is taken
//! only if the tree has the same content at the same path.

use foldhash::HashSet;
use winze_base::{Budget, Error, Result};
use winze_source::ScanScope;
use winze_store::segment::Collection;
use winze_store::{Edition, Manifest, OnDamage, Snapshot, Store, Writer};

use super::{Bucket, FETCHED};
use crate::index::Progress;
use crate::repository::{Repository, Summary};

/// How many of the newest editions, and of the tree's own commits, are compared.
const MOST_EDITIONS: usize = 64;
const MOST_COMMITS: usize = 10_000;

impl Repository {
    /// Takes from `bucket` the published revision that is nearest to the tree, and indexes only what
    /// differs. Returns that revision, if it is a commit, and what the refresh did.
    pub fn pull(
        &self,
        bucket: &dyn Bucket,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Option<String>, Summary)> {
        let _lock = self.store().folder().storage.lock(&self.store().lock_path(FETCHED), budget)?;
        let (edition, manifest) = self.nearest(bucket)?;
        let (own, fetched) = (
            self.store().folder(),
            Store::new(self.store().folder().at(FETCHED), OnDamage::Refuse),
        );
        let folder = fetched.folder();
        let parts: Vec<_> = manifest.parts().collect();
        for name in
            parts.iter().map(|part| part.name()).filter(|name| own.has(name) && !folder.has(name))
        {
            // If it is lost meanwhile, it is downloaded.
            drop(own.storage.link(&own.path.join(&name), &folder.path.join(name)));
        }
        bucket.fetch(&edition, &parts, folder, budget, progress)?;
        manifest.write(folder)?;

        let refresh = || {
            self.check_kinship(bucket, &*fetched.snapshot()?)?;
            let mut writer = self.store().writer(budget)?;
            // The vectors come with the published segments, so those take the place of its own.
            if self.owns(&writer.snapshot())? {
                self.keep_for_return(&writer.snapshot(), &*self.forgotten_list()?);
            }
            writer.commit(|manifest| *manifest = Manifest::default())?;
            drop(writer);
            self.refresh(budget, progress)
        };
        let summary = refresh();
        Writer::remove_index(&Store::new(folder.clone(), OnDamage::Drop), budget)?;
        Ok((manifest.revision, summary?))
    }

    /// The newest of the tree's own commits that is published, or else the newest default branch.
    fn nearest(&self, bucket: &dyn Bucket) -> Result<(Edition, Manifest)> {
        let shelf = bucket.shelf(0)?;
        let empty = || Error::Source(format!("nothing is published in {}", bucket.url()));
        let newest = bucket.usable_edition(shelf.editions.last().ok_or_else(empty)?.0)?;
        self.agree_on_forgotten(bucket, Some(&newest))?;
        let history = self.source.history().map(|history| history.links(MOST_COMMITS));
        let commits: Vec<_> = history.into_iter().flatten().flatten().map(|link| link.id).collect();
        let distance =
            |it: &Manifest| commits.iter().position(|id| Some(id) == it.revision.as_ref());

        let mut best = (commits.len(), newest.clone(), newest.manifests[0].clone());
        let earlier = shelf
            .editions
            .iter()
            .rev()
            .skip(1)
            .take(MOST_EDITIONS)
            .filter(|it| it.0 >= newest.keeps_from);
        // An earlier one may be collected at any time.
        for edition in std::iter::once(newest.clone())
            .chain(earlier.filter_map(|it| bucket.usable_edition(it.0).ok()))
        {
            for manifest in &edition.manifests {
                if let Some(distance) = distance(manifest).filter(|&distance| distance < best.0) {
                    best = (distance, edition.clone(), manifest.clone());
                }
            }
            if best.0 == 0 {
                break;
            }
        }
        Ok((best.1, best.2))
    }

    /// Refuses an index that has few of the tree's paths.
    fn check_kinship(&self, bucket: &dyn Bucket, theirs: &Snapshot) -> Result<()> {
        let listing = self.source.scan(&ScanScope::All)?;
        let ours: HashSet<_> = listing.entries.iter().map(|it| it.path.as_str()).collect();
        let (mut shared, mut all) = (0, 0);
        for live in theirs.segments_of(Collection::Files) {
            for (_, file) in live.live_files()? {
                (shared, all) = (shared + usize::from(ours.contains(live.path(file)?)), all + 1);
            }
        }
        // A sparse checkout has only some of the published files.
        match 2 * shared >= ours.len().min(all) {
            true => Ok(()),
            false => Err(Error::Source(format!(
                "{} is the index of another tree: only {shared} of its {all} files are here",
                bucket.url()
            ))),
        }
    }
}
