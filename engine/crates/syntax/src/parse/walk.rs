//! The walk over a syntax tree, which is the same for every grammar.

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::{Node, Tree};
use winze_document::units::{Definition, Outline, Weight};
use winze_document::{MAX_UNIT_LINES, Role};

use super::grammar::Grammar;
use super::meaning::{Found, Meaning, text_of};
use super::{elixir, rules};

/// Nothing that lies deeper in a tree is worth a name.
const MAX_DEPTH: u32 = 64;

/// A node whose children are still to be read.
#[derive(Clone)]
struct Pending<'t> {
    node: Node<'t>,
    scope: Rc<str>,
    depth: u32,
    /// Inside a function.
    is_local: bool,
    /// Inside a function that stays whole, so that what it defines has a name but no unit.
    is_enclosed: bool,
    /// Where the wrappers around it start.
    wrapped_from: Option<usize>,
}

pub(super) fn outline(grammar: Grammar, text: &str, tree: &Tree) -> Outline {
    let mut outline = Outline::default();
    let mut cursor = tree.walk();
    let root = tree.root_node();
    let mut pending = vec![Pending {
        node: root,
        scope: "".into(),
        depth: 0,
        is_local: false,
        is_enclosed: false,
        wrapped_from: None,
    }];
    while let Some(parent) = pending.pop() {
        let mut lead = parent.wrapped_from;
        for node in parent.node.named_children(&mut cursor) {
            if node.kind().ends_with("comment") || parent.depth > MAX_DEPTH {
                continue;
            }
            let start = lead.unwrap_or(node.start_byte());
            let inside =
                || Pending { node, depth: parent.depth + 1, wrapped_from: None, ..parent.clone() };
            let meaning = if node.is_error() {
                Meaning::Container
            } else {
                rules::meaning(grammar, node, text)
            };
            // A wrapper's own parts, such as template parameters, come before what it wraps.
            let is_part = matches!(meaning, Meaning::Nothing) && parent.wrapped_from.is_some();
            lead = (is_part || matches!(meaning, Meaning::Attribute)).then_some(start);
            match meaning {
                Meaning::Nothing | Meaning::Attribute => {}
                Meaning::Container => pending.push(inside()),
                Meaning::Wrapper => pending.push(Pending { wrapped_from: Some(start), ..inside() }),
                Meaning::Closure => pending.push(Pending { is_local: true, ..inside() }),
                Meaning::Members => {
                    for member in node.named_children(&mut node.walk()).filter(|m| !m.is_extra()) {
                        let name = member.child_by_field_name("name").unwrap_or(member);
                        outline.names.push(name.byte_range());
                    }
                }
                Meaning::Name(_) | Meaning::Names(_) | Meaning::Several(_) if parent.is_local => {}
                Meaning::Name(name) => outline.names.push(name.byte_range()),
                Meaning::Names(names) => outline.names.extend(names.iter().map(Node::byte_range)),
                Meaning::Several(all) => outline.definitions.extend(
                    all.into_iter()
                        .filter_map(|(bytes, found)| define(&found, bytes, &parent.scope, text)),
                ),
                Meaning::Defines(found) if parent.is_local && found.role == Role::Block => {
                    pending.push(inside());
                }
                Meaning::Defines(found) if parent.is_enclosed => {
                    outline.names.push(found.name.byte_range());
                    pending.push(inside());
                }
                Meaning::Defines(found) => {
                    let Some(definition) =
                        define(&found, start..node.end_byte(), &parent.scope, text)
                    else {
                        continue;
                    };
                    // A function stays whole if it can. If not, its inner functions are the seams.
                    let lines = node.end_position().row - node.start_position().row;
                    let is_local = found.role == Role::Function;
                    if !is_local || lines >= MAX_UNIT_LINES as usize {
                        let is_local =
                            is_local || found.role == Role::Block && found.weight != Weight::Scope;
                        pending.push(Pending {
                            scope: definition.inner_scope().into(),
                            is_local,
                            ..inside()
                        });
                    } else if !matches!(grammar, Grammar::C | Grammar::Cpp) {
                        pending.push(Pending { is_local, is_enclosed: true, ..inside() });
                    }
                    outline.names.extend(found.alias.map(|alias| alias.byte_range()));
                    outline.definitions.push(definition);
                }
            }
        }
    }
    if grammar == Grammar::Elixir {
        elixir::tidy(&mut outline);
    }
    outline
}

fn define(found: &Found, bytes: Range<usize>, scope: &str, text: &str) -> Option<Definition> {
    let spell = |node| {
        let spelt = text_of(node, text);
        let is_name = spelt.len() <= 200 && !spelt.contains('\n');
        if is_name { spelt.trim_matches(['"', '\'', '`', ':']) } else { "" }
    };
    let name = Some(spell(found.name)).filter(|name| !name.is_empty())?;
    let owner = found.owner.map_or("", spell);
    let owner = owner.split(['<', '[']).next().unwrap_or(owner).replace("::", ".");
    let owner = owner.trim_end_matches(".prototype");
    let dot = if scope.is_empty() || owner.is_empty() { "" } else { "." };
    Some(Definition {
        bytes: bytes.start..bytes.end.min(text.len()),
        heading: found.name.start_byte(),
        name: name.to_owned(),
        scope: format!("{scope}{dot}{owner}"),
        role: found.role,
        weight: found.weight,
    })
}
