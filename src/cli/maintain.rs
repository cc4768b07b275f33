//! The owner's commands: `status PATH`, `verify`, `forget` and `prune`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use winze_engine::access::PathPattern;
use winze_engine::{indexed_root, trim_vector_cache};

use super::args::Forget;
use super::update::{refresh, repaired};
use super::{Exit, Shell, print};
use crate::folders::{Folders, ensure_outside};
use crate::forgotten::{Ledger, Stray, drop_dead_pointers};
use crate::log;
use crate::reply::count;
use crate::service::{Catalog, Entry, Kept, Setup};
use crate::visible::{Shown, ShownPath};

pub fn explain(shell: &Shell, repo: Option<String>, path: &str, json: bool) -> Result<()> {
    shell.service.announce(shell.call("status", &json!({ "repo": repo, "path": path })))?;
    let catalog = shell.service.last_catalog();
    let entry = catalog.scope(&shell.caller, repo.as_deref())?.only()?;
    let kept = entry.kept()?;
    // "Not indexed yet" would answer nobody's question.
    refresh(kept, true)?;
    let explanation = Shown::message(&repaired(kept, || kept.repository.explain(path))?);
    if json {
        let (repo, path) = (Shown::name(&entry.repo.name), ShownPath::new(path));
        return print::json(&json!({ "repo": repo, "path": path, "explanation": explanation }));
    }
    Ok(writeln!(io::stdout(), "{explanation}")?)
}

pub fn verify(shell: &Shell) -> Result<Exit> {
    let mut exit = Exit::Success;
    for entry in &shell.service.last_catalog().entries {
        let name = Shown::name(&entry.repo.name);
        match entry.kept().and_then(|kept| Ok(kept.repository.verify()?)) {
            Ok(faults) if faults.is_empty() => {
                writeln!(io::stdout(), "{name}: the index is sound")?;
                continue;
            }
            Ok(faults) => {
                faults.iter().for_each(|fault| log::error(format_args!("{name}: {fault}")));
                log::note("`winze index` rebuilds what is damaged from the source");
            }
            Err(error) => log::error(format_args!("{name}: {error:#}")),
        }
        exit = Exit::Failure;
    }
    Ok(exit)
}

pub fn forget(shell: &Shell, forget: Forget) -> Result<()> {
    let catalog = shell.service.last_catalog();
    let scope = catalog.scope(&shell.caller, forget.repo.as_deref())?;
    let mut out = io::stdout();
    if forget.list {
        for entry in scope.entries() {
            for glob in entry.kept()?.repository.forgotten()? {
                writeln!(out, "{}\t{}", Shown::name(&entry.repo.name), Shown::name(&glob))?;
            }
        }
        return Ok(());
    }

    let (entry, glob) = (scope.only()?, forget.path.as_deref().unwrap_or("**"));
    let Setup { folders, ledger, .. } = &shell.service.setup;
    let (repo, kept) = (&entry.repo, entry.kept()?);
    let lists = match forget.undo {
        true => kept.repository.lists_holding(glob)?,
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
    if forget.undo {
        undo(ledger, &catalog, entry, glob, &lists)
    } else {
        remove(shell, &catalog, entry, glob)
    }
}

fn remove(shell: &Shell, catalog: &Catalog, entry: &Entry, glob: &str) -> Result<()> {
    let Setup { folders, ledger, .. } = &shell.service.setup;
    let (kept, shown) = (entry.kept()?, Shown::name(glob));
    let report = |name: &str, removed| {
        let (name, removed) = (Shown::name(name), count(removed, "file"));
        writeln!(io::stdout(), "{name}: removed {removed}; {shown} stays out until --undo")
    };
    PathPattern::new(glob)?;
    let identity = ledger.record(&entry.repo)?;
    let removed = repaired(kept, || kept.repository.forget(glob))?;
    if removed == 0 {
        log::warning(format_args!(
            "{}: no indexed file matches {shown}; paths start at the repository's root",
            entry.repo.name
        ));
    }
    report(&entry.repo.name, removed)?;

    // One index that resists must not leave the text in those after it.
    let (list, mut failures) = (folders.forgotten(&entry.repo.source), 0);
    let mut finish = |name: &str, removed: Result<usize>| match removed {
        Ok(removed) => report(name, removed),
        Err(error) => {
            log::error(format_args!("{name}: {error:#}"));
            failures += 1;
            Ok(())
        }
    };
    for (other, kept) in sharing(catalog, glob, std::slice::from_ref(&list)) {
        if other.repo.name != entry.repo.name {
            finish(
                &other.repo.name,
                repaired(kept, || kept.repository.purge()).map_err(Into::into),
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
            let Some(stray) = Stray::of(&identity, index, cache, &kept.repository, &catalog.models)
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
    entry: &Entry,
    glob: &str,
    lists: &[PathBuf],
) -> Result<()> {
    let (affected, shown) = (sharing(catalog, glob, lists), Shown::name(glob));
    let elsewhere = ledger.other_places(lists, &entry.repo)?;
    entry.kept()?.repository.remember(glob)?;
    ledger.tidy(lists)?;
    for place in elsewhere {
        log::note(format_args!("{shown} was forgotten for {place}, and is undone there too"));
    }
    for (entry, kept) in affected {
        // Another list, which the repository that was named does not share, may hold it too.
        if kept.repository.lists_holding(glob)?.is_empty() {
            let indexed = if kept.has_tree() { refresh(kept, true)?.indexed } else { 0 };
            let (name, indexed) = (Shown::name(&entry.repo.name), count(indexed, "file"));
            writeln!(io::stdout(), "{name}: {shown} is no longer kept out; indexed {indexed}")?;
        }
    }
    Ok(())
}

/// The repositories that one of `lists` keeps `glob` out of. A source may be served under several names.
fn sharing<'c>(catalog: &'c Catalog, glob: &str, lists: &[PathBuf]) -> Vec<(&'c Entry, &'c Kept)> {
    let open = catalog.entries.iter().filter_map(|entry| Some((entry, entry.kept().ok()?)));
    let shares = |held: Vec<PathBuf>| held.iter().any(|list| lists.contains(list));
    open.filter(|(_, kept)| kept.repository.lists_holding(glob).is_ok_and(shares)).collect()
}

fn trim_vectors(folders: &Folders) -> Result<()> {
    let tenants = subfolders(&folders.vector_caches())?;
    Ok(tenants.iter().try_for_each(|tenant| trim_vector_cache(tenant, false))?)
}

/// A configured repository keeps its last good index even while its tree is away.
pub fn prune(folders: &Folders, configured: Option<&Shell>, dry_run: bool) -> Result<()> {
    let catalog = configured.map(|shell| shell.service.last_catalog());
    let in_use: Vec<_> =
        catalog.iter().flat_map(|c| &c.config.repos).map(|repo| folders.index(repo)).collect();
    let mut pruned = 0_usize;
    for index in subfolders(&folders.indexes())?.into_iter().filter(|path| !in_use.contains(path)) {
        let Ok(Some(root)) = indexed_root(&index).inspect_err(|error| log::warning(error)) else {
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
        trim_vectors(folders)?;
        drop_dead_pointers().unwrap_or_else(log::warning);
        // What is still needed of this is asked of git again.
        let _ = fs::remove_dir_all(folders.lineage());
    }
    log::note(format_args!(
        "indexes {}: {pruned}",
        if dry_run { "that would be removed" } else { "removed" }
    ));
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
