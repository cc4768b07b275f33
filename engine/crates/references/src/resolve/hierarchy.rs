//! The parts that a type is declared in, and the types that it extends.

use winze_document::path::folder;

use super::value::Given;
use super::*;
use crate::Dialect;

/// A type's ancestors are followed up to this many.
const MAX_ANCESTORS: usize = 128;

impl<'a> Resolver<'a> {
    /// A value of the type whose body is `place`.
    pub fn object(&self, place: Place<'a>) -> Value<'a> {
        let parameters =
            place.those(|it| it.kind == Kind::TypeParameter).into_iter().map(Value::Parameter);
        Value::Object { place, arguments: Rc::default(), is_instance: true }
            .with_arguments(parameters)
    }

    /// What `self` is in `place`.
    pub fn this(&self, place: Place<'a>) -> Value<'a> {
        let Some(owner) = place.outward().find(|it| it.kind().has_members()) else {
            return Value::Unknown;
        };
        match owner.linked(Relation::Subject).next().map(|subject| self.value(owner.file, subject))
        {
            Some(Value::Function(constructor, _)) => self.object(constructor),
            // In C++ the subject may be a namespace.
            Some(subject @ Value::Outer { .. }) if owner.file.dialect.is_c() => subject,
            Some(subject) => self.instance(owner.file.dialect, &subject),
            None => self.object(owner),
        }
    }

    /// Every scope that declares members of the type whose body is `place`, that one first.
    pub fn parts(&self, place: Place<'a>) -> Rc<[Place<'a>]> {
        let dialect = place.file.dialect;
        let others = self.known.parts.get(place, || {
            let (name, full_name) = (place.owner().map(Declared::spelled), place.full_name());
            let is_near = |&id: &FileId| id != place.file.id && (dialect != Dialect::Go || folder(self.files.path(id)) == folder(self.files.path(place.file.id)));
            let is_extended = !matches!(dialect, Dialect::Python | Dialect::Php | Dialect::C | Dialect::Cpp) && !place.file.is_local(place.file.scopes[place.scope as usize].parent);
            let files = name.filter(|_| is_extended).map(|name| self.offerers(dialect, name, is_near)).unwrap_or_default();
            let mut parts = Vec::new();
            for file in std::iter::once(place.file).chain(files) {
                for link in file.links.iter().filter(|link| link.relation == Relation::Subject) {
                    let subject = file.expr(file.head(link.expr)).mention().map(|(name, _)| file.name(name));
                    let is_this = |it: &Value<'_>| matches!(it, Value::Object { place: own, .. } if *own == place);
                    if (subject == name || dialect == Dialect::Script) && self.this(file.place(link.scope)).alternatives().iter().any(is_this) {
                        parts.push(file.place(link.scope));
                    }
                }
                let namesakes = name.filter(|_| dialect.reopens_types()).into_iter().flat_map(|name| file.named(name));
                parts.extend(namesakes.filter_map(Declared::body).filter(|it| *it != place && it.full_name() == full_name));
            }
            parts.into()
        });
        std::iter::once(place).chain(others.iter().copied()).collect()
    }

    /// What fills the type parameters of `part`, as a part of the type of `of`.
    pub(super) fn given(&self, part: Place<'a>, of: &Value<'a>) -> Given<'a> {
        let mut given = Vec::new();
        if !of.arguments().is_empty() {
            (if part.kind() == ScopeKind::Extension { self.this(part) } else { self.object(part) })
                .unify(of, &mut given);
        }
        given.into()
    }

    /// The types that the type of `of` is tied to by any of `relations`.
    pub fn bases(&self, of: &Value<'a>, relations: &[Relation]) -> Vec<Value<'a>> {
        let &Value::Object { place, is_instance, .. } = of else { return Vec::new() };
        let mut bases = Vec::new();
        for &part in self.parts(place).iter() {
            for expr in relations.iter().flat_map(|&it| part.linked(it)) {
                let base = self.value(part.file, expr).filled(&self.given(part, of));
                bases.push(if is_instance || matches!(base, Value::Outer { .. }) {
                    self.instance(part.file.dialect, &base)
                } else {
                    base
                });
            }
        }
        bases
    }

    /// The types that `place` extends or implements, however indirectly.
    fn ancestors(&self, place: Place<'a>) -> Vec<Place<'a>> {
        let mut pending: Vec<_> = match (place.kind(), place.file.dialect) {
            (ScopeKind::Extension, Dialect::Rust) => {
                place.linked(Relation::Base).map(|it| self.value(place.file, it)).collect()
            }
            _ => self.bases(&self.this(place), &[Relation::Base]),
        };
        let mut found = Vec::new();
        while let Some(value) = pending.pop().filter(|_| found.len() < MAX_ANCESTORS) {
            for base in self.plain(place.file.dialect, &value).alternatives() {
                if let &Value::Object { place, .. } = base
                    && !found.contains(&place)
                {
                    found.push(place);
                    pending.extend(self.bases(base, &[Relation::Base]));
                }
            }
        }
        found
    }

    /// Of the functions that a name is bound to, or else those that they hide, the ones that take
    /// `count` arguments. With none, there must be defaults or a list, and all are kept.
    pub(super) fn overload(&self, mut binding: Binding<'a>, count: usize) -> Binding<'a> {
        let fits = |it: &Declared<'_>| it.kind != Kind::Function || it.arity() == Some(count);
        if binding.declared().any(|it| fits(&it)) {
            binding.meanings.retain(|it| !matches!(it, Meaning::Declared(it, _) if !fits(it)));
            return binding;
        }
        let Some(own) = binding.declared().find(|it| it.is_member()) else { return binding };
        let hidden = self
            .ancestors(own.place())
            .into_iter()
            .flat_map(|it| it.own(own.spelled(), own.spaces))
            .find(fits);
        self.follow(hidden, own.spaces, &Given::default()).or_else(|| binding)
    }

    /// A method that `of` lacks, from a Rust trait that `asker` has in scope and that is implemented for
    /// any type within some bounds.
    pub(super) fn blanket(&self, asker: &'a File, name: &'a str) -> Binding<'a> {
        let mut found = Vec::new();
        for method in self
            .offered(Dialect::Rust, name, |_| true)
            .into_iter()
            .filter(|it| it.place().kind() == ScopeKind::Interface)
        {
            let (file, Some(owner)) = (method.file, method.place().owner()) else { continue };
            let is_named = |it: Declared<'a>| {
                self.follow([it], Spaces::TYPE, &Given::default()).declared().any(|it| it == owner)
            };
            let is_globbed = || {
                (0..asker.scopes.len() as ScopeId).any(|scope| {
                    asker.linked(scope, Relation::Glob).any(|glob| {
                        self.through_glob(
                            asker,
                            &self.value(asker, glob),
                            owner.spelled(),
                            Spaces::TYPE,
                        )
                        .declared()
                        .any(|it| it == owner)
                    })
                })
            };
            let impls = file
                .links
                .iter()
                .filter(|it| it.relation == Relation::Subject)
                .map(|it| file.place(it.scope));
            let is_blanket = |it: &Place<'a>| {
                matches!(self.this(*it), Value::Parameter(_))
                    && self.ancestors(*it).first() == Some(&method.place())
            };
            if let Some(blanket) = impls.into_iter().find(is_blanket)
                && (asker.named(owner.spelled()).any(is_named) || is_globbed())
            {
                found.push(blanket.own(name, Spaces::VALUE).next().unwrap_or(method));
            }
        }
        Binding {
            is_guess: found.len() > 1,
            ..self.follow(found, Spaces::VALUE, &Given::default())
        }
    }

    /// Whether one member overrides or implements another.
    pub fn overrides(&self, member: Declared<'a>, other: Declared<'a>) -> bool {
        let are_alike = member.is_member()
            && other.is_member()
            && member.spaces.intersects(other.spaces)
            && member.scope != FILE;
        are_alike
            && !other.is(Flags::PRIVATE)
            && (!member.file.dialect.inherits_overloads() || member.arity() == other.arity())
            && member.file.dialect != Dialect::Go
            && member.place() != other.place()
            && self.ancestors(member.place()).contains(&other.place())
    }

    /// Whether the Go type around `place` has a method of each name that `interface` lists.
    pub fn satisfies(&self, place: Place<'a>, interface: Place<'a>) -> bool {
        let (this, is_go) = (
            self.this(place),
            place.file.dialect == Dialect::Go && interface.kind() == ScopeKind::Interface,
        );
        let mut methods = std::iter::once(interface)
            .chain(self.ancestors(interface))
            .flat_map(|it| it.those(|it| it.kind == Kind::Function));
        is_go
            && place != interface
            && methods.all(|it| {
                self.own_member(place.file, &this, it.spelled(), it.spaces).has_declared()
            })
    }
}
