//! Searches and prints one file, with ripgrep's own crates.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use grep_printer::{
    ColorSpecs, JSONBuilder, PathPrinterBuilder, StandardBuilder, Stats, SummaryBuilder,
    SummaryKind, default_color_specs,
};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{SearcherBuilder, Sink};
use termcolor::{Ansi, ColorSpec, WriteColor};

use super::flags::{Flags, When};
use crate::visible::for_terminal;

enum Form {
    Lines(StandardBuilder),
    Summary(SummaryBuilder),
    Json(JSONBuilder),
    Paths(PathPrinterBuilder),
}

pub struct Printer {
    form: Form,
    matcher: RegexMatcher,
    searcher: SearcherBuilder,
    has_colours: bool,
    is_terminal: bool,
    /// The line that stands between the output of two files.
    pub between: Option<String>,
}

pub enum Input<'a> {
    Text(&'a str),
    Stdin,
}

/// What came of one file.
#[derive(Default)]
pub struct Searched {
    pub is_found: bool,
    pub stats: Stats,
}

impl Printer {
    pub fn new(
        flags: &Flags,
        patterns: &[String],
        has_many_files: bool,
        is_stdin: bool,
    ) -> Result<Self> {
        let is_terminal = io::stdout().is_terminal();
        let has_colours = match flags.color {
            Some(When::Always) => true,
            Some(When::Auto) | None if !flags.vimgrep => {
                anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
            }
            _ => false,
        };
        let mut specs = default_color_specs();
        flags.colors.iter().try_for_each(|spec| spec.parse().map(|spec| specs.push(spec)))?;
        let (colours, terminator) = (ColorSpecs::new(&specs), flags.null.then_some(0));

        let has_path =
            !flags.no_filename && (flags.with_filename || flags.vimgrep || has_many_files);
        let has_heading = !flags.no_heading && !flags.vimgrep && (flags.heading || is_terminal);
        let has_column = !flags.no_column && (flags.column || flags.vimgrep);
        let is_for_people = is_terminal && !is_stdin;
        let has_numbers = flags.json
            || !flags.no_line_number
                && (flags.line_number || has_column || flags.vimgrep || is_for_people);
        let [before, after] =
            [flags.before_context, flags.after_context].map(|it| it.or(flags.context).unwrap_or(0));
        let separator =
            Some(flags.context_separator.clone()).filter(|_| !flags.no_context_separator);

        let mut between = None;
        let form = if flags.files {
            let mut paths = PathPrinterBuilder::new();
            paths.color_specs(colours).terminator(terminator.unwrap_or(b'\n'));
            Form::Paths(paths)
        } else if let Some(kind) = summary_kind(flags) {
            let mut summary = SummaryBuilder::new();
            summary
                .kind(kind)
                .color_specs(colours)
                .path(has_path)
                .exclude_zero(!flags.include_zero)
                .path_terminator(terminator);
            Form::Summary(summary)
        } else if flags.json {
            Form::Json(JSONBuilder::new())
        } else {
            between = if has_heading {
                Some(String::new())
            } else {
                separator.clone().filter(|_| before + after > 0)
            };
            let mut lines = StandardBuilder::new();
            lines
                .color_specs(colours)
                .heading(has_heading)
                .path(has_path)
                .path_terminator(terminator)
                .only_matching(flags.only_matching)
                .per_match(flags.vimgrep)
                .per_match_one_line(true)
                .replacement(flags.replace.clone().map(String::into_bytes))
                .max_columns(flags.max_columns.filter(|&it| it > 0))
                .max_columns_preview(flags.max_columns_preview)
                .column(has_column)
                .byte_offset(flags.byte_offset)
                .trim_ascii(flags.trim)
                .separator_field_match(flags.field_match_separator.clone().into_bytes())
                .separator_field_context(flags.field_context_separator.clone().into_bytes())
                .separator_context(separator.map(String::into_bytes));
            Form::Lines(lines)
        };

        let mut searcher = SearcherBuilder::new();
        searcher
            .line_number(has_numbers)
            .invert_match(flags.invert_match)
            .multi_line(flags.multiline)
            .max_matches(flags.max_count)
            .before_context(before)
            .after_context(after)
            .stop_on_nonmatch(flags.stop_on_nonmatch)
            .passthru(flags.passthru);
        let matcher = matcher(flags, patterns)?;
        if flags.crlf {
            searcher.line_terminator(grep_matcher::LineTerminator::crlf());
        }
        Ok(Self { form, matcher, searcher, has_colours, is_terminal, between })
    }

