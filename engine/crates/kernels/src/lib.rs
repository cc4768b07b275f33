//! The layers of an encoder, for CPUs with AVX-512 VNNI. ONNX Runtime's own are tuned for batches,
//! and winze runs one short text at a time. On other CPUs each kernel returns `None`.
#![cfg(target_arch = "x86_64")]

pub mod attention;
mod lanes;
pub mod linear;
pub mod pointwise;
#[cfg(test)]
mod tests;

pub fn available() -> bool {
    is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni")
}
