//! What a unit has of a query's very words, which BM25 does not see: their order and their spelling.

use foldhash::{HashMap, HashSet};
use winze_tokens as tokens;

use super::parse::{ParsedQuery, is_filler, is_identifier, is_set_as_code};

/// How much of a report, and of a unit, is compared.
const MAX_WORDS: usize = 1500;
/// Words that agree in so many letters are taken for forms of one.
const STEM_BYTES: usize = 5;

/// That of a plain word and of code as a name, in a report's body and in the title.
const SURENESS: [[f32; 2]; 2] = [[0.15, 0.7], [0.4, 1.0]];

type Stem = [u8; STEM_BYTES];

pub(super) struct Wording<'q> {
    /// The title's neighbouring words.
    pairs: Vec<[Stem; 2]>,
    /// Every three words in a row.
    triples: HashSet<[&'q str; 3]>,
    /// How surely each word is meant as a name, from 0 to 1.
    names: HashMap<&'q str, f32>,
    identifiers: HashSet<&'q str>,
}

/// Each from 0 to 1.
pub(super) struct Shared {
    pub pairs: f32,
    pub quotes: f32,
    pub identifiers: f32,
}

impl<'q> Wording<'q> {
    pub fn new(parsed: &ParsedQuery<'q>) -> Self {
        let (mut triples, mut names, mut identifiers) =
            <(HashSet<_>, HashMap<_, f32>, HashSet<_>)>::default();
        let mut room = MAX_WORDS;
        for (number, &line) in parsed.lines.iter().enumerate() {
            let ranges: Vec<_> = tokens::word_ranges(line).take(room).collect();
            room -= ranges.len();
            triples.extend(
                ranges.windows(3).map(|three| [0, 1, 2].map(|at| &line[three[at].clone()])),
            );
            let tokens = line.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
            for hyphenated in tokens.filter(|token| token.contains('-')).take(ranges.len()) {
                names.entry(hyphenated).or_insert(SURENESS[usize::from(number == 0)][1]);
            }
            for range in ranges {
                let word = &line[range.clone()];
                let is_code = is_identifier(word) || is_set_as_code(line, range.start, range.end);
                let sureness = SURENESS[usize::from(number == 0)][usize::from(is_code)];
                let known = names.entry(word).or_default();
                *known = known.max(sureness);
                identifiers.extend(is_identifier(word).then_some(word));
            }
        }
        let stems: Vec<_> = stems(tokens::words(parsed.title)).collect();
        let pairs = stems.windows(2).map(|two| [two[0], two[1]]).collect();
        Self { pairs, triples, names, identifiers }
    }

    /// How surely the query names this, letter for letter.
    pub fn writes(&self, name: &str) -> f32 {
        self.names.get(name).copied().unwrap_or(0.0)
    }

    pub fn shared_with(&self, text: &str) -> Shared {
        let words: Vec<_> = tokens::words(text).take(MAX_WORDS).collect();
        let triples = words.windows(3).map(|three| [three[0], three[1], three[2]]);
        let quoted: HashSet<_> = triples.filter(|three| self.triples.contains(three)).collect();
        let named: HashSet<_> = words.iter().filter(|it| self.identifiers.contains(*it)).collect();
        let stems: Vec<_> = stems(words.iter().copied()).collect();
        let pairs = self.pairs.iter().filter(|pair| stems.windows(2).any(|two| two == *pair));
        let damped = |count: usize| count as f32 / (count as f32 + 3.0);
        Shared {
            pairs: pairs.count() as f32 / self.pairs.len().max(1) as f32,
            quotes: damped(quoted.len()),
            identifiers: damped(named.len()),
        }
    }
}

/// The first letters of each part that says something.
fn stems<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Stem> {
    words.flat_map(tokens::parts).filter(|part| !is_filler(part)).map(|part| {
        let letters = part.strip_suffix('s').unwrap_or(part).as_bytes();
        std::array::from_fn(|at| letters.get(at).map_or(0, u8::to_ascii_lowercase))
    })
}
