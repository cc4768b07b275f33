//! Indexes the newest commits, each as a small document under its id.

use std::fmt::Write;
use std::sync::Arc;

use foldhash::HashMap;
use roaring::RoaringBitmap;
use winze_analysis::analyze_commit;
use winze_base::{Budget, Error, Result};
use winze_document::{Document, Flaws};
use winze_secrets::mask_secrets;
use winze_source::{Commit, History, Link, Move};
use winze_store::access::labels;
use winze_store::access::places::{self, NOTE};
use winze_store::segment::{Collection, ContentId, FileId, Metadata, Prepared, Version};
use winze_store::{
    Lenders, LiveSegment, Manifest, Snapshot, Stored, Wanted, Writer, build_segment, weight,
};
use xxhash_rust::xxh3::xxh3_64;

use super::forgotten::Forgotten;
use super::lineage::{Lineage, take_apart};
use super::screens::KeptOut;

/// How many commits go into one segment.
const BATCH: usize = 10_000;
/// A sweeping commit lists this many of its paths. All of them still decide who may see it.
const MAX_LISTED_PATHS: usize = 500;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// The stored commits that still belong in the index, with their places among the links.
type Current = HashMap<Stored, usize>;

/// All that decides which commits belong in the index, as it was when a pass began.
pub(super) struct Head {
    history: Option<Box<dyn History>>,
    /// The commit that is checked out.
    pub id: Option<String>,
    limit: usize,
    pub forgotten: Arc<Forgotten>,
}

impl Head {
    pub fn new(history: Option<Box<dyn History>>, limit: usize, forgotten: Arc<Forgotten>) -> Self {
        Self { id: history.as_ref().and_then(|it| it.head()), history, limit, forgotten }
    }

    /// Whether `manifest` has its commits, as far as can be told without reading any.
    pub fn is_in(&self, manifest: &Manifest) -> bool {
        manifest.revision == self.id && self.has_commits_in(manifest)
    }

    fn has_commits_in(&self, manifest: &Manifest) -> bool {
        manifest.history.is_some_and(|key| key >> 32 << 32 == self.cheap_key(manifest))
    }

    /// The upper half of [`Manifest::history`]. Its lower half is for the moves that are not committed.
    fn cheap_key(&self, manifest: &Manifest) -> u64 {
        let extent = self.history.as_ref().map(|it| it.extent());
        hash(&(&self.id, self.limit, self.forgotten.globs(), extent, &manifest.ignore_files)) << 32
    }

    /// Brings the stored commits up to this one. If `files_went`, it also looks for renames that are
    /// not yet committed. Returns a warning if the history cannot be read.
    pub fn update_commits(
        &self,
        writer: &mut Writer<'_>,
        files_went: bool,
        lenders: &dyn Fn() -> Lenders,
        budget: &Budget,
    ) -> Result<Option<String>> {
        let before = writer.snapshot();
        if (!files_went || self.limit == 0) && self.has_commits_in(&before.manifest) {
            return Ok(None);
        }
        let mut update = |history: &dyn History| {
            let uncommitted = history.uncommitted_moves()?;
            let key = Some(self.cheap_key(&before.manifest) | (hash(&uncommitted) >> 32));
            if before.manifest.history != key {
                index(
                    writer,
                    history,
                    &history.links(self.limit)?,
                    uncommitted,
                    &self.forgotten,
                    lenders,
                    budget,
                )?;
                writer.commit(|manifest| manifest.history = key)?;
            }
            Ok(())
        };
        let (key, warning) = match self.history.as_deref().map(&mut update) {
            Some(Err(Error::Source(why))) => {
                (None, Some(format!("history is not up to date: {why}")))
            }
            Some(done) => return done.map(|()| None),
            None => (Some(self.cheap_key(&before.manifest)), None),
        };
        // Where files went is unknown, and so is who may now see their commits.
        let now = writer.snapshot();
        let doubtful = now.segments_of(Collection::Commits).filter(|_| files_went || key.is_some());
        let doubtful: Vec<_> = doubtful.map(|live| live.entry.file).collect();
        if now.manifest.history != key || !doubtful.is_empty() {
            writer.commit(|manifest| {
                manifest.segments.retain(|entry| !doubtful.contains(&entry.file));
                manifest.history = key;
            })?;
        }
        Ok(warning)
    }
}

