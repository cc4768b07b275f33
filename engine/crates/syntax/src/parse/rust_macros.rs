//! Rust's macros that stand where items do, whose insides the grammar leaves as bare tokens.
//!
//! Most only wrap items, as `cfg_if!` does. With the wrapper blanked, those are ordinary items.
//! The rest have a syntax of their own, as `bitflags!` has, and are read by their keywords.

use std::ops::Range;

use tree_sitter::{Node, Tree};
use winze_document::Role;

use super::meaning::{Found, Meaning, child_of_kind, text_of};
use crate::blank::Blanked;

/// Each level of macros within macros parses its text once more.
const MAX_DEPTH: usize = 6;

/// `text` with the wrappers around items blanked, if it has any. `tree` is that of `text`.
pub(super) fn unwrapped(
    text: &str,
    tree: &Tree,
    parse: impl Fn(&str) -> Option<Tree>,
) -> Option<String> {
    let mut blanked = None;
    let mut pending = vec![(tree.clone(), 0..text.len(), 0)];
    while let Some((tree, bytes, depth)) = pending.pop() {
        let shift = |range: Range<usize>| bytes.start + range.start..bytes.start + range.end;
        for invocation in invocations(tree.root_node()) {
            let insides: Vec<_> = bodies(invocation, &text[bytes.clone()])
                .iter()
                .map(|body| shift(body.start_byte() + 1..body.end_byte() - 1))
                .collect();
            let parsed = insides.iter().map(|inside| {
                let tree = parse(text.get(inside.clone())?).filter(has_only_items)?;
                Some((tree, inside.clone(), depth + 1))
            });
            let Some(parsed) = parsed.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
            else {
                continue;
            };
            let blanked = blanked.get_or_insert_with(|| Blanked::new(text));
            let whole = shift(invocation.byte_range());
            let bang = invocation.child(1).map_or(whole.start, |bang| shift(bang.byte_range()).end);
            let mut done = bang;
            for inside in insides {
                blanked.blank(done..inside.start);
                done = inside.end;
            }
            blanked.blank(done..whole.end);
            // Where there is room, the macro's own name is still seen to be used.
            if parsed[0].1.start < bang + 2 || !blanked.write(bang, "{}") {
                blanked.blank(whole.start..bang);
            }
            pending.extend(parsed.into_iter().filter(|_| depth + 1 < MAX_DEPTH));
        }
    }
    blanked?.into_text()
}

fn invocations(root: Node) -> Vec<Node> {
    let (mut found, mut pending, mut cursor) = (Vec::new(), vec![root], root.walk());
    while let Some(parent) = pending.pop() {
        for node in parent.named_children(&mut cursor) {
            match node.kind() {
                "macro_invocation" if !node.has_error() => found.push(node),
                "expression_statement" => pending.push(node),
                "mod_item" | "impl_item" | "trait_item" | "foreign_mod_item" => {
                    pending.extend(node.child_by_field_name("body"));
                }
                _ => {}
            }
        }
    }
    found
}

fn is_braces(node: Node, text: &str) -> bool {
    node.kind() == "token_tree" && text_of(node, text).starts_with('{')
}

/// The braces that may hold items: the macro's own, or those of each branch of `if #[cfg] {}`
/// or `unix => {}`.
fn bodies<'t>(invocation: Node<'t>, text: &str) -> Vec<Node<'t>> {
    let Some(whole) = child_of_kind(invocation, &["token_tree"]) else { return Vec::new() };
    let tokens = tokens(whole);
    let braces = tokens.iter().copied().filter(|&token| is_braces(token, text));
    let mut head = tokens.iter().take_while(|&&token| !is_braces(token, text));
    if head.any(|token| matches!(token.kind(), "if" | "=>")) {
        braces.collect()
    } else {
        Vec::from_iter(is_braces(whole, text).then_some(whole))
    }
}

/// What lies between a token tree's brackets, without comments.
fn tokens(tree: Node) -> Vec<Node> {
    let mut cursor = tree.walk();
    let mut tokens: Vec<Node> =
        tree.children(&mut cursor).skip(1).filter(|it| !it.is_extra()).collect();
    tokens.pop();
    tokens
}

fn has_only_items(tree: &Tree) -> bool {
    let root = tree.root_node();
    !root.has_error()
        && root.named_children(&mut root.walk()).all(|node| match node.kind() {
            "expression_statement" => child_of_kind(node, &["macro_invocation"]).is_some(),
            "use_declaration"
            | "extern_crate_declaration"
            | "macro_definition"
            | "macro_invocation"
            | "associated_type"
            | "empty_statement" => true,
            kind => kind.ends_with("_item") || node.is_extra(),
        })
}

/// What a macro that was not unwrapped defines, by the keywords among its tokens.
pub(super) fn meaning<'t>(invocation: Node<'t>, text: &str) -> Meaning<'t> {
    let mut all = Vec::new();
    let mut pending =
        Vec::from_iter(child_of_kind(invocation, &["token_tree"]).map(|tree| (tree, None)));
    while let Some((tree, owner)) = pending.pop() {
        let tokens = tokens(tree);
        let (mut first, mut head) = (0, None);
        for (index, &token) in tokens.iter().enumerate() {
            head = head.or_else(|| declared(&tokens[first..=index], text));
            let role = head.as_ref().map(|head: &Found| head.role);
            let is_body = is_braces(token, text) && role != Some(Role::Block);
            if is_body && role != Some(Role::Function) {
                pending.push((token, head.as_ref().map(|head| head.name).or(owner)));
            }
            if is_body || token.kind() == ";" || index + 1 == tokens.len() {
                let bytes = tokens[first].start_byte()..token.end_byte();
                all.extend(head.take().map(|head| (bytes, Found { owner, ..head })));
                first = index + 1;
            }
        }
    }
    Meaning::Several(all)
}

/// The definition whose name is the last of `tokens`.
fn declared<'t>(tokens: &[Node<'t>], text: &str) -> Option<Found<'t>> {
    let mut before = tokens.iter().rev().map(|&token| text_of(token, text));
    let name = tokens
        .last()
        .copied()
        .filter(|name| name.kind() == "identifier" && before.next() != Some("ref"))?;
    let keyword = before.find(|word| !matches!(*word, "ref" | "mut"))?;
    match keyword {
        // `&'static T` and `*const T`.
        _ if matches!(before.next(), Some("'" | "*")) => None,
        "fn" => Meaning::function(Some(name)).found(),
        "struct" | "enum" | "union" | "trait" => Meaning::class(Some(name)).found(),
        "type" => Meaning::alias(Some(name)).found(),
        "const" | "static" => Meaning::value(Some(name)).found(),
        _ => None,
    }
}
