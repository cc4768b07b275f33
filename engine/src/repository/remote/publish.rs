//! Publishes an index: its new files, then an edition. What no edition needs is collected later.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use winze_base::{Budget, Error, Result, threads};
use winze_store::{Edition, Folder, Manifest, Part};
use xxhash_rust::xxh3::xxh3_64;

use super::{Bucket, CHECKED, EDITIONS, FILES, Object, TRANSFERS, name_of};
use crate::index::{Progress, Stage};
use crate::repository::Repository;

/// What came of publishing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Published {
    /// There is a new edition.
    Edition {
        /// Its number.
        number: u64,
        /// How many bytes were sent for it.
        uploaded: u64,
    },
    /// The newest edition is this index already.
    Unchanged,
    /// The index is not complete, so the last edition stands.
    Incomplete,
    /// Another writer published first. Nothing that it published was harmed.
    Lost,
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Repository {
    /// A hash of all that [`Repository::publish`] would publish. It asks no store.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut bytes = serde_json::to_vec(&(self.branches()?, self.read_lists(false)?.globs()))
            .expect("plain data");
        self.whole_manifests()?.iter().for_each(|(manifest, _)| bytes.extend(manifest.encode()));
        Ok(xxh3_64(&bytes))
    }

    /// Whether the newest edition in `bucket` is of another index than this one. What its writer has
    /// forgotten is forgotten here too.
    pub fn is_superseded_in(&self, bucket: &dyn Bucket) -> Result<bool> {
        let newest = bucket.shelf(0)?.newest().map(|number| bucket.edition(number)).transpose()?;
        self.agree_on_forgotten(bucket, newest.as_ref())?;
        let ours = self.whole_manifests()?.into_iter().map(|(manifest, _)| manifest);
        Ok(newest.is_some_and(|newest| !ours.eq(newest.manifests)))
    }

    /// Makes the index, with its branches and its forgotten paths, the newest edition in `bucket`.
    /// Only files that are not there are sent. Those that it no longer needs are removed once `grace`
    /// has passed, or at once if something was forgotten.
    pub fn publish(
        &self,
        bucket: &dyn Bucket,
        grace: Duration,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Published> {
        let shelf = bucket.shelf(0)?;
        let last = shelf.newest().map(|number| bucket.edition(number)).transpose()?;
        let forgotten = self.agree_on_forgotten(bucket, last.as_ref())?;
        if !forgotten.is_subset(last.as_ref().map_or(&BTreeSet::new(), |last| &last.purged)) {
            self.purge()?;
        }
        self.rewrite_forgotten(budget)?;
        self.drop_tainted(budget)?;

        let (manifests, folders): (Vec<_>, Vec<_>) = self.whole_manifests()?.into_iter().unzip();
        let is_whole = !manifests.is_empty();
        let mut edition = match last.clone() {
            None if !is_whole => return Ok(Published::Incomplete),
            last => Edition { of: bucket.place().into(), forgotten, ..last.unwrap_or_default() },
        };
        // Without a source to ask, the last list is the best that there is.
        if let Ok(files) = self.forgotten_files() {
            edition.forgotten_files = files;
        }
        let mut homes = BTreeMap::new();
        if is_whole {
            edition.branches = self.branches()?;
            edition.branches.retain(|_, commit| {
                manifests[1..].iter().any(|it| it.revision.as_ref() == Some(commit))
            });
            edition.purged.clone_from(&edition.forgotten);
            for (manifest, folder) in manifests.iter().zip(&folders) {
                homes.extend(manifest.parts().map(|part| (part.name(), (part, folder))));
            }
            let size = |(name, (_, folder)): (&String, &(Part, &Folder))| {
                let path = folder.path.join(name);
                Ok((name.clone(), folder.storage.state(&path).map_err(Error::io(&path))?.len))
            };
            edition.sizes = homes.iter().map(size).collect::<Result<_>>()?;
            edition.manifests = manifests;
        }

        let stored = bucket.objects(FILES, "")?;
        let mut uploaded = self.upload(bucket, &edition, &homes, &stored, budget, progress)?;
        let outcome = if last.as_ref() == Some(&edition) {
            if is_whole && !self.has_failed() {
                bucket
                    .put(EDITIONS, CHECKED, &[])
                    .map_err(|why| bucket.failure(EDITIONS, CHECKED, why))?;
            }
            if is_whole { Published::Unchanged } else { Published::Incomplete }
        } else {
            succeed(&mut edition, last.as_ref(), &stored, grace);
            if !put_first(bucket, &edition)? {
                return Ok(Published::Lost);
            }
            // A file that an earlier try had left may have been collected since it was listed.
            uploaded += self.upload(
                bucket,
                &edition,
                &homes,
                &bucket.objects(FILES, "")?,
                budget,
                &|_| {},
            )?;
            Published::Edition { number: edition.number, uploaded }
        };
        self.note_agreed(bucket, &edition.forgotten)?;
        collect(bucket, &edition, &shelf.editions, &stored, grace)?;
        Ok(outcome)
    }

    /// The manifest and folder of this index, and of each branch that is ready. There are none unless
    /// this one is whole, and holds nothing that is forgotten.
    fn whole_manifests(&self) -> Result<Vec<(Manifest, Folder)>> {
        let forgotten = self.read_lists(false)?;
        let ready = |repository: &Self| {
            let Some(snapshot) = repository.store().sound_snapshot()? else { return Ok(None) };
            let mut is_ready = snapshot.manifest.is_whole() && repository.owns(&snapshot)?;
            for live in snapshot.segments.iter().filter(|_| !forgotten.is_empty()) {
                is_ready &= forgotten.within(live)?.is_empty()
                    && forgotten.renamed_in(&snapshot, live)?.is_empty();
            }
            Ok::<_, Error>(
                is_ready.then(|| (snapshot.manifest.clone(), repository.store().folder().clone())),
            )
        };
        let mut all = Vec::from_iter(ready(self)?);
        for commit in
            BTreeSet::from_iter(self.branches()?.into_values().filter(|_| !all.is_empty()))
        {
            all.extend(ready(&self.revision_of(&commit)?.own)?);
        }
        Ok(all)
    }

    /// Sends the files of `edition` that are not among the `stored`, and returns their size.
    fn upload(
        &self,
        bucket: &dyn Bucket,
        edition: &Edition,
        homes: &BTreeMap<String, (Part, &Folder)>,
        stored: &[Object],
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<u64> {
        let stored: BTreeMap<_, _> = stored.iter().map(|it| (&it.name, &it.size)).collect();
        let mut missing = Vec::new();
        // All are opened first, since a commit may remove them meanwhile.
        for (name, (part, folder)) in
            homes.iter().filter(|(name, _)| stored.get(name).copied() != edition.sizes.get(*name))
        {
            let path = folder.path.join(name);
            let (blob, _) = folder.storage.open(&path).map_err(Error::io(&path))?;
            part.verify(folder).map_err(|error| self.store().noting(error))?;
            missing.push((name, blob));
        }
        let (done, total) =
            (AtomicU64::new(0), missing.iter().map(|(_, blob)| blob.len() as u64).sum());
        let sent = threads::map(&missing, TRANSFERS, |(name, blob)| {
            budget.check()?;
            bucket.put(FILES, name, blob).map_err(|why| bucket.failure(FILES, name, why))?;
            let size = blob.len() as u64;
            progress(Progress {
                stage: Stage::Upload,
                done: done.fetch_add(size, Relaxed) + size,
                total,
            });
            Ok(())
        });
        sent.into_iter().collect::<Result<()>>().map(|()| total)
    }

    /// Beside the list of forgotten paths: those that this machine and `bucket` last agreed on. By it, a
    /// pattern that was undone here is told from one that another writer added.
    fn agreed_path(&self, bucket: &dyn Bucket) -> PathBuf {
        self.settings
            .forgotten
            .with_extension(format!("{:016x}.agreed", xxh3_64(bucket.url().as_bytes())))
    }

    fn note_agreed(&self, bucket: &dyn Bucket, globs: &BTreeSet<String>) -> Result<()> {
        let storage = &*self.store().folder().storage;
        match globs.is_empty() {
            true => storage.remove_if_there(&self.agreed_path(bucket)),
            false => {
                crate::repository::forgotten::edit(storage, &self.agreed_path(bucket), |held| {
                    *held = Vec::from_iter(globs.clone())
                })
            }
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
        let agreed = BTreeSet::from_iter(crate::repository::forgotten::globs_in(storage, &path)?);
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

/// Makes `edition` the one after `last`, and says when each file that it does not name is to go.
fn succeed(edition: &mut Edition, last: Option<&Edition>, stored: &[Object], grace: Duration) {
    edition.number += 1;
    let is_purge = last.is_some_and(|last| !edition.purged.is_subset(&last.purged));
    if is_purge {
        edition.keeps_from = edition.number;
    }
    let due = |name: &String| match last? {
        _ if is_purge => Some(0),
        last if last.sizes.contains_key(name) => Some(seconds(SystemTime::now() + grace)),
        last => last.retired.get(name).copied(),
    };
    let unnamed =
        stored.iter().map(|it| &it.name).filter(|name| !edition.sizes.contains_key(*name));
    edition.retired = unnamed.filter_map(|name| Some((name.clone(), due(name)?))).collect();
}

/// Whether `edition` came first for its number.
fn put_first(bucket: &dyn Bucket, edition: &Edition) -> Result<bool> {
    let (name, bytes) = (name_of(edition.number), edition.encode());
    let failed = |why| bucket.failure(EDITIONS, &name, why);
    // The bucket may have tried twice, and met its own first try.
    if !bucket.create(EDITIONS, &name, &bytes).map_err(failed)?
        && bucket.get(EDITIONS, &name).ok() != Some(bytes)
    {
        return Ok(false);
    }
    // The number was also free if it had been used, and collected, while the files were sent.
    let later = bucket
        .shelf(edition.number + 1)?
        .newest()
        .map(|number| bucket.edition(number))
        .transpose()?;
    let is_stale = later.is_some_and(|later| later.keeps_from > edition.number);
    if is_stale {
        bucket.delete(EDITIONS, &name).map_err(failed)?;
    }
    Ok(!is_stale)
}

/// Removes the files and the `earlier` editions whose time has come. The next writer goes on from
/// wherever this stops.
fn collect(
    bucket: &dyn Bucket,
    newest: &Edition,
    earlier: &[(u64, SystemTime)],
    stored: &[Object],
    grace: Duration,
) -> Result<()> {
    let now = seconds(SystemTime::now());
    let delete = |folder, name: &str| {
        bucket.delete(folder, name).map_err(|why| bucket.failure(folder, name, why))
    };
    for (at, &(number, _)) in earlier.iter().enumerate().filter(|(_, it)| it.0 < newest.number) {
        let is_over =
            earlier.get(at + 1).is_some_and(|&(_, replaced)| seconds(replaced + grace) < now);
        if is_over || number < newest.keeps_from {
            delete(EDITIONS, &name_of(number))?;
        }
    }
    for Object { name, modified, .. } in
        stored.iter().filter(|it| !newest.sizes.contains_key(&it.name))
    {
        // One that no edition has named may be another writer's, on its way to one.
        if newest.retired.get(name).copied().unwrap_or(seconds(*modified + grace)) < now {
            delete(FILES, name)?;
        }
    }
    Ok(())
}
