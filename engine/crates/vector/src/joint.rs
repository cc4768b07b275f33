//! Searching many indexes as one.
//!
//! The nearest vectors mostly lie in a few of them. So each is first *scouted* for its best few. A
//! graph is then walked again, the more widely the more of those are among the best of all. A scan is
//! done again only if they all are.

use winze_base::{Result, threads};
use winze_storage::Mask;

use super::index::VectorIndex;
use super::quantize::Probe;
use super::selection::AllowedRows;
use super::strategy::{SCOUT_BEAM, SCOUT_FINDS, SCOUT_FROM, Strategy};

/// One index, and what may be found in it.
pub struct Scope<'a> {
    pub index: VectorIndex<'a>,
    pub allowed: &'a Mask,
    /// It must be for this index and this mask alone.
    pub rows: &'a AllowedRows,
}

/// A vector that was found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Near {
    /// The place of its index among the scopes.
    pub scope: usize,
    pub id: u32,
    pub cosine: f32,
}

/// The nearest `k` allowed vectors of all `scopes`, best first. It is the same on any number of `threads`.
pub fn nearest(scopes: &[Scope<'_>], probe: &Probe, k: usize, threads: usize) -> Result<Vec<Near>> {
    let plan = |scope: &Scope<'_>| scope.index.choose(k, scope.allowed, scope.rows);
    nearest_by(plan, scopes, probe, k, threads)
}

/// `plan` gives the strategy that a scope would take by itself.
pub(crate) fn nearest_by(
    plan: impl Fn(&Scope<'_>) -> Result<Strategy> + Sync,
    scopes: &[Scope<'_>],
    probe: &Probe,
    k: usize,
    threads: usize,
) -> Result<Vec<Near>> {
    let may_scout = scopes.len() >= SCOUT_FROM;
    let first = threads::map(scopes, threads, |scope @ Scope { index, allowed, rows }| {
        let mut strategy = plan(scope)?;
        if may_scout && matches!(strategy, Strategy::Graph { .. }) {
            match index.walk(probe, SCOUT_FINDS, SCOUT_BEAM, allowed)? {
                Some(found) => return Ok((found, strategy)),
                None => strategy = index.scan(SCOUT_FINDS, rows.of(index.ids()?, allowed)),
            }
        }
        let wanted = if may_scout { k.min(SCOUT_FINDS) } else { k };
        Ok((index.run(strategy, probe, wanted, allowed, rows)?, strategy))
    });
    let (mut found, strategies): (Vec<_>, Vec<_>) = first.into_iter().collect::<Result<_>>()?;
    if !may_scout {
        return Ok(best_of(&found, k));
    }

    let (best, mut again) = (best_of(&found, k.max(SCOUT_FINDS)), Vec::new());
    for (number, strategy) in strategies.into_iter().enumerate() {
        let finds = best.iter().filter(|near| near.scope == number).count();
        again.extend(strategy.after_scout(finds, k).map(|(strategy, k)| (number, strategy, k)));
    }
    let second = threads::map(&again, threads, |&(number, strategy, k)| {
        let Scope { index, allowed, rows } = &scopes[number];
        index.run(strategy, probe, k, allowed, rows)
    });
    for (&(number, ..), wider) in again.iter().zip(second) {
        found[number] = wider?;
    }
    Ok(best_of(&found, k))
}

fn best_of(found: &[Vec<(u32, f32)>], k: usize) -> Vec<Near> {
    let mut all = Vec::new();
    for (scope, found) in found.iter().enumerate() {
        all.extend(found.iter().map(|&(id, cosine)| Near { scope, id, cosine }));
    }
    let order = |a: &Near, b: &Near| {
        b.cosine.total_cmp(&a.cosine).then((a.scope, a.id).cmp(&(b.scope, b.id)))
    };
    if all.len() > k {
        all.select_nth_unstable_by(k, order);
        all.truncate(k);
    }
    all.sort_unstable_by(order);
    all
}
