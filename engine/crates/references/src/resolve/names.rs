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
        // An import can mean a name in any space, and a use of the import says which.
        let lookup = |name, own: Spaces| {
            let spaces = if own.intersects(wanted) { own & wanted } else { own };
            Lookup { asker: file, name: file.name(name), spaces }
        };
        let work = || match file.expr(expr) {
            Expr::Name { name, scope, spaces, given, .. } => {
                let found = self.lexical(scope, expr, lookup(name, spaces));
                self.overload(file.dialect, self.enum_for_property(file, expr, found), given)
            }
            Expr::Member { name, of, spaces, given, .. } => {
                let found = self.member(&self.value(file, of), lookup(name, spaces));
                self.overload(file.dialect, found, given)
            }
            Expr::Key { name, of, scope, .. } => {
                self.key(&self.value(file, of), scope, expr, lookup(name, Spaces::VALUE))
            }
            _ => Binding::to(self.value(file, expr)),
        };
        self.deeper(|| self.known.bindings.get((file.id, expr, wanted), work))
            .unwrap_or_else(Binding::unknown)
    }

    /// What `decls` stand for, where some may be imports.
    pub(super) fn follow(
        &self,
        decls: impl IntoIterator<Item = Declared<'a>>,
        spaces: Spaces,
    ) -> Binding<'a> {
        self.follow_with(Vec::from_iter(decls), spaces, &Given::default())
    }

    /// The same for members of a type whose parameters are `given`.
    pub(super) fn follow_with(
        &self,
        mut decls: Vec<Declared<'a>>,
        spaces: Spaces,
        given: &Given<'a>,
    ) -> Binding<'a> {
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

    /// What a bare name means in the scope `from`, at the expression `at`.
    pub(super) fn lexical(&self, from: ScopeId, at: ExprId, lookup: Lookup<'a>) -> Binding<'a> {
        let Lookup { asker, name, spaces } = lookup;
        let dialect = asker.dialect;
        let (mut found, mut narrowings, mut is_open) = (Binding::default(), Vec::new(), false);
        for place in asker.place(from).outward() {
            let (narrows, mut own): (Vec<_>, Vec<_>) = place
                .own(name, spaces)
                .filter(|it| !it.is(Flags::OUTWARD))
                .partition(|it| it.is(Flags::NARROWS));
            narrowings.extend(narrows.into_iter().filter(|it| it.from <= at));
            found = match place.kind() {
                ScopeKind::Function | ScopeKind::Block => {
                    self.follow(in_force(own, at, dialect), spaces)
                }
                ScopeKind::Module => self.in_module(place, own, lookup),
                _ => {
                    // The body of a Python class sees its own names, and its methods do not.
                    let is_body = dialect == Dialect::Python && place.scope == from;
                    own.retain(|it| it.kind == Kind::TypeParameter || is_body && it.from <= at);
                    self.follow(own, spaces).or_else(|| self.implicit(place, lookup, &mut is_open))
                }
            };
            found = found.or_else(|| self.globbed(place, lookup, &mut is_open));
            // A Rust module sees nothing of the one around it but its macros.
            let is_sealed = dialect == Dialect::Rust
                && place.kind() == ScopeKind::Module
                && spaces != Spaces::MACRO;
            if !found.is_empty() || is_sealed {
                break;
            }
        }
        found.or_else(|| self.global(lookup, is_open)).and(self.follow(narrowings, spaces))
    }

    /// A member of `of` if that has one, or else a constant or a variable.
    fn key(&self, of: &Value<'a>, from: ScopeId, at: ExprId, lookup: Lookup<'a>) -> Binding<'a> {
        let member = self.member(of, lookup);
        if member.has_declared() {
            return member;
        }
        let named = self.lexical(from, at, lookup);
        if !named.declared().any(|it| it.kind == Kind::Variable) {
            return member;
        }
        // The fields of a library's struct are not known.
        let has_no_fields = match of {
            Value::Object { .. } => true,
            Value::Outer { name, .. } if library::is_container(name) => true,
            _ => lookup.asker.dialect != Dialect::Go,
        };
        if has_no_fields { named } else { named.and(member).guessed() }
    }

    /// In C#, `Color.Red` names the enum even where a property is called `Color` too.
    fn enum_for_property(&self, file: &'a File, at: ExprId, found: Binding<'a>) -> Binding<'a> {
        if file.dialect == Dialect::CSharp
            && let Some(&Expr::Member { name, of, .. }) = file.exprs.get(at as usize + 1)
            && of == at
            && let Some(property) = found.declared().find(|it| it.kind == Kind::Variable)
            && let Value::Object { place, .. } = self.value(property.file, property.value)
            && let Some(owner) = place.owner().filter(|it| it.spelled() == property.spelled())
            && place.own(file.name(name), Spaces::VALUE).any(|it| it.is(Flags::STATIC))
        {
            return self.follow([owner], Spaces::TYPE);
        }
        found
    }

    /// What the globs of `place` bring in. Sets `is_open` if one of them is not known.
    fn globbed(&self, place: Place<'a>, lookup: Lookup<'a>, is_open: &mut bool) -> Binding<'a> {
        let found = Binding::first(place.linked(Relation::Glob).map(|glob| {
            let module = self.value(place.file, glob);
            *is_open |= module == Value::Unknown;
            self.through_glob(&module, lookup)
        }));
        if place.file.dialect == Dialect::Rust { found } else { found.if_declared() }
    }

    /// What a glob brings in. A module that is not indexed is taken to bring in nothing.
    pub(super) fn through_glob(&self, module: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        match module {
            Value::Module(place) => self.exported(*place, lookup),
            Value::Unknown => Binding::default(),
            _ => self.member(module, lookup).if_declared(),
        }
    }

    /// What all that `place` passes on to other files brings in.
    pub(super) fn reexported(&self, place: Place<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let modules = place.linked(Relation::Reexport).map(|it| self.value(place.file, it));
        Binding::first(modules.map(|module| self.through_glob(&module, lookup)))
    }

    fn in_module(
        &self,
        place: Place<'a>,
        own: Vec<Declared<'a>>,
        lookup: Lookup<'a>,
    ) -> Binding<'a> {
        let dialect = place.file.dialect;
        let is_final = |it: &Declared<'_>| {
            !it.is(Flags::PRESUMED) && (!it.is(Flags::FORWARD) || it.is(Flags::PRIVATE))
        };
        // Outside its package, a Java file sees only other packages.
        let is_outside = place != place.file.package()
            && matches!(dialect, Dialect::Java | Dialect::Kotlin | Dialect::Go);
        if !dialect.shares_namespaces() || is_outside || own.iter().any(is_final) {
            return self.follow(own, lookup.spaces);
        }
        let shared = self.known.around.get((place, lookup.name, lookup.spaces), || {
            self.in_namespace(&self.namespace_of(place), lookup)
        });
        self.follow(own, lookup.spaces).and(shared)
    }

    /// A member of the enclosing type, named without a receiver. Sets `is_open` if not all of its
    /// members are known.
    fn implicit(&self, place: Place<'a>, lookup: Lookup<'a>, is_open: &mut bool) -> Binding<'a> {
        if !place.file.dialect.has_implicit_receiver() {
            return Binding::default();
        }
        let found = self.own_members(&self.this(place), lookup);
        *is_open |= found.is_open();
        found.if_declared()
    }

    /// A name that no scope declares.
    fn global(&self, lookup: Lookup<'a>, is_open: bool) -> Binding<'a> {
        let Lookup { asker, name, spaces } = lookup;
        let dialect = asker.dialect;
        let may_be_crate = dialect == Dialect::Rust && name.starts_with(char::is_lowercase);
        let found = match dialect {
            Dialect::Rust if spaces == Spaces::MACRO => self.in_namespace("*", lookup),
            Dialect::Rust if may_be_crate && spaces.contains(Spaces::TYPE) => {
                self.rust_crate(asker, name).map(Value::Module).into()
            }
            Dialect::Script => self.in_namespace("", lookup),
            Dialect::CSharp => self.globally_used(lookup),
            _ => Binding::default(),
        };
        found.or_else(|| {
            let is_outer =
                may_be_crate && spaces == Spaces::TYPE || library::is_standard(dialect, name);
            let is_guess = is_open || dialect.has_unseen_names() && !is_outer;
            Binding { is_guess, ..Binding::to(Value::outer(name)) }
        })
    }

    /// What C#'s `global using` brings in, from the files that are nearest to the asker.
    fn globally_used(&self, lookup: Lookup<'a>) -> Binding<'a> {
        let files = self.offerers(Dialect::CSharp, GLOBAL_USING, |_| true);
        let files = self.nearest(lookup.asker.id, files, |it| it.id);
        Binding::first(files.into_iter().map(|file| self.reexported(file.place(FILE), lookup)))
    }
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
