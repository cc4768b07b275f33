//! What nodes mean in Elixir, where every definition is a call of a macro.

use tree_sitter::Node;
use winze_document::Role;
use winze_document::units::{Outline, Weight};

use super::meaning::{Meaning, child_of_kind, text_of};

pub(super) fn meaning<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    match node.kind() {
        "call" => call(node, text),
        "unary_operator" if text_of(node, text).starts_with('@') => {
            node.child_by_field_name("operand").map_or(Meaning::Nothing, |it| attribute(it, text))
        }
        "do_block" | "else_block" | "arguments" | "anonymous_function" | "stab_clause" | "body" => {
            Meaning::Container
        }
        _ => Meaning::Nothing,
    }
}

fn call<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    let first = first_argument(node);
    let module = first.filter(|name| name.kind() == "alias");
    match called(node, text) {
        "defmodule" | "defprotocol" => Meaning::class(module),
        "defimpl" => Meaning::scope(module),
        "def" | "defp" | "defmacro" | "defmacrop" | "defguard" | "defguardp" | "defdelegate"
        | "defn" | "defnp" => match first.and_then(|head| named_by(head, text)) {
            None => Meaning::Closure,
            name => Meaning::function(name),
        },
        "defrecord" | "defrecordp" | "Record.defrecord" | "Record.defrecordp" => {
            Meaning::alias(first.filter(|name| name.kind() == "atom"))
        }
        "test" | "property" if child_of_kind(node, &["do_block"]).is_some() => {
            Meaning::function(first.filter(|name| name.kind() == "string"))
        }
        // These describe the component below them.
        "attr" | "slot" => Meaning::Attribute,
        _ => Meaning::Container,
    }
}

/// `node` is what follows the `@`.
fn attribute<'t>(node: Node<'t>, text: &str) -> Meaning<'t> {
    let declared = || named_by(first_argument(node)?, text);
    match called(node, text) {
        "doc" | "typedoc" | "spec" | "impl" | "deprecated" | "tag" => Meaning::Attribute,
        "type" | "typep" | "opaque" => Meaning::alias(declared()),
        "callback" | "macrocallback" => Meaning::signature(declared()),
        "" | "moduledoc" | "moduletag" | "describetag" | "behaviour" | "derive"
        | "enforce_keys" | "compile" | "dialyzer" | "before_compile" | "after_compile"
        | "on_load" | "external_resource" | "optional_callbacks" => Meaning::Nothing,
        _ => Meaning::value(node.child_by_field_name("target")),
    }
}

fn called<'a>(call: Node, text: &'a str) -> &'a str {
    call.child_by_field_name("target").map_or("", |target| text_of(target, text))
}

fn first_argument(call: Node) -> Option<Node> {
    let arguments = child_of_kind(call, &["arguments"])?;
    arguments.named_children(&mut arguments.walk()).find(|argument| !argument.is_extra())
}

/// The name in a head such as `size(x) when is_list(x)`, `size :: integer` or `a <> b`.
fn named_by<'t>(mut head: Node<'t>, text: &str) -> Option<Node<'t>> {
    while let Some(operator) = head.child_by_field_name("operator") {
        match operator.kind() {
            "when" | "::" => head = head.child_by_field_name("left")?,
            _ => return Some(operator),
        }
    }
    let name = head.child_by_field_name("target").unwrap_or(head);
    (name.kind() == "identifier" && text_of(name, text) != "unquote").then_some(name)
}

/// Makes one function of a run of clauses, and `Shop` the scope of the module `Shop.Cart`.
pub(super) fn tidy(outline: &mut Outline) {
    outline.definitions.sort_by_key(|definition| definition.bytes.start);
    outline.definitions.dedup_by(|next, first| {
        let is_clause = [&*first, next]
            .iter()
            .all(|it| (it.role, it.weight) == (Role::Function, Weight::Always))
            && (&next.name, &next.scope) == (&first.name, &first.scope);
        if is_clause {
            first.bytes.end = first.bytes.end.max(next.bytes.end);
        }
        is_clause
    });
    for module in outline.definitions.iter_mut().filter(|it| it.role == Role::Type) {
        if let Some(dot) = module.name.rfind('.') {
            let path = module.inner_scope();
            module.name.drain(..=dot);
            module.scope = path[..path.len() - module.name.len() - 1].to_owned();
        }
    }
}
