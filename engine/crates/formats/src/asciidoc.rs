//! AsciiDoc, by heading.

use super::Division;
use super::outline::{Outline, step_number};
use super::parts::lines;
use super::rst::adornment;

pub fn divide(text: &str) -> Option<Division> {
    let mut outline = Outline::default();
    // The line that will close the delimited block that is open.
    let mut fence = None;
    // Where the `[[anchor]]` and `[attribute]` lines directly above begin.
    let mut attributes = None;
    let (mut after_gap, mut in_list) = (true, false);
    let mut lines = lines(text);
    while let Some((at, line)) = lines.next() {
        if line.is_empty() {
            after_gap = true;
            continue;
        }
        let starts_block = std::mem::take(&mut after_gap);
        if let Some(closing) = fence {
            if line == closing {
                (fence, after_gap) = (None, !in_list);
            } else if starts_block {
                outline.seam(at, true);
            }
            continue;
        }
        if line.starts_with("//") && delimiter(line).is_none() {
            after_gap = starts_block;
            continue;
        }
        if line.starts_with('[') && line.ends_with(']') {
            attributes = attributes.or(Some(at));
            after_gap = starts_block;
            continue;
        }
        let start = attributes.take().unwrap_or(at);
        let underlined = || Some((underline_level(line, lines.clone().next()?.1)?, line));
        if starts_block && let Some((level, title)) = prefixed_title(line).or_else(underlined) {
            outline.heading(start, at, level, &title.replace('`', ""));
            if title.len() == line.len() {
                lines.next();
            }
            (after_gap, in_list) = (true, false);
            continue;
        }
        let item = is_item(line);
        if starts_block || item {
            outline.seam(start, item && (in_list || !starts_block));
            in_list = item;
        }
        fence = delimiter(line);
    }
    outline.parts(text).divide(text)
}

/// `== Title`, or Markdown's `## Title`.
fn prefixed_title(line: &str) -> Option<(usize, &str)> {
    let (marks, title) = line.split_once([' ', '\t'])?;
    let uniform = ['=', '#'].iter().any(|&mark| marks.chars().all(|c| c == mark));
    (uniform && (1..=6).contains(&marks.len()))
        .then(|| (marks.len(), title.strip_suffix(marks).unwrap_or(title)))
}

/// The level of a title in the older, two-line style.
fn underline_level(title: &str, underline: &str) -> Option<usize> {
    let mark = adornment(underline)?;
    let level = b"=-~^+".iter().position(|&known| known == mark)? + 1;
    let fits = title.chars().count().abs_diff(underline.len()) <= 1;
    (fits && title.starts_with(char::is_alphanumeric)).then_some(level)
}

/// If `line` opens a listing, table or other delimited block, the line that closes it.
fn delimiter(line: &str) -> Option<&str> {
    if line.starts_with("```") {
        return Some("```");
    }
    let repeated = line.len() >= 4 && adornment(line).is_some_and(|m| b"-.=*_+/".contains(&m));
    let table = line.strip_prefix(['|', ',', ':', '!']).is_some_and(|rest| rest.starts_with("==="));
    (repeated || table || line == "--").then_some(line)
}

fn is_item(line: &str) -> bool {
    let marked = line
        .split_once(' ')
        .is_some_and(|(marks, _)| !marks.is_empty() && marks.bytes().all(|b| b".*-".contains(&b)));
    marked || step_number(line).is_some()
}
