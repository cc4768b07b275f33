//! Runs the user's git on a clone, so that their credential helpers, keys and proxies apply.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use url::Url;
use winze_engine::Budget;
use winze_source::process;

use crate::config::Remote;
use crate::unix;

const LONGEST_RUN: Duration = Duration::from_secs(3600);

const SETTINGS: [&str; 9] = [
    "core.logAllRefUpdates=false",
    // These two would let a changed or missing file pass for a sound one.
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
        let budget = self.budget.at_most(LONGEST_RUN);
        let output = match process::run(self.command().args(arguments), &[], usize::MAX, &budget) {
            Err(cause) if cause.kind() == ErrorKind::TimedOut => {
                bail!("the time ran out while waiting for git {}", arguments[0])
            }
            output => output.context("cannot run git; install it to serve a repository by URL")?,
        };
        let Output { status, stdout: printed, stderr: said } = output;
        if !status.success() {
            let said = self.remote.redact(String::from_utf8_lossy(&said).trim());
            let silent = || format!("git {} failed ({status})", arguments[0]);
            bail!(Complaint(if said.is_empty() { silent() } else { said }));
        }
        Ok(String::from_utf8_lossy(&printed).trim().to_owned())
    }

    fn command(&self) -> Command {
        let mut command = process::git();
        command
            .current_dir(self.tree)
            .env("GIT_DIR", self.tree.join(".git"))
            .env("GIT_WORK_TREE", self.tree)
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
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
        let decoded = |text| unix::os_str(&percent_decode_str(text).collect::<Vec<_>>()).to_owned();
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
