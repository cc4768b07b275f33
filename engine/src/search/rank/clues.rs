//! Measures the clues to whether a query has an answer.

use winze_lexical::Field;
use winze_tokens as tokens;

use super::learned::Clues;
use super::parse::Shape;
use super::ranking::{Ranking, Scored, mean};
use super::signal::Clue;
use super::terms::Known;

/// How many of the best results are looked at.
const BEST: usize = 3;
/// The model was fitted on corpora of at least this many units.
const LEAST_UNITS: u32 = 150;

/// A word of the title that the best file lacks.
struct Missing<'a> {
    word: &'a str,
    /// From 0, to about 1 for a word that occurs nowhere. That means the more, the larger the corpus.
    rarity: f32,
    has_capital: bool,
}

fn max(values: impl Iterator<Item = f32>) -> f32 {
    values.fold(0.0, f32::max)
}

/// The entropy of the odds of several units, as a share of the most that it could be.
pub(super) fn doubt(units: &[Scored]) -> Option<f32> {
    let best = units.iter().map(|it| it.odds).fold(f32::MIN, f32::max);
    let logs = || units.iter().map(|it| it.odds - best);
    let total: f32 = logs().map(f32::exp).sum();
    let entropy = total.ln() - logs().map(|log| log * log.exp()).sum::<f32>() / total;
    (units.len() > 1).then(|| entropy / (units.len() as f32).ln())
}

impl Ranking<'_, '_> {
    pub fn clues(&self) -> Clues {
        let (best, shape) = (&self.order[..self.order.len().min(BEST)], self.parsed.shape);
        let files = || best.iter().map(|scored| &self.pool[scored.at]);
        let units = || files().flat_map(|file| &file.units);
        let searched: u32 =
            self.corpus.searched().map(|(_, target)| target.allowed.units().count()).sum();
        let size = (searched.max(LEAST_UNITS) as f32).ln();
        let terms = self.terms.iter().flat_map(|terms| &terms.terms);
        let words: Vec<_> =
            terms.filter(|it| it.term.is_word && it.term.weight.title > 0.0).collect();
        let count = words.len().max(1) as f32;
        let missing = self.missing(size / 10.0);
        let stresses = self.meaning.as_ref().and_then(|meaning| {
            meaning.stresses(&Vec::from_iter(missing.iter().map(|missing| missing.word)))
        });
        let stresses = stresses.unwrap_or_else(|| vec![1.0; missing.len()]);
        let clue = |clue| match clue {
            Clue::UnitLikeness => max(units().filter_map(|unit| self.related(unit.cosine))),
            Clue::FileLikeness => max(files().filter_map(|file| self.related(file.cosine))),
            Clue::IsReranked => self.reranked_likeness.is_some().into(),
            Clue::RerankedLikeness => self.reranked_likeness.unwrap_or(0.0),
            Clue::UnitCoverage => max(units().map(|unit| unit.coverage)),
            Clue::FileCoverage => max(files().map(|file| file.coverage)),
            Clue::Agreement => {
                max(best.iter().map(|it| mean(&self.signals[it.at], shape, |_| true)))
            }
            Clue::Doubt => self.doubt.map_or(0.0, |doubt| doubt - 0.5),
            Clue::Path => max(files().map(|file| file.path.title)).ln_1p(),
            Clue::Defines => max(units().map(|unit| unit.defines.body)).ln_1p(),
            Clue::MissingWord => max(missing.iter().map(|it| it.rarity)),
            Clue::MissingName => {
                max(missing.iter().filter(|it| it.has_capital).map(|it| it.rarity))
            }
            Clue::MissingMeaning => {
                max(missing.iter().zip(&stresses).map(|(it, by)| it.rarity * by))
            }
            Clue::Absent => {
                words.iter().filter(|word| !word.occurs()).count() as f32 / count * size / 10.0
            }
            Clue::Rarity => {
                words.iter().map(|word| word.idf[Field::Unit as usize]).sum::<f32>() / count / size
            }
            Clue::Words => count.ln(),
            Clue::Size => size / 10.0,
            Clue::IsReport => (shape == Shape::Report).into(),
            Clue::IsLine => (shape == Shape::Line).into(),
            Clue::Always => 1.0,
        };
        std::array::from_fn(|at| clue(Clue::ALL[at]))
    }

    fn missing(&self, size: f32) -> Vec<Missing<'_>> {
        let (Some(terms), Some(best)) = (&self.terms, self.order.first()) else {
            return Vec::new();
        };
        let (title, file) = (self.parsed.title, self.pool[best.at].file.key);
        let is_held = |known: &Known<'_>| {
            let mut is_held = false;
            for field in [Field::File, Field::Path] {
                let mut holders = known.entries[file.target].postings(field).cursor();
                holders.visit(file.id.0..file.id.0 + 1, |_, _| is_held = true);
            }
            is_held
        };
        let later_parts = || tokens::words(title).flat_map(tokens::parts).skip(1);
        let missing = self.parsed.words.iter().filter_map(|(word, stem)| {
            let known = terms.terms.iter().find(|known| known.term.text == *stem)?;
            (!is_held(known)).then(|| Missing {
                word,
                rarity: size * known.idf[Field::File as usize] / terms.highest_idf(Field::File),
                has_capital: later_parts()
                    .any(|it| it.starts_with(char::is_uppercase) && it.eq_ignore_ascii_case(word)),
            })
        });
        missing.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubt_is_whole_among_equals_and_gone_where_one_stands_out() {
        let of = |odds: &[f32]| {
            doubt(&Vec::from_iter(odds.iter().map(|&odds| Scored { odds, ..Scored::default() })))
        };
        assert!((of(&[7.0; 5]).unwrap() - 1.0).abs() < 1e-6);
        assert!((of(&[3.0, 3.0, -200.0, -200.0]).unwrap() - 0.5).abs() < 1e-6);
        assert_eq!((of(&[200.0, 1.0]), of(&[1.0])), (Some(0.0), None));
    }
}
