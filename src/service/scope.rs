//! What one caller may see of one catalog. Whatever is said to a caller about a repository is worded
//! here, from their own view of it.

use std::time::Duration;

use winze_engine::access::{Grant, Principal};
use winze_engine::{Error, State, Status, View};

use super::{Caller, Catalog, Entry, Kept};
use crate::log;
use crate::reply::{Failure, Fault, RepoStatus};

const MOST_NAMED: usize = 40;

pub struct Scope<'a> {
    owner: bool,
    granted: Vec<(&'a Entry, Grant<'a>)>,
}

/// The views of a scope at one moment, and what there is to say about them.
#[derive(Default)]
pub struct Sight {
    pub views: Vec<View>,
    pub repos: Vec<RepoStatus>,
    pub notes: Vec<String>,
    /// That an index is behind or empty. A search leaves these out, since the engine says the same.
    pub caveats: Vec<String>,
}

impl Catalog {
    /// The repositories that exist for `caller`: all of them, or the one called `name`.
    pub fn scope(&self, caller: &Caller, name: Option<&str>) -> Result<Scope<'_>, Failure> {
        let principal = match caller {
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
        };
        let granted = self.entries.iter().filter_map(|entry| match &principal {
            Some(principal) => Some((entry, entry.policy.grant(principal)?)),
            None => Some((entry, Grant::everything())),
        });
        let mut scope = Scope { owner: caller.is_owner(), granted: granted.collect() };
        if let Some(name) = name {
            let named = |entry: &Entry| entry.repo.name == name;
            if !scope.entries().any(named) {
                let names = scope.names();
                return Err(Fault::NotFound
                    .because(format_args!("no repository is named {name:?}; {names}")));
            }
            scope.granted.retain(|(entry, _)| named(entry));
        }
        Ok(scope)
    }
}

impl<'a> Scope<'a> {
    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.granted.iter().map(|(entry, _)| *entry)
    }

    /// The repository meant by a call that needs exactly one.
    pub fn only(&self) -> Result<&'a Entry, Failure> {
        match self.granted.as_slice() {
            [(entry, _)] => Ok(entry),
            _ => Err(Fault::Invalid.because(format_args!("`repo` is required; {}", self.names()))),
        }
    }

    fn names(&self) -> String {
        let names = self.entries().map(|entry| entry.repo.name.as_str());
        let names: Vec<_> = names.take(MOST_NAMED).collect();
        if names.is_empty() {
            "you may read none".into()
        } else if self.granted.len() > MOST_NAMED {
            format!("choose from: {}, and the others in list_repos", names.join(", "))
        } else {
            format!("choose from: {}", names.join(", "))
        }
    }

    /// Gives changes on disk a moment to be taken in, and says whether they were.
    pub fn settle(&self, at_most: Duration) -> bool {
        let kept: Vec<_> = self.entries().filter_map(|entry| entry.kept().ok()).collect();
        Kept::wait_until_current(&kept, at_most)
    }

    /// Runs `work` on the newest views. If it meets damage, that is repaired and it runs again.
    pub fn look<T>(&self, mut work: impl FnMut(Sight) -> Result<T, Error>) -> Result<T, Failure> {
        let mut repairs = 0;
        loop {
            match self.sight(repairs < 2).and_then(&mut work) {
                Err(error @ Error::Corrupt { .. }) if repairs < 2 => {
                    log::warning(format_args!("{error}; rebuilding what it held"));
                    self.entries()
                        .filter_map(|entry| entry.kept().ok())
                        .filter(|kept| kept.may_hold(&error))
                        .for_each(|kept| kept.repair());
                    repairs += 1;
                }
                done => return done.map_err(|error| self.failure(error)),
            }
        }
    }

    fn sight(&self, may_repair: bool) -> Result<Sight, Error> {
        let mut sight = Sight::default();
        for (entry, grant) in &self.granted {
            let name = &entry.repo.name;
            let seen =
                entry.kept().map_err(|why| Error::Source(why.to_string())).and_then(|kept| {
                    let view = kept.repository.view(grant)?;
                    let mut status = view.status()?;
                    status.age = status.age.max(kept.since_fetch());
                    Ok((status, view))
                });
            match seen {
                Ok((status, view)) => {
                    sight.caveats.extend(caveat(name, &status));
                    sight.notes.extend(self.owner.then(|| for_owner(entry, &status)).flatten());
                    sight.notes.extend(entry.kept().ok().and_then(|kept| kept.lag(self.owner)));
                    sight.notes.extend(entry.rule_note(grant, self.owner));
                    sight.repos.push(RepoStatus::new(name, Some(&status)));
                    sight.views.push(view);
                }
                Err(error @ Error::Corrupt { .. }) if may_repair => return Err(error),
                Err(error) => {
                    sight
                        .notes
                        .push(format!("{name} cannot be searched: {}.", self.failure(error)));
                    sight.repos.push(RepoStatus::new(name, None));
                }
            }
        }
        if self.granted.is_empty() {
            sight.notes.push("There is no repository that you may read.".into());
        }
        Ok(sight)
    }

    /// Errors of the machine may name hidden files, so only the owner and the log get them.
    pub fn failure(&self, error: Error) -> Failure {
        match error {
            Error::Invalid(_) => Fault::Invalid.because(error),
            Error::NotFound(_) => Fault::NotFound.because(error),
            Error::Cancelled => {
                Fault::Cancelled.because("the call was cancelled, or passed its deadline")
            }
            Error::Model(_) => Fault::Unavailable.because(error),
            _ if self.owner => Fault::Unavailable.because(error),
            _ => {
                log::error(error);
                Fault::Unavailable
                    .because("the index cannot be read just now; the server's log says why")
            }
        }
    }
}

fn caveat(name: &str, status: &Status) -> Option<String> {
    match status.state {
        State::Building => Some(format!(
            "{name} is not fully indexed yet, so files may be missing or out of date."
        )),
        State::Unindexed => Some(format!(
            "{name} has not been fully indexed, so files may be missing; `winze index` does that."
        )),
        State::Failed => {
            Some(format!("{name} cannot be updated; answers come from its last good index."))
        }
        State::Ready => {
            (status.files == 0).then(|| format!("{name} has no indexed file that you may read."))
        }
    }
}

/// Why an index failed or is empty, which may tell of hidden files.
fn for_owner(entry: &Entry, status: &Status) -> Option<String> {
    let (name, kept) = (&entry.repo.name, entry.kept().ok()?);
    if let Some(why) = &status.failure {
        return Some(format!("{name} failed: {why}."));
    }
    (matches!(status.state, State::Ready) && status.files == 0).then(|| {
        let root = kept.repository.settings().root.display();
        let skipped = kept.skipped().map(|skipped| format!(" {skipped}")).unwrap_or_default();
        format!(
            "The index of {name} is empty: {root} has no text file that is not ignored, withheld \
             or forgotten.{skipped} `winze status PATH` says why a file is left out."
        )
    })
}
