//! Analyses changed files, and commits them in segments.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use winze_analysis::{analyze, is_source_code};
use winze_base::{Budget, Result, lock, threads};
use winze_document::{MAX_FILE_BYTES, Skip};
use winze_source::Source;
use winze_store::segment::{FileId, Metadata, Prepared};
use winze_store::{SEGMENT_BYTES, SegmentEntry, Stamps, Stored, Writer, build_segment, weight};

use super::compare::{Candidate, Content};
use crate::index::{Progress, Stage};

/// How many segments are built at once, however many cores there are, which bounds memory.
const MAX_BUILDERS: usize = 3;
/// Changes to data and prose get segments of their own once they weigh this much. Vectors attach
/// to a whole segment at once, so the code would otherwise wait for them.
const BULK_BYTES: u64 = 1 << 20;

/// What became of the files.
#[derive(Default)]
pub(super) struct Indexed {
    pub files: usize,
    pub skipped: Vec<(String, Skip)>,
    /// Those that could not be read, for a reason that may pass.
    pub unread: Vec<String>,
}

pub(super) struct Indexer<'a> {
    pub source: &'a dyn Source,
    pub budget: &'a Budget,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

impl Indexer<'_> {
    /// Builds and commits segments. A file's new version and the deletion of its old one are always
    /// in the same commit. So are the two ends of a rename, since every commit deletes what is `gone`.
    pub fn index(
        &self,
        writer: &mut Writer<'_>,
        changes: &[Candidate<'_>],
        gone: &[Stored],
    ) -> Result<Indexed> {
        let (mut code, mut bulk): (Vec<_>, Vec<_>) =
            changes.iter().partition(|it| is_source_code(&it.file.path));
        if bulk.iter().map(weigh).sum::<u64>() < BULK_BYTES {
            (code, bulk) = (changes.to_vec(), Vec::new());
        }
        let runs = runs(&code).map(|run| (run, false)).chain(runs(&bulk).map(|run| (run, true)));
        let runs = Mutex::new(runs.collect::<Vec<_>>().into_iter());
        let (done, total) = (AtomicU64::new(0), changes.iter().map(weigh).sum());
        let (writer, indexed) = (Mutex::new(writer), Mutex::default());
        let build = |(run, is_bulk): (&[Candidate<'_>], bool)| {
            let stamps = Mutex::new(Vec::new());
            let prepare = |change: &Candidate<'_>| {
                let prepared = self.prepare(change, &indexed);
                let done = done.fetch_add(weigh(change), Relaxed) + weigh(change);
                (self.progress)(Progress { stage: Stage::Text, done, total });
                let Some((prepared, stamp)) = prepared else { return Ok(None) };
                lock(&stamps).push((change.file.path.clone(), stamp));
                Ok(Some(prepared))
            };
            let (bytes, files) = build_segment(run, weigh, prepare, self.budget)?;
            let mut stamps = std::mem::take(&mut *lock(&stamps));
            stamps.sort_unstable();
            let mut writer = lock(&writer);
            let entry = SegmentEntry { is_bulk, ..writer.add_segment(&bytes, files)? };
            Stamps::update(
                writer.folder(),
                &entry,
                (0..).map(FileId).zip(stamps.iter().map(|it| it.1)),
            );
            writer.commit(|manifest| {
                manifest.delete(
                    run.iter().filter_map(|it| Some(it.old?.0)).chain(gone.iter().copied()),
                );
                manifest.segments.push(entry);
            })
        };
        let builders = lock(&runs).len().min(rayon::current_num_threads()).min(MAX_BUILDERS);
        let built = threads::together(builders, || {
            let built = std::iter::from_fn(|| lock(&runs).next()).try_for_each(build);
            // After a failure, the other builders need not start more.
            lock(&runs).by_ref().for_each(drop);
            built
        });
        built.into_iter().collect::<Result<()>>()?;
        let mut indexed: Indexed = std::mem::take(&mut lock(&indexed));
        indexed.skipped.sort_unstable();
        Ok(indexed)
    }

    /// The file and its stamp, unless it has gone.
    fn prepare(
        &self,
        Candidate { file, .. }: &Candidate<'_>,
        indexed: &Mutex<Indexed>,
    ) -> Option<(Prepared, u64)> {
        let Content { bytes, version, stamp } = Content::read(self.source, file)?;
        let is_unread = stamp == 0 && bytes == Err(Skip::Unreadable);
        let document = bytes.and_then(|bytes| {
            // A parser's panic over one odd file must not keep all the others from being indexed.
            let analyze = AssertUnwindSafe(|| analyze(&file.path, &bytes, file.generated));
            catch_unwind(analyze).unwrap_or(Err(Skip::Unreadable))
        });
        let prepared = Prepared::new(Metadata::new(file.path.clone(), version), document);
        let mut indexed = lock(indexed);
        indexed.unread.extend(is_unread.then(|| file.path.clone()));
        match prepared.skip() {
            Some(skip) => indexed.skipped.push((file.path.clone(), skip)),
            None => indexed.files += 1,
        }
        Some((prepared, stamp))
    }
}

fn weigh(Candidate { file, .. }: &Candidate<'_>) -> u64 {
    weight(if file.size > MAX_FILE_BYTES { 0 } else { file.size })
}

/// Cuts `changes` into runs of about equal weight, each of which fits a segment.
fn runs<'c, 'a>(changes: &'c [Candidate<'a>]) -> impl Iterator<Item = &'c [Candidate<'a>]> {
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
