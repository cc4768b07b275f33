//! The named signals that a file's score is made of.

macro_rules! signals {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// One kind of evidence that a file answers a query.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Signal { $($(#[$doc])* $name,)* }

        impl Signal {
            /// Every signal, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

signals! {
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
