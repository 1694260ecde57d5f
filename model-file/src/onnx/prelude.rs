//! What the operators are written with: nodes, values and their types.

pub(super) use crate::DataType;
pub(super) use crate::onnx::Outcome;
pub(super) use crate::onnx::node::{Inputs, Kernel, Node, lacks};
pub(super) use crate::onnx::types::{
    ANY, BOOL, FLOATS, INDICES, INTEGERS, NUMERIC, SINGLES, Types, WIDE,
};
pub(super) use crate::onnx::value::{Data, Element, Value};
