//! The first stage: each channel names its best files, and together they make the pool.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use winze_base::{Result, threads};
use winze_lexical::{Collector, Field, SegmentQuery, collect};
use winze_model::Models;
use winze_store::segment::{FileId, Tier, UnitId};

use super::meaning::Meaning;
use super::parse::{ParsedQuery, Shape, Weight};
use super::terms::Terms;
use super::verbatim::Sought;
use super::weights;
use crate::Note;
use crate::search::corpus::{Corpus, FileKey, Target};
use crate::search::{Mode, Query};

/// How many documents a channel names. It does not depend on the offset, so pages never overlap.
const FILE_DEPTH: usize = 100;
const UNIT_DEPTH: usize = 60;
const NARROW_DEPTH: usize = 30;
/// Another thread is worth starting for each this many units whose cards are searched.
const UNITS_A_THREAD: usize = 150_000;

/// What the channels of a mode made of a query.
pub(super) struct Channels<'a> {
    pub terms: Option<Terms<'a>>,
    pub sought: Option<Sought>,
    pub meaning: Option<Meaning>,
    /// The files that they named, in order and without repeats.
    pub pool: Vec<FileKey>,
    /// Why meaning took no part, or only some.
    pub notes: Vec<Note>,
}

impl<'a> Channels<'a> {
    pub fn run(
        corpus: &Corpus<'a>,
        parsed: &'a ParsedQuery<'_>,
        query: &Query,
        models: &Models,
    ) -> Result<Self> {
        let (mode, mut notes) = (query.mode, Vec::new());
        let lexical = || {
            let terms = Terms::look_up(corpus, parsed)?;
            let sought =
                if mode == Mode::Auto { Sought::new(corpus, parsed, &terms)? } else { None };
            by_terms(corpus, parsed, &terms, query.limit).map(|files| (Some(terms), sought, files))
        };
        let mut semantic =
            || match Meaning::of(corpus, parsed, query.vector.as_deref(), models, &mut notes) {
                Some(meaning) => by_meaning(corpus, &meaning, mode == Mode::Semantic, query.limit)
                    .map(|files| (Some(meaning), files)),
                None => Ok((None, Vec::new())),
            };
        let ((terms, sought, by_terms), (meaning, by_meaning)) = match mode {
            _ if corpus.emptiness().is_some() => (lexical()?, Default::default()),
            Mode::Keyword => (lexical()?, Default::default()),
            Mode::Semantic => match semantic()? {
                without @ (None, _) => (lexical()?, without),
                with => (Default::default(), with),
            },
            _ => {
                let (lexical, semantic) = threads::both(lexical, semantic);
                (lexical?, semantic?)
            }
        };
        let mut pool = [by_terms, by_meaning].concat();
        pool.sort_unstable();
        pool.dedup();
        // Only damage could make a unit point outside the allowed set, but nothing is left to chance.
        pool.retain(|file| corpus.targets[file.target].allowed.contains(file.id));
        Ok(Self { terms, sought, meaning, pool, notes })
    }
}

/// The best files of each keyword channel.
fn by_terms(
    corpus: &Corpus<'_>,
    parsed: &ParsedQuery<'_>,
    terms: &Terms<'_>,
    limit: usize,
) -> Result<Vec<FileKey>> {
    let mut pool = Vec::new();
    let mut channel = |fields: &[Field], weigh: fn(Weight) -> f32, depth| -> Result<()> {
        let field = fields[0];
        let scopes = corpus.targets.iter().enumerate().map(|(number, target)| SegmentQuery {
            clauses: fields.iter().flat_map(|&field| terms.clauses(number, field, weigh)).collect(),
            allowed: target.allowed.documents(field),
        });
        let mut collector = Best { best: BinaryHeap::new(), depth, parsed, corpus, field };
        collect(&scopes.collect::<Vec<_>>(), &mut collector)?;
        pool.extend(collector.best.into_iter().map(|(.., file)| file));
        Ok(())
    };
    channel(&[Field::File, Field::Path], |weight| weight.title, FILE_DEPTH.max(limit))?;
    channel(&[Field::Unit], |weight| weight.title, UNIT_DEPTH)?;
    channel(&[Field::Path], |weight| weight.title, NARROW_DEPTH)?;
    channel(&[Field::Defines], |weight| weight.title + weight.body / 4.0, NARROW_DEPTH)?;
    if parsed.qualified.is_some() {
        // Thousands of types may define the name, and thousands of files mention the type.
        channel(&[Field::Defines, Field::Name], |weight| weight.title, UNIT_DEPTH)?;
    }
    if parsed.shape == Shape::Report {
        channel(&[Field::File, Field::Path], |weight| weight.body, FILE_DEPTH)?;
    }
    Ok(pool)
}

