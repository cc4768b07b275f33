//! The arguments of the three calls.

use clap::ValueEnum;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use winze_engine::search::{Filter, MAX_QUERY_BYTES, Mode, Query};
use winze_engine::text::Kind;

use crate::reply::{Failure, Fault};

pub const DEFAULT_LIMIT: usize = 8;
pub const MAX_LIMIT: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ModeName {
    /// Keywords and meaning together; verbatim matches first for a literal
    #[default]
    Auto,
    /// Words and identifiers, by BM25
    Keyword,
    /// Meaning alone
    Semantic,
    /// A substring
    Exact,
    /// Rust's regex syntax, within a line
    Regex,
}

impl ModeName {
    pub fn uses_vectors(self) -> bool {
        matches!(self, Self::Auto | Self::Semantic)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum KindName {
    Code,
    Test,
    Document,
    Config,
    Generated,
    Commit,
}

/// Optional arguments may be `null`, which some clients send for each that a model left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `query`")]
pub struct SearchArguments {
    pub query: String,
    pub mode: Option<ModeName>,
    pub repo: Option<String>,
    pub language: Option<String>,
    pub kind: Option<KindName>,
    pub paths: Option<Vec<String>>,
    pub limit: Option<usize>,
    pub offset: Option<u32>,
    pub ignore_case: Option<bool>,
    pub rerank: Option<bool>,
}

impl SearchArguments {
    /// Finds the mistakes that need no index, so that nobody waits for one to hear of them.
    pub fn check(&self) -> Result<(), Failure> {
        let verbatim = matches!(self.mode, Some(ModeName::Exact | ModeName::Regex));
        let mistake = if self.query.is_empty() || !verbatim && self.query.trim().is_empty() {
            "the query is empty; give words, an identifier, or text to find".to_owned()
        } else if self.query.len() > MAX_QUERY_BYTES {
            let (bytes, limit) = (self.query.len(), MAX_QUERY_BYTES / 1024);
            format!(
                "the query has {bytes} bytes, and the limit is {limit} KB; keep its most telling part"
            )
        } else if self.limit.is_some_and(|limit| !(1..=MAX_LIMIT).contains(&limit)) {
            format!("limit is from 1 to {MAX_LIMIT}; use offset to page through more results")
        } else {
            return Ok(());
        };
        Err(Fault::Invalid.because(mistake))
    }

    pub(super) fn into_query(self, rerank_depth: usize) -> Result<Query, Failure> {
        self.check()?;
        let kind = self.kind.map(|kind| match kind {
            KindName::Code => Kind::Code,
            KindName::Test => Kind::Test,
            KindName::Document => Kind::Document,
            KindName::Config => Kind::Config,
            KindName::Generated => Kind::Generated,
            KindName::Commit => Kind::Commit,
        });
        Ok(Query {
            mode: match self.mode.unwrap_or_default() {
                ModeName::Auto => Mode::Auto,
                ModeName::Keyword => Mode::Keyword,
                ModeName::Semantic => Mode::Semantic,
                ModeName::Exact => Mode::Exact,
                ModeName::Regex => Mode::Regex,
            },
            filter: Filter { paths: self.paths.unwrap_or_default(), language: self.language, kind },
            limit: self.limit.unwrap_or(DEFAULT_LIMIT),
            offset: self.offset.unwrap_or(0) as usize,
            ignore_case: self.ignore_case.unwrap_or(false),
            rerank_depth: if self.rerank == Some(true) { rerank_depth } else { 0 },
            text: self.query,
        })
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadArguments {
    pub path: String,
    pub repo: Option<String>,
    pub start_line: Option<u32>,
    pub end_line: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Failure> {
    if !arguments.is_object() {
        return Err(Fault::Invalid.because("the arguments must be a JSON object"));
    }
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| Fault::Invalid.because(format_args!("invalid arguments: {error}")))
}
