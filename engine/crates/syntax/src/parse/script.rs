//! What nodes mean in JavaScript and TypeScript, where most definitions are assignments.

use tree_sitter::Node;

use super::meaning::{Meaning, child_of_kind, text_of, token_of_kind};

pub(super) fn meaning<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "decorator" => Meaning::Attribute,
        "export_statement" => match field("value").filter(|&value| is_function(value)) {
            Some(value) => {
                let keyword = || token_of_kind(node, "default");
                Meaning::function(value.child_by_field_name("name").or_else(keyword))
            }
            None => Meaning::Wrapper,
        },
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            Meaning::function(field("name"))
        }
        "function_signature" | "method_signature" | "abstract_method_signature" => {
            Meaning::signature(field("name"))
        }
        "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration" => Meaning::class(field("name")),
        "type_alias_declaration" => Meaning::alias(field("name")),
        "internal_module" => Meaning::scope(field("name")),
        "enum_body" => Meaning::Members,
        "variable_declarator" | "public_field_definition" | "field_definition" => {
            let name = field("name").or_else(|| field("property"));
            match name.filter(|name| name.kind().ends_with("identifier")) {
                Some(name) => bound(name, field("value"), text),
                None => Meaning::Nothing,
            }
        }
        "pair" => match field("value") {
            Some(value) if is_function(value) => Meaning::signature(field("key")),
            _ => Meaning::Container,
        },
        "assignment_expression" => assignment(node, text),
        // Svelte's `$: area = width * height` declares `area`.
        "labeled_statement" if text_of(node, text).starts_with("$:") => {
            let assigned =
                field("body").and_then(|body| child_of_kind(body, &["assignment_expression"]));
            let side = |name| assigned?.child_by_field_name(name);
            let name = side("left").filter(|left| left.kind() == "identifier");
            name.map_or(Meaning::Nothing, |name| bound(name, side("right"), text))
        }
        "arrow_function" | "function_expression" | "generator_function" => Meaning::Closure,
        "lexical_declaration" | "variable_declaration" | "ambient_declaration" => Meaning::Wrapper,
        "expression_statement"
        | "statement_block"
        | "class"
        | "class_body"
        | "interface_body"
        | "module"
        | "if_statement"
        | "else_clause"
        | "try_statement"
        | "return_statement"
        | "call_expression"
        | "new_expression"
        | "member_expression"
        | "arguments"
        | "object"
        | "parenthesized_expression"
        | "unary_expression"
        | "binary_expression"
        | "sequence_expression"
        | "as_expression"
        | "satisfies_expression" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

/// `text` with the JSX attributes `class=` and `for=` respelt, if it has any. Vue, Preact and Solid
/// use them, but the grammar takes them for keywords.
pub(super) fn without_reserved_attributes(text: &str) -> Option<String> {
    let respelt = text.replace("class=", "Class=").replace("for=", "For=");
    (respelt != text).then_some(respelt)
}

fn is_function(node: Node) -> bool {
    matches!(node.kind(), "arrow_function" | "function_expression" | "generator_function")
}

/// The value at the end of `a = b = (value as T)`.
fn innermost(mut value: Node) -> Node {
    loop {
        let inner = match value.kind() {
            "assignment_expression" => value.child_by_field_name("right"),
            "parenthesized_expression" | "as_expression" | "satisfies_expression" => {
                value.named_child(0)
            }
            _ => None,
        };
        match inner {
            Some(inner) => value = inner,
            None => return value,
        }
    }
}

/// What it means to give `name` this value.
fn bound<'t>(name: Node<'t>, value: Option<Node<'t>>, text: &str) -> Meaning<'t> {
    let Some(value) = value.map(innermost) else { return Meaning::name(Some(name)) };
    let source = text_of(value, text);
    // `memo(() => ...)`, `debounce(function () {...})`.
    let wraps_function = || {
        let callee = value.child_by_field_name("function");
        let arguments = child_of_kind(value, &["arguments"]);
        callee.is_some_and(|callee| callee.kind() == "identifier")
            && arguments.and_then(|list| list.named_child(0)).is_some_and(is_function)
    };
    match value.kind() {
        "class" => Meaning::class(Some(name)),
        _ if is_function(value) => Meaning::function(Some(name)),
        _ if source.starts_with("require(") || source.starts_with("await import(") => {
            Meaning::Nothing
        }
        // `var join = path.join` is an import too.
        "member_expression" if source.rsplit('.').next() == Some(text_of(name, text)) => {
            Meaning::Nothing
        }
        "call_expression" if wraps_function() => Meaning::signature(Some(name)),
        _ => Meaning::value(Some(name)),
    }
}

/// `app.use = function`, `exports.parse = ...`, `Stack.prototype.push = ...`.
fn assignment<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    let (Some(left), Some(right)) =
        (node.child_by_field_name("left"), node.child_by_field_name("right"))
    else {
        return Meaning::Nothing;
    };
    let value = innermost(right);
    let is_definition = is_function(value) || value.kind() == "class";
    let name = left.child_by_field_name("property").unwrap_or(left);
    let owner = left.child_by_field_name("object");
    if text_of(left, text) == "module.exports" {
        return match value.child_by_field_name("name") {
            Some(own) if is_definition => bound(own, Some(value), text),
            _ => Meaning::Container,
        };
    }
    let is_export =
        owner.is_some_and(|owner| matches!(text_of(owner, text), "exports" | "module.exports"));
    if name.kind().ends_with("identifier")
        && (is_definition || is_export && value.kind() != "identifier")
    {
        // `app.del = app.delete = function`.
        let alias =
            right.child_by_field_name("left").and_then(|left| left.child_by_field_name("property"));
        bound(name, Some(value), text)
            .also_named(alias)
            .owned_by(owner.filter(|owner| !is_export && owner.kind() != "this"))
    } else {
        Meaning::Container
    }
}
