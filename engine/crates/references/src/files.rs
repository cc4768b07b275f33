//! What the resolver needs of an index.

use crate::{Definition, Facts, Focus};

/// A file's number, as [`Files`] gives them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u64);

/// The files that one caller may read. Lists are in the order of repository and path, and hold no
/// other file, so that what is hidden has no effect.
pub trait Files: Sync {
    fn repository(&self, file: FileId) -> &str;

    fn path(&self, file: FileId) -> &str;

    fn language(&self, file: FileId) -> &str;

    fn text(&self, file: FileId) -> String;

    /// `None` if the file's names are not resolved.
    fn facts(&self, file: FileId, focus: Focus<'_>) -> Option<Facts>;

    /// The definitions in a file's outline, which stand in for facts where it has none.
    fn outline(&self, file: FileId) -> Vec<Definition>;

    /// The file at `path` in the repository of `beside`.
    fn at(&self, beside: FileId, path: &str) -> Option<FileId>;

    /// The files whose path is `end`, or ends with it after a `/`.
    fn ending(&self, end: &str) -> Vec<FileId>;

    /// The source files in which `word` occurs.
    fn holding(&self, word: &str) -> Vec<FileId>;

    /// At least the files whose facts [offer](Facts::offered) `name`.
    fn offering(&self, name: &str) -> Vec<FileId>;
}