    /// Whether it needs more of a file than its name.
    pub fn reads_text(&self) -> bool {
        !matches!(self.form, Form::Paths(_))
    }

    pub fn search(&self, path: &Path, input: Input<'_>, out: impl Write) -> io::Result<Searched> {
        let (matcher, out) = (
            &self.matcher,
            Revealing {
                out: Ansi::new(out),
                has_colours: self.has_colours,
                is_on: self.is_terminal,
            },
        );
        let mut searcher = self.searcher.build();
        let mut run = |sink: Box<dyn Sink<Error = io::Error> + '_>| match input {
            Input::Text(text) => searcher.search_slice(matcher, text.as_bytes(), sink),
            Input::Stdin => searcher.search_reader(matcher, io::stdin().lock(), sink),
        };
        let is_found = match &self.form {
            Form::Paths(paths) => paths.build(out).write(path).map(|()| true)?,
            Form::Lines(lines) => {
                let mut printer = lines.build(out);
                let mut sink = printer.sink_with_path(matcher, path);
                run(Box::new(&mut sink)).map(|()| sink.has_match())?
            }
            Form::Summary(summary) => {
                let mut printer = summary.build(out);
                let mut sink = printer.sink_with_path(matcher, path);
                run(Box::new(&mut sink)).map(|()| sink.has_match())?
            }
            Form::Json(json) => {
                let mut printer = json.build(out);
                let mut sink = printer.sink_with_path(matcher, path);
                run(Box::new(&mut sink))?;
                return Ok(Searched { is_found: sink.has_match(), stats: sink.stats().clone() });
            }
        };
        Ok(Searched { is_found, ..Searched::default() })
    }
}

fn summary_kind(flags: &Flags) -> Option<SummaryKind> {
    let counts_matches = flags.count_matches || flags.count && flags.only_matching;
    Some(match () {
        () if flags.quiet && flags.files_without_match => SummaryKind::QuietWithoutMatch,
        () if flags.quiet => SummaryKind::QuietWithMatch,
        () if counts_matches && !flags.invert_match => SummaryKind::CountMatches,
        () if counts_matches || flags.count => SummaryKind::Count,
        () if flags.files_with_matches => SummaryKind::PathWithMatch,
        () if flags.files_without_match => SummaryKind::PathWithoutMatch,
        () => return None,
    })
}

fn matcher(flags: &Flags, patterns: &[String]) -> Result<RegexMatcher> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .unicode(!flags.no_unicode)
        .fixed_strings(flags.fixed_strings)
        .case_insensitive(flags.ignore_case)
        .case_smart(flags.smart_case)
        .whole_line(flags.line_regexp)
        .word(flags.word_regexp);
    match (flags.multiline, flags.crlf) {
        (true, crlf) => {
            builder.dot_matches_new_line(flags.multiline_dotall).crlf(crlf).line_terminator(None)
        }
        (false, true) => builder.crlf(true),
        (false, false) => builder.line_terminator(Some(b'\n')),
    };
    builder.build_many(patterns).map_err(|error| match error.kind() {
        grep_regex::ErrorKind::NotAllowed(_) => {
            anyhow::anyhow!("{error}; -U lets a match run over line ends")
        }
        _ => error.into(),
    })
}

/// Spells out the characters that could drive a terminal. Colours go another way, and stay.
struct Revealing<W> {
    out: Ansi<W>,
    has_colours: bool,
    is_on: bool,
}

impl<W: Write> Write for Revealing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.is_on {
            true => self.out.write_all(for_terminal(&String::from_utf8_lossy(bytes)).as_bytes())?,
            false => self.out.write_all(bytes)?,
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Write> WriteColor for Revealing<W> {
    fn supports_color(&self) -> bool {
        self.has_colours
    }

    fn set_color(&mut self, spec: &ColorSpec) -> io::Result<()> {
        if self.has_colours { self.out.set_color(spec) } else { Ok(()) }
    }

    fn reset(&mut self) -> io::Result<()> {
        if self.has_colours { self.out.reset() } else { Ok(()) }
    }
}
