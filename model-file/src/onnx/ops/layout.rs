//! Operators that reshape, join or cut tensors.

use std::ops::Range;

use rten::BufferPool;
use rten_tensor::prelude::*;

use super::indexing::take;
use super::{MANY, Operator, from_rten, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Concat", 4, 1..=MANY, ANY, concat),
    operator("DepthToSpace", 1, 1..=1, ANY, depth_to_space),
    operator("Dropout", 7, 1..=3, FLOATS, dropout),
    operator("Expand", 8, 2..=2, ANY, expand),
    operator("Flatten", 1, 1..=1, ANY, flatten),
    operator("Identity", 1, 1..=1, ANY, |node| {
        Kernel::one(node.input(0)?, |it| it.get(0).cloned())
    }),
    operator("Reshape", 5, 2..=2, ANY, reshape),
    operator("Slice", 1, 1..=5, ANY, slice),
    operator("SpaceToDepth", 1, 1..=1, ANY, space_to_depth),
    operator("Split", 2, 1..=2, ANY, split),
    operator("Squeeze", 1, 1..=2, ANY, squeeze),
    operator("Tile", 6, 2..=2, ANY, tile),
    operator("Transpose", 1, 1..=1, ANY, transpose),
    operator("Unsqueeze", 1, 1..=2, ANY, unsqueeze),
];

pub fn concatenate(parts: &[&Value], axis: usize) -> Outcome<Value> {
    let first = parts.first().ok_or("it has nothing to join")?;
    let sizes = parts.iter().filter_map(|part| part.shape().get(axis));
    shape::with_size(first.shape(), axis, sizes.fold(0, |sum, it| it.saturating_add(sum)))?;
    with_element!(first, T => {
        let views = parts.iter().map(|part| part.view::<T>()).collect::<Outcome<Vec<_>>>()?;
        Ok(from_rten(rten::ops::concat(&BufferPool::new(), &views, axis as isize))?.into())
    })
}

/// `range` must lie within the axis.
pub fn cut(value: &Value, axis: usize, range: Range<usize>) -> Outcome<Value> {
    with_element!(value, T => Ok(value.view::<T>()?.slice_axis(axis, range).to_tensor().into()))
}

fn concat(node: &Node) -> Outcome<Kernel> {
    let axis = required("axis", node.int("axis")?)?;
    Kernel::one(node.only_type()?, move |inputs| {
        // ONNX Runtime lets the other axes of an empty part differ.
        let mut parts = Vec::from_iter(inputs.all().filter(|part| part.len() > 0));
        if parts.is_empty() {
            parts.extend(inputs.all());
        }
        concatenate(&parts, parts[0].axis(axis)?)
    })
}

/// The size of a block, and whether a channel's blocks lie together in the deep tensor.
fn blocks(node: &Node) -> Outcome<(usize, bool)> {
    let size = shape::size(required("blocksize", node.int("blocksize")?)?)?;
    if size == 0 {
        return Err(lacks("blocksize", size));
    }
    shape::count(&[size, size])?;
    Ok((size, node.choice("mode", &[("DCR", false), ("CRD", true)])?))
}

fn four_axes(value: &Value) -> Outcome<[usize; 4]> {
    value.shape().try_into().map_err(|_| format!("the shape {:?} is not NCHW", value.shape()))
}

fn depth_to_space(node: &Node) -> Outcome<Kernel> {
    let (block, is_crd) = blocks(node)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let [batch, depth, height, width] = four_axes(value)?;
        let channels = depth / (block * block);
        let (parts, order) = match is_crd {
            true => ([batch, channels, block, block, height, width], [0, 1, 4, 2, 5, 3]),
            false => ([batch, block, block, channels, height, width], [0, 3, 4, 1, 5, 2]),
        };
        let moved = value.reshaped(&parts)?.permuted(&order)?;
        moved.reshaped(&[batch, channels, height * block, width * block])
    })
}

fn space_to_depth(node: &Node) -> Outcome<Kernel> {
    let (block, is_crd) = blocks(node)?;
    let order = if is_crd { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let [batch, channels, height, width] = four_axes(value)?;
        let (height, width) = (height / block, width / block);
        let parts = value.reshaped(&[batch, channels, height, block, width, block])?;
        parts.permuted(&order)?.reshaped(&[batch, channels * block * block, height, width])
    })
}

