//! One page of an exact, regex or references search: as many matches as fit, and where to go on.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use winze_base::{Error, Result};
use xxhash_rust::xxh3::Xxh3Default;

use super::corpus::File;
use super::{Cursor, Hit, Line, Mark, Query, Response, excerpts, snippet};
use crate::Note;

/// What a result takes besides its names and its lines.
const RESULT_BYTES: usize = 120;
const NAMED_FOLDERS: usize = 4;

/// Some lines of one file, which make one result.
pub(super) trait Listed {
    fn file(&self) -> &File<'_>;

    fn count(&self) -> u64;

    /// The result, with no lines yet, of a page on which line `first` is its first.
    fn hit(&self, first: u32) -> Result<Hit>;

    /// Calls `visit` with each line after the first `skip`, until it returns false.
    fn each(&self, skip: u64, visit: &mut dyn FnMut(Line) -> bool) -> Result<()>;
}

/// The lines of `listed` after the first `skip`, until they take more than `room`.
fn fitting(listed: &impl Listed, skip: u64, mut room: usize) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    listed.each(skip, &mut |line| {
        let line = snippet::clip(line);
        let left = room.checked_sub(cost(&line));
        room = left.unwrap_or(0);
        lines.push(line);
        left.is_some()
    })?;
    Ok(lines)
}

/// Calls `visit` with the repository, path and each line of `files`, whole and with its context, until
/// it returns false.
pub(super) fn stream(
    files: &[impl Listed],
    context: u32,
    visit: &mut dyn FnMut(&str, &str, &Line) -> bool,
) -> Result<()> {
    for listed in files {
        let (file, mut held, mut goes_on) = (listed.file(), Vec::new(), true);
        listed.each(0, &mut |line| {
            match context {
                0 => goes_on = visit(file.repo, file.path, &line),
                _ => held.push(line),
            }
            goes_on
        })?;
        let around = excerpts::surround(file, held, context, false)?;
        if !goes_on || !around.iter().flatten().all(|line| visit(file.repo, file.path, line)) {
            break;
        }
    }
    Ok(())
}

/// About the bytes of a line with its number, in JSON.
fn cost(line: &Line) -> usize {
    8 + line.text.len()
        + line.text.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).count()
}

/// Puts into `response` the page of `files`, which are in order, that `query` asks for.
pub(super) fn fill(response: &mut Response, files: &[impl Listed], query: &Query) -> Result<()> {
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
    response.listed = files.len();
    let mut room = query.room;
    while let Some(matched) = files.get(at).filter(|_| response.hits.len() < query.limit) {
        let (file, is_first) = (matched.file(), response.hits.is_empty());
        let matches = fitting(matched, done, room)?;
        let mut hit = matched.hit(matches.first().map_or(1, |line| line.number))?;
        let names = hit.repo.len() + hit.path.len() + hit.symbol.as_ref().map_or(0, String::len);
        room = room.saturating_sub(RESULT_BYTES + names);

        for group in excerpts::surround(file, matches, query.context, true)? {
            let clip = |line: Line| {
                if matches!(line.mark, Mark::Context | Mark::Heading) {
                    snippet::clip(line)
                } else {
                    line
                }
            };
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
        if done < matched.count() {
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
    (&query.text, &query.without, query.mode as u8, query.ignore_case, query.depth)
        .hash(&mut hasher);
    (&filter.paths, &filter.language, filter.kind, &filter.tags, &filter.lines).hash(&mut hasher);
    hasher.finish() as u16
}

/// The cursor after `done` matches of the file at `at`, if there are more. It covers only what has been
/// passed, so that a file which keeps changing further on does not start the paging over. It leaves
/// out content ids, against which a guess at a masked secret could be checked.
fn cursor(files: &[impl Listed], at: usize, done: u64, query: &Query) -> Option<Cursor> {
    files.get(at).filter(|next| done < next.count())?;
    let mut hasher = Xxh3Default::new();
    for matched in &files[..at + usize::from(done > 0)] {
        let File { repo, path, record, .. } = matched.file();
        (repo, path, record.bytes, record.lines, matched.count()).hash(&mut hasher);
    }
    Some(Cursor { query: digest_of(query), passed: hasher.finish() as u32, files: at, lines: done })
}

/// How many matches `files` have, less `done` of the first, and where.
fn rest(files: &[impl Listed], mut done: u64) -> Note {
    let mut folders = HashMap::<&str, u64>::default();
    // Two steps down, or one below the folder that holds them all.
    let first = files.first().map_or("", |it| it.file().path);
    let is_shared =
        |&(at, _): &(usize, _)| files.iter().all(|it| it.file().path.starts_with(&first[..=at]));
    let depth = first.match_indices('/').take_while(is_shared).count().max(1) + 1;
    for matched in files {
        let path = matched.file().path;
        let folder =
            path.match_indices('/').take(depth).last().map_or("./", |(at, _)| &path[..=at]);
        *folders.entry(folder).or_default() += matched.count() - std::mem::take(&mut done);
    }
    let (lines, mut folders) = (folders.values().sum(), Vec::from_iter(folders));
    folders.sort_unstable_by_key(|&(folder, lines)| (Reverse(lines), folder));
    let folders = folders.into_iter().take(NAMED_FOLDERS).map(|(name, lines)| (name.into(), lines));
    Note::MoreMatches { lines, folders: folders.collect() }
}
