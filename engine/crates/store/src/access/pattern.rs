//! Folders, files and globs, as access rules, filters and `forget` all name them.

use std::path::Path;
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};
use regex_automata::hybrid::dfa::DFA;
use roaring::RoaringBitmap;
use winze_base::{Error, Result};

use super::places::path_in;
use super::sweep::{Sweep, automaton};
use crate::segment::{Collection, Segment};

const MAX_PATTERN_BYTES: usize = 4096;
/// From so many paths on, an automaton is worth building.
const SWEEP_FROM: usize = 256;
const GLOB_SYNTAX: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A set of paths. What matches a folder matches everything below it.
///
/// A plain name starts at the root. A glob with no `/`, such as `*.py`, matches at any depth. A name
/// in brackets, as in `app/[id]/page.tsx`, is that name and no class of characters.
#[derive(Debug)]
pub struct PathPattern {
    literal: String,
    glob: Option<Box<Globs>>,
    /// Every match starts with this much of `literal`.
    prefix: usize,
}

#[derive(Debug)]
struct Globs {
    each: Vec<Glob>,
    set: GlobSet,
    automaton: OnceLock<Option<DFA>>,
}

impl PathPattern {
    pub fn new(text: &str) -> Result<Self> {
        let invalid = |why: &dyn std::fmt::Display| bad_pattern(text, why);
        if text.len() > MAX_PATTERN_BYTES {
            return Err(invalid(&format_args!("the limit is {MAX_PATTERN_BYTES} bytes")));
        }
        let mut steps: Vec<_> = steps(text).collect();
        if steps.contains(&"..") {
            return Err(invalid(&"paths start at the repository's root, and cannot hold `..`"));
        }
        let mut is_folder = text.ends_with('/');
        while steps.pop_if(|step| *step == "**").is_some() {
            is_folder = true;
        }
        let literal = steps.join("/");
        let Some(first_glob) = steps.iter().position(|step| is_glob(step)) else {
            return Ok(Self { prefix: literal.len(), literal, glob: None });
        };
        let depth = if is_at_any_depth(text) { "**/" } else { "" };
        let escaped = steps
            .iter()
            .map(|&step| if is_glob(step) { step.to_owned() } else { globset::escape(step) });
        let escaped = escaped.collect::<Vec<_>>().join("/");
        let mut each = Vec::new();
        for below in &["", "/**"][usize::from(is_folder)..] {
            let glob = GlobBuilder::new(&format!("{depth}{escaped}{below}"))
                .literal_separator(true)
                .build();
            each.push(glob.map_err(|error| invalid(error.kind()))?);
        }
        let set = GlobSet::new(&each).map_err(|error| invalid(error.kind()))?;
        let glob = Some(Box::new(Globs { each, set, automaton: OnceLock::new() }));
        Ok(Self { prefix: steps[..first_glob].join("/").len(), literal, glob })
    }

    /// The file or folder that holds all matches. Empty for the root.
    pub fn start(&self) -> &str {
        &self.literal[..self.prefix]
    }

    pub fn matches(&self, path: &str) -> bool {
        let below = path.strip_prefix(&self.literal);
        self.literal.is_empty()
            || below.is_some_and(|below| below.is_empty() || below.starts_with('/'))
            || self.glob.as_ref().is_some_and(|glob| glob.set.is_match(path))
    }

    fn sweep(&self) -> Option<Sweep<'_>> {
        let glob = self.glob.as_ref()?;
        Sweep::new(glob.automaton.get_or_init(|| automaton(&glob.each)).as_ref()?)
    }

    /// The same as [`Self::matches`] for a path that is not below the literal.
    fn matches_in_turn<'a>(&self, sweep: &mut Sweep<'a>, path: &'a [u8]) -> bool {
        path == self.literal.as_bytes()
            || sweep.matches(path).unwrap_or_else(|| self.matches(&String::from_utf8_lossy(path)))
    }

    /// Whether it could match a path that starts with `at`, which is empty or has a last slash.
    pub(super) fn may_match_in(&self, at: &str) -> bool {
        let (fixed, at) = (Path::new(&self.literal[..self.prefix]), Path::new(at));
        fixed.starts_with(at) || at.starts_with(fixed)
    }

    /// The places of `segment` that match.
    pub(crate) fn select(&self, segment: &Segment) -> Result<RoaringBitmap> {
        let mut selected = RoaringBitmap::new();
        let candidates = segment.places_starting_with(self.start())?;
        if candidates.is_empty() || self.literal.is_empty() {
            selected.insert_range(candidates);
            return Ok(selected);
        }
        // A folder is one run, whose paths need no looking at.
        let folder = segment.places_starting_with(&format!("{}/", self.literal))?;
        let others = (candidates.start..folder.start).chain(folder.end..candidates.end);
        let is_many = segment.collection() == Collection::Files && candidates.len() >= SWEEP_FROM;
        if let Some(mut sweep) = is_many.then(|| self.sweep()).flatten() {
            let (mut numbers, mut found) = (others.clone(), Vec::new());
            segment.for_each_path(others, |_, path| {
                found.extend(numbers.next().filter(|_| self.matches_in_turn(&mut sweep, path)));
            })?;
            selected.extend(found);
        } else {
            for number in others {
                if self.matches(path_in(segment, segment.place(number)?.0)) {
                    selected.insert(number);
                }
            }
        }
        selected.insert_range(folder);
        Ok(selected)
    }
}

