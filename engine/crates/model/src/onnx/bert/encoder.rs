//! The graph of a BERT-family encoder, for one unpadded text.
//!
//! The operators were chosen by profile. The runtime's `QAttention` and `SkipLayerNormalization`
//! look like the ones to use, and are slower on a CPU than the steps that stand here instead.
//! Where the CPU and a step's shape allow it, one of winze's own operators takes the step.

use std::ops::Range;
use std::path::Path;

use winze_base::Result;
use winze_kernels::{Isa, attention, pointwise};

use super::builder::Builder;
use super::config::{Architecture, Family};
use super::products::{Then, quantize};
use super::weights::Weights;
use crate::onnx::proto::Attribute;
use crate::onnx::session::Head;
use crate::onnx::steps::Step;

/// Wider models put a few huge values into their narrowing layers, and one 8-bit scale then loses
/// the rest: `all-mpnet-base-v2` would keep a cosine of only 0.9. They run those layers in `f32`.
const WIDEST_ALL_INTEGER: usize = 384;
/// A floor for a channel's expected size, so that dividing by it is safe.
const SMALLEST_SPREAD: f32 = 0.01;

const IDS: &str = "input_ids";
const POSITIONS: &str = "position_ids";
const TYPES: &str = "token_type_ids";

/// Writes the graph's files into `folder`.
pub(super) fn write(
    weights: &Weights,
    architecture: &Architecture,
    head: Head,
    isa: Option<Isa>,
    folder: &Path,
) -> Result<()> {
    let (_, width) = weights.shape(weights.words())?;
    let graph = Builder::new(folder, &[IDS, POSITIONS, TYPES])?;
    let mut encoder = Encoder { graph, weights, architecture, width, isa };
    let states = match &architecture.rotary {
        Some(rotary) => encoder.modern(rotary)?,
        None => encoder.classic()?,
    };
    match head {
        Head::States => encoder.graph.finish(&states, &[Some(1), None, Some(width)]),
        Head::Logits => {
            let (logits, labels) = encoder.classifier(&states)?;
            encoder.graph.finish(&logits, &[Some(1), Some(labels)])
        }
    }
}

pub(super) struct Encoder<'a> {
    pub graph: Builder,
    pub weights: &'a Weights,
    pub architecture: &'a Architecture,
    pub width: usize,
    /// What winze's operators run on. Without it, the graph has only the runtime's.
    pub isa: Option<Isa>,
}

/// The result of a layer norm, and how large its gain and bias make each channel.
pub(super) struct Normed {
    pub name: String,
    pub spread: Vec<f32>,
}

impl Normed {
    fn new(name: String, gain: &[f32], bias: &[f32]) -> Self {
        let spread = gain.iter().zip(bias).map(|(g, b)| (g.abs() + b.abs()).max(SMALLEST_SPREAD));
        Self { name, spread: spread.collect() }
    }
}

