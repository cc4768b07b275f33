//! All that this crate asks of Unix in particular.

/// Only Linux gives each thread a priority of its own; elsewhere this would slow queries too.
pub(crate) fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19);
}
