//! What a search of commits has that one of files has not: diffs, dates, and ranges of lines.
//!
//! A commit's text is its message, which its units cover, and then its diff. There the first byte of a
//! line is its sign. Only the lines with `+` or `-` are searched, and without that sign.

use std::ops::Range;

use winze_base::{Budget, Error, Result};
use winze_store::access::labels;
use winze_store::segment::{Block, Collection, FileRecord, Segment};

use super::corpus::{Corpus, File};
use super::{Mode, Query, Response, Strength};
use crate::{Note, View};

/// Each runs git once.
const MAX_RANGES: usize = 8;

/// Applies what `query` says of commits alone.
pub(super) fn narrow(
    corpus: &mut Corpus<'_>,
    views: &[View],
    query: &Query,
    budget: &Budget,
) -> Result<()> {
    let (of_commits, ranges) = (corpus.collection == Collection::Commits, &query.filter.lines);
    corpus.has_diffs = of_commits && matches!(query.mode, Mode::Exact | Mode::Regex);
    if ranges.is_empty() {
        return Ok(());
    }
    if !of_commits || ranges.len() > MAX_RANGES {
        let why =
            format!("ranges of lines narrow a search of commits, and there may be {MAX_RANGES}");
        return Err(Error::Invalid(why));
    }
    let mut missing: Vec<_> = ranges.iter().map(|(path, _)| path).collect();
    for view in views {
        let mut ids = Vec::new();
        for range in ranges {
            if let Some(changing) = view.commits_changing(range, &mut corpus.notes, budget)? {
                missing.retain(|path| **path != range.0);
                ids.extend(changing);
            }
        }
        for target in corpus.targets.iter_mut().filter(|target| std::ptr::eq(target.view, view)) {
            target.allowed = target.allowed.among(target.segment, &ids)?;
        }
    }
    missing.first().map_or(Ok(()), |path| Err(Error::NotFound(path.to_string())))
}

/// Gives each hit its subject and date, and says which diffs could not be searched.
pub(super) fn complete(
    mut response: Response,
    views: &[View],
    corpus: &Corpus<'_>,
) -> Result<Response> {
    for hit in response.hits.iter_mut().filter(|_| corpus.collection == Collection::Commits) {
        for view in views.iter().filter(|view| view.name() == hit.repo) {
            if let Some((subject, date)) = view.describe_commit(&hit.path)? {
                hit.symbol = hit.symbol.take().or(Some(subject).filter(|it| !it.is_empty()));
                hit.date = Some(date);
            }
        }
    }
    let (mut pending, mut cut) = (0, Vec::new());
    for (_, target) in corpus.searched().filter(|_| corpus.has_diffs) {
        let [diffed, lacking] = [labels::DIFFED, labels::CUT].map(|it| target.segment.labelled(it));
        let (diffed, lacking, allowed) = (diffed?, lacking?, target.allowed.files());
        pending += allowed.iter().filter(|&id| !diffed.contains(id)).count() as u64;
        let lacking = lacking.into_iter().filter(|&id| allowed.contains(id));
        target.segment.for_each_path(lacking, |file, id| cut.push((file.order, id)))?;
    }
    let newest = cut.iter().min().map(|(_, id)| String::from_utf8_lossy(id).into_owned());
    response.notes.extend((pending > 0).then_some(Note::DiffsPending(pending)));
    response.notes.extend(newest.map(|id| Note::DiffsCut(cut.len() as u64, id)));
    response.notes.extend(corpus.notes.iter().cloned());
    if response.strength == Strength::None && (pending > 0 || !cut.is_empty()) {
        response.strength = Strength::Weak;
    }
    Ok(response)
}

/// The first line after a commit's message.
fn diff_start(segment: &Segment, commit: &FileRecord) -> Result<u32> {
    Ok(segment.units_of(commit)?.last().map_or(1, |last| last.end_line.saturating_add(1)))
}

/// The line that names each file of a commit's diff, in order. Other files have none.
pub(super) fn headings(file: &File<'_>) -> Result<Vec<u32>> {
    let sections = file.segment.labels(file.record)?.filter_map(labels::as_section);
    Ok(sections.map(|(line, _)| line).collect())
}

/// The lines of a commit that are searched, in order, and whether each stretch is of its diff.
pub(super) fn stretches(corpus: &Corpus<'_>, file: &File<'_>) -> Result<Vec<(Range<u32>, bool)>> {
    let start = diff_start(file.segment, file.record)?;
    let mut stretches = vec![(0..start, false)];
    if corpus.has_diffs && corpus.narrowing.is_empty() {
        stretches.push((start..u32::MAX, true));
    } else if corpus.has_diffs {
        let names: Vec<_> =
            file.segment.labels(file.record)?.filter_map(labels::as_section).collect();
        let mut is_open = false;
        for names in names.chunk_by(|a, b| a.0 == b.0) {
            let passes = names.iter().any(|(_, name)| corpus.narrowing.admits_path(name));
            match (std::mem::replace(&mut is_open, passes), passes, stretches.last_mut()) {
                (false, true, _) => stretches.push((names[0].0..u32::MAX, true)),
                (true, false, Some((last, _))) => last.end = names[0].0,
                _ => {}
            }
        }
    }
    Ok(stretches)
}

/// Some lines of a commit, as they are searched.
#[derive(Default)]
pub(super) struct Picked {
    pub text: Vec<u8>,
    /// The number of each line, and the sign that was taken from it.
    pub lines: Vec<(u32, Option<char>)>,
}

impl Picked {
    /// With `keeps_apart`, no text runs on from one line to another that did not follow it in a file.
    pub fn new(block: &Block<'_>, wanted: Range<u32>, is_diff: bool, keeps_apart: bool) -> Self {
        let (mut picked, mut start) = (Self::default(), 0);
        let ends =
            memchr::memchr_iter(b'\n', block.text).map(|end| end + 1).chain([block.text.len()]);
        for (number, end) in (block.first_line..wanted.end).zip(ends) {
            let (sign, line) = match &block.text[std::mem::replace(&mut start, end)..end] {
                _ if number < wanted.start => continue,
                [sign @ (b'+' | b'-'), rest @ ..] if is_diff => (Some(char::from(*sign)), rest),
                line if !is_diff => (None, line),
                _ => continue,
            };
            if keeps_apart && picked.lines.last().is_some_and(|&last| last != (number - 1, sign)) {
                // No query has this byte, since it is not UTF-8.
                picked.text.extend(b"\xff\n");
                picked.lines.push((number, sign));
            }
            picked.text.extend(line);
            picked.lines.push((number, sign));
        }
        picked
    }
}
