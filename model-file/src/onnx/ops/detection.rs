//! Operators on the boxes of an object detector.

use super::{Operator, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;

pub(super) const OPERATORS: &[Operator] = &[
    operator("NonMaxSuppression", 10, 2..=5, SINGLES, non_max_suppression),
    operator("RoiAlign", 10, 3..=3, SINGLES, roi_align),
];

/// The least and the greatest coordinate of a box on each axis.
type Bounds = [(f32, f32); 2];

fn non_max_suppression(node: &Node) -> Outcome<Kernel> {
    let is_centred = node.flag("center_point_box", false)?;
    let bounds = move |it: &[f32; 4]| -> Bounds {
        [(it[0], it[2]), (it[1], it[3])].map(|(a, b)| match is_centred {
            true => (a - b / 2.0, a + b / 2.0),
            false => (a.min(b), a.max(b)),
        })
    };
    node.shared_type(0..2)?;
    Kernel::one(DataType::INT64, move |inputs| {
        let (boxes, scores) = (inputs.get(0)?, inputs.get(1)?);
        let &[batch, classes, count] = scores.shape() else {
            return Err(format!("its scores have the shape {:?}, and need 3 axes", scores.shape()));
        };
        shape::expect("boxes", boxes.shape(), &[batch, count, 4])?;
        let most: i64 = inputs.optional(2).map_or(Ok(0), Value::item)?;
        let most_overlap: f32 = inputs.optional(3).map_or(Ok(0.0), Value::item)?;
        let least_score: Option<f32> = inputs.optional(4).map(Value::item).transpose()?;
        let boxes = Vec::from_iter(boxes.elements()?.as_chunks().0.iter().map(bounds));
        let mut selected = Vec::new();
        for (row, scores) in scores.elements::<f32>()?.chunks(count.max(1)).enumerate() {
            let boxes = &boxes[row / classes * count..];
            let passes = |at: &usize| least_score.is_none_or(|least| scores[*at] > least);
            let mut candidates = Vec::from_iter((0..count).filter(passes));
            // Adding zero makes both zeros the same.
            candidates.sort_by(|&a, &b| (scores[b] + 0.0).total_cmp(&(scores[a] + 0.0)));
            let mut kept: Vec<usize> = Vec::new();
            for at in candidates {
                if (kept.len() as i64) < most
                    && !kept.iter().any(|&other| overlap(boxes[at], boxes[other]) > most_overlap)
                {
                    kept.push(at);
                    selected.extend([row / classes, row % classes, at].map(|it| it as i64));
                }
            }
        }
        Value::new(&[selected.len() / 3, 3], selected)
    })
}

/// The area of the intersection over that of the union.
fn overlap(a: Bounds, b: Bounds) -> f32 {
    let area = |[x, y]: Bounds| (x.1 - x.0).max(0.0) * (y.1 - y.0).max(0.0);
    let shared = area([0, 1].map(|axis| (a[axis].0.max(b[axis].0), a[axis].1.min(b[axis].1))));
    if shared > 0.0 { shared / (area(a) + area(b) - shared) } else { 0.0 }
}

struct Regions {
    bins: [usize; 2],
    /// The samples of a bin on each axis, or 0 for about one to an element.
    samples: usize,
    scale: f32,
    is_half_pixel: bool,
}

fn roi_align(node: &Node) -> Outcome<Kernel> {
    // ONNX Runtime warns that its own maximum is wrong.
    node.choice("mode", &[("avg", ())])?;
    let size = |name, default| match node.int(name)?.unwrap_or(default) {
        size if size < default => Err(lacks(name, size)),
        size => shape::size(size),
    };
    let mappings = [("half_pixel", true), ("output_half_pixel", false)];
    let regions = Regions {
        bins: [size("output_height", 1)?, size("output_width", 1)?],
        samples: size("sampling_ratio", 0)?,
        scale: node.float("spatial_scale")?.unwrap_or(1.0),
        is_half_pixel: node.opset >= 16
            && node.choice("coordinate_transformation_mode", &mappings)?,
    };
    Kernel::one(node.shared_type(0..2)?, move |inputs| {
        regions.pool(inputs.get(0)?, inputs.get(1)?, inputs.get(2)?.elements()?)
    })
}

impl Regions {
    fn pool(&self, image: &Value, boxes: &Value, owners: &[i64]) -> Outcome<Value> {
        let &[batch, channels, height @ (1..), width @ (1..)] = image.shape() else {
            return Err(format!("the shape {:?} is not that of an NCHW image", image.shape()));
        };
        shape::expect("regions", boxes.shape(), &[owners.len(), 4])?;
        let shape = [owners.len(), channels, self.bins[0], self.bins[1]];
        let mut result = Vec::with_capacity(shape::count(&shape)?);
        for (&[left, top, right, bottom], &owner) in
            boxes.elements()?.as_chunks().0.iter().zip(owners)
        {
            let rows = self.weights(top, bottom, self.bins[0], height)?;
            let columns = self.weights(left, right, self.bins[1], width)?;
            let planes = image.elements::<f32>()?.chunks(height * width);
            for plane in planes.skip(shape::index(owner, batch)? * channels).take(channels) {
                for (rows, columns) in rows.iter().flat_map(|a| columns.iter().map(move |b| (a, b)))
                {
                    let line =
                        |y| columns.iter().map(|(x, it)| it * plane[y * width + x]).sum::<f32>();
                    result.push(rows.iter().fold(0.0, |sum, (y, it)| sum + it * line(y)));
                }
            }
        }
        Value::new(&shape, result)
    }

    /// For each bin of one axis, its elements and how much each counts.
    fn weights(
        &self,
        start: f32,
        end: f32,
        bins: usize,
        size: usize,
    ) -> Outcome<Vec<Vec<(usize, f32)>>> {
        let [start, end] =
            [start, end].map(|it| it * self.scale - if self.is_half_pixel { 0.5 } else { 0.0 });
        let step =
            if self.is_half_pixel { end - start } else { (end - start).max(1.0) } / bins as f32;
        let samples = if self.samples > 0 { self.samples } else { step.ceil() as usize };
        shape::count(&[bins, samples, 4])?;
        let bin = |bin: usize| {
            let mut weights = Vec::new();
            for sample in 0..samples {
                let at = start + bin as f32 * step + (sample as f32 + 0.5) * step / samples as f32;
                if (-1.0..=size as f32).contains(&at) {
                    let at = at.clamp(0.0, (size - 1) as f32);
                    let pair = [(at as usize, 1.0 - at.fract()), (at as usize + 1, at.fract())];
                    weights.extend(pair.map(|(at, it)| (at.min(size - 1), it / samples as f32)));
                }
            }
            weights
        };
        Ok((0..bins).map(bin).collect())
    }
}
