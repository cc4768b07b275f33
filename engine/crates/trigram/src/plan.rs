//! What trigrams a line must hold to match a pattern.
//!
//! Each part of a regex is summed up by the few strings that it matches or, failing that, by how its
//! matches start and end and what they hold. Joining two parts yields the trigrams across the seam.
//! Every limit here drops knowledge and so admits more blocks; none can lose a match.

use std::mem::take;

use regex_syntax::hir::{Class, Hir, HirKind, Repetition};

use super::extract::{fold, of_folded};

/// The most strings that a part is spelled out as, and the most characters of a class.
const MAX_EXACT: usize = 16;
/// Spelled-out strings stop growing at this length, which keeps joining them linear.
const MAX_EXACT_LEN: usize = 64;
/// The most starts or ends that are kept, and the most strings across one seam.
const MAX_EDGES: usize = 128;
/// How many rounds of a repetition are spelled out.
const MAX_ROUNDS: u32 = 4;
/// The most trigrams and choices that one conjunction looks up.
const MAX_TRIGRAMS: usize = 48;
const MAX_CHOICES: usize = 12;
/// How many parts and strings the planner handles before it takes the rest to match anything.
const FUEL: usize = 50_000;

/// A condition on a block: it holds all of `trigrams`, and meets one plan of each of `choices`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Plan {
    pub trigrams: Vec<u32>,
    pub choices: Vec<Vec<Plan>>,
}

impl Plan {
    pub fn of(hir: &Hir) -> Self {
        let mut plan = Planner { fuel: FUEL }.part(hir).loosen().inside;
        plan.tidy();
        plan
    }

    /// How many lists the plan may read.
    pub fn size(&self) -> usize {
        self.trigrams.len() + self.choices.iter().flatten().map(Self::size).sum::<usize>()
    }

    fn and(&mut self, other: Self) {
        self.trigrams.extend(other.trigrams);
        self.choices.extend(other.choices);
    }

    /// One of `plans` holds. The trigrams that all of them need are asked for once.
    fn any(mut plans: Vec<Self>) -> Self {
        plans.iter_mut().for_each(Self::sort);
        plans.sort_unstable();
        plans.dedup();
        if plans.len() <= 1 {
            return plans.pop().unwrap_or_default();
        }
        let mut common = plans[0].trigrams.clone();
        common.retain(|trigram| {
            plans.iter().all(|plan| plan.trigrams.binary_search(trigram).is_ok())
        });
        for plan in &mut plans {
            plan.trigrams.retain(|trigram| common.binary_search(trigram).is_err());
        }
        let always = plans.contains(&Self::default());
        Self { trigrams: common, choices: if always { Vec::new() } else { vec![plans] } }
    }

    fn any_string(strings: &[Vec<u8>]) -> Self {
        let holds = |string: &Vec<u8>| Self { trigrams: of_folded(string), choices: Vec::new() };
        Self::any(strings.iter().map(holds).collect())
    }

    fn sort(&mut self) {
        self.trigrams.sort_unstable();
        self.trigrams.dedup();
    }

    /// Bounds the look-ups, and puts the choices with the fewest ways to succeed first.
    fn tidy(&mut self) {
        self.sort();
        let step = self.trigrams.len().div_ceil(MAX_TRIGRAMS).max(1);
        self.trigrams = self.trigrams.iter().copied().step_by(step).collect();
        self.choices.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        self.choices.dedup();
        self.choices.truncate(MAX_CHOICES);
        self.choices.iter_mut().flatten().for_each(Self::tidy);
    }
}

/// Folded strings, sorted and distinct.
type Strings = Vec<Vec<u8>>;

/// What is known about the matches of a part of a regex.
struct Part {
    /// Every match starts with one of these.
    starts: Strings,
    /// Every match ends with one of these.
    ends: Strings,
    /// Every match is one of `starts`, which then equal `ends`, and `inside` is empty.
    exact: bool,
    inside: Plan,
}

impl Part {
    fn exactly(strings: Strings) -> Self {
        let starts = distinct(strings);
        Self { ends: starts.clone(), starts, exact: true, inside: Plan::default() }
    }

    fn empty() -> Self {
        Self::exactly(vec![Vec::new()])
    }

    fn anything() -> Self {
        Self { exact: false, ..Self::empty() }
    }

    /// Gives up exactness: the strings' trigrams move to `inside`, and only their edges remain.
    fn loosen(mut self) -> Self {
        if take(&mut self.exact) {
            self.inside = Plan::any_string(&self.starts);
        }
        self.starts = shorten(self.starts, MAX_EDGES, head);
        self.ends = shorten(self.ends, MAX_EDGES, tail);
        self
    }

