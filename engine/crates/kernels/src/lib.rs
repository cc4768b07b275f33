//! Distances, scans and the layers of an encoder, for AVX-512, AVX2 and NEON. ONNX Runtime's layers
//! are tuned for batches, and winze runs one short text at a time.
//!
//! Each is written once. [`Isa`] compiles it for the instructions that the processor has.

pub mod attention;
pub mod distance;
mod isa;
mod lanes;
pub mod linear;
pub mod pointwise;
mod quantize;
pub mod scan;
#[cfg(test)]
mod tests;

pub use isa::{Bytes, Isa, Kernel, run_anywhere};
