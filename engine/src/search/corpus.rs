//! The segments that one query runs over, each with its allowed set.

use std::sync::Arc;

use winze_analysis::guess_by_name;
use winze_base::Result;
use winze_document::{Kind, Skip};
use winze_store::SegmentView;
use winze_store::access::{Allowed, Narrowing};
use winze_store::segment::{Collection, FileId, FileRecord, Segment};

use super::Filter;
use crate::{Note, View};

/// One segment of one repository.
pub(super) struct Target<'a> {
    pub view: &'a View,
    pub segment: &'a Segment,
    /// What the caller may read. Term statistics come from this, so a filter changes no score.
    pub visible: &'a SegmentView,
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
    pub collection: Collection,
    pub narrowing: Narrowing,
    /// Whether a scan of commits goes on to the lines that they changed.
    pub has_diffs: bool,
    /// What there is to say of the filters.
    pub notes: Vec<Note>,
}

impl<'a> Corpus<'a> {
    pub fn new(views: &'a [View], filter: &Filter) -> Result<Self> {
        let (collection, kind) = match filter.kind {
            Some(Kind::Commit) => (Collection::Commits, None),
            kind => (Collection::Files, kind),
        };
        let narrowing = Narrowing::new(&filter.paths, filter.language.as_deref(), kind)?
            .with_tags(&filter.tags);
        let mut targets = Vec::new();
        for view in views {
            let is_seen = |it: &&SegmentView| {
                it.allowed.files().count() > 0 || it.allowed.skipped().next().is_some()
            };
            for visible in view.segments(collection).filter(is_seen) {
                let segment = visible.segment();
                let allowed = visible.allowed.narrow(segment, &narrowing)?;
                targets.push(Target { view, segment, visible, allowed });
            }
        }
        Ok(Self { targets, collection, narrowing, has_diffs: false, notes: Vec::new() })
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

    /// The files of `target` that pass the filters, and have a name but no text.
    pub fn without_text(&self, target: &Target<'a>) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        for id in target.visible.allowed.skipped() {
            let record = target.segment.file(id)?;
            let path = target.segment.path(record)?;
            let (language, kind) = guess_by_name(path);
            let is_elsewhere =
                matches!(record.skip(), Some(Skip::Link | Skip::InnerLink | Skip::Sparse));
            let is_file = !is_elsewhere && !path.ends_with('/');
            ids.extend(
                (is_file && self.narrowing.admits(path, language.unwrap_or("text"), kind))
                    .then_some(id.0),
            );
        }
        Ok(ids)
    }

    /// Why there is nothing to search, if that is so.
    pub fn emptiness(&self) -> Option<Note> {
        self.searched().next().is_none().then(|| {
            match (self.collection, self.narrowing.is_empty()) {
                (Collection::Files, true) => Note::NoFiles,
                (Collection::Files, false) => Note::NoFilePasses,
                (Collection::Commits, true) => Note::NoCommits,
                (Collection::Commits, false) => Note::NoCommitPasses,
            }
        })
    }
}

impl<'a> File<'a> {
    /// The order of files that are otherwise equal: commits from the newest, and files by path.
    pub fn tie(&self) -> (u64, &'a str, &'a str) {
        match self.segment.collection() {
            Collection::Files => (0, self.repo, self.path),
            Collection::Commits => (self.record.order, self.repo, self.path),
        }
    }
}
