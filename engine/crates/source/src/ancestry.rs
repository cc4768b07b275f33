//! What tells the repository of a tree from others, wherever it lies.

use std::path::PathBuf;

use super::Tree;
use super::git::Git;

impl Tree {
    /// The git folder that all its worktrees share, and the root's path within its own: empty, or
    /// with a last slash. This runs no program.
    pub fn place_in_git(&self) -> Option<(PathBuf, String)> {
        let git = Git::around(self.root())?;
        Some((git.common_dir, self.prefix_within(&git.top).ok()?))
    }

    /// The URL that it was cloned from, which may hold credentials.
    pub fn origin(&self) -> Option<String> {
        self.ask_git(&["config", "--get", "remote.origin.url"])
    }

    /// Where HEAD's line of first parents begins. A project that was merged in does not count.
    pub fn first_commit(&self) -> Option<String> {
        self.ask_git(&["rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"])
    }

    fn ask_git(&self, args: &[&str]) -> Option<String> {
        let line = Git::around(self.root())?.ask(args).ok()??;
        String::from_utf8(line).ok().filter(|line| !line.is_empty())
    }
}
