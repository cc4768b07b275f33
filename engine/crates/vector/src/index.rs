//! Searching a blob in place.

use std::ops::Range;

use bytemuck::Pod;
use winze_base::{Error, Result};
use winze_storage::{Mask, Region, cast};

use super::best::{Best, Scored};
use super::coarse::Coarse;
use super::graph::{Guide, Layer, Links, Nodes, descend, upper_sizes, with_twins};
use super::layout::{Header, Layout};
use super::quantize::{Probe, Vector};
use super::rows::Rows;
use super::selection::{AllowedRows, Selection, fewest_allowed};
use super::sketch::Sketch;
use super::strategy::{COARSE_MARGIN, Strategy, budget};

/// A view of what a [`VectorWriter`](super::VectorWriter) made. Results are ids with their cosines,
/// best first, and of equal cosines the lower id first.
pub struct VectorIndex<'a> {
    region: Region<'a>,
    header: Header,
    layout: Layout,
}

impl<'a> VectorIndex<'a> {
    /// Reads the header and nothing else.
    pub fn open(region: Region<'a>) -> Result<Self> {
        let header: Header = *region.item(0)?;
        let layout = Layout::new(&header)?;
        if layout.size() != region.len() {
            let (found, expected) = (region.len(), layout.size());
            return Err(Error::corrupt(format!("the vectors take {found} bytes, not {expected}")));
        }
        Ok(Self { region, header, layout })
    }

    pub fn len(&self) -> usize {
        self.header.rows as usize
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn dimension(&self) -> usize {
        self.header.dimension as usize
    }

    pub fn has_graph(&self) -> bool {
        self.header.sampled > 0
    }

    /// The id of each row, ascending.
    pub fn ids(&self) -> Result<&'a [u32]> {
        self.array(&self.layout.ids)
    }

    /// The codes and scale of the vector whose id is `ids()[row]`.
    pub fn row(&self, row: usize) -> Result<(&'a [i8], f32)> {
        let scale = *self.part(&self.layout.scales)?.item(row)?;
        let start = row * self.dimension();
        Ok((self.part(&self.layout.codes)?.items(start..start + self.dimension())?, scale))
    }

