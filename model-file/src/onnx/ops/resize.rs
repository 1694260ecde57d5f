//! Resampling a tensor to another size, one axis at a time.
//!
//! Positions are worked out in `f32` and in ONNX Runtime's order of operations, because the last
//! bit decides which element is the nearest.

use super::indexing::take;
use super::{Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] =
    &[operator("Resize", 10, 1..=4, NUMERIC, resize), operator("Upsample", 7, 1..=2, NUMERIC, old)];

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Nearest,
    Linear,
    Cubic,
}

/// How a position in the result maps to one in the input.
#[derive(Clone, Copy, PartialEq)]
enum Mapping {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    TfHalfPixel,
    AlignCorners,
    Asymmetric,
}

#[derive(Clone, Copy)]
enum Rounding {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
    /// Before operator set 11, it rounds up when it shrinks and down otherwise.
    ByScale,
}

#[derive(Clone, Copy)]
enum Aspect {
    Stretch,
    NotLarger,
    NotSmaller,
}

struct Filter {
    mode: Mode,
    mapping: Mapping,
    rounding: Rounding,
    cubic_a: f32,
    excludes_outside: bool,
    antialiases: bool,
}

#[derive(Clone, Copy)]
struct Axis {
    from: usize,
    to: usize,
    scale: f32,
}

fn mode(node: &Node) -> Outcome<Mode> {
    let modes = [("nearest", Mode::Nearest), ("linear", Mode::Linear), ("cubic", Mode::Cubic)];
    let mode = node.choice("mode", if node.opset < 11 { &modes[..2] } else { &modes })?;
    // ONNX Runtime interpolates integers in fixed point for some layouts and not for others.
    if mode != Mode::Nearest {
        node.input_of(0, SINGLES)?;
    }
    Ok(mode)
}

/// `Upsample`, and `Resize` in operator set 10.
fn old(node: &Node) -> Outcome<Kernel> {
    let filter = Filter {
        mode: mode(node)?,
        mapping: Mapping::Asymmetric,
        rounding: Rounding::ByScale,
        cubic_a: 0.0,
        excludes_outside: false,
        antialiases: false,
    };
    let stated =
        if node.opset < 9 { Some(required("scales", node.floats("scales")?)?) } else { None };
    Kernel::one(node.input(0)?, move |inputs| {
        let value = inputs.get(0)?;
        let scales = stated.as_deref().map_or_else(|| inputs.get(1)?.elements(), Ok)?;
        filter.apply(value, &by_scales(value, &Vec::from_iter(0..value.rank()), scales)?)
    })
}

fn resize(node: &Node) -> Outcome<Kernel> {
    use {Aspect::*, Mapping::*, Rounding::*};
    if node.opset < 11 {
        return old(node);
    }
    let mappings = [
        ("half_pixel", HalfPixel),
        ("half_pixel_symmetric", HalfPixelSymmetric),
        ("pytorch_half_pixel", PytorchHalfPixel),
        ("tf_half_pixel_for_nn", TfHalfPixel),
        ("align_corners", AlignCorners),
        ("asymmetric", Asymmetric),
    ];
    let roundings = [
        ("round_prefer_floor", HalfDown),
        ("round_prefer_ceil", HalfUp),
        ("floor", Floor),
        ("ceil", Ceil),
    ];
    let filter = Filter {
        mode: mode(node)?,
        mapping: node.choice("coordinate_transformation_mode", &mappings)?,
        rounding: node.choice("nearest_mode", &roundings)?,
        cubic_a: node.float("cubic_coeff_a")?.unwrap_or(-0.75),
        excludes_outside: node.flag("exclude_outside", false)?,
        antialiases: node.flag("antialias", false)?,
    };
    // Only `tf_crop_and_resize`, which is refused, uses this and the region in input 1.
    node.float("extrapolation_value")?;
    let aspects = [("stretch", Stretch), ("not_larger", NotLarger), ("not_smaller", NotSmaller)];
    let (aspect, axes) = (node.choice("keep_aspect_ratio_policy", &aspects)?, node.ints("axes")?);
    Kernel::one(node.input(0)?, move |inputs: &Inputs| {
        let value = inputs.get(0)?;
        let axes = match &axes {
            Some(axes) => shape::axes(axes, value.rank())?,
            None => (0..value.rank()).collect(),
        };
        let given = |index| inputs.optional(index).filter(|list| list.len() > 0);
        let axes = match (given(2), given(3)) {
            (Some(scales), None) => by_scales(value, &axes, scales.elements()?)?,
            (None, Some(sizes)) => {
                by_sizes(value, &axes, &shape::sizes(sizes.elements()?)?, aspect)?
            }
            _ => return Err("it needs either scales or sizes".to_owned()),
        };
        filter.apply(value, &axes)
    })
}

