//! What nodes mean in C and C++.

use tree_sitter::Node;

use super::meaning::Meaning;

pub(super) fn meaning(node: Node) -> Meaning {
    let field = |name| node.child_by_field_name(name);
    let declared = || field("declarator").map(Declared::by);
    match node.kind() {
        "function_definition" => match declared() {
            Some(declared) => Meaning::function(Some(declared.name)).owned_by(declared.owner),
            None => Meaning::Nothing,
        },
        "struct_specifier" | "union_specifier" | "class_specifier" | "enum_specifier"
            if field("body").is_some() =>
        {
            match field("name").map(Declared::by) {
                Some(declared) => Meaning::class(Some(declared.name)).owned_by(declared.owner),
                None => Meaning::Container,
            }
        }
        "type_definition" if has_body(field("type")) => Meaning::class(declared().map(|d| d.name)),
        "type_definition" => Meaning::alias(declared().map(|d| d.name)),
        "alias_declaration" | "concept_definition" => Meaning::alias(field("name")),
        "declaration" | "field_declaration" if has_body(field("type")) => Meaning::Wrapper,
        "declaration" => match declared() {
            Some(declared) if !declared.is_function => Meaning::value(Some(declared.name)),
            // The grammar takes `Type name() {};` for a variable and its initializer.
            Some(declared)
                if field("declarator").is_some_and(|it| it.kind() == "init_declarator") =>
            {
                Meaning::function(Some(declared.name)).owned_by(declared.owner)
            }
            _ => Meaning::Nothing,
        },
        "enumerator" => Meaning::name(field("name")),
        "template_declaration" | "friend_declaration" => Meaning::Wrapper,
        "namespace_definition" => Meaning::scope(field("name")),
        "linkage_specification"
        | "declaration_list"
        | "field_declaration_list"
        | "enumerator_list"
        | "compound_statement"
        | "labeled_statement" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn has_body(specifier: Option<Node>) -> bool {
    specifier.is_some_and(|specifier| specifier.child_by_field_name("body").is_some())
}

/// The name at the heart of a declarator such as `*(*Table::rows[4])(int)`.
struct Declared<'t> {
    name: Node<'t>,
    owner: Option<Node<'t>>,
    /// As against a pointer to one.
    is_function: bool,
}

impl<'t> Declared<'t> {
    fn by(declarator: Node<'t>) -> Self {
        let mut found = Self { name: declarator, owner: None, is_function: false };
        loop {
            let node = found.name;
            let inner = match node.kind() {
                "qualified_identifier"
                | "template_function"
                | "template_type"
                | "template_method" => {
                    found.owner = node.child_by_field_name("scope").or(found.owner);
                    node.child_by_field_name("name")
                }
                "operator_cast" => {
                    found.name = node.child_by_field_name("type").unwrap_or(node);
                    None
                }
                kind if kind.ends_with("declarator") => {
                    if kind != "parenthesized_declarator" {
                        found.is_function = kind == "function_declarator";
                    }
                    node.child_by_field_name("declarator").or_else(|| node.named_child(0))
                }
                _ => None,
            };
            match inner {
                Some(inner) => found.name = inner,
                None => return found,
            }
        }
    }
}
