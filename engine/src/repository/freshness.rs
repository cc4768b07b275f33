//! What this process knows of how the index stands towards the disk, beyond what is committed.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use winze_base::lock;
use winze_source::{Change, ScanScope};
use winze_store::Manifest;

use crate::view::{Condition, State};

/// An update that takes longer than this is reported as building.
const SLOW_UPDATE: Duration = Duration::from_secs(2);
/// Events can be lost without notice, so a request that comes this long after the last pass over the
/// whole tree sets off another. An idle server does nothing.
const RECHECK_AFTER: Duration = Duration::from_secs(60);
/// A tree that sends no events is checked for each request, if that takes no longer than this.
const QUICK_CHECK: Duration = Duration::from_millis(250);
/// With more changed paths than this, listing the whole tree is simpler and no slower.
const MAX_PATHS: usize = 256;
/// A burst of events, such as an editor's save, ends after this much quiet.
pub(crate) const QUIET: Duration = Duration::from_millis(10);
const LONGEST_BURST: Duration = Duration::from_millis(150);

/// How changes are noticed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Noticing {
    /// They are not: there is no keeper.
    #[default]
    None,
    /// A keeper has yet to finish its first pass.
    Starting,
    Events,
    /// By passes over the whole tree, of which the last took this long.
    Polling(Duration),
}

/// What a view is told.
#[derive(Clone, Debug, Default)]
pub(crate) struct Known {
    noticing: Noticing,
    /// When the oldest change that is not yet committed was noticed.
    pending_since: Option<SystemTime>,
    /// When the last pass over the whole tree began.
    checked_at: Option<SystemTime>,
    /// Files whose changes were postponed.
    lagging: Vec<String>,
    failure: Option<String>,
    /// Why, and since when, the tree itself lags behind its remote.
    remote_failure: Option<(String, SystemTime)>,
}

fn elapsed(since: SystemTime) -> Duration {
    since.elapsed().unwrap_or_default()
}

impl Known {
    pub(crate) fn is_kept(&self) -> bool {
        self.noticing != Noticing::None
    }

    /// Whether every change that is known of has been taken in.
    pub(crate) fn is_settled(&self) -> bool {
        self.pending_since.is_none()
    }

    pub(crate) fn fail(&mut self, why: String) {
        self.failure = Some(why);
    }

    /// `checked_at` is the last check by any process.
    pub(crate) fn condition(
        self,
        manifest: &Manifest,
        checked_at: Option<SystemTime>,
        has_writer: impl FnOnce() -> bool,
    ) -> Condition {
        let checked = self.checked_at.max(checked_at).map(elapsed);
        let pending = self.pending_since.map(elapsed);
        let age = match self.noticing {
            // Until an event says otherwise, a watched tree is known to match.
            Noticing::Events if manifest.is_whole() => pending.unwrap_or_default(),
            _ => checked.or(pending).unwrap_or_default(),
        };
        let age =
            age.max(self.remote_failure.as_ref().map_or(Duration::ZERO, |(_, at)| elapsed(*at)));
        let is_kept = self.is_kept();
        let failure = self.remote_failure.map(|(why, _)| why).or(self.failure);
        let is_behind = self.noticing == Noticing::Starting || pending > Some(SLOW_UPDATE);
        let state = match failure {
            Some(_) => State::Failed,
            None if manifest.is_whole() && !is_behind => State::Ready,
            None if is_kept || has_writer() => State::Building,
            None => State::Unindexed,
        };
        let is_polled = matches!(self.noticing, Noticing::Polling(time) if time > QUICK_CHECK);
        Condition { state, failure, age, is_polled, lagging: self.lagging }
    }
}

/// What the next pass is to look at.
#[derive(Default)]
pub(crate) struct Agenda {
    paths: BTreeSet<String>,
    is_everything: bool,
    /// When its first change was noticed.
    since: Option<SystemTime>,
    /// The same, and when its last one was, by the clock that never jumps.
    burst: Option<(Instant, Instant)>,
    /// A request is waiting for it.
    pub is_requested: bool,
}

impl Agenda {
    /// Whether anything is known to have changed.
    pub fn has_changes(&self) -> bool {
        self.burst.is_some()
    }

    /// The scope that covers it, and `also` these paths.
    pub fn scope<'a>(mut self, also: impl Iterator<Item = &'a String>) -> ScanScope {
        self.paths.extend(also.cloned());
        match self.is_everything || self.paths.len() > MAX_PATHS {
            true => ScanScope::All,
            false => ScanScope::Paths(self.paths.into_iter().collect()),
        }
    }
}

/// What a good pass leaves behind.
pub(crate) struct Passed {
    pub noticing: Noticing,
    /// The source's, when the pass began.
    pub generation: u64,
    pub lagging: Vec<String>,
}

#[derive(Default)]
struct Inner {
    known: Known,
    agenda: Agenda,
    generation: u64,
    /// A pass over the whole tree has been asked for, though nothing is known to have changed.
    is_rechecking: bool,
}

#[derive(Default)]
pub(crate) struct Freshness {
    inner: Mutex<Inner>,
    settled: Condvar,
}

