//! A query's filters.

use roaring::RoaringBitmap;
use winze_base::{Error, Result};
use winze_document::{Kind, language_named};

use super::places::paths;
use super::{PathPattern, labels};
use crate::segment::Segment;

const MAX_PATH_FILTERS: usize = 256;

/// Equal for filters that let the same files through.
pub(super) type NarrowingKey = (Vec<String>, Option<String>, Option<Kind>, Vec<String>);

/// A query's filters, compiled.
#[derive(Debug)]
pub struct Narrowing {
    paths: Vec<String>,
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
            paths: paths.to_vec(),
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

    /// `None` unless it has to look at every file, which makes its outcome worth keeping.
    pub(super) fn key(&self) -> Option<NarrowingKey> {
        let Self { paths, include, exclude, language, kind, tags } = self;
        let has_glob = include.iter().chain(exclude).any(PathPattern::is_glob);
        (has_glob || language.is_some() || kind.is_some())
            .then(|| (paths.clone(), language.clone(), *kind, tags.clone()))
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
        for tag in &self.tags {
            set &= segment.labelled(&labels::tag(tag))?;
        }
        if self.language.is_some() || self.kind.is_some() {
            set = segment.files_of(&set, self.language.as_deref(), self.kind)?;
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
