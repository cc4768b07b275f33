//! Inverts text into a dictionary and postings.

use super::bm25::norm_of;
use super::vocabulary::Vocabulary;
use super::{FIELDS, Field, Postings, TermEntry};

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
    fn invert(mut self, place_of: &[u32]) -> Inverted {
        let mut starts = vec![0; place_of.len() + 2];
        self.terms.iter_mut().for_each(|term| *term = place_of[*term as usize]);
        let places = self.terms;
        places.iter().for_each(|&place| starts[place as usize + 2] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let (mut docs, mut frequencies) = (vec![0; places.len()], vec![0; places.len()]);
        let mut start = 0;
        for (doc, &end) in (0..).zip(&self.ends) {
            for at in std::mem::replace(&mut start, end)..end {
                let next: &mut u32 = &mut starts[places[at] as usize + 1];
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
        self.vocabulary.expand(text, |term, is_part| {
            fields.iter().for_each(|&field| self.fields[field as usize].add(term, times, is_part));
        });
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
        let (text, terms) = self.vocabulary.into_sorted();
        let mut place_of = vec![0; terms.len()];
        (0..).zip(&terms).for_each(|(place, &(_, term))| place_of[term as usize] = place);
        let fields = self.fields.map(|field| field.invert(&place_of));

        let (mut dictionary, mut entries) = (fst::MapBuilder::memory(), Vec::new());
        let mut buffers = [const { Vec::new() }; FIELDS];
        for (place, (term, _)) in terms.into_iter().enumerate() {
            dictionary
                .insert(&text[term], entries.len() as u64)
                .expect("terms are sorted and distinct");
            let mut entry = TermEntry::default();
            for ((list, buffer), field) in entry.0.iter_mut().zip(&mut buffers).zip(&fields) {
                let own = field.starts[place] as usize..field.starts[place + 1] as usize;
                let (docs, frequencies) = (&field.docs[own.clone()], &field.frequencies[own]);
                buffer.clear();
                *list = Postings::write(buffer, docs, frequencies, &field.norms);
            }
            entry.write(&mut entries);
        }
        let dictionary = dictionary.into_map().into_fst().into_inner();
        [dictionary, entries].into_iter().chain(fields.map(|field| field.norms)).collect()
    }
}
