//! Keeps a repository fresh in the background.
//!
//! All the keepers of a process share a few threads, which sleep until there is work. Events only say
//! where to look. Every process with a keeper watches for itself and takes the writer's lock for one
//! pass at a time, so there is no leader whose death anyone has to notice.

mod lane;
mod pace;
mod updater;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, TryLockError, Weak};
use std::time::{Duration, Instant, SystemTime};

use lane::{Lane, Task};
use updater::{Log, Notice, Updater};
use winze_base::{Budget, Error, Result, lock};
use winze_source::{Change, Events};

use crate::index::Reach;
use crate::repository::{Noticing, QUIET, Repository};

const RETRY_PASS: Duration = Duration::from_secs(5);
const RETRY_CHORE: Duration = Duration::from_secs(60);
/// The pause before asking again for a lock that another process holds.
const RETRY_LOCK: Duration = Duration::from_millis(200);
/// The pause before looking whether another process has finished embedding.
const RETRY_EMBEDDING: Duration = Duration::from_secs(5);
/// The pause before looking whether a branch on offer has moved.
const POLL_BRANCHES: Duration = Duration::from_secs(5);
/// How long one repository's diffs keep their thread before another's have a turn.
const DIFFS_TURN: Duration = Duration::from_secs(10);

/// Long work has lanes of its own, so that an edit never queues behind another repository's build.
struct Lanes {
    edits: Lane,
    builds: Lane,
    merges: Lane,
    edit_vectors: Lane,
    all_vectors: Lane,
    diffs: Lane,
}

impl Lanes {
    /// They last for as long as any keeper does.
    fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Lanes>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        let lanes = shared.upgrade().unwrap_or_else(|| {
            Arc::new(Self {
                edits: Lane::new("winze-update", 4),
                builds: Lane::new("winze-build", 2),
                merges: Lane::new("winze-merge", 1),
                edit_vectors: Lane::new("winze-embed", 1),
                all_vectors: Lane::new("winze-embed-all", 1),
                diffs: Lane::new("winze-diffs", 1),
            })
        });
        *shared = Arc::downgrade(&lanes);
        lanes
    }
}

/// Watches, indexes, merges, embeds and repairs until it is dropped. Dropping it waits for its work
/// to stop, and dropping the last one joins the threads.
pub struct Keeper {
    work: Arc<Work>,
    _lanes: Arc<Lanes>,
}

/// One repository's tasks, and what they share.
struct Work {
    repo: Arc<Repository>,
    log: Log,
    budget: Budget,
    updater: Mutex<Updater>,
    update: Task,
    build: Task,
    branches: Task,
    merge: Task,
    embed_edits: Task,
    embed_all: Task,
    diffs: Task,
    /// What each chore last failed with, which is not logged again.
    failures: Mutex<foldhash::HashMap<&'static str, String>>,
}

impl Keeper {
    /// Returns at once. `log` hears what an operator should know.
    pub fn start(repo: Arc<Repository>, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let (lanes, log): (_, Log) = (Lanes::shared(), Arc::new(log));
        let update = lanes.edits.task();
        let (freshness, task) = (repo.freshness.clone(), update.clone());
        let notice: Notice = Arc::new(move |change| {
            freshness.notice(change);
            task.run_in(QUIET);
        });
        let (freshness, task) = (repo.freshness.clone(), update.clone());
        repo.store().on_alarm(move || {
            freshness.recheck();
            task.run();
        });
        let work = Arc::new(Work {
            updater: Mutex::new(Updater::new(repo.clone(), log.clone(), notice)),
            repo,
            log,
            budget: Budget::background(),
            update,
            build: lanes.builds.task(),
            branches: lanes.builds.task(),
            merge: lanes.merges.task(),
            embed_edits: lanes.edit_vectors.task(),
            embed_all: lanes.all_vectors.task(),
            diffs: lanes.diffs.task(),
            failures: Mutex::default(),
        });
        let turns = [
            Work::update,
            Work::pass,
            Work::branches,
            Work::merge,
            Work::embed_edits,
            Work::embed_all,
            Work::diffs,
        ];
        for (task, turn) in work.tasks().into_iter().zip(turns) {
            let work = work.clone();
            task.assign(move || turn(&work));
        }
        work.repo.freshness.set_noticing(Noticing::Starting);
        // The model loads while the text is checked. A failure is reported by the first embedding.
        work.repo.index.models.start_loading_embedder();
        let keeper = Self { work, _lanes: lanes };
        keeper.wake();
        keeper
    }

    /// Checks the whole tree now.
    pub fn wake(&self) {
        self.work.repo.freshness.notice(Change::Everything);
        self.work.update.run_in(QUIET);
    }

    /// Has the whole tree checked for changes that sent no event. No request waits for this. A
    /// view sets it off by itself a minute after the last check.
    pub fn recheck(&self) {
        self.work.repo.store().sound_alarm();
    }

    /// Waits, up to `at_most`, until the changes made before this call are searchable. Returns
    /// whether they are.
    pub fn wait_until_current(&self, at_most: Duration) -> bool {
        Self::wait_until_all_current(&[self], at_most)
    }

