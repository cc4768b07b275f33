//! Tells a real answer from the best of a bad lot.
//!
//! Scores cannot: they are relative to the pool, so something always scores well. Rules settle
//! literals and names, and a logistic model over absolute measures settles the rest.

use winze_base::{Budget, Result};
use winze_tokens as tokens;

use super::learned::{self, Clues};
use super::parse::{Shape, ids};
use super::ranking::{Ranking, Scored};
use super::verbatim::is_absent;
use crate::Note;
use crate::search::Strength;

const MAX_NAMES: usize = 8;

/// How a ranking is to be judged.
pub(super) enum Case<'q> {
    Empty,
    /// The text holds what was asked for, letter for letter.
    Certain,
    /// The query hinges on a name that the text does not hold.
    Absent(&'q str),
    Open(Clues),
}

impl<'q> Case<'q> {
    pub fn of(ranking: &Ranking<'q, '_>, budget: &Budget) -> Result<Self> {
        let Some(best) = ranking.order.first() else { return Ok(Self::Empty) };
        let parsed = ranking.parsed;
        // A pasted line may be cut in the middle of an identifier.
        let identifiers =
            parsed.identifiers().filter(|_| !best.leads || parsed.shape == Shape::Symbol);
        // A report is let off, since it quotes its author's own code.
        let names = ids(parsed.title).chain(identifiers).filter(|_| parsed.shape != Shape::Report);
        for name in names.take(MAX_NAMES) {
            if !is_outside_the_text(ranking, name)
                && is_absent(ranking.corpus, name, parsed.asks_for_a_name(), budget)?
            {
                return Ok(Self::Absent(name));
            }
        }
        if best.leads {
            return Ok(Self::Certain);
        }
        let holds_all = ranking.pool[best.at].coverage > 0.99;
        let is_one_word = tokens::words(parsed.text).nth(1).is_none();
        let is_defined = ranking.pool[best.at].units.iter().any(|unit| unit.defines.title > 0.0);
        match parsed.shape == Shape::Symbol && holds_all && (is_one_word || is_defined) {
            true => Ok(Self::Certain),
            false => Ok(Self::Open(ranking.clues())),
        }
    }

    /// The strength and, unless that is strong, what to try next.
    pub fn verdict(&self, ranking: &Ranking<'_, '_>) -> (Strength, Option<Note>) {
        let way = ranking.way();
        let (strength, advice) = match self {
            Self::Certain => return (Strength::Strong, None),
            Self::Open(clues) if learned::has_answer(clues, way, ranking.parsed.shape) => {
                return (Strength::Strong, None);
            }
            Self::Open(_) => (Strength::Weak, Note::WeakMatch),
            Self::Empty => (Strength::None, Note::NoWordOccurs),
            Self::Absent(name) => {
                let name = &name[..name.floor_char_boundary(80)];
                (Strength::Weak, Note::NameAbsent(name.to_owned()))
            }
        };
        (strength, Some(advice))
    }
}

/// The words of a short query that no readable file holds, and that `advice` does not tell of.
pub(super) fn absent_words(ranking: &Ranking<'_, '_>, advice: Option<&Note>) -> Option<Note> {
    let terms = &ranking.terms.as_ref()?.terms;
    let best = ranking.order.first().filter(|_| ranking.parsed.shape != Shape::Report)?;
    let is_absent = |word: &&str| match &tokens::terms_of(word)[..] {
        [term] => terms.iter().any(|known| known.term.text == *term && !known.occurs()),
        _ => false,
    };
    let is_told =
        |word: &str| matches!(advice, Some(Note::NameAbsent(name)) if name.contains(word));
    // Shorter words are mostly those of any sentence.
    let words = tokens::words(ranking.parsed.title)
        .filter(|word| (5..80).contains(&word.len()) && !is_told(word));
    let mut seen = foldhash::HashSet::default();
    let words = words.filter(|word| is_absent(word) && seen.insert(*word));
    let words: Vec<_> = words.take(MAX_NAMES).map(str::to_owned).collect();
    (!words.is_empty() && !best.leads).then_some(Note::WordsAbsent(words))
}

/// Whether a name is found where a scan of the text does not look: in a path or, for a plain word, in
/// any form that is indexed. That spares most scans, too.
fn is_outside_the_text(ranking: &Ranking<'_, '_>, name: &str) -> bool {
    let in_path = |scored: &Scored| {
        tokens::words(ranking.pool[scored.at].file.path).any(|word| word.eq_ignore_ascii_case(name))
    };
    let is_indexed = match &tokens::terms_of(name)[..] {
        [term] => ranking
            .terms
            .iter()
            .flat_map(|terms| &terms.terms)
            .any(|known| known.term.text == *term && known.occurs()),
        _ => false,
    };
    is_indexed || ranking.order.iter().take(10).any(in_path)
}
