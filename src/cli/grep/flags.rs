//! ripgrep's flags. Of two that contradict each other, the later one holds.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};

use crate::cli::args::Place;

/// Each of these chooses what is printed.
const FORMS: [&str; 5] =
    ["count", "count_matches", "files_with_matches", "files_without_match", "json"];

/// Search the index, and print what ripgrep would.
#[derive(Parser)]
#[command(
    name = "winze grep",
    version,
    args_override_self = true,
    override_usage = "winze grep [FLAGS] PATTERN [PATH...]",
    after_help = "Exit status: 0 with a match, 1 with none, 2 on an error."
)]
pub struct Flags {
    /// The pattern, unless -e, -f or --files is given; then files and folders [default: the current folder]
    #[arg(value_name = "PATTERN, PATH")]
    pub words: Vec<OsString>,
    /// A pattern. May be repeated
    #[arg(short = 'e', long, value_name = "PATTERN", allow_hyphen_values = true)]
    pub regexp: Vec<String>,
    /// A file with a pattern on each line
    #[arg(short, long)]
    pub file: Vec<PathBuf>,
    /// Patterns are plain text
    #[arg(short = 'F', long)]
    pub fixed_strings: bool,
    /// Ignore letter case
    #[arg(short = 'i', long, overrides_with_all = ["smart_case", "case_sensitive"])]
    pub ignore_case: bool,
    /// Ignore it unless the pattern has a capital
    #[arg(short = 'S', long, overrides_with_all = ["case_sensitive"])]
    pub smart_case: bool,
    /// Mind letter case
    #[arg(short = 's', long)]
    pub case_sensitive: bool,
    /// Match whole words
    #[arg(short = 'w', long, overrides_with_all = ["line_regexp"])]
    pub word_regexp: bool,
    /// Match whole lines
    #[arg(short = 'x', long)]
    pub line_regexp: bool,
    /// Show the lines that do not match
    #[arg(short = 'v', long)]
    pub invert_match: bool,
    /// Let a match run over line ends
    #[arg(short = 'U', long)]
    pub multiline: bool,
    /// With -U, let `.` match a line end
    #[arg(long)]
    pub multiline_dotall: bool,
    /// Let `$` match before CRLF
    #[arg(long)]
    pub crlf: bool,
    /// Classes and case know only ASCII
    #[arg(long)]
    pub no_unicode: bool,
    /// Leave a file at the first line that does not match after one that does
    #[arg(long)]
    pub stop_on_nonmatch: bool,
    /// Show line numbers
    #[arg(short = 'n', long, overrides_with_all = ["no_line_number"])]
    pub line_number: bool,
    /// Show none
    #[arg(short = 'N', long)]
    pub no_line_number: bool,
    /// Show paths
    #[arg(short = 'H', long, overrides_with_all = ["no_filename"])]
    pub with_filename: bool,
    /// Show none
    #[arg(short = 'I', long)]
    pub no_filename: bool,
    /// Show each path once, above its lines
    #[arg(long, overrides_with_all = ["no_heading"])]
    pub heading: bool,
    /// Show it on each line
    #[arg(long)]
    pub no_heading: bool,
    /// Show the column of the first match
    #[arg(long, overrides_with_all = ["no_column"])]
    pub column: bool,
    /// Show none
    #[arg(long)]
    pub no_column: bool,
    /// Show byte offsets
    #[arg(short = 'b', long)]
    pub byte_offset: bool,
    /// Show each match on a line of its own, with its line and column
    #[arg(long)]
    pub vimgrep: bool,
    /// Use colours, headings and line numbers
    #[arg(short = 'p', long)]
    pretty: bool,
    /// Show only what matched
    #[arg(short = 'o', long)]
    pub only_matching: bool,
    /// Show every line
    #[arg(long, alias = "passthrough", overrides_with_all = ["context", "before_context", "after_context"])]
    pub passthru: bool,
    /// Leave out indentation
    #[arg(long)]
    pub trim: bool,
    /// With -M, show the start of a long line
    #[arg(long)]
    pub max_columns_preview: bool,
    /// Put nothing between runs of context
    #[arg(long)]
    pub no_context_separator: bool,
    /// End each path with a NUL
    #[arg(short = '0', long)]
    pub null: bool,
    /// Count each file's matching lines
    #[arg(short = 'c', long, overrides_with_all = FORMS)]
    pub count: bool,
    /// Count each file's matches
    #[arg(long, overrides_with_all = FORMS)]
    pub count_matches: bool,
    /// Show counts of 0 too
    #[arg(long)]
    pub include_zero: bool,
    /// List the files that match
    #[arg(short = 'l', long, overrides_with_all = FORMS)]
    pub files_with_matches: bool,
    /// List those that do not
    #[arg(long, overrides_with_all = FORMS)]
    pub files_without_match: bool,
    /// List the files that would be searched
    #[arg(long)]
    pub files: bool,
    /// Print nothing
    #[arg(short = 'q', long)]
    pub quiet: bool,
    /// Print ripgrep's JSON lines
    #[arg(long, overrides_with_all = FORMS)]
    pub json: bool,
    /// List the types
    #[arg(long)]
    pub type_list: bool,
    /// Search dot files, which is the default
    #[arg(short = '.', long, overrides_with_all = ["no_hidden"])]
    pub hidden: bool,
    /// Leave them out
    #[arg(long)]
    pub no_hidden: bool,
    /// Say nothing of what could not be searched
    #[arg(long)]
    pub no_messages: bool,
    /// Answer from the index as it is
    #[arg(long)]
    pub no_refresh: bool,
    /// Accepted, and of no effect
    #[arg(long, hide = true, aliases = ["line-buffered", "block-buffered", "mmap", "no-mmap", "no-follow", "no-pcre2", "sort-files"])]
    pub no_config: bool,
    /// Lines to show after each match
    #[arg(short = 'A', long, value_name = "N")]
    pub after_context: Option<usize>,
    /// Lines to show before each match
    #[arg(short = 'B', long, value_name = "N")]
    pub before_context: Option<usize>,
    /// Lines to show around each match
    #[arg(short = 'C', long, value_name = "N")]
    pub context: Option<usize>,
    /// What stands between runs of context
    #[arg(long, value_name = "TEXT", default_value = "--", allow_hyphen_values = true)]
    pub context_separator: String,
    /// What stands between the fields of a matching line
    #[arg(long, value_name = "TEXT", default_value = ":", allow_hyphen_values = true)]
    pub field_match_separator: String,
    /// What stands between those of a line of context
    #[arg(long, value_name = "TEXT", default_value = "-", allow_hyphen_values = true)]
    pub field_context_separator: String,
    /// The most matching lines of each file
    #[arg(short, long, value_name = "N")]
    pub max_count: Option<u64>,
    /// Leave out lines that are longer
    #[arg(short = 'M', long, value_name = "N")]
    pub max_columns: Option<u64>,
    /// How far down to look
    #[arg(short = 'd', long, alias = "maxdepth", value_name = "N")]
    pub max_depth: Option<usize>,
    /// Print this in place of each match. No file is changed
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    pub replace: Option<String>,
    /// Only files that match; a leading `!` excludes. May be repeated
    #[arg(short, long, allow_hyphen_values = true)]
    pub glob: Vec<String>,
    /// The same, ignoring case
    #[arg(long, value_name = "GLOB")]
    pub iglob: Vec<String>,
    /// Ignore case in every glob
    #[arg(long)]
    pub glob_case_insensitive: bool,
    /// Only files of this type
    #[arg(short, long = "type", value_name = "TYPE")]
    types: Vec<String>,
    /// No files of this type
    #[arg(short = 'T', long, value_name = "TYPE")]
    type_not: Vec<String>,
    /// Define a type, as NAME:GLOB
    #[arg(long, value_name = "SPEC")]
    type_add: Vec<String>,
    /// Forget a type's globs
    #[arg(long, value_name = "TYPE")]
    type_clear: Vec<String>,
    /// Those four, in the order in which they were given.
    #[arg(skip)]
    pub type_changes: Vec<(TypeChange, String)>,
    /// When to use colours
    #[arg(long, value_name = "WHEN")]
    pub color: Option<When>,
    /// A colour, as in match:fg:blue
    #[arg(long, value_name = "SPEC")]
    pub colors: Vec<String>,
    /// Files always come in the order of their paths
    #[arg(long, value_parser = ["path", "none"])]
    pub sort: Option<String>,
    /// Accepted, and of no effect
    #[arg(short = 'j', long, hide = true)]
    pub threads: Option<usize>,
    /// The repository, when several are configured
    #[arg(long, value_name = "NAME")]
    pub repo: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum When {
    Never,
    Auto,
    #[value(alias = "ansi")]
    Always,
}

#[derive(Clone, Copy)]
pub enum TypeChange {
    Select,
    Negate,
    Add,
    Clear,
}

/// Reads winze's own options, and leaves the command and all after it alone: there `-C` is context.
#[derive(Parser)]
struct Front {
    #[command(flatten)]
    place: Place,
    #[command(subcommand)]
    rest: Option<Rest>,
}

#[derive(Subcommand)]
enum Rest {
    #[command(external_subcommand)]
    Words(Vec<OsString>),
}

impl Flags {
    /// `None` unless the command is `grep`, or the program was started under the name `rg`.
    pub fn from_command_line() -> Option<(Place, Self)> {
        let mut words: Vec<_> = std::env::args_os().collect();
        if Path::new(words.first()?).ends_with("rg") {
            words.insert(1, "grep".into());
        }
        words.iter().find(|word| *word == "grep")?;
        let Front { place, rest } = Front::try_parse_from(words).ok()?;
        let Rest::Words(mut words) = rest?;
        (std::mem::replace(&mut words[0], "winze grep".into()) == "grep")
            .then(|| (place, Self::read(words).unwrap_or_else(|error| error.exit())))
    }

