//! Self-attention for one short text, in which the runtime's operator mostly moves data about.
//!
//! Each lane of a register is one query. The softmax over the keys then runs down the registers, and
//! nothing is ever summed across lanes. Keys and values are read where the linear layer left them.

use std::f32::consts::LOG2_E;

use super::Isa;
use super::isa::{Bytes, Kernel};
use super::lanes::{LANES, Lanes, exp2, greater};
use super::pointwise::rotate;

/// The shape of one layer's attention.
#[derive(Clone, Copy)]
pub struct Attention<'a> {
    pub width: usize,
    pub heads: usize,
    /// A token attends to those that are at most so far from it.
    pub reach: usize,
    /// For rotary positions: each position's cosines and then its sines, together as many as a head
    /// has channels.
    pub angles: Option<&'a [f32]>,
}

/// Whether [`Attention::apply`] can take this shape.
pub fn supports(width: usize, heads: usize) -> bool {
    width > 0 && heads > 0 && width.is_multiple_of(heads.saturating_mul(LANES))
}

impl Attention<'_> {
    /// Each row of `input` holds a token's query, key and value, and its row of `output` gets what it
    /// attends to. `None` if their sizes do not fit.
    pub fn apply(self, isa: Isa, input: &[f32], output: &mut [f32]) -> Option<()> {
        let fits = supports(self.width, self.heads)
            && output.len().is_multiple_of(self.width)
            && input.len() == 3 * output.len()
            && self.angles.is_none_or(|angles| angles.len() >= output.len() / self.heads);
        fits.then(|| isa.run(Call { shape: self, input, output }))
    }
}

struct Call<'a> {
    shape: Attention<'a>,
    input: &'a [f32],
    output: &'a mut [f32],
}

impl Kernel for Call<'_> {
    type Output = ();

    /// A tile is the sums that are built at once: eight registers or more, to hide the latency of a
    /// multiply-add.
    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, _: B) {
        match size_of::<B::Register>() == size_of::<Lanes>() {
            true => self.by_tiles::<8>(),
            false => self.by_tiles::<4>(),
        }
    }
}

impl Call<'_> {
    #[inline(always)]
    fn by_tiles<const TILE: usize>(self) {
        let Self { shape: Attention { width, heads, reach, angles }, input, output } = self;
        let (tokens, size) = (output.len() / width, width / heads);
        let mut rotated = Vec::new();
        if let Some(angles) = angles {
            rotated = input.to_vec();
            for (row, angles) in rotated.chunks_exact_mut(3 * width).zip(angles.chunks_exact(size))
            {
                rotate(&mut row[..2 * width], angles);
            }
        }
        let input = if angles.is_some() { &rotated } else { input };
        let mut queries = vec![[0.0; LANES]; size];
        let mut shares = vec![[0.0; LANES]; tokens.next_multiple_of(TILE)];
        for start in (0..width).step_by(size).filter(|_| tokens > 0) {
            let part = |part: usize| Rows {
                values: &input[part * width + start..],
                stride: 3 * width,
                tokens,
            };
            for (block, rows) in output.chunks_mut(LANES * width).enumerate() {
                for lane in 0..rows.len() / width {
                    let query = &part(0).row(block * LANES + lane)[..size];
                    queries.iter_mut().zip(query).for_each(|(lanes, &value)| lanes[lane] = value);
                }
                compare::<TILE>(&queries, part(1), &mut shares);
                if reach < tokens - 1 {
                    hide_distant(&mut shares[..tokens], block * LANES, reach);
                }
                softmax(&mut shares[..tokens], (size as f32).sqrt().recip());
                for (tile, rows) in rows.chunks_mut(TILE * width).enumerate() {
                    for column in (0..size).step_by(LANES) {
                        let sums = mix::<TILE>(&shares[..tokens], tile, part(2), column);
                        for (row, sum) in rows.chunks_exact_mut(width).zip(&sums) {
                            row[start + column..][..LANES].copy_from_slice(sum);
                        }
                    }
                }
            }
        }
    }
}

/// One head's queries, keys or values.
#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f32],
    stride: usize,
    tokens: usize,
}

impl<'a> Rows<'a> {
    /// From a token's row on. The last stands in for those past it, which fill a tile.
    #[inline(always)]
    fn row(&self, token: usize) -> &'a [f32] {
        &self.values[token.min(self.tokens - 1) * self.stride..]
    }
}

#[inline(always)]
fn add_product(sums: &mut Lanes, lanes: &Lanes, factor: f32) {
    for lane in 0..LANES {
        sums[lane] = lanes[lane].mul_add(factor, sums[lane]);
    }
}

/// The product of each key with each query.
#[inline(always)]
fn compare<const TILE: usize>(queries: &[Lanes], keys: Rows<'_>, products: &mut [Lanes]) {
    for (tile, products) in products.as_chunks_mut::<TILE>().0.iter_mut().enumerate() {
        let mut rows = [&[][..]; TILE];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = &keys.row(tile * TILE + at)[..queries.len()];
        }
        let mut sums = [[0.0; LANES]; TILE];
        for (column, query) in queries.iter().enumerate() {
            for at in 0..TILE {
                add_product(&mut sums[at], query, rows[at][column]);
            }
        }
        *products = sums;
    }
}

/// `first` is the token of the first lane.
#[inline(always)]
fn hide_distant(products: &mut [Lanes], first: usize, reach: usize) {
    for (key, products) in products.iter_mut().enumerate() {
        for (lane, product) in (0..).zip(products) {
            let is_near = (first as i32 + lane - key as i32).abs() <= reach as i32;
            *product = if is_near { *product } else { -1e30 };
        }
    }
}

/// Turns each lane's products, times `scale`, into shares that add up to one.
#[inline(always)]
fn softmax(products: &mut [Lanes], scale: f32) {
    let (mut most, mut total) = ([f32::MIN; LANES], [0.0; LANES]);
    for product in &*products {
        for lane in 0..LANES {
            most[lane] = greater(most[lane], product[lane]);
        }
    }
    for product in &mut *products {
        for lane in 0..LANES {
            product[lane] = exp2((product[lane] - most[lane]) * (scale * LOG2_E));
            total[lane] += product[lane];
        }
    }
    total.iter_mut().for_each(|total| *total = total.recip());
    for share in products {
        for lane in 0..LANES {
            share[lane] *= total[lane];
        }
    }
}

/// For each query of a tile of lanes, sixteen columns of the values, mixed by its shares.
#[inline(always)]
fn mix<const TILE: usize>(
    shares: &[Lanes],
    tile: usize,
    values: Rows<'_>,
    column: usize,
) -> [Lanes; TILE] {
    let mut sums = [[0.0; LANES]; TILE];
    for (token, shares) in shares.iter().enumerate() {
        let value = &values.row(token)[column..][..LANES].as_chunks().0[0];
        let shares = &shares.as_chunks::<TILE>().0[tile];
        for at in 0..TILE {
            add_product(&mut sums[at], value, shares[at]);
        }
    }
    sums
}
