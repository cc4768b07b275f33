//! A search, on the server of its repository or on all of them.

use winze_engine::search::Mode;

use super::merge::{self, PART_ROOM};
use super::wire::{Ask, Found};
use super::{Router, Server, paged, ranked};
use crate::reply::received::highlight;
use crate::reply::{Failure, Fault, LONGEST_REPLY, Reply, SearchReply, json_size};
use crate::service::SearchArguments;
use crate::visible::Shown;

/// Each server gives all results up to the end of the page, so pages cannot lie at any depth.
const DEEPEST_OFFSET: u32 = 1000;
const LONGEST_NAME: usize = 400;

impl<'a> Router<'a> {
    /// One that `is_part` is for another router to merge, and so is not cut to fit.
    pub fn search(&self, arguments: &SearchArguments, is_part: bool) -> Result<Found, Failure> {
        let asked = arguments.repo.as_deref();
        // An absolute path names a repository on this machine.
        let is_here =
            |path: &String| self.catalog.granted(self.caller, None).is_ok_and(|it| it.holds(path));
        let is_local = asked.is_none()
            && self.sole().is_none()
            && arguments
                .paths
                .as_ref()
                .is_some_and(|paths| !paths.is_empty() && paths.iter().all(is_here));
        let is_single = asked.is_some() || self.sole().is_some();
        if is_part || !(is_single || is_local) {
            let is_ranked =
                !matches!(mode(arguments)?, Mode::Exact | Mode::Regex | Mode::References);
            if is_ranked && arguments.offset > Some(DEEPEST_OFFSET) {
                return Err(Fault::Invalid.because(format_args!(
                    "across servers, offset is at most {DEEPEST_OFFSET}; narrow the search, or give a `repo`"
                )));
            }
        }
        if is_local {
            return self.search_at(Server::Here, arguments.clone(), is_part);
        } else if is_single {
            return self.at_owner(asked, |server, repo| {
                let mut found =
                    self.search_at(server, SearchArguments { repo, ..arguments.clone() }, is_part)?;
                names(&mut found.reply).for_each(|name| self.name_as(asked, server, name));
                Ok(found)
            });
        }
        let mut found = match mode(arguments)? {
            Mode::Exact | Mode::Regex | Mode::References => {
                paged::search(self, arguments, is_part)?
            }
            _ => ranked::search(self, arguments, is_part)?,
        };
        if !is_part {
            let reply = &mut found.reply;
            reply.fit(arguments.offset.unwrap_or(0) as usize);
            // The first note says what is missing.
            while reply.size() > LONGEST_REPLY && reply.notes.len() > 1 {
                reply.notes.pop();
            }
            while reply.size() > LONGEST_REPLY && reply.definitions.pop().is_some() {}
            merge::bounded(reply, Server::Here)?;
        }
        Ok(found)
    }

    pub(super) fn search_at(
        &self,
        server: Server<'a>,
        arguments: SearchArguments,
        is_part: bool,
    ) -> Result<Found, Failure> {
        let Server::There(peer) = server else {
            return self.service.search_here(
                self.catalog,
                self.caller,
                &arguments,
                is_part,
                self.budget,
            );
        };
        let is_of_all = is_part && arguments.repo.is_none() && arguments.revision.is_none();
        let mut found: Found = self.ask(peer, Ask::Search { arguments, is_part })?;
        let reply = &mut found.reply;
        highlight(
            reply.results.iter_mut().map(|hit| &mut hit.snippet),
            std::mem::take(&mut found.highlights),
        );
        if !is_part {
            merge::bounded(reply, server)?;
        } else if names(reply).any(|name| name.len() > LONGEST_NAME)
            || reply.total.is_some() && json_size(&reply.results) > PART_ROOM
        {
            return Err(merge::too_long(server));
        }
        // Results are printed without their repository where a reply lists only one.
        if is_part
            && !reply.results.iter().all(|hit| reply.repos.iter().any(|it| it.name == hit.repo))
        {
            let why =
                format!("{} sent results of a repository that it does not list", peer.label());
            return Err(Fault::Unavailable.because(why));
        }
        if is_of_all {
            peer.remember(reply.repos.iter().map(|repo| repo.name.clone()));
        }
        Ok(found)
    }
}

/// It also finds the mistakes in the arguments that every server would.
fn mode(arguments: &SearchArguments) -> Result<Mode, Failure> {
    Ok(SearchArguments { cursor: None, ..arguments.clone() }.query(0)?.mode)
}

/// Each place where `reply` names a repository.
pub(super) fn names(reply: &mut SearchReply) -> impl Iterator<Item = &mut Shown> {
    let results = reply.results.iter_mut().map(|hit| &mut hit.repo);
    let definitions = reply.definitions.iter_mut().map(|it| &mut it.repo);
    results.chain(definitions).chain(reply.repos.iter_mut().map(|repo| &mut repo.name))
}
