//! Operators that scale elements by statistics of their neighbours.

use std::cmp::Ordering;

use super::binary::{ADD, MULTIPLY};
use super::layout::as_matrix;
use super::reduction::{Lanes, best_index, kept_shape, l1, max, mean, squares, sum};
use super::{Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] = &[
    operator("BatchNormalization", 7, 5..=5, FLOATS, batch),
    operator("GroupNormalization", 21, 3..=3, SINGLES, group),
    operator("Hardmax", 1, 1..=1, SINGLES, |node| along_axis(node, hardmax)),
    operator("InstanceNormalization", 6, 3..=3, SINGLES, |node| by_groups(node, None)),
    operator("LayerNormalization", 1, 2..=3, FLOATS, layer),
    operator("LogSoftmax", 1, 1..=1, FLOATS, |node| along_axis(node, log_softmax)),
    operator("LpNormalization", 1, 1..=1, FLOATS, unit_norm),
    operator("LRN", 1, 1..=1, SINGLES, local_response),
    operator("RMSNormalization", 23, 2..=2, FLOATS, root_mean_square),
    operator("Softmax", 1, 1..=1, FLOATS, |node| along_axis(node, softmax)),
];

/// Before operator set 13, all the axes from `axis` on count as one.
fn along_axis(node: &Node, function: fn(&mut [f64])) -> Outcome<Kernel> {
    let flattens = node.opset < 13;
    let axis = node.int("axis")?.unwrap_or(if flattens { 1 } else { -1 });
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let axis = value.axis(axis)?;
        let end = if flattens { value.rank() } else { axis + 1 };
        Lanes::of_doubles(value, &Vec::from_iter(axis..end))?.update(&function)
    })
}

fn change(lane: &mut [f64], function: impl Fn(f64) -> f64) {
    for element in lane {
        *element = function(*element);
    }
}

fn softmax(lane: &mut [f64]) {
    let greatest = max(lane);
    change(lane, |it| (it - greatest).exp());
    let total = sum(lane);
    change(lane, |it| it / total);
}

fn log_softmax(lane: &mut [f64]) {
    let greatest = max(lane);
    let total: f64 = lane.iter().map(|it| (it - greatest).exp()).sum();
    change(lane, |it| it - greatest - total.ln());
}

fn hardmax(lane: &mut [f64]) {
    let best = best_index(lane, Ordering::Greater, false);
    lane.fill(0.0);
    lane[best] = 1.0;
}

fn inverse_deviation(lane: &[f64], epsilon: f64) -> f64 {
    let mean = mean(lane);
    let variance = lane.iter().map(|it| (it - mean) * (it - mean)).sum::<f64>() / lane.len() as f64;
    (variance + epsilon).sqrt().recip()
}

fn standardize(lane: &mut [f64], epsilon: f64) {
    let (mean, factor) = (mean(lane), inverse_deviation(lane, epsilon));
    change(lane, |it| (it - mean) * factor);
}

/// Applies the scale in input 1 and the bias in input 2, once `align` has made them broadcast.
fn scale_and_shift(
    mut value: Value,
    inputs: &Inputs,
    align: impl Fn(&Value) -> Outcome<Value>,
) -> Outcome<Value> {
    for (index, arithmetic) in [(1, MULTIPLY), (2, ADD)] {
        if let Some(operand) = inputs.optional(index) {
            let operand = align(operand)?.converted(DataType::DOUBLE)?.broadcast(value.shape())?;
            value = arithmetic.apply(&value, &operand)?;
        }
    }
    Ok(value)
}

fn batch(node: &Node) -> Outcome<Kernel> {
    let epsilon = node.float_or("epsilon", 1e-5)?;
    // Only training uses the momentum.
    node.float("momentum")?;
    node.only_default("training_mode", 0)?;
    node.only_default("spatial", 1)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let channels = value.shape().get(1).copied().unwrap_or(1);
        let parameter = |index| -> Outcome<_> {
            shape::expect("parameters", inputs.get(index)?.shape(), &[channels])?;
            Ok(inputs.get(index)?.doubles())
        };
        let (scale, bias) = (parameter(1)?, parameter(2)?);
        let (mean, variance) = (parameter(3)?, parameter(4)?);
        let mut elements = value.doubles().into_owned();
        let plane: usize = value.shape().iter().skip(2).product();
        for (lane, at) in elements.chunks_mut(plane.max(1)).zip((0..channels).cycle()) {
            let factor = scale[at] / (variance[at] + epsilon).sqrt();
            change(lane, |it| (it - mean[at]) * factor + bias[at]);
        }
        Value::new(value.shape(), elements)
    })
}

