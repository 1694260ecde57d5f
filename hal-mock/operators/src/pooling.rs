//! Pooling and interpolation over the last two dimensions.

use std::ops::Range;

use crate::call::{Call, FLOAT, Operator, PLAIN, Plan, op, work, work_for};
use crate::convolution::is_channels_last;
use crate::element::Type;
use crate::elementwise::maximum;
use crate::memory::room;
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, rows, size};

pub(crate) const OPERATORS: &[Operator] = &[
    op("AvgPool2d", 8, FLOAT, average),
    op("MaxPool", 7, PLAIN, largest),
    op("MaxPool2dWithMask", 6, FLOAT, largest_with_mask),
    op("AdaptiveAvgPool2d", 2, FLOAT, |c| adaptive(c, Pool::Mean)),
    op("UpsampleBilinear2d", 5, FLOAT, bilinear),
];

#[derive(Clone, Copy)]
enum Pool {
    Largest,
    Mean,
    /// The padding counts as pixels of zero.
    PaddedMean,
    SumDividedBy(f64),
}

/// The windows along one dimension.
#[derive(Clone, Copy)]
enum Windows {
    Sliding {
        kernel: i64,
        stride: i64,
        before: i64,
        after: i64,
    },
    /// They divide the image as evenly as they can.
    Adaptive,
}

impl Windows {
    /// The pixels in one of `count` windows, and how many it has with the padding.
    fn get(self, at: usize, count: usize, image: usize) -> (Range<usize>, f64) {
        let (at, count, image) = (at as i64, count as i64, image as i64);
        let (start, end) = match self {
            Self::Sliding { kernel, stride, before, after } => {
                (at * stride - before, (at * stride - before + kernel).min(image + after))
            }
            Self::Adaptive => (at * image / count, ((at + 1) * image + count - 1) / count),
        };
        (start.clamp(0, image) as usize..end.clamp(0, image) as usize, (end - start) as f64)
    }
}

fn image(call: &Call<'_>) -> Checked<View> {
    let x = call.tensor(0)?.with_rank(3..=4)?;
    call.out()?;
    computed_if!(!is_channels_last(&x), "the channels last");
    computed_if!(x.kind != Type::I64, "type {}", x.kind);
    require!(!x.dims[x.rank() - 2..].contains(&0), 0, "has no pixels");
    Ok(x)
}

fn pool(call: &Call<'_>, x: View, windows: [Windows; 2], counts: [usize; 2], pool: Pool) -> Plan {
    let (planes, height, width) = (&x.dims[..x.rank() - 2], x.dims[x.rank() - 2], x.width());
    let out = call.out()?.shaped(&[planes, &counts].concat())?.holding(x.kind)?;
    work(move |run| {
        let mut values = room(out.count())?;
        for plane in rows(&run.load::<f64>(&x)?, height * width) {
            for at in 0..counts[0] * counts[1] {
                let (lines, tall) = windows[0].get(at / counts[1], counts[0], height);
                let (columns, wide) = windows[1].get(at % counts[1], counts[1], width);
                let count = (lines.len() * columns.len()) as f64;
                let pixels =
                    lines.flat_map(|line| &plane[line * width..][columns.clone()]).copied();
                values.push(match pool {
                    Pool::Largest => pixels.fold(f64::NEG_INFINITY, maximum),
                    Pool::Mean => pixels.sum::<f64>() / count,
                    Pool::PaddedMean => pixels.sum::<f64>() / (tall * wide),
                    Pool::SumDividedBy(divisor) => pixels.sum::<f64>() / divisor,
                });
            }
        }
        run.store(&out, &values)
    })
}

