//! Reads facts off a syntax tree. Each language has a module that says what its nodes mean.

mod csharp;
mod go;
mod java;
mod kotlin;
mod php;
mod python;
mod ruby;
mod rust;
mod rust_tokens;
mod script;
mod script_modules;
mod script_types;

use std::ops::{Deref, DerefMut};

use foldhash::HashSet;
use tree_sitter::{Node, Tree};

use crate::facts::*;
use crate::{Dialect, words};

/// Below this many levels of a tree, names are only listed.
const MAX_DEPTH: u32 = 160;

/// What a node stands for, given the type that is expected of it. `None` leaves it to the walker,
/// which visits its children.
type Visit = for<'t> fn(&mut Walker<'t>, Node<'t>, ExprId) -> Option<ExprId>;

/// The facts of `text`, which `tree` is a parse of. `whole` is the same, or else the component that
/// has `text` as its script. C and C++ have none from a tree.
pub fn from_tree(dialect: Dialect, tree: &Tree, text: &str, whole: &str) -> Option<Facts> {
    let visit: Visit = match dialect {
        Dialect::Python => python::visit,
        Dialect::Script => script::visit,
        Dialect::Go => go::visit,
        Dialect::Java => java::visit,
        Dialect::Kotlin => kotlin::visit,
        Dialect::Rust => rust::visit,
        Dialect::CSharp => csharp::visit,
        Dialect::Ruby => ruby::visit,
        Dialect::Php => php::visit,
        Dialect::C | Dialect::Cpp => return None,
    };
    let mut walker = Walker {
        out: Builder::new(dialect),
        text,
        visit,
        depth: 0,
        branches: 0,
        infers: false,
        outer_this: None,
        borrowed: HashSet::default(),
    };
    walker.visit(tree.root_node());
    if text != whole {
        walker.markup(whole);
    }
    Some(walker.out.finish())
}

struct Walker<'t> {
    out: Builder,
    text: &'t str,
    visit: Visit,
    depth: u32,
    /// How many branches and loops of the current function enclose this place.
    branches: u32,
    /// Whether what the current function returns is told by its body alone.
    infers: bool,
    /// Inside an object literal, the scope around it, which `this` is still seen from.
    outer_this: Option<ScopeId>,
    /// The names that a function assigns without declaring them, as `global` has it.
    borrowed: HashSet<(ScopeId, &'t str)>,
}

impl Deref for Walker<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.out
    }
}

impl DerefMut for Walker<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.out
    }
}

/// Short ways to a node's children. Comments are left out.
trait Family<'t>: Sized {
    fn get(self, field: &str) -> Option<Node<'t>>;
    fn all(self, field: &str) -> Vec<Node<'t>>;
    fn parts(self) -> Vec<Node<'t>>;
    /// The first child of a kind, which may be a keyword.
    fn find(self, kind: &str) -> Option<Node<'t>>;

    fn part(self, index: usize) -> Option<Node<'t>> {
        self.parts().get(index).copied()
    }

    fn has(self, kind: &str) -> bool {
        self.find(kind).is_some()
    }
}

impl<'t, N: Into<Option<Node<'t>>>> Family<'t> for N {
    fn get(self, field: &str) -> Option<Node<'t>> {
        self.into()?.child_by_field_name(field)
    }

    fn all(self, field: &str) -> Vec<Node<'t>> {
        let Some(node) = self.into() else { return Vec::new() };
        node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
    }

    fn parts(self) -> Vec<Node<'t>> {
        let Some(node) = self.into().filter(|node| node.named_child_count() > 0) else {
            return Vec::new();
        };
        node.named_children(&mut node.walk()).filter(|it| !it.is_extra() || it.is_error()).collect()
    }

    fn find(self, kind: &str) -> Option<Node<'t>> {
        let node = self.into()?;
        node.children(&mut node.walk()).find(|it| it.kind() == kind)
    }
}

fn line(node: Node<'_>) -> u32 {
    node.start_position().row as u32 + 1
}

/// A variable's declared type, or if it has none the one that is `inferred`.
fn declared_or(declared: ExprId, inferred: ExprId) -> ExprId {
    if declared == UNKNOWN { inferred } else { declared }
}

