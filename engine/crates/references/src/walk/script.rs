//! JavaScript and TypeScript.

use super::script_modules as modules;
use super::*;

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "member_expression" if modules::is_exports(w, node.get("object")) => {
            let module = w.push(Expr::Declared(FILE));
            w.member(module, node.get("property"), Spaces::VALUE)
        }
        "identifier" => w.name(node, Spaces::VALUE),
        "member_expression" | "nested_identifier" => {
            w.select(node, ["object", "property"], Spaces::VALUE)
        }
        "this" | "this_type" => w.this(),
        "super" => w.base(),
        "string" | "number" | "true" | "false" | "null" | "undefined" | "regex" => PLAIN,
        "statement_identifier" => UNKNOWN,
        "template_string" => {
            w.children(node);
            PLAIN
        }
        "parenthesized_expression" | "await_expression" | "non_null_expression" => {
            w.expecting(node.part(0), expected)
        }
        "as_expression" | "satisfies_expression" => {
            let declared = w.typed(node.part(1));
            let value = w.expecting(node.part(0), declared);
            if node.part(1).is_some() && node.has("as") { declared } else { value }
        }
        "ternary_expression" => {
            w.visit(node.get("condition"));
            let [yes, no] =
                ["consequence", "alternative"].map(|side| w.expecting(node.get(side), expected));
            w.push(Expr::Either(yes, no))
        }
        "binary_expression" => match w.spelled(node.get("operator")) {
            "||" | "??" => w.either(node.parts()),
            "instanceof" => {
                let instance = w.of(Expr::New, node.get("right"));
                w.visit(node.get("left"));
                w.narrow(node.get("left"), instance);
                PLAIN
            }
            _ => w.children(node),
        },
        "array" => w.list(node.parts()),
        "subscript_expression" => {
            w.visit(node.get("index"));
            w.of(Expr::Element, node.get("object"))
        }
        "call_expression" | "new_expression" => {
            if let Some(module) = modules::required(w, node) {
                return Some(module);
            }
            let callee = w.visit(node.get("function").or(node.get("constructor")));
            if w.spelled(node.get("function")) == "super" {
                w.construct(callee, node);
            }
            let callee = w.applied(callee, node.get("type_arguments").parts());
            let result = w.call(callee, node.get("arguments").parts());
            if node.kind() == "new_expression" { w.push(Expr::New(callee)) } else { result }
        }
        "jsx_opening_element" | "jsx_self_closing_element" => element(w, node),
        "jsx_expression" => w.expecting(node.part(0), expected),
        "object" => object(w, node, expected),
        "assignment_expression" => assignment(w, node),
        "variable_declarator" => declarator(w, node),
        "statement_block" | "for_statement" | "switch_body" => w.block(node),
        "for_in_statement" | "catch_clause" => w.within(ScopeKind::Block, |w| {
            let each = w.of(Expr::Each, node.get("right"));
            match node.get("kind").is_some() || node.kind() == "catch_clause" {
                true => bind(
                    w,
                    node.get("left").or(node.get("parameter")),
                    if node.has("in") { PLAIN } else { each },
                ),
                false => w.visit(node.get("left")),
            };
            w.except(node, &["left", "right", "parameter"]);
        }),
        "return_statement" => {
            let function = w.nearest(|kind| kind == ScopeKind::Function);
            let declared = if w.infers { UNKNOWN } else { w.push(Expr::Declared(function)) };
            let wanted = w.push(Expr::Call(declared, UNKNOWN));
            let value = w.expecting(node.part(0), wanted);
            w.returns(value)
        }
        "arrow_function"
        | "function_expression"
        | "generator_function"
        | "function_type"
        | "constructor_type"
        | "construct_signature" => function(w, node, expected),
        "function_declaration" | "generator_function_declaration" | "function_signature" => {
            declare_function(w, node)
        }
        "call_signature" => {
            let function = function(w, node, UNKNOWN);
            w.link(Relation::Underlying, function);
            UNKNOWN
        }
        "method_definition" | "method_signature" | "abstract_method_signature" => {
            let function = function(w, node, expected);
            let decl = declare_member(w, node.get("name"), node, Kind::Function, function);
            decl.flags.set(Flags::PROPERTY, node.has("get") || node.has("set"));
            UNKNOWN
        }
        "public_field_definition" | "field_definition" | "property_signature" => {
            w.each(node.all("decorator"));
            let declared = node.get("type").map(|it| w.typed(it));
            let value = w.expecting(node.get("value"), declared.unwrap_or(UNKNOWN));
            let name = node.get("name").or(node.get("property"));
            let decl = declare_member(
                w,
                name,
                node,
                kind_of(node.get("value")),
                declared.unwrap_or(value),
            );
            decl.flags.set(Flags::TYPED, declared.is_some());
            UNKNOWN
        }
        "class" | "class_declaration" | "abstract_class_declaration" => {
            let class = w.within(ScopeKind::Type, |w| w.except(node, &["name"]));
            if let Some(name) = node.get("name") {
                w.declare(name, node, Kind::Type, Spaces::TYPE | Spaces::VALUE, class);
            }
            class
        }
        "class_heritage" if !node.has("extends") => return None,
        "class_heritage" | "implements_clause" | "extends_type_clause" => {
            w.link_each(Relation::Base, node.parts());
            UNKNOWN
        }
        "extends_clause" => {
            let base = w.visit(node.get("value"));
            let base = w.applied(base, node.get("type_arguments").parts());
            w.link(Relation::Base, base);
            UNKNOWN
        }
        "program" | "import_statement" | "export_statement" | "internal_module" | "module" => {
            return modules::visit(w, node);
        }
        _ => return script_types::visit(w, node),
    })
}

