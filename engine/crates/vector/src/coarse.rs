//! Two bits a dimension: what a walk of the graph steers by, and a scan of scattered rows.
//!
//! A walk waits for memory, and these take two cache lines where a vector of 384 bytes takes seven. As in
//! the [sketch](super::sketch), a vector's part along the axis is kept exactly, and a *gain* makes the
//! codes an unbiased stand-in for the rest.
//!
//! ```text
//! row   four codes a byte, the first lowest │ zeros │ along f32 │ gain f32      whole cache lines
//! ```

use std::ops::RangeInclusive;

use bytemuck::{cast_slice, pod_read_unaligned};
use rayon::prelude::*;
use winze_base::Result;
use winze_kernels::distance::TwoBitQuery;
use winze_kernels::{Bytes, Kernel, run_anywhere};
use winze_storage::Region;

use super::best::{Best, Scored, sort_best_first};
use super::quantize::Vector;
use super::rows::{Rows, USUAL_DIMENSION};
use super::sketch::{split, sum_by};
use super::stop::{Stop, proceed};
use super::strategy::COARSE_MARGIN;

/// The vectors that get codes. A shorter one takes no more lines itself, and a longer one would leave a
/// query too few bits.
pub(crate) const DIMENSIONS: RangeInclusive<usize> = 129..=8192;
/// The error of an estimate, as a share of the sketch's. It is that for normally distributed values.
const ERROR_SHARE: f32 = 0.48;
/// The code that would stand for zero.
const MIDDLE: f32 = 1.5;

/// How many rows of a scan are being fetched from memory while earlier ones are scored.
const AHEAD: usize = 32;

type Tail = [f32; 2];

#[inline(always)]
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
    /// That of the sketch's estimates.
    pub sketch_error: f32,
}

/// A query, made ready for them.
pub(crate) struct Estimator<'a> {
    codes: Region<'a>,
    /// The same, if they need no more checks.
    checked: Option<&'a [u8]>,
    dimension: usize,
    rest: TwoBitQuery,
    along: f32,
    /// The rest's product with a row's stand-in is `slope` times that with its codes, less `offset`.
    slope: f32,
    offset: f32,
    /// The standard error of an estimate.
    pub error: f32,
}

impl<'a> Coarse<'a> {
    pub fn estimator(self, query: Vector<'_>) -> Estimator<'a> {
        run_anywhere(Preparing(self, query))
    }

    /// The best `k` of the `selected` rows.
    pub fn search(
        self,
        rows: Rows<'_>,
        query: Vector<'_>,
        selected: &[u32],
        k: usize,
    ) -> Result<Vec<Scored>> {
        let (estimator, mut estimates) =
            (self.estimator(query), Vec::with_capacity(selected.len()));
        let coming = selected.get(AHEAD..).unwrap_or_default();
        estimator.score([selected, coming], |row| row, f32::NEG_INFINITY, &mut estimates)?;
        // The likeliest rows go first, to set a bar that most others plainly miss.
        let (mut best, doubt) = (Best::new(k), COARSE_MARGIN * estimator.error);
        if k < estimates.len() {
            estimates.select_nth_unstable_by(k, |a, b| b.cmp(a));
        }
        let (likeliest, others) = estimates.split_at(k.min(estimates.len()));
        rows.rescore(query, likeliest, doubt, &mut best)?;
        let floor = best.floor(doubt);
        let mut others = Vec::from_iter(others.iter().copied().filter(|it| it.cosine() >= floor));
        sort_best_first(&mut others);
        rows.rescore(query, &others, doubt, &mut best)?;
        Ok(best.into_sorted())
    }
}

struct Preparing<'a, 'q>(Coarse<'a>, Vector<'q>);

impl<'a> Kernel for Preparing<'a, '_> {
    type Output = Estimator<'a>;

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> Estimator<'a> {
        // Floats of this size are whole numbers, so adding it rounds into the lowest bits.
        const ROUND: f32 = (3 << 22) as f32;
        let Self(Coarse { axis, codes, sketch_error }, query) = self;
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
            checked: codes.all_if_nearly_verified(),
            dimension: rest.len(),
            rest: TwoBitQuery::new(isa, &bytes),
            along,
            slope,
            offset: MIDDLE * slope * sum as f32,
            error: sketch_error * ERROR_SHARE * sum_by(rest, rest, |x, _| x * x).sqrt(),
        }
    }
}

impl Estimator<'_> {
    /// Adds to `found` those of `items` whose estimates are above `floor`, and meanwhile fetches those
    /// that are `coming`. `row_of` gives an item's row.
    #[inline]
    pub fn score(
        &self,
        [items, coming]: [&[u32]; 2],
        row_of: impl Fn(u32) -> u32,
        floor: f32,
        found: &mut Vec<Scored>,
    ) -> Result<()> {
        run_anywhere(Scoring { estimator: self, items, coming, row_of, floor, found })
    }
}

struct Scoring<'a, R> {
    estimator: &'a Estimator<'a>,
    items: &'a [u32],
    coming: &'a [u32],
    row_of: R,
    floor: f32,
    found: &'a mut Vec<Scored>,
}

impl<R: Fn(u32) -> u32> Kernel for Scoring<'_, R> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> Result<()> {
        match *self.estimator {
            Estimator { checked: Some(all), dimension: USUAL_DIMENSION, .. } => {
                self.by(isa, USUAL_DIMENSION, Region::plain(all))
            }
            Estimator { codes, dimension, .. } => self.by(isa, dimension, codes),
        }
    }
}

impl<R: Fn(u32) -> u32> Scoring<'_, R> {
    /// No branch depends on an estimate, so the processor works on many rows at once.
    #[inline(always)]
    fn by(self, isa: impl Bytes, dimension: usize, codes: Region<'_>) -> Result<()> {
        let Self { estimator: it, items, coming, row_of, floor, found } = self;
        let mut count = found.len();
        found.resize(count + items.len(), Scored(0));
        let (&Estimator { along, slope, offset, .. }, slots) = (it, &mut found[..]);
        let (size, query) = (row_size(dimension), it.rest.view(isa, dimension));
        let start = |item| row_of(item) as usize * size;
        let mut coming = coming.iter().map(|&item| codes.prefetch_all(start(item), size));
        for &item in items {
            coming.next();
            let row = &codes.get(start(item)..start(item) + size)?[..size];
            let [own_along, gain]: Tail = pod_read_unaligned(&row[size - size_of::<Tail>()..]);
            let rest = query.dot(cast_slice(row)) as f32 * slope - offset;
            let estimate = own_along * along + gain * rest;
            slots[count] = Scored::new(estimate, item);
            count += usize::from(estimate > floor);
        }
        coming.for_each(drop);
        found.truncate(count);
        Ok(())
    }
}
