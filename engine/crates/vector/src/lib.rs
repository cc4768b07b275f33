//! Nearest neighbours by cosine, among the vectors that a caller may see.
//!
//! A [`VectorWriter`] turns int8 vectors into one blob, and a [`VectorIndex`] searches that blob in
//! place by the cheapest [`Strategy`]. Whatever finds a vector, its reported cosine comes from its own
//! codes and the query's alone. [`nearest`] searches several blobs as one.
//!
//! ```
//! use winze_storage::{Mask, Region};
//! use winze_vector::{Probe, Quantized, VectorIndex, VectorWriter};
//!
//! let mut writer = VectorWriter::new(2);
//! for (id, vector) in [(3, [1.0, 0.0]), (8, [0.0, 1.0])] {
//!     let Quantized { codes, scale } = Quantized::new(&vector);
//!     writer.push(id, &codes, scale);
//! }
//! let blob = writer.finish(None, &|| false)?;
//! let index = VectorIndex::open(Region::plain(&blob))?;
//! let nearest = index.search(&Probe::new(&[0.1, 0.9]), 1, &Mask::full(9))?;
//! assert_eq!(nearest[0].0, 8);
//! # Ok::<(), winze_base::Error>(())
//! ```

mod beam;
mod best;
mod build;
mod check;
mod coarse;
mod graph;
mod index;
mod joint;
mod layout;
mod quantize;
mod reuse;
mod rows;
mod selection;
mod sketch;
mod stop;
mod strategy;
#[cfg(test)]
mod tests;
mod writer;

pub use index::VectorIndex;
pub use joint::{Near, Scope, nearest};
pub use quantize::{MAX_DIMENSION, Probe, Quantized, Vector, check};
pub use reuse::Base;
pub use selection::AllowedRows;
pub use strategy::Strategy;
pub use winze_kernels::distance::dot;
pub use writer::VectorWriter;
