//! Replies, as a person reads them.

use std::io::{self, BufWriter, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::HumanBytes;
use serde::Serialize;

use super::here::Here;
use crate::reply::{ReadReply, ReposReply, SearchReply, count};
use crate::visible::{Shown, ShownLine, ShownPath};

pub const PATH: Style = AnsiColor::Magenta.on_default().bold();
const NUMBER: Style = AnsiColor::Green.on_default();
const MATCH: Style = AnsiColor::Red.on_default().bold();
const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();

/// Drops colours unless they are wanted, as `NO_COLOR` and `CLICOLOR_FORCE` decide.
pub fn stdout() -> impl Write {
    let choice = anstream::AutoStream::choice(&io::stdout());
    let buffered: Box<dyn Write> = Box::new(BufWriter::with_capacity(1 << 16, io::stdout()));
    anstream::AutoStream::new(buffered, choice)
}

pub fn json(reply: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(reply)?)?)
}

/// How results are laid out for a person or an editor.
pub struct Layout {
    pub here: Here,
    pub vimgrep: bool,
}

impl Layout {
    /// A file's name, after its repository's where there are several.
    pub fn label(&self, repo: Option<&Shown>, path: &ShownPath, is_commit: bool) -> String {
        match repo {
            Some(repo) => format!("{repo}/{path}"),
            None if is_commit => path.to_string(),
            None => ShownPath::new(self.here.printed(path.raw())).to_string(),
        }
    }

    /// One line in grep's form, or in vim's.
    pub fn flat(&self, out: &mut impl Write, label: &str, line: &ShownLine) -> io::Result<()> {
        let ShownLine { number, text, .. } = line;
        // The start of a clipped line is not known.
        let column =
            line.matches.first().filter(|_| !text.starts_with('…')).map_or(0, |it| it.start) + 1;
        match line.mark {
            Some('?') if self.vimgrep => writeln!(out, "{label}:{number}:{column}:? {text}"),
            _ if self.vimgrep => writeln!(out, "{label}:{number}:{column}:{text}"),
            Some(mark @ ('-' | '?')) => writeln!(out, "{label}{mark}{number}{mark}{text}"),
            _ => writeln!(out, "{label}:{number}:{text}"),
        }
    }
}

pub fn results(reply: &SearchReply, layout: &Layout) -> Result<()> {
    let mut out = stdout();
    let terminal = io::stdout().is_terminal();
    for it in reply.definitions.iter().filter(|_| terminal && !layout.vimgrep) {
        let label = layout.label((reply.repos.len() > 1).then_some(&it.repo), &it.path, false);
        writeln!(
            out,
            "{FAINT}definition: {label}:{}-{} {}{FAINT:#}",
            it.start_line, it.end_line, it.symbol
        )?;
    }
    for (at, hit) in reply.results.iter().enumerate() {
        let label = layout.label(
            (reply.repos.len() > 1).then_some(&hit.repo),
            &hit.path,
            hit.kind == "commit",
        );
        if reply.total.is_some() && (!terminal || layout.vimgrep) {
            let mut lines = hit.snippet.0.iter().filter(|line| line.mark != Some('='));
            lines.try_for_each(|line| layout.flat(&mut out, &label, line))?;
            continue;
        } else if layout.vimgrep {
            let start = ShownLine::bare(hit.start_line, "");
            layout.flat(&mut out, &label, hit.snippet.0.first().unwrap_or(&start))?;
            continue;
        } else if reply.mode == "files" {
            writeln!(out, "{PATH}{label}{PATH:#}")?;
            continue;
        }
        let gap = if at == 0 && reply.definitions.is_empty() { "" } else { "\n" };
        write!(
            out,
            "{gap}{PATH}{label}{PATH:#}:{NUMBER}{}-{}{NUMBER:#}",
            hit.start_line, hit.end_line
        )?;
        if let Some(symbol) = &hit.symbol {
            write!(out, " {STRONG}{symbol}{STRONG:#}")?;
        }
        writeln!(out, " {FAINT}({}){FAINT:#}", hit.details())?;
        lines(&mut out, &hit.snippet.0)?;
        if let Some(ranges) = hit.other_ranges() {
            writeln!(out, "{FAINT}{ranges}{FAINT:#}")?;
        }
    }
    out.flush()?;

    reply.notes.iter().for_each(|message| tracing::info!("{message:#}"));
    let mut summary = match reply.total {
        Some(total) => total.to_string(),
        None if reply.results.is_empty() => format!("{} search, no results", reply.mode),
        None => format!("{} search, {} match", reply.mode, reply.strength),
    };
    let partial = reply.next_cursor.is_some();
    match (&reply.next_cursor, reply.next_offset) {
        (Some(cursor), _) => {
            summary += &format!("; --cursor {cursor} shows more, and -k 0 prints every match")
        }
        (None, Some(offset)) => summary += &format!("; --offset {offset} shows more"),
        (None, None) => {}
    }
    if terminal || partial || reply.strength != "strong" {
        tracing::info!("{summary:#}");
    }
    Ok(())
}

pub fn file(reply: &ReadReply) -> Result<()> {
    let mut out = stdout();
    lines(&mut out, &reply.text.0)?;
    out.flush()?;
    reply.notes.iter().for_each(|message| tracing::info!("{message:#}"));
    Ok(())
}

fn lines(out: &mut impl Write, lines: &[ShownLine]) -> io::Result<()> {
    let aligned = lines.last().filter(|_| io::stdout().is_terminal());
    let width = aligned.map_or(0, |last| last.number.to_string().len());
    lines.iter().try_for_each(|line| numbered(out, line, width))
}

pub fn numbered(out: &mut impl Write, line: &ShownLine, width: usize) -> io::Result<()> {
    if let Some(mark) = line.mark {
        write!(out, "{NUMBER}{:width$}{NUMBER:#}{mark} ", line.number)?;
    }
    let mut at = 0;
    for found in &line.matches {
        write!(
            out,
            "{}{MATCH}{}{MATCH:#}",
            &line.text[at..found.start],
            &line.text[found.clone()]
        )?;
        at = found.end;
    }
    writeln!(out, "{}", &line.text[at..])
}

pub fn repos(reply: &ReposReply) -> Result<()> {
    let mut out = stdout();
    for repo in &reply.repos {
        writeln!(out, "{STRONG}{}{STRONG:#}", repo.age)?;
        writeln!(out, "  content    {}, {}", count(repo.files, "file"), count(repo.units, "unit"))?;
        if !repo.languages.is_empty() {
            writeln!(out, "  languages  {}", repo.language_list())?;
        }
        if let Some(revision) = &repo.revision {
            writeln!(out, "  revision   {revision}")?;
        }
        if !repo.branches.is_empty() {
            writeln!(out, "  branches   {}", repo.branch_list())?;
        }
        if let Some(place) = &repo.place {
            writeln!(out, "  index      {} ({})", place.index, HumanBytes(place.index_bytes))?;
        }
        if let Some(access) = &repo.access {
            for (number, rule) in access.rules.iter().enumerate() {
                let label = if number == 0 { "readers".into() } else { format!("rule {number}") };
                writeln!(out, "  {label:10} {rule}")?;
            }
            let groups: Vec<_> = access.groups_without_users.iter().map(|it| &**it).collect();
            if !groups.is_empty() {
                writeln!(out, "  groups     no [[user]] has {}", groups.join(", "))?;
            }
        }
    }
    out.flush()?;
    reply.notes.iter().for_each(|message| tracing::info!("{message:#}"));
    Ok(())
}
