//! Publishes an index: its new files, then an edition. What no edition needs is collected later.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use winze_base::{Budget, Error, Result, threads};
use winze_storage::Container;
use winze_store::{Edition, Folder, Manifest};
use xxhash_rust::xxh3::xxh3_64;

use super::{Bucket, CHECKED, EDITIONS, FILES, Object, Shelf, TRANSFERS, name_of};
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

/// An edition in the making, which knows the one before it.
pub struct Draft<'a> {
    repository: &'a Repository,
    bucket: &'a dyn Bucket,
    shelf: Shelf,
    last: Option<Edition>,
    forgotten: BTreeSet<String>,
}

/// An edition with its files, which later commits do not touch.
pub struct Sealed<'a> {
    draft: Draft<'a>,
    edition: Edition,
    /// `None` if the index is not complete, so that only the forgotten paths are new.
    files: Option<BTreeMap<String, Container>>,
}

impl<'a> Draft<'a> {
    /// Whether the newest edition is of another index than this one.
    pub fn is_superseded(&self) -> Result<bool> {
        let ours = self.repository.whole_manifests()?;
        let ours = ours.iter().map(|(manifest, _)| manifest);
        Ok(self.last.as_ref().is_some_and(|last| !ours.eq(&last.manifests)))
    }

    /// Takes the index as it is now. It asks no store.
    pub fn seal(self, budget: &Budget) -> Result<Sealed<'a>> {
        let (own, last) = (self.repository, self.last.clone().unwrap_or_default());
        if !self.forgotten.is_subset(&last.purged) {
            own.purge()?;
        }
        own.rewrite_forgotten(budget)?;
        own.drop_tainted(budget)?;

        let (of, forgotten) = (self.bucket.place().into(), self.forgotten.clone());
        let mut edition = Edition { of, forgotten, ..last };
        // Without a source to ask, the last list is the best that there is.
        if let Ok(files) = own.forgotten_files() {
            edition.forgotten_files = files;
        }
        let (manifests, folders): (Vec<_>, Vec<_>) = own.whole_manifests()?.into_iter().unzip();
        let Some((_, of_branches)) = manifests.split_first() else {
            return Ok(Sealed { draft: self, edition, files: None });
        };
        edition.branches = own.branches()?;
        edition.branches.retain(|_, commit| {
            of_branches.iter().any(|manifest| manifest.revision.as_ref() == Some(commit))
        });
        edition.purged.clone_from(&edition.forgotten);
        let mut files = BTreeMap::new();
        for (manifest, folder) in manifests.iter().zip(&folders) {
            for part in manifest.parts() {
                match part.open(folder) {
                    // A commit has removed it.
                    Err(Error::Corrupt { .. }) if !folder.has(&part.name()) => {
                        budget.check()?;
                        return self.seal(budget);
                    }
                    file => files.insert(part.name(), file.map_err(|it| own.store().noting(it))?),
                };
            }
        }
        edition.sizes =
            files.iter().map(|(name, it)| (name.clone(), it.bytes().len() as u64)).collect();
        edition.manifests = manifests;
        Ok(Sealed { draft: self, edition, files: Some(files) })
    }
}

impl Sealed<'_> {
    /// The rest of [`Repository::publish`].
    pub fn send(
        mut self,
        grace: Duration,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Published> {
        let Draft { repository, bucket, ref shelf, ref last, .. } = self.draft;
        if last.is_none() && self.files.is_none() {
            return Ok(Published::Incomplete);
        }
        let stored = bucket.objects(FILES, "")?;
        let mut uploaded = self.upload(&stored, budget, progress)?;
        let outcome = if last.as_ref() != Some(&self.edition) {
            succeed(&mut self.edition, last.as_ref(), &stored, grace);
            if !put_first(bucket, &self.edition)? {
                return Ok(Published::Lost);
            }
            // A file that an earlier try had left may have been collected since it was listed.
            uploaded += self.upload(&bucket.objects(FILES, "")?, budget, &|_| {})?;
            Published::Edition { number: self.edition.number, uploaded }
        } else if self.files.is_some() {
            if !repository.has_failed() {
                let vouched = bucket.put(EDITIONS, CHECKED, &[]);
                vouched.map_err(|why| bucket.failure(EDITIONS, CHECKED, why))?;
            }
            Published::Unchanged
        } else {
            Published::Incomplete
        };
        repository.note_agreed(bucket, &self.edition.forgotten)?;
        collect(bucket, &self.edition, &shelf.editions, &stored, grace)?;
        Ok(outcome)
    }

    /// Sends the files that are not among the `stored`, and returns their size.
    fn upload(
        &self,
        stored: &[Object],
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<u64> {
        let Draft { repository, bucket, .. } = self.draft;
        let stored: BTreeMap<_, _> = stored.iter().map(|it| (&it.name, &it.size)).collect();
        let is_missing = |name: &String| stored.get(name).copied() != self.edition.sizes.get(name);
        let missing = Vec::from_iter(self.files.iter().flatten().filter(|it| is_missing(it.0)));
        let (done, total) =
            (AtomicU64::new(0), missing.iter().map(|&(name, _)| self.edition.sizes[name]).sum());
        let sent = threads::map(&missing, TRANSFERS, |&(name, file)| {
            budget.check()?;
            file.verify().map_err(|error| repository.store().noting(error))?;
            bucket
                .put(FILES, name, file.bytes())
                .map_err(|why| bucket.failure(FILES, name, why))?;
            let size = self.edition.sizes[name];
            let done = done.fetch_add(size, Relaxed) + size;
            progress(Progress { stage: Stage::Upload, done, total });
            Ok(())
        });
        sent.into_iter().collect::<Result<()>>().map(|()| total)
    }
}

impl Repository {
    /// A hash of all that [`Repository::publish`] would publish. It asks no store.
    pub fn fingerprint(&self) -> Result<u64> {
        let mut bytes = serde_json::to_vec(&(self.branches()?, self.read_lists(false)?.globs()))
            .expect("plain data");
        self.whole_manifests()?.iter().for_each(|(manifest, _)| bytes.extend(manifest.encode()));
        Ok(xxh3_64(&bytes))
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
        self.draft(bucket)?.seal(budget)?.send(grace, budget, progress)
    }

    /// The first step of [`Repository::publish`], for a caller who holds the source still during the
    /// second alone. It reads the newest edition, and forgets here what that one's writer has.
    pub fn draft<'a>(&'a self, bucket: &'a dyn Bucket) -> Result<Draft<'a>> {
        let shelf = bucket.shelf(0)?;
        let last = bucket.newest_on(&shelf)?;
        let forgotten = self.agree_on_forgotten(bucket, last.as_ref())?;
        Ok(Draft { repository: self, bucket, shelf, last, forgotten })
    }

    /// The manifest and folder of this index, and of each branch that is ready. There are none unless
    /// this one is whole, and holds nothing that is forgotten.
    fn whole_manifests(&self) -> Result<Vec<(Manifest, Folder)>> {
        let forgotten = self.read_lists(false)?;
        let ready = |repository: &Self| {
            let Some(snapshot) = repository.store().sound_snapshot()? else { return Ok(None) };
            let is_ready = snapshot.manifest.is_whole()
                && repository.owns(&snapshot)?
                && forgotten.is_absent_from(&snapshot)?;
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
    let later = bucket.newest_on(&bucket.shelf(edition.number + 1)?)?;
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