/// Makes the stored commits those of `links`, each with the places that it has now.
fn index(
    writer: &mut Writer<'_>,
    history: &dyn History,
    links: &[Link],
    uncommitted: [Vec<Move>; 2],
    forgotten: &Forgotten,
    lenders: &dyn Fn() -> Lenders,
    budget: &Budget,
) -> Result<()> {
    let before = writer.snapshot();
    let is_forgotten = |link: &Link| forgotten.hides(Collection::Commits, &link.id);
    let kept_out = KeptOut::new(forgotten, &before.manifest)?;
    let (mut stored, mut stale) = (HashMap::default(), Vec::new());
    for live in before.segments_of(Collection::Commits) {
        for (id, file) in live.live_files()? {
            match kept_out.is_obeyed_by(live, id)? {
                true => drop(stored.insert((live.path(file)?, file.version()), live.stored(id))),
                false => stale.push(live.stored(id)),
            }
        }
    }
    let (mut kept, mut missing) = (Current::default(), Vec::new());
    for (at, link) in links.iter().enumerate() {
        match (!is_forgotten(link)).then(|| stored.remove(&(&*link.id, version(link)))).flatten() {
            Some(place) => drop(kept.insert(place, at)),
            None => missing.push(at),
        }
    }
    stale.extend(stored.into_values());

    // A borrowed commit has its lender's places. It is committed only with the check of those below.
    let names: Vec<_> = missing.iter().map(|&at| links[at].id.as_str()).collect();
    let wanted = Wanted {
        collection: Collection::Commits,
        names: &names,
        admits: &|live| Ok(forgotten.within(live)?.is_empty()),
        fits: &|name, live: &LiveSegment, id| {
            let link = &links[missing[name]];
            Ok(!is_forgotten(link)
                && live.record(id)?.version() == version(link)
                && kept_out.is_obeyed_by(live, id)?)
        },
    };
    let loans = writer.borrow(&wanted, lenders, budget)?;
    let mut found = loans.found.iter();
    missing.retain(|&at| {
        found.next().copied().flatten().map(|place| kept.insert(place, at)).is_none()
    });
    let before = before.with_segments([&before.segments[..], &loans.segments].concat());
    let mut loans = Some(loans).filter(|loans| !loans.segments.is_empty());

    // Every move must be known before any commit is stored, even those of commits that are not.
    let mut moves = Vec::new();
    for (at, steps) in (links.len()..).zip(uncommitted) {
        moves.extend(steps.into_iter().map(|step| (at, step)));
    }
    for (place, at) in having(&before, &kept, [NOTE])? {
        moves.extend(
            take_apart(&metadata(&before, place)?.places)?.1.into_iter().map(|step| (at, step)),
        );
    }
    let read = |batch: &[usize]| -> Result<Vec<(usize, Commit)>> {
        let ids: Vec<_> = batch.iter().map(|&at| links[at].id.clone()).collect();
        Ok(batch.iter().copied().zip(history.commits(&ids)?).collect())
    };
    let (mut at_hand, mut to_read) = (Vec::new(), Vec::new());
    for batch in missing.chunks(BATCH) {
        budget.check()?;
        for (at, commit) in read(batch)? {
            moves.extend(commit.moves.iter().map(|step| (at, step.clone())));
            match commit.is_within && !is_forgotten(&links[at]) {
                true if at_hand.len() < BATCH => at_hand.push((at, commit)),
                true => to_read.push(at),
                false => {}
            }
        }
    }
    let lineage = Lineage::new(links, moves);

    for (place, at) in having(&before, &kept, lineage.sources().chain([NOTE]))? {
        let stored = metadata(&before, place)?;
        let (paths, moves) = take_apart(&stored.places)?;
        if !have_one_lineage(&stored, &descent(&lineage, at, &paths, &moves)) {
            stale.push(place);
            to_read.push(at);
        }
    }
    let (first, rest) = to_read.split_at(to_read.len().min(BATCH - at_hand.len()));
    at_hand.extend(read(first)?);
    for commits in [Ok(at_hand)].into_iter().chain(rest.chunks(BATCH).map(read)) {
        let mut commits = commits?;
        commits.sort_unstable_by(|a, b| a.1.id.cmp(&b.1.id));
        let weigh = |(_, commit): &(_, Commit)| weight(commit.message.len() as u64);
        let prepare = |(at, commit): &(usize, Commit)| {
            let descent = descent(&lineage, *at, &commit.paths, &commit.moves);
            Ok(Some(prepare(commit, version(&links[*at]), descent)))
        };
        let mut entry = None;
        if !commits.is_empty() {
            let (bytes, files) = build_segment(&commits, weigh, prepare, budget)?;
            entry = Some(writer.add_segment(&bytes, files)?);
        }
        if entry.is_some() || !stale.is_empty() || loans.is_some() {
            writer.commit(|manifest| {
                loans.take().into_iter().for_each(|loans| loans.apply(manifest));
                manifest.delete(stale.drain(..));
                manifest.segments.extend(entry);
            })?;
        }
    }
    Ok(())
}

