//! Operators that run graphs of their own.

use super::layout::concatenate;
use super::{MANY, Operator, operator};
use crate::onnx::graph::Graph;
use crate::onnx::prelude::*;
use crate::onnx::{proto, shape};

pub(super) const OPERATORS: &[Operator] =
    &[operator("If", 1, 1..=1, BOOL, branch), operator("Loop", 1, 0..=MANY, INDICES, repeat)];

fn branch(node: &Node) -> Outcome<Kernel> {
    let (then, otherwise) = (node.graph("then_branch", &[])?, node.graph("else_branch", &[])?);
    if then.output_types != otherwise.output_types {
        return Err("its branches differ in the number or the types of their outputs".to_owned());
    }
    Kernel::many(then.output_types.clone(), move |inputs| {
        let taken = if is_true(inputs.get(0)?)? { &then } else { &otherwise };
        taken.run(Vec::new(), &inputs.captures)
    })
}

/// The body takes the iteration, the condition and the carried values. It gives the next condition,
/// the next carried values and one slice of each scanned output.
fn repeat(node: &Node) -> Outcome<Kernel> {
    let mut types = vec![DataType::INT64, DataType::BOOL];
    for index in 2..node.inputs.len() {
        types.push(node.input(index)?);
    }
    let body = node.graph("body", &types)?;
    if !body.output_types.starts_with(&types[1..]) {
        return Err("its body does not give back the types that it takes".to_owned());
    }
    node.check_all_were_asked()?;
    let outputs = node.proto.graphs().flat_map(|body| &body.outputs);
    let empty_scans = outputs.skip(types.len() - 1).map(empty_scan).collect::<Outcome<Vec<_>>>()?;
    Kernel::many(body.output_types[1..].to_vec(), move |inputs| {
        run_loop(&body, &empty_scans, inputs)
    })
}

/// After no trips, only the declaration tells the shape. Its open dimensions become zero.
fn empty_scan(output: &proto::Value) -> Outcome<Value> {
    let dims = output.kind.tensor.iter().flat_map(|it| &it.shape).flat_map(|it| &it.dims);
    let sizes =
        Vec::from_iter([0].into_iter().chain(dims.map(|dim| dim.value.unwrap_or(0).max(0))));
    Value::new::<i64>(&shape::sizes(&sizes)?, Vec::new())
}

fn run_loop(body: &Graph, empty_scans: &[Value], inputs: &Inputs) -> Outcome<Vec<Value>> {
    let trips = inputs.optional(0).map_or(Ok(i64::MAX), Value::item)?;
    let condition = inputs.optional(1).cloned().unwrap_or_else(|| Value::scalar(1_i64));
    let mut state = vec![condition];
    state.extend(inputs.values.iter().skip(2).flatten().cloned());
    let mut scans = vec![Vec::new(); body.output_types.len() - state.len()];
    for trip in 0..trips {
        if !is_true(&state[0])? {
            break;
        }
        let mut results =
            body.run([&[Value::scalar(trip)], &state[..]].concat(), &inputs.captures)?;
        for (scan, slice) in scans.iter_mut().zip(results.split_off(state.len())) {
            scan.push(slice.reshaped(&[&[1], slice.shape()].concat())?);
        }
        state = results;
    }
    let stacked = scans.iter().zip(empty_scans).map(|(slices, empty)| match slices.is_empty() {
        true => Ok(empty.clone()),
        false => concatenate(&Vec::from_iter(slices), 0),
    });
    state.into_iter().skip(1).map(Ok).chain(stacked).collect()
}

fn is_true(condition: &Value) -> Outcome<bool> {
    Ok(condition.item::<i64>()? != 0)
}
