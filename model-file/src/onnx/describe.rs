//! An ONNX graph as a [`Description`].

use std::collections::HashMap;
use std::fmt::Display;

use prost::Message;

use super::proto::{Constant, Dim, Graph, Model, Value};
use super::{types, unsupported};
use crate::{Description, Error, ErrorKind, Operator, Tensor, tensor_size};

/// The file's graph, and its operator set.
pub fn decode(file: &[u8]) -> Result<(Graph, i64), Error> {
    let not_onnx = |cause: &dyn Display| {
        Error::new(ErrorKind::NotAModel, format!("it is not a whole ONNX model: {cause}"))
    };
    let model = Model::decode(file).map_err(|error| not_onnx(&error))?;
    match (model.ir_version, model.opset(), model.graph) {
        (Some(_), Some(opset), Some(graph)) => Ok((graph, opset)),
        _ => Err(not_onnx(&"it lacks a version, a graph or an operator set")),
    }
}

fn dims(value: &Value) -> impl Iterator<Item = &Dim> {
    value.kind.tensor.iter().flat_map(|tensor| &tensor.shape).flat_map(|shape| &shape.dims)
}

pub fn output_symbols(graph: &Graph) -> Vec<Vec<Option<[usize; 2]>>> {
    let mut places = HashMap::new();
    for (input, value) in graph.fed_inputs().into_iter().enumerate() {
        let named = dims(value).enumerate().filter(|(_, dim)| !dim.symbol.is_empty());
        places.extend(named.map(|(axis, dim)| (&dim.symbol, [input, axis])));
    }
    let place = |dim: &Dim| places.get(&dim.symbol).copied();
    graph.outputs.iter().map(|output| dims(output).map(place).collect()).collect()
}

pub fn describe(graph: &Graph) -> Result<Description, Error> {
    let inputs = graph.fed_inputs().into_iter().map(|input| tensor("input", input));
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    let outputs = graph.outputs.iter().map(|output| tensor("output", output));
    let nodes = graph.nodes.iter().enumerate().filter(|(_, node)| node.op_type != "Constant");
    let operators = nodes
        .map(|(index, node)| Operator { name: node.name_at(index), op_type: node.op_type.clone() });
    Ok(Description {
        name: graph.name.clone(),
        is_dynamic: inputs.iter().flat_map(|input| &input.shape).any(|&dim| dim < 0),
        inputs,
        outputs: outputs.collect::<Result<_, _>>()?,
        operators: operators.collect(),
        weight_size: graph.constants.iter().filter_map(weight_size).fold(0, u64::saturating_add),
        ..Description::default()
    })
}

fn tensor(role: &str, value: &Value) -> Result<Tensor, Error> {
    let name = &value.name;
    let Some(kind) = &value.kind.tensor else {
        return Err(unsupported(format!("its {role} {name:?} is not a tensor")));
    };
    let data_type = types::from_number(kind.element)
        .map_err(|reason| unsupported(format!("its {role} {name:?} {reason}")))?;
    let shape = kind.shape.as_ref().map_or(vec![-2], |shape| {
        shape.dims.iter().map(|dim| dim.value.unwrap_or(-1).max(-1)).collect()
    });
    Ok(Tensor::new(name, data_type, shape))
}

fn weight_size(constant: &Constant) -> Option<u64> {
    tensor_size(types::from_number(constant.element).ok()?, &constant.shape)
}
