//! A quantized linear layer, with its activation.
//!
//! The runtime's `DynamicQuantizeMatMul` is tuned for batches, and with one short text it spends much
//! of its time waiting for weights, each of which is used only a few dozen times. This one fetches the
//! next weights while it multiplies, and reads them straight from the mapped file, in an order fixed at
//! conversion:
//!
//! ```text
//! weights = panel × outputs / P       a panel holds P outputs: 64 with AVX-512, and otherwise 16
//! panel   = group × inputs / 4        a group holds 4 inputs of each of them
//! group   = | o0 i0 | o0 i1 | o0 i2 | o0 i3 | o1 i0 | ...      a byte each, raised by 64
//! factors = | scale × outputs | bias × outputs | shrink × inputs | limit |       f32 each
//! ```

use std::ops::Range;

use bytemuck::{cast, cast_slice};
use winze_base::cpu::prefetch_once;
use winze_base::threads;

use super::Isa;
use super::isa::{Bytes, Kernel};
use super::pointwise::gelu;
use super::quantize::{self, DEPTH, RAISE, RUN, STEPS};

/// The largest weight.
pub const RANGE: i8 = RAISE - 1;
/// The tokens of a tile. Their sums nearly fill the registers.
const TILE: usize = 6;
/// The outputs that are finished at once: the widest panel, or several others.
const GROUP: usize = 64;
const CACHE_LINE: usize = 64;

type Group = [f32; GROUP];

/// One run of one token, quantized.
#[derive(Clone, Copy, Default)]
struct Run {
    steps: [i32; STEPS],
    /// What its sums start from.
    start: i32,
    scale: f32,
}

/// What follows the product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Gelu,
    /// The GELU of the first half of the outputs, times the second half.
    GatedGelu,
}

impl Activation {
    /// How many values it leaves of so many outputs.
    pub fn leaves(self, outputs: usize) -> usize {
        if self == Self::GatedGelu { outputs / 2 } else { outputs }
    }
}

/// Whether a layer of this size fits the layout.
pub fn supports(inputs: usize, outputs: usize) -> bool {
    let fits = |size: usize, step| size > 0 && size.is_multiple_of(step);
    fits(inputs, RUN) && fits(outputs, GROUP)
}

/// A layer before it is packed.
pub struct Unpacked<'a> {
    /// For each output, a weight within ±[`RANGE`] for each input.
    pub rows: &'a [i8],
    pub scales: &'a [f32],
    pub bias: &'a [f32],
    /// A factor for each input, applied before it is quantized.
    pub shrink: &'a [f32],
}

impl Unpacked<'_> {
    /// The weights, and the rest in one array, since each argument of an operator costs time.
    pub fn pack(&self, isa: Isa, activation: Activation) -> (Vec<i8>, Vec<f32>) {
        let (inputs, outputs, panel) = (self.shrink.len(), self.bias.len(), isa.panel());
        // An output and its gate lie in one panel, half of it apart.
        let source = |at: usize| match (activation, panel / 2) {
            (Activation::GatedGelu, half) => {
                at / half % 2 * (outputs / 2) + at / panel * half + at % half
            }
            _ => at,
        };
        let order: Vec<_> = (0..outputs).map(source).collect();
        let mut weights = Vec::with_capacity(self.rows.len());
        for panel in order.chunks_exact(panel) {
            for start in (0..inputs).step_by(DEPTH) {
                let group =
                    panel.iter().flat_map(|row| &self.rows[row * inputs + start..][..DEPTH]);
                weights.extend(group.map(|weight| weight + RAISE));
            }
        }
        let ordered = [self.scales, self.bias].map(|all| order.iter().map(|&row| all[row]));
        let rest = self.shrink.iter().copied().chain([quantize::limit(self.rows)]);
        (weights, ordered.into_iter().flatten().chain(rest).collect())
    }
}

/// A packed layer whose sizes fit together.
pub struct Layer<'a> {
    weights: &'a [i8],
    scales: &'a [f32],
    bias: &'a [f32],
    shrink: &'a [f32],
    limit: f32,
    activation: Activation,
}

impl<'a> Layer<'a> {
    pub fn new(
        weights: &'a [i8],
        factors: &'a [f32],
        outputs: usize,
        activation: Activation,
    ) -> Option<Self> {
        let (&limit, rest) = factors.split_last()?;
        let (scales, rest) = rest.split_at_checked(outputs)?;
        let (bias, shrink) = rest.split_at_checked(outputs)?;
        let fits = supports(shrink.len(), outputs) && weights.len() == shrink.len() * outputs;
        fits.then_some(Self { weights, scales, bias, shrink, limit, activation })
    }

