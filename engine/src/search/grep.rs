//! Exact and regex search: every match is found and counted.

use foldhash::HashSet;
use winze_base::{Budget, Error, Result};
use winze_document::Kind;
use winze_lexical::Field;
use winze_store::segment::UnitId;
use winze_tokens as tokens;
use winze_trigram::Pattern;

use super::corpus::{Corpus, File, FileKey};
use super::page::{self, Listed};
use super::scan::{self, Found, Suspect};
use super::{Hit, Line, Mode, Query, Ran, Response, Strength, Total, excerpts, line_ends, snippet};
use crate::Note;

const SNIPPET_LINES: usize = 5;
const ALSO_LINES: usize = 8;

/// A file with its matching blocks.
struct Matched<'a, 'f> {
    file: File<'a>,
    blocks: &'f [(Suspect, u64)],
    pattern: &'f Pattern,
    score: f32,
}

impl Listed for Matched<'_, '_> {
    fn file(&self) -> &File<'_> {
        &self.file
    }

    fn count(&self) -> u64 {
        self.blocks.iter().map(|(_, lines)| lines).sum()
    }

    fn hit(&self, first: u32) -> Result<Hit> {
        let holds = |text: &str| self.pattern.count_lines(text.as_bytes()) > 0;
        Ok(Hit { score: self.score, ..excerpts::hit_around(&self.file, first, holds)? })
    }

    fn each(&self, mut skip: u64, visit: &mut dyn FnMut(Line) -> bool) -> Result<()> {
        let mut blocks = self.blocks;
        while let [(_, lines), rest @ ..] = blocks
            && *lines <= skip
        {
            (blocks, skip) = (rest, skip - lines);
        }
        scan::matching_lines(self.file.segment, blocks, self.pattern, |line| {
            match skip.checked_sub(1) {
                Some(left) => {
                    skip = left;
                    true
                }
                None => visit(line),
            }
        })
    }
}

pub(super) fn search(corpus: &Corpus<'_>, query: &Query, budget: &Budget) -> Result<Response> {
    let (pattern, found) = find(corpus, query, budget)?;
    let (mut files, total) = matched_files(corpus, &found, &pattern)?;
    let definers = definers(corpus, query)?;
    let standing = |file: &File<'_>| match file.record.kind() {
        Kind::Generated => 4,
        _ if definers.contains(&file.key) => u8::from(file.record.kind() != Kind::Code),
        Kind::Code | Kind::Commit => 2,
        Kind::Test | Kind::Document | Kind::Config => 3,
    };
    files.iter_mut().for_each(|it| it.score = 1.0 - f32::from(standing(&it.file)) / 8.0);
    files.sort_by_cached_key(|it| (standing(&it.file), it.file.tie()));

    let mut response = summary(corpus, query, total);
    page::fill(&mut response, &files, query)?;
    Ok(response)
}

/// A response with all but the hits.
fn summary(corpus: &Corpus<'_>, query: &Query, total: Total) -> Response {
    let strength = match (total.files, total.cut_short) {
        (0, true) => Strength::Weak,
        (0, false) => Strength::None,
        _ => Strength::Strong,
    };
    let is_regex = query.mode == Mode::Regex;
    let is_confined = is_regex && line_ends::is_meant_to_cross(&query.text, total.files == 0);
    let notes = corpus.emptiness().into_iter().chain(total.cut_short.then_some(Note::ScanCutShort));
    Response {
        total: Some(total),
        notes: notes.chain(is_confined.then_some(Note::RegexStaysInLine)).collect(),
        ..Response::new(strength, if is_regex { Ran::Regex } else { Ran::Exact })
    }
}

pub(super) fn each_match(
    corpus: &Corpus<'_>,
    query: &Query,
    budget: &Budget,
    visit: &mut dyn FnMut(&str, &str, &Line) -> bool,
) -> Result<Response> {
    let (pattern, found) = find(corpus, query, budget)?;
    let (mut files, total) = matched_files(corpus, &found, &pattern)?;
    files.sort_unstable_by_key(|it| it.file.tie());
    page::stream(&files, query.context, visit)?;
    Ok(summary(corpus, query, total))
}

