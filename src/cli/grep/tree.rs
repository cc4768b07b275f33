//! The repository that is searched: an index of this process, or one on a server.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use winze_engine::View;
use winze_engine::search::{Mode, Query, Sieve, candidates};

use super::select::Start;
use crate::cli::shell::Shell;
use crate::service::ModeName;
use crate::service::wire::{Candidates, SieveName, Sought, Wanted};

/// Gives a file's text, on any thread.
type Reader<'a> = Box<dyn Fn(&str) -> Result<Option<String>> + Sync + 'a>;

pub trait Tree {
    fn has_file(&self, path: &str) -> Result<bool>;

    fn has_folder(&self, path: &str) -> Result<bool>;

    /// Every file that passes the filters of `query`.
    fn names(&self, query: &Query) -> Result<Vec<String>>;

    /// A reader for these few files.
    fn open(&self, paths: &[&str]) -> Result<Reader<'_>>;
}

impl Tree for View {
    fn has_file(&self, path: &str) -> Result<bool> {
        Ok(View::has_file(self, path)?)
    }

    fn has_folder(&self, path: &str) -> Result<bool> {
        Ok(View::has_folder(self, path)?)
    }

    fn names(&self, query: &Query) -> Result<Vec<String>> {
        let (every, _) = candidates(std::slice::from_ref(self), query, Sieve::Names)?;
        Ok(every.into_iter().map(|(_, path)| path).collect())
    }

    fn open(&self, _: &[&str]) -> Result<Reader<'_>> {
        Ok(Box::new(|path| Ok(self.text(path)?)))
    }
}

/// It knows only the paths of the command line as files and folders.
pub struct Served<'a> {
    shell: &'a Shell,
    sought: Sought,
    pub found: Candidates,
}

impl<'a> Served<'a> {
    pub fn ask(
        shell: &'a Shell,
        repo: Option<&str>,
        (query, sieve): (&Query, Sieve<'_>),
        starts: &[Start],
    ) -> Result<Self> {
        let sought = Sought {
            repo: repo.map(Into::into),
            query: query.text.clone(),
            mode: match query.mode {
                Mode::Files => ModeName::Files,
                Mode::Exact => ModeName::Exact,
                _ => ModeName::Regex,
            },
            paths: query.filter.paths.clone(),
            sieve: match sieve {
                Sieve::Lines(regex) => SieveName::Lines(regex.into()),
                Sieve::Spanning(regex) => SieveName::Spanning(regex.into()),
                Sieve::Names => SieveName::Names,
                _ => SieveName::Text,
            },
            starts: starts.iter().map(|start| start.path.clone()).collect(),
        };
        let found = shell.service.candidates(shell.call("grep", &sought))?;
        Ok(Self { shell, sought, found })
    }
}

impl Tree for Served<'_> {
    fn has_file(&self, path: &str) -> Result<bool> {
        Ok(self.found.files.iter().any(|file| file == path))
    }

    fn has_folder(&self, path: &str) -> Result<bool> {
        Ok(self.found.folders.iter().any(|folder| folder == path))
    }

    fn names(&self, _: &Query) -> Result<Vec<String>> {
        let sought = Sought { sieve: SieveName::Names, ..self.sought.clone() };
        Ok(self.shell.service.candidates(self.shell.call("grep", &sought))?.paths)
    }

    fn open(&self, mut paths: &[&str]) -> Result<Reader<'_>> {
        let mut texts = HashMap::new();
        while !paths.is_empty() {
            let wanted = Wanted {
                repo: self.sought.repo.clone(),
                paths: paths.iter().map(|&it| it.into()).collect(),
            };
            let files = self.shell.service.texts(self.shell.call("grep", &wanted))?.files;
            let is_start =
                files.iter().map(|(path, _)| path).eq(wanted.paths.iter().take(files.len().max(1)));
            ensure!(is_start, "the server sent other files than it was asked for");
            paths = &paths[files.len()..];
            texts.extend(files);
        }
        Ok(Box::new(move |path| Ok(texts.get(path).cloned().flatten())))
    }
}
