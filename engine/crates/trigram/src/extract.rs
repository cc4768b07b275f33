//! From text to trigrams.
//!
//! A trigram is three bytes of folded text within a line, the first in the highest place. Folding
//! covers the ASCII letters and the two other characters that Unicode equates with them. The planner
//! spells out the cases of every other letter, so an index does not depend on a Unicode version.

use std::borrow::Cow;
use std::cell::RefCell;

use winze_base::cpu::{gather_bits, ones};

const KELVIN_SIGN: &[u8] = "\u{212A}".as_bytes();
const LONG_S: &[u8] = "\u{17F}".as_bytes();
const TRIGRAM_MASK: u32 = (1 << 24) - 1;
/// Text is taken in pieces of this size.
const PIECE: usize = 64;

/// The distinct trigrams of one block of text.
#[derive(Clone, Debug, Default)]
pub struct Trigrams(pub(crate) Vec<u32>);

thread_local! {
    /// One bit for each possible trigram; all clear between calls.
    static SEEN: RefCell<Box<[u64; 1 << 18]>> =
        RefCell::new(vec![0; 1 << 18].try_into().expect("the lengths agree"));
}

impl Trigrams {
    pub fn of(block: &[u8]) -> Self {
        SEEN.with_borrow_mut(|seen| {
            let mut found = Vec::with_capacity(block.len().min(1 << 14) / 4);
            let mut bytes = [b'\n'; 2 + PIECE];
            for piece in fold_to_ascii(block).chunks(PIECE) {
                bytes.copy_within(PIECE.., 0);
                bytes[2..][..piece.len()].copy_from_slice(piece);
                bytes.make_ascii_lowercase();
                let mut trigrams = [0; PIECE];
                for (at, trigram) in trigrams.iter_mut().enumerate() {
                    let [first, second, third] = [0, 1, 2].map(|next| u32::from(bytes[at + next]));
                    *trigram = first << 16 | second << 8 | third;
                }
                // Whether a trigram is new cannot be predicted, so neither a branch nor the place of a
                // store depends on it.
                let mut are_new = [0; PIECE];
                for (is_new, &trigram) in are_new.iter_mut().zip(&trigrams[..piece.len()]) {
                    let word = &mut seen[(trigram & TRIGRAM_MASK) as usize / 64];
                    *is_new = (!*word >> (trigram % 64) & 1) as u8;
                    *word |= 1 << (trigram % 64);
                }
                found.extend(ones(gather_bits(&are_new)).map(|at| trigrams[at as usize]));
            }
            found.retain(|&trigram| {
                seen[trigram as usize / 64] = 0;
                within_line(trigram)
            });
            Self(found)
        })
    }
}

/// Text as the index sees it.
pub(crate) fn fold(text: &[u8]) -> Vec<u8> {
    fold_to_ascii(text).to_ascii_lowercase()
}

/// The trigrams of text that is already folded, ascending and distinct.
pub(crate) fn of_folded(text: &[u8]) -> Vec<u32> {
    let all = text.windows(3).map(|bytes| u32::from_be_bytes([0, bytes[0], bytes[1], bytes[2]]));
    let mut trigrams: Vec<u32> = all.filter(|&trigram| within_line(trigram)).collect();
    trigrams.sort_unstable();
    trigrams.dedup();
    trigrams
}

fn within_line(trigram: u32) -> bool {
    trigram.to_be_bytes().iter().fold(true, |all, &byte| all & (byte != b'\n') & (byte != b'\r'))
}

fn fold_to_ascii(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut folded, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr2_iter(KELVIN_SIGN[0], LONG_S[0], text) {
        for (character, letter) in [(KELVIN_SIGN, b'k'), (LONG_S, b's')] {
            if text[at..].starts_with(character) {
                folded.extend_from_slice(&text[copied..at]);
                folded.push(letter);
                copied = at + character.len();
            }
        }
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    folded.extend_from_slice(&text[copied..]);
    Cow::Owned(folded)
}
