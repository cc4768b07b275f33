//! Where things lie in a blob. All is little-endian, and each part starts at a multiple of 64 bytes.
//!
//! ```text
//! header   "WZV1", dimension u32, rows u32, sampled u32, sketch error f32, has coarse u32
//! codes    rows × dimension × i8
//! scales   rows × f32
//! ids      rows × u32, ascending
//! axis     dimension × f32                     see `sketch`
//! sketch   ⌈rows / 64⌉ blocks
//! ---- only with a graph, that is, if sampled > 0; see `graph` ----
//! twins    rows × u32                          the next row with an equal vector, or NONE
//! ground   rows × 32 × u32                     neighbouring rows, padded with NONE
//! sample   sampled × u32                       the row of each node of the upper layers
//! upper    for each layer, lowest first: its nodes × 32 × u32, neighbouring nodes
//! coarse   if it has them, a row for each      see `coarse`
//! ```

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use winze_base::{Error, Result};
use winze_kernels::scan::BLOCK;

use super::coarse::row_size;
use super::graph::{Links, upper_sizes};
use super::quantize::MAX_DIMENSION;
use super::sketch::block_size;

pub(crate) const MAGIC: [u8; 4] = *b"WZV1";
pub(crate) const ALIGN: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub magic: [u8; 4],
    pub dimension: u32,
    pub rows: u32,
    pub sampled: u32,
    pub sketch_error: f32,
    pub has_coarse: u32,
}

/// The byte range of each part.
pub(crate) struct Layout {
    pub codes: Range<usize>,
    pub scales: Range<usize>,
    pub ids: Range<usize>,
    pub axis: Range<usize>,
    pub sketch: Range<usize>,
    pub twins: Range<usize>,
    pub ground: Range<usize>,
    pub sample: Range<usize>,
    pub upper: Range<usize>,
    pub coarse: Range<usize>,
}

impl Layout {
    pub fn new(header: &Header) -> Result<Self> {
        let [dimension, rows, sampled] =
            [header.dimension, header.rows, header.sampled].map(|field| field as usize);
        if header.magic != MAGIC || dimension > MAX_DIMENSION || sampled > rows {
            return Err(Error::corrupt("the vectors' header is not valid"));
        }
        let linked = if sampled > 0 { rows } else { 0 };
        let mut end = size_of::<Header>();
        let mut part = |len: usize| {
            let start = end.next_multiple_of(ALIGN);
            end = start + len;
            start..end
        };
        Ok(Self {
            codes: part(rows * dimension),
            scales: part(rows * 4),
            ids: part(rows * 4),
            axis: part(dimension * 4),
            sketch: part(rows.div_ceil(BLOCK) * block_size(dimension)),
            twins: part(linked * 4),
            ground: part(linked * size_of::<Links>()),
            sample: part(sampled * 4),
            upper: part(upper_sizes(sampled).sum::<usize>() * size_of::<Links>()),
            coarse: part(if header.has_coarse == 0 { 0 } else { linked * row_size(dimension) }),
        })
    }

    pub fn size(&self) -> usize {
        self.coarse.end
    }
}
