//! Every match of a search, for the shell: in pieces, from one server after another.

use std::hash::{DefaultHasher, Hash, Hasher};

use winze_engine::search;
use winze_engine::{Budget, Kind};

use super::wire::{Ask, Matched, Matches, PIECE_BYTES};
use super::{Router, Server, merge};
use crate::reply::received::highlight;
use crate::reply::{Failure, Fault, Numbered, Total, path_of};
use crate::service::{Call, Caller, SearchArguments, Service, Tally};
use crate::visible::{Shown, ShownLine, ShownPath};

impl Service {
    /// Hands every matching line to `visit`, with its repository and path, until it returns false.
    /// Only an upstream has a deadline.
    pub fn each_match(
        &self,
        call: Call<'_, SearchArguments>,
        visit: &mut dyn FnMut(&str, &str, ShownLine) -> bool,
    ) -> Result<Tally, Failure> {
        if self.last_catalog().peers.is_empty() {
            return self.each_match_here(call, &mut |repo, path, line| {
                visit(repo, path, ShownLine::new(line, usize::MAX))
            });
        }
        let (mut all, mut from) =
            (Tally { strength: "none", total: Total::default(), notes: Vec::new() }, None);
        loop {
            let piece = self.routed(call, &Budget::unlimited(), |router| {
                router.matches(call.arguments, from.take())
            })?;
            for Matched { repo, path, lines } in piece.files {
                if !lines.0.into_iter().all(|line| visit(&repo, path.raw(), line)) {
                    return Ok(all);
                }
            }
            if let Some(Tally { strength, total, mut notes }) = piece.tally {
                (all.strength, all.total) =
                    (merge::stronger(all.strength, strength), all.total.plus(total));
                all.notes.append(&mut notes);
            }
            from = piece.next;
            if from.is_none() {
                return Ok(all);
            }
        }
    }

    /// Whether a search of `repo` covers several repositories.
    pub fn has_several(&self, caller: &Caller, repo: Option<&str>) -> bool {
        let (catalog, budget) = (self.last_catalog(), self.budget());
        let names = || Router::new(self, &catalog, caller, &budget)?.names();
        repo.is_none() && names().is_ok_and(|names| names.0.len() > 1)
    }
}

impl Router<'_> {
    pub(super) fn matches(
        &self,
        arguments: &SearchArguments,
        from: Option<String>,
    ) -> Result<Matches, Failure> {
        let asked = arguments.repo.as_deref();
        let piece_at = |server, repo, from: Option<String>| {
            let arguments = SearchArguments { repo, ..arguments.clone() };
            let Server::There(peer) = server else {
                return self.matches_here(&arguments, from.as_deref());
            };
            let mut piece: Matches = self.ask(peer, Ask::Matches { arguments, from })?;
            highlight(
                piece.files.iter_mut().map(|file| &mut file.lines),
                std::mem::take(&mut piece.highlights),
            );
            piece.files.iter_mut().for_each(|file| self.name_as(asked, server, &mut file.repo));
            Ok(piece)
        };
        if asked.is_some() || self.sole().is_some() {
            return self.at_owner(asked, |server, repo| piece_at(server, repo, from.clone()));
        }
        self.learn_once();
        let (name, from) = from
            .as_deref()
            .and_then(|it| it.split_once('.'))
            .unwrap_or((self.servers[0].name(), ""));
        let at =
            self.servers.iter().position(|server| server.name() == name).ok_or_else(changed)?;
        let server = self.servers[at];
        let mut piece = match piece_at(server, None, Some(from.into()).filter(|_| !from.is_empty()))
        {
            Ok(mut piece) => {
                let notes = piece.tally.iter_mut().flat_map(|tally| &mut tally.notes);
                notes.for_each(|note| *note = merge::said_by(server, note).to_string());
                piece
            }
            Err(failure) if failure.fault == Fault::Invalid => return Err(failure),
            Err(failure) => {
                let cut_short = merge::is_outage(&failure);
                let tally = Tally {
                    strength: if cut_short { "weak" } else { "none" },
                    total: Total { cut_short, ..Total::default() },
                    notes: vec![merge::lacking(server, &failure).to_string()],
                };
                Matches { tally: Some(tally), ..Matches::default() }
            }
        };
        piece.next = match piece.next {
            Some(from) => Some(format!("{name}.{from}")),
            None => self.servers.get(at + 1).map(|server| format!("{}.", server.name())),
        };
        Ok(piece)
    }

    /// Each piece repeats the search. `from` counts the lines before it, and has a hash of their places.
    fn matches_here(
        &self,
        arguments: &SearchArguments,
        from: Option<&str>,
    ) -> Result<Matches, Failure> {
        let skip =
            from.map_or(Ok(0), |from| from.split('-').next().unwrap_or_default().parse::<u64>());
        let skip = skip.map_err(|_| changed())?;
        let (granted, query) = self.service.prepare(self.catalog, self.caller, arguments)?;
        granted.settle(crate::service::calls::PATIENCE);
        let of_commits = query.filter.kind == Some(Kind::Commit);
        let piece = granted.look(|seen| {
            let (mut piece, mut hasher) = (Matches::default(), DefaultHasher::new());
            let (mut met, mut bytes, mut is_sound) = (0, 0, from.is_none());
            let response =
                search::each_match(&seen.views, &query, self.budget, &mut |repo, path, line| {
                    let place = || format!("{met}-{:x}", hasher.finish());
                    is_sound |= met == skip && from == Some(&place());
                    if bytes > PIECE_BYTES {
                        piece.next = Some(place());
                        return false;
                    }
                    (repo, path, line.number).hash(&mut hasher);
                    met += 1;
                    if met > skip {
                        let (repo, path) = (Shown::name(repo), path_of(path, of_commits));
                        if piece
                            .files
                            .last()
                            .is_none_or(|last| last.repo != repo || last.path.raw() != path)
                        {
                            bytes += repo.len() + path.len();
                            piece.files.push(Matched {
                                repo,
                                path: ShownPath::new(path),
                                lines: Numbered::default(),
                            });
                        }
                        bytes += line.text.len() + 16 * (line.matches.len() + 4);
                        piece
                            .files
                            .last_mut()
                            .into_iter()
                            .for_each(|file| file.lines.0.push(ShownLine::new(line, usize::MAX)));
                    }
                    true
                })?;
            piece.tally = piece.next.is_none().then(|| self.service.tally(response, seen));
            Ok(is_sound.then_some(piece))
        });
        piece?.ok_or_else(changed)
    }
}

fn changed() -> Failure {
    Fault::Unavailable.because("the matches changed while they were being listed; search again")
}
