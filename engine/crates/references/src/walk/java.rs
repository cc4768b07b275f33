//! Java.

use super::*;

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    let either = Spaces::VALUE | Spaces::TYPE;
    Some(match node.kind() {
        "identifier" => w.name(node, either),
        "type_identifier" if w.spelled(node) == "var" => UNKNOWN,
        "type_identifier" => w.name(node, Spaces::TYPE),
        "scoped_type_identifier" | "scoped_identifier" => {
            let mut parts = node.parts();
            let (last, of) = (parts.pop(), w.each(parts).first().copied()?);
            w.member(of, last, Spaces::TYPE)
        }
        "field_access" if w.spelled(node.get("field")) == "this" => w.typed(node.get("object")),
        "field_access" => w.select(node, ["object", "field"], either),
        "this" => w.this(),
        "super" => w.base(),
        "string_literal"
        | "integral_type"
        | "floating_point_type"
        | "boolean_type"
        | "void_type"
        | "null_literal" => PLAIN,
        "parenthesized_expression" | "annotated_type" | "wildcard" | "assignment_expression" => {
            w.children(node)
        }
        "generic_type" => {
            let generic = w.visit(node.part(0));
            w.applied(generic, node.part(1).parts())
        }
        "array_type" => w.list(node.all("element")),
        "class_literal" => w.container("Class", node.parts()),
        "catch_type" | "type_bound" => w.either(node.parts()),
        "array_access" => {
            w.visit(node.get("index"));
            w.of(Expr::Element, node.get("array"))
        }
        "ternary_expression" => {
            w.visit(node.get("condition"));
            w.either([node.all("consequence"), node.all("alternative")].concat())
        }
        "cast_expression" => {
            w.except(node, &["type"]);
            let of = w.either(node.all("type"));
            w.instance(of)
        }
        "method_invocation" => {
            let callee = match node.get("object") {
                Some(_) => w.select(node, ["object", "name"], Spaces::CALL),
                None => w.name(node.get("name"), Spaces::CALL),
            };
            let callee = w.applied(callee, node.get("type_arguments").parts());
            w.call(callee, node.get("arguments").parts())
        }
        "method_reference" => {
            let of = w.visit(node.part(0));
            w.member(of, node.parts().split_off(1).pop(), Spaces::CALL)
        }
        "object_creation_expression" => {
            let class = w.visit(node.get("type"));
            w.besides(node, &[node.get("type"), node.find("class_body")]);
            let class = node.find("class_body").map_or(class, |body| subclass(w, class, body));
            w.instance(class)
        }
        "lambda_expression" => w.within(ScopeKind::Function, |w| {
            let parameters = node.get("parameters");
            let names = parameters
                .map_or(Vec::new(), |it| if is_identifier(it) { vec![it] } else { it.parts() });
            for (index, name) in names.into_iter().enumerate() {
                let value = w.push(Expr::Parameter(expected, index as u8));
                if is_identifier(name) {
                    w.parameter(name, name, value);
                } else {
                    w.visit(name);
                }
            }
            w.visit(node.get("body"));
        }),
        "annotation" | "marker_annotation" => {
            let annotation = w.visit(node.get("name"));
            for argument in node.get("arguments").parts() {
                w.member(annotation, argument.get("key"), Spaces::CALL);
                w.visit(if argument.kind() == "element_value_pair" {
                    argument.get("value")
                } else {
                    Some(argument)
                });
            }
            UNKNOWN
        }
        "switch_expression" => w.within(ScopeKind::Block, |w| {
            let subject = w.visit(node.get("condition"));
            for part in node.get("body").parts().into_iter().flat_map(Family::parts) {
                w.expecting(part, subject);
            }
        }),
        "switch_label" => {
            for part in node.parts() {
                if is_identifier(part) {
                    w.key(expected, part);
                } else {
                    w.visit(part);
                }
            }
            UNKNOWN
        }
        "block" | "for_statement" | "catch_clause" | "try_with_resources_statement" => {
            w.block(node)
        }
        "enhanced_for_statement" => w.within(ScopeKind::Block, |w| {
            let each = w.of(Expr::Each, node.get("value"));
            let declared = w.typed(node.get("type"));
            w.declare(
                node.get("name"),
                node,
                Kind::Variable,
                Spaces::VALUE,
                declared_or(declared, each),
            );
            w.visit(node.get("body"));
        }),
        "local_variable_declaration" | "field_declaration" | "constant_declaration" => {
            w.visit(node.find("modifiers"));
            let declared = w.typed(node.get("type"));
            for it in node.all("declarator") {
                declarator(w, it, declared);
            }
            UNKNOWN
        }
        "resource" if node.get("name").is_some() => {
            let declared = w.typed(node.get("type"));
            declarator(w, node, declared);
            UNKNOWN
        }
        "formal_parameter"
        | "catch_formal_parameter"
        | "instanceof_expression"
        | "type_pattern"
        | "record_pattern_component" => {
            let mut parts = node.parts();
            let name = parts
                .iter()
                .rposition(|it| it.kind() == "identifier")
                .filter(|&at| at > 0)
                .map(|at| parts.remove(at));
            let of = w.each(parts).pop().unwrap_or(UNKNOWN);
            let value = w.instance(of);
            let is_component = w.kind().has_members();
            let decl = w.declare(name?, node, Kind::Variable, Spaces::VALUE, value);
            decl.flags.set(Flags::PARAMETER, node.kind() == "formal_parameter" && !is_component);
            decl.spaces.set(Spaces::CALL, is_component);
            UNKNOWN
        }
        "spread_parameter" => {
            let mut parts = node.parts();
            let name = parts.pop().get("name");
            let element = w.each(parts).pop().unwrap_or(UNKNOWN);
            let list = w.list_of(element);
            w.parameter(name, node, list);
            UNKNOWN
        }
        "type_parameter" => {
            let bound = w.visit(node.find("type_bound"));
            w.type_parameter(node.find("type_identifier"), node, bound)
        }
        "method_declaration" | "annotation_type_element_declaration" => {
            let function = w.within(ScopeKind::Function, |w| {
                w.except(node, &["name", "type"]);
                w.return_type(node.get("type"));
            });
            let is_private = node.find("modifiers").has("private");
            w.declare(node.get("name"), node, Kind::Function, Spaces::CALL, function)
                .flags
                .set(Flags::PRIVATE, is_private);
            UNKNOWN
        }
        "constructor_declaration" | "compact_constructor_declaration" => {
            w.within(ScopeKind::Function, |w| {
                w.name(node.get("name"), Spaces::TYPE);
                w.except(node, &["name"]);
            })
        }
        "class_declaration" | "enum_declaration" | "record_declaration" => {
            class(w, node, ScopeKind::Type)
        }
        "interface_declaration" | "annotation_type_declaration" => {
            class(w, node, ScopeKind::Interface)
        }
        "superclass" | "type_list" if node.parent().is_none_or(|it| it.kind() != "permits") => {
            w.link_each(Relation::Base, node.parts());
            UNKNOWN
        }
        "enum_constant" => {
            let value = w.this();
            w.except(node, &["name", "body"]);
            if let Some(body) = node.get("body") {
                subclass(w, value, body);
            }
            w.declare(node.get("name"), node, Kind::Variable, Spaces::VALUE, value);
            UNKNOWN
        }
        "labeled_statement" => w.visit(node.part(1)),
        "break_statement" | "continue_statement" => UNKNOWN,
        "package_declaration" => {
            w.out.enter_module(w.spelled(node.parts().pop()), line(node)..=line(node));
            UNKNOWN
        }
        "import_declaration" => {
            let mut words = vec![node.part(0)?];
            while let Some((scope, name)) = words[0].get("scope").zip(words[0].get("name")) {
                words.splice(..1, [scope, name]);
            }
            import(w, node, &words, node.has("asterisk"), None)
        }
        _ => return None,
    })
}

