//! Holds access rules against the files that the repository has now.

use std::sync::Arc;

use winze_base::Result;
use winze_source::ScanScope;
use winze_store::Snapshot;
use winze_store::access::{Coverage, Grant, PathPattern, Policy, Verdict};

use super::Repository;

impl Repository {
    /// The rules that match no file. `None` while the index is incomplete: a rule that has matched
    /// nothing so far narrows it all the same, but may not be at fault. For the owner only.
    pub fn verdict(&self, policy: &Policy) -> Result<Option<Arc<Verdict>>> {
        let snapshot = self.store().snapshot()?;
        snapshot.manifest.is_whole().then(|| self.judge(policy, &snapshot)).transpose()
    }

    /// What the repository's own readers cover, and then each rule. For the owner only.
    pub fn coverage(&self, policy: &Policy) -> Result<Vec<Coverage>> {
        self.store().snapshot()?.coverage(policy).map_err(|error| self.store().noting(error))
    }

    /// What is left of `grant` in `snapshot`.
    pub(super) fn in_force<'p>(
        &self,
        grant: &Grant<'p>,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Grant<'p>> {
        grant.under(|policy| self.judge(policy, snapshot))
    }

    fn judge(&self, policy: &Policy, snapshot: &Arc<Snapshot>) -> Result<Arc<Verdict>> {
        // If they cannot be listed, they vouch for no rule.
        let forgotten = || self.forgotten_files().unwrap_or_default();
        snapshot.verdict(policy, forgotten).map_err(|error| self.store().noting(error))
    }

    /// The disk is asked, since a pattern stays on the list after its files have moved.
    pub(super) fn forgotten_files(&self) -> Result<Vec<String>> {
        if self.is_replica {
            return self.published_forgotten_files();
        }
        let forgotten = self.forgotten_list()?;
        let start = |glob: &String| Ok(PathPattern::new(glob)?.start().to_owned());
        let starts = forgotten.globs().iter().map(start).collect::<Result<Vec<_>>>()?;
        if starts.is_empty() {
            return Ok(starts);
        }
        let scope = if starts.iter().any(String::is_empty) {
            ScanScope::All
        } else {
            ScanScope::Paths(starts)
        };
        let paths = self.source.scan(&scope)?.entries.into_iter().map(|entry| entry.path);
        Ok(paths.filter(|path| forgotten.matching(path).is_some()).collect())
    }
}
