//! The arguments of the three calls.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use winze_engine::Kind;
use winze_engine::search::{Filter, Mode, Query};

use crate::reply::{Failure, Fault};

pub const DEFAULT_LIMIT: usize = 8;
pub const MAX_LIMIT: usize = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ModeName {
    #[default]
    Auto,
    Keyword,
    Semantic,
    Exact,
    Regex,
}

impl ModeName {
    pub fn uses_vectors(self) -> bool {
        matches!(self, Self::Auto | Self::Semantic)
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
        self.query(0).map(drop)
    }

    pub(super) fn query(&self, rerank_depth: usize) -> Result<Query, Failure> {
        let query = Query {
            mode: match self.mode.unwrap_or_default() {
                ModeName::Auto => Mode::Auto,
                ModeName::Keyword => Mode::Keyword,
                ModeName::Semantic => Mode::Semantic,
                ModeName::Exact => Mode::Exact,
                ModeName::Regex => Mode::Regex,
            },
            filter: Filter {
                paths: self.paths.clone().unwrap_or_default(),
                language: self.language.clone(),
                kind: self.kind.map(Kind::from),
                ..Filter::default()
            },
            limit: self.limit.unwrap_or(DEFAULT_LIMIT),
            offset: self.offset.unwrap_or(0) as usize,
            ignore_case: self.ignore_case.unwrap_or(false),
            rerank_depth: if self.rerank == Some(true) { rerank_depth } else { 0 },
            ..Query::new(&self.query)
        };
        query.check().map_err(|mistake| Fault::Invalid.because(mistake))?;
        if !(1..=MAX_LIMIT).contains(&query.limit) {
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
    pub start_line: Option<u32>,
    pub end_line: Option<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

pub(super) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Failure> {
    if !arguments.is_object() {
        return Err(Fault::Invalid.because("the arguments must be a JSON object"));
    }
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| Fault::Invalid.because(format_args!("invalid arguments: {error}")))
}
