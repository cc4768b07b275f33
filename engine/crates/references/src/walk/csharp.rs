//! C#.

use super::*;

const ANY: Spaces = Spaces::VALUE.union(Spaces::TYPE);

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" | "generic_name" => named(w, None, Some(node), ANY),
        "member_access_expression" => {
            let of = w.expecting(node.get("expression").or(node.child(0)), expected);
            named(w, Some(of), node.get("name"), ANY)
        }
        "conditional_access_expression" => {
            let of = w.visit(node.get("condition"));
            // The receiver is handed down to the first member after the `?`.
            w.expecting(node.part(1), of)
        }
        "member_binding_expression" => named(w, Some(expected), node.get("name"), ANY),
        "this" => w.this(),
        "base" => w.base(),
        "qualified_name" | "nullable_type" | "array_type" | "alias_qualified_name" => {
            type_of(w, Some(node))
        }
        "predefined_type" if w.spelled(node) == "object" => UNKNOWN,
        "predefined_type" | "string_literal" | "integer_literal" | "null_literal"
        | "boolean_literal" => PLAIN,
        "parenthesized_expression"
        | "await_expression"
        | "postfix_unary_expression"
        | "arrow_expression_clause" => w.children(node),
        "argument" => w.expecting(node.parts().pop().or(node.child(0)), expected),
        "element_access_expression" => {
            w.visit(node.get("subscript"));
            w.of(Expr::Element, node.get("expression"))
        }
        "cast_expression" | "as_expression" => {
            w.visit(node.get("value").or(node.get("left")));
            instance(w, node.get("type").or(node.get("right")))
        }
        "conditional_expression" => {
            w.visit(node.get("condition"));
            w.either([node.all("consequence"), node.all("alternative")].concat())
        }
        "invocation_expression" => {
            let callee = w.expecting(node.get("function"), expected);
            w.call(callee, node.get("arguments").parts())
        }
        "object_creation_expression" | "implicit_object_creation_expression" => {
            let value =
                if node.get("type").is_some() { instance(w, node.get("type")) } else { expected };
            for argument in node.find("argument_list").parts() {
                // A record's parameters are its properties.
                let wanted = w.member(value, argument.get("name"), Spaces::FIELD);
                w.expecting(argument, wanted);
            }
            for part in node.find("initializer_expression").parts() {
                let field = part
                    .get("left")
                    .filter(|&it| part.kind() == "assignment_expression" && is_identifier(it));
                let wanted = w.member(value, field, Spaces::VALUE);
                w.expecting(if field.is_some() { part.get("right") } else { Some(part) }, wanted);
            }
            value
        }
        "attribute" => attribute(w, node),
        "with_expression" => {
            let value = w.visit(node.child(0));
            for part in node.parts().into_iter().filter(|it| it.kind() == "with_initializer") {
                let wanted = w.member(value, part.part(0), Spaces::VALUE);
                w.expecting(part.part(1), wanted);
            }
            value
        }
        "anonymous_object_creation_expression" => {
            let is_name = |it: &Node<'_>| it.next_sibling().is_some_and(|next| next.kind() == "=");
            w.each(node.parts().into_iter().filter(|it| !is_name(it)).collect());
            UNKNOWN
        }
        "is_pattern_expression" => {
            let value = w.visit(node.get("expression"));
            w.expecting(node.get("pattern"), value);
            PLAIN
        }
        "recursive_pattern" => {
            let value = declared_or(instance(w, node.get("type")), expected);
            for part in node.find("property_pattern_clause").parts() {
                let key = part.part(0).filter(|&it| part.has(":") && is_identifier(it));
                let wanted = w.member(value, key, Spaces::VALUE);
                for rest in part.parts().into_iter().filter(|&it| Some(it) != key) {
                    w.expecting(rest, wanted);
                }
            }
            w.visit(node.find("positional_pattern_clause"));
            w.variable(node.get("name")?, value);
            UNKNOWN
        }
        "type_parameter_constraints_clause" => {
            for constraint in node.parts().into_iter().filter_map(|it| it.get("type")) {
                let bound = type_of(w, Some(constraint));
                w.constrain(node.part(0), bound);
            }
            UNKNOWN
        }
        "from_clause" => {
            let each = w.of(Expr::Each, node.parts().pop());
            let declared = instance(w, node.get("type"));
            w.variable(node.get("name")?, declared_or(declared, each));
            UNKNOWN
        }
        "block"
        | "for_statement"
        | "using_statement"
        | "catch_clause"
        | "switch_section"
        | "switch_expression_arm"
        | "query_expression" => w.block(node),
        "foreach_statement" => w.within(ScopeKind::Block, |w| {
            let each = w.of(Expr::Each, node.get("right"));
            let declared = instance(w, node.get("type"));
            w.declare(
                node.get("left"),
                node,
                Kind::Variable,
                Spaces::VALUE,
                declared_or(declared, each),
            );
            w.visit(node.get("body"));
        }),
        "variable_declaration" => {
            let declared = instance(w, node.get("type"));
            for it in node.parts().into_iter().filter(|it| it.kind() == "variable_declarator") {
                let value = w.expecting(it.part(1), declared);
                w.declare(
                    it.get("name"),
                    it,
                    Kind::Variable,
                    Spaces::VALUE,
                    declared_or(declared, value),
                );
            }
            UNKNOWN
        }
        "parameter"
        | "property_declaration"
        | "event_declaration"
        | "enum_member_declaration"
        | "catch_declaration"
        | "declaration_expression"
        | "declaration_pattern"
        | "let_clause" => {
            let declared = instance(w, node.get("type"));
            w.within(ScopeKind::Function, |w| w.except(node, &["name", "type"]));
            let is_parameter = node.kind() == "parameter" && w.kind() == ScopeKind::Function;
            let decl = w.declare(node.get("name"), node, Kind::Variable, Spaces::VALUE, declared);
            decl.spaces.set(Spaces::FIELD, node.kind() == "parameter" && !is_parameter);
            decl.flags.set(Flags::PARAMETER, is_parameter);
            decl.flags.set(Flags::STATIC, node.kind() == "enum_member_declaration");
            UNKNOWN
        }
        "lambda_expression" => w.within(ScopeKind::Function, |w| {
            let parameters = node.get("parameters").map_or(Vec::new(), |it| {
                if it.kind() == "parameter_list" { it.parts() } else { vec![it] }
            });
            for (index, parameter) in parameters.into_iter().enumerate() {
                let value = match instance(w, parameter.get("type")) {
                    UNKNOWN => w.push(Expr::Parameter(expected, index as u8)),
                    declared => declared,
                };
                w.parameter(parameter.get("name").unwrap_or(parameter), parameter, value);
            }
            w.visit(node.get("body"));
        }),
        "method_declaration" | "local_function_statement" | "delegate_declaration" => {
            method(w, node)
        }
        "constructor_declaration"
        | "destructor_declaration"
        | "operator_declaration"
        | "conversion_operator_declaration"
        | "indexer_declaration"
        | "anonymous_method_expression" => w.within(ScopeKind::Function, |w| w.children(node)),
        "type_parameter" => w.type_parameter(node.get("name"), node, UNKNOWN),
        "class_declaration"
        | "struct_declaration"
        | "record_declaration"
        | "enum_declaration"
        | "interface_declaration" => {
            let kind = if node.kind() == "interface_declaration" {
                ScopeKind::Interface
            } else {
                ScopeKind::Type
            };
            let declared = w.within(kind, |w| w.except(node, &["name"]));
            w.declare(node.get("name"), node, Kind::Type, Spaces::TYPE, declared);
            UNKNOWN
        }
        "base_list" => {
            for base in node.parts() {
                w.visit(base.find("argument_list"));
                let base = type_of(w, base.get("type").or(Some(base)));
                w.link(Relation::Base, base);
            }
            UNKNOWN
        }
        "namespace_declaration" | "file_scoped_namespace_declaration" => {
            let outer = w.scope;
            for name in w.spelled(node.get("name")).split('.').take(MAX_DEPTH as usize) {
                w.enter_module(name, line(node)..=line(node));
            }
            w.except(node, &["name"]);
            if node.get("body").is_some() {
                w.scope = outer;
            }
            UNKNOWN
        }
        "using_directive" => {
            let used = type_of(w, node.parts().pop());
            if let Some(alias) = node.get("name") {
                w.declare(alias, node, Kind::Import, Spaces::TYPE, used);
            } else {
                w.link(Relation::Glob, used);
                if node.has("global") {
                    w.link(Relation::Reexport, used);
                }
            }
            UNKNOWN
        }
        _ => return None,
    })
}