fn unchanged(value: &Value) -> Vec<Axis> {
    value.shape().iter().map(|&from| Axis { from, to: from, scale: 1.0 }).collect()
}

fn by_scales(value: &Value, axes: &[usize], scales: &[f32]) -> Outcome<Vec<Axis>> {
    shape::expect("scales", &[scales.len()], &[axes.len()])?;
    let mut all = unchanged(value);
    for (&axis, &scale) in axes.iter().zip(scales) {
        if !(scale > 0.0 && scale.is_finite()) {
            return Err(format!("the scale {scale} is not a positive number"));
        }
        let from = all[axis].from;
        all[axis] = Axis { from, to: shape::size((scale * from as f32) as i64)?, scale };
    }
    Ok(all)
}

fn by_sizes(value: &Value, axes: &[usize], sizes: &[usize], aspect: Aspect) -> Outcome<Vec<Axis>> {
    shape::expect("sizes", &[sizes.len()], &[axes.len()])?;
    let mut all = unchanged(value);
    for (&axis, &to) in axes.iter().zip(sizes) {
        let from = all[axis].from;
        all[axis] = Axis { from, to, scale: if from == 0 { 1.0 } else { to as f32 / from as f32 } };
    }
    let scales = axes.iter().map(|&axis| all[axis].scale);
    let scale = match aspect {
        Aspect::Stretch => return Ok(all),
        Aspect::NotLarger => scales.fold(f32::MAX, f32::min),
        Aspect::NotSmaller => scales.fold(0.0, f32::max),
    };
    for &axis in axes {
        let from = all[axis].from;
        all[axis] = Axis { from, to: shape::size((scale * from as f32).round() as i64)?, scale };
    }
    Ok(all)
}

impl Filter {
    fn apply(&self, value: &Value, axes: &[Axis]) -> Outcome<Value> {
        let shape = Vec::from_iter(axes.iter().map(|axis| axis.to));
        if shape::count(&shape)? == 0 {
            return Value::new::<i64>(&shape, Vec::new());
        }
        if value.len() == 0 {
            return Err(format!("an empty tensor cannot become {shape:?}"));
        }
        // ONNX Runtime copies a tensor whose shape stays the same, whatever the scales are.
        let mut value = value.clone();
        if shape == value.shape() {
            return Ok(value);
        }
        let stays = |axis: &Axis| axis.scale == 1.0 || (self.antialiases && axis.from == axis.to);
        for (index, &axis) in axes.iter().enumerate().filter(|(_, axis)| !stays(axis)) {
            let positions = (0..axis.to).map(|at| self.position(at as f32, axis));
            value = match self.mode {
                Mode::Nearest => {
                    take(&value, index, positions.map(|it| self.nearest(it, axis)).collect())?
                }
                Mode::Linear | Mode::Cubic => blend(
                    &value,
                    index,
                    &Vec::from_iter(positions.map(|it| self.weights(it, axis))),
                )?,
            };
        }
        Ok(value)
    }