    fn read(words: Vec<OsString>) -> Result<Self, clap::Error> {
        let matches = Self::command().try_get_matches_from(words).map_err(|error| {
            let unknown = error.get(ContextKind::InvalidArg);
            // The usual tip, to pass it as a value, is no help with a flag that ripgrep has.
            match unknown.filter(|_| error.kind() == ErrorKind::UnknownArgument) {
                Some(flag) => {
                    let why = format!(
                        "there is no flag {:?}; -e gives a pattern that starts with a dash",
                        flag.to_string()
                    );
                    Self::command().error(ErrorKind::UnknownArgument, why)
                }
                None => error,
            }
        })?;
        let mut flags = Self::from_arg_matches(&matches)?;

        let mut changes = Vec::new();
        for (id, change, texts) in [
            ("types", TypeChange::Select, &flags.types),
            ("type_not", TypeChange::Negate, &flags.type_not),
            ("type_add", TypeChange::Add, &flags.type_add),
            ("type_clear", TypeChange::Clear, &flags.type_clear),
        ] {
            let places = matches.indices_of(id).into_iter().flatten();
            changes.extend(places.zip(texts).map(|(at, text)| (at, (change, text.clone()))));
        }
        changes.sort_by_key(|(at, _)| *at);
        flags.type_changes = changes.into_iter().map(|(_, change)| change).collect();

        if flags.pretty {
            let is_later = |id| matches.index_of(id) > matches.index_of("pretty");
            flags.no_heading &= is_later("no_heading");
            flags.no_line_number &= is_later("no_line_number");
            flags.color = flags.color.filter(|_| is_later("color")).or(Some(When::Always));
            (flags.heading, flags.line_number) = (true, true);
        }
        Ok(flags)
    }
}
