//! The query layer: it moves a query's vector from the words in which people ask towards those in
//! which code is written. `benches/train/fit_query_layer.py` trains it.
//!
//! To the code model's vector it adds a linear map of that vector, and a row for each common word
//! of the query.

use std::sync::LazyLock;

use super::table::DIMENSION;
use super::trained::{self, Matrix, unit};

const WORDS: usize = 3000;
/// Each word is cut or padded to this, so that the list is searched where it lies.
const WORD_BYTES: usize = 12;
/// The most words that are read of a query.
const MOST_WORDS: usize = 48;

static BYTES: &[u8] = include_bytes!("query_layer.bin");
pub(super) static QUERY_LAYER: LazyLock<QueryLayer> = LazyLock::new(|| {
    let shapes = [(DIMENSION, DIMENSION), (WORDS, DIMENSION)];
    let ([bias], [map, rows], words) = trained::read(BYTES, [DIMENSION], shapes);
    QueryLayer { bias, map, rows, words: words.as_chunks().0 }
});

pub(super) struct QueryLayer {
    bias: Vec<f32>,
    map: Matrix,
    rows: Matrix,
    words: &'static [[u8; WORD_BYTES]],
}

impl QueryLayer {
    /// `vector` is the code model's for `query`, less what those of all queries have in common.
    pub fn apply(&self, query: &str, vector: &[f32]) -> Vec<f32> {
        let vector = unit(vector);
        let mut moved = self.map.apply(&vector, &self.bias);
        moved.iter_mut().zip(&vector).for_each(|(moved, own)| *moved += own);
        let known = self.known(query);
        for &row in &known {
            self.rows.add_row(row, (known.len() as f32).sqrt().recip(), &mut moved);
        }
        moved
    }

    fn known(&self, query: &str) -> Vec<usize> {
        let words = query.split(|c: char| !c.is_ascii_alphabetic()).filter(|it| !it.is_empty());
        let row = |word: &str| {
            let mut padded = [b' '; WORD_BYTES];
            padded.iter_mut().zip(word.bytes()).for_each(|(to, it)| *to = it.to_ascii_lowercase());
            self.words.binary_search(&padded).ok()
        };
        words.take(MOST_WORDS).filter_map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_gets_the_vector_that_training_gave_it() {
        let query =
            "Where's the AUTHENTICATION_header dropped after a naïve xqzzy redirect, and the next?";
        let vector = Vec::from_iter((0..DIMENSION).map(|at| 3.0 * (at as f32).sin()));
        let moved = QUERY_LAYER.apply(query, &vector);
        for (found, trained) in unit(&moved).iter().zip([-0.0366, 0.0159, 0.0558, 0.0439]) {
            assert!((found - trained).abs() < 0.001, "{found} is not {trained}");
        }
    }

    #[test]
    fn every_word_is_found_in_either_case_and_only_the_first_are_read() {
        assert_eq!(QUERY_LAYER.words.len(), WORDS);
        for (row, word) in QUERY_LAYER.words.iter().enumerate() {
            let word = str::from_utf8(word).unwrap().trim_end();
            assert_eq!(QUERY_LAYER.known(&format!("{word}é{}", word.to_uppercase())), [row; 2]);
        }
        assert_eq!(QUERY_LAYER.known(&"the ".repeat(1000)).len(), MOST_WORDS);
    }

    #[test]
    fn a_query_with_no_known_word_and_no_direction_gives_numbers() {
        assert!(QUERY_LAYER.apply("缓存", &[0.0; DIMENSION]).iter().all(|it| it.is_finite()));
    }
}
