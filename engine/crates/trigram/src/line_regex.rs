//! Finds the lines of a block that match a regex, without splitting the block into lines.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use regex_automata::meta::{Cache, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::pool::Pool;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::literal::Extractor;
use regex_syntax::hir::{Hir, HirKind};
use winze_base::{Error, Result};

use super::counter::LineCounter;
use super::line::line_around;

const MAX_COMPILED_BYTES: usize = 10 << 20;
/// Each thread's lazy DFA may grow to this. It must hold a few states of the largest regex.
const DFA_CACHE_BYTES: usize = 16 << 20;
/// How many places in a regex are tried for a needle, and how many parts one needle may span.
const NEEDLE_PLACES: usize = 24;
const NEEDLE_PARTS: usize = 5;
/// A [`LineCounter`] is built after so many bytes, which take longer to search than it does to build.
const COUNTER_AFTER: usize = if cfg!(test) { 0 } else { 8 << 20 };

pub(crate) struct LineRegex {
    regex: Regex,
    /// Finds text that every match holds. Since a match stays in its line, that text may come from
    /// anywhere in the regex, which the regex library cannot assume.
    needle: Option<Prefilter>,
    /// Whether the needle is all that there is to match.
    is_literal: bool,
    hir: Hir,
    counted_bytes: AtomicUsize,
    counter: OnceLock<Option<LineCounter>>,
    /// A thread takes a cache once for a block, not once for a line.
    caches: Pool<Cache, Box<dyn Fn() -> Cache + Send + Sync>>,
}

impl LineRegex {
    /// `hir` must not be able to match a line feed.
    pub fn new(hir: &Hir) -> Result<Self> {
        let config = Regex::config()
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(DFA_CACHE_BYTES)
            .which_captures(WhichCaptures::Implicit)
            .onepass(false);
        let regex = Regex::builder().configure(config).build_from_hir(hir).map_err(|_| {
            Error::Invalid(format!(
                "the regex compiles to more than {} MB, which is the limit; lower its counted \
                 repetitions, or write ASCII classes such as [a-z0-9_] in place of \\w",
                MAX_COMPILED_BYTES >> 20
            ))
        })?;
        let shared = regex.clone();
        let caches = Pool::new(Box::new(move || shared.create_cache()) as Box<_>);
        let needle = best_needle(hir);
        let is_literal = match (hir.kind(), &needle) {
            (HirKind::Literal(literal), Some(needle)) => {
                needle.max_needle_len() == literal.0.len() && !literal.0.ends_with(b"\r")
            }
            _ => false,
        };
        let (counted_bytes, counter) = Default::default();
        Ok(Self { regex, needle, is_literal, hir: hir.clone(), counted_bytes, counter, caches })
    }

    pub fn for_each_line(
        &self,
        text: &[u8],
        mut visit: impl FnMut(Range<usize>, Range<usize>) -> bool,
    ) {
        let (mut cache, mut from) = (self.caches.get(), 0);
        while let Some((line, _)) = self.next_candidate(&mut cache, text, &mut from) {
            let found = self.regex.search_with(&mut cache, &Input::new(&text[line.clone()]));
            if let Some(found) = found
                && !visit(line.clone(), line.start + found.start()..line.start + found.end())
            {
                return;
            }
        }
    }

    /// Quicker than visiting, because it need not find where a match starts.
    pub fn count_lines(&self, text: &[u8]) -> u64 {
        let (mut from, mut count) = (0, 0);
        if let Some(needle) = self.needle.as_ref().filter(|_| self.is_literal) {
            while let Some(found) = needle.find(text, (from..text.len()).into()) {
                let rest = memchr::memchr(b'\n', &text[found.end..]);
                (from, count) = (rest.map_or(text.len(), |at| found.end + at), count + 1);
            }
            return count;
        }
        let counter = self.counter(text.len()).filter(|_| memchr::memchr(b'\r', text).is_none());
        let Some(counter) = counter else { return self.count_by_regex(text) };
        let judge = |text| counter.count(text).unwrap_or_else(|| self.count_by_regex(text));
        // Beyond ASCII, a word's boundary takes the slowest of the library's engines, so that gets only
        // the lines that need it.
        while self.hir.properties().look_set().contains_word_unicode()
            && let Some(at) = first_beyond_ascii(&text[from..])
        {
            let (line, next) = line_around(text, from + at);
            count += judge(&text[from..line.start]) + self.count_by_regex(&text[line]);
            from = next;
        }
        count + judge(&text[from..])
    }

