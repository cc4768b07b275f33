//! A snapshot as one caller may see it. Every figure here is counted over what they may read, so
//! files that are hidden from them change nothing.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::gaps::Lacking;
use super::{ModelStamp, Part, Snapshot, Store, credit};
use crate::access::{Allowed, Grant};
use crate::excerpt::{Excerpt, Line};
use crate::segment::{FileId, Segment, Tier, Totals};
use crate::{Error, Result};

/// What one grant shows of one segment.
pub struct Sight {
    pub allowed: Arc<Allowed>,
    pub totals: Totals,
    pub(super) lacking: OnceLock<Lacking>,
    /// For each file that was read, the commit that it was compared with, and whether they agree.
    pub(super) compared: Mutex<HashMap<FileId, (String, bool)>>,
}

impl Sight {
    pub(super) fn new(
        segment: &Arc<Segment>,
        deleted: &RoaringBitmap,
        grant: &Grant<'_>,
    ) -> Result<Self> {
        let allowed = Arc::new(Allowed::new(segment, deleted, grant)?);
        let totals = segment.totals(allowed.files())?;
        Ok(Self { totals, allowed, lacking: OnceLock::new(), compared: Mutex::default() })
    }
}

/// Whether a repository's text can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// All of it is searchable.
    Ready,
    Building,
    /// Some or all of it has not been indexed, and nothing is doing so.
    Unindexed,
    /// Its source cannot be read. The last good commit still answers.
    Failed,
}

/// How an index stands towards its source.
#[derive(Clone, Debug)]
pub struct Condition {
    pub state: State,
    pub failure: Option<String>,
    pub age: Duration,
    /// The tree could not be watched, so changes show only after a delay.
    pub is_polled: bool,
    /// Large files that change faster than they are worth indexing, whose last changes are missing.
    pub lagging: Vec<String>,
}

/// A repository in figures.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub name: String,
    pub state: State,
    /// Why it failed. This may name hidden paths, so it is for the owner and the log.
    pub failure: Option<String>,
    pub revision: Option<String>,
    pub files: u64,
    pub chunks: u64,
    /// With their numbers of files, most first.
    pub languages: Vec<(String, u64)>,
    /// Since it was last known to match its source.
    pub age: Duration,
    /// The share of cards that have a vector.
    pub embedded: f32,
}

/// One repository at one commit, for one caller.
#[derive(Clone)]
pub struct View {
    name: Arc<str>,
    store: Arc<Store>,
    snapshot: Arc<Snapshot>,
    sights: Vec<Arc<Sight>>,
    condition: Condition,
}