/// The files with the nearest cards. If this is the only channel, it fills the pool by itself.
fn by_meaning(
    corpus: &Corpus<'_>,
    meaning: &Meaning,
    is_alone: bool,
    limit: usize,
) -> Result<Vec<FileKey>> {
    let file_depth = if is_alone { FILE_DEPTH.max(limit) } else { NARROW_DEPTH };
    let mut unit_depth = UNIT_DEPTH.max(limit);
    loop {
        let pool = nearest(corpus, meaning, file_depth, unit_depth)?;
        // The nearest passages may all be of a few long documents.
        let files = pool.iter().collect::<foldhash::HashSet<_>>().len();
        if !is_alone || files > limit || pool.len() < unit_depth {
            return Ok(pool);
        }
        unit_depth = unit_depth.saturating_mul(4);
    }
}

/// The file of each of the nearest file cards and unit cards.
fn nearest(
    corpus: &Corpus<'_>,
    meaning: &Meaning,
    files: usize,
    units: usize,
) -> Result<Vec<FileKey>> {
    let tiers = [(Tier::Files, Field::File, files), (Tier::Units, Field::Unit, units)];
    let targets: Vec<_> = corpus.searched().collect();
    let units: usize =
        targets.iter().map(|(_, target)| target.allowed.units().count() as usize).sum();
    let found = threads::map(&targets, units / UNITS_A_THREAD, |(_, target)| {
        let search = |&(tier, field, depth)| match meaning.index(target, tier)? {
            Some(index) => index.search(&meaning.probe, depth, target.allowed.documents(field)),
            None => Ok(Vec::new()),
        };
        tiers.iter().map(search).collect::<Result<Vec<_>>>()
    });
    let found = found.into_iter().collect::<Result<Vec<_>>>()?;

    let mut pool = Vec::new();
    for (tier, field, depth) in tiers {
        let mut best = Vec::new();
        for (target, found) in targets.iter().zip(&found) {
            best.extend(found[tier as usize].iter().map(|&(doc, cosine)| (cosine, target, doc)));
        }
        best.sort_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, &(number, target), doc) in best.iter().take(depth) {
            pool.push(FileKey { target: number, id: owner(target, field, doc)?.0 });
        }
    }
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
    best: BinaryHeap<Standing<'a>>,
    depth: usize,
    parsed: &'b ParsedQuery<'b>,
    corpus: &'b Corpus<'a>,
    field: Field,
}

impl Collector for Best<'_, '_> {
    fn threshold(&self) -> u32 {
        self.best.peek().filter(|_| self.best.len() == self.depth).map_or(0, |(score, ..)| score.0)
    }

    fn offer(&mut self, number: usize, doc: u32, score: u32) -> Result<()> {
        let target = &self.corpus.targets[number];
        let (id, line) = owner(target, self.field, doc)?;
        let file = target.segment.file(id)?;
        let score = (f64::from(score) * f64::from(weights::prior(self.parsed, file.kind()))) as u32;
        if score >= self.threshold() {
            let key = FileKey { target: number, id };
            self.best.push((Reverse(score), file.order, target.view.name(), line, key));
            if self.best.len() > self.depth {
                self.best.pop();
            }
        }
        Ok(())
    }
}
