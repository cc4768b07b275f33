//! The owner's commands: `status PATH`, `verify`, `forget` and `prune`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use winze_engine::{Repository, indexed_root, prune_revisions, prune_vectors};

use super::args::Forget;
use super::here::Here;
use super::print;
use super::share;
use super::shell::{Exit, Shell};
use super::update::refresh;
use crate::folders::{Folders, ensure_outside};
use crate::forgotten::{Ledger, Stray, drop_dead_pointers};
use crate::reply::count;
use crate::service::{Catalog, OpenRepo, ServedRepo, Setup};
use crate::visible::{Shown, ShownPath};

pub fn explain(shell: &Shell, repo: Option<String>, path: &str, json: bool) -> Result<()> {
    let path = Here::of(shell).typed_or_copied(path);
    let path = path.strip_prefix("./").unwrap_or(&path);
    shell.service.announce(shell.call("status", &json!({ "repo": repo, "path": path })))?;
    let catalog = shell.service.last_catalog();
    let served = catalog.granted(&shell.caller, repo.as_deref())?.only()?;
    let open = served.open()?;
    // "Not indexed yet" would answer nobody's question.
    refresh(open, true)?;
    let explanation = Shown::message(&open.repairing(|repository| repository.explain(path))?);
    if json {
        let (repo, path) = (Shown::name(&served.repo.name), ShownPath::new(path));
        return print::json(&json!({ "repo": repo, "path": path, "explanation": explanation }));
    }
    Ok(writeln!(io::stdout(), "{explanation}")?)
}

pub fn verify(shell: &Shell) -> Result<Exit> {
    let mut exit = Exit::Success;
    for served in &shell.service.last_catalog().repos {
        let name = Shown::name(&served.repo.name);
        match served.open().and_then(|open| Ok(open.repository.verify()?)) {
            Ok(faults) if faults.is_empty() => {
                writeln!(io::stdout(), "{name}: the index is sound")?;
                continue;
            }
            Ok(faults) => {
                faults.iter().for_each(|fault| tracing::error!("{name}: {fault}"));
                tracing::info!("`winze index` rebuilds what is damaged from the source");
            }
            Err(error) => tracing::error!("{name}: {error:#}"),
        }
        exit = Exit::Failure;
    }
    Ok(exit)
}

pub fn forget(shell: &Shell, forget: Forget) -> Result<()> {
    let catalog = shell.service.last_catalog();
    let granted = catalog.granted(&shell.caller, forget.repo.as_deref())?;
    let mut out = io::stdout();
    if forget.list {
        for served in granted.repos() {
            for glob in served.open()?.repository.forgotten()? {
                writeln!(out, "{}\t{}", Shown::name(&served.repo.name), Shown::name(&glob))?;
            }
        }
        return Ok(());
    }

    let (served, glob) = (granted.only()?, forget.path.as_deref().unwrap_or("**"));
    let Setup { folders, ledger, .. } = &shell.service.setup;
    let (repo, open) = (&served.repo, served.open()?);
    let lists = match forget.undo {
        true => open.repository.lists_holding(glob)?,
        false => vec![folders.forgotten(&repo.source)],
    };
    for root in catalog.config.repos.iter().map(|repo| folders.root(repo)) {
        for list in &lists {
            let mend = "set WINZE_STATE to another folder";
            ensure_outside(&root, list, "the list of forgotten paths", mend)?;
        }
    }
    let arguments = json!({ "repo": repo.name, "path": glob, "undo": forget.undo });
    shell.service.announce(shell.call("forget", &arguments))?;
    ensure!(
        !lists.is_empty(),
        "{glob:?} is not forgotten in {}; `winze forget --list` shows what is",
        repo.name
    );
    let affected: Vec<_> = sharing(&catalog, glob, &lists);
    let done = match forget.undo {
        true => undo(ledger, &catalog, served, glob, &lists),
        false => remove(shell, &catalog, served, glob),
    };
    // It reaches the store even if some other index resisted.
    if let Some(store) = &catalog.store {
        for (served, open) in if forget.undo { affected } else { sharing(&catalog, glob, &lists) } {
            share::publish(shell, open, store, &store.place_of(&served.repo))
                .context("the store has yet to hear of this; run `winze push`")?;
        }
    }
    done
}

