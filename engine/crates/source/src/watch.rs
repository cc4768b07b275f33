//! Word of changes in a tree. Events are only hints at where to scan.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use notify::PathOp;
use winze_base::{Result, lock};

use super::Tree;
use super::events::{Events, Listener};
use super::git::Git;
use super::rules::{GITATTRIBUTES, GITIGNORE, WINZEIGNORE};
use crate::{Change, Watch};

/// FSEvents watches whole trees, and is slow with many. Elsewhere each folder has its own watch, so
/// that an ignored folder costs nothing.
const WATCHES_TREES: bool = cfg!(target_os = "macos");
/// The names in a work tree that decide what is listed.
const RULE_NAMES: [&str; 4] = [".git", GITIGNORE, WINZEIGNORE, GITATTRIBUTES];
/// The names in git's folder, and in its `info`, that decide what is listed or what HEAD is.
const GIT_NAMES: [&str; 8] =
    ["HEAD", "index", "config", "packed-refs", "shallow", "info", "refs", "reftable"];
const INFO_NAMES: [&str; 2] = ["exclude", "attributes"];

/// Reports changes until it is dropped.
///
/// A folder reports nothing from before it was watched. So after each scan, pass its folders to
/// [`Watch::follow`], and scan them again if any were new.
pub(crate) struct Watcher {
    root: PathBuf,
    events: Arc<Events>,
    interpreter: Arc<Interpreter>,
}

/// Turns the system's events into changes of one tree.
struct Interpreter {
    tree: Tree,
    watched: Mutex<Folders>,
    on_change: Box<dyn Fn(Change) + Send + Sync>,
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
    /// `on_change` runs on another thread, and must not call [`Watch::follow`].
    pub fn new(tree: &Tree, on_change: impl Fn(Change) + Send + Sync + 'static) -> Result<Self> {
        let (watched, on_change) = (Mutex::default(), Box::new(on_change));
        let interpreter = Arc::new(Interpreter { tree: tree.clone(), watched, on_change });
        Ok(Self { root: tree.root().into(), events: Events::shared()?, interpreter })
    }

    fn listener(&self) -> Arc<dyn Listener> {
        self.interpreter.clone()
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

impl Watch for Watcher {
    /// It also watches git's files for them.
    fn follow(&self, folders: &[String], complete: bool) -> Result<usize> {
        let wanted = self.interests(folders, complete);
        let (mut dropped, mut added) = (Vec::new(), Vec::new());
        {
            let mut watched = lock(&self.interpreter.watched);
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
        let start = |path: &Path| match WATCHES_TREES && path.starts_with(&self.root) {
            true => (path == self.root).then(|| PathOp::watch_recursive(path)),
            false => Some(PathOp::watch_non_recursive(path)),
        };
        let missed = self.events.subscribe(&self.listener(), &dropped, &added, start)?;
        let mut watched = lock(&self.interpreter.watched);
        missed.iter().for_each(|path| drop(watched.remove(path)));
        Ok(added.len() - missed.len())
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        let watched: Vec<_> = lock(&self.interpreter.watched).keys().cloned().collect();
        drop(self.events.subscribe(&self.listener(), &watched, &[], |_| None));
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

impl Listener for Interpreter {
    fn changed(&self, path: &Path, is_displaced: bool) {
        let mut watched = lock(&self.watched);
        let below = watched.range_mut(path.to_owned()..);
        let below = below.take_while(|(folder, _)| is_displaced && folder.starts_with(path));
        below.for_each(|(_, interest)| interest.stale = true);
        let change = change_at(&self.tree, &watched, path, is_displaced);
        drop(watched);
        change.into_iter().for_each(&self.on_change);
    }

    fn lost(&self) {
        lock(&self.watched).values_mut().for_each(|interest| interest.stale = true);
        (self.on_change)(Change::Everything);
    }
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
