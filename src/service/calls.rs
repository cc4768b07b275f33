//! The calls that a front end can make. None returns before its audit line is written.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use winze_engine::search::{self, Line, Mode, Query, Sieve, Strength};
use winze_engine::{Budget, Kind, Note, View};

use super::arguments::take_ranges;
use super::audited::{Call, record};
use super::granted::{Granted, Views};
use super::lenient::parse;
use super::readying::Uses;
use super::route::PART_ROOM;
use super::wire::Found;
use super::{Caller, Catalog, NoArguments, SearchArguments, Service};
use crate::reply::received::{Word, known_word};
use crate::reply::{
    Failure, Fault, Place, ROOM, Reply, RepoAge, ReposReply, SearchReply, State, Total, is_advice,
    json_size, left_out, not_searched, overview_hint, path_of, strength_name, word,
};
use crate::visible::Shown;

/// How long a call waits for a change on disk to be taken in, or for the embedder to load.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// How much of an answer is wanted.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extent {
    /// What fits in one reply.
    Reply,
    /// All of it, for the shell.
    Whole,
}

/// What there is to say after every match has been listed.
#[derive(Serialize, Deserialize)]
pub struct Tally {
    #[serde(deserialize_with = "known_word")]
    pub strength: Word,
    pub total: Total,
    pub notes: Vec<String>,
}

impl Service {
    /// Makes `typed` for a client that sent JSON. Arguments that do not parse are refused and audited.
    pub fn with_parsed<A: DeserializeOwned, R>(
        &self,
        call: Call<'_>,
        typed: impl FnOnce(Call<'_, A>) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        let arguments = parse(call.arguments).map_err(|failure| self.refuse(call, failure))?;
        typed(Call { caller: call.caller, tool: call.tool, arguments: &arguments })
    }

    pub fn search(
        &self,
        call: Call<'_, SearchArguments>,
        budget: &Budget,
    ) -> Result<SearchReply, Failure> {
        Ok(self.routed(call, budget, |router| router.search(call.arguments, false))?.reply)
    }

    /// Searches this process's own repositories.
    pub(super) fn search_here(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        arguments: &SearchArguments,
        is_part: bool,
        budget: &Budget,
    ) -> Result<Found, Failure> {
        let (granted, mut query) = self.prepare(catalog, caller, arguments)?;
        if is_part {
            (query.is_part, query.room) = (true, query.room.min(PART_ROOM - 2000));
        }
        let current = granted.settle(PATIENCE);
        granted.look(|mut seen| {
            let embedded = |view: &View| view.status().is_ok_and(|status| status.embedded > 0.0);
            if matches!(query.mode, Mode::Auto | Mode::Semantic) && seen.views.iter().any(embedded)
            {
                catalog.wait_for_embedder(PATIENCE * 2);
            }
            let repos: Vec<_> = seen.repos.into_iter().map(|repo| repo.age).collect();
            // The pending change may be to a hidden file, so others get only the index's age.
            if !current && caller.is_owner() && repos.iter().all(|r| r.state == State::Ready) {
                seen.notes.push("Recent changes on disk are still being indexed.".into());
            }
            let is_ranked = matches!(query.mode, Mode::Auto | Mode::Keyword | Mode::Semantic);
            seen.notes.extend(is_ranked.then(|| overview_hint(&query.text)).flatten());
            loop {
                let response = search::search(&seen.views, &query, &catalog.models, budget)?;
                let notes = seen.notes.iter().cloned().chain(self.doubt_of_start(&response));
                let found = found(response, &query, repos.clone(), notes.collect());
                let reply = &found.reply;
                let fits = || {
                    if is_part {
                        json_size(&reply.results) <= PART_ROOM
                    } else {
                        reply.size() <= ROOM
                    }
                };
                if reply.total.is_none() || query.room == 0 || fits() {
                    return Ok(found);
                }
                // Hidden characters, spelled out, have made the page longer than it looked.
                query.room /= 4;
                query.context = query.context.min(query.room as u32 / 500);
            }
        })
    }

    /// The whole list also tells the owner where each index lies.
    pub fn list(&self, call: Call<'_, NoArguments>, extent: Extent) -> Result<ReposReply, Failure> {
        self.routed(call, &self.budget(), |router| router.list(extent))
    }

    pub(super) fn list_here(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        extent: Extent,
    ) -> Result<ReposReply, Failure> {
        let granted = catalog.granted(caller, None)?;
        granted.settle(PATIENCE);
        let seen = granted.look(|mut seen| {
            for view in seen.views.iter().filter(|_| extent == Extent::Whole) {
                seen.notes.extend(left_out(view.name(), &view.left_out()?));
            }
            seen.notes.extend(self.unsearched_start());
            if extent == Extent::Whole && caller.is_owner() {
                seen.notes.extend(catalog.twin_warnings());
            }
            for (repo, served) in seen.repos.iter_mut().zip(granted.repos()) {
                let branches = served.open().ok().map(|open| open.repository.branches());
                let names = branches.transpose()?.unwrap_or_default().into_keys();
                repo.branches = names.map(|name| Shown::name(&name)).collect();
            }
            Ok(seen)
        })?;
        let notes = self
            .refusal(catalog)
            .map_or([seen.caveats, seen.notes].concat(), |why| vec![why.into()]);
        let notes = notes.iter().map(|note| Shown::message(note)).collect();
        let mut reply = ReposReply { repos: seen.repos, notes };
        if extent == Extent::Whole && caller.is_owner() {
            for (repo, served) in reply.repos.iter_mut().zip(granted.repos()) {
                let size = served.open().ok().and_then(|open| open.repository.size_on_disk().ok());
                let index = self.setup.folders.index(&served.repo);
                let index = Shown::name(&index.to_string_lossy());
                repo.place = Some(Place { index, index_bytes: size.unwrap_or(0) });
                repo.access = served.access(&catalog.config);
            }
        }
        Ok(reply)
    }

    /// What a call searches, and for what.
    pub(super) fn prepare<'c>(
        &self,
        catalog: &'c Catalog,
        caller: &Caller,
        arguments: &SearchArguments,
    ) -> Result<(Granted<'c>, Query), Failure> {
        let mut granted = self.granted(catalog, caller, arguments.repo.as_deref())?;
        let mut query = arguments.query(catalog.config.models.rerank_depth)?;
        granted.localise(&mut query.filter.paths);
        take_ranges(&mut query.filter)?;
        let uses =
            Uses { vectors: arguments.meant().0.uses_vectors(), diffs: arguments.uses_diffs() };
        granted.ask_for(arguments.revision.as_deref(), uses);
        if query.mode == Mode::References {
            granted.localise_place(&mut query.text);
        }
        Ok((granted, query))
    }

