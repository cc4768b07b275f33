//! Says how one use or declaration of a name bears on the targets.

use super::*;
use crate::Dialect;
use crate::facts::*;
use crate::resolve::{Binding, File, Lookup, Meaning, Value, is_header};

pub(super) struct Judge<'j, 'a> {
    resolver: &'j Resolver<'a>,
    targets: &'j [Declared<'a>],
    is_target: HashSet<Declared<'a>>,
    has_constructor: bool,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn new(resolver: &'j Resolver<'a>, targets: &'j [Declared<'a>]) -> Self {
        let is_target = targets.iter().copied().collect();
        let has_constructor = targets.iter().any(|it| it.constructs().is_some());
        Self { resolver, targets, is_target, has_constructor }
    }

    /// The constructor of what `expr` stands for, if that is a class and has a target for one.
    pub fn constructor(&self, file: &'a File, expr: ExprId) -> Option<Binding<'a>> {
        let name = file.dialect.constructor().filter(|_| self.has_constructor)?;
        let class = self.resolver.value(file, expr);
        if !matches!(class, Value::Object { is_instance: false, .. }) {
            return None;
        }
        let found =
            self.resolver.member(&class, Lookup { asker: file, name, spaces: Spaces::all() });
        let is_target = found.declared().any(|it| self.is_target.contains(&it));
        is_target.then_some(found)
    }

    /// How the use at `id` bears on the targets.
    pub fn mention(&self, file: &'a File, id: ExprId) -> Option<Standing> {
        let (resolver, expr) = (self.resolver, file.expr(id));
        let constructor = if expr.is_called() { self.constructor(file, id) } else { None };
        let binding = constructor.unwrap_or_else(|| resolver.bind(file, id));
        // A method of a Rust `impl` has no name but its trait's.
        let is_implemented = |it: Declared<'a>| {
            file.dialect == Dialect::Rust
                && self.targets.iter().any(|&target| resolver.overrides(it, target))
        };
        if binding.declared().any(|it| self.is_target.contains(&it) || is_implemented(it)) {
            let is_sure = !binding.is_guess || self.is_among_targets(&binding);
            return Some(if is_sure { Standing::Uses } else { Standing::MayUse });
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

    /// Whether a guess is only about which of the targets is meant.
    fn is_among_targets(&self, guess: &Binding<'a>) -> bool {
        let is_target = |it: &Meaning<'a>| matches!(it, Meaning::Declared(it, _) if self.is_target.contains(it));
        guess.meanings.len() > 1 && guess.meanings.iter().all(is_target)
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
                // A C macro such as `offsetof` takes a field by its bare name.
                let may_be_member = dialect.has_implicit_receiver() || dialect.is_c();
                is_unfound && !target.is_local() && (may_be_member || !target.is_member())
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
