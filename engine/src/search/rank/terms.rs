//! A query's terms, looked up in every segment and weighed by what the caller may read.

use winze_base::Result;
use winze_lexical::{Clause, FIELDS, Field, LexicalIndex, Saturation, TermEntry, idf};

use super::parse::{ParsedQuery, Term, Weight};
use super::weights::BM25;
use crate::search::corpus::Corpus;

/// A report is searched by the terms of its title and this many more.
const MAX_BODY_TERMS: usize = 48;

/// A term, and what the corpus knows of it.
pub(super) struct Known<'a> {
    pub term: &'a Term,
    /// By target.
    pub entries: Vec<TermEntry<'a>>,
    /// By field: how many readable documents hold it.
    pub holders: [u64; FIELDS],
    pub idf: [f32; FIELDS],
}

impl Known<'_> {
    pub fn occurs(&self) -> bool {
        self.holders.iter().any(|&holders| holders > 0)
    }
}

pub(super) struct Terms<'a> {
    pub terms: Vec<Known<'a>>,
    pub names: Vec<Known<'a>>,
    indexes: Vec<LexicalIndex<'a>>,
    saturations: [Saturation; FIELDS],
    /// By field, how many the caller may read.
    documents: [u64; FIELDS],
}

impl<'a> Terms<'a> {
    pub fn look_up(corpus: &Corpus<'a>, parsed: &'a ParsedQuery<'_>) -> Result<Self> {
        let indexes = corpus.targets.iter().map(|target| target.segment.lexical());
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        let visible = || corpus.targets.iter().map(|target| target.visible);
        let documents = Field::ALL.map(|field| {
            visible().map(|view| u64::from(view.allowed.documents(field).count())).sum::<u64>()
        });
        let saturations = std::array::from_fn(|field| {
            let length: u64 = visible().map(|view| view.totals.lengths[field]).sum();
            let (k1, b) = BM25[field];
            Saturation::new(k1, b, length as f32 / documents[field].max(1) as f32)
        });

        let texts: Vec<_> =
            parsed.terms.iter().chain(&parsed.names).map(|term| &*term.text).collect();
        let mut entries = LexicalIndex::entries(&indexes, &texts)?.into_iter();
        let mut know = |term: &'a Term, fields: &[Field]| {
            let entries: Vec<_> = entries.by_ref().take(indexes.len()).collect();
            let mut holders = [0; FIELDS];
            for (entry, view) in entries.iter().zip(visible()) {
                for &field in fields {
                    holders[field as usize] +=
                        u64::from(entry.postings(field).len_within(view.allowed.documents(field)));
                }
            }
            let idf = std::array::from_fn(|field| idf(holders[field], documents[field]));
            Known { term, entries, holders, idf }
        };
        let text_fields = [Field::Unit, Field::Name, Field::File, Field::Path];
        let mut terms: Vec<_> = parsed.terms.iter().map(|term| know(term, &text_fields)).collect();
        let names = parsed.names.iter().map(|name| know(name, &[Field::Defines])).collect();

        terms.retain(|known| known.occurs() || known.term.weight.title > 0.0);
        let in_title = terms.iter().filter(|known| known.term.weight.title > 0.0).count();
        let worth = |known: &Known<'_>| known.term.weight.body * known.idf[Field::File as usize];
        terms[in_title..].sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        terms.truncate(in_title + MAX_BODY_TERMS);
        Ok(Self { terms, names, indexes, saturations, documents })
    }

    /// That of a term which occurs nowhere.
    pub fn highest_idf(&self, field: Field) -> f32 {
        idf(0, self.documents[field as usize])
    }

    /// One term's clause in one field of one target.
    pub fn clause(
        &self,
        known: &Known<'a>,
        target: usize,
        field: Field,
        weight: f32,
    ) -> Clause<'_> {
        let (postings, norms) =
            (known.entries[target].postings(field), self.indexes[target].norms(field));
        Clause::new(
            postings,
            norms,
            &self.saturations[field as usize],
            weight * known.idf[field as usize],
        )
    }

    /// The clauses of all the terms or, for [`Field::Defines`], of all the names.
    pub fn clauses(
        &self,
        target: usize,
        field: Field,
        weigh: impl Fn(Weight) -> f32,
    ) -> impl Iterator<Item = Clause<'_>> {
        let all = if field == Field::Defines { &self.names } else { &self.terms };
        let weighed = all.iter().map(move |known| (known, weigh(known.term.weight)));
        let clauses = weighed
            .filter(|&(_, weight)| weight > 0.0)
            .map(move |(known, weight)| self.clause(known, target, field, weight));
        clauses.filter(|clause| !clause.postings.is_empty())
    }
}
