//! Recurrent layers with their usual activations.

use rten::BufferPool;
use rten::ops::Direction;
use rten_tensor::NdTensorView;

use super::layout::{concatenate, cut};
use super::{Operator, from_rten, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] =
    &[operator("GRU", 7, 3..=6, SINGLES, gru), operator("LSTM", 7, 3..=8, SINGLES, lstm)];

const SEQUENCE: usize = 0;
const LENGTHS: usize = 4;
const FIRST_HIDDEN: usize = 5;
const FIRST_CELL: usize = 6;
const PEEPHOLES: usize = 7;

/// Runs a layer over sequences that all have the full length.
type Layer = fn(Direction, &Inputs) -> Outcome<Vec<Value>>;

fn gru(node: &Node) -> Outcome<Kernel> {
    if !node.flag("linear_before_reset", false)? {
        return Err(lacks("linear_before_reset", 0));
    }
    recurrent(node, &["Sigmoid", "Tanh"], 2, |direction, inputs| {
        let (sequence, weights) = (input(inputs, SEQUENCE)?, input(inputs, 1)?);
        let (recurrent, bias) = (input(inputs, 2)?, optional(inputs, 3)?);
        let (hidden, pool) = (optional(inputs, FIRST_HIDDEN)?, &BufferPool::new());
        let outputs =
            rten::ops::gru(pool, direction, sequence, weights, recurrent, bias, hidden, true);
        Ok(from_rten(outputs)?.into_iter().map(Value::from).collect())
    })
}

fn lstm(node: &Node) -> Outcome<Kernel> {
    node.only_default("input_forget", 0)?;
    if node.has_input(PEEPHOLES) {
        return Err("a twin lacks peepholes".to_owned());
    }
    recurrent(node, &["Sigmoid", "Tanh", "Tanh"], 3, |direction, inputs| {
        let outputs = rten::ops::lstm(
            &BufferPool::new(),
            direction,
            input(inputs, SEQUENCE)?,
            input(inputs, 1)?,
            input(inputs, 2)?,
            optional(inputs, 3)?,
            optional(inputs, FIRST_HIDDEN)?,
            optional(inputs, FIRST_CELL)?,
        );
        Ok(from_rten(outputs)?.into_iter().map(Value::from).collect())
    })
}

/// `activations` are the defaults for one direction.
fn recurrent(node: &Node, activations: &[&str], outputs: usize, layer: Layer) -> Outcome<Kernel> {
    use Direction::*;
    // The weights imply this.
    node.int("hidden_size")?;
    node.only_default("layout", 0)?;
    let options = [("forward", Forward), ("reverse", Reverse), ("bidirectional", Bidirectional)];
    let direction = node.choice("direction", &options)?;
    let usual = activations.repeat(direction.num_directions());
    if let Some(given) = node.texts("activations")?.filter(|given| *given != usual) {
        return Err(lacks("activations", given));
    }
    let data_type = node.shared_type([SEQUENCE, 1, 2, 3, FIRST_HIDDEN, FIRST_CELL])?;
    Kernel::many(vec![data_type; outputs], move |inputs| {
        let (sequence, weights) = (inputs.get(SEQUENCE)?.shape(), inputs.get(1)?.shape());
        let (&[steps, batch, width], &[ways, gates, _]) = (sequence, weights) else {
            return Err(format!("its sequence {sequence:?} and weights {weights:?} need 3 axes"));
        };
        if shape::count(&[steps, batch, ways, gates])? == 0 || width == 0 {
            return Err(format!("its sequence {sequence:?} or its weights {weights:?} are empty"));
        }
        let Some(lengths) = inputs.optional(LENGTHS) else { return layer(direction, inputs) };
        shape::expect("sequence lengths", lengths.shape(), &[batch])?;
        let mut results = Vec::new();
        for (index, length) in shape::sizes(lengths.elements()?)?.into_iter().enumerate() {
            results.push(one_sequence(inputs, index, length, |it| layer(direction, it))?);
        }
        // The batch is the last axis but one of every output.
        let join = |output: usize| {
            let parts = Vec::from_iter(results.iter().map(|it: &Vec<Value>| &it[output]));
            concatenate(&parts, parts[0].axis(-2)?)
        };
        (0..outputs).map(join).collect()
    })
}

/// Runs the start of one sequence of the batch. The steps after its end give zeros.
fn one_sequence(
    inputs: &Inputs,
    index: usize,
    length: usize,
    layer: impl Fn(&Inputs) -> Outcome<Vec<Value>>,
) -> Outcome<Vec<Value>> {
    let (steps, batch) = (inputs.get(SEQUENCE)?.shape()[0], inputs.get(SEQUENCE)?.shape()[1]);
    if !(1..=steps).contains(&length) {
        return Err(format!("the sequence length {length} is not from 1 to {steps}"));
    }
    let mut values = inputs.values.clone();
    values[SEQUENCE] = Some(cut(inputs.get(SEQUENCE)?, 0, 0..length)?);
    for (at, value) in values.iter_mut().enumerate() {
        if let (SEQUENCE | FIRST_HIDDEN | FIRST_CELL, Some(value)) = (at, value) {
            if value.shape().get(1) != Some(&batch) {
                return Err(format!("its input {at} is not for a batch of {batch}"));
            }
            *value = cut(value, 1, index..index + 1)?;
        }
    }
    let mut outputs = layer(&Inputs { values, captures: Vec::new() })?;
    let rest = shape::with_size(outputs[0].shape(), 0, steps - length)?;
    outputs[0] = concatenate(&[&outputs[0], &Value::scalar(0_f32).broadcast(&rest)?], 0)?;
    Ok(outputs)
}

fn optional<const N: usize>(
    inputs: &Inputs,
    index: usize,
) -> Outcome<Option<NdTensorView<'_, f32, N>>> {
    inputs.optional(index).map(|_| input(inputs, index)).transpose()
}

fn input<const N: usize>(inputs: &Inputs, index: usize) -> Outcome<NdTensorView<'_, f32, N>> {
    let view = inputs.get(index)?.view()?;
    view.into_rank().map_err(|_| format!("its input {index} does not have {N} axes"))
}
