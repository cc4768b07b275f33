//! The first and the last thing that the process does.
#![allow(unsafe_code)]

use std::io::Write;

use rustix::fs::Mode;

/// Must run before any thread starts.
pub fn prepare() {
    // SAFETY: `main` calls this first, so no other thread can be reading the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    // Whatever this process or its git writes is as sensitive as the source.
    rustix::process::umask(Mode::RWXG | Mode::RWXO);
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