/// Those of `kept` that have one of `places`, or for one that ends with `/`, a place below it.
fn having<'a>(
    snapshot: &Snapshot,
    kept: &Current,
    places: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<(Stored, usize)>> {
    let (wanted, mut found): (Vec<_>, _) = (places.into_iter().collect(), Vec::new());
    for live in snapshot.segments_of(Collection::Commits) {
        let mut commits = RoaringBitmap::new();
        for start in &wanted {
            for (place, commit) in live.places_under(start)? {
                if start.ends_with('/') || places::path_of(place) == *start {
                    commits.insert(commit.0);
                }
            }
        }
        let commits = commits.into_iter().map(|id| live.stored(FileId(id)));
        found.extend(commits.filter_map(|place| Some((place, *kept.get(&place)?))));
    }
    Ok(found)
}

/// Just the places and the labels that say what became of a commit's paths.
fn descent(lineage: &Lineage, at: usize, paths: &[String], moves: &[Move]) -> Metadata {
    let (places, mut later) = (lineage.places(at, paths, moves), Vec::new());
    for path in paths.iter().filter(|_| places.len() > paths.len()) {
        later.extend(lineage.later_names(at, path).iter().map(|name| labels::later(path, name)));
    }
    Metadata { places, labels: later, ..Metadata::default() }
}

/// Whether two records of a commit agree on what became of its paths.
pub(super) fn have_one_lineage(a: &Metadata, b: &Metadata) -> bool {
    let [these, those] = [a, b].map(|it| it.labels.iter().filter_map(|it| labels::as_later(it)));
    a.places == b.places && these.eq(those)
}

fn metadata(snapshot: &Snapshot, (segment, id): Stored) -> Result<Metadata> {
    let live = snapshot.segments.iter().find(|live| live.entry.file == segment);
    live.map_or(Ok(Metadata::default()), |live| live.metadata(id))
}

fn hash(data: &impl serde::Serialize) -> u64 {
    xxh3_64(&serde_json::to_vec(data).expect("plain data"))
}

/// A commit's paths depend on its parents, which it gains when a shallow clone is deepened.
fn version(link: &Link) -> Version {
    Version { content: ContentId::of(link.parents.join(" ").as_bytes()), generated: None }
}

fn prepare(
    commit: &Commit,
    version: Version,
    Metadata { places, labels, .. }: Metadata,
) -> Prepared {
    let order = Metadata::order_of_commit(&commit.id, commit.time);
    let metadata = Metadata { order, places, labels, ..Metadata::new(commit.id.clone(), version) };
    Prepared::new(metadata, Ok(document(commit)))
}

fn document(Commit { id, time, author, message, paths, .. }: &Commit) -> Document {
    let date = jiff::Timestamp::from_second(*time).unwrap_or_default();
    let written = message.trim();
    let message = mask_secrets(written.to_owned());
    let flaws = Flaws { masked: message != written, garbled: written.contains('\u{fffd}') };
    let message = &message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let mut text = format!("{message}\n\nAuthor: {author}\nDate: {date}\nCommit: {id}\n\n");
    paths.iter().take(MAX_LISTED_PATHS).for_each(|path| text.extend([path, "\n"]));
    if paths.len() > MAX_LISTED_PATHS {
        let _ = writeln!(text, "and {} more paths", paths.len() - MAX_LISTED_PATHS);
    }
    analyze_commit(text, flaws)
}
