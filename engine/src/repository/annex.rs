//! The indexes that lie within a repository's own, and for how long they are kept.
//!
//! ```text
//! revisions/COMMIT        the index of a revision
//! revisions/left-COMMIT   the work tree's segments when it left that commit, for when it comes back
//! ```
//!
//! All of them can be made again, so they are dropped whole rather than mended.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use winze_base::{Budget, Error, Result, lock};
use winze_store::{Folder, LiveSegment, OnDamage, Snapshot, Store, Writer};
use xxhash_rust::xxh3::xxh3_64;

use super::Repository;
use super::branches::served_in;
use super::forgotten::Forgotten;

const REVISIONS: &str = "revisions";
/// Beside that folder: a hash of the forgotten patterns that it was last held against.
const SCREENED: &str = "screened";
const LEFT: &str = "left-";
/// How many are kept of the revisions that were asked for, and of the commits that were left.
const MOST: [usize; 2] = [32, 8];
const LONGEST_IDLE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) struct Annexed {
    pub name: String,
    pub folder: Folder,
    /// Since it was last used.
    idle: Duration,
}

pub(super) fn folder_of(index: &Folder, name: &str) -> Folder {
    index.at(REVISIONS).at(name)
}

/// Those within `index`, the most recently used first.
pub(super) fn list(index: &Folder) -> Vec<Annexed> {
    let annexed = |path: std::path::PathBuf| {
        let name = path.file_name()?.to_str()?.to_owned();
        // The index's folder may be one that the user keeps other things in.
        let id = name.strip_prefix(LEFT).unwrap_or(&name);
        let is_ours = id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let folder = index.at(&path);
        let used = store(&folder).checked_at().unwrap_or(SystemTime::UNIX_EPOCH);
        is_ours.then(|| Annexed { name, folder, idle: used.elapsed().unwrap_or_default() })
    };
    let mut all: Vec<_> = index.at(REVISIONS).children().into_iter().filter_map(annexed).collect();
    all.sort_by_key(|it| it.idle);
    all
}

fn store(folder: &Folder) -> Store {
    Store::new(folder.clone(), OnDamage::Drop)
}

fn at_once() -> Budget {
    Budget::unlimited().waiting_at_most(Duration::ZERO)
}

/// Drops those within `index` that are neither served nor being written.
pub(super) fn drop_unserved(index: &Folder) -> Result<()> {
    let served = served_in(index)?;
    for Annexed { name, folder, .. } in list(index) {
        if served.values().all(|commit| *commit != name) {
            match Writer::remove_index(&store(&folder), &at_once()) {
                Err(Error::Busy { .. }) => {}
                removed => removed?,
            }
        }
    }
    Ok(())
}

/// Drops the indexes of revisions from the index in `folder`, but for those of the branches that it
/// serves. Each is built again when it is next asked for.
pub fn prune_revisions(folder: &Path) -> Result<()> {
    drop_unserved(&Folder::on_disk(folder))
}

impl Repository {
    /// Keeps the segments of `snapshot`, whose commit the work tree has just left. If that fails, going
    /// back only has more to analyse.
    pub(super) fn keep_for_return(&self, snapshot: &Snapshot, forgotten: &Forgotten) {
        let is_clean =
            |live: &Arc<LiveSegment>| forgotten.within(live).is_ok_and(|it| it.is_empty());
        let is_wanted = self.branches.is_none()
            && self.base.is_none()
            && snapshot.segments.iter().all(is_clean);
        if let Some(commit) = snapshot.manifest.revision.as_ref().filter(|_| is_wanted) {
            let store = store(&folder_of(self.store().folder(), &format!("{LEFT}{commit}")));
            store.mark_checked(SystemTime::now());
            drop(store.writer(&at_once()).and_then(|mut writer| writer.keep(snapshot)));
            self.drop_unused();
        }
    }

    /// Drops what has not been used for long, or is one too many. What resists is tried again next time.
    pub(super) fn drop_unused(&self) {
        let mut counts = [0; 2];
        for Annexed { name, folder, idle } in list(self.store().folder()) {
            let sort = usize::from(name.starts_with(LEFT));
            counts[sort] += 1;
            if self.branches.is_none() && (counts[sort] > MOST[sort] || idle > LONGEST_IDLE) {
                drop(Writer::remove_index(&store(&folder), &at_once()));
            }
        }
        self.close_dropped();
    }

    /// A file that is still mapped keeps its space.
    pub(super) fn close_dropped(&self) {
        lock(&self.revisions).retain(|_, open| open.store().checked_at().is_some());
    }

    /// Like [`Self::drop_tainted`], unless that has been done since the lists last changed.
    pub(super) fn drop_newly_tainted(&self, budget: &Budget) -> Result<bool> {
        let (Folder { storage, path }, globs) =
            (self.store().folder(), self.read_lists(false)?.globs());
        let (mark, now) = (path.join(SCREENED), xxh3_64(globs.join("\0").as_bytes()).to_le_bytes());
        let last = storage.read_if_there(&mark)?;
        if last.map_or(globs.is_empty(), |last| last == now) {
            return Ok(false);
        }
        let any = self.drop_tainted(budget)?;
        // If that cannot be noted, it is only done again.
        drop(storage.replace(&mark, &now));
        Ok(any)
    }

    /// Drops those that hold anything forgotten, deleted or not. Returns whether there were any.
    pub(super) fn drop_tainted(&self, budget: &Budget) -> Result<bool> {
        let (forgotten, mut any) = (self.read_lists(false)?, false);
        let all = if forgotten.is_empty() { Vec::new() } else { list(self.store().folder()) };
        for store in all.iter().map(|it| store(&it.folder)) {
            let is_clean = || {
                // A build that began before the lists changed must have ended.
                let snapshot = store.writer(budget)?.snapshot();
                Ok::<_, Error>(
                    snapshot.manifest.outdated.is_empty() && forgotten.is_absent_from(&snapshot)?,
                )
            };
            if !is_clean().unwrap_or(false) {
                Writer::remove_index(&store, budget)?;
                any = true;
            }
        }
        self.close_dropped();
        Ok(any)
    }
}
