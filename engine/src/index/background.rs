//! Threads for work that nobody is waiting for, which give way to queries.

use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};
use winze_base::{Budget, lock};

/// A thread for each core, at the lowest priority. Dropping it joins them.
///
/// They last only while there is work. The last thread of a process to end frees all its memory, which
/// at this priority takes seconds on a busy machine.
struct IdleThreads {
    pool: Option<ThreadPool>,
    threads: Vec<JoinHandle<()>>,
}

impl IdleThreads {
    fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<IdleThreads>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        if let Some(running) = shared.upgrade() {
            return running;
        }
        let mut threads = Vec::new();
        let pool = ThreadPoolBuilder::new().spawn_handler(|thread| {
            let named = std::thread::Builder::new().name(format!("winze-idle-{}", thread.index()));
            threads.push(named.spawn(|| {
                crate::unix::lower_priority();
                thread.run();
            })?);
            Ok(())
        });
        let idle = Arc::new(Self { pool: pool.build().ok(), threads });
        *shared = Arc::downgrade(&idle);
        idle
    }
}

impl Drop for IdleThreads {
    fn drop(&mut self) {
        self.pool = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// Runs `work`, and the parallel iterators in it, at the lowest priority if it is for a keeper.
/// Work that somebody waits for must not starve on a busy machine.
pub(crate) fn run<T: Send>(budget: &Budget, work: impl FnOnce() -> T + Send) -> T {
    let idle = budget.is_background().then(IdleThreads::shared);
    match idle.as_ref().and_then(|idle| idle.pool.as_ref()) {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
