//! How an index of documents is opened.

use std::path::Path;
use std::sync::Arc;

use winze_base::{Error, Result};
use winze_model::Models;
use winze_storage::{FileSystem, Storage};
use winze_store::{Folder, OnDamage, Snapshot, Store};

use super::Index;

/// The options of an [`Index`].
pub struct IndexOptions {
    tenant: String,
    models: Arc<Models>,
    storage: Arc<dyn Storage>,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self {
            tenant: "default".into(),
            models: Arc::new(Models::none()),
            storage: Arc::new(FileSystem),
        }
    }
}

impl IndexOptions {
    /// Whose index it is. That is stored with it, and no other tenant can open it or read from it.
    pub fn tenant(self, tenant: impl Into<String>) -> Self {
        Self { tenant: tenant.into(), ..self }
    }

    /// The models that embed its documents and queries.
    pub fn models(self, models: impl Into<Arc<Models>>) -> Self {
        Self { models: models.into(), ..self }
    }

    /// Where its files are kept, if not in the file system.
    pub fn storage(self, storage: Arc<dyn Storage>) -> Self {
        Self { storage, ..self }
    }

    /// Opens the index in `folder`, or prepares for a new one there.
    pub fn open(self, folder: impl AsRef<Path>) -> Result<Index> {
        let Self { tenant, models, storage } = self;
        let path = std::path::absolute(&folder).map_err(Error::io(folder.as_ref()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let folder = Folder { storage, path };
        let vector_cache = folder.at("vector-cache");
        let store = Arc::new(Store::new(folder, OnDamage::Refuse));
        let index = Index { name, tenant, store, models, vector_cache };
        index.check_tenant(&index.store.salvage()?.0)?;
        Ok(index)
    }
}

impl Index {
    /// It is asked of each commit, since another process may have made the first.
    pub(super) fn check_tenant(&self, snapshot: &Snapshot) -> Result<()> {
        let owner = match &snapshot.manifest.tenant {
            Some(tenant) if *tenant != self.tenant => format!("the tenant {tenant:?}"),
            None if !snapshot.manifest.is_empty() => "a repository".into(),
            _ => return Ok(()),
        };
        Err(Error::ForeignIndex { folder: self.store.folder().path.clone(), owner })
    }
}
