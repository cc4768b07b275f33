//! An open repository, and the threads that keep it fresh.

use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use winze_engine::Budget;
use winze_engine::model::Models;
use winze_engine::{Error, Keeper, Repository, Settings};

use super::follower::Follower;
use super::mirror::Mirror;
use super::poller::{Poll, Poller};
use super::publisher::Publisher;
use super::replica::Following;
use super::{Role, Setup, Upkeep};
use crate::config::{Repo, Source};
use crate::objects::Connected;
use crate::reply::count;
use winze_engine::remote::{Bucket, Replica};

static POLLER: LazyLock<Arc<Poller>> = LazyLock::new(Arc::default);

/// What the poller takes for the store's host.
const STORE: &str = "the store";

pub struct OpenRepo {
    pub repository: Arc<Repository>,
    keeping: Arc<Keeping>,
    /// For a URL.
    follower: Option<Arc<Follower>>,
    /// For a URL that a server follows, or a replica.
    poll: Option<Poll>,
    /// For a server that has a store.
    publishing: Option<(Arc<Poll>, Arc<Publisher>)>,
    /// For a replica.
    following: Option<Arc<Following>>,
    /// Held by whoever indexes a revision for a call, so that calls which ask again only wait.
    pub(super) indexing_revision: Arc<Mutex<()>>,
}

/// Has no keeper for a command, nor for a URL while its clone is not whole.
#[derive(Default)]
pub(super) struct Keeping(RwLock<Option<Arc<Keeper>>>);

impl OpenRepo {
    pub(super) fn open(
        repo: &Repo,
        setup: &Setup,
        store: Option<&Connected>,
        models: Arc<Models>,
    ) -> Result<Self> {
        if let Some(store) = store.filter(|_| setup.role == Role::Replica) {
            return Self::replica(repo, setup, store, models);
        }
        let folders = &setup.folders;
        let (root, index) = (folders.root(repo), folders.index(repo));
        let mirror = match &repo.source {
            Source::Remote(remote) => Some(Mirror::new(remote.clone(), root.clone())?),
            Source::Folder(_) => None,
        };
        let settings = Settings {
            name: repo.name.clone(),
            root: repo.link.clone().unwrap_or(root),
            index,
            vector_cache: folders.vectors(repo),
            forgotten: folders.forgotten(&repo.source),
            history: repo.history,
        };
        let lists = setup.ledger.lists_of(repo);
        // A clone has its default branch checked out.
        let branch = repo.branches.first().filter(|_| mirror.is_none()).map(String::as_str);
        let repository = Repository::open_at(branch, settings, models)?.with_lists(lists);
        let repository = Arc::new(match setup.is_local && mirror.is_none() && branch.is_none() {
            true => repository,
            false => repository.with_branches(&repo.branches)?,
        });
        let keeping = Arc::<Keeping>::default();
        let follower = mirror
            .map(|mirror| Arc::new(Follower::new(mirror, repository.clone(), keeping.clone())));
        let mut poll = None;
        match (setup.upkeep, &follower) {
            (Upkeep::Foreground, _) => {}
            (Upkeep::Background, None) => _ = keeping.start(&repository),
            (Upkeep::Background, Some(follower)) => {
                poll = Some(POLLER.add(follower.host(), follower.clone())?);
            }
        }
        let mut publishing = None;
        if let Some(store) = store.filter(|_| setup.role == Role::Writer) {
            let publisher = Arc::new(Publisher::new(
                repository.clone(),
                follower.clone(),
                store.place_of(repo),
                store.settings.grace,
            ));
            let poll = Arc::new(POLLER.add(STORE.into(), publisher.clone())?);
            follower.iter().for_each(|it| drop(it.publishing.set(Arc::downgrade(&poll))));
            publishing = Some((poll, publisher));
        }
        Ok(Self {
            repository,
            keeping,
            follower,
            poll,
            publishing,
            following: None,
            indexing_revision: Arc::default(),
        })
    }

    fn replica(repo: &Repo, setup: &Setup, store: &Connected, models: Arc<Models>) -> Result<Self> {
        let place = store.place_of(repo);
        let index = setup.folders.replica(repo, &place.url());
        let settings = Settings {
            name: repo.name.clone(),
            root: index.clone(),
            vector_cache: index.join("vectors"),
            forgotten: index.join("forgotten"),
            history: repo.history,
            index,
        };
        let following = Arc::new(Following::new(
            Replica::open(place, settings, &repo.branches, models)?,
            store.settings.clone(),
        ));
        let (keeping, follower, publishing, indexing_revision) = Default::default();
        let poll = Some(POLLER.add(STORE.into(), following.clone())?);
        let repository = following.replica.repository().clone();
        Ok(Self {
            repository,
            keeping,
            follower,
            poll,
            publishing,
            following: Some(following),
            indexing_revision,
        })
    }

