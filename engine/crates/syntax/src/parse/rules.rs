//! What nodes mean in each grammar. Those that need more than a few rules have a file of their own.

use tree_sitter::Node;

use super::grammar::Grammar;
use super::meaning::{Meaning, bare_type, child_of_kind, name, text_of, token_of_kind};
use super::{c, dart, elixir, lua, rust_macros, scala, script, swift};

pub(super) fn meaning<'t>(grammar: Grammar, node: Node<'t>, text: &str) -> Meaning<'t> {
    match grammar {
        Grammar::Bash => bash(node, text),
        Grammar::C | Grammar::Cpp => c::meaning(node),
        Grammar::Dart => dart::meaning(node),
        Grammar::Elixir => elixir::meaning(node, text),
        Grammar::Go => go(node),
        Grammar::Hcl => hcl(node, text),
        Grammar::Java | Grammar::CSharp => java_or_csharp(node),
        Grammar::JavaScript | Grammar::TypeScript | Grammar::Tsx => script::meaning(node, text),
        Grammar::Kotlin => kotlin(node),
        Grammar::Lua => lua::meaning(node, text),
        Grammar::Php => php(node),
        Grammar::Protobuf => protobuf(node),
        Grammar::Python => python(node),
        Grammar::Ruby => ruby(node, text),
        Grammar::Rust => rust(node, text),
        Grammar::Scala => scala::meaning(node),
        Grammar::Swift => swift::meaning(node),
    }
}

