//! Lists a tree in parallel.
//!
//! Every scan starts at the top of the work tree and takes the same decisions on its way down. A
//! narrow scope, or a root in a subfolder, only prunes the branches that it does not lead through.
//! Git is asked for nothing but its settings and its tracked paths.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ffi::CString;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use foldhash::HashSet;
use rayon::slice::ParallelSliceMut;
use winze_base::{Error, Result, lock};
use winze_document::Skip;

use super::git::{Git, Tracked, TrackedCache};
use super::left_out;
use super::listing::{ListedFile, Listing, ScanScope, Wanted};
use super::rules::{Attributes, GITATTRIBUTES, GITIGNORE, Ignores, RuleFile, WINZEIGNORE};
use crate::unix::disk::{self, AsFolder, CWD, FileType, Folder, Links};

#[derive(Default)]
pub(crate) struct Findings {
    pub listing: Listing,
    /// Why paths that the scope names, or leads through, were left out.
    pub omitted: Vec<String>,
    /// Whether a rule ignored anything within the scope.
    pub any_ignored: bool,
}

/// Why a path is not listed.
enum Omission {
    /// Git ignores it. That may be meant for git alone, as when it is a clone of its own.
    ByGit(String),
    /// It is ignored for winze.
    ByWinze(String),
    Other(&'static str),
}

/// A work tree met on the way.
struct Repository {
    /// Its top's path within the walk: empty, or with a last slash.
    at: String,
    ignore_case: bool,
    tracked: Arc<Tracked>,
}

/// What a folder inherits from those above it.
#[derive(Clone, Default)]
struct Rules {
    repository: Option<Arc<Repository>>,
    git: Ignores,
    winze: Ignores,
    attributes: Attributes,
    /// The rule by which git ignores this folder. Only tracked files are listed in it.
    ignored_by: Option<Arc<str>>,
}

pub(crate) struct Walk<'a> {
    top: &'a Path,
    /// The root's path from `top`. Paths start at `top` until they are reported.
    prefix: &'a str,
    /// The paths that are to be listed.
    scope: Vec<String>,
    excluded: &'a [String],
    cache: &'a TrackedCache,
    findings: Mutex<Findings>,
    any_ignored: AtomicBool,
    failure: OnceLock<Error>,
}

impl<'a> Walk<'a> {
    pub fn new(
        top: &'a Path,
        prefix: &'a str,
        excluded: &'a [String],
        cache: &'a TrackedCache,
    ) -> Self {
        let (findings, any_ignored, failure) = Default::default();
        Self { top, prefix, scope: Vec::new(), excluded, cache, findings, any_ignored, failure }
    }

    pub fn run(mut self, scope: &ScanScope) -> Result<Findings> {
        let from_top = |path: &String| {
            let names = path.split('/').filter(|name| !matches!(*name, "" | "."));
            self.prefix.to_owned() + &names.collect::<Vec<_>>().join("/")
        };
        let paths = match scope {
            ScanScope::All => vec![self.prefix.to_owned()],
            ScanScope::Paths(paths) => paths.iter().map(from_top).collect(),
        };
        self.scope.clone_from(&paths);
        let wanted = Wanted::of(&paths.iter().map(String::as_str).collect::<Vec<_>>());
        let top = disk::open_folder(CWD, self.top).map_err(Error::io(self.top))?;
        // Tasks, not recursion, so that no depth of folders can overflow a stack.
        rayon::in_place_scope(|tasks| self.visit(tasks, top, "", Rules::default(), &wanted))?;
        if let Some(error) = self.failure.into_inner() {
            return Err(error);
        }
        let mut findings = self.findings.into_inner().unwrap_or_else(PoisonError::into_inner);
        findings
            .listing
            .entries
            .par_sort_unstable_by(|a, b| (&a.path, a.left_out).cmp(&(&b.path, b.left_out)));
        // A folder that changes while it is read can give a name twice.
        findings.listing.entries.dedup_by(|a, b| a.path == b.path);
        findings.any_ignored = self.any_ignored.into_inner();
        findings.listing.folders.sort_unstable();
        findings.listing.warnings.sort_unstable();
        Ok(findings)
    }

