//! The signals that a unit has by the company that it keeps: its file, and the other candidates.
//! Many units that look alike are seldom the one that is meant.

use foldhash::HashMap;
use winze_base::Result;
use winze_store::segment::Tier;
use winze_vector::Quantized;

use super::candidates::Candidate;
use super::meaning::Meaning;
use super::parse::Shape;
use super::ranking::Ranking;
use super::signal::{Signal, UnitSignal};

/// What a file's card counts for beside its unit's.
const CONTEXT: f32 = 0.5;

impl Ranking<'_, '_> {
    pub fn measure_company(&self, candidates: &mut [Candidate]) -> Result<()> {
        // With these, a report finds its function less often.
        if self.parsed.shape == Shape::Question {
            self.count_namesakes(candidates)?;
            self.meaning.iter().try_for_each(|meaning| self.compare_cards(candidates, meaning))?;
        }
        self.fill_in_cards(candidates);
        Ok(())
    }

    fn count_namesakes(&self, candidates: &mut [Candidate]) -> Result<()> {
        let names = candidates.iter().map(|it| {
            let file = &self.pool[it.at].file;
            Ok(file.segment.names(&file.segment.units_of(file.record)?[it.unit])?.name)
        });
        let (names, mut counts) = (names.collect::<Result<Vec<_>>>()?, HashMap::default());
        names.iter().for_each(|name| *counts.entry(name).or_insert(0.0f32) += 1.0);
        for (candidate, name) in candidates.iter_mut().zip(&names) {
            candidate.row[UnitSignal::Namesakes.column()] = counts[name].ln();
        }
        Ok(())
    }

    fn compare_cards(&self, candidates: &mut [Candidate], meaning: &Meaning) -> Result<()> {
        let (mut cards, mut sum) = (Vec::new(), Vec::new());
        for Candidate { at, unit, row, .. } in &mut *candidates {
            let evidence = &self.pool[*at];
            let card = |tier, id| {
                let scope = meaning.scope(&self.corpus.targets[evidence.file.key.target], tier)?;
                scope.map_or(Ok(None), |scope| scope.index.get(id))
            };
            let own = card(Tier::Units, evidence.file.record.units().start + *unit as u32)?;
            let of_file = card(Tier::Files, evidence.file.key.id.0)?;
            let cosines = (evidence.units[*unit].cosine, evidence.cosine);
            // It is the query's cosine with the sum of the two cards.
            let together = match (own.zip(of_file), cosines) {
                (Some((own, of_file)), (Some(to_own), Some(to_file))) => {
                    let square = 1.0 + CONTEXT * CONTEXT + 2.0 * CONTEXT * own.cosine(of_file);
                    Some((to_own + CONTEXT * to_file) / square.sqrt())
                }
                (_, (to_own, to_file)) => to_own.or(to_file),
            };
            row[UnitSignal::InContext.column()] = self.related(together).unwrap_or(0.0);
            if let Some(own) = own {
                sum.resize(own.codes.len(), 0.0);
                sum.iter_mut().zip(own.values()).for_each(|(sum, value)| *sum += value);
            }
            cards.push(own);
        }
        let mean = Quantized::new(&sum);
        for (candidate, card) in candidates.iter_mut().zip(cards) {
            let typical = self.related(card.map(|card| card.cosine(mean.vector())));
            candidate.row[UnitSignal::Typical.column()] = typical.unwrap_or(0.0);
        }
        Ok(())
    }

    /// Gives a unit whose vectors are still to come the others' mean, so that it can compete.
    fn fill_in_cards(&self, candidates: &mut [Candidate]) {
        let (with, mut without): (Vec<_>, Vec<_>) =
            candidates.iter_mut().partition(|it| self.pool[it.at].has_unit_vectors);
        use UnitSignal::{CardInFile, InContext, Likeness, OwnCard, Typical};
        let of_units = [OwnCard, CardInFile, Likeness, InContext, Typical];
        let of_files = Signal::ALL.iter().filter(|it| it.is_semantic()).map(|&it| it as usize);
        for at in of_files.chain(of_units.map(UnitSignal::column)) {
            let mean = with.iter().map(|it| it.row[at]).sum::<f32>() / with.len().max(1) as f32;
            without.iter_mut().for_each(|it| it.row[at] = mean);
        }
    }
}
