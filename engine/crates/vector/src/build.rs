//! Building the graph, from the top layer down.
//!
//! Nodes join in batches. Each batch searches the graph as it stood, in parallel, and only then are
//! its links written. So there are no locks, and the graph does not depend on the thread count.

use rayon::prelude::*;
use winze_base::Result;
use winze_storage::Region;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::best::{Scored, sort_best_first};
use super::graph::{DEGREE, Layer, Links, NONE, Nodes, THINNING, descend, neighbours, upper_sizes};
use super::quantize::Vector;
use super::rows::Rows;
use super::stop::{Stop, proceed};

/// The beam of the search for a new node's neighbours.
const BEAM: usize = 128;
/// The most links that are chosen at once. The free places spare a thinning at each new link.
const CHOSEN: usize = DEGREE - 6;
/// How much shorter a step must be to make a link needless. Some redundant links help queries that
/// lie off the data. Short links get almost no slack, or near copies would fill each other's links.
const SLACK: f32 = 0.2;
/// The nodes of a batch cannot see each other, so it is at most this part of those that came before.
const BATCH_SHARE: usize = 16;
const MAX_BATCH: usize = 1024;

/// The rows, grouped by equal vectors.
pub(crate) struct Distinct {
    /// The first row of each group, in the order of their hashes, which is as good as random.
    pub order: Vec<u32>,
    /// For each row, the first of its group.
    pub first: Vec<u32>,
    /// For each row, the next of its group.
    pub twins: Vec<u32>,
}

impl Distinct {
    pub fn new(rows: Rows<'_>) -> Result<Self> {
        let hashed = (0..rows.len() as u32).into_par_iter().map(|row| {
            let Vector { codes, scale } = rows.get(row)?;
            let hash = xxh3_64_with_seed(bytemuck::cast_slice(codes), scale.to_bits().into());
            Ok((hash, codes, scale.to_bits(), row))
        });
        let mut hashed = hashed.collect::<Result<Vec<_>>>()?;
        hashed.par_sort_unstable();
        let (mut order, mut first, mut twins) =
            (vec![], vec![0; rows.len()], vec![NONE; rows.len()]);
        for group in hashed.chunk_by(|a, b| (a.0, a.1, a.2) == (b.0, b.1, b.2)) {
            order.push(group[0].3);
            group.iter().for_each(|twin| first[twin.3 as usize] = group[0].3);
            group.windows(2).for_each(|pair| twins[pair[0].3 as usize] = pair[1].3);
        }
        Ok(Self { order, first, twins })
    }

    pub fn sample(&self) -> &[u32] {
        &self.order[..self.order.len().div_ceil(THINNING)]
    }
}

/// Builds the upper layers, highest first. They are so small that a merge does not reuse them.
pub(crate) fn upper_layers<'a>(
    nodes: Nodes<'a>,
    sampled: usize,
    stop: Stop<'a>,
) -> Result<Vec<Draft<'a>>> {
    let mut layers = Vec::new();
    for size in upper_sizes(sampled).collect::<Vec<_>>().into_iter().rev() {
        let mut layer = Draft::new(nodes, size, stop);
        layer.complete(&(0..size as u32).collect::<Vec<_>>(), &layers)?;
        layers.push(layer);
    }
    Ok(layers)
}

