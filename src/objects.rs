//! Object stores, through `object_store`: S3, Google Cloud Storage, Azure, or a folder.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    ClientConfigKey, GetOptions, GetRange, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
};
use percent_encoding::percent_decode_str;
use tokio::runtime::Runtime;
use winze_engine::remote::{Bucket, Object};

use crate::config::{DEFAULT_TENANT, Repo, Store};

/// The longest wait for a small request, or for the next piece of a download.
const PATIENCE: Duration = Duration::from_secs(30);
/// The longest that one file may take.
const LONGEST_TRANSFER: &str = "1h";
/// How many times a download that has broken off goes on from where it was.
const RESUMPTIONS: usize = 5;

/// Callers wait on threads of their own, so this has only the connections to look after.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("store")
        .enable_all()
        .build()
});

fn wait<T>(
    longest: Duration,
    work: impl Future<Output = object_store::Result<T>>,
) -> io::Result<T> {
    let runtime = RUNTIME.as_ref().map_err(|why| io::Error::new(why.kind(), why.to_string()))?;
    let done = runtime.block_on(async { tokio::time::timeout(longest, work).await });
    Ok(done.map_err(|_| io::Error::new(io::ErrorKind::TimedOut, "the store does not answer"))??)
}

/// A store, below the prefix that its URL gives.
#[derive(Clone)]
pub struct Connected {
    pub settings: Store,
    store: Arc<dyn ObjectStore>,
    prefix: Path,
    url: String,
}

impl Connected {
    /// Nothing is asked of the store yet.
    pub fn open(settings: &Store) -> Result<Self> {
        let url = &settings.url;
        let retry =
            RetryConfig { max_retries: 4, retry_timeout: PATIENCE, ..RetryConfig::default() };
        let (text, timeout) = (url.as_str(), ClientConfigKey::Timeout);
        let store: Arc<dyn ObjectStore> = match url.scheme() {
            "s3" => Arc::new(
                AmazonS3Builder::from_env()
                    .with_url(text)
                    .with_retry(retry)
                    .with_config(AmazonS3ConfigKey::Client(timeout), LONGEST_TRANSFER)
                    .build()?,
            ),
            "gs" => Arc::new(
                GoogleCloudStorageBuilder::from_env()
                    .with_url(text)
                    .with_retry(retry)
                    .with_config(GoogleConfigKey::Client(timeout), LONGEST_TRANSFER)
                    .build()?,
            ),
            "az" => Arc::new(
                MicrosoftAzureBuilder::from_env()
                    .with_url(text)
                    .with_retry(retry)
                    .with_config(AzureConfigKey::Client(timeout), LONGEST_TRANSFER)
                    .build()?,
            ),
            "file" => Arc::new(LocalFileSystem::new().with_fsync(true)),
            other => bail!("{other}:// is no kind of store"),
        };
        Ok(Self {
            settings: settings.clone(),
            store,
            prefix: Path::from_url_path(url.path())?,
            url: text.trim_end_matches('/').into(),
        })
    }

    /// The tenant and name of each repository that it has.
    pub fn repositories(&self) -> Result<Vec<(String, String)>> {
        let folders = |path: &Path| {
            wait(PATIENCE, self.store.list_with_delimiter(Some(path))).map(|it| it.common_prefixes)
        };
        let name = |path: &Path| {
            percent_decode_str(path.filename().unwrap_or_default()).decode_utf8_lossy().into_owned()
        };
        let mut found = Vec::new();
        for tenant in folders(&self.prefix).context(self.url.clone())? {
            found.extend(
                folders(&tenant)
                    .context(self.url.clone())?
                    .iter()
                    .map(|repo| (name(&tenant), name(repo))),
            );
        }
        Ok(found)
    }

    pub fn place_of(&self, repo: &Repo) -> Place {
        self.place(repo.tenant.as_deref().unwrap_or(DEFAULT_TENANT), &repo.name)
    }

