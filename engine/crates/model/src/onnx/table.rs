//! The word table: it gives a card nearly the vector that the code model would, at a hundredth of
//! the cost. `benches/train/distil.py` trains it.
//!
//! Each of a card's four lists of words becomes a weighted sum of the words' rows. Those sums pass
//! through one hidden layer, and with it into the output layer.

use std::sync::LazyLock;

use foldhash::HashMap;
use winze_base::cpu;
use xxhash_rust::xxh3::xxh3_64;

use super::trained::{self, Matrix, unit};

const WORDS: usize = 24_000;
const WIDTH: usize = 256;
const HIDDEN: usize = 1024;
pub(super) const DIMENSION: usize = 384;
const LISTS: usize = 4;
const POOLED: usize = LISTS * WIDTH;
/// The most pieces of words that are read of one list, and of all.
const PLACES: usize = 96;
const MOST_PIECES: usize = 144;
const LONGEST_WORD: usize = 24;
/// How far a word that matters moves a card towards its query, on average.
const USUAL_STRESS: f32 = 20.0;

static BYTES: &[u8] = include_bytes!("table.bin");
pub(super) static TABLE: LazyLock<Table> = LazyLock::new(Table::read);

pub(super) struct Table {
    /// What the code model's vectors of all queries have in common. Cards' vectors lack it.
    pub mean_query: Vec<f32>,
    /// The same of its vectors of source.
    pub mean_source: Vec<f32>,
    places: Vec<f32>,
    hidden_bias: Vec<f32>,
    output_bias: Vec<f32>,
    words: Matrix,
    hidden: Matrix,
    output: Matrix,
    /// Most searches do without it.
    ids: LazyLock<Ids, Box<dyn Fn() -> Ids + Send + Sync>>,
}

type Ids = HashMap<&'static [u8], usize>;

impl Table {
    fn read() -> Self {
        let lengths = [DIMENSION, DIMENSION, LISTS * PLACES, HIDDEN, DIMENSION];
        let shapes = [(WORDS, WIDTH), (HIDDEN, POOLED), (DIMENSION, POOLED + HIDDEN)];
        let (vectors, [words, hidden, output], rest) = trained::read(BYTES, lengths, shapes);
        let [mean_query, mean_source, places, hidden_bias, output_bias] = vectors;
        let ids =
            LazyLock::new(
                Box::new(move || rest.split(|&b| b == b' ').zip(0_usize..).collect()) as _
            );
        Self {
            mean_query,
            mean_source,
            places,
            hidden_bias,
            output_bias,
            words,
            hidden,
            output,
            ids,
        }
    }

    /// A number that differs between tables: every training gives other scales.
    pub fn identity(&self) -> u64 {
        xxh3_64(bytemuck::cast_slice(&self.words.scales))
    }

    /// `card` has a line of lower-case words for each list.
    pub fn embed(&self, card: &str) -> Vec<f32> {
        self.through_layers(self.pool(card), Matrix::apply)
    }

    /// How far each word would move a card towards `query`, if it stood first in its name, its
    /// comments and its code. The hidden layer is left out, which makes that one product for a word.
    pub fn stresses(&self, query: &[f32], words: &[&str]) -> Vec<f32> {
        let query = unit(query);
        let mut towards = [0.0; WIDTH];
        cpu::widest(
            #[inline(always)]
            || {
                for (row, (x, scale)) in query.iter().zip(&self.output.scales).enumerate() {
                    for list in 1..LISTS {
                        let weight = x / USUAL_STRESS * scale * self.places[list * PLACES];
                        let codes = &self.output.row(row)[list * WIDTH..][..WIDTH];
                        for (sum, &code) in towards.iter_mut().zip(codes) {
                            *sum += weight * f32::from(code);
                        }
                    }
                }
            },
        );
        let of_piece = |piece: usize| {
            let products =
                self.words.row(piece).iter().zip(towards).map(|(&a, b)| f32::from(a) * b);
            products.sum::<f32>() * self.words.scales[piece]
        };
        let of_word = |word: &&str| {
            let pieces: Vec<_> = self.pieces(word.as_bytes()).map(of_piece).collect();
            (pieces.iter().sum::<f32>() / (pieces.len().max(1) as f32).sqrt()).max(0.0)
        };
        words.iter().map(of_word).collect()
    }

