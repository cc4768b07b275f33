//! Chooses the units that the learned ranker looks at, and measures their signals.

use foldhash::HashMap;
use winze_base::{Result, threads};
use winze_document::Role;
use winze_document::path::{file_name, stem};
use winze_store::segment::TextReader;
use winze_tokens as tokens;

use super::evidence::{Evidence, UnitEvidence};
use super::measure::{Measures, measures};
use super::paths::{covered, is_aside};
use super::ranking::{Ranking, Scored};
use super::shortlist::{Offer, shortlist};
use super::signal::{Row, Signal, UnitSignal};
use super::wording::Wording;

/// A file with so many times the units of another, and one of them word for word, is taken for a
/// bundle of it. That unit is left to its source.
const BUNDLE: usize = 4;
/// Another thread is worth starting for each this many files whose text is read.
const FILES_A_THREAD: usize = 10;

/// A unit that may be the answer.
pub(super) struct Candidate {
    /// Its file's index in the pool.
    pub at: usize,
    pub unit: usize,
    pub row: Row,
    /// Its file owes its score to a better unit that is a copy.
    pub is_of_bundle: bool,
}

impl Ranking<'_, '_> {
    fn measures(&self, unit: &UnitEvidence) -> Measures {
        measures(unit, self.meaning.as_ref())
    }

    /// The files must be in order.
    pub fn candidates(&self) -> Result<Vec<Candidate>> {
        let higher = |a: Measures, b: &Measures| std::array::from_fn(|at| a[at].max(b[at]));
        let least = [f32::MIN_POSITIVE; _];
        let best = self.highest.iter().fold(least, higher);
        let (wording, shortlist) = (Wording::new(self.parsed), self.shortlist(&best));
        // Neighbours share a block, which is then decompressed once.
        let mut in_order = shortlist.clone();
        in_order.sort_unstable();
        let by_file = Vec::from_iter(in_order.chunk_by(|a, b| a.0 == b.0));
        let read = threads::map(&by_file, by_file.len() / FILES_A_THREAD, |of_file| {
            let at = self.order[of_file[0].0].at;
            let file = &self.pool[at].file;
            let (mut reader, units) =
                (TextReader::new(file.segment), file.segment.units_of(file.record)?);
            let in_file = higher(least, &self.highest[at]);
            let read = of_file.iter().map(|&(place, unit)| {
                let text = reader.unit_text(&units[unit])?;
                let row = self.row(place, unit, &text, [&best, &in_file], &wording)?;
                Ok(((place, unit), (text, units.len(), row)))
            });
            read.collect::<Result<Vec<_>>>()
        });
        let read = read.into_iter().collect::<Result<Vec<_>>>()?;
        let read = HashMap::from_iter(read.into_iter().flatten());
        let (mut is_bundle, mut candidates) = (HashMap::default(), Vec::new());
        for (place, unit) in shortlist {
            let (ref text, size, row) = read[&(place, unit)];
            let is_copy = read.values().any(|other| other.1 * BUNDLE <= size && other.0 == *text);
            let is_of_bundle = *is_bundle.entry(place).or_insert(is_copy);
            if !is_copy {
                candidates.push(Candidate { at: self.order[place].at, unit, row, is_of_bundle });
            }
        }
        self.measure_company(&mut candidates)?;
        Ok(candidates)
    }

    /// Each unit by its file's place in the order, and its own in the file.
    fn shortlist(&self, best: &Measures) -> Vec<(usize, usize)> {
        const WORTH: [f32; 7] = [1.0, 0.5, 0.2, 0.8, 0.4, 0.3, 4.0];
        const FILE_WORTH: f32 = 4.0;
        let worth = |measures: &Measures| {
            (0..WORTH.len()).map(|at| WORTH[at] * measures[at] / best[at]).sum::<f32>()
        };
        shortlist(self.order.iter().map(|&Scored { at, score, .. }| Offer {
            of_file: FILE_WORTH * score,
            bound: worth(&self.highest[at]),
            units: self.pool[at].units.iter().map(|unit| worth(&self.measures(unit))),
        }))
    }

