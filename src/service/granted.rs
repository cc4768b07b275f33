//! What one caller may see of one catalog.

use std::path::Path;
use std::time::Duration;

use winze_engine::access::{Grant, Principal};
use winze_engine::{Error, Repository, State, Status, View};

use super::readying::{Needs, Uses};
use super::{Caller, Catalog, OpenRepo, ServedRepo, Upkeep};
use crate::config::Source;
use crate::reply::{Failure, Fault, RepoStatus, word};

const MOST_NAMED: usize = 40;

/// The repositories that exist for one caller, each with their grant.
pub struct Granted<'a> {
    owner: bool,
    grants: Vec<(&'a ServedRepo, Grant<'a>)>,
    /// The time that one call may take.
    deadline: Duration,
    needs: Needs,
}

/// The views of them at one moment, and what there is to say about them.
#[derive(Default)]
pub struct Views {
    pub views: Vec<View>,
    pub repos: Vec<RepoStatus>,
    pub notes: Vec<String>,
    /// That an index is behind or empty. A search leaves these out, since the engine says the same.
    pub caveats: Vec<String>,
}

impl Views {
    /// That of a call's only repository.
    pub fn first(&self) -> Result<&View, Error> {
        self.views.first().ok_or_else(|| Error::Source(self.notes.join(" ")))
    }
}

impl Catalog {
    /// `None` for the owner.
    pub(super) fn principal(&self, caller: &Caller) -> Result<Option<Principal>, Failure> {
        Ok(match caller {
            Caller::Owner => None,
            Caller::User(name) => {
                let user = self.config.users.iter().find(|user| user.name == *name);
                let unknown = format_args!("the configuration has no [[user]] named {name:?}");
                Some(user.ok_or_else(|| Fault::Unauthenticated.because(unknown))?.principal())
            }
            Caller::Subject { tenant, groups, .. } => {
                Some(Principal { tenant: tenant.clone(), groups: groups.clone() })
            }
            Caller::Unknown => {
                return Err(Fault::Unauthenticated.because("the caller is not identified"));
            }
        })
    }

    /// The repositories that exist for `caller`: all of them, or the one called `name`.
    pub fn granted(&self, caller: &Caller, name: Option<&str>) -> Result<Granted<'_>, Failure> {
        let principal = self.principal(caller)?;
        let grants = self.repos.iter().filter_map(|served| match &principal {
            Some(principal) => Some((served, served.policy.grant(principal)?)),
            None => Some((served, Grant::everything())),
        });
        let (owner, deadline) = (caller.is_owner(), self.config.limits.deadline());
        let mut granted =
            Granted { owner, grants: grants.collect(), deadline, needs: Needs::default() };
        if let Some(name) = name {
            let named = |served: &ServedRepo| served.repo.name == name;
            if !granted.repos().any(named) {
                let names = granted.names();
                return Err(Fault::NotFound
                    .because(format_args!("no repository is named {name:?}; {names}")));
            }
            granted.grants.retain(|(served, _)| named(served));
        }
        Ok(granted)
    }
}

