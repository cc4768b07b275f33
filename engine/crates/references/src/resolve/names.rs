//! Binds a name by the scopes around it.

use super::value::Given;
use super::*;
use crate::Dialect;

impl<'a> Resolver<'a> {
    /// What the use of a name at `expr` means, through any imports.
    pub fn bind(&self, file: &'a File, expr: ExprId) -> Binding<'a> {
        self.bind_in(file, expr, Spaces::all())
    }

    fn bind_in(&self, file: &'a File, expr: ExprId, wanted: Spaces) -> Binding<'a> {
        let found = || match file.expr(expr) {
            Expr::Name { name, scope, spaces, .. } => {
                self.lexical(file.place(scope), expr, file.name(name), narrowed(spaces, wanted))
            }
            Expr::Member { name, of, spaces, .. } => {
                self.member(file, &self.value(file, of), file.name(name), narrowed(spaces, wanted))
            }
            _ => Binding::to(self.value(file, expr)),
        };
        let work = || match file.expr(expr) {
            Expr::Name { given: Some(given), .. } | Expr::Member { given: Some(given), .. } => {
                self.overload(found(), given.into())
            }
            _ => found(),
        };
        self.deeper(|| self.known.bindings.get((file.id, expr, wanted), work))
            .unwrap_or_else(Binding::unknown)
    }

    /// What `decls` stand for, where some may be imports.
    pub(super) fn follow(
        &self,
        decls: impl IntoIterator<Item = Declared<'a>>,
        spaces: Spaces,
        given: &Given<'a>,
    ) -> Binding<'a> {
        let mut decls = Vec::from_iter(decls);
        // In Rust, `use self::a::a` may import a function beside the module `a`.
        if spaces == Spaces::TYPE && decls.iter().any(|it| it.kind == Kind::Module) {
            decls.retain(|it| it.kind != Kind::Import);
        }
        let follow = |decl: Declared<'a>| match decl.kind {
            Kind::Import => self.bind_in(decl.file, decl.value, spaces),
            _ => {
                Binding { meanings: vec![Meaning::Declared(decl, given.clone())], is_guess: false }
            }
        };
        decls.into_iter().map(follow).collect()
    }

