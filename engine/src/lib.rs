//! The winze engine.

pub mod error;
pub mod storage;
pub mod trigram;
pub mod vector;

pub mod text;

pub mod model;

pub mod search;
pub mod source;

pub use error::{Error, Result};
