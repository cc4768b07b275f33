//! What there is to index: the files of a work tree as git sees them, its history, and word of
//! changes to either.
//!
//! Nothing here writes into a tree, follows a link in it, or runs a program that it configures.

mod disk;
mod events;
mod git;
mod history;
mod left_out;
mod lineage;
mod listing;
mod moves;
mod rules;
#[cfg(test)]
mod tests;
mod tree;
mod walk;
mod watch;

pub use events::{Events, FolderId};
pub use history::{Commit, Link};
pub use listing::{Entry, Listing, Scope};
pub use moves::{Move, folders};
pub use tree::{Tree, find_root};
pub use watch::{Change, Watcher};