    /// `best` has the highest measures in the pool, and in the unit's file.
    fn row(
        &self,
        place: usize,
        unit: usize,
        text: &str,
        best: [&Measures; 2],
        wording: &Wording<'_>,
    ) -> Result<Row> {
        let (scored, parsed) = (&self.order[place], self.parsed);
        let Evidence { file, units, .. } = &self.pool[scored.at];
        let record = &file.segment.units_of(file.record)?[unit];
        let names = file.segment.names(record)?;
        let own = self.measures(&units[unit]);
        let [in_pool, in_file] =
            best.map(|best| -> Measures { std::array::from_fn(|at| own[at] / best[at]) });
        let shared = wording.shared_with(text);
        let owner = tokens::words(names.scope).last().unwrap_or_default();
        let frames = || parsed.frames.iter().filter(|it| it.file_name == file_name(file.path));
        let spelled = |name| {
            covered(&tokens::parts(name).collect::<Vec<_>>().join("_").to_lowercase(), parsed)
        };
        let neighbours = [unit.wrapping_sub(1), unit + 1].map(|at| units.get(at));
        let is = |role| f32::from(record.role() == role);
        let of_unit = |signal| match signal {
            UnitSignal::OwnText => in_pool[0],
            UnitSignal::OwnName => in_pool[1],
            UnitSignal::OwnDefines => in_pool[2],
            UnitSignal::OwnTextBody => in_pool[3],
            UnitSignal::OwnNameBody => in_pool[4],
            UnitSignal::OwnDefinesBody => in_pool[5],
            UnitSignal::OwnCard => in_pool[6],
            UnitSignal::TextInFile => in_file[0],
            UnitSignal::TextBodyInFile => in_file[3],
            UnitSignal::CardInFile => in_file[6],
            UnitSignal::Likeness => own[6],
            UnitSignal::OwnCoverage => units[unit].coverage,
            UnitSignal::Neighbours => {
                neighbours.iter().flatten().map(|it| it.text.title / best[0][0]).fold(0.0, f32::max)
            }
            UnitSignal::NameSpelled => spelled(names.name),
            UnitSignal::OwnerSpelled => spelled(owner),
            UnitSignal::NameWritten => wording.writes(names.name),
            UnitSignal::OwnerWritten => wording.writes(owner),
            UnitSignal::FileWritten => wording.writes(stem(file.path)),
            UnitSignal::IsAside => is_aside(file.path).into(),
            UnitSignal::Frame => frames()
                .find(|frame| tokens::words(frame.text).any(|word| word == names.name))
                .map_or(0.0, |frame| 0.25 + 0.75 / (1 + frame.depth) as f32),
            UnitSignal::FileFrame => frames().next().map_or(0.0, |it| 1.0 / (1 + it.depth) as f32),
            UnitSignal::AtLine => {
                frames().any(|it| (record.start_line..=record.end_line).contains(&it.line)).into()
            }
            UnitSignal::Phrases => shared.pairs,
            UnitSignal::Quotes => shared.quotes,
            UnitSignal::Identifiers => shared.identifiers,
            UnitSignal::Length => {
                ((record.end_line.saturating_sub(record.start_line)) as f32).ln_1p() / 5.3
            }
            UnitSignal::NameLength => tokens::parts(names.name).count().min(5) as f32 / 5.0,
            UnitSignal::IsFunction => is(Role::Function) + is(Role::Section) + is(Role::Record),
            UnitSignal::IsType => is(Role::Type),
            UnitSignal::IsRest => is(Role::Continuation),
            UnitSignal::FileScore => scored.score / self.prior(scored.at),
            UnitSignal::FilePlace => 1.0 / (1.0 + place as f32).sqrt(),
            // These are measured once all candidates are known.
            UnitSignal::InContext | UnitSignal::Typical | UnitSignal::Namesakes => 0.0,
        };
        Ok(std::array::from_fn(|at| match at.checked_sub(Signal::ALL.len()) {
            Some(at) => of_unit(UnitSignal::ALL[at]),
            None => self.signals[scored.at][at].unwrap_or(0.0),
        }))
    }
}
