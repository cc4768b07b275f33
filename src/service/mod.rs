//! The one retriever that the shell, MCP and HTTP share. Every call passes through here, where its
//! caller is given views of what they may read, and its line is written to the audit log.

mod arguments;
mod caller;
mod calls;
mod catalog;
mod kept;
mod mirror;
mod scope;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use anyhow::{Context, Result};
use winze_engine::model::Download;
use winze_engine::search::Budget;

pub use arguments::{DEFAULT_LIMIT, KindName, MAX_LIMIT, ModeName, ReadArguments, SearchArguments};
pub use caller::Caller;
pub use calls::{Call, Extent, Tally};
pub use catalog::{Catalog, Entry};
pub use kept::Kept;

use crate::config::{self, Config};
use crate::folders::{self, Folders};
use crate::forgotten::Ledger;
use crate::log;
use crate::reply::{Failure, Fault};

/// Who brings the indexes up to date.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upkeep {
    /// A command, which does so before it asks.
    Foreground,
    /// Threads that watch each tree, for a server.
    Background,
}

/// What stays the same across reloads.
pub struct Setup {
    pub folders: Folders,
    pub ledger: Arc<Ledger>,
    pub upkeep: Upkeep,
    /// Without a configuration, the folder that winze was started in. The path is canonical.
    pub start: Option<PathBuf>,
    pub on_download: Arc<dyn Fn(Download<'_>) + Send + Sync>,
}

pub struct Service {
    pub setup: Setup,
    current: RwLock<Arc<Catalog>>,
    file: Option<ConfigFile>,
    /// Why there is nothing to search, for a server that must still answer.
    refusal: Option<String>,
}

struct ConfigFile {
    path: PathBuf,
    /// The text, or the error, that was last acted on.
    seen: RwLock<Result<String, String>>,
    reloading: Mutex<()>,
    broken: AtomicBool,
}

impl Service {
    /// Serves one tree to its owner.
    pub fn for_tree(setup: Setup, root: PathBuf) -> Result<Self> {
        let catalog = Catalog::build(Config::for_tree(root), &setup, None)?;
        catalog.entries.iter().try_for_each(|entry| entry.kept().map(drop))?;
        Ok(Self { setup, current: Arc::new(catalog).into(), file: None, refusal: None })
    }

    /// Serves nothing, and tells every caller why.
    pub fn refusing(setup: Setup, why: String) -> Result<Self> {
        let catalog = Catalog::build(Config::default(), &setup, None)?;
        Ok(Self { setup, current: Arc::new(catalog).into(), file: None, refusal: Some(why) })
    }

    /// Serves what the file at `path` says, now and after each change to it.
    pub fn configured(setup: Setup, path: &Path) -> Result<Self> {
        // Links stay unresolved, since a deployment may swap one to change the file.
        let path = std::path::absolute(path)?;
        let seen = read(&path);
        let catalog = load(&path, &seen, &setup, None)?;
        let file =
            ConfigFile { path, seen: seen.into(), reloading: Mutex::new(()), broken: false.into() };
        Ok(Self { setup, current: Arc::new(catalog).into(), file: Some(file), refusal: None })
    }

    pub fn is_configured(&self) -> bool {
        self.file.is_some()
    }

    /// Whether the file on disk was refused, and an older one is in force.
    pub fn is_config_broken(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.broken.load(Relaxed))
    }

    /// The catalog as of the last look at the file. Never blocks.
    pub fn last_catalog(&self) -> Arc<Catalog> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The catalog that the file describes right now. It compares the text, because a rule can change
    /// with no change of size or time.
    pub fn catalog(&self) -> Arc<Catalog> {
        if let Some(file) = &self.file
            && !file.has_seen(&read(&file.path))
        {
            self.reload(file);
        }
        self.last_catalog()
    }

    fn reload(&self, file: &ConfigFile) {
        let _alone = file.reloading.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = read(&file.path);
        if file.has_seen(&text) {
            return;
        }
        // The first half of a file that is being saved may be valid, and lack its strictest rules.
        for _ in 0..20 {
            std::thread::sleep(Duration::from_millis(15));
            if std::mem::replace(&mut text, read(&file.path)) == text {
                break;
            }
        }
        let loaded = load(&file.path, &text, &self.setup, Some(&self.last_catalog()));
        file.broken.store(loaded.is_err(), Relaxed);
        match loaded {
            Ok(catalog) => {
                *self.current.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(catalog);
                log::note(format_args!("reloaded {}", file.path.display()));
            }
            Err(error) => {
                log::error(format_args!("{error:#}; the last good configuration stays in force"))
            }
        }
        *file.seen.write().unwrap_or_else(PoisonError::into_inner) = text;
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

impl ConfigFile {
    fn has_seen(&self, text: &Result<String, String>) -> bool {
        *self.seen.read().unwrap_or_else(PoisonError::into_inner) == *text
    }
}

fn read(path: &Path) -> Result<String, String> {
    fs::read_to_string(path).map_err(|error| error.to_string())
}

fn load(
    path: &Path,
    text: &Result<String, String>,
    setup: &Setup,
    last: Option<&Catalog>,
) -> Result<Catalog> {
    let build = || {
        let text = text.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?;
        let config = config::parse(text, path.parent().unwrap_or(path))?;
        let resolved = crate::paths::resolve(path)?;
        for repo in &config.repos {
            let root = setup.folders.root(repo);
            folders::ensure_outside(
                &root,
                &resolved,
                "the configuration",
                "move it out of the tree",
            )?;
        }
        Catalog::build(config, setup, last)
    };
    build().with_context(|| path.display().to_string())
}
