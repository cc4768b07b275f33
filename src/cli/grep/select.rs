//! Which of the index's files a command is about, and what it calls them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ignore::Match;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::flags::{Flags, TypeChange};

/// A file or folder of the command line.
pub struct Start {
    /// Empty if none was given.
    pub typed: PathBuf,
    /// From the root.
    pub path: String,
}

impl Start {
    pub fn is_implied(&self) -> bool {
        self.typed.as_os_str().is_empty()
    }
}

pub struct File<'a> {
    pub path: &'a str,
    pub shown: PathBuf,
}

pub struct Selector {
    globs: Override,
    pub types: Types,
    max_depth: usize,
    no_hidden: bool,
}

impl Selector {
    /// Globs start at `folder`.
    pub fn new(flags: &Flags, folder: &Path) -> Result<Self> {
        let (mut globs, mut types) = (OverrideBuilder::new(folder), TypesBuilder::new());
        globs.case_insensitive(flags.glob_case_insensitive)?;
        flags.glob.iter().try_for_each(|glob| globs.add(glob).map(drop))?;
        globs.case_insensitive(true)?;
        flags.iglob.iter().try_for_each(|glob| globs.add(glob).map(drop))?;
        if flags.type_list || !flags.type_changes.is_empty() {
            types.add_defaults();
        }
        for (change, text) in &flags.type_changes {
            match change {
                TypeChange::Select => _ = types.select(text),
                TypeChange::Negate => _ = types.negate(text),
                TypeChange::Clear => _ = types.clear(text),
                TypeChange::Add => types.add_def(text)?,
            }
        }
        let (max_depth, no_hidden) = (flags.max_depth.unwrap_or(usize::MAX), flags.no_hidden);
        Ok(Self { globs: globs.build()?, types: types.build()?, max_depth, no_hidden })
    }

    pub fn narrows(&self) -> bool {
        !self.globs.is_empty() || !self.types.is_empty()
    }

    /// Those of `paths` that are at or below each of `starts`, in the order of a sorted walk.
    pub fn select<'a>(&self, paths: &'a [String], starts: &[Start]) -> Vec<File<'a>> {
        let mut paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let key = |path: &'a str| path.bytes().map(|byte| if byte == b'/' { 0 } else { byte });
        paths.sort_by(|a, b| key(a).cmp(key(b)));
        let mut files = Vec::new();
        for Start { typed, path: start } in starts {
            let first = paths.partition_point(|path| Path::new(path) < Path::new(start));
            let mut last_folder = (Path::new(""), true);
            for &path in &paths[first..] {
                let Ok(below) = Path::new(path).strip_prefix(start) else { break };
                // A file that is named is searched whatever the filters say.
                let Some(folder) = below.parent() else {
                    files.push(File { path, shown: typed.clone() });
                    continue;
                };
                if last_folder.0 != folder {
                    let mut folders = folder.ancestors().filter(|it| !it.as_os_str().is_empty());
                    last_folder = (folder, folders.all(|it| self.admits(&typed.join(it), true)));
                }
                let shown = typed.join(below);
                if last_folder.1
                    && below.iter().count() <= self.max_depth
                    && self.admits(&shown, false)
                {
                    files.push(File { path, shown });
                }
            }
        }
        files
    }

    fn admits(&self, path: &Path, is_folder: bool) -> bool {
        let is_hidden =
            || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        match (self.globs.matched(path, is_folder), self.types.matched(path, is_folder)) {
            (Match::Ignore(_), _) | (Match::None, Match::Ignore(_)) => false,
            (Match::None, Match::None) => !(self.no_hidden && is_hidden()),
            _ => true,
        }
    }
}
