//! Measures each signal for each file of the pool, on a scale from 0 to 1.

use super::evidence::{Evidence, UnitEvidence};
use super::meaning::Meaning;
use super::signal::Signal;

/// A value for each signal; `None` where the vectors for it are not built yet.
pub(super) type Signals = [Option<f32>; Signal::ALL.len()];

fn best(units: &[UnitEvidence], value: impl Fn(&UnitEvidence) -> f32) -> f32 {
    units.iter().map(value).fold(0.0, f32::max)
}

/// The sum of the four best values.
fn best_few(units: &[UnitEvidence], value: impl Fn(&UnitEvidence) -> f32) -> f32 {
    let mut top = [0.0f32; 4];
    for mut value in units.iter().map(value) {
        for held in &mut top {
            (*held, value) = (held.max(value), held.min(value));
        }
    }
    top.iter().sum()
}

/// Also returns, by signal, the value that counted as 1.
pub(super) fn measure(
    pool: &[Evidence<'_>],
    meaning: Option<&Meaning>,
) -> (Vec<Signals>, [f32; Signal::ALL.len()]) {
    let related = |cosine: Option<f32>| {
        meaning.zip(cosine).map(|(meaning, cosine)| meaning.relatedness(cosine))
    };
    let card = |unit: &UnitEvidence| related(unit.cosine).unwrap_or(0.0);
    let mut all: Vec<Signals> = pool
        .iter()
        .map(|evidence| {
            let (units, [file_name, folder, mention]) = (&evidence.units[..], evidence.named);
            std::array::from_fn(|signal| {
                let signal = Signal::ALL[signal];
                if signal.is_semantic() && signal != Signal::FileCard && !evidence.has_unit_vectors
                {
                    return None;
                }
                Some(match signal {
                    Signal::Unit => best(units, |unit| unit.text.title),
                    Signal::UnitBody => best(units, |unit| unit.text.body),
                    Signal::Units => best_few(units, |unit| unit.text.title),
                    Signal::Name => best(units, |unit| unit.name.title),
                    Signal::NameBody => best(units, |unit| unit.name.body),
                    Signal::Defines => best(units, |unit| unit.defines.title),
                    Signal::DefinitionsBody => best_few(units, |unit| unit.defines.body),
                    Signal::Definitions => best_few(units, |unit| unit.defines.title),
                    Signal::File => evidence.text.title,
                    Signal::FileBody => evidence.text.body,
                    Signal::Path => evidence.path.title,
                    Signal::PathBody => evidence.path.body,
                    Signal::FileName => file_name,
                    Signal::Folder => folder,
                    Signal::Mention => mention,

                    Signal::Coverage => best(units, |unit| unit.coverage),
                    Signal::FileCoverage => evidence.coverage,
                    Signal::Size => ((units.len() as f32).ln_1p() / 6.0).min(1.0),
                    Signal::Shallowness => 1.0 / evidence.file.path.split('/').count() as f32,

                    Signal::Card => best(units, card),
                    Signal::Cards => best_few(units, card),
                    Signal::FileCard => related(evidence.cosine)?,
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
    (all, bests)
}
