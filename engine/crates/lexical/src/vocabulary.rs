//! Numbers the terms of a segment as it is built, and remembers enough that few words are split or
//! stemmed twice.

use std::hash::BuildHasher;
use std::ops::Range;

use bytemuck::Zeroable;
use hashbrown::HashTable;
use rayon::prelude::*;
use winze_tokens as tokens;
use winze_tokens::Piece;

use super::recent::{Key, Recent};

/// How many words are being fetched from memory at once.
const AHEAD: usize = 16;
/// The most terms of a word that is remembered. With its key, they then fill a cache line.
const MOST_TERMS: usize = 7;

/// The terms of a word.
#[derive(Clone, Copy, Zeroable)]
struct Terms {
    numbers: [u32; MOST_TERMS],
    count: u16,
    /// So many of them, the first, are a [`Piece::Part`].
    parts: u16,
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    terms: Numbered,
    words: Recent<2, Terms, { 1 << 16 }>,
    pieces: Recent<1, u32, { 1 << 17 }>,
    /// Only its memory is kept.
    folded: String,
}

impl Vocabulary {
    pub fn term(&mut self, term: &str) -> u32 {
        self.terms.number(term)
    }

    #[inline]
    fn piece(&mut self, piece: &str) -> u32 {
        let key = Key::of(piece);
        if let Some(&term) = key.and_then(|key| self.pieces.get(key)) {
            return term;
        }
        let term = self.term(&tokens::stem(piece));
        key.inspect(|&key| self.pieces.add(key, term));
        term
    }

    /// Calls `emit` with each term of each word of `text`, and whether it is a [`Piece::Part`].
    #[inline]
    pub fn expand(&mut self, text: &str, mut emit: impl FnMut(u32, bool)) {
        let (mut words, mut ahead) = (tokens::words(text), [("", None); AHEAD]);
        loop {
            let mut count = 0;
            while count < AHEAD
                && let Some(word) = words.next()
            {
                ahead[count] = (word, Key::of(word).inspect(|&key| self.words.prefetch(key)));
                count += 1;
            }
            for &(word, key) in &ahead[..count] {
                match key.and_then(|key| self.words.get(key)) {
                    Some(Terms { numbers, count, parts }) => {
                        (0..*count).zip(numbers).for_each(|(at, &term)| emit(term, at < *parts));
                    }
                    None => self.expand_anew(word, key, &mut emit),
                }
            }
            if count < AHEAD {
                return;
            }
        }
    }

    fn expand_anew(&mut self, word: &str, key: Option<Key<2>>, mut emit: impl FnMut(u32, bool)) {
        let (mut terms, mut fits) = (Terms::zeroed(), true);
        let mut folded = std::mem::take(&mut self.folded);
        tokens::pieces_in(&mut folded, word, |text, piece| {
            let (term, is_part) = (self.piece(text), piece == Piece::Part);
            emit(term, is_part);
            match terms.numbers.get_mut(usize::from(terms.count)) {
                Some(number) => {
                    (*number, terms.count) = (term, terms.count + 1);
                    terms.parts += u16::from(is_part);
                }
                None => fits = false,
            }
        });
        self.folded = folded;
        key.filter(|_| fits).inspect(|&key| self.words.add(key, terms));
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

/// Numbers strings from 0. The strings share one buffer, since there are millions.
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
    /// The number of `key`, which is the next if it has none.
    #[inline]
    fn number(&mut self, key: &str) -> u32 {
        let (key, Self { text, table, hasher }) = (key.as_bytes(), self);
        // The table takes some bits from each end of a hash.
        let spread = |hash: u32| u64::from(hash) << 32 | u64::from(hash);
        let hash = hasher.hash_one(key) as u32;
        let is_key = |slot: &Slot| slot.hash == hash && text[slot.range()] == *key;
        let number = table.len() as u32;
        let entry = table.entry(spread(hash), is_key, |slot| spread(slot.hash));
        let insert = || {
            text.extend_from_slice(key);
            let end = u32::try_from(text.len()).expect("a segment's terms are far less than 4 GiB");
            Slot { hash, start: end - key.len() as u32, end, number }
        };
        entry.or_insert_with(insert).get().number
    }
}
