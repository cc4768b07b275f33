//! Another winze server, whose repositories are searched too.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;
use url::Url;
use winze_engine::access::Principal;

use super::{Config, DEFAULT_TENANT, is_private_channel};

/// Holds the token of `winze --server`.
const TOKEN: &str = "WINZE_TOKEN";
const DEFAULT_TIMEOUT_MS: NonZeroU32 = NonZeroU32::new(5_000).unwrap();
/// How long the shell waits for its server, which has a deadline of its own.
const SHELL_TIMEOUT_MS: NonZeroU32 = NonZeroU32::new(120_000).unwrap();

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    /// Empty only for the server of `winze --server`.
    pub name: String,
    url: String,
    pub token_env: String,
    tenant: Option<String>,
    #[serde(default)]
    readers: Vec<String>,
    timeout_ms: Option<NonZeroU32>,
}

impl Upstream {
    pub(super) fn check(&self) -> Result<()> {
        let is_word = |text: &str, more: &str| {
            (1..=40).contains(&text.len())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || more.contains(c))
        };
        ensure!(
            is_word(&self.name, "-_"),
            "an upstream's name has 1 to 40 letters, digits, `-` or `_`"
        );
        ensure!(
            is_word(&self.token_env, "_"),
            "`token_env` is the name of the environment variable that holds the token"
        );
        ensure!(
            self.tenant.as_deref() != Some(""),
            "`tenant` is empty; name one or leave the key out"
        );
        self.check_url("`url`")
    }

    fn check_url(&self, key: &str) -> Result<()> {
        ensure!(
            is_private_channel(&self.url),
            "{key} must be an https URL, or http on loopback, since a token is sent there"
        );
        let url = Url::parse(&self.url)?;
        ensure!(
            url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none(),
            "{key} takes no user, password, query or fragment; the token comes from {}",
            self.token_env
        );
        Ok(())
    }

    /// The URL that the server's paths are added to. Clients know the one that ends in `/mcp`.
    pub fn base(&self) -> String {
        let url = String::from(Url::parse(&self.url).expect("it was checked"));
        let url = url.trim_end_matches('/');
        url.strip_suffix("/mcp").filter(|base| !base.ends_with('/')).unwrap_or(url).into()
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS).get().into())
    }

    pub fn admits(&self, who: &Principal) -> bool {
        who.tenant == self.tenant.as_deref().unwrap_or(DEFAULT_TENANT)
            && who.groups.iter().any(|group| self.readers.contains(group))
    }
}

impl Config {
    /// What `winze --server` runs with: no repository, and one upstream.
    pub fn for_server(url: &str) -> Result<Self> {
        let upstream = Upstream {
            name: String::new(),
            url: url.into(),
            token_env: TOKEN.into(),
            tenant: None,
            readers: Vec::new(),
            timeout_ms: Some(SHELL_TIMEOUT_MS),
        };
        upstream.check_url("--server")?;
        let mut config = Self { upstreams: vec![upstream], ..Self::default() };
        config.limits.deadline_ms = SHELL_TIMEOUT_MS;
        Ok(config)
    }
}
