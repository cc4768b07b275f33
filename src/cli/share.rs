//! `push` and `pull`, and publishing from the other commands that change an index.

use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use indicatif::HumanBytes;
use serde_json::json;
use winze_engine::Budget;
use winze_engine::remote::{Bucket, Published};

use super::args::Share;
use super::progress::Indexing;
use super::shell::{Exit, Shell};
use super::update;
use crate::config::{DEFAULT_TENANT, Repo, Store};
use crate::folders::ensure_outside;
use crate::objects::{Connected, Place};
use crate::reply::count;
use crate::service::{Catalog, OpenRepo};

/// The store that the command names, or else the configuration's.
fn connect(shell: &Shell, catalog: &Catalog, url: Option<&str>) -> Result<Connected> {
    let Some(store) = url.map(Store::at).transpose()? else {
        return catalog.store.clone().context("give the store's URL, such as s3://bucket/winze");
    };
    for (repo, folder) in catalog.config.repos.iter().zip(store.folder().iter().cycle()) {
        ensure_outside(
            &shell.service.setup.folders.root(repo),
            folder,
            "the store",
            "choose another folder",
        )?;
    }
    Connected::open(&store)
}

/// Where `--repo` says that a tree with no configuration is published: `NAME` or `TENANT/NAME`.
fn named_place(store: &Connected, repo: &Repo, name: Option<&str>) -> Option<Place> {
    let name = name.filter(|_| repo.tenant.is_none())?;
    let (tenant, name) = name.split_once('/').unwrap_or((DEFAULT_TENANT, name));
    Some(store.place(tenant, name))
}

pub fn push(shell: &Shell, Share { store, repo, depth }: Share) -> Result<Exit> {
    let catalog = shell.service.last_catalog();
    let store = connect(shell, &catalog, store.as_deref())?;
    let chosen = repo.as_deref().filter(|_| shell.service.is_configured());
    let place = |own: &Repo| {
        named_place(&store, own, repo.as_deref()).unwrap_or_else(|| store.place_of(own))
    };
    update::index_then(shell, chosen, depth, &|own, open| publish(shell, open, &store, &place(own)))
}

/// Publishes one repository, and says what came of it.
pub fn publish(shell: &Shell, open: &OpenRepo, store: &Connected, place: &Place) -> Result<()> {
    let (name, url, start) = (&open.repository.settings().name, place.url(), Instant::now());
    shell.service.announce(shell.call("push", &json!({ "repo": name, "store": url })))?;
    let bar = Indexing::new(name);
    let published = open.repairing(|it| {
        it.publish(place, store.settings.grace, &Budget::unlimited(), &|progress| {
            bar.show(progress)
        })
    });
    match published.context("it cannot be published")? {
        Published::Edition { number, uploaded } => {
            tracing::info!(
                "{name}: published as edition {number} of {url} in {:.1?} ({} sent)",
                start.elapsed(),
                HumanBytes(uploaded)
            )
        }
        Published::Unchanged => tracing::info!("{name}: {url} is up to date"),
        Published::Lost => bail!(
            "another writer published to {url} first, and its edition stands; run this again to replace it"
        ),
        _ => bail!(
            "its index is not complete, so the last edition in {url} stands; run `winze index`"
        ),
    }
    Ok(())
}

pub fn pull(shell: &Shell, Share { store, repo, depth }: Share) -> Result<Exit> {
    let catalog = shell.service.last_catalog();
    let store = connect(shell, &catalog, store.as_deref())?;
    let chosen = repo.as_deref().filter(|_| shell.service.is_configured());
    for served in catalog.granted(&shell.caller, chosen)?.repos() {
        let (name, open, start) = (&served.repo.name, served.open()?, Instant::now());
        let place = named_place(&store, &served.repo, repo.as_deref())
            .map_or_else(|| find(&store, &served.repo), Ok)?;
        open.fetch(&Budget::unlimited())?;
        let bar = Indexing::new(name);
        let (revision, summary) =
            open.repository.pull(&place, &Budget::unlimited(), &|progress| bar.show(progress))?;
        let at = revision.map(|commit| format!(" at {commit:.12}")).unwrap_or_default();
        tracing::info!(
            "{name}: took {} from {}{at}, and indexed {} in {:.1?}",
            count(summary.reused, "file"),
            place.url(),
            summary.indexed,
            start.elapsed()
        );
    }
    update::index_then(shell, chosen, depth, &|_, _| Ok(()))
}

/// A tree's folder may have any name, so a store with one repository is taken to be its own.
fn find(store: &Connected, repo: &Repo) -> Result<Place> {
    if repo.tenant.is_some() {
        return Ok(store.place_of(repo));
    }
    let mut all = store.repositories()?;
    ensure!(!all.is_empty(), "nothing is published in {}", store.settings.url);
    if all.iter().any(|(_, name)| *name == repo.name) {
        all.retain(|(_, name)| *name == repo.name);
    }
    let names: Vec<_> =
        all.iter().take(20).map(|(tenant, name)| format!("{tenant}/{name}")).collect();
    ensure!(
        all.len() == 1,
        "the store has several repositories; choose one with --repo: {}",
        names.join(", ")
    );
    Ok(store.place(&all[0].0, &all[0].1))
}
