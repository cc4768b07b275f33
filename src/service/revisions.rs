//! Readies a revision for a call. The work goes on after the call has stopped waiting for it.

use std::sync::PoisonError;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use winze_engine::access::Grant;
use winze_engine::{Budget, Error, Repository, Result, Revision, View};

use super::OpenRepo;
use super::calls::PATIENCE;

/// The revision that a call names, and what it needs of it.
#[derive(Clone)]
pub struct Asked {
    pub name: String,
    /// How long it waits for the text.
    pub patience: Duration,
    pub uses_vectors: bool,
}

impl OpenRepo {
    pub(super) fn view_at(&self, asked: &Asked, grant: &Grant<'_>) -> Result<View> {
        let revision = self.repository.revision(&asked.name)?;
        if !revision.is_current()? {
            let turn = self.indexing_revision.clone();
            let index = move |revision: &Revision<'_>| {
                let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
                revision.refresh(&Budget::unlimited(), &|_| {})?;
                revision.compact(&Budget::within(PATIENCE))
            };
            self.aside(&revision, asked.patience, index).ok_or_else(|| {
                let name = &asked.name;
                Error::NoRevision(format!("{name:?} is still being indexed; ask again in a moment"))
            })??;
        }
        let view = revision.view(grant)?;
        let embedded = |view: &View| view.status().map(|status| status.embedded);
        let is_default_done =
            |repo: &Repository| Ok::<_, Error>(embedded(&repo.view(grant)?)? == 1.0);
        if asked.uses_vectors && embedded(&view)? < 1.0 && is_default_done(&self.repository)? {
            // The reply says how many vectors there are.
            let embed = |revision: &Revision<'_>| revision.embed(&Budget::background(), &|_| {});
            drop(self.aside(&revision, PATIENCE, embed));
            return revision.view(grant);
        }
        Ok(view)
    }

    /// Does `work` on a thread of its own. `None` if that takes longer than `patience`.
    fn aside<T: Send + 'static>(
        &self,
        revision: &Revision<'_>,
        patience: Duration,
        work: impl FnOnce(&Revision<'_>) -> Result<T> + Send + 'static,
    ) -> Option<Result<T>> {
        let (repository, commit) = (self.repository.clone(), revision.commit().to_owned());
        let (done, outcome) = channel();
        std::thread::spawn(move || {
            done.send(repository.revision(&commit).and_then(|it| work(&it)))
        });
        match outcome.recv_timeout(patience) {
            Ok(outcome) => Some(outcome),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(Error::Panicked("indexing a revision".into())))
            }
        }
    }
}