/// A name with any type arguments, by itself or as a member.
fn named<'t>(
    w: &mut Walker<'t>,
    of: Option<ExprId>,
    node: Option<Node<'t>>,
    spaces: Spaces,
) -> ExprId {
    let name = node.find("identifier").or(node);
    let bare = match of {
        Some(of) => w.member(of, name, spaces),
        None => w.name(name, spaces),
    };
    node.find("type_argument_list").parts().into_iter().fold(bare, |of, argument| {
        let argument = type_of(w, Some(argument));
        w.push(Expr::Apply(of, argument))
    })
}

/// A type, where a property of the same name does not count.
fn type_of<'t>(w: &mut Walker<'t>, node: Option<Node<'t>>) -> ExprId {
    w.descend(node, |w, node| match node.kind() {
        "identifier" | "generic_name" => named(w, None, Some(node), Spaces::TYPE),
        "qualified_name" | "alias_qualified_name" => {
            let of = if node.kind() == "qualified_name" {
                type_of(w, node.get("qualifier"))
            } else {
                w.outer("", &[])
            };
            named(w, Some(of), node.get("name"), Spaces::TYPE)
        }
        "nullable_type" | "ref_type" => type_of(w, node.get("type")),
        "array_type" => {
            w.visit(node.get("rank"));
            let element = type_of(w, node.get("type"));
            w.list_of(element)
        }
        _ => w.visit(node),
    })
}

