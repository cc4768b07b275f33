//! An open repository, and the threads that keep it fresh.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Result, bail};
use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};
use winze_engine::model::Models;
use winze_engine::search::Budget;
use winze_engine::{Keeper, Repository, Settings, indexed_root};

use super::mirror::Mirror;
use super::{Setup, Upkeep};
use crate::config::{Repo, Source};
use crate::log;
use crate::reply::count;

pub struct Kept {
    pub repository: Arc<Repository>,
    mirror: Option<Mirror>,
    /// Empty for a command, and for a URL until its first clone is whole.
    keeper: Arc<OnceLock<Keeper>>,
    /// Wakes the thread that polls a URL. Dropping it ends that thread.
    poller: Option<Sender<()>>,
}

impl Kept {
    pub(super) fn open(repo: &Repo, setup: &Setup, models: Arc<Models>) -> Result<Self> {
        let folders = &setup.folders;
        let (root, index) = (folders.root(repo), folders.index(repo));
        // The engine would build the index anew, and two trees would take turns to undo each other.
        if let Ok(Some(other)) = indexed_root(&index)
            && other != root
            && other.exists()
        {
            bail!(
                "the index in {} belongs to {}; give {} a folder of its own with --index",
                index.display(),
                other.display(),
                root.display()
            );
        }
        let mirror = match &repo.source {
            Source::Remote(remote) => Some(Mirror::new(remote.clone(), root.clone())?),
            Source::Folder(_) => None,
        };
        let settings = Settings {
            name: repo.name.clone(),
            root,
            index,
            vector_cache: folders.vectors(repo),
            forgotten: folders.forgotten(&repo.source),
            history: repo.history,
        };
        let lists = setup.ledger.lists_of(repo);
        let repository = Arc::new(Repository::open(settings, models)?.with_lists(lists));
        let mut kept = Self { repository, mirror, keeper: Arc::default(), poller: None };
        match (setup.upkeep, kept.mirror.clone()) {
            (Upkeep::Foreground, _) => {}
            (Upkeep::Background, None) => drop(kept.keeper.set(keep(&kept.repository))),
            (Upkeep::Background, Some(mirror)) => {
                // One slot: any number of pushes during a fetch cause one more fetch.
                let (sender, pushes) = channel::bounded(1);
                let (repository, keeper) = (kept.repository.clone(), kept.keeper.clone());
                std::thread::spawn(move || poll(&mirror, &repository, &keeper, &pushes));
                kept.poller = Some(sender);
            }
        }
        Ok(kept)
    }

    /// Whether there is a tree to index. Only a URL that was never cloned has none.
    pub fn has_tree(&self) -> bool {
        self.mirror.as_ref().is_none_or(Mirror::is_cloned)
    }

    /// Fetches now, if this is a URL.
    pub fn fetch(&self) -> Result<()> {
        self.mirror.as_ref().map_or(Ok(()), |mirror| fetch(mirror, &self.repository).map(drop))
    }

    /// For a URL, an index is no fresher than its clone.
    pub(super) fn since_fetch(&self) -> Duration {
        self.mirror.as_ref().and_then(Mirror::age).unwrap_or_default()
    }

    /// A sentence on the files that have no text in the index. For the owner alone.
    pub fn skipped(&self) -> Option<String> {
        let skipped = self.repository.skipped().ok().filter(|skipped| !skipped.is_empty())?;
        let files = skipped.iter().map(|(_, files)| files).sum::<usize>();
        let reasons: Vec<_> =
            skipped.iter().map(|(why, files)| format!("{why}: {files}")).collect();
        Some(format!("Skipped {} ({}).", count(files, "file"), reasons.join("; ")))
    }

    /// Asks the background threads to look at the source now.
    pub fn wake(&self) {
        match (&self.poller, self.keeper.get()) {
            (Some(poller), _) => drop(poller.try_send(())),
            (None, Some(keeper)) => keeper.wake(),
            (None, None) => {}
        }
    }

    /// Whether every change that is known of was taken in before the time ran out.
    pub(super) fn wait_until_current(&self, at_most: Duration) -> bool {
        self.keeper.get().is_none_or(|keeper| keeper.wait_until_current(at_most))
    }

    /// Rebuilds what a damaged file held. A server waits only a little, and goes on in the background.
    pub(super) fn repair(&self) {
        if let Some(keeper) = self.keeper.get() {
            keeper.wake();
            keeper.wait_until_current(Duration::from_secs(5));
        } else if self.has_tree()
            && let Err(error) = self.repository.refresh(&Budget::unlimited(), &|_| {})
        {
            log::error(error);
        }
    }
}

fn keep(repository: &Arc<Repository>) -> Keeper {
    let name = repository.settings().name.clone();
    Keeper::start(repository.clone(), move |message| log::note(format_args!("{name}: {message}")))
}

fn fetch(mirror: &Mirror, repository: &Repository) -> Result<bool> {
    let fetched = mirror.fetch();
    repository.report_failure(fetched.as_ref().err().map(|why| format!("{why:#}")));
    fetched
}

fn poll(
    mirror: &Mirror,
    repository: &Arc<Repository>,
    keeper: &OnceLock<Keeper>,
    pushes: &Receiver<()>,
) {
    let mut last_error = None;
    loop {
        let fetched = fetch(mirror, repository);
        let error = fetched.as_ref().err().map(|why| format!("{why:#}"));
        if let Some(why) = error.as_ref().filter(|_| error != last_error) {
            log::error(format_args!("{}: {why}", repository.settings().name));
        }
        if mirror.is_cloned() {
            let keeper = keeper.get_or_init(|| keep(repository));
            if fetched.unwrap_or(false) {
                keeper.wake();
            }
        }
        last_error = error;
        if pushes.recv_timeout(mirror.remote.poll) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}
