//! The allowed set: live ∧ granted ∧ the query's filters.

use std::sync::Arc;

use roaring::RoaringBitmap;
use winze_base::{Error, Result};
use winze_document::{Kind, language_named};
use winze_lexical::Field;
use winze_storage::Mask;

use super::places::paths;
use super::{Grant, PathPattern, labels};
use crate::segment::{FileId, Segment};

const MAX_PATH_FILTERS: usize = 256;

/// The files of one segment that a request may touch, and their units.
#[derive(Debug)]
pub struct Allowed {
    set: RoaringBitmap,
    files: Mask,
    units: Mask,
    skipped: RoaringBitmap,
}

impl Allowed {
    /// The files of `segment` that have text, are not `deleted`, and that `grant` covers.
    pub(crate) fn new(
        segment: &Arc<Segment>,
        deleted: &RoaringBitmap,
        grant: &Grant<'_>,
    ) -> Result<Self> {
        let mut set = grant.readable(segment)? - deleted;
        let skipped = segment.skipped()?.iter().copied().filter(|&id| set.remove(id)).collect();
        Ok(Self { skipped, ..Self::flatten(segment, set)? })
    }

    /// Those of these files that pass a query's filters. Filters can only take away.
    pub fn narrow(self: &Arc<Self>, segment: &Segment, by: &Narrowing) -> Result<Arc<Self>> {
        if by.is_empty() {
            return Ok(self.clone());
        }
        let mut set = self.set.clone();
        if !by.include.is_empty() || !by.exclude.is_empty() {
            let mut places = RoaringBitmap::new();
            if by.include.is_empty() {
                places.insert_range(0..segment.place_count()?);
            }
            for pattern in &by.include {
                places |= pattern.select(segment)?;
            }
            for pattern in &by.exclude {
                places -= pattern.select(segment)?;
            }
            set &= segment.owners(places & paths(segment)?)?;
        }
        for tag in &by.tags {
            set &= segment.labelled(&labels::tag(tag))?;
        }
        if by.language.is_some() || by.kind.is_some() {
            let mut kept = RoaringBitmap::new();
            for id in set {
                let file = segment.file(FileId(id))?;
                let language = segment.language(file)?;
                if by.kind.is_none_or(|kind| kind == file.kind())
                    && by.language.as_ref().is_none_or(|wanted| wanted == language)
                {
                    kept.insert(id);
                }
            }
            set = kept;
        }
        match set.len() == self.set.len() {
            true => Ok(self.clone()),
            false => Self::flatten(segment, set).map(Arc::new),
        }
    }

    /// Those of these files that have one of `names`.
    pub fn among(&self, segment: &Segment, names: &[String]) -> Result<Arc<Self>> {
        let found = names.iter().filter_map(|name| segment.find(name).transpose());
        let found = found.map(|id| Ok(id?.0)).collect::<Result<RoaringBitmap>>()?;
        Self::flatten(segment, found & &self.set).map(Arc::new)
    }

    fn flatten(segment: &Segment, set: RoaringBitmap) -> Result<Self> {
        let (mut ids, mut runs) = (set.iter(), Vec::new());
        while let Some(run) = ids.next_range() {
            let (first, last) =
                (segment.file(FileId(*run.start()))?, segment.file(FileId(*run.end()))?);
            runs.push(first.units().start..last.units().end);
        }
        let files = Mask::from_bitmap(segment.file_count(), &set);
        let units = Mask::from_ranges(segment.unit_count(), runs);
        Ok(Self { files, units, set, skipped: RoaringBitmap::new() })
    }

    /// The entries that would be allowed if they had text. A narrowed set has none.
    pub fn skipped(&self) -> impl Iterator<Item = FileId> {
        self.skipped.iter().map(FileId)
    }

    #[inline]
    pub fn contains(&self, file: FileId) -> bool {
        self.files.contains(file.0)
    }

    #[inline]
    pub fn files(&self) -> &Mask {
        &self.files
    }

    #[inline]
    pub fn units(&self) -> &Mask {
        &self.units
    }

    /// The allowed documents of `field`.
    #[inline]
    pub fn documents(&self, field: Field) -> &Mask {
        if field.lists_files() { &self.files } else { &self.units }
    }
}

/// A query's filters, compiled.
#[derive(Debug)]
pub struct Narrowing {
    include: Vec<PathPattern>,
    exclude: Vec<PathPattern>,
    language: Option<String>,
    kind: Option<Kind>,
    tags: Vec<String>,
}

impl Narrowing {
    /// In `paths`, a leading `!` excludes.
    pub fn new(paths: &[String], language: Option<&str>, kind: Option<Kind>) -> Result<Self> {
        if paths.len() > MAX_PATH_FILTERS {
            let why =
                format!("{} path filters are over the limit of {MAX_PATH_FILTERS}", paths.len());
            return Err(Error::Invalid(why));
        }
        let (mut include, mut exclude) = (Vec::new(), Vec::new());
        for path in paths {
            match path.strip_prefix('!') {
                Some(path) => exclude.push(PathPattern::new(path)?),
                None => include.push(PathPattern::new(path)?),
            }
        }
        Ok(Self {
            include,
            exclude,
            language: language.map(language_named),
            kind,
            tags: Vec::new(),
        })
    }

    /// Lets through only the documents that have all of `tags`.
    pub fn with_tags(self, tags: &[String]) -> Self {
        Self { tags: tags.to_vec(), ..self }
    }

    /// Whether the filters on paths let `path` through.
    pub fn admits_path(&self, path: &str) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(path)))
            && !self.exclude.iter().any(|pattern| pattern.matches(path))
    }

    /// Whether a file passes, for one that has no text in a segment.
    pub fn admits(&self, path: &str, language: &str, kind: Kind) -> bool {
        self.admits_path(path)
            && self.language.as_ref().is_none_or(|wanted| wanted == language)
            && self.kind.is_none_or(|wanted| wanted == kind)
            && self.tags.is_empty()
    }

    /// Whether any file in a folder of unknown content could pass. The root is `.`.
    pub fn reaches_into(&self, folder: &str) -> bool {
        let at = if folder == "." { String::new() } else { format!("{folder}/") };
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.may_match_in(&at)))
            && !self.exclude.iter().any(|pattern| pattern.matches(&at))
    }

    /// Whether it takes nothing away.
    pub fn is_empty(&self) -> bool {
        self.include.is_empty()
            && self.exclude.is_empty()
            && self.language.is_none()
            && self.kind.is_none()
            && self.tags.is_empty()
    }
}