fn dropout(node: &Node) -> Outcome<Kernel> {
    // Nothing is dropped outside training, so these have no effect.
    node.float("ratio")?;
    node.int("seed")?;
    // Before operator set 12, the mask means nothing outside training.
    let mut outputs = vec![node.input(0)?];
    outputs.extend((node.opset >= 12).then_some(DataType::BOOL));
    Kernel::many(outputs, |inputs| {
        let is_training = inputs.optional(2).map_or(Ok(0_i64), Value::item)? != 0;
        if is_training && inputs.optional(1).is_none_or(|ratio| *ratio.doubles() != [0.0]) {
            return Err("a twin does not drop at random, as training does".to_owned());
        }
        let value = inputs.get(0)?;
        Ok(vec![value.clone(), Value::scalar(1_i64).broadcast(value.shape())?])
    })
}

fn expand(node: &Node) -> Outcome<Kernel> {
    Kernel::one(node.input(0)?, |inputs| {
        let (value, sizes) = (inputs.get(0)?, shape::sizes(inputs.get(1)?.elements()?)?);
        value.broadcast(&shape::broadcast(value.shape(), &sizes)?)
    })
}

fn flatten(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?.unwrap_or(1);
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let axis = if axis == value.rank() as i64 { value.rank() } else { value.axis(axis)? };
        as_matrix(value, axis)
    })
}

/// The axes before `axis` become the rows, and the others the columns.
pub fn as_matrix(value: &Value, axis: usize) -> Outcome<Value> {
    let (rows, columns) = value.shape().split_at(axis);
    value.reshaped(&[rows.iter().product(), columns.iter().product()])
}

fn reshape(node: &Node) -> Outcome<Kernel> {
    let allows_zero = node.flag("allowzero", false)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let (value, given) = (inputs.get(0)?, inputs.get(1)?.elements::<i64>()?);
        let misfit = || format!("the elements of {:?} do not make {given:?}", value.shape());
        let (mut shape, mut open) = (Vec::new(), None);
        for (axis, &size) in given.iter().enumerate() {
            shape.push(match size {
                0 if !allows_zero => *value.shape().get(axis).ok_or_else(misfit)?,
                -1 if open.replace(axis).is_none() => 1,
                size => shape::size(size)?,
            });
        }
        if let Some(axis) = open {
            shape[axis] = match shape::count(&shape)? {
                // ONNX Runtime leaves the empty axes of both sides out of the division.
                0 => filled(value.shape()) / filled(&shape),
                others => value.len() / others,
            };
        }
        value.reshaped(&shape)
    })
}

fn filled(shape: &[usize]) -> usize {
    shape.iter().filter(|size| **size > 0).product()
}

fn slice(node: &Node) -> Outcome<Kernel> {
    let (starts, ends) = (node.list("starts", 10, 1)?, node.list("ends", 10, 2)?);
    let axes = node.list("axes", 10, 3)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let mut value = inputs.get(0)?.clone();
        let starts = required("starts", starts.get(inputs)?)?;
        let ends = required("ends", ends.get(inputs)?)?;
        let first_axes = Vec::from_iter(0..starts.len() as i64);
        let axes = shape::axes(axes.get(inputs)?.unwrap_or(&first_axes), value.rank())?;
        let ones = vec![1; starts.len()];
        let steps = inputs.optional(4).map_or(Ok(&ones[..]), Value::elements)?;
        if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3] {
            return Err("its starts, ends, axes and steps differ in length".to_owned());
        }
        for (at, &axis) in axes.iter().enumerate() {
            value = slice_axis(&value, axis, starts[at], ends[at], steps[at])?;
        }
        Ok(value)
    })
}

