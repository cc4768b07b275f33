//! One configuration, with its repositories open and its rules compiled.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Once, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use winze_base::lock;
use winze_engine::Budget;
use winze_engine::access::{Policy, Rule};
use winze_engine::model::{ModelSettings, Models};

use super::route::Peer;
use super::{OpenRepo, Role, Setup, Upkeep};
use crate::config::{Config, DEFAULT_TENANT, Repo, Store};
use crate::folders::ensure_outside;
use crate::objects::Connected;

/// How long a repository that could not be opened is left alone.
const REOPEN_AFTER: Duration = Duration::from_secs(5);

pub struct Catalog {
    pub config: Config,
    pub models: Arc<Models>,
    pub repos: Vec<ServedRepo>,
    pub store: Option<Connected>,
    pub(super) peers: Vec<Arc<Peer>>,
    loading: Once,
}

pub struct ServedRepo {
    pub repo: Repo,
    pub(super) policy: Arc<Policy>,
    open: OnceLock<Arc<OpenRepo>>,
    /// A repository that cannot be opened does not stop the others. The reason may pass, so this has
    /// when it was last tried, and what came of that.
    failure: Mutex<Option<(Instant, String)>>,
    pub(super) setup: Setup,
    store: Option<Connected>,
    models: Arc<Models>,
}

impl ServedRepo {
    pub fn open(&self) -> Result<&OpenRepo> {
        if let Some(open) = self.open.get() {
            return Ok(open);
        }
        let mut failure = lock(&self.failure);
        let why = match (self.open.get(), &*failure) {
            (Some(open), _) => return Ok(open),
            (_, Some((at, why))) if at.elapsed() < REOPEN_AFTER => return Err(anyhow!("{why}")),
            _ => match OpenRepo::open(
                &self.repo,
                &self.setup,
                self.store.as_ref(),
                self.models.clone(),
            ) {
                Ok(open) => return Ok(self.open.get_or_init(|| Arc::new(open))),
                Err(why) => format!("{why:#}"),
            },
        };
        let last = failure.replace((Instant::now(), why.clone()));
        if self.setup.upkeep == Upkeep::Background && last.is_none_or(|(_, last)| last != why) {
            tracing::error!("{}: {why}", self.repo.name);
        }
        Err(anyhow!(why))
    }
}

impl Catalog {
    /// Takes over from `last` whatever did not change: open indexes, watchers, compiled rules, models.
    pub(super) fn build(config: Config, setup: &Setup, last: Option<&Self>) -> Result<Self> {
        let old = last.iter().flat_map(|last| &last.repos);
        let old: HashMap<_, _> = old.map(|served| (&served.repo.name, served)).collect();
        let previous = |repo: &Repo| old.get(&repo.name).copied();
        // Everything that can refuse the configuration comes before anything is started.
        check_places(&config, setup)?;
        let policies = config.repos.iter().map(|repo| match previous(repo) {
            Some(old) if same_rules(&old.repo, repo) => Ok(old.policy.clone()),
            _ => policy(repo).with_context(|| format!("repository {:?}", repo.name)),
        });
        let policies = policies.collect::<Result<Vec<_>>>()?;

        let same_store = last.filter(|last| last.config.store == config.store);
        let store = match same_store {
            Some(last) => last.store.clone(),
            None => config.store.as_ref().map(Connected::open).transpose().context("[store]")?,
        };
        ensure!(
            store.is_some() || setup.role != Role::Replica,
            "a replica needs a configuration with a [store]"
        );

        let same_models = last.filter(|last| {
            let (old, new) = (&last.config.models, &config.models);
            old.embedder == new.embedder && old.reranker == new.reranker
        });
        let models = same_models.map_or_else(|| models(&config, setup), |last| last.models.clone());
        let repos = config.repos.iter().zip(policies).map(|(repo, policy)| {
            let unchanged = previous(repo)
                .filter(|old| same_models.and(same_store).is_some() && same_index(&old.repo, repo));
            let served = ServedRepo {
                repo: repo.clone(),
                policy,
                open: unchanged.map(|old| old.open.clone()).unwrap_or_default(),
                failure: None.into(),
                setup: setup.clone(),
                store: store.clone(),
                models: models.clone(),
            };
            // A command opens only the repositories that it comes to use.
            if setup.upkeep == Upkeep::Background {
                let _ = served.open();
            }
            served
        });
        let peers = Peer::all(&config.upstreams, last.map_or(&[], |last| &last.peers));
        let catalog =
            Self { repos: repos.collect(), peers, config, models, store, loading: Once::new() };
        if setup.upkeep == Upkeep::Background {
            catalog.twin_warnings().into_iter().for_each(|message| tracing::warn!("{message:#}"));
        }
        Ok(catalog)
    }

