//! What a node of a syntax tree means. Each grammar's rules say, and one walk acts on it.

use std::ops::Range;

use tree_sitter::Node;
use winze_document::Role;
use winze_document::units::Weight;

/// What a node means for the outline.
pub(super) enum Meaning<'t> {
    Nothing,
    /// It belongs to the definition that follows it.
    Attribute,
    /// Definitions may lie inside.
    Container,
    /// It is a definition's first part, as `export` or `template <...>` is.
    Wrapper,
    /// An anonymous function: the functions inside count, its variables do not.
    Closure,
    /// It defines this name, and is never a unit.
    Name(Node<'t>),
    /// As `Name`, for each of these.
    Names(Vec<Node<'t>>),
    /// Each child is a name, or has one.
    Members,
    Defines(Found<'t>),
    /// It holds these definitions, with their bytes, and nothing else.
    Several(Vec<(Range<usize>, Found<'t>)>),
}

pub(super) struct Found<'t> {
    pub name: Node<'t>,
    /// What the definition says that it belongs to: a receiver, or a qualifier.
    pub owner: Option<Node<'t>>,
    /// A second name for the same thing.
    pub alias: Option<Node<'t>>,
    pub role: Role,
    pub weight: Weight,
}

impl<'t> Meaning<'t> {
    fn defines(name: Option<Node<'t>>, role: Role, weight: Weight) -> Self {
        name.map_or(Self::Container, |name| {
            Self::Defines(Found { name, owner: None, alias: None, role, weight })
        })
    }

    pub fn function(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Function, Weight::Always)
    }

    /// A method without a body, in an interface or as an overload.
    pub fn signature(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Function, Weight::Lines(5))
    }

    /// A function if it has a body, and otherwise a signature.
    pub fn method(node: Node<'t>) -> Self {
        match node.child_by_field_name("body") {
            Some(_) => Self::function(name(node)),
            None => Self::signature(name(node)),
        }
    }

    pub fn class(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Type, Weight::Always)
    }

    pub fn alias(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Type, Weight::Lines(3))
    }

    /// A constant, variable or property.
    pub fn value(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Block, Weight::Lines(8))
    }

    /// The values of one declaration. Only a lone one can be a unit.
    pub fn values(names: Vec<Node<'t>>) -> Self {
        match names[..] {
            [name] => Self::value(Some(name)),
            _ => Self::Names(names),
        }
    }

    pub fn scope(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Block, Weight::Scope)
    }

    pub fn name(name: Option<Node<'t>>) -> Self {
        name.map_or(Self::Nothing, Self::Name)
    }

    pub fn found(self) -> Option<Found<'t>> {
        match self {
            Self::Defines(found) => Some(found),
            _ => None,
        }
    }

    pub fn also_named(self, alias: Option<Node<'t>>) -> Self {
        match self {
            Self::Defines(found) => Self::Defines(Found { alias, ..found }),
            other => other,
        }
    }

    pub fn owned_by(self, owner: Option<Node<'t>>) -> Self {
        match self {
            Self::Defines(found) => Self::Defines(Found { owner, ..found }),
            other => other,
        }
    }
}

pub(super) fn name(node: Node) -> Option<Node> {
    node.child_by_field_name("name")
}

/// The name in a type such as `&mut a::Stack<T>` or `*Stack[T]`.
pub(super) fn bare_type(mut node: Node) -> Node {
    while let Some(inner) = (node.child_by_field_name("type").or_else(|| name(node)))
        .or_else(|| node.named_child(0).filter(|_| node.kind() == "pointer_type"))
    {
        node = inner;
    }
    node
}

/// A keyword that stands for the name, as `constructor` does.
pub(super) fn token_of_kind<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

pub(super) fn child_of_kind<'t>(node: Node<'t>, kinds: &[&str]) -> Option<Node<'t>> {
    node.named_children(&mut node.walk()).find(|child| kinds.contains(&child.kind()))
}

pub(super) fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or("")
}
