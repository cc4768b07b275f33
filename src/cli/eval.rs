//! `winze eval`: how well labelled queries are answered.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::args::Eval;
use super::shell::Shell;
use super::update::{Needs, Vectors, before_asking};
use super::{ask, print};
use crate::mcp::SEARCH;
use crate::service::SearchArguments;
use crate::visible::{Shown, ShownPath};

const DEPTH: usize = 10;
const MOST_WORST: usize = 10;

#[derive(Default, Deserialize)]
struct Case {
    query: String,
    relevant: BTreeSet<String>,
    /// A line of the function that answers it.
    line: Option<u32>,
    /// Or the names of those that do.
    #[serde(default)]
    symbols: BTreeSet<String>,
}

/// What is judged of a result.
struct Found<'a> {
    path: &'a str,
    lines: RangeInclusive<u32>,
    symbol: &'a str,
}

impl Case {
    fn names_a_function(&self) -> bool {
        self.line.is_some() || !self.symbols.is_empty()
    }

    fn is_its_function(&self, found: &Found<'_>) -> bool {
        let is_named = |name: &String| {
            found
                .symbol
                .strip_suffix(name)
                .is_some_and(|scope| scope.is_empty() || scope.ends_with(['.', ':']))
        };
        self.relevant.contains(found.path)
            && self.line.map_or_else(
                || self.symbols.iter().any(is_named),
                |line| found.lines.contains(&line),
            )
    }
}

/// How one answerable query fared.
#[derive(Serialize)]
struct Judged {
    line: usize,
    query: Shown,
    #[serde(rename = "ndcg@10")]
    ndcg: f64,
    /// Of the first relevant file, among the distinct files.
    rank: Option<usize>,
    /// One over the rank of the right function, if the case names one.
    #[serde(skip)]
    unit_gain: Option<f64>,
    relevant: Vec<ShownPath>,
    first: Option<ShownPath>,
    flagged: bool,
}

/// A mean is `None` when no query counts towards it.
#[derive(Serialize)]
struct Report {
    queries: usize,
    answerable: usize,
    #[serde(rename = "ndcg@10")]
    ndcg: Option<f64>,
    #[serde(rename = "mrr@10")]
    mrr: Option<f64>,
    #[serde(rename = "hit@1")]
    hit_1: Option<f64>,
    #[serde(rename = "hit@5")]
    hit_5: Option<f64>,
    /// Of the function, over the queries that name one.
    #[serde(rename = "unit_mrr@10")]
    unit_mrr: Option<f64>,
    #[serde(rename = "unit@1")]
    unit_1: Option<f64>,
    /// The share of queries with no answer whose match was not `strong`.
    flagged_rightly: Option<f64>,
    /// The share of answerable ones.
    flagged_wrongly: Option<f64>,
    p50_ms: f64,
    p95_ms: f64,
    worst: Vec<Judged>,
}

pub fn run(shell: &Shell, eval: &Eval) -> Result<()> {
    let cases = read(&eval.set).with_context(|| eval.set.display().to_string())?;
    let mode = eval.mode.unwrap_or_default();
    let vectors = if mode.uses_vectors() { Vectors::All } else { Vectors::None };
    before_asking(shell, eval.repo.as_deref(), Needs { vectors, ..Needs::default() })?;
    ask::load_models(shell, mode, false, eval.reranking.wanted());
    if let Some(Err(why)) = shell.service.last_catalog().models.embedder_if_loaded() {
        tracing::warn!("these figures are for text search alone: {why}");
    }

    let (mut judged, mut unanswerable, mut times) = (Vec::new(), Vec::new(), Vec::new());
    for (line, case) in cases {
        let arguments = SearchArguments {
            query: case.query.clone(),
            mode: eval.mode,
            repo: eval.repo.clone(),
            limit: Some(DEPTH),
            rerank: eval.reranking.wanted(),
            ..SearchArguments::default()
        };
        let start = Instant::now();
        let reply = shell.service.search(shell.call(SEARCH, &arguments), &shell.service.budget());
        times.push(start.elapsed().as_secs_f64() * 1000.0);
        let reply = reply.with_context(|| format!("{}: line {line}", eval.set.display()))?;
        let flagged = reply.strength != "strong";
        if case.relevant.is_empty() {
            unanswerable.push(flagged);
        } else {
            let found = reply.results.iter().map(|hit| Found {
                path: hit.path.raw(),
                lines: hit.start_line..=hit.end_line,
                symbol: hit.symbol.as_deref().unwrap_or_default(),
            });
            judged.push(judge(line, &case, &found.collect::<Vec<_>>(), flagged));
        }
    }
    let report = Report::new(judged, &unanswerable, times);
    if eval.json { print::json(&report) } else { report.print() }
}

