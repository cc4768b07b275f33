//! Keeps a repository fresh in the background.
//!
//! Three threads, each asleep until it has work: one takes in changes, one merges, one embeds. Events
//! only say where to look. Every process with a keeper watches for itself and takes the writer's lock
//! for one pass at a time, so there is no leader whose death anyone has to notice.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crossbeam::channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::freshness::Watch;
use super::{Repository, Summary};
use crate::source::{Change, Scope, Watcher};
use crate::{Budget, Error, Result};

/// A burst of events, such as an editor's save, ends after this much quiet.
const QUIET: Duration = Duration::from_millis(10);
const LONGEST_BURST: Duration = Duration::from_millis(150);
/// With more changed paths than this, listing the whole tree is simpler and no slower.
const MAX_PATHS: usize = 256;
/// Polling waits this long, or ten times as long as a pass takes.
const POLL: Duration = Duration::from_secs(2);
const RETRY_PASS: Duration = Duration::from_secs(5);
const RETRY_CHORE: Duration = Duration::from_secs(60);

type Log = Arc<dyn Fn(&str) + Send + Sync>;

/// What the thread that takes in changes is asked to do.
enum Request {
    Changed(Change),
    /// Nothing is known to have changed, so nobody waits for the answer.
    Recheck,
}

/// Watches, indexes, merges, embeds and repairs until it is dropped.
pub struct Keeper {
    repo: Arc<Repository>,
    requests: Sender<Request>,
    budget: Budget,
}

impl Keeper {
    /// Starts the threads, and returns at once. `log` hears what an operator should know.
    pub fn start(repo: Arc<Repository>, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let (log, budget): (Log, _) = (Arc::new(log), Budget::unlimited());
        // A full queue is more than `MAX_PATHS`, so what it drops is found by the whole pass.
        let (requests, queue) = bounded(2 * MAX_PATHS);
        let keeper =
            Self { repo: repo.clone(), requests: requests.clone(), budget: budget.clone() };
        repo.freshness.set_watch(Watch::Starting);
        keeper.wake();
        let alarm = requests.clone();
        repo.store.on_alarm(move || drop(alarm.try_send(Request::Recheck)));

        let chores = [
            chore(&repo, &budget, &log, "merging", |repo, budget| repo.compact(budget)),
            chore(&repo, &budget, &log, "embedding", |repo, budget| {
                repo.embed(budget, &|_| {}).map(drop)
            }),
        ];
        let models = repo.models.clone();
        // The model loads while the text is checked. A failure is reported by the first embedding.
        std::thread::spawn(move || drop(models.embedder()));
        let updater = Updater {
            repo,
            log,
            budget,
            requests,
            queue,
            chores,
            watcher: None,
            watch: Watch::Starting,
            warned: Vec::new(),
        };
        std::thread::spawn(move || updater.run());
        keeper
    }

    /// Checks the whole tree now.
    pub fn wake(&self) {
        notice(&self.repo, &self.requests, Change::Everything);
    }

    /// Waits, up to `at_most`, until the changes noticed so far are searchable. Returns whether they are.
    pub fn wait_until_current(&self, at_most: Duration) -> bool {
        self.repo.freshness.wait(at_most)
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.budget.cancel();
        self.repo.freshness.set_watch(Watch::None);
        drop(self.requests.try_send(Request::Recheck));
    }
}

fn notice(repo: &Repository, requests: &Sender<Request>, change: Change) {
    repo.freshness.noticed(|| drop(requests.try_send(Request::Changed(change))));
}

/// Starts a thread that does `work` each time it is nudged, until the sender is dropped.
fn chore(
    repo: &Arc<Repository>,
    budget: &Budget,
    log: &Log,
    name: &'static str,
    work: fn(&Repository, &Budget) -> Result<()>,
) -> Sender<()> {
    let (nudge, nudged) = bounded(1);
    let (repo, budget, log) = (repo.clone(), budget.clone(), log.clone());
    std::thread::spawn(move || {
        let mut failure = None;
        while next(&nudged, failure.as_ref().map(|_| RETRY_CHORE))
            != Err(RecvTimeoutError::Disconnected)
        {
            let error =
                work(&repo, &budget).err().filter(|error| !matches!(error, Error::Cancelled));
            let why = error.map(|error| format!("{name} failed: {error}"));
            why.iter().filter(|_| why != failure).for_each(|why| log(why));
            failure = why;
        }
    });
    nudge
}

