//! The learned models: what each signal adds to a unit's log-odds, and each clue to a query's.
//!
//! `benches/train/` writes their tables. Each has a line for each signal or clue, in order, with its
//! name and then its weights. Those of `learned.txt` are for a question, a line, a report, and
//! a question with no vectors. Those of `confidence.txt` are for hybrid, keyword and semantic search:
//! first of a question, then of the rest.

use std::sync::LazyLock;

use super::parse::Shape;
use super::signal::{Clue, Row};

const OF_UNITS: &str = include_str!("learned.txt");
const OF_QUERIES: &str = include_str!("confidence.txt");

type Table = Vec<Vec<f32>>;

static UNITS: LazyLock<Table> = LazyLock::new(|| read(OF_UNITS));
static QUERIES: LazyLock<Table> = LazyLock::new(|| read(OF_QUERIES));

pub(super) type Clues = [f32; Clue::ALL.len()];

/// The channels that took part in a search.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Hybrid,
    Keyword,
    Semantic,
}

fn read(table: &str) -> Table {
    let weights = |line: &str| line.split_whitespace().filter_map(|it| it.parse().ok()).collect();
    table.lines().map(weights).collect()
}

fn sum(values: &[f32], table: &Table, column: usize) -> f32 {
    values.iter().zip(table).map(|(value, weights)| value * weights[column]).sum()
}

/// The log of the odds that a unit is the answer, up to a constant for each query.
pub(super) fn odds(row: &Row, way: Way, shape: Shape) -> f32 {
    let column = match (shape, way) {
        (Shape::Question, Way::Keyword) => 3,
        (Shape::Symbol | Shape::Question, _) => 0,
        (Shape::Line, _) => 1,
        (Shape::Report, _) => 2,
    };
    sum(row, &UNITS, column)
}

/// Whether a query is to be taken for one that has an answer.
pub(super) fn has_answer(clues: &Clues, way: Way, shape: Shape) -> bool {
    sum(clues, &QUERIES, way as usize + if shape == Shape::Question { 0 } else { 3 }) > 0.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::{clue_names, signal_names};

    #[test]
    fn the_tables_were_fitted_for_these_signals_and_clues() {
        for (table, names, columns) in
            [(OF_UNITS, signal_names(), 4), (OF_QUERIES, clue_names(), 6)]
        {
            assert!(table.lines().filter_map(|line| line.split(' ').next()).eq(&names));
            let is_whole =
                |row: &Vec<f32>| row.len() == columns && row.iter().all(|it| it.is_finite());
            assert!(read(table).iter().all(is_whole));
        }
    }
}
