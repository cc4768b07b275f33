//! The local clone of a git URL, which mends itself.
//!
//! ```text
//! NAME          the work tree
//! NAME.fetched  what the last whole checkout looked like, or nothing while the tree is not whole;
//!               its time is that of the last good fetch
//! NAME.lock     held by whoever changes the clone
//! NAME.new      a fresh `.git` on its way, which replaces the old one only once it has arrived
//! ```

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use winze_engine::storage::{FileSystem, Lock, Storage};
use winze_engine::{Budget, Error};

use super::git::{Complaint, Git};
use crate::config::Remote;
use crate::unix;

const FETCHED: &str = "refs/remotes/origin/followed";
const SORTS: [&str; 2] = ["refs/heads/", "refs/tags/"];

#[derive(Clone)]
pub struct Mirror {
    pub remote: Remote,
    folder: PathBuf,
}

/// The right to change a clone.
pub struct Locked<'a> {
    mirror: &'a Mirror,
    budget: &'a Budget,
    _lock: Lock,
}

impl Mirror {
    pub fn new(remote: Remote, folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self { remote, folder })
    }

    fn stamp(&self) -> PathBuf {
        self.folder.with_extension("fetched")
    }

    fn git<'a>(&'a self, tree: &'a Path, budget: &'a Budget) -> Git<'a> {
        Git { remote: &self.remote, tree, budget }
    }

    fn has_git(&self) -> bool {
        self.folder.join(".git").symlink_metadata().is_ok_and(|git| git.is_dir())
    }

    /// Whether the tree was whole when it was last looked at.
    pub fn is_whole(&self) -> bool {
        self.stamp().metadata().is_ok_and(|stamp| stamp.len() > 0) && self.has_git()
    }

    /// Whether the tree is whole now. It takes no lock, and writes nothing.
    pub fn is_intact(&self, budget: &Budget) -> Result<bool> {
        Ok(self.is_whole() && self.is_stamped(&unless_complaint(self.survey(budget))?))
    }

    fn is_stamped(&self, survey: &Option<String>) -> bool {
        survey.is_some() && self.checkout() == *survey
    }

    /// What the last whole checkout looked like. It is empty while another is under way.
    pub fn checkout(&self) -> Option<String> {
        fs::read_to_string(self.stamp()).ok()
    }

    /// The commit that is checked out, then a line for each file that differs from it. Some files
    /// differ even in a fresh checkout, such as those committed with other line ends than they declare.
    fn survey(&self, budget: &Budget) -> Result<String> {
        let status = self.git(&self.folder, budget).run(&[
            "status",
            "--porcelain=v2",
            "--branch",
            "--no-renames",
            "--untracked-files=normal",
            "--ignored",
            "--ignore-submodules=all",
        ])?;
        let lines = status.lines().map(|line| line.trim_start_matches("# branch.oid "));
        Ok(lines.filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n"))
    }

    fn fetched_at(&self) -> Option<SystemTime> {
        self.stamp().metadata().ok()?.modified().ok()
    }

    /// The time since the last good fetch, by any process.
    pub fn age(&self) -> Option<Duration> {
        Some(self.fetched_at()?.elapsed().unwrap_or_default())
    }

    /// Waits for any other process that has the clone, for at most `patience`.
    pub fn lock<'a>(
        &'a self,
        budget: &'a Budget,
        patience: Duration,
    ) -> Result<Option<Locked<'a>>> {
        let (path, waiting) =
            (self.folder.with_extension("lock"), budget.clone().waiting_at_most(patience));
        match <dyn Storage>::lock(&FileSystem, &path, &waiting) {
            Err(Error::Busy { .. } | Error::Cancelled) => Ok(None),
            lock => Ok(Some(Locked { mirror: self, budget, _lock: lock? })),
        }
    }
}

