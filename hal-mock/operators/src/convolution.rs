//! Convolutions, as matrix products of the patches that a window covers.

use ndarray::{ArrayView2, ArrayViewMut2};

use crate::call::{Call, FLOAT, Operator, Plan, SAME, op, work_for};
use crate::element::{Bits, Type};
use crate::memory::{Done, Run, filled, fitted, room};
use crate::products::{LAST_MATH_TYPE, USE_FP16, multiply, round_to_half};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, bounded, rows, rows_mut, size};

pub(crate) const OPERATORS: &[Operator] =
    &[op("Convolution", 9, FLOAT, convolution), op("Im2col", 5, SAME, patches)];

/// Whether the format is `NHWC` or `NDHWC`.
pub(crate) fn is_channels_last(view: &View) -> bool {
    matches!(view.format, 1 | 27)
}

/// How a window slides along one dimension of an image.
#[derive(Clone, Copy)]
struct Slide {
    image: usize,
    kernel: usize,
    stride: usize,
    dilation: usize,
    /// The padding before the image.
    before: usize,
    /// The number of positions of the window.
    steps: usize,
}

impl Slide {
    fn span(&self) -> i64 {
        self.dilation as i64 * (self.kernel as i64 - 1) + 1
    }

    /// Counts the positions in an image that also has the padding `after`.
    fn counted(self, after: usize) -> Checked<Self> {
        let (padded, span) = ((self.image + self.before + after) as i64, self.span());
        require!(
            padded >= span,
            0,
            "has size {padded} with its padding, and the window spans {span}"
        );
        Ok(Self { steps: size((padded - span) / self.stride as i64 + 1, 0)?, ..self })
    }
}

/// For each element of the window, and within that for each of its positions, the pixel under it.
fn taps(slides: &[Slide]) -> Done<Vec<Option<usize>>> {
    let (mut taps, mut steps) = (vec![Some(0)], 1);
    for slide in slides {
        let mut next = room(taps.len() * slide.kernel * slide.steps)?;
        for outer in rows(&taps, steps) {
            for element in 0..slide.kernel as i64 {
                let first = element * slide.dilation as i64 - slide.before as i64;
                for outer in outer {
                    next.extend((0..slide.steps as i64).map(|step| {
                        let at = usize::try_from(first + step * slide.stride as i64).ok()?;
                        (at < slide.image).then_some(())?;
                        Some((*outer)? * slide.image + at)
                    }));
                }
            }
        }
        (taps, steps) = (next, steps * slide.steps);
    }
    Ok(taps)
}

/// The patches of some planes. Padding is zero.
fn unfold<T: Copy + Default>(planes: &[T], pixels: usize, taps: &[Option<usize>]) -> Done<Vec<T>> {
    let mut patches = room(planes.len() / pixels * taps.len())?;
    for plane in rows(planes, pixels) {
        patches.extend(taps.iter().map(|tap| tap.map_or(T::default(), |at| plane[at])));
    }
    Ok(patches)
}

fn patches(call: &Call<'_>) -> Plan {
    let (x, out) = (call.tensor(0)?.with_rank(3..=4)?.raised(4), call.out()?);
    let (kernel, dilation) = (call.each(1, 2, 1)?, call.each(2, 2, 1)?);
    let (padding, stride) = (call.each(3, 2, 0)?, call.each(4, 2, 1)?);
    require!(!x.dims[1..].contains(&0), 0, "has no pixels");
    let slide = |at: usize| {
        let (image, kernel, stride, dilation) =
            (x.dims[at + 2], kernel[at], stride[at], dilation[at]);
        Slide { image, kernel, stride, dilation, before: padding[at], steps: 0 }
            .counted(padding[at])
    };
    let slides = [slide(0)?, slide(1)?];
    let height = bounded(&[x.dims[1], kernel[0], kernel[1]])?;
    let out = out.shaped(&[x.dims[0], height, bounded(&slides.map(|slide| slide.steps))?])?;
    work_for(out.count(), move |run| {
        let patches = unfold(&run.load::<Bits>(&x)?, x.dims[2] * x.dims[3], &taps(&slides)?)?;
        run.store(&out, &patches)
    })
}

/// A transposed convolution slides its window over the output, and adds each patch to it.
struct Convolution {
    x: View,
    weight: View,
    bias: Option<View>,
    out: View,
    slides: Vec<Slide>,
    groups: usize,
    transposed: bool,
    in_halves: bool,
}

