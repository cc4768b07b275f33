//! Answers another winze.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use winze_engine::Budget;

use super::wire::{Ask, Request, VERSION};
use super::{ID, Router};
use crate::mcp::{LIST, READ, SEARCH};
use crate::reply::received::highlights;
use crate::reply::{Failure, Fault};
use crate::service::audited::Audited;
use crate::service::{Call, Caller, Service};

/// How many processes a call may have passed through. Replicas behind one URL have different ids, so
/// this is what ends a loop through them.
const MOST_HOPS: usize = 4;

impl Service {
    /// Has `work` answer `call` from wherever the repositories are, and writes the audit line.
    pub(in crate::service) fn routed<R: Audited>(
        &self,
        call: Call<'_, impl Serialize>,
        budget: &Budget,
        work: impl FnOnce(Router<'_>) -> Result<R, Failure>,
    ) -> Result<R, Failure> {
        self.audited(call, |catalog| work(Router::new(self, catalog, call.caller, budget)?))
    }

    /// From the JSON of a [`Request`] to that of its answer.
    pub fn answer(
        &self,
        caller: &Caller,
        body: &[u8],
        budget: &Budget,
    ) -> Result<Vec<u8>, Failure> {
        let unread = Call { caller, tool: super::wire::PATH, arguments: &Value::Null };
        let request = parse(body).map_err(|failure| self.refuse(unread, failure))?;
        let budget = budget.at_most(Duration::from_millis(request.within_ms.into()));
        let asked = Asked { service: self, caller, via: &request.via, budget };
        match &request.ask {
            Ask::Search { arguments, is_part } => asked.answer(SEARCH, arguments, |router| {
                let mut found = router.search(arguments, *is_part)?;
                found.highlights = highlights(found.reply.results.iter().map(|hit| &hit.snippet));
                Ok(found)
            }),
            Ask::Matches { arguments, from } => asked.answer(SEARCH, arguments, |router| {
                let mut piece = router.matches(arguments, from.clone())?;
                piece.highlights = highlights(piece.files.iter().map(|file| &file.lines));
                Ok(piece)
            }),
            Ask::Read { arguments, extent } => {
                asked.answer(READ, arguments, |router| router.read(arguments, *extent))
            }
            Ask::List { extent } => asked.answer(LIST, &json!({}), |router| router.list(*extent)),
            Ask::Names => asked.answer(LIST, &json!({}), |router| router.names()),
            Ask::Candidates(sought) => {
                asked.answer("grep", sought, |router| router.candidates(sought))
            }
            Ask::Texts(wanted) => asked.answer("grep", wanted, |router| router.texts(wanted)),
        }
    }
}

fn parse(body: &[u8]) -> Result<Request, Failure> {
    let malformed = |why| Fault::Invalid.because(format_args!("the call is malformed: {why}"));
    let request: Value = serde_json::from_slice(body).map_err(malformed)?;
    if request["version"].as_u64().is_some_and(|version| version != u64::from(VERSION)) {
        return Err(Fault::Unavailable.because(format_args!(
            "winze {} takes calls of version {VERSION}; run the same release on both sides",
            env!("CARGO_PKG_VERSION")
        )));
    }
    serde_json::from_value(request).map_err(malformed)
}

struct Asked<'a> {
    service: &'a Service,
    caller: &'a Caller,
    via: &'a [String],
    budget: Budget,
}

impl Asked<'_> {
    fn answer<R: Audited + Serialize>(
        &self,
        tool: &str,
        arguments: &impl Serialize,
        work: impl FnOnce(&Router<'_>) -> Result<R, Failure>,
    ) -> Result<Vec<u8>, Failure> {
        let call = Call { caller: self.caller, tool, arguments };
        let answer = self.service.routed(call, &self.budget, |router| {
            if self.via.contains(&ID) {
                return Err(Fault::Unavailable.because("the upstreams form a loop"));
            } else if self.via.len() > MOST_HOPS {
                let why = format!("the upstreams form a loop, or a chain of more than {MOST_HOPS}");
                return Err(Fault::Unavailable.because(why));
            }
            work(&Router { via: self.via, ..router })
        });
        serde_json::to_vec(&answer?).map_err(|why| Fault::Unavailable.because(why))
    }
}
