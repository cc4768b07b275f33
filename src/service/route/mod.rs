//! Routing: each call goes to this server's repositories, to its upstreams, or to all of them at once.

mod calls;
mod directory;
mod every;
mod grep;
mod merge;
mod paged;
mod peer;
mod ranked;
mod search;
mod serve;
pub mod wire;

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

pub use merge::PART_ROOM;
pub use peer::Peer;
use serde::de::DeserializeOwned;
use winze_engine::Budget;

use self::wire::{Ask, Request};
use super::{Caller, Catalog, Service};
use crate::reply::Failure;

/// Tells this process from all others, so that it knows a call which has come back to it.
static ID: LazyLock<String> =
    LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(std::process::id())));

/// Where some repositories are.
#[derive(Clone, Copy)]
enum Server<'a> {
    Here,
    There(&'a Peer),
}

impl<'a> Server<'a> {
    /// Empty for this one.
    fn name(self) -> &'a str {
        match self {
            Self::Here => "",
            Self::There(peer) => &peer.settings.name,
        }
    }

    fn label(self) -> String {
        match self {
            Self::Here => "this server".into(),
            Self::There(peer) => peer.label(),
        }
    }
}

/// The servers that exist for one caller, during one call.
pub(super) struct Router<'a> {
    service: &'a Service,
    catalog: &'a Catalog,
    caller: &'a Caller,
    budget: &'a Budget,
    via: &'a [String],
    /// Never empty. This one comes first, and is left out if only others have anything for the caller.
    servers: Vec<Server<'a>>,
    /// The caller's repositories here, if there are other servers.
    own: Vec<&'a str>,
}

impl<'a> Router<'a> {
    pub fn new(
        service: &'a Service,
        catalog: &'a Catalog,
        caller: &'a Caller,
        budget: &'a Budget,
    ) -> Result<Self, Failure> {
        let who = catalog.principal(caller)?;
        let admits = |peer: &&Peer| who.as_ref().is_none_or(|who| peer.settings.admits(who));
        let peers = catalog.peers.iter().map(|peer| &**peer).filter(admits);
        let (mut servers, mut own): (Vec<_>, Vec<_>) =
            (peers.map(Server::There).collect(), Vec::new());
        if !servers.is_empty() {
            own.extend(catalog.granted(caller, None)?.repos().map(|served| &*served.repo.name));
        }
        if servers.is_empty() || !own.is_empty() {
            servers.insert(0, Server::Here);
        }
        Ok(Self { service, catalog, caller, budget, via: &[], servers, own })
    }

    /// The only server. Calls pass to it as they are.
    fn sole(&self) -> Option<Server<'a>> {
        (self.servers.len() == 1).then(|| self.servers[0])
    }

    /// Nothing of the caller goes with it.
    fn ask<T: DeserializeOwned>(&self, peer: &Peer, ask: Ask) -> Result<T, Failure> {
        let timeout = peer.settings.timeout();
        let within = self.budget.remaining().map_or(timeout, |left| left.min(timeout));
        let request = Request {
            version: wire::VERSION,
            via: self.via.iter().chain([&*ID]).cloned().collect(),
            // The rest is for a search that is cut short to say so.
            within_ms: (within.as_millis() * 4 / 5) as u32,
            ask,
        };
        peer.ask(&request, within, self.caller.is_owner())
    }

    /// What `work` makes of each server and its number, all at once.
    fn each<T: Send>(&self, work: impl Fn(usize, Server<'a>) -> T + Sync) -> Vec<T> {
        std::thread::scope(|scope| {
            let (work, others) = (&work, self.servers.iter().enumerate().skip(1));
            let others: Vec<_> =
                others.map(|(at, &server)| scope.spawn(move || work(at, server))).collect();
            let first = work(0, self.servers[0]);
            let others = others
                .into_iter()
                .map(|it| it.join().unwrap_or_else(|why| std::panic::resume_unwind(why)));
            [first].into_iter().chain(others).collect()
        })
    }
}
