//! One commit as a source, read from git's objects with no checkout.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use winze_base::{Error, Result};
use winze_document::Skip;
use winze_document::path::file_name;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::git::Git;
use crate::history::{self, unknown_form};
use crate::objects::Objects;
use crate::rules::{Attributes, ByFolder, GITATTRIBUTES, RuleFile, WINZEIGNORE};
use crate::unix::disk::{self, CWD, Links};
use crate::{
    Base, Commit, Diffs, History, IgnoreFiles, Link, ListedFile, Listing, Move, ScanScope, Source,
    Tree, left_out,
};

/// Clones share what has been read.
#[derive(Clone)]
pub(crate) struct Revision(Arc<Shared>);

pub(crate) struct Shared {
    tree: Tree,
    git: Git,
    /// The root's path from the top of the commit.
    prefix: String,
    pub id: String,
    base: Base,
    objects: Objects,
    /// All that the commit holds, by path from its top.
    entries: OnceLock<Vec<Entry>>,
    moves: OnceLock<Vec<Move>>,
}

struct Entry {
    path: String,
    id: String,
    size: u64,
    left_out: Option<Skip>,
}

impl Deref for Revision {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(known) => Ok(known),
        None => make().map(|made| cell.get_or_init(|| made)),
    }
}

impl Entry {
    /// One line of `ls-tree --long`.
    fn parse(line: &[u8]) -> Option<Self> {
        let (header, name) = line.split_at(memchr::memchr(b'\t', line)?);
        let mut fields = str::from_utf8(header).ok()?.split_ascii_whitespace();
        let (mode, id, size) = (fields.next()?, fields.nth(1)?.to_owned(), fields.next()?.parse());
        let mut path = history::text(&name[1..]);
        // Git stores names that it would refuse to check out.
        let is_odd = path.split('/').any(|name| matches!(name, "" | "." | ".." | ".git"));
        let left_out = match mode {
            _ if is_odd || str::from_utf8(name).is_err() => Some(Skip::BadName),
            "160000" => Some(Skip::Submodule),
            "120000" => Some(Skip::Link),
            // A partial clone may lack the content, and it is never fetched.
            _ => size.is_err().then_some(Skip::Unreadable),
        };
        if left_out == Some(Skip::Submodule) {
            path.push('/');
        }
        Some(Self { path, id, size: size.unwrap_or(0), left_out })
    }
}

impl Revision {
    pub fn new(tree: Tree, git: Git, id: String, base: Base) -> Result<Self> {
        let (prefix, objects) = (tree.prefix_within(&git.top)?, Objects::new(git.clone()));
        let (entries, moves) = Default::default();
        Ok(Self(Arc::new(Shared { tree, git, prefix, id, base, objects, entries, moves })))
    }

    fn entries(&self) -> Result<&Vec<Entry>> {
        once(&self.entries, || {
            let args = ["ls-tree", "-r", "-z", "--long", "--full-tree", &self.id];
            let lines = self.git.run(&args, &[])?;
            let lines = lines.split(|&byte| byte == 0).filter(|line| !line.is_empty());
            let entries = lines.map(Entry::parse).collect::<Option<Vec<_>>>();
            let mut entries = entries.ok_or_else(|| unknown_form(&self.git))?;
            entries.sort_by(|a, b| a.path.cmp(&b.path));
            Ok(entries)
        })
    }

    /// `path` starts at the top.
    fn entry(&self, path: &str) -> Option<&Entry> {
        let entries = self.entries().ok()?;
        entries.get(entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok()?)
    }

    /// What sort of link this is, and the entry that it leads to.
    fn follow(&self, link: &Entry) -> (Skip, Option<&Entry>) {
        let Ok(target) = self.objects.read(&link.id) else { return (Skip::Link, None) };
        let top = &self.git.top;
        let (sort, end) = left_out::link_to(&target, &top.join(&link.path), self.tree.root());
        (sort, end.strip_prefix(top).ok().and_then(Path::to_str).and_then(|end| self.entry(end)))
    }

    /// The files called `name` that hold for the root or below it, outermost first.
    fn rule_files(&self, name: &str) -> Result<Vec<(&Entry, RuleFile)>> {
        let named = self.entries()?.iter().filter(|entry| file_name(&entry.path) == name);
        let files = named.map(|entry| {
            let (name, base) = (entry.path.clone(), entry.path.len() - name.len());
            (entry, RuleFile { name, base, ignore_case: false, bytes: Vec::new() })
        });
        let applies = |(_, file): &(_, RuleFile)| {
            let folder = &file.name[..file.base];
            folder.starts_with(&self.prefix) || self.prefix.starts_with(folder)
        };
        let mut files: Vec<_> = files.filter(applies).collect();
        files.sort_by_key(|(_, file)| file.base);
        Ok(files)
    }

