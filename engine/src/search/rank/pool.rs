//! The first stage: each channel names its best files, and together they make the pool.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use winze_base::{Budget, Result, threads};
use winze_lexical::{Collector, Field, SegmentQuery, collect};
use winze_model::Models;
use winze_store::segment::{FileId, Tier, UnitId};
use winze_vector::Near;

use super::evidence::{self, Evidence};
use super::meaning::Meaning;
use super::parse::{ParsedQuery, Shape, Weight};
use super::terms::Terms;
use super::verbatim::{Sought, Verbatim};
use super::weights;
use crate::Note;
use crate::search::corpus::{Corpus, FileKey, Target};
use crate::search::{Mode, Query};

/// How many documents a channel names. It does not depend on the offset, so pages never overlap.
const FILE_DEPTH: usize = 100;
const UNIT_DEPTH: usize = 60;
const NARROW_DEPTH: usize = 30;
/// Another thread is worth starting for each this many cards that are searched.
const CARDS_A_THREAD: usize = 30_000;

/// What the channels of a mode made of a query.
pub(super) struct Channels<'a, 'c> {
    pub terms: Option<Terms<'a>>,
    pub verbatim: Option<Verbatim>,
    pub meaning: Option<Meaning>,
    /// The files that they named, in order and without repeats.
    pub pool: Vec<Evidence<'c>>,
    /// Why meaning took no part, or only some.
    pub notes: Vec<Note>,
}

impl<'a, 'c: 'a> Channels<'a, 'c> {
    pub fn run(
        corpus: &Corpus<'c>,
        parsed: &'a ParsedQuery<'_>,
        query: &Query,
        models: &Models,
        budget: &Budget,
    ) -> Result<Self> {
        let (mode, mut notes) = (query.mode, Vec::new());
        // Embedding the query takes longer than all of this.
        let lexical = || -> Result<_> {
            let terms = Terms::look_up(corpus, parsed)?;
            let sought =
                if mode == Mode::Auto { Sought::new(corpus, parsed, &terms)? } else { None };
            let files = tidied(corpus, by_terms(corpus, parsed, &terms, query.limit)?);
            let pool = evidence::by_words(corpus, &files, parsed, Some(&terms))?;
            Ok((Some(terms), sought, pool))
        };
        let mut semantic =
            || match Meaning::of(corpus, parsed, query.vector.as_deref(), models, &mut notes) {
                Some(meaning) => by_meaning(corpus, &meaning, mode == Mode::Semantic, query.limit)
                    .map(|files| (Some(meaning), files)),
                None => Ok((None, Vec::new())),
            };
        let ((terms, sought, mut pool), (meaning, mut files)) = match mode {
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
        files.extend(pool.iter().map(|evidence| evidence.file.key));
        let mut files = tidied(corpus, files);
        let verbatim =
            sought.map(|it| it.verify(corpus, parsed, &mut files, budget)).transpose()?;
        files.retain(|file| pool.binary_search_by_key(file, |it| it.file.key).is_err());
        pool.extend(evidence::by_words(corpus, &files, parsed, terms.as_ref())?);
        pool.sort_by_key(|evidence| evidence.file.key);
        if let Some(meaning) = &meaning {
            evidence::by_meaning(corpus, &mut pool, meaning)?;
        }
        Ok(Self { terms, verbatim, meaning, pool, notes })
    }
}

/// In order, and without repeats.
fn tidied(corpus: &Corpus<'_>, mut files: Vec<FileKey>) -> Vec<FileKey> {
    files.sort_unstable();
    files.dedup();
    // Only damage could make a unit point outside the allowed set, but nothing is left to chance.
    files.retain(|file| corpus.targets[file.target].allowed.contains(file.id));
    files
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
    let of_tier = |tier, field, depth| -> Result<Vec<FileKey>> {
        let (mut numbers, mut scopes) = (Vec::new(), Vec::new());
        for (number, target) in corpus.searched() {
            if let Some(scope) = meaning.scope(target, tier)? {
                numbers.push(number);
                scopes.push(scope);
            }
        }
        let cards: usize = scopes.iter().map(|scope| scope.allowed.count() as usize).sum();
        let found = winze_vector::nearest(&scopes, &meaning.probe, depth, cards / CARDS_A_THREAD)?;
        let file = |near: Near| {
            let target = numbers[near.scope];
            Ok(FileKey { target, id: owner(&corpus.targets[target], field, near.id)?.0 })
        };
        found.into_iter().map(file).collect()
    };
    let (files, units) = threads::both(
        || of_tier(Tier::Files, Field::File, files),
        || of_tier(Tier::Units, Field::Unit, units),
    );
    Ok([files?, units?].concat())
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
