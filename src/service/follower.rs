//! Keeps a clone true to its remote, and the repository told of how that goes.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};
use jiff::SignedDuration;
use winze_base::lock;
use winze_engine::{Budget, Repository};

use super::mirror::{Locked, Mirror};
use super::open_repo::Keeping;
use super::poller::{Job, Poll};
use crate::reply::count;

/// The longest wait for another process to let go of a clone, whatever the budget.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const LONGEST_LOOK: Duration = Duration::from_secs(60);
/// The pause before asking again for a clone that someone else holds.
const RETRY_LOCK: Duration = Duration::from_millis(250);
/// A clone is called old after this many polls were missed, and after a minute at the least.
const MISSED_POLLS: u32 = 5;

pub struct Follower {
    pub mirror: Mirror,
    repository: Arc<Repository>,
    keeping: Arc<Keeping>,
    /// Cancelled when the repository is no longer served.
    pub polling: Budget,
    /// Woken when a poll has changed the tree.
    pub publishing: OnceLock<Weak<Poll>>,
    logged: Mutex<Option<String>>,
    /// The last change to the index after which the tree was found whole.
    vouched: Mutex<Option<SystemTime>>,
}

impl Follower {
    pub fn new(mirror: Mirror, repository: Arc<Repository>, keeping: Arc<Keeping>) -> Self {
        let (polling, (publishing, logged, vouched)) = (Budget::unlimited(), Default::default());
        Self { mirror, repository, keeping, polling, publishing, logged, vouched }
    }

    fn name(&self) -> &str {
        &self.repository.settings().name
    }

    /// What follows the user in `scheme://host/path` or `user@host:path`. A plain path has none.
    pub fn host(&self) -> String {
        let url = self.mirror.remote.shown();
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let authority = rest.split(['/', ':']).next().unwrap_or_default();
        authority.rsplit('@').next().unwrap_or_default().into()
    }

    pub fn fetch(&self, budget: &Budget) -> Result<()> {
        self.reported(self.lock(budget).and_then(|clone| clone.fetch()))
    }

    /// Makes the tree whole. The remote is asked only if the clone's own objects cannot do that.
    pub fn mend(&self, budget: &Budget) -> Result<()> {
        // A sound clone must not fail because another one used up the budget.
        if self.mirror.is_intact(&Budget::within(LONGEST_LOOK))? {
            return Ok(());
        }
        let mended = self.lock(budget).and_then(|clone| clone.restore().or_else(|_| clone.fetch()));
        self.reported(mended.map_err(|error| match budget.is_spent() {
            true => error.context("the clone is not ready; `winze index` has no deadline"),
            false => error,
        }))
    }

    /// A keeper takes damage to the tree for an edit. So before a changed index answers, this checks the
    /// tree and puts it back. Returns whether it found damage.
    pub fn undo_damage(&self, budget: &Budget) -> bool {
        let changed = self.index_changed();
        let mut vouched = lock(&self.vouched);
        if *vouched == changed || budget.is_spent() {
            return false;
        }
        match self.mirror.is_intact(budget) {
            Ok(true) => *vouched = changed,
            // Whoever else has the lock is making the tree whole.
            Ok(false) => {
                if let Ok(Some(clone)) = self.mirror.lock(budget, Duration::ZERO) {
                    if let Err(why) = clone.restore() {
                        self.conclude(Some(format!("its clone is damaged: {why:#}")));
                    }
                    return true;
                }
            }
            Err(_) => {}
        }
        false
    }

    fn index_changed(&self) -> Option<SystemTime> {
        self.repository.settings().index.metadata().ok()?.modified().ok()
    }

    fn reported(&self, outcome: Result<bool>) -> Result<()> {
        self.repository.report_failure(outcome.as_ref().err().map(|why| format!("{why:#}")));
        outcome.map(drop)
    }

    fn lock<'a>(&'a self, budget: &'a Budget) -> Result<Locked<'a>> {
        let locked = self.mirror.lock(budget, LONGEST_WAIT);
        locked?.context("the time ran out while waiting for another winze that is fetching it")
    }

    /// A sentence for a reply, if the clone is much older than polling would leave it.
    pub fn lag(&self, for_owner: bool) -> Option<String> {
        let allowed = (self.mirror.remote.poll * MISSED_POLLS).max(Duration::from_secs(60));
        let age = SignedDuration::try_from(self.mirror.age().filter(|age| *age > allowed)?).ok()?;
        let age = match age.as_hours() {
            0..2 => count(age.as_mins(), "minute"),
            hours @ 2..48 => count(hours, "hour"),
            hours => count(hours / 24, "day"),
        };
        let mend = if for_owner { " `winze index` fetches it." } else { "" };
        let name = self.name();
        Some(format!("{name} was last fetched {age} ago, so newer commits are missing.{mend}"))
    }

    /// Tells the repository, and the log if it is news.
    fn conclude(&self, failure: Option<String>) {
        let mut logged = lock(&self.logged);
        if let Some(why) = failure.as_ref().filter(|_| failure != *logged) {
            tracing::error!("{}: {why}", self.name());
        }
        logged.clone_from(&failure);
        self.repository.report_failure(failure);
    }
}

impl Job for Follower {
    fn run(&self) -> Duration {
        let (start, poll) = (Instant::now(), self.mirror.remote.poll);
        let changed = self.index_changed();
        let fetched = match self.mirror.lock(&self.polling, Duration::ZERO).transpose() {
            Some(locked) => locked.and_then(|clone| clone.fetch()),
            // Another process is at work. Should it hang, replies say how old the clone is.
            None => {
                if self.mirror.is_whole() {
                    self.keeping.start(&self.repository);
                }
                return poll.min(RETRY_LOCK);
            }
        };
        if self.polling.is_cancelled() {
            return poll;
        }
        if matches!(fetched, Ok(false)) {
            *lock(&self.vouched) = changed;
        }
        if !self.mirror.is_whole() {
            // The index stays as it is, rather than follow a tree that is falling apart.
            self.keeping.stop();
        } else if !self.keeping.start(&self.repository) && !matches!(fetched, Ok(false)) {
            self.keeping.with(|keeper| keeper.wake());
        }
        if let (Ok(true), Some(publishing)) =
            (&fetched, self.publishing.get().and_then(Weak::upgrade))
        {
            publishing.wake();
        }
        self.conclude(fetched.as_ref().err().map(|why| format!("{why:#}")));
        // A failure that was long in coming, such as a whole clone onto a full disk, is not hurried back to.
        match fetched {
            Ok(_) => poll.saturating_sub(start.elapsed()).max(poll / 4),
            Err(_) => poll.max(LONGEST_WAIT.min(4 * start.elapsed())),
        }
    }

    fn broke(&self, why: &str) -> Duration {
        self.conclude(Some(why.into()));
        self.mirror.remote.poll
    }
}
