//! All the lists in reach, as they were at one moment.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use winze_engine::{Error, Result};

use super::identity::{Identity, Likeness, is_gone};
use super::{Stamp, save, stamp};
use crate::folders::Folders;

const RECORD: &str = "source";
pub const POINTER: &str = "folder";

/// A source that a list holds for.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub identity: Identity,
    /// Where the list was written, if it is only a guess that this is the same source.
    pub borrowed_from: Option<String>,
}

impl Record {
    /// How `source`, whose files lie at `root`, is like this one, and whose list it would only borrow.
    pub fn likeness(&self, source: &Identity, root: &Path) -> Option<(Likeness, Option<String>)> {
        let (likeness, place) = (source.likeness(root, &self.identity)?, &self.identity.place);
        let doubt = match likeness {
            Likeness::Replaced => Some(format!("an earlier folder at {place}")),
            Likeness::Guessed | Likeness::Cloned => Some(place.clone()),
            Likeness::Linked | Likeness::Moved | Likeness::Same => None,
        };
        Some((likeness, self.borrowed_from.clone().or(doubt)))
    }

    pub fn save(&self, list: &Path) -> Result<()> {
        save(&list.with_extension(format!("{}.{RECORD}", self.identity.key())), self)
    }
}

#[derive(Default)]
pub struct Shelf {
    /// The folders that were looked in, whether or not they exist.
    folders: Vec<(PathBuf, Option<Stamp>)>,
    /// A folder had just changed, so its next change may leave it the same stamp.
    is_unsettled: bool,
    pub lists: BTreeMap<PathBuf, Vec<Record>>,
}

impl Shelf {
    pub fn load(folders: &Folders) -> Result<Self> {
        let mut shelf = Self::default();
        let mut queue = vec![folders.lists()];
        queue.extend(Folders::usual_lists().into_iter().chain(Folders::lists_in_home()));
        let mut next = 0;
        while let Some(folder) = queue.get(next).cloned() {
            next += 1;
            if shelf.folders.iter().any(|(seen, _)| *seen == folder) {
                continue;
            }
            let found = stamp(&folder);
            shelf.folders.push((folder.clone(), found));
            shelf.is_unsettled |= found.is_some_and(|(_, changed)| is_recent(changed));
            let files = match list(&folder) {
                Err(cause) if is_absent(&cause, next == 1) => continue,
                files => files.map_err(Error::io(&folder))?,
            };
            for file in files {
                match file.extension() {
                    None if file.is_file() => drop(shelf.lists.insert(file, Vec::new())),
                    Some(kind) if kind == RECORD => {
                        if let Some(records) = shelf.lists.get_mut(&list_of(&file)) {
                            records.extend(read(&file)?);
                        }
                    }
                    // Whoever names a state folder does not mean those that others have named.
                    Some(kind) if kind == POINTER && !folders.is_state_named => {
                        queue.extend(read::<PathBuf>(&file)?)
                    }
                    _ => {}
                }
            }
        }
        Ok(shelf)
    }

    pub fn is_current(&self) -> bool {
        !self.is_unsettled && self.folders.iter().all(|(folder, was)| stamp(folder) == *was)
    }
}

/// Removes the pointers to folders that are gone. One that comes back is pointed to when it is used.
pub fn drop_dead_pointers() -> Result<()> {
    let files = Folders::lists_in_home().and_then(|home| list(&home).ok()).unwrap_or_default();
    for file in files.iter().filter(|file| file.extension().is_some_and(|kind| kind == POINTER)) {
        if read::<PathBuf>(file)?.is_some_and(|folder| is_gone(&folder)) {
            fs::remove_file(file).map_err(Error::io(file))?;
        }
    }
    Ok(())
}

/// The files of `folder`, with each list before its records.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<io::Result<Vec<_>>>()?;
    files.sort();
    Ok(files)
}

/// The list that a record is about.
pub fn list_of(record: &Path) -> PathBuf {
    record.with_extension("").with_extension("")
}

/// A service's account often has a home folder that it cannot enter, and then has no lists there.
fn is_absent(cause: &io::Error, is_own: bool) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        || cause.kind() == ErrorKind::PermissionDenied && !is_own
}

/// Whether the file system's clock may not have moved on from `changed`.
fn is_recent(changed: SystemTime) -> bool {
    changed.elapsed().is_ok_and(|age| age < winze_storage::clock_tick(changed))
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(file) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        bytes => bytes.map_err(Error::io(file))?,
    };
    serde_json::from_slice(&bytes).map(Some).map_err(|why| {
        let cause =
            format!("{why}; delete this file, then run `winze forget` again for its source");
        Error::io(file)(io::Error::other(cause))
    })
}
