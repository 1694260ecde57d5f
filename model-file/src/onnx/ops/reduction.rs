//! Operators that sum, search or sort along axes.

use std::cmp::Ordering;

use super::binary::{ADD, Arithmetic, MAX, MIN, MULTIPLY};
use super::{Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::types::{self};
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("ArgMax", 1, 1..=1, NUMERIC, |node| arg_extreme(node, Ordering::Greater)),
    operator("ArgMin", 1, 1..=1, NUMERIC, |node| arg_extreme(node, Ordering::Less)),
    operator("CumProd", 26, 2..=2, WIDE, |node| cumulative(node, MULTIPLY, 1)),
    operator("CumSum", 11, 2..=2, WIDE, |node| cumulative(node, ADD, 0)),
    operator("ReduceL1", 1, 1..=2, WIDE, |node| reduce(node, l1)),
    operator("ReduceL2", 1, 1..=2, WIDE, |node| reduce(node, |it| squares(it).sqrt())),
    operator("ReduceLogSum", 1, 1..=2, FLOATS, |node| reduce(node, |it| sum(it).ln())),
    operator("ReduceLogSumExp", 1, 1..=2, FLOATS, |node| reduce(node, log_sum_exp)),
    operator("ReduceMax", 1, 1..=2, ANY, |node| extreme(node, MAX, f64::NEG_INFINITY)),
    operator("ReduceMean", 1, 1..=2, WIDE, |node| reduce(node, mean)),
    operator("ReduceMin", 1, 1..=2, ANY, |node| extreme(node, MIN, f64::INFINITY)),
    operator("ReduceProd", 1, 1..=2, WIDE, |node| reduce(node, product)),
    operator("ReduceSum", 1, 1..=2, WIDE, |node| reduce(node, sum)),
    operator("ReduceSumSquare", 1, 1..=2, WIDE, |node| reduce(node, squares)),
    operator("TopK", 1, 1..=2, NUMERIC, top_k),
];

/// A tensor with some axes moved to the end, so that the elements along them lie together.
pub struct Lanes {
    value: Value,
    order: Vec<usize>,
    /// The sizes of the other axes.
    outer: Vec<usize>,
    length: usize,
}

impl Lanes {
    /// `axes` must be different axes of `value`.
    pub fn new(value: &Value, axes: &[usize]) -> Outcome<Self> {
        let mut order = Vec::from_iter((0..value.rank()).filter(|axis| !axes.contains(axis)));
        let outer = order.iter().map(|&axis| value.shape()[axis]).collect();
        order.extend(axes);
        let length = axes.iter().map(|&axis| value.shape()[axis]).product();
        Ok(Self { value: value.permuted(&order)?, order, outer, length })
    }

    /// Lanes of `f64`, whatever the tensor is stored in.
    pub fn of_doubles(value: &Value, axes: &[usize]) -> Outcome<Self> {
        let lanes = Self::new(value, axes)?;
        Ok(Self { value: lanes.value.converted(DataType::DOUBLE)?, ..lanes })
    }

    fn iter<T: Element>(&self) -> Outcome<impl Iterator<Item = &[T]>> {
        let elements = self.value.elements()?;
        let lane = move |at: usize| &elements[at * self.length..][..self.length];
        Ok((0..self.outer.iter().product()).map(lane))
    }

    /// One element for each lane, in the shape of the other axes.
    pub fn reduce<T: Element, U: Element>(&self, function: &dyn Fn(&[T]) -> U) -> Outcome<Value> {
        Value::new(&self.outer, self.iter()?.map(function).collect())
    }

    /// Changes each lane in place, and puts the axes back.
    pub fn update<T: Element>(&self, function: &dyn Fn(&mut [T])) -> Outcome<Value> {
        let mut elements = self.value.elements()?.to_vec();
        for lane in elements.chunks_mut(self.length.max(1)) {
            function(lane);
        }
        self.restore(Value::new(self.value.shape(), elements)?)
    }

    fn restore(&self, value: Value) -> Outcome<Value> {
        let mut inverse = Vec::from_iter(0..self.order.len());
        inverse.sort_by_key(|&at| self.order[at]);
        value.permuted(&inverse)
    }
}

