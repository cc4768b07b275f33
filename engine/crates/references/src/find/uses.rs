//! Judges each line that has the name of a target.

use winze_document::path::{file_name, folder, stem};

use super::*;
use crate::facts::*;
use crate::resolve::{Binding, File, Meaning, Value};
use crate::{Dialect, words};

struct Judge<'j, 's, 'a> {
    search: &'j mut Search<'s>,
    resolver: &'j Resolver<'a>,
    targets: &'j [Declared<'a>],
    is_target: HashSet<Declared<'a>>,
    /// Other names that the targets go by, each with the files that may use it.
    aliases: Vec<(String, Vec<FileId>)>,
}

/// Adds to `search` the uses of `targets`, whose `name` occurs in `holders`.
pub(super) fn collect<'a>(
    search: &mut Search<'_>,
    resolver: &Resolver<'a>,
    targets: &Targets<'a>,
    definitions: &[Definition],
    name: &str,
    mut holders: Vec<FileId>,
) {
    let (files, budget, resolved) = (search.files, search.budget, &targets.resolved[..]);
    // With no definition to go by, any word may be a use.
    let is_unresolved = resolved.is_empty() || !targets.unresolved.is_empty();
    if !is_unresolved && resolved.iter().all(|it| it.is_local()) {
        holders.retain(|&id| resolved.iter().any(|it| it.file.id == id));
    }
    let is_kin = |id| {
        Dialect::of(files.language(id))
            .is_none_or(|own| resolved.iter().any(|it| it.file.dialect.reaches(own)))
    };
    let is_outlined = |id| targets.unresolved.iter().any(|it| it.file == id);
    holders.retain(|&id| is_unresolved || is_kin(id));
    let is_target = resolved.iter().copied().collect();
    let mut judge = Judge {
        search,
        resolver,
        targets: resolved,
        is_target,
        aliases: vec![(name.into(), holders)],
    };
    let mut seen = HashSet::default();
    while let Some((alias, mut ids)) = judge.aliases.pop() {
        ids.retain(|&id| seen.insert((alias.clone(), id)));
        resolver.preload(&ids);
        for id in ids.into_iter().take_while(|_| !budget.is_spent()) {
            let file = resolver.load(id).filter(|_| is_kin(id) && !is_outlined(id));
            file.inspect(|file| judge.file(file, &alias));
            if alias == name && file.is_none() {
                let lines = words::lines_with(files.language(id), &files.text(id), name);
                lines
                    .into_iter()
                    .for_each(|line| judge.search.add(id, line, name, Standing::MayUse));
            }
        }
    }
    resolved.iter().for_each(|&target| judge.implementers(target));
    for definition in definitions {
        let is_own = |it: &Use| it.name == name && it.depth == search.depth;
        if search.lines.get(&(definition.file, definition.line)).is_some_and(is_own) {
            search.lines.remove(&(definition.file, definition.line));
        }
    }
}

impl<'a> Judge<'_, '_, 'a> {
    fn add(&mut self, file: &'a File, line: u32, name: &str, standing: Standing) {
        self.search.add(file.id, line, name, standing);
        if standing.is_sure() && self.search.depth < self.search.last_depth {
            self.search
                .users
                .extend(definitions::enclosing(file, line).next_back().map(definitions::describe));
        }
    }

    fn file(&mut self, file: &'a File, name: &str) {
        let Some(number) = file.number(name) else { return };
        let bases: HashSet<_> = file
            .links
            .iter()
            .filter(|it| it.relation == Relation::Base && file.kind(it.scope) != ScopeKind::Literal)
            .map(|it| file.head(it.expr))
            .collect();
        let is_alias = self.targets[0].spelled() != name;
        let mut sure = HashSet::default();
        for (id, expr) in (0..).zip(&file.exprs) {
            let Some((_, line)) = expr.mention().filter(|&(it, _)| it == number) else { continue };
            match self.standing(file, id) {
                Some(Standing::Uses) if bases.contains(&id) => {
                    self.add(file, line, name, Standing::Extends)
                }
                // Under another name, only what is sure is worth showing.
                Some(standing)
                    if standing.is_sure() || !is_alias || matches!(expr, Expr::Loose { .. }) =>
                {
                    sure.extend(standing.is_sure().then_some(id));
                    self.add(file, line, name, standing);
                }
                _ => {}
            }
        }
        for decl in file.all() {
            if decl.kind == Kind::Import && decl.name != number && sure.contains(&decl.value) {
                self.alias(decl);
            } else if decl.name == number
                && let Some(standing) = self.declaration(decl).filter(|_| !is_alias)
            {
                self.search.add(file.id, decl.line, name, standing);
            }
        }
    }