impl<'a> Granted<'a> {
    pub fn repos(&self) -> impl Iterator<Item = &'a ServedRepo> {
        self.grants.iter().map(|(served, _)| *served)
    }

    /// Has it show the repositories as they are at `revision`, if there is one.
    pub fn ask_for(&mut self, revision: Option<&str>, uses: Uses) {
        self.needs = Needs::new(revision, uses, self.deadline);
    }

    /// The repository meant by a call that needs exactly one.
    pub fn only(&self) -> Result<&'a ServedRepo, Failure> {
        match self.grants.as_slice() {
            [(served, _)] => Ok(served),
            _ => Err(Fault::Invalid.because(format_args!("`repo` is required; {}", self.names()))),
        }
    }

    /// Rewrites each absolute path inside a repository's folder as one from its root. If there are any,
    /// and all are in one repository, the others are let go.
    pub fn localise(&mut self, paths: &mut [String]) {
        let mut meant = std::collections::HashSet::new();
        for given in paths {
            let (negation, path) = given.split_at(usize::from(given.starts_with('!')));
            if let Some((rest, name)) = self.holder(path) {
                meant.extend(negation.is_empty().then(|| name.to_owned()));
                *given = format!("{negation}./{rest}");
            }
        }
        self.grants.retain(|(served, _)| meant.len() != 1 || meant.contains(&served.repo.name));
    }

    /// Makes an absolute `path:line` start with its repository's name. The other repositories are
    /// still searched, since they may use what is defined there.
    pub fn localise_place(&self, place: &mut String) {
        if let Some((rest, name)) = self.holder(place) {
            *place = format!("{name}/{rest}");
        }
    }

    /// Whether `path` is an absolute one within one of the repositories.
    pub fn holds(&self, path: &str) -> bool {
        self.holder(path).is_some()
    }

    /// What is left of an absolute path within the repository that holds it, and that one's name.
    fn holder<'p>(&self, path: &'p str) -> Option<(&'p str, &str)> {
        let inside = self.repos().filter(|_| path.starts_with('/')).filter_map(|served| {
            let Source::Folder(root) = &served.repo.source else { return None };
            let mut roots = served.repo.link.iter().chain([root]);
            let rest = roots.find_map(|root| Path::new(path).strip_prefix(root).ok())?;
            Some((rest.to_str()?, served.repo.name.as_str()))
        });
        inside.min_by_key(|(rest, _)| rest.len())
    }

    fn names(&self) -> String {
        choice_of(self.repos().map(|served| served.repo.name.as_str()))
    }

    /// Gives changes on disk a moment to be taken in, and says whether they were.
    pub fn settle(&self, at_most: Duration) -> bool {
        let open: Vec<_> = self.repos().filter_map(|served| served.open().ok()).collect();
        OpenRepo::wait_until_current(&open, at_most)
    }

    /// Runs `work` on the newest views. If it meets damage, that is repaired and it runs again.
    pub fn look<T>(&self, mut work: impl FnMut(Views) -> Result<T, Error>) -> Result<T, Failure> {
        let open = self.repos().filter_map(|served| served.open().ok());
        let repairable: Vec<_> =
            open.filter(|open| open.has_tree()).map(|open| &*open.repository).collect();
        Repository::repairing(&repairable, |is_last| self.views(!is_last).and_then(&mut work))
            .map_err(|error| self.failure(error))
    }

    fn views(&self, may_repair: bool) -> Result<Views, Error> {
        let (mut seen, mut lacking) = (Views::default(), None);
        for (served, grant) in &self.grants {
            let name = &served.repo.name;
            let viewed =
                served.open().map_err(|why| Error::Source(why.to_string())).and_then(|open| {
                    let helps = served.setup.upkeep == Upkeep::Background;
                    let view = open.view(&self.needs, helps, grant)?;
                    let mut status = view.status()?;
                    status.age = status.age.max(open.since_fetch());
                    Ok((status, view))
                });
            match viewed {
                Ok((status, view)) => {
                    seen.caveats.extend(view.notes().iter().map(word));
                    if status.state == State::Ready && status.files == 0 {
                        seen.caveats.push(format!("{name} has no indexed file that you may read."));
                    }
                    seen.notes.extend(self.owner.then(|| for_owner(served, &status)).flatten());
                    seen.notes.extend(served.open().ok().and_then(|open| open.lag(self.owner)));
                    seen.notes.extend(served.rule_note(grant, self.owner));
                    let mut repo = RepoStatus::new(name, Some(&status));
                    repo.age.commit =
                        repo.revision.clone().filter(|_| self.needs.revision.is_some());
                    seen.repos.push(repo);
                    seen.views.push(view);
                }
                Err(error @ Error::Corrupt { .. }) if may_repair => return Err(error),
                Err(error @ Error::NoRevision(_)) => {
                    seen.notes.push(format!("{name} was not searched: {error}."));
                    lacking.get_or_insert(error);
                }
                Err(error) => {
                    seen.notes.push(format!("{name} cannot be searched: {}.", self.failure(error)));
                    seen.repos.push(RepoStatus::new(name, None));
                }
            }
        }
        if self.grants.is_empty() {
            seen.notes.push("There is no repository that you may read.".into());
        }
        lacking.filter(|_| seen.repos.is_empty()).map_or(Ok(seen), Err)
    }

    /// Errors of the machine may name hidden files, so only the owner and the log get them.
    pub fn failure(&self, error: Error) -> Failure {
        match error {
            Error::Invalid(_) => Fault::Invalid.because(error),
            Error::NotFound(_) | Error::NoRevision(_) => Fault::NotFound.because(error),
            Error::Cancelled => {
                Fault::Cancelled.because("the call was cancelled, or passed its deadline")
            }
            Error::Model(_) => Fault::Unavailable.because(error),
            _ if self.owner => Fault::Unavailable.because(error),
            _ => {
                tracing::error!("{error:#}");
                Fault::Unavailable
                    .because("the index cannot be read just now; the server's log says why")
            }
        }
    }
}

/// The repositories that a caller may name, for an error.
pub(super) fn choice_of<'a>(mut all: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = all.by_ref().take(MOST_NAMED).collect();
    if names.is_empty() {
        "you may read none".into()
    } else if all.next().is_some() {
        format!("choose from: {}, and the others in list_repos", names.join(", "))
    } else {
        format!("choose from: {}", names.join(", "))
    }
}

/// Why an index failed or is empty, which may tell of hidden files.
fn for_owner(served: &ServedRepo, status: &Status) -> Option<String> {
    let (name, open) = (&served.repo.name, served.open().ok()?);
    if let Some(why) = &status.failure {
        return Some(format!("{name} failed: {why}."));
    }
    (matches!(status.state, State::Ready) && status.files == 0).then(|| {
        let root = open.repository.settings().root.display();
        let skipped = open.skipped().map(|skipped| format!(" {skipped}")).unwrap_or_default();
        format!(
            "The index of {name} is empty: {root} has no text file that is not ignored, withheld \
             or forgotten.{skipped} `winze status PATH` says why a file is left out."
        )
    })
}
