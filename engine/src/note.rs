//! What a caller should know before trusting an answer. The program puts these into words.

/// Something that was cut, is missing or could be tried next. None tells of a hidden file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Note {
    /// This repository is still being indexed.
    Building(String),
    /// This repository is not wholly indexed, and nothing is indexing it.
    Unindexed(String),
    /// This repository cannot be updated, so its last good commit answers.
    Failed(String),
    /// Changes to this repository show only after some seconds.
    Polled(String),
    /// These large files keep changing, and their last changes are not indexed.
    Lagging(Vec<String>),

    /// There is no file that the caller may read.
    NoFiles,
    /// There is no commit that the caller may read.
    NoCommits,
    /// No file passes the filters.
    NoFilePasses,
    /// No commit passes the filters.
    NoCommitPasses,

    /// The diffs of this many commits are not indexed yet, so only their messages were searched.
    DiffsPending(u64),
    /// The diffs of this many commits lack lines, and this is the id of one.
    DiffsCut(u64, String),
    /// This file differs from the last commit, in which its range of lines was counted.
    LinesAsCommitted(String),

    /// The deadline passed before all text was scanned, so the totals are lower bounds.
    ScanCutShort,
    /// The deadline passed, so some steps of ranking were left out.
    RankingCutShort,

    /// The page is full, and these matches come after it.
    MoreMatches {
        /// How many lines.
        lines: u64,
        /// The folders that hold most of them, each with its number. The root is `./`.
        folders: Vec<(String, u64)>,
    },
    /// This many more files match by their path.
    MoreFiles(u64),
    /// Matches before the cursor have changed since it was made, so this is the first page again.
    CursorOutdated,
    /// The regex seems meant to run over line ends, which it cannot.
    RegexStaysInLine,
    /// No path holds the query, so these only have its letters in order.
    OnlyLettersInOrder,

    /// The deadline passed before all references were found.
    ReferencesCutShort,
    /// The query names no definition, so the lines only hold its word.
    NoDefinition,
    /// Names are not resolved in the definition's language, so the lines only hold its word.
    NotResolved,
    /// The name has several definitions, and the lines are the uses of any.
    SeveralDefinitions {
        /// How many there are.
        found: usize,
        /// How many of them the response has.
        listed: usize,
    },
    /// This many lines are only possible references.
    PossibleReferences(u64),

    /// Search by meaning took no part, because no vectors are built.
    NoVectors,
    /// Search by meaning took no part, because the embedder has not been loaded yet.
    EmbedderNotLoaded,
    /// Search by meaning took no part, for this error of the embedder's.
    EmbedderFailed(String),
    /// Only this share of the cards has a vector.
    SomeVectors(f32),
    /// A cross-encoder does not rerank a query of several lines, since that makes its results worse.
    ReportNotReranked,
    /// The results are not reranked, since every core is reranking already.
    TooBusyToRerank,
    /// The results are not reranked, for this error of the reranker's.
    RerankerFailed(String),

    /// Nothing matches well.
    WeakMatch,
    /// No file holds any word of the query.
    NoWordOccurs,
    /// The query hinges on this name, which occurs nowhere.
    NameAbsent(String),
    /// These words of the query occur nowhere.
    WordsAbsent(Vec<String>),
}
