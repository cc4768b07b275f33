//! PHP. A variable keeps its `$`, and a property does not.

use super::*;

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, _: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "variable_name" if w.spelled(node) == "$this" => w.this(),
        "variable_name" => w.name(node, Spaces::VALUE),
        "name" | "qualified_name" | "relative_name" => named(w, node, Spaces::VALUE | Spaces::TYPE),
        "relative_scope" => named(w, node, Spaces::TYPE),
        "named_type" => named(w, node.part(0)?, Spaces::TYPE),
        "primitive_type"
            if matches!(
                w.spelled(node),
                "mixed" | "object" | "array" | "iterable" | "callable"
            ) =>
        {
            UNKNOWN
        }
        "primitive_type" | "string" | "integer" | "float" | "boolean" | "null" => PLAIN,
        "optional_type" | "parenthesized_expression" | "clone_expression" => w.children(node),
        "union_type" | "intersection_type" | "type_list" => w.either(node.parts()),
        "argument" => w.visit(node.parts().pop()),
        "binary_expression" if w.spelled(node.get("operator")) == "??" => w.either(node.parts()),
        "binary_expression" if w.spelled(node.get("operator")) == "instanceof" => {
            w.visit(node.get("left"));
            let instance = w.typed(node.get("right"));
            w.narrow(node.get("left"), instance);
            PLAIN
        }
        "member_access_expression" | "nullsafe_member_access_expression" => {
            member(w, node, "object", Spaces::FIELD)
        }
        "scoped_property_access_expression" => {
            let of = w.visit(node.get("scope"));
            w.member(of, node.get("name").part(0), Spaces::FIELD)
        }
        "class_constant_access_expression" => {
            let of = w.visit(node.part(0));
            w.member(of, node.part(1), Spaces::VALUE)
        }
        "member_call_expression"
        | "nullsafe_member_call_expression"
        | "scoped_call_expression"
        | "function_call_expression" => {
            let callee = match node.kind() {
                "function_call_expression" => named(w, node.get("function")?, Spaces::CALL),
                "scoped_call_expression" => member(w, node, "scope", Spaces::CALL),
                _ => member(w, node, "object", Spaces::CALL),
            };
            w.call(callee, node.get("arguments").parts())
        }
        "object_creation_expression" => {
            let class = named(w, node.part(0)?, Spaces::TYPE);
            let arguments = node.find("arguments").parts();
            if matches!(w.spelled(node.part(0)), "self" | "static") {
                w.construct(class, node);
            }
            w.call(class, arguments);
            w.instance(class)
        }
        "assignment_expression" => {
            let (left, value) = (node.get("left")?, w.visit(node.get("right")));
            if left.kind() == "variable_name" {
                w.assign(left, value);
            } else {
                w.visit(left);
                if let Some(name) = left.get("name")
                    && w.spelled(left.get("object")) == "$this"
                {
                    w.assign_field(name, Spaces::FIELD, value);
                }
            }
            value
        }
        "if_statement" | "switch_statement" | "while_statement" | "for_statement"
        | "try_statement" => w.branch(node),
        "foreach_statement" | "catch_clause" => {
            let make = if node.kind() == "catch_clause" { Expr::Instance } else { Expr::Each };
            let value = w.of(make, node.part(0));
            let variable = node
                .part(1)
                .map(|it| if it.kind() == "pair" { it.part(1).unwrap_or(it) } else { it });
            if let Some(variable) = variable.filter(|it| it.kind() == "variable_name") {
                w.assign(variable, value);
            }
            w.branches += 1;
            w.each(node.parts().split_off(1));
            w.branches -= 1;
            UNKNOWN
        }
        "return_statement" => {
            let value = w.children(node);
            w.returns(value)
        }
        "simple_parameter" | "variadic_parameter" | "property_promotion_parameter" => {
            let (name, value) = (node.get("name"), w.typed(node.get("type")));
            w.except(node, &["name", "type"]);
            w.parameter(name, node, value);
            if let Some(name) = name.part(0).filter(|_| node.kind().starts_with("property")) {
                w.assign_field(name, Spaces::FIELD, value).flags = Flags::TYPED;
            }
            UNKNOWN
        }
        "property_declaration" => {
            let value = w.typed(node.get("type"));
            for element in node.parts().into_iter().filter(|it| it.kind() == "property_element") {
                w.visit(element.get("default_value"));
                w.declare(
                    element.get("name").part(0),
                    element,
                    Kind::Variable,
                    Spaces::FIELD,
                    value,
                )
                .flags
                .set(Flags::TYPED, value != UNKNOWN);
            }
            UNKNOWN
        }
        "const_element" | "enum_case" => {
            w.each(node.parts().into_iter().skip(1).collect());
            let value = if node.kind() == "enum_case" { w.this() } else { UNKNOWN };
            w.declare(node.find("name"), node, Kind::Variable, Spaces::VALUE, value);
            UNKNOWN
        }
        "function_definition" | "method_declaration" | "anonymous_function" | "arrow_function" => {
            let function = w.within(ScopeKind::Function, |w| {
                w.return_type(node.get("return_type"));
                w.except(node, &["name", "return_type"]);
            });
            if let Some(name) = node.get("name") {
                w.declare(name, node, Kind::Function, Spaces::CALL, function);
            }
            function
        }
        "class_declaration"
        | "enum_declaration"
        | "trait_declaration"
        | "interface_declaration"
        | "anonymous_class" => {
            let kind = if node.kind() == "interface_declaration" {
                ScopeKind::Interface
            } else {
                ScopeKind::Type
            };
            let declared = w.within(kind, |w| w.except(node, &["name"]));
            if let Some(name) = node.get("name") {
                w.declare(name, node, Kind::Type, Spaces::TYPE, declared);
            }
            declared
        }
        "base_clause" | "class_interface_clause" | "use_declaration" => {
            w.link_each(Relation::Base, node.parts());
            UNKNOWN
        }
        "namespace_definition" => {
            w.scope = FILE;
            w.out.enter_module(
                &w.spelled(node.get("name")).replace('\\', "."),
                line(node)..=line(node),
            );
            w.visit(node.get("body"))
        }
        "namespace_use_declaration" => {
            let root = w.outer("", &[]);
            let prefix = node
                .find("namespace_name")
                .parts()
                .into_iter()
                .fold(root, |of, part| w.member(of, part, Spaces::TYPE));
            let clauses = node.get("body").unwrap_or(node).parts();
            for clause in clauses.into_iter().filter(|it| it.kind() == "namespace_use_clause") {
                let words = words_of(clause.part(0)?);
                let used = path(w, Some(prefix), &words, Spaces::all());
                w.declare(
                    clause.get("alias").or(words.last().copied()),
                    clause,
                    Kind::Import,
                    Spaces::all(),
                    used,
                );
            }
            UNKNOWN
        }
        _ => return None,
    })
}

