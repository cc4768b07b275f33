//! How far indexing has come.

/// The steps of indexing, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Reading and analysing files.
    Text,
    /// Embedding a card for each file.
    FileCards,
    /// Embedding a card for each unit.
    UnitCards,
    /// Embedding each unit again, with a deeper embedder.
    DeepCards,
    /// Reading the diff of each commit.
    Diffs,
    /// Sending files to an object store.
    Upload,
    /// Getting them from one.
    Download,
}

/// How far a stage has come: in cards for embedding, in commits for diffs, and otherwise in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The step that is under way.
    pub stage: Stage,
    /// So far.
    pub done: u64,
    /// In all.
    pub total: u64,
}
