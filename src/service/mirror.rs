//! The local clone of a git URL, made with the user's git so that their credentials and proxies apply.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::config::Remote;

const LONGEST_RUN: Duration = Duration::from_secs(3600);
const FETCHED: &str = "refs/remotes/origin/followed";

#[derive(Clone)]
pub struct Mirror {
    pub remote: Remote,
    folder: PathBuf,
}

impl Mirror {
    pub fn new(remote: Remote, folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { remote, folder })
    }

    /// Names the commit of the last whole checkout, and is touched by each good fetch.
    fn stamp(&self) -> PathBuf {
        self.folder.with_extension("fetched")
    }

    pub fn is_cloned(&self) -> bool {
        self.stamp().exists() && self.folder.join(".git").exists()
    }

    /// The time since the last good fetch, by any process.
    pub fn age(&self) -> Option<Duration> {
        self.stamp().metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// Brings the work tree to the branch's newest commit, and says whether that changed it. A fetch
    /// that fails leaves it as it was.
    pub fn fetch(&self) -> Result<bool> {
        self.update().with_context(|| format!("cannot fetch {}", self.remote.shown()))
    }

    fn update(&self) -> Result<bool> {
        fs::create_dir_all(&self.folder)?;
        let lock = File::create(self.folder.with_extension("lock"))?;
        lock.lock()?;
        // With the lock held, this can only be the leaving of a git that was killed.
        let _ = fs::remove_file(self.folder.join(".git/index.lock"));
        if !self.is_cloned() {
            let _ = fs::remove_file(self.stamp());
            self.git(&["init", "--quiet", "--template="])?;
        }
        let branch =
            self.remote.branch.as_ref().map_or("HEAD".into(), |name| format!("refs/heads/{name}"));
        let refspec = format!("+{branch}:{FETCHED}");
        self.git(&["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "origin", &refspec])?;
        let commit = self.git(&["rev-parse", FETCHED])?;
        let changed = fs::read_to_string(self.stamp()).ok().as_ref() != Some(&commit);
        if changed {
            // A checkout that breaks off must be done again, even if the branch moves back.
            if self.is_cloned() {
                fs::write(self.stamp(), "")?;
            }
            self.git(&["checkout", "--quiet", "--force", "--detach", FETCHED])?;
            self.git(&["clean", "--quiet", "-ffdx"])?;
        }
        fs::write(self.stamp(), commit)?;
        Ok(changed)
    }

    /// Returns all that git said.
    fn git(&self, arguments: &[&str]) -> Result<String> {
        let (output, input) = std::io::pipe()?;
        let mut command = Command::new("git");
        // The URL is given for one run at a time, so its credentials are never stored in the clone.
        command.arg("--config-env=remote.origin.url=WINZE_REMOTE");
        for setting in [
            "core.hooksPath=/dev/null",
            "core.logAllRefUpdates=false",
            "submodule.recurse=false",
            "fetch.recurseSubmodules=false",
            "gc.autoDetach=false",
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=60",
        ] {
            command.args(["-c", setting]);
        }
        let mut git = command
            .args(arguments)
            .current_dir(&self.folder)
            .env("WINZE_REMOTE", self.remote.url_for_git())
            .env("GIT_DIR", self.folder.join(".git"))
            .env("GIT_WORK_TREE", &self.folder)
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .env_remove("GIT_INDEX_FILE")
            .stdin(Stdio::null())
            .stdout(input.try_clone()?)
            .stderr(input)
            .spawn()
            .context("cannot run git; install it to serve a repository by URL")?;

        // The pipe ends only once our own copies of its other end are closed.
        drop(command);
        let (sender, receiver) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            let mut said = Vec::new();
            let _ = output.take(1 << 20).read_to_end(&mut said);
            let _ = sender.send(said);
        });
        let Ok(said) = receiver.recv_timeout(LONGEST_RUN) else {
            git.kill()?;
            git.wait()?;
            bail!("git {} took over {} s", arguments[0], LONGEST_RUN.as_secs());
        };
        let said = String::from_utf8_lossy(&said).trim().to_owned();
        ensure!(git.wait()?.success(), "{}", self.remote.redact(&said));
        Ok(said)
    }
}
