//! The owner's commands: `status PATH`, `verify`, `forget` and `prune`.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use winze_engine::{indexed_root, trim_vector_cache};

use super::args::Forget;
use super::update::{refresh, repaired};
use super::{Exit, Shell, print};
use crate::folders::{Folders, ensure_outside};
use crate::log;
use crate::reply::count;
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

    let (repo, glob) = (&scope.only()?.repo, forget.path.as_deref().unwrap_or("**"));
    let folders = &shell.service.setup.folders;
    let list = folders.forgotten(&repo.source);
    ensure_outside(
        &folders.root(repo),
        &list,
        "the list of forgotten paths",
        "set WINZE_STATE to another folder",
    )?;
    let arguments = json!({ "repo": repo.name, "path": glob, "undo": forget.undo });
    shell.service.announce(shell.call("forget", &arguments))?;
    if forget.undo {
        ensure!(
            scope.only()?.kept()?.repository.remember(glob)?,
            "{glob:?} is not forgotten in {}; `winze forget --list` shows what is",
            repo.name
        );
    }
    // The list belongs to the source, which may be served under several names.
    for entry in catalog
        .entries
        .iter()
        .filter(|entry| entry.repo.source.identity() == repo.source.identity())
    {
        let (name, shown, kept) = (Shown::name(&entry.repo.name), Shown::name(glob), entry.kept()?);
        if forget.undo {
            let indexed = refresh(kept, true)?.indexed;
            writeln!(
                out,
                "{name}: {shown} is no longer kept out; indexed {}",
                count(indexed, "file")
            )?;
        } else {
            let removed = repaired(kept, || kept.repository.forget(glob))?;
            if removed == 0 {
                log::warning(format_args!(
                    "{name}: no indexed file matches {shown}; paths start at the repository's root"
                ));
            }
            writeln!(
                out,
                "{name}: removed {}; {shown} stays out until --undo",
                count(removed, "file")
            )?;
        }
    }
    Ok(())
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
        subfolders(&folders.vector_caches())?
            .iter()
            .try_for_each(|tenant| trim_vector_cache(tenant, false))?;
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