/// What a name is that is given this value.
pub(super) fn kind_of(value: Option<Node<'_>>) -> Kind {
    match value.map(|it| it.kind()) {
        Some("arrow_function" | "function_expression" | "generator_function") => Kind::Function,
        Some("class") => Kind::Type,
        _ => Kind::Variable,
    }
}

fn declare_member<'w, 't>(
    w: &'w mut Walker<'t>,
    name: Option<Node<'t>>,
    whole: Node<'t>,
    kind: Kind,
    value: ExprId,
) -> &'w mut Decl {
    let name = match name.map(|it| it.kind()) {
        Some("string") => name.part(0),
        Some("computed_property_name") => {
            w.children(name);
            None
        }
        _ => name,
    };
    let decl = w.declare(name, whole, kind, Spaces::VALUE, value);
    decl.flags.set(Flags::STATIC, whole.has("static"));
    decl
}

fn object<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> ExprId {
    let literal = w.within(ScopeKind::Literal, |w| {
        if expected != UNKNOWN {
            w.link(Relation::Base, expected);
        }
        for part in node.parts() {
            let (key, value) = (part.get("key").or(part.get("name")), part.get("value"));
            let takes_parameters = part.kind() == "method_definition"
                || kind_of(value) == Kind::Function
                || value.is_some_and(|it| it.kind() == "object");
            let wanted = match key
                .filter(|&key| takes_parameters && expected != UNKNOWN && is_identifier(key))
            {
                Some(key) => w.member(expected, key, Spaces::VALUE),
                None => UNKNOWN,
            };
            match part.kind() {
                "pair" => {
                    let given = w.expecting(value, wanted);
                    declare_member(w, key, part, kind_of(value), given);
                }
                "shorthand_property_identifier" => {
                    let given = w.name(part, Spaces::VALUE);
                    w.declare(part, part, Kind::Import, Spaces::VALUE, given);
                }
                "spread_element" => w.link_each(Relation::Underlying, part.parts()),
                _ => _ = w.expecting(part, wanted),
            }
        }
    });
    w.instance(literal)
}

/// An assignment can export, or give a class or a prototype a member.
fn assignment<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let (left, right) = (node.get("left"), node.get("right"));
    if let Some(value) = modules::assigned(w, node) {
        return value;
    }
    let (object, Some(name)) = (left.get("object"), left.get("property")) else {
        let target = w.visit(left);
        let value = w.expecting(right, target);
        w.narrow(left, value);
        return value;
    };
    let kind = kind_of(right);
    if w.spelled(object) == "this" || kind == Kind::Variable {
        let target = w.visit(left);
        let value = w.expecting(right, target);
        if w.spelled(object) == "this" && w.this_type().is_some() {
            w.assign_field(name, Spaces::VALUE, value);
        }
        return value;
    }
    let subject = if w.spelled(object.get("property")) == "prototype" {
        object.get("object")
    } else {
        object
    };
    let (subject, mut value) = (w.visit(subject), UNKNOWN);
    w.within(ScopeKind::Extension, |w| {
        w.link(Relation::Subject, subject);
        value = w.visit(right);
        w.declare(name, node, kind, Spaces::VALUE, value);
    });
    value
}

