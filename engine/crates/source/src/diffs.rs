//! Asks git which lines each commit changed.
//!
//! Only the places of the changes are taken from git's patch. Their text must come from the whole
//! files, since only those show what is a secret.

use std::io::{self, ErrorKind};
use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;
use winze_base::{Budget, Error, Result};

use crate::git::Git;
use crate::history::{LIKE_CONTENT, RAW, is_id, text, unknown_form};
use crate::objects::Objects;
use crate::{Diffs, FileChange, Hunk, Side, process};

/// The most bytes of files that one git compares. Its patch is held in memory, and can be as long.
const MAX_COMPARED: u64 = 512 << 20;
const EACH_COMMIT: &[&str] = &["diff-tree", "--stdin", "--always", "--root", "-r"];
/// The hunks that `git log -G` looks at, whatever a work tree's attributes say.
const PATCH: &[&str] = &[
    "--patch",
    "--unified=0",
    "--inter-hunk-context=0",
    "--full-index",
    "--text",
    "--diff-filter=MR",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
];

/// The hunks of one commit, by the ids of the contents before and after.
type Patch = HashMap<(String, String), Vec<Hunk>>;

pub(crate) struct GitDiffs {
    git: Git,
    /// The root's path from the top of a commit.
    prefix: String,
    objects: Objects,
}

impl GitDiffs {
    pub fn new(git: Git, prefix: String) -> Self {
        Self { objects: Objects::new(git.clone()), git, prefix }
    }

    fn run(&self, args: &[&[&str]], lines: &[&str]) -> Result<Vec<u8>> {
        match lines {
            [] => Ok(Vec::new()),
            _ => self.git.run(&args.concat(), (lines.join("\n") + "\n").as_bytes()),
        }
    }

    /// The files that each commit touches, with no renames, sizes or hunks yet.
    fn touched(&self, ids: &[&str]) -> Result<Vec<Vec<FileChange>>> {
        let output = self.run(&[EACH_COMMIT, RAW, &["--no-renames", "--no-abbrev"]], ids)?;
        let (mut fields, mut commits) = (output.split(|&byte| byte == 0).map(text), Vec::new());
        while let Some(field) = fields.next().filter(|field| !field.is_empty()) {
            let Some(header) = field.strip_prefix(':') else {
                commits.push(Vec::new());
                continue;
            };
            let header: Vec<_> = header.split(' ').collect();
            let (&[old_mode, new_mode, old, new, _], Some(path), Some(changes)) =
                (&header[..], fields.next(), commits.last_mut())
            else {
                return Err(unknown_form(&self.git));
            };
            let side = |mode: &str, id: &str| {
                // A submodule has no lines.
                let path = path
                    .strip_prefix(&self.prefix)
                    .filter(|_| !matches!(mode, "000000" | "160000"));
                Some(Side { path: path?.into(), id: id.into(), size: None })
            };
            let (before, after) = (side(old_mode, old), side(new_mode, new));
            // Git does not compare a link with the file that takes its place.
            let sides = match old_mode.get(..2) == new_mode.get(..2) {
                true => vec![(before, after)],
                false => vec![(before, None), (None, after)],
            };
            let sides = sides.into_iter().filter(|sides| *sides != (None, None));
            changes.extend(sides.map(|(before, after)| FileChange { before, after, hunks: None }));
        }
        if commits.len() == ids.len() { Ok(commits) } else { Err(unknown_form(&self.git)) }
    }

    fn measure(&self, commits: &mut [Vec<FileChange>]) -> Result<()> {
        let sides =
            commits.iter_mut().flatten().flat_map(|it| it.before.iter_mut().chain(&mut it.after));
        let sides: Vec<_> = sides.collect();
        let ids: Vec<_> = sides.iter().map(|side| side.id.as_str()).collect();
        let sizes = self.run(&[&["cat-file", "--batch-check=%(objectsize)", "--buffer"]], &ids)?;
        sides
            .into_iter()
            .zip(text(&sizes).lines())
            .for_each(|(side, size)| side.size = size.parse().ok());
        Ok(())
    }