impl Locked<'_> {
    /// Brings the work tree to the branch's newest commit, and says whether that changed it. If the
    /// remote fails, the tree is as whole as the clone's own objects can make it.
    pub fn fetch(&self) -> Result<bool> {
        let fetched = self.update();
        if fetched.is_err() && !self.budget.is_spent() {
            let _ = self.restore();
        }
        fetched.with_context(|| format!("cannot fetch {}", self.mirror.remote.shown()))
    }

    /// Puts the work tree back to the commit that was fetched last, and says whether that changed it.
    pub fn restore(&self) -> Result<bool> {
        if !self.mirror.has_git() {
            self.write_stamp("")?;
            bail!("the clone has no .git folder");
        }
        // A new stamp would pass an old commit off as just fetched.
        ensure!(self.mirror.fetched_at().is_some(), "the clone was never fetched");
        self.tidy();
        self.check_out()
    }

    fn update(&self) -> Result<bool> {
        let is_suspect = self.tidy();
        let in_place = || {
            self.download(&self.mirror.folder)?;
            if is_suspect {
                self.git(&["fsck", "--no-dangling", "--no-progress"])?;
            }
            self.check_out()
        };
        let in_place = || self.mirror.has_git().then(in_place).transpose();
        let changed = match unless_complaint(in_place())?.flatten() {
            Some(changed) => changed,
            // The fault may be the remote's or the clone's, and git's words are no safe guide to which.
            None => self.with_scratch(|scratch| {
                let format = self.remote_format(scratch)?;
                if let Some(changed) = unless_complaint(in_place())?.flatten() {
                    return Ok(changed);
                }
                self.clone_anew(scratch, format).map(|()| true)
            })?,
        };
        File::options().append(true).open(self.mirror.stamp())?.set_modified(SystemTime::now())?;
        Ok(changed)
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        self.mirror.git(&self.mirror.folder, self.budget).run(arguments)
    }

    /// The references that may hold the commit to check out. The first that exists does.
    fn followed(&self) -> Vec<String> {
        let Remote { branch, branches, .. } = &self.mirror.remote;
        let Some(name) = branch else { return vec!["HEAD".into()] };
        let sorts = if branches.is_empty() { &SORTS[..1] } else { &SORTS };
        sorts.iter().map(|sort| format!("{sort}{name}")).collect()
    }

    fn download(&self, tree: &Path) -> Result<()> {
        let (git, followed) = (self.mirror.git(tree, self.budget), self.followed());
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];
        if self.mirror.remote.branches.is_empty() {
            let refspec = format!("+{}:{FETCHED}", followed[0]);
            return git.run(&[&fetch[..], &["origin", &refspec]].concat()).map(drop);
        }
        // Git takes one `*`, and fails for a name without one that the remote lacks. So this fetches
        // some more than is served.
        let starts = self.mirror.remote.branches.iter().flat_map(|it| it.split('*').next());
        let refspecs = starts.flat_map(|it| SORTS.map(|sort| format!("+{sort}{it}*:{sort}{it}*")));
        let refspecs: Vec<_> = refspecs.collect();
        let refspecs: Vec<_> = refspecs.iter().map(String::as_str).collect();
        git.run(&[&fetch[..], &["--prune", "--update-head-ok", "origin"], &refspecs].concat())?;
        let follow =
            |name: &String| git.run(&["update-ref", FETCHED, &format!("{name}^{{commit}}")]);
        follow(&followed[0]).or_else(|_| follow(&followed[1])).map(drop)
    }

    fn with_scratch<T>(&self, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let scratch = self.mirror.folder.with_extension("new");
        remove(&scratch)?;
        fs::create_dir(&scratch)?;
        let done = work(&scratch);
        let _ = remove(&scratch);
        done
    }

    /// Asks from a folder with no repository, so that no damage to the clone can cause a failure.
    fn remote_format(&self, scratch: &Path) -> Result<&'static str> {
        let git = self.mirror.git(scratch, self.budget);
        let followed = self.followed();
        let names = followed.iter().map(String::as_str);
        let listed =
            git.run(&["ls-remote", "origin"].into_iter().chain(names).collect::<Vec<_>>())?;
        match listed.split_whitespace().next().map(str::len) {
            Some(64) => Ok("--object-format=sha256"),
            Some(_) => Ok("--object-format=sha1"),
            None => bail!("the remote has no commit at {}", followed.join(" or ")),
        }
    }

    fn clone_anew(&self, scratch: &Path, format: &str) -> Result<()> {
        self.mirror.git(scratch, self.budget).run(&["init", "--quiet", "--template=", format])?;
        self.download(scratch)?;
        self.write_stamp("")?;
        let folder = &self.mirror.folder;
        fs::create_dir_all(folder)?;
        remove(&folder.join(".git"))?;
        fs::rename(scratch.join(".git"), folder.join(".git"))?;
        self.check_out().map(drop)
    }

    fn check_out(&self) -> Result<bool> {
        let mirror = self.mirror;
        let survey = unless_complaint(mirror.survey(self.budget))?;
        let is_intact = mirror.is_stamped(&survey);
        if !is_intact {
            self.write_stamp("")?;
        }
        let commit = self.git(&["rev-parse", "--verify", FETCHED])?;
        if is_intact && survey.is_some_and(|survey| survey.starts_with(&commit)) {
            return Ok(false);
        }
        // A checkout that breaks off must be done again, even if the branch moves back.
        self.write_stamp("")?;
        let check_out = || self.git(&["checkout", "--quiet", "--force", "--detach", FETCHED]);
        // A checkout removes a file before it reads the object, which must not cost the last good copy.
        if !is_intact && mirror.fetched_at().is_some() {
            self.git(&["archive", "--format=tar", "--output=/dev/null", FETCHED])?;
        }
        if unless_complaint(check_out())?.is_none() {
            remove(&mirror.folder.join(".git/index"))?;
            check_out()?;
        }
        self.git(&["clean", "--quiet", "-ffdx"])?;
        let survey = mirror.survey(self.budget)?;
        // Git can report success after it failed to write a file.
        if survey.lines().any(|line| line.starts_with("1 .D")) {
            bail!(Complaint("git checkout left files out".into()));
        }
        self.write_stamp(&survey)?;
        Ok(true)
    }

    /// Keeps the stamp's time. Without a stamp, the tree already counts as not whole.
    fn write_stamp(&self, text: &str) -> io::Result<()> {
        let fetched_at = self.mirror.fetched_at();
        if text.is_empty() && fetched_at.is_none() {
            return Ok(());
        }
        let mut stamp = File::create(self.mirror.stamp())?;
        stamp.write_all(text.as_bytes())?;
        fetched_at.map_or(Ok(()), |time| stamp.set_modified(time))
    }

    /// Removes what a killed git left. Says whether an object was added, changed or removed since the
    /// last good fetch, which is the cheap sign that all of them should be checked.
    fn tidy(&self) -> bool {
        let git = self.mirror.folder.join(".git");
        let (objects, mut folders, mut touched) = (git.join("objects"), vec![git], UNIX_EPOCH);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name());
                let Ok(state) = entry.metadata() else { continue };
                if name.as_encoded_bytes().ends_with(b".lock")
                    || name.as_encoded_bytes().starts_with(b"tmp_")
                {
                    let _ = remove(&path);
                    continue;
                }
                if path.starts_with(&objects) {
                    let (seconds, nanos) = unix::change_time(&state);
                    let changed = Duration::new(seconds as u64, nanos as u32);
                    touched = touched.max(UNIX_EPOCH + changed);
                }
                if state.is_dir() {
                    folders.push(path);
                }
            }
        }
        self.mirror.fetched_at().is_none_or(|fetched| touched > fetched)
    }
}

/// Tells git's own failures, which may be mended, from a lack of time, of descriptors or of git.
fn unless_complaint<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is::<Complaint>() => Ok(None),
        other => other.map(Some),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(state) if state.is_dir() => fs::remove_dir_all(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        _ => fs::remove_file(path),
    }
}
