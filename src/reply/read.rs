//! The reply of `read_code`.

use std::fmt::{self, Display};

use serde::Serialize;
use winze_engine::search::{Excerpt, Line};

use super::{LONGEST_REPLY, Numbered, ROOM, Reply, most_that_fit, write_notes};
use crate::visible::{Shown, ShownLine, ShownPath};

#[derive(Clone, Debug, Serialize)]
pub struct ReadReply {
    pub repo: Shown,
    pub path: ShownPath,
    pub kind: &'static str,
    pub start_line: u32,
    pub end_line: u32,
    pub total_lines: u32,
    pub text: Numbered,
    pub provenance: Provenance,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_line: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Shown>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    source: Shown,
    revision: Option<Shown>,
    indexed_at: String,
}

impl ReadReply {
    /// A reply that holds none of the excerpt's lines yet.
    pub fn new(repo: &str, path: &str, source: &str, excerpt: &Excerpt) -> Self {
        let start_line = excerpt.lines.first().map_or(1, |line| line.number);
        let time = jiff::Timestamp::try_from(excerpt.indexed_at).unwrap_or_default();
        Self {
            repo: Shown::name(repo),
            path: ShownPath::new(path),
            kind: excerpt.kind.name(),
            start_line,
            end_line: start_line.saturating_sub(1),
            total_lines: excerpt.total_lines,
            text: Numbered::default(),
            provenance: Provenance {
                source: Shown::name(source),
                revision: excerpt.revision.as_deref().map(Shown::name),
                indexed_at: format!("{time:.0}"),
            },
            next_line: None,
            notes: Vec::new(),
        }
    }

    /// Takes all of `lines`, each up to `bytes` long.
    pub fn hold(&mut self, lines: &[Line], bytes: usize) {
        self.text = Numbered(lines.iter().map(|line| ShownLine::new(line, bytes)).collect());
        self.end_line = lines.last().map_or(self.start_line.saturating_sub(1), |line| line.number);
    }

    /// Takes as many of `lines` as fit, and says where to go on if `last_wanted` is not among them.
    pub fn fit(&mut self, lines: &[Line], last_wanted: u32) {
        // A line that this clips cannot fit, so no clipped line passes for a whole one.
        let mut fits = |lines: &[Line], bytes| {
            self.hold(lines, bytes);
            self.size() <= ROOM
        };
        if !fits(lines, LONGEST_REPLY) {
            let kept = most_that_fit(lines.len(), |kept| fits(&lines[..kept], LONGEST_REPLY));
            if let (0, Some(line)) = (kept, lines.first()) {
                let bytes = most_that_fit(LONGEST_REPLY, |bytes| fits(&lines[..1], bytes));
                self.hold(&lines[..1], bytes);
                self.notes.push(Shown::message(&format!(
                    "Line {} is too long for one reply, and only its start is shown; \
                     an exact or regex search shows any other part of it.",
                    line.number
                )));
            } else {
                self.hold(&lines[..kept], LONGEST_REPLY);
            }
        }
        if self.end_line < last_wanted.min(self.total_lines) {
            let next = self.end_line + 1;
            self.next_line = Some(next);
            self.notes.push(Shown::message(&format!(
                "The reply was cut to stay under {LONGEST_REPLY} characters; continue with start_line {next}."
            )));
        }
    }
}

impl Reply for ReadReply {
    fn files(&self) -> Vec<(&str, &str)> {
        vec![(&self.repo, self.path.raw())]
    }
}

impl Display for ReadReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { repo, path, kind, start_line, end_line, total_lines, .. } = self;
        write!(f, "[{repo}] {path}:{start_line}-{end_line} of {total_lines} lines ({kind})")?;
        if let Some(line) = self.next_line {
            write!(f, "; next_line: {line}")?;
        }
        let Provenance { source, revision, indexed_at } = &self.provenance;
        write!(f, "\nsource: {source}; indexed_at: {indexed_at}")?;
        if let Some(revision) = revision {
            write!(f, "; revision: {revision}")?;
        }
        write_notes(f, &self.notes)?;
        write!(f, "\n\n{}", self.text)
    }
}
