//! Rust.

use super::rust_tokens as tokens;
use super::*;

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" | "scoped_identifier" | "self" => path(w, node, Spaces::VALUE),
        "type_identifier" | "scoped_type_identifier" => path(w, node, Spaces::TYPE),
        "string_literal" | "raw_string_literal" | "integer_literal" | "float_literal"
        | "boolean_literal" | "primitive_type" | "unit_type" => PLAIN,
        "lifetime" | "label" | "visibility_modifier" => UNKNOWN,
        "reference_type"
        | "pointer_type"
        | "reference_expression"
        | "parenthesized_expression"
        | "unary_expression"
        | "dynamic_type"
        | "abstract_type"
        | "bracketed_type"
        | "higher_ranked_trait_bound"
        | "else_clause"
        | "unsafe_block"
        | "async_block" => w.children(node),
        "type_binding" => w.visit(node.get("type")),
        "bounded_type" | "trait_bounds" | "qualified_type" => w.either(types_in(Some(node))),
        "generic_type" | "generic_type_with_turbofish" | "generic_function" => {
            let generic = callee(w, node.part(0));
            w.applied(generic, types_in(node.get("type_arguments")))
        }
        "array_type" | "array_expression" => w.list(node.parts()),
        "tuple_type" | "tuple_expression" => w.container("tuple", node.parts()),
        "type_cast_expression" => {
            w.visit(node.get("value"));
            w.typed(node.get("type"))
        }
        "await_expression" => w.of(Expr::Awaited, node.part(0)),
        "try_expression" => w.of(Expr::Each, node.part(0)),
        "index_expression" => {
            w.visit(node.part(1));
            w.of(Expr::Element, node.part(0))
        }
        "field_expression" => w.select(node, ["value", "field"], Spaces::FIELD),
        "call_expression" => {
            let callee = callee(w, node.get("function"));
            w.call(callee, node.get("arguments").parts())
        }
        "struct_expression" => {
            let value = w.typed(node.get("name"));
            for field in node.get("body").parts() {
                let shorthand =
                    field.find("identifier").filter(|_| field.kind().starts_with("shorthand"));
                w.member(value, field.get("field").or(shorthand), Spaces::FIELD);
                w.except(field, &["field"]);
            }
            value
        }
        "block" => w.block(node),
        "expression_statement" if !node.has(";") => w.children(node),
        "if_expression" | "while_expression" => {
            let mut value = UNKNOWN;
            w.within(ScopeKind::Block, |w| {
                w.visit(node.get("condition"));
                value = w.visit(node.get("consequence").or(node.get("body")));
            });
            w.visit(node.get("alternative"));
            value
        }
        "match_expression" => {
            let subject = w.visit(node.get("value"));
            let mut result = UNKNOWN;
            for arm in node.get("body").parts() {
                w.within(ScopeKind::Block, |w| {
                    bind(w, arm.get("pattern").part(0), subject);
                    w.visit(arm.get("pattern").get("condition"));
                    let value = w.visit(arm.get("value"));
                    result = if result == UNKNOWN { value } else { result };
                });
            }
            result
        }
        "for_expression" => w.within(ScopeKind::Block, |w| {
            let each = w.of(Expr::Each, node.get("value"));
            bind(w, node.get("pattern"), each);
            w.visit(node.get("body"));
        }),
        "let_declaration" | "let_condition" => {
            let declared = node.get("type").map(|it| w.typed(it));
            let value = w.visit(node.get("value"));
            w.visit(node.get("alternative"));
            bind(w, node.get("pattern"), declared.unwrap_or(value))
        }
        "closure_expression" => function(w, node, expected),
        "function_type" => {
            w.visit(node.get("trait"));
            function(w, node, UNKNOWN)
        }
        "macro_invocation" => {
            path(w, node.part(0)?, Spaces::MACRO);
            let first = tokens::read(w, node.find("token_tree"));
            if w.spelled(node.part(0)) == "vec" { w.list_of(first) } else { UNKNOWN }
        }
        "attribute" => {
            path(w, node.part(0)?, Spaces::MACRO);
            w.visit(node.get("value"));
            match w.spelled(node.part(0)) {
                "cfg" | "allow" | "expect" | "warn" | "deny" | "doc" => UNKNOWN,
                _ => tokens::read(w, node.get("arguments")),
            }
        }
        _ => return item(w, node),
    })
}

