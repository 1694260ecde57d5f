//! Operators that read or write the elements that indices name.

use rten::BufferPool;
use rten_tensor::{AsView, Tensor};

use super::binary::{ADD, Arithmetic, MAX, MIN, MULTIPLY};
use super::{Operator, from_rten, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Compress", 9, 2..=2, ANY, compress),
    operator("Gather", 1, 2..=2, ANY, gather),
    operator("GatherElements", 11, 2..=2, ANY, gather_elements),
    operator("GatherND", 11, 2..=2, ANY, gather_slices),
    operator("NonZero", 9, 1..=1, ANY, non_zero),
    operator("ReverseSequence", 10, 2..=2, ANY, reverse_sequence),
    operator("Scatter", 9, 3..=3, ANY, scatter_elements),
    operator("ScatterElements", 11, 3..=3, ANY, scatter_elements),
    operator("ScatterND", 11, 3..=3, ANY, scatter_slices),
    operator("Trilu", 14, 1..=2, ANY, triangle),
];

/// The slices at these indices of an axis.
pub fn take(value: &Value, axis: usize, indices: Vec<i64>) -> Outcome<Value> {
    let shape = shape::with_size(value.shape(), axis, indices.len())?;
    // An index that lies within an axis fits in 32 bits.
    let narrow = |index| shape::index(index, value.shape()[axis]).map(|index| index as i32);
    let indices = Tensor::from_vec(indices.into_iter().map(narrow).collect::<Outcome<_>>()?);
    with_element!(value, T => {
        if shape.contains(&0) {
            return Value::new::<T>(&shape, Vec::new());
        }
        let (pool, view) = (BufferPool::new(), value.view::<T>()?);
        Ok(from_rten(rten::ops::gather(&pool, view, axis as isize, indices.view()))?.into())
    })
}

/// The elements at these offsets, each of which must lie within the tensor.
fn pick(value: &Value, shape: &[usize], offsets: &[usize]) -> Outcome<Value> {
    with_element!(value, T => {
        let elements = value.elements::<T>()?;
        Value::new(shape, offsets.iter().map(|&offset| elements[offset]).collect())
    })
}

fn compress(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?;
    node.input_of(1, BOOL)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let value = if axis.is_some() { value.clone() } else { value.reshaped(&[value.len()])? };
        let axis = value.axis(axis.unwrap_or(0))?;
        let flags = inputs.get(1)?.elements::<i64>()?.iter().zip(0..value.shape()[axis] as i64);
        take(&value, axis, flags.filter(|(flag, _)| **flag != 0).map(|(_, at)| at).collect())
    })
}

fn gather(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?.unwrap_or(0);
    node.input_of(1, INDICES)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let (value, indices) = (inputs.get(0)?, inputs.get(1)?);
        let axis = value.axis(axis)?;
        let shape = [&value.shape()[..axis], indices.shape(), &value.shape()[axis + 1..]].concat();
        take(value, axis, indices.elements()?.to_vec())?.reshaped(&shape)
    })
}

/// The offset that each index names along `axis`, with its own place on the other axes.
fn element_offsets(value: &Value, indices: &Value, axis: i64) -> Outcome<Vec<usize>> {
    let (shape, places, axis) = (value.shape(), indices.shape(), value.axis(axis)?);
    let is_within = |other: usize| other == axis || places[other] <= shape[other];
    if places.len() != shape.len() || !(0..shape.len()).all(is_within) {
        return Err(format!("indices of shape {places:?} do not fit the shape {shape:?}"));
    }
    let offset = |(at, &index): (usize, &i64)| {
        let index = shape::index(index, shape[axis])?;
        let place = |on| if on == axis { index } else { shape::coordinate(places, on, at) };
        Ok((0..shape.len()).fold(0, |offset, on| offset * shape[on] + place(on)))
    };
    indices.elements()?.iter().enumerate().map(offset).collect()
}

/// The shape and the offsets of the slices that the last axis of `indices` names. The first
/// `batch_axes` axes of both tensors run together.
fn slice_offsets(
    value: &Value,
    indices: &Value,
    batch_axes: usize,
) -> Outcome<(Vec<usize>, Vec<usize>)> {
    let (shape, places) = (value.shape(), indices.shape());
    let misfit = || format!("indices of shape {places:?} do not fit the shape {shape:?}");
    let (&depth, outer) = places.split_last().ok_or_else(misfit)?;
    let (named, inner) = shape.split_at_checked(batch_axes + depth).ok_or_else(misfit)?;
    let (batches, named) = named.split_at(batch_axes);
    let per_batch: usize = outer.strip_prefix(batches).ok_or_else(misfit)?.iter().product();
    let (result, slice) = ([outer, inner].concat(), inner.iter().product::<usize>());
    let mut offsets = Vec::with_capacity(shape::count(&result)?);
    let indices = indices.elements::<i64>()?;
    for at in 0..outer.iter().product() {
        let mut start = at / per_batch;
        for (&index, &size) in indices[at * depth..].iter().zip(named) {
            start = start * size + shape::index(index, size)?;
        }
        offsets.extend(start * slice..(start + 1) * slice);
    }
    Ok((result, offsets))
}