    /// Writes a row of `output` for each row of `input`, on up to so many `threads`. `None` if their
    /// sizes do not fit.
    pub fn apply(&self, isa: Isa, input: &[f32], output: &mut [f32], threads: usize) -> Option<()> {
        let (inputs, outputs) = (self.shrink.len(), self.bias.len());
        let (tokens, width) = (input.len() / inputs, self.activation.leaves(outputs));
        if input.len() != tokens * inputs || output.len() != tokens * width {
            return None;
        }
        let mut runs = vec![Run::default(); input.len() / RUN];
        isa.run(Quantizing { layer: self, input, runs: &mut runs });

        // Each thread takes some of the outputs, and so reads only their weights.
        let share = outputs.div_ceil(threads.max(1)).next_multiple_of(GROUP);
        let mut rows = Vec::from_iter(output.chunks_exact_mut(width));
        let products = (0..outputs).step_by(share).map(|first| {
            let own = first..outputs.min(first + share);
            let width = self.activation.leaves(own.len());
            let rows = rows.iter_mut().filter_map(|row| row.split_off_mut(..width)).collect();
            Product { layer: self, runs: &runs, outputs: own, rows }
        });
        threads::map(products, threads, |product| isa.run(product));
        Some(())
    }

    /// Writes the runs of a tile in turn, each for all its tokens. It takes each step for many runs
    /// before the next, since the steps of one run wait for each other.
    #[inline(always)]
    fn quantize<B: Bytes>(&self, tile: &[f32], runs: &mut [Run]) {
        let (tokens, shrink) = (tile.len() / self.shrink.len(), self.shrink.as_chunks::<RUN>().0);
        let shrunk = |run: &[f32; RUN], shrink: &[f32; RUN]| {
            let mut run = *run;
            run.iter_mut().zip(shrink).for_each(|(x, shrink)| *x *= shrink);
            run
        };
        for (token, row) in tile.chunks_exact(self.shrink.len()).enumerate() {
            let values = || row.as_chunks::<RUN>().0.iter().zip(shrink);
            for ((values, shrink), run) in values().zip(runs.chunks_exact_mut(tokens)) {
                run[token].scale = quantize::scale(&shrunk(values, shrink), self.limit);
            }
            for ((values, shrink), run) in values().zip(runs.chunks_exact_mut(tokens)) {
                let (run, mut values) = (&mut run[token], shrunk(values, shrink));
                quantize::round(&mut values, run.scale);
                let (steps, [first, second]) = quantize::encode(&values);
                run.steps = steps;
                run.start =
                    if B::IS_NARROW { cast([first as i16, second as i16]) } else { first + second };
            }
        }
    }

    /// Scales and activates a token's `sums` for the group of panels that starts at the output `first`,
    /// and writes them to the start of `row`.
    #[inline(always)]
    fn finish(&self, sums: &Group, first: usize, panel: usize, row: &mut [f32]) {
        let (scales, bias) = (&self.scales[first..][..GROUP], &self.bias[first..][..GROUP]);
        let value = |at: usize| sums[at].mul_add(scales[at], bias[at]);
        match self.activation {
            Activation::None => {
                let values: Group = std::array::from_fn(value);
                row[..GROUP].copy_from_slice(&values);
            }
            Activation::Gelu => {
                let mut values: Group = std::array::from_fn(value);
                values.iter_mut().for_each(|value| *value = gelu(*value));
                row[..GROUP].copy_from_slice(&values);
            }
            Activation::GatedGelu => {
                let (values, half): (Group, _) = (std::array::from_fn(value), panel / 2);
                let [mut wide, mut gates] = [[0.0; GROUP / 2]; 2];
                for (number, panel) in values.chunks_exact(panel).enumerate() {
                    wide[number * half..][..half].copy_from_slice(&panel[..half]);
                    gates[number * half..][..half].copy_from_slice(&panel[half..]);
                }
                wide.iter_mut().zip(gates).for_each(|(value, gate)| *value = gelu(*value) * gate);
                row[..GROUP / 2].copy_from_slice(&wide);
            }
        }
    }
}

