//! An ONNX graph as a [`Description`].

use super::proto::{Constant, Graph, Value};
use super::{types, unsupported};
use crate::{Description, Error, Operator, Tensor, tensor_size};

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
