//! What a source is known by, and whether two are the same.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use winze_source::{ScanScope, Tree};

use super::{save, stamp};
use crate::config::{Address, DEFAULT_TENANT, Repo, Source};
use crate::folders::{Folders, key};
use crate::unix;

const SAMPLES: usize = 16;
const LARGEST_SAMPLE: u64 = 256 << 10;

/// How two sources are alike, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Two of these hold: the name is the same, the files are, the other's folder is gone.
    Guessed,
    /// The path is the same, but another folder with other contents lies there now.
    Replaced,
    /// One is a clone of the other, or both are of a third.
    Cloned,
    /// They are worktrees of one repository.
    Linked,
    /// It is the same folder, under another path.
    Moved,
    Same,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// Its path or its URL, in the one spelling that [`Address`] gives.
    pub place: String,
    name: String,
    /// `None` without a configuration.
    tenant: Option<String>,
    /// The path of a source that is a folder.
    path: Option<String>,
    folder: Option<String>,
    // In a subfolder of a work tree, these three end with the subfolder's path.
    git_folder: Option<String>,
    origin: Option<String>,
    first_commit: Option<String>,
    samples: Vec<Sample>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sample {
    path: String,
    size: u64,
    hash: String,
}

/// What git said of a repository, and the state of the files that decide it.
#[derive(Serialize, Deserialize)]
struct Lineage {
    state: String,
    origin: Option<String>,
    first_commit: Option<String>,
}

pub fn address(source: &Source) -> Option<Address> {
    match source {
        Source::Folder(root) => Some(Address::local(root)),
        Source::Remote(remote) => Address::of(remote.shown(), Path::new("")),
    }
}

pub fn place(source: &Source) -> String {
    address(source).map_or_else(|| source.to_string(), |address| address.to_string())
}

impl Identity {
    pub fn of(repo: &Repo, folders: &Folders) -> Self {
        let (name, tenant) = (repo.name.clone(), repo.tenant.clone());
        let mut identity = Self { place: place(&repo.source), name, tenant, ..Self::default() };
        let root = folders.root(repo);
        match &repo.source {
            Source::Folder(_) => {
                identity.path = Some(root.to_string_lossy().into());
                identity.folder = inode(&root);
            }
            // Until it is cloned, git would answer for a repository around the cache.
            Source::Remote(_) if !root.join(".git").exists() => return identity,
            Source::Remote(_) => {}
        }
        let Ok(tree) = Tree::open(&root) else { return identity };
        let Some((git_folder, prefix)) = tree.place_in_git() else { return identity };
        let lineage = Lineage::of(&tree, &git_folder, folders);
        let within = |whole: String| format!("{whole}/{prefix}").trim_end_matches('/').to_owned();
        identity.git_folder = inode(&git_folder).map(within);
        identity.origin = lineage.origin.map(within);
        identity.first_commit = lineage.first_commit.map(within);
        identity
    }

    /// Tells its record from those of other sources, and of an earlier folder in the same place.
    pub fn key(&self) -> String {
        let [tenant, folder] =
            [&self.tenant, &self.folder].map(|part| part.as_deref().unwrap_or_default());
        key(&[&self.place, &self.name, tenant, folder].map(OsStr::new))
    }

    /// Adds the hashes of a few files, by which a copy is known where nothing else is left.
    pub fn sampled(mut self, root: &Path) -> Self {
        let Ok(tree) = Tree::open(root) else { return self };
        let mut files =
            tree.scan(&ScanScope::All).map(|listing| listing.entries).unwrap_or_default();
        files.retain(|file| (1..=LARGEST_SAMPLE).contains(&file.size));
        let step = files.len().div_ceil(SAMPLES).max(1);
        let samples = files.into_iter().step_by(step).filter_map(|file| {
            Some(Sample { hash: hash(&tree, &file.path)?, size: file.size, path: file.path })
        });
        self.samples = samples.collect();
        self
    }

    /// How this source, whose files lie at `root`, is like one that was `known` earlier. Only the
    /// very same folder or URL counts between tenants.
    pub fn likeness(&self, root: &Path, known: &Self) -> Option<Likeness> {
        let same = |a: &Option<String>, b: &Option<String>| a.is_some() && a == b;
        if self.place == known.place {
            let is_kept = self.folder.is_none()
                || known.folder.is_none()
                || self.folder == known.folder
                || same(&self.first_commit, &known.first_commit)
                || known.has_its_files_in(root);
            return Some(if is_kept { Likeness::Same } else { Likeness::Replaced });
        }
        if same(&self.folder, &known.folder) {
            return Some(Likeness::Moved);
        }
        let their_tenant = known.tenant.as_deref().unwrap_or(DEFAULT_TENANT);
        if self.tenant.as_ref().is_some_and(|tenant| tenant != their_tenant) {
            return None;
        }
        if same(&self.git_folder, &known.git_folder) {
            return Some(Likeness::Linked);
        }
        if same(&self.first_commit, &known.first_commit)
            || same(&self.origin, &known.origin)
            || self.origin.as_ref() == Some(&known.place)
            || known.origin.as_ref() == Some(&self.place)
        {
            return Some(Likeness::Cloned);
        }
        let is_gone = known.path.as_ref().is_some_and(|path| is_gone(path.as_ref()));
        let is_namesake = self.name == known.name;
        // A folder's name says little, and no name outweighs two different histories.
        let is_name_telling = self.tenant.is_some()
            && known.tenant.is_some()
            && (self.first_commit.is_none() || known.first_commit.is_none());
        let is_guessed = is_gone && is_namesake && is_name_telling
            || (is_gone || is_namesake) && known.has_its_files_in(root);
        is_guessed.then_some(Likeness::Guessed)
    }

    fn has_its_files_in(&self, root: &Path) -> bool {
        let Ok(tree) = Tree::open(root) else { return false };
        let same = self.samples.iter().filter(|sample| {
            root.join(&sample.path).symlink_metadata().is_ok_and(|file| file.len() == sample.size)
                && hash(&tree, &sample.path).as_ref() == Some(&sample.hash)
        });
        2 * same.count() > self.samples.len()
    }
}

impl Lineage {
    /// Git takes longer to start than a search takes, so its answers are kept in the cache.
    fn of(tree: &Tree, git_folder: &Path, folders: &Folders) -> Self {
        let file = folders.lineage().join(key(&[git_folder.as_os_str()]));
        let state =
            format!("{:?}", ["config", "shallow"].map(|name| stamp(&git_folder.join(name))));
        let kept =
            fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        kept.filter(|kept| kept.state == state).unwrap_or_else(|| {
            let top = git_folder.parent().unwrap_or(git_folder);
            let origin = tree.origin().and_then(|url| Some(Address::of(&url, top)?.to_string()));
            let lineage = Self { state, origin, first_commit: tree.first_commit() };
            if lineage.first_commit.is_some() {
                // A cache that cannot be written only costs time.
                drop(save(&file, &lineage));
            }
            lineage
        })
    }
}

/// A tree that cannot be looked at may still be there.
pub fn is_gone(path: &Path) -> bool {
    path.try_exists().is_ok_and(|exists| !exists)
}

/// What a folder keeps when it is renamed. Inodes are used again, so one with no time of birth is
/// no evidence.
fn inode(folder: &Path) -> Option<String> {
    let found = folder.metadata().ok()?;
    let born = found.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
    (!born.is_zero())
        .then(|| format!("{}:{}:{}", unix::device(&found), unix::inode(&found), born.as_nanos()))
}

fn hash(tree: &Tree, path: &str) -> Option<String> {
    Some(key(&[unix::os_str(&tree.read(path).ok()?)]))
}