fn find(corpus: &Corpus<'_>, query: &Query, budget: &Budget) -> Result<(Pattern, Found)> {
    let pattern = match query.mode {
        Mode::Exact => Pattern::literal(&query.text, query.ignore_case)?,
        Mode::Regex => Pattern::regex(&query.text, query.ignore_case)?,
        _ => {
            return Err(Error::Invalid(
                "only an exact, regex or references search can list every match".into(),
            ));
        }
    };
    let pattern = match &query.without {
        Some(regex) => pattern
            .without(regex, query.ignore_case)
            .map_err(|error| Error::Invalid(format!("in `without`, {error}")))?,
        None => pattern,
    };
    let found = scan::verify(corpus, &pattern, &scan::suspects(corpus, &pattern)?, budget)?;
    Ok((pattern, found))
}

fn matched_files<'a, 'f>(
    corpus: &Corpus<'a>,
    found: &'f Found,
    pattern: &'f Pattern,
) -> Result<(Vec<Matched<'a, 'f>>, Total)> {
    let files = found.by_file().map(|blocks| {
        Ok(Matched { file: corpus.file(blocks[0].0.file)?, blocks, pattern, score: 0.0 })
    });
    let files = files.collect::<Result<Vec<_>>>()?;
    let lines = found.blocks.iter().map(|(_, lines)| lines).sum();
    let total = Total { files: files.len() as u64, lines, cut_short: found.cut_short };
    Ok((files, total))
}

/// The files that define the name in a query, which is taken to be its longest word.
fn definers(corpus: &Corpus<'_>, query: &Query) -> Result<HashSet<FileKey>> {
    let words = tokens::word_ranges(&query.text).map(|word| {
        // The `b` of a regex's `\b` is no part of the name that follows it.
        let is_escape = query.mode == Mode::Regex && query.text[..word.start].ends_with('\\');
        query.text.get(word.start + usize::from(is_escape)..word.end).unwrap_or_default()
    });
    let name = tokens::name_term(words.max_by_key(|word| word.len()).unwrap_or_default());
    let mut definers = HashSet::default();
    for (number, target) in corpus.searched() {
        let mut units = Vec::new();
        target
            .segment
            .lexical()?
            .entry(&name)?
            .postings(Field::Defines)
            .for_each(|unit, _| units.push(unit));
        for unit in units.into_iter().filter(|&unit| target.allowed.units().contains(unit)) {
            definers
                .insert(FileKey { target: number, id: target.segment.unit(UnitId(unit))?.file() });
        }
    }
    Ok(definers)
}

/// A ranked result whose range holds the file's first match.
pub(super) fn hit(file: &File<'_>, blocks: &[(Suspect, u64)], pattern: &Pattern) -> Result<Hit> {
    let mut lines = Vec::new();
    scan::matching_lines(file.segment, blocks, pattern, |line| {
        lines.push(snippet::clip(line));
        lines.len() < SNIPPET_LINES + ALSO_LINES
    })?;
    let matched = Matched { file: *file, blocks, pattern, score: 0.0 };
    let hit = matched.hit(lines.first().map_or(1, |line| line.number))?;
    let shown = lines.partition_point(|line| hit.lines.contains(&line.number)).min(SNIPPET_LINES);
    let others: Vec<_> = lines.drain(shown..).take(ALSO_LINES).map(|line| line.number).collect();
    let also_symbols = others.iter().map(|&line| Ok(matched.hit(line)?.symbol));
    Ok(Hit {
        snippet: lines,
        also: others.iter().map(|&line| line..=line).collect(),
        also_symbols: also_symbols.collect::<Result<_>>()?,
        ..hit
    })
}