/// Imports what the dotted `words` name, as Java and Kotlin do.
pub(super) fn import<'t>(
    w: &mut Walker<'t>,
    node: Node<'t>,
    words: &[Node<'t>],
    is_glob: bool,
    alias: Option<Node<'t>>,
) -> ExprId {
    let mut named = w.outer("", &[]);
    for (index, &word) in words.iter().enumerate() {
        let is_item = index + 1 == words.len() && !is_glob;
        named = w.member(named, word, if is_item { Spaces::all() } else { Spaces::TYPE });
    }
    if is_glob {
        w.link(Relation::Glob, named);
    } else {
        w.declare(alias.or(words.last().copied()), node, Kind::Import, Spaces::all(), named);
    }
    UNKNOWN
}

fn declarator<'t>(w: &mut Walker<'t>, node: Node<'t>, declared: ExprId) {
    let value = w.expecting(node.get("value"), declared);
    w.declare(node.get("name"), node, Kind::Variable, Spaces::VALUE, declared_or(declared, value));
}

fn class<'t>(w: &mut Walker<'t>, node: Node<'t>, kind: ScopeKind) -> ExprId {
    let class = w.within(kind, |w| w.except(node, &["name"]));
    w.declare(node.get("name"), node, Kind::Type, Spaces::TYPE, class);
    UNKNOWN
}

fn subclass<'t>(w: &mut Walker<'t>, base: ExprId, body: Node<'t>) -> ExprId {
    w.within(ScopeKind::Type, |w| {
        w.link(Relation::Base, base);
        w.children(body);
    })
}
