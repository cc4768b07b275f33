//! The reply of `list_repos`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use winze_engine::Status;

use super::{LONGEST_REPLY, ROOM, Reply, count, most_that_fit, write_notes};
use crate::visible::Shown;

/// In a reply that has to be cut.
const MOST_BRANCHES: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReposReply {
    pub repos: Vec<RepoStatus>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Shown>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ready,
    Building,
    Unindexed,
    Failed,
}

/// How far a repository's answers can be trusted.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RepoAge {
    pub name: Shown,
    pub state: State,
    /// Since the index was last known to match its source.
    pub age_seconds: u64,
    /// The share of vectors built.
    pub embedded: f64,
    /// The commit that `revision` stood for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Shown>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RepoStatus {
    #[serde(flatten)]
    pub age: RepoAge,
    pub revision: Option<Shown>,
    /// The branches and tags that a call may name as its `revision`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<Shown>,
    pub files: u64,
    #[serde(rename = "chunks")]
    pub units: u64,
    /// The number of files in each.
    pub languages: BTreeMap<Shown, u64>,
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(flatten)]
    pub access: Option<Access>,
}

/// What `winze status` tells the owner besides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub index: Shown,
    pub index_bytes: u64,
}

/// What `winze status` tells the owner of who reads what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Access {
    /// The first stands for the repository's own `readers`.
    pub rules: Vec<RuleStatus>,
    /// The readers that no `[[user]]` of the tenant is among.
    pub groups_without_users: BTreeSet<Shown>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RuleStatus {
    pub path: Shown,
    pub readers: Vec<Shown>,
    pub optional: bool,
    /// The number of files that it matches.
    pub matches: u64,
    /// Those of them that no later rule matches.
    pub decides: u64,
    /// The number of other files that it may have been meant for.
    pub narrows: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub narrows_example: Option<Shown>,
    /// The path or alternative that matches no file, and so narrows the whole repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmatched: Option<Shown>,
}

impl RepoStatus {
    /// `None` is a repository whose index cannot be opened.
    pub fn new(name: &str, status: Option<&Status>) -> Self {
        let state = match status.map(|status| &status.state) {
            Some(winze_engine::State::Ready) => State::Ready,
            Some(winze_engine::State::Building) => State::Building,
            Some(winze_engine::State::Unindexed) => State::Unindexed,
            _ => State::Failed,
        };
        let languages = status.iter().flat_map(|status| &status.languages);
        Self {
            age: RepoAge {
                name: Shown::name(name),
                state,
                age_seconds: status.map_or(0, |status| status.age.as_secs()),
                // Rounded down, so that only a complete index shows 1.
                embedded: status.map_or(0.0, |s| f64::from((s.embedded * 100.0).floor()) / 100.0),
                commit: None,
            },
            branches: Vec::new(),
            revision: status.and_then(|status| status.revision.as_deref()).map(Shown::name),
            files: status.map_or(0, |status| status.files),
            units: status.map_or(0, |status| status.units),
            languages: languages.map(|(name, files)| (Shown::name(name), *files)).collect(),
            place: None,
            access: None,
        }
    }

    pub fn branch_list(&self) -> String {
        self.branches.iter().map(|name| &**name).collect::<Vec<_>>().join(", ")
    }

    /// As in `rust 90, markdown 12`, the commonest first.
    pub fn language_list(&self) -> String {
        let mut languages: Vec<_> = self.languages.iter().collect();
        languages.sort_by_key(|(_, files)| std::cmp::Reverse(**files));
        let languages = languages.iter().map(|(name, files)| format!("{name} {files}"));
        languages.collect::<Vec<_>>().join(", ")
    }
}

impl ReposReply {
    /// Gives up detail before it gives up a repository.
    pub fn fit(&mut self) {
        if self.size() <= ROOM {
            return;
        }
        self.notes.truncate(3);
        self.repos.iter_mut().for_each(|repo| repo.languages.clear());
        if self.repos.iter().any(|repo| repo.branches.len() > MOST_BRANCHES) {
            self.repos.iter_mut().for_each(|repo| repo.branches.truncate(MOST_BRANCHES));
            let note = format!("Only the first {MOST_BRANCHES} branches of each are listed.");
            self.notes.push(Shown::message(&note));
        }
        let all = std::mem::take(&mut self.repos);
        let kept = most_that_fit(all.len(), |kept| {
            self.repos = all[..kept].to_vec();
            self.size() <= ROOM
        });
        self.repos = all[..kept].to_vec();
        self.notes.push(Shown::message(&format!(
            "To stay under {LONGEST_REPLY} characters, this lists {kept} of {} repositories, without \
             their languages. A search covers them all.",
            all.len()
        )));
    }
}

impl Reply for ReposReply {
    fn files(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }
}

impl Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ready => "ready",
            Self::Building => "building",
            Self::Unindexed => "unindexed",
            Self::Failed => "failed",
        })
    }
}

impl Display for RepoAge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, state, age_seconds, embedded, commit } = self;
        write!(f, "{name}: {state}, {age_seconds} s old, {:.0}% embedded", embedded * 100.0)?;
        commit.iter().try_for_each(|commit| write!(f, ", at commit {commit}"))
    }
}

impl Display for RuleStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let readers: Vec<_> = self.readers.iter().map(|group| &**group).collect();
        let readers = if readers.is_empty() { "nobody".into() } else { readers.join(", ") };
        write!(f, "{} for {readers}: {}", self.path, count(self.decides, "file"))?;
        if self.matches > self.decides {
            write!(f, ", and {} left to later rules", self.matches - self.decides)?;
        }
        if self.optional {
            write!(f, "; optional")?;
        }
        if let Some(example) = &self.narrows_example {
            let files = count(self.narrows, "file");
            write!(f, "; narrows {files} that it may be meant for, such as {example}")?;
        }
        if let Some(path) = &self.unmatched {
            write!(f, "; narrows the whole repository, since no file matches {path}")?;
        }
        Ok(())
    }
}

impl Display for ReposReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "repositories: {}", self.repos.len())?;
        for repo in &self.repos {
            write!(
                f,
                "\n{}; {}, {}",
                repo.age,
                count(repo.files, "file"),
                count(repo.units, "unit")
            )?;
            if let Some(revision) = &repo.revision {
                write!(f, "; revision {revision}")?;
            }
            if !repo.branches.is_empty() {
                write!(f, "; branches {}", repo.branch_list())?;
            }
            if !repo.languages.is_empty() {
                write!(f, "; {}", repo.language_list())?;
            }
        }
        write_notes(f, &self.notes)
    }
}