/// `pads` has the top, left, bottom and right. With `ceil`, a last partial window counts.
fn slide(call: &Call<'_>, strides: Vec<usize>, pads: Vec<usize>, ceil: bool, how: Pool) -> Plan {
    let (x, kernel) = (image(call)?, call.each(1, 2, 1)?);
    let (mut windows, mut counts) = ([Windows::Adaptive; 2], [0; 2]);
    for at in 0..2 {
        let sizes = [x.dims[x.rank() - 2 + at], kernel[at], strides[at], pads[at], pads[at + 2]];
        let [image, kernel, stride, before, after] = sizes.map(|size| size as i64);
        computed_if!(before.max(after) < kernel, "a window that holds only padding");
        let slack = image + before + after - kernel + if ceil { stride - 1 } else { 0 };
        require!(slack >= 0, 1, "is larger than the padded input");
        let count = slack / stride + 1;
        counts[at] = size(count - i64::from((count - 1) * stride >= image + before), 1)?;
        windows[at] = Windows::Sliding { kernel, stride, before, after };
    }
    pool(call, x, windows, counts, how)
}

fn average(call: &Call<'_>) -> Plan {
    let strides = call.each(if call.integers(2)?.is_empty() { 1 } else { 2 }, 2, 1)?;
    let how = match (call.integer(6)?, call.flag(5)?) {
        (0, true) => Pool::PaddedMean,
        (0, false) => Pool::Mean,
        (divisor, _) => Pool::SumDividedBy(divisor as f64),
    };
    slide(call, strides, call.each(3, 2, 0)?.repeat(2), call.flag(4)?, how)
}

fn largest(call: &Call<'_>) -> Plan {
    let strides = if call.integers(2)?.is_empty() { vec![1; 2] } else { call.each(2, 2, 1)? };
    call.mode(3, 0)?;
    let pads = match call.integers(4)?.len() {
        0 => vec![0; 4],
        2 => call.sizes(4)?.repeat(2),
        _ => call.each(4, 4, 0)?,
    };
    require!(call.integers(5)?.iter().all(|dilation| *dilation == 1), 5, "may hold only 1");
    slide(call, strides, pads, call.flag(6)?, Pool::Largest)
}

/// Only the operator's gradient can read the mask, and that is not computed.
fn largest_with_mask(call: &Call<'_>) -> Plan {
    call.tensor(7)?;
    let strides = call.each(if call.integers(2)?.is_empty() { 1 } else { 2 }, 2, 1)?;
    computed_if!(call.each(4, 2, 1)? == [1, 1], "a dilation");
    slide(call, strides, call.each(3, 2, 0)?.repeat(2), call.flag(5)?, Pool::Largest)
}

fn bilinear(call: &Call<'_>) -> Plan {
    let (x, sizes, aligns) = (image(call)?.with_rank(4..=4)?, call.each(1, 2, 1)?, call.flag(2)?);
    let out = call.out()?.shaped(&[&x.dims[..2], &sizes].concat())?.holding(x.kind)?;
    let scales = [call.float(3)?, call.float(4)?];
    work_for(out.count(), move |run| {
        // The pixels on both sides of each new one, and the share of the second.
        let [lines, columns] = [0, 1].map(|axis| {
            let (last, from, to) =
                (x.dims[axis + 2] - 1, x.dims[axis + 2] as f64, sizes[axis] as f64);
            // torch_npu passes 1 where there is no scale.
            let fits = (from * scales[axis]).floor() == to;
            let step = if fits { scales[axis].recip() } else { from / to };
            Vec::from_iter((0..sizes[axis]).map(|at| {
                let place = match aligns {
                    true => at as f64 * (from - 1.0) / (to - 1.0).max(1.0),
                    false => ((at as f64 + 0.5) * step - 0.5).max(0.0),
                };
                let first = (place as usize).min(last);
                (first, (first + 1).min(last), (place - first as f64).min(1.0))
            }))
        });
        let (mut values, width) = (room(out.count())?, x.width());
        for plane in rows(&run.load::<f64>(&x)?, x.dims[2] * width) {
            for &(top, bottom, down) in &lines {
                values.extend(columns.iter().map(|&(left, right, across)| {
                    let [top, bottom] = [top, bottom].map(|line| {
                        plane[line * width + left] * (1.0 - across)
                            + plane[line * width + right] * across
                    });
                    top * (1.0 - down) + bottom * down
                }));
            }
        }
        run.store(&out, &values)
    })
}

fn adaptive(call: &Call<'_>, how: Pool) -> Plan {
    let (x, counts) = (image(call)?, call.each(1, 2, 0)?);
    pool(call, x, [Windows::Adaptive; 2], [counts[0], counts[1]], how)
}
