//! An index in the cache that is of a source, but that this configuration does not use: one under an
//! earlier name or path, of another worktree, or of a winze that was started with other variables.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use winze_engine::model::Models;
use winze_engine::{Error, Repository, Settings, indexed_root};

use super::identity::{Identity, Likeness, is_gone};
use crate::config::Config;
use crate::folders::Folders;

const COMPARED_PATHS: usize = 64;

pub struct Stray {
    pub root: PathBuf,
    index: PathBuf,
    likeness: Likeness,
    /// A folder that `--index` names may hold other things too.
    is_in_cache: bool,
    repository: Result<Repository, Error>,
}

impl Stray {
    /// The index in the folder `index` of `cache`, if it is of the same source as `ours`.
    pub fn of(
        identity: &Identity,
        index: PathBuf,
        cache: &Folders,
        ours: &Repository,
        models: &Arc<Models>,
    ) -> Option<Self> {
        let root = indexed_root(&index).inspect_err(|error| tracing::warn!("{error:#}")).ok()??;
        let settings =
            Settings { root: root.clone(), index: index.clone(), ..ours.settings().clone() };
        let open = || Repository::open(settings.clone(), models.clone());
        // An index does not tell its tenant. It is only a cache, so a wrong guess loses nothing.
        let theirs = Identity::of(&Config::for_tree(root.clone()).repos[0], cache);
        let likeness = theirs.likeness(&root, identity).or_else(|| {
            // Of a tree that was moved before anything was forgotten, only the index is left.
            let paths = is_gone(&root).then(open)?.ok()?.some_paths(COMPARED_PATHS).ok()?;
            let shared = paths.iter().filter(|path| ours.settings().root.join(path).exists());
            (2 * shared.count() > paths.len()).then_some(Likeness::Guessed)
        })?;
        let is_in_cache = index.starts_with(&cache.cache);
        Some(Self { repository: open(), root, index, likeness, is_in_cache })
    }

    /// Removes what is forgotten, and returns how many files that was. An index that cannot be
    /// rewritten, such as a damaged one, is deleted.
    pub fn purge(self) -> Result<usize> {
        let purged = self.repository.and_then(|repository| {
            let removed = repository.purge()?;
            if removed > 0 && self.likeness < Likeness::Moved {
                // The list may not hold for whoever uses this index, who then gets the files back.
                repository.mark_incomplete()?;
            }
            Ok(removed)
        });
        match purged {
            Err(error) if self.is_in_cache && !matches!(error, Error::NewerFormat { .. }) => {
                let index = self.index.display();
                fs::remove_dir_all(&self.index)
                    .with_context(|| format!("cannot remove {index}"))?;
                tracing::info!("deleted {index}, which cannot be rewritten: {error}");
                Ok(0)
            }
            purged => Ok(purged?),
        }
    }
}
