//! The fields of an ONNX file that a run needs. The rest are dropped.

use std::collections::HashSet;

use prost::Message;

/// The values of [`Attribute::kind`].
pub mod kind {
    pub const FLOAT: i32 = 1;
    pub const INT: i32 = 2;
    pub const TEXT: i32 = 3;
    pub const TENSOR: i32 = 4;
    pub const GRAPH: i32 = 5;
    pub const FLOATS: i32 = 6;
    pub const INTS: i32 = 7;
    pub const TEXTS: i32 = 8;
}

/// Whether this is a name of the domain of ONNX's own operators.
pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

#[derive(Clone, Message)]
pub struct Model {
    #[prost(int64, optional, tag = 1)]
    pub ir_version: Option<i64>,
    #[prost(message, optional, tag = 7)]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = 8)]
    pub operator_sets: Vec<OperatorSet>,
}

impl Model {
    /// The version of ONNX's own operators, or 0 if the model uses only those of other domains.
    pub fn opset(&self) -> Option<i64> {
        let standard = self.operator_sets.iter().rfind(|set| is_standard(&set.domain));
        (!self.operator_sets.is_empty()).then(|| standard.map_or(0, |set| set.version))
    }
}

#[derive(Clone, Message)]
pub struct OperatorSet {
    #[prost(string, tag = 1)]
    pub domain: String,
    #[prost(int64, tag = 2)]
    pub version: i64,
}

#[derive(Clone, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    pub nodes: Vec<Node>,
    #[prost(string, tag = 2)]
    pub name: String,
    #[prost(message, repeated, tag = 5)]
    pub constants: Vec<Constant>,
    #[prost(message, repeated, tag = 11)]
    pub inputs: Vec<Value>,
    #[prost(message, repeated, tag = 12)]
    pub outputs: Vec<Value>,
}

impl Graph {
    /// The inputs that a run supplies. Old files list their constants among the inputs too.
    pub fn fed_inputs(&self) -> Vec<&Value> {
        let constants: HashSet<_> = self.constants.iter().map(|it| &it.name).collect();
        self.inputs.iter().filter(|input| !constants.contains(&input.name)).collect()
    }
}

#[derive(Clone, Message)]
pub struct Node {
    #[prost(string, repeated, tag = 1)]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub outputs: Vec<String>,
    #[prost(string, tag = 3)]
    pub name: String,
    #[prost(string, tag = 4)]
    pub op_type: String,
    #[prost(message, repeated, tag = 5)]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = 7)]
    pub domain: String,
}

impl Node {
    /// Its name, or one made of its type and its index in the graph.
    pub fn name_at(&self, index: usize) -> String {
        match self.name.as_str() {
            "" => format!("{}_{index}", self.op_type),
            name => name.to_owned(),
        }
    }

    pub fn graphs(&self) -> impl Iterator<Item = &Graph> {
        self.attributes.iter().filter_map(|attribute| attribute.graph.as_deref())
    }
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(float, optional, tag = 2)]
    pub float: Option<f32>,
    #[prost(int64, optional, tag = 3)]
    pub int: Option<i64>,
    #[prost(bytes, optional, tag = 4)]
    pub text: Option<Vec<u8>>,
    #[prost(message, optional, boxed, tag = 5)]
    pub constant: Option<Box<Constant>>,
    #[prost(message, optional, boxed, tag = 6)]
    pub graph: Option<Box<Graph>>,
    #[prost(float, repeated, packed = false, tag = 7)]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, packed = false, tag = 8)]
    pub ints: Vec<i64>,
    #[prost(bytes, repeated, tag = 9)]
    pub texts: Vec<Vec<u8>>,
    #[prost(int32, tag = 20)]
    pub kind: i32,
}

impl Attribute {
    pub fn single_int(name: &str, value: i64) -> Self {
        Self { name: name.into(), kind: kind::INT, int: Some(value), ..Self::default() }
    }

    pub fn single_float(name: &str, value: f32) -> Self {
        Self { name: name.into(), kind: kind::FLOAT, float: Some(value), ..Self::default() }
    }

    pub fn single_text(name: &str, value: &str) -> Self {
        Self { name: name.into(), kind: kind::TEXT, text: Some(value.into()), ..Self::default() }
    }

    pub fn ints(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), kind: kind::INTS, ints: values.into(), ..Self::default() }
    }
}

#[derive(Clone, Message)]
pub struct Constant {
    #[prost(int64, repeated, packed = false, tag = 1)]
    pub shape: Vec<i64>,
    #[prost(int32, tag = 2)]
    pub element: i32,
    #[prost(float, repeated, tag = 4)]
    pub floats: Vec<f32>,
    #[prost(int32, repeated, tag = 5)]
    pub int32s: Vec<i32>,
    #[prost(int64, repeated, tag = 7)]
    pub int64s: Vec<i64>,
    #[prost(string, tag = 8)]
    pub name: String,
    #[prost(bytes, optional, tag = 9)]
    pub raw: Option<Vec<u8>>,
    #[prost(double, repeated, tag = 10)]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, tag = 11)]
    pub uint64s: Vec<u64>,
    /// It is 0 if the elements are in this file.
    #[prost(int32, tag = 14)]
    pub location: i32,
}

#[derive(Clone, Message)]
pub struct Value {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, required, tag = 2)]
    pub kind: Kind,
}

#[derive(Clone, Message)]
pub struct Kind {
    #[prost(message, optional, tag = 1)]
    pub tensor: Option<TensorKind>,
}

#[derive(Clone, Message)]
pub struct TensorKind {
    #[prost(int32, tag = 1)]
    pub element: i32,
    #[prost(message, optional, tag = 2)]
    pub shape: Option<Shape>,
}

#[derive(Clone, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = 1)]
    pub dims: Vec<Dim>,
}

#[derive(Clone, Message)]
pub struct Dim {
    #[prost(int64, optional, tag = 1)]
    pub value: Option<i64>,
    #[prost(bytes, tag = 2)]
    pub symbol: Vec<u8>,
}
