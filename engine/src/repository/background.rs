//! Threads for work that nobody is waiting for, which give way to queries.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().thread_name(|number| format!("winze-idle-{number}"));
    pool.start_handler(|_| lower_priority()).build().ok()
});

/// Runs `work`, and the parallel iterators in it, at the lowest priority.
pub(super) fn run<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Only Linux gives each thread a priority of its own; elsewhere this would slow queries too.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19);
}
