//! Go.

use super::*;

const ANY: Spaces = Spaces::VALUE.union(Spaces::TYPE);

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" | "type_identifier" | "package_identifier" => w.name(node, ANY),
        "selector_expression" => w.select(node, ["operand", "field"], ANY),
        "qualified_type" => w.select(node, ["package", "name"], ANY),
        "interpreted_string_literal"
        | "raw_string_literal"
        | "int_literal"
        | "float_literal"
        | "true"
        | "false" => PLAIN,
        "pointer_type"
        | "parenthesized_type"
        | "parenthesized_expression"
        | "type_elem"
        | "type_constraint" => w.children(node),
        "literal_element" => w.expecting(node.part(0), expected),
        "unary_expression" if w.spelled(node.get("operator")) == "<-" => {
            w.of(Expr::Each, node.get("operand"))
        }
        "unary_expression" => w.expecting(node.get("operand"), expected),
        "slice_expression" => w.each(node.parts())[..].first().copied()?,
        "index_expression" => {
            w.visit(node.get("index"));
            w.of(Expr::Element, node.get("operand"))
        }
        "slice_type" | "array_type" | "implicit_length_array_type" | "channel_type" => {
            let element = w.children(node);
            w.list_of(element)
        }
        "map_type" => w.container("map", node.parts()),
        "generic_type" => {
            let generic = w.visit(node.get("type"));
            w.applied(generic, node.get("type_arguments").parts())
        }
        "type_assertion_expression" | "type_conversion_expression" => {
            w.visit(node.get("operand"));
            w.typed(node.get("type"))
        }
        "call_expression" => {
            let mut arguments = node.get("arguments").parts();
            if matches!(w.spelled(node.get("function")), "new" | "make" | "append")
                && !arguments.is_empty()
            {
                w.each(arguments.split_off(1));
                return Some(w.typed(arguments[0]));
            }
            let callee = w.visit(node.get("function"));
            let callee = w.applied(callee, node.get("type_arguments").parts());
            w.call(callee, arguments)
        }
        "composite_literal" => {
            let value = w.typed(node.get("type"));
            w.expecting(node.get("body"), value)
        }
        "literal_value" => literal(w, node, expected),
        "struct_type" | "interface_type" => w.within(kind_of(node), |w| members(w, node)),
        "func_literal" | "function_type" => function(w, node),
        "function_declaration" | "method_elem" => declare_function(w, node),
        "method_declaration" => w.within(ScopeKind::Extension, |w| {
            let receiver = node.get("receiver").part(0);
            let pointed = receiver
                .get("type")
                .map(|it| if it.kind() == "pointer_type" { it.part(0).unwrap_or(it) } else { it });
            for parameter in pointed.get("type_arguments").parts() {
                w.type_parameter(parameter, parameter, UNKNOWN);
            }
            w.link_each(Relation::Subject, pointed.into_iter().collect());
            declare_function(w, node);
        }),
        "type_spec" | "type_alias" => {
            let of = node.get("type")?;
            let has_body = matches!(of.kind(), "struct_type" | "interface_type");
            let kind = if node.kind() == "type_alias" && !has_body {
                ScopeKind::Alias
            } else {
                kind_of(of)
            };
            let declared = w.within(kind, |w| {
                w.visit(node.get("type_parameters"));
                if has_body { members(w, of) } else { w.link_each(Relation::Underlying, vec![of]) }
            });
            w.declare(node.get("name"), node, Kind::Type, ANY, declared);
            UNKNOWN
        }
        "type_parameter_declaration" => {
            let bound = w.visit(node.get("type"));
            for name in node.all("name") {
                w.type_parameter(name, node, bound);
            }
            UNKNOWN
        }
        "var_spec" | "const_spec" => {
            let declared = node.get("type").map(|it| w.typed(it));
            bind(w, node, node.all("name"), node.get("value").parts(), declared)
        }
        "short_var_declaration" => {
            bind(w, node, node.get("left").parts(), node.get("right").parts(), None)
        }
        "receive_statement" if node.has(":=") => {
            bind(w, node, node.get("left").parts(), node.all("right"), None)
        }
        "range_clause" if node.has(":=") => {
            let of = w.visit(node.get("right"));
            for (name, make) in
                node.get("left").parts().into_iter().zip([Expr::Each, Expr::Element])
            {
                let value = w.push(make(of));
                w.variable(name, value);
            }
            UNKNOWN
        }
        "type_switch_statement" => w.within(ScopeKind::Block, |w| {
            w.visit(node.get("initializer"));
            let value = w.visit(node.get("value"));
            for case in node.parts().into_iter().filter(|it| it.kind().ends_with("_case")) {
                w.within(ScopeKind::Block, |w| {
                    let types = w.each(case.all("type"));
                    let value = if let [only] = types[..] { w.instance(only) } else { value };
                    for name in node.get("alias").parts() {
                        w.variable(name, value);
                    }
                    w.except(case, &["type"]);
                });
            }
        }),
        "block"
        | "if_statement"
        | "for_statement"
        | "expression_switch_statement"
        | "expression_case"
        | "default_case"
        | "communication_case" => w.block(node),
        "package_clause" => {
            w.out.enter_module(w.spelled(node.part(0)), line(node)..=line(node));
            UNKNOWN
        }
        "import_spec" => {
            let path = w.spelled(node.get("path")).trim_matches(['"', '`']);
            let package = w.module(path);
            match node.get("name").map_or_else(|| package_name(path), |name| w.spelled(name)) {
                "." => w.link(Relation::Glob, package),
                name => _ = w.declare_at(name, line(node)..=line(node), Kind::Import, ANY, package),
            }
            UNKNOWN
        }
        _ => return None,
    })
}