fn item<'t>(w: &mut Walker<'t>, node: Node<'t>) -> Option<ExprId> {
    let (kind, spaces, value) = match node.kind() {
        "function_item" | "function_signature_item" => {
            (Kind::Function, Spaces::VALUE, function(w, node, UNKNOWN))
        }
        "struct_item" | "union_item" | "enum_item" | "enum_variant" => {
            let owner = (node.kind() == "enum_variant").then(|| w.this());
            let declared = w.within(ScopeKind::Type, |w| {
                if let Some(owner) = owner {
                    w.link(Relation::Underlying, owner);
                }
                w.except(node, &["name"]);
            });
            let is_value = owner.is_some()
                || node.get("body").is_none_or(|body| body.kind().starts_with("ordered"));
            (
                Kind::Type,
                if is_value { Spaces::TYPE | Spaces::VALUE } else { Spaces::TYPE },
                declared,
            )
        }
        "trait_item" => {
            let declared = w.within(ScopeKind::Interface, |w| {
                w.link_each(Relation::Base, node.get("bounds").parts());
                w.except(node, &["name", "bounds"]);
            });
            (Kind::Type, Spaces::TYPE, declared)
        }
        "type_item" | "associated_type" => {
            let alias = w.within(ScopeKind::Alias, |w| {
                w.link_each(Relation::Underlying, [node.all("type"), node.all("bounds")].concat());
                w.except(node, &["name", "type", "bounds"]);
            });
            (Kind::Type, Spaces::TYPE, alias)
        }
        "const_item" | "static_item" | "const_parameter" | "field_declaration" => {
            w.visit(node.get("value"));
            let spaces =
                if node.kind() == "field_declaration" { Spaces::FIELD } else { Spaces::VALUE };
            (Kind::Variable, spaces, w.typed(node.get("type")))
        }
        "mod_item" => {
            let module = match node.get("body") {
                Some(body) => w.within(ScopeKind::Module, |w| w.children(body)),
                None => w.out.module(&format!("./{}", w.spelled(node.get("name")))),
            };
            (Kind::Module, Spaces::TYPE, module)
        }
        "macro_definition" => {
            w.within(ScopeKind::Function, |w| {
                for rule in node.parts() {
                    tokens::read(w, rule.get("right"));
                }
            });
            (Kind::Macro, Spaces::MACRO, UNKNOWN)
        }
        "type_parameter" => {
            w.visit(node.get("default_type"));
            (Kind::TypeParameter, Spaces::TYPE, w.visit(node.get("bounds")))
        }
        "where_predicate" => {
            let bounds = w.visit(node.get("bounds"));
            w.visit(node.get("left"));
            w.constrain(node.get("left"), bounds);
            return Some(UNKNOWN);
        }
        "ordered_field_declaration_list" => {
            for (index, field) in node.all("type").into_iter().enumerate() {
                let value = w.typed(field);
                w.declare_at(
                    &index.to_string(),
                    line(field)..=line(field),
                    Kind::Variable,
                    Spaces::FIELD,
                    value,
                );
            }
            return Some(UNKNOWN);
        }
        "impl_item" => {
            return Some(w.within(ScopeKind::Extension, |w| {
                w.link_each(Relation::Subject, node.all("type"));
                w.link_each(Relation::Base, node.all("trait"));
                w.except(node, &["type", "trait"]);
            }));
        }
        "use_declaration" => return Some(import(w, node.get("argument"), None)),
        "extern_crate_declaration" => {
            let module = w.out.module(w.spelled(node.get("name")));
            w.declare(
                node.get("alias").or(node.get("name")),
                node,
                Kind::Import,
                Spaces::TYPE,
                module,
            );
            return Some(UNKNOWN);
        }
        _ => return None,
    };
    w.declare(node.get("name"), node, kind, spaces, value);
    Some(UNKNOWN)
}

/// The parts of a list of bounds or arguments, less its lifetimes.
fn types_in(list: Option<Node<'_>>) -> Vec<Node<'_>> {
    list.parts().into_iter().filter(|it| it.kind() != "lifetime").collect()
}

/// One segment of a path, after those that `of` stands for.
pub(super) fn segment<'t>(
    w: &mut Walker<'t>,
    of: Option<ExprId>,
    node: Node<'t>,
    spaces: Spaces,
) -> ExprId {
    let module = w.nearest(|kind| kind == ScopeKind::Module);
    let line = line(node);
    match (w.spelled(node), of) {
        ("crate" | "$crate", _) => w.module("crate"),
        ("self", None) if spaces == Spaces::VALUE => w.this(),
        ("self", _) => of.unwrap_or_else(|| w.push(Expr::Declared(module))),
        ("Self", _) => w.this(),
        ("super", _) => {
            let of = of.unwrap_or_else(|| w.push(Expr::Declared(module)));
            w.member_at(of, "super", line, Spaces::TYPE)
        }
        (name, _) if name.starts_with('$') => UNKNOWN,
        (name, Some(of)) => w.member_at(of, name, line, spaces),
        (name, None) => w.name_at(name, line, spaces),
    }
}

fn path<'t>(w: &mut Walker<'t>, node: Node<'t>, spaces: Spaces) -> ExprId {
    path_after(w, None, node, spaces)
}

fn path_after<'t>(
    w: &mut Walker<'t>,
    prefix: Option<ExprId>,
    node: Node<'t>,
    spaces: Spaces,
) -> ExprId {
    w.descend(node, |w, node| match node.get("name") {
        _ if node.child_count() == 0 => segment(w, prefix, node, spaces),
        Some(name) if node.kind().starts_with("scoped") => {
            let of = node.get("path").map(|it| path_after(w, prefix, it, Spaces::TYPE));
            segment(w, of, name, spaces)
        }
        _ => w.visit(node),
    })
}