fn is_identifier(node: Node<'_>) -> bool {
    let kind = node.kind();
    node.child_count() == 0 && (kind.ends_with("identifier") || matches!(kind, "name" | "constant"))
}

impl<'t> Walker<'t> {
    fn spelled(&self, node: impl Into<Option<Node<'t>>>) -> &'t str {
        node.into().and_then(|node| self.text.get(node.byte_range())).unwrap_or_default()
    }

    fn visit(&mut self, node: impl Into<Option<Node<'t>>>) -> ExprId {
        self.expecting(node, UNKNOWN)
    }

    fn expecting(&mut self, node: impl Into<Option<Node<'t>>>, expected: ExprId) -> ExprId {
        self.descend(node, |w, node| {
            (w.visit)(w, node, expected).unwrap_or_else(|| {
                if is_identifier(node) {
                    w.loose(node);
                }
                w.children(node);
                UNKNOWN
            })
        })
    }

    /// Does `work` on a node, unless that lies too deep. All recursion goes through here.
    fn descend(
        &mut self,
        node: impl Into<Option<Node<'t>>>,
        work: impl FnOnce(&mut Self, Node<'t>) -> ExprId,
    ) -> ExprId {
        let Some(node) = node.into() else { return UNKNOWN };
        if self.depth == MAX_DEPTH {
            let mut pending = vec![node];
            while let Some(node) = pending.pop() {
                if is_identifier(node) {
                    self.loose(node);
                }
                pending.extend(node.parts());
            }
            return UNKNOWN;
        }
        self.depth += 1;
        let expr = work(self, node);
        self.depth -= 1;
        expr
    }

    /// Visits each child, and gives the last one's value.
    fn children(&mut self, node: impl Into<Option<Node<'t>>>) -> ExprId {
        self.each(node.parts()).pop().unwrap_or(UNKNOWN)
    }

    fn each(&mut self, nodes: Vec<Node<'t>>) -> Vec<ExprId> {
        nodes.into_iter().map(|node| self.visit(node)).collect()
    }

    /// Visits the children that are not among `done`.
    fn besides(&mut self, node: Node<'t>, done: &[Option<Node<'t>>]) {
        self.each(node.parts().into_iter().filter(|&part| !done.contains(&Some(part))).collect());
    }

    /// Visits the children that are in none of `fields`.
    fn except(&mut self, node: Node<'t>, fields: &[&str]) {
        self.besides(
            node,
            &Vec::from_iter(fields.iter().flat_map(|field| node.all(field)).map(Some)),
        );
    }

    /// A value of the type that `node` spells.
    fn typed(&mut self, node: impl Into<Option<Node<'t>>>) -> ExprId {
        let of = self.visit(node);
        self.instance(of)
    }

    fn either(&mut self, nodes: Vec<Node<'t>>) -> ExprId {
        self.each(nodes).into_iter().reduce(|a, b| self.push(Expr::Either(a, b))).unwrap_or(UNKNOWN)
    }

    fn applied(&mut self, generic: ExprId, arguments: Vec<Node<'t>>) -> ExprId {
        self.each(arguments)
            .into_iter()
            .fold(generic, |of, argument| self.push(Expr::Apply(of, argument)))
    }

    /// One of the language's own containers, of what `nodes` are.
    fn container(&mut self, name: &str, nodes: Vec<Node<'t>>) -> ExprId {
        let bare = self.outer(name, &[]);
        let applied = self.applied(bare, nodes);
        self.instance(applied)
    }

    /// A list of things like the first of `nodes`.
    fn list(&mut self, nodes: Vec<Node<'t>>) -> ExprId {
        let first = self.each(nodes).first().copied().unwrap_or(UNKNOWN);
        self.list_of(first)
    }

    fn list_of(&mut self, element: ExprId) -> ExprId {
        let list = self.outer("[]", &[element]);
        self.instance(list)
    }

    /// Applies one of the one-operand expressions to a node's value.
    fn of(&mut self, make: fn(ExprId) -> Expr, node: impl Into<Option<Node<'t>>>) -> ExprId {
        let operand = self.visit(node);
        self.push(make(operand))
    }

    fn this(&mut self) -> ExprId {
        self.out.push(Expr::This(self.outer_this.unwrap_or(self.scope)))
    }

    fn base(&mut self) -> ExprId {
        self.out.push(Expr::Super(self.outer_this.unwrap_or(self.scope)))
    }

    /// The body of the type that `this` is a value of.
    fn this_type(&self) -> Option<ScopeId> {
        let mut around = self.facts.outward(self.outer_this.unwrap_or(self.scope));
        around.find(|&it| self.facts.kind(it).has_members())
    }

    /// Notes that the name which `callee` ends with is called.
    fn mark_called(&mut self, callee: ExprId, arguments: usize) {
        let head = self.facts.head(callee) as usize;
        if let Expr::Name { given, .. } | Expr::Member { given, .. } = &mut self.facts.exprs[head] {
            *given = Some(arguments.try_into().unwrap_or(u8::MAX));
        }
    }

    /// Notes a call of the constructor of `class`, where the code does not spell the class's name.
    fn construct(&mut self, class: ExprId, node: Node<'t>) {
        if let Some(name) = self.facts.dialect.constructor() {
            self.member_at(class, name, line(node), Spaces::all());
        }
    }

    fn call(&mut self, callee: ExprId, arguments: Vec<Node<'t>>) -> ExprId {
        self.mark_called(callee, arguments.len());
        let mut first = None;
        for (index, argument) in arguments.into_iter().enumerate() {
            let expected = self.push(Expr::Parameter(callee, index as u8));
            first.get_or_insert(self.expecting(argument, expected));
        }
        self.push(Expr::Call(callee, first.unwrap_or(UNKNOWN)))
    }

    fn name(&mut self, node: impl Into<Option<Node<'t>>>, spaces: Spaces) -> ExprId {
        node.into().map_or(UNKNOWN, |node| self.out.name_at(self.spelled(node), line(node), spaces))
    }

    fn member(&mut self, of: ExprId, node: impl Into<Option<Node<'t>>>, spaces: Spaces) -> ExprId {
        node.into()
            .map_or(UNKNOWN, |node| self.out.member_at(of, self.spelled(node), line(node), spaces))
    }

    /// The member that one field of `node` names, of what another holds.
    fn select(&mut self, node: Node<'t>, [object, member]: [&str; 2], spaces: Spaces) -> ExprId {
        let of = self.visit(node.get(object));
        self.member(of, node.get(member), spaces)
    }

    fn key(&mut self, of: ExprId, node: Node<'t>) -> ExprId {
        let name = self.out.intern(self.spelled(node));
        self.out.push(Expr::Key { name, line: line(node), scope: self.scope, of })
    }

    fn loose(&mut self, node: Node<'t>) -> ExprId {
        self.out.loose_at(self.spelled(node), line(node))
    }

    /// Does `work` in a new scope, and gives what the scope declares.
    fn within<T>(&mut self, kind: ScopeKind, work: impl FnOnce(&mut Self) -> T) -> ExprId {
        let around = (self.scope, self.branches, self.infers, self.outer_this);
        if kind.has_members() {
            self.outer_this =
                (kind == ScopeKind::Literal).then(|| self.outer_this.unwrap_or(self.scope));
        }
        let scope = self.open(kind);
        if kind != ScopeKind::Block {
            (self.branches, self.infers) = (0, kind == ScopeKind::Function);
        }
        work(self);
        (self.scope, self.branches, self.infers, self.outer_this) = around;
        self.push(Expr::Declared(scope))
    }

    /// Visits the children in a scope of their own, and gives the last one's value.
    fn block(&mut self, node: Node<'t>) -> ExprId {
        let mut last = UNKNOWN;
        self.within(ScopeKind::Block, |w| last = w.children(node));
        last
    }

    /// Visits children that may not run.
    fn branch(&mut self, node: Node<'t>) -> ExprId {
        self.branches += 1;
        self.children(node);
        self.branches -= 1;
        UNKNOWN
    }

    /// Declares `name`, whose definition ends where `whole` does. One with no name still counts as
    /// a parameter.
    fn declare(
        &mut self,
        name: impl Into<Option<Node<'t>>>,
        whole: Node<'t>,
        kind: Kind,
        spaces: Spaces,
        value: ExprId,
    ) -> &mut Decl {
        let name = name.into();
        let lines = line(name.unwrap_or(whole))..=whole.end_position().row as u32 + 1;
        self.out.declare_at(self.spelled(name), lines, kind, spaces, value)
    }

    fn variable(&mut self, name: Node<'t>, value: ExprId) -> &mut Decl {
        self.declare(name, name, Kind::Variable, Spaces::VALUE, value)
    }

    fn parameter(&mut self, name: impl Into<Option<Node<'t>>>, whole: Node<'t>, value: ExprId) {
        self.declare(name, whole, Kind::Variable, Spaces::VALUE | Spaces::CALL, value).flags =
            Flags::PARAMETER;
    }

    fn type_parameter(
        &mut self,
        name: impl Into<Option<Node<'t>>>,
        whole: Node<'t>,
        bound: ExprId,
    ) -> ExprId {
        self.declare(name, whole, Kind::TypeParameter, Spaces::TYPE, bound);
        UNKNOWN
    }

    /// Adds `bound` to those of the type parameter `name`, as a `where` clause does.
    fn constrain(&mut self, name: Option<Node<'t>>, bound: ExprId) {
        const MAX_PARAMETERS: usize = 32;
        let name = self.out.intern(self.spelled(name));
        let is_named =
            |it: &Decl| it.kind == Kind::TypeParameter && it.name == name && it.scope == self.scope;
        let recent = self.facts.decls.len().saturating_sub(MAX_PARAMETERS);
        if let Some(at) = self.facts.decls[recent..].iter().rposition(is_named) {
            let before = self.facts.decls[recent + at].value;
            let both =
                if before == UNKNOWN { bound } else { self.push(Expr::Either(before, bound)) };
            let from = self.facts.exprs.len() as ExprId;
            let decl = &mut self.facts.decls[recent + at];
            (decl.value, decl.from) = (both, from);
        }
    }

    /// Declares a variable by assigning to it, as Python, Ruby and PHP do.
    fn assign(&mut self, name: Node<'t>, value: ExprId) -> &mut Decl {
        let is_conditional = self.branches > 0;
        let decl = self.variable(name, value);
        decl.flags.set(Flags::CONDITIONAL, is_conditional);
        decl
    }

    /// Declares a field of the enclosing type by assigning to it from a method.
    fn assign_field(&mut self, name: Node<'t>, spaces: Spaces, value: ExprId) -> &mut Decl {
        let owner = self.this_type().unwrap_or(FILE);
        let decl = self.declare(name, name, Kind::Variable, spaces, value);
        (decl.scope, decl.flags) = (owner, Flags::OUTWARD);
        decl
    }

    /// Notes that from here on the variable `name` may be `value`, as after a test of its type.
    fn narrow(&mut self, name: Option<Node<'t>>, value: ExprId) {
        let is_variable = |name: &Node<'_>| is_identifier(*name) || name.kind() == "variable_name";
        if let Some(name) = name.filter(|name| is_variable(name) && value != UNKNOWN) {
            self.variable(name, value).flags = Flags::NARROWS;
        }
    }

    /// Notes what the enclosing function returns, unless its type says so.
    fn returns(&mut self, expr: ExprId) -> ExprId {
        if self.infers {
            let scope = self.nearest(|kind| kind == ScopeKind::Function);
            self.facts.links.push(Link { scope, relation: Relation::Returns, expr });
        }
        UNKNOWN
    }

    fn link_each(&mut self, relation: Relation, nodes: Vec<Node<'t>>) {
        for expr in self.each(nodes) {
            self.link(relation, expr);
        }
    }

    /// Notes the type that `node` spells, if there is one, as what the current function returns.
    fn return_type(&mut self, node: Option<Node<'t>>) -> ExprId {
        let returned = self.typed(node);
        if node.is_some() {
            self.declare_return(returned);
        }
        returned
    }

    fn declare_return(&mut self, returned: ExprId) {
        self.link(Relation::Returns, returned);
        self.infers = false;
    }

    /// The words of a component's template, which lies around its script, may use the script's names.
    fn markup(&mut self, whole: &str) {
        for (at, line, word) in words::all(whole) {
            if self.text.get(at..at + word.len()) != Some(word) {
                match whole[..at].ends_with('.') {
                    true => self.member_at(UNKNOWN, word, line, Spaces::VALUE),
                    false => self.loose_at(word, line),
                };
            }
        }
    }
}
