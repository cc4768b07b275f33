//! Loads ONNX Runtime, once for the process.

use std::path::Path;
use std::sync::Mutex;

use ort::LoadDynamicError;
use ort::environment::Environment;
use ort::logging::LogLevel;
use winze_base::{Error, Result, lock};
use winze_fetch::cache::Cache;
use winze_fetch::http::explain;
use winze_fetch::runtime::{OVERRIDE, locate};

/// The runtime of this process, fetched and loaded on the first call that succeeds.
pub(super) fn environment(cache: &Cache) -> Result<Environment> {
    static LOADED: Mutex<Option<Environment>> = Mutex::new(None);
    let mut loaded = lock(&LOADED);
    if let Some(environment) = &*loaded {
        return Ok(environment.clone());
    }
    let library = locate(cache)?;
    let environment = super::trial::check(cache, &library).and_then(|()| load(&library));
    let environment =
        environment.map_err(|why| Error::Model(format!("ONNX Runtime: {why}; {OVERRIDE}")))?;
    Ok(loaded.insert(environment).clone())
}

pub(super) fn load(library: &Path) -> Result<Environment> {
    let environment = ort::init_from(library)
        .map_err(|why| match why {
            // Its own words leave out the loader's reason.
            LoadDynamicError::Dlopen { error, path } => {
                Error::Model(format!("cannot load {}: {}", path.display(), explain(&error)))
            }
            why => Error::Model(why.to_string()),
        })?
        .with_name("winze")
        .with_telemetry(false)
        .build()
        .map_err(|why| Error::Model(why.to_string()))?;
    // Every error is also returned, and stderr belongs to the program.
    environment.set_log_level(LogLevel::Fatal);
    Ok(environment)
}
