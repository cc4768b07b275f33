//! Binds a name as a member of a module or a type.

use super::*;
use crate::Dialect;

impl<'a> Resolver<'a> {
    /// What a name means as a member of `of`.
    pub fn member(&self, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let of = self.plain(lookup.asker.dialect, of);
        let found: Vec<_> =
            of.alternatives().iter().map(|it| self.any_member(it, lookup)).collect();
        // Where some alternative of a declared type has the member, the others need not.
        let is_settled =
            found.iter().any(Binding::has_declared) && !of.alternatives().contains(&Value::Unknown);
        found.into_iter().filter(|it| !is_settled || it.has_declared()).collect()
    }

    /// The same for one alternative, with the members that it has from elsewhere.
    fn any_member(&self, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let Lookup { asker, name, spaces } = lookup;
        let found = self.own_member(of, lookup);
        if found.has_declared() {
            return found;
        }
        if let Some(value) = library::implied(asker.dialect, of, name) {
            return Binding::to(value);
        }
        let is_rust = asker.dialect == Dialect::Rust;
        self.extension(of, lookup).or_else(|| found).or_else(|| match of {
            // An import may be of a name in another space.
            Value::Module(_) if is_rust && name != "super" && spaces != Spaces::all() => {
                Binding::default()
            }
            Value::Object { .. } | Value::Function(..) if is_rust && spaces == Spaces::VALUE => {
                self.blanket(lookup).or_else(Binding::unknown)
            }
            _ => Binding::unknown(),
        })
    }

    /// What each alternative of `of` declares or inherits. It is empty if none has such a member.
    pub(super) fn own_members(&self, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        of.alternatives().iter().map(|it| self.own_member(it, lookup)).collect()
    }

    fn own_member(&self, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let Lookup { asker, name, spaces } = lookup;
        let dialect = asker.dialect;
        let work = || match of {
            Value::Unknown | Value::Method(..) | Value::Either(_) => Binding::unknown(),
            Value::Module(place) if name == "super" && dialect == Dialect::Rust => {
                let inline = place.outward().skip(1).find(|it| it.kind() == ScopeKind::Module);
                let parent = inline.or_else(|| Some(self.rust_parent(place.file)?.place(FILE)));
                parent.map(Value::Module).into()
            }
            Value::Module(place) => self.exported(*place, lookup),
            Value::Package(import) => self
                .in_package(import, lookup)
                .or_else(|| Binding::to(Value::outer(&format!("{import}.{name}")))),
            Value::Outer { is_instance: true, name: outer, arguments } => {
                let own = Binding::to(Value::Method(of.clone().into(), name));
                // It may be a pointer or a proxy, which passes on the members of what it holds.
                let may_pass = matches!(dialect, Dialect::Rust | Dialect::Script | Dialect::Python)
                    && !library::is_container(outer);
                let mut held = arguments.iter().map(|it| self.member(it, lookup));
                if may_pass && let Some(held) = held.find(Binding::has_declared) {
                    return held.and(own).guessed();
                }
                own
            }
            Value::Outer { name: outer, .. } => self.in_outer(outer, lookup),
            // A keyword argument names a parameter.
            Value::Function(..) if spaces == Spaces::FIELD => Binding::to(Value::plain()),
            &Value::Function(place, _) if dialect == Dialect::Script => {
                self.in_type(&self.object(place), lookup)
            }
            Value::Function(..) => Binding::default(),
            Value::Parameter(decl) => {
                self.member(&self.instance(dialect, &self.value(decl.file, decl.value)), lookup)
            }
            Value::Object { .. } => self.in_type(of, lookup),
        };
        self.deeper(work).unwrap_or_else(Binding::unknown)
    }

    /// A member of what is known by its dotted name alone.
    fn in_outer(&self, outer: &str, lookup: Lookup<'a>) -> Binding<'a> {
        let dialect = lookup.asker.dialect;
        let dot = if outer.is_empty() || outer.ends_with('.') { "" } else { "." };
        let full = format!("{outer}{dot}{}", lookup.name);
        let found = match dialect {
            Dialect::Python => Binding::to(self.python_module(lookup.asker, &full)),
            Dialect::Go | Dialect::Script | Dialect::Rust => Binding::default(),
            _ => self.in_relative_namespace(outer, lookup),
        };
        let is_guess = dialect.is_c() && library::is_anything(dialect, &full);
        found.or_else(|| Binding { is_guess, ..Binding::to(Value::outer(&full)) })
    }

    /// Does `work`, unless the lookup that is under way has been to `place` in vain or is still
    /// there. So a cycle of bases or globs ends, and a place with many ways to it is searched once.
    fn once(
        &self,
        place: Place<'a>,
        lookup: Lookup<'a>,
        work: impl FnOnce() -> Binding<'a>,
    ) -> Binding<'a> {
        let key = (place, lookup.name, lookup.spaces);
        if let Some(known) = self.visited.borrow().get(&key) {
            return known.clone();
        }
        let is_outermost = self.visited.borrow().is_empty();
        self.visited.borrow_mut().insert(key, Binding::default());
        let found = self.deeper(work).unwrap_or_else(Binding::unknown);
        let mut visited = self.visited.borrow_mut();
        if is_outermost {
            visited.clear();
        } else if found.has_declared() {
            visited.remove(&key);
        } else {
            visited.insert(key, found.clone());
        }
        found
    }

