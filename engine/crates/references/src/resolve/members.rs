//! Binds a name as a member of a module or a type.

use super::value::Given;
use super::*;
use crate::Dialect;

impl<'a> Resolver<'a> {
    /// What `of.name` means in `asker`.
    pub fn member(
        &self,
        asker: &'a File,
        of: &Value<'a>,
        name: &'a str,
        spaces: Spaces,
    ) -> Binding<'a> {
        let dialect = asker.dialect;
        let of = self.plain(dialect, of);
        let one = |of: &Value<'a>| {
            let found = self.own_member(asker, of, name, spaces);
            if let (Value::Object { .. }, false) = (of, found.has_declared())
                && let Some(value) = library::implied(dialect, of, name)
            {
                return Binding::to(value);
            }
            found.or_else(|| match of {
                // An import may be of a name in another space.
                Value::Module(_)
                    if dialect == Dialect::Rust && name != "super" && spaces != Spaces::all() =>
                {
                    Binding::default()
                }

                Value::Object { .. } | Value::Function(..)
                    if dialect == Dialect::Rust && spaces == Spaces::VALUE =>
                {
                    self.blanket(asker, name).or_else(Binding::unknown)
                }
                _ => Binding::unknown(),
            })
        };
        let found: Vec<_> = of.alternatives().iter().map(one).collect();
        // Where some alternative of a declared type has the member, the others need not.
        let is_settled =
            found.iter().any(Binding::has_declared) && !of.alternatives().contains(&Value::Unknown);
        found.into_iter().filter(|it| !is_settled || it.has_declared()).collect()
    }

    /// The same for one alternative, and empty if it has no such member.
    pub(super) fn own_member(
        &self,
        asker: &'a File,
        of: &Value<'a>,
        name: &'a str,
        spaces: Spaces,
    ) -> Binding<'a> {
        let dialect = asker.dialect;
        let work = || match of {
            Value::Unknown | Value::Method(..) | Value::Either(_) => Binding::unknown(),
            Value::Module(place) if name == "super" && dialect == Dialect::Rust => {
                let inline = place.outward().skip(1).find(|it| it.kind() == ScopeKind::Module);
                inline
                    .or_else(|| Some(self.rust_parent(place.file)?.place(FILE)))
                    .map_or_else(Binding::default, |it| Binding::to(Value::Module(it)))
            }
            Value::Module(place) => self.exported(*place, name, spaces),
            Value::Package(import) => self
                .in_package(asker, import, name, spaces)
                .or_else(|| Binding::to(Value::outer(&format!("{import}.{name}")))),
            Value::Outer { is_instance: true, name: outer, arguments } => {
                let own = Binding::to(Value::Method(of.clone().into(), name));
                // It may be a pointer or a proxy, which passes on the members of what it holds.
                let may_pass = matches!(dialect, Dialect::Rust | Dialect::Script | Dialect::Python)
                    && !library::is_container(outer);
                let held = arguments
                    .iter()
                    .filter(|_| may_pass)
                    .map(|it| self.member(asker, it, name, spaces))
                    .find(Binding::has_declared);
                held.map_or_else(
                    || own.clone(),
                    |held| Binding { is_guess: true, ..[held, own.clone()].into_iter().collect() },
                )
            }
            Value::Outer { name: outer, .. } => {
                let full = if outer.is_empty() || outer.ends_with('.') {
                    format!("{outer}{name}")
                } else {
                    format!("{outer}.{name}")
                };
                let found = match dialect {
                    Dialect::Python => Binding::to(self.python_module(asker, &full)),
                    Dialect::Go | Dialect::Script | Dialect::Rust => Binding::default(),
                    _ => self.in_relative_namespace(asker, outer, name, spaces),
                };
                let is_guess = dialect.is_c() && library::is_anything(dialect, &full);
                found.or_else(|| Binding { is_guess, ..Binding::to(Value::outer(&full)) })
            }
            // A keyword argument names a parameter.
            Value::Function(..) if spaces == Spaces::FIELD => Binding::to(Value::plain()),
            &Value::Function(place, _) if dialect == Dialect::Script => {
                self.in_type(asker, &self.object(place), name, spaces)
            }
            Value::Function(..) => Binding::default(),
            Value::Parameter(decl) => self.member(
                asker,
                &self.instance(dialect, &self.value(decl.file, decl.value)),
                name,
                spaces,
            ),
            Value::Object { .. } => self.in_type(asker, of, name, spaces),
        };
        self.deeper(work).unwrap_or_else(Binding::unknown)
    }

    /// Does `work`, unless the same lookup is already under way.
    fn once(
        &self,
        place: Place<'a>,
        name: &'a str,
        work: impl FnOnce() -> Binding<'a>,
    ) -> Binding<'a> {
        if self.pending.borrow().contains(&(place, name)) {
            return Binding::default();
        }
        self.pending.borrow_mut().push((place, name));
        let found = self.deeper(work).unwrap_or_else(Binding::unknown);
        self.pending.borrow_mut().pop();
        found
    }

    /// What a module that is one file, or a part of one, has under `name`.
    pub(super) fn exported(&self, module: Place<'a>, name: &'a str, spaces: Spaces) -> Binding<'a> {
        let file = module.file;
        let is_exported = |it: &Declared<'_>| !it.is(Flags::PRIVATE | Flags::NARROWS);
        let own =
            self.follow(module.own(name, spaces).filter(is_exported), spaces, &Given::default());
        let further = || {
            let reexports = module.linked(Relation::Reexport).filter(|_| name != "default");
            let reexported = Binding::first(
                reexports.map(|it| self.through_glob(file, &self.value(file, it), name, spaces)),
            );
            reexported.or_else(|| match file.dialect {
                Dialect::Python => {
                    self.python_child(file, name).map_or_else(Binding::default, Binding::to)
                }
                Dialect::Script if name == "default" => Binding::to(Value::Module(module)),
                Dialect::Script => module
                    .own("default", spaces)
                    .map(|it| self.member(file, &self.value(file, it.value), name, spaces))
                    .filter(Binding::has_declared)
                    .collect(),
                Dialect::Rust
                    if spaces.contains(Spaces::MACRO)
                        && module.scope == FILE
                        && spaces != Spaces::all() =>
                {
                    self.in_namespace(file, "*", name, Spaces::MACRO)
                }
                _ => Binding::default(),
            })
        };
        match file.dialect {
            // `exports = module.exports = f` is a module too.
            Dialect::Script
                if name == "default"
                    && !own.is_empty()
                    && file.all().any(|it| {
                        it.is(Flags::OUTWARD) && it.scope == FILE && it.spelled() != name
                    }) =>
            {
                [own, Binding::to(Value::Module(module))].into_iter().collect()
            }
            // `from . import child` in a package's own file leads back here.
            Dialect::Python if !own.has_declared() => {
                self.once(module, name, further).or_else(|| own)
            }
            _ => own.or_else(|| self.once(module, name, further)),
        }
    }

    fn in_type(
        &self,
        asker: &'a File,
        of: &Value<'a>,
        name: &'a str,
        spaces: Spaces,
    ) -> Binding<'a> {
        let &Value::Object { place, is_instance, .. } = of else { return Binding::default() };
        let declared_in = |part: Place<'a>| {
            let mut own: Vec<_> = part
                .own(name, spaces)
                .filter(|it| it.is_member() && !it.is(Flags::NARROWS))
                .collect();
            if own.iter().any(|it| it.is(Flags::STATIC) != is_instance) {
                own.retain(|it| it.is(Flags::STATIC) != is_instance);
            }
            if own.is_empty() {
                Binding::default()
            } else {
                self.follow(own, spaces, &self.given(part, of))
            }
        };
        let own = declared_in(place);
        if !own.is_empty() && !place.file.dialect.reopens_types() {
            return own;
        }
        let parts = self.parts(place);
        // In Rust a type's own methods come before those of its traits, and several traits may have one name.
        let is_trait = |part: &Place<'_>| {
            part.kind() == ScopeKind::Extension && part.linked(Relation::Base).next().is_some()
        };
        let inherent: Binding =
            parts.iter().filter(|it| !is_trait(it)).map(|&it| declared_in(it)).collect();
        let found = inherent.or_else(|| {
            let found: Binding =
                parts.iter().filter(|it| is_trait(it)).map(|&it| declared_in(it)).collect();
            Binding { is_guess: found.meanings.len() > 1, ..found }
        });
        found.or_else(|| {
            self.once(place, name, || {
                let bases = self.bases(of, &[Relation::Base, Relation::Underlying]);
                let inherited = |base: &Value<'a>| {
                    base.alternatives()
                        .iter()
                        .map(|it| self.own_member(asker, it, name, spaces))
                        .collect()
                };
                let found = Binding::first(bases.iter().map(inherited));
                match place.file.dialect {
                    Dialect::Rust if !found.has_declared() && name != "Target" && is_instance => {
                        let target =
                            self.value_of(&self.in_type(asker, of, "Target", Spaces::TYPE));
                        if target == Value::Unknown {
                            Binding::default()
                        } else {
                            self.member(asker, &self.instance(Dialect::Rust, &target), name, spaces)
                        }
                    }
                    _ => found,
                }
            })
        })
    }
}
