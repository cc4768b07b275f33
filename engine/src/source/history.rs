//! Recent commits.

use super::Tree;
use super::git::Git;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub id: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    /// `Name <address>`.
    pub author: String,
    pub message: String,
    /// What differs from the first parent, with both sides of a rename. The first commit, and the
    /// oldest of a shallow clone, touch every file that they hold.
    pub paths: Vec<String>,
}

impl Tree {
    /// The id of HEAD, if the tree is in git and has one.
    pub fn revision(&self) -> Option<String> {
        head(&Git::around(self.root())?).ok()?
    }

    /// The ids of the latest commits, newest first.
    pub fn commit_ids(&self, limit: usize) -> Result<Vec<String>> {
        let Some(git) = Git::around(self.root()) else { return Ok(Vec::new()) };
        let Some(head) = head(&git)? else { return Ok(Vec::new()) };
        let limit = format!("--max-count={}", limit.min(i32::MAX as usize));
        let ids = git.run(&["rev-list", &limit, &head, "--"], &[])?;
        Ok(text(&ids).lines().map(str::to_owned).collect())
    }

    /// The commits with these ids, in the same order. If the root is a subfolder of its work tree,
    /// only those that touch it and nothing else: a message can describe all that its commit touches.
    pub fn commits(&self, ids: &[String]) -> Result<Vec<Commit>> {
        if let Some(bad) = ids.iter().find(|id| !is_id(id.as_bytes())) {
            return Err(Error::Invalid(format!("{bad:?} is not the full id of a commit")));
        }
        let Some(git) = Git::around(self.root()).filter(|_| !ids.is_empty()) else {
            return Ok(Vec::new());
        };
        let args = [
            "diff-tree",
            "--stdin",
            "--always",
            "--root",
            "-r",
            "--raw",
            "-z",
            "--diff-merges=first-parent",
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=none",
            "--encoding=UTF-8",
            "--format=%H%x00%ct%x00%an <%ae>%x00%B",
        ];
        let output = git.run(&args, (ids.join("\n") + "\n").as_bytes())?;
        let mut commits = parse(&output).ok_or_else(|| {
            Error::Source(format!("git diff-tree gave output of an unknown form in {:?}", git.top))
        })?;
        let prefix = self.prefix_within(&git.top)?;
        if !prefix.is_empty() {
            commits.retain_mut(|commit| {
                let inside =
                    commit.paths.iter().map(|path| path.strip_prefix(&prefix).map(Into::into));
                commit.paths = inside.collect::<Option<_>>().unwrap_or_default();
                !commit.paths.is_empty()
            });
        }
        Ok(commits)
    }
}

fn head(git: &Git) -> Result<Option<String>> {
    Ok(git.ask(&["rev-parse", "--quiet", "--verify", "HEAD"])?.map(|id| text(&id)))
}

/// Every field ends with NUL, which git lets none of them hold. A field's meaning comes from its
/// place, so no message or path can pass for another commit.
fn parse(output: &[u8]) -> Option<Vec<Commit>> {
    let mut fields = output.split(|&byte| byte == 0);
    let mut commits: Vec<Commit> = Vec::new();
    while let Some(field) = fields.next() {
        match field.trim_ascii() {
            [] => {}
            [b':', ..] => commits.last_mut()?.paths.push(text(fields.next()?)),
            id if is_id(id) => commits.push(Commit {
                id: text(id),
                time: text(fields.next()?).parse().unwrap_or(0),
                author: text(fields.next()?),
                message: text(fields.next()?.trim_ascii_end()),
                paths: Vec::new(),
            }),
            _ => return None,
        }
    }
    Some(commits)
}

fn is_id(id: &[u8]) -> bool {
    matches!(id.len(), 40 | 64) && id.iter().all(u8::is_ascii_hexdigit)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
