//! `winze grep`: the index says which files may match, and ripgrep's crates do the rest.

mod flags;
mod printer;
mod select;

use std::io::{self, BufWriter, Write};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
pub use flags::Flags;
use printer::{Input, Printer, Searched};
use select::{File, Selector, Start};
use serde_json::json;
use winze_base::threads;
use winze_engine::View;
use winze_engine::search::{MAX_QUERY_BYTES, Mode, Query, Sieve};
use winze_source::find_root;

use super::args::Place;
use super::here::{Here, filter_for};
use super::shell::{Exit, Shell};
use super::update::{Vectors, before_asking};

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
    let (patterns, typed) = patterns_and_paths(flags)?;
    let finish = |Searched { is_found, stats }, has_failed: bool| {
        if flags.json {
            let time = started.elapsed();
            let human = format!("{:.6}s", time.as_secs_f64());
            let elapsed =
                json!({ "secs": time.as_secs(), "nanos": time.subsec_nanos(), "human": human });
            let summary =
                json!({ "type": "summary", "data": { "stats": stats, "elapsed_total": elapsed } });
            writeln!(io::stdout(), "{summary}")?;
        }
        Ok(match (is_found, has_failed) {
            (true, true) if flags.quiet => Exit::Success,
            (_, true) => Exit::Failure,
            (true, false) => Exit::Success,
            (false, false) => Exit::NothingFound,
        })
    };
    if !flags.files && (typed == [Path::new("-")] || typed.is_empty() && is_stdin_readable()) {
        let printer = Printer::new(flags, &patterns, false, true)?;
        return finish(
            printer.search(Path::new("<stdin>"), Input::Stdin, io::stdout().lock())?,
            false,
        );
    }
    // A bad pattern is told of before any tree is indexed.
    Printer::new(flags, &patterns, false, false)?;

    let elsewhere =
        typed.first().filter(|_| place.config.is_none()).and_then(|path| other_tree(&folder, path));
    place.dir = elsewhere.clone().or(place.dir);
    let shell = &*open(&place)?;
    let (here, mut starts) = (Here::of(shell), Vec::new());
    for typed in if typed.is_empty() { vec![PathBuf::new()] } else { typed } {
        let path =
            here.typed(&if elsewhere.is_some() { folder.join(&typed) } else { typed.clone() })?;
        starts.push(Start { typed, path });
    }
    if !flags.no_refresh {
        before_asking(shell, flags.repo.as_deref(), Vectors::None)?;
    }

    let (mut query, sieve) = sieve(flags, &patterns);
    if starts.len() <= MOST_FILTERS && starts.iter().all(|start| !start.path.is_empty()) {
        query.filter.paths.extend(starts.iter().map(|start| filter_for(&start.path)));
    }
    let (mut all, mut has_failed) = (Searched::default(), false);
    let arguments =
        json!({ "patterns": patterns, "paths": query.filter.paths, "repo": flags.repo });
    let notes = shell.service.grep(
        shell.call("grep", &arguments),
        flags.repo.as_deref(),
        (&query, sieve),
        &mut |view, paths, may_print| {
            for Start { typed, path } in
                starts.iter().filter(|start| may_print && !start.typed.as_os_str().is_empty())
            {
                if !path.is_empty()
                    && !view.has_file(path)?
                    && !view.has_folder(path)?
                    && !paths.contains(path)
                {
                    has_failed = true;
                    if !flags.no_messages {
                        tracing::error!(
                            "{}: nothing is indexed there; `winze status PATH` says why",
                            typed.display()
                        );
                    }
                }
            }
            let has_many = starts.len() > 1 || !view.has_file(&starts[0].path)?;
            let printer = Printer::new(flags, &patterns, has_many, false)?;
            let out: Box<dyn Write> = match may_print && !flags.quiet {
                true => Box::new(io::stdout().lock()),
                false => Box::new(io::sink()),
            };
            let shown;
            (all, shown) =
                search(view, &selector.select(paths, &starts), &printer, flags.quiet, out)?;
            Ok(shown)
        },
    )?;
    notes.iter().filter(|_| !flags.no_messages).for_each(|note| tracing::info!("{note}"));
    finish(all, has_failed)
}

