//! One access rule, as it is written.

use std::ops::Range;

use winze_base::Result;

use super::PathPattern;
use super::pattern::{bad_pattern, is_at_any_depth};

/// Gives the paths that match to these groups alone, unless a later rule matches too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// A pattern, as [`PathPattern`] reads it.
    pub path: String,
    /// The groups that may read what matches.
    pub readers: Vec<String>,
    /// Whether it may match no file. Otherwise only its readers may then read the repository.
    pub optional: bool,
}

impl Rule {
    /// Refuses a path that is written in the syntax of some other tool.
    pub fn check_path(path: &str) -> Result<()> {
        let mut escaped = path.split('\\').skip(1);
        let why = if path.is_empty() {
            "it is empty; `**` is everything"
        } else if path.trim() != path {
            "it starts or ends with white space"
        } else if path.contains(char::is_control) {
            "it holds a control character; folders are parted by `/`, and a rule has one pattern"
        } else if path.starts_with('!') {
            "a rule cannot be negated; give `**` to the few, and open the exception in a later rule"
        } else if escaped.any(|rest| !rest.starts_with(['[', ']', '{', '}', '?', ',', '!', ' '])) {
            "folders are parted by `/`; a backslash only escapes one of `[]{}?,!` or a space"
        } else if path.starts_with("~/")
            || matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..])
        {
            "paths start at the repository's root"
        } else {
            return Ok(());
        };
        Err(bad_pattern(path, &why))
    }

    /// Its path once for each alternative in braces, since any one of them may be misspelt. Empty if
    /// it has no braces.
    pub(super) fn alternatives(&self) -> Result<Vec<(String, PathPattern)>> {
        let depth = if is_at_any_depth(&self.path) { "**/" } else { "" };
        let compile = |text| PathPattern::new(&format!("{depth}{text}")).map(|it| (text, it));
        choices(&self.path).into_iter().map(compile).collect()
    }
}

/// `text` with one pair of braces at a time replaced by each thing that it offers.
fn choices(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    for options in braces(text) {
        let (before, after) = (options[0].start - 1, options[options.len() - 1].end + 1);
        for option in options.into_iter().map(|range| &text[range]) {
            let mut inner = choices(option);
            if inner.is_empty() {
                inner.push(option.to_owned());
            }
            all.extend(inner.iter().map(|inner| [&text[..before], inner, &text[after..]].concat()));
        }
    }
    all
}

/// Where the options of each outermost pair of braces lie.
fn braces(text: &str) -> Vec<Vec<Range<usize>>> {
    let (mut pairs, mut options, mut start, mut depth) = (Vec::new(), Vec::new(), 0, 0);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            // The first member of a class may be `]`.
            (b'[', _) => drop(bytes.by_ref().skip(1).find(|&(_, byte)| byte == b']')),
            (b'{', 0) => (start, depth) = (at + 1, 1),
            (b'{', _) => depth += 1,
            (b',', 1) => options.push(std::mem::replace(&mut start, at + 1)..at),
            (b'}', 1) => {
                options.push(start..at);
                pairs.push(std::mem::take(&mut options));
                depth = 0;
            }
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_alternative_is_tried_once() {
        assert_eq!(choices("{a,b}/{x,y}"), ["a/{x,y}", "b/{x,y}", "{a,b}/x", "{a,b}/y"]);
        assert_eq!(choices("k.{p{em,fx},[,}]}"), ["k.pem", "k.pfx", "k.[,}]"]);
        assert!(choices(r"a/\{b,c\}/[{]").is_empty());
    }

    #[test]
    fn the_syntax_of_other_tools_is_refused() {
        for path in ["", " a", "a/** ", "a\nb", r"a\**", r"a\b", "!a", "~/a", "C:/a"] {
            assert!(Rule::check_path(path).is_err(), "{path:?}");
        }
        for path in ["**", "/a", "./a b/", r"a/\[b\]", "/!a", "*.{c,h}", "app/[id]", "~a"] {
            assert!(Rule::check_path(path).is_ok(), "{path:?}");
        }
    }
}
