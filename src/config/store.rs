//! `[store]`: the object store that indexes are published to.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use url::Url;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoreTable {
    url: String,
    poll_seconds: Option<NonZeroU32>,
    grace_seconds: Option<NonZeroU32>,
    cache_megabytes: Option<NonZeroU32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Store {
    pub url: Url,
    /// How often a replica looks for a new edition.
    pub poll: Duration,
    /// How long files are kept once no edition needs them.
    pub grace: Duration,
    /// The most that a replica keeps on its disk.
    pub cache_bytes: u64,
}

impl Store {
    /// The store at `url`, with the default settings.
    pub fn at(url: &str) -> Result<Self> {
        Self::try_from(StoreTable {
            url: url.into(),
            poll_seconds: None,
            grace_seconds: None,
            cache_megabytes: None,
        })
    }

    /// The folder of a `file://` store, past any symbolic links.
    pub fn folder(&self) -> Option<PathBuf> {
        let folder = self.url.to_file_path().ok().filter(|_| self.url.scheme() == "file")?;
        crate::paths::resolve(&folder).ok()
    }
}

impl TryFrom<StoreTable> for Store {
    type Error = anyhow::Error;

    fn try_from(table: StoreTable) -> Result<Self> {
        let or =
            |given: Option<NonZeroU32>, default| given.map_or(default, |it| u64::from(it.get()));
        Ok(Self {
            url: parse_url(&table.url)?,
            poll: Duration::from_secs(or(table.poll_seconds, 1)),
            grace: Duration::from_secs(or(table.grace_seconds, 24 * 3600)),
            cache_bytes: or(table.cache_megabytes, 50_000) * 1_000_000,
        })
    }
}

/// Checks that `text` names a store. It is not quoted in the error, since it may hold a credential.
fn parse_url(text: &str) -> Result<Url> {
    let url =
        Url::parse(text).ok().filter(|url| matches!(url.scheme(), "s3" | "gs" | "az" | "file"));
    let url = url.context("a store is s3://BUCKET/PREFIX, gs://BUCKET/PREFIX, az://CONTAINER/PREFIX or file:///FOLDER")?;
    ensure!(
        url.username().is_empty() && url.password().is_none() && url.query().is_none(),
        "a store's credentials come from its environment, and not from its URL"
    );
    ensure!(
        url.has_host() != (url.scheme() == "file"),
        "a store's URL needs a bucket, or after file:// a path from the root"
    );
    Ok(url)
}
