//! A query's filters.

use std::sync::Arc;

use roaring::RoaringBitmap;
use winze_base::{Error, Result};
use winze_document::{Kind, language_named};

use super::places::paths;
use super::{PathPattern, labels};
use crate::segment::Segment;

const MAX_PATH_FILTERS: usize = 256;

/// Equal for filters that let the same files through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct NarrowingKey {
    paths: Vec<String>,
    language: Option<String>,
    kind: Option<Kind>,
    tags: Vec<String>,
}

/// A query's filters, compiled.
#[derive(Debug)]
pub struct Narrowing {
    pub(super) key: Arc<NarrowingKey>,
    include: Vec<PathPattern>,
    exclude: Vec<PathPattern>,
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
        let language = language.map(language_named);
        let key = NarrowingKey { paths: paths.to_vec(), language, kind, tags: Vec::new() };
        Ok(Self { key: Arc::new(key), include, exclude })
    }

    /// Lets through only the documents that have all of `tags`.
    pub fn with_tags(mut self, tags: &[String]) -> Self {
        Arc::make_mut(&mut self.key).tags = tags.to_vec();
        self
    }

    /// Those of `files` that pass.
    pub(super) fn apply(&self, segment: &Segment, files: &RoaringBitmap) -> Result<RoaringBitmap> {
        let mut set = if self.include.is_empty() && self.exclude.is_empty() {
            files.clone()
        } else {
            let mut places = RoaringBitmap::new();
            for pattern in &self.include {
                places |= pattern.select(segment)?;
            }
            match (self.include.is_empty(), places.is_empty()) {
                (true, _) => places = paths(segment)?,
                (false, true) => return Ok(places),
                (false, false) => places &= paths(segment)?,
            }
            for pattern in &self.exclude {
                places -= pattern.select(segment)?;
            }
            segment.owners(places)? & files
        };
        for tag in &self.key.tags {
            set &= segment.labelled(&labels::tag(tag))?;
        }
        if self.key.language.is_some() || self.key.kind.is_some() {
            set = segment.files_of(&set, self.key.language.as_deref(), self.key.kind)?;
        }
        Ok(set)
    }

    /// Whether the filters on paths let `path` through.
    pub fn admits_path(&self, path: &str) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(path)))
            && !self.exclude.iter().any(|pattern| pattern.matches(path))
    }

    /// Whether a file passes, for one that has no text in a segment.
    pub fn admits(&self, path: &str, language: &str, kind: Kind) -> bool {
        self.admits_path(path)
            && self.key.language.as_ref().is_none_or(|wanted| wanted == language)
            && self.key.kind.is_none_or(|wanted| wanted == kind)
            && self.key.tags.is_empty()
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
            && self.key.language.is_none()
            && self.key.kind.is_none()
            && self.key.tags.is_empty()
    }
}
