//! A repository with no source, which serves what another machine publishes.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use winze_base::{Budget, Error, Result, lock};
use winze_model::Models;
use winze_source::{Base, Listing, Revisions, ScanScope, Source};
use winze_storage::FileSystem;
use winze_store::{Edition, Folder, Manifest, OnDamage, Part, Store};

use super::{Bucket, FETCHED};
use crate::repository::{Repository, Settings, annex, branches, forgotten};

/// Beside the list of forgotten patterns: the files that they match.
const FORGOTTEN_FILES: &str = "files";

/// Follows the editions in a bucket. Its folder is only a cache, which can be deleted at any time.
pub struct Replica {
    repository: Arc<Repository>,
    bucket: Box<dyn Bucket>,
    /// With the time at which it was written.
    newest: Mutex<Option<(Edition, SystemTime)>>,
}

/// Stands in for the source.
#[derive(Clone)]
struct Absent;

fn no_source() -> Error {
    Error::Source("a replica has no source, and is mended from its store".into())
}

impl Source for Absent {
    fn scan(&self, _: &ScanScope) -> Result<Listing> {
        Err(no_source())
    }

    fn read(&self, _: &str) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn revisions(&self) -> Option<Box<dyn Revisions>> {
        Some(Box::new(self.clone()))
    }
}

impl Revisions for Absent {
    fn resolve(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn named(&self) -> Result<BTreeMap<String, String>> {
        Err(no_source())
    }

    fn at(&self, _: &str, _: Base) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(self.clone()))
    }
}

impl Replica {
    /// Opens the cache in `settings.index`, and offers the published `branches` that match. It serves
    /// what the cache has until it has [followed](Replica::follow). `settings.forgotten` is overwritten.
    pub fn open(
        bucket: impl Bucket + 'static,
        settings: Settings,
        branches: &[String],
        models: Arc<Models>,
    ) -> Result<Self> {
        let settings = Settings { root: bucket.place().into(), ..settings };
        let repository =
            Repository::open_on(Arc::new(FileSystem), Arc::new(Absent), settings, models)?;
        let repository = Repository { is_replica: true, ..repository.with_branches(branches)? };
        Ok(Self {
            repository: Arc::new(repository),
            bucket: Box::new(bucket),
            newest: Mutex::default(),
        })
    }

    /// The bytes that the cache in `folder` takes.
    pub fn size_in(folder: &Path) -> u64 {
        room_for(&Edition::default(), &Folder::on_disk(folder).at(FETCHED))
    }

    /// Empties the cache in `folder`, unless it is being written to. Searches that are under way finish.
    pub fn evict(folder: &Path) -> Result<()> {
        let (index, at_once) =
            (Folder::on_disk(folder), Budget::unlimited().waiting_at_most(Duration::ZERO));
        let store = Store::new(index.clone(), OnDamage::Drop);
        let _lock = index.storage.lock(&store.lock_path(FETCHED), &at_once)?;
        store.writer(&at_once)?.commit(|manifest| *manifest = Manifest::default())?;
        branches::serve(&index, &BTreeMap::new())?;
        annex::drop_unserved(&index)?;
        keep_only(&index.at(FETCHED), |_| false)
    }

    /// What is searched. It is not to be refreshed, embedded or kept.
    pub fn repository(&self) -> &Arc<Repository> {
        &self.repository
    }

