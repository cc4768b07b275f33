//! Reading and listing, wherever the repositories are.

use super::merge::{self, bounded};
use super::wire::Ask;
use super::{Router, Server};
use crate::reply::{Failure, ReadReply, ReposReply};
use crate::service::{Extent, ReadArguments};

impl Router<'_> {
    pub fn read(&self, arguments: &ReadArguments, extent: Extent) -> Result<ReadReply, Failure> {
        let asked = arguments.repo.as_deref();
        let read = |server, repo| {
            let arguments = ReadArguments { repo, ..arguments.clone() };
            let Server::There(peer) = server else {
                return self.service.read_here(self.catalog, self.caller, &arguments, extent);
            };
            let mut reply: ReadReply = self.ask(peer, Ask::Read { arguments, extent })?;
            self.name_as(asked, server, &mut reply.repo);
            if extent == Extent::Reply {
                bounded(&reply, server)?;
            }
            Ok(reply)
        };
        // An absolute path names a repository on this machine.
        if asked.is_none() && arguments.path.starts_with('/') && !self.own.is_empty() {
            return read(Server::Here, None);
        }
        self.at_owner(asked, read)
    }

    pub fn list(&self, extent: Extent) -> Result<ReposReply, Failure> {
        let lists = self.each(|_, server| {
            let Server::There(peer) = server else {
                return self.service.list_here(self.catalog, self.caller, extent);
            };
            let list: ReposReply = self.ask(peer, Ask::List { extent })?;
            peer.remember(list.repos.iter().map(|repo| repo.age.name.clone()));
            Ok(list)
        });
        let mut all = ReposReply { repos: Vec::new(), notes: Vec::new() };
        for (&server, list) in self.servers.iter().zip(lists) {
            let mut list = match list {
                Ok(list) => list,
                Err(failure) if self.sole().is_some() && server.name().is_empty() => {
                    return Err(failure);
                }
                Err(failure) => {
                    all.notes.insert(0, merge::lacking(server, &failure));
                    continue;
                }
            };
            for repo in &mut list.repos {
                self.rename(server, &mut repo.age.name);
                if !self.caller.is_owner() {
                    (repo.place, repo.access) = (None, None);
                }
            }
            all.repos.append(&mut list.repos);
            let is_mixed = self.sole().is_none() && !server.name().is_empty();
            all.notes.extend(
                list.notes
                    .into_iter()
                    .map(|note| if is_mixed { merge::said_by(server, &note) } else { note }),
            );
        }
        if extent == Extent::Reply {
            all.fit();
        }
        Ok(all)
    }
}