    fn lexical(&self, from: Place<'a>, at: ExprId, name: &'a str, spaces: Spaces) -> Binding<'a> {
        let (file, dialect) = (from.file, from.file.dialect);
        let (mut narrowings, mut is_open) = (Vec::new(), false);
        let mut scopes = from.outward();
        let found = loop {
            let Some(place) = scopes.next() else { break self.global(file, name, spaces, is_open) };
            let (narrows, own): (Vec<_>, Vec<_>) = place
                .own(name, spaces)
                .filter(|it| !it.is(Flags::OUTWARD))
                .partition(|it| it.is(Flags::NARROWS));
            narrowings.extend(narrows.into_iter().filter(|it| it.from <= at));
            let found = match place.kind() {
                ScopeKind::Function | ScopeKind::Block => {
                    self.follow(in_force(own, at, dialect), spaces, &Given::default())
                }
                ScopeKind::Module => self.in_module(place, own, name, spaces),
                _ => {
                    // The body of a Python class sees its own names, and its methods do not.
                    let is_seen = |it: &Declared<'_>| {
                        it.kind == Kind::TypeParameter
                            || dialect == Dialect::Python && place == from && it.from <= at
                    };
                    self.follow(own.into_iter().filter(is_seen), spaces, &Given::default()).or_else(
                        || {
                            let inherited = self.implicit(place, name, spaces);
                            is_open |= inherited.is_open();
                            if inherited.has_declared() { inherited } else { Binding::default() }
                        },
                    )
                }
            };
            let found = found.or_else(|| {
                let globs = place.linked(Relation::Glob).map(|glob| self.value(file, glob));
                let found = Binding::first(globs.map(|module| {
                    is_open |= module == Value::Unknown;
                    self.through_glob(file, &module, name, spaces)
                }));
                if found.has_declared() || dialect == Dialect::Rust {
                    found
                } else {
                    Binding::default()
                }
            });
            if !found.is_empty() {
                break found;
            }
            // A Rust module sees nothing of the one around it but its macros.
            if dialect == Dialect::Rust
                && place.kind() == ScopeKind::Module
                && spaces != Spaces::MACRO
            {
                break self.global(file, name, spaces, is_open);
            }
        };
        [found, self.follow(narrowings, spaces, &Given::default())].into_iter().collect()
    }

    /// What a glob brings in. A module that is not indexed is taken to bring in nothing.
    pub(super) fn through_glob(
        &self,
        asker: &'a File,
        module: &Value<'a>,
        name: &'a str,
        spaces: Spaces,
    ) -> Binding<'a> {
        match module {
            Value::Module(place) => self.exported(*place, name, spaces),
            Value::Unknown => Binding::default(),
            _ => Some(self.member(asker, module, name, spaces))
                .filter(Binding::has_declared)
                .unwrap_or_default(),
        }
    }

    fn in_module(
        &self,
        place: Place<'a>,
        own: Vec<Declared<'a>>,
        name: &'a str,
        spaces: Spaces,
    ) -> Binding<'a> {
        let dialect = place.file.dialect;
        let is_own = |it: &Declared<'_>| !it.is(Flags::FORWARD) || it.is(Flags::PRIVATE);
        if !dialect.shares_namespaces() || own.iter().any(is_own) {
            return self.follow(own, spaces, &Given::default());
        }
        // Outside its package, a Java file sees only other packages.
        let is_seen = place.scope != FILE
            || !matches!(dialect, Dialect::Java | Dialect::Kotlin | Dialect::Go)
            || place.file.scopes.get(1).is_none_or(|it| it.kind != ScopeKind::Module);
        let shared = if is_seen {
            self.known.around.get((place, name, spaces), || {
                self.in_namespace(place.file, &self.namespace_of(place), name, spaces)
            })
        } else {
            Binding::default()
        };
        [self.follow(own, spaces, &Given::default()), shared].into_iter().collect()
    }

    /// A member of the enclosing type, named without a receiver.
    fn implicit(&self, place: Place<'a>, name: &'a str, spaces: Spaces) -> Binding<'a> {
        match place.file.dialect {
            dialect if !dialect.has_implicit_receiver() => Binding::default(),
            _ => self
                .this(place)
                .alternatives()
                .iter()
                .map(|this| self.own_member(place.file, this, name, spaces))
                .collect(),
        }
    }

    /// A name that no scope declares.
    fn global(&self, file: &'a File, name: &'a str, spaces: Spaces, is_open: bool) -> Binding<'a> {
        let found = match file.dialect {
            Dialect::Rust if spaces == Spaces::MACRO => self.in_namespace(file, "*", name, spaces),
            Dialect::Rust
                if spaces.contains(Spaces::TYPE) && name.starts_with(char::is_lowercase) =>
            {
                self.rust_crate(file, name)
                    .map_or_else(Binding::default, |root| Binding::to(Value::Module(root)))
            }
            Dialect::Script => self.in_namespace(file, "", name, spaces),
            _ => Binding::default(),
        };
        found.or_else(|| {
            let is_crate = file.dialect == Dialect::Rust
                && spaces == Spaces::TYPE
                && name.starts_with(char::is_lowercase);
            let is_unsure = is_open
                || file.dialect.has_unseen_names()
                    && !is_crate
                    && !library::is_standard(file.dialect, name);
            Binding { is_guess: is_unsure, ..Binding::to(Value::outer(name)) }
        })
    }
}

/// An import can mean a name in any space, and a use of the import says which.
fn narrowed(own: Spaces, wanted: Spaces) -> Spaces {
    if own.intersects(wanted) { own & wanted } else { own }
}

/// Which of a function's declarations of one name hold at the expression `at`.
fn in_force<'a>(decls: Vec<Declared<'a>>, at: ExprId, dialect: Dialect) -> Vec<Declared<'a>> {
    let is_before = |it: &Declared<'_>| it.from <= at;
    let is_item = |it: &Declared<'_>| it.kind != Kind::Variable && dialect != Dialect::Python;
    let latest =
        decls.iter().rposition(|it| is_before(it) && !is_item(it) && !it.is(Flags::CONDITIONAL));
    let holds = |&(index, it): &(usize, &Declared<'_>)| match latest {
        Some(latest) => is_before(it) && (index >= latest || it.is(Flags::TYPED)),
        None => is_before(it) || is_item(it),
    };
    let held: Vec<_> = decls.iter().enumerate().filter(holds).map(|(_, &it)| it).collect();
    if held.is_empty() && dialect.hoists() { decls } else { held }
}
