//! Operators between floats and the small integers that stand for them.

use super::binary::{ADD, SUBTRACT, zip};
use super::convolution::Convolution;
use super::matrix::multiply;
use super::{Operator, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::types::{self, BYTES};

pub(super) const OPERATORS: &[Operator] = &[
    operator("ConvInteger", 10, 2..=4, BYTES, conv_integer),
    operator("DequantizeLinear", 10, 2..=3, DEQUANTIZED, dequantize_linear),
    operator("DynamicQuantizeLinear", 11, 1..=1, FLOAT, dynamic_quantize_linear),
    operator("MatMulInteger", 10, 2..=4, BYTES, matmul_integer),
    operator("QuantizeLinear", 10, 2..=3, FLOAT, quantize_linear),
];

const FLOAT: Types = &[DataType::FLOAT];
const DEQUANTIZED: Types =
    &[DataType::INT8, DataType::UINT8, DataType::INT16, DataType::UINT16, DataType::INT32];
const QUANTIZED: Types = DEQUANTIZED.split_at(4).0;

/// Shapes a scale or a zero point to broadcast. It is one number, or a list along `axis`.
fn along(parameter: &Value, value: &Value, axis: i64) -> Outcome<Value> {
    if parameter.len() == 1 {
        return parameter.reshaped(&[]);
    }
    let axis = value.axis(axis)?;
    shape::expect("scale or zero point", parameter.shape(), &value.shape()[axis..=axis])?;
    parameter.reshaped(&shape::with_size(&vec![1; value.rank()], axis, parameter.len())?)
}

/// An input less its zero point, if it has one.
fn centred(inputs: &Inputs, index: usize, zero: usize, axis: i64) -> Outcome<Value> {
    let value = inputs.get(index)?;
    match inputs.optional(zero) {
        Some(zero) if zero.rank() > 1 => SUBTRACT.apply(value, &zero.broadcast(value.shape())?),
        Some(zero) => SUBTRACT.apply(value, &along(zero, value, axis)?),
        None => Ok(value.clone()),
    }
}

/// The axis of the scales.
fn scale_axis(node: &Node) -> Outcome<i64> {
    node.input_of(1, FLOAT)?;
    node.only_default("block_size", 0)?;
    Ok(node.int("axis")?.unwrap_or(1))
}

fn quantize(value: &Value, scale: &Value, zero: &Value, to: DataType) -> Outcome<Value> {
    let (least, greatest) = types::range(to);
    // The bound is beyond every quantized type, and makes NaN the least value.
    let steps =
        zip(value, scale, |x: f32, scale| (x / scale).max(-1e6).round_ties_even() as i32 as i64)?;
    ADD.apply(&steps, zero)?.map(|it: i64| it.clamp(least, greatest))
}

fn quantize_linear(node: &Node) -> Outcome<Kernel> {
    let axis = scale_axis(node)?;
    // This concerns only floats of 8 bits, which are refused by their type.
    node.int("saturate")?;
    node.only_default("precision", 0)?;
    let to = match (node.input(2), node.int("output_dtype")?) {
        (Ok(to), _) => to,
        (Err(_), None | Some(0)) => DataType::UINT8,
        (Err(_), Some(to)) => types::from_number(to).map_err(|it| format!("its output {it}"))?,
    };
    types::check(to, QUANTIZED).map_err(|reason| format!("its output {reason}"))?;
    Kernel::one(to, move |inputs| {
        let value = inputs.get(0)?;
        let zero =
            inputs.optional(2).map_or(Ok(Value::scalar(0_i64)), |it| along(it, value, axis))?;
        quantize(value, &along(inputs.get(1)?, value, axis)?, &zero, to)
    })
}

fn dequantize_linear(node: &Node) -> Outcome<Kernel> {
    let axis = scale_axis(node)?;
    node.only_default("output_dtype", 0)?;
    node.shared_type([0, 2])?;
    Kernel::one(DataType::FLOAT, move |inputs| {
        let steps =
            centred(inputs, 0, 2, axis)?.converted(DataType::INT32)?.converted(DataType::FLOAT)?;
        zip(&steps, &along(inputs.get(1)?, &steps, axis)?, |steps: f32, scale| steps * scale)
    })
}

fn dynamic_quantize_linear(_: &Node) -> Outcome<Kernel> {
    Kernel::many(vec![DataType::UINT8, DataType::FLOAT, DataType::UINT8], |inputs| {
        let value = inputs.get(0)?;
        let elements = value.elements::<f32>()?.iter().copied();
        let (least, greatest) =
            (elements.clone().fold(0.0, f32::min), elements.fold(0.0, f32::max));
        let scale = if least == greatest { 1.0 } else { (greatest - least) / 255.0 };
        let zero = Value::scalar((-least / scale).clamp(0.0, 255.0).round_ties_even() as i64);
        let scale = Value::scalar(scale);
        Ok(vec![quantize(value, &scale, &zero, DataType::UINT8)?, scale, zero])
    })
}

fn check_operands(node: &Node) -> Outcome {
    node.input_of(1, BYTES)?;
    node.shared_type([0, 2])?;
    node.shared_type([1, 3]).map(drop)
}

fn matmul_integer(node: &Node) -> Outcome<Kernel> {
    check_operands(node)?;
    Kernel::one(DataType::INT32, |inputs| {
        multiply(&centred(inputs, 0, 2, -2)?, &centred(inputs, 1, 3, -1)?)
    })
}

fn conv_integer(node: &Node) -> Outcome<Kernel> {
    check_operands(node)?;
    // ONNX Runtime's sums saturate for this pair on some processors.
    if (node.input(0)?, node.input(1)?) == (DataType::INT8, DataType::UINT8) {
        return Err("a twin lacks it for an int8 image with uint8 weights".to_owned());
    }
    let convolution = Convolution::read(node)?;
    Kernel::one(DataType::INT32, move |inputs| {
        convolution.apply(&centred(inputs, 0, 2, 1)?, &centred(inputs, 1, 3, 0)?)
    })
}
