//! An embedded, synchronous engine for hybrid code search, with path-level access control.
//!
//! ```
//! use std::sync::Arc;
//!
//! use winze_engine::access::Grant;
//! use winze_engine::model::{ModelSettings, Models};
//! use winze_engine::search::{Query, search};
//! use winze_engine::{Budget, Repository, Settings};
//!
//! let (tree, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! std::fs::write(tree.path().join("net.py"), "def retry_with_backoff(call):\n    return call()\n")?;
//!
//! let models = Arc::new(Models::new(ModelSettings::new(store.path().into()), |_| {}));
//! let repo = Repository::open(Settings::within(store.path(), tree.path()), models.clone())?;
//! repo.refresh(&Budget::unlimited(), &|_| {})?;
//! // Text is searchable now. `repo.embed(..)` fetches the model, and adds search by meaning.
//!
//! let views = [repo.view(&Grant::everything())?];
//! let found = search(&views, &Query::new("retry backoff"), &models, &Budget::unlimited())?;
//! assert_eq!(found.hits[0].symbol.as_deref(), Some("retry_with_backoff"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Keeper`] does the refreshing and embedding in the background, and an [`access::Policy`] gives
//! each caller a narrower [`access::Grant`].

// Each group imports only from those above it.
mod budget;
mod cpu;
mod error;
mod excerpt;
mod threads;

pub mod storage;
pub mod text;

pub mod lexical;
pub mod model;
pub mod source;
pub mod trigram;
pub mod vector;

pub mod segment;

pub mod access;

pub mod index;

mod repository;
pub mod search;

pub use budget::Budget;
pub use error::{Error, Result};
pub use index::{State, Status, View, trim_vector_cache};
pub use repository::{
    DEFAULT_HISTORY, Keeper, Progress, Repository, Settings, Stage, Summary, indexed_root,
};
pub use repository::{List, Lists};
