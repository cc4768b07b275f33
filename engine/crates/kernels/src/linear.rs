//! A quantized linear layer.
//!
//! It computes what the runtime's `DynamicQuantizeMatMul` does. That one is tuned for batches, and
//! with one short text it spends much of its time waiting for weights, each of which is used only a
//! few dozen times. This one fetches the next weights while it multiplies, and reads them straight
//! from the mapped file, in an order fixed at conversion:
//!
//! ```text
//! weights = panel × outputs / 64      a panel holds 64 outputs
//! panel   = group × inputs / 4        a group holds 4 inputs of each of them
//! group   = | o0 i0 | o0 i1 | o0 i2 | o0 i3 | o1 i0 | ... | o63 i3 |     i8 each
//! factors = | scale × outputs | sum × outputs | bias × outputs | shrink × inputs |   f32 each
//! ```
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::available;
use super::lanes::{LANES, load};

/// The outputs of a panel, in registers.
const REGISTERS: usize = 4;
const PANEL: usize = REGISTERS * LANES;
/// The inputs that one instruction sums in each lane.
const DEPTH: usize = 4;
/// The rows of a tile: their 24 sums, 4 weights and an input nearly fill the 32 registers.
const TILE: usize = 6;
const CACHE_LINE: usize = 64;

type Group = [i8; PANEL * DEPTH];

/// A layer whose sizes fit together, on a CPU that can run it.
pub struct Layer<'a> {
    weights: &'a [i8],
    scales: &'a [f32],
    /// The sum of each output's weights, which takes the input's zero point back out.
    sums: &'a [f32],
    bias: &'a [f32],
    /// A factor for each input, applied before it is quantized.
    shrink: &'a [f32],
}

/// Whether this CPU has the instructions, and a layer of this size fits the layout.
pub fn supports(inputs: usize, outputs: usize) -> bool {
    let fits = |size: usize, step| size > 0 && size.is_multiple_of(step);
    available() && fits(inputs, LANES) && fits(outputs, PANEL)
}

/// Reorders a row of `inputs` weights for each output into panels.
pub fn pack(rows: &[i8], inputs: usize) -> Vec<i8> {
    let mut packed = Vec::with_capacity(rows.len());
    for panel in rows.chunks_exact(PANEL * inputs) {
        for start in (0..inputs).step_by(DEPTH) {
            packed.extend(panel.chunks_exact(inputs).flat_map(|row| &row[start..start + DEPTH]));
        }
    }
    packed
}

/// The rest of a layer's constants, in one array, since each argument of an operator costs time.
pub fn factors(rows: &[i8], scales: &[f32], bias: &[f32], shrink: &[f32]) -> Vec<f32> {
    let sums = rows.chunks_exact(shrink.len()).map(|row| row.iter().map(|&w| f32::from(w)).sum());
    [scales, &sums.collect::<Vec<_>>(), bias, shrink].concat()
}

impl<'a> Layer<'a> {
    pub fn new(weights: &'a [i8], factors: &'a [f32], outputs: usize) -> Option<Self> {
        let (scales, rest) = factors.split_at_checked(outputs)?;
        let (sums, rest) = rest.split_at_checked(outputs)?;
        let (bias, shrink) = rest.split_at_checked(outputs)?;
        let fits = supports(shrink.len(), outputs) && weights.len() == shrink.len() * outputs;
        fits.then_some(Self { weights, scales, sums, bias, shrink })
    }

    /// Writes a row of `output` for each row of `input`. `None` if their sizes do not fit.
    pub fn apply(&self, input: &[f32], output: &mut [f32]) -> Option<()> {
        let (inputs, outputs) = (self.shrink.len(), self.bias.len());
        let rows = input.len() / inputs;
        let fits = input.len() == rows * inputs && output.len() == rows * outputs;
        // SAFETY: `new` found that the CPU has both features.
        fits.then(|| unsafe { self.multiply(&quantize(input, self.shrink), output) })
    }

    #[target_feature(enable = "avx512f,avx512vnni")]
    fn multiply(&self, input: &Quantized, output: &mut [f32]) {
        let (inputs, outputs) = (self.shrink.len(), self.bias.len());
        let tiles = (input.bytes.len() / inputs).div_ceil(TILE);
        // All the tiles of a panel together fetch the next panel, at an even pace.
        let pace = size_of::<Group>().div_ceil(tiles.max(1)).min(CACHE_LINE);
        for (index, panel) in self.weights.chunks_exact(PANEL * inputs).enumerate() {
            let mut pass = Pass {
                groups: panel.as_chunks().0,
                upcoming: panel.as_ptr_range().end,
                pace,
                first: index * PANEL,
                width: outputs,
                scales: [_mm512_setzero_ps(); REGISTERS],
                start: [_mm512_setzero_si512(); REGISTERS],
                bias: [_mm512_setzero_ps(); REGISTERS],
            };
            for register in 0..REGISTERS {
                let at = pass.first + register * LANES;
                let sums = _mm512_cvtps_epi32(load(&self.sums[at..]));
                pass.start[register] = _mm512_mullo_epi32(sums, _mm512_set1_epi32(-input.zero));
                pass.scales[register] =
                    _mm512_mul_ps(load(&self.scales[at..]), _mm512_set1_ps(input.scale));
                pass.bias[register] = load(&self.bias[at..]);
            }
            let tiles = input.bytes.chunks(TILE * inputs).zip(output.chunks_mut(TILE * outputs));
            for (rows, output) in tiles {
                match rows.len() / inputs {
                    1 => pass.tile::<1>(rows, output),
                    2 => pass.tile::<2>(rows, output),
                    3 => pass.tile::<3>(rows, output),
                    4 => pass.tile::<4>(rows, output),
                    5 => pass.tile::<5>(rows, output),
                    _ => pass.tile::<TILE>(rows, output),
                }
            }
        }
    }
}

