//! What `winze grep` needs of a repository on another server: its candidates, and then their text.

use winze_engine::search::{self, Sieve};
use winze_engine::{Error, View};

use super::wire::{Ask, Candidates, PIECE_BYTES, SieveName, Sought, Texts, Wanted};
use super::{Router, Server};
use crate::reply::Failure;
use crate::service::calls::PATIENCE;
use crate::service::granted::Views;
use crate::service::{Call, Caller, SearchArguments, Service};
use crate::visible::Shown;

impl Service {
    /// Whether `repo`, or the caller's only repository, cannot be had from this process's own indexes.
    pub fn is_elsewhere(&self, caller: &Caller, repo: Option<&str>) -> bool {
        let (catalog, budget) = (self.last_catalog(), self.budget());
        let router = Router::new(self, &catalog, caller, &budget);
        router.is_ok_and(|router| !matches!(router.owner(repo), Ok((Server::Here, _))))
    }

    pub fn candidates(&self, call: Call<'_, Sought>) -> Result<Candidates, Failure> {
        self.routed(call, &self.budget(), |router| router.candidates(call.arguments))
    }

    pub fn texts(&self, call: Call<'_, Wanted>) -> Result<Texts, Failure> {
        self.routed(call, &self.budget(), |router| router.texts(call.arguments))
    }
}

impl Router<'_> {
    pub(super) fn candidates(&self, sought: &Sought) -> Result<Candidates, Failure> {
        let asked = sought.repo.as_deref();
        self.at_owner(asked, |server, repo| {
            let Server::There(peer) = server else {
                return self.candidates_here(repo.as_deref(), sought);
            };
            let mut found: Candidates =
                self.ask(peer, Ask::Candidates(Sought { repo, ..sought.clone() }))?;
            self.name_as(asked, server, &mut found.repo);
            Ok(found)
        })
    }

    pub(super) fn texts(&self, wanted: &Wanted) -> Result<Texts, Failure> {
        let asked = wanted.repo.as_deref();
        self.at_owner(asked, |server, repo| {
            let Server::There(peer) = server else {
                return self.texts_here(repo.as_deref(), &wanted.paths);
            };
            let mut texts: Texts = self.ask(peer, Ask::Texts(Wanted { repo, ..wanted.clone() }))?;
            self.name_as(asked, server, &mut texts.repo);
            Ok(texts)
        })
    }

    fn candidates_here(&self, repo: Option<&str>, sought: &Sought) -> Result<Candidates, Failure> {
        let (query, mode, paths) =
            (sought.query.clone(), Some(sought.mode), Some(sought.paths.clone()));
        let query =
            SearchArguments { query, mode, paths, ..SearchArguments::default() }.query(0)?;
        let sieve = match &sought.sieve {
            SieveName::Lines(regex) | SieveName::Spanning(regex)
                if regex.len() > search::MAX_QUERY_BYTES =>
            {
                Sieve::Text
            }
            SieveName::Lines(regex) => Sieve::Lines(regex),
            SieveName::Spanning(regex) => Sieve::Spanning(regex),
            SieveName::Text => Sieve::Text,
            SieveName::Names => Sieve::Names,
        };
        self.in_only(repo, |view, seen| {
            let (found, response) = search::candidates(&seen.views, &query, sieve)?;
            let (mut files, mut folders) = (Vec::new(), Vec::new());
            for start in sought.starts.iter().filter(|start| !start.is_empty()) {
                self.budget.check()?;
                files.extend(view.has_file(start)?.then(|| start.clone()));
                folders.extend(view.has_folder(start)?.then(|| start.clone()));
            }
            let paths = found.into_iter().map(|(_, path)| path).collect();
            let notes = self.service.tally(response, seen).notes;
            Ok(Candidates { repo: Shown::name(view.name()), paths, files, folders, notes })
        })
    }

    fn texts_here(&self, repo: Option<&str>, paths: &[String]) -> Result<Texts, Failure> {
        self.in_only(repo, |view, _| {
            let (mut files, mut bytes) = (Vec::new(), 0);
            for path in paths {
                self.budget.check()?;
                let text = view.text(path)?;
                bytes += text.as_ref().map_or(0, String::len);
                files.push((path.clone(), text));
                if bytes > PIECE_BYTES {
                    break;
                }
            }
            Ok(Texts { repo: Shown::name(view.name()), files })
        })
    }

    fn in_only<T>(
        &self,
        repo: Option<&str>,
        work: impl Fn(&View, Views) -> Result<T, Error>,
    ) -> Result<T, Failure> {
        let granted = self.service.granted(self.catalog, self.caller, repo)?;
        granted.only()?;
        granted.settle(PATIENCE);
        granted.look(|seen| work(&seen.first()?.clone(), seen))
    }
}
