//! A commit's diff, as the text that follows its message.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use foldhash::HashMap;
use rayon::prelude::*;
use winze_analysis::{is_named_as_binary, lines_of_change};
use winze_base::{Budget, Result};
use winze_document::{Document, Flaws, MAX_FILE_BYTES, Skip};
use winze_secrets::withheld_by_name;
use winze_source::{Diffs, FileChange, Side};
use winze_store::access::labels;
use winze_store::segment::Metadata;

use super::screens::KeptOut;

/// The most text that one commit's diff has.
const MAX_DIFF_BYTES: u64 = MAX_FILE_BYTES;
/// How many files are read at once.
const BATCH: usize = 64;

/// What is shown for one file.
enum Shown {
    Lines(String, Flaws),
    /// It has no lines that a file of the work tree would have.
    Skipped(Skip),
    /// It has some that a search would have to see, and this says why they are missing.
    Cut(&'static str),
    /// This name of it is forgotten or ignored.
    KeptOut(String),
}

pub(super) struct Differ<'a> {
    pub diffs: &'a dyn Diffs,
    pub kept_out: &'a KeptOut<'a>,
    pub budget: &'a Budget,
}

fn sides(change: &FileChange) -> impl Iterator<Item = &Side> {
    change.before.iter().chain(&change.after)
}

fn is_whole(change: &FileChange) -> bool {
    change.before.is_none() || change.after.is_none()
}

impl Differ<'_> {
    /// Appends `changes` to a commit that has no diff yet, and notes in its labels where each file is.
    pub fn append(
        &self,
        metadata: &mut Metadata,
        document: &mut Document,
        changes: &[FileChange],
    ) -> Result<()> {
        let mut later = HashMap::<_, Vec<_>>::default();
        for (path, name) in metadata.labels.iter().filter_map(|label| labels::as_later(label)) {
            later.entry(path).or_default().push(name);
        }
        // The first part of an import of a whole tree would be of no use.
        let whole = changes.iter().filter(|it| is_whole(it)).flat_map(sides);
        let whole =
            whole.filter(|side| !is_named_as_binary(&side.path)).filter_map(|side| side.size);
        let is_import = whole.filter(|&size| size <= MAX_FILE_BYTES).sum::<u64>() > MAX_DIFF_BYTES;
        let wanted: Vec<_> = changes.iter().filter(|it| !(is_import && is_whole(it))).collect();

        let Document { text, flaws, .. } = document;
        if changes.is_empty() && !metadata.places.is_empty() {
            text.push_str("\nNo diff: this merges other commits, or moves a submodule.\n");
        }
        let (start, mut line) = (text.len(), text.lines().count() as u32 + 1);
        let (mut noted, mut left, mut is_cut) = (vec![labels::DIFFED.into()], changes.len(), false);
        'files: for batch in wanted.chunks(BATCH) {
            self.budget.check()?;
            let shown = batch.par_iter().map(|change| {
                let own = sides(change).map(|side| side.path.as_str());
                let later = sides(change).filter_map(|side| later.get(&*side.path)).flatten();
                let mut names: Vec<_> = own.chain(later.copied()).collect();
                names.sort_unstable();
                names.dedup();
                (heading(change), self.show(change, &names), names)
            });
            for (mut part, shown, names) in shown.collect::<Vec<_>>() {
                match &shown {
                    Shown::Lines(lines, _) => part.push_str(lines),
                    Shown::Skipped(why) => _ = writeln!(part, "Not shown: it is {why}."),
                    Shown::Cut(why) => _ = writeln!(part, "Not shown: {why}."),
                    Shown::KeptOut(_) => part.push_str("Not shown: it is forgotten or ignored.\n"),
                }
                if (text.len() - start + part.len()) as u64 > MAX_DIFF_BYTES {
                    break 'files;
                }
                match shown {
                    Shown::Lines(_, found) => {
                        // It starts with an empty line.
                        noted.extend(names.iter().map(|name| labels::section(line + 1, name)));
                        flaws.masked |= found.masked;
                        flaws.garbled |= found.garbled;
                    }
                    Shown::Skipped(why) => {
                        flaws.masked |= matches!(why, Skip::EnvFile | Skip::PrivateKey)
                    }
                    Shown::Cut(_) => is_cut = true,
                    Shown::KeptOut(name) => noted.push(labels::kept_out(&name)),
                }
                line += memchr::memchr_iter(b'\n', part.as_bytes()).count() as u32;
                text.push_str(&part);
                left -= 1;
            }
        }
        if left > 0 {
            let limit = MAX_DIFF_BYTES >> 20;
            let _ = writeln!(
                text,
                "\nNot shown: {left} more files, since a diff has at most {limit} MB."
            );
        }
        noted.extend((is_cut || left > 0).then(|| labels::CUT.into()));
        metadata.labels.extend(noted);
        Ok(())
    }

    /// `names` are all that the file has had since, its own among them.
    fn show(&self, change: &FileChange, names: &[&str]) -> Shown {
        if let Some(name) = names.iter().find(|name| self.kept_out.has(name)) {
            return Shown::KeptOut(name.to_string());
        }
        let too_large = sides(change).any(|side| side.size > Some(MAX_FILE_BYTES));
        let withheld = names.iter().find_map(|name| withheld_by_name(name));
        if let Some(why) = withheld.or(too_large.then_some(Skip::TooLarge)) {
            return Shown::Skipped(why);
        }
        if change.hunks.as_ref().is_some_and(Vec::is_empty) {
            return Shown::Lines(String::new(), Flaws::default());
        }
        let lacking = Shown::Cut("this clone does not have its content");
        if sides(change).any(|side| side.size.is_none()) {
            return lacking;
        }
        if change.hunks.is_none() && !is_whole(change) {
            return Shown::Cut("git could not compare the files of this commit");
        }
        let read =
            |side: &Option<Side>| side.as_ref().map(|side| self.diffs.read(side)).transpose();
        let (Ok(before), Ok(after)) = (read(&change.before), read(&change.after)) else {
            return lacking;
        };
        let both = [(&change.before, &before), (&change.after, &after)];
        let both = both.map(|(side, bytes)| Some((&*side.as_ref()?.path, bytes.as_deref()?)));
        let edits = change.hunks.as_ref().map(|hunks| {
            Vec::from_iter(hunks.iter().map(|hunk| (hunk.removed.clone(), hunk.added.clone())))
        });
        // A parser's panic over one odd file must not cost all the others their diffs.
        match catch_unwind(AssertUnwindSafe(|| lines_of_change(both, edits.as_deref()))) {
            Ok(Ok((lines, flaws))) => Shown::Lines(lines, flaws),
            Ok(Err(why)) => Shown::Skipped(why),
            Err(_) => Shown::Cut("it cannot be read"),
        }
    }
}

/// No line of it starts with `+` or `-`, whatever a path holds.
fn heading(change: &FileChange) -> String {
    let path = |side: Option<&Side>| side.map_or("", |side| &side.path).replace('\n', "\\n");
    let (old, new) = (path(sides(change).next()), path(sides(change).last()));
    let what = match (&change.before, &change.after) {
        (None, _) => "new file\n",
        (_, None) => "deleted file\n",
        _ => "",
    };
    format!("\ndiff --git a/{old} b/{new}\n{what}")
}