    fn through_layers(
        &self,
        mut input: Vec<f32>,
        apply: impl Fn(&Matrix, &[f32], &[f32]) -> Vec<f32>,
    ) -> Vec<f32> {
        let hidden = apply(&self.hidden, &input, &self.hidden_bias);
        input.extend(hidden.iter().map(|value| value.max(0.0)));
        apply(&self.output, &input, &self.output_bias)
    }

    fn pool(&self, card: &str) -> Vec<f32> {
        let (mut pooled, mut room) = (vec![0.0; POOLED], MOST_PIECES);
        let lists = pooled.chunks_exact_mut(WIDTH).zip(self.places.chunks_exact(PLACES));
        for ((sum, places), line) in lists.zip(card.split('\n')) {
            let pieces = line.split(' ').flat_map(|word| self.pieces(word.as_bytes()));
            let pieces: Vec<_> = pieces.take(PLACES.min(room)).collect();
            room -= pieces.len();
            for (&piece, place) in pieces.iter().zip(places) {
                self.words.add_row(piece, place / (pieces.len() as f32).sqrt(), sum);
            }
        }
        pooled
    }

    /// The longest known words that `word` is made of, from the left.
    fn pieces(&self, mut word: &[u8]) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            while word.len() >= 2 {
                let mut ends = (2..=word.len().min(LONGEST_WORD)).rev();
                let known = ends.find_map(|end| Some((end, *self.ids.get(&word[..end])?)));
                word = &word[known.map_or(1, |(end, _)| end)..];
                if let Some((_, id)) = known {
                    return Some(id);
                }
            }
            None
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::onnx::tests::cosine;

    #[test]
    fn a_card_gets_the_vector_that_training_gave_it() {
        let card = "\nldap do\n\nnum entry iterator ldap first server ldapmsg next ber element defined \
            win32 tchar attribute name size len dn get curlx convert to utf8 memfree result curle out \
            memory quit strlen curl client write data clientwrite body free on winldap value vals \
            attr values strcmp binary base64 encode bv val b64 sz";
        let vector = unit(&TABLE.embed(card));
        for (found, trained) in vector.iter().zip([0.0047, 0.0509, 0.0315, 0.0411]) {
            assert!((found - trained).abs() < 0.003, "{found} is not {trained}");
        }
        assert_eq!(TABLE.ids.len(), WORDS);
    }

    #[test]
    fn the_words_that_carry_a_meaning_are_stressed() {
        let query = TABLE.embed("\nredis cache\nkeeps values in redis\nredis client get set");
        let [redis, values, menu] = TABLE.stresses(&query, &["redis", "values", "menu"])[..] else {
            panic!("there is one for each word")
        };
        assert!(redis > 2.0 * values && redis > 4.0 * menu, "{redis} {values} {menu}");
    }

    #[test]
    fn integer_layers_agree_with_plain_arithmetic() {
        let plainly = |matrix: &Matrix, input: &[f32], bias: &[f32]| {
            let sum = |row| matrix.row(row).iter().zip(input).map(|(&w, x)| f32::from(w) * x);
            (0..bias.len())
                .map(|row| sum(row).sum::<f32>() * matrix.scales[row] + bias[row])
                .collect()
        };
        let mut rng = fastrand::Rng::with_seed(1);
        for length in (0..2000).step_by(40) {
            let letters: Vec<_> = "etaoinshrdlcumpé   ".chars().collect();
            let mut card: String =
                (0..length).map(|_| letters[rng.usize(..letters.len())]).collect();
            (0..rng.usize(..6))
                .for_each(|_| card.insert(card.floor_char_boundary(rng.usize(..=length)), '\n'));
            let exact = TABLE.through_layers(TABLE.pool(&card), plainly);
            assert!(cosine(&TABLE.embed(&card), &exact) > 0.998, "{card}");
        }
    }
}
