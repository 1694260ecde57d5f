//! Reading an image at positions that another tensor gives.

use super::resize::cubic;
use super::{Operator, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] =
    &[operator("GridSample", 16, 2..=2, SINGLES, grid_sample)];

#[derive(Clone, Copy)]
enum Mode {
    Linear,
    Nearest,
    Cubic,
}

/// What lies outside the image.
#[derive(Clone, Copy)]
enum Outside {
    Zeros,
    Border,
    Reflection,
}

struct Sampler {
    mode: Mode,
    outside: Outside,
    aligns_corners: bool,
}

fn grid_sample(node: &Node) -> Outcome<Kernel> {
    use {Mode::*, Outside::*};
    let modes = match node.opset {
        ..20 => [("bilinear", Linear), ("nearest", Nearest), ("bicubic", Cubic)],
        _ => [("linear", Linear), ("nearest", Nearest), ("cubic", Cubic)],
    };
    let outsides = [("zeros", Zeros), ("border", Border), ("reflection", Reflection)];
    let sampler = Sampler {
        mode: node.choice("mode", &modes)?,
        outside: node.choice("padding_mode", &outsides)?,
        aligns_corners: node.flag("align_corners", false)?,
    };
    Kernel::one(node.only_type()?, move |inputs| sampler.apply(inputs.get(0)?, inputs.get(1)?))
}

impl Sampler {
    fn apply(&self, image: &Value, grid: &Value) -> Outcome<Value> {
        let (batch, channels, space) = shape::image(image.shape())?;
        let misfit =
            || format!("a grid {:?} does not fit an image {:?}", grid.shape(), image.shape());
        let [grids, places @ .., rank] = grid.shape() else { return Err(misfit()) };
        let is_plane_or_volume = (2..=3).contains(rank) && !space.contains(&0);
        if (*grids, places.len(), space.len()) != (batch, *rank, *rank) || !is_plane_or_volume {
            return Err(misfit());
        }
        let shape = [&[batch, channels], places].concat();
        let mut result = vec![0_f32; shape::count(&shape)?];
        let (elements, plane, places) =
            (image.elements::<f32>()?, shape::count(space)?, shape::count(places)?);
        for (at, point) in grid.elements::<f32>()?.chunks(*rank).enumerate() {
            if !point.iter().all(|it| it.is_finite()) {
                return Err(format!("its grid holds the point {point:?}"));
            }
            // A point names the last axis first.
            let mut taps = vec![(0, 1.0)];
            for (&size, &position) in space.iter().zip(point.iter().rev()) {
                let near = self.taps(position, size);
                let extend = |(offset, weight)| {
                    near.iter().map(move |it| (offset * size + it.0, weight * it.1))
                };
                taps = taps.into_iter().flat_map(extend).collect();
            }
            for channel in (0..channels).map(|channel| at / places * channels + channel) {
                let terms =
                    taps.iter().map(|(offset, weight)| weight * elements[channel * plane + offset]);
                result[channel * places + at % places] = terms.fold(0.0, |sum, it| sum + it);
            }
        }
        Value::new(&shape, result)
    }

    /// The elements of an axis around a position from -1 to 1, and how much each counts.
    fn taps(&self, position: f32, size: usize) -> Vec<(usize, f32)> {
        let position = match self.aligns_corners {
            true => (position + 1.0) / 2.0 * (size - 1) as f32,
            false => ((position + 1.0) * size as f32 - 1.0) / 2.0,
        };
        let (first, fraction) = (position.floor(), position - position.floor());
        let near = match self.mode {
            Mode::Nearest => vec![(position.round_ties_even(), 1.0)],
            Mode::Linear => vec![(first, 1.0 - fraction), (first + 1.0, fraction)],
            Mode::Cubic => Vec::from(
                [-1.0, 0.0, 1.0, 2.0].map(|it| (first + it, cubic((it - fraction).abs(), -0.75))),
            ),
        };
        let inside =
            |(at, weight): (f32, f32)| Some((self.inside(at as i64, size as i64)?, weight));
        near.into_iter().filter_map(inside).collect()
    }

    fn inside(&self, at: i64, size: i64) -> Option<usize> {
        let at = match self.outside {
            Outside::Zeros => at,
            Outside::Border => at.clamp(0, size - 1),
            Outside::Reflection => {
                // The mirror stands on the outer elements, or half an element further out.
                let last = if self.aligns_corners { 2 * size - 2 } else { 2 * size - 1 };
                let period = if self.aligns_corners { last.max(1) } else { last + 1 };
                at.rem_euclid(period).min(last - at.rem_euclid(period))
            }
        };
        (0..size).contains(&at).then_some(at as usize)
    }
}
