//! What this process knows of how the index stands towards the disk, beyond what is committed.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use crate::index::{Condition, Manifest, State};

/// An update that takes longer than this is reported as building.
const SLOW_UPDATE: Duration = Duration::from_secs(2);
/// Events can be lost without notice, so a request that comes this long after the last pass over the
/// whole tree sets off another. An idle server does nothing.
const RECHECK_AFTER: Duration = Duration::from_secs(60);

/// How changes are noticed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Watch {
    /// They are not: there is no keeper.
    #[default]
    None,
    /// A keeper has yet to finish its first pass.
    Starting,
    Events,
    Polling,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Known {
    watch: Watch,
    /// When the oldest change that is not yet committed was noticed.
    pending_since: Option<SystemTime>,
    /// A pass over the whole tree has been asked for, though nothing is known to have changed.
    is_rechecking: bool,
    failure: Option<String>,
    /// Why, and since when, the tree itself lags behind its remote.
    remote_failure: Option<(String, SystemTime)>,
}

fn elapsed(since: SystemTime) -> Duration {
    since.elapsed().unwrap_or_default()
}

impl Known {
    pub(super) fn condition(self, manifest: &Manifest) -> Condition {
        let committed = manifest.checked_at().map(elapsed);
        let pending = self.pending_since.map(elapsed);
        let age = match self.watch {
            // Until an event says otherwise, a watched tree is known to match.
            Watch::Events if manifest.complete => pending.unwrap_or_default(),
            _ => committed.or(pending).unwrap_or_default(),
        };
        let age =
            age.max(self.remote_failure.as_ref().map_or(Duration::ZERO, |(_, at)| elapsed(*at)));
        let failure = self.remote_failure.map(|(why, _)| why).or(self.failure);
        let is_behind = self.watch == Watch::Starting || pending > Some(SLOW_UPDATE);
        let state = match failure {
            Some(_) => State::Failed,
            None if is_behind || !manifest.complete => State::Building,
            None => State::Ready,
        };
        Condition { state, failure, age, is_polled: self.watch == Watch::Polling }
    }
}

#[derive(Default)]
pub(super) struct Freshness {
    known: Mutex<Known>,
    settled: Condvar,
}

impl Freshness {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn now(&self) -> Known {
        self.known().clone()
    }

    /// Whether the whole tree is due for a check that nobody has asked for yet.
    pub(super) fn claim_check(&self, manifest: &Manifest) -> bool {
        let is_due = !manifest.complete
            || manifest.checked_at().is_none_or(|at| elapsed(at) > RECHECK_AFTER);
        let mut known = self.known();
        is_due
            && known.pending_since.is_none()
            && !std::mem::replace(&mut known.is_rechecking, true)
    }

    pub(super) fn set_watch(&self, watch: Watch) {
        self.known().watch = watch;
    }

    /// Records that something may have changed. `enqueue` runs under the lock that
    /// [`Freshness::passed`] asks about the queue under, so that no change falls between the two.
    pub(super) fn noticed(&self, enqueue: impl FnOnce()) {
        let mut known = self.known();
        known.pending_since.get_or_insert_with(SystemTime::now);
        enqueue();
    }

    /// Records a good pass that began at `started`.
    pub(super) fn passed(
        &self,
        started: SystemTime,
        watch: Watch,
        is_more_queued: impl FnOnce() -> bool,
    ) {
        let mut known = self.known();
        (known.watch, known.failure, known.is_rechecking) = (watch, None, false);
        known.pending_since = is_more_queued().then_some(started);
        self.settled.notify_all();
    }

    /// Records a failed pass, and returns whether the reason is news.
    pub(super) fn failed(&self, why: String) -> bool {
        let mut known = self.known();
        known.pending_since.get_or_insert_with(SystemTime::now);
        self.settled.notify_all();
        known.failure.replace(why) != known.failure
    }

    pub(super) fn remote_failed(&self, why: Option<String>) {
        let mut known = self.known();
        let since = known.remote_failure.as_ref().map_or_else(SystemTime::now, |(_, since)| *since);
        known.remote_failure = why.map(|why| (why, since));
    }

    /// Waits until the changes that were noticed before this call are committed. A request does not
    /// wait for an update that has already proved slow.
    pub(super) fn wait(&self, at_most: Duration) -> bool {
        let asked = SystemTime::now();
        let is_behind = |known: &Known| {
            known.watch == Watch::Starting
                || known.pending_since.is_some_and(|since| since <= asked)
        };
        let is_worth_waiting = |known: &mut Known| {
            is_behind(known)
                && known.failure.is_none()
                && known.pending_since.map(elapsed) < Some(SLOW_UPDATE.max(at_most))
        };
        let waited = self.settled.wait_timeout_while(self.known(), at_most, is_worth_waiting);
        !is_behind(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}
