//! Says what a use of a name means, reading other files' facts as it needs them.
//!
//! A name is [bound](Resolver::bind) to declarations. That may take the [value](Resolver::value) of
//! its receiver, which takes the binding of another name, and so on. Both are remembered.

mod extensions;
mod file;
mod hierarchy;
mod includes;
mod library;
mod members;
mod modules;
mod names;
mod namespaces;
mod types;
mod value;

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::rc::Rc;

pub(crate) use file::{Declared, File, Place};
use foldhash::HashMap;
pub(crate) use includes::is_header;
use typed_arena::Arena;
pub(crate) use value::{Binding, Meaning, Value};
use winze_base::{Budget, threads};

use crate::facts::*;
use crate::{FileId, Files, Focus};

/// An answer that takes more nested questions than this is unknown.
const MAX_DEPTH: u32 = 100;
/// Another thread is worth starting for each this many files.
const FILES_A_THREAD: usize = 16;

/// A name that is looked for.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    /// The file that uses it.
    pub asker: &'a File,
    pub name: &'a str,
    pub spaces: Spaces,
}

/// Answers that have been worked out.
struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone + Default> Memo<K, V> {
    /// A question that leads back to itself gets the default there.
    fn get(&self, key: K, work: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        self.0.borrow_mut().insert(key.clone(), V::default());
        let answer = work();
        self.0.borrow_mut().insert(key, answer.clone());
        answer
    }
}

/// A namespace, a name in it, and the language that asks.
type FullName<'a> = (Rc<str>, &'a str, crate::Dialect);

/// What a resolver remembers.
#[derive(Default)]
struct Known<'a> {
    loaded: Memo<FileId, Option<&'a File>>,
    bindings: Memo<(FileId, ExprId, Spaces), Binding<'a>>,
    values: Memo<(FileId, ExprId), Value<'a>>,
    offering: Memo<&'a str, Rc<[FileId]>>,
    ending: Memo<String, Rc<[FileId]>>,
    /// What all files declare under a name in a namespace.
    shared: Memo<FullName<'a>, Rc<[Declared<'a>]>>,
    /// Which of that one file's part of the namespace means.
    around: Memo<(Place<'a>, &'a str, Spaces), Binding<'a>>,
    parts: Memo<Place<'a>, Rc<[Place<'a>]>>,
    ancestors: Memo<Place<'a>, Rc<[Place<'a>]>>,
    packages: Memo<&'static str, Rc<[(String, FileId)]>>,
    included: Memo<FileId, Rc<[FileId]>>,
}

pub(crate) struct Resolver<'a> {
    pub files: &'a dyn Files,
    pub focus: Focus<'a>,
    arena: &'a Arena<File>,
    budget: &'a Budget,
    known: Known<'a>,
    /// Where the lookup of a member that is under way has been, and what it found there.
    visited: RefCell<HashMap<(Place<'a>, &'a str, Spaces), Binding<'a>>>,
    depth: Cell<u32>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        files: &'a dyn Files,
        focus: Focus<'a>,
        arena: &'a Arena<File>,
        budget: &'a Budget,
    ) -> Self {
        let (known, visited, depth) = Default::default();
        Self { files, focus, arena, budget, known, visited, depth }
    }

    pub fn load(&self, id: FileId) -> Option<&'a File> {
        self.known
            .loaded
            .get(id, || Some(self.arena.alloc(File::new(id, self.files.facts(id, self.focus)?))))
    }

    /// Loads files on all cores, as far as the deadline allows.
    pub fn preload(&self, ids: &[FileId]) {
        let (files, focus, budget) = (self.files, self.focus, self.budget);
        let new: Vec<_> = ids
            .iter()
            .copied()
            .filter(|id| !self.known.loaded.0.borrow().contains_key(id))
            .collect();
        let read = |&id: &FileId| {
            (!budget.is_spent())
                .then(|| (id, files.facts(id, focus).map(|facts| File::new(id, facts))))
        };
        for (id, file) in threads::map(&new, new.len() / FILES_A_THREAD, read).into_iter().flatten()
        {
            self.known.loaded.get(id, || file.map(|file| &*self.arena.alloc(file)));
        }
    }

    /// What was loaded, or `None` if the deadline came first.
    pub fn preloaded(&self, id: FileId) -> Option<Option<&'a File>> {
        self.known.loaded.0.borrow().get(&id).copied()
    }

    fn offering(&self, name: &'a str) -> Rc<[FileId]> {
        self.known.offering.get(name, || self.files.offering(name).into())
    }

    fn ending(&self, end: &str) -> Rc<[FileId]> {
        self.known.ending.get(end.into(), || self.files.ending(end).into())
    }

    /// `None` if questions are nested too deeply, or time is up. All recursion goes through here.
    fn deeper<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let depth = self.depth.get();
        // Only a long chain of questions can take long, so the clock is not read for a short one.
        if depth == MAX_DEPTH || depth % 16 == 15 && self.budget.is_spent() {
            return None;
        }
        self.depth.set(depth + 1);
        let answer = work();
        self.depth.set(depth);
        Some(answer)
    }
}
