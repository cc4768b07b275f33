//! An encoder's linear layers.

use winze_base::Result;
use winze_kernels::linear::{self, Activation, Unpacked};

use super::config::GELU;
use super::encoder::{Encoder, Normed};
use super::weights::Linear;
use crate::onnx::proto::Attribute;
use crate::onnx::steps::Step;

/// What follows a product.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Then {
    Nothing,
    /// The model's activation.
    Activate,
    /// That of the first half of the outputs, times the second half.
    Gate,
}

impl Encoder<'_> {
    /// Many inputs are quantized with one scale, and a norm makes a few channels so large that they
    /// would leave the others few steps. So their size is moved from the input into the weights.
    pub(super) fn project_normed(
        &mut self,
        input: &Normed,
        mut linear: Linear,
        then: Then,
    ) -> Result<String> {
        for row in linear.weights.chunks_exact_mut(linear.inputs) {
            row.iter_mut().zip(&input.spread).for_each(|(weight, spread)| *weight *= spread);
        }
        let shrink: Vec<_> = input.spread.iter().map(|spread| spread.recip()).collect();
        self.in_integers(&input.name, &shrink, &linear, then)
    }

    pub(super) fn project(&mut self, input: &str, linear: &Linear) -> Result<String> {
        self.in_integers(input, &vec![1.0; linear.inputs], linear, Then::Nothing)
    }

    /// A linear layer with a scale for each output, of `input` times `shrink`.
    fn in_integers(
        &mut self,
        input: &str,
        shrink: &[f32],
        linear: &Linear,
        then: Then,
    ) -> Result<String> {
        let (graph, inputs, outputs) = (&mut self.graph, linear.inputs, linear.bias.len());
        // Without VNNI, x86-64 adds pairs of products in 16 bits, and saturates. Weights this small
        // never get there, in the runtime's kernels or in ours.
        let (mut rows, range) = (Vec::with_capacity(inputs * outputs), linear::RANGE.into());
        let scales = linear.weights.chunks_exact(inputs).map(|row| quantize(row, range, &mut rows));
        let scales: Vec<_> = scales.collect();

        if let (Some(isa), true) = (self.isa, linear::supports(inputs, outputs)) {
            let (fused, then) = match (then, self.architecture.activation) {
                (Then::Activate, GELU) => (Activation::Gelu, Then::Nothing),
                (Then::Gate, GELU) => (Activation::GatedGelu, Then::Nothing),
                _ => (Activation::None, then),
            };
            let unpacked = Unpacked { rows: &rows, scales: &scales, bias: &linear.bias, shrink };
            let (panels, factors) = unpacked.pack(isa, fused);
            let (factors, panels) =
                (graph.vector(&factors)?, graph.constant(&[outputs, inputs], &panels)?);
            let output = graph.step(Step::Linear(fused), &[input, &panels, &factors]);
            return Ok(self.finish(output, then));
        }

        // The runtime takes one scale for all tokens, and a few are hundreds of times the others.
        let (shrink, least) = (graph.vector(shrink)?, graph.vector(&[f32::MIN_POSITIVE])?);
        let input = graph.op("Mul", &[input, &shrink], &[]);
        let size = graph.op("Abs", &[&input], &[]);
        let size = graph.op("ReduceMax", &[&size], &[Attribute::of_ints("axes", &[2])]);
        let size = graph.op("Max", &[&size, &least], &[]);
        let input = graph.op("Div", &[&input, &size], &[]);
        let columns = graph.constant(&[inputs, outputs], &transpose(&rows, inputs))?;
        let (scales, bias) = (graph.vector(&scales)?, graph.vector(&linear.bias)?);
        let output =
            graph.op("com.microsoft:DynamicQuantizeMatMul", &[&input, &columns, &scales], &[]);
        let output = graph.op("Mul", &[&output, &size], &[]);
        let output = graph.op("Add", &[&output, &bias], &[]);
        Ok(self.finish(output, then))
    }

    fn finish(&mut self, product: String, then: Then) -> String {
        let (graph, activation) = (&mut self.graph, self.architecture.activation);
        match then {
            Then::Nothing => product,
            Then::Activate => graph.op(activation, &[&product], &[]),
            Then::Gate => {
                let [wide, gate] =
                    graph.node("Split", &[&product], &[Attribute::of_int("axis", 2)]);
                let wide = graph.op(activation, &[&wide], &[]);
                graph.op("Mul", &[&wide, &gate], &[])
            }
        }
    }

    pub(super) fn project_exactly(&mut self, input: &str, linear: &Linear) -> Result<String> {
        let Linear { inputs, weights, bias } = linear;
        let columns = self.graph.constant(&[*inputs, bias.len()], &transpose(weights, *inputs))?;
        let bias = self.graph.vector(bias)?;
        let product = self.graph.op("MatMul", &[input, &columns], &[]);
        Ok(self.graph.op("Add", &[&product, &bias], &[]))
    }
}

fn transpose<T: Copy>(rows: &[T], width: usize) -> Vec<T> {
    (0..width).flat_map(|column| rows[column..].iter().step_by(width)).copied().collect()
}

/// Appends `values` as integers within ±`range`, and returns the scale that restores them.
pub(super) fn quantize(values: &[f32], range: f32, integers: &mut Vec<i8>) -> f32 {
    let largest = values.iter().fold(0.0_f32, |largest, value| largest.max(value.abs()));
    let scale = (largest / range).max(f32::MIN_POSITIVE);
    integers.extend(values.iter().map(|value| (value / scale).round() as i8));
    scale
}