fn bind<'t>(w: &mut Walker<'t>, pattern: Option<Node<'t>>, value: ExprId) -> ExprId {
    w.descend(pattern, |w, pattern| {
        match pattern.kind() {
            "identifier" => _ = w.variable(pattern, value),
            "shorthand_property_identifier_pattern" => {
                let member = w.member(value, pattern, Spaces::VALUE);
                // At the top of a file, this is how the parts of a namespace object are imported.
                let kind = if w.scope == FILE { Kind::Import } else { Kind::Variable };
                w.declare(pattern, pattern, kind, Spaces::VALUE, member);
            }
            "pair_pattern" => {
                let member = match pattern.get("key") {
                    Some(key) if is_identifier(key) => w.member(value, key, Spaces::VALUE),
                    key => {
                        w.visit(key);
                        UNKNOWN
                    }
                };
                bind(w, pattern.get("value"), member);
            }
            "assignment_pattern" | "object_assignment_pattern" => {
                w.visit(pattern.get("right"));
                bind(w, pattern.get("left"), value);
            }
            "object_pattern" | "rest_pattern" => {
                for part in pattern.parts() {
                    bind(w, Some(part), value);
                }
            }
            "array_pattern" => {
                for (index, part) in pattern.parts().into_iter().enumerate() {
                    let nth = w.push(Expr::Nth(value, index as u8));
                    bind(w, Some(part), nth);
                }
            }
            _ => _ = w.visit(pattern),
        }
        UNKNOWN
    })
}

fn function<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> ExprId {
    w.within(ScopeKind::Function, |w| {
        if node.kind() != "arrow_function" {
            w.outer_this = None;
        }
        w.visit(node.get("type_parameters"));
        if let Some(name) = node.get("name").filter(|_| kind_of(Some(node)) == Kind::Function) {
            let itself = w.out.push(Expr::Declared(w.scope));
            w.declare(name, node, Kind::Function, Spaces::VALUE, itself);
        }
        let parameters = [node.all("parameter"), node.get("parameters").parts()].concat();
        for (index, parameter) in parameters.into_iter().enumerate() {
            w.each(parameter.all("decorator"));
            w.visit(parameter.get("value"));
            let value = match parameter.get("type") {
                Some(declared) => w.typed(declared),
                None => w.push(Expr::Parameter(expected, index as u8)),
            };
            let pattern = parameter.get("pattern").unwrap_or(parameter);
            w.parameter(Some(pattern).filter(|&it| is_identifier(it)), pattern, value);
            if !is_identifier(pattern) {
                bind(w, Some(pattern), value);
            } else if parameter.has("accessibility_modifier") || parameter.has("readonly") {
                w.assign_field(pattern, Spaces::VALUE, value).flags |= Flags::TYPED;
            }
        }
        let declared = w.return_type(node.get("return_type").or(node.get("type")));
        match node.get("body") {
            Some(body) if body.kind() == "statement_block" => w.children(body),
            None => UNKNOWN,
            body => {
                let wanted =
                    if w.infers { w.push(Expr::Call(expected, UNKNOWN)) } else { declared };
                let value = w.expecting(body, wanted);
                w.returns(value)
            }
        };
    })
}

/// A JSX tag, whose attributes are members of what its component takes.
fn element<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    // A name in lower case is HTML's.
    let name = node
        .get("name")
        .filter(|&it| it.kind() != "identifier" || !w.spelled(it).starts_with(char::is_lowercase));
    let component = if name.is_some() { w.visit(name) } else { PLAIN };
    let props = w.push(Expr::Parameter(component, 0));
    w.visit(node.get("type_arguments"));
    for attribute in node.all("attribute") {
        let is_named = attribute.kind() == "jsx_attribute";
        let wanted = w.member(props, attribute.part(0).filter(|_| is_named), Spaces::VALUE);
        w.expecting(attribute.part(usize::from(is_named)), wanted);
    }
    PLAIN
}

fn declarator<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let declared = node.get("type").map(|it| w.typed(it));
    let value = w.expecting(node.get("value"), declared.unwrap_or(UNKNOWN));
    let first = w.facts.decls.len();
    bind(w, node.get("name"), declared.unwrap_or(value));
    let is_hoisted = node.parent().is_some_and(|it| it.kind() == "variable_declaration");
    let scope = if is_hoisted { w.nearest(|kind| kind != ScopeKind::Block) } else { w.scope };
    let kind = match modules::is_import(w, value) {
        true => Kind::Import,
        false => kind_of(node.get("value").filter(|_| node.get("name").is_some_and(is_identifier))),
    };
    for decl in w.facts.decls[first..].iter_mut() {
        decl.length = (node.end_position().row as u32 + 1).saturating_sub(decl.line);
        (decl.scope, decl.kind) = (scope, if decl.kind == Kind::Import { decl.kind } else { kind });
    }
    UNKNOWN
}

fn declare_function<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let (name, mut value) = (node.get("name"), UNKNOWN);
    // By custom a function with a capital that sets up `this` is a constructor.
    if w.spelled(name).starts_with(char::is_uppercase) && w.spelled(node).contains("this.") {
        let subject = w.name(name, Spaces::VALUE);
        w.within(ScopeKind::Extension, |w| {
            w.link(Relation::Subject, subject);
            value = function(w, node, UNKNOWN);
        });
    } else {
        value = function(w, node, UNKNOWN);
    }
    w.declare(name, node, Kind::Function, Spaces::VALUE, value);
    value
}
