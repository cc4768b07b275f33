//! How a policy's rules stand towards one commit of an index: which match no file, and what the
//! others cover.

use std::any::Any;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use roaring::RoaringBitmap;
use winze_base::{Result, lock};

use super::Policy;
use crate::segment::{FileId, Segment};

/// The files of one commit of an index.
pub(crate) trait Files: Any + Send + Sync {
    /// Each segment of files, with those of them that are deleted.
    fn file_segments(&self) -> impl Iterator<Item = (&Arc<Segment>, &RoaringBitmap)>;
}

/// A rule that is not optional, and matches no file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unmatched {
    /// Its place among the rules, from 1.
    pub rule: u32,
    /// Its path, or one alternative of it.
    pub path: String,
}

/// The rules that match no file. Each may have been meant for any, so only those whom all of them
/// name may read anything.
#[derive(Debug, Default)]
pub struct Verdict {
    /// In the order of the rules.
    pub unmatched: Vec<Unmatched>,
    was_told: AtomicBool,
}

impl Verdict {
    /// True once, and again only after the verdict has changed.
    pub fn is_news(&self) -> bool {
        !self.was_told.swap(true, Relaxed)
    }
}

/// What one rule covers. Files that have no text in the index count too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The files that it matches.
    pub matched: u64,
    /// Those that no later rule matches.
    pub decided: u64,
    /// The files that it narrows because it may have been meant for them.
    pub near: u64,
    /// The first of those.
    pub near_example: Option<String>,
}

impl Policy {
    /// `forgotten` lists the files that exist but are kept out of the index. It is called only if
    /// some rule matches nothing else.
    pub(crate) fn verdict(
        &self,
        files: &Arc<impl Files>,
        forgotten: impl FnOnce() -> Vec<String>,
    ) -> Result<Arc<Verdict>> {
        let mut last = lock(&self.verdict);
        let (of, verdict) = &mut *last;
        if of.as_ref().is_some_and(|of| std::ptr::addr_eq(of.as_ptr(), Arc::as_ptr(files))) {
            return Ok(verdict.clone());
        }
        let mut wanted = BTreeSet::new();
        for (number, rule) in (0..).zip(&self.rules).filter(|(_, rule)| !rule.optional) {
            let alternatives = (0..rule.alternatives.len()).map(Some);
            wanted.extend(alternatives.chain([None]).map(|at| (number, at)));
        }
        for (segment, deleted) in files.file_segments() {
            for (rule, at, matched) in &self.compile(segment)?.matched {
                if !matched.is_subset(deleted) {
                    wanted.remove(&(*rule, *at));
                }
            }
        }
        let forgotten = if wanted.is_empty() { Vec::new() } else { forgotten() };
        let mut unmatched = Vec::<Unmatched>::new();
        for (number, at) in wanted {
            let rule = &self.rules[number as usize];
            let alternative = at.map(|at| &rule.alternatives[at]);
            let matches = |path: &String| {
                rule.pattern.matches(path) && alternative.is_none_or(|(_, it)| it.matches(path))
            };
            if unmatched.last().is_none_or(|it| it.rule != number) && !forgotten.iter().any(matches)
            {
                let path = alternative.map_or(&rule.path, |(text, _)| text).clone();
                unmatched.push(Unmatched { rule: number, path });
            }
        }
        if verdict.unmatched != unmatched {
            *verdict = Arc::new(Verdict { unmatched, was_told: false.into() });
        }
        *of = Some(Arc::downgrade(files) as _);
        Ok(verdict.clone())
    }

    /// For the repository's own readers, and then for each rule.
    pub(crate) fn coverage(&self, files: &impl Files) -> Result<Vec<Coverage>> {
        let mut all = vec![Coverage::default(); self.rules.len()];
        for (segment, deleted) in files.file_segments() {
            let compiled = self.compile(segment)?;
            for (rule, _, files) in compiled.matched.iter().filter(|(_, at, _)| at.is_none()) {
                all[*rule as usize].matched += files.difference_len(deleted);
            }
            for (rule, files) in &compiled.decided {
                all[*rule as usize].decided += files.difference_len(deleted);
            }
            for (rule, files) in &compiled.near {
                let (coverage, files) = (&mut all[*rule as usize], files - deleted);
                coverage.near += files.len();
                if let Some(first) = files.min() {
                    let path = segment.path(segment.file(FileId(first))?)?.to_owned();
                    coverage.near_example =
                        coverage.near_example.take().into_iter().chain([path]).min();
                }
            }
        }
        Ok(all)
    }
}