    fn then(self, next: Self) -> Self {
        let fits = self.ends.len() * next.starts.len() <= MAX_EXACT
            && self.ends.iter().all(|string| string.len() < MAX_EXACT_LEN);
        if self.exact && next.exact && fits {
            return Self::exactly(cross(&self.ends, &next.starts));
        }
        // A part of under two bytes does not fill an edge, which then reaches into its neighbour.
        let (was_exact, next_was_exact) = (self.exact, next.exact);
        let (mut left, mut right) = (self.loosen(), next.loosen());
        let room = |other: &Strings| MAX_EDGES / other.len().max(1);
        if was_exact {
            let more = shorten(right.starts.clone(), room(&left.starts), head);
            left.starts = shorten(cross(&left.starts, &more), MAX_EDGES, head);
        }
        if next_was_exact {
            let more = shorten(left.ends.clone(), room(&right.ends), tail);
            right.ends = shorten(cross(&more, &right.ends), MAX_EDGES, tail);
        }
        let seam = if left.ends.len() <= right.starts.len() {
            cross(&left.ends, &shorten(right.starts, room(&left.ends), head))
        } else {
            cross(&shorten(left.ends, room(&right.starts), tail), &right.starts)
        };
        left.inside.and(right.inside);
        left.inside.and(Plan::any_string(&seam));
        Self { starts: left.starts, ends: right.ends, exact: false, inside: left.inside }
    }

    fn any(parts: Vec<Self>) -> Self {
        let strings: usize = parts.iter().map(|part| part.starts.len()).sum();
        if strings <= MAX_EXACT && parts.iter().all(|part| part.exact) {
            return Self::exactly(parts.into_iter().flat_map(|part| part.starts).collect());
        }
        let (mut starts, mut ends, mut plans) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts.into_iter().map(Self::loosen) {
            starts.extend(part.starts);
            ends.extend(part.ends);
            plans.push(part.inside);
        }
        Self { starts, ends, exact: false, inside: Plan::any(plans) }.loosen()
    }
}

struct Planner {
    fuel: usize,
}

impl Planner {
    fn part(&mut self, hir: &Hir) -> Part {
        if self.fuel == 0 {
            return Part::anything();
        }
        self.fuel -= 1;
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => Part::empty(),
            HirKind::Literal(literal) => Part::exactly(vec![fold(&literal.0)]),
            HirKind::Class(class) => of_class(class),
            HirKind::Capture(group) => self.part(&group.sub),
            HirKind::Repetition(repetition) => self.repeat(repetition),
            HirKind::Alternation(subs) => {
                Part::any(subs.iter().map(|sub| self.part(sub)).collect())
            }
            HirKind::Concat(subs) => self.join(subs),
        }
    }

    fn repeat(&mut self, repetition: &Repetition) -> Part {
        let sub = &*repetition.sub;
        match (repetition.min, repetition.max) {
            (0, Some(1)) => Part::any(vec![self.part(sub), Part::empty()]),
            (0, _) => Part::anything(),
            (min, max) => {
                // Every match both starts and ends with this many rounds.
                let rounds = min.min(MAX_ROUNDS);
                let part = self.join(std::iter::repeat_n(sub, rounds as usize));
                if max == Some(rounds) { part } else { part.loosen() }
            }
        }
    }

    fn join<'h>(&mut self, subs: impl IntoIterator<Item = &'h Hir>) -> Part {
        // Exact neighbours are joined first, so that a run of them stays whole after a loose part.
        let (mut done, mut run) = (Part::empty(), Part::empty());
        for sub in subs {
            if self.fuel == 0 {
                return done.then(run).then(Part::anything());
            }
            let next = self.part(sub);
            let strings = (run.ends.len() + done.ends.len()) * next.starts.len();
            self.fuel = self.fuel.saturating_sub(strings.min(MAX_EDGES) + next.ends.len());
            if next.exact && !run.exact {
                done = done.then(run);
                run = next;
            } else {
                run = run.then(next);
            }
        }
        done.then(run)
    }
}

fn of_class(class: &Class) -> Part {
    // Folding can halve a class, so twice the limit is worth a look.
    let limit = 2 * MAX_EXACT + 1;
    let members: Vec<char> = match class {
        Class::Unicode(class) => {
            class.iter().flat_map(|range| range.start()..=range.end()).take(limit).collect()
        }
        Class::Bytes(class) => {
            let bytes = class.iter().flat_map(|range| range.start()..=range.end());
            bytes.map(char::from).take(limit).collect()
        }
    };
    let part = Part::exactly(members.iter().map(|c| fold(c.to_string().as_bytes())).collect());
    if members.len() < limit && part.starts.len() <= MAX_EXACT { part } else { Part::anything() }
}

fn head(string: &[u8], len: usize) -> &[u8] {
    &string[..len.min(string.len())]
}

fn tail(string: &[u8], len: usize) -> &[u8] {
    &string[string.len().saturating_sub(len)..]
}

/// Cuts strings to two bytes, all that a seam needs, and further until at most `limit` differ.
fn shorten(mut strings: Strings, limit: usize, cut: fn(&[u8], usize) -> &[u8]) -> Strings {
    for len in [2, 1, 0] {
        strings = distinct(strings.iter().map(|string| cut(string, len).to_vec()).collect());
        if strings.len() <= limit {
            break;
        }
    }
    strings
}

fn cross(left: &Strings, right: &Strings) -> Strings {
    left.iter().flat_map(|a| right.iter().map(move |b| [&a[..], b].concat())).collect()
}

fn distinct(mut strings: Strings) -> Strings {
    strings.sort_unstable();
    strings.dedup();
    strings
}
