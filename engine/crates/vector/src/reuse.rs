//! Carrying an old graph's ground layer into a merged index.

use rayon::prelude::*;
use winze_base::Result;

use super::build::{Distinct, Draft, padded};
use super::graph::{Layer, Links, NONE, neighbours, with_twins};
use super::index::VectorIndex;
use super::stop::proceed;

/// An index whose graph a merge keeps. It only saves work: every vector must still be pushed.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub index: &'a VectorIndex<'a>,
    /// The id under which an old id's vector was pushed, or `None` if it is gone.
    pub new_id: &'a dyn Fn(u32) -> Option<u32>,
}

impl Base<'_> {
    /// Copies the surviving links into `draft`, and mends the gaps. A node that has lost most of
    /// its neighbours stays unsettled, and is inserted like a new one.
    pub(crate) fn carry_into(
        &self,
        draft: &mut Draft<'_>,
        ids: &[u32],
        distinct: &Distinct,
    ) -> Result<()> {
        if !self.index.has_graph() || self.index.dimension() != draft.nodes.rows.dimension {
            return Ok(());
        }
        let old = self.index.ground()?;
        let moved = self.moved(draft, ids, distinct)?;
        let mut damaged = Vec::new();
        for (old_node, &node) in (0..).zip(&moved).filter(|&(_, &node)| node != NONE) {
            proceed(draft.stop)?;
            let before = neighbours(old.links(old_node)?);
            let links = padded(survivors(before, &moved).filter(|&near| near != node));
            let left = neighbours(&links).len();
            if 2 * left > before.len() {
                draft.links[node as usize] = links;
                draft.settled[node as usize] = true;
                if left < before.len() {
                    damaged.push((node, before));
                }
            }
        }
        let mended = damaged.par_iter().map(|&(node, before)| {
            proceed(draft.stop)?;
            Ok((node, mend(draft, node, before, &old, &moved)?))
        });
        let mended = mended.collect::<Result<_>>()?;
        draft.connect(mended)
    }

    /// The new node of each old one, or `NONE`. A node survives if any of its twins does.
    fn moved(&self, draft: &Draft<'_>, ids: &[u32], distinct: &Distinct) -> Result<Vec<u32>> {
        let (old_rows, old_ids, twins) =
            (self.index.rows()?, self.index.ids()?, self.index.twins()?);
        let mut moved = vec![NONE; old_ids.len()];
        let mut seen = vec![false; old_ids.len()];
        for old_node in 0..old_ids.len() as u32 {
            let group = with_twins(twins, old_node);
            let group = group.take_while(|&row| !std::mem::replace(&mut seen[row as usize], true));
            for id in group.filter_map(|row| (self.new_id)(old_ids[row as usize])) {
                if let Ok(row) = ids.binary_search(&id)
                    && draft.nodes.vector(row as u32)? == old_rows.get(old_node)?
                {
                    moved[old_node as usize] = distinct.first[row];
                }
            }
        }
        Ok(moved)
    }
}

fn survivors(old_nodes: &[u32], moved: &[u32]) -> impl Iterator<Item = u32> {
    old_nodes.iter().filter_map(|&old| moved.get(old as usize).copied()).filter(|&new| new != NONE)
}

/// Replaces a node's lost links with links to where those led.
fn mend(
    draft: &Draft<'_>,
    node: u32,
    before: &[u32],
    old: &Layer<'_>,
    moved: &[u32],
) -> Result<Links> {
    let kept = neighbours(&draft.links[node as usize]);
    let mut beyond = Vec::new();
    for &lost in before.iter().filter(|&&near| moved.get(near as usize) == Some(&NONE)) {
        beyond.extend(survivors(old.links(lost)?, moved));
    }
    beyond.sort_unstable();
    beyond.dedup();
    beyond.retain(|far| *far != node && !kept.contains(far));
    draft.diverse(&draft.ranked(node, kept)?, &draft.ranked(node, &beyond)?, before.len())
}