    fn count_by_regex(&self, text: &[u8]) -> u64 {
        let (mut cache, mut from, mut count) = (self.caches.get(), 0, 0);
        while let Some((line, certain)) = self.next_candidate(&mut cache, text, &mut from) {
            let line = Input::new(&text[line]).earliest(true);
            count += u64::from(certain || self.regex.search_half_with(&mut cache, &line).is_some());
        }
        count
    }

    /// A needle of one byte is found too often to be of use.
    fn counter(&self, bytes: usize) -> Option<&LineCounter> {
        if let Some(counter) = self.counter.get() {
            return counter.as_ref();
        }
        let is_slow = self.needle.as_ref().is_none_or(|needle| needle.max_needle_len() < 2);
        let is_due =
            is_slow && self.counted_bytes.fetch_add(bytes, Relaxed) + bytes > COUNTER_AFTER;
        is_due.then(|| self.counter.get_or_init(|| LineCounter::new(&self.hir)))?.as_ref()
    }

    pub fn matches(&self, line: &[u8]) -> impl Iterator<Item = Range<usize>> {
        self.regex.find_iter(line).map(|found| found.range())
    }

    /// The next line that may match, and whether it is known to. Moves `from` past it.
    fn next_candidate(
        &self,
        cache: &mut Cache,
        text: &[u8],
        from: &mut usize,
    ) -> Option<(Range<usize>, bool)> {
        if *from >= text.len() {
            return None;
        }
        let at = match &self.needle {
            Some(needle) => needle.find(text, (*from..text.len()).into())?.start,
            None => {
                let rest = Input::new(text).range(*from..).earliest(true);
                self.regex.search_half_with(cache, &rest)?.offset()
            }
        };
        let (line, next) = line_around(text, at);
        *from = next;
        // An empty match can lie between CR and LF, or after the last line.
        let certain = self.needle.is_none() && at <= line.end;
        (line.start < text.len()).then_some((line, certain))
    }
}

fn first_beyond_ascii(text: &[u8]) -> Option<usize> {
    let start = 64 * text.chunks(64).position(|bytes| !bytes.is_ascii())?;
    Some(start + text[start..].iter().position(|byte| !byte.is_ascii())?)
}

fn best_needle(hir: &Hir) -> Option<Prefilter> {
    let parts = match hir.kind() {
        HirKind::Concat(parts) => parts,
        _ => std::slice::from_ref(hir),
    };
    let mut extractor = Extractor::new();
    extractor.limit_total(64);
    let needles = (0..parts.len().min(NEEDLE_PLACES)).filter_map(|start| {
        let window = Hir::concat(parts[start..].iter().take(NEEDLE_PARTS).cloned().collect());
        let mut needles = extractor.extract(&window);
        needles.make_inexact();
        needles.optimize_for_prefix_by_preference();
        let (shortest, count) = (needles.min_literal_len()?, needles.len()?);
        // The search for several strings looks at four bytes of each, at most.
        let strength = shortest.min(if count == 1 { 32 } else { 4 });
        (shortest > 0).then_some(((strength, Reverse(count)), needles))
    });
    let (_, best) = needles.max_by_key(|(merit, _)| *merit)?;
    Prefilter::new(MatchKind::LeftmostFirst, best.literals()?).filter(Prefilter::is_fast)
}
