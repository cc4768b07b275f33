//! Measures each signal for each file of the pool, on a scale from 0 to 1.

use std::array::from_fn;

use super::evidence::{Evidence, UnitEvidence};
use super::meaning::Meaning;
use super::signal::Signal;

/// A value for each signal; `None` where the vectors for it are not built yet.
pub(super) type Signals = [Option<f32>; Signal::ALL.len()];

/// What is measured of a unit: its text, name and definitions for the title, the same for all of a
/// report, its card and its coverage. None is below 0.
pub(super) type Measures = [f32; 8];

/// A cosine, from 0 for unrelated texts to 1.
pub(super) fn related(meaning: Option<&Meaning>, cosine: Option<f32>) -> Option<f32> {
    Some(meaning?.relatedness(cosine?))
}

pub(super) fn measures(unit: &UnitEvidence, meaning: Option<&Meaning>) -> Measures {
    let UnitEvidence { text, name, defines, cosine, coverage } = *unit;
    let card = related(meaning, cosine).unwrap_or(0.0);
    [text.title, name.title, defines.title, text.body, name.body, defines.body, card, coverage]
}

/// The highest value of each measure among `units`, and the sum of its four highest.
fn summarize(units: &[UnitEvidence], meaning: Option<&Meaning>) -> (Measures, Measures) {
    let mut top = [Measures::default(); 4];
    for mut values in units.iter().map(|unit| measures(unit, meaning)) {
        for held in &mut top {
            // Unlike `max` and `min`, each of these is one instruction for many measures.
            let higher = from_fn(|at| if values[at] > held[at] { values[at] } else { held[at] });
            values = from_fn(|at| if values[at] < held[at] { values[at] } else { held[at] });
            *held = higher;
        }
    }
    (top[0], from_fn(|at| top.iter().map(|held| held[at]).sum()))
}

/// The signals of a pool.
pub(super) struct Measured {
    /// By file.
    pub signals: Vec<Signals>,
    /// By file, the highest measures of its units.
    pub highest: Vec<Measures>,
    /// By signal, the value that counts as 1.
    pub best: [f32; Signal::ALL.len()],
}

pub(super) fn measure(pool: &[Evidence<'_>], meaning: Option<&Meaning>) -> Measured {
    let mut highest = Vec::with_capacity(pool.len());
    let mut all: Vec<Signals> = pool
        .iter()
        .map(|evidence| {
            let (units, [file_name, folder, mention]) = (&evidence.units[..], evidence.named);
            let (best, [texts, _, definitions, _, _, definitions_body, cards, _]) =
                summarize(units, meaning);
            let [text, name, defines, text_body, name_body, _, card, coverage] = best;
            highest.push(best);
            from_fn(|signal| {
                let signal = Signal::ALL[signal];
                if signal.is_semantic() && signal != Signal::FileCard && !evidence.has_unit_vectors
                {
                    return None;
                }
                Some(match signal {
                    Signal::Unit => text,
                    Signal::UnitBody => text_body,
                    Signal::Units => texts,
                    Signal::Name => name,
                    Signal::NameBody => name_body,
                    Signal::Defines => defines,
                    Signal::DefinitionsBody => definitions_body,
                    Signal::Definitions => definitions,
                    Signal::File => evidence.text.title,
                    Signal::FileBody => evidence.text.body,
                    Signal::Path => evidence.path.title,
                    Signal::PathBody => evidence.path.body,
                    Signal::FileName => file_name,
                    Signal::Folder => folder,
                    Signal::Mention => mention,

                    Signal::Coverage => coverage,
                    Signal::FileCoverage => evidence.coverage,
                    Signal::Size => ((units.len() as f32).ln_1p() / 6.0).min(1.0),
                    Signal::Shallowness => 1.0 / evidence.file.path.split('/').count() as f32,

                    Signal::Card => card,
                    Signal::Cards => cards,
                    Signal::FileCard => related(meaning, evidence.cosine)?,
                })
            })
        })
        .collect();
    let mut bests = [1.0; Signal::ALL.len()];
    for signal in
        Signal::ALL.iter().filter(|signal| signal.is_relative()).map(|&signal| signal as usize)
    {
        let best =
            all.iter().filter_map(|signals| signals[signal]).fold(f32::MIN_POSITIVE, f32::max);
        all.iter_mut()
            .filter_map(|signals| signals[signal].as_mut())
            .for_each(|value| *value /= best);
        bests[signal] = best;
    }
    Measured { signals: all, highest, best: bests }
}
