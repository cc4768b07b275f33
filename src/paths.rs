//! Paths as users give them.

use std::ops::RangeInclusive;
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

/// A path, and the lines that follow it as winze, compilers and web pages write them: `:63-92`, `:63`,
/// `:63:5` with a column, or `#L63-L92`.
pub fn split_range(text: &str) -> Option<(&str, RangeInclusive<u32>)> {
    fn split(text: &str) -> Option<(&str, RangeInclusive<u32>)> {
        let (path, lines) = text.rsplit_once([':', '#'])?;
        let (start, end) = lines.split_once('-').unwrap_or((lines, lines));
        let number = |text: &str| text.trim_start_matches('L').parse::<u32>().ok();
        Some((path, number(start)?..=number(end)?))
    }
    let (path, lines) = split(text.trim_end_matches(':'))?;
    Some(split(path).unwrap_or((path, lines)))
}

/// Whether a folder is `/` or the home folder. Some MCP clients start their servers there, and nobody
/// means those to be indexed.
pub fn is_too_wide(root: &Path) -> bool {
    root.parent().is_none()
        || dirs::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .is_some_and(|home| home == root)
}

/// The path filter for just this file or folder.
pub fn filter_for(path: &str) -> String {
    let escaped =
        path.chars().flat_map(|c| ["[]{}?*".contains(c).then_some('\\'), Some(c)]).flatten();
    "./".chars().chain(escaped).collect()
}
