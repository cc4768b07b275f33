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

/// The best files of each keyword channel.
pub(super) fn by_terms(
    corpus: &Corpus<'_>,
    plan: &Plan<'_>,
    terms: &Terms<'_>,
) -> Result<Vec<FileKey>> {
    let mut pool = Vec::new();
    let mut channel = |fields: &[Field], weigh: fn(Weight) -> f32, depth| -> Result<()> {
        let (mut best, field) = (BinaryHeap::new(), fields[0]);
        for (number, target) in corpus.searched() {
            let clauses = fields.iter().flat_map(|&field| terms.clauses(number, field, weigh));
            let mut collector = Best { best: &mut best, depth, plan, number, target, field };
            collect(&clauses.collect::<Vec<_>>(), target.allowed.documents(field), &mut collector)?;
        }
        pool.extend(best.into_iter().map(|(.., file)| file));
        Ok(())
    };
    channel(&[Field::File, Field::Path], |weight| weight.title, FILE_DEPTH)?;
    channel(&[Field::Unit], |weight| weight.title, UNIT_DEPTH)?;
    channel(&[Field::Path], |weight| weight.title, NARROW_DEPTH)?;
    channel(&[Field::Defines], |weight| weight.title + weight.body / 4.0, NARROW_DEPTH)?;
    if plan.shape == Shape::Report {
        channel(&[Field::File, Field::Path], |weight| weight.body, FILE_DEPTH)?;
    }
    Ok(pool)
}

/// The files with the nearest cards. If this is the only channel, it fills the pool by itself.
pub(super) fn by_meaning(
    corpus: &Corpus<'_>,
    meaning: &Meaning,
    is_alone: bool,
) -> Result<Vec<FileKey>> {
    let (mut pool, file_depth) = (Vec::new(), if is_alone { FILE_DEPTH } else { NARROW_DEPTH });
    for (tier, field, depth) in
        [(Tier::Files, Field::File, file_depth), (Tier::Units, Field::Unit, UNIT_DEPTH)]
    {
        let mut best = Vec::new();
        for (number, target) in corpus.searched() {
            let Some(index) = meaning.index(target, tier)? else { continue };
            let found = index.search(&meaning.probe, depth, target.allowed.documents(field))?;
            best.extend(found.into_iter().map(|(doc, cosine)| (cosine, number, doc)));
        }
        best.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, number, doc) in best.iter().take(depth) {
            pool.push(FileKey {
                target: number,
                id: owner(&corpus.targets[number], field, doc)?.0,
            });
        }
    }
    Ok(pool)
}

/// What the channels named, in order and without repeats.
pub(super) fn join(corpus: &Corpus<'_>, channels: [Vec<FileKey>; 2]) -> Vec<FileKey> {
    let mut pool = channels.concat();
    pool.sort_unstable();
    pool.dedup();
    // Only damage could make a unit point outside the allowed set, but nothing is left to chance.
    pool.retain(|file| corpus.targets[file.target].allowed.contains(file.id));
    pool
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