/// A layer under construction.
pub(crate) struct Draft<'a> {
    pub nodes: Nodes<'a>,
    pub links: Vec<Links>,
    /// Whether each node has found its neighbours.
    pub settled: Vec<bool>,
    pub stop: Stop<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(nodes: Nodes<'a>, len: usize, stop: Stop<'a>) -> Self {
        Self { nodes, links: vec![[NONE; DEGREE]; len], settled: vec![false; len], stop }
    }

    fn layer(&self) -> Layer<'_> {
        Layer { nodes: self.nodes, links: Region::plain(bytemuck::cast_slice(&self.links)) }
    }

    /// Inserts those of `members` that are not settled. A place in the sample is a place in
    /// `members` too.
    pub fn complete(&mut self, members: &[u32], above: &[Draft<'_>]) -> Result<()> {
        let above: Vec<Layer<'_>> = above.iter().map(Draft::layer).collect();
        let settled = members.iter().find(|&&node| self.settled[node as usize]);
        let Some(&anchor) = settled.or(members.first()) else { return Ok(()) };
        self.settled[anchor as usize] = true;
        let pending: Vec<u32> =
            members.iter().copied().filter(|&node| !self.settled[node as usize]).collect();
        let mut done = 0;
        while done < pending.len() {
            let size = (done / BATCH_SHARE).clamp(1, MAX_BATCH).min(pending.len() - done);
            let found = pending[done..done + size].par_iter().map(|&node| {
                proceed(self.stop)?;
                let guide = self.nodes.guide(self.nodes.vector(node)?);
                let places = descend(&above, &guide)?;
                let entries = places.iter().map(|&place| members[place as usize]);
                let entries = entries.filter(|&entry| self.settled[entry as usize]);
                let entries: Vec<u32> = entries.chain([anchor]).collect();
                let near = self.layer().nearest(&guide, &entries, BEAM)?;
                let near = Vec::from_iter(near.iter().map(|it| it.row()).filter(|&it| it != node));
                Ok((node, self.diverse(&[], &self.ranked(node, &near)?, CHOSEN)?))
            });
            self.connect(found.collect::<Result<_>>()?)?;
            done += size;
        }
        self.adopt_orphans(members);
        Ok(())
    }

    /// Gives nodes their links, and links each neighbour that is new to one back to it.
    pub fn connect(&mut self, found: Vec<(u32, Links)>) -> Result<()> {
        let mut returns = Vec::new();
        for (node, links) in found {
            let old = std::mem::replace(&mut self.links[node as usize], links);
            let new = neighbours(&links).iter().filter(|near| !old.contains(near));
            returns.extend(new.map(|&near| (near, node)));
            self.settled[node as usize] = true;
        }
        returns.par_sort_unstable();
        let widened = returns.par_chunk_by(|a, b| a.0 == b.0).map(|group| {
            let node = group[0].0;
            Ok((node, self.widened(node, group.iter().map(|&(_, from)| from))?))
        });
        for (node, links) in widened.collect::<Result<Vec<_>>>()? {
            self.links[node as usize] = links;
        }
        Ok(())
    }

    /// A node's links with `more` added, thinned out if they do not fit.
    fn widened(&self, node: u32, more: impl Iterator<Item = u32>) -> Result<Links> {
        let old = neighbours(&self.links[node as usize]);
        let all: Vec<u32> =
            old.iter().copied().chain(more.filter(|new| !old.contains(new))).collect();
        if all.len() <= DEGREE {
            return Ok(padded(all));
        }
        proceed(self.stop)?;
        self.diverse(&[], &self.ranked(node, &all)?, CHOSEN)
    }

    /// `others`, nearest to `node` first.
    pub fn ranked(&self, node: u32, others: &[u32]) -> Result<Vec<Scored>> {
        let mut ranked = Vec::with_capacity(others.len());
        self.nodes.score(self.nodes.vector(node)?, others, |scored| ranked.push(scored))?;
        sort_best_first(&mut ranked);
        Ok(ranked)
    }

    /// Adds `candidates`, nearest first, to the links `kept`, up to `limit` in all. One is left out
    /// if a nearer link leads to it by a shorter step, so that links point in many directions.
    pub fn diverse(&self, kept: &[Scored], candidates: &[Scored], limit: usize) -> Result<Links> {
        let mut chosen = Vec::with_capacity(DEGREE);
        for &link in kept {
            chosen.push((link, self.nodes.vector(link.row())?));
        }
        for &candidate in candidates {
            if chosen.len() >= limit {
                break;
            }
            let vector = self.nodes.vector(candidate.row())?;
            let distance = 1.0 - candidate.cosine();
            let shorter = distance * (1.0 - SLACK * distance);
            let mut nearer = chosen.iter().filter(|(link, _)| *link > candidate);
            if nearer.all(|(_, link)| 1.0 - link.cosine(vector) >= shorter) {
                chosen.push((candidate, vector));
            }
        }
        Ok(padded(chosen.iter().map(|(link, _)| link.row())))
    }

    /// Thinning can take the last link to a node, and no walk would find it again.
    fn adopt_orphans(&mut self, members: &[u32]) {
        let mut reached = vec![false; self.links.len()];
        self.links.iter().flat_map(neighbours).for_each(|&node| reached[node as usize] = true);
        for &orphan in members.iter().filter(|&&node| !reached[node as usize]) {
            let own = self.links[orphan as usize];
            let has_room = |&&near: &&u32| self.links[near as usize][DEGREE - 1] == NONE;
            if let Some(&parent) = neighbours(&own).iter().find(has_room) {
                let links = &mut self.links[parent as usize];
                links[neighbours(links).len()] = orphan;
            }
        }
    }
}

pub(crate) fn padded(nodes: impl IntoIterator<Item = u32>) -> Links {
    let mut links = [NONE; DEGREE];
    links.iter_mut().zip(nodes).for_each(|(link, node)| *link = node);
    links
}
