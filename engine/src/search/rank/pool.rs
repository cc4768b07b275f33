//! The first stage: each channel names its best files, and together they make the pool.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::meaning::Meaning;
use super::plan::{Plan, Shape, Weight};
use super::terms::Terms;
use super::weights;
use crate::Result;
use crate::lexical::{Collector, Field, collect};
use crate::search::corpus::{Corpus, FileKey, Target};
use crate::segment::{FileId, Tier, UnitId};

/// How many documents a channel names. It does not depend on the page, so pages never overlap.
const FILE_DEPTH: usize = 100;
const UNIT_DEPTH: usize = 60;
const NARROW_DEPTH: usize = 30;

/// The pool, in order and without repeats.
pub(super) fn gather(
    corpus: &Corpus<'_>,
    plan: &Plan<'_>,
    terms: Option<&Terms<'_>>,
    meaning: Option<&Meaning>,
) -> Result<Vec<FileKey>> {
    let mut pool = Vec::new();
    if let Some(terms) = terms {
        let mut channel =
            |fields: &[(Field, f32)], weigh: fn(Weight) -> f32, depth| -> Result<()> {
                let mut best = BinaryHeap::new();
                for (number, target) in corpus.searched() {
                    let clauses = fields.iter().flat_map(|&(field, boost)| {
                        terms.clauses(number, field, move |weight| boost * weigh(weight))
                    });
                    let field = fields[0].0;
                    let mut collector =
                        Best { best: &mut best, depth, plan, number, target, field };
                    collect(
                        &clauses.collect::<Vec<_>>(),
                        target.allowed.documents(field),
                        &mut collector,
                    )?;
                }
                pool.extend(best.into_iter().map(|(.., file)| file));
                Ok(())
            };
        let files = [(Field::File, 1.0), (Field::Path, 1.0)];
        channel(&files, |weight| weight.title, FILE_DEPTH)?;
        channel(&[(Field::Unit, 1.0)], |weight| weight.title, UNIT_DEPTH)?;
        channel(&[(Field::Path, 1.0)], |weight| weight.title, NARROW_DEPTH)?;
        channel(&[(Field::Defines, 1.0)], |weight| weight.title + weight.body / 4.0, NARROW_DEPTH)?;
        if plan.shape == Shape::Report {
            channel(&files, |weight| weight.body, FILE_DEPTH)?;
        }
    }
    if let Some(meaning) = meaning {
        let file_depth = if terms.is_some() { NARROW_DEPTH } else { FILE_DEPTH };
        for (tier, depth) in [(Tier::Files, file_depth), (Tier::Units, UNIT_DEPTH)] {
            let mut best = Vec::new();
            for (number, target) in corpus.searched() {
                let Some(index) = meaning.index(target, tier)? else { continue };
                let field = if tier == Tier::Files { Field::File } else { Field::Unit };
                let found = index.search(&meaning.probe, depth, target.allowed.documents(field))?;
                best.extend(found.into_iter().map(|(doc, cosine)| (cosine, number, field, doc)));
            }
            best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            for &(_, number, field, doc) in best.iter().take(depth) {
                pool.push(FileKey {
                    target: number,
                    id: owner(&corpus.targets[number], field, doc)?.0,
                });
            }
        }
    }
    pool.sort_unstable();
    pool.dedup();
    // Only damage could make a unit point outside the allowed set, but nothing is left to chance.
    pool.retain(|file| corpus.targets[file.target].allowed.contains(file.id));
    Ok(pool)
}

/// A document's file, and its first line there.
fn owner(target: &Target<'_>, field: Field, doc: u32) -> Result<(FileId, u32)> {
    match field.lists_files() {
        true => Ok((FileId(doc), 0)),
        false => target.segment.unit(UnitId(doc)).map(|unit| (unit.file(), unit.start_line)),
    }
}

/// Greater is worse. Ties are broken by what is the same in every arrangement of segments.
type Standing<'a> = (Reverse<u32>, u64, &'a str, u32, FileKey);

/// Keeps the best documents over all targets, after the discount for their kind.
struct Best<'b, 'a> {
    best: &'b mut BinaryHeap<Standing<'a>>,
    depth: usize,
    plan: &'b Plan<'b>,
    number: usize,
    target: &'b Target<'a>,
    field: Field,
}

impl Collector for Best<'_, '_> {
    fn threshold(&self) -> u32 {
        self.best.peek().filter(|_| self.best.len() == self.depth).map_or(0, |(score, ..)| score.0)
    }

    fn offer(&mut self, doc: u32, score: u32) -> Result<()> {
        let (id, line) = owner(self.target, self.field, doc)?;
        let file = self.target.segment.file(id)?;
        let score = (f64::from(score) * f64::from(weights::prior(self.plan, file.kind()))) as u32;
        if score >= self.threshold() {
            let key = FileKey { target: self.number, id };
            self.best.push((Reverse(score), file.order, self.target.view.name(), line, key));
            if self.best.len() > self.depth {
                self.best.pop();
            }
        }
        Ok(())
    }
}