fn convolution(call: &Call<'_>) -> Plan {
    let (x, weight, out) = (call.tensor(0)?.with_rank(3..=5)?, call.tensor(1)?, call.out()?);
    computed_if!(![&x, &weight, &out].into_iter().any(is_channels_last), "the channels last");
    computed_if!(weight.kind.is_float() && weight.kind != Type::F64, "weights of {}", weight.kind);
    let (weight, count) = (weight.with_rank(x.rank()..=x.rank())?, x.rank() - 2);
    computed_if!(weight.count() > 0 && !x.dims[1..].contains(&0), "an empty image or weight");
    let (transposed, groups, channels) = (call.flag(6)?, call.size(8)?, x.dims[1]);
    let divides = groups > 0 && weight.dims[0].is_multiple_of(groups);
    require!(divides, 8, "is {groups}, which does not divide the weight's first dimension");
    let (whole, grouped) = (weight.dims[0], weight.dims[1] * groups);
    let (inputs, outputs) = if transposed { (whole, grouped) } else { (grouped, whole) };
    require!(inputs == channels, 1, "is for {inputs} channels, and the input has {channels}");

    let (strides, dilations) = (call.each(3, count, 1)?, call.each(5, count, 1)?);
    let padding = if call.integers(4)?.len() == 2 * count {
        call.sizes(4)?
    } else {
        call.each(4, count, 0)?.into_iter().flat_map(|both| [both, both]).collect()
    };
    let (mut slides, mut dims) = (Vec::new(), vec![x.dims[0], outputs]);
    for at in 0..count {
        let (length, kernel, stride) = (x.dims[at + 2], weight.dims[at + 2], strides[at]);
        let (before, after, dilation) = (padding[2 * at], padding[2 * at + 1], dilations[at]);
        let mut slide = Slide { image: length, kernel, stride, dilation, before, steps: length };
        if transposed {
            let added = call.each(7, count, 0)?[at] as i64 - (before + after) as i64;
            slide.image = size((length as i64 - 1) * stride as i64 + slide.span() + added, 4)?;
        } else {
            slide = slide.counted(after)?;
        }
        dims.push(if transposed { slide.image } else { slide.steps });
        slides.push(slide);
    }
    let sizes = slides.iter().flat_map(|slide| [slide.kernel, slide.steps]);
    bounded(&sizes.chain([weight.dims[1]]).collect::<Vec<_>>())?;
    let (bias, out) = (call.optional_shaped(2, &[outputs])?, out.shaped(&dims)?.holding(x.kind)?);
    let in_halves =
        call.mode(10, LAST_MATH_TYPE)? == USE_FP16 && x.kind.max(weight.kind) == Type::F32;
    let convolution = Convolution { x, weight, bias, out, slides, groups, transposed, in_halves };
    work_for(convolution.out.count(), move |run| convolution.run(run))
}

impl Convolution {
    fn run(&self, run: &mut Run<'_>) -> Done {
        let (mut x, mut weight) = (run.load::<f32>(&self.x)?, run.load::<f32>(&self.weight)?);
        if self.in_halves {
            for value in x.iter_mut().chain(&mut weight) {
                *value = round_to_half(*value);
            }
        }
        let (taps, mut values) = (taps(&self.slides)?, filled(self.out.count(), 0.0)?);
        let pixels = self.slides.iter().map(|slide| slide.image).product();
        let steps = self.slides.iter().map(|slide| slide.steps).product();
        let (filters, depth) =
            (self.weight.dims[0] / self.groups, weight.len() / self.weight.dims[0]);
        let group_of = |view: &View| view.dims[1..].iter().product::<usize>() / self.groups;
        let groups = rows(&x, group_of(&self.x)).zip(rows_mut(&mut values, group_of(&self.out)));
        for ((x, out), weight) in groups.zip(rows(&weight, filters * depth).cycle()) {
            let weight = fitted(ArrayView2::from_shape((filters, depth), weight))?;
            if self.transposed {
                let mut patches = filled(depth * steps, 0.0)?;
                let x = fitted(ArrayView2::from_shape((filters, steps), x))?;
                multiply(
                    weight.t(),
                    x,
                    fitted(ArrayViewMut2::from_shape((depth, steps), &mut patches))?,
                );
                for (plane, patches) in rows_mut(out, pixels).zip(rows(&patches, taps.len())) {
                    for (at, value) in
                        taps.iter().zip(patches).filter_map(|(at, x)| Some(((*at)?, x)))
                    {
                        plane[at] += value;
                    }
                }
            } else {
                let patches = unfold(x, pixels, &taps)?;
                let patches = fitted(ArrayView2::from_shape((depth, steps), &patches))?;
                multiply(
                    weight,
                    patches,
                    fitted(ArrayViewMut2::from_shape((filters, steps), out))?,
                );
            }
        }
        let biases = run.load_optional::<f32>(&self.bias)?.unwrap_or_default();
        let planes = rows_mut(&mut values, self.out.dims[2..].iter().product());
        for (plane, bias) in planes.zip(biases.iter().cycle()) {
            for value in plane {
                *value += bias;
            }
        }
        run.store(&self.out, &values)
    }
}
