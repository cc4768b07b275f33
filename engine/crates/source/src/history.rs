//! Recent commits, and the renames in them.

use winze_base::{Error, Result};

use super::Tree;
use super::git::Git;
use super::moves::{Diff, Guess, folders};
use crate::diffs::GitDiffs;
use crate::unix::disk::{self, CWD, Links};
use crate::{Commit, Diffs, History, Link, Move};

/// A commit as git tells of it.
struct Told {
    commit: Commit,
    is_merge: bool,
    diff: Diff,
}

/// Finds renames by the ids of the files alone, so it works in a partial clone.
const SAME_CONTENT: &[&str] = &["-M100%"];
/// The limit is on the files that are compared each with each.
pub(crate) const LIKE_CONTENT: &[&str] = &["-M", "-l2000"];
pub(crate) const RAW: &[&str] =
    &["--raw", "-z", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"];

impl History for Tree {
    fn head(&self) -> Option<String> {
        head(&self.git()?).ok()?
    }

    /// Where a shallow clone's history ends. It changes when the clone is deepened, though HEAD does not.
    fn extent(&self) -> Vec<u8> {
        let read = |git: Git| disk::read_file(CWD, &git.common_dir.join("shallow"), Links::Follow);
        self.git().and_then(|git| read(git).ok()).unwrap_or_default()
    }

    fn links(&self, limit: usize) -> Result<Vec<Link>> {
        let Some(git) = self.git() else { return Ok(Vec::new()) };
        let Some(head) = head(&git)? else { return Ok(Vec::new()) };
        links(&git, &head, limit)
    }

    fn commits(&self, ids: &[String]) -> Result<Vec<Commit>> {
        check_ids(ids)?;
        let Some(git) = self.git().filter(|_| !ids.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut told = diff_tree(&git, ids, SAME_CONTENT)?;
        // A merge repeats the changes of its branch, whose own commits tell more.
        let mut loose: Vec<_> =
            told.iter_mut().filter(|it| !it.is_merge && it.diff.has_loose_ends()).collect();
        let loose_ids: Vec<_> = loose.iter().map(|it| it.commit.id.clone()).collect();
        // A partial clone may lack the contents, and they are never fetched.
        let closer = diff_tree(&git, &loose_ids, LIKE_CONTENT);
        let guess = if closer.is_ok() { Guess::ByName } else { Guess::Widely };
        loose.iter_mut().zip(closer.into_iter().flatten()).for_each(|(old, new)| **old = new);

        let prefix = self.prefix_within(&git.top)?;
        let finish = |Told { commit, is_merge, diff }| {
            let moves = diff.moves(if is_merge { Guess::Never } else { guess }, &prefix);
            let inside = diff.paths.iter().map(|path| path.strip_prefix(&prefix).map(Into::into));
            let mut paths: Vec<_> = inside.collect::<Option<_>>().unwrap_or_default();
            paths.sort_unstable();
            Commit { is_within: prefix.is_empty() || !paths.is_empty(), paths, moves, ..commit }
        };
        Ok(told.into_iter().map(finish).collect())
    }

    /// Those of a submodule's files are in other commits.
    fn read_at(&self, id: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let git = self.git().filter(|_| is_id(id.as_bytes()));
        let Some(git) = git else { return Ok(None) };
        git.blob(&format!("{id}:{}{path}", self.prefix_within(&git.top)?))
    }

    fn diffs(&self) -> Option<Box<dyn Diffs>> {
        let git = self.git()?;
        let prefix = self.prefix_within(&git.top).ok()?;
        Some(Box::new(GitDiffs::new(git, prefix)))
    }

    /// The moves from HEAD to git's index, and those from there to the disk. No file is read, since
    /// git would run the repository's filters on it.
    fn uncommitted_moves(&self) -> Result<[Vec<Move>; 2]> {
        let Some(git) = self.git() else { return Ok(Default::default()) };
        let Some(head) = head(&git)? else { return Ok(Default::default()) };
        let args = [&["diff-index", "--cached"], RAW, SAME_CONTENT, &[&head, "--"]].concat();
        let mut staged = diff(&git, &args)?;
        let list = |which: &[&str]| -> Result<Vec<String>> {
            let paths = git.run(&[&["ls-files", "-z"], which].concat(), &[])?;
            Ok(text(&paths).split_terminator('\0').map(str::to_owned).collect())
        };
        let mut unstaged = Diff { deleted: list(&["--deleted"])?, ..Diff::default() };
        if !staged.deleted.is_empty() || !unstaged.deleted.is_empty() {
            // Either end of a move may have been staged without the other.
            unstaged.deleted.append(&mut staged.deleted);
            unstaged.added = list(&["--others", "--exclude-standard"])?;
            unstaged.added.append(&mut staged.added);
        }
        let prefix = self.prefix_within(&git.top)?;
        Ok([staged, unstaged].map(|mut diff| {
            let left = diff.deleted.iter().chain(diff.renamed.iter().map(|(from, _)| from));
            diff.deleted_folders = left.flat_map(|path| folders(path)).map(Into::into).collect();
            diff.deleted_folders.retain(|folder| !git.top.join(folder).is_dir());
            diff.moves(Guess::Widely, &prefix)
        }))
    }
}

/// The latest commits up to `head`, newest first.
pub(crate) fn links(git: &Git, head: &str, limit: usize) -> Result<Vec<Link>> {
    let limit = format!("--max-count={}", limit.min(i32::MAX as usize));
    let lines = git.run(&["rev-list", "--parents", &limit, head, "--"], &[])?;
    let link = |line: &str| {
        let mut ids = line.split(' ').map(str::to_owned);
        Some(Link { id: ids.next()?, parents: ids.collect() })
    };
    Ok(text(&lines).lines().filter_map(link).collect())
}

/// What the files and folders of the commit `from` are called in the commit `to`.
pub(crate) fn moves_between(git: &Git, [from, to]: [&str; 2], prefix: &str) -> Result<Vec<Move>> {
    let compare = |renames| {
        diff(git, &[&["diff-tree", "-r", "-t"], RAW, renames, &[from, to, "--"]].concat())
    };
    let rough = compare(SAME_CONTENT)?;
    Ok(match rough.has_loose_ends().then(|| compare(LIKE_CONTENT)) {
        Some(Ok(closer)) => closer.moves(Guess::ByName, prefix),
        // A partial clone may lack the contents, and they are never fetched.
        _ => rough.moves(Guess::Widely, prefix),
    })
}

/// Runs a command that compares two trees.
fn diff(git: &Git, args: &[&str]) -> Result<Diff> {
    let (output, mut diff) = (git.run(args, &[])?, Diff::default());
    let mut fields = output.split(|&byte| byte == 0);
    while let Some(header) = fields.next().filter(|header| !header.is_empty()) {
        diff.read(header, || fields.next().map(text)).ok_or_else(|| unknown_form(git))?;
    }
    Ok(diff)
}

fn diff_tree(git: &Git, ids: &[String], renames: &[&str]) -> Result<Vec<Told>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let args = [
        "diff-tree",
        "--stdin",
        "--always",
        "--root",
        "-r",
        "-t",
        "--diff-merges=first-parent",
        "--encoding=UTF-8",
        "--format=%H%x00%P%x00%ct%x00%an <%ae>%x00%B",
    ];
    let output = git.run(&[&args, RAW, renames].concat(), (ids.join("\n") + "\n").as_bytes())?;
    parse(&output).filter(|told| told.len() == ids.len()).ok_or_else(|| unknown_form(git))
}

pub(crate) fn unknown_form(git: &Git) -> Error {
    Error::Source(format!("git gave an answer of an unknown form in {:?}", git.top))
}

fn head(git: &Git) -> Result<Option<String>> {
    Ok(git.ask(&["rev-parse", "--quiet", "--verify", "HEAD"])?.map(|id| text(&id)))
}

/// Every field ends with NUL, which git lets none of them hold. A field's meaning comes from its
/// place, so no message or path can pass for another commit.
fn parse(output: &[u8]) -> Option<Vec<Told>> {
    let mut fields = output.split(|&byte| byte == 0);
    let mut commits: Vec<Told> = Vec::new();
    while let Some(field) = fields.next() {
        match field.trim_ascii() {
            [] => {}
            header @ [b':', ..] => {
                commits.last_mut()?.diff.read(header, || fields.next().map(text))?
            }
            id if is_id(id) => commits.push(Told {
                is_merge: fields.next()?.contains(&b' '),
                commit: Commit {
                    id: text(id),
                    time: text(fields.next()?).parse().unwrap_or(0),
                    author: text(fields.next()?),
                    message: text(fields.next()?.trim_ascii_end()),
                    ..Commit::default()
                },
                diff: Diff::default(),
            }),
            _ => return None,
        }
    }
    Some(commits)
}

/// No other text may be given to git for a commit.
pub(crate) fn check_ids(ids: &[String]) -> Result<()> {
    match ids.iter().find(|id| !is_id(id.as_bytes())) {
        Some(bad) => Err(Error::Invalid(format!("{bad:?} is not the full id of a commit"))),
        None => Ok(()),
    }
}

pub(crate) fn is_id(id: &[u8]) -> bool {
    matches!(id.len(), 40 | 64) && id.iter().all(u8::is_ascii_hexdigit)
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
