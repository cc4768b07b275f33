//! What nodes mean in Scala 2 and 3.

use tree_sitter::Node;

use super::meaning::{Meaning, bare_type, name};

pub(super) fn meaning(node: Node) -> Meaning {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        // Such one-line types come in runs, which are best read together.
        "class_definition" | "object_definition" | "trait_definition"
            if field("body").is_none() =>
        {
            Meaning::alias(name(node))
        }
        "class_definition" | "object_definition" | "trait_definition" | "enum_definition" => {
            Meaning::class(name(node))
        }
        "package_object" => Meaning::scope(name(node)),
        "type_definition" => Meaning::alias(name(node)),
        "function_definition" | "function_declaration" => Meaning::method(node),
        "given_definition" => match (name(node), field("body").map(|body| body.kind())) {
            (None, _) => Meaning::scope(field("return_type").map(bare_type)),
            (name, Some("with_template_body" | "template_body")) => Meaning::class(name),
            (name, _) => Meaning::function(name),
        },
        "val_definition" | "var_definition" => match field("pattern") {
            Some(pattern) if matches!(pattern.kind(), "identifiers" | "tuple_pattern") => {
                let mut cursor = pattern.walk();
                let parts = pattern.named_children(&mut cursor);
                Meaning::values(parts.filter(|part| part.kind() == "identifier").collect())
            }
            pattern => Meaning::value(pattern.filter(|name| name.kind().ends_with("identifier"))),
        },
        "val_declaration" | "var_declaration" => {
            Meaning::values(node.children_by_field_name("name", &mut node.walk()).collect())
        }
        "simple_enum_case" | "full_enum_case" => Meaning::name(name(node)),
        "extension_definition" => Meaning::Wrapper,
        "package_clause"
        | "template_body"
        | "with_template_body"
        | "enum_body"
        | "enum_case_definitions"
        | "instance_expression"
        | "block"
        | "indented_block" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}
