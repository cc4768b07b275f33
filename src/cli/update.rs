//! Bringing indexes up to date from the shell: wholly for `index`, and as far as a search needs.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use winze_engine::Budget;
use winze_engine::Skip;
use winze_engine::access::Grant;
use winze_engine::model::Models;
use winze_engine::{Error, Revision, Status, Summary};

use super::args::Depth;
use super::progress::Indexing;
use super::share;
use super::shell::{Exit, Shell};
use crate::config::Repo;
use crate::reply::{count, left_out};
use crate::service::{OpenRepo, ServedRepo};

/// Enough for a small repository's first search to be a fully hybrid one.
const FIRST_EMBEDDING: Duration = Duration::from_secs(30);
const LATER_EMBEDDING: Duration = Duration::from_secs(3);
/// The time that a question about history gives to diffs.
const DIFFS: Duration = Duration::from_secs(30);
/// The time that a question gives to merging. Larger merges are left to `index` and to servers.
const MERGING: Duration = Duration::from_secs(2);
const MOST_LISTED: usize = 20;

/// How many of the missing vectors a question waits for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Vectors {
    #[default]
    None,
    Some,
    All,
}

/// What a question needs besides the text of the work tree.
#[derive(Clone, Copy, Default)]
pub struct Needs<'a> {
    pub vectors: Vectors,
    pub revision: Option<&'a str>,
    pub diffs: bool,
    /// It reads only this file of the work tree.
    pub file: Option<&'a str>,
}

/// `winze index`, which publishes to the configuration's store if it has one.
pub fn index(shell: &Shell, depth: Depth) -> Result<Exit> {
    let store = shell.service.last_catalog().store.clone();
    index_then(shell, None, depth, &|repo, open| {
        store.iter().try_for_each(|store| share::publish(shell, open, store, &store.place_of(repo)))
    })
}

/// Indexes the repository called `only`, or all of them, and does `then` with each whose text is
/// searchable. One repository's failure does not stop the others.
pub fn index_then(
    shell: &Shell,
    only: Option<&str>,
    depth: Depth,
    then: &dyn Fn(&Repo, &OpenRepo) -> Result<()>,
) -> Result<Exit> {
    let catalog = shell.service.last_catalog();
    let mut exit = Exit::Success;
    let mut fail = |served: &ServedRepo, error: anyhow::Error| {
        tracing::error!("{}: {error:#}", served.repo.name);
        exit = Exit::Failure;
    };
    let mut searchable = Vec::new();
    catalog.twin_warnings().into_iter().for_each(|message| tracing::warn!("{message:#}"));
    for served in catalog.granted(&shell.caller, only)?.repos() {
        match served.open().and_then(|open| index_text(open).map(|()| open)) {
            Ok(open) => searchable.push((served, open)),
            Err(error) => fail(served, error),
        }
        served.rule_warning().into_iter().for_each(|message| tracing::warn!("{message:#}"));
    }
    shell.service.unsearched_start().into_iter().for_each(|message| tracing::warn!("{message:#}"));
    let mut embedded = Vec::new();
    for &(served, open) in searchable.iter().filter(|_| !depth.text_only) {
        let start = Instant::now();
        match embed(open, &Budget::unlimited())
            .context("the text is searchable, but vectors cannot be built")
        {
            Ok(_) => {
                tracing::info!("{}: vectors complete in {:.1?}", served.repo.name, start.elapsed());
                embedded.push(&served.repo.name);
            }
            Err(error) => fail(served, error),
        }
    }
    for (served, open) in searchable {
        let has_vectors = embedded.contains(&&served.repo.name);
        if let Err(error) = complete_history(open, has_vectors) {
            fail(
                served,
                anyhow::Error::from(error).context("the text is searchable, but not all diffs are"),
            );
        }
        if depth.deep && has_vectors {
            let deepened =
                deepen(open).context("it is searchable, but not all its vectors are deep");
            deepened.unwrap_or_else(|error| fail(served, error));
        }
        then(&served.repo, open).unwrap_or_else(|error| fail(served, error));
    }
    Ok(exit)
}

