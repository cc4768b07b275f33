//! What a node of a syntax tree means. Each grammar's rules say, and one walk acts on it.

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
    /// Braces around source text that the grammar leaves unparsed, as a Rust macro's are.
    Unparsed(Node<'t>),
    /// Each child is a name, or has one.
    Members,
    Defines(Found<'t>),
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

    pub fn scope(name: Option<Node<'t>>) -> Self {
        Self::defines(name, Role::Block, Weight::Scope)
    }

    pub fn name(name: Option<Node<'t>>) -> Self {
        name.map_or(Self::Nothing, Self::Name)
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

pub(super) fn child_of_kind<'t>(node: Node<'t>, kinds: &[&str]) -> Option<Node<'t>> {
    node.named_children(&mut node.walk()).find(|child| kinds.contains(&child.kind()))
}

pub(super) fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or("")
}
