//! A repository's index in an object store. Its place there holds:
//!
//! ```text
//! files/NAME         segments and vectors, which never change
//! editions/NUMBER    each published state; the highest number is the current one
//! editions/checked   empty; its time is when a writer last found that state to be true
//! ```
//!
//! An edition is written only if no object has its name. That is all the agreement that writers need.

mod agreed;
mod publish;
mod pull;
mod replica;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

pub use publish::{Draft, Published, Sealed};
pub use replica::Replica;
use winze_base::{Budget, Error, Result, threads};
use winze_store::{Edition, Folder, Part};

use crate::index::{Progress, Stage};

const FILES: &str = "files";
const EDITIONS: &str = "editions";
const CHECKED: &str = "checked";
/// In an index's folder: the files that were downloaded. The index links to them.
pub(super) const FETCHED: &str = "fetched";
/// How many transfers run at once.
const TRANSFERS: usize = 4;

/// An object, as a listing has it.
#[derive(Clone, Debug)]
pub struct Object {
    /// Without its folder.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// When it was written.
    pub modified: SystemTime,
}

/// One repository's place in an object store. An object is named by a folder and a name, and appears
/// whole or not at all. Trying again after a passing failure is up to the bucket.
pub trait Bucket: Send + Sync {
    /// What tells this place from the others of its store, such as `tenant/repository`.
    fn place(&self) -> &str;
    /// Where it is, for messages.
    fn url(&self) -> String;
    /// The objects in `folder` whose names sort after `after`, in any order.
    fn list(&self, folder: &str, after: &str) -> io::Result<Vec<Object>>;
    /// A small object.
    fn get(&self, folder: &str, name: &str) -> io::Result<Vec<u8>>;
    /// Adds to the file `to` what it lacks of an object, and tells `received` of each piece's size.
    fn download(
        &self,
        folder: &str,
        name: &str,
        to: &Path,
        received: &dyn Fn(u64),
    ) -> io::Result<()>;
    /// Writes an object, over any of that name.
    fn put(&self, folder: &str, name: &str, bytes: &[u8]) -> io::Result<()>;
    /// Writes an object unless there is one of that name, and says whether it did.
    fn create(&self, folder: &str, name: &str, bytes: &[u8]) -> io::Result<bool>;
    /// Removes an object, if it is there.
    fn delete(&self, folder: &str, name: &str) -> io::Result<()>;
}

fn name_of(number: u64) -> String {
    format!("{number:020}")
}

/// The editions that a bucket has, from the oldest.
struct Shelf {
    editions: Vec<(u64, SystemTime)>,
    /// When a writer last vouched for the newest.
    checked: Option<SystemTime>,
}

impl dyn Bucket + '_ {
    fn failure(&self, folder: &str, name: &str, why: impl std::fmt::Display) -> Error {
        Error::Source(format!("{}/{folder}/{name}: {why}", self.url()))
    }

    fn refusal(&self, folder: &str, name: &str, error: Error) -> Error {
        match error {
            Error::Corrupt { what, .. } => self.failure(
                folder,
                name,
                format_args!("it is refused, since it is damaged or foreign: {what}"),
            ),
            Error::NewerFormat { .. } => {
                self.failure(folder, name, "a later winze wrote it; upgrade this one")
            }
            other => other,
        }
    }

    fn objects(&self, folder: &str, after: &str) -> Result<Vec<Object>> {
        self.list(folder, after).map_err(|why| self.failure(folder, "", why))
    }

    /// The editions from the number `first` on.
    fn shelf(&self, first: u64) -> Result<Shelf> {
        let objects = self.objects(EDITIONS, &name_of(first.saturating_sub(1)))?;
        let numbered = objects.iter().filter_map(|it| Some((it.name.parse().ok()?, it.modified)));
        let mut editions: Vec<_> = numbered.collect();
        editions.sort_unstable();
        Ok(Shelf { editions, checked: objects.iter().map(|it| it.modified).max() })
    }

    fn newest_on(&self, shelf: &Shelf) -> Result<Option<Edition>> {
        shelf.editions.last().map(|&(number, _)| self.edition(number)).transpose()
    }

    fn edition(&self, number: u64) -> Result<Edition> {
        let name = name_of(number);
        let bytes = self.get(EDITIONS, &name).map_err(|why| self.failure(EDITIONS, &name, why))?;
        let is_own = |edition: Edition| match (&*edition.of, edition.number)
            == (self.place(), number)
        {
            true => Ok(edition),
            false => {
                Err(Error::corrupt(format!("it is edition {} of {:?}", edition.number, edition.of)))
            }
        };
        Edition::decode(&bytes)
            .and_then(is_own)
            .map_err(|error| self.refusal(EDITIONS, &name, error))
    }

    /// An edition that this release can serve.
    fn usable_edition(&self, number: u64) -> Result<Edition> {
        let name = name_of(number);
        let edition = self.edition(number)?;
        match edition.manifests.iter().all(|it| it.is_whole()) {
            true => Ok(edition),
            false => Err(self.failure(
                EDITIONS,
                &name,
                "an earlier winze wrote it; publish it again with this one",
            )),
        }
    }

    /// Makes `folder` hold each of `parts` of `edition`, checked in full.
    fn fetch(
        &self,
        edition: &Edition,
        parts: &[Part],
        folder: &Folder,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<()> {
        let size = |part: &Part| edition.sizes[&part.name()];
        let (done, total) = (AtomicU64::new(0), parts.iter().map(size).sum());
        let advance = |bytes| {
            progress(Progress {
                stage: Stage::Download,
                done: done.fetch_add(bytes, Relaxed) + bytes,
                total,
            })
        };
        let fetch = |part: &Part| {
            budget.check()?;
            let (name, storage) = (part.name(), &folder.storage);
            let path = folder.path.join(&name);
            let held = storage.state(&path).map_or(0, |state| state.len);
            advance(held.min(size(part)));
            // What an earlier try left may be the fault, and not the object.
            for resumes in [held > 0, false] {
                if !resumes || held < size(part) {
                    self.download(FILES, &name, &path, &advance)
                        .map_err(|why| self.failure(FILES, &name, why))?;
                }
                let Err(error) = part.verify(folder) else { break };
                storage.remove_if_there(&path)?;
                if !resumes {
                    return Err(self.refusal(FILES, &name, error));
                }
            }
            Ok(())
        };
        threads::map(parts, TRANSFERS, fetch).into_iter().collect()
    }
}
