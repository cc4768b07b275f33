//! Brings the text index up to date. The disk is the truth: a pass lists the tree, compares each
//! file's stamp with the stored one, and indexes the difference.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::{Progress, Repository, Stage, Summary};
use crate::index::{
    Manifest, SEGMENT_BYTES, SegmentEntry, Snapshot, Writer, build_segment, weight,
};
use crate::segment::{FileId, Origin, Prepared};
use crate::source::{Entry, Scope, Tree};
use crate::text::{self, Document, MAX_FILE_BYTES, Skip};
use crate::{Budget, Error, Result, threads};

/// How many segments are built at once, however many cores there are, which bounds memory.
const MAX_BUILDERS: usize = 3;

/// Changes to data and prose get segments of their own once they weigh this much. Vectors attach
/// to a whole segment at once, so the code would otherwise wait for them.
const BULK_BYTES: u64 = 1 << 20;

/// Where a stored file lies: its segment's place in the snapshot, and its id there.
pub(super) type Stored = (usize, FileId);

/// A file that is new or has changed, and the stored version that it replaces.
type Change<'a> = (&'a Entry, Option<Stored>);

/// What a pass is to cover.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub scope: &'a Scope,
    /// Whether a changed file is to keep its stored version for now.
    pub postpones: &'a dyn Fn(&Entry) -> bool,
    pub budget: &'a Budget,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// What a pass did, and what it left for a later one.
#[derive(Default)]
pub(super) struct Outcome {
    pub summary: Summary,
    /// Whether it covered the whole tree.
    pub is_whole: bool,
    /// The folders that it covered.
    pub folders: Vec<String>,
    /// The path and size of each file that replaced a stored version.
    pub replaced: Vec<(String, u64)>,
    pub postponed: Vec<String>,
    /// Files that could not be read, for a reason that may pass.
    pub unread: Vec<String>,
}

impl Repository {
    /// Takes in all changes on disk, and rebuilds what was found damaged or was written by an
    /// earlier release. Each segment is committed as it is finished, so an interrupted pass resumes.
    ///
    /// If there are changes, it waits for any other writer. If there are none, it needs no lock and
    /// no free space.
    pub fn refresh(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Summary> {
        let is_outdated = !self.store.salvage()?.0.manifest.outdated.is_empty();
        let outcome =
            self.update(Pass { scope: &Scope::All, postpones: &|_| false, budget, progress });
        if is_outdated && !budget.is_spent() {
            self.reattach_vectors(budget, progress);
        }
        Ok(outcome?.summary)
    }

    pub(super) fn update(&self, pass: Pass<'_>) -> Result<Outcome> {
        match self.pass(pass).map_err(|error| self.store.noting(error)) {
            // The damage is marked now, so the next writer drops it first.
            Err(Error::Corrupt { .. }) => self.pass(Pass { scope: &Scope::All, ..pass }),
            Err(error @ (Error::Io { .. } | Error::Source(_))) => {
                // Without its tree, an outdated index still has its own text.
                drop(self.upgrade_in_place(pass.budget));
                Err(error)
            }
            other => other,
        }
    }

    /// Compares first without the lock. The result stands if nobody has committed by the time
    /// that the lock is needed.
    fn pass(&self, pass: Pass<'_>) -> Result<Outcome> {
        let tree = self.tree()?;
        let mut writer = None;
        if let Some(before) = self.store.sound_snapshot()?
            && let Some(outcome) = self.pass_from(&before, &mut writer, &tree, pass)?
        {
            return Ok(outcome);
        }
        let before = self.locked(&mut writer, pass.budget)?.snapshot();
        let outcome = self.pass_from(&before, &mut writer, &tree, pass)?;
        Ok(outcome.expect("nobody else commits while the lock is held"))
    }

    fn locked<'w, 's>(
        &'s self,
        writer: &'w mut Option<Writer<'s>>,
        budget: &Budget,
    ) -> Result<&'w mut Writer<'s>> {
        match writer {
            Some(writer) => Ok(writer),
            none => Ok(none.insert(self.store.writer(budget)?)),
        }
    }

    /// `None` if there is work to do, and `before` has turned out not to be the newest commit.
    fn pass_from<'s>(
        &'s self,
        before: &Arc<Snapshot>,
        writer: &mut Option<Writer<'s>>,
        tree: &Tree,
        Pass { scope, postpones, budget, progress }: Pass<'_>,
    ) -> Result<Option<Outcome>> {
        let (started, manifest) = (SystemTime::now(), &before.manifest);
        let scope = if manifest.is_whole() { scope } else { &Scope::All };
        let is_whole = matches!(scope, Scope::All);
        let (revision, forgotten) = (tree.revision(), self.forgotten_list()?);
        let mut listing = tree.scan(scope)?;
        forgotten.keep_out(&mut listing);
        let (mut changes, gone) = compare(before, scope, &listing.entries)?;
        let postponed = changes.extract_if(.., |(entry, old)| old.is_some() && postpones(entry));
        let postponed = postponed.map(|(entry, _)| entry.path.clone()).collect();
        let mut outcome = Outcome { is_whole, postponed, ..Outcome::default() };
        let Outcome { summary, replaced, unread, .. } = &mut outcome;
        summary.warnings = listing.warnings;

        let is_settled = manifest.is_whole()
            && manifest.revision == revision
            && self.is_history_current(manifest, tree, revision.as_deref(), &forgotten);
        if !changes.is_empty() || !gone.is_empty() || is_whole && !is_settled || writer.is_some() {
            let writer = self.locked(writer, budget)?;
            if !Arc::ptr_eq(before, &writer.snapshot()) {
                return Ok(None);
            }
            if !manifest.outdated.is_empty() {
                tracing::info!("{}: upgrading the index (only once)", self.settings.name);
                self.keep_outdated_vectors(before)?;
            }
            let repaired = writer.repaired.iter();
            summary
                .warnings
                .extend(repaired.map(|damage| format!("{damage}; what it held is rebuilt")));
            let history = |writer: &mut Writer<'_>, files_went| {
                self.update_history(
                    writer,
                    tree,
                    (revision.as_deref(), files_went),
                    &forgotten,
                    budget,
                )
            };
            if !gone.is_empty() {
                // Old commits get the rules of a new name before any file is seen to have it.
                history(writer, true)?;
            }
            let indexer = Indexer {
                tree,
                before,
                gone: &gone,
                revision: revision.as_deref().unwrap_or_default(),
                budget,
                progress,
                done: AtomicU64::new(0),
                total: changes.iter().map(weigh).sum(),
                skipped: Mutex::default(),
                unread: Mutex::default(),
            };
            indexer.index(writer, &changes)?;
            *unread = indexer.unread.into_inner().unwrap_or_else(PoisonError::into_inner);
            summary.skipped = indexer.skipped.into_inner().unwrap_or_else(PoisonError::into_inner);
            summary.skipped.sort_unstable();
            (summary.indexed, summary.removed) =
                (changes.len() - summary.skipped.len(), gone.len());
            let renewed = changes.iter().filter(|(_, old)| old.is_some());
            replaced.extend(renewed.map(|(entry, _)| (entry.path.clone(), entry.size)));

            if is_whole && !is_settled || changes.is_empty() && !gone.is_empty() {
                writer.commit(|manifest| {
                    delete(manifest, before, gone.iter().copied());
                    if is_whole {
                        manifest.complete = true;
                        manifest.outdated.clear();
                        manifest.revision.clone_from(&revision);
                    }
                })?;
            }
            if is_whole {
                summary.warnings.extend(history(writer, false)?);
            }
        }
        if is_whole && outcome.postponed.is_empty() {
            self.store.mark_checked(started);
            self.freshness.checked(started);
        }
        Ok(Some(Outcome { folders: listing.folders, ..outcome }))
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
fn runs<'c, 'a>(changes: &'c [Change<'a>]) -> impl Iterator<Item = &'c [Change<'a>]> {
    let total: u64 = changes.iter().map(weigh).sum();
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
    unread: Mutex<Vec<String>>,
}

