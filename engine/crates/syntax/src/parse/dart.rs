//! What nodes mean in Dart.

use tree_sitter::Node;

use super::meaning::{Meaning, child_of_kind, name};

pub(super) fn meaning(node: Node) -> Meaning {
    let identifier = |node| child_of_kind(node, &["identifier"]);
    match node.kind() {
        "class_declaration" | "mixin_declaration" | "enum_declaration" => Meaning::class(
            name(node).or_else(|| identifier(child_of_kind(node, &["mixin_application_class"])?)),
        ),
        "extension_type_declaration" => {
            Meaning::class(name(node).map(|name| identifier(name).unwrap_or(name)))
        }
        "extension_declaration" => match name(node) {
            Some(name) => Meaning::class(Some(name)),
            None => {
                Meaning::scope(node.child_by_field_name("class").and_then(|of| of.named_child(0)))
            }
        },
        "type_alias" => Meaning::alias(child_of_kind(node, &["type_identifier"])),
        "function_declaration"
        | "getter_declaration"
        | "setter_declaration"
        | "method_declaration"
        | "local_function_declaration" => Meaning::function(signed(node)),
        "declaration"
        | "external_function_declaration"
        | "external_getter_declaration"
        | "external_setter_declaration" => match signed(node) {
            Some(name) => Meaning::signature(Some(name)),
            None => Meaning::Wrapper,
        },
        "initialized_identifier" | "static_final_declaration" => Meaning::value(name(node)),
        "enum_entry" => Meaning::name(name(node)),
        "identifier_list" => Meaning::Members,
        "member_declaration"
        | "top_level_variable_declaration"
        | "external_variable_declaration"
        | "initialized_identifier_list"
        | "static_final_declaration_list" => Meaning::Wrapper,
        "class_body" | "extension_body" | "enum_body" | "function_body" | "block" => {
            Meaning::Container
        }
        _ => Meaning::Nothing,
    }
}

/// The name in a declaration's signature. That of the constructor `Point.origin` is `origin`.
fn signed(node: Node) -> Option<Node> {
    let signature = (node.named_children(&mut node.walk()))
        .find(|child| child.kind().ends_with("_signature"))?;
    match signature.kind() {
        "method_signature" => signed(signature),
        "operator_signature" => signature.child_by_field_name("operator"),
        _ => signature.children_by_field_name("name", &mut signature.walk()).last(),
    }
}