    /// What a module that is one file, or a part of one, has under a name.
    pub(super) fn exported(&self, module: Place<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let (file, Lookup { name, spaces, .. }) = (module.file, lookup);
        let is_exported = |it: &Declared<'_>| !it.is(Flags::PRIVATE | Flags::NARROWS);
        let own = self.follow(module.own(name, spaces).filter(is_exported), spaces);
        let lookup = Lookup { asker: file, ..lookup };
        let further = || self.once(module, lookup, || self.passed_on(module, lookup));
        let is_named_export =
            |it: Declared<'_>| it.is(Flags::OUTWARD) && it.scope == FILE && it.spelled() != name;
        match file.dialect {
            // `exports = module.exports = f` is a module too.
            Dialect::Script
                if name == "default" && !own.is_empty() && file.all().any(is_named_export) =>
            {
                own.and(Binding::to(Value::Module(module)))
            }
            // `from . import child` in a package's own file leads back here.
            Dialect::Python if !own.has_declared() => further().or_else(|| own),
            _ => own.or_else(further),
        }
    }

    /// What a module has under a name that it does not declare.
    fn passed_on(&self, module: Place<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let (file, Lookup { name, spaces, .. }) = (module.file, lookup);
        if file.dialect == Dialect::Script && name == "default" {
            return Binding::to(Value::Module(module));
        }
        let is_macro = spaces.contains(Spaces::MACRO) && spaces != Spaces::all();
        self.reexported(module, lookup).or_else(|| match file.dialect {
            Dialect::Python => self.python_child(file, name).into(),
            Dialect::Script => module
                .own("default", spaces)
                .map(|it| self.member(&self.value(file, it.value), lookup).if_declared())
                .collect(),
            Dialect::Rust if is_macro && module.scope == FILE => {
                self.in_namespace("*", Lookup { spaces: Spaces::MACRO, ..lookup })
            }
            _ => Binding::default(),
        })
    }

    fn in_type(&self, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let &Value::Object { place, .. } = of else { return Binding::default() };
        let inherited = || self.once(place, lookup, || self.inherited(place, of, lookup));
        let own = self.in_parts(place, of, lookup);
        // `self.x = ...` makes no new field if a base has one.
        if own.has_declared() && own.declared().all(Declared::is_assigned_field) {
            return own.and(inherited().if_declared());
        }
        own.or_else(inherited)
    }

    /// What any part of the type of `of`, whose body is `place`, declares.
    fn in_parts(&self, place: Place<'a>, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let Lookup { name, spaces, .. } = lookup;
        let is_instance = matches!(of, Value::Object { is_instance: true, .. });
        let declared_in = |part: Place<'a>| {
            let is_member = |it: &Declared<'_>| it.is_member() && !it.is(Flags::NARROWS);
            let mut own: Vec<_> = part.own(name, spaces).filter(is_member).collect();
            if own.is_empty() {
                return Binding::default();
            }
            if own.iter().any(|it| it.is(Flags::STATIC) != is_instance) {
                own.retain(|it| it.is(Flags::STATIC) != is_instance);
            }
            self.follow_with(own, spaces, &self.given(part, of))
        };
        let own = declared_in(place);
        if !own.is_empty() && !place.file.dialect.reopens_types() {
            return own;
        }
        // In Rust a type's own methods come before those of its traits, and several traits may
        // have one name.
        let (traits, inherent): (Vec<_>, Vec<_>) =
            self.parts(place).into_iter().partition(|part| {
                part.kind() == ScopeKind::Extension && part.linked(Relation::Base).next().is_some()
            });
        Binding::from_iter(inherent.into_iter().map(declared_in)).or_else(|| {
            let found = Binding::from_iter(traits.into_iter().map(declared_in));
            Binding { is_guess: found.meanings.len() > 1, ..found }
        })
    }

    /// What the type of `of` has from its bases, or in Rust through `Deref`.
    fn inherited(&self, place: Place<'a>, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let bases = self.bases(of, &[Relation::Base, Relation::Underlying]);
        let found = Binding::first(bases.iter().map(|base| self.own_members(base, lookup)));
        let may_deref = place.file.dialect == Dialect::Rust
            && matches!(of, Value::Object { is_instance: true, .. });
        if found.has_declared() || !may_deref || lookup.name == "Target" {
            return found;
        }
        let target = self.in_type(of, Lookup { name: "Target", spaces: Spaces::TYPE, ..lookup });
        match self.value_of(&target) {
            Value::Unknown => Binding::default(),
            target => self.member(&self.instance(Dialect::Rust, &target), lookup),
        }
    }
}
