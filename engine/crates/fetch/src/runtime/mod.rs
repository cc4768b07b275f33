//! Finds ONNX Runtime's C library, which is the one in Microsoft's wheel unless the user names another.

pub(crate) mod beside;
pub(crate) mod download;

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

use winze_base::{Error, Result};

use crate::cache::Cache;
use crate::pins::{WHEELS, Wheel};

/// What to do if the runtime cannot be had or loaded.
pub const OVERRIDE: &str = "set ORT_DYLIB_PATH to an ONNX Runtime library, 1.22 or later";

/// Where the wheel has the library.
const LIBRARY_FOLDER: &str = "onnxruntime/capi";

/// The path of the library: the one that `ORT_DYLIB_PATH` names, or else the one that was installed
/// with this program, or else the cache's.
pub fn locate(cache: &Cache) -> Result<PathBuf> {
    let named = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty());
    match named.map(PathBuf::from).or_else(|| beside::library(&std::env::current_exe().ok()?)) {
        Some(path) => Ok(path),
        None => download::library(cache, this_platform()?, &download::INSTALLERS),
    }
}

fn this_platform() -> Result<&'static Wheel> {
    let wheel = WHEELS.iter().find(|wheel| wheel.os_and_arch == (OS, ARCH));
    wheel.filter(|_| !cfg!(target_env = "musl")).ok_or_else(|| {
        Error::Model(format!("ONNX Runtime has no published build for this system; {OVERRIDE}"))
    })
}
