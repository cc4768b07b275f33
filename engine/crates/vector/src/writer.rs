//! Turning vectors into a blob.

use bytemuck::cast_slice;
use winze_base::{Error, Result};
use winze_storage::Region;

use super::build::{Distinct, Draft, upper_layers};
use super::coarse::{self, Coarse};
use super::graph::Nodes;
use super::layout::{ALIGN, Header, Layout, MAGIC};
use super::quantize::MAX_DIMENSION;
use super::reuse::Base;
use super::rows::Rows;
use super::sketch;
use super::stop::Stop;
use super::strategy::GRAPH_FROM;

/// Collects vectors, and builds what a [`VectorIndex`](super::VectorIndex) reads.
pub struct VectorWriter {
    dimension: usize,
    graph_from: usize,
    /// Room for the header, and then the codes, which are thus never copied.
    blob: Vec<u8>,
    scales: Vec<f32>,
    ids: Vec<u32>,
    /// The first misuse, which `finish` reports.
    fault: Option<String>,
}

impl VectorWriter {
    pub fn new(dimension: usize) -> Self {
        let fault = (dimension > MAX_DIMENSION).then(|| {
            format!(
                "vectors have {dimension} dimensions; choose a model with at most {MAX_DIMENSION}"
            )
        });
        let blob = vec![0; ALIGN];
        Self { dimension, graph_from: GRAPH_FROM, blob, scales: vec![], ids: vec![], fault }
    }

    /// Builds a graph from this many vectors on, and not only where it would beat a scan.
    pub fn graph_from(mut self, vectors: usize) -> Self {
        self.graph_from = vectors;
        self
    }

    /// Adds the parts of a [`Quantized`](super::Quantized). Ids must ascend, and may leave gaps.
    pub fn push(&mut self, id: u32, codes: &[i8], scale: f32) {
        let fault = if codes.len() != self.dimension {
            format!("vector {id} has {} dimensions, not {}", codes.len(), self.dimension)
        } else if let Some(last) = self.ids.last().filter(|&&last| last >= id) {
            format!("vector {id} follows vector {last}; push ids in ascending order")
        } else if !(0.0..=1.0).contains(&scale) {
            format!("vector {id} has the scale {scale}; make it with `Quantized::new`")
        } else {
            self.blob.extend_from_slice(cast_slice(codes));
            self.scales.push(scale);
            self.ids.push(id);
            return;
        };
        self.fault.get_or_insert(fault);
    }

    /// Builds the blob on the current rayon pool. The result does not depend on the pool's size.
    ///
    /// `stop` is called often and may sleep; once it is true, the result is [`Error::Cancelled`].
    pub fn finish(
        self,
        base: Option<Base<'_>>,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<u8>> {
        let Self { dimension, graph_from, mut blob, scales, ids, fault } = self;
        if let Some(fault) = fault {
            return Err(Error::Invalid(fault));
        }
        let rows = Rows { codes: Region::plain(&blob[ALIGN..]), scales: &scales, dimension };
        let axis = sketch::axis(rows)?;
        let (sketch, sketch_error) = sketch::encode(rows, &axis, stop)?;
        let has_graph = ids.len() >= graph_from;
        let has_coarse = has_graph && coarse::DIMENSIONS.contains(&dimension);
        let codes = if has_coarse { coarse::encode(rows, &axis, stop)? } else { Vec::new() };
        let coarse = has_coarse.then_some(Coarse {
            axis: &axis,
            codes: Region::plain(&codes),
            sketch_error,
        });
        let nodes = Nodes { rows, coarse, sample: None };
        let graph =
            if has_graph { Graph::build(nodes, &ids, base, stop)? } else { Graph::default() };

        let header = Header {
            magic: MAGIC,
            dimension: dimension as u32,
            rows: ids.len() as u32,
            sampled: graph.sample.len() as u32,
            sketch_error,
            has_coarse: has_coarse.into(),
        };
        let layout = Layout::new(&header)?;
        blob.reserve_exact(layout.size() - blob.len());
        blob.resize(layout.size(), 0);
        for (range, bytes) in [
            (0..size_of::<Header>(), bytemuck::bytes_of(&header)),
            (layout.scales, cast_slice(&scales)),
            (layout.ids, cast_slice(&ids)),
            (layout.axis, cast_slice(&axis)),
            (layout.sketch, &sketch),
            (layout.twins, cast_slice(&graph.twins)),
            (layout.ground, cast_slice(&graph.ground)),
            (layout.sample, cast_slice(&graph.sample)),
            (layout.upper, cast_slice(&graph.upper)),
            (layout.coarse, &codes),
        ] {
            blob[range].copy_from_slice(bytes);
        }
        Ok(blob)
    }
}

/// The graph's parts, as they are stored.
#[derive(Default)]
struct Graph {
    twins: Vec<u32>,
    ground: Vec<u32>,
    sample: Vec<u32>,
    upper: Vec<u32>,
}

impl Graph {
    fn build(
        nodes: Nodes<'_>,
        ids: &[u32],
        base: Option<Base<'_>>,
        stop: Stop<'_>,
    ) -> Result<Self> {
        let distinct = Distinct::new(nodes.rows)?;
        let sample = distinct.sample().to_vec();
        let above = upper_layers(Nodes { sample: Some(&sample), ..nodes }, sample.len(), stop)?;
        let mut ground = Draft::new(nodes, nodes.rows.len(), stop);
        if let Some(base) = base {
            base.carry_into(&mut ground, ids, &distinct)?;
        }
        ground.complete(&distinct.order, &above)?;
        let upper =
            above.into_iter().rev().flat_map(|layer| layer.links.into_flattened()).collect();
        Ok(Self { twins: distinct.twins, ground: ground.links.into_flattened(), sample, upper })
    }
}
