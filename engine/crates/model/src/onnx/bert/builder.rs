//! Writes an ONNX graph as a chain of calls, each of which returns the name of its result.
//!
//! The runtime's own editor knows no custom operators, and holds all weights in memory. The part of
//! `onnx.proto` needed here is small, so it is written directly.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use winze_base::{Error, Result};

use super::proto::{Message, field};
use crate::onnx::unix::FileExt;

pub(super) const GRAPH_FILE: &str = "model.onnx";
/// The constants, end to end, each starting on a cache line.
pub(super) const WEIGHTS_FILE: &str = "weights.bin";
const CACHE_LINE: usize = 64;

const IR_VERSION: i64 = 8;
const OPSETS: [(&str, i64); 3] = [("", 17), ("com.microsoft", 1), ("winze", 1)];

/// A type that a tensor can hold, with its `TensorProto.DataType`.
pub(super) trait Element: Pod {
    const CODE: i64;
}

impl Element for f32 {
    const CODE: i64 = 1;
}

impl Element for i8 {
    const CODE: i64 = 3;
}

impl Element for i64 {
    const CODE: i64 = 7;
}

#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Float(&'static str, f32),
    Int(&'static str, i64),
    /// A list of one.
    Ints(&'static str, i64),
}

pub(super) struct Builder {
    folder: PathBuf,
    graph: Message,
    weights: File,
    weights_end: usize,
    names: usize,
}

impl Builder {
    /// A graph in `folder`, whose inputs each hold one integer for each token of one text.
    pub fn new(folder: &Path, inputs: &[&str]) -> Result<Self> {
        let weights = File::create(folder.join(WEIGHTS_FILE)).map_err(Error::io(folder))?;
        let mut graph = Message::default();
        graph.bytes(field::graph::NAME, "encoder");
        for input in inputs {
            graph.bytes(field::graph::INPUT, value_info::<i64>(input, &[Some(1), None]));
        }
        Ok(Self { folder: folder.into(), graph, weights, weights_end: 0, names: 0 })
    }

    pub fn constant<T: Element>(&mut self, shape: &[usize], values: &[T]) -> Result<String> {
        use field::{entry, tensor};
        const EXTERNAL: i64 = 1;
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let offset = self.weights_end.next_multiple_of(CACHE_LINE);
        self.weights.write_all_at(bytes, offset as u64).map_err(Error::io(&self.folder))?;
        self.weights_end = offset + bytes.len();

        let (name, mut tensor) = (self.fresh_name(), Message::default());
        tensor.bytes(tensor::NAME, &name).int(tensor::DATA_TYPE, T::CODE);
        for &size in shape {
            tensor.int(tensor::DIMS, size as i64);
        }
        tensor.int(tensor::DATA_LOCATION, EXTERNAL);
        let (offset, length) = (offset.to_string(), bytes.len().to_string());
        for (key, value) in [("location", WEIGHTS_FILE), ("offset", &offset), ("length", &length)] {
            let mut entry = Message::default();
            tensor.bytes(
                tensor::EXTERNAL_DATA,
                entry.bytes(entry::KEY, key).bytes(entry::VALUE, value),
            );
        }
        self.graph.bytes(field::graph::INITIALIZER, tensor);
        Ok(name)
    }

    pub fn vector(&mut self, values: &[f32]) -> Result<String> {
        self.constant(&[values.len()], values)
    }

    /// An operator outside the standard is named `domain:Operator`.
    pub fn op(&mut self, operator: &str, inputs: &[&str], attributes: &[Attribute]) -> String {
        let [output] = self.node(operator, inputs, attributes);
        output
    }

    pub fn node<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[Attribute],
    ) -> [String; OUTPUTS] {
        use field::node;
        let outputs = std::array::from_fn(|_| self.fresh_name());
        let (domain, operator) = operator.split_once(':').unwrap_or(("", operator));
        let mut node = Message::default();
        node.bytes(node::DOMAIN, domain).bytes(node::OP_TYPE, operator);
        for input in inputs {
            node.bytes(node::INPUT, input);
        }
        for output in &outputs {
            node.bytes(node::OUTPUT, output);
        }
        for attribute in attributes {
            node.bytes(node::ATTRIBUTE, attribute.encode());
        }
        self.graph.bytes(field::graph::NODE, node);
        outputs
    }

    /// Ends the graph in `output`, whose shape has `None` for the number of tokens.
    pub fn finish(mut self, output: &str, shape: &[Option<usize>]) -> Result<()> {
        use field::{model, opset};
        self.graph.bytes(field::graph::OUTPUT, value_info::<f32>(output, shape));
        let mut model = Message::default();
        model.int(model::IR_VERSION, IR_VERSION).bytes(model::GRAPH, self.graph);
        for (domain, version) in OPSETS {
            let mut opset = Message::default();
            model.bytes(
                model::OPSET_IMPORT,
                opset.bytes(opset::DOMAIN, domain).int(opset::VERSION, version),
            );
        }
        fs::write(self.folder.join(GRAPH_FILE), model).map_err(Error::io(&self.folder))
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }
}

impl Attribute {
    fn encode(self) -> Message {
        use field::attribute::{F, I, INTS, NAME, TYPE};
        const FLOAT: i64 = 1;
        const INT: i64 = 2;
        const LIST: i64 = 7;
        let mut message = Message::default();
        match self {
            Self::Float(name, value) => message.bytes(NAME, name).int(TYPE, FLOAT).float(F, value),
            Self::Int(name, value) => message.bytes(NAME, name).int(TYPE, INT).int(I, value),
            Self::Ints(name, value) => message.bytes(NAME, name).int(TYPE, LIST).int(INTS, value),
        };
        message
    }
}

fn value_info<T: Element>(name: &str, sizes: &[Option<usize>]) -> Message {
    use field::value_info::*;
    let [mut shape, mut tensor, mut kind, mut info] = <[Message; 4]>::default();
    for size in sizes {
        let mut dimension = Message::default();
        if let Some(size) = size {
            dimension.int(DIM_VALUE, *size as i64);
        }
        shape.bytes(DIM, dimension);
    }
    kind.bytes(TENSOR_TYPE, tensor.int(ELEM_TYPE, T::CODE).bytes(SHAPE, shape));
    info.bytes(NAME, name).bytes(TYPE, kind);
    info
}
