//! Indexes the newest commits, each as a small document called `commit:ID`.

use std::fmt::Write;
use std::time::SystemTime;

use foldhash::HashMap;
use roaring::RoaringBitmap;
use xxhash_rust::xxh3::xxh3_64;

use super::Repository;
use super::forgotten::Forgotten;
use super::lineage::{Lineage, take_apart};
use super::refresh::{Stored, delete, since_epoch};
use crate::access::places::{self, NOTE};
use crate::index::{Manifest, Snapshot, Writer, build_segment, weight};
use crate::segment::{FileId, Origin, Prepared};
use crate::source::{Commit, Link, Move, Tree};
use crate::text::{Document, Flaws, Kind, MAX_UNIT_LINES, Role, Unit, mask_secrets};
use crate::{Budget, Error, Result};

/// How many commits go into one segment.
const BATCH: usize = 10_000;
/// A sweeping commit lists this many of its paths. All of them still decide who may see it.
const MAX_LISTED_PATHS: usize = 500;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// The stored commits that still belong in the index, with their places among the links.
type Kept = HashMap<Stored, usize>;

impl Repository {
    /// Whether the commits are those of `revision`, as far as can be told without running git.
    pub(super) fn is_history_current(
        &self,
        manifest: &Manifest,
        tree: &Tree,
        revision: Option<&str>,
        forgotten: &Forgotten,
    ) -> bool {
        manifest
            .history
            .is_some_and(|key| key >> 32 << 32 == self.cheap_key(tree, revision, forgotten))
    }

    /// The upper half of [`Manifest::history`]. Its lower half is for what git has to be asked.
    fn cheap_key(&self, tree: &Tree, revision: Option<&str>, forgotten: &Forgotten) -> u64 {
        hash(&(revision, self.settings.history, forgotten.globs(), tree.shallow_ends())) << 32
    }

    /// Brings the commits up to HEAD, which is `revision`. If `files_went`, it also looks for
    /// renames that are not yet committed. Returns a warning if git fails.
    pub(super) fn update_history(
        &self,
        writer: &mut Writer<'_>,
        tree: &Tree,
        (revision, files_went): (Option<&str>, bool),
        forgotten: &Forgotten,
        budget: &Budget,
    ) -> Result<Option<String>> {
        let mut update = || {
            let (limit, before) = (self.settings.history, writer.snapshot());
            if (!files_went || limit == 0)
                && self.is_history_current(&before.manifest, tree, revision, forgotten)
            {
                return Ok(());
            }
            let (upper, known) =
                (self.cheap_key(tree, revision, forgotten), before.manifest.history);
            let uncommitted = tree.uncommitted_moves()?;
            let key = Some(upper | (hash(&uncommitted) >> 32));
            if known != key {
                index(writer, tree, &tree.links(limit)?, uncommitted, forgotten, budget)?;
                writer.commit(|manifest| manifest.history = key)?;
            }
            Ok(())
        };
        match update() {
            Err(Error::Source(why)) => {
                // Where the files went is unknown, and so is who may now see their commits.
                let before = writer.snapshot();
                let parts = before.parts.iter().filter(|it| files_went && it.segment.is_history());
                let doubtful: Vec<_> = parts.map(|part| part.entry.file).collect();
                if before.manifest.history.is_some() || !doubtful.is_empty() {
                    writer.commit(|manifest| {
                        manifest.segments.retain(|entry| !doubtful.contains(&entry.file));
                        manifest.history = None;
                    })?;
                }
                Ok(Some(format!("history is not up to date: {why}")))
            }
            other => other.map(|()| None),
        }
    }
}