/// The multiplication of every row by one panel.
struct Pass<'a> {
    groups: &'a [Group],
    /// The next weights to prefetch. It is never read through, so it may point anywhere.
    upcoming: *const i8,
    pace: usize,
    /// The panel's first output, and the layer's number of them.
    first: usize,
    width: usize,
    start: [__m512i; REGISTERS],
    scales: [__m512; REGISTERS],
    bias: [__m512; REGISTERS],
}

impl Pass<'_> {
    #[target_feature(enable = "avx512f,avx512vnni")]
    fn tile<const ROWS: usize>(&mut self, rows: &[u8], output: &mut [f32]) {
        let (quads, depth) = (rows.as_chunks::<DEPTH>().0, self.groups.len());
        let mut rows = [quads; ROWS];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &quads[index * depth..][..depth];
        }
        let (mut sums, mut upcoming) = ([self.start; ROWS], self.upcoming);
        for (at, group) in self.groups.iter().enumerate() {
            _mm_prefetch::<_MM_HINT_T1>(upcoming);
            upcoming = upcoming.wrapping_add(self.pace);
            // SAFETY: both types are 256 bytes of plain integers.
            let weights = unsafe { std::mem::transmute::<Group, [__m512i; REGISTERS]>(*group) };
            for row in 0..ROWS {
                let quad = _mm512_set1_epi32(i32::from_le_bytes(rows[row][at]));
                for register in 0..REGISTERS {
                    sums[row][register] =
                        _mm512_dpbusd_epi32(sums[row][register], quad, weights[register]);
                }
            }
        }
        self.upcoming = upcoming;
        for (row, sums) in sums.into_iter().enumerate() {
            let output =
                output[row * self.width + self.first..][..PANEL].as_chunks_mut::<LANES>().0;
            for (register, sum) in sums.into_iter().enumerate() {
                let value = _mm512_fmadd_ps(
                    _mm512_cvtepi32_ps(sum),
                    self.scales[register],
                    self.bias[register],
                );
                output[register] = bytemuck::cast(value);
            }
        }
    }
}

/// Values as `scale × (byte - zero)`.
struct Quantized {
    bytes: Vec<u8>,
    scale: f32,
    zero: i32,
}

/// ONNX's `DynamicQuantizeLinear`, of each row of `input` times `shrink`.
#[target_feature(enable = "avx512f")]
fn quantize(input: &[f32], shrink: &[f32]) -> Quantized {
    let (mut least, mut most) = (_mm512_setzero_ps(), _mm512_setzero_ps());
    for row in input.chunks_exact(shrink.len()) {
        for (values, factors) in row.chunks_exact(LANES).zip(shrink.chunks_exact(LANES)) {
            let values = _mm512_mul_ps(load(values), load(factors));
            (least, most) = (_mm512_min_ps(least, values), _mm512_max_ps(most, values));
        }
    }
    let (least, most) = (_mm512_reduce_min_ps(least), _mm512_reduce_max_ps(most));
    let scale = if most > least { (most - least) / 255.0 } else { 1.0 };
    let zero = (-least / scale).round_ties_even() as i32;

    let mut bytes = vec![0; input.len()];
    for (row, bytes) in input.chunks_exact(shrink.len()).zip(bytes.chunks_exact_mut(shrink.len())) {
        let pieces = row.chunks_exact(LANES).zip(shrink.chunks_exact(LANES));
        for ((values, factors), bytes) in pieces.zip(bytes.as_chunks_mut::<LANES>().0) {
            let values = _mm512_mul_ps(load(values), load(factors));
            let steps = _mm512_cvtps_epi32(_mm512_mul_ps(values, _mm512_set1_ps(scale.recip())));
            let steps = _mm512_add_epi32(steps, _mm512_set1_epi32(zero));
            let steps = _mm512_cvtusepi32_epi8(_mm512_max_epi32(steps, _mm512_setzero_si512()));
            *bytes = bytemuck::cast(steps);
        }
    }
    Quantized { bytes, scale, zero }
}