/// The shape in which the reduced axes remain, with size 1.
pub fn kept_shape(value: &Value, axes: &[usize]) -> Vec<usize> {
    let sizes = value.shape().iter().enumerate();
    sizes.map(|(axis, &size)| if axes.contains(&axis) { 1 } else { size }).collect()
}

pub fn sum(lane: &[f64]) -> f64 {
    lane.iter().fold(0.0, |sum, it| sum + it)
}

pub fn mean(lane: &[f64]) -> f64 {
    sum(lane) / lane.len().max(1) as f64
}

pub fn max(lane: &[f64]) -> f64 {
    lane.iter().copied().fold(f64::NEG_INFINITY, MAX.floats)
}

pub fn l1(lane: &[f64]) -> f64 {
    lane.iter().fold(0.0, |sum, it| sum + it.abs())
}

pub fn squares(lane: &[f64]) -> f64 {
    lane.iter().fold(0.0, |sum, it| sum + it * it)
}

fn product(lane: &[f64]) -> f64 {
    lane.iter().product()
}

fn log_sum_exp(lane: &[f64]) -> f64 {
    let greatest = Some(max(lane)).filter(|it| it.is_finite()).unwrap_or(0.0);
    lane.iter().map(|it| (it - greatest).exp()).sum::<f64>().ln() + greatest
}

fn extreme(node: &Node, arithmetic: Arithmetic, of_none: f64) -> Outcome<Kernel> {
    let (least, greatest) = types::range(node.input(0)?);
    let start = if of_none < 0.0 { least } else { greatest };
    reduction(node, move |value, axes| match value.is_integer() {
        true => Lanes::new(value, axes)?
            .reduce(&|lane| lane.iter().copied().fold(start, arithmetic.integers)),
        false => Lanes::of_doubles(value, axes)?
            .reduce(&|lane| lane.iter().copied().fold(of_none, arithmetic.floats)),
    })
}

/// ONNX Runtime reduces integers in `f64` too, and saturates where its other arithmetic wraps.
fn reduce(node: &Node, function: fn(&[f64]) -> f64) -> Outcome<Kernel> {
    /// From here on, `f64` lacks some integers.
    const INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    let data_type = node.input(0)?;
    let (least, greatest) = types::range(data_type);
    reduction(node, move |value, axes| {
        let lanes = Lanes::of_doubles(value, axes)?;
        let reduced = lanes.reduce(&function)?;
        if !value.is_integer() {
            return Ok(reduced);
        }
        let is_inexact = lanes.iter()?.any(|lane| l1(lane).max(function(lane).abs()) >= INEXACT);
        if data_type == DataType::INT64 && is_inexact {
            return Err("its integers reach 2^53, beyond which ONNX Runtime rounds them".to_owned());
        }
        reduced.map(|it: f64| (it as i64).clamp(least, greatest))
    })
}

fn reduction(
    node: &Node,
    along: impl Fn(&Value, &[usize]) -> Outcome<Value> + Send + Sync + 'static,
) -> Outcome<Kernel> {
    let axes = node.list("axes", if node.proto.op_type == "ReduceSum" { 13 } else { 18 }, 1)?;
    let keeps_axes = node.flag("keepdims", true)?;
    let none_is_none = node.flag("noop_with_empty_axes", false)?;
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let given = axes.get(inputs)?.unwrap_or_default().iter().map(|&axis| value.axis(axis));
        let given = given.collect::<Outcome<Vec<_>>>()?;
        let is_reduced = |axis: &usize| given.contains(axis) || (given.is_empty() && !none_is_none);
        let axes = Vec::from_iter((0..value.rank()).filter(is_reduced));
        let reduced = along(value, &axes)?;
        if keeps_axes { reduced.reshaped(&kept_shape(value, &axes)) } else { Ok(reduced) }
    })
}

