//! Paths as they are typed and printed: from the current folder, rather than from the root.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::shell::Shell;
use crate::config::Source;
use crate::paths::{resolve, split_range};

/// With a configuration there is no current folder, and paths start at the root.
#[derive(Default)]
pub struct Here {
    root: Option<PathBuf>,
    /// From the root to the current folder.
    steps: Vec<String>,
}

impl Here {
    pub fn of(shell: &Shell) -> Self {
        let catalog = shell.service.last_catalog();
        let source = catalog.repos.first().map(|served| &served.repo.source);
        let (Some(start), Some(Source::Folder(root))) = (&shell.service.setup.start, source) else {
            return Self::default();
        };
        let steps = start.strip_prefix(root).into_iter().flatten();
        Self {
            root: Some(root.clone()),
            steps: steps.map(|it| it.to_string_lossy().into()).collect(),
        }
    }

    /// The path from the root for one that was typed. That of the root is empty.
    pub fn typed(&self, path: &Path) -> Result<String> {
        let Some(root) = &self.root else {
            let steps = path.components().filter(|step| *step != Component::CurDir);
            return Ok(steps.collect::<PathBuf>().to_string_lossy().into());
        };
        let path = root.join(self.steps.join("/")).join(path);
        // A link at the end is a name in the tree, unless it leads to a folder.
        let resolved = match path.parent().zip(path.file_name()).filter(|_| !path.is_dir()) {
            Some((folder, name)) => resolve(folder)?.join(name),
            None => resolve(&path)?,
        };
        let inside = resolved.strip_prefix(root).ok();
        let inside = inside
            .with_context(|| format!("{} is outside {}", resolved.display(), root.display()))?;
        Ok(inside.to_string_lossy().into())
    }

    /// Like `typed`, for a path that may have been copied from JSON, where it starts at the root, and
    /// may have a range. What is not on disk here is left for the index to judge.
    pub fn typed_or_copied(&self, path: &str) -> String {
        let Some(root) = self.root.as_ref().filter(|_| !self.steps.is_empty()) else {
            return path.into();
        };
        let (file, range) =
            path.split_at(split_range(path).map_or(path.len(), |(file, _)| file.len()));
        let is_there = |path: &str| root.join(path).symlink_metadata().is_ok();
        match self.typed(Path::new(file)) {
            Ok(typed) if is_there(&typed) => format!("./{typed}{range}"),
            _ => path.into(),
        }
    }

    /// `path` starts at the root and may have a range. This is the plain file that it names, if it is
    /// spelled as the index would.
    pub fn file<'p>(&self, path: &'p str) -> Option<&'p str> {
        let (root, whole) = (self.root.as_ref()?, path.trim_start_matches("./"));
        let is_file = |path: &&str| {
            let full = root.join(path);
            let real = full.canonicalize().ok().filter(|real| real.is_file());
            !path.starts_with('/') && real.is_some_and(|real| real.as_os_str() == full.as_os_str())
        };
        [whole].into_iter().chain(split_range(whole).map(|(file, _)| file)).find(is_file)
    }

    /// The way from here to a path that starts at the root.
    pub fn printed(&self, path: &str) -> String {
        let (mut rest, mut steps) = (path, &self.steps[..]);
        while let [step, deeper @ ..] = steps
            && let Some(below) = rest.strip_prefix(step).and_then(|it| it.strip_prefix('/'))
        {
            (rest, steps) = (below, deeper);
        }
        "../".repeat(steps.len()) + rest
    }
}
