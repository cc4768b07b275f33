//! Hugging Face, or a mirror of it, under the variables that its own tools read.

mod download;
mod local;
mod retry;

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use download::Wanted;
pub(crate) use local::LocalCopy;
use reqwest::blocking::{Client, RequestBuilder};
use winze_base::{Error, Result};

use crate::http::{Proxies, explain};
use crate::{Variables, environment, first_set};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A large file may take any time in all, but may not stall for longer than this.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Hub {
    endpoint: String,
    token: Option<String>,
    /// Where `hf auth login` saves a token.
    token_file: Option<PathBuf>,
    /// The saved token is sent only once the hub has asked for one. It may have expired, and a
    /// mirror of public models has no business with it.
    was_refused: Cell<bool>,
    /// The cache of Hugging Face's own tools.
    local: Option<PathBuf>,
    pub(crate) is_offline: bool,
    /// The wait before the first retry.
    pub(crate) first_wait: Duration,
    proxies: Proxies,
    /// Most starts download nothing, and a client costs a thread and the system's certificates.
    client: OnceCell<Client>,
}

impl Hub {
    pub fn from_env() -> Self {
        Self::new(&environment)
    }

    pub(crate) fn new(variables: Variables<'_>) -> Self {
        let text = |names: &[&str]| first_set(variables, names).map(|(_, value)| value);
        let is_on = |names: &[&str]| {
            text(names).is_some_and(|it| ["1", "ON", "YES", "TRUE"].contains(&&*it.to_uppercase()))
        };
        let user = text(&["HOME"]).map(PathBuf::from);
        let path = |names: &[&str]| {
            let path = PathBuf::from(text(names)?);
            match path.strip_prefix("~") {
                Ok(rest) => Some(user.as_ref()?.join(rest)),
                Err(_) => Some(path),
            }
        };
        let home = path(&["HF_HOME"]).or_else(|| {
            let caches = path(&["XDG_CACHE_HOME"]).or_else(|| Some(user.as_ref()?.join(".cache")));
            Some(caches?.join("huggingface"))
        });
        let at_home = |name| Some(home.as_ref()?.join(name));
        let endpoint = text(&["HF_ENDPOINT"]).unwrap_or_else(|| "https://huggingface.co".into());
        Self {
            endpoint: endpoint.trim_end_matches('/').into(),
            token: text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]),
            token_file: (path(&["HF_TOKEN_PATH"]).or_else(|| at_home("token")))
                .filter(|_| !is_on(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"])),
            was_refused: Cell::new(false),
            local: path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]).or_else(|| at_home("hub")),
            is_offline: is_on(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]),
            first_wait: Duration::from_secs(1),
            proxies: Proxies::of(variables),
            client: OnceCell::new(),
        }
    }

    /// What Hugging Face's own tools have of `model`.
    pub(crate) fn local_copy(&self, model: &str) -> Option<LocalCopy> {
        LocalCopy::find(self.local.as_deref()?, model)
    }

    /// reqwest drops the token at a redirect to another origin, as to the hosts of large files.
    fn get(&self, path: &str) -> Result<RequestBuilder> {
        let request = self.client()?.get(format!("{}/{path}", self.endpoint));
        let saved = || self.saved_token().filter(|_| self.was_refused.get());
        Ok(match self.token.clone().or_else(saved) {
            Some(token) => request.bearer_auth(token),
            None => request,
        })
    }

    /// Has later requests carry the saved token. Returns whether that changes them.
    fn sign_in(&self) -> bool {
        !self.was_refused.replace(true) && self.token.is_none() && self.saved_token().is_some()
    }

    fn saved_token(&self) -> Option<String> {
        read_trimmed(self.token_file.as_ref()?)
    }

    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = self.proxies.client()?.connect_timeout(CONNECT_TIMEOUT).timeout(STALL_TIMEOUT);
        let client = client.build().map_err(|why| Error::Model(explain(&why)))?;
        Ok(self.client.get_or_init(|| client))
    }
}

fn read_trimmed(file: &Path) -> Option<String> {
    Some(std::fs::read_to_string(file).ok()?.trim().to_owned()).filter(|text| !text.is_empty())
}
