//! An exclusive lock among processes, which the system releases when its holder dies.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use crate::{Error, Result};

/// Held until it is dropped. Threads of one process exclude each other too.
pub struct Lock(File);

impl Lock {
    /// Waits for the lock at `path`, or returns `None` once `give_up` says so.
    pub fn acquire(path: &Path, give_up: impl Fn() -> bool) -> Result<Option<Self>> {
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
