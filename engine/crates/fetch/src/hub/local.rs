//! The cache of Hugging Face's own tools, which is only read.
//!
//! ```text
//! models--OWNER--NAME/refs/main               a commit
//!                     snapshots/COMMIT/FILE
//!                     .no_exist/COMMIT/FILE   empty, for a file that the hub does not have
//! ```

use std::path::{Path, PathBuf};

use super::read_trimmed;

/// One model's part of it.
pub(crate) struct LocalCopy {
    folder: PathBuf,
    /// The commit that `main` was at.
    pub main: Option<String>,
}

impl LocalCopy {
    pub fn find(cache: &Path, model: &str) -> Option<Self> {
        let folder = cache.join(format!("models--{}", model.replace('/', "--")));
        let main = read_trimmed(&folder.join("refs/main"))
            .filter(|commit| commit.bytes().all(|digit| digit.is_ascii_hexdigit()));
        folder.is_dir().then_some(Self { folder, main })
    }

    pub fn at_main(&self, file: &str) -> Option<PathBuf> {
        self.under("snapshots", file)
    }

    pub fn is_known_absent(&self, file: &str) -> bool {
        self.under(".no_exist", file).is_some()
    }

    /// The file at each commit that has it.
    pub fn versions(&self, file: &str) -> Vec<PathBuf> {
        let commits = self.folder.join("snapshots").read_dir().into_iter().flatten().flatten();
        commits.map(|commit| commit.path().join(file)).filter(|path| path.is_file()).collect()
    }

    fn under(&self, part: &str, file: &str) -> Option<PathBuf> {
        Some(self.folder.join(part).join(self.main.as_ref()?).join(file)).filter(|it| it.is_file())
    }
}
