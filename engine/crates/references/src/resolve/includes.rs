//! Which of several C or C++ definitions of a name a file means, to judge by what it includes.

use foldhash::HashSet;
use winze_document::path::{extension, file_name, folder, join};

use super::*;

/// How many headers are read in search of a definition.
const MAX_HEADERS: usize = 200;

pub(crate) fn is_header(path: &str) -> bool {
    !matches!(extension(path), "c" | "cc" | "cpp" | "cxx" | "c++" | "cu")
}

/// The folder whose sources a file is there for: the one above its `include`, or else its own.
fn home(path: &str) -> &str {
    let include = path.rfind("/include/").or(path.starts_with("include/").then_some(0));
    include.map_or(folder(path), |at| &path[..at])
}

impl<'a> Resolver<'a> {
    /// Those of `decls` that `asker` means, and whether that is a guess.
    pub fn reachable(
        &self,
        asker: &'a File,
        mut decls: Vec<Declared<'a>>,
    ) -> (Vec<Declared<'a>>, bool) {
        let path = |it: &Declared<'_>| self.files.path(it.file.id);
        let included: Vec<_> = decls
            .iter()
            .map(|it| it.file.id)
            .filter(|&id| id == asker.id || self.includes(asker, id))
            .collect();
        let is_included = |it: &Declared<'_>| included.contains(&it.file.id);
        let is_external = |it: &Declared<'_>| {
            matches!(it.kind, Kind::Function | Kind::Variable) && !it.is(Flags::PRIVATE)
        };
        decls.retain(|it| is_header(path(it)) || is_external(it) || is_included(it));
        // A prototype stands for its definition.
        if decls.iter().any(|it| !it.is(Flags::FORWARD) && it.kind != Kind::Macro) {
            decls.retain(|it| !it.is(Flags::FORWARD));
        }
        if decls.iter().any(|it| !it.is(Flags::FORWARD | Flags::PRESUMED)) {
            decls.retain(|it| !it.is(Flags::PRESUMED));
        }
        if decls.iter().all(|it| it.file == decls[0].file) {
            return (decls, false);
        }
        // A header often has a stub for when the real function is not built, and both are meant.
        let (linked, mut seen): (Vec<_>, Vec<_>) =
            decls.iter().partition(|it| !is_header(path(it)) && !is_included(it));
        let mut is_seen = true;
        if seen.iter().any(is_included) {
            seen.retain(is_included);
        } else if seen.iter().any(|it| self.serves(it.file.id, asker.id)) {
            seen.retain(|it| self.serves(it.file.id, asker.id));
        } else {
            let headers = self.included(asker);
            is_seen = seen.iter().any(|it| headers.contains(&it.file.id));
            seen.retain(|it| headers.contains(&it.file.id) || !is_seen && linked.is_empty());
        }
        if seen.iter().any(|it| self.serves(it.file.id, asker.id)) {
            let reach =
                |it: &Declared<'_>| self.serves(it.file.id, asker.id).then(|| home(path(it)).len());
            let deepest = seen.iter().map(reach).max();
            seen.retain(|it| Some(reach(it)) == deepest);
        }
        let is_prototyped = |header: &Declared<'a>| {
            header.place().own(header.spelled(), header.spaces).any(|it| it.is(Flags::FORWARD))
        };
        let linked = if seen.is_empty() || seen.iter().any(is_prototyped) {
            self.nearest(asker.id, linked, |it| it.file.id)
        } else {
            Vec::new()
        };
        let is_split = |decls: &[Declared<'_>]| decls.iter().any(|it| it.file != decls[0].file);
        let is_guess = is_split(&seen) || is_split(&linked) || !is_seen && linked.is_empty();
        ([seen, linked].concat(), is_guess)
    }

    /// Whether `user` lies in the [`home`] of `header`.
    fn serves(&self, header: FileId, user: FileId) -> bool {
        let (path, user_path) = (self.files.path(header), self.files.path(user));
        let is_within = home(path).is_empty()
            || user_path.strip_prefix(home(path)).is_some_and(|rest| rest.starts_with('/'));
        is_within
            && home(path) != folder(path)
            && self.files.repository(header) == self.files.repository(user)
    }

    fn spelled_includes(file: &'a File) -> impl Iterator<Item = &'a str> {
        file.linked(FILE, Relation::Include).filter_map(|it| {
            if let Expr::Module(name) = file.expr(it) { Some(file.name(name)) } else { None }
        })
    }

    /// Whether one of `file`'s own `#include` lines can mean `header`.
    fn includes(&self, file: &'a File, header: FileId) -> bool {
        let name = file_name(self.files.path(header));
        Self::spelled_includes(file)
            .any(|spelled| spelled.ends_with(name) && self.headers(file, spelled).contains(&header))
    }

    /// What one `#include` line can mean.
    fn headers(&self, file: &'a File, spelled: &str) -> Vec<FileId> {
        if let Some(beside) = join(folder(self.files.path(file.id)), spelled)
            .and_then(|path| self.files.at(file.id, &path))
        {
            return vec![beside];
        }
        let mut found = self.ending(spelled.trim_start_matches(['.', '/'])).to_vec();
        if found.iter().any(|&it| self.serves(it, file.id)) {
            found.retain(|&it| self.serves(it, file.id));
        }
        self.nearest(file.id, found, |&it| it)
    }

    /// The nearest headers that `file` includes, directly or through others.
    fn included(&self, file: &'a File) -> HashSet<FileId> {
        let direct = |file: &'a File| {
            self.known.included.get(file.id, || {
                Self::spelled_includes(file).flat_map(|it| self.headers(file, it)).collect()
            })
        };
        let (mut found, mut seen, mut next) = (vec![file.id], HashSet::default(), 0);
        while next < found.len().min(MAX_HEADERS) {
            for header in self.load(found[next]).map(direct).iter().flat_map(|it| it.iter()) {
                if seen.insert(*header) {
                    found.push(*header);
                }
            }
            next += 1;
        }
        seen
    }
}