pub(super) fn bad_pattern(text: &str, why: &dyn std::fmt::Display) -> Error {
    let shown = &text[..text.floor_char_boundary(200)];
    Error::Invalid(format!("bad path pattern {shown:?}: {why}"))
}

pub(super) fn steps(text: &str) -> impl Iterator<Item = &str> {
    text.split('/').filter(|&step| !matches!(step, "" | "."))
}

/// Whether `text`, if it is a glob, need not start at the root.
pub(super) fn is_at_any_depth(text: &str) -> bool {
    !text.trim_end_matches('/').contains('/')
}

pub(super) fn is_glob(step: &str) -> bool {
    let after_brackets =
        step.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')).map(|(_, after)| after);
    let is_bracketed =
        after_brackets.is_some_and(|after| after.is_empty() || after.starts_with('.'));
    step.contains(GLOB_SYNTAX) && (!is_bracketed || step.contains(['*', '?', '{']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_matches_what_each_path_does_by_itself() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut join = |pieces: &[&str], most| -> String {
            (0..rng.usize(1..most)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
        };
        let steps = ["a", "b", "/", "/", ".h", "é", "\n", "include/", "[id]"];
        let mut paths: Vec<_> = (0..400).map(|_| join(&steps, 12)).collect();
        paths.sort();
        let (mut swept, mut matched) = (0, 0);
        for _ in 0..300 {
            let text =
                join(&["a", "/", "*", "**/", ".h", "?", "{a,é}", "[!a]", "include/", "[id]"], 6);
            let Ok(pattern) = PathPattern::new(&text) else { continue };
            let Some(mut sweep) = pattern.sweep() else { continue };
            let below = format!("{}/", pattern.literal);
            for path in paths.iter().filter(|path| !path.starts_with(&below)) {
                let is_match = pattern.matches_in_turn(&mut sweep, path.as_bytes());
                assert_eq!(is_match, pattern.matches(path), "{text:?} and {path:?}");
                (swept, matched) = (swept + 1, matched + u32::from(is_match));
            }
        }
        assert!(swept > 50_000 && matched > 2000, "{swept} and {matched}");
    }

    #[test]
    fn patterns_match_what_people_mean() {
        for (pattern, matched, unmatched) in [
            ("pay", "pay/a.rs", "payments/a.rs"),
            ("./pay/", "pay/x/a.rs", "x/pay/a.rs"),
            ("/pay/**", "pay/x/a.rs", "pay.rs"),
            ("*.py", "a/b/c.py", "a/b/c.pyc"),
            ("src/*.rs", "src/a.rs", "src/x/a.rs"),
            ("**/secret", "a/secret/key", "a/secrets/key"),
            ("**/secret/**", "secret/line\nbreak", "secrets/key"),
            ("app/(shop)/[id]", "app/(shop)/[id]/page.tsx", "app/(shop)/i/page.tsx"),
            ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/d/page.tsx"),
            ("[Ss]ecret/*.[ch]", "secret/a.h", "secret/a.o"),
            ("teams/*/**", "teams/red/plan", "teams/salaries.csv"),
            ("teams/*/", "teams/red/plan", "teams/salaries.csv"),
            ("{a,b}/c", "b/c/d", "c/c"),
        ] {
            let pattern = PathPattern::new(pattern).unwrap();
            assert!(pattern.matches(matched) && !pattern.matches(unmatched), "{pattern:?}");
        }
        assert!(["**", ".", "/"].iter().all(|all| PathPattern::new(all).unwrap().matches("a/b")));
        assert!(PathPattern::new("a/[").is_err() && PathPattern::new("../a").is_err());
    }
}
