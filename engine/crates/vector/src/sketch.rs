//! One bit a dimension: a scan that estimates every cosine, and then computes those that may win.
//!
//! Embeddings crowd around their mean direction, the *axis*. A vector's part along the axis is kept
//! exactly. Of the rest `r`, only the signs are kept, with the *gain* `|r|² / |r|₁` that makes them
//! an unbiased stand-in for `r` (as in RaBitQ). The query is not cut to bits: it becomes a table for
//! every four dimensions, and a byte shuffle looks up many rows at once.
//!
//! ```text
//! block    ⌈dimension / 16⌉ × `Strip`, along 64 × f32, gain 64 × f32
//! ```

use std::cell::Cell;

use rayon::prelude::*;
use winze_base::Result;
use winze_base::cpu::{matching, ones, prefetch_next_page, widest};
use winze_kernels::scan::{self, BLOCK, MAX_ENTRY, STRIP_DIMENSIONS, Strip, Tables};
use winze_kernels::{Bytes, Kernel, run_anywhere};
use winze_storage::Region;

use super::best::{Best, Scored, sort_best_first};
use super::quantize::Vector;
use super::rows::Rows;
use super::selection::Selection;
use super::stop::{Stop, proceed};

type Estimates = [f32; BLOCK];

thread_local! {
    static ESTIMATES: Cell<Vec<Estimates>> = const { Cell::new(Vec::new()) };
}

pub(crate) fn block_size(dimension: usize) -> usize {
    dimension.div_ceil(STRIP_DIMENSIONS) * size_of::<Strip>() + 2 * size_of::<Estimates>()
}

/// The unit mean of the rows, or zeros if they cancel out.
pub(crate) fn axis(rows: Rows<'_>) -> Result<Vec<f32>> {
    let mut sums = vec![0f64; rows.dimension];
    for row in 0..rows.len() as u32 {
        sums.iter_mut().zip(rows.get(row)?.values()).for_each(|(sum, x)| *sum += f64::from(x));
    }
    let length = sums.iter().map(|sum| sum * sum).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
    Ok(sums.iter().map(|sum| (sum / length) as f32).collect())
}

/// All blocks, and the standard error of an estimate for a query of unit length off the axis.
pub(crate) fn encode(rows: Rows<'_>, axis: &[f32], stop: Stop<'_>) -> Result<(Vec<u8>, f32)> {
    let size = block_size(rows.dimension);
    let mut blocks = vec![0; rows.len().div_ceil(BLOCK) * size];
    let errors = blocks.par_chunks_mut(size).enumerate().map(|(block, bytes)| {
        proceed(stop)?;
        encode_block(rows, axis, block * BLOCK, bytes)
    });
    let square: f32 = errors.collect::<Result<Vec<f32>>>()?.iter().sum();
    Ok((blocks, (square / (rows.len() * rows.dimension).max(1) as f32).sqrt()))
}

/// Returns the summed squared distance of the rows from their stand-ins.
fn encode_block(rows: Rows<'_>, axis: &[f32], first: usize, bytes: &mut [u8]) -> Result<f32> {
    let mut weights = [[0f32; BLOCK]; 2];
    let (signs, tail) = bytes.split_at_mut(bytes.len() - size_of_val(&weights));
    let mut error = 0.0;
    for slot in 0..BLOCK.min(rows.len() - first) {
        let (along, rest) = split(rows.get((first + slot) as u32)?, axis);
        for (bytes, eight) in signs.chunks_mut(BLOCK).zip(rest.chunks(8)) {
            bytes[scan::lane(slot)] =
                eight.iter().rfold(0, |bits, &x| bits << 1 | u8::from(x > 0.0));
        }
        let square = sum_by(&rest, &rest, |x, _| x * x);
        let gain = square / sum_by(&rest, &rest, |x, _| x.abs()).max(f32::MIN_POSITIVE);
        (weights[0][slot], weights[1][slot]) = (along, gain);
        error += (gain * gain * rows.dimension as f32 - square).max(0.0);
    }
    tail.copy_from_slice(bytemuck::bytes_of(&weights));
    Ok(error)
}