/// What a package is by custom called: `yaml` for `gopkg.in/yaml.v3` or `x/go-yaml/v2`.
fn package_name(path: &str) -> &str {
    let is_version = |part: &str| {
        part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok_and(|it| it > 1))
    };
    let last = path.rsplit('/').find(|part| !is_version(part)).unwrap_or(path);
    last.split(['.', '-']).find(|&part| part != "go").unwrap_or(last)
}

fn kind_of(node: Node<'_>) -> ScopeKind {
    if node.kind() == "interface_type" { ScopeKind::Interface } else { ScopeKind::Type }
}

fn members<'t>(w: &mut Walker<'t>, node: Node<'t>) {
    for member in node.find("field_declaration_list").unwrap_or(node).parts() {
        match member.kind() {
            "type_elem" => w.link_each(Relation::Base, member.parts()),
            "field_declaration" => {
                let (mut names, of) = (member.all("name"), member.get("type"));
                let value = w.typed(of);
                if names.is_empty() {
                    w.link(Relation::Base, value);
                    let bare = of.get("type").or(of);
                    names.extend(bare.get("name").or(bare));
                }
                for name in names {
                    w.declare(name, member, Kind::Variable, ANY, value);
                }
            }
            _ => _ = w.visit(member),
        }
    }
}

/// The braces of a composite literal, in which a key is a field unless the type is a container.
fn literal<'t>(w: &mut Walker<'t>, node: Node<'t>, value: ExprId) -> ExprId {
    let is_container = matches!(w.facts.expr(w.facts.head(value)), Expr::Outer(_));
    let element = w.push(Expr::Element(value));
    for part in node.parts() {
        match part.get("key").part(0) {
            Some(key) if key.kind() == "identifier" && !is_container => w.key(value, key),
            key => w.visit(key),
        };
        w.expecting(
            if part.kind() == "keyed_element" { part.get("value") } else { Some(part) },
            element,
        );
    }
    value
}

fn bind<'t>(
    w: &mut Walker<'t>,
    whole: Node<'t>,
    names: Vec<Node<'t>>,
    values: Vec<Node<'t>>,
    declared: Option<ExprId>,
) -> ExprId {
    let (values, count) = (w.each(values), names.len());
    for (index, name) in names.into_iter().enumerate() {
        let value = declared.unwrap_or_else(|| match values[..] {
            [only] if count > 1 => w.push(Expr::Nth(only, index as u8)),
            _ => values.get(index).copied().unwrap_or(UNKNOWN),
        });
        w.declare(name, whole, Kind::Variable, ANY, value);
    }
    UNKNOWN
}

fn declare_function<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let function = function(w, node);
    w.declare(node.get("name"), node, Kind::Function, ANY, function);
    UNKNOWN
}

fn function<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    w.within(ScopeKind::Function, |w| {
        w.visit(node.get("type_parameters"));
        // A parameter's name hides nothing until the body begins.
        let parameters = listed(w, node.get("parameters"));
        let results = match node.get("result") {
            Some(list) if list.kind() == "parameter_list" => listed(w, Some(list)),
            only => only.into_iter().map(|only| (None, w.typed(only))).collect(),
        };
        let returned = match Vec::from_iter(results.iter().map(|result| result.1))[..] {
            [only] => only,
            ref several => w.outer("tuple", several),
        };
        w.link(Relation::Returns, returned);
        let receiver = node.get("receiver").part(0).get("name").map(|name| (Some(name), w.this()));
        for (name, value) in results.into_iter().chain(receiver) {
            if let Some(name) = name {
                w.variable(name, value);
            }
        }
        for (name, value) in parameters {
            w.parameter(name, name.unwrap_or(node), value);
        }
        w.children(node.get("body"));
    })
}

fn listed<'t>(w: &mut Walker<'t>, list: Option<Node<'t>>) -> Vec<(Option<Node<'t>>, ExprId)> {
    let mut found = Vec::new();
    for parameter in list.parts() {
        let (mut value, names) = (w.typed(parameter.get("type")), parameter.all("name"));
        if parameter.kind() == "variadic_parameter_declaration" {
            value = w.list_of(value);
        }
        if names.is_empty() {
            found.push((None, value));
        }
        found.extend(names.into_iter().map(|name| (Some(name), value)));
    }
    found
}
