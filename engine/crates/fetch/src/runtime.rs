//! ONNX Runtime's C library, taken from Microsoft's wheel.
//!
//! The user's own pip fetches the wheel, because it already knows a company's mirror, proxy and
//! certificates. Nothing is installed, and no code of the wheel runs before its hash is checked.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use winze_base::{Error, Result};

use super::pins::{WHEEL_PYTHON, WHEELS, Wheel};
use crate::cache::{Cache, Staging, copy_hashing};

/// What to do if the runtime cannot be had or loaded.
pub const OVERRIDE: &str = "set ORT_DYLIB_PATH to an ONNX Runtime library, 1.22 or later";

/// The ways to start pip, in the order tried.
const PIPS: [&[&str]; 3] = [&["python3", "-m", "pip"], &["pip3"], &["pip"]];

/// The path of the library: the one that `ORT_DYLIB_PATH` names, or else the cache's.
pub fn locate(cache: &Cache) -> Result<PathBuf> {
    match std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty()) {
        Some(path) => Ok(path.into()),
        None => library(cache, this_platform()?, &PIPS),
    }
}

fn this_platform() -> Result<&'static Wheel> {
    let wheel = WHEELS.iter().find(|wheel| wheel.os_and_arch == (OS, ARCH));
    wheel.filter(|_| !cfg!(target_env = "musl")).ok_or_else(|| {
        Error::Model(format!("ONNX Runtime has no published build for this system; {OVERRIDE}"))
    })
}

/// The path of the wheel's library, which is fetched if it is missing or damaged.
pub(crate) fn library(cache: &Cache, wheel: &Wheel, pips: &[&[&str]]) -> Result<PathBuf> {
    let folder = cache.path("runtime");
    let library = folder.join(wheel.library);
    if cache.holds(&library, wheel.library_sha256) {
        return Ok(library);
    }
    let staging = Staging::enter(cache, &folder)?;
    if cache.holds(&library, wheel.library_sha256) {
        return Ok(library);
    }
    let archive = download(cache, wheel, pips, staging.scratch())?;
    let found = File::open(&archive)
        .and_then(|mut file| copy_hashing(&mut file, &mut io::sink(), |_| Ok(())))
        .map_err(Error::io(&archive))?;
    if found != wheel.sha256 {
        return Err(Error::Model(format!(
            "the onnxruntime wheel that pip fetched has SHA-256 {found}, not {}; check which \
             index pip uses, or {OVERRIDE}",
            wheel.sha256
        )));
    }
    let extract = || {
        let mut archive = zip::ZipArchive::new(File::open(&archive)?)?;
        let mut entry = archive.by_name(&format!("onnxruntime/capi/{}", wheel.library))?;
        io::copy(&mut entry, &mut File::create(staging.scratch().join(wheel.library))?)
    };
    extract().map_err(Error::io(&library))?;
    staging.publish(wheel.library, &library)?;
    Ok(library)
}

fn download(cache: &Cache, wheel: &Wheel, pips: &[&[&str]], scratch: &Path) -> Result<PathBuf> {
    let mut progress = cache.progress("ONNX Runtime", None);
    let log = scratch.join("pip.log");
    for pip in pips {
        let stderr = File::create(&log).map_err(Error::io(&log))?;
        let Ok(mut child) = pip_download(pip, wheel, scratch).stderr(stderr).spawn() else {
            continue;
        };
        while child.try_wait().map_err(Error::io(scratch))?.is_none() {
            std::thread::sleep(Duration::from_millis(50));
            let partial = find_wheel(scratch).and_then(|path| path.metadata().ok());
            if progress.set(partial.map_or(0, |partial| partial.len())).is_err() {
                drop(child.kill());
            }
        }
        let succeeded = child.wait().map_err(Error::io(scratch))?.success();
        if let Some(archive) = find_wheel(scratch).filter(|_| succeeded) {
            return Ok(archive);
        }
        let said = fs::read(&log).map_err(Error::io(&log))?;
        let said = String::from_utf8_lossy(&said);
        if !said.contains("No module named pip") {
            let last = said.lines().rfind(|line| line.starts_with("ERROR"));
            return Err(Error::Model(format!(
                "pip could not download onnxruntime {} ({}); check the network and which index \
                 pip uses, or {OVERRIDE}",
                wheel.version,
                last.or(said.lines().last()).unwrap_or("it gave no reason")
            )));
        }
    }
    Err(Error::Model(format!(
        "ONNX Runtime is fetched with pip, which was not found; install Python 3 with pip, or \
         {OVERRIDE}"
    )))
}

fn pip_download(pip: &[&str], wheel: &Wheel, scratch: &Path) -> Command {
    let mut command = Command::new(pip[0]);
    command
        .args(&pip[1..])
        .args(["download", "--quiet", "--no-input", "--disable-pip-version-check"])
        .args(["--retries", "1", "--no-deps", "--only-binary", ":all:", "--dest", "."])
        .args(["--implementation", "cp", "--python-version", WHEEL_PYTHON])
        .args(["--platform", wheel.platform, &format!("onnxruntime=={}", wheel.version)])
        // `python -m` imports from the current folder, and ours is a tree that anyone may have
        // written. This one is empty.
        .current_dir(scratch)
        .env("PWD", scratch)
        // So that the download can be watched as it grows.
        .env("TMPDIR", scratch)
        .env("PIP_REQUIRE_VIRTUALENV", "false")
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    command
}

/// The wheel in `folder`, or else the one that pip is still writing further down.
fn find_wheel(folder: &Path) -> Option<PathBuf> {
    let paths: Vec<_> = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    let here = paths.iter().find(|path| path.extension().is_some_and(|end| end == "whl"));
    here.cloned().or_else(|| paths.iter().find_map(|path| find_wheel(path)))
}
