//! Collects a file's facts while it is read.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::*;

pub(crate) struct Builder {
    pub facts: Facts,
    /// Where names are now declared and used.
    pub scope: ScopeId,
    numbers: HashMap<Box<str>, NameId>,
}

impl Builder {
    pub fn new(dialect: Dialect) -> Self {
        let scopes = vec![Scope { parent: FILE, kind: ScopeKind::Module }];
        let exprs = vec![Expr::Unknown, Expr::Plain];
        let (names, decls, links, numbers) = Default::default();
        Self { facts: Facts { dialect, names, scopes, decls, exprs, links }, scope: FILE, numbers }
    }

    pub fn intern(&mut self, name: &str) -> NameId {
        if let Some(&known) = self.numbers.get(name) {
            return known;
        }
        let next = self.numbers.len() as NameId;
        self.numbers.insert(name.into(), next);
        next
    }

    pub fn push(&mut self, expr: Expr) -> ExprId {
        use Expr::*;
        match expr {
            Call(UNKNOWN, _) | Apply(UNKNOWN, _) | Nth(UNKNOWN, _) | Parameter(UNKNOWN, _) => {
                UNKNOWN
            }
            Instance(of @ (UNKNOWN | PLAIN))
            | Each(of @ (UNKNOWN | PLAIN))
            | Element(of @ (UNKNOWN | PLAIN)) => of,
            Either(a, b) if a == b => a,
            _ => {
                self.facts.exprs.push(expr);
                self.facts.exprs.len() as ExprId - 1
            }
        }
    }

    pub fn name_at(&mut self, name: &str, line: u32, spaces: Spaces) -> ExprId {
        let name = self.intern(name);
        self.push(Expr::Name { name, line, spaces, given: None, scope: self.scope })
    }

    pub fn member_at(&mut self, of: ExprId, name: &str, line: u32, spaces: Spaces) -> ExprId {
        let name = self.intern(name);
        self.push(Expr::Member { name, line, spaces, given: None, of })
    }

    pub fn loose_at(&mut self, name: &str, line: u32) -> ExprId {
        let name = self.intern(name);
        self.push(Expr::Loose { name, line })
    }

    pub fn module(&mut self, spelled: &str) -> ExprId {
        let name = self.intern(spelled);
        self.push(Expr::Module(name))
    }

    /// A namespace, or one of the language's own types with its arguments.
    pub fn outer(&mut self, name: &str, arguments: &[ExprId]) -> ExprId {
        let name = self.intern(name);
        let bare = self.push(Expr::Outer(name));
        arguments.iter().fold(bare, |of, &argument| self.push(Expr::Apply(of, argument)))
    }

    pub fn instance(&mut self, of: ExprId) -> ExprId {
        self.push(Expr::Instance(of))
    }

    pub fn open(&mut self, kind: ScopeKind) -> ScopeId {
        self.facts.scopes.push(Scope { parent: self.scope, kind });
        self.scope = self.facts.scopes.len() as ScopeId - 1;
        self.scope
    }

    /// The innermost scope whose kind passes `test`, or else the file's.
    pub fn nearest(&self, test: impl Fn(ScopeKind) -> bool) -> ScopeId {
        self.facts.outward(self.scope).find(|&it| test(self.facts.kind(it))).unwrap_or(FILE)
    }

    pub fn kind(&self) -> ScopeKind {
        self.facts.kind(self.scope)
    }

    pub fn declare_at(
        &mut self,
        name: &str,
        lines: RangeInclusive<u32>,
        kind: Kind,
        spaces: Spaces,
        value: ExprId,
    ) -> &mut Decl {
        let (line, length) = (*lines.start(), lines.end().saturating_sub(*lines.start()));
        let (name, scope, from) = (self.intern(name), self.scope, self.facts.exprs.len() as ExprId);
        self.facts.decls.push_mut(Decl {
            name,
            scope,
            kind,
            spaces,
            flags: Flags::empty(),
            line,
            length,
            value,
            from,
        })
    }

    /// Declares a namespace, and stays in it.
    pub fn enter_module(&mut self, name: &str, lines: RangeInclusive<u32>) -> &mut Decl {
        let (outer, own) = (self.scope, self.open(ScopeKind::Module));
        let declared = self.push(Expr::Declared(own));
        let decl = self.declare_at(name, lines, Kind::Module, Spaces::TYPE, declared);
        decl.scope = outer;
        decl
    }

    pub fn link(&mut self, relation: Relation, expr: ExprId) {
        self.facts.links.push(Link { scope: self.scope, relation, expr });
    }

    pub fn finish(mut self) -> Facts {
        self.facts.names = vec![Box::default(); self.numbers.len()];
        for (name, number) in self.numbers {
            self.facts.names[number as usize] = name;
        }
        self.facts.links.sort_by_key(|link| link.scope);
        prune(&mut self.facts);
        self.facts
    }
}

/// Drops the expressions that neither use a name nor lead to one that does.
fn prune(facts: &mut Facts) {
    let mut is_kept: Vec<_> = facts.exprs.iter().map(|expr| expr.mention().is_some()).collect();
    let values = facts.decls.iter().map(|decl| decl.value);
    for root in values.chain(facts.links.iter().map(|link| link.expr)).chain([UNKNOWN, PLAIN]) {
        is_kept[root as usize] = true;
    }
    for (id, expr) in facts.exprs.iter_mut().enumerate().rev() {
        if is_kept[id] {
            expr.operands().for_each(|operand| is_kept[*operand as usize] = true);
        }
    }
    let mut moved = vec![0];
    for &kept in &is_kept {
        moved.push(moved[moved.len() - 1] + ExprId::from(kept));
    }
    let renumber = |id: &mut ExprId| *id = moved[*id as usize];
    let mut is_kept = is_kept.into_iter();
    facts.exprs.retain(|_| is_kept.next() == Some(true));
    facts.exprs.iter_mut().flat_map(Expr::operands).for_each(renumber);
    facts.decls.iter_mut().flat_map(|decl| [&mut decl.value, &mut decl.from]).for_each(renumber);
    facts.links.iter_mut().map(|link| &mut link.expr).for_each(renumber);
}
