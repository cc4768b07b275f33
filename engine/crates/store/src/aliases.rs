//! Files of a revision that go by another name in the default one, whose rules hold for them too.

use std::collections::BTreeSet;
use std::sync::Arc;

use roaring::RoaringBitmap;
use winze_base::{Result, lock};
use winze_document::Skip;
use winze_storage::Container;

use crate::access::{Allowed, Grant};
use crate::segment::{Collection, Metadata, Prepared, SEGMENT_LAYOUT, Segment, SegmentWriter};
use crate::{LiveSegment, Snapshot};

/// How many different outcomes a snapshot remembers.
const REMEMBERED: usize = 64;

pub(crate) struct Aliases {
    /// A file with no text for each name, so that rules judge it as they judge any other.
    names: Arc<Segment>,
    /// What is left of the snapshot for those who may read just these names.
    screened: Vec<(RoaringBitmap, Option<Arc<Snapshot>>)>,
}

impl Aliases {
    fn new(aliases: &[(String, String)]) -> Result<Self> {
        let mut names = SegmentWriter::default();
        for name in aliases.iter().map(|(_, name)| name).collect::<BTreeSet<_>>() {
            let metadata = Metadata { path: name.clone(), ..Metadata::default() };
            names.add(Prepared::new(metadata, Err(Skip::Link)));
        }
        let names = Segment::open(Container::from_bytes(&names.finish(), SEGMENT_LAYOUT)?)?;
        Ok(Self { names: Arc::new(names), screened: Vec::new() })
    }
}

impl Snapshot {
    /// The same less the files with an alias that the holder of `grant` may not read.
    pub fn without_forbidden_aliases(self: &Arc<Self>, grant: &Grant<'_>) -> Result<Arc<Self>> {
        if self.manifest.aliases.is_empty() {
            return Ok(self.clone());
        }
        let mut aliases = lock(&self.aliases);
        let Aliases { names, screened } = match &mut *aliases {
            Some(aliases) => aliases,
            none => none.insert(Aliases::new(&self.manifest.aliases)?),
        };
        let allowed = Allowed::new(names, &RoaringBitmap::new(), grant)?;
        let readable: RoaringBitmap = allowed.skipped().map(|id| id.0).collect();
        if let Some((_, rest)) = screened.iter().find(|(known, _)| *known == readable) {
            return Ok(rest.as_ref().unwrap_or(self).clone());
        }
        let is_forbidden =
            |name: &str| Ok(names.find(name)?.is_none_or(|id| !readable.contains(id.0)));
        let files = self.segments.iter().map(|live| self.known_as(live, is_forbidden));
        let rest = self.without(files.collect::<Result<_>>()?);
        screened.truncate(REMEMBERED - 1);
        screened.insert(0, (readable, rest.clone()));
        Ok(rest.unwrap_or_else(|| self.clone()))
    }

    /// The live files of `live` that have an alias which passes `test`.
    pub fn known_as(
        &self,
        live: &LiveSegment,
        test: impl Fn(&str) -> Result<bool>,
    ) -> Result<RoaringBitmap> {
        let mut files = RoaringBitmap::new();
        for (path, name) in &self.manifest.aliases {
            if live.collection() == Collection::Files
                && let Some(id) = live.find(path)?
                && test(name)?
            {
                files.insert(id.0);
            }
        }
        Ok(files)
    }
}