    /// `at` is the folder's path: empty, or with a last slash.
    fn visit<'s>(
        &'s self,
        tasks: &rayon::Scope<'s>,
        folder: Folder,
        at: &str,
        mut rules: Rules,
        wanted: &Wanted<'s>,
    ) -> Result<()> {
        let children =
            disk::read_children(&folder, usize::MAX).map_err(|cause| self.io(at, cause))?;
        let has =
            |name: &str| children.iter().any(|(child, _)| child.to_bytes() == name.as_bytes());
        let left_out = match has(".git") {
            true => self.enter_repository(at, &mut rules)?,
            false => left_out::is_bare(&folder, &children).then_some(Skip::Bare),
        };
        if let Some(why) = left_out {
            self.leave_out(at, why);
            let path = if at.len() == self.prefix.len() { at } else { at.trim_end_matches('/') };
            self.omit(path, &format!("is {why}"), true);
            return Ok(());
        }
        self.read_rules(&folder, at, &mut rules, has)?;
        self.list_missing(at, &children, &rules, wanted);

        let (folder, mut entries) = (Arc::new(folder), Vec::new());
        for (name, kind) in &children {
            let shown = name.to_string_lossy();
            let Some(inner) = wanted.within(&shown) else { continue };
            let (path, is_named) = ([at, &shown].concat(), matches!(wanted, Wanted::Only(_)));
            match self.judge(&path, *kind, &rules) {
                Err(Omission::Other(why)) => self.omit(&path, why, is_named),
                Err(Omission::ByWinze(why)) => self.ignore(&path, &why, is_named),
                Err(Omission::ByGit(why)) => {
                    if *kind == FileType::Directory {
                        self.list_clones(&folder, &path, &rules);
                    }
                    self.ignore(&path, &why, is_named);
                }
                Ok(_) if matches!(shown, Cow::Owned(_)) => {
                    let slash = if *kind == FileType::Directory { "/" } else { "" };
                    self.leave_out(&(path + slash), Skip::BadName);
                }
                Ok(_) if *kind == FileType::Symlink => {
                    let (link, root) = (self.top.join(&path), self.top.join(self.prefix));
                    self.leave_out(&path, left_out::link(&folder, &link, &root));
                    self.omit(&path, "is a symbolic link, and links are not followed", is_named);
                }
                Ok(ignored_by) if *kind == FileType::Directory => {
                    let (parent, name_start) = (Arc::clone(&folder), at.len());
                    let rules = Rules { ignored_by, ..rules.clone() };
                    tasks.spawn(move |tasks| {
                        let opened = disk::open_folder(parent, &path[name_start..]);
                        let visited =
                            opened.map_err(|cause| self.io(&path, cause)).and_then(|folder| {
                                self.visit(tasks, folder, &format!("{path}/"), rules, &inner)
                            });
                        visited.unwrap_or_else(|error| self.trouble(&path, "/", error));
                    });
                }
                Ok(_) if matches!(inner, Wanted::All) => {
                    entries.extend(self.entry(&folder, path, at.len(), &rules));
                }
                Ok(_) => self.omit(&path, "is a file, not a folder", true),
            }
        }
        let listing = &mut self.findings().listing;
        listing.entries.append(&mut entries);
        if matches!(wanted, Wanted::All) {
            listing.folders.push(at[self.prefix.len()..].trim_end_matches('/').to_owned());
        }
        Ok(())
    }

    /// Whether to list or enter `path`, and if git ignores it though it is tracked, by what rule.
    fn judge(
        &self,
        path: &str,
        kind: FileType,
        rules: &Rules,
    ) -> Result<Option<Arc<str>>, Omission> {
        let is_folder = kind == FileType::Directory;
        let inside = path.strip_prefix(self.prefix);
        if path.rsplit('/').next() == Some(".git") {
            return Err(Omission::Other("is git's own data"));
        } else if !is_folder && !matches!(kind, FileType::RegularFile | FileType::Symlink) {
            return Err(Omission::Other("is a pipe, a socket or a device"));
        } else if self.excluded.iter().any(|excluded| Some(&**excluded) == inside) {
            return Err(Omission::Other("holds winze's own data"));
        } else if let Some(rule) = rules.winze.rule_against(path, is_folder) {
            return Err(Omission::ByWinze(format!("is ignored by {rule}")));
        }
        let Some(repository) = &rules.repository else { return Ok(None) };
        let (own, tracked) = (&path[repository.at.len()..], &repository.tracked);
        // A binary search is cheaper than the rules.
        if !is_folder && tracked.has(own) {
            return Ok(None);
        }
        let rule = || rules.git.rule_against(path, is_folder).map(Arc::from);
        let Some(rule) = rules.ignored_by.clone().or_else(rule) else { return Ok(None) };
        if is_folder && (tracked.has(own) || tracked.has_any_under(own)) {
            return Ok(Some(rule));
        }
        Err(Omission::ByGit(format!("is ignored by {rule}, and git does not track it")))
    }

    /// Lists what git tracks in the folder `at`, and has not checked out.
    fn list_missing(
        &self,
        at: &str,
        children: &[(CString, FileType)],
        rules: &Rules,
        wanted: &Wanted<'_>,
    ) {
        let Some(repository) = &rules.repository else { return };
        let (own, tracked) = (&at[repository.at.len()..], &repository.tracked);
        if children.is_empty() && tracked.has(own.trim_end_matches('/')) {
            self.leave_out(at, Skip::Submodule);
            return self.omit(at.trim_end_matches('/'), &format!("is {}", Skip::Submodule), true);
        }
        let present: LazyCell<HashSet<_>, _> =
            LazyCell::new(|| children.iter().map(|(name, _)| name.to_bytes()).collect());
        let is_missing =
            |name: &str| wanted.within(name).is_some() && !present.contains(name.as_bytes());
        for rest in tracked.sparse_in(own, is_missing) {
            let path = [at, &rest].concat();
            let mut folders = rest.match_indices('/').map(|(end, _)| &path[..at.len() + end]);
            let ignores = |path, is_folder| rules.winze.rule_against(path, is_folder).is_some();
            if !ignores(&path, false) && !folders.any(|folder| ignores(folder, true)) {
                self.leave_out(&path, Skip::Sparse);
            }
        }
    }

    fn list_clones(&self, parent: &Folder, path: &str, rules: &Rules) {
        for (at, why) in left_out::clones(parent, self.top, path) {
            if rules.winze.rule_against(at.trim_end_matches('/'), true).is_none() {
                self.leave_out(&at, why);
            }
        }
    }

    fn entry(
        &self,
        folder: &Folder,
        mut path: String,
        name: usize,
        rules: &Rules,
    ) -> Option<ListedFile> {
        let stat = disk::look(folder, &path[name..])
            .map_err(|cause| self.trouble(&path, "", self.io(&path, cause)))
            .ok()
            .filter(disk::is_regular)?;
        let generated = rules.attributes.generated(&path);
        path.drain(..self.prefix.len());
        Some(ListedFile {
            path,
            size: disk::size(&stat),
            stamp: disk::stamp(&stat, generated.map_or(0, |set| 1 + u64::from(set))),
            changed: disk::change_time(&stat),
            generated,
            left_out: None,
        })
    }

    /// Starts git's rules afresh if a work tree starts at `at`. Returns why the folder is left out,
    /// if it is.
    fn enter_repository(&self, at: &str, rules: &mut Rules) -> Result<Option<Skip>> {
        let Some(git) = Git::at(&self.top.join(at)) else { return Ok(None) };
        if rules.repository.is_some() && git.is_linked() {
            return Ok(Some(Skip::Worktree));
        }
        if !at.is_empty() && !git.is_whole() {
            return Ok(None);
        }
        let (ignore_case, excludes) =
            self.answer(at, git.ignores_case().and_then(|case| Ok((case, git.excludes_file()?))));
        *rules = Rules { winze: std::mem::take(&mut rules.winze), ..Rules::default() };
        let read = |path: &Path| {
            let bytes = self.read_optional(CWD, path, path, Links::Follow);
            RuleFile { name: path.display().to_string(), base: at.len(), ignore_case, bytes }
        };
        for path in excludes.into_iter().chain([git.common_dir.join("info/exclude")]) {
            rules.git.push(&read(&path))?;
        }
        rules.attributes.push_override(&read(&git.common_dir.join("info/attributes")))?;
        let tracked = self.answer(at, self.cache.get(&git));
        rules.repository = Some(Arc::new(Repository { at: at.into(), ignore_case, tracked }));
        Ok(None)
    }

    fn read_rules(
        &self,
        folder: &Folder,
        at: &str,
        rules: &mut Rules,
        has: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let ignore_case = rules.repository.as_ref().is_some_and(|found| found.ignore_case);
        let file = |name: &str, bytes| RuleFile {
            name: [at, name].concat(),
            base: at.len(),
            ignore_case,
            bytes,
        };
        if has(WINZEIGNORE) {
            // It can only hide files, so a link to it is safe, and going on without it is not.
            match disk::read_file(folder, Path::new(WINZEIGNORE), Links::Follow) {
                Ok(bytes) => {
                    let file = file(WINZEIGNORE, bytes);
                    self.findings().listing.ignore_files.add(self.prefix, &file);
                    rules.winze.push(&file)?
                }
                Err(cause) if disk::is_absent(&cause) => {}
                Err(cause) => return Err(self.io(&[at, WINZEIGNORE].concat(), cause)),
            }
        }
        let read = |name: &str| {
            let shown = Path::new(at).join(name);
            file(name, self.read_optional(folder, Path::new(name), &shown, Links::Refuse))
        };
        if rules.repository.is_some() && has(GITIGNORE) {
            rules.git.push(&read(GITIGNORE))?;
        }
        if has(GITATTRIBUTES) {
            rules.attributes.push(&read(GITATTRIBUTES))?;
        }
        Ok(())
    }

    /// As in git, a file of rules that is missing or forbidden is empty.
    fn read_optional(
        &self,
        folder: impl AsFolder,
        name: &Path,
        shown: &Path,
        links: Links,
    ) -> Vec<u8> {
        disk::read_file(folder, name, links).unwrap_or_else(|cause| {
            if cause.kind() == io::ErrorKind::PermissionDenied {
                self.warn(&shown.to_string_lossy(), &format!("is not applied: {cause}"));
            } else if !disk::is_absent(&cause) {
                let _ = self.failure.set(Error::Io { path: self.top.join(shown), cause });
            }
            Vec::new()
        })
    }

    /// Git's failure fails the scan, unless it is in a nested repository, such as a clone that
    /// another user owns. Git itself works around those, and the ignore files there still apply.
    fn answer<T: Default>(&self, at: &str, answer: Result<T>) -> T {
        answer.unwrap_or_else(|error| {
            if at.is_empty() {
                let _ = self.failure.set(error);
            } else {
                self.warn(at, &format!("is listed as if git tracked nothing in it: {error}"));
            }
            T::default()
        })
    }

    /// What is forbidden is left out with a warning. Any other failure may pass, and must not look
    /// as if files had been deleted.
    fn trouble(&self, path: &str, slash: &str, error: Error) {
        let inside = path.starts_with(self.prefix);
        match &error {
            Error::Io { cause, .. } if inside && disk::is_absent(cause) => {}
            Error::Io { cause, .. }
                if inside && cause.kind() == io::ErrorKind::PermissionDenied =>
            {
                self.warn(path, &format!("is left out: {}", error.to_string().escape_debug()));
                self.leave_out(&[path, slash].concat(), Skip::Unreadable);
            }
            _ => drop(self.failure.set(error)),
        }
    }

    /// Lists `path` as left out, if the scope covers it.
    fn leave_out(&self, path: &str, why: Skip) {
        if let Some(inside) = path.strip_prefix(self.prefix)
            && self.scope.iter().any(|scope| Path::new(path).starts_with(scope))
        {
            self.findings().listing.entries.push(ListedFile::left_out(inside, why));
        }
    }

    fn ignore(&self, path: &str, why: &str, asked_for: bool) {
        self.any_ignored.store(true, Relaxed);
        self.omit(path, why, asked_for);
    }

    fn omit(&self, path: &str, why: &str, asked_for: bool) {
        match path.strip_prefix(self.prefix) {
            Some("") if asked_for => self.findings().omitted.push(format!("the root {why}")),
            Some(path) if asked_for => self.findings().omitted.push(format!("{path:?} {why}")),
            Some(_) => {}
            None => {
                self.warn(path, &format!("holds the root, and {why}"));
                self.leave_out(self.prefix, Skip::IgnoredRoot);
            }
        }
    }

    fn warn(&self, path: &str, what: &str) {
        let path = path.strip_prefix(self.prefix).unwrap_or(path);
        self.findings().listing.warnings.push(format!("{path:?} {what}"));
    }

    fn io(&self, path: &str, cause: io::Error) -> Error {
        Error::Io { path: self.top.join(path), cause }
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        lock(&self.findings)
    }
}
