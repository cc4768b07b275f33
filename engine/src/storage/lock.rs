//! An exclusive lock among processes, which the system releases when its holder dies.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::{Budget, Error, Result};

/// A wait that lasts longer than this is logged.
const LONG_WAIT: Duration = Duration::from_secs(1);

/// Held until it is dropped. Threads of one process exclude each other too.
pub struct Lock(File);

impl Lock {
    /// Takes the lock at `path` if it is free.
    pub fn if_free(path: &Path) -> Result<Option<Self>> {
        Self::poll(path, || true)
    }

    /// Waits for the lock at `path`, for as long as `budget` allows.
    pub fn wait(path: &Path, budget: &Budget) -> Result<Self> {
        let mut since = Some(Instant::now());
        let lock = Self::poll(path, || {
            if since.take_if(|at| at.elapsed() > LONG_WAIT && !budget.is_background()).is_some() {
                tracing::info!("waiting for another winze process, which holds {}", path.display());
            }
            !budget.may_wait()
        })?;
        match lock {
            None if budget.is_cancelled() => Err(Error::Cancelled),
            lock => lock.ok_or_else(|| Error::Busy { lock: path.to_owned() }),
        }
    }

    /// Whether anyone holds the lock at `path`. It needs no right to write.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| match file.try_lock_shared() {
            Ok(()) => file.unlock().is_err(),
            Err(error) => matches!(error, TryLockError::WouldBlock),
        })
    }

    /// Waits for the lock at `path`, or returns `None` once `give_up` says so.
    pub fn poll(path: &Path, mut give_up: impl FnMut() -> bool) -> Result<Option<Self>> {
        let mut options = File::options();
        options.write(true).create(true).mode(0o600);
        let file = options.open(path).map_err(Error::io(path))?;
        let mut pause = Duration::from_millis(1);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::Error(cause)) => return Err(Error::io(path)(cause)),
                Err(TryLockError::WouldBlock) if give_up() => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
            }
            pause = pause.mul_f32(1.2).min(Duration::from_millis(250));
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread has just forked shares the file.
        drop(self.0.unlock());
    }
}
