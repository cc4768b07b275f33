//! Runs the user's git on a clone, so that their credential helpers, keys and proxies apply.

use std::ffi::OsString;
use std::fmt;
use std::io::{ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use rustix::process::{Pid, Signal, kill_process};
use url::Url;
use winze_engine::Budget;

use crate::config::Remote;

const LONGEST_RUN: Duration = Duration::from_secs(3600);
const LONGEST_COMPLAINT: usize = 64 << 10;

const SETTINGS: [&str; 11] = [
    "core.hooksPath=/dev/null",
    "core.logAllRefUpdates=false",
    // These three would let a changed or missing file pass for a sound one.
    "core.fsmonitor=",
    "core.ignoreStat=false",
    "core.sparseCheckout=false",
    "submodule.recurse=false",
    "fetch.recurseSubmodules=false",
    // Nothing may work on the clone after its lock is let go.
    "gc.autoDetach=false",
    "maintenance.autoDetach=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

/// A hook that starts winze hands these down, and they belong to another repository.
const FOREIGN: [&str; 6] = [
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
];

/// `printf` is built into the shell, so the password is in no program's arguments.
const HELPER: &str = r#"!f() { test "$1" != get || printf 'password=%s\n' "$WINZE_PASSWORD"; }; f"#;

pub struct Git<'a> {
    pub remote: &'a Remote,
    pub tree: &'a Path,
    pub budget: &'a Budget,
}

/// Git ran to its end and failed. No other error tells anything about the clone.
#[derive(Debug)]
pub struct Complaint(pub String);

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Complaint {}

impl Git<'_> {
    /// Returns what git printed.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        // A socket, unlike a pipe, can be read with a time limit.
        let (mut output, output_end) = UnixStream::pair()?;
        output.set_read_timeout(Some(Duration::from_millis(50)))?;
        let (mut errors, errors_end) = std::io::pipe()?;
        rustix::io::ioctl_fionbio(&errors, true)?;
        let mut git = self
            .command()
            .args(arguments)
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(output_end))
            .stderr(errors_end)
            .spawn()
            .context("cannot run git; install it to serve a repository by URL")?;

        let (start, mut printed, mut said) = (Instant::now(), Vec::new(), Vec::new());
        // The end of the output is not waited for, since an SSH master that git started may keep it open.
        let status = loop {
            let status = git.try_wait()?;
            match output.read_to_end(&mut printed) {
                Ok(_) if status.is_none() => std::thread::sleep(Duration::from_millis(1)),
                Err(error) if error.kind() != ErrorKind::WouldBlock => {
                    stop(git);
                    return Err(error.into());
                }
                _ => {}
            }
            let _ = (&mut errors).take(1 << 20).read_to_end(&mut said);
            said.truncate(LONGEST_COMPLAINT);
            if let Some(status) = status {
                break status;
            }
            if self.budget.is_spent() || start.elapsed() > LONGEST_RUN {
                stop(git);
                bail!("the time ran out while waiting for git {}", arguments[0]);
            }
        };
        if !status.success() {
            let said = self.remote.redact(String::from_utf8_lossy(&said).trim());
            let silent = || format!("git {} failed ({status})", arguments[0]);
            bail!(Complaint(if said.is_empty() { silent() } else { said }));
        }
        Ok(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        command
            .current_dir(self.tree)
            .env("GIT_DIR", self.tree.join(".git"))
            .env("GIT_WORK_TREE", self.tree)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0")
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        FOREIGN.iter().for_each(|name| _ = command.env_remove(name));
        self.name_remote(&mut command);
        command
    }

    /// The URL is given for one run at a time, so its credentials are never stored in the clone. Git
    /// puts an HTTP URL in its transport's arguments, where every account can see it, so there they go
    /// by the environment instead.
    fn name_remote(&self, command: &mut Command) {
        let (whole, shown) = (self.remote.url_for_git(), self.remote.shown());
        command.arg("--config-env=remote.origin.url=WINZE_REMOTE").env("WINZE_REMOTE", whole);
        let Some(mut url) = Url::parse(whole).ok().filter(|url| {
            let has_secret =
                url.password().is_some() || self.remote.redact(url.username()) != url.username();
            has_secret && matches!(url.scheme(), "http" | "https")
        }) else {
            return;
        };
        let decoded = |text| OsString::from_vec(percent_decode_str(text).collect());
        // Tied to the origin, they are not offered to a host that a redirect leads to.
        let credential = format!("credential.{}", url.origin().ascii_serialization());
        if url.password().is_some() {
            // The user's own helpers would answer first, and would store the password.
            command.args(["-c", &format!("{credential}.helper=")]);
        }
        command
            .args(["-c", &format!("{credential}.helper={HELPER}")])
            .arg(format!("--config-env={credential}.username=WINZE_USER"))
            .env("WINZE_USER", decoded(url.username()))
            .env("WINZE_PASSWORD", decoded(url.password().unwrap_or_default()))
            // The user's `insteadOf` rules for the bare URL did not match it with its credentials.
            .arg(format!("--config-env=url.{shown}.insteadOf=WINZE_SHOWN"))
            .env("WINZE_SHOWN", shown);
        let _ = (url.set_password(None), url.set_username(""));
        command.env("WINZE_REMOTE", url.as_str());
    }
}

/// Asks first, so that git removes its locks and half-written packs.
fn stop(mut git: Child) {
    let _ = kill_process(Pid::from_child(&git), Signal::TERM);
    for _ in 0..50 {
        if !matches!(git.try_wait(), Ok(None)) {
            return;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = (git.kill(), git.wait());
}
