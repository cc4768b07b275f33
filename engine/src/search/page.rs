//! One page of an exact or regex search: as many matches as fit, and where to go on.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use winze_base::{Error, Result};
use winze_trigram::Pattern;
use xxhash_rust::xxh3::Xxh3Default;

use super::corpus::File;
use super::scan::{self, Suspect};
use super::{Cursor, Hit, Line, Mark, Query, Response, excerpts, snippet};
use crate::Note;
use crate::view::symbol;

/// What a result takes besides its names and its lines.
const RESULT_BYTES: usize = 120;
const NAMED_FOLDERS: usize = 4;

/// A file with its matching blocks.
pub(super) struct Matched<'a, 'f> {
    pub file: File<'a>,
    pub blocks: &'f [(Suspect, u64)],
    pub score: f32,
}

impl Matched<'_, '_> {
    fn lines(&self) -> u64 {
        self.blocks.iter().map(|(_, lines)| lines).sum()
    }

    /// Its matches after the first `skip`, until they take more than `room`.
    fn matches(&self, pattern: &Pattern, mut skip: u64, mut room: usize) -> Result<Vec<Line>> {
        let mut blocks = self.blocks;
        while let [(_, lines), rest @ ..] = blocks
            && *lines <= skip
        {
            (blocks, skip) = (rest, skip - lines);
        }
        let mut matches = Vec::new();
        scan::matching_lines(self.file.segment, blocks, pattern, |line| {
            if skip > 0 {
                skip -= 1;
                return true;
            }
            let line = snippet::clip(line);
            let left = room.checked_sub(cost(&line));
            room = left.unwrap_or(0);
            matches.push(line);
            left.is_some()
        })?;
        Ok(matches)
    }
}

/// About the bytes of a line with its number, in JSON.
fn cost(line: &Line) -> usize {
    8 + line.text.len()
        + line.text.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// Puts into `response` the page of `files`, which are in order, that `query` asks for.
pub(super) fn fill(
    response: &mut Response,
    files: &[Matched<'_, '_>],
    pattern: &Pattern,
    query: &Query,
) -> Result<()> {
    let (mut at, mut done) = match query.cursor {
        None => (query.offset.min(files.len()), 0),
        Some(given) if given.query != digest_of(query) => {
            let why = "the cursor is for another search; repeat that one's query, mode and filters";
            return Err(Error::Invalid(why.into()));
        }
        Some(given) if cursor(files, given.files, given.lines, query) == Some(given) => {
            (given.files, given.lines)
        }
        Some(_) => {
            response.notes.push(Note::CursorOutdated);
            (0, 0)
        }
    };
    let mut room = query.room;
    while let Some(matched) = files.get(at).filter(|_| response.hits.len() < query.limit) {
        let (file, is_first) = (&matched.file, response.hits.is_empty());
        let mut hit =
            Hit { score: matched.score, ..Hit::new(file.repo, file.path, file.record.kind()) };
        let matches = matched.matches(pattern, done, room)?;
        let first = matches.first().map_or(1, |line| line.number);
        let unit = excerpts::unit_of(file, first, pattern)?;
        hit.lines = unit.map_or(first..=first, |unit| unit.start_line..=unit.end_line);
        hit.symbol = unit.map(|unit| symbol(file.segment, unit)).transpose()?.flatten();
        let names = hit.repo.len() + hit.path.len() + hit.symbol.as_ref().map_or(0, String::len);
        room = room.saturating_sub(RESULT_BYTES + names);

        for group in excerpts::surround(file, matches, query.context, true)? {
            let clip =
                |line: Line| if line.mark == Mark::Wanted { line } else { snippet::clip(line) };
            let group: Vec<_> = group.into_iter().map(clip).collect();
            let cost = group.iter().map(cost).sum();
            // A page always moves on.
            if cost > room && !(is_first && hit.snippet.is_empty()) {
                break;
            }
            (room, done) = (room.saturating_sub(cost), done + 1);
            hit.snippet.extend(group);
        }
        if !hit.snippet.is_empty() {
            response.hits.push(hit);
        }
        if done < matched.lines() {
            break;
        }
        (at, done) = (at + 1, 0);
    }
    response.next_offset = Some(at + usize::from(done > 0)).filter(|&next| next < files.len());
    response.next_cursor = cursor(files, at, done, query);
    response.notes.extend(response.next_cursor.map(|_| rest(&files[at..], done)));
    Ok(())
}

fn digest_of(query: &Query) -> u16 {
    let (mut hasher, filter) = (Xxh3Default::new(), &query.filter);
    (&query.text, &query.without, query.mode as u8, query.ignore_case).hash(&mut hasher);
    (&filter.paths, &filter.language, filter.kind, &filter.tags).hash(&mut hasher);
    hasher.finish() as u16
}

/// The cursor after `done` matches of the file at `at`, if there are more. It covers only what has been
/// passed, so that a file which keeps changing further on does not start the paging over. It leaves
/// out content ids, against which a guess at a masked secret could be checked.
fn cursor(files: &[Matched<'_, '_>], at: usize, done: u64, query: &Query) -> Option<Cursor> {
    files.get(at).filter(|next| done < next.lines())?;
    let mut hasher = Xxh3Default::new();
    for matched in &files[..at + usize::from(done > 0)] {
        let File { repo, path, record, .. } = matched.file;
        (repo, path, record.bytes, record.lines, matched.lines()).hash(&mut hasher);
    }
    Some(Cursor { query: digest_of(query), passed: hasher.finish() as u32, files: at, lines: done })
}

/// How many matches `files` have, less `done` of the first, and where.
fn rest(files: &[Matched<'_, '_>], mut done: u64) -> Note {
    let mut folders = HashMap::<&str, u64>::default();
    // Two steps down, or one below the folder that holds them all.
    let first = files.first().map_or("", |it| it.file.path);
    let is_shared =
        |&(at, _): &(usize, _)| files.iter().all(|it| it.file.path.starts_with(&first[..=at]));
    let depth = first.match_indices('/').take_while(is_shared).count().max(1) + 1;
    for matched in files {
        let path = matched.file.path;
        let folder =
            path.match_indices('/').take(depth).last().map_or("./", |(at, _)| &path[..=at]);
        *folders.entry(folder).or_default() += matched.lines() - std::mem::take(&mut done);
    }
    let (lines, mut folders) = (folders.values().sum(), Vec::from_iter(folders));
    folders.sort_unstable_by_key(|&(folder, lines)| (Reverse(lines), folder));
    let folders = folders.into_iter().take(NAMED_FOLDERS).map(|(name, lines)| (name.into(), lines));
    Note::MoreMatches { lines, folders: folders.collect() }
}
