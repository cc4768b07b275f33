//! What there is to index. A [`Source`] lists and reads files, and may have a history and word of
//! changes. [`WorkTree`] is the source for a folder, whose files it sees as git does.
//!
//! Nothing here writes into a tree, follows a link in it, or runs a program that it configures.

mod ancestry;
#[deny(missing_docs)]
mod changes;
mod diffs;
mod events;
mod git;
mod history;
#[deny(missing_docs)]
mod ignore_files;
mod left_out;
#[deny(missing_docs)]
mod listing;
mod moves;
mod objects;
pub mod process;
mod refs;
mod revision;
mod rules;
#[deny(missing_docs)]
mod source;
#[cfg(test)]
mod tests;
mod tree;
mod unix;
mod walk;
mod watch;
#[deny(missing_docs)]
mod work_tree;

pub use changes::{Diffs, FileChange, Hunk, Side};
pub use events::Events;
pub use ignore_files::{IgnoreFiles, Ignored};
pub use listing::{ListedFile, Listing, ScanScope};
pub use moves::folders;
pub use source::{Base, Change, Commit, History, Link, Move, OnChange, Revisions, Source, Watch};
pub use tree::{Tree, find_root};
pub use work_tree::WorkTree;
