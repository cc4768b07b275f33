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

/// Its bytes in one number.
type Stem = u64;

pub(super) struct Wording<'q> {
    /// The title's neighbouring words.
    pairs: Vec<[Stem; 2]>,
    /// Every three words in a row.
    triples: HashSet<[&'q str; 3]>,
    /// How surely each word is meant as a name, from 0 to 1.
    names: HashMap<&'q str, f32>,
    identifiers: HashSet<&'q str>,
    /// A [`mark`] for each word, by which most others are passed over without hashing.
    marks: [u64; 16],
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
        let parts = tokens::words(parsed.title).flat_map(tokens::parts);
        let stems: Vec<_> = parts.filter(|part| !is_filler(part)).map(stem).collect();
        let pairs = stems.windows(2).map(|two| [two[0], two[1]]).collect();
        let mut marks = [0; 16];
        names.keys().copied().map(mark).for_each(|(at, bit)| marks[at] |= bit);
        Self { pairs, triples, names, identifiers, marks }
    }

    /// How surely the query names this, letter for letter.
    pub fn writes(&self, name: &str) -> f32 {
        self.names.get(name).copied().unwrap_or(0.0)
    }

    pub fn shared_with(&self, text: &str) -> Shared {
        let (mut quoted, mut named) = <(HashSet<_>, HashSet<_>)>::default();
        let mut is_paired = vec![false; self.pairs.len()];
        // The last words, while they may be the query's, and the last stem, if it starts a pair.
        let (mut run, mut first) = ([""; 3], None);
        for word in tokens::words(text).take(MAX_WORDS) {
            let (at, bit) = mark(word);
            run = if self.marks[at] & bit == 0 { [""; 3] } else { [run[1], run[2], word] };
            quoted.extend(Some(run).filter(|run| !run[0].is_empty() && self.triples.contains(run)));
            named.extend(
                Some(word).filter(|_| !run[2].is_empty() && self.identifiers.contains(word)),
            );
            for part in tokens::parts(word) {
                let stem = stem(part);
                let starts_pair = self.pairs.iter().any(|pair| pair[0] == stem);
                if (starts_pair || first.is_some()) && !is_filler(part) {
                    for (is_paired, pair) in is_paired.iter_mut().zip(&self.pairs) {
                        *is_paired |= (Some(pair[0]), pair[1]) == (first, stem);
                    }
                    first = starts_pair.then_some(stem);
                }
            }
        }
        let pairs = is_paired.iter().filter(|&&is_paired| is_paired);
        Shared {
            pairs: pairs.count() as f32 / self.pairs.len().max(1) as f32,
            quotes: damped(quoted.len()),
            identifiers: damped(named.len()),
        }
    }
}

fn damped(count: usize) -> f32 {
    count as f32 / (count as f32 + 3.0)
}

/// The first letters of a part of a word.
fn stem(part: &str) -> Stem {
    let letters = part.strip_suffix('s').unwrap_or(part).bytes().take(STEM_BYTES);
    letters.fold(0, |stem, letter| stem << 8 | u64::from(letter.to_ascii_lowercase()))
}

/// A word's place in a small table: by its length, and a bit by its first and last letters.
fn mark(word: &str) -> (usize, u64) {
    let [first, last] =
        [word.bytes().next(), word.bytes().next_back()].map(Option::unwrap_or_default);
    (word.len() % 16, 1 << (first.wrapping_mul(7).wrapping_add(last) % 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_pass_over_a_text_finds_what_comparing_all_of_it_does() {
        const WORDS: [&str; 9] =
            ["the", "retry", "retries", "Queue", "retry_queue", "of", "maxRetry", "é", "send"];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text =
            |most| Vec::from_iter((0..rng.usize(1..most)).map(|_| WORDS[rng.usize(..9)]));
        for _ in 0..500 {
            let (query, words) = (text(12).join(" "), text(60));
            let parsed = ParsedQuery::new(&query);
            let wording = Wording::new(&parsed);
            let parts = words.iter().copied().flat_map(tokens::parts);
            let stems = Vec::from_iter(parts.filter(|part| !is_filler(part)).map(stem));
            let pairs = wording.pairs.iter().filter(|it| stems.windows(2).any(|two| two == *it));
            let quoted =
                wording.triples.iter().filter(|it| words.windows(3).any(|three| three == *it));
            let named = wording.identifiers.iter().filter(|name| words.contains(name));
            let shared = wording.shared_with(&words.join(" "));
            assert_eq!(shared.pairs, pairs.count() as f32 / wording.pairs.len().max(1) as f32);
            assert_eq!(
                [shared.quotes, shared.identifiers],
                [quoted.count(), named.count()].map(damped)
            );
        }
    }
}
