//! The files of one model, wherever they come from.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use winze_base::{Error, Result};

use super::hub::{self, Hub};
use super::pins::{self, PinnedModel};
use crate::cache::{self, Cache, Staging};
use crate::unusable;

/// Lists the files that the hub was asked for and does not have, one a line.
const ABSENT: &str = ".absent";

pub struct ModelFiles<'a> {
    pub name: &'a str,
    pub cache: &'a Cache,
    folder: PathBuf,
    remote: Option<Remote>,
}

struct Remote {
    hub: Hub,
    pinned: Option<&'static PinnedModel>,
    absent: RefCell<BTreeSet<String>>,
    absent_grew: Cell<bool>,
}

impl<'a> ModelFiles<'a> {
    pub fn open(name: &'a str, cache: &'a Cache, hub: Hub) -> Result<Self> {
        if name.starts_with(['/', '.']) {
            let folder = Path::new(name).canonicalize().ok().filter(|path| path.is_dir());
            let folder = folder.ok_or_else(|| {
                Error::Model("there is no such folder; correct its path under [models]".into())
            })?;
            return Ok(Self { name, cache, folder, remote: None });
        }
        if !is_plain_path(name) || name.matches('/').count() > 1 {
            return Err(Error::Model(
                "that names no model; give a Hugging Face name such as owner/model, or a folder \
                 that starts with / or ./"
                    .into(),
            ));
        }
        let folder = cache.path("models").join(name);
        let absent = fs::read_to_string(folder.join(ABSENT)).unwrap_or_default();
        let remote = Remote {
            hub,
            pinned: pins::MODELS.iter().find(|model| model.name == name),
            absent: RefCell::new(absent.lines().map(String::from).collect()),
            absent_grew: Cell::new(false),
        };
        Ok(Self { name, cache, folder, remote: Some(remote) })
    }

    /// The path of a file, which is downloaded if need be. `None` if the model has no such file.
    pub fn find(&self, file: &str) -> Result<Option<PathBuf>> {
        if !is_plain_path(file) {
            return Err(unusable(format_args!("it refers to a file outside itself, {file:?}")));
        }
        let path = self.folder.join(file);
        let found = match &self.remote {
            Some(remote) => self.fetch(remote, file, &path)?,
            None => path.is_file(),
        };
        Ok(found.then_some(path))
    }

    pub fn require(&self, file: &str) -> Result<PathBuf> {
        self.find(file)?.ok_or_else(|| {
            Error::Model(format!(
                "it has no {file}; check its name under [models] (a folder starts with / or ./)"
            ))
        })
    }

    pub fn text(&self, file: &str) -> Result<Option<String>> {
        self.find(file)?.map(|path| read_text(&path)).transpose()
    }

    pub fn json<T: DeserializeOwned>(&self, file: &str) -> Result<Option<T>> {
        self.find(file)?.map(|path| Self::parse(&path)).transpose()
    }

    pub fn parse<T: DeserializeOwned>(path: &Path) -> Result<T> {
        serde_json::from_str(&read_text(path)?)
            .map_err(|why| unusable(format_args!("{}: {why}", path.display())))
    }

    /// Spares later starts from asking for the files that were not there. Call it only once the
    /// model has loaded, since a model that is broken or not yet published may still gain them.
    pub fn remember_absent(&self) -> Result<()> {
        let Some(remote) = self.remote.as_ref().filter(|remote| remote.absent_grew.get()) else {
            return Ok(());
        };
        let lines: String = remote.absent.borrow().iter().map(|file| format!("{file}\n")).collect();
        let path = self.folder.join(ABSENT);
        cache::FILES.replace_without_sync(&path, lines.as_bytes())
    }

    fn fetch(&self, remote: &Remote, file: &str, path: &Path) -> Result<bool> {
        let (revision, sha256) = match remote.pinned {
            Some(model) => match model.files.iter().find(|(name, _)| *name == file) {
                Some(&(_, sha256)) => (model.commit, Some(sha256)),
                None => return Ok(false),
            },
            None if remote.absent.borrow().contains(file) => return Ok(false),
            None => ("main", None),
        };
        let cached = || sha256.map_or(path.is_file(), |sha256| self.cache.holds(path, sha256));
        if cached() {
            return Ok(true);
        }
        let staging = Staging::enter(self.cache, &self.folder)?;
        if cached() {
            return Ok(true);
        }
        let failed = |why| Error::Model(format!("cannot download {file}: {why}; {}", hub::MEND));
        let Some(body) = remote.hub.get(self.name, revision, file)? else {
            if sha256.is_some() {
                return Err(failed(format!("the server does not have it at commit {revision}")));
            }
            remote.absent.borrow_mut().insert(file.to_owned());
            remote.absent_grew.set(true);
            return Ok(false);
        };
        // A network's sign-in page would otherwise stay in the cache for good.
        if body.mime_type() == Some("text/html") {
            return Err(failed("the server answered with a web page".into()));
        }
        let label = format!("{}/{file}", self.name);
        let mut progress = self.cache.progress(&label, body.content_length());
        let mut draft = File::create(staging.scratch().join("draft")).map_err(Error::io(path))?;
        let found = cache::copy_hashing(&mut body.into_reader(), &mut draft, |n| progress.set(n))
            .map_err(|why| failed(why.to_string()))?;
        if let Some(sha256) = sha256.filter(|&sha256| sha256 != found) {
            return Err(failed(format!("it has SHA-256 {found}, not {sha256}")));
        }
        staging.publish("draft", path)?;
        Ok(true)
    }
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(Error::io(path))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Whether `path` means the same in a URL and on disk, and stays below where it is joined.
fn is_plain_path(path: &str) -> bool {
    path.split('/').all(|part| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    })
}
