//! reStructuredText, and plain text that underlines its headings the same way.

use super::Division;
use super::outline::{Outline, step_number};
use super::parts::lines;

pub fn divide(text: &str) -> Option<Division> {
    scan(text).0.parts(text).divide(text)
}

/// Rules and banners occur in any text, but a line underlined to its exact length is a heading.
pub fn divide_if_underlined(text: &str) -> Option<Division> {
    let (outline, exact_underlines) = scan(text);
    (exact_underlines > 0).then(|| outline.parts(text).divide(text))?
}

fn scan(text: &str) -> (Outline, usize) {
    let mut outline = Outline::default();
    let mut exact_underlines = 0;
    // A style's level is the order in which it first appears.
    let mut styles = Vec::new();
    // Where the `.. _label:` lines directly above begin.
    let mut labels = None;
    let (mut after_gap, mut in_table, mut in_list) = (true, false, false);
    let mut lines = lines(text);
    while let Some((at, line)) = lines.next() {
        if line.is_empty() {
            after_gap = true;
            continue;
        }
        if after_gap && let Some(title) = title(at, line, lines.clone()) {
            let level =
                styles.iter().position(|style| *style == title.style).unwrap_or_else(|| {
                    styles.push(title.style);
                    styles.len() - 1
                });
            let name = title.text.replace(['`', '*'], "");
            outline.heading(labels.take().unwrap_or(at), title.at, level + 1, &name);
            exact_underlines += usize::from(title.exact);
            lines.nth(usize::from(title.style.overlined));
            (in_table, in_list) = (false, false);
            continue;
        }
        let indented = line.starts_with([' ', '\t']);
        if !indented {
            let item = is_item(line);
            if after_gap || item {
                outline.seam(at, in_table || (item && (in_list || !after_gap)));
                in_list = item;
            }
        } else if after_gap {
            outline.seam(at, true);
        }
        if line.starts_with("==") && line.contains(' ') && line.bytes().all(|b| b"= ".contains(&b))
        {
            // A simple table may hold blank lines, and ends at a border that one follows.
            in_table = lines.clone().next().is_some_and(|(_, next)| !next.is_empty());
        }
        let is_label = line.starts_with(".. _") && line.ends_with(':');
        labels = if is_label { labels.or(Some(at)) } else { None };
        after_gap = is_label;
    }
    (outline, exact_underlines)
}

#[derive(Clone, Copy, PartialEq)]
struct Style {
    mark: u8,
    overlined: bool,
}

struct Title<'a> {
    at: usize,
    text: &'a str,
    style: Style,
    /// Its underline is as long as it is, and it is not a comment in a banner.
    exact: bool,
}

/// The title whose text or overline is `line`.
fn title<'a>(
    at: usize,
    line: &'a str,
    mut below: impl Iterator<Item = (usize, &'a str)>,
) -> Option<Title<'a>> {
    let overline = adornment(line);
    let (at, text) = if overline.is_some() { below.next()? } else { (at, line) };
    let (_, underline) = below.next()?;
    let mark = adornment(underline)?;
    let width = text.chars().count();
    let placed = overline.map_or(!text.starts_with([' ', '\t']), |over| over == mark);
    (placed && underline.len() >= width.min(4) && text.contains(char::is_alphanumeric)).then(|| {
        let exact = width > 2 && width == underline.len() && !text.starts_with(['#', '/', '*']);
        Title { at, text, style: Style { mark, overlined: overline.is_some() }, exact }
    })
}

/// The punctuation mark that `line` repeats.
pub fn adornment(line: &str) -> Option<u8> {
    let mark = line.bytes().next().filter(u8::is_ascii_punctuation)?;
    (line.len() > 1 && line != "::" && line != ".." && line.bytes().all(|b| b == mark))
        .then_some(mark)
}

fn is_item(line: &str) -> bool {
    step_number(line).is_some() || ["#. ", "* ", "- ", "+ "].iter().any(|m| line.starts_with(m))
}
