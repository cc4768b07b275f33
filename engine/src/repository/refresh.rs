//! Brings the text index up to date. The disk is the truth: a pass lists the tree, compares each
//! file's stamp with the stored one, and indexes the difference.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Progress, Repository, Stage, Summary};
use crate::index::{Manifest, SEGMENT_BYTES, Snapshot, Writer, build_segment, weight};
use crate::segment::{FileId, Origin, Prepared};
use crate::source::{Entry, Scope, Tree};
use crate::text::{self, Document, MAX_FILE_BYTES, Skip};
use crate::{Budget, Error, Result, threads};

/// How many segments are built at once, however many cores there are, which bounds memory.
const MAX_BUILDERS: usize = 3;

/// Where a stored file lies: its segment's place in the snapshot, and its id there.
pub(super) type Stored = (usize, FileId);

/// A file that is new or has changed, and the stored version that it replaces.
type Change<'a> = (&'a Entry, Option<Stored>);

impl Repository {
    /// Takes in all changes on disk, and rebuilds what was found damaged. It waits for any other
    /// writer. Each segment is committed as it is finished, so an interrupted pass resumes.
    pub fn refresh(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Summary> {
        Ok(self.update(&Scope::All, budget, progress)?.0)
    }

    /// Refreshes `scope`, and also returns the folders that it holds.
    pub(super) fn update(
        &self,
        scope: &Scope,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Summary, Vec<String>)> {
        match self.pass(scope, budget, progress).map_err(|error| self.store.noting(error)) {
            // The damage is marked now, so the next writer drops it first.
            Err(Error::Corrupt { .. }) => self.pass(&Scope::All, budget, progress),
            other => other,
        }
    }

    fn pass(
        &self,
        scope: &Scope,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<(Summary, Vec<String>)> {
        let tree = self.tree()?;
        let mut writer = self.store.writer(budget)?;
        let (started, before) = (SystemTime::now(), writer.snapshot());
        let scope = if before.manifest.complete { scope } else { &Scope::All };
        let (revision, forgotten) = (tree.revision(), self.forgotten_list()?);
        let mut listing = tree.scan(scope)?;
        listing.entries.retain(|entry| forgotten.matching(&entry.path).is_none());
        let (changes, gone) = compare(&before, scope, &listing.entries)?;

        let repaired =
            writer.repaired.iter().map(|damage| format!("{damage}; what it held is rebuilt"));
        let warnings = repaired.chain(listing.warnings).collect();
        let mut summary = Summary { removed: gone.len(), warnings, ..Summary::default() };
        let indexer = Indexer {
            tree,
            before: &before,
            gone: &gone,
            revision: revision.as_deref().unwrap_or_default(),
            budget,
            progress,
            done: AtomicU64::new(0),
            total: changes.iter().map(weigh).sum(),
            skipped: Mutex::default(),
        };
        indexer.index(&mut writer, &changes)?;
        summary.skipped = indexer.skipped.into_inner().unwrap_or_else(PoisonError::into_inner);
        summary.skipped.sort_unstable();
        summary.indexed = changes.len() - summary.skipped.len();

        let is_whole = matches!(scope, Scope::All);
        if is_whole || changes.is_empty() && !gone.is_empty() {
            writer.commit(|manifest| {
                delete(manifest, &before, gone.iter().copied());
                if is_whole {
                    manifest.complete = true;
                    manifest.checked_at = since_epoch(started).as_millis() as u64;
                    manifest.revision.clone_from(&revision);
                }
            })?;
        }
        if is_whole {
            match self.update_history(&mut writer, tree, &forgotten, budget) {
                Err(Error::Source(why)) => {
                    summary.warnings.push(format!("history is not up to date: {why}"))
                }
                other => other?,
            }
        }
        Ok((summary, listing.folders))
    }
}

pub(super) fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// Marks `files` of the snapshot `from` as deleted.
pub(super) fn delete(
    manifest: &mut Manifest,
    from: &Snapshot,
    files: impl IntoIterator<Item = Stored>,
) {
    for (part, id) in files {
        if let Some(entry) = manifest.entry_mut(from.parts[part].entry.file) {
            entry.deleted.insert(id.0);
        }
    }
}

/// The entries that need indexing, and the stored files in `scope` that the tree no longer has.
fn compare<'a>(
    snapshot: &Snapshot,
    scope: &Scope,
    entries: &'a [Entry],
) -> Result<(Vec<Change<'a>>, Vec<Stored>)> {
    let mut stored = HashMap::with_capacity_and_hasher(entries.len(), Default::default());
    for (number, part) in
        snapshot.parts.iter().enumerate().filter(|(_, part)| !part.segment.is_history())
    {
        let segment = &part.segment;
        let mut ranges = Vec::new();
        match scope {
            Scope::All => ranges.push(0..segment.file_count()),
            Scope::Paths(paths) => {
                for path in paths {
                    ranges.extend(segment.find(path)?.map(|id| id.0..id.0 + 1));
                    ranges.push(segment.places_starting_with(&format!("{path}/"))?);
                }
            }
        }
        for id in ranges.into_iter().flatten().filter(|&id| !part.entry.deleted.contains(id)) {
            let file = segment.file(FileId(id))?;
            stored.insert(segment.path(file)?, (file.stamp, (number, FileId(id))));
        }
    }
    let changes = entries.iter().filter_map(|entry| match stored.remove(entry.path.as_str()) {
        Some((stamp, _)) if stamp == entry.stamp => None,
        old => Some((entry, old.map(|(_, stored)| stored))),
    });
    Ok((changes.collect(), stored.into_values().map(|(_, stored)| stored).collect()))
}

fn weigh((entry, _): &Change<'_>) -> u64 {
    weight(if entry.size > MAX_FILE_BYTES { 0 } else { entry.size })
}

/// Cuts `changes` into runs of about equal weight, each of which fits a segment.
fn runs<'c, 'a>(changes: &'c [Change<'a>], total: u64) -> impl Iterator<Item = &'c [Change<'a>]> {
    let target = total.div_ceil(total.div_ceil(SEGMENT_BYTES).max(1));
    let mut filled = 0;
    changes.split_inclusive(move |change| {
        filled += weigh(change);
        let is_full = filled >= target;
        filled %= target;
        is_full
    })
}

