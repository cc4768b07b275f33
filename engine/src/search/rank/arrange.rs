//! Makes results of scored units. A file's first unit gains by all of its others, since a reader who
//! opens the file finds those too. So a file comes again only for a unit that is likely by itself.

use winze_base::Result;
use winze_document::Kind;

use super::ranking::{Ranking, Scored};
use super::weights::{OfFiles, of_files};

const MOST_OF_A_FILE: usize = 4;

impl Ranking<'_, '_> {
    /// Scores each unit by its chance of being the answer, if one of them is, and puts them in order.
    pub fn score_units(&mut self) {
        let OfFiles { units, signals, .. } = self.of_files();
        let best = self.order.iter().map(|it| it.odds).fold(f32::MIN, f32::max);
        self.order.iter_mut().for_each(|it| it.score = (it.odds - best).max(-60.0).exp());
        let sums = self.sums_of_files();
        for it in &mut self.order {
            it.score *= sums[it.at].powf(units - 1.0) * (signals * it.of_file).exp();
        }
        let total: f32 = self.order.iter().map(|it| it.score).sum();
        self.order.iter_mut().for_each(|it| it.score /= total);
        self.sort(usize::MAX);
    }

    fn of_files(&self) -> OfFiles {
        let coverage = |it: &Scored| Some(self.pool[it.at].units[it.unit?].coverage);
        of_files(self.parsed.shape, self.order.iter().filter_map(coverage).fold(0.0, f32::max))
    }

    fn sums_of_files(&self) -> Vec<f32> {
        let mut sums = vec![0.0; self.pool.len()];
        self.order.iter().for_each(|it| sums[it.at] += it.score);
        sums
    }

    /// Turns an order of units into the results.
    pub fn arrange(&mut self) -> Result<()> {
        let Some(others) = self.other_files.take() else { return Ok(()) };
        let (sums, worth) = (self.sums_of_files(), self.of_files().worth);
        let mut shown = vec![Vec::new(); self.pool.len()];
        for scored in std::mem::take(&mut self.order) {
            let (file, earlier) = (&self.pool[scored.at].file, &mut shown[scored.at]);
            let unit = &file.segment.units_of(file.record)?[scored.unit.unwrap_or(0)];
            let names = file.segment.names(unit)?;
            let name = (names.scope, names.name);
            let may_repeat = matches!(file.record.kind(), Kind::Code | Kind::Test)
                && earlier.len() < MOST_OF_A_FILE
                && !earlier.contains(&name);
            if earlier.is_empty() || may_repeat {
                let gain =
                    scored.score + if earlier.is_empty() { worth * sums[scored.at] } else { 0.0 };
                // Chances fall so steeply that most would be shown as 0.
                self.order.push(Scored { score: (gain / (1.0 + worth)).powf(0.25), ..scored });
                earlier.push(name);
            }
        }
        self.sort(usize::MAX);
        self.order.extend(others.into_iter().map(|other| Scored { score: 0.0, ..other }));
        Ok(())
    }
}