    /// Moves on to the newest edition, and mends any damage to the cache. Before it downloads anything,
    /// it gives `make_room` the bytes that its cache will then hold. Returns whether anything changed.
    pub fn follow(&self, make_room: &dyn Fn(u64) -> Result<()>, budget: &Budget) -> Result<bool> {
        let (own, bucket, mut newest) = (&*self.repository, &*self.bucket, lock(&self.newest));
        let (index, fetched) = (own.store().folder(), own.store().folder().at(FETCHED));
        let _lock = index.storage.lock(&own.store().lock_path(FETCHED), budget)?;
        let mut shelf = bucket.shelf(newest.as_ref().map_or(0, |it| it.0.number))?;
        if shelf.editions.is_empty() {
            // The store may have been emptied, and begun again.
            shelf = bucket.shelf(0)?;
        }
        let &(number, written) = shelf.editions.last().ok_or_else(|| {
            Error::Source(format!("nothing is published in {} yet", bucket.url()))
        })?;
        let (edition, _) =
            &*match newest.take().filter(|(it, at)| (it.number, *at) == (number, written)) {
                Some(known) => newest.insert(known),
                None => newest.insert((bucket.usable_edition(number)?, written)),
            };
        // This holds at once, however long the files take.
        let files_list = own.settings.forgotten.with_extension(FORGOTTEN_FILES);
        forgotten::edit(&*index.storage, &files_list, |paths| {
            paths.clone_from(&edition.forgotten_files)
        })?;
        forgotten::edit(&*index.storage, &own.settings.forgotten, |globs| {
            *globs = Vec::from_iter(edition.forgotten.clone())
        })?;

        let mut behind = Vec::new();
        for (at, manifest) in edition.manifests.iter().enumerate() {
            let commit = manifest.revision.as_ref().filter(|_| at > 0);
            let index = commit.map_or(Ok(self.repository.clone()), |commit| {
                own.revision_of(commit).map(|it| it.own)
            })?;
            if index.store().sound_snapshot()?.is_none_or(|now| now.manifest != *manifest) {
                behind.push((index, manifest));
            }
        }
        own.close_dropped();
        if !behind.is_empty() {
            // Its writer drops what is damaged, and tells searches that it is being built.
            let writer = own.store().writer(budget)?;
            let trusted: Vec<_> = writer
                .snapshot()
                .manifest
                .parts()
                .filter(|part| fetched.has(&part.name()))
                .collect();
            keep_only(&fetched, |name| edition.sizes.contains_key(name) || index.has(name))?;
            make_room(room_for(edition, &fetched))?;
            let wanted: Vec<Part> = edition
                .parts()
                .into_values()
                .filter(|part| {
                    !trusted.contains(part)
                        && behind.iter().any(|it| it.1.parts().any(|own| own == *part))
                })
                .collect();
            bucket.fetch(edition, &wanted, &fetched, budget, &|_| {})?;
            drop(writer);
            behind
                .iter()
                .try_for_each(|(index, manifest)| index.install(manifest, &fetched, budget))?;
        }
        let has_moved = branches::served_in(index)? != edition.branches;
        if has_moved {
            branches::serve(index, &edition.branches)?;
        }
        if has_moved || !behind.is_empty() {
            annex::drop_unserved(index)?;
            own.close_dropped();
            keep_only(&fetched, |name| edition.sizes.contains_key(name))?;
        }
        if shelf.checked != own.store().checked_at() {
            shelf.checked.into_iter().for_each(|at| own.store().mark_checked(at));
        }
        Ok(has_moved || !behind.is_empty())
    }
}

/// The bytes of the files of `edition`, and of the others that are in use until it is.
fn room_for(edition: &Edition, fetched: &Folder) -> u64 {
    let is_other = |path: &PathBuf| {
        path.file_name().is_some_and(|name| !edition.sizes.contains_key(&*name.to_string_lossy()))
    };
    let others = fetched
        .children()
        .into_iter()
        .filter(is_other)
        .filter_map(|path| fetched.storage.state(&path).ok());
    edition
        .sizes
        .values()
        .copied()
        .chain(others.map(|state| state.len))
        .fold(0, u64::saturating_add)
}

fn keep_only(folder: &Folder, is_kept: impl Fn(&str) -> bool) -> Result<()> {
    let others = folder
        .children()
        .into_iter()
        .filter(|path| !path.file_name().is_some_and(|name| is_kept(&name.to_string_lossy())));
    others.into_iter().try_for_each(|path| folder.storage.remove_if_there(&path))
}

impl Repository {
    fn install(&self, manifest: &Manifest, from: &Folder, budget: &Budget) -> Result<()> {
        let mut writer = self.store().writer(budget)?;
        self.claim_index(&writer.snapshot())?;
        // An index of a revision that has no such mark counts as dropped.
        if self.base.is_some() {
            self.store().mark_checked(SystemTime::now());
        }
        writer.install(manifest, from)
    }

    /// On a replica, the forgotten files as its writer listed them.
    pub(in crate::repository) fn published_forgotten_files(&self) -> Result<Vec<String>> {
        forgotten::globs_in(
            &*self.store().folder().storage,
            &self.settings.forgotten.with_extension(FORGOTTEN_FILES),
        )
    }
}
