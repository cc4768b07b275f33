//! The learned ranker: what each signal adds to a unit's log-odds.
//!
//! `benches/train/fit_units.py` writes `learned.txt`. It has a line for each signal, in order: its
//! name, and its weights for a question, a line and a report.

use std::sync::LazyLock;

use super::parse::Shape;
use super::signal::Row;

const TABLE: &str = include_str!("learned.txt");

static WEIGHTS: LazyLock<Vec<Vec<f32>>> = LazyLock::new(|| {
    let weights = |line: &str| line.split_whitespace().filter_map(|it| it.parse().ok()).collect();
    TABLE.lines().map(weights).collect()
});

/// The log of the odds that a unit is the answer, up to a constant for each query.
pub(super) fn odds(row: &Row, shape: Shape) -> f32 {
    let column = (shape as usize).saturating_sub(1);
    row.iter().zip(&*WEIGHTS).map(|(value, weights)| value * weights[column]).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::signal_names;

    #[test]
    fn the_table_was_fitted_for_these_signals() {
        let names: Vec<_> = TABLE.lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(names, signal_names());
        assert!(WEIGHTS.iter().all(|row| row.len() == 3 && row.iter().all(|it| it.is_finite())));
    }
}