/// A vector's length along the axis, and what remains of it, padded to whole strips.
#[inline(always)]
pub(crate) fn split(vector: Vector<'_>, axis: &[f32]) -> (f32, Vec<f32>) {
    let mut rest = vec![0.0; axis.len().next_multiple_of(STRIP_DIMENSIONS)];
    rest.iter_mut().zip(vector.values()).for_each(|(slot, x)| *slot = x);
    let along = sum_by(&rest[..axis.len()], axis, |x, y| x * y);
    rest.iter_mut().zip(axis).for_each(|(x, y)| *x -= along * y);
    (along, rest)
}

/// A sum over two equally long slices, in an order that vectorizes and is the same on any machine.
#[inline(always)]
pub(crate) fn sum_by(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|i| sums[i] += term(a[i], b[i]));
    }
    sums.into_iter().chain(a_tail.iter().zip(b_tail).map(|(&x, &y)| term(x, y))).sum()
}

/// A query, made ready for one axis.
struct Estimator {
    tables: Vec<Tables>,
    along: f32,
    /// The length of the query's rest.
    length: f32,
    /// The rest's product with a row's signs is `slope` times the row's table sum, less `offset`.
    slope: f32,
    offset: f32,
}

impl Estimator {
    #[inline(always)]
    fn new(query: Vector<'_>, axis: &[f32]) -> Self {
        let (along, rest) = split(query, axis);
        let fours = rest.as_chunks::<4>().0;
        let spans = fours.iter().map(|four| four.iter().map(|x| x.abs()).sum::<f32>());
        let top = usize::from(MAX_ENTRY).min(usize::from(u16::MAX) / fours.len().max(1));
        let step = spans.fold(1e-12, f32::max) / top as f32;
        let mut tables = vec![Tables::default(); fours.len() / 4];
        for (table, four) in tables.as_flattened_mut().as_flattened_mut().iter_mut().zip(fours) {
            // Floats of this size are whole numbers, so adding it rounds into the lowest bits.
            const ROUND: f32 = (1 << 23) as f32;
            let mut sums = [0f32; 16];
            for (bit, x) in four.iter().map(|x| x / step).enumerate() {
                let (set, clear) = (x.max(0.0), (-x).max(0.0));
                (0..16).for_each(|i| sums[i] += if i >> bit & 1 == 1 { set } else { clear });
            }
            (0..16).for_each(|i| table[i] = (sums[i] + ROUND).to_bits() as u8);
        }
        let length = sum_by(&rest, &rest, |x, _| x * x).sqrt();
        Self {
            tables,
            along,
            length,
            slope: 2.0 * step,
            offset: sum_by(&rest, &rest, |x, _| x.abs()),
        }
    }

    #[inline(always)]
    fn estimate(&self, isa: impl Bytes, block: &[u8], estimates: &mut Estimates) -> Result<()> {
        let (strips, weights) = block.split_at(self.tables.len() * size_of::<Strip>());
        let sums = scan::sum_tables(isa, bytemuck::cast_slice(strips), &self.tables);
        let weights: &[Estimates] = winze_storage::cast(weights)?;
        let (along, gain) = (&weights[0], &weights[1]);
        prefetch_next_page(&weights[..2]);
        for i in 0..BLOCK {
            let rest = f32::from(sums[i]) * self.slope - self.offset;
            estimates[i] = along[i] * self.along + gain[i] * rest;
        }
        Ok(())
    }
}

/// The stored sketch of all rows.
pub(crate) struct Sketch<'a> {
    pub axis: &'a [f32],
    pub blocks: Region<'a>,
    pub error: f32,
}

