//! Polls any number of remotes. One thread keeps the timetable, and a fetch has a thread only while it runs.

use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use winze_base::{Error, lock};

/// A fetch that has run this long is waiting for the network, and makes room for another.
const SLOW: Duration = Duration::from_secs(2);
const MOST_QUICK: usize = 8;
/// A host that hangs takes only its share of the places.
const MOST_FOR_HOST: usize = 16;
const MOST_RUNNING: usize = 48;

pub trait Job: Send + Sync {
    /// Returns how long to wait until the next run.
    fn run(&self) -> Duration;
    /// The same, for a run that panicked or could not start.
    fn broke(&self, why: &str) -> Duration;
}

#[derive(Default)]
pub struct Poller {
    table: Mutex<Table>,
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    is_kept: bool,
    last_id: u64,
    polls: HashMap<u64, Entry>,
    /// For each host, the polls that are not running, by their turn.
    queues: HashMap<String, BTreeSet<(Turn, u64)>>,
    running: HashMap<u64, (String, Instant)>,
}

/// When a poll is due. `None`, for one that was asked for, comes before all others.
type Turn = Option<Instant>;

struct Entry {
    job: Arc<dyn Job>,
    host: String,
    turn: Turn,
}

/// Runs a job again and again, until it is dropped.
pub struct Poll {
    poller: Arc<Poller>,
    id: u64,
}

impl Poller {
    fn table(&self) -> MutexGuard<'_, Table> {
        lock(&self.table)
    }

    /// The first run is due at once.
    pub fn add(self: &Arc<Self>, host: String, job: Arc<dyn Job>) -> std::io::Result<Poll> {
        let mut table = self.table();
        if !table.is_kept {
            let poller = self.clone();
            thread::Builder::new().name("poller".into()).spawn(move || poller.keep_time())?;
            table.is_kept = true;
        }
        table.last_id += 1;
        let id = table.last_id;
        table.polls.insert(id, Entry { job, host, turn: None });
        table.schedule(id, Some(Instant::now()));
        self.changed.notify_one();
        Ok(Poll { poller: self.clone(), id })
    }

    fn keep_time(self: Arc<Self>) {
        let mut table = self.table();
        while !table.polls.is_empty() {
            let now = Instant::now();
            let pause = match table.next(now) {
                Some((at, id)) if at <= now => {
                    self.start(&mut table, id, now);
                    continue;
                }
                Some((at, _)) => at - now,
                None => Duration::MAX,
            };
            let waited = self.changed.wait_timeout(table, pause);
            table = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        table.is_kept = false;
    }

    fn start(self: &Arc<Self>, table: &mut Table, id: u64, now: Instant) {
        table.unqueue(id);
        let Some(entry) = table.polls.get_mut(&id) else { return };
        entry.turn = Some(now);
        table.running.insert(id, (entry.host.clone(), now));
        let (poller, job) = (self.clone(), entry.job.clone());
        let started = thread::Builder::new().name("fetch".into()).spawn(move || {
            let pause = catch_unwind(AssertUnwindSafe(|| job.run()))
                .unwrap_or_else(|panic| job.broke(&Error::from_panic(&*panic).to_string()));
            poller.table().finish(id, pause);
            poller.changed.notify_one();
        });
        if let Err(error) = started {
            let pause = entry.job.broke(&format!("cannot start a thread to fetch on: {error}"));
            table.finish(id, pause);
        }
    }
}

impl Table {
    /// The poll to start next, and when. `None` if only a change to the table can bring one on.
    fn next(&self, now: Instant) -> Option<(Instant, u64)> {
        let has_room = |host: &String| {
            self.running.len() < MOST_RUNNING
                && self.running.values().filter(|(busy, _)| busy == host).count() < MOST_FOR_HOST
        };
        let queues = self.queues.iter().filter(|(host, _)| has_room(host));
        let (turn, id) = *queues.filter_map(|(_, queue)| queue.first()).min()?;
        let slow_at = self.running.values().map(|(_, started)| *started + SLOW);
        let quick: Vec<_> = slow_at.filter(|at| *at > now).collect();
        let room = quick.iter().min().filter(|_| quick.len() >= MOST_QUICK).copied();
        Some((turn.max(room).unwrap_or(now), id))
    }

