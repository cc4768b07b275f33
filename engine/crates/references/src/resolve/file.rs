//! A file's facts, ready for lookups, and handles to what is in them.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use crate::FileId;
use crate::facts::*;

pub(crate) struct File {
    pub id: FileId,
    facts: Facts,
    /// The declarations by scope, then name, then order.
    sorted: Vec<DeclId>,
    /// For each scope, the declaration that names it.
    owners: Vec<Option<DeclId>>,
}

impl Deref for File {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for File {}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

impl File {
    pub fn new(id: FileId, facts: Facts) -> Self {
        let mut sorted = Vec::from_iter(0..facts.decls.len() as DeclId);
        sorted.sort_by_key(|&it| key(&facts, it));
        let mut owners = vec![None; facts.scopes.len()];
        for (id, decl) in
            (0..).zip(&facts.decls).filter(|(_, decl)| !decl.flags.contains(Flags::NARROWS))
        {
            let value = match decl.kind {
                Kind::Variable if facts.dialect.is_c() => continue,
                Kind::Variable => facts.head(decl.value),
                _ => decl.value,
            };
            // `cls` stands for a scope too, but lies inside it.
            if let Expr::Declared(scope) = facts.expr(value)
                && decl.scope < scope
            {
                owners[scope as usize].get_or_insert(id);
            }
        }
        Self { id, facts, sorted, owners }
    }

    pub fn place(&self, scope: ScopeId) -> Place<'_> {
        Place { file: self, scope }
    }

    /// The scope that its package's name opens, or else the file's.
    pub fn package(&self) -> Place<'_> {
        let has_name = self.scopes.get(1).is_some_and(|it| it.kind == ScopeKind::Module);
        self.place(if has_name { 1 } else { FILE })
    }

    /// The scopes that add members to a type from outside.
    pub fn extensions(&self) -> impl Iterator<Item = Place<'_>> {
        let subjects = self.links.iter().filter(|link| link.relation == Relation::Subject);
        subjects.map(|link| self.place(link.scope))
    }

    /// The declarations in it, less those that only narrow a variable.
    pub fn all(&self) -> impl Iterator<Item = Declared<'_>> {
        (0..self.decls.len() as DeclId)
            .map(|id| Declared { file: self, id })
            .filter(|it| !it.is(Flags::NARROWS))
    }

    pub fn named<'a>(&'a self, name: &str) -> impl Iterator<Item = Declared<'a>> + use<'a> {
        let number = self.number(name);
        self.all().filter(move |it| Some(it.name) == number)
    }

    pub fn number(&self, name: &str) -> Option<NameId> {
        self.names.iter().position(|it| **it == *name).map(|at| at as NameId)
    }
}

fn key(facts: &Facts, id: DeclId) -> (ScopeId, &str) {
    let decl = &facts.decls[id as usize];
    (decl.scope, facts.name(decl.name))
}

/// A scope of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place<'a> {
    pub file: &'a File,
    pub scope: ScopeId,
}

impl<'a> Place<'a> {
    pub fn kind(self) -> ScopeKind {
        self.file.kind(self.scope)
    }

    /// This scope and those around it.
    pub fn outward(self) -> impl Iterator<Item = Self> {
        self.file.outward(self.scope).map(move |scope| self.file.place(scope))
    }

    pub fn linked(self, relation: Relation) -> impl Iterator<Item = ExprId> {
        self.file.linked(self.scope, relation)
    }

    /// The name of the type that it adds members to.
    pub fn subject_name(self) -> Option<&'a str> {
        self.file.head_name(self.linked(Relation::Subject).next()?)
    }

    pub fn owner(self) -> Option<Declared<'a>> {
        self.file.owners[self.scope as usize].map(|id| Declared { file: self.file, id })
    }

    fn from(self, name: &str) -> impl Iterator<Item = Declared<'a>> + use<'a> {
        let Self { file, scope } = self;
        let first = file.sorted.partition_point(|&it| key(file, it) < (scope, name));
        file.sorted[first..]
            .iter()
            .map(move |&id| Declared { file, id })
            .take_while(move |it| it.scope == scope)
    }

    /// What it declares under `name` in any of `spaces`, in order.
    pub fn own(self, name: &str, spaces: Spaces) -> impl Iterator<Item = Declared<'a>> {
        self.from(name)
            .take_while(move |it| it.spelled() == name)
            .filter(move |it| it.spaces.intersects(spaces))
    }

    /// What it declares that passes `test`, in order.
    pub fn those(self, test: impl Fn(&Declared<'a>) -> bool) -> Vec<Declared<'a>> {
        let mut found: Vec<_> = self.from("").filter(test).collect();
        found.sort_unstable_by_key(|it| it.id);
        found
    }

    pub fn parameters(self) -> Vec<Declared<'a>> {
        self.those(|it| it.is(Flags::PARAMETER))
    }

    /// The names of this scope and those around it, outermost first and with dots between.
    pub fn full_name(self) -> String {
        let mut names: Vec<_> =
            self.outward().filter_map(Self::owner).map(Declared::spelled).collect();
        names.reverse();
        names.join(".")
    }
}

/// A declaration of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Declared<'a> {
    pub file: &'a File,
    pub id: DeclId,
}

impl Deref for Declared<'_> {
    type Target = Decl;

    fn deref(&self) -> &Decl {
        &self.file.decls[self.id as usize]
    }
}

impl<'a> Declared<'a> {
    pub fn spelled(self) -> &'a str {
        self.file.name(self.name)
    }

    pub fn is(self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// The scope that it is declared in.
    pub fn place(self) -> Place<'a> {
        self.file.place(self.scope)
    }

    /// The scope that it names.
    pub fn body(self) -> Option<Place<'a>> {
        let Expr::Declared(scope) = self.file.expr(self.value) else { return None };
        Some(self.file.place(scope))
    }

    /// How many parameters it has, if it is a function.
    pub fn arity(self) -> Option<usize> {
        self.body().map(|body| body.parameters().len())
    }

    pub fn is_member(self) -> bool {
        self.place().kind().has_members() && self.kind != Kind::TypeParameter
    }

    /// Whether it is a field only by an assignment such as `self.x = ...`.
    pub fn is_assigned_field(self) -> bool {
        self.is_member() && self.is(Flags::OUTWARD) && !self.is(Flags::TYPED)
    }

    /// The type whose instances it makes, if it is a constructor.
    pub fn constructs(self) -> Option<Self> {
        let is_constructor =
            self.is_member() && self.file.dialect.constructor() == Some(self.spelled());
        self.place().owner().filter(|_| is_constructor)
    }

    /// Itself, and its copy if it is a Kotlin extension, which is both a member and a bare name.
    pub fn twins(self) -> impl Iterator<Item = Self> {
        let near = self.id.saturating_sub(1)..(self.id + 2).min(self.file.decls.len() as DeclId);
        near.map(move |id| Self { id, ..self })
            .filter(move |it| Decl { scope: self.scope, ..**it } == *self)
    }

    /// Whether only the function around it can name it.
    pub fn is_local(self) -> bool {
        self.place().kind().is_local() || self.kind == Kind::TypeParameter
    }
}
