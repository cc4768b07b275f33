//! The second stage: every channel's exact score for every file in the pool, and for its units.

use winze_base::{Result, threads};
use winze_lexical::{Field, SCALE};
use winze_store::segment::Tier;
use winze_tokens as tokens;

use super::meaning::Meaning;
use super::terms::{Known, Terms};
use super::weights::OTHER_CASE;
use crate::search::corpus::{Corpus, File, FileKey};

/// Another thread is worth starting for each this many files.
const FILES_A_THREAD: usize = 50;

/// A score for the query's title, and one for all of a report.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pair {
    pub title: f32,
    pub body: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UnitEvidence {
    pub text: Pair,
    pub name: Pair,
    pub defines: Pair,
    /// The share of the title's words, by rarity, that it holds.
    pub coverage: f32,
    pub cosine: Option<f32>,
}

pub(super) struct Evidence<'a> {
    pub file: File<'a>,
    pub text: Pair,
    pub path: Pair,
    pub coverage: f32,
    pub cosine: Option<f32>,
    /// Whether its segment has unit vectors yet.
    pub has_unit_vectors: bool,
    pub units: Vec<UnitEvidence>,
}

impl Evidence<'_> {
    /// The highest cosine of its own card and its units'.
    pub fn best_cosine(&self) -> Option<f32> {
        self.units.iter().filter_map(|unit| unit.cosine).chain(self.cosine).reduce(f32::max)
    }
}

/// `pool` is in order. Terms are always added in the same order, so sums do not depend on segments.
pub(super) fn weigh<'a>(
    corpus: &Corpus<'a>,
    pool: &[FileKey],
    terms: Option<&Terms<'_>>,
    meaning: Option<&Meaning>,
) -> Result<Vec<Evidence<'a>>> {
    let blank = |&key: &FileKey| {
        let file = corpus.file(key)?;
        let units = vec![UnitEvidence::default(); file.segment.units_of(file.record)?.len()];
        let (text, path) = Default::default();
        Ok(Evidence {
            file,
            text,
            path,
            coverage: 0.0,
            cosine: None,
            has_unit_vectors: false,
            units,
        })
    };
    let groups: Vec<_> = pool.chunk_by(|a, b| a.target == b.target).collect();
    let weighed = threads::map(&groups, pool.len() / FILES_A_THREAD, |keys| {
        let mut files = keys.iter().map(blank).collect::<Result<Vec<_>>>()?;
        if let Some(terms) = terms {
            add_terms(&mut files, keys[0].target, terms);
        }
        if let Some(meaning) = meaning {
            add_cosines(&mut files, corpus, keys[0].target, meaning)?;
        }
        Ok(files)
    });
    Ok(weighed.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Marks down the definitions that differ from the queried name in case: `Reverse` is not `reverse`.
pub(super) fn mind_case(pool: &mut [Evidence<'_>], symbol: &str) -> Result<()> {
    for Evidence { file, units, .. } in
        pool.iter_mut().filter(|file| file.units.iter().any(|unit| unit.defines.title > 0.0))
    {
        let units = units.iter_mut().zip(file.segment.units_of(file.record)?);
        for (unit, record) in units.filter(|(unit, _)| unit.defines.title > 0.0) {
            let is_queried =
                |name: &str| name == symbol || tokens::words(symbol).any(|word| word == name);
            let names = file.segment.names(record)?;
            if !is_queried(names.name) && !names.defines().any(|name| is_queried(&name)) {
                unit.defines.title *= OTHER_CASE;
            }
        }
    }
    Ok(())
}

fn add_terms(files: &mut [Evidence<'_>], target: usize, terms: &Terms<'_>) {
    let rarity = |known: &Known<'_>| match known.term.is_word && known.term.weight.title > 0.0 {
        true => known.idf[Field::Unit as usize],
        false => 0.0,
    };
    let all_rarity = terms.terms.iter().map(rarity).sum::<f32>().max(f32::MIN_POSITIVE);
    let text_fields = [Field::Unit, Field::Name, Field::File, Field::Path];
    let lists = terms.terms.iter().flat_map(|known| text_fields.map(|field| (known, field)));
    for (known, field) in lists.chain(terms.names.iter().map(|known| (known, Field::Defines))) {
        let clause = terms.clause(known, target, field, 1.0);
        if clause.postings.is_empty() {
            continue;
        }
        let (weight, share) = (known.term.weight, rarity(known) / all_rarity);
        let mut cursor = clause.postings.cursor();
        for evidence in &mut *files {
            let id = evidence.file.key.id.0;
            let docs = if field.lists_files() { id..id + 1 } else { evidence.file.record.units() };
            let first = docs.start;
            cursor.visit(docs, |doc, frequency| {
                let unit = evidence.units.get_mut(doc.wrapping_sub(first) as usize);
                let (pair, coverage) = match (field, unit) {
                    (Field::File, _) => (&mut evidence.text, Some(&mut evidence.coverage)),
                    (Field::Path, _) => (&mut evidence.path, None),
                    (Field::Unit, Some(unit)) => (&mut unit.text, Some(&mut unit.coverage)),
                    (Field::Name, Some(unit)) => (&mut unit.name, None),
                    (Field::Defines, Some(unit)) => (&mut unit.defines, None),
                    (_, None) => return,
                };
                let score = clause.score(doc, frequency) as f32 / SCALE;
                pair.title += weight.title * score;
                pair.body += weight.body * score;
                coverage.into_iter().for_each(|coverage| *coverage += share);
            });
        }
    }
}

fn add_cosines(
    files: &mut [Evidence<'_>],
    corpus: &Corpus<'_>,
    target: usize,
    meaning: &Meaning,
) -> Result<()> {
    let target = &corpus.targets[target];
    let (file_cards, unit_cards) =
        (meaning.index(target, Tier::Files)?, meaning.index(target, Tier::Units)?);
    for evidence in files {
        let (id, units) = (evidence.file.key.id.0, evidence.file.record.units());
        if let Some(index) = &file_cards {
            index.scores(&meaning.probe, id..id + 1, |_, cosine| evidence.cosine = Some(cosine))?;
        }
        if let Some(index) = &unit_cards {
            evidence.has_unit_vectors = true;
            index.scores(&meaning.probe, units.clone(), |unit, cosine| {
                if let Some(unit) = evidence.units.get_mut(unit.wrapping_sub(units.start) as usize)
                {
                    unit.cosine = Some(cosine);
                }
            })?;
        }
    }
    Ok(())
}