fn remove(shell: &Shell, catalog: &Catalog, served: &ServedRepo, glob: &str) -> Result<()> {
    let Setup { folders, ledger, .. } = &shell.service.setup;
    let (open, shown) = (served.open()?, Shown::name(glob));
    let report = |name: &str, removed| {
        let (name, removed) = (Shown::name(name), count(removed, "file"));
        writeln!(io::stdout(), "{name}: removed {removed}; {shown} stays out until --undo")
    };
    Repository::check_pattern(glob)?;
    let identity = ledger.record(&served.repo)?;
    let removed = open.repairing(|repository| repository.forget(glob))?;
    if removed == 0 {
        tracing::warn!(
            "{}: no indexed file matches {shown}; paths start at the repository's root",
            served.repo.name
        );
    }
    report(&served.repo.name, removed)?;

    // One index that resists must not leave the text in those after it.
    let (list, mut failures) = (folders.forgotten(&served.repo.source), 0);
    let mut finish = |name: &str, removed: Result<usize>| match removed {
        Ok(removed) => report(name, removed),
        Err(error) => {
            tracing::error!("{name}: {error:#}");
            failures += 1;
            Ok(())
        }
    };
    for (other, open) in sharing(catalog, glob, std::slice::from_ref(&list)) {
        if other.repo.name != served.repo.name {
            finish(
                &other.repo.name,
                open.repairing(|repository| repository.purge()).map_err(Into::into),
            )?;
        }
    }
    let in_use: HashSet<_> = catalog.config.repos.iter().map(|repo| folders.index(repo)).collect();
    for cache in folders.in_every_cache().iter().filter(|cache| !ledger.is_searched(&cache.cache)) {
        let indexes = match subfolders(&cache.indexes()) {
            Err(_) if cache.cache != folders.cache => continue,
            indexes => indexes?,
        };
        let mut any = false;
        for index in indexes.into_iter().filter(|index| !in_use.contains(index)) {
            let Some(stray) = Stray::of(&identity, index, cache, &open.repository, &catalog.models)
            else {
                continue;
            };
            finish(&format!("another index, of {}", stray.root.display()), stray.purge())?;
            any = true;
        }
        if any {
            trim_vectors(cache)?;
        }
    }
    ledger.wait_until_seen();
    ensure!(failures == 0, "{shown} is no longer served, but some indexes still hold its text");
    Ok(())
}

fn undo(
    ledger: &Ledger,
    catalog: &Catalog,
    served: &ServedRepo,
    glob: &str,
    lists: &[PathBuf],
) -> Result<()> {
    let (affected, shown) = (sharing(catalog, glob, lists), Shown::name(glob));
    let elsewhere = ledger.other_places(lists, &served.repo)?;
    served.open()?.repository.remember(glob)?;
    ledger.tidy(lists)?;
    for place in elsewhere {
        tracing::info!("{shown} was forgotten for {place}, and is undone there too");
    }
    for (served, open) in affected {
        // Another list, which the repository that was named does not share, may hold it too.
        if open.repository.lists_holding(glob)?.is_empty() {
            let indexed = if open.has_tree() { refresh(open, true)?.indexed } else { 0 };
            let (name, indexed) = (Shown::name(&served.repo.name), count(indexed, "file"));
            writeln!(io::stdout(), "{name}: {shown} is no longer kept out; indexed {indexed}")?;
        }
    }
    Ok(())
}

/// The repositories that one of `lists` keeps `glob` out of. A source may be served under several names.
fn sharing<'c>(
    catalog: &'c Catalog,
    glob: &str,
    lists: &[PathBuf],
) -> Vec<(&'c ServedRepo, &'c OpenRepo)> {
    let open = catalog.repos.iter().filter_map(|served| Some((served, served.open().ok()?)));
    let shares = |held: Vec<PathBuf>| held.iter().any(|list| lists.contains(list));
    open.filter(|(_, open)| open.repository.lists_holding(glob).is_ok_and(shares)).collect()
}

fn trim_vectors(folders: &Folders) -> Result<()> {
    let tenants = subfolders(&folders.vector_caches())?;
    Ok(tenants.iter().try_for_each(|tenant| prune_vectors(tenant))?)
}

/// A configured repository keeps its last good index even while its tree is away.
pub fn prune(folders: &Folders, configured: Option<&Shell>, dry_run: bool) -> Result<()> {
    let catalog = configured.map(|shell| shell.service.last_catalog());
    let in_use: Vec<_> =
        catalog.iter().flat_map(|c| &c.config.repos).map(|repo| folders.index(repo)).collect();
    let mut pruned = 0_usize;
    for index in subfolders(&folders.indexes())?.into_iter().filter(|path| !in_use.contains(path)) {
        let Ok(Some(root)) = indexed_root(&index).inspect_err(|error| tracing::warn!("{error:#}"))
        else {
            continue;
        };
        // A tree that cannot be looked at may still be there.
        if root.try_exists().unwrap_or(true) {
            continue;
        }
        if !dry_run {
            fs::remove_dir_all(&index)
                .with_context(|| format!("cannot remove {}", index.display()))?;
        }
        let line = format!("{} (of {})", index.display(), root.display());
        writeln!(io::stdout(), "{}", Shown::name(&line))?;
        pruned += 1;
    }
    if !dry_run {
        // `--index` may name one index, rather than a folder of them.
        let mut indexes = subfolders(&folders.indexes())?.into_iter().chain([folders.indexes()]);
        indexes.try_for_each(|index| prune_revisions(&index))?;
        trim_vectors(folders)?;
        drop_dead_pointers().unwrap_or_else(|message| tracing::warn!("{message:#}"));
        // What is still needed of this is asked of git again.
        let _ = fs::remove_dir_all(folders.lineage());
    }
    tracing::info!(
        "indexes {}: {pruned}",
        if dry_run { "that would be removed" } else { "removed" }
    );
    Ok(())
}

fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot list {}", folder.display()))?,
    };
    Ok(entries.iter().map(fs::DirEntry::path).filter(|path| path.is_dir()).collect())
}