fn arg_extreme(node: &Node, better: Ordering) -> Outcome<Kernel> {
    let (axis, keeps_axis) = (node.int("axis")?.unwrap_or(0), node.flag("keepdims", true)?);
    let takes_last = node.flag("select_last_index", false)?;
    Kernel::one(DataType::INT64, move |inputs| {
        let value = inputs.get(0)?;
        let axis = value.axis(axis)?;
        if value.shape()[axis] == 0 {
            return Err(format!("axis {axis} is empty"));
        }
        let lanes = Lanes::new(value, &[axis])?;
        let found = with_element!(value, T => {
            lanes.reduce(&|lane: &[T]| best_index(lane, better, takes_last) as i64)?
        });
        if keeps_axis { found.reshaped(&kept_shape(value, &[axis])) } else { Ok(found) }
    })
}

pub fn best_index<T: PartialOrd>(lane: &[T], better: Ordering, takes_last: bool) -> usize {
    let wins = |order: Ordering| order == better || (takes_last && order.is_eq());
    let beats = |at: usize, best: usize| lane[at].partial_cmp(&lane[best]).is_some_and(wins);
    (1..lane.len()).fold(0, |best, at| if beats(at, best) { at } else { best })
}

fn cumulative(node: &Node, arithmetic: Arithmetic, start: i8) -> Outcome<Kernel> {
    let scan =
        Scan { excludes: node.flag("exclusive", false)?, reverses: node.flag("reverse", false)? };
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let axes = [value.axis(inputs.get(1)?.item()?)?];
        match value.is_integer() {
            true => Lanes::new(value, &axes)?
                .update(&|lane| scan.apply(lane, start.into(), arithmetic.integers)),
            false => Lanes::of_doubles(value, &axes)?
                .update(&|lane| scan.apply(lane, start.into(), arithmetic.floats)),
        }
    })
}

#[derive(Clone, Copy)]
struct Scan {
    excludes: bool,
    reverses: bool,
}

impl Scan {
    fn apply<T: Copy>(self, lane: &mut [T], mut total: T, combine: fn(T, T) -> T) {
        for step in 0..lane.len() {
            let at = if self.reverses { lane.len() - 1 - step } else { step };
            let next = combine(total, lane[at]);
            lane[at] = if self.excludes { total } else { next };
            total = next;
        }
    }
}

fn top_k(node: &Node) -> Outcome<Kernel> {
    let (axis, takes_largest) = (node.int("axis")?.unwrap_or(-1), node.flag("largest", true)?);
    // Unsorted results come in whichever order ONNX Runtime's algorithm leaves them.
    node.only_default("sorted", 1)?;
    let count = if node.opset < 10 { Some(required("k", node.int("k")?)?) } else { None };
    Kernel::many(vec![node.input(0)?, DataType::INT64], move |inputs| {
        let value = inputs.get(0)?;
        let count = shape::size(count.map_or_else(|| inputs.get(1)?.item(), Ok)?)?;
        let lanes = Lanes::new(value, &[value.axis(axis)?])?;
        if count > lanes.length {
            return Err(format!("it takes {count} elements of {}", lanes.length));
        }
        with_element!(value, T => select::<T>(&lanes, count, takes_largest))
    })
}

/// Of equal elements the first comes first. NaN counts as greater than any number.
fn select<T: Element>(lanes: &Lanes, count: usize, takes_largest: bool) -> Outcome<Vec<Value>> {
    let is_nan = |it: &T| it.partial_cmp(it).is_none();
    let ascending = |a: &T, b: &T| a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)));
    let (mut values, mut indices) = (Vec::new(), Vec::new());
    for lane in lanes.iter::<T>()? {
        let mut order = Vec::from_iter(0..lane.len());
        order.sort_by(|&a, &b| match takes_largest {
            true => ascending(&lane[b], &lane[a]),
            false => ascending(&lane[a], &lane[b]),
        });
        values.extend(order[..count].iter().map(|&at| lane[at]));
        indices.extend(order[..count].iter().map(|&at| at as i64));
    }
    let shape = [&lanes.outer[..], &[count]].concat();
    let results = [Value::new(&shape, values)?, Value::new(&shape, indices)?];
    results.into_iter().map(|result| lanes.restore(result)).collect()
}
