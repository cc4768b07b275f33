//! What one file says of its own names. Nothing here depends on another file.
//!
//! Scopes, declarations and expressions are numbered by their place in their lists. A scope comes
//! after its parent and an expression after its operands, so neither can form a cycle.

mod builder;
mod codec;

use bitflags::bitflags;
pub(crate) use builder::Builder;
use serde::{Deserialize, Serialize};

use crate::Dialect;

pub(crate) type NameId = u32;
pub(crate) type ScopeId = u32;
pub(crate) type DeclId = u32;
pub(crate) type ExprId = u32;

/// The scope of the whole file.
pub(crate) const FILE: ScopeId = 0;
/// An expression of which nothing is known.
pub(crate) const UNKNOWN: ExprId = 0;
/// A number, a string or another value whose type is the language's own.
pub(crate) const PLAIN: ExprId = 1;
/// What a C# file [offers](Facts::offered) if it has a `global using`.
pub(crate) const GLOBAL_USING: &str = "global using";

/// The scopes, declarations and uses of one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub(crate) dialect: Dialect,
    pub(crate) names: Vec<Box<str>>,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) decls: Vec<Decl>,
    pub(crate) exprs: Vec<Expr>,
    /// In the order of their scopes.
    pub(crate) links: Vec<Link>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Scope {
    pub parent: ScopeId,
    pub kind: ScopeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ScopeKind {
    /// A file, a package, a namespace or an inline module.
    Module,
    Type,
    /// An interface or a trait.
    Interface,
    /// An object literal, whose type has no name.
    Literal,
    /// Another name for its [`Relation::Underlying`] type.
    Alias,
    /// Members that are added to its [`Relation::Subject`] from outside.
    Extension,
    Function,
    Block,
}

impl ScopeKind {
    pub fn has_members(self) -> bool {
        matches!(self, Self::Type | Self::Interface | Self::Literal | Self::Extension)
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::Function | Self::Block)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Decl {
    pub name: NameId,
    pub scope: ScopeId,
    pub kind: Kind,
    pub spaces: Spaces,
    pub flags: Flags,
    /// The line of its name.
    pub line: u32,
    /// How many more lines it takes.
    pub length: u32,
    /// What it stands for. For a type parameter, its bound.
    pub value: ExprId,
    /// The first expression after it.
    pub from: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Kind {
    Type,
    Function,
    Macro,
    Variable,
    Module,
    /// Another name for what its value names.
    Import,
    TypeParameter,
}

/// Which uses can mean a declaration: those that share one of these with it. So a Java field and
/// method, or a C function and struct, can have one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Spaces(u8);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Flags(u16);

bitflags! {
    impl Spaces: u8 {
        const TYPE = 1;
        const VALUE = 2;
        const CALL = 4;
        const FIELD = 8;
        const MACRO = 16;
        const TAG = 32;
    }

    impl Flags: u16 {
        const PARAMETER = 1;
        /// Its value is a declared type, and not one that was inferred.
        const TYPED = 2;
        /// An assignment in a branch, after which an earlier one may still hold.
        const CONDITIONAL = 4;
        /// Other files cannot name it.
        const PRIVATE = 8;
        /// The code around it cannot name it: an export under another name, or `self.x = ...`.
        const OUTWARD = 16;
        /// It belongs to the type and not to its instances.
        const STATIC = 32;
        /// A prototype of something that is defined elsewhere.
        const FORWARD = 64;
        /// Reading it calls it.
        const PROPERTY = 128;
        /// JavaScript marks it with `export`.
        const EXPORTED = 256;
        /// It declares nothing, but adds to what a variable may be.
        const NARROWS = 512;
        /// A macro seems to define it, but may only be naming it.
        const PRESUMED = 1024;
        /// A C# method that is called as a member of its first parameter.
        const EXTENDS = 2048;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Expr {
    Unknown,
    Plain,
    /// `given` is how many arguments it is called with, if it is called.
    Name {
        name: NameId,
        line: u32,
        spaces: Spaces,
        given: Option<u8>,
        scope: ScopeId,
    },
    Member {
        name: NameId,
        line: u32,
        spaces: Spaces,
        given: Option<u8>,
        of: ExprId,
    },
    /// A word in code that could not be understood, which may mean anything of that name.
    Loose {
        name: NameId,
        line: u32,
    },
    /// A module, as an import spells it.
    Module(NameId),
    /// A namespace by its full name, or a type of the language's own such as a list.
    Outer(NameId),
    /// The module, type or function whose body is this scope.
    Declared(ScopeId),
    /// `self` or `this`, as seen from a scope.
    This(ScopeId),
    Super(ScopeId),
    /// What a function returns, given its first argument.
    Call(ExprId, ExprId),
    /// A value of a type.
    Instance(ExprId),
    /// What JavaScript's `new` makes of a class or a function.
    New(ExprId),
    /// What Rust's `.await` makes of it.
    Awaited(ExprId),
    /// A generic type with one more argument.
    Apply(ExprId, ExprId),
    /// What a loop over it yields.
    Each(ExprId),
    /// What indexing it gives.
    Element(ExprId),
    /// A part of a tuple.
    Nth(ExprId, u8),
    /// What a function takes.
    Parameter(ExprId, u8),
    Either(ExprId, ExprId),
    /// A member of `of` if that has one, or else a bare name: a key of a literal, or a `case` label.
    Key {
        name: NameId,
        line: u32,
        scope: ScopeId,
        of: ExprId,
    },
}

impl Expr {
    /// The name that it uses, and its line.
    pub fn mention(self) -> Option<(NameId, u32)> {
        match self {
            Self::Name { name, line, .. }
            | Self::Member { name, line, .. }
            | Self::Key { name, line, .. }
            | Self::Loose { name, line } => Some((name, line)),
            _ => None,
        }
    }

    pub fn is_called(self) -> bool {
        matches!(self, Self::Name { given: Some(_), .. } | Self::Member { given: Some(_), .. })
    }

    fn operands(&mut self) -> impl Iterator<Item = &mut ExprId> {
        use Expr::*;
        let operands = match self {
            Call(a, b) | Apply(a, b) | Either(a, b) => [Some(a), Some(b)],
            Member { of, .. }
            | Key { of, .. }
            | Instance(of)
            | New(of)
            | Awaited(of)
            | Each(of)
            | Element(of)
            | Nth(of, _)
            | Parameter(of, _) => [Some(of), None],
            _ => [None, None],
        };
        operands.into_iter().flatten()
    }
}

/// Ties a scope to something that an expression names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    pub scope: ScopeId,
    pub relation: Relation,
    pub expr: ExprId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Relation {
    /// It extends or implements that.
    Base,
    /// It is made of that, and has its members.
    Underlying,
    /// Its members are added to that.
    Subject,
    /// It returns that.
    Returns,
    /// All of that module's names are in scope.
    Glob,
    /// It exports all of that module's names.
    Reexport,
    /// It includes that C header.
    Include,
}

impl Facts {
    pub(crate) fn name(&self, id: NameId) -> &str {
        &self.names[id as usize]
    }

    pub(crate) fn expr(&self, id: ExprId) -> Expr {
        self.exprs[id as usize]
    }

    pub(crate) fn kind(&self, scope: ScopeId) -> ScopeKind {
        self.scopes[scope as usize].kind
    }

    /// `scope` and those around it, out to the file's.
    pub(crate) fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&it| {
            (it != FILE).then(|| self.scopes[it as usize].parent)
        })
    }

    /// Whether `scope` is a function's, or lies within one.
    pub(crate) fn is_local(&self, scope: ScopeId) -> bool {
        self.outward(scope).any(|it| self.kind(it).is_local())
    }

    pub(crate) fn linked(
        &self,
        scope: ScopeId,
        relation: Relation,
    ) -> impl Iterator<Item = ExprId> {
        let links = self.links[self.links.partition_point(|link| link.scope < scope)..].iter();
        links
            .take_while(move |link| link.scope == scope)
            .filter(move |link| link.relation == relation)
            .map(|link| link.expr)
    }

    /// The use of a name that a type such as `a.B<C>` hinges on: that of `B`.
    pub(crate) fn head(&self, mut expr: ExprId) -> ExprId {
        while let Expr::Apply(of, _) | Expr::Instance(of) | Expr::New(of) = self.expr(expr) {
            expr = of;
        }
        expr
    }

    /// The name of that use.
    pub(crate) fn head_name(&self, expr: ExprId) -> Option<&str> {
        self.expr(self.head(expr)).mention().map(|(name, _)| self.name(name))
    }

    /// The names by which other files find this one: what it adds to a namespace, and the types that
    /// it adds members to.
    pub fn offered(&self) -> impl Iterator<Item = &str> {
        let declared = self.decls.iter().filter(|decl| match decl.kind {
            Kind::Macro => true,
            Kind::Function if self.dialect == Dialect::Rust => {
                self.kind(decl.scope) == ScopeKind::Interface
            }
            Kind::Type if self.dialect.reopens_types() => true,
            Kind::Import => self.kind(decl.scope) == ScopeKind::Extension,
            Kind::Module => false,
            _ => {
                !matches!(self.dialect, Dialect::Python | Dialect::Rust)
                    && self.kind(decl.scope) == ScopeKind::Module
                    && !decl.flags.contains(Flags::PRIVATE)
            }
        });
        let subjects = self.links.iter().filter(|link| link.relation == Relation::Subject);
        let extended = subjects.filter_map(|link| self.head_name(link.expr));
        let is_global = self.dialect == Dialect::CSharp
            && self.linked(FILE, Relation::Reexport).next().is_some();
        declared
            .map(|decl| self.name(decl.name))
            .chain(extended)
            .chain(is_global.then_some(GLOBAL_USING))
    }
}