fn slice_axis(value: &Value, axis: usize, start: i64, end: i64, step: i64) -> Outcome<Value> {
    let size = value.shape()[axis] as i64;
    // ONNX Runtime reads the greatest integer as "to the end" in either direction.
    let is_open = end == i64::MAX || end == i64::from(i32::MAX);
    let [start, end] = [start, end].map(|at| if at < 0 { at + size } else { at });
    let stride = step.unsigned_abs().min(size as u64 + 1) as usize;
    let forward = start.clamp(0, size)..end.clamp(start.clamp(0, size), size);
    match step {
        0 => Err("its step is zero".to_owned()),
        1 => cut(value, axis, forward.start as usize..forward.end as usize),
        2.. => take(value, axis, forward.step_by(stride).collect()),
        _ => {
            let last = if is_open { 0 } else { end.clamp(-1, size) + 1 };
            take(value, axis, (last..=start.max(0).min(size - 1)).rev().step_by(stride).collect())
        }
    }
}

fn split(node: &Node) -> Outcome<Kernel> {
    let (axis, sizes) = (node.int("axis")?.unwrap_or(0), node.list("split", 13, 1)?);
    let parts = node.proto.outputs.len();
    let stated = node.int("num_outputs")?;
    if parts == 0 || stated.is_some_and(|stated| stated != parts as i64) {
        return Err(format!("it has {parts} outputs, which is not the number of its parts"));
    }
    Kernel::many(vec![node.input(0)?; parts], move |inputs| {
        let value = inputs.get(0)?;
        let axis = value.axis(axis)?;
        let whole = value.shape()[axis];
        let sizes = match sizes.get(inputs)?.filter(|sizes| !sizes.is_empty()) {
            Some(sizes) => shape::sizes(sizes)?,
            None if stated.is_none() => vec![whole / parts; parts],
            None => {
                let part = whole.div_ceil(parts);
                (0..parts).map(|at| part.min(whole.saturating_sub(at * part))).collect()
            }
        };
        if sizes.len() != parts || sizes.iter().fold(0, |sum, it| it.saturating_add(sum)) != whole {
            return Err(format!("{sizes:?} does not split {whole} into {parts} parts"));
        }
        let mut end = 0;
        let part = |size| {
            end += size;
            cut(value, axis, end - size..end)
        };
        sizes.into_iter().map(part).collect()
    })
}

fn squeeze(node: &Node) -> Outcome<Kernel> {
    let axes = node.list("axes", 13, 1)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let axes = axes.get(inputs)?.unwrap_or_default().iter().map(|&axis| value.axis(axis));
        let axes = axes.collect::<Outcome<Vec<_>>>()?;
        let mut shape = Vec::new();
        for (axis, &size) in value.shape().iter().enumerate() {
            match (axes.contains(&axis), size) {
                (true, 1) => {}
                (true, _) => return Err(format!("axis {axis} has size {size}, and not 1")),
                (false, 1) if axes.is_empty() => {}
                (false, _) => shape.push(size),
            }
        }
        value.reshaped(&shape)
    })
}

fn unsqueeze(node: &Node) -> Outcome<Kernel> {
    let axes = node.list("axes", 13, 1)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let (value, axes) = (inputs.get(0)?, required("axes", axes.get(inputs)?)?);
        let mut axes = shape::axes(axes, value.rank() + axes.len())?;
        axes.sort_unstable();
        let mut shape = value.shape().to_vec();
        for axis in axes {
            shape.insert(axis, 1);
        }
        value.reshaped(&shape)
    })
}

fn tile(node: &Node) -> Outcome<Kernel> {
    Kernel::one(node.input(0)?, |inputs| {
        let mut value = inputs.get(0)?.clone();
        let repeats = shape::sizes(inputs.get(1)?.elements()?)?;
        shape::expect("repeats", &[repeats.len()], &[value.rank()])?;
        for (axis, &times) in repeats.iter().enumerate() {
            let shape = value.shape();
            let tiled = shape::with_size(shape, axis, shape[axis].saturating_mul(times))?;
            let rows = as_matrix(&value, axis)?;
            let (outer, inner) = (rows.shape()[0], rows.shape()[1]);
            let copies = rows.reshaped(&[outer, 1, inner])?.broadcast(&[outer, times, inner])?;
            value = copies.reshaped(&tiled)?;
        }
        Ok(value)
    })
}

fn transpose(node: &Node) -> Outcome<Kernel> {
    let order = node.ints("perm")?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let order = match &order {
            Some(order) => shape::axes(order, value.rank())?,
            None => (0..value.rank()).rev().collect(),
        };
        shape::expect("perm", &[order.len()], &[value.rank()])?;
        value.permuted(&order)
    })
}
