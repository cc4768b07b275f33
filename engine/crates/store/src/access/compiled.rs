//! What a policy's rules come to in one segment. It depends on nothing outside that segment.

use std::collections::BTreeMap;

use roaring::RoaringBitmap;
use winze_base::Result;

use super::Policy;
use super::places::{path_in, path_of, paths};
use crate::segment::{Collection, Segment};

/// Entries by rule. Most rules have none in a given segment.
type ByRule = BTreeMap<u32, RoaringBitmap>;

#[derive(Default)]
pub(super) struct Compiled {
    /// The entries with a place for which the rule has the last word.
    pub decided: ByRule,
    /// The entries with a place that the rule does not match, but may have been meant for.
    pub near: ByRule,
    /// The files that a rule matches, for each of its alternatives; or for `None`, as a whole.
    pub matched: Vec<(u32, Option<usize>, RoaringBitmap)>,
}

impl Compiled {
    pub fn new(policy: &Policy, segment: &Segment) -> Result<Self> {
        let (mut compiled, mut undecided) = (Self::default(), paths(segment)?);
        for (number, rule) in policy.rules.iter().enumerate().rev() {
            let (number, selected) = (number as u32, rule.pattern.select(segment)?);
            if selected.is_empty() {
                continue;
            }
            let places = &selected & &undecided;
            undecided -= &places;
            if number as usize + 1 < policy.rules.len() {
                compiled.find_near(policy, segment, number, &places)?;
            }
            match segment.collection() {
                Collection::Commits if number == 0 => {
                    compiled.decide_the_rest(policy, segment, &places)?
                }
                Collection::Commits => {
                    drop(compiled.decided.insert(number, segment.owners(places)?))
                }
                Collection::Files => {
                    compiled.decided.insert(number, places);
                    for (at, (_, pattern)) in rule.alternatives.iter().enumerate() {
                        compiled.matched.push((
                            number,
                            Some(at),
                            pattern.select(segment)? & &selected,
                        ));
                    }
                    compiled.matched.push((number, None, selected));
                }
            }
        }
        // What has no place, as an empty commit has not, belongs to the repository as a whole.
        let mut rest = RoaringBitmap::new();
        rest.insert_range(0..segment.file_count());
        compiled.decided.values().for_each(|entries| rest -= entries);
        *compiled.decided.entry(0).or_default() |= rest;
        Ok(compiled)
    }

    fn find_near(
        &mut self,
        policy: &Policy,
        segment: &Segment,
        winner: u32,
        places: &RoaringBitmap,
    ) -> Result<()> {
        // Many commits in a row touch the same path.
        let (mut last, mut rules) = ("", Vec::new());
        for number in places {
            let (place, entry) = segment.place(number)?;
            if place != last {
                (last, rules) = (place, policy.near.rules_after(winner, path_in(segment, place)));
            }
            rules.iter().for_each(|&rule| _ = self.near.entry(rule).or_default().insert(entry.0));
        }
        Ok(())
    }

    /// Gives rule 0 the commits with `places`, which no other rule matches. A former name is left to
    /// the rules of what it became, unless one of those only adds readers: to publish a file is not
    /// to publish its past.
    fn decide_the_rest(
        &mut self,
        policy: &Policy,
        segment: &Segment,
        places: &RoaringBitmap,
    ) -> Result<()> {
        let widening = self.decided.iter().filter(|(rule, _)| policy.rules[**rule as usize].widens);
        let widened = widening.fold(RoaringBitmap::new(), |all, (_, entries)| all | entries);
        let entries = self.decided.entry(0).or_default();
        for number in places {
            let (place, entry) = segment.place(number)?;
            if path_of(place) == place || widened.contains(entry.0) {
                entries.insert(entry.0);
            }
        }
        Ok(())
    }
}