struct Quantizing<'a> {
    layer: &'a Layer<'a>,
    input: &'a [f32],
    runs: &'a mut [Run],
}

impl Kernel for Quantizing<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, _: B) {
        let Self { layer, input, runs } = self;
        let size = TILE * layer.shrink.len();
        for (tile, runs) in input.chunks(size).zip(runs.chunks_mut(size / RUN)) {
            layer.quantize::<B>(tile, runs);
        }
    }
}

/// Some of a layer's outputs, for all tokens.
struct Product<'a> {
    layer: &'a Layer<'a>,
    runs: &'a [Run],
    /// Whole groups.
    outputs: Range<usize>,
    /// For each token, the place of what they leave.
    rows: Vec<&'a mut [f32]>,
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) {
        let Self { layer, runs, outputs, mut rows } = self;
        let (inputs, panel) = (layer.shrink.len(), REGISTERS * size_of::<B::Stored>() / DEPTH);
        let of_token = inputs / RUN;
        // All the tiles of a panel together fetch the next panel, at an even pace.
        let pace = (panel * RUN).div_ceil(rows.len().div_ceil(TILE).max(1));
        let pace = pace.next_multiple_of(CACHE_LINE);
        let mut rest = &layer.weights[outputs.start * inputs..outputs.end * inputs];
        let mut groups = vec![[0.0; GROUP]; rows.len()];
        for first in outputs.clone().step_by(GROUP) {
            for within in (0..GROUP).step_by(panel) {
                let weights;
                (weights, rest) = rest.split_at(panel * inputs);
                let upcoming = rest[..rest.len().min(weights.len())].chunks(pace);
                let mut pass = Pass::<B, REGISTERS> { isa, weights: cast_slice(weights), upcoming };
                for (runs, groups) in runs.chunks(TILE * of_token).zip(groups.chunks_mut(TILE)) {
                    let mut sums = [[isa.splat(0); REGISTERS]; TILE];
                    match groups.len() {
                        1 => pass.tile::<1>(runs, &mut sums),
                        2 => pass.tile::<2>(runs, &mut sums),
                        3 => pass.tile::<3>(runs, &mut sums),
                        4 => pass.tile::<4>(runs, &mut sums),
                        5 => pass.tile::<5>(runs, &mut sums),
                        _ => pass.tile::<TILE>(runs, &mut sums),
                    }
                    for (group, sums) in groups.iter_mut().zip(&sums) {
                        group[within..][..panel].copy_from_slice(cast_slice(sums));
                    }
                }
            }
            let start = layer.activation.leaves(first - outputs.start);
            for (row, group) in rows.iter_mut().zip(&groups) {
                layer.finish(group, first, panel, &mut row[start..]);
            }
        }
    }
}

/// The multiplication of every token by one panel.
struct Pass<'a, B: Bytes, const REGISTERS: usize> {
    isa: B,
    weights: &'a [B::Stored],
    upcoming: std::slice::Chunks<'a, i8>,
}

impl<B: Bytes, const REGISTERS: usize> Pass<'_, B, REGISTERS> {
    /// `totals` holds floats, and starts at zero.
    #[inline(always)]
    fn tile<const TOKENS: usize>(
        &mut self,
        bytes: &[Run],
        totals: &mut [[B::Register; REGISTERS]],
    ) {
        let (isa, totals) = (self.isa, &mut totals[..TOKENS]);
        let groups = self.weights.as_chunks::<REGISTERS>().0.as_chunks::<STEPS>().0;
        for (groups, runs) in groups.iter().zip(bytes.as_chunks::<TOKENS>().0) {
            prefetch_once(self.upcoming.next().unwrap_or_default());
            let mut sums = [[isa.splat(0); REGISTERS]; TOKENS];
            for token in 0..TOKENS {
                sums[token] = [isa.splat(runs[token].start); REGISTERS];
            }
            for (step, group) in groups.iter().enumerate() {
                for token in 0..TOKENS {
                    let four = isa.splat(runs[token].steps[step]);
                    for at in 0..REGISTERS {
                        sums[token][at] = isa.multiply(sums[token][at], cast(group[at]), four);
                    }
                }
            }
            for token in 0..TOKENS {
                let scale = isa.splat(cast(runs[token].scale));
                for at in 0..REGISTERS {
                    let sum = isa.widen(sums[token][at]);
                    totals[token][at] = isa.add_scaled(sum, scale, totals[token][at]);
                }
            }
        }
    }
}