    fn patches(&self, ids: &[&str]) -> Result<Vec<Patch>> {
        let output = self.run(&[EACH_COMMIT, PATCH, LIKE_CONTENT], ids)?;
        let patches = parse_patches(&output).filter(|patches| patches.len() == ids.len());
        patches.ok_or_else(|| unknown_form(&self.git))
    }
}

/// Each line of a file has a sign before it, so none can pass for one of git's own.
fn parse_patches(output: &[u8]) -> Option<Vec<Patch>> {
    let (mut patches, mut file) = (Vec::<Patch>::new(), None);
    for line in output.split(|&byte| byte == b'\n') {
        if let Some(ids) = line.strip_prefix(b"index ") {
            let (old, new) = str::from_utf8(ids).ok()?.split(' ').next()?.split_once("..")?;
            let ids = file.insert((old.to_owned(), new.to_owned()));
            // Two files may have changed in the same way.
            patches.last_mut()?.insert(ids.clone(), Vec::new());
        } else if let Some(ranges) = line.strip_prefix(b"@@ -") {
            let mut ranges = ranges.split(|&byte| byte == b' ');
            let (removed, added) = (lines(ranges.next()?)?, lines(ranges.next()?.get(1..)?)?);
            patches.last_mut()?.get_mut(file.as_ref()?)?.push(Hunk { removed, added });
        } else if is_id(line) {
            patches.push(Patch::default());
        }
    }
    Some(patches)
}

/// `7,2` is two lines from the seventh, `7` is one, and `7,0` is the place after the seventh.
fn lines(range: &[u8]) -> Option<Range<usize>> {
    let range = str::from_utf8(range).ok()?;
    let (first, count) = range.split_once(',').unwrap_or((range, "1"));
    let (first, count) = (first.parse::<usize>().ok()?, count.parse::<usize>().ok()?);
    let start = first.checked_sub(usize::from(count > 0))?;
    Some(start..start.checked_add(count)?)
}

/// The bytes that git reads for the patch of a commit. `None` if it lacks some.
fn compared(changes: &[FileChange]) -> Option<u64> {
    let may_rename =
        changes.iter().any(|it| it.before.is_none()) && changes.iter().any(|it| it.after.is_none());
    let compared =
        changes.iter().filter(|it| may_rename || it.before.is_some() && it.after.is_some());
    compared.flat_map(|it| it.before.iter().chain(&it.after)).map(|side| side.size).sum()
}

/// Joins the two ends of each rename, and gives the files their hunks.
fn apply(changes: &mut Vec<FileChange>, patch: Option<&Patch>) {
    let (mut deleted, mut origins) =
        (HashMap::<_, Vec<_>>::default(), HashMap::<_, Vec<_>>::default());
    for (at, change) in changes.iter().enumerate().rev() {
        if let (Some(before), None) = (&change.before, &change.after) {
            deleted.entry(before.id.clone()).or_default().push(at);
        }
    }
    patch
        .into_iter()
        .flatten()
        .for_each(|((old, new), _)| origins.entry(new).or_default().push(old));
    origins.values_mut().for_each(|olds| olds.sort_unstable());
    for at in 0..changes.len() {
        let FileChange { before: None, after: Some(after), .. } = &changes[at] else { continue };
        let edited = origins.get(&after.id).into_iter().flatten().copied();
        let origin =
            [&after.id].into_iter().chain(edited).find_map(|old| deleted.get_mut(old)?.pop());
        if let Some(origin) = origin {
            changes[at].before = changes[origin].before.take();
        }
    }
    changes.retain(|change| change.before.is_some() || change.after.is_some());
    for FileChange { before, after, hunks } in changes {
        *hunks =
            before.as_ref().zip(after.as_ref()).and_then(|(old, new)| match old.id == new.id {
                true => Some(Vec::new()),
                false => patch?.get(&(old.id.clone(), new.id.clone())).cloned(),
            });
    }
}

