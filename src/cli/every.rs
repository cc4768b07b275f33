//! `search -k 0`, or into a pipe: every match, written as it is found.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use serde_json::json;

use super::print::{self, Layout, PATH};
use super::shell::{Exit, Shell};
use crate::mcp::SEARCH;
use crate::reply::Numbered;
use crate::service::{KindName, SearchArguments, Tally};
use crate::visible::{Shown, ShownLine, ShownPath};

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Grouped,
    Grep,
    Json,
}

struct File {
    repo: String,
    path: ShownPath,
    label: String,
    /// Held back only for JSON, where a file is one result.
    lines: Vec<ShownLine>,
}

struct Printer<'a, W> {
    layout: &'a Layout,
    of_commits: bool,
    out: W,
    form: Form,
    several_repos: bool,
    file: Option<File>,
}

pub fn print(
    shell: &Shell,
    arguments: &SearchArguments,
    json: bool,
    layout: &Layout,
) -> Result<Exit> {
    let plain =
        if io::stdout().is_terminal() && !layout.vimgrep { Form::Grouped } else { Form::Grep };
    let mut printer = Printer {
        layout,
        of_commits: matches!(arguments.kind, Some(KindName::Commit)),
        out: print::stdout(),
        form: if json { Form::Json } else { plain },
        several_repos: shell.service.has_several(&shell.caller, arguments.repo.as_deref()),
        file: None,
    };
    let mut written = Ok(());
    let tally =
        shell.service.each_match(shell.call(SEARCH, arguments), &mut |repo, path, line| {
            written = printer.line(repo, path, line);
            written.is_ok()
        })?;
    written?;
    printer.finish(&tally, &json!(arguments.mode))?;
    tally.notes.iter().for_each(|message| tracing::info!("{message:#}"));
    Ok(if tally.total.lines == 0 { Exit::NothingFound } else { Exit::Success })
}

impl<W: Write> Printer<'_, W> {
    fn line(&mut self, repo: &str, path: &str, line: ShownLine) -> io::Result<()> {
        let file = match self.file.take() {
            Some(file) if file.repo == repo && file.path.raw() == path => file,
            last => {
                let path = ShownPath::new(path);
                let label = self.layout.label(
                    self.several_repos.then_some(&Shown::name(repo)),
                    &path,
                    self.of_commits,
                );
                match (self.form, last) {
                    (Form::Grep, _) => {}
                    (Form::Grouped, None) => writeln!(self.out, "{PATH}{label}{PATH:#}")?,
                    (Form::Grouped, Some(_)) => writeln!(self.out, "\n{PATH}{label}{PATH:#}")?,
                    (Form::Json, None) => write!(self.out, "{{\"results\":[")?,
                    (Form::Json, Some(last)) => write!(self.out, "{},", last.into_result())?,
                }
                File { repo: repo.into(), path, label, lines: Vec::new() }
            }
        };
        let file = self.file.insert(file);
        match self.form {
            Form::Grouped => print::numbered(&mut self.out, &line, 0)?,
            Form::Grep => self.layout.flat(&mut self.out, &file.label, &line)?,
            Form::Json => file.lines.push(line),
        }
        Ok(())
    }

    fn finish(mut self, tally: &Tally, mode: &serde_json::Value) -> io::Result<()> {
        if self.form == Form::Json {
            let results =
                self.file.map_or("{\"results\":[".into(), |last| last.into_result().to_string());
            let (strength, total) = (tally.strength, json!(tally.total));
            write!(
                self.out,
                "{results}],\"match\":\"{strength}\",\"mode\":{mode},\"total\":{total}"
            )?;
            if !tally.notes.is_empty() {
                let notes: Vec<_> = tally.notes.iter().map(|note| Shown::message(note)).collect();
                write!(self.out, ",\"notes\":{}", json!(notes))?;
            }
            writeln!(self.out, "}}")?;
        }
        self.out.flush()
    }
}

impl File {
    fn into_result(self) -> serde_json::Value {
        json!({
            "repo": Shown::name(&self.repo),
            "path": self.path,
            "start_line": self.lines.first().map(|line| line.number),
            "end_line": self.lines.last().map(|line| line.number),
            "snippet": Numbered(self.lines),
        })
    }
}
