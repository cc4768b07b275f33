//! Folders, files and globs, as access rules, filters and `forget` all name them.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use roaring::RoaringBitmap;
use winze_base::{Error, Result};

use super::places::path_in;
use crate::segment::Segment;

const MAX_PATTERN_BYTES: usize = 4096;
const GLOB_SYNTAX: [char; 5] = ['*', '?', '[', '{', '\\'];

/// A set of paths. What matches a folder matches everything below it.
///
/// A plain name starts at the root. A glob with no `/`, such as `*.py`, matches at any depth. A name
/// in brackets, as in `app/[id]/page.tsx`, is that name and no class of characters.
#[derive(Debug)]
pub struct PathPattern {
    literal: String,
    glob: Option<GlobSet>,
    /// Every match starts with this much of `literal`.
    prefix: usize,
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
        let mut globs = GlobSet::builder();
        for below in &["", "/**"][usize::from(is_folder)..] {
            let glob = GlobBuilder::new(&format!("{depth}{escaped}{below}"))
                .literal_separator(true)
                .build();
            globs.add(glob.map_err(|error| invalid(error.kind()))?);
        }
        let glob = Some(globs.build().map_err(|error| invalid(error.kind()))?);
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
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(path))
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
        for number in (candidates.start..folder.start).chain(folder.end..candidates.end) {
            if self.matches(path_in(segment, segment.place(number)?.0)) {
                selected.insert(number);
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
