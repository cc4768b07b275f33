//! Keeps a replica true to its store, and all replicas within the size of their cache.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::DecimalBytes;
use winze_base::lock;
use winze_engine::remote::Replica;
use winze_engine::{Budget, Error};

use super::poller::Job;
use crate::config::Store;

/// A repository that was asked for this recently is not dropped for another.
const IN_USE: Duration = Duration::from_secs(10);

/// Each copy in the cache of this process, by its folder.
static COPIES: LazyLock<Mutex<HashMap<PathBuf, Held>>> = LazyLock::new(Mutex::default);

#[derive(Clone, Copy, Default)]
struct Held {
    asked: Option<Instant>,
    /// What it has been allowed to grow to, while it is downloading.
    promised: Option<u64>,
}

pub struct Following {
    pub replica: Replica,
    store: Store,
    /// Cancelled when the repository is no longer served.
    pub budget: Budget,
    failure: Mutex<Option<String>>,
    /// When the last look at the store that has ended began.
    looked: (Mutex<Option<Instant>>, Condvar),
}

impl Following {
    pub fn new(replica: Replica, store: Store) -> Self {
        let (failure, looked) = Default::default();
        Self { replica, store, budget: Budget::unlimited(), failure, looked }
    }

    fn folder(&self) -> &Path {
        &self.replica.repository().settings().index
    }

    /// Notes that a caller wants it, and says whether it has yet to be loaded.
    pub fn ask(&self) -> bool {
        lock(&COPIES).entry(self.folder().into()).or_default().asked = Some(Instant::now());
        self.replica.repository().size_on_disk().is_ok_and(|bytes| bytes == 0)
    }

    /// Waits for a look at the store that begins after `since`.
    pub fn wait(&self, since: Instant, at_most: Duration) {
        let (looked, ended) = &self.looked;
        drop(
            ended
                .wait_timeout_while(lock(looked), at_most, |began| *began < Some(since))
                .unwrap_or_else(PoisonError::into_inner),
        );
    }

    /// Drops the copies that were asked for least recently, until this one can have `needed` bytes.
    fn make_room(&self, needed: u64) -> Result<(), Error> {
        let (own, limit, mut copies) = (self.folder(), self.store.cache_bytes, lock(&COPIES));
        let folders =
            own.parent().and_then(|all| all.read_dir().ok()).into_iter().flatten().flatten();
        let held = |folder: &Path| copies.get(folder).copied().unwrap_or_default();
        let others = folders.map(|entry| entry.path()).filter(|folder| folder != own);
        let mut others: Vec<_> = others
            .map(|it| (held(&it), held(&it).promised.unwrap_or_else(|| Replica::size_in(&it)), it))
            .collect();
        others.sort_by_key(|(held, ..)| held.asked);
        let mut total = others.iter().map(|it| it.1).fold(needed, u64::saturating_add);
        // One that nobody has asked for is loaded only where there is room.
        let asked = held(own).asked;
        let may_go = |it: &Held| {
            it.promised.is_none()
                && it.asked < asked
                && it.asked.is_none_or(|at| at.elapsed() > IN_USE)
        };
        others.retain(|(held, size, _)| may_go(held) && *size > 0);
        if total - others.iter().map(|it| it.1).sum::<u64>() > limit {
            let (needed, limit) = (DecimalBytes(needed), DecimalBytes(limit));
            return Err(Error::Source(format!(
                "the cache of {limit} has no room for its {needed}; raise `cache_megabytes`"
            )));
        }
        for (_, size, folder) in others {
            if total > limit {
                Replica::evict(&folder)?;
                total -= size;
            }
        }
        copies.entry(own.into()).or_default().promised = Some(needed);
        Ok(())
    }

    fn conclude(&self, failure: Option<String>, began: Instant) -> Duration {
        lock(&COPIES).entry(self.folder().into()).or_default().promised = None;
        let (repository, mut logged) = (self.replica.repository(), lock(&self.failure));
        if let Some(why) =
            failure.as_ref().filter(|_| logged.is_none() && !self.budget.is_cancelled())
        {
            tracing::error!("{}: {why}", repository.settings().name);
        }
        logged.clone_from(&failure);
        repository.report_failure(failure);
        *lock(&self.looked.0) = Some(began);
        self.looked.1.notify_all();
        self.store.poll.saturating_sub(began.elapsed()).max(self.store.poll / 4)
    }
}

impl Job for Following {
    fn run(&self) -> Duration {
        let began = Instant::now();
        let followed = self.replica.follow(&|needed| self.make_room(needed), &self.budget);
        self.conclude(followed.err().map(|why| why.to_string()), began)
    }

    fn broke(&self, why: &str) -> Duration {
        self.conclude(Some(why.into()), Instant::now())
    }
}
