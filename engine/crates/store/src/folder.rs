//! A folder on some storage.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use winze_base::Result;
use winze_storage::{Container, Layout, Storage};

#[derive(Clone)]
pub struct Folder {
    pub storage: Arc<dyn Storage>,
    pub path: PathBuf,
}

impl Folder {
    pub fn on_disk(path: &Path) -> Self {
        Self { storage: Arc::new(winze_storage::FileSystem), path: path.into() }
    }

    /// Another folder on the same storage. `path` may be absolute.
    pub fn at(&self, path: impl AsRef<Path>) -> Self {
        Self { storage: self.storage.clone(), path: self.path.join(path) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.storage.state(&self.path.join(name)).is_ok()
    }

    /// What it holds, or nothing if it cannot be listed.
    pub fn children(&self) -> Vec<PathBuf> {
        self.storage.list(&self.path).unwrap_or_default()
    }

    pub(crate) fn open(&self, path: &Path, layout: Layout) -> Result<Container> {
        Container::open(&*self.storage, path, layout)
    }
}
