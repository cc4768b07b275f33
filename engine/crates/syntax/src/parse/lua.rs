//! What nodes mean in Lua, where modules and classes are tables of functions.

use tree_sitter::Node;

use super::meaning::{Meaning, child_of_kind, name, text_of};

pub(super) fn meaning<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    match node.kind() {
        "function_declaration" => member(name(node), Meaning::function),
        "assignment_statement" => assignment(node, text),
        "field" => match node.child_by_field_name("value") {
            Some(value) if value.kind() == "function_definition" => {
                let is_computed = text_of(node, text).starts_with('[');
                Meaning::signature(name(node).filter(|key| !is_computed || key.kind() == "string"))
            }
            _ => Meaning::Container,
        },
        "function_definition" => Meaning::Closure,
        "variable_declaration" => Meaning::Wrapper,
        "block"
        | "do_statement"
        | "if_statement"
        | "elseif_statement"
        | "else_statement"
        | "return_statement"
        | "expression_list"
        | "table_constructor"
        | "function_call"
        | "arguments"
        | "parenthesized_expression" => Meaning::Container,
        _ => Meaning::Nothing,
    }
}

/// Defines `name`, `table.name`, `table:name` or `table["name"]`.
fn member<'t>(
    target: Option<Node<'t>>,
    define: fn(Option<Node<'t>>) -> Meaning<'t>,
) -> Meaning<'t> {
    define(target.and_then(key)).owned_by(target.and_then(|it| it.child_by_field_name("table")))
}

fn key(target: Node) -> Option<Node> {
    let field = |name| target.child_by_field_name(name);
    match target.kind() {
        "identifier" => Some(target),
        "bracket_index_expression" => field("field").filter(|key| key.kind() == "string"),
        _ => field("field").or_else(|| field("method")),
    }
}

fn assignment<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    let list = |kind, field| match child_of_kind(node, &[kind]) {
        Some(list) => list.children_by_field_name(field, &mut list.walk()).collect(),
        None => Vec::new(),
    };
    let (targets, values) = (list("variable_list", "name"), list("expression_list", "value"));
    // `local json = require "json"` and `local insert = table.insert` are imports.
    let is_import = |target, value| {
        let spell = |node| key(node).map(|key| text_of(key, text));
        text_of(value, text)
            .strip_prefix("require")
            .is_some_and(|rest| rest.starts_with([' ', '(', '"', '\'']))
            || spell(value) == spell(target)
    };
    match (&targets[..], &values[..]) {
        (&[target], &[value]) if value.kind() == "function_definition" => {
            member(Some(target), Meaning::function)
        }
        (&[target], &[value]) if !is_import(target, value) => member(Some(target), Meaning::value),
        _ => Meaning::Names(
            (targets.iter().enumerate())
                .filter(|&(n, &target)| {
                    values.get(n).is_none_or(|&value| !is_import(target, value))
                })
                .filter_map(|(_, &target)| key(target).filter(|key| key.kind() == "identifier"))
                .collect(),
        ),
    }
}
