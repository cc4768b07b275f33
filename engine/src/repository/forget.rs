//! Removes documents for good, and keeps them out.
//!
//! The list is a text file with one JSON string, a path pattern, on each line.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::Repository;
use super::refresh::delete;
use crate::access::PathPattern;
use crate::index::{Merged, Part, trim_vector_cache};
use crate::segment::FileId;
use crate::storage::{RealDisk, create_private_folder, replace};
use crate::{Budget, Error, Result};

/// The patterns that are kept out of an index.
pub(super) struct Forgotten(Vec<(String, PathPattern)>);

impl Forgotten {
    /// A list that cannot be read is an error: taking it for empty would bring its documents back.
    fn read(path: &Path) -> Result<Self> {
        let text = match std::fs::read_to_string(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            other => other.map_err(Error::io(path))?,
        };
        let globs = serde_json::Deserializer::from_str(&text).into_iter::<String>().map(|glob| {
            let glob = glob.map_err(|why| {
                Error::Invalid(format!(
                    "{}: {why}; each line must be a pattern in double quotes",
                    path.display()
                ))
            })?;
            PathPattern::new(&glob).map(|pattern| (glob, pattern))
        });
        globs.collect::<Result<_>>().map(Self)
    }

    pub(super) fn globs(&self) -> Vec<String> {
        self.0.iter().map(|(glob, _)| glob.clone()).collect()
    }

    /// The pattern that keeps `path` out.
    pub(super) fn matching(&self, path: &str) -> Option<&str> {
        self.0.iter().find(|(_, pattern)| pattern.matches(path)).map(|(glob, _)| glob.as_str())
    }
}

impl Repository {
    /// Removes what matches `glob` at once, rewrites the segments and caches that held its text or
    /// vectors, and keeps it out from now on. Returns how many files were removed.
    pub fn forget(&self, glob: &str) -> Result<usize> {
        PathPattern::new(glob)?;
        let budget = Budget::unlimited();
        let mut writer = self.store.writer(&budget)?;
        let mut globs = self.forgotten()?;
        if !globs.iter().any(|held| held == glob) {
            globs.push(glob.to_owned());
            self.save_forgotten(&globs)?;
        }
        let (forgotten, before) = (self.forgotten_list()?, writer.snapshot());
        let mut live = Vec::new();
        for (number, part) in before.parts.iter().enumerate() {
            for (id, file) in part.live_files()? {
                live.extend(forgotten.matching(part.segment.path(file)?).map(|_| (number, id)));
            }
        }
        writer.commit(|manifest| {
            delete(manifest, &before, live.iter().copied());
            manifest.history = None;
        })?;
        drop(writer);
        self.rewrite_forgotten(&budget)?;
        self.store.writer(&budget)?.remove_unnamed()?;
        trim_vector_cache(&self.settings.vector_cache, false)?;
        Ok(live.len())
    }

    /// Rewrites the segments in which forgotten files, or earlier versions of them, lie deleted.
    /// Returns whether there were any.
    pub(super) fn rewrite_forgotten(&self, budget: &Budget) -> Result<bool> {
        let (forgotten, mut any) = (self.forgotten_list()?, false);
        while let Some(part) = self.part_holding(&forgotten)? {
            Merged::build(vec![part], budget)?.commit(self.store.writer(budget)?)?;
            any = true;
        }
        Ok(any)
    }

    /// Undoes [`Repository::forget`]; the next refresh brings the files back. Returns whether
    /// `glob` was on the list.
    pub fn remember(&self, glob: &str) -> Result<bool> {
        let mut writer = self.store.writer(&Budget::unlimited())?;
        let (dropped, kept): (Vec<_>, Vec<_>) =
            self.forgotten()?.into_iter().partition(|held| held == glob);
        if !dropped.is_empty() {
            self.save_forgotten(&kept)?;
            // Files are missing now, which a running keeper notices.
            writer.commit(|manifest| manifest.complete = false)?;
        }
        Ok(!dropped.is_empty())
    }

    /// The patterns that are kept out.
    pub fn forgotten(&self) -> Result<Vec<String>> {
        Ok(self.forgotten_list()?.globs())
    }

    pub(super) fn forgotten_list(&self) -> Result<Forgotten> {
        Forgotten::read(&self.settings.forgotten)
    }

    fn part_holding(&self, forgotten: &Forgotten) -> Result<Option<Arc<Part>>> {
        for part in &self.store.snapshot()?.parts {
            for id in &part.entry.deleted {
                if forgotten.matching(part.segment.path(part.segment.file(FileId(id))?)?).is_some()
                {
                    return Ok(Some(part.clone()));
                }
            }
        }
        Ok(None)
    }

    fn save_forgotten(&self, globs: &[String]) -> Result<()> {
        let path = &self.settings.forgotten;
        path.parent().map_or(Ok(()), create_private_folder)?;
        let lines =
            globs.iter().map(|glob| format!("{}\n", serde_json::Value::from(glob.as_str())));
        replace(&RealDisk, path, lines.collect::<String>().as_bytes())
    }
}