impl Diffs for GitDiffs {
    fn changes(&self, ids: &[String]) -> Result<Vec<Vec<FileChange>>> {
        crate::history::check_ids(ids)?;
        let mut commits = self.touched(&Vec::from_iter(ids.iter().map(String::as_str)))?;
        self.measure(&mut commits)?;
        let weights = commits.iter().enumerate().filter_map(|(at, it)| Some((at, compared(it)?)));
        let mut rest = &weights
            .filter(|(_, bytes)| (1..=MAX_COMPARED).contains(bytes))
            .collect::<Vec<_>>()[..];
        let mut patches = HashMap::default();
        while !rest.is_empty() {
            let mut total = 0;
            let fitting = rest.iter().take_while(|(_, bytes)| {
                total += bytes;
                total <= MAX_COMPARED
            });
            let run;
            (run, rest) = rest.split_at(fitting.count());
            let ids: Vec<_> = run.iter().map(|&(at, _)| ids[at].as_str()).collect();
            patches.extend(run.iter().map(|&(at, _)| at).zip(self.patches(&ids)?));
        }
        commits.iter_mut().enumerate().for_each(|(at, changes)| apply(changes, patches.get(&at)));
        Ok(commits)
    }

    fn read(&self, side: &Side) -> io::Result<Vec<u8>> {
        match is_id(side.id.as_bytes()) {
            true => self.objects.read(&side.id),
            false => Err(ErrorKind::InvalidInput.into()),
        }
    }

    /// No plumbing follows lines, so this tells `git log` all that its configuration could change.
    fn changing(
        &self,
        head: &str,
        path: &str,
        lines: RangeInclusive<u32>,
        budget: &Budget,
    ) -> Result<Vec<String>> {
        crate::history::check_ids(&[head.into()])?;
        let range = format!("-L{},{}:{}{path}", lines.start(), lines.end(), self.prefix);
        let mut command = self.git.command(&["log", "--format=%H", "--no-patch", "-M", &range]);
        command.args(["--no-show-signature", "--no-notes", "--no-color", "--no-follow"]);
        command.args(["--no-ext-diff", "--no-textconv", head, "--"]);
        let why = match process::run(&mut command, &[], usize::MAX, budget) {
            Ok(output) if output.status.success() => {
                let ids = output.stdout.split(|&byte| byte == b'\n').filter(|line| is_id(line));
                return Ok(ids.map(text).collect());
            }
            // Git's own words may name earlier paths of the file.
            Ok(_) => "they are not committed, or this clone lacks the file's earlier versions",
            Err(cause) if cause.kind() == ErrorKind::TimedOut => "the deadline passed",
            Err(cause) => return Err(self.git.cannot_run(cause)),
        };
        Err(Error::Invalid(format!(
            "those lines of {path:?} cannot be followed through history: {why}; give the path alone"
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_gives_its_ranges_and_no_line_of_a_file_passes_for_one() {
        let id = "a".repeat(40);
        let patch = format!(
            "{id}\ndiff --git a/x b/x\nindex 1..2 100644\n--- a/x\n+++ b/x\n@@ -0,0 +1,2 @@\n+index 3..4\n+{id}\n\
             @@ -7 +8,0 @@ def f():\n-@@ -1 +1 @@\n{id}\n"
        );
        let hunks = vec![Hunk { removed: 0..0, added: 0..2 }, Hunk { removed: 6..7, added: 8..8 }];
        let first = Patch::from_iter([(("1".into(), "2".into()), hunks)]);
        assert_eq!(parse_patches(patch.as_bytes()), Some(vec![first, Patch::default()]));

        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut bytes = patch.clone().into_bytes();
            (0..3).for_each(|_| {
                bytes[rng.usize(..patch.len())] = *rng.choice(b"0 ,-+\n\xff").unwrap()
            });
            let hunks = parse_patches(&bytes).into_iter().flatten().flat_map(Patch::into_values);
            assert!(hunks.flatten().all(|hunk| hunk.removed.start <= hunk.removed.end));
        }
    }
}