fn group(node: &Node) -> Outcome<Kernel> {
    node.only_default("stash_type", 1)?;
    by_groups(node, Some(shape::size(required("num_groups", node.int("num_groups")?)?)?))
}

/// With no number of groups, each channel is one.
fn by_groups(node: &Node, groups: Option<usize>) -> Outcome<Kernel> {
    let epsilon = node.float_or("epsilon", 1e-5)?;
    Kernel::one(node.only_type()?, move |inputs| {
        let value = inputs.get(0)?;
        let (batch, channels, space) = shape::image(value.shape())?;
        let groups = groups.unwrap_or(channels);
        let per_group = channels.checked_div(groups).unwrap_or(0);
        let grouped = value.reshaped(&[batch, groups, per_group * shape::count(space)?])?;
        let normal = Lanes::of_doubles(&grouped, &[2])?.update(&|it| standardize(it, epsilon))?;
        let per_channel = [&[channels], &vec![1; space.len()][..]].concat();
        scale_and_shift(normal.reshaped(value.shape())?, inputs, |it| it.reshaped(&per_channel))
    })
}

/// The first normalized axis, and the epsilon.
fn trailing_axes(node: &Node) -> Outcome<(i64, f64)> {
    node.only_default("stash_type", 1)?;
    Ok((node.int("axis")?.unwrap_or(-1), node.float_or("epsilon", 1e-5)?))
}

fn layer(node: &Node) -> Outcome<Kernel> {
    let (axis, epsilon) = trailing_axes(node)?;
    Kernel::many(vec![node.only_type()?, DataType::FLOAT, DataType::FLOAT], move |inputs| {
        let value = inputs.get(0)?;
        let axes = Vec::from_iter(value.axis(axis)?..value.rank());
        let (lanes, kept) = (Lanes::of_doubles(value, &axes)?, kept_shape(value, &axes));
        let normal = lanes.update(&|lane| standardize(lane, epsilon))?;
        Ok(vec![
            scale_and_shift(normal, inputs, |it| Ok(it.clone()))?,
            lanes.reduce(&mean)?.reshaped(&kept)?,
            lanes.reduce(&|lane| inverse_deviation(lane, epsilon))?.reshaped(&kept)?,
        ])
    })
}

fn root_mean_square(node: &Node) -> Outcome<Kernel> {
    let (axis, epsilon) = trailing_axes(node)?;
    Kernel::one(node.only_type()?, move |inputs| {
        let value = inputs.get(0)?;
        let rows = as_matrix(value, value.axis(axis)?)?;
        let normal = Lanes::of_doubles(&rows, &[1])?.update(&|lane| {
            let root = (squares(lane) / lane.len() as f64 + epsilon).sqrt();
            change(lane, |it| it / root);
        })?;
        scale_and_shift(normal.reshaped(value.shape())?, inputs, |it| Ok(it.clone()))
    })
}

fn unit_norm(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?.unwrap_or(-1);
    let norm: fn(&[f64]) -> f64 = match node.int("p")?.unwrap_or(2) {
        1 => l1,
        2 => |lane| squares(lane).sqrt(),
        other => return Err(lacks("p", other)),
    };
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        Lanes::of_doubles(value, &[value.axis(axis)?])?.update(&|lane| {
            let norm = norm(lane);
            change(lane, |it| if norm == 0.0 { 0.0 } else { it / norm });
        })
    })
}

fn local_response(node: &Node) -> Outcome<Kernel> {
    let size = shape::size(required("size", node.int("size")?)?)?;
    if size.is_multiple_of(2) {
        return Err(lacks("size", size));
    }
    let (alpha, beta) = (node.float_or("alpha", 1e-4)?, node.float_or("beta", 0.75)?);
    let bias = node.float_or("bias", 1.0)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        Lanes::of_doubles(value, &[value.axis(1)?])?.update(&|lane: &mut [f64]| {
            let old = lane.to_vec();
            for (at, element) in lane.iter_mut().enumerate() {
                let near = &old[at.saturating_sub(size / 2)..old.len().min(at + size / 2 + 1)];
                *element /= (bias + alpha / size as f64 * squares(near)).powf(beta);
            }
        })
    })
}
