//! A file's matching lines, under their headings and with their context.

use std::collections::{BTreeMap, BTreeSet};

use winze_base::Result;
use winze_document::Role;

use super::corpus::File;
use super::{Hit, Line, Mark};
use crate::view::symbol;

/// Lines that are further apart than this are read separately.
pub(super) const NEAR: u32 = 400;

/// A result, with no lines yet, for the unit that holds a matching line. `holds` tells it from others
/// that share the line, as the records of a minified feed do.
pub(super) fn hit_around(file: &File<'_>, line: u32, holds: impl Fn(&str) -> bool) -> Result<Hit> {
    let units = file.segment.units_of(file.record)?;
    let mut around = &units[units.partition_point(|unit| unit.end_line < line)..];
    around = &around[..around.partition_point(|unit| unit.start_line <= line)];
    let shared = if around.len() > 1 { around } else { &[] };
    let unit = around.get(file.segment.find_unit(shared, holds)?.unwrap_or(0));
    Ok(Hit {
        lines: unit.map_or(line..=line, |unit| unit.start_line..=unit.end_line),
        symbol: unit.map(|unit| symbol(file.segment, unit)).transpose()?.flatten(),
        ..Hit::new(file.repo, file.path, file.record.kind())
    })
}

/// The line that names the definition or section around `line`, if that is above it.
fn heading_of(file: &File<'_>, line: u32) -> Result<Option<u32>> {
    let units = file.segment.units_of(file.record)?;
    let at = units.partition_point(|unit| unit.end_line < line);
    let Some(unit) = units.get(at).filter(|unit| unit.start_line <= line) else { return Ok(None) };
    let name = file.segment.names(unit)?.name;
    for unit in units[..=at].iter().rev().take_while(|_| !name.is_empty()) {
        if unit.role() != Role::Continuation && file.segment.names(unit)?.name == name {
            let is_titled = matches!(unit.role(), Role::Function | Role::Type | Role::Section);
            return Ok(Some(unit.heading_line).filter(|&heading| is_titled && heading < line));
        }
    }
    Ok(None)
}

/// Each of `matches` with the lines to show around it. No line comes twice, and they ascend.
pub(super) fn surround(
    file: &File<'_>,
    matches: Vec<Line>,
    context: u32,
    with_headings: bool,
) -> Result<Vec<Vec<Line>>> {
    let (mut headings, in_diff) = (BTreeSet::new(), super::commits::headings(file)?);
    let mut plans: Vec<Vec<u32>> = Vec::new();
    let mut shown = 0;
    for (at, line) in matches.iter().enumerate() {
        let before_next = matches.get(at + 1).map_or(file.record.lines, |next| next.number - 1);
        let first = line.number.saturating_sub(context).max(shown + 1);
        let last = line.number.saturating_add(context).min(before_next).max(line.number);
        let heading = match in_diff[..in_diff.partition_point(|&it| it < line.number)].last() {
            _ if !with_headings => None,
            None => heading_of(file, line.number)?,
            found => found.copied(),
        };
        headings.extend(heading);
        plans.push(
            heading
                .filter(|&it| shown < it && it < first)
                .into_iter()
                .chain(first..=last)
                .collect(),
        );
        shown = last;
    }

    let mut lines: BTreeMap<_, _> = matches.into_iter().map(|line| (line.number, line)).collect();
    let wanted: Vec<_> =
        plans.iter().flatten().copied().filter(|it| !lines.contains_key(it)).collect();
    for run in wanted.chunk_by(|a, b| b - a <= NEAR) {
        file.segment.for_each_line(file.record, run[0]..=run[run.len() - 1], |number, text| {
            if run.binary_search(&number).is_ok() {
                let mark = if headings.contains(&number) { Mark::Heading } else { Mark::Context };
                lines.insert(number, Line { number, text: text.into(), mark, ..Line::default() });
            }
            true
        })?;
    }
    Ok(plans
        .iter()
        .map(|plan| plan.iter().filter_map(|number| lines.remove(number)).collect())
        .collect())
}
