//! Tells the owner why something is or is not indexed. All of it ignores access rules.

use std::collections::BTreeMap;
use std::path::Path;

use winze_base::Result;
use winze_document::Skip;
use winze_store::segment::Collection;

use super::Repository;

impl Repository {
    /// A sentence on why `path` is or is not indexed. For the owner only.
    pub fn explain(&self, path: &str) -> Result<String> {
        let path = path.strip_prefix("./").unwrap_or(path);
        if let Some(glob) = self.forgotten_list()?.matching(path) {
            return Ok(format!("not indexed: it was forgotten, by {glob:?}"));
        }
        let snapshot = self.store().snapshot()?;
        let Some((live, id)) = snapshot.find(Collection::Files, path)? else {
            return Ok(format!("not indexed: {}", self.source.explain(path)));
        };
        let file = live.record(id)?;
        let (language, kind) = (live.language(file)?, file.kind().name());
        Ok(match file.skip() {
            Some(skip) => format!("not indexed: it is {skip}"),
            None => format!(
                "indexed: language {language}, kind {kind}, {} lines in {} units",
                file.lines,
                file.units().len()
            ),
        })
    }

    /// How many files were skipped, by reason. For the owner only.
    pub fn skipped(&self) -> Result<Vec<(Skip, usize)>> {
        let mut counts = BTreeMap::new();
        for live in &self.store().snapshot()?.segments {
            for skip in live.live_files()?.filter_map(|(_, file)| file.skip()) {
                *counts.entry(skip).or_default() += 1;
            }
        }
        Ok(counts.into_iter().collect())
    }

    /// Why nothing is indexed in `folder`, a canonical path below the root, though it has files.
    /// For the owner only.
    pub fn why_unsearched(&self, folder: &Path) -> Result<Option<String>> {
        let root = self.settings.root.canonicalize().ok();
        let path = root.and_then(|root| folder.strip_prefix(root).ok()?.to_str());
        let Some(path) = path.filter(|path| !path.is_empty()) else { return Ok(None) };
        for live in self.store().snapshot()?.segments_of(Collection::Files) {
            // A root that is left out whole is named as a gap.
            if !live.places_under(&format!("{path}/"))?.is_empty() || live.find("./")?.is_some() {
                return Ok(None);
            }
        }
        self.source.why_empty(path)
    }

    /// The paths of about `count` indexed files, from all over the tree. For the owner only.
    pub fn some_paths(&self, count: usize) -> Result<Vec<String>> {
        self.upgrade_in_place(&winze_base::Budget::unlimited())?;
        let (snapshot, mut paths) = (self.store().salvage()?.0, Vec::new());
        for live in snapshot.segments_of(Collection::Files) {
            for (_, file) in live.live_files()? {
                paths.push(live.path(file)?);
            }
        }
        let step = (paths.len() / count.max(1)).max(1);
        Ok(paths.into_iter().step_by(step).map(str::to_owned).collect())
    }
}
