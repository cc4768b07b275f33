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

    /// Visits the children that are in none of `fields`.
    fn except(&mut self, node: Node<'t>, fields: &[&str]) {
        let done: Vec<_> = fields.iter().flat_map(|field| node.all(field)).collect();
        self.each(node.parts().into_iter().filter(|part| !done.contains(part)).collect());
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

    fn call(&mut self, callee: ExprId, arguments: Vec<Node<'t>>) -> ExprId {
        let (head, counts) =
            (self.facts.head(callee) as usize, self.facts.dialect.inherits_overloads());
        if let (true, Expr::Name { given, .. } | Expr::Member { given, .. }) =
            (counts, &mut self.facts.exprs[head])
        {
            *given = arguments.len().try_into().ok();
        }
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

    fn loose(&mut self, node: Node<'t>) -> ExprId {
        self.out.loose_at(self.spelled(node), line(node))
    }

    /// Does `work` in a new scope, and gives what the scope declares.
    fn within(&mut self, kind: ScopeKind, work: impl FnOnce(&mut Self)) -> ExprId {
        let around = (self.scope, self.branches, self.infers);
        let scope = self.open(kind);
        if kind != ScopeKind::Block {
            (self.branches, self.infers) = (0, kind == ScopeKind::Function);
        }
        work(self);
        (self.scope, self.branches, self.infers) = around;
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

    /// Declares a variable by assigning to it, as Python, Ruby and PHP do.
    fn assign(&mut self, name: Node<'t>, value: ExprId) -> &mut Decl {
        let is_conditional = self.branches > 0;
        let decl = self.variable(name, value);
        decl.flags.set(Flags::CONDITIONAL, is_conditional);
        decl
    }

    /// Declares a field of the enclosing type by assigning to it from a method.
    fn assign_field(&mut self, name: Node<'t>, spaces: Spaces, value: ExprId) -> &mut Decl {
        let owner = self.nearest(ScopeKind::has_members);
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
        self.each(nodes).into_iter().for_each(|expr| self.link(relation, expr));
    }

    /// Notes the type that `node` spells, if there is one, as what the current function returns.
    fn return_type(&mut self, node: Option<Node<'t>>) -> ExprId {
        let returned = self.typed(node);
        node.inspect(|_| self.declare_return(returned));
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
