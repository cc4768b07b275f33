//! Getting the runtime and the models' files into the cache, once.

mod files;
mod hub;
mod pins;
mod runtime;
#[cfg(test)]
mod tests;

pub(super) use files::ModelFiles;
pub(super) use hub::Hub;
pub(super) use runtime::environment;
