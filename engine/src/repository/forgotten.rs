//! The lists of what is kept out of an index.
//!
//! A list is a text file with one JSON string, a path pattern, on each line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use roaring::RoaringBitmap;
use winze_base::{Budget, Error, Result};
use winze_source::Listing;
use winze_storage::Storage;
use winze_store::access::{PathPattern, labels};
use winze_store::segment::{Collection, FileId};
use winze_store::{LiveSegment, Snapshot};

/// A file of forgotten patterns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List {
    /// Where it lies.
    pub path: PathBuf,
    /// The source that it was written for, if that only seems to be this one. A refresh then warns
    /// of what it keeps out.
    pub borrowed_from: Option<String>,
}

/// Says which lists hold for a repository, for a program that knows a source by several names.
pub trait Lists: Send + Sync {
    /// Every view asks, so this must be quick. A writer asks `anew`, since the tree may have changed.
    fn find(&self, anew: bool) -> Result<Vec<List>>;
}

/// The patterns that are kept out of an index.
#[derive(Default)]
pub(super) struct Forgotten {
    pub(super) texts: Vec<(List, String)>,
    /// Each with the number of its list. Those of borrowed lists come last.
    patterns: Vec<(String, PathPattern, usize)>,
}

impl Forgotten {
    pub(super) fn new(texts: Vec<(List, String)>) -> Result<Self> {
        let mut patterns = Vec::new();
        for (number, (list, text)) in texts.iter().enumerate() {
            for glob in parse(&list.path, text)? {
                let pattern = PathPattern::new(&glob)?;
                patterns.push((glob, pattern, number));
            }
        }
        patterns.sort_by_key(|&(.., list)| texts[list].0.borrowed_from.is_some());
        Ok(Self { texts, patterns })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub(super) fn globs(&self) -> Vec<String> {
        let (globs, mut seen) = (self.patterns.iter().map(|(glob, ..)| glob), BTreeSet::new());
        globs.filter(|&glob| seen.insert(glob)).cloned().collect()
    }

    pub(super) fn lists_holding(&self, glob: &str) -> Vec<PathBuf> {
        let holding = self.patterns.iter().filter(|(held, ..)| held == glob);
        holding.map(|&(.., list)| self.texts[list].0.path.clone()).collect()
    }

    /// The pattern that keeps `path` out.
    pub(super) fn matching(&self, path: &str) -> Option<&str> {
        self.find(path).map(|(glob, _)| glob)
    }

    /// Whether a file or a commit is kept out. A list names a commit as `commit:ID`.
    pub(super) fn hides(&self, collection: Collection, name: &str) -> bool {
        !self.is_empty()
            && match collection {
                Collection::Files => self.find(name).is_some(),
                Collection::Commits => self.find(&format!("commit:{name}")).is_some(),
            }
    }

    fn find(&self, path: &str) -> Option<(&str, &List)> {
        let (glob, _, list) = self.patterns.iter().find(|(_, pattern, _)| pattern.matches(path))?;
        Some((glob, &self.texts[*list].0))
    }

    pub(super) fn keep_out(&self, listing: &mut Listing) {
        let mut borrowed = BTreeSet::new();
        listing.entries.retain(|entry| {
            let Some((glob, list)) = self.find(&entry.path) else { return true };
            borrowed.extend(list.borrowed_from.as_ref().map(|source| (glob, source)));
            false
        });
        listing.warnings.extend(borrowed.into_iter().map(|(glob, source)| {
            format!(
                "{glob:?} is kept out, since it was forgotten for {source}, which may be the same \
                 source; forget it here to confirm that, or undo it"
            )
        }));
    }

    /// The files of `live`, a segment of `snapshot`, that are forgotten and not deleted yet.
    pub(super) fn live_in(&self, snapshot: &Snapshot, live: &LiveSegment) -> Result<RoaringBitmap> {
        Ok((self.within(live)? - &live.entry.deleted) | self.renamed_in(snapshot, live)?)
    }

    /// Whether no segment of `snapshot` holds a forgotten file, not even a deleted one.
    pub(super) fn is_absent_from(&self, snapshot: &Snapshot) -> Result<bool> {
        for live in snapshot.segments.iter().filter(|_| !self.is_empty()) {
            if !self.within(live)?.is_empty() || !self.renamed_in(snapshot, live)?.is_empty() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The live files of `live` that are forgotten under another name.
    pub(super) fn renamed_in(
        &self,
        snapshot: &Snapshot,
        live: &LiveSegment,
    ) -> Result<RoaringBitmap> {
        snapshot.known_as(live, |name| Ok(self.find(name).is_some()))
    }

    /// The files of `live` that match, deleted ones too. So does a commit whose diff has lines of one.
    pub(super) fn within(&self, live: &LiveSegment) -> Result<RoaringBitmap> {
        let mut files = RoaringBitmap::new();
        for (_, pattern, _) in &self.patterns {
            files |= live.matching(pattern)?;
        }
        // The places of a commit are the paths that it touched, and not its own name.
        if live.collection() == Collection::Commits && !self.is_empty() {
            let touching = std::mem::take(&mut files);
            for id in 0..live.entry.files {
                let name = live.path(live.record(FileId(id))?)?;
                let mut shown = live.labels(FileId(id))?.filter_map(labels::as_section);
                let is_within = self.hides(Collection::Commits, name)
                    || touching.contains(id) && shown.any(|(_, name)| self.find(name).is_some());
                files.extend(is_within.then_some(id));
            }
        }
        Ok(files)
    }
}

/// A list that cannot be read is an error: taking it for empty would bring its documents back.
pub(super) fn read(storage: &dyn Storage, path: &Path) -> Result<String> {
    let bytes = storage.read_if_there(path)?.unwrap_or_default();
    String::from_utf8(bytes).map_err(|why| Error::io(path)(std::io::Error::other(why)))
}

fn parse(path: &Path, text: &str) -> Result<Vec<String>> {
    let globs = serde_json::Deserializer::from_str(text).into_iter::<String>();
    globs.collect::<Result<_, _>>().map_err(|why| {
        let path = path.display();
        Error::Invalid(format!("{path}: {why}; each line must be a pattern in double quotes"))
    })
}

pub(super) fn globs_in(storage: &dyn Storage, path: &Path) -> Result<Vec<String>> {
    parse(path, &read(storage, path)?)
}

/// Changes the list at `path`. An empty one is removed.
pub(super) fn edit(
    storage: &dyn Storage,
    path: &Path,
    change: impl FnOnce(&mut Vec<String>),
) -> Result<()> {
    // Indexes share lists, so no index's lock will do.
    let _lock = storage.lock(&path.with_file_name("lists.lock"), &Budget::unlimited())?;
    let mut globs = globs_in(storage, path)?;
    let before = globs.clone();
    change(&mut globs);
    if globs == before {
        return Ok(());
    }
    if globs.is_empty() {
        return storage.remove_if_there(path);
    }
    let lines = globs.iter().map(|glob| format!("{}\n", serde_json::Value::from(glob.as_str())));
    storage.replace(path, lines.collect::<String>().as_bytes())
}
