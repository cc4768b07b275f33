//! Kotlin.

use super::*;

const READ: Spaces = Spaces::VALUE.union(Spaces::TYPE);
const CALLED: Spaces = Spaces::CALL.union(Spaces::TYPE);

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" | "navigation_expression" => named(w, node, READ),
        "callable_reference" => {
            let name = node.find("identifier");
            match node.find("user_type").map(|of| w.visit(of)) {
                Some(of) => w.member(of, name, Spaces::all()),
                None => w.name(name, Spaces::all()),
            }
        }
        "this_expression" => match node.part(0) {
            // The label of `this@Outer` is a class's, and any other a function's.
            Some(label) if w.spelled(label).starts_with(char::is_uppercase) => {
                let class = w.name(label, Spaces::TYPE);
                w.instance(class)
            }
            Some(_) => UNKNOWN,
            None => w.this(),
        },
        "super_expression" => w.base(),
        "number_literal" | "float_literal" => PLAIN,
        "string_literal" | "multiline_string_literal" => {
            // The grammar leaves `$name` as text.
            for (line, text) in (line(node)..).zip(w.spelled(node).lines()) {
                let names = text
                    .split('$')
                    .skip(1)
                    .filter_map(|rest| rest.split(|c| !words::is_letter(c)).next());
                for name in names.filter(|name| !name.is_empty()) {
                    w.name_at(name, line, Spaces::VALUE);
                }
            }
            w.children(node);
            PLAIN
        }
        "user_type" => node.parts().into_iter().fold(None, |of, part| match (part.kind(), of) {
            ("identifier", None) => Some(w.name(part, Spaces::TYPE)),
            ("identifier", Some(of)) => Some(w.member(of, part, Spaces::TYPE)),
            ("type_arguments", Some(of)) => Some(w.applied(of, part.parts())),
            _ => {
                w.visit(part);
                of
            }
        })?,
        "nullable_type"
        | "type_projection"
        | "parenthesized_type"
        | "parenthesized_expression"
        | "unary_expression"
        | "annotated_expression" => w.children(node),
        "annotated_lambda" | "value_argument" => w.expecting(node.parts().pop(), expected),
        "constructor_invocation" | "explicit_delegation" | "delegation_specifier" => {
            let first = w.each(node.parts()).first().copied()?;
            if node.kind() == "delegation_specifier" {
                w.link(Relation::Base, first);
            }
            first
        }
        "as_expression" | "is_expression" => {
            w.visit(node.get("left"));
            let value = w.typed(node.get("right"));
            w.narrow(node.get("left"), value);
            value
        }
        "binary_expression" if w.spelled(node.get("operator")) == "?:" => w.either(node.parts()),
        "index_expression" => {
            let of = w.each(node.parts()).first().copied()?;
            w.push(Expr::Element(of))
        }
        "infix_expression" => {
            let left = w.visit(node.part(0));
            let callee = w.member(left, node.part(1), Spaces::CALL);
            w.call(callee, node.parts().into_iter().skip(2).collect())
        }
        "call_expression" => {
            let callee = named(w, node.part(0)?, CALLED);
            let callee = w.applied(callee, node.find("type_arguments").parts());
            let mut arguments = node.find("value_arguments").parts();
            for named in arguments.iter().filter(|it| it.has("=")) {
                w.member(callee, named.part(0), Spaces::FIELD);
            }
            arguments.extend(node.find("annotated_lambda"));
            w.call(callee, arguments)
        }
        "lambda_literal" => w.within(ScopeKind::Function, |w| {
            // The lambda may have a receiver, whose members are then in scope.
            w.link(Relation::Glob, UNKNOWN);
            let parameters = node.find("lambda_parameters");
            for (index, parameter) in parameters.parts().into_iter().enumerate() {
                let value = w.push(Expr::Parameter(expected, index as u8));
                bind(w, parameter, parameter, value);
            }
            if parameters.is_none() {
                let value = w.push(Expr::Parameter(expected, 0));
                w.declare_at("it", line(node)..=line(node), Kind::Variable, Spaces::VALUE, value);
            }
            w.besides(node, &[parameters]);
        }),
        "block" | "when_expression" => w.block(node),
        "when_entry" => w.within(ScopeKind::Block, |w| {
            let test = node.find("type_test").filter(|it| it.has("is"));
            let value = w.typed(test.parts().pop());
            w.narrow(node.parent().find("when_subject").part(0), value);
            w.besides(node, &[test]);
        }),
        "for_statement" | "catch_block" => w.within(ScopeKind::Block, |w| {
            let mut parts = node.parts();
            let Some(at) = parts
                .iter()
                .position(|it| it.kind().ends_with("variable_declaration") || is_identifier(*it))
            else {
                return;
            };
            let name = parts.remove(at);
            let make = if node.kind() == "catch_block" { Expr::Instance } else { Expr::Each };
            let value = w.of(make, (at < parts.len()).then(|| parts.remove(at)));
            bind(w, name, name, value);
            w.each(parts);
        }),
        "property_declaration" | "when_subject" => {
            let (names, rest): (Vec<_>, Vec<_>) = node
                .parts()
                .into_iter()
                .partition(|it| it.kind().ends_with("variable_declaration"));
            let given = node.find("=").and_then(|it| it.next_named_sibling());
            let value = w.visit(given);
            extending(w, node, |w| {
                w.within(ScopeKind::Function, |w| {
                    w.each(rest.into_iter().filter(|&it| Some(it) != given).collect())
                });
                for name in names {
                    bind(w, name, node, value);
                }
            })
        }
        "parameter" | "class_parameter" => {
            let name = node.find("identifier");
            let declared = name.and_then(|it| it.next_named_sibling());
            let value = w.typed(declared);
            w.besides(node, &[name, declared]);
            if node.kind() == "parameter" {
                w.parameter(name, node, value);
            } else {
                w.declare(name, node, Kind::Variable, Spaces::VALUE | Spaces::FIELD, value);
            }
            UNKNOWN
        }
        "type_parameter" => {
            let bound = w.visit(node.find("user_type"));
            w.type_parameter(node.find("identifier"), node, bound)
        }
        "function_declaration" => extending(w, node, |w| {
            let function = function(w, node);
            w.declare(node.get("name"), node, Kind::Function, Spaces::CALL, function);
        }),
        "anonymous_function" | "secondary_constructor" | "anonymous_initializer" => {
            function(w, node)
        }
        "class_declaration" | "object_declaration" | "object_literal" | "companion_object"
        | "enum_entry" => {
            let name = node.find("identifier");
            let owner = w.this();
            let declared = w.within(
                if node.has("interface") { ScopeKind::Interface } else { ScopeKind::Type },
                |w| {
                    if node.kind() == "enum_entry" {
                        w.link(Relation::Underlying, owner);
                    }
                    w.besides(node, &[name]);
                },
            );
            if node.kind() == "companion_object" {
                w.link(Relation::Underlying, declared);
            }
            if let Some(name) = name {
                w.declare(name, node, Kind::Type, Spaces::TYPE, declared);
            }
            w.instance(declared)
        }
        "type_alias" => {
            let alias = w.within(ScopeKind::Alias, |w| {
                w.visit(node.find("type_parameters"));
                w.link_each(Relation::Underlying, node.parts().pop().into_iter().collect());
            });
            w.declare(node.get("type"), node, Kind::Type, Spaces::TYPE, alias);
            UNKNOWN
        }
        "source_file" => {
            // The grammar takes `!isEmpty` for `!is Empty`.
            let text = w.text;
            let misread = |&(at, _, word): &(usize, u32, &str)| {
                text[..at].ends_with('!') && (word.starts_with("is") || word.starts_with("in"))
            };
            for (_, line, word) in words::all(text).filter(misread) {
                w.loose_at(word, line);
            }
            return None;
        }
        "package_header" => {
            w.out.enter_module(w.spelled(node.part(0)), line(node)..=line(node));
            UNKNOWN
        }
        "import" if node.is_named() => {
            let path = node.part(0)?;
            let words = if is_identifier(path) { vec![path] } else { path.parts() };
            java::import(w, node, &words, node.has("*"), node.part(1))
        }
        _ => return None,
    })
}