    fn unqueue(&mut self, id: u64) {
        if let Some(entry) = self.polls.get(&id)
            && let Some(queue) = self.queues.get_mut(&entry.host)
        {
            queue.remove(&(entry.turn, id));
        }
    }

    fn schedule(&mut self, id: u64, turn: Turn) {
        self.unqueue(id);
        let Some(entry) = self.polls.get_mut(&id) else { return };
        entry.turn = turn;
        if !self.running.contains_key(&id) {
            self.queues.entry(entry.host.clone()).or_default().insert((turn, id));
        }
    }

    fn finish(&mut self, id: u64, pause: Duration) {
        self.running.remove(&id);
        let turn = self.polls.get(&id).and_then(|entry| entry.turn);
        self.schedule(id, turn.map(|_| Instant::now() + pause));
    }
}

impl Poll {
    /// Runs the job as soon as may be. Any number of calls during a run cause one more.
    pub fn wake(&self) {
        self.poller.table().schedule(self.id, None);
        self.poller.changed.notify_one();
    }
}

impl Drop for Poll {
    fn drop(&mut self) {
        let mut table = self.poller.table();
        table.unqueue(self.id);
        // The job may own much, which is let go after the table is.
        let _entry = table.polls.remove(&self.id);
        drop(table);
        self.poller.changed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use crossbeam::channel::{Receiver, Sender, unbounded};

    use super::*;

    /// Tells of each run, and then does as it is told.
    struct Told {
        said: Sender<String>,
        panics: Receiver<bool>,
    }

    impl Job for Told {
        fn run(&self) -> Duration {
            let _ = self.said.send("run".into());
            assert!(!self.panics.recv().unwrap_or(false), "as told");
            Duration::from_secs(3600)
        }

        fn broke(&self, why: &str) -> Duration {
            let _ = self.said.send(why.into());
            Duration::ZERO
        }
    }

    fn told() -> (Arc<Told>, Sender<bool>, impl Fn() -> String) {
        let ((said, heard), (tell, panics)) = (unbounded(), unbounded());
        let hear = move || heard.recv_timeout(Duration::from_secs(60)).unwrap();
        (Arc::new(Told { said, panics }), tell, hear)
    }

    #[test]
    fn a_panic_is_reported_and_a_wake_during_a_run_is_kept() {
        let (poller, (job, tell, hear)) = (Arc::new(Poller::default()), told());
        let poll = poller.add("host".into(), job).unwrap();
        tell.send(true).unwrap();
        assert_eq!(
            [hear(), hear(), hear()],
            ["run", "winze met a fault in its own code: as told", "run"]
        );
        poll.wake();
        tell.send(false).unwrap();
        assert_eq!(hear(), "run");
    }

    #[test]
    fn a_host_that_hangs_takes_few_threads_and_holds_up_no_other() {
        let (poller, (hanging, release, hear_hanging)) = (Arc::new(Poller::default()), told());
        let add = |host: &str, job| poller.add(host.into(), job).unwrap();
        let _polls: Vec<_> = (0..2000).map(|_| add("hangs", hanging.clone())).collect();
        (0..MOST_FOR_HOST).for_each(|_| drop(hear_hanging()));
        let (other, _tell, hear) = told();
        let _poll = add("works", other);
        assert_eq!(hear(), "run");
        assert_eq!(poller.table().running.len(), MOST_FOR_HOST + 1);
        drop(release);
        (MOST_FOR_HOST..2000).for_each(|_| drop(hear_hanging()));
    }
}
