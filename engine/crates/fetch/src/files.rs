//! The files of one model, wherever they come from.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use winze_base::{Error, Result};

use super::hub::{Hub, LocalCopy, Wanted};
use super::pins::{self, PinnedModel};
use crate::cache::{self, Cache, Staging};
use crate::unusable;

/// Lists the files that the hub was asked for and does not have, one a line.
const ABSENT: &str = ".absent";
/// The draft of a file that is copied and not downloaded.
const ADOPTED: &str = "adopted";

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
        Self::among(&pins::MODELS, name, cache, hub)
    }

    pub(crate) fn among(
        pinned: &'static [PinnedModel],
        name: &'a str,
        cache: &'a Cache,
        hub: Hub,
    ) -> Result<Self> {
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
            pinned: pinned.iter().find(|model| model.name == name),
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
            if self.remote.as_ref().is_some_and(|remote| remote.hub.is_offline) {
                return offline(file);
            }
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
        let local = remote.hub.local_copy(self.name);
        if let Some(local) = &local
            && adopt(local, file, sha256, &staging)?
        {
            return staging.publish(ADOPTED, path).map(|()| true);
        }
        // The rest of a model that is not pinned must come from the same commit as what was adopted.
        let local = local.filter(|local| sha256.is_none() && local.main.is_some());
        let revision = local.as_ref().and_then(|local| local.main.as_deref()).unwrap_or(revision);
        if local.as_ref().is_some_and(|local| local.is_known_absent(file)) {
            remote.note_absent(file);
            return Ok(false);
        }
        if remote.hub.is_offline {
            // As for Hugging Face's tools, the model is then what they have. That is not remembered.
            return if local.is_some() { Ok(false) } else { Err(offline(file)) };
        }
        let wanted = Wanted { model: self.name, revision, file, sha256 };
        match remote.hub.download(&wanted, self.cache, &self.folder)? {
            Some(draft) => staging.publish(draft, path).map(|()| true),
            None if sha256.is_none() => {
                remote.note_absent(file);
                Ok(false)
            }
            None => {
                Err(wanted.failed(format_args!("the server does not have it at commit {revision}")))
            }
        }
    }
}

impl Remote {
    fn note_absent(&self, file: &str) {
        self.absent.borrow_mut().insert(file.to_owned());
        self.absent_grew.set(true);
    }
}

/// Copies `file` from Hugging Face's cache to [`ADOPTED`], if it is there with the right bytes. That
/// cache moves on and is cleaned out, and an index needs its model to stay the same.
fn adopt(local: &LocalCopy, file: &str, sha256: Option<&str>, staging: &Staging) -> Result<bool> {
    let versions = match sha256 {
        Some(_) => local.versions(file),
        None => local.at_main(file).into_iter().collect(),
    };
    let draft = staging.scratch().join(ADOPTED);
    for mut version in versions.iter().filter_map(|path| File::open(path).ok()) {
        let copied = File::create(&draft).and_then(|mut draft| io::copy(&mut version, &mut draft));
        copied.map_err(Error::io(&draft))?;
        if sha256.is_none() || sha256 == Some(&cache::sha256_of(&draft)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn offline(file: &str) -> Error {
    Error::Model(format!(
        "HF_HUB_OFFLINE is set, and neither winze's cache nor Hugging Face's has the right {file}; \
         unset it, or name a folder under [models]"
    ))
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
