//! The configuration, checked and with its paths resolved.

mod file;
mod remote;
mod store;
#[cfg(test)]
mod tests;
mod upstream;

use std::ffi::OsStr;
use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use winze_engine::DEFAULT_HISTORY;
use winze_engine::access::Principal;
use winze_engine::model::{DEFAULT_EMBEDDER, DEFAULT_RERANKER};

pub use file::{is_private_channel, parse};
pub use remote::{Address, Remote, without_credentials};
pub use store::Store;
pub use upstream::Upstream;

/// The tenant of a repository, a user or a token that names none.
pub const DEFAULT_TENANT: &str = "default";

#[derive(Debug, Default)]
pub struct Config {
    pub audit_log: Option<PathBuf>,
    pub repos: Vec<Repo>,
    pub upstreams: Vec<Upstream>,
    pub users: Vec<User>,
    pub oauth: Option<OAuth>,
    pub store: Option<Store>,
    pub models: Models,
    pub server: Server,
    pub limits: Limits,
}

impl Config {
    /// What holds when there is no configuration file: one tree, for its owner.
    pub fn for_tree(root: PathBuf) -> Self {
        let repo = Repo {
            name: root.file_name().map_or("root".into(), |name| name.to_string_lossy().into()),
            source: Source::Folder(root),
            link: None,
            tenant: None,
            readers: Vec::new(),
            rules: Vec::new(),
            history: DEFAULT_HISTORY,
            branches: Vec::new(),
            webhook_secret: None,
        };
        Self { repos: vec![repo], ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Repo {
    pub name: String,
    pub source: Source,
    /// A folder's path as it was given, if that has a symbolic link in it. A deployment may point
    /// the link elsewhere, and the repository then follows it.
    pub link: Option<PathBuf>,
    /// `None` only for the tree that is searched without a configuration.
    pub tenant: Option<String>,
    pub readers: Vec<String>,
    pub rules: Vec<Rule>,
    pub history: usize,
    /// Names and patterns of the branches and tags that are served. The first is a name, and the default.
    pub branches: Vec<String>,
    pub webhook_secret: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Folder(PathBuf),
    Remote(Remote),
}

impl Source {
    /// What stays the same when a credential changes.
    pub fn identity(&self) -> &OsStr {
        match self {
            Self::Folder(root) => root.as_os_str(),
            Self::Remote(remote) => remote.shown().as_ref(),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity().display().fmt(f)
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub path: String,
    pub readers: Vec<String>,
    /// Whether it may match no file.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Debug)]
pub struct User {
    pub name: String,
    pub tenant: String,
    pub groups: Vec<String>,
    /// A user without one exists only for `--as`.
    pub token_sha256: Option<[u8; 32]>,
}

impl User {
    pub fn principal(&self) -> Principal {
        Principal { tenant: self.tenant.clone(), groups: self.groups.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    pub issuer: String,
    pub resource: String,
    /// What a token's `aud` must hold, if that is not `resource`.
    pub audience: Option<String>,
    /// Advertised to clients, and all required of a token.
    #[serde(default)]
    pub scopes: Vec<String>,
    pub groups_claim: Option<String>,
    pub tenant_claim: Option<String>,
    /// For an issuer that publishes no metadata.
    pub jwks_uri: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Models {
    pub embedder: String,
    pub reranker: String,
    pub rerank_depth: usize,
}

impl Default for Models {
    fn default() -> Self {
        Self {
            embedder: DEFAULT_EMBEDDER.into(),
            reranker: DEFAULT_RERANKER.into(),
            rerank_depth: 16,
        }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Server {
    pub tls_certificate: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    pub behind_tls_proxy: bool,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub requests_per_second: NonZeroU32,
    pub burst: NonZeroU32,
    pub concurrent: NonZeroU32,
    pub concurrent_per_caller: NonZeroU32,
    pub body_bytes: NonZeroU32,
    pub deadline_ms: NonZeroU32,
}

impl Limits {
    pub fn deadline(&self) -> Duration {
        Duration::from_millis(self.deadline_ms.get().into())
    }
}

impl Default for Limits {
    fn default() -> Self {
        let cores = winze_base::threads::cores() as u32;
        let positive = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        Self {
            requests_per_second: positive(100),
            burst: positive(500),
            concurrent: positive((cores * 4).max(16)),
            concurrent_per_caller: positive((cores / 2).max(2)),
            body_bytes: positive(1 << 20),
            deadline_ms: positive(10_000),
        }
    }
}
