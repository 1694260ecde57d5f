//! The operators that a twin runs.
//!
//! RTen does the heavy work: products of matrices, convolutions, recurrent layers and most copying.
//! It reads ONNX files too, but narrows every type to 32 bits and passes over attributes that it
//! lacks. So the nodes are read here, and the arithmetic that needs exact types is done here.
//!
//! Add an operator, an attribute or a type only after comparing it with ONNX Runtime.

mod binary;
mod constants;
mod control;
mod convolution;
mod detection;
mod indexing;
mod layout;
mod matrix;
mod normalization;
mod padding;
mod pooling;
mod quantization;
mod recurrent;
mod reduction;
mod resize;
mod sampling;
mod unary;
mod window;

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::node::{Kernel, Node};
use super::types::{ANY, Types};
use super::{Outcome, proto};

const OPSETS: RangeInclusive<i64> = 6..=28;

/// The upper bound of an operator that takes any number of inputs.
const MANY: usize = usize::MAX;

struct Operator {
    name: &'static str,
    /// The first operator set in which a twin runs it.
    since: i64,
    /// How many inputs it needs, and how many it can take.
    inputs: RangeInclusive<usize>,
    /// What its first input may be.
    types: Types,
    plan: fn(&Node) -> Outcome<Kernel>,
}

const fn operator(
    name: &'static str,
    since: i64,
    inputs: RangeInclusive<usize>,
    types: Types,
    plan: fn(&Node) -> Outcome<Kernel>,
) -> Operator {
    Operator { name, since, inputs, types, plan }
}

const FAMILIES: &[&[Operator]] = &[
    binary::OPERATORS,
    constants::OPERATORS,
    control::OPERATORS,
    convolution::OPERATORS,
    detection::OPERATORS,
    indexing::OPERATORS,
    layout::OPERATORS,
    matrix::OPERATORS,
    normalization::OPERATORS,
    padding::OPERATORS,
    pooling::OPERATORS,
    quantization::OPERATORS,
    recurrent::OPERATORS,
    reduction::OPERATORS,
    resize::OPERATORS,
    sampling::OPERATORS,
    unary::OPERATORS,
];

/// The kernel of a node, or what a twin lacks to run it.
pub fn kernel(node: &Node) -> Outcome<Kernel> {
    if !proto::is_standard(&node.proto.domain) {
        return Err(format!("a twin lacks the operators of the domain {:?}", node.proto.domain));
    }
    let operator = find(&node.proto.op_type).ok_or("a twin lacks this operator")?;
    let (first, last, opset) = (operator.since.max(*OPSETS.start()), *OPSETS.end(), node.opset);
    if !(first..=last).contains(&opset) {
        return Err(format!("a twin runs it in operator sets {first} to {last}, not in {opset}"));
    }
    if node.inputs.len() > *operator.inputs.end() {
        return Err(format!("a twin takes at most {} inputs for it", operator.inputs.end()));
    }
    for index in 0..*operator.inputs.start() {
        node.input(index)?;
    }
    if node.has_input(0) {
        node.input_of(0, operator.types)?;
    }
    let kernel = (operator.plan)(node)?;
    node.check_all_were_asked()?;
    Ok(kernel)
}

/// Whether ONNX Runtime widens the `float16` inputs of this operator on a CPU.
pub fn computes_in_float32(name: &str) -> bool {
    match name {
        "Equal" | "Pad" | "ReduceMax" | "ReduceMin" | "Tile" | "Trilu" => true,
        "Clip" | "Dropout" | "LayerNormalization" | "Max" | "Min" | "Mod" | "Round" => false,
        // The others that take any type only move or convert elements.
        _ => find(name).is_some_and(|operator| operator.types != ANY),
    }
}

fn find(name: &str) -> Option<&'static Operator> {
    FAMILIES.iter().copied().flatten().find(|operator| operator.name == name)
}

/// RTen does not export the type of its errors.
fn from_rten<T>(result: Result<T, impl Display>) -> Outcome<T> {
    result.map_err(|error| error.to_string())
}
