//! Which server has a repository, and what the caller calls it.
//!
//! A name belongs to the first server that has it. On a later one it is `UPSTREAM:NAME`.

use super::wire::{Ask, Names};
use super::{Peer, Router, Server};
use crate::reply::{Failure, Fault};
use crate::service::granted::choice_of;
use crate::visible::Shown;

impl<'a> Router<'a> {
    fn peers(&self) -> impl Iterator<Item = &'a Peer> {
        self.servers.iter().filter_map(|server| match *server {
            Server::Here => None,
            Server::There(peer) => Some(peer),
        })
    }

    /// The upstream that `repo` names before a colon, and the rest.
    fn qualified<'n>(&self, repo: &'n str) -> Option<(&'a Peer, &'n str)> {
        let (upstream, name) = repo.split_once(':')?;
        Some((self.peers().find(|peer| peer.settings.name == upstream)?, name))
    }

    /// Makes what `server` calls a repository into what the caller does.
    pub(super) fn rename(&self, server: Server<'_>, name: &mut Shown) {
        let Server::There(peer) = server else { return };
        let mut earlier = self.peers().take_while(|other| !std::ptr::eq(*other, peer));
        if self.own.contains(&&**name)
            || self.qualified(name).is_some()
            || earlier.any(|it| it.has(name))
        {
            *name = Shown::name(&format!("{}:{name}", server.name()));
        }
    }

    /// Has the upstreams that are `wanted` name their repositories. Returns why any did not.
    fn learn(&self, wanted: impl Fn(&Peer) -> bool + Sync) -> Vec<Failure> {
        if !self.peers().any(&wanted) {
            return Vec::new();
        }
        let failures = self.each(|_, server| match server {
            Server::There(peer) if wanted(peer) => match self.ask(peer, Ask::Names) {
                Ok(Names(names)) => {
                    peer.remember(names);
                    None
                }
                Err(failure) => {
                    // Calls for the repositories of others are not to wait for it again.
                    peer.remember(peer.names().unwrap_or_default());
                    Some(failure)
                }
            },
            _ => None,
        });
        failures.into_iter().flatten().collect()
    }

    /// Asks those that have never been asked.
    pub(super) fn learn_once(&self) -> Vec<Failure> {
        self.learn(|peer| peer.names().is_none())
    }

    fn known(&self) -> Vec<Shown> {
        let mut known: Vec<_> = self.own.iter().map(|name| Shown::name(name)).collect();
        for peer in self.peers() {
            for mut name in peer.names().unwrap_or_default() {
                self.rename(Server::There(peer), &mut name);
                known.push(name);
            }
        }
        known
    }

    /// The caller's repositories on all servers.
    pub(super) fn names(&self) -> Result<Names, Failure> {
        if let Some(Server::Here) = self.sole() {
            let granted = self.catalog.granted(self.caller, None)?;
            return Ok(Names(
                granted.repos().map(|served| Shown::name(&served.repo.name)).collect(),
            ));
        }
        match self.learn(|_| true).pop().filter(|_| self.sole().is_some()) {
            Some(failure) => Err(failure),
            None => Ok(Names(self.known())),
        }
    }

    /// The server of `repo`, or of the caller's only repository, and what to call it there.
    pub(super) fn owner(
        &self,
        repo: Option<&str>,
    ) -> Result<(Server<'a>, Option<String>), Failure> {
        if repo.is_some_and(|repo| self.own.contains(&repo)) {
            return Ok((Server::Here, repo.map(Into::into)));
        } else if let Some((peer, name)) = repo.and_then(|repo| self.qualified(repo)) {
            return Ok((Server::There(peer), Some(name.into())));
        } else if let Some(server) = self.sole() {
            return Ok((server, repo.map(Into::into)));
        }
        let mut failures = self.learn_once();
        let holder = |repo| self.peers().find(|peer| peer.has(repo));
        if failures.is_empty()
            && repo.map_or_else(|| self.known().len() != 1, |repo| holder(repo).is_none())
        {
            failures = self.learn(|_| true);
        }
        if let Some(peer) = repo.and_then(holder) {
            return Ok((Server::There(peer), repo.map(Into::into)));
        }
        let known = self.known();
        let choice = choice_of(known.iter().map(|name| &**name));
        match (repo, &known[..], failures.first()) {
            (None, [only], _) => self.owner(Some(only)),
            (None, ..) => Err(Fault::Invalid.because(format_args!("`repo` is required; {choice}"))),
            (Some(repo), _, None) => {
                Err(Fault::NotFound
                    .because(format_args!("no repository is named {repo:?}; {choice}")))
            }
            (Some(repo), _, Some(why)) => Err(Fault::Unavailable.because(format_args!(
                "no repository named {repo:?} is known, but {why}; {choice}"
            ))),
        }
    }

    /// Has the [owner](Self::owner) of `repo` do `work`.
    pub(super) fn at_owner<T>(
        &self,
        repo: Option<&str>,
        work: impl Fn(Server<'a>, Option<String>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (server, name) = self.owner(repo)?;
        let done = work(server, name.clone());
        // The repository may have moved since the upstream named it.
        if let (Err(failure), Server::There(peer), Some(name), None) =
            (&done, server, name, self.sole())
            && failure.fault == Fault::NotFound
            && peer.has(&name)
            && self.learn(|other| std::ptr::eq(other, peer)).is_empty()
            && !peer.has(&name)
        {
            let (server, name) = self.owner(repo)?;
            return work(server, name);
        }
        done
    }

    /// Like `rename`, in the answer to a call that may have `asked` for one repository.
    pub(super) fn name_as(&self, asked: Option<&str>, server: Server<'_>, name: &mut Shown) {
        match asked {
            Some(asked) => *name = Shown::name(asked),
            None => self.rename(server, name),
        }
    }
}
