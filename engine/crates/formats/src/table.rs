//! CSV and TSV, by row. The view gives each cell its column's name, so a row reads by itself,
//! and reads the same whichever way the file was saved.

use std::ops::Range;

use csv::{ReaderBuilder, StringRecord};
use winze_document::Role;

use super::Division;
use super::parts::{Part, Parts, label};
use super::record::{Naming, Tally, fold, is_number};
use super::view::View;

/// How many rows decide the separator and the header.
const SAMPLE_ROWS: usize = 50;
const SAMPLE_BYTES: usize = 256 << 10;
/// As many as a spreadsheet has. Further columns go unnamed.
const MAX_NAMED_COLUMNS: usize = 16_384;
const MAX_COLUMN_NAME_BYTES: usize = 80;

pub fn divide(text: &str, expect_tabs: bool) -> Option<Division> {
    let dialect = Dialect::of(text, expect_tabs);
    let sample: Vec<_> = dialect.rows(text).take(SAMPLE_ROWS).collect();
    let first = first_table_row(&sample)?;
    let header = is_header(&sample[first], sample.get(first + 1)).then(|| &sample[first]);
    let columns: Vec<_> = header
        .iter()
        .flat_map(|row| row.cells().take(MAX_NAMED_COLUMNS))
        .map(|name| (label(name), fold(name)))
        .collect();
    let body = first + usize::from(header.is_some());
    // Among tickets, one with a terse title is a ticket too.
    let numeric_rows = sample[body..].iter().filter(|row| row.tally().is_data()).count();
    let is_numeric = numeric_rows * 2 > sample.len() - body;

    let mut view = View::new(text);
    let mut parts = Parts::new();
    for (index, row) in dialect.rows(text).enumerate() {
        view.advance_to(row.span.start);
        view.separate();
        let start = view.text().len();
        let tally = row.tally();
        let mut names = &columns[..0];
        if index < first {
            parts.push_to_run(view.text(), start, Role::Block, "");
        } else if index < body || !tally.has_words() || (is_numeric && tally.is_data()) {
            parts.push_to_run(view.text(), start, Role::Data, "");
        } else {
            parts.push(row.record(start, &columns));
            // Long names over short cells must not multiply a large file's size.
            if start < 3 * row.span.start + (1 << 20) {
                names = &columns;
            }
        }
        row.write(names, &mut view);
    }
    parts.divide_view(view.finish())
}

#[derive(Clone, Copy)]
struct Dialect {
    separator: u8,
    quoting: bool,
    /// Past Excel's `sep=;` line.
    start: usize,
}

impl Dialect {
    fn of(text: &str, expect_tabs: bool) -> Self {
        let dialect = Self::declared(text).unwrap_or_else(|| {
            let sample = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
            // The last of equals wins: commas also occur in prose and as decimal marks.
            let candidates = b"|,;\t".map(|separator| Self { separator, quoting: true, start: 0 });
            let score = |dialect: &Self| {
                let widths = dialect.rows(sample).take(SAMPLE_ROWS).map(|row| row.cells.len());
                let widths: Vec<_> = widths.filter(|width| *width > 1).collect();
                let regular = commonest(&widths).map_or(0, |(count, _)| count);
                (expect_tabs && dialect.separator == b'\t' && regular > 1, widths.len() + regular)
            };
            candidates.into_iter().max_by_key(score).unwrap_or(candidates[1])
        });
        // Where quotes are ordinary characters, one that opens a cell would swallow later rows.
        let runs_away = |row: Row| {
            let raw = text[row.span].trim();
            raw.contains('\n') && raw.matches('"').count() % 2 == 1
        };
        Self { quoting: !(text.contains('"') && dialect.rows(text).any(runs_away)), ..dialect }
    }

    fn declared(text: &str) -> Option<Self> {
        let line = text.split_inclusive(['\n', '\r']).next()?;
        match line.trim_start_matches('"').as_bytes().split_at_checked(4)? {
            (key, [separator, ..]) if key.eq_ignore_ascii_case(b"sep=") && separator.is_ascii() => {
                Some(Self { separator: *separator, quoting: true, start: line.len() })
            }
            _ => None,
        }
    }

