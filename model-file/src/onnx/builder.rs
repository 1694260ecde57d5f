//! Small ONNX files for tests.

use prost::Message;

use super::proto::{
    Attribute, Constant, Dim, Graph, Kind, Model, Node, OperatorSet, Shape, TensorKind, Value,
};
use super::types::to_number;
use crate::{DataType, Tensor};

/// Writes a small ONNX file. It checks nothing.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    graph: Graph,
    opset: i64,
}

impl Builder {
    /// A model with nothing in it.
    pub fn new(name: impl Into<String>) -> Self {
        Self { graph: Graph { name: name.into(), ..Graph::default() }, opset: 17 }
    }

    /// Sets the version of the operator set, which is 17 otherwise.
    pub fn opset(self, opset: i64) -> Self {
        Self { opset, ..self }
    }

    /// Adds an input. A dimension of -1 is symbolic.
    pub fn input(mut self, tensor: Tensor) -> Self {
        self.graph.inputs.push(value(tensor));
        self
    }

    /// Makes the value of this name an output.
    pub fn output(mut self, tensor: Tensor) -> Self {
        self.graph.outputs.push(value(tensor));
        self
    }

    /// Adds a `float32` constant.
    pub fn floats(mut self, name: &str, shape: &[i64], values: &[f32]) -> Self {
        let empty = constant(name, DataType::FLOAT, shape);
        self.graph.constants.push(Constant { floats: values.into(), ..empty });
        self
    }

    /// Adds an `int64` constant.
    pub fn integers(mut self, name: &str, shape: &[i64], values: &[i64]) -> Self {
        let empty = constant(name, DataType::INT64, shape);
        self.graph.constants.push(Constant { int64s: values.into(), ..empty });
        self
    }

    /// Adds an operator, with the names of the values that it reads and of those that it defines.
    pub fn node<'a>(
        mut self,
        name: &str,
        op_type: &str,
        inputs: impl IntoIterator<Item = &'a str>,
        outputs: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        self.graph.nodes.push(Node {
            name: name.into(),
            op_type: op_type.into(),
            inputs: inputs.into_iter().map(Into::into).collect(),
            outputs: outputs.into_iter().map(Into::into).collect(),
            ..Node::default()
        });
        self
    }

    /// Gives the last operator, if there is one, an integer attribute.
    pub fn int_attribute(self, name: &str, value: i64) -> Self {
        self.attribute(Attribute::single_int(name, value))
    }

    /// Gives the last operator, if there is one, an attribute that is a list of integers.
    pub fn ints_attribute(self, name: &str, values: &[i64]) -> Self {
        self.attribute(Attribute::ints(name, values))
    }

    /// Gives the last operator, if there is one, a float attribute.
    pub fn float_attribute(self, name: &str, value: f32) -> Self {
        self.attribute(Attribute::single_float(name, value))
    }

    /// Gives the last operator, if there is one, a string attribute.
    pub fn text_attribute(self, name: &str, value: &str) -> Self {
        self.attribute(Attribute::single_text(name, value))
    }

    fn attribute(mut self, attribute: Attribute) -> Self {
        if let Some(node) = self.graph.nodes.last_mut() {
            node.attributes.push(attribute);
        }
        self
    }

    /// The bytes of the file.
    pub fn build(&self) -> Vec<u8> {
        let operator_sets = vec![OperatorSet { domain: String::new(), version: self.opset }];
        Model { ir_version: Some(8), graph: Some(self.graph.clone()), operator_sets }
            .encode_to_vec()
    }
}

fn constant(name: &str, data_type: DataType, shape: &[i64]) -> Constant {
    let (name, element, shape) = (name.into(), to_number(data_type), shape.into());
    Constant { name, element, shape, ..Constant::default() }
}

fn value(tensor: Tensor) -> Value {
    let dims = tensor
        .shape
        .iter()
        .map(|&dim| Dim { symbol: Vec::new(), value: (dim >= 0).then_some(dim) });
    let shape = (tensor.shape != [-2]).then(|| Shape { dims: dims.collect() });
    let kind = Kind { tensor: Some(TensorKind { element: to_number(tensor.data_type), shape }) };
    Value { name: tensor.name, kind }
}