    /// The vector that has this id, if one does.
    pub fn get(&self, id: u32) -> Result<Option<super::Vector<'a>>> {
        let Ok(row) = self.ids()?.binary_search(&id) else { return Ok(None) };
        let (codes, scale) = self.row(row)?;
        Ok(Some(super::Vector { codes, scale }))
    }

    /// The nearest `k` allowed vectors, or all of them if there are fewer, by the cheapest strategy.
    pub fn search(&self, probe: &Probe, k: usize, allowed: &Mask) -> Result<Vec<(u32, f32)>> {
        let rows = AllowedRows::default();
        self.run(self.choose(k, allowed, &rows)?, probe, k, allowed, &rows)
    }

    /// The strategy that [`Self::search`] takes.
    pub fn strategy(&self, k: usize, allowed: &Mask) -> Result<Strategy> {
        self.choose(k, allowed, &AllowedRows::default())
    }

    /// As [`Self::search`], by the given strategy.
    pub fn search_with(
        &self,
        strategy: Strategy,
        probe: &Probe,
        k: usize,
        allowed: &Mask,
    ) -> Result<Vec<(u32, f32)>> {
        self.run(strategy, probe, k, allowed, &AllowedRows::default())
    }

    /// The true answer to [`Self::search`], found in the slow and obvious way.
    pub fn exact(&self, probe: &Probe, k: usize, allowed: &Mask) -> Result<Vec<(u32, f32)>> {
        let (query, rows) = (self.query(probe)?, self.rows()?);
        let mut all = Vec::new();
        for (row, &id) in (0..).zip(self.ids()?).filter(|&(_, &id)| allowed.contains(id)) {
            all.push((id, query.cosine(rows.get(row)?)));
        }
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        all.truncate(k);
        Ok(all)
    }

    /// Visits each vector within each of `ranges` with the range's place, its id and its cosine.
    pub fn scores(
        &self,
        probe: &Probe,
        ranges: &[Range<u32>],
        mut visit: impl FnMut(usize, u32, f32),
    ) -> Result<()> {
        let (query, rows, ids) = (self.query(probe)?, self.rows()?, self.ids()?);
        let (mut within, mut places) = (Vec::new(), Vec::new());
        for (place, range) in ranges.iter().enumerate() {
            let first = ids.partition_point(|&id| id < range.start);
            let count = ids[first..].iter().take_while(|&&id| id < range.end).count();
            within.extend(first as u32..(first + count) as u32);
            places.resize(within.len(), place);
        }
        let mut places = places.into_iter();
        let visit = |row: Scored| {
            visit(places.next().unwrap_or_default(), ids[row.row() as usize], row.cosine());
        };
        rows.score(query, &within, |row| row, visit)
    }

    /// Checks the pages that any search is likely to read, until `stop` is true, so that the first
    /// one need not.
    pub fn warm(&self, stop: &dyn Fn() -> bool) -> Result<()> {
        const STEP: usize = 1 << 20;
        let Layout { scales, ids, sketch, twins, coarse, .. } = &self.layout;
        let steering = if self.has_graph() { twins.start..coarse.end } else { sketch.clone() };
        for part in [scales.start..ids.end, steering] {
            for start in part.clone().step_by(STEP).take_while(|_| !stop()) {
                self.region.get(start..part.end.min(start + STEP))?;
            }
        }
        Ok(())
    }

    pub(crate) fn choose(&self, k: usize, allowed: &Mask, rows: &AllowedRows) -> Result<Strategy> {
        let ids = self.ids()?;
        let walks = |count| self.has_graph() && Strategy::walks(k, count, ids.len());
        Ok(match walks(fewest_allowed(ids, allowed)) || walks(rows.of(ids, allowed).count) {
            true => Strategy::graph(k, ids.len()),
            false => self.scan(k, rows.of(ids, allowed)),
        })
    }

    pub(crate) fn scan(&self, k: usize, selection: &Selection) -> Strategy {
        Strategy::scan(k, selection, !self.layout.coarse.is_empty())
    }

    pub(crate) fn run(
        &self,
        strategy: Strategy,
        probe: &Probe,
        k: usize,
        allowed: &Mask,
        known: &AllowedRows,
    ) -> Result<Vec<(u32, f32)>> {
        let (query, rows, ids) = (self.query(probe)?, self.rows()?, self.ids()?);
        let (k, selection) = (k.min(ids.len()), || known.of(ids, allowed));
        let found = match strategy {
            _ if k == 0 => Vec::new(),
            Strategy::Exact => {
                let mut best = Best::new(k);
                rows.score(query, &selection().rows(), |row| row, |scored| best.offer(scored))?;
                best.into_sorted()
            }
            Strategy::Sketch { margin } => {
                self.sketch()?.search(rows, query, selection(), k, margin)?
            }
            Strategy::Coarse => match self.coarse()? {
                Some(coarse) => coarse.search(rows, query, &selection().rows(), k)?,
                None => return self.run(Strategy::SKETCH, probe, k, allowed, known),
            },
            Strategy::Graph { beam } => {
                return match self.walk(probe, k, beam.clamp(k, ids.len()), allowed)? {
                    Some(found) => Ok(found),
                    None => self.run(self.scan(k, selection()), probe, k, allowed, known),
                };
            }
        };
        Ok(with_ids(&found, ids, allowed))
    }

    /// `k` vectors from the graph, or `None` if it cannot give that many at a fair price.
    pub(crate) fn walk(
        &self,
        probe: &Probe,
        k: usize,
        beam: usize,
        allowed: &Mask,
    ) -> Result<Option<Vec<(u32, f32)>>> {
        if !self.has_graph() {
            return Ok(None);
        }
        let query = self.query(probe)?;
        let (ids, twins, sample) = (self.ids()?, self.twins()?, self.sample()?);
        let ground = self.ground()?;
        let guide = ground.nodes.guide(query);
        let places = descend(&self.upper()?, &guide)?;
        let entries: Vec<u32> = places.iter().map(|&place| sample[place as usize]).collect();
        let allows_all = fewest_allowed(ids, allowed) == ids.len();
        let allows = |&row: &u32| allows_all || allowed.contains(ids[row as usize]);
        let allowed_rows = |node| with_twins(twins, node).filter(allows);
        // The first test spares most nodes the look at their twins.
        let wanted = |node| allows(&node) || allowed_rows(node).next().is_some();
        let nearest = |guide: &Guide<'_>, entries: &[u32], error: f32| -> Result<_> {
            let found =
                ground.walk(guide, entries, beam, budget(beam), wanted)?.unwrap_or_default();
            let mut best = Best::new(k);
            ground.nodes.rows.rescore(query, &found, COARSE_MARGIN * error, &mut best)?;
            let is_crowd = found.last().is_some_and(|last| last.cosine() > best.floor(0.0));
            Ok((best.into_sorted(), is_crowd))
        };
        let error = match &guide {
            Guide::Exact(_) => 0.0,
            Guide::Coarse(it) => it.error,
        };
        let (mut nodes, is_crowd) = nearest(&guide, &entries, error)?;
        // In a crowd of nearly equal vectors, only their own codes tell them apart.
        if is_crowd && matches!(guide, Guide::Coarse(_)) {
            let entries = Vec::from_iter(nodes.iter().map(|node| node.row()));
            nodes = nearest(&Guide::Exact(query), &entries, 0.0)?.0;
        }
        let mut best = Best::new(k);
        for node in nodes.iter().take(k) {
            allowed_rows(node.row())
                .take(k)
                .for_each(|row| best.offer(Scored::new(node.cosine(), row)));
        }
        Ok(Some(with_ids(&best.into_sorted(), ids, allowed)).filter(|found| found.len() == k))
    }

    fn query<'p>(&self, probe: &'p Probe) -> Result<Vector<'p>> {
        let (found, expected) = (probe.vector().codes.len(), self.dimension());
        if found != expected && !self.is_empty() {
            return Err(Error::Invalid(format!(
                "the query has {found} dimensions and the index {expected}; embed both with one model"
            )));
        }
        Ok(probe.vector())
    }

    fn part(&self, bytes: &Range<usize>) -> Result<Region<'a>> {
        self.region.slice(bytes.clone())
    }

    fn array<T: Pod>(&self, bytes: &Range<usize>) -> Result<&'a [T]> {
        cast(self.part(bytes)?.all()?)
    }

    pub(crate) fn region(&self) -> Region<'a> {
        self.region
    }

    pub(crate) fn rows(&self) -> Result<Rows<'a>> {
        let (codes, scales) = (self.part(&self.layout.codes)?, self.array(&self.layout.scales)?);
        Ok(Rows { codes, scales, dimension: self.dimension() })
    }

    pub(crate) fn sketch(&self) -> Result<Sketch<'a>> {
        let (axis, blocks) = (self.array(&self.layout.axis)?, self.part(&self.layout.sketch)?);
        Ok(Sketch { axis, blocks, error: self.header.sketch_error })
    }

    pub(crate) fn coarse(&self) -> Result<Option<Coarse<'a>>> {
        let (axis, codes) = (self.array(&self.layout.axis)?, self.part(&self.layout.coarse)?);
        Ok((!codes.is_empty()).then_some(Coarse {
            axis,
            codes,
            sketch_error: self.header.sketch_error,
        }))
    }

    pub(crate) fn twins(&self) -> Result<&'a [u32]> {
        self.array(&self.layout.twins)
    }

    pub(crate) fn sample(&self) -> Result<&'a [u32]> {
        self.array(&self.layout.sample)
    }

    pub(crate) fn ground(&self) -> Result<Layer<'a>> {
        let nodes = Nodes { rows: self.rows()?, coarse: self.coarse()?, sample: None };
        Ok(Layer { nodes, links: self.part(&self.layout.ground)? })
    }

    /// The upper layers, highest first.
    pub(crate) fn upper(&self) -> Result<Vec<Layer<'a>>> {
        let (nodes, sample) = (self.ground()?.nodes, self.sample()?);
        let (mut layers, mut start) = (Vec::new(), self.layout.upper.start);
        for size in upper_sizes(sample.len()) {
            let links = self.part(&(start..start + size * size_of::<Links>()))?;
            layers.insert(
                0,
                Layer { nodes: Nodes { sample: Some(&sample[..size]), ..nodes }, links },
            );
            start += links.len();
        }
        Ok(layers)
    }
}

/// Rows are selected on trust that the ids ascend. What is allowed rests on no such trust.
fn with_ids(found: &[Scored], ids: &[u32], allowed: &Mask) -> Vec<(u32, f32)> {
    let found = found.iter().map(|scored| (ids[scored.row() as usize], scored.cosine()));
    found.filter(|&(id, _)| allowed.contains(id)).collect()
}
