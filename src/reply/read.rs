//! The reply of `read_code`.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use winze_engine::search::{Excerpt, Line};
use winze_engine::{Definition, Map};

use super::received::{Word, known_word, plain};
use super::{LONGEST_REPLY, Numbered, ROOM, Reply, USUAL_REPLY, map, most_that_fit, write_notes};
use crate::visible::{Shown, ShownLine, ShownPath};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadReply {
    pub repo: Shown,
    pub path: ShownPath,
    #[serde(deserialize_with = "known_word")]
    pub kind: Word,
    pub start_line: u32,
    pub end_line: u32,
    pub total_lines: u32,
    pub text: Numbered,
    pub provenance: Provenance,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_line: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Shown>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    source: Shown,
    revision: Option<Shown>,
    #[serde(default, deserialize_with = "plain", skip_serializing_if = "Option::is_none")]
    indexed_at: Option<String>,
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
                indexed_at: Some(format!("{time:.0}")),
            },
            next_line: None,
            notes: Vec::new(),
        }
    }

    /// A map, made as full as `USUAL_REPLY` allows.
    pub fn of_map(repo: &str, source: &str, map: &Map, notes: Vec<Shown>) -> Self {
        let path = ShownPath::new(if map.whole.name.is_empty() { "." } else { &map.whole.name });
        let provenance =
            Provenance { source: Shown::name(source), revision: None, indexed_at: None };
        let (repo, text) = (Shown::name(repo), Numbered::default());
        let mut reply = Self {
            repo,
            path,
            kind: "folder",
            start_line: 1,
            end_line: 0,
            total_lines: 0,
            text,
            provenance,
            next_line: None,
            notes,
        };
        let mut room = USUAL_REPLY.saturating_sub(reply.size() + 200);
        loop {
            let (lines, left_out) = map::lines(map, room);
            reply.text = Numbered(
                (1..).zip(&lines).map(|(number, line)| ShownLine::bare(number, line)).collect(),
            );
            (reply.end_line, reply.total_lines) = (lines.len() as u32, lines.len() as u32);
            // Escapes make text longer than it looks.
            if room == 0 || reply.size() + 200 <= USUAL_REPLY {
                reply.notes.extend(left_out.as_deref().map(Shown::message));
                return reply;
            }
            room = room * 9 / 10;
        }
    }

    /// Takes an outline, or as much of it as fits if it `must_fit`.
    pub fn hold_outline(&mut self, outline: &[Definition], must_fit: bool) {
        let lines = outline.iter().map(|Definition { lines, depth, signature, .. }| {
            let indent = "  ".repeat(*depth);
            ShownLine::bare(
                *lines.start(),
                &format!("{indent}{}-{} {signature}", lines.start(), lines.end()),
            )
        });
        let lines: Vec<_> =
            lines.take(if must_fit { LONGEST_REPLY / 4 } else { usize::MAX }).collect();
        let mut fits = |kept: usize| {
            self.text = Numbered(lines[..kept].to_vec());
            !must_fit || self.size() <= ROOM
        };
        if !fits(lines.len()) {
            let kept = most_that_fit(lines.len(), &mut fits);
            fits(kept);
        }
        self.end_line = self.total_lines;
        match outline.get(self.text.0.len()) {
            // Several may start on one line.
            Some(next) => self.go_on_at((*next.lines.start()).max(self.start_line + 1)),
            None if outline.is_empty() => self
                .notes
                .push(Shown::message("No definition or heading is known here; read the lines.")),
            None => {}
        }
    }

    fn go_on_at(&mut self, next: u32) {
        (self.end_line, self.next_line) = (next - 1, Some(next));
        self.notes.push(Shown::message(&format!(
            "The reply was cut to stay under {LONGEST_REPLY} characters; continue with start_line {next}."
        )));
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
            self.go_on_at(self.end_line + 1);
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
        match *kind {
            "folder" => write!(f, "[{repo}] {path} (folder)")?,
            _ => write!(
                f,
                "[{repo}] {path}:{start_line}-{end_line} of {total_lines} lines ({kind})"
            )?,
        }
        if let Some(line) = self.next_line {
            write!(f, "; next_line: {line}")?;
        }
        let Provenance { source, revision, indexed_at } = &self.provenance;
        write!(f, "\nsource: {source}")?;
        if let Some(time) = indexed_at {
            write!(f, "; indexed_at: {time}")?;
        }
        if let Some(revision) = revision {
            write!(f, "; revision: {revision}")?;
        }
        write_notes(f, &self.notes)?;
        write!(f, "\n\n{}", self.text)
    }
}