impl Sketch<'_> {
    /// The best `k` selected rows. A row is passed over only if its estimate falls short of the
    /// `k`th cosine by more than `margin` standard errors, so hard queries get more work.
    pub fn search(
        &self,
        rows: Rows<'_>,
        query: Vector<'_>,
        selection: &Selection,
        k: usize,
        margin: f32,
    ) -> Result<Vec<Scored>> {
        let mut buffer = ESTIMATES.take();
        buffer.resize(buffer.len().max(selection.blocks.len()), [0.0; BLOCK]);
        let estimates = &mut buffer[..selection.blocks.len()];
        let wanted = 2 * k + 8;
        let (cut, error) =
            run_anywhere(Scan { sketch: self, query, selection, wanted, estimates })?;

        // The likeliest rows go first, to set a bar that most others plainly miss.
        let mut best = Best::new(k);
        let likeliest: Vec<u32> = between(selection, estimates, cut, f32::INFINITY)
            .iter()
            .map(|scored| scored.row())
            .collect();
        rows.score(query, &likeliest, |row| row, |scored| best.offer(scored))?;

        let mut others = between(selection, estimates, best.floor(margin * error), cut);
        sort_best_first(&mut others);
        rows.rescore(query, &others, margin * error, &mut best)?;
        ESTIMATES.set(buffer);
        Ok(best.into_sorted())
    }
}

struct Scan<'a> {
    sketch: &'a Sketch<'a>,
    query: Vector<'a>,
    selection: &'a Selection,
    wanted: usize,
    estimates: &'a mut [Estimates],
}

impl Kernel for Scan<'_> {
    type Output = Result<(f32, f32)>;

    /// Fills `estimates`, with minus infinity for rows that are not selected. Returns a cut that
    /// somewhat over `wanted` rows reach, and the estimates' standard error.
    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> Self::Output {
        let Self { sketch, query, selection, wanted, estimates } = self;
        let estimator = Estimator::new(query, sketch.axis);
        let size = block_size(sketch.axis.len());
        // Maxima of interleaved groups of rows give the cut with no branch and no heap. Similar
        // rows tend to be adjacent, and so fall into different groups.
        let mut maxima = vec![[f32::MIN; BLOCK]; (2 * wanted).div_ceil(BLOCK)];
        let groups = (0..maxima.len()).cycle();
        for ((&(block, bits), estimates), group) in
            selection.blocks.iter().zip(estimates).zip(groups)
        {
            let start = block as usize * size;
            estimator.estimate(isa, sketch.blocks.get(start..start + size)?, estimates)?;
            if bits != u64::MAX {
                hide(estimates, !bits);
            }
            for (most, &estimate) in maxima[group].iter_mut().zip(&*estimates) {
                *most = if estimate > *most { estimate } else { *most };
            }
        }
        let maxima = maxima.as_flattened_mut();
        let (_, &mut cut, _) = maxima.select_nth_unstable_by(wanted - 1, |a, b| b.total_cmp(a));
        Ok((cut, sketch.error * estimator.length))
    }
}

#[inline(always)]
fn hide(estimates: &mut Estimates, hidden: u64) {
    for (eight, hidden) in estimates.as_chunks_mut::<8>().0.iter_mut().zip(hidden.to_le_bytes()) {
        for (bit, estimate) in eight.iter_mut().enumerate() {
            *estimate =
                if u32::from(hidden) & 1 << bit == 0 { *estimate } else { f32::NEG_INFINITY };
        }
    }
}

/// The rows whose estimates are at least `low`, and below `high`.
fn between(selection: &Selection, estimates: &[Estimates], low: f32, high: f32) -> Vec<Scored> {
    let low = low.max(f32::MIN);
    let mut found = Vec::with_capacity(256);
    widest(
        #[inline(always)]
        || {
            for (&(block, _), estimates) in selection.blocks.iter().zip(estimates) {
                for slot in
                    ones(matching(estimates, |estimate| (estimate >= low) & (estimate < high)))
                {
                    found.push(Scored::new(estimates[slot as usize], block * BLOCK as u32 + slot));
                }
            }
        },
    );
    found
}
