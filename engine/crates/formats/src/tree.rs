//! Finds the records in a JSON or YAML tree, and divides the rest by key.

use std::borrow::Cow;
use std::ops::Range;

use winze_document::Role;

use super::parts::{Part, Parts, Size, label};
use super::record::{Naming, Tally, fold};

/// Nothing deeper is looked at, which bounds both recursion and the passes over a text.
pub const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar,
    List,
    Map,
}

/// A value in a tree.
pub trait Node<'a>: Copy {
    fn shape(self) -> Shape;
    /// Empty unless it is a scalar other than null.
    fn scalar(self) -> Cow<'a, str>;
    /// Its elements or members. `span` is where it lies itself.
    fn children(self, span: Range<usize>) -> impl Iterator<Item = Child<'a, Self>>;
    /// The words and numbers in all of its values.
    fn tally(self) -> Tally;
}

pub struct Child<'a, N> {
    /// Empty in a list.
    pub key: Cow<'a, str>,
    /// With its key and the comments above it.
    pub span: Range<usize>,
    /// An offset in its first line below those comments.
    pub heading: usize,
    pub node: N,
}

/// Divides a file that is one tree: a list of records, one record, a feed or configuration.
pub fn divide<'a>(text: &str, root: &Child<'a, impl Node<'a>>, parts: &mut Parts) {
    // A record has lists too, of references or versions, but their elements have no ids.
    let is_record = root.node.shape() == Shape::Map
        && Size::of(text).fits(Size::LIMIT)
        && naming(root).has_id()
        && !members(root).any(|member| {
            member.span.len() * 2 > text.len()
                && member.node.shape() == Shape::List
                && members(&member).all(|element| naming(&element).has_id())
        });
    if is_record {
        parts.push(record(root));
    } else {
        descend(text, root, "", 0, parts);
    }
}

/// Adds an element of a list, or a line of JSON Lines.
pub fn push_element<'a>(
    text: &str,
    element: &Child<'a, impl Node<'a>>,
    scope: &str,
    parts: &mut Parts,
) {
    let start = element.span.start;
    let tally = element.node.tally();
    if tally.is_data() && !(tally.has_words() && naming(element).has_id()) {
        parts.push_to_run(text, start, Role::Data, scope);
    } else if element.node.shape() == Shape::Scalar && element.span.len() < 40 {
        parts.push_to_run(text, start, Role::Block, scope);
    } else {
        parts.push(record(element).within(scope));
    }
}

pub fn record<'a>(child: &Child<'a, impl Node<'a>>) -> Part {
    Part { heading: child.heading, ..naming(child).record(child.span.start) }
}

fn members<'a, N: Node<'a>>(parent: &Child<'a, N>) -> impl Iterator<Item = Child<'a, N>> {
    parent.node.children(parent.span.clone())
}

fn descend<'a, N: Node<'a>>(
    text: &str,
    parent: &Child<'a, N>,
    scope: &str,
    depth: usize,
    parts: &mut Parts,
) {
    let mut end = None;
    for child in members(parent) {
        end = Some(child.span.end);
        if parent.node.shape() == Shape::List {
            push_element(text, &child, scope, parts);
            continue;
        }
        let start = child.span.start;
        let size = Size::of(&text[child.span.clone()]);
        let is_bulk = size.bytes * 2 > parent.span.len() || !size.fits(Size::COMFORTABLE);
        let opens = depth + 1 < MAX_DEPTH
            && match child.node.shape() {
                Shape::Scalar => false,
                _ if !size.fits(Size::COMFORTABLE) => true,
                Shape::List => holds_records(&child, is_bulk),
                Shape::Map => is_bulk && members(&child).any(|inner| holds_records(&inner, true)),
            };
        if opens {
            let key = label(&child.key);
            let inner = if scope.is_empty() { key } else { format!("{scope} > {key}") };
            parts.push(Part::new(start, Role::Block).within(&inner));
            descend(text, &child, &inner, depth + 1, parts);
        } else if child.node.shape() == Shape::Scalar || (size.lines < 4 && size.bytes < 80) {
            parts.push_to_run(text, start, Role::Block, scope);
        } else if child.node.shape() == Shape::List && child.node.tally().is_data() {
            parts.push_to_run(text, start, Role::Data, scope);
        } else {
            let section = Part::new(start, Role::Section).named(&child.key).within(scope);
            parts.push(Part { heading: child.heading, ..section });
        }
    }
    // Keeps the brackets that close the parent out of its last record.
    if let Some(end) = end.filter(|end| *end < parent.span.end) {
        parts.push(Part::new(end, Role::Data).within(scope));
    }
}

/// Whether this is a list of maps that have ids, or that are most of what their parent holds.
fn holds_records<'a>(list: &Child<'a, impl Node<'a>>, is_bulk: bool) -> bool {
    list.node.shape() == Shape::List
        && members(list).next().is_some_and(|first| {
            first.node.shape() == Shape::Map && (is_bulk || naming(&first).has_id())
        })
}

fn naming<'a>(record: &Child<'a, impl Node<'a>>) -> Naming {
    let mut naming = Naming::default();
    offer_fields(record, 0, &mut naming);
    naming
}

fn offer_fields<'a, N: Node<'a>>(map: &Child<'a, N>, depth: usize, naming: &mut Naming) {
    /// Where NVD, CVE, Kubernetes, Jira and Elasticsearch keep a record's own fields.
    const WRAPPERS: [&str; 7] =
        ["cve", "cvedatameta", "cvemetadata", "metadata", "fields", "source", "rule"];
    if map.node.shape() != Shape::Map || depth > 2 {
        return;
    }
    let mut wrappers = Vec::new();
    let mut fields = members(map).enumerate().peekable();
    while let Some((index, field)) = fields.next() {
        let key = fold(&field.key);
        let is_alone = index == 0 && fields.peek().is_none();
        if field.node.shape() == Shape::Scalar {
            naming.offer(&key, &field.node.scalar(), index == 0);
        } else if is_alone || WRAPPERS.contains(&key.as_str()) {
            wrappers.push(field);
        }
    }
    for wrapper in wrappers {
        if !naming.has_id() {
            offer_fields(&wrapper, depth + 1, naming);
        }
    }
}
