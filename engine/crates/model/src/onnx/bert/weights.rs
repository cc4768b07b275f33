//! Reads tensors from a safetensors file one at a time, so that no more than one is in memory.
//!
//! ```text
//! | header length: u64 | header: JSON | the tensors' bytes, at offsets that the header gives |
//! ```

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use winze_base::{Error, Result};
use winze_fetch::unusable;

use crate::onnx::unix::FileExt;

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;
const WORDS: &str = "embeddings.word_embeddings.weight";
const MODERN_WORDS: &str = "embeddings.tok_embeddings.weight";

pub(super) struct Weights {
    path: PathBuf,
    file: File,
    metadata: Metadata,
    data_start: u64,
    /// What stands before the encoder's names when a model has a head, such as `bert.`.
    prefix: String,
}

/// A linear layer: a row of `inputs` weights and a bias for each output.
#[derive(Default)]
pub(super) struct Linear {
    pub inputs: usize,
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let damaged = |why: &dyn Display| unusable(format_args!("{}: {why}", path.display()));
        let file = File::open(path).map_err(Error::io(path))?;
        let size = file.metadata().map_err(Error::io(path))?.len();
        let mut length = [0; 8];
        file.read_exact_at(&mut length, 0).map_err(|why| damaged(&why))?;
        let length = u64::from_le_bytes(length);
        if length > size.min(MAX_HEADER) {
            return Err(damaged(&"not a safetensors file"));
        }
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8).map_err(|why| damaged(&why))?;
        let metadata: Metadata = serde_json::from_slice(&header).map_err(|why| damaged(&why))?;
        let data_start = 8 + length;
        if metadata.data_len() as u64 > size.saturating_sub(data_start) {
            return Err(damaged(&"the file is cut short"));
        }
        let names = metadata.offset_keys();
        let prefix = names
            .iter()
            .find_map(|name| name.strip_suffix(WORDS).or(name.strip_suffix(MODERN_WORDS)))
            .unwrap_or_default();
        Ok(Self { path: path.into(), file, data_start, prefix: prefix.into(), metadata })
    }

    /// The name of the table of words.
    pub fn words(&self) -> &'static str {
        if self.has(MODERN_WORDS) { MODERN_WORDS } else { WORDS }
    }

    pub fn has(&self, name: &str) -> bool {
        self.info(name).is_ok()
    }

    /// The rows and columns of a matrix, both above zero.
    pub fn shape(&self, name: &str) -> Result<(usize, usize)> {
        match self.info(name)?.shape[..] {
            [rows, columns] if rows > 0 && columns > 0 => Ok((rows, columns)),
            _ => Err(misshapen(name)),
        }
    }

    /// Some rows of a matrix that must be `width` wide.
    pub fn rows(&self, name: &str, rows: Range<usize>, width: usize) -> Result<Vec<f32>> {
        let (height, columns) = self.shape(name)?;
        if columns != width || rows.end > height || rows.is_empty() {
            return Err(misshapen(name));
        }
        self.read(name, rows.start * width..rows.end * width)
    }

    pub fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        if name.ends_with(".bias") && self.has(MODERN_WORDS) && !self.has(name) {
            return Ok(vec![0.0; length]);
        }
        if self.info(name)?.shape != [length] {
            return Err(misshapen(name));
        }
        self.read(name, 0..length)
    }

    /// Layers that read the same input, as one layer with all their outputs.
    pub fn linear(&self, names: &[impl AsRef<str>], inputs: usize) -> Result<Linear> {
        let mut linear = Linear { inputs, ..Linear::default() };
        for name in names.iter().map(AsRef::as_ref) {
            let matrix = format!("{name}.weight");
            let (outputs, _) = self.shape(&matrix)?;
            linear.weights.extend(self.rows(&matrix, 0..outputs, inputs)?);
            linear.bias.extend(self.vector(&format!("{name}.bias"), outputs)?);
        }
        Ok(linear)
    }

    /// The gain and the bias of a layer norm.
    pub fn norm(&self, name: &str, width: usize) -> Result<[Vec<f32>; 2]> {
        // Checkpoints that came from TensorFlow keep its names.
        let old = self.has(&format!("{name}.gamma"));
        let [gain, bias] = if old { ["gamma", "beta"] } else { ["weight", "bias"] };
        let vector = |part| self.vector(&format!("{name}.{part}"), width);
        Ok([vector(gain)?, vector(bias)?])
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        (self.metadata.info(&format!("{}{name}", self.prefix)).or_else(|| self.metadata.info(name)))
            .ok_or_else(|| unusable(format_args!("its weights have no {name}")))
    }

    fn read(&self, name: &str, items: Range<usize>) -> Result<Vec<f32>> {
        let info = self.info(name)?;
        let size = info.dtype.bitsize() / 8;
        let mut bytes = vec![0; items.len() * size];
        let start = self.data_start + (info.data_offsets.0 + items.start * size) as u64;
        self.file.read_exact_at(&mut bytes, start).map_err(Error::io(&self.path))?;
        let values: Vec<_> = match info.dtype {
            Dtype::F32 => decode(&bytes, f32::from_le_bytes),
            Dtype::F16 => decode(&bytes, |bytes| f16::from_le_bytes(bytes).into()),
            Dtype::BF16 => decode(&bytes, |bytes| bf16::from_le_bytes(bytes).into()),
            other => return Err(unusable(format_args!("its {name} is of type {other:?}"))),
        };
        // Quantizing would turn these into zeros, and hide them.
        if !values.iter().all(|value| value.is_finite()) {
            return Err(unusable(format_args!("its {name} holds numbers that are not finite")));
        }
        Ok(values)
    }
}

fn decode<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| number(bytes)).collect()
}

fn misshapen(name: &str) -> Error {
    unusable(format_args!("the shape of its {name} does not fit the rest of the model"))
}
