//! Convolutions and their transposes.

use rten::BufferPool;
use rten::ops::Padding;

use super::binary::ADD;
use super::matrix::multiply;
use super::window::{self, Purpose, Slide, Tap, Window};
use super::{Operator, from_rten, operator};
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Conv", 1, 2..=3, SINGLES, conv),
    operator("ConvTranspose", 1, 2..=3, SINGLES, conv_transpose),
];

pub struct Convolution {
    window: Window,
    groups: usize,
}

impl Convolution {
    pub fn read(node: &Node) -> Outcome<Self> {
        let groups = shape::size(node.int("group")?.unwrap_or(1))?;
        if groups == 0 {
            return Err(lacks("group", groups));
        }
        Ok(Self { window: Window::read(node)?, groups })
    }

    pub fn apply(&self, image: &Value, weights: &Value) -> Outcome<Value> {
        let (batch, channels, space) = shape::image(image.shape())?;
        let (filters, depth, kernel) = shape::image(weights.shape())?;
        if depth.checked_mul(self.groups) != Some(channels) || !filters.is_multiple_of(self.groups)
        {
            return Err(self.misfit(image, weights));
        }
        let slides = self.window.slides(space, kernel, Purpose::Convolution)?;
        let shape = [&[batch, filters], &window::places(&slides)?[..]].concat();
        let is_empty = shape::count(&shape)? == 0 || image.len() == 0;
        if is_empty {
            return with_element!(image, T => Value::scalar(T::default()).broadcast(&shape));
        }
        let is_plain = slides.iter().all(|slide| slide.before >= 0);
        if is_plain && space.len() <= 2 && !image.is_integer() {
            return self.by_rten(image, weights, &slides);
        }
        // RTen lacks negative padding, volumes and wide integers, so these become a product.
        let (taps, area) = (window::taps(&slides)?, shape::count(kernel)?);
        let (plane, places) = (shape::count(space)?, taps.len() / area);
        let columns_shape = [batch, self.groups, depth * area, places];
        let columns = with_element!(image, T => {
            let mut columns = Vec::with_capacity(shape::count(&columns_shape)?);
            for plane in image.elements::<T>()?.chunks(plane) {
                let read = |tap: &Tap| if let Tap::Inside(at) = tap { plane[*at] } else { T::default() };
                for element in 0..area {
                    columns.extend(taps[element..].iter().step_by(area).map(read));
                }
            }
            Value::new(&columns_shape, columns)?
        });
        let weights = weights.reshaped(&[self.groups, filters / self.groups, depth * area])?;
        multiply(&weights, &columns)?.reshaped(&shape)
    }

    fn by_rten(&self, image: &Value, weights: &Value, slides: &[Slide]) -> Outcome<Value> {
        let each = |of: fn(&Slide) -> i64| Vec::from_iter(slides.iter().map(|it| of(it) as usize));
        // RTen computes offsets into the padded image in 32 bits.
        let padded = each(|it| it.before + it.size + it.after.max(0));
        shape::count(&[&image.shape()[1..2], &padded].concat())?;
        let result = rten::ops::conv::<f32, f32, f32>(
            &BufferPool::new(),
            image.view()?,
            weights.view()?,
            None,
            Padding::Fixed([each(|it| it.before), each(|it| it.after.max(0))].concat().into()),
            self.groups,
            &each(|it| it.stride.min(it.before + it.size + it.after.max(0))),
            &each(|it| if it.kernel == 1 { 1 } else { it.dilation }),
        );
        Ok(from_rten(result)?.into())
    }

    /// Each element of the image adds a scaled copy of the kernel to the result.
    fn apply_transposed(&self, image: &Value, weights: &Value, slides: &[Slide]) -> Outcome<Value> {
        let (batch, channels, space) = shape::image(image.shape())?;
        let (depth, filters, kernel) = shape::image(weights.shape())?;
        if depth != channels || channels == 0 || !channels.is_multiple_of(self.groups) {
            return Err(self.misfit(image, weights));
        }
        let sizes = shape::sizes(&Vec::from_iter(slides.iter().map(|slide| slide.size)))?;
        let shape = [&[batch, filters * self.groups], &sizes[..]].concat();
        let mut result = vec![0_f32; shape::count(&shape)?];
        let (area, places, depth) =
            (shape::count(kernel)?, shape::count(space)?, depth / self.groups);
        let weights =
            weights.reshaped(&[self.groups, depth, filters * area])?.permuted(&[0, 2, 1])?;
        let columns = multiply(&weights, &image.reshaped(&[batch, self.groups, depth, places])?)?;
        let taps = window::taps(slides)?;
        let planes = result.chunks_mut(shape::count(&sizes)?.max(1));
        for (plane, columns) in planes.zip(columns.elements::<f32>()?.chunks(taps.len().max(1))) {
            for (place, taps) in taps.chunks(area).enumerate() {
                for (element, tap) in taps.iter().enumerate() {
                    if let Tap::Inside(at) = tap {
                        plane[*at] += columns[element * places + place];
                    }
                }
            }
        }
        Value::new(&shape, result)
    }

    fn misfit(&self, image: &Value, weights: &Value) -> String {
        let (image, weights, groups) = (image.shape(), weights.shape(), self.groups);
        format!("weights {weights:?} in {groups} groups do not fit an image {image:?}")
    }
}

fn add_bias(image: Value, bias: Option<&Value>) -> Outcome<Value> {
    let Some(bias) = bias else { return Ok(image) };
    let (_, channels, space) = shape::image(image.shape())?;
    shape::expect("bias", bias.shape(), &[channels])?;
    ADD.apply(&image, &bias.reshaped(&[&[channels], &vec![1; space.len()][..]].concat())?)
}

fn conv(node: &Node) -> Outcome<Kernel> {
    let convolution = Convolution::read(node)?;
    Kernel::one(node.only_type()?, move |inputs| {
        add_bias(convolution.apply(inputs.get(0)?, inputs.get(1)?)?, inputs.optional(2))
    })
}

fn conv_transpose(node: &Node) -> Outcome<Kernel> {
    let convolution = Convolution::read(node)?;
    let extra = shape::sizes(&node.ints("output_padding")?.unwrap_or_default())?;
    let stated = shape::sizes(&node.ints("output_shape")?.unwrap_or_default())?;
    Kernel::one(node.only_type()?, move |inputs| {
        let (image, weights, window) = (inputs.get(0)?, inputs.get(1)?, &convolution.window);
        let mut slides =
            window.axes(shape::image(image.shape())?.2, shape::image(weights.shape())?.2)?;
        // The stated shape may begin with the batch and the channels.
        let stated = if stated.len() == image.rank() { &stated[2..] } else { &stated[..] };
        if [stated.len(), extra.len()].iter().any(|it| ![0, slides.len()].contains(it)) {
            return Err("its output_shape or output_padding has the wrong length".to_owned());
        }
        for (axis, slide) in slides.iter_mut().enumerate() {
            let extra = extra.get(axis).map_or(0, |it| *it as i64);
            let whole = (slide.size - 1) * slide.stride + slide.extent() + extra;
            let stated = stated.get(axis).map(|it| *it as i64);
            if let Some(wanted) = stated.or(window.is_same().then_some(slide.size * slide.stride)) {
                slide.share_padding((whole - wanted).max(0), window.padding);
            }
            slide.places = slide.size;
            slide.size = stated.unwrap_or(whole - slide.before - slide.after);
        }
        add_bias(convolution.apply_transposed(image, weights, &slides)?, inputs.optional(2))
    })
}
