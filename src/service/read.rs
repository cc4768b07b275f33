//! `read_code`: what a path names, and the part of it that is asked for.

use std::ops::RangeInclusive;

use winze_engine::search::Excerpt;
use winze_engine::{Error, View};

use super::Call;
use super::calls::{Extent, PATIENCE};
use super::readying::Uses;
use super::{Caller, Catalog, ReadArguments, Service};
use crate::paths::split_range;
use crate::reply::{COMMIT, Failure, Fault, LONGEST_REPLY, ReadReply};
use crate::visible::{self, Shown};

const MOST_NAMED: usize = 8;

enum Target {
    File(String, Option<RangeInclusive<u32>>),
    Folder(String),
    Commit(String),
}

impl Service {
    pub fn read(
        &self,
        call: Call<'_, ReadArguments>,
        extent: Extent,
    ) -> Result<ReadReply, Failure> {
        self.routed(call, &self.budget(), |router| router.read(call.arguments, extent))
    }

    pub(super) fn read_here(
        &self,
        catalog: &Catalog,
        caller: &Caller,
        arguments: &ReadArguments,
        extent: Extent,
    ) -> Result<ReadReply, Failure> {
        if arguments.outline == Some(true) && arguments.symbol.is_some() {
            return Err(Fault::Invalid.because("give `outline` or `symbol`, not both"));
        }
        let mut granted = self.granted(catalog, caller, arguments.repo.as_deref())?;
        let mut asked = arguments.path.clone();
        granted.localise(std::slice::from_mut(&mut asked));
        let uses = Uses { diffs: asked.starts_with(COMMIT), ..Uses::default() };
        granted.ask_for(arguments.revision.as_deref(), uses);
        let repo = &granted.only()?.repo;
        granted.settle(PATIENCE);
        granted.look(|seen| {
            let view = seen.first()?;
            let notes =
                seen.caveats.iter().chain(&seen.notes).map(|note| Shown::message(note)).collect();
            let reader =
                Reader { view, arguments, extent, source: &repo.source.to_string(), notes };
            // Whatever form it had, a missing path gets the one error that a hidden one does.
            let missing = || Error::NotFound(arguments.path.clone());
            reader.read(locate(view, &asked)?.ok_or_else(missing)?).map_err(|error| match error {
                Error::NotFound(_) => missing(),
                other => other,
            })
        })
    }
}

/// A file that has the very name comes before any other reading of it.
fn locate(view: &View, asked: &str) -> Result<Option<Target>, Error> {
    for spelling in [asked.into(), visible::restore(asked), asked.trim().replace('\\', "/").into()]
    {
        let whole = spelling.trim_start_matches("./");
        let ranged = split_range(whole).map(|(path, lines)| (path, Some(lines)));
        for (path, lines) in [(whole, None)].into_iter().chain(ranged) {
            if view.has_file(path)? {
                return Ok(Some(Target::File(path.into(), lines)));
            }
        }
        if matches!(whole, "" | "." | "/") || !whole.starts_with('/') && view.has_folder(whole)? {
            return Ok(Some(Target::Folder(whole.into())));
        }
    }
    Ok(asked.strip_prefix(COMMIT).map(|id| Target::Commit(id.into())))
}

struct Reader<'a> {
    view: &'a View,
    arguments: &'a ReadArguments,
    extent: Extent,
    source: &'a str,
    notes: Vec<Shown>,
}

