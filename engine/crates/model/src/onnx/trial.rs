//! Tries a runtime in another process before this one loads it.
//!
//! A library that is cut short, or built for another system, does not fail with an error. It ends the
//! process, and text search with it.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tempfile::TempDir;
use winze_base::{Error, Result};
use winze_fetch::cache::{self, Cache, Staging};

use super::session::{GraphSource, Head, SharedSession};
use super::tokens::Tokens;
use super::{bert, environment};

/// Names the library to the process that tries it.
const LIBRARY: &str = "WINZE_TRY_RUNTIME";
/// Its exit status does not tell, since some sound runtimes crash as they are unloaded.
const PASSED: &str = "the runtime works";
const FAILED: &str = "the runtime fails: ";
const LONGEST: Duration = Duration::from_secs(60);

static IS_GUARDED: AtomicBool = AtomicBool::new(false);

/// Keeps a broken ONNX Runtime from crashing this program. Call it at the start of `main`.
///
/// Before a runtime is first loaded, the program is then started again, and in that process this
/// call tries the runtime and exits. If the trial fails, loading a model gives an error.
pub fn guard_runtime() {
    let Some(library) = std::env::var_os(LIBRARY) else { return IS_GUARDED.store(true, Relaxed) };
    match run_a_graph(library.as_ref()) {
        Ok(()) => println!("{PASSED}"),
        Err(why) => println!("{FAILED}{}", why.to_string().replace('\n', " ")),
    }
    std::process::exit(0)
}

fn run_a_graph(library: &Path) -> Result<()> {
    let environment = environment::load(library)?;
    let folder = scratch_folder()?;
    let graph = bert::write_trivial_graph(folder.path())?;
    let session = SharedSession::open(&environment, &graph, GraphSource::Converted, Head::States);
    session?.run(&Tokens { ids: vec![1], types: vec![0] }).map(drop)
}

/// Fails unless `library` passes now, or has passed with these bytes and this version of winze.
pub(super) fn check(cache: &Cache, library: &Path) -> Result<()> {
    if !IS_GUARDED.load(Relaxed) {
        return Ok(());
    }
    // Which file a relative path means is for the loader to say.
    let digest = library.is_absolute().then(|| cache.digest(library).ok()).flatten();
    let version = env!("CARGO_PKG_VERSION");
    let record = digest.map(|digest| cache.path(&format!("runtime/tried/{version}-{digest}")));
    if record.as_ref().is_some_and(|record| record.exists()) {
        return Ok(());
    }
    match Staging::enter(cache, &cache.path("runtime")) {
        Ok(staging) => try_apart(cache, library, staging.scratch())?,
        // A read-only cache still works, only slower.
        Err(_) => try_apart(cache, library, scratch_folder()?.path())?,
    }
    record.inspect(|record| drop(cache::FILES.replace_without_sync(record, b"")));
    Ok(())
}

fn try_apart(cache: &Cache, library: &Path, scratch: &Path) -> Result<()> {
    let (log, budget) = (scratch.join("log"), cache.downloads.at_most(LONGEST));
    let run = || {
        let output = File::create(&log)?;
        let mut command = Command::new(std::env::current_exe()?);
        command.env(LIBRARY, library).env("TMPDIR", scratch).stdin(Stdio::null());
        let mut child = command.stdout(output.try_clone()?).stderr(output).spawn()?;
        while child.try_wait()?.is_none() && !budget.is_spent() {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = child.try_wait()?;
        child.kill().and_then(|()| child.wait())?;
        std::io::Result::Ok((status, fs::read(&log)?))
    };
    let library = library.display();
    let (status, said) = run().map_err(|why| {
        Error::Model(format!(
            "this program cannot start itself to try {library} ({why}); restart it"
        ))
    })?;
    let said = String::from_utf8_lossy(&said);
    if said.contains(PASSED) {
        return Ok(());
    }
    Err(Error::Model(match (said.lines().find_map(|line| line.split_once(FAILED)), status) {
        (Some((_, why)), _) => why.into(),
        (None, Some(status)) => format!("{library} crashed when it was tried ({status})"),
        (None, None) => format!("{library} hung when it was tried"),
    }))
}

fn scratch_folder() -> Result<TempDir> {
    TempDir::new().map_err(Error::io(&std::env::temp_dir()))
}
