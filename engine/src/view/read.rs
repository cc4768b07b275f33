//! Reads numbered lines of a file or a commit.

use std::ops::{Range, RangeInclusive};
use std::time::{Duration, SystemTime};

use winze_base::{Error, Result};
use winze_document::Kind;
use winze_store::segment::{Collection, FileId, Segment};

use super::View;

/// Git abbreviates no id further.
const SHORTEST_ID: usize = 4;

/// A line without its line end. In a snippet, a long one is clipped around its match with `…`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Counted from 1.
    pub number: u32,
    /// As it was indexed, so with its secrets masked.
    pub text: String,
    /// The bytes of `text` that matched, ascending and without overlap.
    pub matches: Vec<Range<usize>>,
    /// Why it is there.
    pub mark: Mark,
}

/// Why a line is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// It matches, or was asked for.
    #[default]
    Wanted,
    /// It may be a reference, but what it means is not known.
    Possible,
    /// It is near a match.
    Context,
    /// It names the definition around the matches that follow.
    Heading,
}

/// Consecutive lines of one file, and where they came from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// What the file is for.
    pub kind: Kind,
    /// Whole lines. They stop short of the range asked for once they pass the byte limit.
    pub lines: Vec<Line>,
    /// How many the whole file has.
    pub total_lines: u32,
    /// The commit that is checked out, if it has this text for the file. For a commit, its own id.
    pub revision: Option<String>,
    /// When its text was stored.
    pub indexed_at: SystemTime,
}

impl View {
    /// Reads `lines` of a file, stopping after the line that passes `max_bytes`.
    pub fn read(
        &self,
        path: &str,
        lines: RangeInclusive<u32>,
        max_bytes: usize,
    ) -> Result<Excerpt> {
        let read = || {
            check(&lines)?;
            let found = self.find(path)?.or(self.find(path.trim_start_matches("./"))?);
            let (visible, id) = found.ok_or_else(|| Error::NotFound(path.to_owned()))?;
            let excerpt = excerpt(visible.segment(), id, lines, max_bytes)?;
            let revision = match self.credit.as_ref().zip(self.snapshot.manifest.revision.as_ref())
            {
                Some((credit, head)) => {
                    credit.holds(head, visible.segment(), id)?.then(|| head.clone())
                }
                None => None,
            };
            Ok(Excerpt { revision, ..excerpt })
        };
        read().map_err(|error| self.noting(error))
    }

    /// The whole text of a file, line ends and all. `None` if there is none that the caller may read.
    pub fn text(&self, path: &str) -> Result<Option<String>> {
        let read = || {
            let Some((visible, id)) = self.find(path)? else { return Ok(None) };
            visible.segment().text(visible.segment().file(id)?).map(Some)
        };
        read().map_err(|error| self.noting(error))
    }

    /// Whether the caller may read a file at `path`.
    pub fn has_file(&self, path: &str) -> Result<bool> {
        self.find(path).map(|found| found.is_some()).map_err(|error| self.noting(error))
    }

    /// Like [`View::read`], for the one readable commit whose id starts with `id`.
    pub fn read_commit(
        &self,
        id: &str,
        lines: RangeInclusive<u32>,
        max_bytes: usize,
    ) -> Result<Excerpt> {
        let read = || {
            check(&lines)?;
            match self.commits_starting_with(id)?[..] {
                [] => Err(Error::NotFound(id.to_owned())),
                [(segment, id)] => {
                    let revision = Some(segment.path(segment.file(id)?)?.to_owned());
                    Ok(Excerpt { revision, ..excerpt(segment, id, lines, max_bytes)? })
                }
                ref all => Err(Error::Invalid(format!(
                    "{} commits start with that id; give more of it",
                    all.len()
                ))),
            }
        };
        read().map_err(|error| self.noting(error))
    }

    pub(super) fn commits_starting_with(&self, start: &str) -> Result<Vec<(&Segment, FileId)>> {
        let mut found = Vec::new();
        for visible in self.segments(Collection::Commits).filter(|_| start.len() >= SHORTEST_ID) {
            let segment = visible.segment();
            for id in (segment.first_from(start)?..segment.file_count()).map(FileId) {
                if !segment.path(segment.file(id)?)?.starts_with(start) {
                    break;
                }
                found.extend(visible.allowed.contains(id).then_some((segment, id)));
            }
        }
        Ok(found)
    }
}

fn check(range: &RangeInclusive<u32>) -> Result<()> {
    if *range.start() == 0 || range.is_empty() {
        let why = "lines count from 1, and a range cannot end before it starts";
        return Err(Error::Invalid(format!("bad range: {why}")));
    }
    Ok(())
}

fn excerpt(
    segment: &Segment,
    id: FileId,
    range: RangeInclusive<u32>,
    max_bytes: usize,
) -> Result<Excerpt> {
    let (file, first) = (segment.file(id)?, *range.start());
    if first > file.lines.max(1) {
        let lines = file.lines;
        return Err(Error::Invalid(format!(
            "bad range: it starts at line {first}, and the file has {lines}"
        )));
    }
    let (mut lines, mut bytes) = (Vec::new(), 0);
    segment.for_each_line(file, range, |number, text| {
        lines.push(Line { number, text: text.to_owned(), ..Line::default() });
        bytes += text.len() + 1;
        bytes <= max_bytes
    })?;
    let epoch = SystemTime::UNIX_EPOCH;
    let indexed_at = epoch.checked_add(Duration::from_secs(file.indexed_at)).unwrap_or(epoch);
    Ok(Excerpt { kind: file.kind(), lines, total_lines: file.lines, revision: None, indexed_at })
}
