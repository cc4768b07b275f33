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

use bytemuck::{cast, cast_slice};
use winze_base::cpu::prefetch;

use super::Isa;
use super::isa::{Bytes, Kernel};
use super::pointwise::gelu;
use super::quantize::{self, DEPTH, RAISE, RUN, STEPS};

/// The largest weight.
pub const RANGE: i8 = RAISE - 1;
/// The tokens of a tile. Their sums nearly fill the registers.
const TILE: usize = 6;
const WIDEST_PANEL: usize = 64;
const CACHE_LINE: usize = 64;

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
    pub const ALL: [Self; 3] = [Self::None, Self::Gelu, Self::GatedGelu];

    /// How many values it leaves of so many outputs.
    pub fn leaves(self, outputs: usize) -> usize {
        if self == Self::GatedGelu { outputs / 2 } else { outputs }
    }
}

/// Whether a layer of this size fits the layout.
pub fn supports(inputs: usize, outputs: usize) -> bool {
    let fits = |size: usize, step| size > 0 && size.is_multiple_of(step);
    fits(inputs, RUN) && fits(outputs, WIDEST_PANEL)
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

    /// Writes a row of `output` for each row of `input`. `None` if their sizes do not fit.
    pub fn apply(&self, isa: Isa, input: &[f32], output: &mut [f32]) -> Option<()> {
        let (inputs, width) = (self.shrink.len(), self.activation.leaves(self.bias.len()));
        let rows = input.len() / inputs;
        let fits = input.len() == rows * inputs && output.len() == rows * width;
        fits.then(|| isa.run(Call { layer: self, input, output }))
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

    /// Scales and activates a token's `sums` for the panel that starts at the output `first`.
    #[inline(always)]
    fn finish(&self, sums: &[f32], first: usize, row: &mut [f32]) {
        let (size, mut values) = (sums.len(), [0.0; WIDEST_PANEL]);
        let (scales, bias) = (&self.scales[first..][..size], &self.bias[first..][..size]);
        for at in 0..size {
            values[at] = sums[at].mul_add(scales[at], bias[at]);
        }
        match self.activation {
            Activation::None => row[first..][..size].copy_from_slice(&values[..size]),
            Activation::Gelu => {
                // Written straight to `row`, this is not always vectorized.
                for value in &mut values[..size] {
                    *value = gelu(*value);
                }
                row[first..][..size].copy_from_slice(&values[..size]);
            }
            Activation::GatedGelu => {
                for (at, output) in row[first / 2..][..size / 2].iter_mut().enumerate() {
                    *output = gelu(values[at]) * values[size / 2 + at];
                }
            }
        }
    }
}

struct Call<'a> {
    layer: &'a Layer<'a>,
    input: &'a [f32],
    output: &'a mut [f32],
}

impl Kernel for Call<'_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) {
        let Self { layer, input, output } = self;
        let (inputs, width) = (layer.shrink.len(), layer.activation.leaves(layer.bias.len()));
        let of_token = inputs / RUN;
        let mut bytes = vec![Run::default(); input.len() / RUN];
        for (tile, bytes) in input.chunks(TILE * inputs).zip(bytes.chunks_mut(TILE * of_token)) {
            layer.quantize::<B>(tile, bytes);
        }

        let panel = REGISTERS * size_of::<B::Stored>() / DEPTH;
        // All the tiles of a panel together fetch the next panel, at an even pace.
        let tiles = input.len().div_ceil(TILE * inputs).max(1);
        let pace = (panel * RUN).div_ceil(tiles).next_multiple_of(CACHE_LINE);
        let mut rest = layer.weights;
        for first in (0..layer.bias.len()).step_by(panel) {
            let weights;
            (weights, rest) = rest.split_at(panel * inputs);
            let upcoming = rest[..rest.len().min(weights.len())].chunks(pace);
            let mut pass = Pass::<B, REGISTERS> { isa, weights: cast_slice(weights), upcoming };
            let tiles = bytes.chunks(TILE * of_token).zip(output.chunks_mut(TILE * width));
            for (bytes, rows) in tiles {
                let mut sums = [[isa.splat(0); REGISTERS]; TILE];
                match bytes.len() / of_token {
                    1 => pass.tile::<1>(bytes, &mut sums),
                    2 => pass.tile::<2>(bytes, &mut sums),
                    3 => pass.tile::<3>(bytes, &mut sums),
                    4 => pass.tile::<4>(bytes, &mut sums),
                    5 => pass.tile::<5>(bytes, &mut sums),
                    _ => pass.tile::<TILE>(bytes, &mut sums),
                }
                for (row, sums) in rows.chunks_exact_mut(width).zip(&sums) {
                    layer.finish(cast_slice(sums), first, row);
                }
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
            prefetch(self.upcoming.next().unwrap_or_default());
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
