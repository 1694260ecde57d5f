//! Operators that reduce each window of an image to one element.

use super::reduction::{self, Lanes, kept_shape};
use super::window::{self, Purpose, Tap, Window};
use super::{Operator, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] = &[
    operator("AveragePool", 7, 1..=1, SINGLES, average_pool),
    operator("GlobalAveragePool", 1, 1..=1, SINGLES, |node| global(node, reduction::mean)),
    operator("GlobalMaxPool", 1, 1..=1, SINGLES, |node| global(node, reduction::max)),
    operator("LpPool", 2, 1..=1, SINGLES, norm_pool),
    operator("MaxPool", 1, 1..=1, FLOATS_AND_BYTES, max_pool),
];

const FLOATS_AND_BYTES: Types =
    &[DataType::FLOAT16, DataType::FLOAT, DataType::DOUBLE, DataType::INT8, DataType::UINT8];

struct Pool {
    window: Window,
    purpose: Purpose,
}

impl Pool {
    fn read(node: &Node) -> Outcome<Self> {
        let window = Window::read(node)?;
        if window.kernel.is_empty() {
            return Err("it lacks its \"kernel_shape\"".to_owned());
        }
        Ok(Self { window, purpose: Purpose::Pool { rounds_up: node.flag("ceil_mode", false)? } })
    }

    /// `reduce` takes the index of a plane, its elements and the taps of one window.
    fn apply<T: Element>(
        &self,
        image: &Value,
        reduce: impl Fn(usize, &[f64], &[Tap]) -> T,
    ) -> Outcome<Value> {
        let (batch, channels, space) = shape::image(image.shape())?;
        let slides = self.window.slides(space, &self.window.kernel, self.purpose)?;
        let shape = [&[batch, channels], &window::places(&slides)?[..]].concat();
        let mut result = Vec::with_capacity(shape::count(&shape)?);
        let (taps, area) = (window::taps(&slides)?, shape::count(&self.window.kernel)?);
        if taps.chunks(area).any(|taps| inside(taps).next().is_none()) {
            return Err("one of its windows holds only padding".to_owned());
        }
        for (index, plane) in image.doubles().chunks(shape::count(space)?.max(1)).enumerate() {
            result.extend(taps.chunks(area).map(|taps| reduce(index, plane, taps)));
        }
        Value::new(&shape, result)
    }
}

fn inside(taps: &[Tap]) -> impl Iterator<Item = usize> {
    taps.iter().filter_map(|tap| if let Tap::Inside(at) = tap { Some(*at) } else { None })
}

fn average_pool(node: &Node) -> Outcome<Kernel> {
    let (pool, counts_padding) = (Pool::read(node)?, node.flag("count_include_pad", false)?);
    let counts = move |tap: &&Tap| match tap {
        Tap::Inside(_) => true,
        Tap::Padding => counts_padding,
        Tap::Beyond => false,
    };
    Kernel::one(node.input(0)?, move |inputs| {
        pool.apply(inputs.get(0)?, |_, plane, taps| {
            inside(taps).map(|at| plane[at]).sum::<f64>()
                / taps.iter().filter(counts).count() as f64
        })
    })
}

fn norm_pool(node: &Node) -> Outcome<Kernel> {
    let (pool, power) = (Pool::read(node)?, node.int("p")?.unwrap_or(2));
    if power < 1 {
        return Err(lacks("p", power));
    }
    let power = power as f64;
    Kernel::one(node.input(0)?, move |inputs| {
        pool.apply(inputs.get(0)?, |_, plane, taps| {
            inside(taps).map(|at| plane[at].abs().powf(power)).sum::<f64>().powf(power.recip())
        })
    })
}

fn max_pool(node: &Node) -> Outcome<Kernel> {
    let (pool, is_column_major) = (Pool::read(node)?, node.flag("storage_order", false)?);
    let data_type = node.input(0)?;
    let has_indices = node.proto.outputs.len() > 1;
    Kernel::many(vec![data_type, DataType::INT64], move |inputs| {
        let image = inputs.get(0)?;
        let space = shape::image(image.shape())?.2;
        let best = |plane: &[f64], taps: &[Tap]| {
            let beats = |at: usize, best: usize| plane[at] > plane[best] || plane[at].is_nan();
            inside(taps).reduce(|best, at| if beats(at, best) { at } else { best })
        };
        let value = |_, plane: &[f64], taps: &[Tap]| best(plane, taps).map_or(0.0, |at| plane[at]);
        let index = |index: usize, plane: &[f64], taps: &[Tap]| {
            let at = best(plane, taps).unwrap_or(0);
            (index * plane.len() + if is_column_major { transposed(space, at) } else { at }) as i64
        };
        let mut outputs = vec![pool.apply(image, value)?];
        if has_indices {
            outputs.push(pool.apply(image, index)?);
        }
        Ok(outputs)
    })
}

/// The offset that the same element has if the first axis changes fastest.
fn transposed(shape: &[usize], offset: usize) -> usize {
    let axes = (0..shape.len()).rev();
    axes.fold(0, |sum, axis| sum * shape[axis] + shape::coordinate(shape, axis, offset))
}

fn global(node: &Node, reduce: fn(&[f64]) -> f64) -> Outcome<Kernel> {
    Kernel::one(node.input(0)?, move |inputs| {
        let image = inputs.get(0)?;
        let axes = Vec::from_iter(image.axis(2)?..image.rank());
        Lanes::of_doubles(image, &axes)?.reduce(&reduce)?.reshaped(&kept_shape(image, &axes))
    })
}