    /// The place of one repository. Whatever its names hold, it lies within no other's.
    pub fn place(&self, tenant: &str, name: &str) -> Place {
        let place = Path::from_iter([tenant, name]);
        let prefix = self.prefix.parts().chain(place.parts()).collect();
        Place {
            within: Self { prefix, url: format!("{}/{place}", self.url), ..self.clone() },
            place: place.into(),
        }
    }
}

pub struct Place {
    within: Connected,
    place: String,
}

impl Place {
    fn path(&self, folder: &str, name: &str) -> Path {
        self.within.prefix.clone().join(folder).join(name)
    }

    fn download_rest(
        &self,
        path: &Path,
        to: &mut std::fs::File,
        received: &dyn Fn(u64),
    ) -> io::Result<()> {
        let range = Some(to.metadata()?.len()).filter(|&held| held > 0).map(GetRange::Offset);
        let options = GetOptions { range, ..GetOptions::default() };
        let mut pieces = wait(PATIENCE, self.within.store.get_opts(path, options))?.into_stream();
        while let Some(piece) = wait(PATIENCE, pieces.try_next())? {
            to.write_all(&piece)?;
            received(piece.len() as u64);
        }
        Ok(())
    }
}

impl Bucket for Place {
    fn place(&self) -> &str {
        &self.place
    }

    fn url(&self) -> String {
        self.within.url.clone()
    }

    fn list(&self, folder: &str, after: &str) -> io::Result<Vec<Object>> {
        let (store, within) = (&self.within.store, self.within.prefix.clone().join(folder));
        let listed = match after {
            "" => wait(PATIENCE, async { store.list(Some(&within)).try_collect::<Vec<_>>().await }),
            _ => wait(PATIENCE, async {
                store.list_with_offset(Some(&within), &self.path(folder, after)).try_collect().await
            }),
        };
        let own = listed?.into_iter().filter(|it| it.location.parent().as_ref() == Some(&within));
        Ok(own
            .filter_map(|it| {
                Some(Object {
                    name: it.location.filename()?.into(),
                    size: it.size,
                    modified: it.last_modified.into(),
                })
            })
            .collect())
    }

    fn get(&self, folder: &str, name: &str) -> io::Result<Vec<u8>> {
        wait(PATIENCE, async {
            self.within.store.get(&self.path(folder, name)).await?.bytes().await
        })
        .map(Into::into)
    }

    fn download(
        &self,
        folder: &str,
        name: &str,
        to: &std::path::Path,
        received: &dyn Fn(u64),
    ) -> io::Result<()> {
        winze_storage::create_private_folder(to.parent().unwrap_or(to))?;
        let (path, mut file) =
            (self.path(folder, name), OpenOptions::new().append(true).create(true).open(to)?);
        for _ in 0..RESUMPTIONS {
            let before = file.metadata()?.len();
            match self.download_rest(&path, &mut file, received) {
                Err(_) if file.metadata()?.len() > before => {}
                done => return done,
            }
        }
        self.download_rest(&path, &mut file, received)
    }

    fn put(&self, folder: &str, name: &str, bytes: &[u8]) -> io::Result<()> {
        // A folder that will hold source is its owner's alone.
        if let Some(folder) = self.within.settings.folder() {
            winze_storage::create_private_folder(&folder)?;
        }
        // Even a slow line carries this much a second.
        let longest = PATIENCE + Duration::from_secs(bytes.len() as u64 / (64 << 10));
        wait(longest, self.within.store.put(&self.path(folder, name), bytes.to_vec().into()))
            .map(drop)
    }

    fn create(&self, folder: &str, name: &str, bytes: &[u8]) -> io::Result<bool> {
        wait(PATIENCE, async {
            match self
                .within
                .store
                .put_opts(&self.path(folder, name), bytes.to_vec().into(), PutMode::Create.into())
                .await
            {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                created => created.map(|_| true),
            }
        })
    }

    fn delete(&self, folder: &str, name: &str) -> io::Result<()> {
        match wait(PATIENCE, self.within.store.delete(&self.path(folder, name))) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(()),
            deleted => deleted,
        }
    }
}
