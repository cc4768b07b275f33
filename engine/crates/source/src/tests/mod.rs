mod history;
mod left_out;
mod listing;
mod watching;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;

/// A temporary folder, with short ways to fill it.
struct Sandbox {
    root: PathBuf,
    _keep: tempfile::TempDir,
}

impl Sandbox {
    fn plain() -> Self {
        let keep = tempfile::tempdir().unwrap();
        let root = keep.path().canonicalize().unwrap().join("root");
        fs::create_dir(&root).unwrap();
        Self { root, _keep: keep }
    }

    fn repository() -> Self {
        let sandbox = Self::plain();
        sandbox.git("init -b main");
        sandbox
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        fs::write(self.at(path), bytes).unwrap();
    }

    /// Files that each hold their own path.
    fn files(&self, paths: &str) {
        paths.split(' ').for_each(|path| self.write(path, path));
    }

    fn link(&self, path: &str, target: impl AsRef<Path>) {
        std::os::unix::fs::symlink(target, self.at(path)).unwrap();
    }

    fn git(&self, args: &str) -> String {
        let output = Command::new("git")
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(&self.root)
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .args(["-c", "protocol.file.allow=always", "-c", "maintenance.auto=false"])
            .args(args.split(' '))
            .output()
            .unwrap();
        assert!(output.status.success(), "{args}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn commit(&self, message: &str) {
        self.git("add -A");
        self.git(&format!("commit --allow-empty -m {message}"));
    }

    fn tree(&self, root: &str) -> Tree {
        Tree::open(&self.at(root)).unwrap()
    }
}

fn listed(tree: &Tree) -> Vec<String> {
    let entries = tree.scan(&ScanScope::All).unwrap().entries.into_iter();
    entries.filter(|entry| entry.left_out.is_none()).map(|entry| entry.path).collect()
}
