//! An ONNX graph as a [`Description`].

use std::collections::HashSet;

use super::proto::{Constant, Graph, Value};
use super::values::{ELEMENTS, RUNNABLE};
use crate::tensor::type_name;
use crate::{Description, Error, ErrorKind, Operator, Tensor, tensor_size};

pub fn describe(graph: &Graph) -> Result<Description, Error> {
    let constants: HashSet<_> = graph.constants.iter().map(|it| &it.name).collect();
    // Old files list their constants among the inputs.
    let inputs = graph.inputs.iter().filter(|input| !constants.contains(&input.name));
    let inputs = inputs.map(|input| tensor("input", input)).collect::<Result<Vec<_>, _>>()?;
    let outputs = graph.outputs.iter().map(|output| tensor("output", output));
    let outputs = outputs.collect::<Result<_, _>>()?;
    check_order(graph)?;
    refuse_cubic_resize(graph)?;

    let nodes = graph.nodes.iter().enumerate().filter(|(_, node)| node.op_type != "Constant");
    let operators = nodes.map(|(index, node)| Operator {
        name: match node.name.as_str() {
            "" => format!("{}_{index}", node.op_type),
            name => name.to_owned(),
        },
        op_type: node.op_type.clone(),
    });
    let mut weights = graph.constants.iter().map(weight_size);
    Ok(Description {
        name: graph.name.clone(),
        is_dynamic: inputs.iter().flat_map(|input| &input.shape).any(|&dim| dim < 0),
        inputs,
        outputs,
        operators: operators.collect(),
        weight_size: weights.try_fold(0, |sum, size| size.map(|it| it.saturating_add(sum)))?,
        ..Description::default()
    })
}

fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

fn tensor(role: &str, value: &Value) -> Result<Tensor, Error> {
    let name = &value.name;
    let Some(kind) = &value.kind.tensor else {
        return Err(unsupported(format!("its {role} {name:?} is not a tensor")));
    };
    let data_type = match ELEMENTS.iter().find(|row| row.0 == kind.element) {
        Some(&(_, data_type)) if RUNNABLE.contains(&data_type) => data_type,
        row => {
            let found = row.map_or(format!("ONNX type {}", kind.element), |row| type_name(row.1));
            let known = RUNNABLE.map(type_name).join(", ");
            let message = format!("its {role} {name:?} is {found}, and a twin takes only {known}");
            return Err(unsupported(message));
        }
    };
    let shape = kind.shape.as_ref().map_or(vec![-2], |shape| {
        shape.dims.iter().map(|dim| dim.value.unwrap_or(-1).max(-1)).collect()
    });
    Ok(Tensor::new(name, data_type, shape))
}

fn weight_size(constant: &Constant) -> Result<u64, Error> {
    if constant.location != 0 {
        let name = &constant.name;
        return Err(unsupported(format!("its constant {name:?} is stored in another file")));
    }
    let row = ELEMENTS.iter().find(|row| row.0 == constant.element);
    Ok(row.and_then(|row| tensor_size(row.1, &constant.shape)).unwrap_or(0))
}

/// ONNX defines each value once, before its use. The library would notice only in a run.
fn check_order(graph: &Graph) -> Result<(), Error> {
    let constants = graph.constants.iter().map(|it| &it.name);
    let mut defined: HashSet<_> = constants.chain(graph.inputs.iter().map(|it| &it.name)).collect();
    let undefined = |name| Error::corrupt(format!("{name:?} is used before anything defines it"));
    // An empty name stands for an optional value that is left out.
    let is_given = |name: &&String| !name.is_empty();
    for node in &graph.nodes {
        if let Some(name) = node.inputs.iter().filter(is_given).find(|it| !defined.contains(it)) {
            return Err(undefined(name));
        }
        if let Some(name) = node.outputs.iter().filter(is_given).find(|it| !defined.insert(it)) {
            return Err(Error::corrupt(format!("{name:?} is defined twice")));
        }
    }
    let missing = graph.outputs.iter().find(|output| !defined.contains(&output.name));
    missing.map_or(Ok(()), |output| Err(undefined(&output.name)))
}

/// The library would interpolate linearly, and not say so.
fn refuse_cubic_resize(graph: &Graph) -> Result<(), Error> {
    for node in &graph.nodes {
        for attribute in &node.attributes {
            if node.op_type == "Resize" && attribute.text.as_deref() == Some(b"cubic") {
                return Err(unsupported("it has a cubic Resize, which a twin lacks".to_owned()));
            }
            attribute.graph.as_deref().map_or(Ok(()), refuse_cubic_resize)?;
        }
    }
    Ok(())
}
