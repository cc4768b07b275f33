//! Says how one use or declaration of a name bears on the targets.

use super::*;
use crate::Dialect;
use crate::facts::*;
use crate::resolve::{Binding, File, Lookup, Meaning, Value, is_header};

pub(super) struct Judge<'j, 'a> {
    resolver: &'j Resolver<'a>,
    targets: &'j [Declared<'a>],
    is_target: HashSet<Declared<'a>>,
    /// The types whose constructor is a target, and their heirs.
    pub classes: HashSet<Declared<'a>>,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn new(resolver: &'j Resolver<'a>, targets: &'j [Declared<'a>]) -> Self {
        let is_target = targets.iter().copied().collect();
        Self { resolver, targets, is_target, classes: HashSet::default() }
    }

    /// Whether the use at `id` names one of the `classes`.
    pub fn names_class(&self, file: &'a File, id: ExprId) -> bool {
        !self.classes.is_empty()
            && self.resolver.bind(file, id).declared().any(|it| self.classes.contains(&it))
    }

    /// How the use at `id` bears on the targets.
    pub fn mention(&self, file: &'a File, id: ExprId) -> Option<Standing> {
        let (resolver, expr) = (self.resolver, file.expr(id));
        let binding = match file.dialect.constructor() {
            Some(name) if expr.is_called() && self.names_class(file, id) => {
                let lookup = Lookup { asker: file, name, spaces: Spaces::all() };
                resolver.member(&resolver.value(file, id), lookup)
            }
            _ => resolver.bind(file, id),
        };
        // A method of a Rust `impl` has no name but its trait's.
        let is_implemented = |it: Declared<'a>| {
            file.dialect == Dialect::Rust
                && self.targets.iter().any(|&target| resolver.overrides(it, target))
        };
        if binding.declared().any(|it| self.is_target.contains(&it) || is_implemented(it)) {
            return Some(if binding.is_guess { Standing::MayUse } else { Standing::Uses });
        }
        let is_super =
            matches!(expr, Expr::Member { of, .. } if matches!(file.expr(of), Expr::Super(_)));
        let is_reached = |&target: &Declared<'a>| {
            // A call through a base or an interface may arrive at the target.
            let is_dispatched = |it: Declared<'a>| {
                resolver.overrides(target, it)
                    || target.is_member() && resolver.satisfies(target.place(), it.place())
            };
            target.file.dialect.reaches(file.dialect)
                && (!is_super && binding.declared().any(is_dispatched)
                    || self.may_mean(file, expr, &binding, target))
        };
        self.targets.iter().any(is_reached).then_some(Standing::MayUse)
    }

    /// Whether a use that was not bound to `target` can mean it all the same.
    fn may_mean(
        &self,
        file: &'a File,
        expr: Expr,
        binding: &Binding<'a>,
        target: Declared<'a>,
    ) -> bool {
        let dialect = file.dialect;
        let is_hidden = || {
            target.is_local()
                || target.is(Flags::PRIVATE)
                    && dialect.is_c()
                    && !is_header(self.resolver.files.path(target.file.id))
        };
        let is_unfound = binding.is_open() || binding.is_guess && !binding.has_declared();
        let can_mean = match expr {
            Expr::Name { spaces, .. } | Expr::Member { spaces, .. }
                if !spaces.intersects(target.spaces) =>
            {
                false
            }
            Expr::Name { .. } => {
                is_unfound
                    && !target.is_local()
                    && (!target.is_member() || dialect.has_implicit_receiver())
            }
            Expr::Key { .. } => is_unfound && target.is_member() && target.kind == Kind::Variable,
            Expr::Member { .. } if target.is_member() => {
                // What is added to a library's type is called like that type's own methods.
                let is_foreign = binding.meanings.iter().any(|it| {
                    matches!(it, Meaning::Value(Value::Method(..) | Value::Outer { .. }))
                });
                is_unfound || is_foreign && self.is_added_to_library(target)
            }
            // The receiver may be a module.
            Expr::Member { .. } => {
                is_unfound
                    && !target.is_local()
                    && !matches!(dialect, Dialect::Go | Dialect::Java | Dialect::C)
            }
            _ => true,
        };
        can_mean && (file == target.file || !is_hidden())
    }

    /// Whether a type that no visible file declares may have `member`.
    fn is_added_to_library(&self, member: Declared<'a>) -> bool {
        match member.place().kind() {
            ScopeKind::Extension => {
                !matches!(self.resolver.this(member.place()), Value::Object { .. })
            }
            ScopeKind::Interface if member.file.dialect == Dialect::Rust => true,
            _ => member.is(Flags::EXTENDS),
        }
    }

    /// How another declaration of the name bears on the targets.
    pub fn declaration(&self, decl: Declared<'a>) -> Option<Standing> {
        let resolver = self.resolver;
        let is_apart = decl.file.dialect.is_c()
            && (decl.is(Flags::FORWARD) || decl.place().kind() == ScopeKind::Extension);
        let is_target = |it: &Declared<'a>| self.is_target.contains(it);
        if is_target(&decl)
            || is_apart && definitions::siblings(resolver, decl).iter().any(is_target)
        {
            return Some(Standing::Uses);
        }
        if !decl.is_member() || decl.is_assigned_field() {
            return None;
        }
        let standing = |&target: &Declared<'a>| {
            let (own, other) = (decl.place(), target.place());
            if resolver.overrides(decl, target) {
                Some(Standing::Extends)
            } else if decl.kind == Kind::Function && resolver.satisfies(own, other) {
                Some(Standing::MayExtend)
            } else {
                let is_implied =
                    own.kind() == ScopeKind::Literal && other.kind() == ScopeKind::Interface;
                is_implied.then_some(Standing::MayUse)
            }
        };
        self.targets.iter().filter(|it| it.is_member()).filter_map(standing).min()
    }

    /// The Go types that have all the methods of `target`, if that is an interface.
    pub fn implementers(&self, target: Declared<'a>) -> Vec<Declared<'a>> {
        let resolver = self.resolver;
        let Some(interface) = target
            .body()
            .filter(|it| it.kind() == ScopeKind::Interface && it.file.dialect == Dialect::Go)
        else {
            return Vec::new();
        };
        let methods = interface.those(|it| it.kind == Kind::Function);
        let Some(rarest) = methods.into_iter().map(Declared::spelled).max_by_key(|it| it.len())
        else {
            return Vec::new();
        };
        let holders = resolver.files.holding(rarest);
        resolver.preload(&holders);
        let files = holders.into_iter().filter_map(|id| resolver.preloaded(id)?);
        files
            .flat_map(|file| file.named(rarest).map(Declared::place))
            .filter(|&it| it.kind() == ScopeKind::Extension && resolver.satisfies(it, interface))
            .filter_map(|it| match resolver.this(it) {
                Value::Object { place, .. } => place.owner(),
                _ => None,
            })
            .collect()
    }
}
