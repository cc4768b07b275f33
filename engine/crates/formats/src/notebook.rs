//! Jupyter notebooks, by cell. The view holds the cells' sources and nothing else.

use winze_document::Role;

use super::Division;
use super::json::Json;
use super::markdown::{self, Block};
use super::outline::Trail;
use super::parts::{Part, Parts, label};
use super::tree::{Node, Shape};
use super::view::View;

pub fn divide(text: &str) -> Option<Division> {
    let root = Json::parse(text, text)?.node;
    // Before version 4, cells lay in a worksheet and code was their `input`.
    let cells =
        root.get("cells").or_else(|| root.get("worksheets")?.items().next()?.node.get("cells"))?;
    let mut view = View::new(text);
    let mut parts = Parts::new();
    let mut trail = Trail::default();
    for (index, cell) in cells.items().map(|cell| cell.node).enumerate() {
        let Some(source) = cell.get("source").or_else(|| cell.get("input")) else { continue };
        view.separate();
        let mut part = Part::new(view.text().len(), Role::Section)
            .named(&format!("cell {}", index + 1))
            .within(&trail.joined());
        let mut whole = String::new();
        let single = (source.shape() == Shape::Scalar).then_some(source);
        for string in single.into_iter().chain(source.items().map(|line| line.node)) {
            let line = string.scalar();
            view.advance_to(string.span().start);
            if whole.ends_with('\n') {
                view.separate();
            }
            view.write(line.trim_end_matches(['\r', '\n']));
            whole.push_str(&line);
        }
        if cell.get("cell_type").is_some_and(|kind| kind.scalar() == "markdown") {
            markdown::scan(whole.trim_start(), |at, block| {
                if let Block::Heading { level, title } = block {
                    let scope = trail.enter(level, &title);
                    if at == 0 {
                        (part.name, part.scope) = (label(&title), scope);
                    }
                }
            });
        } else {
            part.defines = whole.lines().filter_map(defined_name).take(32).map(label).collect();
        }
        parts.push(part);
    }
    parts.divide_view(view.finish())
}

/// The name in a top-level Python definition.
fn defined_name(line: &str) -> Option<&str> {
    let rest = ["def ", "async def ", "class "].iter().find_map(|word| line.strip_prefix(word))?;
    rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|name| !name.is_empty())
}
