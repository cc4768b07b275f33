//! Finds the uses of a definition, with no compiler and no build.
//!
//! Each file's [`Facts`] are read once, from its syntax tree, and say nothing of any other file.
//! [`find`] joins them when it is asked, over only the [`Files`] that the caller may read.

mod c;
mod dialect;
mod facts;
mod files;
mod find;
mod resolve;
#[cfg(feature = "tree-sitter")]
mod walk;
mod words;

pub use c::{Focus, from_text};
pub use dialect::Dialect;
pub use facts::Facts;
pub use files::{FileId, Files};
pub use find::{Answer, Asked, Definition, Standing, Use, find};
#[cfg(feature = "tree-sitter")]
pub use walk::from_tree;
pub use words::places;