/// Makes the stored commits those of `links`, each with the places that it has now.
fn index(
    writer: &mut Writer<'_>,
    tree: &Tree,
    links: &[Link],
    uncommitted: [Vec<Move>; 2],
    forgotten: &Forgotten,
    budget: &Budget,
) -> Result<()> {
    let before = writer.snapshot();
    let is_forgotten = |link: &Link| forgotten.matching(&path_of(&link.id)).is_some();
    let mut stored = HashMap::default();
    for (number, part) in before.parts.iter().enumerate().filter(|it| it.1.segment.is_history()) {
        for (id, file) in part.live_files()? {
            stored.insert((part.segment.revision(file)?, file.stamp), (number, id));
        }
    }
    let (mut kept, mut missing) = (Kept::default(), Vec::new());
    for (at, link) in links.iter().enumerate() {
        match (!is_forgotten(link)).then(|| stored.remove(&(&*link.id, stamp(link)))).flatten() {
            Some(place) => drop(kept.insert(place, at)),
            None => missing.push(at),
        }
    }
    let mut stale: Vec<_> = stored.into_values().collect();

    // Every move must be known before any commit is stored, even those of commits that are not.
    let mut moves = Vec::new();
    for (at, steps) in (links.len()..).zip(uncommitted) {
        moves.extend(steps.into_iter().map(|step| (at, step)));
    }
    for (place, at) in having(&before, &kept, [NOTE])? {
        moves.extend(take_apart(&touched(&before, place)?)?.1.into_iter().map(|step| (at, step)));
    }
    let read = |batch: &[usize]| -> Result<Vec<(usize, Commit)>> {
        let ids: Vec<_> = batch.iter().map(|&at| links[at].id.clone()).collect();
        Ok(batch.iter().copied().zip(tree.commits(&ids)?).collect())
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
        let places = touched(&before, place)?;
        let (paths, moves) = take_apart(&places)?;
        if lineage.places(at, &paths, &moves) != places {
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
            let places = lineage.places(*at, &commit.paths, &commit.moves);
            Ok(Some(prepare(commit, stamp(&links[*at]), places)))
        };
        let mut entry = None;
        if !commits.is_empty() {
            let (bytes, files) = build_segment(&commits, weigh, prepare, budget)?;
            entry = Some(writer.add_segment(&bytes, files)?);
        }
        if entry.is_some() || !stale.is_empty() {
            writer.commit(|manifest| {
                delete(manifest, &before, stale.drain(..));
                manifest.segments.extend(entry);
            })?;
        }
    }
    Ok(())
}

/// Those of `kept` that have one of `places`, or for one that ends with `/`, a place below it.
fn having<'a>(
    snapshot: &Snapshot,
    kept: &Kept,
    places: impl IntoIterator<Item = &'a str>,
) -> Result<Vec<(Stored, usize)>> {
    let (wanted, mut found): (Vec<_>, _) = (places.into_iter().collect(), Vec::new());
    for (number, part) in snapshot.parts.iter().enumerate().filter(|it| it.1.segment.is_history()) {
        let mut commits = RoaringBitmap::new();
        for start in &wanted {
            for at in part.segment.places_starting_with(start)? {
                let (place, commit) = part.segment.place(at)?;
                if start.ends_with('/') || places::path_of(place) == *start {
                    commits.insert(commit.0);
                }
            }
        }
        let commits = commits.into_iter().map(|id| (number, FileId(id)));
        found.extend(commits.filter_map(|place| Some((place, *kept.get(&place)?))));
    }
    Ok(found)
}

fn touched(snapshot: &Snapshot, (part, id): Stored) -> Result<Vec<String>> {
    let segment = &snapshot.parts[part].segment;
    Ok(segment.origin(segment.file(id)?)?.touched)
}

fn hash(data: &impl serde::Serialize) -> u64 {
    xxh3_64(&serde_json::to_vec(data).expect("plain data"))
}

/// A commit's paths depend on its parents, which it gains when a shallow clone is deepened.
fn stamp(link: &Link) -> u64 {
    hash(&link.parents)
}

fn path_of(id: &str) -> String {
    format!("commit:{id}")
}

fn prepare(commit: &Commit, stamp: u64, places: Vec<String>) -> Prepared {
    let origin = Origin {
        path: path_of(&commit.id),
        stamp,
        // The newer wins a tie; within one second, the id decides.
        order: !((commit.time.max(0) as u64) << 24) ^ (xxh3_64(commit.id.as_bytes()) >> 40),
        indexed_at: since_epoch(SystemTime::now()).as_secs(),
        revision: commit.id.clone(),
        touched: places,
    };
    Prepared::new(origin, Ok(document(commit)))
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
    document_of(text, flaws)
}

/// The document of a commit whose text is already written out.
pub(super) fn document_of(text: String, mut flaws: Flaws) -> Document {
    let (text, unmasked) = (mask_secrets(text.clone()), text);
    flaws.masked |= text != unmasked;
    let subject = text.lines().next().unwrap_or_default();
    let subject = &subject[..subject.floor_char_boundary(120)];
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut units, mut start, mut start_line) = (Vec::new(), 0, 1);
    for lines in lines.chunks(MAX_UNIT_LINES as usize) {
        let end = start + lines.iter().map(|line| line.len() as u32).sum::<u32>();
        units.push(Unit {
            bytes: start..end,
            start_line,
            end_line: start_line + lines.len() as u32 - 1,
            heading_line: start_line,
            role: if start == 0 { Role::Section } else { Role::Data },
            name: subject.to_owned(),
            scope: String::new(),
            defines: Vec::new(),
        });
        (start, start_line) = (end, start_line + MAX_UNIT_LINES);
    }
    Document { text, view: None, language: "text".into(), kind: Kind::Commit, units, flaws }
}
