//! Inverts text into a dictionary and postings.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::bm25::norm_of;
use super::{FIELDS, Field, postings};
use crate::text::tokens::{self, Piece};

/// Words up to this long are remembered with their terms, under a key that needs no allocation.
const SHORT_WORD: usize = 16;

/// Numbers terms, and remembers enough that few words are split or stemmed twice.
#[derive(Default)]
struct Vocabulary {
    terms: HashMap<Box<str>, u32>,
    stems: HashMap<Box<str>, u32>,
    short_words: HashMap<u128, Range<u32>>,
    /// The terms of the short words, and whether each is a [`Piece::Part`].
    expansions: Vec<(u32, bool)>,
}

impl Vocabulary {
    fn term(&mut self, term: &str) -> u32 {
        if let Some(&id) = self.terms.get(term) {
            return id;
        }
        let id = self.terms.len() as u32;
        self.terms.insert(term.into(), id);
        id
    }

    fn piece(&mut self, piece: &str) -> u32 {
        if !tokens::is_stemmed(piece) {
            return self.term(piece);
        }
        if let Some(&id) = self.stems.get(piece) {
            return id;
        }
        let id = self.term(&tokens::stem(piece));
        self.stems.insert(piece.into(), id);
        id
    }

    #[inline]
    fn expand(&mut self, word: &str, mut emit: impl FnMut(u32, bool)) {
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
}

/// One field's documents, each a list of terms.
#[derive(Default)]
struct Forward {
    terms: Vec<u32>,
    frequencies: Vec<u8>,
    ends: Vec<usize>,
    norms: Vec<u8>,
    /// The frequency of each term in the open document.
    counts: Vec<u8>,
    length: u32,
}

impl Forward {
    #[inline]
    fn add(&mut self, term: u32, times: u8, is_part: bool) {
        if term as usize >= self.counts.len() {
            self.counts.resize(2 * term as usize + 1, 0);
        }
        let count = &mut self.counts[term as usize];
        if *count == 0 {
            self.terms.push(term);
        }
        *count = count.saturating_add(times);
        self.length += u32::from(is_part);
    }

    /// A counting sort by the place of each term in the dictionary.
    fn invert(self, place_of: &[u32]) -> Inverted {
        let mut starts = vec![0; place_of.len() + 2];
        self.terms.iter().for_each(|&term| starts[place_of[term as usize] as usize + 2] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let (mut docs, mut frequencies) = (vec![0; self.terms.len()], vec![0; self.terms.len()]);
        let mut start = 0;
        for (doc, &end) in (0..).zip(&self.ends) {
            for at in std::mem::replace(&mut start, end)..end {
                let next: &mut u32 = &mut starts[place_of[self.terms[at] as usize] as usize + 1];
                (docs[*next as usize], frequencies[*next as usize]) = (doc, self.frequencies[at]);
                *next += 1;
            }
        }
        Inverted { starts, docs, frequencies, norms: self.norms }
    }
}

/// One field's terms, each a list of documents.
struct Inverted {
    starts: Vec<u32>,
    docs: Vec<u32>,
    frequencies: Vec<u8>,
    norms: Vec<u8>,
}

/// Builds an inverted index. Each field has one open document, and numbers its documents from 0.
#[derive(Default)]
pub struct LexicalWriter {
    vocabulary: Vocabulary,
    fields: [Forward; FIELDS],
}

impl LexicalWriter {
    /// Adds the terms of `text`, `times` times each, to the open documents of `fields`.
    pub fn add_text<const N: usize>(&mut self, fields: [Field; N], text: &str, times: u8) {
        for word in tokens::words(text) {
            self.vocabulary.expand(word, |term, is_part| {
                fields
                    .iter()
                    .for_each(|&field| self.fields[field as usize].add(term, times, is_part));
            });
        }
    }

    /// Adds one term as it is.
    pub fn add_term(&mut self, field: Field, term: &str, times: u8) {
        self.fields[field as usize].add(self.vocabulary.term(term), times, true);
    }

    /// Closes the field's open document, and returns its length.
    pub fn end_document(&mut self, field: Field) -> u32 {
        let Forward { terms, frequencies, ends, norms, counts, length } =
            &mut self.fields[field as usize];
        let new = &terms[frequencies.len()..];
        frequencies.extend(new.iter().map(|&term| std::mem::take(&mut counts[term as usize])));
        ends.push(terms.len());
        norms.push(norm_of(*length));
        std::mem::take(length)
    }

    /// The sections that [`super::LexicalIndex`] reads.
    pub fn finish(self) -> Vec<Vec<u8>> {
        let mut terms: Vec<_> = { self.vocabulary }.terms.into_iter().collect();
        terms.par_sort_unstable();
        let mut place_of = vec![0; terms.len()];
        (0..).zip(&terms).for_each(|(place, &(_, term))| place_of[term as usize] = place);
        let fields = self.fields.map(|field| field.invert(&place_of));

        let (mut dictionary, mut entries) = (fst::MapBuilder::memory(), Vec::new());
        for (place, (term, _)) in terms.iter().enumerate() {
            let offset = entries.len();
            dictionary
                .insert(term.as_bytes(), offset as u64)
                .expect("terms are sorted and distinct");
            entries.push(0);
            for (bit, field) in fields.iter().enumerate() {
                let list = field.starts[place] as usize..field.starts[place + 1] as usize;
                if !list.is_empty() {
                    entries[offset] |= 1 << bit;
                    let (docs, frequencies) = (&field.docs[list.clone()], &field.frequencies[list]);
                    postings::write(&mut entries, docs, frequencies, &field.norms);
                }
            }
        }
        let dictionary = dictionary.into_map().into_fst().into_inner();
        [dictionary, entries].into_iter().chain(fields.map(|field| field.norms)).collect()
    }
}
