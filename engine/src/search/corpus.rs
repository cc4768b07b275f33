//! The segments that one query runs over, each with its allowed set.

use std::sync::Arc;

use super::Filter;
use crate::Result;
use crate::access::{Allowed, Narrowing};
use crate::index::{Part, Sight, View};
use crate::segment::{FileId, FileRecord, Segment};
use crate::text::Kind;

/// One segment of one repository.
pub(super) struct Target<'a> {
    pub view: &'a View,
    pub part: &'a Part,
    pub segment: &'a Segment,
    /// What the caller may read. Term statistics come from this, so a filter changes no score.
    pub sight: &'a Sight,
    /// What the caller may read and the filters let through.
    pub allowed: Arc<Allowed>,
}

/// A file of a corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FileKey {
    pub target: usize,
    pub id: FileId,
}

/// A file, looked up.
#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub key: FileKey,
    pub repo: &'a str,
    pub path: &'a str,
    pub segment: &'a Segment,
    pub record: &'a FileRecord,
}

pub(super) struct Corpus<'a> {
    pub targets: Vec<Target<'a>>,
    pub is_history: bool,
    pub narrowing: Narrowing,
}

impl<'a> Corpus<'a> {
    pub fn new(views: &'a [View], filter: &Filter) -> Result<Self> {
        let is_history = filter.kind == Some(Kind::Commit);
        let kind = filter.kind.filter(|_| !is_history);
        let narrowing = Narrowing::new(&filter.paths, filter.language.as_deref(), kind)?;
        let mut targets = Vec::new();
        for view in views {
            for (part, sight) in view.parts() {
                let segment = &*part.segment;
                if segment.is_history() == is_history && sight.allowed.files().count() > 0 {
                    let allowed = sight.allowed.narrow(segment, &narrowing)?;
                    targets.push(Target { view, part, segment, sight, allowed });
                }
            }
        }
        Ok(Self { targets, is_history, narrowing })
    }

    /// The targets in which anything is allowed, with their numbers.
    pub fn searched(&self) -> impl Iterator<Item = (usize, &Target<'a>)> {
        self.targets.iter().enumerate().filter(|(_, target)| target.allowed.files().count() > 0)
    }

    pub fn file(&self, key: FileKey) -> Result<File<'a>> {
        let Target { view, segment, .. } = self.targets[key.target];
        let record = segment.file(key.id)?;
        Ok(File { key, repo: view.name(), path: segment.path(record)?, segment, record })
    }

    /// Why there is nothing to search, if that is so.
    pub fn emptiness(&self) -> Option<String> {
        let why = match (!self.narrowing.is_empty(), self.is_history) {
            (true, false) => {
                "No indexed file passes the filters (paths, language, kind), so nothing was searched."
            }
            (true, true) => "No commit passes the filters, so nothing was searched.",
            (false, true) => "No commits are indexed.",
            (false, false) => "No files are indexed, so nothing was searched.",
        };
        self.searched().next().is_none().then(|| why.to_owned())
    }
}