fn instance<'t>(w: &mut Walker<'t>, node: Option<Node<'t>>) -> ExprId {
    let of = type_of(w, node);
    w.instance(of)
}

fn method<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let first = node.get("parameters").part(0);
    let (extends, mut subject) = (w.spelled(first.find("modifier")) == "this", UNKNOWN);
    let function = w.within(ScopeKind::Function, |w| {
        w.except(node, &["name", "returns", "type"]);
        if extends {
            subject = type_of(w, first.get("type"));
        }
        let returned = instance(w, node.get("returns").or(node.get("type")));
        w.declare_return(returned);
    });
    let (kind, spaces) = if node.kind() == "delegate_declaration" {
        (Kind::Type, Spaces::TYPE)
    } else {
        (Kind::Function, Spaces::VALUE)
    };

    w.declare(node.get("name"), node, kind, spaces, function).flags.set(Flags::EXTENDS, extends);
    // An extension method is also a member of its first parameter's type.
    if extends {
        let own = w.name(node.get("name"), spaces);

        w.within(ScopeKind::Extension, |w| {
            w.link(Relation::Subject, subject);
            w.declare(node.get("name"), node, Kind::Import, spaces, own);
        });
    }
    UNKNOWN
}

/// `[Route(Name = x)]` may name `RouteAttribute`, and sets its property.
fn attribute<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let mut class = type_of(w, node.get("name"));
    let mut longer = w.facts.expr(class);
    if let Expr::Name { name, .. } | Expr::Member { name, .. } = &mut longer {
        let short = w.spelled(node.get("name")).rsplit('.').next().unwrap_or_default();
        *name = w.intern(&format!("{short}Attribute"));
        let longer = w.push(longer);
        class = w.push(Expr::Either(class, longer));
    }
    let value = w.instance(class);
    for argument in node.find("attribute_argument_list").parts() {
        w.member(value, argument.get("name").filter(|_| argument.has("=")), Spaces::VALUE);
        w.visit(argument.parts().pop());
    }
    UNKNOWN
}
