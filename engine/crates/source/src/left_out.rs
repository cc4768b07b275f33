//! Recognises the places that a walk does not enter, though their text might be expected.

use std::ffi::CString;
use std::path::{Component, Path, PathBuf};

use winze_document::Skip;

use super::git::Git;
use crate::unix::disk::{self, FileType, Folder, Links};

/// An ignored folder with more names than this holds packages or output, and no clones.
const MAX_NAMES: usize = 256;

/// Whether a folder with these children is git's own data, with no work tree around it.
pub(crate) fn is_bare(folder: &Folder, children: &[(CString, FileType)]) -> bool {
    let has = |name: &[u8]| children.iter().any(|(child, _)| child.to_bytes() == name);
    // A copy that was itself committed has lost its empty `refs`.
    has(b"HEAD")
        && has(b"objects")
        && (has(b"refs") || has(b"packed-refs"))
        && disk::read_file(folder, Path::new("HEAD"), Links::Refuse).is_ok_and(|head| {
            let head = head.trim_ascii();
            head.starts_with(b"ref:") || head.len() >= 40 && head.iter().all(u8::is_ascii_hexdigit)
        })
}

/// What sort of link `link`, an absolute path in `folder`, is. Its target is never looked at.
pub(crate) fn link(folder: &Folder, link: &Path, root: &Path) -> Skip {
    let name = link.file_name().unwrap_or_default();
    let Ok(target) = disk::read_link(folder, name) else { return Skip::Link };
    link_to(target.as_bytes(), link, root).0
}

/// The same for a link with this `target`, and where it leads.
pub(crate) fn link_to(target: &[u8], link: &Path, root: &Path) -> (Skip, PathBuf) {
    let mut resolved = PathBuf::new();
    for step in link.with_file_name(crate::unix::os_str(target)).components() {
        match step {
            Component::ParentDir => drop(resolved.pop()),
            step => resolved.push(step),
        }
    }
    (if resolved.starts_with(root) { Skip::InnerLink } else { Skip::Link }, resolved)
}

/// The work trees at, or directly in, the ignored folder `path`, which lies in `parent`. Their paths
/// start at `top`, like `path`.
pub(crate) fn clones(parent: &Folder, top: &Path, path: &str) -> Vec<(String, Skip)> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let Ok(folder) = disk::open_folder(parent, name) else { return Vec::new() };
    let clone = |within: &str| {
        disk::look(&folder, &format!("{within}.git")).ok()?;
        let at = format!("{path}/{within}");
        let is_linked = Git::at(&top.join(&at))?.is_linked();
        Some((at, if is_linked { Skip::Worktree } else { Skip::IgnoredClone }))
    };
    if let Some(whole) = clone("") {
        return vec![whole];
    }
    let children = disk::read_children(&folder, MAX_NAMES + 1).unwrap_or_default();
    if children.len() > MAX_NAMES {
        return Vec::new();
    }
    let folders = children.iter().filter(|(_, kind)| *kind == FileType::Directory);
    folders.filter_map(|(name, _)| clone(&format!("{}/", name.to_str().ok()?))).collect()
}
