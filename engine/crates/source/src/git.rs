//! What a walk needs from a work tree's git.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use winze_base::{Budget, Error, Result, lock};
use winze_document::MAX_FILE_BYTES;

use crate::unix::disk::{self, CWD, Links};
use crate::unix::os_str;
use crate::{left_out, process};

/// A git work tree, or a bare repository.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    pub top: PathBuf,
    /// Holds this work tree's HEAD and index.
    pub own_dir: PathBuf,
    /// Holds what linked worktrees share: objects, refs, configuration and `info/`.
    pub common_dir: PathBuf,
    /// There is no work tree, and `top` is git's own folder.
    pub is_bare: bool,
}

impl Git {
    /// The innermost work tree that holds `folder`.
    pub fn around(folder: &Path) -> Option<Self> {
        folder.ancestors().find_map(Self::at)
    }

    /// The bare repository that `folder` is.
    pub fn bare(folder: &Path) -> Option<Self> {
        let look = |open| Ok(left_out::is_bare(&open, &disk::read_children(&open, usize::MAX)?));
        let is_bare = folder.join("HEAD").is_file()
            && folder.join(".git").symlink_metadata().is_err()
            && disk::open_folder(CWD, folder).and_then(look).unwrap_or(false);
        let [top, own_dir, common_dir] = [folder; 3].map(PathBuf::from);
        is_bare.then_some(Self { top, own_dir, common_dir, is_bare })
    }

    /// The work tree whose top is `folder`.
    pub fn at(folder: &Path) -> Option<Self> {
        let marker = folder.join(".git");
        let own_dir = match pointer(&marker, b"gitdir: ") {
            Some(target) => folder.join(target),
            None if marker.join("HEAD").symlink_metadata().is_ok() => marker,
            None => return None,
        };
        let common_dir = own_dir.join(pointer(&own_dir.join("commondir"), b"").unwrap_or_default());
        let resolve = |dir: PathBuf| dir.canonicalize().unwrap_or(dir);
        Some(Self {
            top: folder.into(),
            own_dir: resolve(own_dir),
            common_dir: resolve(common_dir),
            is_bare: false,
        })
    }

    /// Whether `git worktree add` made this, even if its repository has since moved or dropped it.
    pub fn is_linked(&self) -> bool {
        let orphan = || self.own_dir.parent().is_some_and(|parent| parent.ends_with("worktrees"));
        self.own_dir != self.common_dir || (!self.own_dir.exists() && orphan())
    }

    /// Whether it has the parts without which git sees an ordinary folder.
    pub fn is_whole(&self) -> bool {
        ["objects", "refs"].iter().all(|part| self.common_dir.join(part).is_dir())
    }

    /// The user's own ignore file, which need not exist.
    pub fn excludes_file(&self) -> Result<Option<PathBuf>> {
        if let Some(path) = self.ask(&["config", "--type=path", "--get", "core.excludesFile"])? {
            return Ok((!path.is_empty()).then(|| self.top.join(os_str(&path))));
        }
        let xdg = std::env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty());
        let config = xdg.map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".config")));
        Ok(config.map(|dir| dir.join("git/ignore")))
    }

    pub fn ignores_case(&self) -> Result<bool> {
        let value = self.ask(&["config", "--type=bool", "--get", "core.ignoreCase"])?;
        Ok(value.is_some_and(|value| value == b"true"))
    }

    /// The one line that a command prints, or `None` if it answers "no such thing" by status 1.
    pub fn ask(&self, args: &[&str]) -> Result<Option<Vec<u8>>> {
        let output = self.spawn(args, &[])?;
        if output.status.code() == Some(1) {
            return Ok(None);
        }
        let mut line = self.succeeded(args, output)?;
        line.pop_if(|last| *last == b'\n');
        Ok(Some(line))
    }

    /// What a command prints. Use plumbing only: porcelain obeys far more configuration.
    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.succeeded(args, self.spawn(args, input)?)
    }

    fn succeeded(&self, args: &[&str], output: Output) -> Result<Vec<u8>> {
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let words =
            said.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty());
        let said = words.take(100).collect::<Vec<_>>().join(" ");
        let (command, top, status) = (args[0], &self.top, output.status);
        Err(Error::Source(format!("git {command} failed in {top:?} ({status}): {said}")))
    }

    /// The bytes of `REVISION:PATH` as they are stored, unless there is no such file or it is over
    /// [`MAX_FILE_BYTES`].
    pub fn blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let mut command = self.command(&["cat-file", "blob", name]);
        match process::run(&mut command, &[], MAX_FILE_BYTES as usize, &Budget::unlimited()) {
            Ok(output) => Ok(output.status.success().then_some(output.stdout)),
            Err(cause) if cause.kind() == ErrorKind::FileTooLarge => Ok(None),
            Err(cause) => Err(self.cannot_run(cause)),
        }
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = process::git();
        // No variable may change what is listed. The user's configuration stays.
        for (name, _) in std::env::vars_os() {
            let bytes = name.as_encoded_bytes();
            if bytes.starts_with(b"GIT_")
                && !bytes.starts_with(b"GIT_CONFIG_")
                && !is_set(&name, &command)
            {
                command.env_remove(name);
            }
        }
        command
            .env("GIT_NO_LAZY_FETCH", "1")
            // An older git still tries a lazy fetch. This leaves it no transport to run.
            .env("GIT_ALLOW_PROTOCOL", "")
            // A damaged repository must not pass for a folder of the one around it.
            .env("GIT_CEILING_DIRECTORIES", self.top.parent().unwrap_or(&self.top))
            .arg("-C")
            .arg(&self.top)
            .args((!self.is_bare).then_some("--work-tree=."))
            .args(["--no-pager", "--no-replace-objects"])
            .args(args);
        command
    }

    pub fn cannot_run(&self, cause: std::io::Error) -> Error {
        let top = &self.top;
        Error::Source(format!("cannot run git, which {top:?} needs: {cause}; put git on PATH"))
    }

    fn spawn(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        let output = process::run(&mut self.command(args), input, usize::MAX, &Budget::unlimited());
        output.map_err(|cause| self.cannot_run(cause))
    }
}