fn gather_elements(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?.unwrap_or(0);
    node.input_of(1, INDICES)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let (value, indices) = (inputs.get(0)?, inputs.get(1)?);
        pick(value, indices.shape(), &element_offsets(value, indices, axis)?)
    })
}

fn gather_slices(node: &Node) -> Outcome<Kernel> {
    let batch_axes = shape::size(node.int("batch_dims")?.unwrap_or(0))?;
    node.input_of(1, INDICES)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let (shape, offsets) = slice_offsets(inputs.get(0)?, inputs.get(1)?, batch_axes)?;
        pick(inputs.get(0)?, &shape, &offsets)
    })
}

fn scatter_elements(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?.unwrap_or(0);
    scatter(node, move |value, indices| {
        Ok((indices.shape().to_vec(), element_offsets(value, indices, axis)?))
    })
}

fn scatter_slices(node: &Node) -> Outcome<Kernel> {
    scatter(node, |value, indices| slice_offsets(value, indices, 0))
}

/// `locate` gives the shape that the updates must have, and where each goes.
fn scatter(
    node: &Node,
    locate: impl Fn(&Value, &Value) -> Outcome<(Vec<usize>, Vec<usize>)> + Send + Sync + 'static,
) -> Outcome<Kernel> {
    const REPLACE: Arithmetic = Arithmetic { floats: |_, new| new, integers: |_, new| new };
    let options = [("none", REPLACE), ("add", ADD), ("mul", MULTIPLY), ("max", MAX), ("min", MIN)];
    let Arithmetic { floats, integers } = node.choice("reduction", &options)?;
    node.input_of(1, INDICES)?;
    Kernel::one(node.shared_type([0, 2])?, move |inputs| {
        let (value, updates) = (inputs.get(0)?, inputs.get(2)?);
        let (shape, offsets) = locate(value, inputs.get(1)?)?;
        shape::expect("updates", updates.shape(), &shape)?;
        if value.is_integer() {
            let merged = merge(value.elements()?, &offsets, updates.elements()?, integers);
            return Value::new(value.shape(), merged);
        }
        Value::new(value.shape(), merge(&value.doubles(), &offsets, &updates.doubles(), floats))
    })
}

fn merge<T: Copy>(old: &[T], offsets: &[usize], updates: &[T], combine: fn(T, T) -> T) -> Vec<T> {
    let mut elements = old.to_vec();
    for (&offset, &update) in offsets.iter().zip(updates) {
        elements[offset] = combine(elements[offset], update);
    }
    elements
}

fn non_zero(_: &Node) -> Outcome<Kernel> {
    Kernel::one(DataType::INT64, |inputs| {
        let value = inputs.get(0)?;
        // ONNX Runtime takes a scalar for a list of one.
        let shape = if value.rank() == 0 { &[1] } else { value.shape() };
        let elements = value.doubles();
        let offsets = Vec::from_iter((0..value.len()).filter(|&at| elements[at] != 0.0));
        let mut places = Vec::with_capacity(shape::count(&[shape.len(), offsets.len()])?);
        for axis in 0..shape.len() {
            places.extend(offsets.iter().map(|&at| shape::coordinate(shape, axis, at) as i64));
        }
        Value::new(&[shape.len(), offsets.len()], places)
    })
}

fn reverse_sequence(node: &Node) -> Outcome<Kernel> {
    let batch_axis = usize::from(node.flag("batch_axis", true)?);
    let time_axis = usize::from(node.flag("time_axis", false)?);
    if batch_axis == time_axis {
        return Err("its batch axis is its time axis".to_owned());
    }
    Kernel::one(node.input(0)?, move |inputs| {
        let (value, lengths) = (inputs.get(0)?, shape::sizes(inputs.get(1)?.elements()?)?);
        let shape = value.shape();
        value.axis(1)?;
        shape::expect("lengths", &[lengths.len()], &[shape[batch_axis]])?;
        if let Some(length) = lengths.iter().find(|length| **length > shape[time_axis]) {
            return Err(format!("the length {length} is more than that of the time axis"));
        }
        let stride = shape::stride(shape, time_axis);
        let source = |at: usize| {
            let time = shape::coordinate(shape, time_axis, at);
            let length = lengths[shape::coordinate(shape, batch_axis, at)];
            if time < length { at - time * stride + (length - 1 - time) * stride } else { at }
        };
        pick(value, shape, &Vec::from_iter((0..value.len()).map(source)))
    })
}

fn triangle(node: &Node) -> Outcome<Kernel> {
    let is_upper = node.flag("upper", true)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let (value, diagonal) = (inputs.get(0)?, inputs.optional(1).map_or(Ok(0), Value::item)?);
        // No axis is longer than this, so a diagonal that lies further out gives the same.
        let furthest = shape::MAX_ELEMENTS as i64;
        let diagonal = i64::clamp(diagonal, -furthest, furthest) as i32;
        with_element!(value, T => {
            let kept = rten::ops::trilu(&BufferPool::new(), value.view::<T>()?, diagonal, is_upper);
            Ok(from_rten(kept)?.into())
        })
    })
}
