//! A compiled exact or regex query.

use std::ops::Range;

use winze_base::{Error, Result};

use super::extract::{fold, of_folded};
use super::line::line_around;
use super::line_regex::LineRegex;
use super::long_literal::LongLiteral;
use super::plan::Plan;
use super::syntax;

/// The longest literal or regex.
pub const MAX_PATTERN_BYTES: usize = 64 * 1024;
/// The most matches that [`Pattern::matches_in`] reports.
pub const MAX_HIGHLIGHTS: usize = 1000;
/// Up to this length, a literal of one line is searched as a regex.
const SHORT_LITERAL: usize = 128;

/// What to look for. Threads share one pattern, and do not wait for each other.
///
/// A line ends with LF or CRLF, or with the text if it is not empty.
pub struct Pattern {
    plan: Plan,
    matcher: Matcher,
    spans_lines: bool,
    unwanted: Option<Box<LineRegex>>,
}

enum Matcher {
    Regex(Box<LineRegex>),
    Literal(Box<LongLiteral>),
}

impl Pattern {
    /// Text that stands for itself. Each of its line ends matches LF or CRLF, and a last CR is what is
    /// left of one.
    pub fn literal(text: &str, ignore_case: bool) -> Result<Self> {
        check_length(text)?;
        let text = Some(text.trim_end_matches('\r')).filter(|it| !it.is_empty()).unwrap_or(text);
        let spans_lines = text.contains('\n');
        if !spans_lines && text.len() <= SHORT_LITERAL {
            return Self::of_hir(&syntax::verbatim(text, ignore_case));
        }
        // A block may end at any line end, so only one line is sure to lie within a block.
        let best = text.lines().max_by_key(|line| of_folded(&fold(line.as_bytes())).len());
        Ok(Self {
            plan: Plan::of(&syntax::verbatim(best.unwrap_or_default(), ignore_case)),
            matcher: Matcher::Literal(Box::new(LongLiteral::new(text, ignore_case))),
            spans_lines,
            unwanted: None,
        })
    }

    /// A regex in Rust's syntax that matches within a line. No class matches CR or LF, and `\A` and
    /// `\z` mean `^` and `$`.
    pub fn regex(text: &str, ignore_case: bool) -> Result<Self> {
        check_length(text)?;
        Self::of_hir(&syntax::parse(text, ignore_case)?)
    }

    fn of_hir(hir: &regex_syntax::hir::Hir) -> Result<Self> {
        let matcher = Matcher::Regex(Box::new(LineRegex::new(hir)?));
        Ok(Self { plan: Plan::of(hir), matcher, spans_lines: false, unwanted: None })
    }

    /// The same, less the lines that `regex` matches.
    pub fn without(self, regex: &str, ignore_case: bool) -> Result<Self> {
        check_length(regex)?;
        let unwanted = LineRegex::new(&syntax::parse(regex, ignore_case)?)?;
        Ok(Self { unwanted: Some(Box::new(unwanted)), ..self })
    }

    /// Whether a match covers several lines. If so, a candidate block holds one of those lines, and
    /// the text to search is its whole file.
    pub fn spans_lines(&self) -> bool {
        self.spans_lines
    }

    /// Calls `visit` with each matching line, less its line end, and the first match in it, until it
    /// returns false. Both are ranges of `text`. A match that spans lines belongs to the line that
    /// it starts in, and is cut at that line's end.
    pub fn for_each_line(
        &self,
        text: &[u8],
        mut visit: impl FnMut(Range<usize>, Range<usize>) -> bool,
    ) {
        let mut visit = |line: Range<usize>, found| {
            let is_in = |regex: &LineRegex| regex.matches(&text[line.clone()]).next().is_some();
            self.unwanted.as_deref().is_some_and(is_in) || visit(line, found)
        };
        match &self.matcher {
            Matcher::Regex(regex) => regex.for_each_line(text, visit),
            Matcher::Literal(literal) => {
                let mut unvisited = 0;
                literal.for_each(text, |found| {
                    if found.start < unvisited {
                        return true;
                    }
                    let (line, next) = line_around(text, found.start);
                    unvisited = next;
                    visit(line.clone(), found.start.min(line.end)..found.end.min(line.end))
                });
            }
        }
    }

    /// How many lines [`Self::for_each_line`] would visit.
    pub fn count_lines(&self, text: &[u8]) -> u64 {
        if let (Matcher::Regex(regex), None) = (&self.matcher, &self.unwanted) {
            return regex.count_lines(text);
        }
        let mut count = 0;
        self.for_each_line(text, |_, _| {
            count += 1;
            true
        });
        count
    }

    /// The first [`MAX_HIGHLIGHTS`] matches in a line that are not empty.
    pub fn matches_in(&self, line: &[u8]) -> Vec<Range<usize>> {
        let mut matches = Vec::new();
        match &self.matcher {
            Matcher::Regex(regex) => {
                let visible = regex.matches(line).filter(|found| !found.is_empty());
                matches.extend(visible.take(MAX_HIGHLIGHTS));
            }
            Matcher::Literal(literal) => literal.for_each(line, |found| {
                matches.push(found);
                matches.len() < MAX_HIGHLIGHTS
            }),
        }
        matches
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }
}

impl std::fmt::Debug for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pattern").field("plan", &self.plan).finish_non_exhaustive()
    }
}

fn check_length(text: &str) -> Result<()> {
    if text.len() > MAX_PATTERN_BYTES {
        return Err(Error::Invalid(format!(
            "the pattern has {} bytes, and the limit is {} KB; search for a part of it",
            text.len(),
            MAX_PATTERN_BYTES / 1024
        )));
    }
    Ok(())
}
