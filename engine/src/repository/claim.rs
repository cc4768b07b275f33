//! Whose index a folder holds.
//!
//! A manifest does not say, so that it can be copied. A file beside it names the tree and the folder
//! itself. Another tree may adopt the index if it is a copy, or if its tree is gone, and then only if
//! most of the indexed files are there, with the same content.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use serde::{Deserialize, Serialize};
use winze_base::{Error, Result, lock};
use winze_store::{Folder, Manifest, Snapshot};

use super::Repository;

const OWNER: &str = "owner";

#[derive(PartialEq, Serialize, Deserialize)]
struct Owner {
    root: String,
    /// The index's folder, which tells the index from a copy of it.
    index: String,
}

/// One repository's claim on its index.
pub(super) struct Claim {
    root: PathBuf,
    /// Whether roots are folders, which can be seen to be gone, rather than only names.
    is_on_disk: bool,
    /// The last commit that was found to be ours.
    checked: Mutex<Weak<Snapshot>>,
}

impl Claim {
    pub fn new(root: PathBuf, is_on_disk: bool) -> Self {
        Self { root, is_on_disk, checked: Mutex::default() }
    }
}

impl Owner {
    fn new(root: &Path, index: &Path) -> Self {
        let [root, index] =
            [root, &resolved(index)].map(|path| path.to_string_lossy().into_owned());
        Self { root, index }
    }

    /// One that is damaged counts as none, which makes the index a copy.
    fn read(folder: &Folder, manifest: &Manifest) -> Result<Option<Self>> {
        let bytes = folder.storage.read_if_there(&folder.path.join(OWNER))?;
        let format_1 = || Some(Self::new(manifest.format_1_root.as_ref()?, &folder.path));
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()).or_else(format_1))
    }
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl Repository {
    /// Whether `snapshot` is of this tree. If not, a refresh may adopt it. It is an error if the index
    /// is in use for something else.
    pub(super) fn owns(&self, snapshot: &Arc<Snapshot>) -> Result<bool> {
        let (folder, manifest) = (self.store().folder(), &snapshot.manifest);
        if let Some(tenant) = &manifest.tenant {
            return Err(self.foreign(format!("the documents of the tenant {tenant:?}")));
        }
        if manifest.is_empty() || lock(&self.claim.checked).as_ptr() == Arc::as_ptr(snapshot) {
            return Ok(true);
        }
        let Some(owner) = Owner::read(folder, manifest)? else { return Ok(false) };
        let (ours, theirs) = (Owner::new(&self.claim.root, &folder.path), Path::new(&owner.root));
        if owner.root == ours.root || resolved(theirs) == resolved(&self.claim.root) {
            *lock(&self.claim.checked) = Arc::downgrade(snapshot);
            return Ok(true);
        }
        // A tree that cannot be looked at may still be there.
        let is_there = !self.claim.is_on_disk || theirs.try_exists().unwrap_or(true);
        match owner.index == ours.index && is_there {
            true => Err(self.foreign(owner.root)),
            false => Ok(false),
        }
    }

    /// Refuses to adopt an index of which only `kept` files are the same in this tree, and `gone` are not.
    pub(super) fn check_likeness(
        &self,
        snapshot: &Snapshot,
        kept: usize,
        gone: usize,
    ) -> Result<()> {
        if kept >= gone {
            return Ok(());
        }
        let owner = Owner::read(self.store().folder(), &snapshot.manifest)?;
        let owner = owner.map_or("a tree".into(), |owner| owner.root);
        Err(self.foreign(format!(
            "{owner}, most of whose files are not in {}",
            self.claim.root.display()
        )))
    }

    /// Records that the index, whose newest commit is `snapshot`, is this tree's.
    pub(super) fn claim_index(&self, snapshot: &Arc<Snapshot>) -> Result<()> {
        *lock(&self.claim.checked) = Arc::downgrade(snapshot);
        let folder = self.store().folder();
        let (path, ours) = (folder.path.join(OWNER), Owner::new(&self.claim.root, &folder.path));
        let bytes = serde_json::to_vec(&ours).expect("plain data");
        match folder.storage.read_if_there(&path)? {
            Some(stored) if stored == bytes => Ok(()),
            _ => folder.storage.replace(&path, &bytes),
        }
    }

    fn foreign(&self, owner: String) -> Error {
        Error::ForeignIndex { folder: self.store().folder().path.clone(), owner }
    }
}

/// The root of the tree whose index lies in `folder`, or `None` if no tree's does.
pub fn indexed_root(folder: &Path) -> Result<Option<PathBuf>> {
    let folder = Folder::on_disk(folder);
    let Some((manifest, _)) = Manifest::read(&folder)? else { return Ok(None) };
    Ok(Owner::read(&folder, &manifest)?.map(|owner| owner.root.into()))
}
