//! The messages of `onnx.proto`, with the fields that winze's graphs use.

use bytemuck::Pod;
use prost::Message;

/// A type that a tensor can hold, with its `TensorProto.DataType`.
pub(super) trait Element: Pod {
    const CODE: i32;
}

impl Element for f32 {
    const CODE: i32 = 1;
}

impl Element for i8 {
    const CODE: i32 = 3;
}

impl Element for i64 {
    const CODE: i32 = 7;
}

#[derive(Message)]
pub(super) struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
    #[prost(message, repeated, tag = "8")]
    pub opsets: Vec<Opset>,
}

#[derive(Message)]
pub(super) struct Opset {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Message)]
pub(super) struct Graph {
    /// Each comes after those whose outputs it takes.
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub constants: Vec<Constant>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Value>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Value>,
}

#[derive(Message)]
pub(super) struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(float, optional, tag = "2")]
    float: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    int: Option<i64>,
    #[prost(int64, repeated, packed = "false", tag = "8")]
    ints: Vec<i64>,
    /// Its `AttributeType`.
    #[prost(int32, tag = "20")]
    kind: i32,
}

impl Attribute {
    pub fn of_float(name: &str, value: f32) -> Self {
        Self { name: name.into(), float: Some(value), kind: 1, ..Self::default() }
    }

    pub fn of_int(name: &str, value: i64) -> Self {
        Self { name: name.into(), int: Some(value), kind: 2, ..Self::default() }
    }

    pub fn of_ints(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), ints: values.into(), kind: 7, ..Self::default() }
    }

    /// That of a `Cast` to floats.
    pub fn to_floats() -> Self {
        Self::of_int("to", f32::CODE.into())
    }
}

/// A `TensorProto` whose values are in another file.
#[derive(Message)]
pub(super) struct Constant {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    pub shape: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub element: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(message, repeated, tag = "13")]
    place: Vec<Entry>,
    /// The `DataLocation`, of which this is the second.
    #[prost(bool, tag = "14")]
    is_external: bool,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

impl Constant {
    pub fn new<T: Element>(name: String, shape: &[usize], file: &str, offset: usize) -> Self {
        let length = shape.iter().product::<usize>() * size_of::<T>();
        let place =
            [("location", file), ("offset", &offset.to_string()), ("length", &length.to_string())]
                .map(|(key, value)| Entry { key: key.into(), value: value.into() });
        let shape = shape.iter().map(|&size| size as i64).collect();
        Self { shape, element: T::CODE, name, place: place.into(), is_external: true }
    }

    /// Where its values lie in their file.
    pub fn bytes(&self) -> Option<std::ops::Range<usize>> {
        let number = |key| self.place.iter().find(|it| it.key == key)?.value.parse::<usize>().ok();
        let start = number("offset")?;
        Some(start..start.checked_add(number("length")?)?)
    }
}

/// A `ValueInfoProto`.
#[derive(Message)]
pub(super) struct Value {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, required, tag = "2")]
    kind: Type,
}

#[derive(Message)]
struct Type {
    #[prost(message, required, tag = "1")]
    tensor: TensorType,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    element: i32,
    #[prost(message, required, tag = "2")]
    shape: Shape,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dimensions: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(uint64, optional, tag = "1")]
    size: Option<u64>,
}

impl Value {
    /// `shape` has `None` for a size that differs between runs.
    pub fn new<T: Element>(name: &str, shape: &[Option<usize>]) -> Self {
        let dimensions = shape.iter().map(|size| Dimension { size: size.map(|it| it as u64) });
        let shape = Shape { dimensions: dimensions.collect() };
        Self { name: name.into(), kind: Type { tensor: TensorType { element: T::CODE, shape } } }
    }
}