fn named<'t>(w: &mut Walker<'t>, node: Node<'t>, spaces: Spaces) -> ExprId {
    match node.kind() {
        "identifier" => w.name(node, spaces),
        "navigation_expression" => {
            let of = w.visit(node.part(0));
            w.member(of, node.part(1), if node.has("::") { Spaces::all() } else { spaces })
        }
        _ => w.visit(node),
    }
}

/// Does `work` as part of the type that a declaration extends, if it has one before its name.
fn extending<'t>(w: &mut Walker<'t>, node: Node<'t>, work: impl FnOnce(&mut Walker<'t>)) -> ExprId {
    let Some(receiver) = node.find(".").and_then(|dot| dot.prev_named_sibling()) else {
        work(w);
        return UNKNOWN;
    };
    let first = w.facts.decls.len();
    let extension = w.facts.scopes.len() as ScopeId;
    w.within(ScopeKind::Extension, |w| {
        w.visit(node.find("type_parameters"));
        w.link_each(Relation::Subject, vec![receiver]);
        work(w);
    });
    // It is also imported and called by its bare name.
    let own = w.facts.decls[first..].iter().rfind(|decl| decl.scope == extension).copied();
    let scope = w.scope;
    w.facts.decls.extend(own.map(|own| Decl { scope, ..own }));
    UNKNOWN
}

fn bind<'t>(w: &mut Walker<'t>, declaration: Node<'t>, whole: Node<'t>, value: ExprId) {
    let is_several = declaration.kind() == "multi_variable_declaration";
    for variable in if is_several { declaration.parts() } else { vec![declaration] } {
        let name = variable.find("identifier").unwrap_or(variable);
        let declared = name.next_named_sibling().filter(|_| name != variable).map(|it| w.typed(it));
        let spaces = if w.kind().is_local() { Spaces::VALUE | Spaces::CALL } else { Spaces::VALUE };
        w.declare(
            name,
            whole,
            Kind::Variable,
            spaces,
            declared.unwrap_or(if is_several { UNKNOWN } else { value }),
        );
    }
}

fn function<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    w.within(ScopeKind::Function, |w| {
        let (returned, body) =
            (node.find(":").and_then(|it| it.next_named_sibling()), node.find("function_body"));
        w.besides(node, &[node.get("name"), returned, body]);
        w.return_type(returned);
        let value = w.children(body);
        w.returns(if body.has("=") { value } else { PLAIN });
    })
}
