//! The named signals that the scores of files and units are made of.

macro_rules! signals {
    ($(#[$own:meta])* $all:ident: $($(#[$doc:meta])* $name:ident,)*) => {
        $(#[$own])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum $all { $($(#[$doc])* $name,)* }

        impl $all {
            /// Every signal, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

/// What the learned ranker knows of a unit: its file's signals, and then its own.
pub(super) type Row = [f32; Signal::ALL.len() + UnitSignal::ALL.len()];

/// The names of a file's signals, and then of a unit's.
pub fn signal_names() -> Vec<String> {
    let of_units = UnitSignal::ALL.iter().map(|signal| format!("{signal:?}"));
    Signal::ALL.iter().map(|signal| format!("{signal:?}")).chain(of_units).collect()
}

/// The names of the clues to whether a query has an answer.
pub fn clue_names() -> Vec<String> {
    Clue::ALL.iter().map(|clue| format!("{clue:?}")).collect()
}

signals! {
    /// One kind of evidence that a file answers a query.
    Signal:
    /// BM25 of the file's best unit, for the query's first line.
    Unit,
    /// The same of its four best units together.
    Units,
    /// BM25 of the best unit's name and scope.
    Name,
    /// It defines a name that the query holds, the more so the rarer that name is.
    Defines,
    /// The same of its four best definitions together.
    Definitions,
    /// BM25 of the whole file.
    File,
    /// BM25 of its path.
    Path,
    /// The share of the query's words, by rarity, that one unit holds.
    Coverage,
    /// The same of the whole file.
    FileCoverage,
    /// How much of the file's name the query spells out.
    FileName,
    /// The same of its folder's name.
    Folder,
    /// The query names it, as a traceback or an import does.
    Mention,
    /// It has many units: it is where the work is done, rather than declared.
    Size,
    /// It lies near the root.
    Shallowness,
    /// [`Signal::Unit`], for all of a report.
    UnitBody,
    /// [`Signal::Name`], for all of a report.
    NameBody,
    /// [`Signal::Definitions`], for all of a report.
    DefinitionsBody,
    /// [`Signal::File`], for all of a report.
    FileBody,
    /// [`Signal::Path`], for all of a report.
    PathBody,
    /// The cosine of the best unit's card.
    Card,
    /// The same of its four best cards together.
    Cards,
    /// The cosine of the file's card.
    FileCard,
}

signals! {
    /// One kind of evidence that a unit does.
    UnitSignal:
    /// BM25 of its text for the title, as a share of the pool's best.
    OwnText,
    /// The same of its name and scope.
    OwnName,
    /// The same of the names that it defines.
    OwnDefines,
    /// [`UnitSignal::OwnText`], for all of a report.
    OwnTextBody,
    /// [`UnitSignal::OwnName`], for all of a report.
    OwnNameBody,
    /// [`UnitSignal::OwnDefines`], for all of a report.
    OwnDefinesBody,
    /// The cosine of its card, as a share of the pool's best.
    OwnCard,
    /// [`UnitSignal::OwnText`], as a share of its file's best.
    TextInFile,
    /// The same for all of a report.
    TextBodyInFile,
    /// The same of its card.
    CardInFile,
    /// The cosine of its card, from 0 for unrelated to 1.
    Likeness,
    /// The share of the title's words, by rarity, that it holds.
    OwnCoverage,
    /// [`UnitSignal::OwnText`] of the better of the units beside it.
    Neighbours,
    /// How much of its name the title spells out.
    NameSpelled,
    /// The same of the type that it is in.
    OwnerSpelled,
    /// The query has its name letter for letter, the more so in the title and set as code.
    NameWritten,
    /// The same of the type that it is in.
    OwnerWritten,
    /// The same of its file's name.
    FileWritten,
    /// It lies among examples, benchmarks or documents.
    IsAside,
    /// A traceback names it and its file, the more so the nearer to the fault.
    Frame,
    /// A traceback or a link names its file.
    FileFrame,
    /// One gives a line of it.
    AtLine,
    /// The share of the title's neighbouring words that are neighbours in it too.
    Phrases,
    /// It has runs of the query's words, as it would of a message or of pasted code.
    Quotes,
    /// It has the query's identifiers as they were written.
    Identifiers,
    /// The log of its number of lines.
    Length,
    /// How many words its name has.
    NameLength,
    /// It is a function, a section or a record.
    IsFunction,
    /// It is a type.
    IsType,
    /// It is the rest of a long definition.
    IsRest,
    /// The weighted mean of its file's signals.
    FileScore,
    /// It falls with its file's place by that mean.
    FilePlace,
    /// [`UnitSignal::Likeness`] of its card and its file's together. This and those below are
    /// measured only for a question.
    InContext,
    /// How like its card is to the mean of all candidates'.
    Typical,
    /// The log of the number of candidates that have its name.
    Namesakes,
}

signals! {
    /// One kind of evidence that a query has an answer at all. Unlike a signal, none is relative to
    /// the pool. Those of results are the highest among the first three.
    Clue:
    /// The cosine of a unit's card, from 0 for unrelated to 1.
    UnitLikeness,
    /// The same of a file's card.
    FileLikeness,
    /// The reranker has read the results, and its cosines have a known scale.
    IsReranked,
    /// Its best cosine, on that scale.
    RerankedLikeness,
    /// The share of the title's words, by rarity, that one unit holds.
    UnitCoverage,
    /// The same of a file.
    FileCoverage,
    /// The weighted mean of a file's signals, which is high only where they agree.
    Agreement,
    /// How evenly the learned ranker spreads its odds, from -0.5 to 0.5.
    Doubt,
    /// The log of BM25 of a path.
    Path,
    /// The log of BM25 of the names that a unit defines.
    Defines,
    /// The rarity of the rarest word that the best file lacks.
    MissingWord,
    /// The same, of the words that are written with a capital, as a product or a protocol is.
    MissingName,
    /// The same, with each word counted by how much of the query's meaning it carries.
    MissingMeaning,
    /// The share of the words that occur nowhere, which means the more in a larger corpus.
    Absent,
    /// The mean rarity of the words.
    Rarity,
    /// The log of their number.
    Words,
    /// The log of the corpus's size. The more there is to choose from, the better the best coincidence.
    Size,
    /// The query is a report.
    IsReport,
    /// It is a line.
    IsLine,
    /// It is 1.
    Always,
}

impl UnitSignal {
    /// Its place in a [`Row`].
    pub fn column(self) -> usize {
        Signal::ALL.len() + self as usize
    }
}

impl Signal {
    /// Whether it comes from vectors.
    pub fn is_semantic(self) -> bool {
        matches!(self, Self::Card | Self::Cards | Self::FileCard)
    }

    /// Whether it is scaled by its best value in the pool, having no scale of its own.
    pub(super) fn is_relative(self) -> bool {
        use Signal::*;
        !matches!(self, Coverage | FileCoverage | FileName | Folder | Mention | Size | Shallowness)
    }
}
