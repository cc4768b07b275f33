//! Writes an ONNX graph as a chain of calls, each of which returns the name of its result.

use std::fmt::Debug;

use ort::editor::{Graph, Model, Node, ONNX_DOMAIN, Opset};
use ort::memory::Allocator;
use ort::operator::Attribute;
use ort::value::{
    Outlet, PrimitiveTensorElementType, Shape, SymbolicDimensions, Tensor, TensorElementType,
    ValueType,
};

use crate::Result;

/// The runtime's own fused operators.
const FUSED_DOMAIN: &str = "com.microsoft";
const FUSED: [&str; 4] = ["DynamicQuantizeMatMul", "MultiHeadAttention", "Gelu", "FastGelu"];

pub(super) struct Builder {
    graph: Graph,
    names: usize,
}

impl Builder {
    /// A graph whose inputs each hold one integer for each token of one text.
    pub fn new(inputs: &[&str]) -> Result<Self> {
        let mut graph = Graph::new()?;
        let input = |name: &&str| outlet(name, TensorElementType::Int64, &[1, -1]);
        graph.set_inputs(inputs.iter().map(input))?;
        Ok(Self { graph, names: 0 })
    }

    pub fn constant<T>(&mut self, shape: &[usize], values: &[T]) -> Result<String>
    where
        T: PrimitiveTensorElementType + Copy + Debug,
    {
        let mut tensor = Tensor::<T>::new(&Allocator::default(), shape.to_vec())?;
        tensor.extract_tensor_mut().1.copy_from_slice(values);
        let name = self.fresh_name();
        self.graph.add_initializer(&name, tensor, false)?;
        Ok(name)
    }

    pub fn vector(&mut self, values: &[f32]) -> Result<String> {
        self.constant(&[values.len()], values)
    }

    pub fn op(&mut self, operator: &str, inputs: &[&str]) -> Result<String> {
        self.op_with(operator, inputs, [])
    }

    pub fn op_with(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Result<String> {
        self.node(operator, inputs, attributes).map(|[output]| output)
    }

    pub fn node<const OUTPUTS: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: impl IntoIterator<Item = Attribute>,
    ) -> Result<[String; OUTPUTS]> {
        let outputs = std::array::from_fn(|_| self.fresh_name());
        let domain = if FUSED.contains(&operator) { FUSED_DOMAIN } else { ONNX_DOMAIN };
        let node = Node::new(operator, domain, self.fresh_name(), inputs, &outputs, attributes)?;
        self.graph.add_node(node)?;
        Ok(outputs)
    }

    /// Ends the graph in `output`, whose shape has -1 for the number of tokens.
    pub fn finish(mut self, output: &str, shape: &[i64]) -> Result<Model> {
        self.graph.set_outputs([outlet(output, TensorElementType::Float32, shape)])?;
        let mut model = Model::new([Opset::new(ONNX_DOMAIN, 17)?, Opset::new(FUSED_DOMAIN, 1)?])?;
        model.set_graph(self.graph)?;
        Ok(model)
    }

    fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }
}

fn outlet(name: &str, ty: TensorElementType, shape: &[i64]) -> Outlet {
    // With one symbol for the length, the runtime can see which buffers to reuse.
    let symbols = shape.iter().map(|&size| if size < 0 { "tokens" } else { "" }.to_owned());
    let dimension_symbols = SymbolicDimensions::new(symbols);
    Outlet::new(
        name,
        ValueType::Tensor { ty, shape: Shape::new(shape.to_vec()), dimension_symbols },
    )
}
