//! What concerns the process as a whole.
#![allow(unsafe_code)]

use std::io::Write;
use std::sync::OnceLock;

use rustix::fs::Mode;
use rustix::process::{Pid, Resource, Rlimit, getppid, getrlimit, setrlimit};

static FIRST_PARENT: OnceLock<Option<Pid>> = OnceLock::new();

/// Must run before any thread starts.
pub fn prepare() {
    // SAFETY: `main` calls this first, so no other thread can be reading the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    // Whatever this process or its git writes is as sensitive as the source.
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
    FIRST_PARENT.get_or_init(getppid);
    allow_more_open_files();
}

/// The usual soft limit, 256 or 1,024, is too low for many repositories or connections.
fn allow_more_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // Some systems refuse more than their own ceiling, whatever the hard limit says.
    for wanted in [65_536, 10_240] {
        let wanted = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
        let is_enough = current.is_none() || current >= wanted;
        if is_enough || setrlimit(Resource::Nofile, Rlimit { current: wanted, maximum }).is_ok() {
            return;
        }
    }
}

pub fn most_open_files() -> u64 {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}

/// Whether the process that started this one has ended.
pub fn is_orphan() -> bool {
    FIRST_PARENT.get().is_some_and(|first| *first != getppid())
}

/// Keeps a long-running server's memory flat. By default glibc gives threads up to eight heaps a
/// core, and learns to keep large blocks in them, so that each heap grows to its own worst moment.
pub fn bound_heap() {
    tune_heap(Heap::MostHeaps, winze_base::threads::cores() as i32);
    tune_heap(Heap::MappedFrom, 128 << 10);
}

/// For a process that is soon over. By default glibc grows a thread's heap by one page at a time, and
/// loading a model makes it do so thousands of times.
pub fn hurry_heap() {
    tune_heap(Heap::Headroom, 16 << 20);
    // The first setting stops it from finding this one by itself.
    tune_heap(Heap::MappedFrom, 32 << 20);
}

/// glibc's `M_TOP_PAD`, `M_MMAP_THRESHOLD` and `M_ARENA_MAX`.
enum Heap {
    Headroom = -2,
    MappedFrom = -3,
    MostHeaps = -8,
}

fn tune_heap(_setting: Heap, _value: i32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is glibc's signature for `mallopt`, which refuses values that it cannot use.
        unsafe extern "C" {
            safe fn mallopt(parameter: i32, value: i32) -> i32;
        }
        mallopt(_setting as i32, _value);
    }
}

// SAFETY: this is the signature that POSIX gives `_exit`, which has no precondition.
unsafe extern "C" {
    safe fn _exit(status: i32) -> !;
}

/// Ends the process without running C++ destructors, which would pull ONNX Runtime from under a
/// thread that is still embedding. An index survives a stop at any point.
pub fn exit(status: i32) -> ! {
    let _ = std::io::stdout().flush();
    _exit(status)
}
