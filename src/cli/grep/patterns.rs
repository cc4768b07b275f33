//! A command's patterns, and what the index is asked for them.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use winze_engine::search::{MAX_QUERY_BYTES, Mode, Query, Sieve};

use super::flags::Flags;

pub struct Patterns {
    pub given: Vec<String>,
    /// A regex that matches wherever any of them does, under the flags.
    union: String,
}

impl Patterns {
    /// With the words of the command line that are left, which are paths.
    pub fn read(flags: &Flags) -> Result<(Self, Vec<PathBuf>)> {
        let (mut given, mut words) = (flags.regexp.clone(), flags.words.iter());
        for file in &flags.file {
            let text = match file == Path::new("-") {
                true => io::read_to_string(io::stdin()),
                false => std::fs::read_to_string(file),
            };
            given.extend(
                text.with_context(|| file.display().to_string())?.lines().map(str::to_owned),
            );
        }
        if flags.regexp.is_empty() && flags.file.is_empty() && !flags.files {
            let word = words.next().context("give a pattern to search for")?;
            given.push(word.to_str().context("the pattern is not UTF-8")?.into());
        }
        let dot = if flags.multiline_dotall { "s" } else { "" };
        let each = given.iter().map(|pattern| {
            let pattern =
                if flags.fixed_strings { regex::escape(pattern) } else { pattern.clone() };
            match (flags.ignore_case, flags.smart_case) {
                (true, _) => format!("(?im{dot}:{pattern})"),
                (_, true) => format!("(?im{dot}:{pattern})|(?m{dot}:{pattern})"),
                _ => format!("(?m{dot}:{pattern})"),
            }
        });
        let union = each.collect::<Vec<_>>().join("|");
        Ok((Self { given, union }, words.map(PathBuf::from).collect()))
    }

    /// The patterns as they were typed, by which the notes are chosen.
    pub fn query(&self, flags: &Flags) -> Query {
        let mut text = self.given.join(" ");
        text.truncate(text.floor_char_boundary(MAX_QUERY_BYTES));
        Query::new(if text.is_empty() { ".".into() } else { text }).mode(match () {
            () if flags.files => Mode::Files,
            () if flags.fixed_strings => Mode::Exact,
            () => Mode::Regex,
        })
    }

    /// It passes every file from which anything would be printed.
    pub fn sieve(&self, flags: &Flags) -> Sieve<'_> {
        let shows_others =
            flags.invert_match || flags.files_without_match || flags.include_zero || flags.passthru;
        // Without Unicode, a class such as `\W` matches other text than the index takes it to.
        let is_plannable = !flags.no_unicode && (1..=MAX_QUERY_BYTES).contains(&self.union.len());
        match () {
            () if flags.files => Sieve::Names,
            () if shows_others || !is_plannable => Sieve::Text,
            () if flags.multiline => Sieve::Spanning(&self.union),
            () => Sieve::Lines(&self.union),
        }
    }
}
