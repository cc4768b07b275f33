//! From text to trigrams.
//!
//! A trigram is three bytes of folded text within a line, the first in the highest place. Folding
//! covers the ASCII letters and the two other characters that Unicode equates with them. The planner
//! spells out the cases of every other letter, so an index does not depend on a Unicode version.

use std::borrow::Cow;
use std::cell::RefCell;

const KELVIN_SIGN: &[u8] = "\u{212A}".as_bytes();
const LONG_S: &[u8] = "\u{17F}".as_bytes();
const TRIGRAM_MASK: u32 = (1 << 24) - 1;
/// Text is taken in pieces of this size, so that the scratch space does not grow with a huge line.
const PIECE: usize = 4096;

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
            let mut found = Vec::new();
            let (mut lower, mut fresh) = ([0; PIECE], [0; PIECE]);
            let mut trigram = u32::from_be_bytes([b'\n'; 4]);
            for piece in fold_to_ascii(block).chunks(PIECE) {
                let lower = &mut lower[..piece.len()];
                lower.copy_from_slice(piece);
                lower.make_ascii_lowercase();
                let mut count = 0;
                // Whether a trigram is new cannot be predicted, so the loop does not branch on it.
                for &byte in &*lower {
                    trigram = (trigram << 8 | u32::from(byte)) & TRIGRAM_MASK;
                    let word = &mut seen[trigram as usize / 64];
                    fresh[count % PIECE] = trigram;
                    count += (!*word >> (trigram % 64) & 1) as usize;
                    *word |= 1 << (trigram % 64);
                }
                found.extend_from_slice(&fresh[..count]);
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
    trigram.to_be_bytes().iter().all(|&byte| byte != b'\n' && byte != b'\r')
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