    /// [`Self::each_match`] where there is no upstream: in one piece, and with no deadline.
    pub(super) fn each_match_here(
        &self,
        call: Call<'_, SearchArguments>,
        visit: &mut dyn FnMut(&str, &str, &Line) -> bool,
    ) -> Result<Tally, Failure> {
        let refused = |failure| self.refuse(call, failure);
        let (catalog, budget) = (self.catalog().map_err(refused)?, Budget::unlimited());
        let (granted, query) =
            self.prepare(&catalog, call.caller, call.arguments).map_err(refused)?;
        let of_commits = query.filter.kind == Some(Kind::Commit);
        let visit = &mut |repo: &str, path: &str, line: &Line| {
            visit(repo, &path_of(path, of_commits), line)
        };

        // The audit line names the files before any is shown. Holding their lines until then could take
        // as much memory as the corpus, so the same views are searched twice.
        let (seen, files) = granted
            .look(|seen| {
                let mut files: Vec<(String, String)> = Vec::new();
                if catalog.config.audit_log.is_some() {
                    search::each_match(&seen.views, &query, &budget, &mut |repo, path, _| {
                        let path = &*path_of(path, of_commits);
                        if files.last().is_none_or(|last| (&*last.0, &*last.1) != (repo, path)) {
                            files.push((repo.into(), path.into()));
                        }
                        true
                    })?;
                }
                Ok((seen, files))
            })
            .map_err(refused)?;
        record(
            &catalog,
            call,
            "ok",
            files.iter().map(|(repo, path)| (&**repo, &**path)).collect(),
        )?;
        if catalog.config.audit_log.is_some() {
            let response = search::each_match(&seen.views, &query, &budget, visit);
            return Ok(self.tally(response.map_err(|error| granted.failure(error))?, seen));
        }

        // After a repair the search starts over, and passes by the lines that are already out.
        let mut visited = 0;
        granted.look(|seen| {
            let mut met = 0;
            let response =
                search::each_match(&seen.views, &query, &budget, &mut |repo, path, line| {
                    met += 1;
                    let new = met > visited;
                    visited = visited.max(met);
                    !new || visit(repo, path, line)
                })?;
            Ok(self.tally(response, seen))
        })
    }