/// Searches `files` on every core, and prints them in order. Returns the paths of those that it showed.
fn search(
    view: &View,
    files: &[File<'_>],
    printer: &Printer,
    stops_at_first: bool,
    out: impl Write,
) -> Result<(Searched, Vec<String>)> {
    let (mut out, mut all, mut shown) =
        (BufWriter::with_capacity(1 << 16, out), Searched::default(), Vec::new());
    let one = |file: &File<'_>| {
        let (text, mut output) =
            (printer.reads_text().then(|| view.text(file.path)).transpose()?.flatten(), Vec::new());
        let searched = printer.search(
            &file.shown,
            Input::Text(text.as_deref().unwrap_or_default()),
            &mut output,
        )?;
        anyhow::Ok((searched, output))
    };
    for batch in files.chunks(BATCH) {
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

fn patterns_and_paths(flags: &Flags) -> Result<(Vec<String>, Vec<PathBuf>)> {
    let (mut patterns, mut words) = (flags.regexp.clone(), flags.words.iter());
    for file in &flags.file {
        let text = if file == Path::new("-") {
            io::read_to_string(io::stdin())
        } else {
            std::fs::read_to_string(file)
        };
        patterns
            .extend(text.with_context(|| file.display().to_string())?.lines().map(str::to_owned));
    }
    if flags.regexp.is_empty() && flags.file.is_empty() && !flags.files {
        let word = words.next().context("give a pattern to search for")?;
        patterns.push(word.to_str().context("the pattern is not UTF-8")?.into());
    }
    Ok((patterns, words.map(PathBuf::from).collect()))
}

/// A query that every file passes from which anything would be printed.
fn sieve(flags: &Flags, patterns: &[String]) -> (Query, Sieve) {
    let dot = if flags.multiline_dotall { "s" } else { "" };
    let each = patterns.iter().map(|pattern| {
        let pattern = if flags.fixed_strings { regex::escape(pattern) } else { pattern.clone() };
        match (flags.ignore_case, flags.smart_case) {
            (true, _) => format!("(?im{dot}:{pattern})"),
            (_, true) => format!("(?im{dot}:{pattern})|(?m{dot}:{pattern})"),
            _ => format!("(?m{dot}:{pattern})"),
        }
    });
    let regex = Some(each.collect::<Vec<_>>().join("|"))
        .filter(|it| (1..=MAX_QUERY_BYTES).contains(&it.len()));
    let shows_others =
        flags.invert_match || flags.files_without_match || flags.include_zero || flags.passthru;
    let sieve = match () {
        () if flags.files => Sieve::Names,
        () if shows_others || regex.is_none() => Sieve::Text,
        () if flags.multiline => Sieve::Spanning,
        () => Sieve::Lines,
    };
    (
        Query::new(regex.unwrap_or(".".into())).mode(if flags.files {
            Mode::Files
        } else {
            Mode::Regex
        }),
        sieve,
    )
}

/// The folder of `path`, if that lies outside the tree around `folder`.
fn other_tree(folder: &Path, path: &Path) -> Option<PathBuf> {
    let path = folder.join(path).canonicalize().ok()?;
    let root = find_root(folder).ok().filter(|root| !crate::paths::is_too_wide(root));
    let other = if path.is_dir() { &path } else { path.parent()? };
    root.is_none_or(|root| !path.starts_with(root)).then(|| other.into())
}

/// As for ripgrep, a file, a pipe or a socket there is the input, and a terminal or `/dev/null` is not.
fn is_stdin_readable() -> bool {
    let kind =
        io::stdin().as_fd().try_clone_to_owned().and_then(|it| std::fs::File::from(it).metadata());
    kind.map(|it| it.file_type()).is_ok_and(|it| it.is_file() || it.is_fifo() || it.is_socket())
}