/// A commit is stored again with its diff, and then takes its vectors from the cache.
fn complete_history(open: &OpenRepo, has_vectors: bool) -> Result<(), Error> {
    let (start, budget) = (Instant::now(), &Budget::unlimited());
    let was_due = open.repairing(|it| it.view(&Grant::everything())?.lacks_diff(""))?;
    index_diffs(open, budget)?;
    open.repairing(|repository| repository.compact(budget))?;
    has_vectors.then(|| embed(open, budget)).transpose()?;
    if was_due {
        tracing::info!(
            "{}: diffs complete in {:.1?}",
            open.repository.settings().name,
            start.elapsed()
        );
    }
    Ok(())
}

fn deepen(open: &OpenRepo) -> Result<(), Error> {
    let (name, start) = (&open.repository.settings().name, Instant::now());
    let bar = Indexing::new(name);
    open.repairing(|it| it.embed_deeply(&Budget::unlimited(), &|progress| bar.show(progress)))?;
    tracing::info!("{name}: deep vectors complete in {:.1?}", start.elapsed());
    Ok(())
}

fn index_diffs(open: &OpenRepo, budget: &Budget) -> Result<bool, Error> {
    let bar = Indexing::new(&open.repository.settings().name);
    open.repairing(|repository| repository.index_diffs(budget, &|progress| bar.show(progress)))
}

fn index_text(open: &OpenRepo) -> Result<()> {
    let start = Instant::now();
    open.fetch(&Budget::unlimited())?;
    let summary = refresh(open, true)?;
    let reused =
        if summary.reused > 0 { format!(", {} reused", summary.reused) } else { String::new() };
    let Status { name, files, units, .. } = status(open)?;
    tracing::info!(
        "{name}: {} and {} searchable in {:.1?} ({} indexed{reused}, {} removed)",
        count(files, "file"),
        count(units, "unit"),
        start.elapsed(),
        summary.indexed,
        summary.removed
    );
    let gaps = open.repairing(|repository| repository.view(&Grant::everything())?.left_out())?;
    left_out(&name, &gaps).into_iter().for_each(|message| tracing::info!("{message:#}"));
    if let Some(skipped) = open.skipped() {
        tracing::info!("{name}: {skipped}");
    }
    if files == 0 {
        tracing::warn!(
            "{name}: the index is empty, since {} has no text file that is not ignored, withheld or \
             forgotten; `winze status PATH` says why a file is left out",
            open.repository.settings().root.display()
        );
    }
    let (start, bar) = (Instant::now(), Indexing::new(&name));
    open.repository.refresh_branches(&Budget::unlimited(), &|progress| bar.show(progress))?;
    if let served @ 1.. = open.repository.branches()?.len() {
        tracing::info!(
            "{name}: {} searchable in {:.1?}",
            count(served, "revision"),
            start.elapsed()
        );
    }
    Ok(())
}

/// Readies the repositories that a question is about. The question itself reports a repository that
/// does not exist, so that the refusal is audited.
pub fn before_asking(shell: &Shell, repo: Option<&str>, needs: Needs<'_>) -> Result<()> {
    let (catalog, Needs { vectors, revision, diffs, file }) = (shell.service.last_catalog(), needs);
    let Ok(granted) = catalog.granted(&shell.caller, repo) else { return Ok(()) };
    let owner = shell.caller.is_owner();
    let deadline = catalog.config.limits.deadline();
    let patient = Budget::unlimited().waiting_at_most(deadline / 2);
    let (mut fresh, cloning) = (Vec::new(), shell.service.budget());
    for open in granted.repos().filter_map(|served| served.open().ok()) {
        match open.mend_clone(&cloning).and_then(|()| take_in_changes(open, file, &patient, owner))
        {
            Ok(_) => fresh.push(open),
            // The last commit still answers, and the reply says that it is behind.
            Err(error) => open.repository.report_failure(Some(format!("{error:#}"))),
        }
    }
    let revisions: Vec<_> = fresh
        .iter()
        .copied()
        .filter_map(|open| take_in_revision(open, revision?, &patient, owner))
        .collect();
    let for_diffs = Budget::within(DIFFS).waiting_at_most(deadline / 2);
    for open in fresh.iter().filter(|_| diffs) {
        // If the time runs out, the reply says how to finish.
        if let (Err(error), true) = (index_diffs(open, &for_diffs), owner) {
            tracing::warn!("{}: {error}", open.repository.settings().name);
        }
    }
    revisions.iter().filter(|_| diffs).for_each(|it| drop(it.index_diffs(&for_diffs, &|_| {})));
    let merging = Budget::within(MERGING);
    for open in fresh.iter().filter(|_| file.is_none()) {
        if let (Err(error), true) =
            (open.repairing(|repository| repository.compact(&merging)), owner)
        {
            tracing::warn!("{}: {error}", open.repository.settings().name);
        }
    }
    // The model is fetched before the clock starts. If it cannot be had, the reply says why.
    if vectors == Vectors::None || !load(&catalog.models, deadline, Models::embedder_within) {
        return Ok(());
    }
    let first = fresh.iter().any(|open| status(open).is_ok_and(|status| status.embedded == 0.0));
    let budget = match vectors {
        Vectors::All => Budget::unlimited(),
        _ => Budget::within(if first { FIRST_EMBEDDING } else { LATER_EMBEDDING }),
    };
    let budget = if vectors == Vectors::All { budget } else { budget.waiting_at_most(MERGING) };
    for open in fresh {
        // If the time runs out, the reply says how to finish.
        if let (Err(error), true) = (embed(open, &budget), owner) {
            tracing::warn!("{}: {error}", open.repository.settings().name);
        }
    }
    revisions.iter().for_each(|revision| drop(revision.embed(&budget, &|_| {})));
    Ok(())
}

