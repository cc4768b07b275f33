//! Methods that are found by their own name, since the type that they are added to does not lead
//! to them.

use super::*;
use crate::Dialect;

impl<'a> Resolver<'a> {
    /// An extension function of Kotlin or C# that fits `of`.
    pub(super) fn extension(&self, of: &Value<'a>, lookup: Lookup<'a>) -> Binding<'a> {
        let Lookup { asker, name, spaces } = lookup;
        if !matches!(of, Value::Object { .. } | Value::Outer { is_instance: true, .. }) {
            return Binding::default();
        }
        let mut found: Vec<_> = match asker.dialect {
            Dialect::Kotlin => {
                let in_sight = self.lexical(asker.package().scope, ExprId::MAX, lookup);
                in_sight.declared().flat_map(Declared::twins).collect()
            }
            Dialect::CSharp => {
                let files = self.offerers(Dialect::CSharp, name, |_| true);
                files.into_iter().flat_map(|file| file.named(name)).collect()
            }
            _ => return Binding::default(),
        };
        found.retain(|it| {
            it.place().kind() == ScopeKind::Extension
                && self.this(it.place()).alternatives().iter().any(|subject| fits(subject, of))
        });
        let is_guess = found.iter().any(|it| it.file != found[0].file);
        Binding { is_guess, ..self.follow(found, spaces) }
    }

    /// A method from a Rust trait that is in scope, and that is implemented for any type within
    /// some bounds.
    pub(super) fn blanket(&self, lookup: Lookup<'a>) -> Binding<'a> {
        let mut found = Vec::new();
        for method in self.offered(Dialect::Rust, lookup.name, |_| true) {
            let (file, interface) = (method.file, method.place());
            let is_blanket = |it: &Place<'a>| {
                matches!(self.this(*it), Value::Parameter(_))
                    && self.ancestors(*it).first() == Some(&interface)
            };
            if interface.kind() == ScopeKind::Interface
                && let Some(blanket) = file.extensions().find(is_blanket)
                && interface.owner().is_some_and(|it| self.has_in_sight(lookup.asker, it))
            {
                found.push(blanket.own(lookup.name, Spaces::VALUE).next().unwrap_or(method));
            }
        }
        Binding { is_guess: found.len() > 1, ..self.follow(found, Spaces::VALUE) }
    }

    /// Whether any scope of `asker` declares or imports the type `wanted`.
    fn has_in_sight(&self, asker: &'a File, wanted: Declared<'a>) -> bool {
        let lookup = Lookup { asker, name: wanted.spelled(), spaces: Spaces::TYPE };
        let named = asker.named(lookup.name).map(|it| self.follow([it], Spaces::TYPE));
        let globs = asker.links.iter().filter(|it| it.relation == Relation::Glob);
        let globbed = globs.map(|it| self.through_glob(&self.value(asker, it.expr), lookup));
        named.chain(globbed).any(|found| found.declared().any(|it| it == wanted))
    }
}

/// Whether what is added to `subject` is added to `of`.
fn fits<'a>(subject: &Value<'a>, of: &Value<'a>) -> bool {
    match (subject, of) {
        (Value::Parameter(_), _) => true,
        (Value::Object { place: a, .. }, Value::Object { place: b, .. }) => a == b,
        (Value::Outer { name: a, .. }, Value::Outer { name: b, .. }) => a == b,
        _ => false,
    }
}
