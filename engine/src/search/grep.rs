//! Exact and regex search: every match is found and counted.

use foldhash::HashSet;
use winze_base::{Budget, Error, Result};
use winze_document::Kind;
use winze_lexical::Field;
use winze_store::segment::UnitId;
use winze_tokens as tokens;
use winze_trigram::Pattern;

use super::corpus::{Corpus, File, FileKey};
use super::scan::{self, Found, Suspect};
use super::{Hit, Line, Mode, Query, Ran, Response, Scores, Strength, Total, snippet};
use crate::Note;

const SNIPPET_LINES: usize = 5;
const ALSO_LINES: usize = 8;

/// A file with its matching blocks.
type Matched<'a, 'f> = (File<'a>, &'f [(Suspect, u64)]);

pub(super) fn search(corpus: &Corpus<'_>, query: &Query, budget: &Budget) -> Result<Response> {
    let (pattern, found) = find(corpus, query, budget)?;
    let (mut files, total) = matched_files(corpus, &found)?;
    let definers = definers(corpus, query)?;
    let standing = |file: &File<'_>| match file.record.kind() {
        Kind::Generated => 4,
        _ if definers.contains(&file.key) => u8::from(file.record.kind() != Kind::Code),
        Kind::Code | Kind::Commit => 2,
        Kind::Test | Kind::Document | Kind::Config => 3,
    };
    files.sort_by_cached_key(|(file, _)| (standing(file), file.tie()));

    let (page, next_offset) = query.page(&files);
    let hit = |(file, blocks): &Matched<'_, '_>| {
        hit(file, blocks, &pattern, 1.0 - f32::from(standing(file)) / 8.0)
    };
    Ok(Response {
        hits: page.iter().map(hit).collect::<Result<_>>()?,
        next_offset,
        ..summary(corpus, query, total)
    })
}

/// A response with all but the hits.
fn summary(corpus: &Corpus<'_>, query: &Query, total: Total) -> Response {
    Response {
        strength: match (total.files, total.cut_short) {
            (0, true) => Strength::Weak,
            (0, false) => Strength::None,
            _ => Strength::Strong,
        },
        ran: if query.mode == Mode::Exact { Ran::Exact } else { Ran::Regex },
        hits: Vec::new(),
        total: Some(total),
        next_offset: None,
        gaps: Vec::new(),
        notes: corpus
            .emptiness()
            .into_iter()
            .chain(total.cut_short.then_some(Note::ScanCutShort))
            .collect(),
    }
}

pub(super) fn each_match(
    corpus: &Corpus<'_>,
    query: &Query,
    budget: &Budget,
    visit: &mut dyn FnMut(&str, &str, &Line) -> bool,
) -> Result<Response> {
    let (pattern, found) = find(corpus, query, budget)?;
    let (mut files, total) = matched_files(corpus, &found)?;
    files.sort_unstable_by_key(|(file, _)| (file.repo, file.path));
    for (file, blocks) in files {
        if !scan::matching_lines(file.segment, blocks, &pattern, |line| {
            visit(file.repo, file.path, &line)
        })? {
            break;
        }
    }
    Ok(summary(corpus, query, total))
}

fn find(corpus: &Corpus<'_>, query: &Query, budget: &Budget) -> Result<(Pattern, Found)> {
    let pattern = match query.mode {
        Mode::Exact => Pattern::literal(&query.text, query.ignore_case)?,
        Mode::Regex => Pattern::regex(&query.text, query.ignore_case)?,
        _ => {
            return Err(Error::Invalid(
                "only an exact or regex search can list every match".into(),
            ));
        }
    };
    let found = scan::verify(corpus, &pattern, &scan::suspects(corpus, &pattern)?, budget)?;
    Ok((pattern, found))
}

fn matched_files<'a, 'f>(
    corpus: &Corpus<'a>,
    found: &'f Found,
) -> Result<(Vec<Matched<'a, 'f>>, Total)> {
    let files = found.by_file().map(|blocks| Ok((corpus.file(blocks[0].0.file)?, blocks)));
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

/// A result whose range holds the file's first match.
pub(super) fn hit(
    file: &File<'_>,
    blocks: &[(Suspect, u64)],
    pattern: &Pattern,
    score: f32,
) -> Result<Hit> {
    let mut lines = Vec::new();
    scan::matching_lines(file.segment, blocks, pattern, |line| {
        lines.push(snippet::clip(line));
        lines.len() < SNIPPET_LINES + ALSO_LINES
    })?;
    let first = lines.first().map_or(1, |line| line.number);
    let units = file.segment.units_of(file.record)?;
    let mut around = &units[units.partition_point(|unit| unit.end_line < first)..];
    around = &around[..around.partition_point(|unit| unit.start_line <= first)];
    // Several share one line where they are the records of a minified feed.
    let shared = if around.len() > 1 { around } else { &[] };
    let holding =
        file.segment.find_unit(shared, |text| pattern.count_lines(text.as_bytes()) > 0)?;
    let unit = around.get(holding.unwrap_or(0));
    let range = unit.map_or(first..=first, |unit| unit.start_line..=unit.end_line);
    let shown = lines.partition_point(|line| range.contains(&line.number)).min(SNIPPET_LINES);
    let also =
        lines.drain(shown..).take(ALSO_LINES).map(|line| line.number..=line.number).collect();
    Ok(Hit {
        repo: file.repo.to_owned(),
        path: file.path.to_owned(),
        lines: range,
        kind: file.record.kind(),
        symbol: unit.map(|unit| snippet::symbol(file.segment, unit)).transpose()?.flatten(),
        snippet: lines,
        score,
        scores: Scores::default(),
        also,
    })
}
