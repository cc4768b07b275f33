//! Finding the comments and attributes that belong to the definition below them.

use std::ops::Range;

/// How a language writes what may stand above a definition.
#[derive(Clone, Copy)]
pub struct Comments {
    line: &'static [&'static str],
    block: Option<(&'static str, &'static str)>,
    /// Whether a macro on a line of its own is an attribute.
    has_macros: bool,
}

impl Comments {
    pub fn of(language: &str) -> Self {
        let (line, block): (&[&str], _) = match language {
            "python" | "cython" | "ruby" | "bash" | "perl" | "r" | "julia" | "nim" | "crystal"
            | "make" | "cmake" | "starlark" | "kconfig" | "tcl" | "awk" | "fish" | "gdscript" => {
                (&["#", "@", "sig "], None)
            }
            "elixir" => (&["#", "@doc", "@spec", "@impl", "@typedoc"], Some(("@doc", "\"\"\""))),
            "graphql" | "hcl" | "nix" => (&["#", "//"], Some(("/*", "*/"))),
            "powershell" => (&["#"], Some(("<#", "#>"))),
            "haskell" | "elm" | "purescript" | "lean" => (&["--"], Some(("{-", "-}"))),
            "lua" => (&["--"], Some(("--[[", "]]"))),
            "sql" | "ada" | "vhdl" => (&["--"], Some(("/*", "*/"))),
            "ocaml" | "fsharp" | "pascal" => (&["//", "[<"], Some(("(*", "*)"))),
            "lisp" | "scheme" | "clojure" => (&[";"], None),
            "erlang" => (&["%", "-spec"], None),
            "fortran" => (&["!"], None),
            "rust" | "php" => (&["//", "#"], Some(("/*", "*/"))),
            _ => (&["//", "@"], Some(("/*", "*/"))),
        };
        Self { line, block, has_macros: matches!(language, "c" | "cpp" | "objective-c") }
    }

    /// Where the comments of `text` lie, in order. What is quoted within a line opens none.
    pub fn all(self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let is_comment =
            |opener: &str| !opener.contains(|c: char| c.is_alphabetic() || matches!(c, '@' | '['));
        let mut at = 0;
        std::iter::from_fn(move || {
            loop {
                let (start, rest) = (at, &text[at..]);
                let first = rest.chars().next()?;
                let line = || rest.find('\n').unwrap_or(rest.len());
                if let Some((open, close)) =
                    self.block.filter(|(open, _)| !open.starts_with('@') && rest.starts_with(open))
                {
                    at += rest[open.len()..]
                        .find(close)
                        .map_or(rest.len(), |end| open.len() + end + close.len());
                } else if self
                    .line
                    .iter()
                    .any(|opener| rest.starts_with(opener) && is_comment(opener))
                    && !text[..at].ends_with(['$', '{'])
                {
                    at += line();
                } else {
                    let quoted = (first == '"').then(|| rest[1..].find(['"', '\n'])).flatten();
                    at += first.len_utf8() + quoted.map_or(0, |length| length + 1);
                    continue;
                }
                return Some(start..at);
            }
        })
    }

    /// Given all that lies between the previous definition and this one, where this one's unit
    /// starts: at the comments that touch it, or one blank line below a documentation comment.
    pub(super) fn start(self, before: &str, begins_line: bool) -> usize {
        let line_start = |end: usize| match before[..end].rfind('\n') {
            Some(newline) => Some(newline + 1),
            None => begins_line.then_some(0),
        };
        let Some(own_line) = line_start(before.len()) else { return before.len() };
        // On a crowded line, what precedes the definition is not its own.
        if before.len() - own_line > 120 {
            return before.len();
        }
        let (mut start, mut at) = (own_line, own_line);
        while let Some(above) = at.checked_sub(1).and_then(line_start) {
            let line = before[above..at].trim_ascii();
            let skipped_blank = at != start;
            if line.is_empty() && at == own_line {
                at = above;
                continue;
            }
            let block =
                self.block.filter(|(_, close)| line.ends_with(close)).and_then(|(open, _)| {
                    let opening = before[..at].rfind(open)?;
                    let first = line_start(opening)?;
                    before[first..opening].trim_ascii().is_empty().then_some(first)
                });
            at = match block {
                // At the top of a file, a comment that stands apart is about the file.
                Some(first)
                    if !skipped_blank || first > 0 && is_documentation(&before[first..]) =>
                {
                    first
                }
                None if !skipped_blank && self.is_line(line) => above,
                _ => break,
            };
            start = at;
            // A line that only ends like a block comment sent the search all the way up.
            if block.is_none() && self.block.is_some_and(|(_, close)| line.ends_with(close)) {
                break;
            }
        }
        start
    }

    fn is_line(self, line: &str) -> bool {
        let word =
            line.split_once('(').filter(|_| line.ends_with(')')).map_or(line, |(word, _)| word);
        let is_macro = word.contains('_')
            && word.bytes().all(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
        self.has_macros && is_macro
            || self.line.iter().any(|opener| line.starts_with(opener))
                && !["#!", "//!"].iter().any(|about_file| line.starts_with(about_file))
    }
}

fn is_documentation(comment: &str) -> bool {
    let comment = comment.trim_ascii_start();
    comment.starts_with("/*") && !comment.starts_with("/***")
}
