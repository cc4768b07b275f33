//! A file as the index sees it. The numbers given to the variants here are stored in segments.

use std::fmt;
use std::ops::Range;

/// Larger files are not indexed.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

/// No unit spans more lines than this.
pub const MAX_UNIT_LINES: u32 = 200;

/// A file's text and its division into units.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// What `read`, exact and regex search see: the file decoded, with its secrets masked.
    pub text: String,
    /// What ranked search and its snippets see, where that is not `text`: a page without its tags,
    /// a notebook without its outputs. It has as many LFs as `text`, so line numbers agree.
    pub view: Option<String>,
    /// A lower-case name such as `rust` or `markdown`; `text` where none is known.
    pub language: String,
    /// What the file is for.
    pub kind: Kind,
    /// In order and without overlap. Together they hold every word of [`Document::readable`].
    pub units: Vec<Unit>,
    /// How `text` differs from the file.
    pub flaws: Flaws,
    /// What references need to know of its names, encoded. Empty where nothing is stored.
    pub facts: Vec<u8>,
}

/// How a document's text falls short of its file, so that a search of it can miss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flaws {
    /// Secrets were overwritten.
    pub masked: bool,
    /// Bytes that could not be decoded became U+FFFD.
    pub garbled: bool,
}

impl Document {
    /// The text that the units divide.
    pub fn readable(&self) -> &str {
        self.view.as_deref().unwrap_or(&self.text)
    }
}

/// One thing that a search can return: a function, a section, a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    /// Where it lies in [`Document::readable`]. Several units may share one long line.
    pub bytes: Range<u32>,
    /// Counted from 1.
    pub start_line: u32,
    /// Inclusive.
    pub end_line: u32,
    /// The line that names it, below any comments and attributes; otherwise `start_line`.
    pub heading_line: u32,
    /// What sort of thing it is.
    pub role: Role,
    /// The defined name, heading, record id or page. Empty where there is none.
    pub name: String,
    /// What encloses it: `Outer.Inner` in code, `Guide > Setup` in a document.
    pub scope: String,
    /// Further names that it defines, as a run of constants, macros or variants does.
    pub defines: Vec<String>,
}

/// What sort of thing a unit is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A function or method, from its start.
    Function = 0,
    /// A class, struct, interface, enum, trait or module, less the members that are units too.
    Type = 1,
    /// The rest of a definition that is too long for one unit. It keeps the name and scope.
    Continuation = 2,
    /// Anything between definitions, or a stretch of text with no known structure.
    Block = 3,
    /// A section, page or cell of a document.
    Section = 4,
    /// A row, array element, YAML document or log entry.
    Record = 5,
    /// Numbers and tables, which are searchable by their words but get no card.
    Data = 6,
}

impl Role {
    /// Every role, at the index of its number.
    pub const ALL: [Self; 7] = [
        Self::Function,
        Self::Type,
        Self::Continuation,
        Self::Block,
        Self::Section,
        Self::Record,
        Self::Data,
    ];
}

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Source code of the product.
    Code = 0,
    /// Tests and their fixtures.
    Test = 1,
    /// Prose, records and logs.
    Document = 2,
    /// Build files and settings.
    Config = 3,
    /// Also minified, vendored and lock files.
    Generated = 4,
    /// Not a file: an entry of the git history.
    Commit = 5,
}

impl Kind {
    /// Every kind, at the index of its number.
    pub const ALL: [Self; 6] =
        [Self::Code, Self::Test, Self::Document, Self::Config, Self::Generated, Self::Commit];

    /// Its name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Test => "test",
            Self::Document => "document",
            Self::Config => "config",
            Self::Generated => "generated",
            Self::Commit => "commit",
        }
    }
}

/// Why a file or folder of the tree has no text in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Skip {
    /// It is not text.
    Binary = 0,
    /// It is over the limit on size.
    TooLarge = 1,
    /// The system refused to read it.
    Unreadable = 2,
    /// It holds an environment or logins.
    EnvFile = 3,
    /// It is a private key.
    PrivateKey = 4,
    /// A PDF with no text layer.
    ScannedPdf = 5,
    /// A PDF that needs a password.
    EncryptedPdf = 6,
    /// A PDF that cannot be parsed.
    BrokenPdf = 7,
    /// Named as text, but full of NULs, as UTF-16 with no byte-order mark is.
    Undecodable = 8,
    /// Its name is not UTF-8.
    BadName = 9,
    /// Git LFS has not fetched its content.
    LfsPointer = 10,
    /// A link that leads out of the tree.
    Link = 11,
    /// A link to something else in the tree.
    InnerLink = 12,
    /// A sparse checkout leaves it out.
    Sparse = 13,
    /// A submodule that is not checked out.
    Submodule = 14,
    /// A clone in a folder that git ignores.
    IgnoredClone = 15,
    /// A linked worktree inside the root.
    Worktree = 16,
    /// A bare repository.
    Bare = 17,
    /// The root itself, where the work tree around it ignores it.
    IgnoredRoot = 18,
}

impl Skip {
    /// Every reason, at the index of its number.
    pub const ALL: [Self; 19] = [
        Self::Binary,
        Self::TooLarge,
        Self::Unreadable,
        Self::EnvFile,
        Self::PrivateKey,
        Self::ScannedPdf,
        Self::EncryptedPdf,
        Self::BrokenPdf,
        Self::Undecodable,
        Self::BadName,
        Self::LfsPointer,
        Self::Link,
        Self::InnerLink,
        Self::Sparse,
        Self::Submodule,
        Self::IgnoredClone,
        Self::Worktree,
        Self::Bare,
        Self::IgnoredRoot,
    ];
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Binary => "binary",
            Self::TooLarge => "over the limit of 64 MB",
            Self::Unreadable => "unreadable",
            Self::EnvFile => "an environment file, withheld as a secret",
            Self::PrivateKey => "a private key, withheld as a secret",
            Self::ScannedPdf => "a PDF with no text layer",
            Self::EncryptedPdf => "an encrypted PDF",
            Self::BrokenPdf => "a PDF that cannot be read",
            Self::Undecodable => "in an encoding that cannot be read",
            Self::BadName => "under a name that is not UTF-8",
            Self::LfsPointer => "a Git LFS pointer, whose content was not fetched",
            Self::Link => "a symbolic link, which is not followed",
            Self::InnerLink => "a symbolic link within the tree, which is not followed",
            Self::Sparse => "outside the sparse checkout",
            Self::Submodule => "a submodule that is not checked out",
            Self::IgnoredClone => "a clone that git ignores",
            Self::Worktree => "a linked worktree",
            Self::Bare => "a bare repository, which has no work tree",
            Self::IgnoredRoot => "in an ignored folder",
        })
    }
}

impl Flaws {
    /// Those that text which was stored earlier may have, to judge by the marks that they leave.
    pub fn left_in(text: &str) -> Self {
        Self { masked: text.contains("****"), garbled: text.contains(char::REPLACEMENT_CHARACTER) }
    }
}
