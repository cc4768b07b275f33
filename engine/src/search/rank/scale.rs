//! Makes the scores of separate searches comparable.
//!
//! A score is not: each signal is a share of its best value in that search's pool, so every corpus has
//! a file that scores well, and a word's rarity differs between corpora. A [`Scale`] keeps what it takes
//! to undo both.

use serde::{Deserialize, Serialize};
use winze_lexical::{Field, idf};

use super::ranking::{Ranking, Scored};
use super::signal::Signal;
use super::weights;

/// The parts of a score are counted in this many steps.
const STEPS: f32 = 10_000.0;

/// What the scores of one ranked search were measured against. It covers only what the caller may read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scale {
    /// By signal, the value that counted as 1.
    best: Vec<f32>,
    units: u64,
    /// For each term of the query's first line, the units that hold it.
    holders: Vec<u64>,
    /// The best files, in order.
    places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    /// 2 if it defines a qualified name, and 1 if it holds a literal verbatim.
    tier: u8,
    /// By signal, what that adds to its score.
    parts: Vec<u16>,
}

impl Scale {
    /// That of the first `count` files of `ranking`.
    pub(super) fn of(ranking: &Ranking<'_, '_>, count: usize) -> Self {
        let place = |scored: &Scored| {
            let worth = |&signal: &Signal| {
                let counts = ranking.terms.is_some() || signal.is_semantic();
                let value = ranking.signals[scored.at][signal as usize].filter(|_| counts);
                value.unwrap_or(0.0) * weights::weight(signal, ranking.parsed.shape)
            };
            let all = Signal::ALL.iter().map(worth).sum::<f32>().max(f32::MIN_POSITIVE);
            let part = |signal| (worth(signal) / all * scored.score * STEPS).round() as u16;
            let tier = u8::from(scored.leads) + u8::from(scored.definition.is_some());
            Place { tier, parts: Signal::ALL.iter().map(part).collect() }
        };
        let terms = ranking.terms.iter().flat_map(|terms| &terms.terms);
        let of_title = terms.filter(|known| known.term.weight.title > 0.0);
        let visible = ranking.corpus.targets.iter().map(|target| target.visible);
        Self {
            best: ranking.best.to_vec(),
            units: visible.map(|it| u64::from(it.allowed.documents(Field::Unit).count())).sum(),
            holders: of_title.map(|known| known.holders[Field::Unit as usize]).collect(),
            places: ranking.order.iter().take(count).map(place).collect(),
        }
    }

    /// For searches of one query in separate corpora: about what the first, second and later hit of each
    /// would have scored in one search of them all. The scores are from 0 to 1, and never rise.
    pub fn join(scales: &[&Self]) -> Vec<Vec<f32>> {
        let (_, places) = Self::convert(scales);
        let tier = |place: &Place| f32::from(place.tier.min(2));
        let tiers = 1.0 + places.iter().flatten().map(tier).fold(0.0, f32::max);
        let scores = |places: &Vec<Place>| {
            let scores = places.iter().scan(1.0f32, |last, place| {
                let score = place.parts.iter().map(|&part| f32::from(part)).sum::<f32>() / STEPS;
                *last = last.min((tier(place) + score.min(1.0)) / tiers);
                Some(*last)
            });
            scores.collect()
        };
        places.iter().map(scores).collect()
    }

    /// That of a list which was merged from those searches, so that it can be merged again. For each of its
    /// hits, `origins` has the number of the search and the hit's rank there.
    pub fn merged(scales: &[&Self], origins: &[(usize, usize)]) -> Self {
        let (mut whole, places) = Self::convert(scales);
        let place = |&(search, rank): &(usize, usize)| {
            let places = places.get(search)?;
            places.get(rank).or(places.last()).cloned()
        };
        whole.places = origins.iter().filter_map(place).collect();
        whole
    }

    /// The scale of all the corpora together, and the places of each on it.
    fn convert(scales: &[&Self]) -> (Self, Vec<Vec<Place>>) {
        let mut whole = Self::default();
        for scale in scales {
            whole.units = whole.units.saturating_add(scale.units);
            whole.holders.resize(whole.holders.len().max(scale.holders.len()), 0);
            whole
                .holders
                .iter_mut()
                .zip(&scale.holders)
                .for_each(|(sum, it)| *sum = sum.saturating_add(*it));
        }
        let bests = Vec::from_iter(scales.iter().map(|scale| scale.best_within(&whole)));
        let top =
            |signal: usize| bests.iter().map(|best| best[signal]).fold(f32::MIN_POSITIVE, f32::max);
        whole.best = (0..Signal::ALL.len()).map(top).collect();
        let places = |(scale, best): (&&Self, &Vec<f32>)| {
            let place = |Place { tier, parts }: &Place| {
                let parts = parts.iter().zip(best).zip(&whole.best);
                let parts = parts
                    .map(|((&part, best), top)| (f32::from(part) * (best / top)).round() as u16);
                Place { tier: *tier, parts: parts.collect() }
            };
            scale.places.iter().map(place).collect()
        };
        let places = scales.iter().zip(&bests).map(places).collect();
        (whole, places)
    }

    /// By signal, its best value if the query's words were as rare here as they are in the `whole`.
    fn best_within(&self, whole: &Self) -> Vec<f32> {
        let (mut here, mut everywhere) = (0.0, 0.0);
        for (&holders, &all) in self.holders.iter().zip(&whole.holders).filter(|(it, _)| **it > 0) {
            here += idf(holders, self.units);
            everywhere += idf(all, whole.units);
        }
        let rarity = if here > 0.0 { everywhere / here } else { 1.0 };
        let best = |&signal: &Signal| {
            let best = self.best.get(signal as usize).copied().unwrap_or(0.0);
            let is_bm25 = signal.is_relative() && !signal.is_semantic();
            Some(if is_bm25 { best * rarity } else { best })
                .filter(|it| it.is_finite() && *it > 0.0)
                .unwrap_or(0.0)
        };
        Signal::ALL.iter().map(best).collect()
    }
}