impl Encoder<'_> {
    /// The last layer's states.
    fn classic(&mut self) -> Result<String> {
        let mut states = self.embeddings()?;
        let bias = match self.architecture.family {
            Family::Mpnet => Some(self.distance_bias()?),
            _ => None,
        };
        for index in 0..self.architecture.layers {
            states = self.layer(index, &states, bias.as_deref())?;
        }
        Ok(states.name)
    }

    fn embeddings(&mut self) -> Result<Normed> {
        let Architecture { first_position, max_tokens, .. } = *self.architecture;
        let mut sum = self.words()?;
        let types = "embeddings.token_type_embeddings.weight";
        if self.weights.has(types) {
            let types = self.look_up(types, 0..self.weights.shape(types)?.0, TYPES)?;
            sum = self.graph.op("Add", &[&sum, &types], &[]);
        }
        let table = "embeddings.position_embeddings.weight";
        let positions =
            self.look_up(table, first_position..first_position + max_tokens, POSITIONS)?;
        self.add_and_norm(&sum, &positions, "embeddings.LayerNorm")
    }

    /// The word table is most of a small model, so it is kept in bytes too.
    pub(super) fn words(&mut self) -> Result<String> {
        const ROWS_AT_ONCE: usize = 1024;
        let (count, width) = self.weights.shape(self.weights.words())?;
        let (mut table, mut scales) = (Vec::with_capacity(count * width), Vec::new());
        for start in (0..count).step_by(ROWS_AT_ONCE) {
            let rows = self.weights.rows(
                self.weights.words(),
                start..count.min(start + ROWS_AT_ONCE),
                width,
            )?;
            scales.extend(rows.chunks_exact(width).map(|row| quantize(row, 127.0, &mut table)));
        }
        let graph = &mut self.graph;
        let table = graph.constant(&[count, width], &table)?;
        let scales = graph.constant(&[count, 1], &scales)?;
        let rows = graph.op("Gather", &[&table, IDS], &[]);
        let rows = graph.op("Cast", &[&rows], &[Attribute::to_floats()]);
        let scales = graph.op("Gather", &[&scales, IDS], &[]);
        Ok(graph.op("Mul", &[&rows, &scales], &[]))
    }

    fn look_up(&mut self, table: &str, rows: Range<usize>, input: &str) -> Result<String> {
        let values = self.weights.rows(table, rows.clone(), self.width)?;
        let table = self.graph.constant(&[rows.len(), self.width], &values)?;
        Ok(self.graph.op("Gather", &[&table, input], &[]))
    }

    /// MPNet adds to each head's attention a bias for the distance from query to key.
    fn distance_bias(&mut self) -> Result<String> {
        let heads = self.architecture.heads;
        let buckets = self.weights.rows("encoder.relative_attention_bias.weight", 0..32, heads)?;
        self.by_distance(heads, |head, distance| buckets[distance_bucket(distance) * heads + head])
    }

    /// A bias of attention for each of `heads`, by the distance from query to key.
    pub(super) fn by_distance(
        &mut self,
        heads: usize,
        bias: impl Fn(usize, i64) -> f32,
    ) -> Result<String> {
        let max_tokens = self.architecture.max_tokens;
        // `Gather` counts negative indices from the end.
        let reach = max_tokens as i64;
        let distances = (0..reach).chain(-reach..0);
        let table: Vec<_> = (0..heads)
            .flat_map(|head| distances.clone().map(move |distance| (head, distance)))
            .map(|(head, distance)| bias(head, distance))
            .collect();
        let table = self.graph.constant(&[1, heads, 2 * max_tokens], &table)?;
        let queries = self.graph.op("Transpose", &[POSITIONS], &[]);
        let distances = self.graph.op("Sub", &[POSITIONS, &queries], &[]);
        Ok(self.graph.op("Gather", &[&table, &distances], &[Attribute::of_int("axis", 2)]))
    }

    fn layer(&mut self, index: usize, input: &Normed, bias: Option<&str>) -> Result<Normed> {
        let Self { weights, architecture, width, .. } = *self;
        let names = architecture.family.layer_names();
        let name = |part| format!("{}.{index}.{part}", names.stack);

        let all = weights.linear(&names.query_key_value.map(name), width)?;
        let all = self.project_normed(input, all, Then::Nothing)?;
        let attended = self.attend(&all, bias)?;
        let attended = self.project(&attended, &weights.linear(&[name(names.attended)], width)?)?;
        let middle = self.add_and_norm(&attended, &input.name, &name(names.attended_norm))?;

        let up = weights.linear(&[name(names.up)], width)?;
        let down = weights.linear(&[name(names.down)], up.bias.len())?;
        let wide = self.project_normed(&middle, up, Then::Activate)?;
        let narrow = if width <= WIDEST_ALL_INTEGER {
            self.project(&wide, &down)?
        } else {
            self.project_exactly(&wide, &down)?
        };
        self.add_and_norm(&narrow, &middle.name, &name(names.down_norm))
    }

    /// `all` holds the queries, keys and values side by side.
    fn attend(&mut self, all: &str, bias: Option<&str>) -> Result<String> {
        if bias.is_none() && self.has_own_attention() {
            let sizes = self.attention_sizes(self.architecture.max_tokens)?;
            return Ok(self.graph.step(Step::Attention, &[all, &sizes]));
        }
        let [query, key, value] = self.graph.node("Split", &[all], &[Attribute::of_int("axis", 2)]);
        Ok(self.attend_apart([&query, &key, &value], bias))
    }

    pub(super) fn has_own_attention(&self) -> bool {
        self.isa.is_some() && attention::supports(self.width, self.architecture.heads)
    }

    pub(super) fn attention_sizes(&mut self, reach: usize) -> Result<String> {
        self.graph.constant(&[2], &[self.architecture.heads as i64, reach as i64])
    }

    pub(super) fn attend_apart(
        &mut self,
        query_key_value: [&str; 3],
        bias: Option<&str>,
    ) -> String {
        let (mut inputs, heads) = (query_key_value.to_vec(), self.architecture.heads as i64);
        inputs.extend(bias.into_iter().flat_map(|bias| ["", "", bias]));
        self.graph.op(
            "com.microsoft:MultiHeadAttention",
            &inputs,
            &[Attribute::of_int("num_heads", heads)],
        )
    }

    /// Returns the logits and their number. It reads one token, so it can afford `f32`.
    fn classifier(&mut self, states: &str) -> Result<(String, usize)> {
        let [first, activation, last] = self.architecture.family.classifier();
        let last = self.weights.linear(&[last], self.width)?;
        let first = self.weights.linear(&[first], self.width)?;
        let zero = self.graph.constant(&[], &[0_i64])?;
        let token = self.graph.op("Gather", &[states, &zero], &[Attribute::of_int("axis", 1)]);
        let hidden = self.project_exactly(&token, &first)?;
        let hidden = self.graph.op(activation, &[&hidden], &[]);
        Ok((self.project_exactly(&hidden, &last)?, last.bias.len()))
    }

    fn add_and_norm(&mut self, left: &str, right: &str, norm: &str) -> Result<Normed> {
        let sum = self.graph.op("Add", &[left, right], &[]);
        self.norm(&sum, norm)
    }

    pub(super) fn norm(&mut self, input: &str, norm: &str) -> Result<Normed> {
        let ([gain, bias], graph) = (self.weights.norm(norm, self.width)?, &mut self.graph);
        if self.isa.is_some() && pointwise::supports(self.width) {
            let factors =
                graph.vector(&[&gain[..], &bias, &[self.architecture.epsilon]].concat())?;
            return Ok(Normed::new(graph.step(Step::Norm, &[input, &factors]), &gain, &bias));
        }
        let inputs = [input, &graph.vector(&gain)?, &graph.vector(&bias)?];
        let epsilon = Attribute::of_float("epsilon", self.architecture.epsilon);
        Ok(Normed::new(graph.op("LayerNormalization", &inputs, &[epsilon]), &gain, &bias))
    }
}

/// MPNet's 32 buckets: 16 for each direction, exact below 8, then two for each doubling.
fn distance_bucket(distance: i64) -> usize {
    let bucket = match distance.unsigned_abs() {
        near @ ..8 => near as usize,
        far => (2 + (far * far).ilog2() as usize).min(15),
    };
    if distance > 0 { bucket + 16 } else { bucket }
}
