//! `search`, `read` and `status`: the three calls, from the shell.

use std::io::{self, IsTerminal};

use anyhow::{Result, bail, ensure};
use winze_engine::View;
use winze_engine::model::Models;
use winze_engine::search::place;

use super::args::{Read, Search};
use super::here::Here;
use super::print::Layout;
use super::shell::{Exit, Shell};
use super::update::{Needs, Vectors, before_asking, load};
use super::{every, print};
use crate::mcp::{LIST, READ, SEARCH};
use crate::paths::filter_for;
use crate::reply::{COMMIT, State};
use crate::service::{Extent, MAX_LIMIT, ModeName, NoArguments, ReadArguments, SearchArguments};
use crate::unix::process::hurry_heap;

pub fn search(shell: &Shell, search: Search) -> Result<Exit> {
    let mode = search.mode.unwrap_or_default();
    let is_paged = search.offset.is_some() || search.cursor.is_some();
    let is_piped = !io::stdout().is_terminal() && !search.json;
    let every_match = search
        .limit
        .map_or(mode.lists_matches() && !is_paged && (is_piped || search.vimgrep), |it| it == 0);
    ensure!(
        !every_match || mode.lists_matches() && !is_paged,
        "-k 0 prints every match, so it needs --mode exact, regex or references, and no --offset"
    );
    ensure!(
        search.limit <= Some(MAX_LIMIT),
        "the limit -k is at most {MAX_LIMIT}; page with --offset, or use -k 0 in an exact or regex search"
    );
    let (here, mut paths) = (Here::of(shell), search.paths);
    let is_narrowed = paths.iter().any(|path| !path.starts_with('!'));
    ensure!(
        search.within.is_empty() || !is_narrowed,
        "give PATH or --path, not both; with PATH, --path may only exclude"
    );
    for path in &search.within {
        paths.push(filter_for(&here.typed(path)?));
    }
    let query = match place(&search.query).filter(|_| mode == ModeName::References) {
        Some((path, line)) => format!("{}:{line}", here.typed_or_copied(path)),
        None => search.query,
    };
    let layout = Layout { here, vimgrep: search.vimgrep };
    let arguments = SearchArguments {
        query,
        mode: search.mode,
        repo: search.repo,
        revision: search.revision,
        language: search.language,
        kind: search.kind,
        paths: Some(paths).filter(|paths| !paths.is_empty()),
        limit: search.limit.filter(|_| !every_match),
        cursor: search.cursor,
        context: search.context,
        depth: search.depth,
        offset: search.offset,
        without: search.without,
        ignore_case: search.ignore_case.then_some(true),
        rerank: search.reranking.wanted(),
    };
    if arguments.check().is_ok() {
        let (mode, _) = arguments.meant();
        let catalog = shell.service.last_catalog();
        if mode.uses_vectors() && !catalog.repos.is_empty() {
            hurry_heap();
            catalog.models.start_loading_embedder();
        }
        if !search.no_refresh {
            let vectors = if mode.uses_vectors() { Vectors::Some } else { Vectors::None };
            let revision = arguments.revision.as_deref();
            before_asking(
                shell,
                arguments.repo.as_deref(),
                Needs { vectors, revision, diffs: arguments.uses_diffs(), file: None },
            )?;
        }
        // An upgrade of the index is not to be taken from the deadline.
        if search.no_refresh {
            let is_ready = || !mode.uses_vectors() || catalog.models.embedder_if_loaded().is_some();
            let warm = |views: &[View]| views.iter().try_for_each(|view| view.warm(&is_ready));
            let granted = catalog.granted(&shell.caller, arguments.repo.as_deref());
            drop(granted.and_then(|granted| granted.look(|seen| warm(&seen.views))));
        }
        // `before_asking` has waited for the embedder already.
        load_models(shell, mode, search.no_refresh, arguments.rerank);
    }
    if every_match {
        return every::print(shell, &arguments, search.json, &layout);
    }
    let reply = shell.service.search(shell.call(SEARCH, &arguments), &shell.service.budget())?;
    if !reply.repos.is_empty()
        && reply.results.is_empty()
        && reply.repos.iter().all(|r| r.state == State::Failed)
    {
        // An index that could not be brought up to date has not shown that there is nothing to find.
        bail!("{}", reply.notes.iter().map(|note| &**note).collect::<Vec<_>>().join("\n"));
    }
    if search.json {
        print::json(&reply)?
    } else {
        print::results(&reply, &layout)?
    }
    Ok(if reply.results.is_empty() { Exit::NothingFound } else { Exit::Success })
}

/// Loads what a search will use, so that the time is not taken from its deadline. The search itself
/// says what becomes of a model that cannot be had.
pub fn load_models(shell: &Shell, mode: ModeName, embed: bool, rerank: Option<bool>) {
    let catalog = shell.service.last_catalog();
    if catalog.repos.is_empty() {
        return;
    }
    let deadline = catalog.config.limits.deadline();
    if embed && mode.uses_vectors() {
        load(&catalog.models, deadline, Models::embedder_within);
    }
    // The search waits for it too, for half of its own time.
    if rerank == Some(true) && !mode.lists_matches() && mode != ModeName::Files {
        load(&catalog.models, deadline / 3, Models::reranker_within);
    }
}

pub fn read(shell: &Shell, read: Read) -> Result<()> {
    let here = Here::of(shell);
    let path = here.typed_or_copied(&read.path);
    if !read.no_refresh {
        let needs = Needs {
            revision: read.revision.as_deref(),
            diffs: read.path.starts_with(COMMIT),
            file: here.file(&path).filter(|_| read.revision.is_none()),
            ..Needs::default()
        };
        before_asking(shell, read.repo.as_deref(), needs)?;
    }
    let (start_line, end_line) = read.lines.unwrap_or_default();
    let arguments = ReadArguments {
        path,
        repo: read.repo,
        revision: read.revision,
        start_line,
        end_line,
        outline: read.outline.then_some(true),
        symbol: read.symbol,
    };
    let call = shell.call(READ, &arguments);
    if read.json {
        print::json(&shell.service.read(call, Extent::Reply)?)
    } else {
        print::file(&shell.service.read(call, Extent::Whole)?)
    }
}

pub fn status(shell: &Shell, json: bool) -> Result<()> {
    let reply = shell.service.list(shell.call(LIST, &NoArguments {}), Extent::Whole)?;
    if json { print::json(&reply) } else { print::repos(&reply) }
}
