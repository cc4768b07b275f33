//! The command line's grammar.

use std::path::PathBuf;

use clap::builder::PossibleValue;
use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use clap_complete::Shell;
use winze_engine::Kind;

use crate::service::{KindName, ModeName};

/// Low-latency hybrid code search for coding agents and people.
#[derive(Parser)]
#[command(
    name = "winze",
    version,
    after_help = "Exit status: 0 with results, 1 with none, 2 on an error."
)]
pub struct Cli {
    #[command(flatten)]
    pub place: Place,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Place {
    /// Search the git work tree around DIR, or DIR itself outside git [default: the current folder]
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub dir: Option<PathBuf>,
    /// Take repositories, users and rules from FILE
    #[arg(long, global = true, env = "WINZE_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Keep the index in DIR [default: in your cache folder]
    #[arg(long, global = true, env = "WINZE_INDEX", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub index: Option<PathBuf>,
    /// Answer as this configured user would be answered
    #[arg(long = "as", global = true, value_name = "USER")]
    pub user: Option<String>,
    /// Have search, grep, read and status ask this server, with the token in WINZE_TOKEN
    #[arg(long, global = true, value_name = "URL", value_hint = ValueHint::Url)]
    pub server: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search, after taking in changes on disk
    Search(Search),
    /// Search as ripgrep does, from the index; `winze grep --help` lists the flags
    Grep,
    /// Print an indexed file or a part of it, a folder's map, or a commit by its `commit:ID` path
    Read(Read),
    /// Bring the index up to date, and return when it is complete
    Index(Depth),
    /// Bring the index up to date, and publish it to an object store
    Push(Share),
    /// Take a published index, and index only what differs here
    Pull(Share),
    /// Describe each index, or say why one file is or is not indexed
    Status {
        /// A file
        path: Option<String>,
        /// The repository of PATH, when there are several
        #[arg(long, value_name = "NAME", requires = "path")]
        repo: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Serve MCP over stdio, and keep the index fresh
    Mcp,
    /// Serve MCP at /mcp, and POST /search
    Serve {
        /// The address and port; port 0 takes a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8090")]
        listen: String,
        /// Serve what the configuration's [store] has, and read no source
        #[arg(long)]
        replica: bool,
    },
    /// Make a bearer token, and print the configuration line for its hash
    Token,
    /// Score labelled queries
    Eval(Eval),
    /// Check every checksum and invariant of the index
    Verify,
    /// Remove files from the index and its caches, and keep them out
    Forget(Forget),
    /// Remove the indexes of trees that are gone, and of revisions that are not served
    Prune {
        /// Only list them
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a completion script
    Completions { shell: Shell },
    /// Write the man pages
    Man {
        /// The folder for them, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
}

#[derive(Args)]
pub struct Search {
    /// Plain text in every mode but regex. Put `--` before one that starts with a hyphen
    pub query: String,
    /// Only these files and folders [default: the whole repository]
    #[arg(value_name = "PATH")]
    pub within: Vec<PathBuf>,
    /// How the query is matched [default: auto]
    #[arg(long, short)]
    pub mode: Option<ModeName>,
    /// Only this repository
    #[arg(long, value_name = "NAME")]
    pub repo: Option<String>,
    /// Search this branch, tag or commit, with no checkout
    #[arg(long, value_name = "REV")]
    pub revision: Option<String>,
    /// Only this folder, file or glob from the root; a leading `!` excludes. May be repeated
    #[arg(long = "path", value_name = "GLOB")]
    pub paths: Vec<String>,
    /// Only this language
    #[arg(long, value_name = "L")]
    pub language: Option<String>,
    /// Only this kind of file [default: all but commit]
    #[arg(long, value_name = "K")]
    pub kind: Option<KindName>,
    /// How many results, at most 50; 0 prints every match of an exact, regex or references search, as a pipe does
    #[arg(short = 'k', long)]
    pub limit: Option<usize>,
    /// Skip this many results
    #[arg(long, value_name = "N")]
    pub offset: Option<u32>,
    /// Go on where an exact, regex or references search stopped
    #[arg(long)]
    pub cursor: Option<String>,
    /// Show this many lines around each match of an exact, regex or references search
    #[arg(long, value_name = "N")]
    pub context: Option<u32>,
    /// With --mode references, follow the users of users this far, up to 3
    #[arg(long, value_name = "N")]
    pub depth: Option<u8>,
    /// Leave out the lines of an exact or regex search that match this regex
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub without: Option<String>,
    /// Print path:line:column:text, for an editor
    #[arg(long, conflicts_with_all = ["json", "context"])]
    pub vimgrep: bool,
    /// Ignore letter case in an exact or regex search
    #[arg(short, long)]
    pub ignore_case: bool,
    #[command(flatten)]
    pub reranking: Reranking,
    /// Answer from the index as it is
    #[arg(long)]
    pub no_refresh: bool,
    /// Print what the search_code tool returns
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone, Copy)]
pub struct Reranking {
    /// Have the reranker read the top results, even where that seldom pays
    #[arg(long)]
    rerank: bool,
    /// Answer without the reranker, which is quicker
    #[arg(long, conflicts_with = "rerank")]
    no_rerank: bool,
}

impl Reranking {
    /// `None` leaves it to the engine.
    pub fn wanted(self) -> Option<bool> {
        (self.rerank || self.no_rerank).then_some(self.rerank)
    }
}

#[derive(Args)]
pub struct Share {
    /// s3://, gs://, az:// or file:// [default: the configuration's [store]]
    pub store: Option<String>,
    /// Only this repository. With no configuration, its name in the store [default: the folder's]
    #[arg(long, value_name = "NAME")]
    pub repo: Option<String>,
    #[command(flatten)]
    pub depth: Depth,
}

/// Which vectors to build.
#[derive(Args, Clone, Copy)]
pub struct Depth {
    /// Build no vectors, and fetch no model
    #[arg(long)]
    pub text_only: bool,
    /// Have the code model read every definition. It is slow, and can be interrupted
    #[arg(long, conflicts_with = "text_only")]
    pub deep: bool,
}

#[derive(Args)]
pub struct Read {
    /// A file, FILE:63-92, a folder or commit:ID
    pub path: String,
    /// List the file's definitions or headings
    #[arg(long)]
    pub outline: bool,
    /// Print only this definition or section
    #[arg(long, value_name = "NAME")]
    pub symbol: Option<String>,
    /// The repository, when there are several
    #[arg(long, value_name = "NAME")]
    pub repo: Option<String>,
    /// Read it as it is at this branch, tag or commit
    #[arg(long, value_name = "REV")]
    pub revision: Option<String>,
    /// Lines A to B, inclusive; either may be left out
    #[arg(long, value_name = "A:B", value_parser = lines)]
    pub lines: Option<(Option<u32>, Option<u32>)>,
    /// Answer from the index as it is
    #[arg(long)]
    pub no_refresh: bool,
    /// Print what the read_code tool returns
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Eval {
    /// Lines of {"query": "...", "relevant": ["path", ...]}, perhaps with "line" or "symbols"; an empty list means that there is no answer
    #[arg(value_name = "SET.jsonl")]
    pub set: PathBuf,
    /// How the queries are matched [default: auto]
    #[arg(long, short)]
    pub mode: Option<ModeName>,
    /// Only this repository
    #[arg(long, value_name = "NAME")]
    pub repo: Option<String>,
    #[command(flatten)]
    pub reranking: Reranking,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Forget {
    /// The repository
    #[arg(long, value_name = "NAME", required_unless_present = "list")]
    pub repo: Option<String>,
    /// A folder, file or glob [default: everything]
    #[arg(long, value_name = "GLOB")]
    pub path: Option<String>,
    /// Let what was forgotten under this same GLOB be indexed again
    #[arg(long)]
    pub undo: bool,
    /// Print what is being kept out
    #[arg(long, conflicts_with_all = ["path", "undo"])]
    pub list: bool,
}

fn lines(text: &str) -> Result<(Option<u32>, Option<u32>), &'static str> {
    let number = |text: &str| {
        let number = Some(text.trim()).filter(|text| !text.is_empty()).map(str::parse);
        number.transpose().map_err(|_| "write a range such as 10:40, 10: or :40")
    };
    // A result's range is printed with a hyphen, and a lone number is one line.
    let (start, end) = text.split_once([':', '-']).unwrap_or((text, text));
    Ok((number(start)?, number(end)?))
}

impl ValueEnum for ModeName {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Auto,
            Self::Keyword,
            Self::Semantic,
            Self::Exact,
            Self::Regex,
            Self::Files,
            Self::References,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Auto => {
                ("auto", "Keywords and meaning together; verbatim matches first for a literal")
            }
            Self::Keyword => ("keyword", "Words and identifiers, by BM25"),
            Self::Semantic => ("semantic", "Meaning alone"),
            Self::Exact => ("exact", "A substring"),
            Self::Regex => ("regex", "Rust's regex syntax, within a line"),
            Self::Files => ("files", "Paths, by a part, a glob or letters in order"),
            Self::References => {
                ("references", "The uses of a definition: a name, Type.method or path:line")
            }
        };
        Some(PossibleValue::new(name).help(help))
    }
}

impl ValueEnum for KindName {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Code, Self::Test, Self::Document, Self::Config, Self::Generated, Self::Commit]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(Kind::from(*self).name()))
    }
}
