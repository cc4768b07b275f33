//! `winze grep`: the index says which files may match, and ripgrep's crates do the rest.

mod flags;
mod patterns;
mod printer;
mod select;
mod tree;

use std::io::{self, BufWriter, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
pub use flags::Flags;
use patterns::Patterns;
use printer::{Input, Printer, Searched};
use select::{File, Selector, Start};
use serde_json::json;
use tree::{Served, Tree};
use winze_base::threads;
use winze_source::find_root;

use super::args::Place;
use super::here::Here;
use super::shell::{Exit, Shell};
use super::update::{Needs, before_asking};
use crate::paths::filter_for;

/// How many files are searched before their output is printed.
const BATCH: usize = 256;
const MOST_FILTERS: usize = 256;

pub fn run<S: Deref<Target = Shell>>(
    flags: &Flags,
    mut place: Place,
    open: impl Fn(&Place) -> Result<S>,
) -> Result<Exit> {
    let started = Instant::now();
    let folder = std::path::absolute(place.dir.as_deref().unwrap_or(Path::new(".")))?;
    let selector = Selector::new(flags, &folder)?;
    if flags.type_list {
        for kind in selector.types.definitions() {
            let mut globs = kind.globs().to_vec();
            globs.sort();
            writeln!(io::stdout(), "{}: {}", kind.name(), globs.join(", "))?;
        }
        return Ok(Exit::Success);
    }
    let (patterns, typed) = Patterns::read(flags)?;
    if !flags.files
        && (typed == [Path::new("-")] || typed.is_empty() && crate::unix::is_stdin_readable())
    {
        let printer = Printer::new(flags, &patterns.given, false, true)?;
        let searched = printer.search(Path::new("<stdin>"), Input::Stdin, io::stdout().lock())?;
        return finish(flags, searched, &[], started);
    }
    // A bad pattern is told of before any tree is indexed.
    Printer::new(flags, &patterns.given, false, false)?;

    let elsewhere = typed
        .first()
        .filter(|_| place.config.is_none() && place.server.is_none())
        .and_then(|path| other_tree(&folder, path));
    place.dir = elsewhere.clone().or(place.dir);
    let shell = &*open(&place)?;
    let (here, mut starts) = (Here::of(shell), Vec::new());
    for typed in if typed.is_empty() { vec![PathBuf::new()] } else { typed } {
        let path =
            here.typed(&if elsewhere.is_some() { folder.join(&typed) } else { typed.clone() })?;
        starts.push(Start { typed, path });
    }
    let repo = flags.repo.as_deref();
    if !flags.no_refresh {
        before_asking(shell, repo, Needs::default())?;
    }

    let mut query = patterns.query(flags);
    if starts.len() <= MOST_FILTERS && starts.iter().all(|start| !start.path.is_empty()) {
        query.filter.paths.extend(starts.iter().map(|start| filter_for(&start.path)));
    }
    let (mut all, mut mistakes) = (Searched::default(), Vec::new());
    let mut work = |view: &dyn Tree, paths: &[String], may_print: bool| {
        let files = selector.select(paths, &starts);
        mistakes = unindexed(view, paths, &starts)?;
        if files.is_empty() && !flags.files && selector.narrows() && starts[0].is_implied() {
            let every = view.names(&query)?;
            let is_none = selector.select(&every, &starts).is_empty();
            mistakes.extend(is_none.then(|| "no file passes the globs and types".into()));
        }
        let has_many = starts.len() > 1 || !view.has_file(&starts[0].path)?;
        let printer = Printer::new(flags, &patterns.given, has_many, false)?;
        let out: Box<dyn Write> = match may_print && !flags.quiet {
            true => Box::new(io::stdout().lock()),
            false => Box::new(io::sink()),
        };
        let shown;
        (all, shown) = search(view, &files, &printer, flags.quiet, out)?;
        Ok(shown)
    };
    let sought = (&query, patterns.sieve(flags));
    let notes = if shell.service.is_elsewhere(&shell.caller, repo) {
        let served = Served::ask(shell, repo, sought, &starts)?;
        work(&served, &served.found.paths, true)?;
        served.found.notes
    } else {
        let arguments =
            json!({ "patterns": patterns.given, "paths": query.filter.paths, "repo": repo });
        let call = shell.call("grep", &arguments);
        shell
            .service
            .grep(call, repo, sought, |view, paths, may_print| work(view, paths, may_print))?
    };
    notes.iter().filter(|_| !flags.no_messages).for_each(|note| tracing::info!("{note}"));
    finish(flags, all, &mistakes, started)
}

fn finish(flags: &Flags, all: Searched, mistakes: &[String], started: Instant) -> Result<Exit> {
    mistakes.iter().filter(|_| !flags.no_messages).for_each(|it| tracing::error!("{it}"));
    if flags.json && !flags.files {
        let time = started.elapsed();
        let human = format!("{:.6}s", time.as_secs_f64());
        let elapsed =
            json!({ "secs": time.as_secs(), "nanos": time.subsec_nanos(), "human": human });
        let data = json!({ "stats": all.stats, "elapsed_total": elapsed });
        writeln!(io::stdout(), "{}", json!({ "type": "summary", "data": data }))?;
    }
    Ok(match (all.is_found, mistakes) {
        (true, _) if flags.quiet => Exit::Success,
        (_, [_, ..]) => Exit::Failure,
        (true, []) => Exit::Success,
        (false, []) => Exit::NothingFound,
    })
}

/// A message for each of `starts` that is not among `paths`, and at which the view has nothing.
fn unindexed(view: &dyn Tree, paths: &[String], starts: &[Start]) -> Result<Vec<String>> {
    let mut messages = Vec::new();
    for Start { typed, path } in starts.iter().filter(|it| !it.is_implied() && !it.path.is_empty())
    {
        if !view.has_file(path)? && !view.has_folder(path)? && !paths.contains(path) {
            let typed = typed.display();
            messages
                .push(format!("{typed}: nothing is indexed there; `winze status PATH` says why"));
        }
    }
    Ok(messages)
}

/// Searches `files` on every core, and prints them in order. Returns the paths of those that it showed.
fn search(
    view: &dyn Tree,
    files: &[File<'_>],
    printer: &Printer,
    stops_at_first: bool,
    out: impl Write,
) -> Result<(Searched, Vec<String>)> {
    let (mut out, mut all, mut shown) =
        (BufWriter::with_capacity(1 << 16, out), Searched::default(), Vec::new());
    for batch in files.chunks(BATCH) {
        let paths = batch.iter().filter(|_| printer.reads_text()).map(|file| file.path);
        let read = view.open(&Vec::from_iter(paths))?;
        let one = |file: &File<'_>| {
            let (text, mut output) =
                (printer.reads_text().then(|| read(file.path)).transpose()?.flatten(), Vec::new());
            let searched = printer.search(
                &file.shown,
                Input::Text(text.as_deref().unwrap_or_default()),
                &mut output,
            )?;
            anyhow::Ok((searched, output))
        };
        for (file, done) in batch.iter().zip(threads::map(batch, batch.len() / 4, one)) {
            let (searched, output) = done?;
            if !output.is_empty() {
                printer
                    .between
                    .iter()
                    .filter(|_| !shown.is_empty())
                    .try_for_each(|line| writeln!(out, "{line}"))?;
                out.write_all(&output)?;
                shown.push(file.path.to_owned());
            }
            all.is_found |= searched.is_found;
            all.stats += searched.stats;
        }
        out.flush()?;
        if stops_at_first && all.is_found {
            break;
        }
    }
    Ok((all, shown))
}

/// The folder of `path`, if that lies in another tree than the one around `folder`. A loose file is in
/// none, or naming it would index all that lies beside it.
fn other_tree(folder: &Path, path: &Path) -> Option<PathBuf> {
    let path = folder.join(path).canonicalize().ok()?;
    let root_of = |folder| find_root(folder).ok().filter(|root| !crate::paths::is_too_wide(root));
    if root_of(folder).is_some_and(|root| path.starts_with(root)) {
        return None;
    }
    let other = if path.is_dir() { &path } else { path.parent()? };
    root_of(other).filter(|root| path.is_dir() || root.join(".git").exists()).map(|_| other.into())
}