impl Reader<'_> {
    fn read(mut self, target: Target) -> Result<ReadReply, Error> {
        let (view, ReadArguments { start_line, end_line, outline, symbol, .. }) =
            (self.view, self.arguments);
        let within = |printed: Option<RangeInclusive<u32>>| {
            let (start, end) = printed.map_or((1, u32::MAX), RangeInclusive::into_inner);
            start_line.unwrap_or(start)..=end_line.unwrap_or(end)
        };
        let bytes = if self.extent == Extent::Whole { usize::MAX } else { LONGEST_REPLY };
        match (target, symbol) {
            (Target::File(path, printed), Some(symbol)) => {
                let (wanted, ranges) = (within(printed), view.lines_defining(&path, symbol)?);
                let clip = |it: &RangeInclusive<u32>| {
                    *it.start().max(wanted.start())..=*it.end().min(wanted.end())
                };
                let Some(line) = ranges.first().map(|it| *it.start()) else {
                    return Err(self.no_such(&path, symbol)?);
                };
                let ranges: Vec<_> = ranges.iter().map(clip).filter(|it| !it.is_empty()).collect();
                let [first, rest @ ..] = &ranges[..] else {
                    let why =
                        format!("{symbol:?} starts at line {line}, outside the lines asked for");
                    return Err(Error::Invalid(why));
                };
                let mut excerpt = view.read(&path, first.clone(), bytes)?;
                for range in rest {
                    let held: usize = excerpt.lines.iter().map(|line| line.text.len() + 1).sum();
                    let Some(left) = bytes.checked_sub(held) else { break };
                    excerpt.lines.extend(view.read(&path, range.clone(), left)?.lines);
                }
                if ranges.windows(2).any(|pair| pair[0].end() + 1 < *pair[1].start()) {
                    let note = format!(
                        "{} definitions have this name, and only their lines are given.",
                        ranges.len()
                    );
                    self.notes.push(Shown::message(&note));
                }
                Ok(self.lines(&path, &excerpt, *rest.last().unwrap_or(first).end()))
            }
            (_, Some(_)) => Err(Error::Invalid(
                "`symbol` needs the path of a file; to find that, search for the name".into(),
            )),
            (Target::File(path, printed), None) if *outline == Some(true) => {
                let (wanted, mut all) = (within(printed), view.outline(&path)?);
                let first = view.read(&path, wanted.clone(), 0)?;
                all.retain(|definition| wanted.contains(definition.lines.start()));
                let mut reply = ReadReply::new(view.name(), &path, self.source, &first);
                reply.notes = self.notes;
                reply.hold_outline(&all, self.extent == Extent::Reply);
                Ok(reply)
            }
            (Target::File(path, printed), None) => {
                let wanted = within(printed);
                Ok(self.lines(&path, &view.read(&path, wanted.clone(), bytes)?, *wanted.end()))
            }
            (Target::Commit(id), None) => {
                let excerpt = view.read_commit(&id, within(None), bytes)?;
                let note =
                    "Its diff is not indexed yet; `winze index` or a running server does that.";
                self.notes.extend(view.lacks_diff(&id)?.then(|| Shown::message(note)));
                Ok(self.lines(&format!("{COMMIT}{id}"), &excerpt, *within(None).end()))
            }
            (Target::Folder(path), None) => {
                Ok(ReadReply::of_map(view.name(), self.source, &view.map(&path)?, self.notes))
            }
        }
    }

    fn lines(self, path: &str, excerpt: &Excerpt, last_wanted: u32) -> ReadReply {
        let mut reply = ReadReply::new(self.view.name(), path, self.source, excerpt);
        reply.notes = self.notes;
        match self.extent {
            Extent::Reply => reply.fit(&excerpt.lines, last_wanted),
            Extent::Whole => reply.hold(&excerpt.lines, usize::MAX),
        }
        reply
    }

    fn no_such(&self, path: &str, symbol: &str) -> Result<Error, Error> {
        let last = symbol.rsplit(['.', ':']).next().unwrap_or(symbol).to_lowercase();
        let symbols = self.view.outline(path)?.into_iter().map(|definition| definition.symbol);
        let alike: Vec<_> =
            symbols.filter(|it| it.to_lowercase().contains(&last)).take(MOST_NAMED).collect();
        let mend = if alike.is_empty() {
            "its outline lists what it has".into()
        } else {
            format!("it has {}", alike.join(", "))
        };
        Ok(Error::Invalid(format!("{path:?} defines no {symbol:?}; {mend}")))
    }
}
