//! Word of changes in a tree. Events are only hints at where to scan.

use std::collections::BTreeMap;
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use notify::event::ModifyKind;
use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher as _,
};

use super::Tree;
use super::git::Git;
use super::rules::{GITATTRIBUTES, GITIGNORE, WINZEIGNORE};
use crate::{Error, Result};

/// FSEvents watches whole trees, and is slow with many. Elsewhere each folder has its own watch, so
/// that an ignored folder costs nothing.
const WATCHES_TREES: bool = cfg!(target_os = "macos");
/// The names in a work tree that decide what is listed.
const RULE_NAMES: [&str; 4] = [".git", GITIGNORE, WINZEIGNORE, GITATTRIBUTES];
/// The names in git's folder, and in its `info`, that decide what is listed or what HEAD is.
const GIT_NAMES: [&str; 8] =
    ["HEAD", "index", "config", "packed-refs", "shallow", "info", "refs", "reftable"];
const INFO_NAMES: [&str; 2] = ["exclude", "attributes"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Something happened to this file or folder.
    Path(String),
    /// Events were lost, or rules or git's state changed.
    Everything,
}

/// Reports changes until it is dropped.
///
/// A folder reports nothing from before it was watched. So after each scan, pass its folders to
/// [`Watcher::watch`], and scan them again if any were new.
pub struct Watcher {
    root: PathBuf,
    system: Mutex<RecommendedWatcher>,
    watched: Arc<Mutex<Folders>>,
}

type Folders = BTreeMap<PathBuf, Interest>;

/// Why a folder is watched.
#[derive(Default)]
struct Interest {
    /// Its files are indexed.
    content: bool,
    /// It holds branches, under any names.
    refs: bool,
    /// A change to one of these changes everything.
    names: Vec<PathBuf>,
    /// The folder was deleted or moved, so its watch no longer follows this path.
    stale: bool,
}

impl Watcher {
    /// `on_change` runs on another thread, and must not call [`Watcher::watch`].
    pub fn new(tree: &Tree, on_change: impl Fn(Change) + Send + Sync + 'static) -> Result<Self> {
        let watched = Arc::<Mutex<Folders>>::default();
        let (folders, copy) = (Arc::clone(&watched), tree.clone());
        let handler = move |event: notify::Result<Event>| {
            let changes = interpret(&copy, &mut lock(&folders), event.ok());
            changes.into_iter().for_each(&on_change);
        };
        // Without access events, reading the tree does not even wake the thread.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let system = RecommendedWatcher::new(handler, config.with_follow_symlinks(false));
        Ok(Self { root: tree.root().into(), system: Mutex::new(system.map_err(refused)?), watched })
    }

    /// Watches these folders of a listing, and git's files for them. If the listing is `complete`,
    /// stops watching all others. Returns how many folders were not watched before.
    pub fn watch(&self, folders: &[String], complete: bool) -> Result<usize> {
        let wanted = self.interests(folders, complete);
        let mut system = lock(&self.system);
        let (mut dropped, mut added) = (Vec::new(), Vec::new());
        {
            let mut watched = lock(&self.watched);
            let unwanted = |path: &PathBuf, interest: &mut Interest| {
                interest.stale || (complete && !wanted.contains_key(path))
            };
            dropped.extend(watched.extract_if(.., unwanted).map(|(path, _)| path));
            for (path, interest) in wanted {
                match watched.get_mut(&path) {
                    Some(known) if complete => *known = interest,
                    Some(known) => known.content |= interest.content,
                    None => {
                        watched.insert(path.clone(), interest);
                        added.push(path);
                    }
                }
            }
        }
        // The handler needs `watched` while the system works, so that lock is not held here.
        let own_watch = |path: &&PathBuf| {
            !WATCHES_TREES || **path == self.root || !path.starts_with(&self.root)
        };
        let start = |path: &PathBuf| match WATCHES_TREES && *path == self.root {
            true => PathOp::watch_recursive(path),
            false => PathOp::watch_non_recursive(path),
        };
        let stops = dropped.iter().filter(own_watch).map(PathOp::unwatch);
        let steps = stops.chain(added.iter().filter(own_watch).map(start));
        let outcome = apply(&mut system, steps);
        let missed = outcome.as_ref().unwrap_or(&added);
        let mut watched = lock(&self.watched);
        missed.iter().for_each(|path| drop(watched.remove(path)));
        Ok(added.len() - outcome?.len())
    }