fn is_set(name: &OsStr, command: &Command) -> bool {
    command.get_envs().any(|(set, _)| set == name)
}

/// The path in a file such as `.git` or `commondir`.
fn pointer(file: &Path, prefix: &[u8]) -> Option<PathBuf> {
    let bytes = disk::read_file(CWD, file, Links::Follow).ok()?;
    Some(os_str(bytes.strip_prefix(prefix)?.trim_ascii_end()).into())
}

/// The paths in git's index, submodules among them.
#[derive(Default)]
pub(crate) struct Tracked {
    bytes: Vec<u8>,
    /// In git's order, which is by bytes.
    paths: Vec<Range<usize>>,
    /// Those that git does not expect on disk, as in a sparse checkout.
    sparse: Vec<Range<usize>>,
}

impl Tracked {
    fn read(git: &Git) -> Result<Self> {
        let bytes = git.run(&["ls-files", "-z", "--cached", "-t"], &[])?;
        let mut start = 0;
        let ends = memchr::memchr_iter(0, &bytes);
        // Each path comes after a letter for its state, and a space.
        let paths: Vec<_> =
            ends.map(|end| (std::mem::replace(&mut start, end + 1) + 2).min(end)..end).collect();
        let is_sparse = |path: &&Range<usize>| bytes[..path.start].ends_with(b"S ");
        let sparse = paths.iter().filter(is_sparse).cloned().collect();
        Ok(Self { bytes, paths, sparse })
    }

    /// The paths in the folder `at` that a sparse checkout leaves out, as they go on from there.
    /// Those that lead through a name for which `is_needed` is false are passed over.
    pub fn sparse_in(&self, at: &str, is_needed: impl Fn(&str) -> bool) -> Vec<String> {
        let text = |range: &Range<usize>| &self.bytes[range.clone()];
        let mut rest = &self.sparse[self.sparse.partition_point(|p| text(p) < at.as_bytes())..];
        let mut found = Vec::new();
        while let Some(first) = rest.first().map(text).filter(|p| p.starts_with(at.as_bytes())) {
            let slash = memchr::memchr(b'/', &first[at.len()..]).map(|slash| at.len() + slash);
            let count = slash
                .map_or(1, |end| rest.partition_point(|p| text(p).starts_with(&first[..=end])));
            let run;
            (run, rest) = rest.split_at(count.max(1));
            let name = &first[at.len()..slash.unwrap_or(first.len())];
            if is_needed(&String::from_utf8_lossy(name)) {
                found.extend(
                    run.iter().map(|p| String::from_utf8_lossy(&text(p)[at.len()..]).into()),
                );
            }
        }
        found
    }

    pub fn has(&self, path: &str) -> bool {
        self.first_from(path) == Some(path.as_bytes())
    }

    pub fn has_any_under(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        self.first_from(&prefix).is_some_and(|path| path.starts_with(prefix.as_bytes()))
    }

    fn first_from(&self, path: &str) -> Option<&[u8]> {
        let at = self.paths.partition_point(|range| &self.bytes[range.clone()] < path.as_bytes());
        Some(&self.bytes[self.paths.get(at)?.clone()])
    }
}

/// Each work tree's tracked paths, for as long as its index file is unchanged.
#[derive(Default)]
pub(crate) struct TrackedCache(Mutex<HashMap<PathBuf, (u64, Arc<Tracked>)>>);

impl TrackedCache {
    pub fn get(&self, git: &Git) -> Result<Arc<Tracked>> {
        let cache = || lock(&self.0);
        let Ok(index) = disk::look_through(&git.own_dir.join("index")) else {
            return Tracked::read(git).map(Arc::new);
        };
        let stamp = disk::stamp(&index, 0);
        if let Some((known, tracked)) = cache().get(&git.top)
            && *known == stamp
        {
            return Ok(Arc::clone(tracked));
        }
        let tracked = Arc::new(Tracked::read(git)?);
        cache().insert(git.top.clone(), (stamp, Arc::clone(&tracked)));
        Ok(tracked)
    }
}