    /// Whether its index cannot be brought up to date, or cannot be published.
    pub(super) fn has_failed(&self) -> bool {
        self.repository.has_failed() || self.publishing.as_ref().is_some_and(|it| it.1.has_failed())
    }

    /// Whether there is a tree to index. A URL has none while its clone is missing or known to be damaged.
    pub fn has_tree(&self) -> bool {
        self.follower.as_ref().is_none_or(|follower| follower.mirror.is_whole())
    }

    /// Fetches now, if this is a URL.
    pub fn fetch(&self, budget: &Budget) -> Result<()> {
        self.follower.as_ref().map_or(Ok(()), |follower| follower.fetch(budget))
    }

    /// Makes a URL's clone whole. It fetches only if there is no clone, or no other way to mend it.
    pub fn mend_clone(&self, budget: &Budget) -> Result<()> {
        self.follower.as_ref().map_or(Ok(()), |follower| follower.mend(budget))
    }

    /// For a URL, an index is no fresher than its clone.
    pub(super) fn since_fetch(&self) -> Duration {
        self.follower.as_ref().and_then(|follower| follower.mirror.age()).unwrap_or_default()
    }

    /// A sentence for a reply, if a URL was last fetched long ago.
    pub(super) fn lag(&self, for_owner: bool) -> Option<String> {
        self.follower.as_ref()?.lag(for_owner)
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
        match &self.poll {
            Some(poll) => poll.wake(),
            None => _ = self.keeping.with(Keeper::wake),
        }
    }

    /// Whether every change to `all` was taken in before the time ran out.
    pub(super) fn wait_until_current(all: &[&Self], at_most: Duration) -> bool {
        let budget = Budget::within(at_most);
        let asked = Instant::now();
        let unloaded = all
            .iter()
            .filter_map(|open| Some((open, open.following.as_ref().filter(|it| it.ask())?)));
        for (_, following) in Vec::from_iter(unloaded.inspect(|(open, _)| open.wake())) {
            following.wait(asked, budget.remaining().unwrap_or_default());
        }
        let wait = || {
            let keepers: Vec<_> = all.iter().filter_map(|open| open.keeping.get()).collect();
            let keepers: Vec<_> = keepers.iter().map(Arc::as_ref).collect();
            Keeper::wait_until_all_current(&keepers, budget.remaining().unwrap_or_default())
        };
        let is_current = wait();
        let mended = all.iter().filter(|open| {
            let follower = open.follower.as_ref().filter(|_| open.keeping.get().is_some());
            follower.is_some_and(|follower| follower.undo_damage(&budget))
        });
        let mended = mended.inspect(|open| {
            open.poll.iter().for_each(Poll::wake);
            open.keeping.with(Keeper::wake);
        });
        if mended.count() == 0 { is_current } else { wait() }
    }

    /// Runs `work`, and again after a repair if it met damage.
    pub fn repairing<T>(&self, work: impl Fn(&Repository) -> Result<T, Error>) -> Result<T, Error> {
        let repairable = self.has_tree().then_some(&*self.repository);
        Repository::repairing(repairable.as_slice(), |_| work(&self.repository))
    }
}

impl Drop for OpenRepo {
    fn drop(&mut self) {
        self.follower.iter().for_each(|follower| follower.polling.cancel());
        self.following.iter().for_each(|following| following.budget.cancel());
        self.publishing.iter().for_each(|(_, publisher)| publisher.budget.cancel());
    }
}

impl Keeping {
    pub(super) fn with<T>(&self, work: impl FnOnce(&Keeper) -> T) -> Option<T> {
        self.get().as_deref().map(work)
    }

    fn get(&self) -> Option<Arc<Keeper>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Says whether there was no keeper before.
    pub(super) fn start(&self, repository: &Arc<Repository>) -> bool {
        let is_new = self.with(|_| ()).is_none();
        if is_new {
            let name = repository.settings().name.clone();
            let log = move |message: &str| tracing::info!("{name}: {message}");
            let keeper = Keeper::start(repository.clone(), log);
            *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(keeper));
        }
        is_new
    }

    pub(super) fn stop(&self) {
        // It is dropped after the lock is, since that waits for its work to stop.
        let _keeper = self.0.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}