    /// How many repositories cannot be opened, or cannot be brought up to date.
    pub fn failed(&self) -> usize {
        let is_sound = |served: &ServedRepo| served.open().is_ok_and(|open| !open.has_failed());
        self.repos.iter().filter(|served| !is_sound(served)).count()
    }

    /// The age of the index that has gone longest without being known to match its source.
    pub fn greatest_age(&self) -> Duration {
        let open = self.repos.iter().filter_map(|served| served.open().ok());
        let ages =
            open.map(|open| open.since_fetch().max(open.repository.age().unwrap_or_default()));
        ages.max().unwrap_or_default()
    }

    /// Lets a query that comes just after start-up use the vectors, without waiting for a download.
    pub(super) fn wait_for_embedder(&self, at_most: Duration) {
        self.loading.call_once(|| drop(self.models.embedder_within(&Budget::within(at_most))));
    }
}

fn check_places(config: &Config, setup: &Setup) -> Result<()> {
    let folders = &setup.folders;
    for repo in &config.repos {
        let root = folders.root(repo);
        setup.ledger.stay_out_of(&root);
        ensure_outside(
            &root,
            &folders.indexes(),
            "the index",
            "choose another folder with --index",
        )?;
        ensure_outside(&root, &folders.cache, "the cache", "set WINZE_CACHE to another folder")?;
        ensure_outside(
            &root,
            &folders.models,
            "the models' cache",
            "set WINZE_MODEL_CACHE to another folder",
        )?;
        if let Some(store) = config.store.as_ref().and_then(Store::folder) {
            ensure_outside(&root, &store, "the store", "give [store] another `url`")?;
        }
        if let Some(log) = &config.audit_log {
            ensure_outside(&root, log, "the audit log", "set `audit_log` to another place")?;
        }
    }
    Ok(())
}

fn same_rules(old: &Repo, new: &Repo) -> bool {
    same_index(old, new) && old.readers == new.readers && old.rules == new.rules
}

fn same_index(old: &Repo, new: &Repo) -> bool {
    let is_same_source = old.link == new.link && (new.link.is_some() || old.source == new.source);
    old.tenant == new.tenant
        && is_same_source
        && old.history == new.history
        && old.branches == new.branches
}

fn policy(repo: &Repo) -> Result<Arc<Policy>> {
    let rules = repo.rules.iter().map(|rule| Rule {
        path: rule.path.clone(),
        readers: rule.readers.clone(),
        optional: rule.optional,
    });
    let tenant = repo.tenant.as_deref().unwrap_or(DEFAULT_TENANT);
    Ok(Arc::new(Policy::new(tenant, &repo.readers, &rules.collect::<Vec<_>>())?))
}

fn models(config: &Config, setup: &Setup) -> Arc<Models> {
    let mut settings = ModelSettings::new(setup.folders.models.clone());
    settings.embedder.clone_from(&config.models.embedder);
    settings.reranker.clone_from(&config.models.reranker);
    let on_download = setup.on_download.clone();
    Arc::new(Models::new(settings, move |download| on_download(download)))
}