impl Indexer<'_> {
    /// Builds and commits segments. A file's new version and the deletion of its old one are always
    /// in the same commit, and so are the two ends of a rename.
    fn index(&self, writer: &mut Writer<'_>, changes: &[Change<'_>]) -> Result<()> {
        let (mut code, mut bulk): (Vec<_>, Vec<_>) =
            changes.iter().partition(|(entry, _)| text::is_source_code(&entry.path));
        if bulk.iter().map(weigh).sum::<u64>() < BULK_BYTES {
            (code, bulk) = (changes.to_vec(), Vec::new());
        }
        let (send, runs_left) = crossbeam::channel::unbounded();
        let runs = runs(&code).map(|run| (run, false)).chain(runs(&bulk).map(|run| (run, true)));
        runs.for_each(|run| send.send(run).expect("the receiver is here"));
        let writer = Mutex::new(writer);
        let build = || {
            let built = runs_left.try_iter().try_for_each(|(run, is_bulk)| {
                let (bytes, files) =
                    build_segment(run, weigh, |change| Ok(self.prepare(change)), self.budget)?;
                let mut writer = writer.lock().unwrap_or_else(PoisonError::into_inner);
                let entry = SegmentEntry { is_bulk, ..writer.add_segment(&bytes, files)? };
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
                self.unread.lock().unwrap_or_else(PoisonError::into_inner).push(entry.path.clone());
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
        if let Some(skip) = entry.left_out.or(text::withheld_by_name(&entry.path)).or(too_large) {
            return Ok(Err(skip));
        }
        settle(entry.changed);
        let bytes = self.tree.read(&entry.path).map_err(|error| error.kind())?;
        // A parser's panic over one odd file must not keep all the others from being indexed.
        let analyze = AssertUnwindSafe(|| text::analyze(&entry.path, &bytes, entry.generated));
        Ok(catch_unwind(analyze).unwrap_or(Err(Skip::Unreadable)))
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
