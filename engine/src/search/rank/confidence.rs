//! Tells a real answer from the best of a bad lot.

use super::Ranking;
use super::plan::Shape;
use super::verbatim::{Verbatim, occurs};
use crate::Result;
use crate::lexical::Field;
use crate::search::{Budget, Strength};

/// How many of the best files are looked at.
const BEST: usize = 3;
const MAX_NAMES: usize = 8;

pub(super) fn measures(ranking: &Ranking<'_, '_>) -> Vec<f32> {
    let best = || ranking.order.iter().take(BEST).map(|scored| &ranking.pool[scored.at]);
    let max = |values: &mut dyn Iterator<Item = f32>| values.fold(0.0, f32::max);
    let related = |cosine: Option<f32>| {
        ranking
            .meaning
            .as_ref()
            .zip(cosine)
            .map_or(0.0, |(meaning, cosine)| meaning.relatedness(cosine))
    };
    let units = || best().flat_map(|file| &file.units);
    let words = ranking
        .terms
        .iter()
        .flat_map(|terms| &terms.terms)
        .filter(|known| known.term.is_word && known.term.weight.title > 0.0);
    let (known, all) = words.fold((0.0, 0.0), |(known, all), word| {
        (known + f32::from(word.holders[Field::Unit as usize] > 0), all + 1.0f32)
    });
    vec![
        max(&mut units().map(|unit| related(unit.cosine))),
        max(&mut best().map(|file| related(file.cosine))),
        max(&mut units().map(|unit| unit.coverage)),
        max(&mut best().map(|file| file.coverage)),
        known / all.max(1.0),
        all,
        (ranking
            .corpus
            .targets
            .iter()
            .map(|target| target.allowed.units().count() as f32)
            .sum::<f32>())
        .ln_1p(),
    ]
}

/// The strength of a ranking and, unless that is strong, what to try next.
pub(super) fn judge(
    ranking: &Ranking<'_, '_>,
    budget: &Budget,
) -> Result<(Strength, Option<String>)> {
    if ranking.order.is_empty() {
        let advice =
            "No file holds any of these words. Try other words, or describe what the code does.";
        return Ok((Strength::None, Some(advice.into())));
    }
    if ranking.plan.is_literal() && ranking.verbatim.as_ref().is_some_and(Verbatim::is_found) {
        return Ok((Strength::Strong, None));
    }
    if let Some(name) = absent_name(ranking, budget)? {
        let name = &name[..name.floor_char_boundary(80)];
        let advice = format!(
            "{name:?} does not occur in the searched files, so these results only resemble it. Check the spelling, or search for a part of it."
        );
        return Ok((Strength::Weak, Some(advice)));
    }
    Ok((Strength::Strong, None))
}

/// An identifier or id that the query asks about and the text does not hold. A report is let off:
/// it quotes its author's own code.
fn absent_name<'q>(ranking: &Ranking<'q, '_>, budget: &Budget) -> Result<Option<&'q str>> {
    for name in
        ranking.plan.exact_names().filter(|_| ranking.plan.shape != Shape::Report).take(MAX_NAMES)
    {
        if !occurs(ranking.corpus, name, budget)? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
