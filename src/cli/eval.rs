//! `winze eval`: how well labelled queries are answered.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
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

#[derive(Deserialize)]
struct Case {
    query: String,
    relevant: BTreeSet<String>,
}

/// How one answerable query fared.
#[derive(Serialize)]
struct Judged {
    line: usize,
    query: Shown,
    #[serde(rename = "ndcg@10")]
    ndcg: f64,
    /// Of the first relevant result.
    rank: Option<usize>,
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
    ask::load_models(shell, mode, false, eval.rerank);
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
            rerank: eval.rerank.then_some(true),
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
            let paths: Vec<_> = reply.results.iter().map(|hit| hit.path.raw()).collect();
            judged.push(judge(line, &case, &paths, flagged));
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
fn judge(line: usize, case: &Case, paths: &[&str], flagged: bool) -> Judged {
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
        let mut report = Self {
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
    }
}
