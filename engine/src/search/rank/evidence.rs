//! The second stage: every channel's exact score for every file in the pool, and for its units.

use winze_base::{Result, threads};
use winze_lexical::{Field, SCALE};
use winze_store::segment::Tier;
use winze_tokens as tokens;
use winze_vector::Scope;

use super::meaning::Meaning;
use super::parse::ParsedQuery;
use super::paths::Steps;
use super::terms::{Known, Terms};
use super::weights::OTHER_CASE;
use crate::search::corpus::{Corpus, File, FileKey};

/// The most files that a thread takes at once. Each share starts anew in every postings list.
const SHARE: usize = 32;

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
    /// How much of its name the query spells out, how much of its folder's, and whether it names it.
    pub named: [f32; 3],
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

/// All that needs no vector. `files` are in order. Terms are always added in the same order, so sums do
/// not depend on segments.
pub(super) fn by_words<'a>(
    corpus: &Corpus<'a>,
    files: &[FileKey],
    parsed: &ParsedQuery<'_>,
    terms: Option<&Terms<'_>>,
) -> Result<Vec<Evidence<'a>>> {
    let blank = |&key: &FileKey| {
        let file = corpus.file(key)?;
        let units = vec![UnitEvidence::default(); file.segment.units_of(file.record)?.len()];
        let steps = Steps::new(file.path);
        let (name, folder) = steps.spelled_out(parsed);
        let named = [name, folder, steps.mentioned(parsed)];
        let (text, path, coverage, cosine, has_unit_vectors) = Default::default();
        Ok(Evidence { file, text, path, coverage, named, cosine, has_unit_vectors, units })
    };
    let shares = files.chunk_by(|a, b| a.target == b.target).flat_map(|all| all.chunks(SHARE));
    let shares = threads::map(Vec::from_iter(shares), 1 + files.len() / SHARE, |files| {
        let mut files = files.iter().map(blank).collect::<Result<Vec<_>>>()?;
        terms.inspect(|terms| add_terms(&mut files, terms));
        Ok(files)
    });
    Ok(shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Adds the cosines to `pool`, which is in order.
pub(super) fn by_meaning(
    corpus: &Corpus<'_>,
    pool: &mut [Evidence<'_>],
    meaning: &Meaning,
) -> Result<()> {
    let threads = 1 + pool.len() / SHARE;
    let of_targets = pool.chunk_by_mut(|a, b| a.file.key.target == b.file.key.target);
    let shares = Vec::from_iter(of_targets.flat_map(|all| all.chunks_mut(SHARE)));
    threads::map(shares, threads, |files| add_cosines(files, corpus, meaning)).into_iter().collect()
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

fn add_terms(files: &mut [Evidence<'_>], terms: &Terms<'_>) {
    let target = files[0].file.key.target;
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

fn add_cosines(files: &mut [Evidence<'_>], corpus: &Corpus<'_>, meaning: &Meaning) -> Result<()> {
    let target = &corpus.targets[files[0].file.key.target];
    if let Some(Scope { index, .. }) = meaning.scope(target, Tier::Files)? {
        let ids = Vec::from_iter(files.iter().map(|it| it.file.key.id.0..it.file.key.id.0 + 1));
        index.scores(&meaning.probe, &ids, |at, _, cosine| files[at].cosine = Some(cosine))?;
    }
    if let Some(Scope { index, .. }) = meaning.scope(target, Tier::Units)? {
        files.iter_mut().for_each(|evidence| evidence.has_unit_vectors = true);
        let ids = Vec::from_iter(files.iter().map(|it| it.file.record.units()));
        index.scores(&meaning.probe, &ids, |at, unit, cosine| {
            if let Some(unit) = files[at].units.get_mut(unit.wrapping_sub(ids[at].start) as usize) {
                unit.cosine = Some(cosine);
            }
        })?;
    }
    Ok(())
}
