//! Loads ONNX Runtime, once for the process.

use std::sync::Mutex;

use ort::environment::Environment;
use ort::logging::LogLevel;
use winze_base::{Error, Result, lock};
use winze_fetch::cache::Cache;
use winze_fetch::runtime::{OVERRIDE, locate};

/// The runtime of this process, fetched and loaded on the first call that succeeds.
pub(super) fn environment(cache: &Cache) -> Result<Environment> {
    static LOADED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut loaded = lock(&LOADED);
    if let Some(environment) = &*loaded {
        return Ok(environment.clone());
    }
    let library = locate(cache)?;
    let refused = |why: String| Error::Model(format!("ONNX Runtime: {why}; {OVERRIDE}"));
    let environment = ort::init_from(&library)
        .map_err(|why| refused(why.to_string()))?
        .with_name("winze")
        .with_telemetry(false)
        .build()
        .map_err(|why| refused(why.to_string()))?;
    // Every error is also returned, and stderr belongs to the program.
    environment.set_log_level(LogLevel::Fatal);
    Ok(loaded.insert(environment).clone())
}
