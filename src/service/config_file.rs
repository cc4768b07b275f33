//! The configuration file, which is read for every call.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use winze_base::lock;

use super::{Catalog, Setup};
use crate::config::{self, Config};
use crate::folders;
use crate::reply::{Failure, Fault};

/// A text, or why there is none.
type Read = Result<String, String>;

pub struct ConfigFile {
    path: PathBuf,
    /// What was last acted on.
    seen: RwLock<Read>,
    /// Held for each reload.
    last_good: Mutex<String>,
    broken: AtomicBool,
}

impl ConfigFile {
    pub fn open(path: &Path, setup: &Setup) -> Result<(Self, Catalog)> {
        // Links stay unresolved, since a deployment may swap one to change the file.
        let path = std::path::absolute(path)?;
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let (seen, last_good) = (Ok(text.clone()).into(), text.clone().into());
        let file = Self { path, seen, last_good, broken: false.into() };
        let catalog = file.load(&text, setup, None, |_| {})?;
        Ok((file, catalog))
    }

    pub fn is_broken(&self) -> bool {
        self.broken.load(Relaxed)
    }

    /// Makes `current` what the file describes right now. It compares the text, because a rule can
    /// change with no change of size or time. Without a text, nobody can say what was revoked.
    pub fn apply(&self, setup: &Setup, current: &RwLock<Arc<Catalog>>) -> Result<(), Failure> {
        let mut text = self.read();
        if !self.has_seen(&text) {
            text = self.reload(setup, current);
        }
        text.map(drop).map_err(|_| {
            Fault::Unavailable.because(
                "the configuration cannot be read, so the call is refused; the server's log says why",
            )
        })
    }

    fn read(&self) -> Read {
        let text = fs::read(&self.path).map_err(|error| error.to_string())?;
        let text = String::from_utf8(text).map_err(|error| error.to_string())?;
        if text.trim().is_empty() { Err("the file is empty".into()) } else { Ok(text) }
    }

    fn has_seen(&self, text: &Read) -> bool {
        *self.seen.read().unwrap_or_else(PoisonError::into_inner) == *text
    }

    fn reload(&self, setup: &Setup, current: &RwLock<Arc<Catalog>>) -> Read {
        let mut last_good = lock(&self.last_good);
        let mut text = self.read();
        if self.has_seen(&text) {
            return text;
        }
        // The first half of a file that is being saved may be valid, and lack its strictest rules.
        // Some editors also leave it missing or empty for a moment.
        for _ in 0..20 {
            std::thread::sleep(Duration::from_millis(15));
            if std::mem::replace(&mut text, self.read()) == text && text.is_ok() {
                break;
            }
        }
        let last = current.read().unwrap_or_else(PoisonError::into_inner).clone();
        let loaded = text.as_ref().map_err(|why| anyhow!("{}: {why}", self.path.display()));
        let loaded = loaded.and_then(|text| match self.load(text, setup, Some(&last), |_| {}) {
            Ok(catalog) => {
                last_good.clone_from(text);
                tracing::info!("reloaded {}", self.path.display());
                Ok(catalog)
            }
            Err(error) => {
                tracing::error!("{error:#}; the last good configuration stays in force");
                self.load(&last_good, setup, Some(&last), |config| revoke(config, text))
            }
        });
        self.broken.store(text.as_ref() != Ok(&*last_good), Relaxed);
        match loaded {
            Ok(catalog) => {
                *current.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(catalog);
            }
            Err(error) => {
                tracing::error!("{error:#}; calls are refused until that is mended");
                self.broken.store(true, Relaxed);
                text = text.and(Err(error.to_string()));
            }
        }
        self.seen.write().unwrap_or_else(PoisonError::into_inner).clone_from(&text);
        text
    }

    fn load(
        &self,
        text: &str,
        setup: &Setup,
        last: Option<&Catalog>,
        amend: impl FnOnce(&mut Config),
    ) -> Result<Catalog> {
        let build = || {
            let mut config = config::parse(text, self.path.parent().unwrap_or(&self.path))?;
            let resolved = crate::paths::resolve(&self.path)?;
            for repo in &config.repos {
                let root = setup.folders.root(repo);
                folders::ensure_outside(
                    &root,
                    &resolved,
                    "the configuration",
                    "move it out of the tree",
                )?;
            }
            amend(&mut config);
            Catalog::build(config, setup, last)
        };
        build().with_context(|| self.path.display().to_string())
    }
}

/// Takes out of the last good configuration the users, tokens, upstreams and issuer that a `broken` edit of it no
/// longer names, so that a slip elsewhere in the file cannot undo a revocation.
fn revoke(config: &mut Config, broken: &str) {
    // The file may not parse, so this goes by what stands between quotes on each line.
    let lines = broken.lines().filter(|line| !line.trim_start().starts_with('#'));
    let pieces = lines.flat_map(|line| {
        let pieces = line.split(['"', '\'']).enumerate();
        pieces.take_while(|(at, piece)| at % 2 == 1 || !piece.contains('#'))
    });
    let named: HashSet<_> = pieces.map(|(_, piece)| piece.trim().to_lowercase()).collect();
    let names = |value: &str| {
        value.split(['"', '\'']).all(|piece| named.contains(&piece.trim().to_lowercase()))
    };
    // A text that shares no name with the configuration is no edit of it, and tells nothing.
    let users = config.users.iter().map(|user| &user.name);
    if !config.repos.iter().map(|repo| &repo.name).chain(users).any(|name| names(name)) {
        return;
    }
    config.users.retain(|user| {
        let stays =
            names(&user.name) && user.token_sha256.is_none_or(|hash| names(&hex::encode(hash)));
        if !stays {
            tracing::warn!("{:?} or their token is gone, and is revoked", user.name);
        }
        stays
    });
    config.upstreams.retain(|upstream| names(&upstream.name));
    if config.oauth.take_if(|oauth| !names(&oauth.issuer)).is_some() {
        tracing::warn!("the OAuth issuer is gone, so its tokens are refused");
    }
}