    /// Like [`Keeper::wait_until_current`], for several at once.
    pub fn wait_until_all_current(keepers: &[&Self], at_most: Duration) -> bool {
        let started = Instant::now();
        let has_heard = keepers.is_empty() || Events::catch_up(at_most);
        for Work { repo, update, .. } in keepers.iter().map(|keeper| &*keeper.work) {
            if repo.freshness.request(repo.source.generation()) {
                update.run();
            }
        }
        let asked = SystemTime::now();
        keepers.iter().fold(has_heard, |are_current, keeper| {
            let left = at_most.saturating_sub(started.elapsed());
            keeper.work.repo.freshness.wait(asked, left) && are_current
        })
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.work.budget.cancel();
        self.work.tasks().into_iter().for_each(Task::remove);
        self.work.repo.freshness.set_noticing(Noticing::None);
    }
}

impl Work {
    fn tasks(&self) -> [&Task; 7] {
        [
            &self.update,
            &self.build,
            &self.branches,
            &self.merge,
            &self.embed_edits,
            &self.embed_all,
            &self.diffs,
        ]
    }

    fn update(&self) {
        match self.repo.store().salvage() {
            Ok((snapshot, _)) if !snapshot.manifest.is_whole() => self.build.run(),
            _ => self.pass(),
        }
    }

    fn pass(&self) {
        let mut updater = match self.updater.try_lock() {
            Ok(updater) => updater,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return self.update.run_in(QUIET),
        };
        let freshness = &self.repo.freshness;
        let Some(agenda) = freshness.take_agenda() else { return self.update.run_in(QUIET) };
        match caught(|| updater.pass(agenda, &self.budget)) {
            Ok((passed, due)) => {
                freshness.passed(passed);
                due.into_iter().for_each(|due| self.update.run_in(due));
                self.merge.run();
                self.branches.run();
                self.diffs.run();
                self.embed();
            }
            Err(Error::Cancelled) => {}
            Err(Error::Busy { .. }) => {
                freshness.unfinished(None);
                self.update.run_in(RETRY_LOCK);
            }
            Err(error) => {
                if freshness.unfinished(Some(error.to_string())) {
                    (self.log)(&format!("indexing failed: {error}"));
                }
                updater.stop_watching();
                self.update.run_in(RETRY_PASS);
            }
        }
    }

    fn branches(&self) {
        let refresh = |budget: &Budget| match self
            .repo
            .refresh_branches(&budget.waiting_at_most(RETRY_LOCK), &|_| {})
        {
            Err(Error::Busy { .. }) => Ok(false),
            refreshed => refreshed,
        };
        // After a failure, the other branches may have been indexed.
        if self.chore("indexing branches", &self.branches, refresh) != Some(false) {
            self.diffs.run();
            self.embed();
        }
        if self.repo.has_branches() {
            self.branches.run_in(POLL_BRANCHES);
        }
    }

    fn merge(&self) {
        self.chore("merging", &self.merge, |budget| self.repo.compact(budget));
    }

    fn diffs(&self) {
        let was_due = AtomicBool::new(false);
        let index = |budget: &Budget| {
            let turn = budget.at_most(DIFFS_TURN).waiting_at_most(RETRY_LOCK);
            self.repo.index_diffs(&turn, &|_| was_due.store(true, Relaxed))
        };
        if self.chore("indexing diffs", &self.diffs, index) == Some(false) {
            self.diffs.run_in(RETRY_LOCK);
        } else if was_due.into_inner() {
            self.merge.run();
            self.embed();
        }
    }

    fn embed(&self) {
        if self.repo.index.models.has_embedder() {
            self.embed_edits.run();
        }
    }

    fn embed_edits(&self) {
        let embed = |budget: &Budget| self.repo.embed_within(Reach::Edits, budget, &|_| {});
        if self.chore("embedding", &self.embed_edits, embed) == Some(false) {
            self.embed_all.run();
        }
    }

    fn embed_all(&self) {
        let embed = |budget: &Budget| self.repo.embed_within(Reach::All, budget, &|_| {});
        if self.chore("embedding", &self.embed_all, embed) == Some(false) {
            self.embed_all.run_in(RETRY_EMBEDDING);
        }
    }

    /// Does `work`. If that fails, it says so once and has `task` run again later.
    fn chore<T>(
        &self,
        name: &'static str,
        task: &Task,
        work: impl FnOnce(&Budget) -> Result<T>,
    ) -> Option<T> {
        let done = caught(|| work(&self.budget));
        let mut failures = lock(&self.failures);
        match &done {
            Ok(_) | Err(Error::Cancelled) => drop(failures.remove(name)),
            Err(error) => {
                let why = format!("{name} failed: {error}");
                if failures.insert(name, why.clone()).as_ref() != Some(&why) {
                    (self.log)(&why);
                }
                task.run_in(RETRY_CHORE);
            }
        }
        done.ok()
    }
}

/// Makes a panic a failure like any other, which is reported and tried again.
fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
}
