//! Publishes a server's index whenever it changes.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use winze_base::lock;
use winze_engine::remote::Published;
use winze_engine::{Budget, Repository};

use super::poller::Job;
use crate::objects::Place;

/// How often the index is looked at. That asks nothing of the store.
const LOOK: Duration = Duration::from_millis(500);
/// How often the store is told that an unchanged index is still true.
const VOUCH: Duration = Duration::from_secs(30);

pub struct Publisher {
    repository: Arc<Repository>,
    place: Place,
    grace: Duration,
    /// Cancelled when the repository is no longer served.
    pub budget: Budget,
    /// The fingerprint that was last published, and when the store was last asked.
    last: Mutex<Option<(u64, Instant)>>,
    failure: Mutex<Option<String>>,
}

impl Publisher {
    pub fn new(repository: Arc<Repository>, place: Place, grace: Duration) -> Self {
        let (last, failure) = Default::default();
        Self { repository, place, grace, budget: Budget::unlimited(), last, failure }
    }

    pub fn has_failed(&self) -> bool {
        lock(&self.failure).is_some()
    }

    fn publish(&self) -> Result<()> {
        let (fingerprint, mut last) = (self.repository.fingerprint()?, lock(&self.last));
        let is_known = last.is_some_and(|(known, _)| known == fingerprint);
        if is_known && last.is_some_and(|(_, at)| at.elapsed() < VOUCH) {
            return Ok(());
        }
        // Two idle writers must not keep replacing each other's editions.
        if !is_known || !self.repository.is_superseded_in(&self.place)? {
            let name = &self.repository.settings().name;
            if self.repository.publish(&self.place, self.grace, &self.budget, &|_| {})?
                == Published::Lost
            {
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
        LOOK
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
