//! Two bits a dimension: what a walk of the graph steers by.
//!
//! A walk waits for memory, and these take two cache lines where a vector of 384 bytes takes seven. As in
//! the [sketch](super::sketch), a vector's part along the axis is kept exactly, and a *gain* makes the
//! codes an unbiased stand-in for the rest.
//!
//! ```text
//! row   four codes a byte, the first lowest │ zeros │ along f32 │ gain f32      whole cache lines
//! ```

use std::ops::RangeInclusive;

use bytemuck::{cast, cast_slice};
use rayon::prelude::*;
use winze_base::Result;
use winze_base::cpu::prefetch;
use winze_kernels::distance::TwoBitQuery;
use winze_kernels::{Bytes, Kernel, run_anywhere};
use winze_storage::Region;

use super::best::Scored;
use super::quantize::Vector;
use super::rows::Rows;
use super::sketch::{split, sum_by};
use super::stop::{Stop, proceed};

/// The vectors that get codes. A shorter one takes no more lines itself, and a longer one would leave a
/// query too few bits.
pub(crate) const DIMENSIONS: RangeInclusive<usize> = 129..=8192;
/// The error of an estimate, as a share of the sketch's. It is that for normally distributed values.
pub(crate) const ERROR_SHARE: f32 = 0.48;
/// The code that would stand for zero.
const MIDDLE: f32 = 1.5;
/// How many rows are being fetched from memory while an earlier one is scored.
const AHEAD: usize = 16;

type Tail = [f32; 2];

pub(crate) fn row_size(dimension: usize) -> usize {
    (dimension.div_ceil(4) + size_of::<Tail>()).next_multiple_of(64)
}

pub(crate) fn encode(rows: Rows<'_>, axis: &[f32], stop: Stop<'_>) -> Result<Vec<u8>> {
    let size = row_size(rows.dimension);
    let mut all = vec![0; rows.len() * size];
    all.par_chunks_mut(size).enumerate().with_min_len(64).try_for_each(
        |(row, bytes)| -> Result<()> {
            if row % 64 == 0 {
                proceed(stop)?;
            }
            let (along, mut rest) = split(rows.get(row as u32)?, axis);
            rest.truncate(rows.dimension);
            // The best step between four levels of a normal distribution is its standard deviation.
            let square = sum_by(&rest, &rest, |x, _| x * x);
            let step = (square / rest.len() as f32).sqrt();
            let code = |x: f32| u8::from(x > -step) + u8::from(x > 0.0) + u8::from(x > step);
            for (byte, four) in bytes.iter_mut().zip(rest.chunks(4)) {
                *byte = four.iter().rfold(0, |byte, &x| byte << 2 | code(x));
            }
            let agreement = sum_by(&rest, &rest, |x, _| x * (f32::from(code(x)) - MIDDLE));
            let tail: Tail = [along, square / agreement.max(f32::MIN_POSITIVE)];
            bytes[size - size_of::<Tail>()..].copy_from_slice(cast_slice(&tail));
            Ok(())
        },
    )?;
    Ok(all)
}

/// The stored codes of all rows.
#[derive(Clone, Copy)]
pub(crate) struct Coarse<'a> {
    pub axis: &'a [f32],
    pub codes: Region<'a>,
}

/// A query, made ready for them.
pub(crate) struct Estimator<'a> {
    codes: Region<'a>,
    row_size: usize,
    rest: TwoBitQuery,
    along: f32,
    /// The rest's product with a row's stand-in is `slope` times that with its codes, less `offset`.
    slope: f32,
    offset: f32,
    /// The length of the query's rest.
    pub length: f32,
}

impl<'a> Coarse<'a> {
    pub fn estimator(self, query: Vector<'_>) -> Estimator<'a> {
        run_anywhere(Preparing(self, query))
    }
}

struct Preparing<'a, 'q>(Coarse<'a>, Vector<'q>);

impl<'a> Kernel for Preparing<'a, '_> {
    type Output = Estimator<'a>;

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> Estimator<'a> {
        // Floats of this size are whole numbers, so adding it rounds into the lowest bits.
        const ROUND: f32 = (3 << 22) as f32;
        let Self(Coarse { axis, codes }, query) = self;
        let (along, rest) = split(query, axis);
        let (rest, range) = (&rest[..axis.len()], f32::from(TwoBitQuery::range(axis.len())));
        let largest = rest.iter().fold(0, |most, x| x.abs().to_bits().max(most));
        let slope = (f32::from_bits(largest) / range).max(f32::MIN_POSITIVE);
        let mut bytes = vec![0; rest.len()];
        bytes
            .iter_mut()
            .zip(rest)
            .for_each(|(byte, x)| *byte = (x / slope + ROUND).to_bits() as i8);
        let sum: i32 = bytes.iter().map(|&byte| i32::from(byte)).sum();
        Estimator {
            codes,
            row_size: row_size(rest.len()),
            rest: TwoBitQuery::new(isa, &bytes),
            along,
            slope,
            offset: MIDDLE * slope * sum as f32,
            length: sum_by(rest, rest, |x, _| x * x).sqrt(),
        }
    }
}

impl Estimator<'_> {
    /// Adds to `found` those of `items` whose estimates are above `floor`. `row_of` gives an item's row.
    #[inline]
    pub fn score(
        &self,
        items: &[u32],
        row_of: impl Fn(u32) -> u32,
        floor: f32,
        found: &mut Vec<Scored>,
    ) -> Result<()> {
        run_anywhere(Scoring { estimator: self, items, row_of, floor, found })
    }
}

struct Scoring<'a, R> {
    estimator: &'a Estimator<'a>,
    items: &'a [u32],
    row_of: R,
    floor: f32,
    found: &'a mut Vec<Scored>,
}

impl<R: Fn(u32) -> u32> Kernel for Scoring<'_, R> {
    type Output = Result<()>;

    /// No branch depends on an estimate, so the processor works on many rows at once.
    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> Result<()> {
        let Self { estimator: it, items, row_of, floor, found } = self;
        let mut count = found.len();
        found.resize(count + items.len(), Scored::new(0.0, 0));
        let mut fetched: [&[u8]; AHEAD] = [&[]; AHEAD];
        let (&Estimator { codes, row_size, along, slope, offset, .. }, slots) =
            (it, &mut found[..]);
        for step in 0..items.len() + AHEAD {
            let row = fetched[step % AHEAD];
            if let Some(&item) = items.get(step) {
                let start = row_of(item) as usize * row_size;
                fetched[step % AHEAD] = codes.get(start..start + row_size)?;
                prefetch(fetched[step % AHEAD]);
            }
            if let Some(tail) = row.last_chunk::<{ size_of::<Tail>() }>() {
                let [own_along, gain]: Tail = cast(*tail);
                let rest = it.rest.dot_with(isa, cast_slice(row)) as f32 * slope - offset;
                let estimate = own_along * along + gain * rest;
                slots[count] = Scored::new(estimate, items[step - AHEAD]);
                count += usize::from(estimate > floor);
            }
        }
        found.truncate(count);
        Ok(())
    }
}
