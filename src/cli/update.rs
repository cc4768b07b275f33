//! Bringing indexes up to date from the shell: wholly for `index`, and as far as a search needs.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use winze_engine::access::Grant;
use winze_engine::model::Models;
use winze_engine::search::Budget;
use winze_engine::text::Skip;
use winze_engine::{Error, Status, Summary};

use super::progress::Indexing;
use super::{Exit, Shell};
use crate::log;
use crate::reply::{count, left_out};
use crate::service::{Entry, Kept};

/// Enough for a small repository's first search to be a fully hybrid one.
const FIRST_EMBEDDING: Duration = Duration::from_secs(30);
const LATER_EMBEDDING: Duration = Duration::from_secs(3);
/// The time that a question gives to merging. Larger merges are left to `index` and to servers.
const MERGING: Duration = Duration::from_secs(2);
const MOST_LISTED: usize = 20;

/// How many of the missing vectors a question waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectors {
    None,
    Some,
    All,
}

/// `winze index`. One repository's failure does not stop the others.
pub fn index(shell: &Shell, text_only: bool) -> Result<Exit> {
    let catalog = shell.service.last_catalog();
    let mut exit = Exit::Success;
    let mut fail = |entry: &Entry, error: anyhow::Error| {
        log::error(format_args!("{}: {error:#}", entry.repo.name));
        exit = Exit::Failure;
    };
    let mut searchable = Vec::new();
    for entry in &catalog.entries {
        match entry.kept().and_then(|kept| index_text(kept).map(|()| kept)) {
            Ok(kept) => searchable.push((entry, kept)),
            Err(error) => fail(entry, error),
        }
        entry.rule_warning().into_iter().for_each(log::warning);
    }
    shell.service.unsearched_start().into_iter().for_each(log::warning);
    for (entry, kept) in searchable.into_iter().filter(|_| !text_only) {
        let start = Instant::now();
        match embed(kept, &Budget::unlimited())
            .context("the text is searchable, but vectors cannot be built")
        {
            Ok(_) => log::note(format_args!(
                "{}: vectors complete in {:.1?}",
                entry.repo.name,
                start.elapsed()
            )),
            Err(error) => fail(entry, error),
        }
    }
    Ok(exit)
}

fn index_text(kept: &Kept) -> Result<()> {
    let start = Instant::now();
    kept.fetch(&Budget::unlimited())?;
    let summary = refresh(kept, true)?;
    let Status { name, files, chunks, .. } = status(kept)?;
    log::note(format_args!(
        "{name}: {} and {} searchable in {:.1?} ({} indexed, {} removed)",
        count(files, "file"),
        count(chunks, "chunk"),
        start.elapsed(),
        summary.indexed,
        summary.removed
    ));
    let gaps = repaired(kept, || kept.repository.view(&Grant::everything())?.left_out())?;
    left_out(&name, &gaps).into_iter().for_each(log::note);
    if let Some(skipped) = kept.skipped() {
        log::note(format_args!("{name}: {skipped}"));
    }
    if files == 0 {
        log::warning(format_args!(
            "{name}: the index is empty, since {} has no text file that is not ignored, withheld or \
             forgotten; `winze status PATH` says why a file is left out",
            kept.repository.settings().root.display()
        ));
    }
    Ok(())
}

/// Readies the repositories that a question is about. The question itself reports a repository that
/// does not exist, so that the refusal is audited.
pub fn before_asking(shell: &Shell, repo: Option<&str>, vectors: Vectors) -> Result<()> {
    let catalog = shell.service.last_catalog();
    let Ok(scope) = catalog.scope(&shell.caller, repo) else { return Ok(()) };
    let owner = shell.caller.is_owner();
    let deadline = catalog.config.limits.deadline();
    let patient = Budget::unlimited().waiting_at_most(deadline / 2);
    let (mut fresh, cloning) = (Vec::new(), shell.service.budget());
    for kept in scope.entries().filter_map(|entry| entry.kept().ok()) {
        match kept.mend_clone(&cloning).and_then(|()| take_in_changes(kept, &patient, owner)) {
            Ok(_) => fresh.push(kept),
            // The last commit still answers, and the reply says that it is behind.
            Err(error) => kept.repository.report_failure(Some(format!("{error:#}"))),
        }
    }
    let merging = Budget::within(MERGING);
    for kept in &fresh {
        if let (Err(error), true) = (repaired(kept, || kept.repository.compact(&merging)), owner) {
            log::warning(format_args!("{}: {error}", kept.repository.settings().name));
        }
    }
    // The model is fetched before the clock starts. If it cannot be had, the reply says why.
    if vectors == Vectors::None || !load(&catalog.models, deadline, Models::embedder_within) {
        return Ok(());
    }
    let first = fresh.iter().any(|kept| status(kept).is_ok_and(|status| status.embedded == 0.0));
    let budget = match vectors {
        Vectors::All => Budget::unlimited(),
        _ => Budget::within(if first { FIRST_EMBEDDING } else { LATER_EMBEDDING }),
    };
    let budget = if vectors == Vectors::All { budget } else { budget.waiting_at_most(MERGING) };
    for kept in fresh {
        // If the time runs out, the reply says how to finish.
        if let (Err(error), true) = (embed(kept, &budget), owner) {
            log::warning(format_args!("{}: {error}", kept.repository.settings().name));
        }
    }
    Ok(())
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
pub fn refresh(kept: &Kept, owner: bool) -> Result<Summary> {
    let summary = take_in_changes(kept, &Budget::unlimited(), owner)?;
    repaired(kept, || kept.repository.compact(&Budget::unlimited()))?;
    Ok(summary)
}

/// Warnings name files, so only the `owner` hears them.
fn take_in_changes(kept: &Kept, budget: &Budget, owner: bool) -> Result<Summary> {
    if !kept.has_tree() {
        bail!("its clone is missing or damaged; run `winze index`");
    }
    let repository = &kept.repository;
    let name = &repository.settings().name;
    let summary = repaired(kept, || {
        let bar = Indexing::new(name);
        repository.refresh(budget, &|progress| bar.show(progress))
    })?;
    if owner {
        let unreadable = summary.skipped.iter().filter(|(_, why)| *why == Skip::Unreadable);
        let unreadable =
            unreadable.take(MOST_LISTED).map(|(path, why)| format!("skipped {path:?}: {why}"));
        for warning in summary.warnings.iter().cloned().chain(unreadable) {
            log::warning(format_args!("{name}: {warning}"));
        }
    }
    Ok(summary)
}

fn embed(kept: &Kept, budget: &Budget) -> Result<bool, Error> {
    let bar = Indexing::new(&kept.repository.settings().name);
    repaired(kept, || kept.repository.embed(budget, &|progress| bar.show(progress)))
}

fn status(kept: &Kept) -> Result<Status, Error> {
    repaired(kept, || kept.repository.view(&Grant::everything())?.status())
}

/// Runs `work`, and once more after a repair if it met damage.
pub fn repaired<T>(kept: &Kept, work: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
    match work() {
        Err(error @ Error::Corrupt { .. }) => {
            log::warning(format_args!("{error}; rebuilding what it held"));
            kept.repository.refresh(&Budget::unlimited().waiting_at_most(MERGING), &|_| {})?;
            work()
        }
        done => done,
    }
}
