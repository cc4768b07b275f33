//! The named signals that a file's score is made of, each scaled from 0 to 1.

use super::evidence::{Evidence, UnitEvidence};
use super::meaning::Meaning;
use super::paths::Steps;
use super::plan::Plan;

macro_rules! signals {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// One kind of evidence that a file answers a query.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Signal { $($(#[$doc])* $name,)* }

        impl Signal {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

signals! {
    /// BM25 of the file's best unit, for the query's first line.
    Unit,
    /// The same of its four best units together.
    Units,
    /// BM25 of the best unit's name and scope.
    Name,
    /// It defines a name that the query holds, the more so the rarer that name is.
    Defines,
    /// The same of its four best definitions together.
    Definitions,
    /// BM25 of the whole file.
    File,
    /// BM25 of its path.
    Path,
    /// The share of the query's words, by rarity, that one unit holds.
    Coverage,
    /// The same of the whole file.
    FileCoverage,
    /// How much of the file's name the query spells out.
    FileName,
    /// The same of its folder's name.
    Folder,
    /// The query names it, as a traceback or an import does.
    Mention,
    /// It has many units: it is where the work is done, rather than declared.
    Size,
    /// It lies near the root.
    Shallowness,
    /// [`Signal::Unit`], for all of a report.
    UnitBody,
    /// [`Signal::Name`], for all of a report.
    NameBody,
    /// [`Signal::Definitions`], for all of a report.
    DefinitionsBody,
    /// [`Signal::File`], for all of a report.
    FileBody,
    /// [`Signal::Path`], for all of a report.
    PathBody,
    /// The cosine of the best unit's card.
    Card,
    /// The same of its four best cards together.
    Cards,
    /// The cosine of the file's card.
    FileCard,
}

impl Signal {
    /// Whether it comes from vectors.
    pub fn is_semantic(self) -> bool {
        matches!(self, Self::Card | Self::Cards | Self::FileCard)
    }

    /// Whether it is scaled by its best value in the pool, having no scale of its own.
    fn is_relative(self) -> bool {
        use Signal::*;
        !matches!(self, Coverage | FileCoverage | FileName | Folder | Mention | Size | Shallowness)
    }
}

/// A value for each signal; `None` where the vectors for it are not built yet.
pub(super) type Signals = [Option<f32>; Signal::ALL.len()];

fn best(units: &[UnitEvidence], value: impl Fn(&UnitEvidence) -> f32) -> f32 {
    units.iter().map(value).fold(0.0, f32::max)
}

/// The best few values, with falling weights.
fn best_few(units: &[UnitEvidence], value: impl Fn(&UnitEvidence) -> f32) -> f32 {
    let mut top = [0.0f32; 4];
    for mut value in units.iter().map(value) {
        for held in &mut top {
            (*held, value) = (held.max(value), held.min(value));
        }
    }
    top.iter().sum()
}

pub(super) fn measure(
    pool: &[Evidence<'_>],
    plan: &Plan<'_>,
    meaning: Option<&Meaning>,
) -> Vec<Signals> {
    let related = |cosine: Option<f32>| {
        meaning.zip(cosine).map(|(meaning, cosine)| meaning.relatedness(cosine))
    };
    let card = |unit: &UnitEvidence| related(unit.cosine).unwrap_or(0.0);
    let mut all: Vec<Signals> = pool
        .iter()
        .map(|evidence| {
            let (units, steps) = (&evidence.units[..], Steps::new(evidence.file.path));
            let (file_name, folder) = steps.spelled_out(plan);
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
                    Signal::Mention => steps.mentioned(plan),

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
    for signal in
        Signal::ALL.iter().filter(|signal| signal.is_relative()).map(|&signal| signal as usize)
    {
        let best =
            all.iter().filter_map(|signals| signals[signal]).fold(f32::MIN_POSITIVE, f32::max);
        all.iter_mut()
            .filter_map(|signals| signals[signal].as_mut())
            .for_each(|value| *value /= best);
    }
    all
}
