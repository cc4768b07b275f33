//! Carries over what an earlier release stored, when there is no source to index again.

use winze_analysis::{analyze_again, analyze_commit};
use winze_base::{Budget, Error, Result};
use winze_document::Flaws;

use crate::access::places::UNKNOWN;
use crate::manifest::{SEGMENT, VECTORS};
use crate::segment::{
    Collection, EarlierFile, EarlierSegment, FileId, Metadata, Prepared, SEGMENT_LAYOUT,
    VECTORS_LAYOUT, VectorFile, Version,
};
use crate::{Folder, SegmentEntry, VectorCache, Writer, build_segment, weight};

impl Writer<'_> {
    /// Analyses the text of each outdated segment again, less the files that `is_wanted` refuses.
    /// Each is committed as it is finished.
    pub fn restore_outdated(
        &mut self,
        is_wanted: impl Fn(Collection, &str) -> bool,
        budget: &Budget,
    ) -> Result<()> {
        // The newest comes first, since a path that is already there is passed over.
        while let Some(outdated) = self.snapshot().manifest.outdated.last().cloned() {
            let restored = match self.restore(&outdated, &is_wanted, budget) {
                Err(Error::Corrupt { .. }) => None,
                restored => Some(restored?),
            };
            self.commit(|manifest| {
                manifest.outdated.pop();
                manifest.complete &= restored.is_some();
                manifest.segments.extend(restored);
            })?;
        }
        Ok(())
    }

    fn restore(
        &mut self,
        entry: &SegmentEntry,
        is_wanted: impl Fn(Collection, &str) -> bool,
        budget: &Budget,
    ) -> Result<SegmentEntry> {
        let segment =
            EarlierSegment::open(entry.file.open(self.folder(), SEGMENT, SEGMENT_LAYOUT)?)?;
        let (snapshot, collection, mut files) =
            (self.snapshot(), segment.collection()?, Vec::new());
        for id in (0..entry.files).filter(|&id| !entry.deleted.contains(id)).map(FileId) {
            let (path, bytes) = segment.peek(id)?;
            if is_wanted(collection, path) && snapshot.find(collection, path)?.is_none() {
                files.push((id, weight(bytes.into())));
            }
        }
        let prepare = |&(id, _): &(FileId, u64)| {
            let EarlierFile { mut metadata, language, text } = segment.file(id)?;
            let content = text.and_then(|text| match collection {
                Collection::Files => analyze_again(&metadata.path, text, &language),
                Collection::Commits => {
                    // Only git knows of later renames, so until a refresh only the owner sees it.
                    metadata.places.push(UNKNOWN.into());
                    let flaws = Flaws::left_in(&text);
                    Ok(analyze_commit(text, flaws))
                }
            });
            // What was masked or skipped by mistake is only in the source, so no version is to match.
            Ok(Some(Prepared::new(Metadata { version: Version::default(), ..metadata }, content)))
        };
        let (bytes, count) = build_segment(&files, |&(_, weight)| weight, prepare, budget)?;
        self.add_segment(&bytes, count)
    }

    /// Copies the vectors of outdated segments to the tenant's `cache`, which may have been deleted.
    /// Damaged ones only cost embedding again.
    pub fn keep_outdated_vectors(&self, cache: &Folder) -> Result<()> {
        let (snapshot, folder) = (self.snapshot(), self.folder());
        let (model, outdated) = (&snapshot.manifest.model, &snapshot.manifest.outdated);
        let Some(model) = model.as_ref().filter(|_| !outdated.is_empty()) else { return Ok(()) };
        let mut cache = VectorCache::open(cache, model.identity, &folder.path)?;
        for file in outdated.iter().flat_map(|entry| entry.vectors).flatten() {
            let file = file.open(folder, VECTORS, VECTORS_LAYOUT).map(VectorFile::open);
            match file.and_then(|file| cache.take_in(&file)) {
                Err(Error::Corrupt { .. }) => {}
                other => other?,
            }
        }
        Ok(())
    }
}
