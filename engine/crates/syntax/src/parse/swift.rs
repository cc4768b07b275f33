//! What nodes mean in Swift.

use tree_sitter::Node;

use super::meaning::{Meaning, child_of_kind, name, token_of_kind};
use crate::blank::Blanked;

/// `text` with its `#if` lines blanked, if it has any. Each branch is whole code, but the grammar
/// allows those lines in fewer places than the compiler does.
pub(super) fn without_conditions(text: &str) -> Option<String> {
    let (mut blanked, mut start) = (None, 0);
    for line in text.split_inclusive('\n') {
        let directive = line.trim_ascii_start().strip_prefix('#').unwrap_or("");
        let word = directive.split(|c: char| !c.is_alphanumeric()).next();
        if matches!(word, Some("if" | "elseif" | "else" | "endif")) {
            blanked.get_or_insert_with(|| Blanked::new(text)).blank(start..start + line.len());
        }
        start += line.len();
    }
    blanked?.into_text()
}

pub(super) fn meaning(node: Node) -> Meaning {
    let field = |name| node.child_by_field_name(name);
    match node.kind() {
        "class_declaration"
            if field("declaration_kind").is_some_and(|of| of.kind() == "extension") =>
        {
            extension(name(node).unwrap_or(node))
        }
        "class_declaration" | "protocol_declaration" => Meaning::class(name(node)),
        "typealias_declaration" => Meaning::alias(name(node)),
        "function_declaration" | "init_declaration" | "protocol_function_declaration" => {
            Meaning::method(node)
        }
        "deinit_declaration" => Meaning::function(token_of_kind(node, "deinit")),
        "subscript_declaration" => Meaning::function(token_of_kind(node, "subscript")),
        "macro_declaration" => Meaning::function(child_of_kind(node, &["simple_identifier"])),
        "property_declaration" | "protocol_property_declaration" => property(node),
        "enum_entry" => {
            Meaning::Names(node.children_by_field_name("name", &mut node.walk()).collect())
        }
        "associatedtype_declaration" => Meaning::name(name(node)),
        "class_body" | "enum_class_body" | "protocol_body" | "function_body" | "statements" => {
            Meaning::Container
        }
        _ => Meaning::Nothing,
    }
}

/// `extension Outer.Inner<T>` adds to a type that is defined elsewhere.
fn extension(extended: Node) -> Meaning {
    let mut cursor = extended.walk();
    let parts: Vec<Node> = extended
        .named_children(&mut cursor)
        .filter(|part| part.kind() == "type_identifier")
        .collect();
    let mut inwards = parts.into_iter().rev();
    Meaning::scope(inwards.next()).owned_by(inwards.next())
}

fn property(node: Node) -> Meaning {
    let mut names = Vec::new();
    for pattern in node.children_by_field_name("name", &mut node.walk()) {
        let bound = |pattern| child_of_kind(pattern, &["simple_identifier"]);
        names.extend(bound(pattern));
        names.extend(pattern.named_children(&mut pattern.walk()).filter_map(bound));
    }
    match names[..] {
        [name] if child_of_kind(node, &["computed_property"]).is_some() => {
            Meaning::function(Some(name))
        }
        _ => Meaning::values(names),
    }
}