impl View {
    pub(crate) fn new(
        name: &str,
        store: Arc<Store>,
        snapshot: Arc<Snapshot>,
        grant: &Grant<'_>,
        condition: Condition,
    ) -> Result<Self> {
        let sights = snapshot.parts.iter().map(|part| part.sight(grant)).collect::<Result<_>>();
        let sights = sights.map_err(|error| store.noting(error))?;
        let mut view = Self { name: name.into(), store, snapshot, sights, condition };
        let mut lagging = std::mem::take(&mut view.condition.lagging);
        lagging.retain(|path| view.find(path).is_ok_and(|found| found.is_some()));
        view.condition.lagging = lagging;
        Ok(view)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn status(&self) -> Result<Status> {
        let (mut files, mut chunks, mut cards, mut embedded) = (0, 0, 0, 0);
        let mut languages = BTreeMap::<&str, u64>::new();
        for (part, sight) in self.parts() {
            for tier in Tier::ALL {
                cards += sight.totals.cards[tier as usize];
                embedded += part.vectors(tier).map_or(0, |_| sight.totals.cards[tier as usize]);
            }
            if !part.segment.is_history() {
                files += u64::from(sight.allowed.files().count());
                chunks += u64::from(sight.allowed.units().count());
                sight
                    .totals
                    .languages
                    .iter()
                    .for_each(|(name, count)| *languages.entry(name).or_default() += count);
            }
        }
        let mut languages: Vec<_> =
            languages.into_iter().map(|(name, count)| (name.to_owned(), count)).collect();
        languages.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let Condition { state, failure, age, .. } = self.condition.clone();
        Ok(Status {
            name: self.name.to_string(),
            state,
            failure,
            revision: self.snapshot.manifest.revision.clone(),
            files,
            chunks,
            languages,
            age,
            embedded: match cards {
                0 => f32::from(state == State::Ready),
                _ => embedded as f32 / cards as f32,
            },
        })
    }

    /// Reads `lines` of a file, or of `commit:ID`, stopping after the line that passes `max_bytes`.
    pub fn read(
        &self,
        path: &str,
        lines: RangeInclusive<u32>,
        max_bytes: usize,
    ) -> Result<Excerpt> {
        self.excerpt(path, lines, max_bytes).map_err(|error| self.noting(error))
    }

    fn excerpt(&self, path: &str, range: RangeInclusive<u32>, max_bytes: usize) -> Result<Excerpt> {
        let (first, last) = (*range.start(), *range.end());
        if first == 0 || last < first {
            let why = "lines count from 1, and a range cannot end before it starts";
            return Err(Error::Invalid(format!("bad range: {why}")));
        }
        let found = self.find(path.strip_prefix("./").unwrap_or(path))?;
        let (segment, sight, id) = found.ok_or_else(|| Error::NotFound(path.to_owned()))?;
        let file = segment.file(id)?;
        if first > file.lines.max(1) {
            let lines = file.lines;
            return Err(Error::Invalid(format!(
                "bad range: it starts at line {first}, and the file has {lines}"
            )));
        }
        let (mut lines, mut bytes) = (Vec::new(), 0);
        segment.for_each_line(file, range, |number, text| {
            lines.push(Line { number, text: text.to_owned(), matches: Vec::new() });
            bytes += text.len() + 1;
            bytes <= max_bytes
        })?;
        let epoch = SystemTime::UNIX_EPOCH;
        Ok(Excerpt {
            kind: file.kind(),
            lines,
            total_lines: file.lines,
            revision: credit::revision(&self.snapshot.manifest, segment, sight, id)?,
            indexed_at: epoch.checked_add(Duration::from_secs(file.indexed_at)).unwrap_or(epoch),
        })
    }

    fn find(&self, path: &str) -> Result<Option<(&Segment, &Sight, FileId)>> {
        for (part, sight) in self.parts() {
            if let Some(id) = part.segment.find(path)?.filter(|&id| sight.allowed.contains(id)) {
                return Ok(Some((&part.segment, sight, id)));
            }
        }
        self.find_commit(path)
    }

    /// The one readable commit whose id starts as `path` says, as git abbreviates them.
    fn find_commit(&self, path: &str) -> Result<Option<(&Segment, &Sight, FileId)>> {
        let mut found = Vec::new();
        let is_long_enough = path.strip_prefix("commit:").is_some_and(|id| id.len() >= 4);
        for (part, sight) in
            self.parts().filter(|(part, _)| is_long_enough && part.segment.is_history())
        {
            let segment = &*part.segment;
            for id in (segment.first_from(path)?..segment.file_count()).map(FileId) {
                if !segment.path(segment.file(id)?)?.starts_with(path) {
                    break;
                }
                found.extend(sight.allowed.contains(id).then_some((segment, sight, id)));
            }
        }
        match found.len() {
            0 | 1 => Ok(found.pop()),
            count => {
                Err(Error::Invalid(format!("{count} commits start with that id; give more of it")))
            }
        }
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = (&Part, &Sight)> {
        self.snapshot.parts.iter().zip(&self.sights).map(|(part, sight)| (&**part, &**sight))
    }

    pub(crate) fn model(&self) -> Option<&ModelStamp> {
        self.snapshot.manifest.model.as_ref()
    }

    pub(crate) fn condition(&self) -> &Condition {
        &self.condition
    }

    /// Passes an error on, asking for a repair if it may tell of damage to this index.
    pub(crate) fn noting(&self, error: Error) -> Error {
        let elsewhere = |file: &std::path::Path| {
            file.parent().is_some_and(|folder| folder != self.store.folder())
        };
        if error.damaged_file().is_some_and(elsewhere) { error } else { self.store.noting(error) }
    }
}
