//! Turns a ranked file or unit into a result: its lines, a snippet, and where else it matches.

use winze_base::{Result, threads};
use winze_document::Role;
use winze_lexical::Field;
use winze_store::segment::Names;
use winze_tokens as tokens;

use super::evidence::{Evidence, UnitEvidence};
use super::parse::{ParsedQuery, Shape};
use super::ranking::{Ranking, Scored};
use super::verbatim::Verbatim;
use super::weights;
use crate::search::snippet::Highlighter;
use crate::search::{Hit, Scores, grep};
use crate::view::symbol;

/// The first results show this many lines besides their heading. Later ones, seldom read, show one.
const EXTRA_LINES: [usize; 4] = [4, 3, 2, 2];
/// Another unit is named if it scores this share of the best one.
const ALSO_SHARE: f32 = 0.75;
const MAX_ALSO: usize = 2;
/// A unit that is among so many results is not named again.
const USUAL_RESULTS: usize = 8;
/// Each record is an answer by itself, so more of them are named.
const MAX_ALSO_RECORDS: usize = 8;
/// Another thread is worth starting for each this many results.
const HITS_A_THREAD: usize = 4;

pub(super) fn hits(ranking: &Ranking<'_, '_>, page: &[Scored], offset: usize) -> Result<Vec<Hit>> {
    let known = ranking.terms.iter().flat_map(|terms| &terms.terms).filter(|known| known.occurs());
    let highlighter = Highlighter::new(known.map(|known| {
        let weight = known.term.weight;
        (
            known.term.text.as_str(),
            known.idf[Field::Unit as usize] * (weight.title + weight.body / 4.0),
        )
    }));
    let has_leaders = ranking.order.first().is_some_and(|best| best.leads);
    let present = |(scored, rank): (&Scored, usize)| {
        let evidence = &ranking.pool[scored.at];
        let mut hit = match showing(ranking, scored)? {
            Showing::Unit(at) => {
                hit(ranking, scored, at, &highlighter, EXTRA_LINES.get(rank).copied().unwrap_or(1))?
            }
            Showing::Source(verbatim) => {
                grep::hit(&evidence.file, verbatim.in_file(evidence.file.key), &verbatim.pattern)?
            }
        };
        let score = scored.score.min(1.0);
        hit.score = if has_leaders { score.midpoint(f32::from(scored.leads)) } else { score };
        let keyword =
            evidence.units.iter().map(|unit| unit.text.title).fold(evidence.path.title, f32::max);
        hit.scores = Scores {
            keyword: ranking.terms.as_ref().map(|_| keyword),
            semantic: evidence.best_cosine(),
            rerank: scored.rerank,
        };
        Ok(hit)
    };
    let threads = page.len() / HITS_A_THREAD;
    let page = page.iter().zip(offset..offset + page.len());
    threads::map(page, threads, present).into_iter().collect()
}

/// Which part of a file a result shows.
enum Showing<'r> {
    /// This unit, or else the best one.
    Unit(Option<usize>),
    /// The first line that holds the query verbatim.
    Source(&'r Verbatim),
}

fn showing<'r>(ranking: &'r Ranking<'_, '_>, scored: &Scored) -> Result<Showing<'r>> {
    if let Some((_, at)) = scored.definition {
        return Ok(Showing::Unit(Some(at)));
    }
    let Evidence { file, units, .. } = &ranking.pool[scored.at];
    let is_defined =
        ranking.parsed.asks_for_a_name() && units.iter().any(|unit| unit.defines.title > 0.0);
    let Some(verbatim) = ranking.verbatim.as_ref().filter(|_| scored.leads && !is_defined) else {
        return Ok(Showing::Unit(scored.unit));
    };
    let readable = if file.record.has_view() { file.segment.units_of(file.record)? } else { &[] };
    let holding = file
        .segment
        .find_unit(readable, |text| verbatim.pattern.count_lines(text.as_bytes()) > 0)?;
    Ok(holding.map_or(Showing::Source(verbatim), |at| Showing::Unit(Some(at))))
}

