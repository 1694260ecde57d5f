//! Adding elements at the ends of axes, or removing them.

use std::ops::Range;

use super::indexing::take;
use super::layout::{concatenate, cut};
use super::{Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] = &[operator("Pad", 2, 1..=4, ANY, pad)];

#[derive(Clone, Copy)]
enum Fill {
    Constant,
    Copies(Source),
}

/// From a position and the size of the axis, the element that is copied there.
type Source = fn(i64, i64) -> i64;

fn reflect(at: i64, size: i64) -> i64 {
    size - 1 - (at.rem_euclid((2 * size - 2).max(1)) - (size - 1)).abs()
}

fn pad(node: &Node) -> Outcome<Kernel> {
    use Fill::*;
    let modes = [
        ("constant", Constant),
        ("edge", Copies(|at, size| at.clamp(0, size - 1))),
        ("reflect", Copies(reflect)),
        ("wrap", Copies(i64::rem_euclid)),
    ];
    let (fill, pads) = (node.choice("mode", &modes)?, node.list("pads", 11, 1)?);
    let data_type = node.shared_type([0, 2])?;
    let default = if node.opset < 11 { node.float_or("value", 0.0)? } else { 0.0 };
    let default = Value::scalar(default).converted(data_type)?;
    Kernel::one(data_type, move |inputs| {
        let mut value = inputs.get(0)?.clone();
        let pads = required("pads", pads.get(inputs)?)?;
        let constant = inputs.optional(2).unwrap_or(&default).reshaped(&[])?;
        let axes = match inputs.optional(3) {
            Some(axes) => shape::axes(axes.elements()?, value.rank())?,
            None => (0..value.rank()).collect(),
        };
        shape::expect("pads", &[pads.len()], &[2 * axes.len()])?;
        for (index, &axis) in axes.iter().enumerate() {
            let amounts = [pads[index], pads[axes.len() + index]];
            if amounts != [0, 0] {
                value = match fill {
                    Constant => pad_with_constant(&value, axis, amounts, &constant)?,
                    Copies(source) => pad_with_copies(&value, axis, amounts, source)?,
                };
            }
        }
        Ok(value)
    })
}

/// What remains of an axis once the negative amounts are removed from it.
fn remainder(size: usize, amounts: [i64; 2]) -> Outcome<Range<usize>> {
    let [start, end] = amounts.map(|amount| shape::size(amount.min(0).saturating_neg()));
    let (start, end) = (start?, end?);
    if start + end > size {
        return Err(format!("the pads {amounts:?} remove more than an axis of size {size}"));
    }
    Ok(start..size - end)
}

fn pad_with_constant(
    value: &Value,
    axis: usize,
    amounts: [i64; 2],
    constant: &Value,
) -> Outcome<Value> {
    let border = |amount: i64| {
        constant.broadcast(&shape::with_size(value.shape(), axis, shape::size(amount.max(0))?)?)
    };
    let padded = concatenate(&[&border(amounts[0])?, value, &border(amounts[1])?], axis)?;
    cut(&padded, axis, remainder(padded.shape()[axis], amounts)?)
}

fn pad_with_copies(
    value: &Value,
    axis: usize,
    amounts: [i64; 2],
    source: Source,
) -> Outcome<Value> {
    let kept = cut(value, axis, remainder(value.shape()[axis], amounts)?)?;
    let [before, after] = [shape::size(amounts[0].max(0))?, shape::size(amounts[1].max(0))?];
    let size = kept.shape()[axis];
    if size == 0 && before + after > 0 {
        return Err(format!("axis {axis} has no elements to pad with"));
    }
    shape::with_size(value.shape(), axis, before + size + after)?;
    let positions = -(before as i64)..(size + after) as i64;
    take(&kept, axis, positions.map(|at| source(at, size as i64)).collect())
}
