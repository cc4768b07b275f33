//! Numbers the terms of a segment as it is built, and remembers enough that few words are split or
//! stemmed twice.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use hashbrown::HashTable;
use rayon::prelude::*;
use winze_tokens as tokens;
use winze_tokens::Piece;

/// Words up to this long are remembered with their terms, under a key that needs no allocation.
const SHORT_WORD: usize = 16;

#[derive(Default)]
pub(crate) struct Vocabulary {
    terms: Numbered,
    /// Each piece that was stemmed, with the number of its term.
    stems: Numbered,
    short_words: HashMap<u128, Range<u32>>,
    /// The terms of the short words, and whether each is a [`Piece::Part`].
    expansions: Vec<(u32, bool)>,
}

impl Vocabulary {
    pub fn term(&mut self, term: &str) -> u32 {
        let next = self.terms.table.len() as u32;
        self.terms.number(term, || next)
    }

    fn piece(&mut self, piece: &str) -> u32 {
        if !tokens::is_stemmed(piece) {
            return self.term(piece);
        }
        let next = self.terms.table.len() as u32;
        self.stems.number(piece, || self.terms.number(&tokens::stem(piece), || next))
    }

    /// Calls `emit` with each term of `word`, and whether it is a [`Piece::Part`].
    #[inline]
    pub fn expand(&mut self, word: &str, mut emit: impl FnMut(u32, bool)) {
        if word.len() > SHORT_WORD {
            return tokens::pieces(word, |text, piece| {
                emit(self.piece(text), piece == Piece::Part)
            });
        }
        let key = word.bytes().fold(0, |key, byte| key << 8 | u128::from(byte));
        let known = self.short_words.get(&key).cloned().unwrap_or_else(|| {
            let start = self.expansions.len() as u32;
            tokens::pieces(word, |text, piece| {
                let term = self.piece(text);
                self.expansions.push((term, piece == Piece::Part));
            });
            self.short_words.insert(key, start..self.expansions.len() as u32);
            start..self.expansions.len() as u32
        });
        for &(term, is_part) in &self.expansions[known.start as usize..known.end as usize] {
            emit(term, is_part);
        }
    }

    /// The terms' text, and where each lies in it with its number, in the order of the terms.
    pub fn into_sorted(self) -> (Vec<u8>, Vec<(Range<usize>, u32)>) {
        let Numbered { text, table, .. } = { self }.terms;
        // The first bytes decide most comparisons, with no look at the text.
        let head = |slot: &Slot| {
            let mut head = [0; 16];
            head.iter_mut().zip(&text[slot.range()]).for_each(|(head, &byte)| *head = byte);
            u128::from_be_bytes(head)
        };
        let mut slots: Vec<_> = table.into_iter().map(|slot| (head(&slot), slot)).collect();
        slots.par_sort_unstable_by(|(a, a_slot), (b, b_slot)| {
            a.cmp(b).then_with(|| text[a_slot.range()].cmp(&text[b_slot.range()]))
        });
        let terms = slots.into_iter().map(|(_, slot)| (slot.range(), slot.number)).collect();
        (text, terms)
    }
}

/// A map from strings to numbers. The strings share one buffer, since there are millions.
#[derive(Default)]
struct Numbered {
    text: Vec<u8>,
    table: HashTable<Slot>,
    hasher: foldhash::fast::RandomState,
}

struct Slot {
    /// Kept, so that the table grows with no look at the text.
    hash: u32,
    start: u32,
    end: u32,
    number: u32,
}

impl Slot {
    fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Numbered {
    /// The number of `key`, which `new` gives if it has none.
    #[inline]
    fn number(&mut self, key: &str, new: impl FnOnce() -> u32) -> u32 {
        let (key, Self { text, table, hasher }) = (key.as_bytes(), self);
        // The table takes some bits from each end of a hash.
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = hasher.hash_one(key) as u32;
        let is_key = |slot: &Slot| slot.hash == hash && text[slot.range()] == *key;
        let entry = table.entry(spread(hash), is_key, |slot| spread(slot.hash));
        let insert = || {
            text.extend_from_slice(key);
            let end = u32::try_from(text.len()).expect("a segment's terms are far less than 4 GiB");
            Slot { hash, start: end - key.len() as u32, end, number: new() }
        };
        entry.or_insert_with(insert).get().number
    }
}
