//! Publishes a server's index whenever it changes.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use winze_base::lock;
use winze_engine::remote::Published;
use winze_engine::{Budget, Repository};

use super::follower::Follower;
use super::poller::Job;
use crate::objects::Place;

/// How often the index is looked at. That asks nothing of the store.
const LOOK: Duration = Duration::from_millis(250);
/// The pause after a failure.
const RETRY: Duration = Duration::from_secs(2);
/// How often the store is told that an unchanged index is still true.
const VOUCH: Duration = Duration::from_secs(30);
/// The longest wait for a fetch to end.
const FETCHING: Duration = Duration::from_secs(2);

type Fingerprint = (u64, Option<String>);

pub struct Publisher {
    repository: Arc<Repository>,
    /// For a URL.
    follower: Option<Arc<Follower>>,
    place: Place,
    grace: Duration,
    /// Cancelled when the repository is no longer served.
    pub budget: Budget,
    /// The fingerprint that was last published, and when the store was last asked.
    last: Mutex<Option<(Fingerprint, Instant)>>,
    failure: Mutex<Option<String>>,
}

impl Publisher {
    pub fn new(
        repository: Arc<Repository>,
        follower: Option<Arc<Follower>>,
        place: Place,
        grace: Duration,
    ) -> Self {
        let (last, failure) = Default::default();
        Self { repository, follower, place, grace, budget: Budget::unlimited(), last, failure }
    }

    pub fn has_failed(&self) -> bool {
        lock(&self.failure).is_some()
    }

    /// A checkout counts before the keeper has taken it in, so that publishing need not wait for that.
    fn fingerprint(&self) -> Result<Fingerprint> {
        let checkout = self.follower.as_ref().and_then(|follower| follower.mirror.checkout());
        Ok((self.repository.fingerprint()?, checkout))
    }

    fn publish(&self) -> Result<()> {
        let (mut fingerprint, mut last) = (self.fingerprint()?, lock(&self.last));
        let is_known = last.as_ref().is_some_and(|(known, _)| *known == fingerprint);
        let is_broken = self.follower.as_ref().is_some_and(|follower| !follower.mirror.is_whole());
        if !is_known && is_broken
            || is_known && last.as_ref().is_some_and(|(_, at)| at.elapsed() < VOUCH)
        {
            return Ok(());
        }
        // This comes first, so that a store which is down does not hold up the clone.
        let draft = self.repository.draft(&self.place)?;
        // Two idle writers must not keep replacing each other's editions.
        if !is_known || !draft.is_superseded()? {
            // A keeper may commit half of a checkout. So the clone is held still, and taken in whole.
            let mut clone = None;
            if let Some(follower) = self.follower.as_ref().filter(|_| !is_known) {
                clone = follower.mirror.lock(&self.budget, FETCHING)?;
                if clone.is_none() || !follower.mirror.is_whole() {
                    return Ok(());
                }
                self.repository.refresh(&self.budget, &|_| {})?;
                fingerprint = self.fingerprint()?;
            }
            let sealed = draft.seal(&self.budget)?;
            drop(clone);
            if sealed.send(self.grace, &self.budget, &|_| {})? == Published::Lost {
                let name = &self.repository.settings().name;
                tracing::warn!(
                    "{name}: another writer published first; a repository needs only one"
                );
                return Ok(());
            }
        }
        *last = Some((fingerprint, Instant::now()));
        Ok(())
    }

    fn conclude(&self, failure: Option<String>) -> Duration {
        let mut logged = lock(&self.failure);
        if let Some(why) =
            failure.as_ref().filter(|_| logged.is_none() && !self.budget.is_cancelled())
        {
            tracing::error!("{}: it cannot be published: {why}", self.repository.settings().name);
        }
        *logged = failure;
        if logged.is_some() { RETRY } else { LOOK }
    }
}

impl Job for Publisher {
    fn run(&self) -> Duration {
        self.conclude(self.publish().err().map(|why| format!("{why:#}")))
    }

    fn broke(&self, why: &str) -> Duration {
        self.conclude(Some(why.into()))
    }
}