/// Whatever fails here fails again for the question, which says so.
fn take_in_revision<'r>(
    open: &'r OpenRepo,
    name: &str,
    budget: &Budget,
    owner: bool,
) -> Option<Revision<'r>> {
    let repo = &open.repository.settings().name;
    let bar = Indexing::new(repo);
    let progress = &|progress| bar.show(progress);
    if let (Err(error), true) = (open.repository.refresh_branches(budget, progress), owner) {
        tracing::warn!("{repo}: {error}");
    }
    let revision = open.repository.revision(name).ok()?;
    revision.refresh(budget, progress).ok()?;
    drop(revision.compact(&Budget::within(MERGING)));
    Some(revision)
}

/// Waits for a model for as long as its download goes on, and for `patience` once that has stopped.
/// Returns whether it is loaded.
pub fn load<T>(
    models: &Models,
    patience: Duration,
    model: fn(&Models, &Budget) -> Result<T, Error>,
) -> bool {
    loop {
        let (before, budget) = (models.bytes_fetched(), Budget::within(patience));
        let is_loaded = model(models, &budget).is_ok();
        if is_loaded || !budget.is_spent() || models.bytes_fetched() == before {
            return is_loaded;
        }
    }
}

/// Takes in changes on disk and merges, however long that takes.
pub fn refresh(open: &OpenRepo, owner: bool) -> Result<Summary> {
    let summary = take_in_changes(open, None, &Budget::unlimited(), owner)?;
    open.repairing(|repository| repository.compact(&Budget::unlimited()))?;
    Ok(summary)
}

/// Warnings name files, so only the `owner` hears them.
fn take_in_changes(
    open: &OpenRepo,
    file: Option<&str>,
    budget: &Budget,
    owner: bool,
) -> Result<Summary> {
    if !open.has_tree() {
        bail!("its clone is missing or damaged; run `winze index`");
    }
    let name = &open.repository.settings().name;
    let summary = open.repairing(|repository| {
        let bar = Indexing::new(name);
        let progress = &|progress| bar.show(progress);
        match file {
            Some(path) => repository.refresh_file(path, budget, progress),
            None => repository.refresh(budget, progress),
        }
    })?;
    if owner {
        let unreadable = summary.skipped.iter().filter(|(_, why)| *why == Skip::Unreadable);
        let unreadable =
            unreadable.take(MOST_LISTED).map(|(path, why)| format!("skipped {path:?}: {why}"));
        for warning in summary.warnings.iter().cloned().chain(unreadable) {
            tracing::warn!("{name}: {warning}");
        }
    }
    Ok(summary)
}

fn embed(open: &OpenRepo, budget: &Budget) -> Result<bool, Error> {
    let bar = Indexing::new(&open.repository.settings().name);
    open.repairing(|repository| repository.embed(budget, &|progress| bar.show(progress)))
}

fn status(open: &OpenRepo) -> Result<Status, Error> {
    open.repairing(|repository| repository.view(&Grant::everything())?.status())
}
