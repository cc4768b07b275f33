//! Indexes the newest commits, each as a small document called `commit:ID`.

use std::fmt::Write;
use std::time::SystemTime;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Repository;
use super::forgotten::Forgotten;
use super::refresh::{delete, since_epoch};
use crate::index::{Manifest, Writer, build_segment, weight};
use crate::segment::{Origin, Prepared};
use crate::source::{Commit, Tree};
use crate::text::{Document, Flaws, Kind, MAX_UNIT_LINES, Role, Unit, mask_secrets};
use crate::{Budget, Result};

/// How many commits go into one segment.
const BATCH: usize = 10_000;
/// A sweeping commit lists this many of its paths. All of them still decide who may see it.
const MAX_LISTED_PATHS: usize = 500;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

impl Repository {
    pub(super) fn is_history_current(&self, manifest: &Manifest, forgotten: &Forgotten) -> bool {
        manifest.history == self.history_key(manifest, forgotten)
    }

    fn history_key(&self, manifest: &Manifest, forgotten: &Forgotten) -> Option<u64> {
        let decided_by = (&manifest.revision, self.settings.history, forgotten.globs());
        Some(xxh3_64(&serde_json::to_vec(&decided_by).expect("plain data")))
    }

    pub(super) fn update_history(
        &self,
        writer: &mut Writer<'_>,
        tree: &Tree,
        forgotten: &Forgotten,
        budget: &Budget,
    ) -> Result<()> {
        let before = writer.snapshot();
        let key = self.history_key(&before.manifest, forgotten);
        if before.manifest.history == key {
            return Ok(());
        }
        let mut stored = HashMap::default();
        for (number, part) in
            before.parts.iter().enumerate().filter(|(_, part)| part.segment.is_history())
        {
            for (id, file) in part.live_files()? {
                stored.insert(part.segment.path(file)?, (number, id));
            }
        }
        let mut missing = tree.commit_ids(self.settings.history)?;
        missing.retain(|id| {
            let path = path_of(id);
            forgotten.matching(&path).is_none() && stored.remove(path.as_str()).is_none()
        });
        for ids in missing.chunks(BATCH) {
            let mut commits = tree.commits(ids)?;
            commits.sort_unstable_by(|a, b| a.id.cmp(&b.id));
            let weigh = |commit: &Commit| weight(commit.message.len() as u64);
            let (bytes, files) =
                build_segment(&commits, weigh, |commit| Ok(Some(prepare(commit))), budget)?;
            let entry = writer.add_segment(&bytes, files)?;
            writer.commit(|manifest| manifest.segments.push(entry))?;
        }
        writer.commit(|manifest| {
            delete(manifest, &before, stored.into_values());
            manifest.history = key;
        })
    }
}

fn path_of(id: &str) -> String {
    format!("commit:{id}")
}

fn prepare(commit: &Commit) -> Prepared {
    let origin = Origin {
        path: path_of(&commit.id),
        stamp: 0,
        // The newer wins a tie; within one second, the id decides.
        order: !((commit.time.max(0) as u64) << 24) ^ (xxh3_64(commit.id.as_bytes()) >> 40),
        indexed_at: since_epoch(SystemTime::now()).as_secs(),
        revision: commit.id.clone(),
        touched: commit.paths.clone(),
    };
    Prepared::new(origin, Ok(document(commit)))
}

fn document(Commit { id, time, author, message, paths }: &Commit) -> Document {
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