fn next<T>(queue: &Receiver<T>, timeout: Option<Duration>) -> Result<T, RecvTimeoutError> {
    timeout.map_or_else(|| Ok(queue.recv()?), |timeout| queue.recv_timeout(timeout))
}

struct Updater {
    repo: Arc<Repository>,
    log: Log,
    budget: Budget,
    requests: Sender<Request>,
    queue: Receiver<Request>,
    chores: [Sender<()>; 2],
    watcher: Option<Watcher>,
    watch: Watch,
    /// What the last whole pass warned of, which is not logged again.
    warned: Vec<String>,
}

impl Updater {
    fn run(mut self) {
        let (mut timeout, mut has_failed) = (None, false);
        loop {
            let scope = self.next_scope(timeout);
            let scope = if has_failed { Scope::All } else { scope };
            let (started, clock) = (SystemTime::now(), Instant::now());
            let passed = self.budget.check().and_then(|()| self.pass(&scope));
            if self.budget.is_cancelled() {
                return;
            }
            has_failed = passed.is_err();
            timeout = match passed {
                Ok(()) => {
                    self.repo.freshness.passed(started, self.watch, || !self.queue.is_empty());
                    self.chores.iter().for_each(|chore| _ = chore.try_send(()));
                    (self.watch == Watch::Polling)
                        .then(|| POLL.max(10 * clock.elapsed()).min(RETRY_CHORE))
                }
                Err(error) => {
                    if self.repo.freshness.failed(error.to_string()) {
                        (self.log)(&format!("indexing failed: {error}"));
                    }
                    // The root may come back as another folder, which the old watches would miss.
                    self.watcher = None;
                    Some(RETRY_PASS)
                }
            };
        }
    }

    /// Waits for a burst of requests, and returns what they cover.
    fn next_scope(&self, timeout: Option<Duration>) -> Scope {
        let Ok(first) = next(&self.queue, timeout) else { return Scope::All };
        let started = Instant::now();
        let more =
            || (started.elapsed() < LONGEST_BURST).then(|| self.queue.recv_timeout(QUIET).ok())?;
        let (mut paths, mut count) = ((self.queue.len() < MAX_PATHS).then(Vec::new), 0);
        for request in [first].into_iter().chain(std::iter::from_fn(more)) {
            count += 1;
            match (request, &mut paths) {
                (Request::Changed(Change::Path(path)), Some(paths)) if count <= MAX_PATHS => {
                    paths.push(path)
                }
                _ => paths = None,
            }
        }
        let Some(mut paths) = paths else {
            self.queue.try_iter().take(2 * MAX_PATHS).for_each(drop);
            return Scope::All;
        };
        paths.sort_unstable();
        paths.dedup();
        Scope::Paths(paths)
    }

    fn pass(&mut self, scope: &Scope) -> Result<()> {
        let (Summary { warnings, skipped, .. }, folders) =
            self.repo.update(scope, &self.budget, &|_| {})?;
        let unreadable = skipped.iter().filter(|(_, skip)| *skip == crate::text::Skip::Unreadable);
        unreadable.for_each(|(path, _)| (self.log)(&format!("skipped {path:?}: it is unreadable")));
        warnings.iter().filter(|new| !self.warned.contains(new)).for_each(|new| (self.log)(new));
        if matches!(scope, Scope::All) {
            self.warned = warnings;
        }
        if self.watch == Watch::Polling {
            return Ok(());
        }
        match self.watch_folders(&folders, matches!(scope, Scope::All)) {
            Ok(0) => self.watch = Watch::Events,
            // Whatever changed in these folders before they were watched sent no event.
            Ok(_) => match scope {
                Scope::All => notice(&self.repo, &self.requests, Change::Everything),
                Scope::Paths(paths) => paths.iter().for_each(|path| {
                    notice(&self.repo, &self.requests, Change::Path(path.clone()))
                }),
            },
            Err(error) => {
                (self.log)(&format!("cannot watch for changes, so polling instead: {error}"));
                (self.watch, self.watcher) = (Watch::Polling, None);
            }
        }
        Ok(())
    }

    fn watch_folders(&mut self, folders: &[String], are_all: bool) -> Result<usize> {
        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            none => {
                let (repo, requests) = (self.repo.clone(), self.requests.clone());
                none.insert(Watcher::new(self.repo.tree()?, move |change| {
                    notice(&repo, &requests, change)
                })?)
            }
        };
        watcher.watch(folders, are_all)
    }
}
