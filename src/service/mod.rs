//! The one retriever that the shell, MCP and HTTP share. Every call passes through here, where its
//! caller is given views of what they may read, and its line is written to the audit log.

mod arguments;
mod audited;
mod caller;
mod calls;
mod catalog;
mod config_file;
mod follower;
mod git;
mod granted;
mod lenient;
mod mirror;
mod open_repo;
mod poller;
mod publisher;
mod read;
mod readying;
mod replica;
mod route;
mod rules;

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Result;
use winze_engine::Budget;
use winze_engine::model::Download;
use winze_source::find_root;

pub use arguments::{
    KindName, MAX_CONTEXT, MAX_LIMIT, ModeName, NoArguments, ReadArguments, SearchArguments,
};
pub use audited::Call;
pub use caller::Caller;
pub use calls::{Extent, Tally};
pub use catalog::{Catalog, ServedRepo};
pub use open_repo::OpenRepo;
pub use route::wire;

use self::config_file::ConfigFile;
use crate::config::Config;
use crate::folders::Folders;
use crate::forgotten::Ledger;
use crate::paths::is_too_wide;
use crate::reply::{Failure, Fault};

/// Who brings the indexes up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upkeep {
    /// A command, which does so before it asks.
    Foreground,
    /// Threads that watch each tree, for a server.
    Background,
}

/// What a process does with a configured store by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Nothing.
    Bystander,
    /// It publishes each change.
    Writer,
    /// It copies its indexes from there, and reads no source.
    Replica,
}

/// What stays the same across reloads.
#[derive(Clone)]
pub struct Setup {
    pub folders: Folders,
    pub ledger: Arc<Ledger>,
    pub upkeep: Upkeep,
    /// Whether only the owner calls, on this machine, and so may have any revision indexed.
    pub is_local: bool,
    pub role: Role,
    /// Without a configuration, the folder that winze was started in. The path is canonical.
    pub start: Option<PathBuf>,
    pub on_download: Arc<dyn Fn(Download<'_>) + Send + Sync>,
}

pub struct Service {
    pub setup: Setup,
    current: RwLock<Arc<Catalog>>,
    file: Option<ConfigFile>,
    /// Why there is nothing to search until the client names some trees.
    refusal: Option<String>,
}

impl Service {
    /// Serves one tree to its owner.
    pub fn for_tree(setup: Setup, root: PathBuf, link: Option<PathBuf>) -> Result<Self> {
        let mut config = Config::for_tree(root);
        config.repos[0].link = link;
        let catalog = Catalog::build(config, &setup, None)?;
        catalog.repos.iter().try_for_each(|served| served.open().map(drop))?;
        Ok(Self { setup, current: Arc::new(catalog).into(), file: None, refusal: None })
    }

    /// Passes every call on to the server at `url`.
    pub fn for_server(setup: Setup, url: &str) -> Result<Self> {
        let catalog = Catalog::build(Config::for_server(url)?, &setup, None)?;
        Ok(Self { setup, current: Arc::new(catalog).into(), file: None, refusal: None })
    }

    /// Serves nothing, and tells every caller why.
    pub fn refusing(setup: Setup, why: String) -> Result<Self> {
        let catalog = Catalog::build(Config::default(), &setup, None)?;
        Ok(Self { setup, current: Arc::new(catalog).into(), file: None, refusal: Some(why) })
    }

    /// Whether it was started with nothing to serve, and depends on its client's roots.
    pub fn takes_roots(&self) -> bool {
        self.refusal.is_some()
    }

    /// Serves the trees around `folders` from now on, less any that are too wide.
    pub fn serve_roots(&self, folders: &[PathBuf]) -> Result<()> {
        let mut config = Config::default();
        for root in folders
            .iter()
            .filter(|it| it.is_dir())
            .flat_map(|it| find_root(it))
            .filter(|it| !is_too_wide(it))
        {
            let mut repo = Config::for_tree(root).repos.remove(0);
            if config.repos.iter().all(|other| other.source != repo.source) {
                if config.repos.iter().any(|other| other.name == repo.name) {
                    repo.name += &format!("-{}", config.repos.len() + 1);
                }
                config.repos.push(repo);
            }
        }
        let catalog = Arc::new(Catalog::build(config, &self.setup, Some(&self.last_catalog()))?);
        // The last one is dropped after the lock is, since that waits for its work to stop.
        let _last = std::mem::replace(
            &mut *self.current.write().unwrap_or_else(PoisonError::into_inner),
            catalog,
        );
        Ok(())
    }

    fn refusal(&self, catalog: &Catalog) -> Option<&str> {
        self.refusal.as_deref().filter(|_| catalog.repos.is_empty())
    }

    /// Serves what the file at `path` says, now and after each change to it.
    pub fn configured(setup: Setup, path: &Path) -> Result<Self> {
        let (file, catalog) = ConfigFile::open(path, &setup)?;
        Ok(Self { setup, current: Arc::new(catalog).into(), file: Some(file), refusal: None })
    }

    pub fn is_configured(&self) -> bool {
        self.file.is_some()
    }

    /// Whether the file on disk was refused, and an older one is in force.
    pub fn is_config_broken(&self) -> bool {
        self.file.as_ref().is_some_and(ConfigFile::is_broken)
    }

    /// The catalog as of the last look at the file. Never blocks.
    pub fn last_catalog(&self) -> Arc<Catalog> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The catalog that the file describes right now. It fails while the file cannot be read.
    pub fn catalog(&self) -> Result<Arc<Catalog>, Failure> {
        self.file.iter().try_for_each(|file| file.apply(&self.setup, &self.current))?;
        Ok(self.last_catalog())
    }

    /// The time that one call may take, from now.
    pub fn budget(&self) -> Budget {
        Budget::within(self.last_catalog().config.limits.deadline())
    }

    /// Runs `work` off the event loop. Dropping the future cancels it.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &Budget) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        struct CancelOnDrop(Budget);
        impl Drop for CancelOnDrop {
            fn drop(&mut self) {
                self.0.cancel();
            }
        }
        let (service, budget) = (self.clone(), self.budget());
        let _cancel = CancelOnDrop(budget.clone());
        let done = tokio::task::spawn_blocking(move || work(&service, &budget)).await;
        done.unwrap_or_else(|_| {
            Err(Fault::Unavailable.because("the call failed; the server's log says why"))
        })
    }
}