    /// Has `work` search the [candidates](search::candidates) of one repository by itself. It is told
    /// whether it may print, and returns the paths that it showed. With an audit log it runs twice, since
    /// the log must name those first.
    pub fn grep(
        &self,
        call: Call<'_>,
        repo: Option<&str>,
        (query, sieve): (&Query, Sieve<'_>),
        mut work: impl FnMut(&View, &[String], bool) -> anyhow::Result<Vec<String>>,
    ) -> anyhow::Result<Vec<String>> {
        let refused = |failure| self.refuse(call, failure);
        let catalog = self.catalog().map_err(refused)?;
        let granted = self.granted(&catalog, call.caller, repo).map_err(refused)?;
        granted.only().map_err(refused)?;
        let found = granted.look(|seen| {
            let view = seen.first()?.clone();
            let (files, response) = search::candidates(&seen.views, query, sieve)?;
            Ok((
                view,
                Vec::from_iter(files.into_iter().map(|(_, path)| path)),
                self.tally(response, seen).notes,
            ))
        });
        let (view, files, notes) = found.map_err(refused)?;
        if catalog.config.audit_log.is_some() {
            let shown = work(&view, &files, false)
                .map_err(|why| refused(Fault::Unavailable.because(why)))?;
            record(
                &catalog,
                call,
                "ok",
                shown.iter().map(|path| (view.name(), &**path)).collect(),
            )?;
        }
        work(&view, &files, true)?;
        Ok(notes)
    }

    pub(super) fn tally(&self, response: search::Response, seen: Views) -> Tally {
        let unseen = not_searched(&response.gaps, seen.repos.len() > 1);
        let start = self.doubt_of_start(&response);
        Tally {
            strength: strength_name(response.strength),
            total: response.total.unwrap_or_default().into(),
            notes: unseen
                .into_iter()
                .chain(response.notes.iter().map(word))
                .chain(seen.notes)
                .chain(start)
                .collect(),
        }
    }

    /// A note for one who started winze in a folder of which nothing is indexed. They may take it
    /// for a project of its own, while the work tree around it is searched.
    pub fn unsearched_start(&self) -> Option<String> {
        let (start, catalog) = (self.setup.start.as_ref()?, self.last_catalog());
        let repository = &catalog.repos.first()?.open().ok()?.repository;
        let why = repository.why_unsearched(start).ok()??;
        let (start, root) = (start.display(), repository.settings().root.display());
        Some(format!(
            "Nothing in {start}, where winze was started, is searched: it lies in the work tree \
             {root}, and {why}. After `git init` there, it is searched by itself."
        ))
    }

    fn doubt_of_start(&self, response: &search::Response) -> Option<String> {
        (response.strength != Strength::Strong).then(|| self.unsearched_start())?
    }

    pub(super) fn granted<'c>(
        &self,
        catalog: &'c Catalog,
        who: &Caller,
        repo: Option<&str>,
    ) -> Result<Granted<'c>, Failure> {
        match self.refusal(catalog) {
            Some(why) => Err(Fault::Invalid.because(why)),
            None => catalog.granted(who, repo),
        }
    }
}

/// How many more there are is for whoever merges a part to say.
fn found(
    mut response: search::Response,
    query: &Query,
    repos: Vec<RepoAge>,
    notes: Vec<String>,
) -> Found {
    let left = |note: &Note| match *note {
        Note::MoreMatches { lines: left, .. } | Note::MoreFiles(left) => Some(left),
        _ => None,
    };
    let advice = response.notes.iter().filter(|note| is_advice(note));
    let advice = advice.map(|note| Shown::message(&word(note))).collect();
    let (scale, listed, rest) =
        (response.scale.take(), response.listed, response.notes.iter().find_map(left));
    response.notes.retain(|note| !query.is_part || left(note).is_none());
    let mut reply = SearchReply::whole(response, repos, notes);
    if !query.is_part {
        reply.fit(query.offset);
    }
    Found { reply, highlights: Vec::new(), advice, scale, listed, left: rest.unwrap_or(0) }
}
