//! Where files and folders went, as far as a diff tells.

use std::collections::{BTreeMap, BTreeSet};

use crate::Move;

/// Past this many pairs of a deleted and an added file, only names are compared.
const MAX_GUESSES: usize = 10_000;

/// How to pair the files that git did not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guess {
    Never,
    /// Those of one name, in different folders.
    ByName,
    /// Contents could not be compared, so the rest may have become any new file.
    Widely,
}

/// What differs between two trees.
#[derive(Debug, Default)]
pub(crate) struct Diff {
    pub paths: Vec<String>,
    pub renamed: Vec<(String, String)>,
    pub deleted: Vec<String>,
    pub added: Vec<String>,
    pub deleted_folders: BTreeSet<String>,
}

impl Diff {
    /// Takes in one entry of `--raw -z` output: its `header`, and the paths that `next` gives.
    pub fn read(&mut self, header: &[u8], mut next: impl FnMut() -> Option<String>) -> Option<()> {
        let status = *header.rsplit(|&byte| byte == b' ').next()?.first()?;
        let path = next()?;
        let to = if status == b'R' { Some(next()?) } else { None };
        if header.starts_with(b":040000") || header.starts_with(b":000000 040000") {
            self.deleted_folders.extend(matches!(status, b'D' | b'R').then_some(path));
            return Some(());
        }
        self.paths.extend([path.clone()].into_iter().chain(to.clone()));
        match (status, to) {
            (_, Some(to)) => self.renamed.push((path, to)),
            (b'D', _) => self.deleted.push(path),
            (b'A', _) => self.added.push(path),
            _ => {}
        }
        Some(())
    }

    /// Whether a comparison of contents could find more renames.
    pub fn has_loose_ends(&self) -> bool {
        !self.deleted.is_empty() && !self.added.is_empty()
    }

    /// The moves with both ends below `prefix`, less that prefix.
    pub fn moves(&self, guess: Guess, prefix: &str) -> Vec<Move> {
        let mut files: Vec<_> = self.renamed.iter().map(|(from, to)| (from, to, true)).collect();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        self.added.iter().for_each(|to| by_name.entry(split(to).1).or_default().push(to));
        let is_wide =
            guess == Guess::Widely && self.deleted.len() * self.added.len() <= MAX_GUESSES;
        for from in self.deleted.iter().filter(|_| guess != Guess::Never) {
            let ends = match by_name.get(split(from).1) {
                Some(namesakes) => closest(from, namesakes),
                None => self.added.iter().filter(|_| is_wide).collect(),
            };
            files.extend(ends.into_iter().map(|to| (from, to, false)));
        }

        let mut moves = BTreeSet::new();
        let mut add = |from: &str, to: &str, is_sure| {
            if let (Some(from), Some(to)) = (from.strip_prefix(prefix), to.strip_prefix(prefix)) {
                moves.insert(Move { from: from.into(), to: to.into(), is_sure });
            }
        };
        for (from, to, is_sure) in files {
            add(from, to, is_sure);
            // A folder that is gone went where its files did, with those that it had lost before.
            for folder in folders(from).filter(|folder| self.deleted_folders.contains(*folder)) {
                let (within, into) = (&split(from).0[folder.len() + 1..], split(to).0);
                let is_whole = |start: &&str| start.is_empty() || start.ends_with('/');
                let into = into.strip_suffix(within).filter(is_whole).unwrap_or(into);
                add(&from[..=folder.len()], into, false);
            }
        }
        moves.into_iter().collect()
    }
}

/// The folders above `path`, innermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at])
}

/// The folder with its last slash, and the name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

/// Those of `paths` that end with the most names of `path`.
fn closest<'a>(path: &str, paths: &[&'a String]) -> Vec<&'a String> {
    let shared =
        |other: &str| path.rsplit('/').zip(other.rsplit('/')).take_while(|(a, b)| a == b).count();
    let most = paths.iter().map(|other| shared(other)).max();
    paths.iter().copied().filter(|other| Some(shared(other)) == most).collect()
}