fn member<'t>(w: &mut Walker<'t>, node: Node<'t>, object: &str, spaces: Spaces) -> ExprId {
    if node.get("name").is_some_and(is_identifier) {
        return w.select(node, [object, "name"], spaces);
    }
    w.except(node, &["arguments"]);
    UNKNOWN
}

fn words_of(name: Node<'_>) -> Vec<Node<'_>> {
    let last = if name.kind() == "name" { Some(name) } else { name.find("name") };
    name.find("namespace_name").parts().into_iter().chain(last).collect()
}

fn path<'t>(
    w: &mut Walker<'t>,
    mut of: Option<ExprId>,
    words: &[Node<'t>],
    spaces: Spaces,
) -> ExprId {
    for (index, &word) in words.iter().enumerate() {
        let spaces = if index + 1 == words.len() { spaces } else { Spaces::TYPE };
        of = Some(match of {
            Some(of) => w.member(of, word, spaces),
            None => w.name(word, spaces),
        });
    }
    of.unwrap_or(UNKNOWN)
}

fn named<'t>(w: &mut Walker<'t>, node: Node<'t>, spaces: Spaces) -> ExprId {
    match (node.kind(), w.spelled(node)) {
        (_, "self" | "static") => w.this(),
        (_, "parent") => w.base(),
        ("name" | "qualified_name" | "relative_name", spelled) => {
            let root = spelled.starts_with('\\').then(|| w.outer("", &[]));
            path(w, root, &words_of(node), spaces)
        }
        _ => w.visit(node),
    }
}
