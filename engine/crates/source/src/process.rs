//! Makes every git command, and runs one to its end.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use winze_base::Budget;

use crate::unix::child::{Pipes, ask_to_end};

const LONGEST_COMPLAINT: usize = 64 << 10;

/// A hook that starts winze hands these down, and they belong to another repository.
const FOREIGN: [&str; 12] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_REPLACE_REF_BASE",
];

/// A git that asks nothing, and runs no hook or monitor.
pub fn git() -> Command {
    let mut command = Command::new("git");
    FOREIGN.iter().for_each(|name| _ = command.env_remove(name));
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    command.args(["-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]);
    command
}

/// Runs `command` on `input`. It is stopped, with [`ErrorKind::TimedOut`] once `budget` is spent, and
/// with [`ErrorKind::FileTooLarge`] once it has printed more than `max_bytes`.
pub fn run(
    command: &mut Command,
    input: &[u8],
    max_bytes: usize,
    budget: &Budget,
) -> io::Result<Output> {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    let mut child = command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    std::thread::scope(|scope| {
        if let Some(mut stdin) = child.stdin.take() {
            // If it stops reading, its status says why.
            scope.spawn(move || stdin.write_all(input));
        }
        collect(&mut child, max_bytes, budget).inspect_err(|_| stop(&mut child))
    })
}

fn collect(child: &mut Child, max_bytes: usize, budget: &Budget) -> io::Result<Output> {
    let mut pipes = Pipes::take(child)?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        // The pipes' end is not waited for, since an SSH master that git started may keep them open.
        let status = child.try_wait()?;
        drain(&mut pipes.out, &mut stdout, max_bytes)?;
        drain(&mut pipes.err, &mut stderr, usize::MAX)?;
        stderr.truncate(LONGEST_COMPLAINT);
        if stdout.len() > max_bytes {
            return Err(ErrorKind::FileTooLarge.into());
        }
        if status.is_some() || pipes.out.is_none() && pipes.err.is_none() {
            return Ok(Output { status: child.wait()?, stdout, stderr });
        }
        if budget.is_spent() {
            return Err(ErrorKind::TimedOut.into());
        }
        pipes.wait();
    }
}

/// Reads what there is now, to one byte past `max_bytes`, and closes a pipe that has ended.
fn drain(pipe: &mut Option<impl Read>, into: &mut Vec<u8>, max_bytes: usize) -> io::Result<()> {
    let room = (max_bytes - into.len()).saturating_add(1) as u64;
    match pipe.as_mut().map(|pipe| pipe.take(room).read_to_end(into)) {
        Some(Err(cause)) if cause.kind() == ErrorKind::WouldBlock => {}
        Some(Err(cause)) => return Err(cause),
        _ => *pipe = None,
    }
    Ok(())
}

/// Asks first, so that git removes its locks and half-written packs.
fn stop(child: &mut Child) {
    for attempt in 0..50 {
        if !matches!(child.try_wait(), Ok(None)) {
            return;
        }
        if attempt == 0 {
            ask_to_end(child);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    let _ = (child.kill(), child.wait());
}
