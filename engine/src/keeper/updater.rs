//! One turn of a keeper at taking in changes: a pass, and then the watches for the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use winze_base::{Budget, Result};
use winze_document::Skip;
use winze_source::{Change, Events, ListedFile, ScanScope, Watch};

use super::pace::Pace;
use crate::repository::{Agenda, Noticing, Outcome, Pass, Passed, Repository};

/// Polling waits this long, or ten times as long as a pass takes.
const POLL: Duration = Duration::from_secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// The threads are shared, so none waits long for the lock of one index.
const LOCK_PATIENCE: Duration = Duration::from_millis(500);

pub(super) type Log = Arc<dyn Fn(&str) + Send + Sync>;
pub(super) type Notice = Arc<dyn Fn(Change) + Send + Sync>;

pub(super) struct Updater {
    repo: Arc<Repository>,
    log: Log,
    notice: Notice,
    /// With the source's generation when it was made.
    watcher: Option<(u64, Box<dyn Watch>)>,
    is_polling: bool,
    pace: Pace,
    /// Files that the last pass postponed or could not read.
    left_over: Vec<String>,
    /// The pause before files that could not be read are tried again.
    retry: Duration,
    /// What the last whole pass warned of, which is not logged again.
    warned: Vec<String>,
}

impl Updater {
    pub fn new(repo: Arc<Repository>, log: Log, notice: Notice) -> Self {
        Self {
            repo,
            log,
            notice,
            watcher: None,
            is_polling: false,
            pace: Pace::default(),
            left_over: Vec::new(),
            retry: FIRST_RETRY,
            warned: Vec::new(),
        }
    }

    /// Also returns the time after which another pass is due even if nothing happens.
    pub fn pass(&mut self, agenda: Agenda, budget: &Budget) -> Result<(Passed, Option<Duration>)> {
        let (repo, started) = (self.repo.clone(), Instant::now());
        let generation = repo.source.generation();
        // The watches of a root that has become another folder follow the old one.
        self.watcher.take_if(|(watched, _)| *watched != generation);
        let (is_requested, is_routine) = (agenda.is_requested, !agenda.has_changes());
        let expects_nothing = is_routine
            && self.watcher.is_some()
            && self.left_over.is_empty()
            && repo.freshness.now().is_settled()
            && repo.store().sound_snapshot()?.is_some_and(|now| now.manifest.is_whole());
        let scope = agenda.scope(self.left_over.iter());
        let outcome = repo.update(Pass {
            scope: if self.watcher.is_some() { &scope } else { &ScanScope::All },
            postpones: &|file: &ListedFile| {
                self.pace.postpones(&file.path, file.size, is_requested, started)
            },
            budget: &budget.waiting_at_most(LOCK_PATIENCE),
            progress: &|_| {},
        })?;
        self.report(&outcome);

        if expects_nothing && !outcome.replaced.is_empty() {
            Events::catch_up(LOCK_PATIENCE);
            if !repo.freshness.has_changes() {
                self.poll_instead("files changed with no event");
            }
        }
        if !self.is_polling
            && let Err(error) = self.watch(generation, &scope, &outcome)
        {
            self.poll_instead(&error.to_string());
        }

        let (Outcome { replaced, postponed, unread, .. }, now) = (outcome, Instant::now());
        self.pace.charge(replaced, now);
        self.retry =
            if unread.is_empty() { FIRST_RETRY } else { LONGEST_PAUSE.min(2 * self.retry) };
        let rests = postponed.iter().map(|path| self.pace.wait(path, now));
        let poll = self.is_polling.then(|| POLL.max(10 * (now - started)).min(LONGEST_PAUSE));
        let due = rests.chain(unread.first().map(|_| self.retry)).chain(poll).min();
        self.left_over = [&postponed[..], &unread].concat();
        let noticing =
            if self.is_polling { Noticing::Polling(now - started) } else { Noticing::Events };
        Ok((Passed { noticing, generation, lagging: postponed }, due))
    }

    /// After a failure the root may come back as another folder, or events may have been lost.
    pub fn stop_watching(&mut self) {
        self.watcher = None;
    }

    fn report(&mut self, Outcome { summary, is_whole, .. }: &Outcome) {
        let is_news = |path: &String| !self.left_over.contains(path);
        for (path, _) in
            summary.skipped.iter().filter(|(path, why)| *why == Skip::Unreadable && is_news(path))
        {
            (self.log)(&format!("skipped {path:?}: it is unreadable"));
        }
        let warnings = summary.warnings.iter();
        warnings.filter(|new| !self.warned.contains(new)).for_each(|new| (self.log)(new));
        if *is_whole {
            self.warned.clone_from(&summary.warnings);
        }
    }

    fn poll_instead(&mut self, why: &str) {
        (self.log)(&format!("checking the whole tree instead of watching it: {why}"));
        (self.is_polling, self.watcher) = (true, None);
    }

    fn watch(&mut self, generation: u64, scope: &ScanScope, outcome: &Outcome) -> Result<()> {
        let (_, watcher) = match &mut self.watcher {
            Some(watcher) => watcher,
            none => {
                let notice = self.notice.clone();
                none.insert((
                    generation,
                    self.repo.source.watch(Box::new(move |change| notice(change)))?,
                ))
            }
        };
        // Whatever changed in a folder before it was watched sent no event.
        match (watcher.follow(&outcome.folders, outcome.is_whole)?, scope) {
            (0, _) => {}
            (_, ScanScope::Paths(paths)) if !outcome.is_whole => {
                paths.iter().for_each(|path| (self.notice)(Change::Path(path.clone())));
            }
            _ => (self.notice)(Change::Everything),
        }
        Ok(())
    }
}
