//! Paths as users give them.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

/// The canonical form of a path whose last parts may not exist yet.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(path).with_context(|| format!("cannot resolve {path:?}"))?;
    let mut resolved = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// The absolute form of `path`, if a symbolic link is on the way to it.
pub fn through_link(path: &Path) -> Option<PathBuf> {
    let path: PathBuf = std::path::absolute(path).ok()?.components().collect();
    path.ancestors().any(Path::is_symlink).then_some(path)
}
