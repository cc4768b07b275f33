//! What a name can mean, and what an expression can be.

use std::rc::Rc;

use super::{Declared, Place};
use crate::facts::Kind;

/// Arguments that are nested more deeply than this are unknown.
const MAX_NESTING: u32 = 4;
/// How many arguments a type keeps, and how many alternatives a value.
const MAX_WIDTH: usize = 8;

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum Value<'a> {
    #[default]
    Unknown,
    /// Something known by its dotted name alone: a namespace, or what a library declares. A number or
    /// a string has the name `.`.
    Outer {
        name: Rc<str>,
        arguments: Rc<[Value<'a>]>,
        is_instance: bool,
    },
    /// A member of a value of a library's type.
    Method(Rc<Value<'a>>, &'a str),
    Module(Place<'a>),
    /// A Go package, by its import path.
    Package(&'a str),
    /// A type, or a value of it.
    Object {
        place: Place<'a>,
        arguments: Rc<[Value<'a>]>,
        is_instance: bool,
    },
    Function(Place<'a>, Given<'a>),
    /// A type parameter that nothing is known to fill.
    Parameter(Declared<'a>),
    Either(Rc<[Value<'a>]>),
}

/// What fills each type parameter.
pub(crate) type Given<'a> = Rc<[(Declared<'a>, Value<'a>)]>;

impl<'a> Value<'a> {
    pub fn outer(name: &str) -> Self {
        Self::Outer { name: name.into(), arguments: Rc::default(), is_instance: false }
    }

    /// A value of one of the language's own types.
    pub fn holding(name: &str, arguments: impl Into<Rc<[Self]>>) -> Self {
        Self::Outer { name: name.into(), arguments: arguments.into(), is_instance: true }
            .within(MAX_NESTING)
    }

    pub fn plain() -> Self {
        Self::holding(".", [])
    }

    pub fn either(values: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Vec::new();
        for value in values {
            for value in value.alternatives() {
                let value = if all.len() < MAX_WIDTH || all.contains(value) {
                    value
                } else {
                    &Self::Unknown
                };
                if !all.contains(value) {
                    all.push(value.clone());
                }
            }
        }
        if all.len() > 1 { Self::Either(all.into()) } else { all.pop().unwrap_or_default() }
    }

    pub fn alternatives(&self) -> &[Self] {
        if let Self::Either(values) = self { values } else { std::slice::from_ref(self) }
    }

    /// What `change` makes of each alternative.
    pub fn map(&self, change: impl FnMut(&Self) -> Self) -> Self {
        Self::either(self.alternatives().iter().map(change))
    }

    pub fn arguments(&self) -> &[Self] {
        match self {
            Self::Outer { arguments, .. } | Self::Object { arguments, .. } => arguments,
            _ => &[],
        }
    }

    pub fn with_arguments(&self, new: impl IntoIterator<Item = Self>) -> Self {
        let mut changed = self.clone();
        if let Self::Outer { arguments, .. } | Self::Object { arguments, .. } = &mut changed {
            *arguments = new.into_iter().take(MAX_WIDTH).collect();
        }
        changed
    }

    /// The same with one more argument.
    pub fn applied(&self, argument: &Self) -> Self {
        if let Self::Function(place, given) = self {
            let is_free = |it: &Declared<'_>| {
                it.kind == Kind::TypeParameter && given.iter().all(|(filled, _)| filled != it)
            };
            let next = place.those(is_free).first().map(|&it| (it, argument.clone()));
            return Self::Function(*place, given.iter().cloned().chain(next).collect());
        }
        self.with_arguments(self.arguments().iter().cloned().chain([argument.within(MAX_NESTING)]))
    }

    fn within(&self, nesting: u32) -> Self {
        self.map(|value| match (value, nesting) {
            (_, 0) | (Self::Method(..), _) => Self::Unknown,
            (Self::Function(place, given), _) if nesting < MAX_NESTING && !given.is_empty() => {
                Self::Function(*place, Given::default())
            }
            _ => value.with_arguments(value.arguments().iter().map(|it| it.within(nesting - 1))),
        })
    }

    /// The same with its type parameters filled.
    pub fn filled(&self, given: &Given<'a>) -> Self {
        if given.is_empty() {
            return self.clone();
        }
        self.map(|value| match value {
            Self::Parameter(own) => {
                given.iter().find(|(it, _)| it == own).map_or(value, |(_, filling)| filling).clone()
            }
            Self::Function(place, own) => Self::Function(
                *place,
                own.iter().chain(given.iter()).take(MAX_WIDTH).cloned().collect(),
            ),
            _ => value.with_arguments(
                value.arguments().iter().map(|it| it.filled(given).within(MAX_NESTING)),
            ),
        })
    }

    /// Adds what fills the type parameters of this pattern, if `actual` is one like it.
    pub fn unify(&self, actual: &Self, given: &mut Vec<(Declared<'a>, Self)>) {
        match (self, actual) {
            (_, Self::Unknown) => {}
            (Self::Parameter(own), _) => given.push((*own, actual.within(MAX_NESTING))),
            _ => {
                for (own, actual) in self.arguments().iter().zip(actual.arguments()) {
                    own.unify(actual, given);
                }
            }
        }
    }
}

#[derive(Clone)]
pub(crate) enum Meaning<'a> {
    Declared(Declared<'a>, Given<'a>),
    /// Something that no visible file declares.
    Value(Value<'a>),
}

/// All that a use of a name may mean. It is empty if the name is not found.
#[derive(Clone, Default)]
pub(crate) struct Binding<'a> {
    pub meanings: Vec<Meaning<'a>>,
    /// It means one of them, and which is not known.
    pub is_guess: bool,
}

impl<'a> Binding<'a> {
    pub fn to(value: Value<'a>) -> Self {
        Self { meanings: vec![Meaning::Value(value)], is_guess: false }
    }

    pub fn unknown() -> Self {
        Self::to(Value::Unknown)
    }

    pub fn is_empty(&self) -> bool {
        self.meanings.is_empty()
    }

    /// Whether it may mean something that was not found.
    pub fn is_open(&self) -> bool {
        self.meanings.iter().any(|meaning| matches!(meaning, Meaning::Value(Value::Unknown)))
    }

    pub fn declared(&self) -> impl Iterator<Item = Declared<'a>> {
        self.meanings.iter().filter_map(|meaning| {
            if let Meaning::Declared(it, _) = meaning { Some(*it) } else { None }
        })
    }

    pub fn has_declared(&self) -> bool {
        self.declared().next().is_some()
    }

    /// Itself if it finds a declaration, and otherwise nothing.
    pub fn if_declared(self) -> Self {
        if self.has_declared() { self } else { Self::default() }
    }

    pub fn guessed(self) -> Self {
        Self { is_guess: true, ..self }
    }

    pub fn and(self, other: Self) -> Self {
        Self::from_iter([self, other])
    }

    pub fn or_else(self, other: impl FnOnce() -> Self) -> Self {
        if self.is_empty() { other() } else { self }
    }

    /// The first of `bindings` that finds a declaration, or else all that they find.
    pub fn first(bindings: impl IntoIterator<Item = Self>) -> Self {
        let mut rest = Vec::new();
        for binding in bindings {
            if binding.has_declared() {
                return binding;
            }
            rest.push(binding);
        }
        Self::from_iter(rest)
    }
}

impl<'a> From<Option<Value<'a>>> for Binding<'a> {
    fn from(value: Option<Value<'a>>) -> Self {
        value.map_or_else(Self::default, Self::to)
    }
}

impl FromIterator<Self> for Binding<'_> {
    fn from_iter<I: IntoIterator<Item = Self>>(bindings: I) -> Self {
        const MAX_MEANINGS: usize = 256;
        let mut all = Self::default();
        for binding in bindings {
            all.is_guess |= binding.is_guess;
            all.meanings.extend(binding.meanings);
        }
        if all.meanings.len() > MAX_MEANINGS {
            all.meanings.splice(MAX_MEANINGS.., [Meaning::Value(Value::Unknown)]);
        }
        all
    }
}
