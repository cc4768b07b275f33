//! Threads for work that nobody is waiting for, which give way to queries.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Budget;

static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let pool = ThreadPoolBuilder::new().thread_name(|number| format!("winze-idle-{number}"));
    pool.start_handler(|_| lower_priority()).build().ok()
});

/// Runs `work`, and the parallel iterators in it, at the lowest priority if it is for a keeper.
/// Work that somebody waits for must not starve on a busy machine.
pub(super) fn run<T: Send>(budget: &Budget, work: impl FnOnce() -> T + Send) -> T {
    match budget.is_background().then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// Only Linux gives each thread a priority of its own; elsewhere this would slow queries too.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19);
}
