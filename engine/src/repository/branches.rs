//! The branches and tags that a server offers. They are indexed ahead of any request, and a name
//! moves on to a new commit only once that is searchable.

use std::collections::BTreeMap;

use regex::RegexSet;
use winze_base::{Budget, Error, Result};
use winze_store::Folder;

use super::{Repository, annex};
use crate::index::Progress;

/// In the index's folder. It holds JSON: the commit that is served for each name.
const SERVED: &str = "branches";
/// A commit is not taken for a name before this many digits.
const SHORTEST_ID: usize = 7;
const MOST_NAMED: usize = 20;

pub(super) struct Branches(RegexSet);

/// A file that is damaged counts as empty, until the next refresh writes it again.
pub(super) fn served_in(index: &Folder) -> Result<BTreeMap<String, String>> {
    let bytes = index.storage.read_if_there(&index.path.join(SERVED))?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default())
}

pub(super) fn serve(index: &Folder, served: &BTreeMap<String, String>) -> Result<()> {
    index
        .storage
        .replace(&index.path.join(SERVED), &serde_json::to_vec(served).expect("plain data"))
}

impl Repository {
    /// Offers only the branches and tags that match one of `patterns` as [revisions](Self::revision).
    /// In a pattern `*` stands for anything but `/`, and `**` for anything.
    pub fn with_branches(mut self, patterns: &[String]) -> Result<Self> {
        let regex = |pattern: &String| {
            format!("^{}$", regex::escape(pattern).replace(r"\*\*", ".*").replace(r"\*", "[^/]*"))
        };
        let patterns = RegexSet::new(patterns.iter().map(regex));
        self.branches = Some(Branches(patterns.map_err(|why| Error::Invalid(why.to_string()))?));
        Ok(self)
    }

    /// Whether it was given any pattern of branches.
    pub(crate) fn has_branches(&self) -> bool {
        self.branches.as_ref().is_some_and(|Branches(patterns)| !patterns.is_empty())
    }

    /// The branches and tags that it offers and has indexed, each with its commit.
    pub fn branches(&self) -> Result<BTreeMap<String, String>> {
        let Some(Branches(patterns)) = self.branches.as_ref().filter(|_| self.has_branches())
        else {
            return Ok(BTreeMap::new());
        };
        let mut served = served_in(self.store().folder())?;
        served.retain(|name, _| patterns.is_match(name));
        Ok(served)
    }

    /// The commit that is served for `name`, which may also be the start of its id. Git is not asked.
    pub(super) fn served_commit(&self, name: &str) -> Result<String> {
        let served = self.branches()?;
        let is_meant = |id: &&String| name.len() >= SHORTEST_ID && id.starts_with(name);
        if let Some(commit) = served.get(name).or_else(|| served.values().find(is_meant)) {
            return Ok(commit.clone());
        }
        let names: Vec<_> = served.keys().take(MOST_NAMED).map(String::as_str).collect();
        let is_listed = self.branches.as_ref().is_some_and(|it| it.0.is_match(name));
        let yet = if is_listed { ", which does not exist or is still being indexed" } else { "" };
        let mend = match names.len() {
            _ if !self.has_branches() => "its configuration names no `branches`".into(),
            0 => "no branch is indexed yet".into(),
            named if named < served.len() => "list_repos names the branches".into(),
            _ => format!("choose from: {}", names.join(", ")),
        };
        let repo = &self.settings.name;
        Err(Error::NoRevision(format!("{repo} does not serve the revision {name:?}{yet}; {mend}")))
    }

    /// Indexes the branches that are new or have moved, and drops those that are gone. One that fails
    /// keeps its last commit, and does not stop the others. Returns whether anything was indexed.
    pub fn refresh_branches(
        &self,
        budget: &Budget,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<bool> {
        let (Some(Branches(patterns)), index) = (&self.branches, self.store().folder()) else {
            return Ok(false);
        };
        if patterns.is_empty() && !index.has(SERVED) {
            return Ok(false);
        }
        let _lock = index.storage.lock(&self.store().lock_path(SERVED), budget)?;
        let mut wanted =
            if patterns.is_empty() { BTreeMap::new() } else { self.other_states()?.named()? };
        wanted.retain(|name, _| patterns.is_match(name));

        let mut served = served_in(index)?;

        if served.extract_if(.., |name, _| !wanted.contains_key(name)).count() > 0 {
            serve(index, &served)?;
        }
        let mut outcome = Ok(false);
        for (name, commit) in wanted {
            let mut update = || {
                let revision = self.revision_of(&commit)?;
                let is_new = !revision.is_current()?;
                if is_new {
                    revision.refresh(budget, progress)?;
                    revision.compact(budget)?;
                }
                if served.insert(name.clone(), commit.clone()).as_ref() != Some(&commit) {
                    serve(index, &served)?;
                }
                Ok(is_new)
            };
            outcome = match (outcome, update()) {
                (_, Err(error @ (Error::Cancelled | Error::Busy { .. }))) => return Err(error),
                (Ok(_), Err(error)) => Err(Error::Source(format!("the branch {name:?}: {error}"))),
                (earlier, now) => earlier.map(|any| any || now.is_ok_and(|is_new| is_new)),
            };
        }
        annex::drop_unserved(index)?;
        self.close_dropped();
        outcome
    }

    /// If this index `is_done`, does `work` on that of each branch. Returns whether all are done.
    pub(super) fn then_each_branch(
        &self,
        mut is_done: bool,
        mut work: impl FnMut(&Self) -> Result<bool>,
    ) -> Result<bool> {
        for commit in if is_done { self.branches()? } else { BTreeMap::new() }.values() {
            is_done &= work(&self.revision_of(commit)?.own)?;
        }
        Ok(is_done)
    }
}