    fn position(&self, at: f32, Axis { from, to, scale }: Axis) -> f32 {
        let (from, to) = (from as f32, to as f32);
        match self.mapping {
            Mapping::PytorchHalfPixel | Mapping::AlignCorners if to == 1.0 => 0.0,
            Mapping::HalfPixel | Mapping::PytorchHalfPixel => (at + 0.5) / scale - 0.5,
            Mapping::HalfPixelSymmetric => {
                let offset = from / 2.0 * (1.0 - to / (scale * from));
                (f64::from(offset) + (f64::from(at) + 0.5) / f64::from(scale) - 0.5) as f32
            }
            Mapping::TfHalfPixel => (at + 0.5) / scale,
            Mapping::AlignCorners => at * (from - 1.0) / (to - 1.0),
            Mapping::Asymmetric => at / scale,
        }
    }

    fn nearest(&self, position: f32, axis: Axis) -> i64 {
        let rounded = match self.rounding {
            Rounding::HalfDown if position.fract() == 0.5 => position.floor(),
            Rounding::HalfDown | Rounding::HalfUp => position.round(),
            Rounding::ByScale if axis.scale < 1.0 => position.ceil(),
            Rounding::Floor | Rounding::ByScale => position.floor(),
            Rounding::Ceil => position.ceil(),
        };
        (rounded as i64).clamp(0, axis.from as i64 - 1)
    }

    /// The elements around a position, and how much each counts.
    fn weights(&self, position: f32, axis: Axis) -> Vec<(usize, f32)> {
        // Antialiasing widens the filter by as much as the axis shrinks.
        let narrowing = if self.antialiases { axis.scale.min(1.0) } else { 1.0 };
        let reach = if self.mode == Mode::Cubic { 2.0 } else { 1.0 } / narrowing;
        let excludes_outside =
            self.excludes_outside && (self.antialiases || self.mode == Mode::Cubic);
        let mut weights = Vec::new();
        for at in (position - reach).floor() as i64 + 1..=(position + reach).floor() as i64 {
            let (inside, distance) =
                (at.clamp(0, axis.from as i64 - 1), (at as f32 - position).abs());
            let weight = match self.mode {
                Mode::Cubic => cubic(distance * narrowing, self.cubic_a),
                Mode::Linear | Mode::Nearest => (1.0 - distance * narrowing).max(0.0),
            };
            if inside == at || !excludes_outside {
                weights.push((inside as usize, weight));
            }
        }
        let total: f32 = weights.iter().map(|(_, weight)| weight).sum();
        let total = if total == 0.0 { 1.0 } else { total };
        weights.into_iter().map(|(at, weight)| (at, weight / total)).collect()
    }
}

/// The weight of an element at this distance in Keys' cubic convolution.
pub fn cubic(distance: f32, a: f32) -> f32 {
    match distance {
        ..=1.0 => ((a + 2.0) * distance - (a + 3.0)) * distance * distance + 1.0,
        ..2.0 => (((distance - 5.0) * distance + 8.0) * distance - 4.0) * a,
        _ => 0.0,
    }
}

/// Each slice of the result is a weighted sum of slices of `value`, which must not be empty.
fn blend(value: &Value, axis: usize, weights: &[Vec<(usize, f32)>]) -> Outcome<Value> {
    let shape = shape::with_size(value.shape(), axis, weights.len())?;
    let stride = shape::stride(&shape, axis);
    let mut result = vec![0.0; shape::count(&shape)?];
    let blocks = value.elements::<f32>()?.chunks(value.shape()[axis] * stride);
    for (block, slices) in blocks.zip(result.chunks_mut(weights.len() * stride)) {
        for (slice, weights) in slices.chunks_mut(stride).zip(weights) {
            for &(at, weight) in weights {
                for (sum, element) in slice.iter_mut().zip(&block[at * stride..]) {
                    *sum += weight * element;
                }
            }
        }
    }
    Value::new(&shape, result)
}