    fn ignore_files(&self) -> Result<IgnoreFiles> {
        let mut files = IgnoreFiles::default();
        for (entry, file) in self.rule_files(WINZEIGNORE)? {
            let is_link = entry.left_out == Some(Skip::Link);
            let Some(entry) = (if is_link { self.follow(entry).1 } else { Some(entry) }) else {
                continue;
            };
            // It can only hide files, so going on without it is not safe.
            let bytes = self.objects.read(&entry.id).map_err(|cause| {
                Error::Source(format!("cannot read {:?} at {}: {cause}", file.name, self.id))
            })?;
            files.add(&self.prefix, &RuleFile { bytes, ..file });
        }
        Ok(files)
    }

    fn attributes(&self) -> Result<ByFolder<Attributes>> {
        let mut rules = ByFolder::<Attributes>::default();
        let path = self.git.common_dir.join("info/attributes");
        let (name, bytes) =
            (path.display().to_string(), disk::read_file(CWD, &path, Links::Follow));
        let bytes = bytes.unwrap_or_default();
        rules.top.push_override(&RuleFile { name, base: 0, ignore_case: false, bytes })?;
        for (entry, file) in self.rule_files(GITATTRIBUTES)? {
            if let (None, Ok(bytes)) = (entry.left_out, self.objects.read(&entry.id)) {
                rules.beside(&file).push(&RuleFile { bytes, ..file })?;
            }
        }
        Ok(rules)
    }

    fn moves(&self) -> Result<Vec<Move>> {
        let between = || match self.base.head.as_ref().filter(|head| **head != self.id) {
            Some(head) => history::moves_between(&self.git, [&self.id, head], &self.prefix),
            None => Ok(Vec::new()),
        };
        once(&self.moves, between).cloned()
    }
}

impl Source for Revision {
    fn scan(&self, scope: &ScanScope) -> Result<Listing> {
        let (ignore_files, attributes) = (self.ignore_files()?, self.attributes()?);
        let ignore_files = ignore_files.and(&self.base.ignore_files);
        let ignored = ignore_files.compile()?;
        let mut listing = Listing { ignore_files, moves: self.moves()?, ..Listing::default() };
        for entry in self.entries()? {
            let Some(path) = entry.path.strip_prefix(&self.prefix) else { continue };
            let is_wanted = match scope {
                ScanScope::All => true,
                ScanScope::Paths(paths) => paths.iter().any(|it| Path::new(path).starts_with(it)),
            };
            if !is_wanted || ignored.covers(path) {
                continue;
            }
            listing.entries.push(match entry.left_out {
                Some(Skip::Link) => ListedFile::left_out(path, self.follow(entry).0),
                Some(why) => ListedFile::left_out(path, why),
                None => {
                    let generated = attributes.of(&entry.path).generated(&entry.path);
                    let salt = generated.map_or(0, |set| 1 + u64::from(set));
                    let stamp = xxh3_64_with_seed(entry.id.as_bytes(), salt);
                    ListedFile { generated, ..ListedFile::new(path.into(), entry.size, stamp) }
                }
            });
        }
        Ok(listing)
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let entry = self.entry(&[&self.prefix, path].concat()).ok_or(io::ErrorKind::NotFound)?;
        self.objects.read(&entry.id)
    }

    fn explain(&self, path: &str) -> String {
        match self.entry(&[&self.prefix, path].concat()) {
            Some(_) => format!("it is ignored by a {WINZEIGNORE}"),
            None => format!("the commit {} has no such file", self.id),
        }
    }

    fn history(&self) -> Option<Box<dyn History>> {
        Some(Box::new(self.clone()))
    }

    fn content_id(&self, path: &str) -> Option<[u8; 20]> {
        let digits = &self.entry(&[&self.prefix, path].concat())?.id;
        let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        // The ids of a repository that uses SHA-256 are too long.
        (0..digits.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn rest(&self) {
        self.objects.rest();
    }

    fn family(&self) -> Option<u64> {
        self.tree.family()
    }
}

impl History for Revision {
    fn head(&self) -> Option<String> {
        Some(self.id.clone())
    }

    /// Another base may have other names for its files.
    fn extent(&self) -> Vec<u8> {
        let base = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.base);
        [&self.tree.extent()[..], &base.to_le_bytes()].concat()
    }

    fn links(&self, limit: usize) -> Result<Vec<Link>> {
        history::links(&self.git, &self.id, limit)
    }

    fn commits(&self, ids: &[String]) -> Result<Vec<Commit>> {
        self.tree.commits(ids)
    }

    /// The way to its base counts as yet to be committed, so that old commits get the rules of the
    /// names there.
    fn uncommitted_moves(&self) -> Result<[Vec<Move>; 2]> {
        Ok([self.moves()?, Vec::new()])
    }

    fn read_at(&self, id: &str, path: &str) -> Result<Option<Vec<u8>>> {
        self.tree.read_at(id, path)
    }

    fn diffs(&self) -> Option<Box<dyn Diffs>> {
        self.tree.diffs()
    }
}
