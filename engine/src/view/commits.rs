//! What a caller may know of commits besides their text.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use winze_base::{Budget, Error, Result};
use winze_store::access::labels;
use winze_store::segment::{Collection, Metadata};

use super::View;
use crate::Note;

impl View {
    /// Whether the diff of a readable commit whose id starts with `start` is yet to be indexed. With
    /// an empty `start`, that of any.
    pub fn lacks_diff(&self, start: &str) -> Result<bool> {
        let lacks = || {
            for visible in self.segments(Collection::Commits) {
                let segment = visible.segment();
                let diffed = segment.labelled(labels::DIFFED)?;
                let mut lacking = visible.allowed.files().iter().filter(|&id| !diffed.contains(id));
                let mut is_meant = false;
                segment.for_each_path(&mut lacking, |_, id| {
                    is_meant |= id.starts_with(start.as_bytes())
                })?;
                if is_meant {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        lacks().map_err(|error| self.noting(error))
    }

    /// The subject and the date of the readable commit with this id.
    pub(crate) fn describe_commit(&self, id: &str) -> Result<Option<(String, SystemTime)>> {
        let [(segment, id)] = self.commits_starting_with(id)?[..] else { return Ok(None) };
        let file = segment.file(id)?;
        let subject =
            segment.units_of(file)?.first().map(|unit| segment.names(unit)).transpose()?;
        let date =
            SystemTime::UNIX_EPOCH + Duration::from_secs(Metadata::time_of_commit(file.order));
        Ok(Some((subject.map_or("", |names| names.name).to_owned(), date)))
    }

    /// The ids of the commits that changed these lines, hidden ones too. `None` if the caller may read
    /// no such file.
    pub(crate) fn commits_changing(
        &self,
        (path, lines): &(String, RangeInclusive<u32>),
        notes: &mut Vec<Note>,
        budget: &Budget,
    ) -> Result<Option<Vec<String>>> {
        let Some((visible, id)) = self.find(path)? else { return Ok(None) };
        let length = visible.segment().file(id)?.lines;
        let lines = *lines.start()..=length.min(*lines.end());
        if *lines.start() == 0 || lines.is_empty() {
            return Err(Error::Invalid(format!("bad range: {path:?} has the lines 1 to {length}")));
        }
        let diffs = self.credit.as_ref().and_then(|credit| credit.source.history()?.diffs());
        let (Some(credit), Some(diffs), Some(head)) =
            (&self.credit, diffs, &self.snapshot.manifest.revision)
        else {
            let why = "a range needs git's history, which a replica or a plain folder lacks";
            return Err(Error::Invalid(format!("{why}; give the path {path:?} alone")));
        };
        if !credit.holds(head, visible.segment(), id)? {
            notes.push(Note::LinesAsCommitted(path.clone()));
        }
        diffs.changing(head, path, lines, budget).map(Some)
    }
}
