//! The definitions and sections of a file, put together again from its units.

use std::ops::RangeInclusive;

use winze_base::{Error, Result};
use winze_document::Role;
use winze_store::segment::{Names, Segment, UnitRecord};

use super::View;

const SYMBOL_BYTES: usize = 120;
const SIGNATURE_BYTES: usize = 160;
/// A signature is followed over this many lines, until its brackets close.
const SIGNATURE_LINES: usize = 8;

/// A function, type or section, or a run of constants.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Definition {
    /// All of it, with its comments and its members.
    pub lines: RangeInclusive<u32>,
    /// How many others it lies within.
    pub depth: usize,
    /// As a search result names it. Empty for a run of constants.
    pub symbol: String,
    /// Its declaration or heading, on one line; or the names of the constants.
    pub signature: String,
    /// Further names that it defines.
    pub defines: Vec<String>,
}

/// A definition that later units may belong to.
struct Open {
    at: usize,
    /// The scope of its members.
    scope: String,
    /// `None` for a section, whose members are not indented.
    indent: Option<usize>,
}

impl View {
    /// The definitions or sections of a file, in order.
    pub fn outline(&self, path: &str) -> Result<Vec<Definition>> {
        let read = || {
            let (visible, id) = self.find(path)?.ok_or_else(|| Error::NotFound(path.into()))?;
            let (segment, file) = (visible.segment(), visible.segment().file(id)?);
            outline(segment, segment.units_of(file)?, &segment.text(file)?)
        };
        read().map_err(|error| self.noting(error))
    }

    /// The lines of each definition in a file that is called `name`, ascending. The name may be bare
    /// or qualified, by `.` or `::`. Case counts unless nothing matches with it.
    pub fn lines_defining(&self, path: &str, name: &str) -> Result<Vec<RangeInclusive<u32>>> {
        let plain = |name: &str| name.trim().trim_end_matches("()").replace("::", ".");
        let (outline, name) = (self.outline(path)?, plain(name));
        let ends_with = |symbol: &str, name: &str| {
            symbol
                .strip_suffix(name)
                .is_some_and(|rest| rest.is_empty() || rest.ends_with('.') || rest.ends_with(" > "))
        };
        let tests: [&dyn Fn(&Definition) -> bool; 5] = [
            &|it| plain(&it.symbol) == name,
            &|it| ends_with(&plain(&it.symbol), &name),
            &|it| it.defines.iter().any(|defined| ends_with(&name, defined)),
            &|it| ends_with(&plain(&it.symbol).to_lowercase(), &name.to_lowercase()),
            // A type that is defined elsewhere may have methods here.
            &|it| plain(&it.symbol).strip_prefix(&name).is_some_and(|rest| rest.starts_with('.')),
        ];
        let matching = tests.map(|test| outline.iter().filter(move |it| test(it)));
        let found =
            matching.into_iter().find(|found| !name.is_empty() && found.clone().next().is_some());
        let mut ranges = Vec::<RangeInclusive<u32>>::new();
        for lines in found.into_iter().flatten().map(|it| it.lines.clone()) {
            if ranges.last().is_none_or(|last| last.end() < lines.end()) {
                ranges.push(
                    ranges.last().map_or(0, |last| last.end() + 1).max(*lines.start())
                        ..=*lines.end(),
                );
            }
        }
        Ok(ranges)
    }
}

fn outline(segment: &Segment, units: &[UnitRecord], text: &str) -> Result<Vec<Definition>> {
    let lines: Vec<_> = text.lines().collect();
    let (mut all, mut open) = (Vec::<Definition>::new(), Vec::<Open>::new());
    for unit in units {
        let (names, role) = (segment.names(unit)?, unit.role());
        let from_heading =
            lines.get(unit.heading_line.saturating_sub(1) as usize..).unwrap_or_default();
        let indent = from_heading.first().map_or(0, |line| line.len() - line.trim_start().len());
        let is_prose = matches!(role, Role::Section | Role::Record);
        let own = qualified(names, is_prose);
        let goes_on = role == Role::Continuation || names.name.is_empty();
        let continued = open.iter().rposition(|it| {
            goes_on
                && (it.scope == own || it.indent.is_none() && it.scope == qualified(names, true))
        });
        // Go's methods have a scope too, but lie beside their type.
        let holds = |it: &Open| {
            names.scope.starts_with(&it.scope) && it.indent.is_none_or(|outer| outer < indent)
        };
        open.truncate(continued.or(open.iter().rposition(holds)).map_or(0, |at| at + 1));
        for Open { at, .. } in &open {
            all[*at].lines = *all[*at].lines.start()..=unit.end_line;
        }
        let defines: Vec<_> = names.defines().collect();
        let signature = match (continued, names.name) {
            (Some(at), _) => {
                all[open[at].at].defines.extend(defines);
                continue;
            }
            (_, "") if defines.is_empty() => continue,
            (_, "") => clipped(&defines.join(", ")),
            (_, name) if is_prose || role == Role::Continuation => clipped(name),
            _ => signature(from_heading, names.name),
        };
        let symbol = symbol(segment, unit)?.unwrap_or_default();
        let (lines, depth) = (unit.start_line..=unit.end_line, open.len());
        if !names.name.is_empty() {
            open.push(Open { at: all.len(), scope: own, indent: (!is_prose).then_some(indent) });
        }
        all.push(Definition { lines, depth, symbol, signature, defines });
    }
    Ok(all)
}

fn signature(lines: &[&str], name: &str) -> String {
    let (mut text, mut open) = (String::new(), 0);
    for line in lines.iter().take(SIGNATURE_LINES) {
        let line = line[..line.floor_char_boundary(4 * SIGNATURE_BYTES)].trim();
        let is_tight = text.is_empty() || text.ends_with('(') || line.starts_with(')');
        text.extend([if is_tight { "" } else { " " }, line]);
        open += line.matches('(').count() as isize - line.matches(')').count() as isize;
        if open <= 0 || line.ends_with('{') {
            break;
        }
    }
    let text = text.trim_end_matches(['{', ':', ' ']).replace(",)", ")");
    // In a minified file, the line starts with something else.
    clipped(if text.len() > SIGNATURE_BYTES && !clipped(&text).contains(name) {
        name
    } else {
        &text
    })
}

fn clipped(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(SIGNATURE_BYTES)];
    format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" })
}

fn qualified(Names { name, scope, .. }: Names<'_>, is_prose: bool) -> String {
    match (scope, name) {
        ("", only) | (only, "") => only.to_owned(),
        _ if is_prose => format!("{scope} > {name}"),
        _ => format!("{scope}.{name}"),
    }
}

/// A unit's name, with the type or section that encloses it.
pub(crate) fn symbol(segment: &Segment, unit: &UnitRecord) -> Result<Option<String>> {
    let names = segment.names(unit)?;
    let mut symbol = qualified(names, matches!(unit.role(), Role::Section | Role::Record));
    if symbol.len() > SYMBOL_BYTES {
        symbol = names.name[..names.name.floor_char_boundary(SYMBOL_BYTES)].to_owned();
    }
    Ok(Some(symbol).filter(|symbol| !symbol.is_empty()))
}
