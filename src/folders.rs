//! Where winze keeps its files.
//!
//! ```text
//! cache/indexes/NAME-KEY     one index; the key covers its tenant and its source
//! cache/clones/NAME-KEY      the work tree of a repository that is given by URL
//! cache/vectors/TENANT-KEY   vectors by content, shared by one tenant's indexes
//! cache/replicas/NAME-KEY    a replica's copy of a published index
//! cache/lineage/KEY          where a git repository came from, so that git is asked once
//! state/forgotten/KEY        what `forget` keeps out of a source; it outlives the cache
//! state/tokens/KEY           the token of a server that has no configuration
//! ```

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::config::{Repo, Source};
use crate::paths::resolve;

/// Where the cache and the state lie in the home folder when no variable says otherwise.
const IN_HOME: [&str; 2] = if cfg!(target_os = "macos") {
    ["Library/Caches/winze", "Library/Application Support/winze"]
} else {
    [".cache/winze", ".local/state/winze"]
};

#[derive(Clone, Debug)]
pub struct Folders {
    pub cache: PathBuf,
    /// The runtime and the models, which hold nothing of any repository.
    pub models: PathBuf,
    state: PathBuf,
    /// Whether `WINZE_STATE` names the state folder.
    pub is_state_named: bool,
    /// `--index`: the index itself for a lone repository, or a folder of them for configured ones.
    index: Option<PathBuf>,
}

impl Folders {
    pub fn locate(index: Option<&Path>) -> Result<Self> {
        let folder = |variable: &str, usual: Option<PathBuf>| {
            let chosen = env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
            let folder = chosen.or(usual);
            resolve(&folder.with_context(|| format!("there is no home folder; set {variable}"))?)
        };
        let cache = folder("WINZE_CACHE", usual_cache())?;
        Ok(Self {
            models: folder("WINZE_MODEL_CACHE", Some(cache.clone()))?,
            cache,
            state: folder("WINZE_STATE", usual_state())?,
            is_state_named: env::var_os("WINZE_STATE").is_some_and(|value| !value.is_empty()),
            index: index.map(resolve).transpose()?,
        })
    }

    /// The folder that holds indexes.
    pub fn indexes(&self) -> PathBuf {
        self.index.clone().unwrap_or_else(|| self.cache.join("indexes"))
    }

    pub fn index(&self, repo: &Repo) -> PathBuf {
        match &self.index {
            Some(index) if repo.tenant.is_none() => index.clone(),
            _ => {
                let by_target = self.indexes().join(folder_name(repo));
                let Some(link) = repo.link.clone() else { return by_target };
                let by_link = folder_name(&Repo { source: Source::Folder(link), ..repo.clone() });
                let by_link = self.indexes().join(by_link);
                // It stays the same when the link is swapped, but no tree needs two indexes.
                if !by_link.exists() && by_target.exists() { by_target } else { by_link }
            }
        }
    }

    /// The folder that holds a replica's copies.
    pub fn replicas(&self) -> PathBuf {
        self.index.as_ref().unwrap_or(&self.cache).join("replicas")
    }

    /// The copy of the index that is published at `url`.
    pub fn replica(&self, repo: &Repo, url: &str) -> PathBuf {
        self.replicas().join(label(&repo.name, &[url.as_ref()]))
    }

    /// The tree that is searched.
    pub fn root(&self, repo: &Repo) -> PathBuf {
        match &repo.source {
            Source::Folder(root) => root.clone(),
            Source::Remote(_) => self.cache.join("clones").join(folder_name(repo)),
        }
    }

    /// The folder that holds each tenant's vectors.
    pub fn vector_caches(&self) -> PathBuf {
        self.cache.join("vectors")
    }

    pub fn vectors(&self, repo: &Repo) -> PathBuf {
        let tenant = repo.tenant.as_ref().map(|tenant| label(tenant, &[tenant.as_ref()]));
        self.vector_caches().join(tenant.as_deref().unwrap_or("local"))
    }

    /// These folders, then those of a winze that was started with fewer variables.
    pub fn in_every_cache(&self) -> Vec<Self> {
        let others = [usual_cache(), in_home(IN_HOME[0])].into_iter().flatten();
        let others = others.filter_map(|cache| resolve(&cache).ok());
        let mut all = vec![self.clone()];
        for cache in [self.cache.clone()].into_iter().chain(others) {
            let other = Self { cache, index: None, ..self.clone() };
            if all.iter().all(|known| known.indexes() != other.indexes()) {
                all.push(other);
            }
        }
        all
    }

    /// The folder of the lists that `forget` writes.
    pub fn lists(&self) -> PathBuf {
        self.state.join("forgotten")
    }

    /// The same for a winze that was started with nothing but `HOME`.
    pub fn lists_in_home() -> Option<PathBuf> {
        Some(in_home(IN_HOME[1])?.join("forgotten"))
    }

    /// The same for a winze that was started without `WINZE_STATE`.
    pub fn usual_lists() -> Option<PathBuf> {
        Some(usual_state()?.join("forgotten"))
    }

    pub fn forgotten(&self, source: &Source) -> PathBuf {
        self.lists().join(key(&[source.identity()]))
    }

    pub fn lineage(&self) -> PathBuf {
        self.cache.join("lineage")
    }

    pub fn token(&self, source: &Source) -> PathBuf {
        self.state.join("tokens").join(key(&[source.identity()]))
    }
}

fn usual_cache() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("winze"))
}

fn usual_state() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("winze"))
}

fn in_home(folder: &str) -> Option<PathBuf> {
    Some(dirs::home_dir()?.join(folder))
}

fn folder_name(repo: &Repo) -> String {
    let tenant = repo.tenant.as_deref().unwrap_or_default();
    let branch = match &repo.source {
        Source::Remote(remote) => remote.branch.as_deref().unwrap_or_default(),
        Source::Folder(_) => "",
    };
    label(
        &repo.name,
        &[repo.name.as_ref(), tenant.as_ref(), repo.source.identity(), branch.as_ref()],
    )
}

/// A file name that a person can recognise, and that no other `parts` share.
fn label(name: &str, parts: &[&OsStr]) -> String {
    let plain = name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    format!("{}-{}", plain.collect::<String>(), key(parts))
}

pub fn key(parts: &[&OsStr]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.len().to_le_bytes());
        hash.update(part.as_encoded_bytes());
    }
    hex::encode(&hash.finalize()[..12])
}

/// Refuses a file of winze's own that lies in a searched tree, where it would be served in turn.
pub fn ensure_outside(root: &Path, path: &Path, what: &str, mend: &str) -> Result<()> {
    ensure!(
        !path.starts_with(root),
        "{what} {} lies inside the searched tree {}; {mend}",
        path.display(),
        root.display()
    );
    Ok(())
}
