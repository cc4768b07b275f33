//! Ruby. Naming a method calls it, so every method is a property.

use super::*;

const METHOD: Spaces = Spaces::CALL;

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" if w.spelled(node) == "new" => new(w, node),
        "super" => {
            let mut around = std::iter::successors(node.parent(), Node::parent);
            let name = method_name(around.find(|it| it.kind().ends_with("method"))?);
            let base = w.base();
            w.out.member_at(base, w.spelled(name), line(node), METHOD)
        }
        "identifier" => w.name(node, Spaces::VALUE | METHOD),
        "constant" => w.name(node, Spaces::TYPE),
        "pair" if node.get("value").is_none() => w.name(node.get("key"), Spaces::VALUE | METHOD),
        "scope_resolution" => {
            let of = if node.get("scope").is_some() {
                w.visit(node.get("scope"))
            } else {
                w.outer("", &[])
            };
            w.member(of, node.get("name"), Spaces::TYPE)
        }
        "self" => w.this(),
        "instance_variable" => {
            let this = w.this();
            w.member(this, node, Spaces::FIELD)
        }
        // A symbol is how a method is named to `send`, a callback or a test double.
        "simple_symbol" => w.out.loose_at(&w.spelled(node)[1..], line(node)),
        "integer" | "float" | "nil" | "true" | "false" => PLAIN,
        "string" => {
            w.children(node);
            PLAIN
        }
        "parenthesized_statements" | "body_statement" | "block_body" => w.children(node),
        "array" => w.list(node.parts()),
        "element_reference" => {
            w.except(node, &["object"]);
            w.of(Expr::Element, node.get("object"))
        }
        "binary" if matches!(w.spelled(node.get("operator")), "||" | "or") => {
            w.either(node.parts())
        }
        "call" => call(w, node),
        "if" | "unless" | "case" | "while" | "until" | "if_modifier" | "unless_modifier"
        | "rescue" => w.branch(node),
        "return" => {
            let value = w.children(node.part(0));
            w.returns(value)
        }
        "assignment" | "operator_assignment" => {
            let value = w.visit(node.get("right"));
            w.branches += u32::from(node.kind() != "assignment");
            bind(w, node.get("left"), value);
            w.branches -= u32::from(node.kind() != "assignment");
            value
        }
        "exception_variable" => bind(w, node.part(0), UNKNOWN),
        "for" => {
            bind(w, node.get("pattern"), UNKNOWN);
            w.except(node, &["pattern"]);
            UNKNOWN
        }
        "block" | "do_block" | "lambda" => w.within(ScopeKind::Block, |w| {
            // A block may be run with another `self`.
            w.link(Relation::Glob, UNKNOWN);
            parameters(w, node, expected);
            w.visit(node.get("body"));
        }),
        "method" | "singleton_method" => {
            let is_static = node.kind() == "singleton_method"
                || node
                    .parent()
                    .and_then(|it| it.parent())
                    .is_some_and(|it| it.kind() == "singleton_class");
            let function = w.within(ScopeKind::Function, |w| {
                parameters(w, node, UNKNOWN);
                let value = w.visit(node.get("body"));
                w.returns(value);
            });
            let owner = w.nearest(|kind| kind != ScopeKind::Block);
            let decl = w.declare(method_name(node), node, Kind::Function, METHOD, function);
            (decl.scope, decl.flags) = (owner, Flags::PROPERTY);
            decl.flags.set(Flags::STATIC, is_static);
            UNKNOWN
        }
        "class" | "module" => {
            let (name, outer) = (node.get("name"), w.scope);
            let base = node.get("superclass").map(|it| w.children(it));
            w.visit(name.get("scope"));
            for part in w
                .spelled(name.get("scope"))
                .split("::")
                .filter(|it| !it.is_empty())
                .take(MAX_DEPTH as usize)
            {
                w.enter_module(part, line(node)..=line(node));
            }
            let declared = w.within(ScopeKind::Type, |w| {
                if let Some(base) = base {
                    w.link(Relation::Base, base);
                }
                w.visit(node.get("body"));
            });
            w.declare(name.get("name").or(name), node, Kind::Type, Spaces::TYPE, declared);
            w.scope = outer;
            UNKNOWN
        }
        _ => return None,
    })
}

/// A setter is one symbol with its getter.
fn method_name(method: Node<'_>) -> Option<Node<'_>> {
    method.get("name").find("identifier").or(method.get("name"))
}

/// What `new` makes in a method of the class itself.
fn new<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let class = w.this();
    w.construct(class, node);
    w.instance(class)
}

fn call<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let (method, arguments) = (node.get("method"), node.get("arguments").parts());
    let callee = match (node.get("receiver"), w.spelled(method)) {
        (None, "include" | "extend" | "prepend") if w.kind().has_members() => {
            w.link_each(Relation::Base, arguments);
            return UNKNOWN;
        }
        (None, "attr_reader" | "attr_accessor" | "attr_writer") => {
            for symbol in arguments {
                let (name, this) = (w.spelled(symbol).trim_start_matches(':'), w.this());
                let field = w.member_at(this, &format!("@{name}"), line(symbol), Spaces::FIELD);
                w.declare_at(name, line(symbol)..=line(symbol), Kind::Variable, METHOD, field);
            }
            return UNKNOWN;
        }
        (None, "new" | "super") => w.visit(method),
        (None, _) => w.name(method, METHOD),
        (Some(receiver), "new") if receiver.kind() == "self" => new(w, node),
        (Some(receiver), name) => {
            let of = w.visit(receiver);
            match name {
                "new" => {
                    w.mark_called(of, arguments.len());
                    w.instance(of)
                }
                _ => w.member(of, method, METHOD),
            }
        }
    };
    w.each(arguments);
    let block = w.push(Expr::Parameter(callee, 0));
    w.expecting(node.get("block"), block);
    callee
}

fn parameters<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) {
    for (index, parameter) in node.get("parameters").parts().into_iter().enumerate() {
        w.visit(parameter.get("value"));
        let value = w.push(Expr::Parameter(expected, index as u8));
        bind(w, parameter.get("name").or(Some(parameter)), value);
    }
}

fn bind<'t>(w: &mut Walker<'t>, target: Option<Node<'t>>, value: ExprId) -> ExprId {
    w.descend(target, |w, target| {
        match target.kind() {
            "identifier" => _ = w.assign(target, value),
            "constant" => {
                let whole = target.parent().unwrap_or(target);
                w.declare(target, whole, Kind::Variable, Spaces::TYPE, value);
            }
            "instance_variable" => {
                w.visit(target);
                w.assign_field(target, Spaces::FIELD, value);
            }
            "left_assignment_list"
            | "destructured_left_assignment"
            | "destructured_parameter"
            | "rest_assignment" => {
                for part in target.parts() {
                    bind(w, Some(part), UNKNOWN);
                }
            }
            _ => _ = w.visit(target),
        }
        UNKNOWN
    })
}
