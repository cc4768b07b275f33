//! What one winze says to another, at `POST /call`.

use serde::{Deserialize, Serialize};
use winze_engine::search::Scale;

use crate::reply::received::Highlights;
use crate::reply::{Numbered, Reply, SearchReply};
use crate::service::audited::Audited;
use crate::service::{Extent, ModeName, ReadArguments, SearchArguments, Tally};
use crate::visible::{Shown, ShownPath};

pub const PATH: &str = "/call";
/// It goes up with each change that the other side could misread.
pub const VERSION: u32 = 1;
/// About how much text one piece of a long answer holds.
pub const PIECE_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub version: u32,
    /// The ids of the processes that the call has passed through.
    pub via: Vec<String>,
    /// After this, the answer is of no use.
    pub within_ms: u32,
    pub ask: Ask,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    /// For a [`Found`]. One that `is_part` will be merged with others.
    Search {
        arguments: SearchArguments,
        is_part: bool,
    },
    Read {
        arguments: ReadArguments,
        extent: Extent,
    },
    List {
        extent: Extent,
    },
    Names,
    /// For a piece of every match, `from` the last one's `next`.
    Matches {
        arguments: SearchArguments,
        from: Option<String>,
    },
    Candidates(Sought),
    Texts(Wanted),
}

impl Ask {
    /// The most bytes of an answer that are read. A file may have 64 MB, and escapes add to that.
    pub fn longest_answer(&self) -> u64 {
        match self {
            Self::Search { .. }
            | Self::List { .. }
            | Self::Names
            | Self::Read { extent: Extent::Reply, .. } => 8 << 20,
            _ => 160 << 20,
        }
    }
}

/// A search's reply, with what it takes to merge it and to print it.
#[derive(Serialize, Deserialize)]
pub struct Found {
    /// As a part of a ranked or file search, it starts at the first result whatever the offset.
    pub reply: SearchReply,
    pub highlights: Highlights,
    /// Those of its notes that are about the query, and may not hold for other servers.
    pub advice: Vec<Shown>,
    pub scale: Option<Scale>,
    /// In a search that lists matches, the results on all pages.
    pub listed: usize,
    /// The lines, or in a file search the files, that come after this page.
    pub left: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Names(pub Vec<Shown>);

#[derive(Default, Serialize, Deserialize)]
pub struct Matches {
    pub files: Vec<Matched>,
    pub highlights: Highlights,
    /// It comes with each server's last piece.
    pub tally: Option<Tally>,
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Matched {
    pub repo: Shown,
    pub path: ShownPath,
    pub lines: Numbered,
}

/// The files that `winze grep` may find something in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sought {
    pub repo: Option<String>,
    pub query: String,
    pub mode: ModeName,
    pub paths: Vec<String>,
    pub sieve: SieveName,
    /// The paths of the command line.
    pub starts: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SieveName {
    Lines(String),
    Spanning(String),
    Text,
    Names,
}

#[derive(Serialize, Deserialize)]
pub struct Candidates {
    pub repo: Shown,
    pub paths: Vec<String>,
    /// Those of the starts that are files, and those that are folders.
    pub files: Vec<String>,
    pub folders: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub repo: Option<String>,
    pub paths: Vec<String>,
}

/// The first few of the files that were wanted, each with its text if it has any.
#[derive(Serialize, Deserialize)]
pub struct Texts {
    pub repo: Shown,
    pub files: Vec<(String, Option<String>)>,
}

impl Audited for Found {
    fn returned(&self) -> Vec<(&str, &str)> {
        self.reply.files()
    }
}

impl Audited for Names {
    fn returned(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }
}

impl Audited for Matches {
    fn returned(&self) -> Vec<(&str, &str)> {
        self.files.iter().map(|file| (&*file.repo, file.path.raw())).collect()
    }
}

impl Audited for Candidates {
    fn returned(&self) -> Vec<(&str, &str)> {
        self.paths.iter().map(|path| (&*self.repo, &**path)).collect()
    }
}

impl Audited for Texts {
    fn returned(&self) -> Vec<(&str, &str)> {
        let with_text = self.files.iter().filter(|(_, text)| text.is_some());
        with_text.map(|(path, _)| (&*self.repo, &**path)).collect()
    }
}