/// The cases, each with its line's number.
fn read(set: &Path) -> Result<Vec<(usize, Case)>> {
    let text = fs::read_to_string(set)?;
    let lines = (1..).zip(text.trim_start_matches('\u{FEFF}').lines());
    let mut cases = Vec::new();
    for (number, line) in lines.filter(|(_, line)| !line.trim().is_empty()) {
        let mut case: Case = serde_json::from_str(line).with_context(|| {
            format!(r#"line {number} is not {{"query": "...", "relevant": ["path", ...]}}"#)
        })?;
        case.relevant =
            case.relevant.iter().map(|path| path.trim_start_matches("./").into()).collect();
        cases.push((number, case));
    }
    ensure!(!cases.is_empty(), "the set has no queries");
    Ok(cases)
}

/// Each relevant file gains 1, at its first rank.
fn judge(line: usize, case: &Case, found: &[Found<'_>], flagged: bool) -> Judged {
    let mut seen = BTreeSet::new();
    let paths: Vec<_> = found.iter().map(|it| it.path).filter(|&path| seen.insert(path)).collect();
    let unit = found.iter().position(|it| case.is_its_function(it));
    let gain = |rank: usize| 1.0 / (rank as f64 + 1.0).log2();
    let ranks = case
        .relevant
        .iter()
        .filter_map(|wanted| Some(paths.iter().position(|path| path == wanted)? + 1));
    let ideal: f64 = (1..=case.relevant.len().min(DEPTH)).map(gain).sum();
    let title = case.query.trim().lines().next().unwrap_or_default();
    Judged {
        line,
        query: Shown::name(&title[..title.floor_char_boundary(100)]),
        ndcg: ranks.clone().map(gain).fold(0.0, |sum, gain| sum + gain) / ideal,
        rank: ranks.min(),
        unit_gain: case.names_a_function().then(|| unit.map_or(0.0, |at| 1.0 / (at + 1) as f64)),
        relevant: case.relevant.iter().map(ShownPath::new).collect(),
        first: paths.first().copied().map(ShownPath::new),
        flagged,
    }
}

fn round(figure: f64) -> f64 {
    (figure * 10_000.0).round() / 10_000.0
}

fn mean<T>(items: &[T], figure: impl Fn(&T) -> f64) -> Option<f64> {
    (!items.is_empty()).then(|| round(items.iter().map(figure).sum::<f64>() / items.len() as f64))
}

impl Report {
    fn new(mut judged: Vec<Judged>, unanswerable: &[bool], mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        let percentile = |percent: usize| round(times[(times.len() * percent).div_ceil(100) - 1]);
        let hit = |depth| mean(&judged, |case| case.rank.is_some_and(|rank| rank <= depth).into());
        let units: Vec<_> = judged.iter().filter_map(|case| case.unit_gain).collect();
        let mut report = Self {
            unit_mrr: mean(&units, |&gain| gain),
            unit_1: mean(&units, |&gain| (gain == 1.0).into()),
            queries: times.len(),
            answerable: judged.len(),
            ndcg: mean(&judged, |case| case.ndcg),
            mrr: mean(&judged, |case| case.rank.map_or(0.0, |rank| 1.0 / rank as f64)),
            hit_1: hit(1),
            hit_5: hit(5),
            flagged_rightly: mean(unanswerable, |&flagged| flagged.into()),
            flagged_wrongly: mean(&judged, |case| case.flagged.into()),
            p50_ms: percentile(50),
            p95_ms: percentile(95),
            worst: Vec::new(),
        };
        judged.iter_mut().for_each(|case| case.ndcg = round(case.ndcg));
        judged.sort_by(|a, b| a.ndcg.total_cmp(&b.ndcg));
        report.worst = judged.into_iter().filter(|case| case.ndcg < 1.0).take(MOST_WORST).collect();
        report
    }

    fn print(&self) -> Result<()> {
        let mut out = print::stdout();
        writeln!(out, "{:17}{} ({} with an answer)", "queries", self.queries, self.answerable)?;
        for (name, figure) in [
            ("NDCG@10", self.ndcg),
            ("MRR@10", self.mrr),
            ("hit@1", self.hit_1),
            ("hit@5", self.hit_5),
            ("function MRR@10", self.unit_mrr),
            ("function first", self.unit_1),
            ("flagged rightly", self.flagged_rightly),
            ("flagged wrongly", self.flagged_wrongly),
        ] {
            writeln!(
                out,
                "{name:17}{}",
                figure.map_or("-".into(), |figure| format!("{figure:.3}"))
            )?;
        }
        writeln!(out, "{:17}p50 {:.1} ms, p95 {:.1} ms", "latency", self.p50_ms, self.p95_ms)?;
        if !self.worst.is_empty() {
            writeln!(out, "\nworst queries")?;
        }
        for case in &self.worst {
            let wanted: Vec<_> = case.relevant.iter().map(ShownPath::to_string).collect();
            let first = case.first.as_ref().map_or("nothing".into(), ShownPath::to_string);
            writeln!(out, "{:.3}  line {}: {}", case.ndcg, case.line, case.query)?;
            writeln!(out, "       wanted {}; first was {first}", wanted.join(", "))?;
        }
        Ok(out.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_match_a_worked_example() {
        let case = |paths: &[&str]| Case {
            query: "q".into(),
            relevant: paths.iter().map(|&p| p.into()).collect(),
            ..Case::default()
        };
        let judge = |line, case: &Case, paths: &[&str], flagged| {
            let found = paths.iter().map(|path| Found { path, lines: 1..=1, symbol: "" });
            judge(line, case, &found.collect::<Vec<_>>(), flagged)
        };
        let judged = vec![
            judge(1, &case(&["a"]), &["a", "b"], false),
            // (1/log2(3) + 1/log2(5)) / (1 + 1/log2(3)) = 0.6509
            judge(2, &case(&["b", "d"]), &["a", "b", "c", "d"], false),
            judge(3, &case(&["z"]), &["a"], true),
        ];
        let report = Report::new(judged, &[true, false], vec![5.0, 1.0, 3.0, 2.0, 4.0]);
        assert_eq!([report.ndcg, report.mrr], [Some(0.5503), Some(0.5)]);
        assert_eq!([report.hit_1, report.hit_5], [Some(0.3333), Some(0.6667)]);
        assert_eq!([report.flagged_rightly, report.flagged_wrongly], [Some(0.5), Some(0.3333)]);
        assert_eq!([report.p50_ms, report.p95_ms], [3.0, 5.0]);
        assert_eq!(report.worst.iter().map(|case| case.line).collect::<Vec<_>>(), [3, 2]);
        assert_eq!(report.unit_mrr, None);
    }

    #[test]
    fn a_function_counts_by_its_line_or_its_name_and_a_file_only_once() {
        let found = [
            ("a", 1..=5, "total"),
            ("a", 6..=9, "x"),
            ("b", 1..=5, "subtotal"),
            ("b", 6..=9, "Cart.total"),
        ]
        .map(|(path, lines, symbol)| Found { path, lines, symbol });
        let judged = [r#""line": 3"#, r#""symbols": ["total"]"#, r#""symbols": ["Till.total"]"#]
            .map(|label| {
                let case = format!(r#"{{"query": "q", "relevant": ["b"], {label}}}"#);
                judge(1, &serde_json::from_str(&case).unwrap(), &found, false)
            });
        assert_eq!(
            judged.each_ref().map(|it| it.unit_gain),
            [Some(1.0 / 3.0), Some(0.25), Some(0.0)]
        );
        let report = Report::new(judged.into(), &[], vec![1.0]);
        assert_eq!(
            [report.mrr, report.unit_mrr, report.unit_1],
            [Some(0.5), Some(0.1944), Some(0.0)]
        );
    }
}
