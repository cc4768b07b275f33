//! Tells someone who started in a folder of the tree that none of that folder is searched.

use std::path::Path;

use super::Repository;
use crate::Result;

impl Repository {
    /// Why nothing is indexed in `folder`, a canonical path below the root, though it has files.
    /// It ignores access rules: for the owner only.
    pub fn why_unsearched(&self, folder: &Path) -> Result<Option<String>> {
        let tree = self.tree()?;
        let path = folder.strip_prefix(tree.root()).ok().and_then(Path::to_str);
        let Some(path) = path.filter(|path| !path.is_empty()) else { return Ok(None) };
        let snapshot = self.store.snapshot()?;
        for part in snapshot.parts.iter().filter(|part| !part.segment.is_history()) {
            let mut inside = part.segment.places_starting_with(&format!("{path}/"))?;
            let is_live = |id| !part.entry.deleted.contains(id);
            // A root that is left out whole is named as a gap.
            if inside.any(is_live) || part.segment.find("./")?.is_some_and(|id| is_live(id.0)) {
                return Ok(None);
            }
        }
        tree.why_empty(path)
    }
}
