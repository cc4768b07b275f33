//! What tells the repository of a tree from others, wherever it lies.

use std::path::PathBuf;

use super::Tree;

impl Tree {
    /// The git folder that all its worktrees share, and the root's path within its own: empty, or
    /// with a last slash. This runs no program.
    pub fn place_in_git(&self) -> Option<(PathBuf, String)> {
        let git = self.git()?;
        Some((git.common_dir, self.prefix_within(&git.top).ok()?))
    }

    /// The same for all its worktrees, and for no other repository or subfolder on this machine.
    pub(crate) fn family(&self) -> Option<u64> {
        let (git_folder, prefix) = self.place_in_git()?;
        let name = [git_folder.as_os_str().as_encoded_bytes(), prefix.as_bytes()].join(&0);
        Some(xxhash_rust::xxh3::xxh3_64(&name))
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
        let line = self.git()?.ask(args).ok()??;
        String::from_utf8(line).ok().filter(|line| !line.is_empty())
    }
}
