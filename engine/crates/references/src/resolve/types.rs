//! Works out what an expression is, as far as declarations tell.

use super::value::Given;
use super::*;
use crate::Dialect;

impl<'a> Resolver<'a> {
    pub fn value(&self, file: &'a File, expr: ExprId) -> Value<'a> {
        let dialect = file.dialect;
        let plain = |of| self.plain(dialect, &self.value(file, of));
        let work = || match file.expr(expr) {
            Expr::Unknown | Expr::Loose { .. } | Expr::Key { .. } => Value::Unknown,
            Expr::Plain => Value::plain(),
            Expr::Name { spaces, .. } | Expr::Member { spaces, .. } => {
                let binding = self.bind(file, expr);
                // A name that was not found may be anything, but a namespace needs no declaration.
                let may_be_namespace = dialect.shares_namespaces() && spaces == Spaces::TYPE;
                let is_unfound = binding.is_guess && !binding.has_declared();
                if is_unfound && !may_be_namespace {
                    Value::Unknown
                } else {
                    self.value_of(&binding)
                }
            }
            Expr::Module(name) => self.module(file, file.name(name)),
            Expr::Outer(name) => Value::outer(file.name(name)),
            Expr::Declared(scope) => match (file.kind(scope), file.place(scope)) {
                (ScopeKind::Module, place) if dialect.shares_namespaces() => {
                    Value::outer(&place.full_name())
                }
                (ScopeKind::Module, place) => Value::Module(place),
                (ScopeKind::Function, place) => Value::Function(place, Given::default()),
                (ScopeKind::Block, _) => Value::Unknown,
                (_, place) => Value::Object { place, arguments: Rc::default(), is_instance: false },
            },
            Expr::This(scope) => self.receiver(file.place(scope)),
            Expr::Super(scope) => {
                Value::either(self.bases(&self.this(file.place(scope)), &[Relation::Base]))
            }
            Expr::Instance(of) => self.instance(dialect, &self.value(file, of)),
            Expr::New(of) => self.value(file, of).map(|it| match it {
                &Value::Function(place, _) => self.object(place),
                _ => self.instance(dialect, it),
            }),
            Expr::Awaited(of) => plain(of).map(|it| self.awaited(file, it)),
            Expr::Apply(of, argument) => {
                let argument = self.instance(dialect, &self.value(file, argument));
                self.value(file, of).map(|it| it.applied(&argument))
            }
            Expr::Call(callee, first) => {
                plain(callee).map(|it| self.result(file, it, &|| self.value(file, first)))
            }
            Expr::Each(of) => plain(of).map(|it| {
                library::entry(dialect, it).unwrap_or_else(|| {
                    self.contents(dialect, it, &|_, arguments| arguments.first())
                })
            }),
            Expr::Element(of) => {
                self.contents(dialect, &plain(of), &|_, arguments| arguments.last())
            }
            Expr::Nth(of, index) => plain(of).map(|it| self.nth(dialect, it, index.into())),
            Expr::Parameter(of, index) => {
                plain(of).map(|it| self.parameter(dialect, it, index.into()))
            }
            Expr::Either(a, b) => Value::either([self.value(file, a), self.value(file, b)]),
        };
        self.deeper(|| self.known.values.get((file.id, expr), work)).unwrap_or_default()
    }

    /// What `self` stands for in the code of `place`.
    fn receiver(&self, place: Place<'a>) -> Value<'a> {
        match self.this(place) {
            Value::Object { place: own, arguments, .. } => {
                let is_static =
                    place.outward().filter_map(Place::owner).any(|it| it.is(Flags::STATIC));
                Value::Object { place: own, arguments, is_instance: !is_static }
            }
            Value::Unknown => Value::Unknown,
            // Whatever it is, it has the trait that is being implemented for it.
            other => {
                let traits = place.outward().flat_map(|it| it.linked(Relation::Base));
                let traits =
                    traits.map(|it| self.instance(place.file.dialect, &self.value(place.file, it)));
                Value::either(traits.chain([other]))
            }
        }
    }

    /// The value of an `async fn` is taken to be its output already.
    fn awaited(&self, asker: &'a File, future: &Value<'a>) -> Value<'a> {
        if let Value::Object { .. } = future {
            let output =
                self.own_members(future, Lookup { asker, name: "Output", spaces: Spaces::TYPE });
            if output.has_declared() {
                return self.instance(asker.dialect, &self.value_of(&output));
            }
        }
        future.clone()
    }

    /// One of the parts that `of` is unpacked into.
    fn nth(&self, dialect: Dialect, of: &Value<'a>, index: usize) -> Value<'a> {
        // `value, ok := m[key]`
        if dialect == Dialect::Go && !library::is_tuple(of) {
            return if index == 0 { of.clone() } else { Value::Unknown };
        }
        self.contents(dialect, of, &|of, arguments| {
            let has_parts = library::is_tuple(of) || arguments.len() > 1;
            arguments.get(if has_parts { index } else { 0 })
        })
    }

    pub(super) fn value_of(&self, binding: &Binding<'a>) -> Value<'a> {
        // What is assigned to a variable of a declared type matters only where it is known.
        let is_typed = binding.declared().any(|it| it.is(Flags::TYPED));
        let values = binding.meanings.iter().map(|meaning| match meaning {
            Meaning::Declared(decl, _) if decl.kind == Kind::TypeParameter => {
                Value::Parameter(*decl)
            }
            Meaning::Declared(decl, given) => match self.value(decl.file, decl.value).filled(given)
            {
                function if decl.is(Flags::PROPERTY) => {
                    self.result(decl.file, &function, &Value::default)
                }
                value => value,
            },
            Meaning::Value(value) => value.clone(),
        });
        let value = Value::either(values.filter(|it| !is_typed || *it != Value::Unknown));
        // What follows from a guess is not known, though it is likely.
        if binding.is_guess && binding.has_declared() {
            Value::either([value, Value::Unknown])
        } else {
            value
        }
    }

    /// A value of the type `of`.
    pub(super) fn instance(&self, dialect: Dialect, of: &Value<'a>) -> Value<'a> {
        of.map(|it| {
            let mut value = it.clone();
            match &mut value {
                Value::Outer { name, .. } if library::is_anything(dialect, name) => {
                    return Value::Unknown;
                }
                Value::Outer { is_instance, .. } | Value::Object { is_instance, .. } => {
                    *is_instance = true
                }
                _ => {}
            }
            value
        })
    }

    /// The same without the aliases and wrappers that pass their members through.
    pub(super) fn plain(&self, dialect: Dialect, value: &Value<'a>) -> Value<'a> {
        value.map(|it| {
            let inner = match it {
                Value::Object { place, .. } if place.kind() == ScopeKind::Alias => {
                    Some(Value::either(self.bases(it, &[Relation::Underlying])))
                }
                _ => library::unwrapped(dialect, it),
            };
            let Some(inner) = inner else { return it.clone() };
            self.deeper(|| self.plain(dialect, &inner)).unwrap_or_default()
        })
    }

    /// What `ask` gives for the types that `of` is made of.
    fn underlying(
        &self,
        dialect: Dialect,
        of: &Value<'a>,
        ask: impl Fn(&Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        let bases = match of {
            Value::Parameter(decl) => vec![self.value(decl.file, decl.value)],
            _ => self.bases(of, &[Relation::Underlying, Relation::Base]),
        };
        // A long chain is a cycle.
        if self.depth.get() > MAX_DEPTH / 2 {
            return Value::Unknown;
        }
        let answer = |base: &Value<'a>| {
            self.deeper(|| self.plain(dialect, base).map(&ask)).unwrap_or_default()
        };
        bases
            .iter()
            .filter(|base| *base != of)
            .map(answer)
            .find(|it| *it != Value::Unknown)
            .unwrap_or_default()
    }

    fn result(
        &self,
        file: &'a File,
        callee: &Value<'a>,
        first: &dyn Fn() -> Value<'a>,
    ) -> Value<'a> {
        match callee {
            Value::Function(place, given) => {
                let returned = Value::either(
                    place.linked(Relation::Returns).map(|it| self.value(place.file, it)),
                )
                .filled(given);
                let mut inferred = Vec::new();
                let is_generic = !place.those(|it| it.kind == Kind::TypeParameter).is_empty();
                if is_generic || matches!(returned, Value::Parameter(_)) {
                    self.parameter(file.dialect, callee, 0).unify(&first(), &mut inferred);
                }
                returned.filled(&inferred.into())
            }
            Value::Object { is_instance: false, .. } => self.instance(file.dialect, callee),
            Value::Object { .. }
                if file.dialect == Dialect::Rust
                    && self.bases(callee, &[Relation::Base]).is_empty() =>
            {
                callee.clone()
            }
            Value::Object { .. } | Value::Parameter(_) => {
                self.underlying(file.dialect, callee, |it| self.result(file, it, first))
            }
            _ => library::result(file.dialect, callee, first),
        }
    }

    fn parameter(&self, dialect: Dialect, callee: &Value<'a>, index: usize) -> Value<'a> {
        match callee {
            Value::Function(place, given) => {
                let parameter = place.parameters().get(index).copied();
                parameter.map_or(Value::Unknown, |it| self.value(it.file, it.value).filled(given))
            }
            // A Java lambda stands for the one method of an interface.
            &Value::Object { place, .. }
                if dialect == Dialect::Java
                    && let [only] = place.those(|it| it.kind == Kind::Function)[..] =>
            {
                let method = only.body().map(|it| Value::Function(it, self.given(place, callee)));
                self.parameter(dialect, &method.unwrap_or_default(), index)
            }
            Value::Object { is_instance: true, .. } | Value::Parameter(_) => {
                self.underlying(dialect, callee, |it| self.parameter(dialect, it, index))
            }
            _ => library::parameter(callee, index),
        }
    }

    /// The argument that `pick` takes of a container.
    fn contents(
        &self,
        dialect: Dialect,
        of: &Value<'a>,
        pick: &dyn for<'v> Fn(&Value<'a>, &'v [Value<'a>]) -> Option<&'v Value<'a>>,
    ) -> Value<'a> {
        of.map(|it| match it {
            Value::Outer { arguments, .. } => pick(it, arguments).cloned().unwrap_or_default(),
            // A pointer or an array is taken for what it holds.
            _ if dialect.is_c() => it.clone(),
            _ => self.underlying(dialect, it, |it| self.contents(dialect, it, pick)),
        })
    }
}
