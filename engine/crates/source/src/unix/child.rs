//! Listening to a child process, and asking it to end.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, ChildStderr, ChildStdout};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// A child's output, in pipes that never block. One that has ended is `None`.
pub(crate) struct Pipes {
    pub out: Option<ChildStdout>,
    pub err: Option<ChildStderr>,
}

impl Pipes {
    pub fn take(child: &mut Child) -> io::Result<Self> {
        let pipes = Self { out: child.stdout.take(), err: child.stderr.take() };
        pipes.open().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
        Ok(pipes)
    }

    /// Returns when there is something to read, after a signal, or after a moment.
    pub fn wait(&self) {
        let mut pipes: Vec<_> =
            self.open().map(|pipe| PollFd::from_borrowed_fd(pipe, PollFlags::IN)).collect();
        let _ = poll(&mut pipes, Some(&TICK));
    }

    fn open(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.out.iter().map(AsFd::as_fd).chain(self.err.iter().map(AsFd::as_fd))
    }
}

pub(crate) fn ask_to_end(child: &Child) {
    let _ = kill_process(Pid::from_child(child), Signal::TERM);
}