/// A file's units with their scores, best first.
pub(super) fn best_units(ranking: &Ranking<'_, '_>, evidence: &Evidence<'_>) -> Vec<(usize, f32)> {
    let related = |unit: &UnitEvidence| ranking.related(unit.cosine).unwrap_or(0.0);
    type Measure<'m> = &'m dyn Fn(&UnitEvidence) -> f32;
    let measures: [Measure<'_>; 5] = [
        &|unit| unit.text.title,
        &|unit| unit.text.body,
        &|unit| unit.name.title,
        &|unit| unit.defines.title,
        &related,
    ];
    let weights = weights::of_units(ranking.parsed, evidence.coverage);
    let mut units: Vec<_> = (0..evidence.units.len()).map(|at| (at, 0.0)).collect();
    for (weight, measure) in weights.into_iter().zip(measures) {
        let best = evidence.units.iter().map(measure).fold(f32::MIN_POSITIVE, f32::max);
        units
            .iter_mut()
            .for_each(|(at, score)| *score += weight * (measure(&evidence.units[*at]) / best));
    }
    units.sort_by(|a, b| b.1.total_cmp(&a.1));
    units
}

/// The name that the query is after, if a unit defines it beside its own.
fn queried_member(parsed: &ParsedQuery<'_>, names: Names<'_>) -> Option<String> {
    let find = |is_queried: &dyn Fn(String) -> bool| {
        let mut all = std::iter::once(names.name.to_owned()).chain(names.defines());
        all.find(|name| is_queried(tokens::name_term(name)))
    };
    let last = parsed.qualified.as_ref().map(|qualified| tokens::name_term(qualified.name));
    find(&|term| Some(term) == last)
        .or_else(|| find(&|term| parsed.names.iter().any(|queried| queried.text == term)))
        .filter(|name| name != names.name)
}

fn hit(
    ranking: &Ranking<'_, '_>,
    scored: &Scored,
    chosen: Option<usize>,
    highlighter: &Highlighter<'_>,
    extra_lines: usize,
) -> Result<Hit> {
    let evidence = &ranking.pool[scored.at];
    let file = &evidence.file;
    let mut hit = Hit::new(file.repo, file.path, file.record.kind());
    let (records, ranked) = (file.segment.units_of(file.record)?, best_units(ranking, evidence));
    let Some(&(first, best)) = ranked.first() else { return Ok(hit) };
    let shown = chosen.unwrap_or(first);
    let unit = &records[shown];
    let defined = queried_member(ranking.parsed, file.segment.names(unit)?);
    hit.lines = unit.start_line..=unit.end_line;
    hit.snippet = highlighter.snippet(file.segment, unit, defined.as_deref(), extra_lines)?;
    hit.symbol = match (symbol(file.segment, unit)?, defined) {
        (Some(owner), Some(member)) if ranking.parsed.shape == Shape::Symbol => {
            Some(format!("{owner}.{member}"))
        }
        (own, member) => own.or(member),
    };

    let most = if unit.role() == Role::Record { MAX_ALSO_RECORDS } else { MAX_ALSO };
    let others = ranked.iter().take_while(|(_, score)| *score > ALSO_SHARE * best);
    let results = || ranking.order.iter().take(USUAL_RESULTS).filter(|it| it.at == scored.at);
    let is_first = results().next().is_none_or(|first| first.unit == scored.unit);
    let is_news = |at| is_first && at != shown && results().all(|it| it.unit != Some(at));
    let others = others.filter(|&&(at, _)| is_news(at)).take(most);
    let mut others: Vec<_> = others.map(|&(at, _)| &records[at]).collect();
    others.sort_by_key(|unit| unit.start_line);
    for unit in others {
        let range = unit.start_line..=unit.end_line;
        if range != hit.lines && hit.also.last() != Some(&range) {
            hit.also.push(range);
            hit.also_symbols.push(symbol(file.segment, unit)?);
        }
    }
    Ok(hit)
}