struct Indexer<'a> {
    tree: &'a Tree,
    before: &'a Snapshot,
    gone: &'a [Stored],
    revision: &'a str,
    budget: &'a Budget,
    progress: &'a (dyn Fn(Progress) + Sync),
    done: AtomicU64,
    total: u64,
    skipped: Mutex<Vec<(String, Skip)>>,
}

impl Indexer<'_> {
    /// Builds and commits segments. A file's new version and the deletion of its old one are always
    /// in the same commit, and so are the two ends of a rename.
    fn index(&self, writer: &mut Writer<'_>, changes: &[Change<'_>]) -> Result<()> {
        let (send, runs_left) = crossbeam::channel::unbounded();
        runs(changes, self.total).for_each(|run| send.send(run).expect("the receiver is here"));
        let writer = Mutex::new(writer);
        let build = || {
            let built = runs_left.try_iter().try_for_each(|run| {
                let (bytes, files) =
                    build_segment(run, weigh, |change| Ok(self.prepare(change)), self.budget)?;
                let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
                let entry = writer.add_segment(&bytes, files)?;
                writer.commit(|manifest| {
                    let replaced = run.iter().filter_map(|(_, old)| *old);
                    delete(manifest, self.before, replaced.chain(self.gone.iter().copied()));
                    manifest.segments.push(entry);
                })
            });
            // After a failure, the other builders need not start more.
            runs_left.try_iter().for_each(drop);
            built
        };
        let builders = runs_left.len().min(rayon::current_num_threads()).min(MAX_BUILDERS);
        threads::together(builders, build).into_iter().collect()
    }

    fn prepare(&self, change @ (entry, _): &Change<'_>) -> Option<Prepared> {
        let mut origin = Origin {
            path: entry.path.clone(),
            stamp: entry.stamp,
            order: xxh3_64(entry.path.as_bytes()),
            indexed_at: since_epoch(SystemTime::now()).as_secs(),
            revision: self.revision.to_owned(),
            touched: Vec::new(),
        };
        let content = self.read(entry);
        let done = self.done.fetch_add(weigh(change), Relaxed) + weigh(change);
        (self.progress)(Progress { stage: Stage::Text, done, total: self.total });
        let content = match content {
            Ok(content) => content,
            Err(ErrorKind::NotFound) => return None,
            Err(ErrorKind::PermissionDenied) => Err(Skip::Unreadable),
            Err(_) => {
                // The cause may pass without the file changing, so no stamp is to match this one.
                origin.stamp = !entry.stamp;
                Err(Skip::Unreadable)
            }
        };
        if let Err(skip) = content {
            self.skipped
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((entry.path.clone(), skip));
        }
        Some(Prepared::new(origin, content))
    }

    fn read(&self, entry: &Entry) -> Result<Result<Document, Skip>, ErrorKind> {
        let too_large = (entry.size > MAX_FILE_BYTES).then_some(Skip::TooLarge);
        if let Some(skip) = text::withheld_by_name(&entry.path).or(too_large) {
            return Ok(Err(skip));
        }
        settle(entry.changed);
        let bytes = self.tree.read(&entry.path).map_err(|error| error.kind())?;
        Ok(text::analyze(&entry.path, &bytes, entry.generated))
    }
}

/// Waits until the file system's clock has moved on from `changed`. Any write that we do not read
/// then gets a later time, and so another stamp.
fn settle(changed: SystemTime) {
    let is_coarse = since_epoch(changed).subsec_nanos() == 0;
    let tick = Duration::from_millis(if is_coarse { 2000 } else { 12 });
    if let Ok(wait) = (changed + tick).duration_since(SystemTime::now())
        && wait <= 2 * tick
    {
        std::thread::sleep(wait);
    }
}
