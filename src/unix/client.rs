//! Notices that the client is gone while some other process keeps our stdin open.
//!
//! The death of our parent does not tell, since a launcher may start us and leave. The client is
//! whoever reads our stdout.

use std::fs;
use std::future::pending;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use tokio::io::Interest;
use tokio::net::unix::pipe::Sender;

use super::process;

const LOOK_EVERY: Duration = Duration::from_millis(500);

pub async fn gone() {
    // It is never written to, so it may be a socket or a terminal, and may block.
    match io::stdout().as_fd().try_clone_to_owned().and_then(Sender::from_owned_fd_unchecked) {
        Ok(stdout) => tokio::select! {
            () = hung_up(&stdout) => {}
            () = readers_ended() => {}
        },
        // A file or `/dev/null` has no reader, so there is only the parent to go by.
        Err(_) => {
            while !process::is_orphan() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }
}

async fn hung_up(stdout: &Sender) {
    while let Ok(ready) = stdout.ready(Interest::WRITABLE).await {
        if ready.is_write_closed() {
            return;
        }
        // This is how to wait for the next event.
        let _ = stdout.try_io(|| Err::<(), _>(ErrorKind::WouldBlock.into()));
    }
    pending().await
}

/// A process that the client forked can hold both of our pipes open. On Linux, this returns once the
/// ancestors that were reading our stdout have all ended.
async fn readers_ended() {
    let Ok(pipe) = fs::read_link("/proc/self/fd/1") else { return pending().await };
    let reads = |descriptor: &PathBuf| {
        // The mode of such a link shows how the file was opened.
        let mode = descriptor.symlink_metadata().map_or(0, |link| link.permissions().mode());
        mode & 0o600 == 0o400 && fs::read_link(descriptor).is_ok_and(|target| target == pipe)
    };
    let ancestors = std::iter::successors(parent_of(std::process::id()), |pid| parent_of(*pid));
    let mut readers: Vec<_> = ancestors
        .filter_map(|pid| {
            let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).ok()?;
            Some((pid, descriptors.flatten().map(|entry| entry.path()).find(reads)?))
        })
        .collect();
    while !readers.is_empty() {
        tokio::time::sleep(LOOK_EVERY).await;
        // One that closes its end and lives on was only passing it along, as a shell does.
        readers.retain(|(pid, descriptor)| reads(descriptor) || has_ended(*pid));
        if !readers.is_empty() && readers.iter().all(|(pid, _)| has_ended(*pid)) {
            return;
        }
    }
    pending().await
}

/// The fields of `/proc/PID/stat` that follow the name.
fn stat(pid: u32) -> io::Result<String> {
    let stat = fs::read(format!("/proc/{pid}/stat"))?;
    Ok(String::from_utf8_lossy(&stat).rsplit(") ").next().unwrap_or_default().into())
}

fn parent_of(pid: u32) -> Option<u32> {
    stat(pid).ok()?.split(' ').nth(1)?.parse().ok()
}

fn has_ended(pid: u32) -> bool {
    /// The kernel's flag, which is set before a process closes its files, and stays on a zombie.
    const EXITING: u32 = 4;
    match stat(pid) {
        Ok(stat) => stat
            .split(' ')
            .nth(6)
            .and_then(|flags| flags.parse::<u32>().ok())
            .is_some_and(|flags| flags & EXITING != 0),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