    /// The rows that are not empty.
    fn rows(self, text: &str) -> impl Iterator<Item = Row> {
        let mut reader = ReaderBuilder::new()
            .delimiter(self.separator)
            .quoting(self.quoting)
            .has_headers(false)
            .flexible(true)
            .from_reader(&text.as_bytes()[self.start..]);
        let mut end = self.start;
        std::iter::from_fn(move || {
            let mut cells = StringRecord::new();
            let above = text.get(..end)?.trim_end_matches(['\r', '\n']).len();
            loop {
                reader.read_record(&mut cells).ok().filter(|more| *more)?;
                let start = text.len() - text.get(end..)?.trim_start_matches(['\r', '\n']).len();
                end = self.start + reader.position().byte() as usize;
                if cells.iter().any(|cell| !cell.trim().is_empty()) {
                    let follows_gap = !matches!(text.get(above..start)?, "\n" | "\r\n" | "\r");
                    return Some(Row { cells, span: start.min(end)..end, follows_gap });
                }
            }
        })
    }
}

struct Row {
    cells: StringRecord,
    span: Range<usize>,
    /// An empty row or line stands above it.
    follows_gap: bool,
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// Up to its last cell that is not empty: spreadsheets pad a title to the table's width.
    fn width(&self) -> usize {
        self.cells().enumerate().filter(|(_, c)| !c.is_empty()).last().map_or(0, |(at, _)| at + 1)
    }

    fn names_an_id(&self) -> bool {
        let mut naming = Naming::default();
        self.cells().for_each(|cell| naming.offer(&fold(cell), cell, false));
        naming.has_id()
    }

    fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        self.cells().for_each(|cell| tally.add(cell));
        tally
    }

    fn record(&self, start: usize, columns: &[(String, String)]) -> Part {
        let mut naming = Naming::default();
        let first = self.cells().position(|cell| !cell.is_empty()).unwrap_or(0);
        for (index, (cell, (_, key))) in self.cells().zip(columns).enumerate() {
            naming.offer(key, cell, index == first);
        }
        if naming.is_empty() {
            naming.offer("title", self.cells.get(first).unwrap_or_default(), true);
        }
        naming.record(start)
    }

    fn write(&self, columns: &[(String, String)], view: &mut View<'_>) {
        let mut is_first = true;
        for (index, cell) in self.cells.iter().enumerate() {
            if !cell.trim().is_empty() {
                if !std::mem::take(&mut is_first) {
                    view.write(" | ");
                }
                if let Some((name, _)) = columns.get(index).filter(|(name, _)| !name.is_empty()) {
                    view.write(name);
                    view.write(": ");
                }
            }
            for (index, line) in cell.split('\n').enumerate() {
                if index > 0 {
                    view.next_line(self.span.end);
                }
                view.write(line.trim());
            }
        }
    }
}

/// The first row that is as wide as most are. Titles and notes above a table are narrower.
fn first_table_row(sample: &[Row]) -> Option<usize> {
    let widths: Vec<_> = sample.iter().map(Row::width).filter(|width| *width > 1).collect();
    let (_, usual) = commonest(&widths)?;
    let filled = |row: &Row| row.cells().filter(|cell| !cell.is_empty()).count();
    let is_full = |row: &Row| row.width() >= usual && filled(row) > 1;
    let first = sample.iter().position(is_full)?;
    // Notes such as `Exported,2026-01-04` may be as wide as a narrow table, but are set off by a gap.
    let below_notes = (first + 1..sample.len().min(first + 8))
        .find(|&at| sample[at].follows_gap && is_full(&sample[at]))
        .filter(|&at| sample[at].names_an_id() && !sample[first].names_an_id());
    below_notes.or(Some(first))
}

/// Names are short, are mostly not numbers, and do not look like the ids below them.
fn is_header(row: &Row, next: Option<&Row>) -> bool {
    let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    let pattern = |cell: &str| cell.replace(|c: char| c.is_ascii_digit(), "");
    let leading = |row: &Row| row.cells().next().filter(|cell| has_digit(cell)).map(pattern);
    let like_next = leading(row).is_some() && leading(row) == next.and_then(leading);
    let names = row.cells().filter(|cell| !is_number(cell) && cell.len() <= MAX_COLUMN_NAME_BYTES);
    !like_next && names.count() * 2 > row.cells.len()
}

/// How often the commonest value occurs, and that value: the larger of equals.
fn commonest(values: &[usize]) -> Option<(usize, usize)> {
    values.iter().map(|value| (values.iter().filter(|v| *v == value).count(), *value)).max()
}
