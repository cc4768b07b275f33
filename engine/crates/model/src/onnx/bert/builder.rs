//! Writes an ONNX graph as a chain of calls, each of which returns the name of its result.
//!
//! The runtime's own editor knows no custom operators, and holds all weights in memory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use prost::Message;
use winze_base::{Error, Result};

use crate::onnx::proto::{Attribute, Constant, Element, Graph, Model, Node, Opset, Value};
use crate::onnx::steps::{DOMAIN, Step};
use crate::onnx::unix::FileExt;

pub(super) const GRAPH_FILE: &str = "model.onnx";
/// The constants, end to end, each starting on a cache line.
pub(in crate::onnx) const WEIGHTS_FILE: &str = "weights.bin";
const CACHE_LINE: usize = 64;

const IR_VERSION: i64 = 8;
const OPSETS: [(&str, i64); 3] = [("", 17), ("com.microsoft", 1), (DOMAIN, 1)];

pub(super) struct Builder {
    folder: PathBuf,
    graph: Graph,
    weights: File,
    weights_end: usize,
    names: usize,
}

impl Builder {
    /// A graph in `folder`, whose inputs each hold one integer for each token of one text.
    pub fn new(folder: &Path, inputs: &[&str]) -> Result<Self> {
        let weights = File::create(folder.join(WEIGHTS_FILE)).map_err(Error::io(folder))?;
        let inputs = inputs.iter().map(|name| Value::new::<i64>(name, &[Some(1), None])).collect();
        let graph = Graph { name: "encoder".into(), inputs, ..Graph::default() };
        Ok(Self { folder: folder.into(), graph, weights, weights_end: 0, names: 0 })
    }

    pub fn constant<T: Element>(&mut self, shape: &[usize], values: &[T]) -> Result<String> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let offset = self.weights_end.next_multiple_of(CACHE_LINE);
        self.weights.write_all_at(bytes, offset as u64).map_err(Error::io(&self.folder))?;
        self.weights_end = offset + bytes.len();
        let name = self.fresh_name();
        self.graph.constants.push(Constant::new::<T>(name.clone(), shape, WEIGHTS_FILE, offset));
        Ok(name)
    }

    pub fn vector(&mut self, values: &[f32]) -> Result<String> {
        self.constant(&[values.len()], values)
    }

    /// One of winze's own operators.
    pub fn step(&mut self, step: Step, inputs: &[&str]) -> String {
        self.op(&format!("{DOMAIN}:{}", step.name()), inputs, &[])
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
        let outputs = std::array::from_fn(|_| self.fresh_name());
        let (domain, operator) = operator.split_once(':').unwrap_or(("", operator));
        self.graph.nodes.push(Node {
            inputs: inputs.iter().map(|&name| name.into()).collect(),
            outputs: outputs.to_vec(),
            operator: operator.into(),
            attributes: attributes.into(),
            domain: domain.into(),
        });
        outputs
    }

    /// Ends the graph in `output`, whose shape has `None` for the number of tokens.
    pub fn finish(mut self, output: &str, shape: &[Option<usize>]) -> Result<()> {
        self.graph.outputs.push(Value::new::<f32>(output, shape));
        let opsets = OPSETS.map(|(domain, version)| Opset { domain: domain.into(), version });
        let model = Model { ir_version: IR_VERSION, graph: self.graph, opsets: opsets.into() };
        fs::write(self.folder.join(GRAPH_FILE), model.encode_to_vec())
            .map_err(Error::io(&self.folder))
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }
}
