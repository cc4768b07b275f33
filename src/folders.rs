//! Where winze keeps its files.
//!
//! ```text
//! cache/indexes/NAME-KEY     one index; the key covers its tenant and its source
//! cache/clones/NAME-KEY      the work tree of a repository that is given by URL
//! cache/vectors/TENANT-KEY   vectors by content, shared by one tenant's indexes
//! state/forgotten/KEY        what `forget` keeps out of a source; it outlives the cache
//! state/tokens/KEY           the token of a server that has no configuration
//! ```

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::config::{Repo, Source};

#[derive(Clone, Debug)]
pub struct Folders {
    pub cache: PathBuf,
    /// The runtime and the models, which hold nothing of any repository.
    pub models: PathBuf,
    state: PathBuf,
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
        let cache = folder("WINZE_CACHE", dirs::cache_dir().map(|cache| cache.join("winze")))?;
        let state =
            dirs::state_dir().or_else(dirs::data_local_dir).map(|state| state.join("winze"));
        Ok(Self {
            models: folder("WINZE_MODEL_CACHE", Some(cache.clone()))?,
            cache,
            state: folder("WINZE_STATE", state)?,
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
            _ => self.indexes().join(folder_name(repo)),
        }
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

    pub fn forgotten(&self, source: &Source) -> PathBuf {
        self.state.join("forgotten").join(key(&[source.identity()]))
    }

    pub fn token(&self, source: &Source) -> PathBuf {
        self.state.join("tokens").join(key(&[source.identity()]))
    }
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

fn key(parts: &[&OsStr]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.len().to_le_bytes());
        hash.update(part.as_bytes());
    }
    hex::encode(&hash.finalize()[..12])
}

/// The canonical form of a path whose last parts may not exist yet.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).with_context(|| format!("cannot resolve {path:?}"))?;
    let mut resolved = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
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
