//! The window that a convolution or a pool slides over an image, in any number of dimensions.

use crate::onnx::prelude::*;
use crate::onnx::shape;

#[derive(Clone, Copy, PartialEq)]
pub enum Padding {
    Explicit,
    Valid,
    /// The odd element of the padding goes at the end.
    SameUpper,
    SameLower,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Convolution,
    /// Rounding up adds a last place where the window passes the end.
    Pool {
        rounds_up: bool,
    },
}

/// A node's attributes. An empty list stands for the defaults.
pub struct Window {
    pub kernel: Vec<usize>,
    pub padding: Padding,
    strides: Vec<usize>,
    dilations: Vec<usize>,
    pads: Vec<usize>,
}

/// How the window moves along one axis of an image.
#[derive(Clone, Copy)]
pub struct Slide {
    pub size: i64,
    pub kernel: i64,
    pub stride: i64,
    pub dilation: i64,
    pub before: i64,
    pub after: i64,
    /// The number of places that the window takes.
    pub places: i64,
}

/// What one element of the window lies on.
#[derive(Clone, Copy, PartialEq)]
pub enum Tap {
    /// The element at this offset in the plane.
    Inside(usize),
    Padding,
    /// A window that is rounded up can pass the end of the padding.
    Beyond,
}

impl Window {
    pub fn read(node: &Node) -> Outcome<Self> {
        use Padding::*;
        let list = |name, least: usize| {
            let sizes = shape::sizes(&node.ints(name)?.unwrap_or_default())
                .map_err(|reason| format!("in its {name}, {reason}"))?;
            if sizes.iter().all(|it| *it >= least) { Ok(sizes) } else { Err(lacks(name, sizes)) }
        };
        let paddings = [
            ("NOTSET", Explicit),
            ("", Explicit),
            ("VALID", Valid),
            ("SAME_UPPER", SameUpper),
            ("SAME_LOWER", SameLower),
        ];
        let window = Self {
            kernel: list("kernel_shape", 1)?,
            padding: node.choice("auto_pad", &paddings)?,
            strides: list("strides", 1)?,
            dilations: list("dilations", 1)?,
            pads: list("pads", 0)?,
        };
        if window.padding != Explicit && window.pads.iter().any(|pad| *pad != 0) {
            return Err("it has both auto_pad and pads".to_owned());
        }
        // ONNX Runtime refuses this in a convolution, and departs from ONNX in a pool.
        if window.is_same() && window.dilations.iter().any(|dilation| *dilation != 1) {
            return Err("a twin lacks dilations with SAME padding".to_owned());
        }
        Ok(window)
    }

    pub fn is_same(&self) -> bool {
        matches!(self.padding, Padding::SameUpper | Padding::SameLower)
    }

    /// The attributes for each axis. `SAME` padding and the places are left at zero.
    pub fn axes(&self, space: &[usize], kernel: &[usize]) -> Outcome<Vec<Slide>> {
        let rank = space.len();
        let fits = |list: &[usize], length| list.is_empty() || list.len() == length;
        let lists_fit =
            fits(&self.pads, 2 * rank) && fits(&self.strides, rank) && fits(&self.dilations, rank);
        let kernel_fits = kernel.len() == rank && (self.kernel.is_empty() || self.kernel == kernel);
        if rank == 0 || kernel.contains(&0) || !lists_fit || !kernel_fits {
            return Err(format!("its attributes do not fit a kernel {kernel:?} over {space:?}"));
        }
        let of =
            |list: &[usize], at, default| list.get(at).map_or(default, |it: &usize| *it as i64);
        let slide = |axis: usize| Slide {
            size: space[axis] as i64,
            kernel: kernel[axis] as i64,
            stride: of(&self.strides, axis, 1),
            dilation: of(&self.dilations, axis, 1),
            before: of(&self.pads, axis, 0),
            after: of(&self.pads, rank + axis, 0),
            places: 0,
        };
        Ok((0..rank).map(slide).collect())
    }

    pub fn slides(
        &self,
        space: &[usize],
        kernel: &[usize],
        purpose: Purpose,
    ) -> Outcome<Vec<Slide>> {
        let rounds_up = purpose == Purpose::Pool { rounds_up: true };
        let mut slides = self.axes(space, kernel)?;
        for slide in &mut slides {
            let Slide { size, stride, .. } = *slide;
            if self.is_same() {
                let total = (size - 1).div_euclid(stride) * stride + slide.extent() - size;
                // ONNX Runtime lets the padding be negative, which skips elements. Its convolutions
                // skip one less than its pools.
                let spared = i64::from(total < 0 && purpose == Purpose::Convolution);
                slide.share_padding(total + spared, self.padding);
            }
            let room = slide.before + size + slide.after - slide.extent();
            slide.places = (room + if rounds_up { stride - 1 } else { 0 }).div_euclid(stride) + 1;
            // Rounding up adds no window that starts in the padding.
            if rounds_up && (slide.places - 1) * stride >= size + slide.before {
                slide.places -= 1;
            }
            if slide.places < 1 {
                return Err(format!("its kernel {kernel:?} is larger than the padded {space:?}"));
            }
        }
        Ok(slides)
    }
}

impl Slide {
    /// The distance that the dilated kernel covers.
    pub fn extent(&self) -> i64 {
        (self.kernel - 1) * self.dilation + 1
    }

    pub fn share_padding(&mut self, total: i64, padding: Padding) {
        self.before = if padding == Padding::SameUpper { total / 2 } else { (total + 1) / 2 };
        self.after = total - self.before;
    }
}

pub fn places(slides: &[Slide]) -> Outcome<Vec<usize>> {
    slides.iter().map(|slide| shape::size(slide.places)).collect()
}

/// For each place of the window in turn, what each element of the kernel lies on.
pub fn taps(slides: &[Slide]) -> Outcome<Vec<Tap>> {
    let (places, kernel) =
        (places(slides)?, Vec::from_iter(slides.iter().map(|it| it.kernel as usize)));
    let shape = [&places[..], &kernel[..]].concat();
    let tap = |at: usize| {
        let mut offset = Some(0);
        for (axis, slide) in slides.iter().enumerate() {
            let place = shape::coordinate(&shape, axis, at) as i64;
            let element = shape::coordinate(&shape, slides.len() + axis, at) as i64;
            let position = place * slide.stride + element * slide.dilation - slide.before;
            if position >= slide.size + slide.after {
                return Tap::Beyond;
            }
            let is_inside = (0..slide.size).contains(&position);
            offset = offset.filter(|_| is_inside).map(|offset| offset * slide.size + position);
        }
        offset.map_or(Tap::Padding, |offset| Tap::Inside(offset as usize))
    };
    Ok((0..shape::count(&shape)?).map(tap).collect())
}
