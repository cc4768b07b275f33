//! From what was asked to its definitions, their uses, and the users of those.

mod definitions;
mod judge;
mod uses;

use std::collections::BTreeMap;

use foldhash::HashSet;
use typed_arena::Arena;
use winze_base::Budget;

use crate::resolve::{Declared, Resolver};
use crate::{FileId, Files, Focus};

/// What to find the uses of.
#[derive(Clone, Copy, Debug)]
pub enum Asked<'a> {
    /// A name, which may be qualified as `Type.method` or `module::function`.
    Name(&'a str),
    /// What is defined at this line.
    Line(FileId, u32),
}

/// Where something is defined.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    pub file: FileId,
    pub name: String,
    /// The types and functions around it, with dots between.
    pub scope: String,
    /// The line of its name.
    pub line: u32,
    pub end_line: u32,
}

/// How a line bears on a definition, from the most telling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// It extends, implements or overrides it.
    Extends,
    Uses,
    /// It has the methods of an interface, without saying that it implements it.
    MayExtend,
    /// What it means is not known.
    MayUse,
}

impl Standing {
    pub fn is_sure(self) -> bool {
        self <= Self::Uses
    }
}

/// A line that refers to a definition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Use {
    pub file: FileId,
    pub line: u32,
    /// The name that it does so by.
    pub name: String,
    pub standing: Standing,
    /// 1 for a use of what was asked, 2 for a use of such a user, and so on.
    pub depth: u8,
}

impl Use {
    /// Orders uses from the most telling.
    pub fn rank(&self) -> impl Copy + Ord + use<> {
        (!self.standing.is_sure(), self.depth, self.standing)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub definitions: Vec<Definition>,
    /// Each line once, in the order of file ids and lines.
    pub uses: Vec<Use>,
    /// The deadline passed before all were found.
    pub cut_short: bool,
}

/// Finds the uses of what is `asked`, and follows their users up to `depth`.
pub fn find(files: &dyn Files, asked: Asked<'_>, depth: u8, budget: &Budget) -> Answer {
    let mut search = Search {
        files,
        budget,
        lines: BTreeMap::new(),
        users: Vec::new(),
        depth: 1,
        last_depth: depth,
    };
    let definitions = match asked {
        Asked::Name(written) => search.by_name(written),
        Asked::Line(file, line) => match definitions::at(files, file, line, budget) {
            Some(found) => search.round(&found.name, &|resolver, _| {
                definitions::again(resolver, std::slice::from_ref(&found))
            }),
            None => Vec::new(),
        },
    };
    let mut followed: HashSet<_> = definitions.iter().cloned().collect();
    while search.depth < depth {
        search.depth += 1;
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for user in
            std::mem::take(&mut search.users).into_iter().filter(|it| followed.insert(it.clone()))
        {
            by_name.entry(user.name.clone()).or_default().push(user);
        }
        for (name, users) in by_name.iter().take_while(|_| !budget.is_spent()) {
            search.round(name, &|resolver, _| definitions::again(resolver, users));
        }
    }
    Answer { definitions, uses: search.lines.into_values().collect(), cut_short: budget.is_spent() }
}

/// The definitions of one name that a round is about.
#[derive(Default)]
struct Targets<'a> {
    resolved: Vec<Declared<'a>>,
    /// Those that only an outline knows of.
    unresolved: Vec<Definition>,
}

/// Picks the targets, given the files that hold their name.
type Pick<'p> = dyn for<'a> Fn(&Resolver<'a>, &[FileId]) -> Targets<'a> + 'p;

struct Search<'s> {
    files: &'s dyn Files,
    budget: &'s Budget,
    lines: BTreeMap<(FileId, u32), Use>,
    /// The definitions around the sure lines of this depth.
    users: Vec<Definition>,
    depth: u8,
    last_depth: u8,
}

impl Search<'_> {
    /// The first round, for a name as it was written.
    fn by_name(&mut self, written: &str) -> Vec<Definition> {
        let mut round = |qualifiers: &[&str], name: &str| {
            self.lines.clear();
            self.round(name, &|resolver, holders| {
                definitions::named(resolver, holders, qualifiers, name)
            })
        };
        let (qualifiers, name) = definitions::split(written);
        let found = round(&qualifiers, name);
        // `@decorator`, `$property`, `macro!` and `Type::Type` are declared more plainly.
        let bare = name.trim_start_matches(['@', '$']).trim_end_matches('!');
        let outer = qualifiers.strip_suffix(&[name]).unwrap_or(&qualifiers);
        let is_plainer = !bare.is_empty() && (outer, bare) != (&qualifiers, name);
        if found.is_empty() && is_plainer { round(outer, bare) } else { found }
    }

    /// Adds the uses of some definitions of one name, and gives those definitions.
    fn round(&mut self, name: &str, pick: &Pick<'_>) -> Vec<Definition> {
        let (arena, holders) = (Arena::new(), self.files.holding(name));
        let mut resolver = Resolver::new(self.files, Focus::Free(name), &arena, self.budget);
        let mut targets = pick(&resolver, &holders);
        if targets.resolved.iter().any(|it| it.file.dialect.is_c() && it.is_member()) {
            resolver = Resolver::new(self.files, Focus::Member(name), &arena, self.budget);
            targets = pick(&resolver, &holders);
        }
        let definitions = targets.definitions();
        if !definitions.is_empty() || self.depth == 1 {
            uses::collect(self, &resolver, &targets, &definitions, name, holders);
        }
        definitions
    }

    /// Keeps the better of what is found for one line.
    fn add(&mut self, file: FileId, line: u32, name: &str, standing: Standing) {
        let found = Use { file, line, name: name.into(), standing, depth: self.depth };
        let known = self.lines.entry((file, line)).or_insert_with(|| found.clone());
        if found.rank() < known.rank() {
            *known = found;
        }
    }
}
