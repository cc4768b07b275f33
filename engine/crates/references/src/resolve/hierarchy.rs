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
    pub(super) fn parts(&self, place: Place<'a>) -> Vec<Place<'a>> {
        let others = self.known.parts.get(place, || self.other_parts(place).into());
        [&[place], &others[..]].concat()
    }

    fn other_parts(&self, place: Place<'a>) -> Vec<Place<'a>> {
        let (dialect, name) = (place.file.dialect, place.owner().map(Declared::spelled));
        let mut files = vec![place.file];
        if let Some(owner) = place.owner()
            && !place.file.is_local(owner.scope)
            && !matches!(dialect, Dialect::Python | Dialect::Php | Dialect::C | Dialect::Cpp)
        {
            let home = |id| folder(self.files.path(id));
            files.extend(self.offerers(dialect, owner.spelled(), |&id| {
                id != place.file.id && (dialect != Dialect::Go || home(id) == home(place.file.id))
            }));
        }
        let is_this =
            |it: &Value<'_>| matches!(it, Value::Object { place: own, .. } if *own == place);
        let extends = |it: &Place<'a>| {
            (it.subject_name() == name || dialect == Dialect::Script)
                && self.this(*it).alternatives().iter().any(is_this)
        };
        let reopens = |it: &Place<'a>| *it != place && it.full_name() == place.full_name();
        let mut parts = Vec::new();
        for file in files {
            parts.extend(file.extensions().filter(extends));
            if let Some(name) = name
                && dialect.reopens_types()
            {
                parts.extend(file.named(name).filter_map(Declared::body).filter(reopens));
            }
        }
        parts
    }

    /// What fills the type parameters of `part`, as a part of the type of `of`.
    pub(super) fn given(&self, part: Place<'a>, of: &Value<'a>) -> Given<'a> {
        let mut given = Vec::new();
        if !of.arguments().is_empty() {
            let is_extension = part.kind() == ScopeKind::Extension;
            let pattern = if is_extension { self.this(part) } else { self.object(part) };
            pattern.unify(of, &mut given);
        }
        given.into()
    }

    /// The types that the type of `of` is tied to by any of `relations`.
    pub fn bases(&self, of: &Value<'a>, relations: &[Relation]) -> Vec<Value<'a>> {
        let &Value::Object { place, is_instance, .. } = of else { return Vec::new() };
        let mut bases = Vec::new();
        for part in self.parts(place) {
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
    pub(super) fn ancestors(&self, place: Place<'a>) -> Rc<[Place<'a>]> {
        self.known.ancestors.get(place, || self.find_ancestors(place).into())
    }

    fn find_ancestors(&self, place: Place<'a>) -> Vec<Place<'a>> {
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
    /// `given` arguments. With none, there must be defaults or a list, and all are kept.
    pub(super) fn overload(
        &self,
        dialect: Dialect,
        mut binding: Binding<'a>,
        given: Option<u8>,
    ) -> Binding<'a> {
        let Some(count) = given.filter(|_| dialect.inherits_overloads()) else { return binding };
        let fits =
            |it: &Declared<'_>| it.kind != Kind::Function || it.arity() == Some(count.into());
        if binding.declared().any(|it| fits(&it)) {
            binding.meanings.retain(|it| !matches!(it, Meaning::Declared(it, _) if !fits(it)));
            return binding;
        }
        let Some(own) = binding.declared().find(|it| it.is_member()) else { return binding };
        let ancestors = self.ancestors(own.place());
        let hidden = ancestors.iter().flat_map(|it| it.own(own.spelled(), own.spaces)).find(fits);
        self.follow(hidden, own.spaces).or_else(|| binding)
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
        if place.file.dialect != Dialect::Go
            || interface.kind() != ScopeKind::Interface
            || place == interface
        {
            return false;
        }
        let (this, embedded) = (self.this(place), self.ancestors(interface));
        let interfaces = std::iter::once(&interface).chain(embedded.iter());
        interfaces.flat_map(|it| it.those(|it| it.kind == Kind::Function)).all(|method| {
            let lookup =
                Lookup { asker: place.file, name: method.spelled(), spaces: method.spaces };
            self.own_members(&this, lookup).has_declared()
        })
    }
}