impl Inner {
    fn notice(&mut self, change: Change) {
        let (agenda, now) = (&mut self.agenda, Instant::now());
        self.known.pending_since.get_or_insert(*agenda.since.get_or_insert_with(SystemTime::now));
        agenda.burst = Some((agenda.burst.map_or(now, |(first, _)| first), now));
        match change {
            Change::Path(path) if agenda.paths.len() <= MAX_PATHS => agenda.paths.extend([path]),
            _ => agenda.is_everything = true,
        }
    }
}

impl Freshness {
    fn inner(&self) -> MutexGuard<'_, Inner> {
        lock(&self.inner)
    }

    pub(crate) fn now(&self) -> Known {
        self.inner().known.clone()
    }

    /// Whether the whole tree is due for a check that nobody has asked for yet.
    pub(crate) fn claim_check(&self, manifest: &Manifest, checked_at: Option<SystemTime>) -> bool {
        let mut inner = self.inner();
        let checked_at = checked_at.max(inner.known.checked_at);
        (!manifest.is_whole() || checked_at.is_none_or(|at| elapsed(at) > RECHECK_AFTER))
            && inner.known.pending_since.is_none()
            && !std::mem::replace(&mut inner.is_rechecking, true)
    }

    /// Puts the whole tree on the agenda. Nothing is known to have changed, so nobody waits for it.
    pub(crate) fn recheck(&self) {
        self.inner().agenda.is_everything = true;
    }

    pub(crate) fn checked(&self, at: SystemTime) {
        self.inner().known.checked_at = Some(at);
    }

    pub(crate) fn has_failed(&self) -> bool {
        let known = &self.inner().known;
        known.failure.is_some() || known.remote_failure.is_some()
    }

    pub(crate) fn set_noticing(&self, noticing: Noticing) {
        self.inner().known.noticing = noticing;
    }

    /// Records that something may have changed.
    pub(crate) fn notice(&self, change: Change) {
        self.inner().notice(change);
    }

    pub(crate) fn has_changes(&self) -> bool {
        self.inner().agenda.has_changes()
    }

    /// Puts on the agenda what a request needs and no event would bring, given the source's
    /// generation. Returns whether there is anything to wait for.
    pub(crate) fn request(&self, generation: u64) -> bool {
        let mut inner = self.inner();
        if inner.known.failure.is_some() || inner.known.noticing == Noticing::Starting {
            return false;
        }
        let is_quick =
            matches!(inner.known.noticing, Noticing::Polling(time) if time <= QUICK_CHECK);
        if is_quick || inner.generation != generation {
            inner.notice(Change::Everything);
        }
        inner.known.lagging.clone().into_iter().for_each(|path| inner.notice(Change::Path(path)));
        inner.agenda.is_requested = inner.agenda.has_changes();
        inner.agenda.is_requested
    }

    /// Takes the agenda for a pass, unless a burst of events is still going on.
    pub(crate) fn take_agenda(&self) -> Option<Agenda> {
        let agenda = &mut self.inner().agenda;
        let is_bursting = agenda
            .burst
            .is_some_and(|(first, last)| last.elapsed() < QUIET && first.elapsed() < LONGEST_BURST);
        (agenda.is_requested || !is_bursting).then(|| std::mem::take(agenda))
    }

    /// Records a good pass.
    pub(crate) fn passed(&self, Passed { noticing, generation, lagging }: Passed) {
        let Inner { known, agenda, generation: last, is_rechecking } = &mut *self.inner();
        (known.noticing, known.failure, known.lagging) = (noticing, None, lagging);
        (*last, *is_rechecking) = (generation, false);
        known.pending_since = agenda.since;
        self.settled.notify_all();
    }

    /// Records a pass that did not finish, so that the next covers everything. Returns whether
    /// `failure` is news.
    pub(crate) fn unfinished(&self, failure: Option<String>) -> bool {
        let Inner { known, agenda, .. } = &mut *self.inner();
        known.pending_since.get_or_insert_with(SystemTime::now);
        agenda.is_everything = true;
        self.settled.notify_all();
        std::mem::replace(&mut known.failure, failure) != known.failure
    }

    pub(crate) fn remote_failed(&self, why: Option<String>) {
        let known = &mut self.inner().known;
        let since = known.remote_failure.as_ref().map_or_else(SystemTime::now, |(_, since)| *since);
        known.remote_failure = why.map(|why| (why, since));
    }

    /// Waits until the changes that were noticed by the time `asked` are committed. A request does
    /// not wait for an update that has already proved slow.
    pub(crate) fn wait(&self, asked: SystemTime, at_most: Duration) -> bool {
        let is_behind = |Inner { known, .. }: &Inner| {
            known.noticing == Noticing::Starting
                || known.pending_since.is_some_and(|since| since <= asked)
        };
        let is_worth_waiting = |inner: &mut Inner| {
            is_behind(inner)
                && inner.known.failure.is_none()
                && inner.known.pending_since.map(elapsed) < Some(SLOW_UPDATE.max(at_most))
        };
        let waited = self.settled.wait_timeout_while(self.inner(), at_most, is_worth_waiting);
        !is_behind(&waited.unwrap_or_else(PoisonError::into_inner).0)
    }
}
