//! One configuration, with its repositories open and its rules compiled.

use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use winze_engine::access::{Policy, Rule};
use winze_engine::model::{ModelSettings, Models};

use super::{Kept, Setup, Upkeep};
use crate::config::{Config, DEFAULT_TENANT, Repo};
use crate::folders::ensure_outside;
use crate::log;

pub struct Catalog {
    pub config: Config,
    pub models: Arc<Models>,
    pub entries: Vec<Entry>,
    loading: Once,
}

pub struct Entry {
    pub repo: Repo,
    pub(super) policy: Arc<Policy>,
    /// A repository that cannot be opened does not stop the others.
    kept: Result<Arc<Kept>, String>,
}

impl Entry {
    pub fn kept(&self) -> Result<&Kept> {
        self.kept.as_deref().map_err(|why| anyhow!("{why}"))
    }
}

impl Catalog {
    /// Takes over from `last` whatever did not change: open indexes, watchers, compiled rules, models.
    pub(super) fn build(config: Config, setup: &Setup, last: Option<&Self>) -> Result<Self> {
        let previous =
            |repo: &Repo| last?.entries.iter().find(|entry| entry.repo.name == repo.name);
        // Everything that can refuse the configuration comes before anything is started.
        check_places(&config, setup)?;
        let policies = config.repos.iter().map(|repo| match previous(repo) {
            Some(old) if same_rules(&old.repo, repo) => Ok(old.policy.clone()),
            _ => policy(repo).with_context(|| format!("repository {:?}", repo.name)),
        });
        let policies = policies.collect::<Result<Vec<_>>>()?;

        let same_models = last.filter(|last| {
            let (old, new) = (&last.config.models, &config.models);
            old.embedder == new.embedder && old.reranker == new.reranker
        });
        let models = same_models.map_or_else(|| models(&config, setup), |last| last.models.clone());
        let entries = config.repos.iter().zip(policies).map(|(repo, policy)| {
            let unchanged =
                previous(repo).filter(|old| same_models.is_some() && same_index(&old.repo, repo));
            let kept = unchanged.and_then(|old| old.kept.clone().ok()).map_or_else(
                || {
                    Kept::open(repo, setup, models.clone())
                        .map(Arc::new)
                        .map_err(|why| format!("{why:#}"))
                },
                Ok,
            );
            if let (Err(why), Upkeep::Background) = (&kept, setup.upkeep) {
                log::error(format_args!("{}: {why}", repo.name));
            }
            Entry { repo: repo.clone(), policy, kept }
        });
        Ok(Self { entries: entries.collect(), config, models, loading: Once::new() })
    }

    /// Lets a query that comes just after start-up use the vectors, without waiting for a download.
    pub(super) fn wait_for_embedder(&self, at_most: Duration) {
        self.loading.call_once(|| {
            let start = Instant::now();
            while self.models.embedder_if_loaded().is_none() && start.elapsed() < at_most {
                std::thread::sleep(Duration::from_millis(2));
            }
        });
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
    old.tenant == new.tenant && old.source == new.source && old.history == new.history
}

fn policy(repo: &Repo) -> Result<Arc<Policy>> {
    let rules = repo
        .rules
        .iter()
        .map(|rule| Rule { path: rule.path.clone(), readers: rule.readers.clone() });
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
