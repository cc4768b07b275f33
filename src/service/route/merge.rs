//! What all merged replies have in common: their totals, repositories and notes.

use super::search::names;
use super::wire::Found;
use super::{Router, Server};
use crate::reply::received::Word;
use crate::reply::{Failure, Fault, Hit, LONGEST_REPLY, Reply, SearchReply, Total};
use crate::visible::Shown;

/// The most that the results of a page of matches may take in a part. The rest is for what others add.
pub const PART_ROOM: usize = LONGEST_REPLY - 6000;
/// Of one server.
const MOST_NOTES: usize = 20;

pub(super) struct Part<'a> {
    /// The number of its server.
    pub at: usize,
    pub server: Server<'a>,
    pub found: Found,
    /// Whether any of its results is on the merged page.
    pub is_shown: bool,
}

/// What the servers said to one search. At least one of them answered.
pub(super) struct Parts<'a> {
    pub all: Vec<Part<'a>>,
    failures: Vec<(Server<'a>, Failure)>,
}

impl<'a> Parts<'a> {
    pub fn new(router: &Router<'a>, answers: Vec<Result<Found, Failure>>) -> Result<Self, Failure> {
        let (mut all, mut failures) = (Vec::new(), Vec::new());
        for (at, (&server, answer)) in router.servers.iter().zip(answers).enumerate() {
            match answer {
                Ok(mut found) => {
                    names(&mut found.reply).for_each(|name| router.rename(server, name));
                    all.push(Part { at, server, found, is_shown: false });
                }
                Err(failure) => failures.push((server, failure)),
            }
        }
        if all.is_empty() {
            // A mistake in the call says most. That one server lacks a revision says least.
            failures
                .sort_by_key(|(_, it)| (it.fault != Fault::Invalid, it.fault == Fault::NotFound));
            return Err(failures.swap_remove(0).1);
        }
        Ok(Self { all, failures })
    }

    pub fn strongest(&self) -> Word {
        self.all.iter().map(|part| part.found.reply.strength).fold("none", stronger)
    }

    /// One reply with `results`, which has no next page yet.
    pub fn join(self, results: Vec<Hit>, strength: Word) -> Found {
        let is_partial = self.failures.iter().any(|(_, failure)| is_outage(failure));
        let strength = if is_partial { stronger(strength, "weak") } else { strength };
        let (notes, advice) = self.notes(strength);
        let modes = || self.all.iter().map(|part| part.found.reply.mode);
        let mode = modes().reduce(|a, b| if a == b { a } else { "hybrid" }).unwrap_or("hybrid");
        let total = self.all.iter().filter_map(|part| part.found.reply.total).reduce(Total::plus);
        let total = total.map(|total| Total { cut_short: total.cut_short || is_partial, ..total });
        let (definitions, next_offset, next_cursor, repos) = Default::default();
        let mut reply = SearchReply {
            strength,
            mode,
            definitions,
            results,
            total,
            next_offset,
            next_cursor,
            notes,
            repos,
        };
        let mut listed = 0usize;
        for Part { mut found, .. } in self.all {
            reply.definitions.append(&mut found.reply.definitions);
            reply.repos.append(&mut found.reply.repos);
            listed = listed.saturating_add(found.listed);
        }
        Found { reply, highlights: Vec::new(), advice, scale: None, listed, left: 0 }
    }

    /// All notes, and those of them that are advice. One that only some servers give names its server.
    fn notes(&self, strength: Word) -> (Vec<Shown>, Vec<Shown>) {
        // The outages share the first note, where no number of others can push them out.
        let (outages, refusals): (Vec<_>, Vec<_>) =
            self.failures.iter().partition(|(_, it)| is_outage(it));
        let outages = Vec::from_iter(outages.iter().map(|(_, failure)| failure.to_string()));
        let mut notes = Vec::from_iter((!outages.is_empty()).then(|| partial(&outages.join("; "))));
        let mut advice = Vec::new();
        for Part { server, found, is_shown, .. } in &self.all {
            // That a server has no good answer is no news if another has one.
            let bears = *is_shown && (found.reply.total.is_some() || strength != "strong");
            for note in found.reply.notes.iter().take(MOST_NOTES) {
                let is_advice = found.advice.contains(note);
                let note = match self.all.iter().all(|part| part.found.reply.notes.contains(note)) {
                    true => note.clone(),
                    false if is_advice && !bears => continue,
                    false => said_by(*server, note),
                };
                if !notes.contains(&note) {
                    advice.extend(is_advice.then(|| note.clone()));
                    notes.push(note);
                }
            }
        }
        notes.extend(refusals.into_iter().map(|(server, failure)| lacking(*server, failure)));
        (notes, advice)
    }
}

pub(super) fn stronger(a: Word, b: Word) -> Word {
    ["strong", "weak"].into_iter().find(|it| [a, b].contains(it)).unwrap_or("none")
}

/// Whether the server could have had results, as one that lacks the revision could not.
pub(super) fn is_outage(failure: &Failure) -> bool {
    !matches!(failure.fault, Fault::Invalid | Fault::NotFound)
}

fn partial(why: &str) -> Shown {
    note(&format!("This answer is partial: {why}."))
}

/// The note for a server that gave no answer.
pub(super) fn lacking(server: Server<'_>, failure: &Failure) -> Shown {
    match is_outage(failure) {
        true => partial(&failure.message),
        false => note(&format!("Not searched on {}: {failure}.", server.label())),
    }
}

pub(super) fn said_by(server: Server<'_>, said: &str) -> Shown {
    note(&format!("On {}: {said}", server.label()))
}

/// It is one line, so that an upstream's words cannot pass for another part of the reply.
fn note(text: &str) -> Shown {
    Shown::message(&text.replace('\n', " "))
}

pub(super) fn bounded(reply: &impl Reply, server: Server<'_>) -> Result<(), Failure> {
    if reply.size() > LONGEST_REPLY { Err(too_long(server)) } else { Ok(()) }
}

pub(super) fn too_long(server: Server<'_>) -> Failure {
    Fault::Unavailable.because(format_args!("{} has too long an answer", server.label()))
}
