//! All that the program asks of Unix in particular.

pub mod client;
pub mod process;

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use rustix::io::Errno;
use tokio::signal::unix::{Signal, SignalKind, signal};
pub use winze_storage::unix::{change_time, inode, os_str};

pub fn device(file: &Metadata) -> u64 {
    file.dev()
}

pub fn check_writable(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(folder, rustix::fs::Access::WRITE_OK)?)
}

pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::MFILE | Errno::NFILE))
}

/// As for ripgrep, a file, a pipe or a socket there is the input, and a terminal or `/dev/null` is not.
pub fn is_stdin_readable() -> bool {
    let kind = io::stdin().as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
    kind.map(|it| it.file_type()).is_ok_and(|it| it.is_file() || it.is_fifo() || it.is_socket())
}

/// The signals that ask the process to stop. Once this exists, they no longer end it.
pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    pub fn catch() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn next(&mut self) {
        tokio::select! { _ = self.terminate.recv() => {}, _ = self.interrupt.recv() => {} }
    }
}
