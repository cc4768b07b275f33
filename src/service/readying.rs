//! Readies what a call needs besides a repository's text: a revision, its vectors, or diffs. The work
//! goes on after the call has stopped waiting for it.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use winze_base::lock;
use winze_engine::access::Grant;
use winze_engine::{Budget, Error, Repository, Result, View};

use super::OpenRepo;
use super::calls::PATIENCE;

/// What makes an answer better, but is not waited long for.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub vectors: bool,
    pub diffs: bool,
}

/// What one call needs, and until when it waits for that in all its repositories together.
#[derive(Default)]
pub(super) struct Needs {
    pub revision: Option<String>,
    uses: Uses,
    for_text: Budget,
    for_the_rest: Budget,
}

impl Needs {
    /// `deadline` is the time that the whole call may take.
    pub fn new(revision: Option<&str>, uses: Uses, deadline: Duration) -> Self {
        let for_text = Budget::within(deadline / 2);
        Self {
            revision: revision.map(Into::into),
            uses,
            for_the_rest: for_text.at_most(PATIENCE),
            for_text,
        }
    }
}

impl OpenRepo {
    /// A command has seen to vectors and diffs by itself, so only a server `helps` with those.
    pub(super) fn view(&self, needs: &Needs, helps: bool, grant: &Grant<'_>) -> Result<View> {
        let revision =
            needs.revision.as_ref().map(|name| self.repository.revision(name)).transpose()?;
        let commit = revision.as_ref().map(|revision| revision.commit().to_owned());
        if let (Some(revision), Some(commit)) = (&revision, commit.clone())
            && !revision.is_current()?
        {
            let turn = self.indexing_revision.clone();
            let index = move |repository: &Repository| {
                let _turn = lock(&turn);
                let revision = repository.revision(&commit)?;
                revision.refresh(&Budget::unlimited(), &|_| {})?;
                revision.compact(&Budget::within(PATIENCE))
            };
            let late = "that revision is still being indexed; ask again in a moment";
            self.aside(&needs.for_text, index).ok_or_else(|| Error::NoRevision(late.into()))??;
        }
        let look =
            || revision.as_ref().map_or_else(|| self.repository.view(grant), |it| it.view(grant));
        let view = look()?;
        let is_embedded = |view: &View| view.status().map(|status| status.embedded == 1.0);
        let lacks_diffs = helps && needs.uses.diffs && view.lacks_diff("")?;
        // The repository's own vectors are the keeper's work, and most of a revision's are those.
        let lacks_vectors = helps
            && needs.uses.vectors
            && revision.is_some()
            && !is_embedded(&view)?
            && is_embedded(&self.repository.view(grant)?)?;
        if !lacks_diffs && !lacks_vectors {
            return Ok(view);
        }
        let complete = move |repository: &Repository| {
            let budget = Budget::unlimited().waiting_at_most(PATIENCE);
            match commit.map(|commit| repository.revision(&commit)).transpose()? {
                Some(revision) if lacks_vectors => revision.embed(&budget, &|_| {}),
                Some(revision) => revision.index_diffs(&budget, &|_| {}),
                None => repository.index_diffs(&budget, &|_| {}),
            }
        };
        // The reply says what is still missing.
        drop(self.aside(&needs.for_the_rest, complete));
        look()
    }

    /// Does `work` on a thread of its own. `None` if `patience` is spent first.
    fn aside<T: Send + 'static>(
        &self,
        patience: &Budget,
        work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
    ) -> Option<Result<T>> {
        let (repository, (done, outcome)) = (self.repository.clone(), channel());
        std::thread::spawn(move || done.send(work(&repository)));
        match outcome.recv_timeout(patience.remaining().unwrap_or_default()) {
            Ok(outcome) => Some(outcome),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(Error::Panicked("indexing for a call".into())))
            }
        }
    }
}