fn bash<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    match node.kind() {
        "function_definition" => Meaning::function(name(node)),
        "variable_assignment" => Meaning::name(
            name(node).filter(|&name| !text_of(name, text).contains(char::is_lowercase)),
        ),
        "if_statement"
        | "elif_clause"
        | "else_clause"
        | "compound_statement"
        | "list"
        | "subshell"
        | "declaration_command"
        | "redirected_statement" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn go(node: Node) -> Meaning {
    match node.kind() {
        "function_declaration" => Meaning::function(name(node)),
        "method_declaration" => {
            let receiver =
                node.child_by_field_name("receiver").and_then(|list| list.named_child(0));
            Meaning::function(name(node)).owned_by(receiver.map(bare_type))
        }
        "type_spec" => match node.child_by_field_name("type").map(|of| of.kind()) {
            Some("struct_type" | "interface_type") => Meaning::class(name(node)),
            _ => Meaning::alias(name(node)),
        },
        "type_alias" => Meaning::alias(name(node)),
        "const_spec" | "var_spec" => Meaning::value(name(node)),
        "method_elem" => Meaning::name(name(node)),
        "type_declaration" | "const_declaration" | "var_declaration" | "var_spec_list"
        | "interface_type" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn hcl<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    let mut cursor = node.walk();
    // A block's type and its labels.
    let head: Vec<Node> = match node.kind() {
        "body" => return Meaning::Container,
        "block" => (node.named_children(&mut cursor))
            .filter(|word| matches!(word.kind(), "identifier" | "string_lit"))
            .collect(),
        _ => return Meaning::Nothing,
    };
    match (head.first().map_or("", |&of| text_of(of, text)), &head[..]) {
        // These labels choose something that is defined elsewhere.
        ("dynamic" | "provisioner" | "backend" | "provider_meta", _) => Meaning::Nothing,
        (_, &[.., owner, label]) => Meaning::class(Some(label)).owned_by(Some(owner)),
        ("locals", _) if let Some(body) = child_of_kind(node, &["body"]) => {
            let values = body.named_children(&mut cursor).filter_map(|local| {
                let found = Meaning::value(child_of_kind(local, &["identifier"])).found()?;
                Some((local.byte_range(), found))
            });
            Meaning::Several(values.collect())
        }
        _ => Meaning::Container,
    }
}

fn java_or_csharp(node: Node) -> Meaning {
    match node.kind() {
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "struct_declaration"
        | "union_declaration"
        | "annotation_type_declaration" => Meaning::class(name(node)),
        "delegate_declaration" => Meaning::alias(name(node)),
        "method_declaration"
        | "constructor_declaration"
        | "compact_constructor_declaration"
        | "destructor_declaration"
        | "local_function_statement"
        | "annotation_type_element_declaration" => Meaning::method(node),
        "operator_declaration" => Meaning::function(node.child_by_field_name("operator")),
        "conversion_operator_declaration" => Meaning::function(node.child_by_field_name("type")),
        "property_declaration" | "event_declaration" => Meaning::signature(name(node)),
        "enum_constant" | "enum_member_declaration" | "variable_declarator" => {
            Meaning::name(name(node))
        }
        "class_body"
        | "interface_body"
        | "enum_body"
        | "enum_body_declarations"
        | "annotation_type_body"
        | "field_declaration"
        | "constant_declaration"
        | "event_field_declaration"
        | "variable_declaration"
        | "namespace_declaration"
        | "file_scoped_namespace_declaration"
        | "declaration_list"
        | "enum_member_declaration_list"
        | "global_statement"
        | "extension_declaration"
        | "extension_body" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn kotlin(node: Node) -> Meaning {
    let identifier = |node| child_of_kind(node, &["identifier"]);
    match node.kind() {
        "class_declaration" | "object_declaration" => Meaning::class(name(node)),
        "function_declaration" => match child_of_kind(node, &["function_body"]) {
            Some(_) => Meaning::function(name(node)),
            None => Meaning::signature(name(node)),
        },
        "secondary_constructor" => Meaning::function(token_of_kind(node, "constructor")),
        "type_alias" => Meaning::alias(node.child_by_field_name("type")),
        "property_declaration" => {
            Meaning::value(child_of_kind(node, &["variable_declaration"]).and_then(identifier))
        }
        "enum_entry" => Meaning::name(identifier(node)),
        "class_body" | "enum_class_body" | "companion_object" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn php(node: Node) -> Meaning {
    match node.kind() {
        "class_declaration"
        | "interface_declaration"
        | "trait_declaration"
        | "enum_declaration" => Meaning::class(name(node)),
        "function_definition" | "method_declaration" => Meaning::method(node),
        "enum_case" => Meaning::name(name(node)),
        "const_element" => Meaning::name(node.named_child(0)),
        "namespace_definition"
        | "compound_statement"
        | "declaration_list"
        | "const_declaration"
        | "enum_declaration_list"
        | "if_statement"
        | "else_clause"
        | "colon_block" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn protobuf(node: Node) -> Meaning {
    let name = || {
        child_of_kind(
            node,
            &["message_name", "enum_name", "service_name", "rpc_name", "identifier"],
        )
    };
    match node.kind() {
        "message" | "group" | "enum" | "service" => Meaning::class(name()),
        "rpc" => Meaning::function(name()),
        "field" | "map_field" | "enum_field" => Meaning::name(name()),
        "oneof" => {
            let mut cursor = node.walk();
            let fields = node.named_children(&mut cursor).filter(|it| it.kind() == "oneof_field");
            let names = fields.filter_map(|field| child_of_kind(field, &["identifier"]));
            Meaning::Names(name().into_iter().chain(names).collect())
        }
        "message_body" | "enum_body" | "extend" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn python(node: Node) -> Meaning {
    let target = || node.child_by_field_name("left");
    match node.kind() {
        "function_definition" => Meaning::function(name(node)),
        "class_definition" => Meaning::class(name(node)),
        "decorated_definition" => Meaning::Wrapper,
        "assignment" => Meaning::name(target().filter(|left| left.kind() == "identifier")),
        "type_alias_statement" => Meaning::name(target().and_then(|left| {
            left.named_descendant_for_byte_range(left.start_byte(), left.start_byte() + 1)
        })),
        "block"
        | "expression_statement"
        | "if_statement"
        | "elif_clause"
        | "else_clause"
        | "try_statement"
        | "except_clause"
        | "finally_clause"
        | "with_statement" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

fn ruby<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    match node.kind() {
        "method" | "singleton_method" => Meaning::function(name(node)),
        "module" if is_namespace(node) => Meaning::scope(name(node)),
        "class" | "module" => {
            let owner = name(node).and_then(|name| name.child_by_field_name("scope"));
            Meaning::class(name(node).map(bare_type)).owned_by(owner)
        }
        "assignment" => Meaning::value(
            node.child_by_field_name("left").filter(|left| left.kind() == "constant"),
        ),
        "alias" => Meaning::name(name(node)),
        "call" => match node.child_by_field_name("method").map(|called| text_of(called, text)) {
            Some("define_method") => {
                let first =
                    node.child_by_field_name("arguments").and_then(|list| list.named_child(0));
                Meaning::function(first.filter(|name| name.kind() == "simple_symbol"))
            }
            _ => Meaning::Container,
        },
        "body_statement" | "singleton_class" | "argument_list" | "do_block" | "block"
        | "block_body" | "if" | "unless" | "then" | "else" | "elsif" | "begin" | "if_modifier"
        | "unless_modifier" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

/// A module that only wraps classes is reopened by every file of a gem, and defined by none.
fn is_namespace(module: Node) -> bool {
    module.child_by_field_name("body").is_some_and(|body| {
        child_of_kind(body, &["class", "module"]).is_some()
            && child_of_kind(body, &["method", "singleton_method"]).is_none()
    })
}

fn rust<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    match node.kind() {
        "macro_invocation" => rust_macros::meaning(node, text),
        "attribute_item" => Meaning::Attribute,
        "function_item" | "macro_definition" => Meaning::function(name(node)),
        "function_signature_item" => Meaning::signature(name(node)),
        "struct_item" | "enum_item" | "union_item" | "trait_item" => Meaning::class(name(node)),
        "type_item" => Meaning::alias(name(node)),
        "const_item" | "static_item" => Meaning::value(name(node)),
        "enum_variant" | "associated_type" => Meaning::name(name(node)),
        "impl_item" => Meaning::scope(node.child_by_field_name("type").map(bare_type)),
        "mod_item" if node.child_by_field_name("body").is_some() => Meaning::scope(name(node)),
        "expression_statement" | "declaration_list" | "enum_variant_list" | "foreign_mod_item" => {
            Meaning::Container
        }
        _ => Meaning::Nothing,
    }
}
