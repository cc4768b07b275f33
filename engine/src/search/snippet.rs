//! Chooses the lines that show why a unit matched.

use foldhash::HashMap;
use winze_base::Result;
use winze_document::Role;
use winze_store::segment::{Segment, UnitRecord};
use winze_tokens as tokens;

use super::Line;

/// A longer line is clipped around its first match.
const LINE_BYTES: usize = 180;
const LEAD_BYTES: usize = 50;
const ELLIPSIS: &str = "…";

pub(super) fn clip(line: Line) -> Line {
    if line.text.len() <= LINE_BYTES {
        return line;
    }
    let Line { number, text, matches, mark } = line;
    let first = matches.first().map_or(0..0, Clone::clone);
    let start = if first.end <= LINE_BYTES { 0 } else { first.start.saturating_sub(LEAD_BYTES) };
    let start = text.floor_char_boundary(start.min(text.len() - LINE_BYTES));
    let end = text.ceil_char_boundary(start + LINE_BYTES);
    let (before, after) =
        (if start > 0 { ELLIPSIS } else { "" }, if end < text.len() { ELLIPSIS } else { "" });
    let moved = |at: usize| at.min(end) - start + before.len();
    let matches = matches.iter().filter(|range| (start..end).contains(&range.start));
    Line {
        number,
        mark,
        text: format!("{before}{}{after}", &text[start..end]),
        matches: matches.map(|range| moved(range.start)..moved(range.end)).collect(),
    }
}

/// A bit for the second byte of a word, or all of them if it has none. The stem of `lying` is `lie`.
fn second(word: &[u8]) -> u32 {
    match word.get(1).map(u8::to_ascii_lowercase) {
        Some(b'y') => 1 << (b'i' % 32),
        Some(byte) => 1 << (byte % 32),
        None => u32::MAX,
    }
}

/// Finds a query's terms in lines of text.
pub(super) struct Highlighter<'q> {
    /// Each term's number and worth.
    terms: HashMap<&'q str, (usize, f32)>,
    /// By first byte, the [`second`] bytes that terms have. Stemming keeps both, so most words can be
    /// passed over without it.
    starts: [u32; 128],
}

impl<'q> Highlighter<'q> {
    pub fn new(terms: impl Iterator<Item = (&'q str, f32)>) -> Self {
        let terms: HashMap<_, _> =
            terms.enumerate().map(|(number, (term, worth))| (term, (number, worth))).collect();
        let mut starts = [0; 128];
        for term in terms.keys().map(|term| term.as_bytes()) {
            if let Some(seconds) =
                term.first().and_then(|&first| starts.get_mut(usize::from(first)))
            {
                *seconds |= second(term);
            }
        }
        Self { terms, starts }
    }

    fn could_match(&self, piece: &str) -> bool {
        let first = piece.bytes().next().unwrap_or_default().to_ascii_lowercase();
        let seconds = self.starts.get(usize::from(first));
        seconds.is_none_or(|seconds| seconds & second(piece.as_bytes()) != 0)
    }

    /// The unit's heading, and the `extra` lines that add most of the query to it. `defined` is a
    /// name whose first mention stands in for the heading of a unit that defines several.
    pub fn snippet(
        &self,
        segment: &Segment,
        unit: &UnitRecord,
        defined: Option<&str>,
        extra: usize,
    ) -> Result<Vec<Line>> {
        let text = segment.unit_text(unit)?;
        let lines = (unit.start_line..=unit.end_line).zip(text.lines());
        let mut lines: Vec<_> = lines
            .filter(|(_, text)| !text.trim().is_empty())
            .map(|(number, text)| self.mark(number, text))
            .collect();
        let mentions = |line: &Line| tokens::words(&line.text).any(|word| Some(word) == defined);
        let is_code = |line: &Line| {
            !line.text.trim_start().starts_with(['/', '*'])
                && !line.text.trim_start().starts_with("# ")
        };
        let definition =
            lines.iter().position(|(line, _)| defined.is_some() && is_code(line) && mentions(line));
        let is_titled = !matches!(unit.role(), Role::Block | Role::Continuation | Role::Data);
        let heading =
            lines.iter().position(|(line, _)| is_titled && line.number >= unit.heading_line);

        let mut novelty = vec![1.0; self.terms.len()];
        let mut chosen = Vec::new();
        for forced in definition
            .or(heading)
            .map(Some)
            .into_iter()
            .chain(std::iter::repeat(None))
            .take(extra + 1)
        {
            let worth = |terms: &[(usize, f32)]| {
                terms.iter().map(|&(term, worth)| worth * novelty[term]).sum::<f32>()
            };
            let best = lines
                .iter()
                .enumerate()
                .rev()
                .map(|(at, (_, terms))| (at, worth(terms)))
                .max_by(|a, b| a.1.total_cmp(&b.1));
            // Where no word matched, as in a hit by meaning, the opening lines say the most.
            let best = best.filter(|&(_, worth)| worth > 0.0 || chosen.len() < 2).map(|(at, _)| at);
            let Some(at) = forced.or(best) else { break };
            let (line, terms) = lines.remove(at);
            terms.iter().for_each(|&(term, _)| novelty[term] *= 0.25);
            chosen.push(clip(line));
        }
        chosen.sort_unstable_by_key(|line| line.number);
        Ok(chosen)
    }

    /// The line with its matches, and the distinct terms in it.
    fn mark(&self, number: u32, text: &str) -> (Line, Vec<(usize, f32)>) {
        let (mut matches, mut terms) = (Vec::new(), Vec::new());
        for word in tokens::word_ranges(text) {
            let (own, mut is_match) = (&text[word.clone()], false);
            if own.is_ascii() && !tokens::parts(own).any(|part| self.could_match(part)) {
                continue;
            }
            tokens::pieces(own, |piece, _| {
                if self.could_match(piece)
                    && let Some(term) = self.terms.get(&*tokens::stem(piece))
                {
                    is_match = true;
                    terms.extend(Some(*term).filter(|term| !terms.contains(term)));
                }
            });
            matches.extend(is_match.then_some(word));
        }
        (Line { number, text: text.trim_end().to_owned(), matches, ..Line::default() }, terms)
    }
}
