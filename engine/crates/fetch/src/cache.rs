//! The folder that keeps the runtime and the models, shared by any number of processes.
//!
//! ```text
//! runtime/LIBRARY            ONNX Runtime
//! runtime/tried/KEY          empty, for a library that has passed its trial
//! models/OWNER/NAME/...      files from Hugging Face, a list of those it does not have, and parts
//!                            of those whose download was cut off
//! graphs/KEY/...             safetensors converted to ONNX
//! digests/KEY                a file's SHA-256, and the size and times that it had when hashed
//! ```
//!
//! Files appear by rename. A writer holds the lock of its folder; readers take none.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sha2::{Digest, Sha256};
use tempfile::TempDir;
use winze_base::{Budget, Error, Result};
use winze_storage::{FileSystem, Lock, Storage, create_private_folder, unix};
use xxhash_rust::xxh3::xxh3_128;

/// ONNX Runtime opens these files by their paths, so they are always on disk.
pub const FILES: &dyn Storage = &FileSystem;
const SCRATCH_PREFIX: &str = ".scratch-";
const SHA256_DIGITS: usize = 64;

/// `WINZE_CACHE`, or else `winze` in the user's cache folder.
pub fn default_cache() -> Result<PathBuf> {
    std::env::var_os("WINZE_CACHE")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("winze")))
        .ok_or_else(|| Error::Invalid("this user has no cache folder; set WINZE_CACHE".into()))
}

/// The progress of one download.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Download<'a> {
    /// What is being fetched.
    pub name: &'a str,
    /// The bytes so far.
    pub done: u64,
    /// The bytes in all, if that is known.
    pub total: Option<u64>,
    /// Set in the last report, even after a failure.
    pub finished: bool,
}

pub struct Cache {
    root: PathBuf,
    /// Cancelling this stops every download.
    pub downloads: Budget,
    /// The bytes that all downloads have brought.
    pub received: AtomicU64,
    on_download: Box<dyn Fn(Download<'_>) + Send + Sync>,
}

impl Cache {
    pub fn new(root: PathBuf, on_download: impl Fn(Download<'_>) + Send + Sync + 'static) -> Self {
        // `dlopen` and pip would each resolve a relative path against a folder of their own.
        let root = std::path::absolute(&root).unwrap_or(root);
        let (downloads, received) = (Budget::background(), AtomicU64::new(0));
        Self { root, downloads, received, on_download: Box::new(on_download) }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn progress<'a>(&'a self, name: &'a str, total: Option<u64>) -> Progress<'a> {
        let progress = Progress { cache: self, name, done: 0, total };
        progress.report(false);
        progress
    }

    /// The SHA-256 of a file, in hex. The file is read only if it has changed since the last call
    /// by any process, which makes it cheap to check every file at every start.
    pub fn digest(&self, path: &Path) -> Result<String> {
        let file = File::open(path).map_err(Error::io(path))?;
        let meta = file.metadata().map_err(Error::io(path))?;
        let stamp = format!(
            "{:?} ",
            (unix::inode(&meta), meta.len(), meta.modified().ok(), unix::change_time(&meta))
        );
        let memo =
            self.path(&format!("digests/{:032x}", xxh3_128(path.as_os_str().as_encoded_bytes())));
        let known = fs::read_to_string(&memo).unwrap_or_default();
        if let Some(digest) = known.strip_prefix(&stamp).filter(|d| d.len() == SHA256_DIGITS) {
            return Ok(digest.to_owned());
        }
        let digest = sha256(file).map_err(Error::io(path))?;
        // A read-only cache still works, only slower.
        let _ = FILES.replace_without_sync(&memo, format!("{stamp}{digest}").as_bytes());
        Ok(digest)
    }

    /// Whether the file is there, with this SHA-256.
    pub fn holds(&self, path: &Path, sha256: &str) -> bool {
        self.digest(path).is_ok_and(|digest| digest == sha256)
    }
}

/// Reports one download, and its end when dropped.
pub struct Progress<'a> {
    cache: &'a Cache,
    name: &'a str,
    done: u64,
    total: Option<u64>,
}

impl Progress<'_> {
    /// Fails if the download is no longer wanted.
    pub fn set(&mut self, done: u64) -> io::Result<()> {
        self.cache.received.fetch_add(done.saturating_sub(self.done), Relaxed);
        self.done = done;
        self.report(false);
        self.cache.downloads.check().map_err(io::Error::other)
    }

    fn report(&self, finished: bool) {
        let Self { cache, name, done, total } = *self;
        (cache.on_download)(Download { name, done, total, finished });
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.report(true);
    }
}

/// The sole right to write in a folder, with room to prepare files in. Dropping gives up both.
pub struct Staging {
    scratch: TempDir,
    _lock: Lock,
}

impl Staging {
    /// Waits for other threads and processes, so check afterwards whether the work is still needed.
    pub fn enter(cache: &Cache, folder: &Path) -> Result<Self> {
        let lock = FILES.lock(&folder.join(".lock"), &cache.downloads)?;
        let enter = || {
            for entry in fs::read_dir(folder)?.flatten() {
                if entry.file_name().as_encoded_bytes().starts_with(SCRATCH_PREFIX.as_bytes()) {
                    // Left by a process that was killed. It costs only space if it stays.
                    let _ = fs::remove_dir_all(entry.path());
                }
            }
            Ok(Self { scratch: TempDir::with_prefix_in(SCRATCH_PREFIX, folder)?, _lock: lock })
        };
        enter().map_err(Error::io(folder))
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Moves the finished file `draft` into place. A relative path starts at the scratch folder.
    pub fn publish(&self, draft: impl AsRef<Path>, target: &Path) -> Result<()> {
        let draft = self.scratch().join(draft);
        let publish = || {
            File::open(&draft)?.sync_all()?;
            target.parent().map_or(Ok(()), create_private_folder)?;
            fs::rename(&draft, target)
        };
        publish().map_err(Error::io(target))
    }
}

/// The SHA-256 of a file, in hex.
pub(crate) fn sha256_of(path: &Path) -> Result<String> {
    File::open(path).and_then(sha256).map_err(Error::io(path))
}

pub(crate) fn sha256(mut from: impl Read) -> io::Result<String> {
    const STEP: usize = 256 * 1024;
    let (mut hasher, mut buffer) = (Sha256::new(), Vec::with_capacity(STEP));
    while from.by_ref().take(STEP as u64).read_to_end(&mut buffer)? > 0 {
        hasher.update(&buffer);
        buffer.clear();
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