    fn interests(&self, folders: &[String], complete: bool) -> Folders {
        let mut wanted = Folders::new();
        for folder in folders {
            let path: PathBuf = self.root.join(folder).components().collect();
            if path.join(".git").symlink_metadata().is_ok() {
                want_repository(&mut wanted, &path);
            }
            wanted.entry(path).or_default().content = true;
        }
        if complete && let Some(git) = Git::around(&self.root) {
            want_repository(&mut wanted, &git.top);
            for above in self.root.ancestors().skip(1).filter(|path| path.starts_with(&git.top)) {
                want_names(&mut wanted, above, &RULE_NAMES);
            }
            if let Ok(Some(file)) = git.excludes_file()
                && let Ok(file) = file.canonicalize()
                && let (Some(folder), Some(name)) = (file.parent(), file.file_name())
            {
                want_names(&mut wanted, folder, &[name]);
            }
        }
        wanted
    }
}

fn want_names(wanted: &mut Folders, folder: &Path, names: &[impl AsRef<Path>]) {
    if folder.is_dir() {
        let interest = wanted.entry(folder.into()).or_default();
        interest.names.extend(names.iter().map(|name| name.as_ref().into()));
    }
}

fn want_repository(wanted: &mut Folders, top: &Path) {
    // A repository that is still being made has no HEAD yet.
    let unfinished = || (top.join(".git"), top.join(".git"));
    let (own, common) = Git::at(top).map_or_else(unfinished, |git| (git.own_dir, git.common_dir));
    want_names(wanted, &own, &GIT_NAMES);
    want_names(wanted, &common, &GIT_NAMES);
    want_names(wanted, &common.join("info"), &INFO_NAMES);
    let mut refs = vec![common.join("refs/heads"), common.join("reftable"), own.join("reftable")];
    while let Some(folder) = refs.pop() {
        let Ok(children) = folder.read_dir() else { continue };
        let is_folder =
            |child: &std::fs::DirEntry| child.file_type().is_ok_and(|kind| kind.is_dir());
        refs.extend(children.flatten().filter(is_folder).map(|child| child.path()));
        wanted.entry(folder).or_default().refs = true;
    }
}

/// Returns the folders that could not be watched because they are gone or forbidden.
fn apply(
    system: &mut RecommendedWatcher,
    mut steps: impl Iterator<Item = PathOp>,
) -> Result<Vec<PathBuf>> {
    let (mut missed, mut batch) = (Vec::new(), Vec::new());
    loop {
        // Each failure hands back the rest of its batch, so small batches keep this linear.
        batch.extend(steps.by_ref().take(256 - batch.len()));
        if batch.is_empty() {
            return Ok(missed);
        }
        let Err(failure) = system.update_paths(std::mem::take(&mut batch)) else { continue };
        let harmless = match &failure.source.kind {
            ErrorKind::PathNotFound => true,
            ErrorKind::Io(cause) => {
                matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied)
            }
            _ => false,
        };
        match failure.origin {
            Some(PathOp::Unwatch(_)) => {}
            Some(step) if harmless => missed.push(step.into_path()),
            _ => return Err(refused(failure.source)),
        }
        batch = failure.remaining;
    }
}

/// `None` is an error of the system's, after which nothing is certain.
fn interpret(tree: &Tree, watched: &mut Folders, event: Option<Event>) -> Vec<Change> {
    let Some(event) = event.filter(|event| !event.need_rescan()) else {
        watched.values_mut().for_each(|interest| interest.stale = true);
        return vec![Change::Everything];
    };
    let displaces =
        matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
    let mut changes = Vec::new();
    for path in &event.paths {
        if displaces {
            let below = watched.range_mut(path.clone()..);
            let below = below.take_while(|(folder, _)| folder.starts_with(path));
            below.for_each(|(_, interest)| interest.stale = true);
        }
        changes.extend(change_at(tree, watched, path, displaces));
    }
    changes
}

fn change_at(tree: &Tree, watched: &Folders, path: &Path, displaced: bool) -> Option<Change> {
    if tree.root().starts_with(path) && (displaced || path == tree.root()) {
        return Some(Change::Everything);
    }
    let (interest, name) = (watched.get(path.parent()?)?, path.file_name()?);
    if interest.names.iter().any(|decisive| decisive == name)
        || (interest.refs && path.extension().is_none_or(|extension| extension != "lock"))
        || (interest.content && RULE_NAMES.iter().any(|decisive| *decisive == name))
    {
        return Some(Change::Everything);
    }
    let inside = path.strip_prefix(tree.root()).ok()?.to_str()?;
    let excluded = tree.excluded().iter().any(|excluded| excluded == inside);
    (interest.content && !excluded).then(|| Change::Path(inside.into()))
}

fn refused(error: notify::Error) -> Error {
    let mend = match error.kind {
        ErrorKind::MaxFilesWatch => "; raise fs.inotify.max_user_watches with sysctl",
        _ => "",
    };
    Error::Source(format!("cannot watch for changes: {error}{mend}"))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
