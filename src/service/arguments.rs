//! The arguments of the three calls.

use serde::{Deserialize, Serialize};
use winze_engine::Kind;
use winze_engine::search::{Filter, Mode, Query};

use crate::paths::{filter_for, split_range};
use crate::reply::{Failure, Fault, LONGEST_REPLY, USUAL_REPLY};

const DEFAULT_LIMIT: usize = 8;
/// Names are short, so more of them are given.
const DEFAULT_FILES: usize = 20;
pub const MAX_LIMIT: usize = 50;
pub const MAX_CONTEXT: u32 = 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModeName {
    #[default]
    Auto,
    Keyword,
    Semantic,
    Exact,
    Regex,
    Files,
    References,
}

impl ModeName {
    pub fn uses_vectors(self) -> bool {
        matches!(self, Self::Auto | Self::Semantic)
    }

    /// Whether it finds every matching line.
    pub fn lists_matches(self) -> bool {
        matches!(self, Self::Exact | Self::Regex | Self::References)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KindName {
    Code,
    Test,
    Document,
    Config,
    Generated,
    Commit,
}

impl From<KindName> for Kind {
    fn from(kind: KindName) -> Self {
        match kind {
            KindName::Code => Kind::Code,
            KindName::Test => Kind::Test,
            KindName::Document => Kind::Document,
            KindName::Config => Kind::Config,
            KindName::Generated => Kind::Generated,
            KindName::Commit => Kind::Commit,
        }
    }
}

/// Optional arguments may be `null`, which some clients send for each that a model left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `query`")]
pub struct SearchArguments {
    pub query: String,
    pub mode: Option<ModeName>,
    pub repo: Option<String>,
    pub revision: Option<String>,
    pub language: Option<String>,
    pub kind: Option<KindName>,
    pub paths: Option<Vec<String>>,
    pub limit: Option<usize>,
    pub offset: Option<u32>,
    pub cursor: Option<String>,
    pub context: Option<u32>,
    pub depth: Option<u8>,
    pub without: Option<String>,
    pub ignore_case: Option<bool>,
    pub rerank: Option<bool>,
}

impl SearchArguments {
    /// Finds the mistakes that need no index, so that nobody waits for one to hear of them.
    pub fn check(&self) -> Result<(), Failure> {
        self.query(0).map(drop)
    }

    fn is_of_commits(&self) -> bool {
        matches!(self.kind, Some(KindName::Commit))
    }

    /// The mode and the text that are searched. An empty query of commits lists them, the newest first.
    pub fn meant(&self) -> (ModeName, &str) {
        match self.mode.unwrap_or_default() {
            ModeName::Auto | ModeName::Keyword | ModeName::Semantic
                if self.is_of_commits() && self.query.trim().is_empty() =>
            {
                (ModeName::Regex, "^Commit: [0-9a-f]{40,}$")
            }
            mode => (mode, &self.query),
        }
    }

    /// Whether it looks at the lines that commits changed.
    pub fn uses_diffs(&self) -> bool {
        self.is_of_commits() && matches!(self.mode, Some(ModeName::Exact | ModeName::Regex))
    }

    pub(super) fn query(&self, rerank_depth: usize) -> Result<Query, Failure> {
        let (mode, text) = self.meant();
        let invalid = |mistake| Fault::Invalid.because(mistake);
        let query = Query {
            mode: match mode {
                ModeName::Auto => Mode::Auto,
                ModeName::Keyword => Mode::Keyword,
                ModeName::Semantic => Mode::Semantic,
                ModeName::Exact => Mode::Exact,
                ModeName::Regex => Mode::Regex,
                ModeName::Files => Mode::Files,
                ModeName::References => Mode::References,
            },
            filter: Filter {
                paths: self.paths.iter().flatten().map(|path| with_slashes(path)).collect(),
                language: self.language.clone(),
                kind: self.kind.map(Kind::from),
                ..Filter::default()
            },
            limit: self.limit.unwrap_or(match mode {
                _ if mode.lists_matches() => usize::MAX,
                ModeName::Files => DEFAULT_FILES,
                _ => DEFAULT_LIMIT,
            }),
            cursor: self.cursor.as_deref().map(str::parse).transpose().map_err(invalid)?,
            // The rest is for the totals and notes.
            room: if self.limit.is_some() { LONGEST_REPLY - 2000 } else { USUAL_REPLY - 400 },
            context: self.context.unwrap_or(0),
            depth: self.depth.unwrap_or(1),
            offset: self.offset.unwrap_or(0) as usize,
            without: self.without.clone(),
            ignore_case: self.ignore_case.unwrap_or(false),
            rerank_depth: if self.rerank == Some(false) { 0 } else { rerank_depth },
            always_rerank: self.rerank == Some(true),
            ..Query::new(text)
        };
        query.check().map_err(invalid)?;
        if query.context > MAX_CONTEXT {
            return Err(
                Fault::Invalid.because(format_args!("context is from 0 to {MAX_CONTEXT} lines"))
            );
        }
        if self.limit.is_some_and(|limit| !(1..=MAX_LIMIT).contains(&limit)) {
            return Err(Fault::Invalid.because(format_args!(
                "limit is from 1 to {MAX_LIMIT}; use offset to page through more results"
            )));
        }
        Ok(query)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    pub path: String,
    pub repo: Option<String>,
    pub revision: Option<String>,
    pub start_line: Option<u32>,
    pub end_line: Option<u32>,
    pub outline: Option<bool>,
    pub symbol: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

/// In a search of commits, takes the ranges from paths such as `src/pay.py:40-60`.
pub(super) fn take_ranges(Filter { paths, kind, lines, .. }: &mut Filter) -> Result<(), Failure> {
    let is_wanted = |path: &&mut String| *kind == Some(Kind::Commit) && !path.starts_with('!');
    let mut plain = 0;
    for path in paths.iter_mut().filter(is_wanted) {
        let Some((file, range)) = split_range(path) else {
            plain += 1;
            continue;
        };
        // Any backslash that is left escapes something.
        let file = file.trim_start_matches("./").replace('\\', "");
        *path = filter_for(&file);
        lines.push((file, range));
    }
    match plain == 0 || lines.is_empty() {
        true => Ok(()),
        false => Err(Fault::Invalid.because("give every path a range of lines, or none of them")),
    }
}

/// A path pattern whose backslashes have become slashes, unless they escape something.
fn with_slashes(pattern: &str) -> String {
    let escapes = |at: usize| match pattern[at + 1..].chars().next() {
        Some('*') => pattern.contains('/'),
        next => next.is_some_and(|c| "[]{}?,! ".contains(c)),
    };
    pattern.char_indices().map(|(at, c)| if c == '\\' && !escapes(at) { '/' } else { c }).collect()
}