/// What is called, where a name after a dot is a method's and not a field's.
fn callee<'t>(w: &mut Walker<'t>, node: Option<Node<'t>>) -> ExprId {
    match node {
        Some(node) if node.kind() == "field_expression" => {
            w.select(node, ["value", "field"], Spaces::VALUE)
        }
        _ => w.visit(node),
    }
}

fn import<'t>(w: &mut Walker<'t>, node: Option<Node<'t>>, prefix: Option<ExprId>) -> ExprId {
    w.descend(node, |w, node| {
        match node.kind() {
            "use_list" => {
                for part in node.parts() {
                    import(w, Some(part), prefix);
                }
            }
            "scoped_use_list" => {
                let prefix =
                    node.get("path").map(|it| path_after(w, prefix, it, Spaces::TYPE)).or(prefix);
                import(w, node.get("list"), prefix);
            }
            "use_wildcard" => {
                let module = node
                    .part(0)
                    .map(|it| path_after(w, prefix, it, Spaces::TYPE))
                    .or(prefix)
                    .unwrap_or(UNKNOWN);
                w.link(Relation::Glob, module);
                w.link(Relation::Reexport, module);
            }
            kind => {
                let named = node.get("path").filter(|_| kind == "use_as_clause").unwrap_or(node);
                let value = path_after(w, prefix, named, Spaces::all());
                let name = node.get("alias").or(named.get("name")).unwrap_or(named);
                // `use a::b::{self}` declares `b`.
                let own = w.facts.expr(value).mention().filter(|_| name.kind() == "self");
                let decl = w.declare(name, node, Kind::Import, Spaces::all(), value);
                if let Some((own, _)) = own {
                    (decl.name, decl.spaces) = (own, Spaces::TYPE);
                }
            }
        }
        UNKNOWN
    })
}

fn function<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> ExprId {
    w.within(ScopeKind::Function, |w| {
        w.visit(node.get("type_parameters"));
        w.visit(node.find("where_clause"));
        let parameters =
            node.get("parameters").parts().into_iter().filter(|it| it.kind() != "attribute_item");
        let parameters = parameters
            .filter(|&it| it.kind() != "self_parameter" && w.spelled(it.get("pattern")) != "self");
        for (index, parameter) in Vec::from_iter(parameters).into_iter().enumerate() {
            let (pattern, value) = match (parameter.kind(), node.kind()) {
                ("parameter", _) => (parameter.get("pattern"), w.typed(parameter.get("type"))),
                (_, "closure_expression") => {
                    (Some(parameter), w.push(Expr::Parameter(expected, index as u8)))
                }
                _ => (None, w.typed(parameter)),
            };
            let name = pattern.filter(|&it| is_identifier(it));
            w.parameter(name, parameter, value);
            bind(w, pattern.filter(|_| name.is_none()), value);
        }
        w.return_type(node.get("return_type"));
        let value = w.visit(node.get("body"));
        if node.kind() == "closure_expression" {
            w.returns(value);
        }
    })
}

fn bind<'t>(w: &mut Walker<'t>, pattern: Option<Node<'t>>, value: ExprId) -> ExprId {
    w.descend(pattern, |w, pattern| {
        let parts = pattern.parts();
        match pattern.kind() {
            // By custom a constant or a variant has a capital, and a variable none.
            "identifier" if !w.spelled(pattern).starts_with(char::is_uppercase) => {
                w.variable(pattern, value);
            }
            "ref_pattern" | "mut_pattern" | "reference_pattern" | "or_pattern"
            | "captured_pattern" => {
                for part in parts {
                    bind(w, Some(part), value);
                }
            }
            "tuple_pattern" | "slice_pattern" => {
                for (index, part) in parts.into_iter().enumerate() {
                    let nth = w.push(Expr::Nth(value, index as u8));
                    bind(w, Some(part), nth);
                }
            }
            "tuple_struct_pattern" | "struct_pattern" => bind_fields(w, pattern, value),
            _ => _ = w.visit(pattern),
        }
        UNKNOWN
    })
}

fn bind_fields<'t>(w: &mut Walker<'t>, pattern: Node<'t>, value: ExprId) {
    let (name, named) = (pattern.get("type"), w.typed(pattern.get("type")));
    // A struct's arguments are known from the value, and a variant's fields from its name.
    let whole =
        if name.is_some_and(is_identifier) { w.push(Expr::Either(value, named)) } else { named };
    for (index, part) in pattern.parts().into_iter().skip(1).enumerate() {
        let field = match (w.spelled(name), part.get("name")) {
            ("Some" | "Ok", _) => w.push(Expr::Each(value)),
            ("Err", _) => w.push(Expr::Nth(value, 1)),
            (_, Some(field)) if part.kind() == "field_pattern" => {
                w.member(whole, field, Spaces::FIELD)
            }
            _ => w.member_at(whole, &index.to_string(), line(part), Spaces::FIELD),
        };
        if part.kind() != "field_pattern" {
            bind(w, Some(part), field);
        } else if part.get("pattern").is_some() {
            bind(w, part.get("pattern"), field);
        } else {
            w.declare(part.get("name"), part, Kind::Variable, Spaces::VALUE, field);
        }
    }
}