    /// Notes that `import` gives a target another name.
    fn alias(&mut self, import: Declared<'a>) {
        let (files, file, name) = (self.search.files, import.file, import.spelled());
        let is_exported = import.is(Flags::OUTWARD)
            || matches!(file.dialect, Dialect::Python | Dialect::Rust) && !import.is_local();
        let path = files.path(file.id);
        let users = match (name, stem(path)) {
            _ if !is_exported => vec![file.id],
            // Whoever imports a default names its module instead.
            ("default", "index") if folder(path).is_empty() => {
                [files.holding("require"), files.holding("import")].concat()
            }
            ("default", "index") => files.holding(file_name(folder(path))),
            ("default", module) => files.holding(module),
            _ => files.holding(name),
        };
        self.aliases.push((name.into(), users));
    }

    fn standing(&self, file: &'a File, id: ExprId) -> Option<Standing> {
        let (expr, binding) = (file.expr(id), self.resolver.bind(file, id));
        if binding.declared().any(|it| self.is_target.contains(&it)) {
            return Some(if binding.is_guess { Standing::MayUse } else { Standing::Uses });
        }
        let is_super =
            matches!(expr, Expr::Member { of, .. } if matches!(file.expr(of), Expr::Super(_)));
        let is_reached = |&target: &Declared<'a>| {
            // A call through a base or an interface may arrive at the target.
            let is_dispatched = |it: Declared<'a>| {
                self.resolver.overrides(target, it)
                    || target.is_member() && self.resolver.satisfies(target.place(), it.place())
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
        let is_hidden = target.is_local()
            || target.is(Flags::PRIVATE)
                && dialect.is_c()
                && !self.search.files.path(target.file.id).ends_with('h');
        let is_unfound = binding.is_open() || binding.is_guess && !binding.has_declared();
        match expr {
            _ if is_hidden && file != target.file => false,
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
            Expr::Member { .. } if target.is_member() => {
                // What is added to a library's type is called like that type's own methods.
                let is_foreign = binding.meanings.iter().any(|it| {
                    matches!(it, Meaning::Value(Value::Method(..) | Value::Outer { .. }))
                });
                let is_added = match target.place().kind() {
                    ScopeKind::Extension => {
                        !matches!(self.resolver.this(target.place()), Value::Object { .. })
                    }
                    kind => kind == ScopeKind::Interface && dialect == Dialect::Rust,
                };
                is_unfound || is_foreign && is_added
            }
            // The receiver may be a module.
            Expr::Member { .. } => {
                is_unfound
                    && !target.is_local()
                    && !matches!(dialect, Dialect::Go | Dialect::Java | Dialect::C)
            }
            _ => true,
        }
    }

    /// How another declaration of the name bears on the targets.
    fn declaration(&self, decl: Declared<'a>) -> Option<Standing> {
        let resolver = self.resolver;
        if self.is_target.contains(&decl) {
            return Some(Standing::Uses);
        }
        if decl.file.dialect.is_c()
            && (decl.is(Flags::FORWARD) || decl.place().kind() == ScopeKind::Extension)
        {
            let others = definitions::again(resolver, &[definitions::describe(decl)]).resolved;
            if others.iter().any(|it| self.is_target.contains(it)) {
                return Some(Standing::Uses);
            }
        }
        self.targets
            .iter()
            .filter(|target| target.is_member() && decl.is_member())
            .filter_map(|&target| {
                let is_implied = decl.place().kind() == ScopeKind::Literal
                    && target.place().kind() == ScopeKind::Interface;
                match resolver.overrides(decl, target) {
                    true => Some(Standing::Extends),
                    false
                        if decl.kind == Kind::Function
                            && resolver.satisfies(decl.place(), target.place()) =>
                    {
                        Some(Standing::MayExtend)
                    }
                    false => is_implied.then_some(Standing::MayUse),
                }
            })
            .min()
    }

    /// The Go types that have all the methods of an interface.
    fn implementers(&mut self, target: Declared<'a>) {
        let resolver = self.resolver;
        let Some(interface) = target
            .body()
            .filter(|it| it.kind() == ScopeKind::Interface && it.file.dialect == Dialect::Go)
        else {
            return;
        };
        let Some(rarest) = interface
            .those(|it| it.kind == Kind::Function)
            .into_iter()
            .map(Declared::spelled)
            .max_by_key(|it| it.len())
        else {
            return;
        };
        let holders = self.search.files.holding(rarest);
        resolver.preload(&holders);
        for method in holders
            .into_iter()
            .filter_map(|id| resolver.preloaded(id)?)
            .flat_map(|file| file.named(rarest))
        {
            if method.place().kind() == ScopeKind::Extension
                && resolver.satisfies(method.place(), interface)
                && let Value::Object { place, .. } = resolver.this(method.place())
                && let Some(owner) = place.owner()
            {
                self.search.add(owner.file.id, owner.line, owner.spelled(), Standing::MayExtend);
            }
        }
    }
}
